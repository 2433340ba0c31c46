// Results on small operands. Debian's tests cover CLBlast's other routines.

// Little enough for the slowest drivers.
void smoke() {
    Rig rig;
    cl_mem a = rig.upload({1, 2, 3, 4}), c = rig.upload({1, 1, 1, 1});
    cl_event event;
    OK(clblasSetup());
    OK(CLBlastSgemm(ROWS, PLAIN, PLAIN, 2, 2, 2, 1, a, 0, 2, a, 0, 2, 1, c, 0, 2, &rig.queue, &event));
    OK(clblasSaxpy(4, -1, a, 0, -1, c, 0, 1, 1, &rig.queue, 1, &event, nullptr));
    OK(CLBlastScopy(2, c, 0, 1, c, 1, 1, NOW));
    CHECK(rig.holds(c, {4, 4, 8, 22}));
    OK(clReleaseEvent(event));
}

void clblast_values() {
    Rig rig;
    cl_mem x = rig.upload({9, 1, -5, 5, -7, 2}), indices = rig.upload<cl_uint>({9, 9, 9, 9, 9});
    OK(CLBlastiSamax(3, indices, 0, x, 1, 1, NOW));
    OK(CLBlastiSamin(3, indices, 1, x, 0, 2, NOW));
    OK(CLBlastiSmax(5, indices, 2, x, 1, 1, NOW));
    OK(CLBlastiSmin(5, indices, 3, x, 1, 1, NOW));
    CHECK(rig.holds<cl_uint>(indices, {1, 1, 2, 3, 9}));

    // A norm goes to the real part of a complex element.
    cl_mem z = rig.upload<Complex>({{3, -4}, {0, 12}}), to = rig.upload(Complexes(4, {7, 7}));
    OK(CLBlastScasum(2, to, 1, z, 0, 1, NOW));
    OK(clblast::Nrm2<Complex>(2, to, 2, z, 0, 1, &rig.queue));
    OK(CLBlastScsum(2, to, 3, z, 0, 1, NOW));
    CHECK(rig.nearly_holds<Complex>(to, {{7, 7}, {19, 7}, {13, 7}, {3, 8}}));

    OK(CLBlastiCamax(2, indices, 0, z, 0, 1, NOW));
    OK(CLBlastiCmax(2, indices, 1, z, 0, 1, NOW));
    OK(CLBlastiCmin(2, indices, 2, z, 0, 1, NOW));
    CHECK(rig.holds<cl_uint>(indices, {1, 0, 1, 3, 9}));

    // Complex factors pass by value in C and in C++, and in arrays.
    const cl_float2 turns[] = {{{0, 1}}, {{2, 0}}};
    const size_t offsets[] = {0, 1};
    OK(CLBlastCscal(2, turns[0], z, 0, 1, NOW));
    OK(clblast::Scal(2, Complex(1, 1), z, 0, 1, &rig.queue));
    CHECK(rig.holds<Complex>(z, {{1, 7}, {-12, -12}}));
    OK(CLBlastCaxpyBatched(1, turns, z, offsets, 1, z, offsets, 1, 2, NOW));
    CHECK(rig.holds<Complex>(z, {{-6, 8}, {-36, -36}}));
    using Wide = std::complex<double>;
    cl_mem wide = rig.upload<Wide>({{1, 2}, {1, 0}, {5, 0}});
    OK(CLBlastZgemmWithTempBuffer(ROWS, PLAIN, PLAIN, 1, 1, 1, {{0, 1}}, wide, 0, 1, wide, 1, 1, {{2, 3}}, wide, 2, 1, NOW, nullptr));
    CHECK(rig.read<Wide>(wide)[2] == Wide(8, 16));

    // The six that CLBlast declares and lacks.
    cl_mem turn = rig.upload({3, 4, 0, 0}), pair = rig.upload({1, 2, 3, 4});
    OK(CLBlastSrotg(turn, 0, turn, 1, turn, 2, turn, 3, NOW));
    CHECK(rig.nearly_holds(turn, {5, 1 / 0.6f, 0.6f, 0.8f}));
    OK(CLBlastSrot(2, pair, 0, 2, pair, 1, 2, 2, 3, NOW));
    CHECK(rig.holds(pair, {8, 1, 18, -1}));
    cl_mem modified = rig.upload({1, 4, 4, 1, 0, 0, 0, 0, 0});
    OK(CLBlastSrotmg(modified, 0, modified, 1, modified, 2, modified, 3, modified, 4, NOW));
    CHECK(rig.nearly_holds(modified, {0.8f, 3.2f, 5, 1, 0, 0, -0.25f, 1, 0}));
    OK(CLBlastSrotm(2, pair, 0, 2, pair, 1, 2, modified, 4, NOW));
    CHECK(rig.nearly_holds(pair, {9, -1, 17, -5.5f}));
    // Both hold [2 1 0; 0 4 1; 0 0 8].
    cl_mem band = rig.upload({NAN, 2, 1, 4, 1, 8}), packed = rig.upload({2, 1, 0, 4, 1, 8});
    cl_mem b = rig.upload({4, 11, 24, 2, 9, 26});
    OK(CLBlastStbsv(COLUMNS, CLBlastTriangleUpper, PLAIN, CLBlastDiagonalNonUnit, 3, 1, band, 0, 2, b, 0, 1, NOW));
    OK(CLBlastStpsv(ROWS, CLBlastTriangleUpper, TURNED, CLBlastDiagonalNonUnit, 3, packed, 0, b, 3, 1, NOW));
    CHECK(rig.nearly_holds(b, {1, 2, 3, 1, 2, 3}));
}

// Every enumerator, negative increments, and what CLBlast lacks.
void clblas_values() {
    Rig rig;
    OK(clblasSetup());
    cl_mem x = rig.upload({1, 5, -5, 2}), y = rig.upload({0, 0, 0, 0});
    OK(clblasScopy(4, x, 0, -1, y, 0, 1, SOON));
    OK(clblasSaxpy(2, 10, x, 0, 1, y, 1, -2, SOON));
    OK(clblasSscal(4, 3, y, 0, -1, SOON));
    CHECK(rig.holds(y, {2, 45, 5, 11}));
    OK(clblasSdot(2, y, 0, x, 0, 1, x, 2, -1, nullptr, SOON));
    OK(clblasSasum(4, y, 1, x, 0, 1, nullptr, SOON));
    OK(clblasSasum(4, y, 2, x, 0, -1, nullptr, SOON));
    OK(clblasSnrm2(4, y, 3, x, 0, -1, nullptr, SOON));
    CHECK(rig.holds(y, {-23, 13, 0, 0}));
    cl_mem indices = rig.upload<cl_uint>({9, 9});
    OK(clblasiSamax(4, indices, 0, x, 0, 1, nullptr, SOON));
    OK(clblasiSamax(4, indices, 1, x, 0, -1, nullptr, SOON));
    CHECK(rig.holds<cl_uint>(indices, {2, 0}));

    cl_mem z = rig.upload<Complex>({{3, -4}, {0, 12}, {0, 0}});
    OK(clblasScnrm2(2, y, 1, z, 0, 1, nullptr, SOON));
    CHECK(rig.nearly_holds(y, {-23, 13, 0, 0}));
    OK(clblasCsscal(2, 2, z, 0, 1, SOON));
    OK(clblasCsrot(1, z, 0, 1, z, 1, 1, 1, 2, SOON));
    OK(clblasCdotc(1, z, 2, z, 0, 1, z, 1, 1, nullptr, SOON));
    CHECK(rig.holds<Complex>(z, {{6, 40}, {-12, 40}, {1528, 720}}));
    cl_mem turn = rig.upload<Complex>({{0, 3}, {4, 0}, {0, 0}});
    OK(clblasCrotg(turn, 0, turn, 1, y, 2, turn, 2, SOON));
    CHECK(rig.nearly_holds<Complex>(turn, {{0, 5}, {4, 0}, {0, 0.8f}}));
    CHECK(rig.nearly_holds(y, {-23, 13, 0.6f, 0}));

    cl_mem a = rig.upload({1, 2, 3, 4}), c = rig.upload({1, 1, 1, 1});
    OK(clblasSgemv(clblasColumnMajor, clblasNoTrans, 2, 2, 1, a, 0, 2, x, 0, -1, 1, c, 0, -1, SOON));
    OK(clblasSgemv(clblasRowMajor, clblasNoTrans, 2, 2, 1, a, 0, 2, x, 0, 1, 0, c, 2, 1, SOON));
    CHECK(rig.holds(c, {15, 9, 11, 23}));
    OK(clblasSgemm(clblasRowMajor, clblasTrans, clblasNoTrans, 2, 2, 2, 1, a, 0, 2, a, 0, 2, -1, c, 0, 2, SOON));
    CHECK(rig.holds(c, {-5, 5, 3, -3}));
    OK(clblasStrmm(clblasRowMajor, clblasLeft, clblasUpper, clblasNoTrans, clblasUnit, 2, 2, 1, a, 0, 2, c, 0, 2, SOON));
    CHECK(rig.holds(c, {1, -1, 3, -3}));
    OK(clblasStrsm(clblasRowMajor, clblasRight, clblasLower, clblasNoTrans, clblasNonUnit, 2, 2, 4, a, 0, 2, c, 0, 2, SOON));
    CHECK(rig.nearly_holds(c, {7, -1, 21, -3}));
    cl_mem w = rig.upload<Complex>({{1, 2}, {3, 4}, {1, 0}});
    OK(clblasCgemm(clblasColumnMajor, clblasConjTrans, clblasNoTrans, 1, 1, 1, floatComplex(0, 1), w, 0, 1, w, 1, 1, floatComplex(2, 3), w, 2, 1, SOON));
    CHECK(rig.read<Complex>(w)[2] == Complex(4, 14));
}

// OpenCL-Caffe never calls clblasSetup.
void without_setup() {
    Rig rig;
    cl_mem a = rig.upload({1, 2, 3, 4}), c = rig.upload({0, 0, 0, 0});
    OK(clblasSgemm(clblasRowMajor, clblasNoTrans, clblasNoTrans, 2, 2, 2, 1, a, 0, 2, a, 0, 2, 0, c, 0, 2, SOON));
    OK(clblasSetup());
    clblasTeardown();
    OK(clblasSaxpy(4, 1, a, 0, 1, c, 0, 1, SOON));
    CHECK(rig.holds(c, {8, 12, 18, 26}));
}

// An input is read as it was before the call, wherever the output lies.
void aliasing() {
    Rig rig;
    // Long enough for many work-groups.
    const size_t n = 300000;
    Floats ramp(n), expected(n);
    for (size_t at = 0; at < n; ++at) ramp[at] = at % 7;
    cl_mem x = rig.upload(ramp);
    OK(CLBlastShad(n, 1, x, 0, 1, x, 0, 1, 1, x, 0, 1, NOW));
    OK(CLBlastSaxpy(n, 2, x, 0, 1, x, 0, 1, NOW));
    OK(CLBlastScopy(n, x, 0, 1, x, 0, 1, NOW));
    OK(CLBlastSswap(n, x, 0, 1, x, 0, 1, NOW));
    OK(CLBlastScopy(n - 1, x, 0, 1, x, 1, 1, NOW));
    for (size_t at = 1; at < n; ++at) expected[at] = 3 * ramp[at - 1] * (ramp[at - 1] + 1);
    CHECK(rig.holds(x, expected));
    cl_mem ones = rig.upload(Floats(n, 1));
    OK(CLBlastSdot(n, ones, n - 1, ones, 0, 1, ones, 0, 1, NOW));
    CHECK(rig.read(ones)[n - 1] == n);

    cl_mem a = rig.upload({9, 1, 2, 3, 4});
    OK(CLBlastSgemm(ROWS, PLAIN, PLAIN, 2, 2, 2, 1, a, 1, 2, a, 1, 2, 0, a, 1, 2, NOW));
    CHECK(rig.holds(a, {9, 7, 10, 15, 22}));
    OK(CLBlastSomatcopy(ROWS, TURNED, 2, 2, 1, a, 1, 2, a, 1, 2, NOW));
    CHECK(rig.holds(a, {9, 7, 15, 10, 22}));
    // Its first row times its first column, as a factorisation does it.
    OK(CLBlastSger(ROWS, 2, 2, 1, a, 1, 2, a, 1, 1, a, 1, 2, NOW));
    CHECK(rig.holds(a, {9, 56, 120, 80, 172}));
}

// A buffer and its sub-buffers give the results that one handle gives.
void sub_buffers() {
    Rig rig;
    const size_t n = 64, skip = 1024, all = 2 * skip + n * n;
    Floats ramp(all);
    for (size_t at = 0; at < all; ++at) ramp[at] = at % 13;
    // Each call has an input at offset `a` of `in`, and an output at offset `c` of `out`.
    using Routine = std::function<int(cl_mem in, size_t a, cl_mem out, size_t c)>;
    const float ones[] = {1, 1};
#define ROUTINE(...) [&](cl_mem in, size_t a, cl_mem out, size_t c) -> int { __VA_ARGS__; }
    const Routine routines[] = {
        ROUTINE(return CLBlastSomatcopy(ROWS, TURNED, n, n, 1, in, a, n, out, c, n, NOW)),
        ROUTINE(return CLBlastSgemm(ROWS, PLAIN, PLAIN, n, n, n, 1, in, a, n, in, a, n, 0, out, c, n, NOW)),
        ROUTINE(return CLBlastScopy(n * n, in, a, 1, out, c, 1, NOW)),
        ROUTINE(return CLBlastSswap(n * n, in, a, 1, out, c, 1, NOW)),
        ROUTINE(return CLBlastSgemv(ROWS, PLAIN, n, n, 1, in, a, n, in, a, 1, 0, out, c, n, NOW)),
        ROUTINE(const size_t x[] = {a + n, a}, y[] = {c, c + 2 * skip};
                return CLBlastSaxpyBatched(2 * skip, ones, in, x, 1, out, y, 1, 2, NOW)),
        ROUTINE(return CLBlastSrotg(in, a, in, a + 1, out, c, out, c + 2, NOW)),
        ROUTINE(return clblasSgemm(clblasRowMajor, clblasNoTrans, clblasNoTrans, n, n, n, 1, in, a, n, in, a, n, 0, out, c, n, SOON)),
        ROUTINE(return clblasSgemv(clblasRowMajor, clblasNoTrans, n, n, 1, in, a, n, in, a, 1, 0, out, c, n, SOON)),
        ROUTINE(return clblasScopy(n * n, in, a, -1, out, c, 1, SOON)),
        ROUTINE(return clblasSswap(n * n, in, a, 1, out, c, 1, SOON)),
    };
#undef ROUTINE
    for (const Routine& routine : routines)
        for (size_t in_at : {size_t(0), skip, 2 * skip}) {
            cl_mem one = rig.upload(ramp), whole = rig.upload(ramp);
            const auto part = [&](size_t first) {
                const cl_buffer_region region = {4 * first, 4 * (all - first)};
                rig.buffers.push_back(clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, nullptr));
                CHECK(rig.buffers.back());
                return rig.buffers.back();
            };
            const int expected = routine(one, in_at, one, skip);
            CHECK(expected == 0 || expected == CL_INVALID_VALUE);
            STATUS(expected, routine(in_at ? part(in_at) : whole, 0, part(skip), 0));
            CHECK(rig.holds(whole, rig.read(one)));
            // One handle gives what a separate copy of the input gives, unless that is written too.
            cl_mem in = rig.upload(ramp), apart = rig.upload(ramp);
            OK(routine(in, in_at, apart, skip));
            CHECK(expected != 0 || !rig.holds(in, ramp) || rig.holds(apart, rig.read(one)));
        }
}

// Operands far into one buffer. The driver's log shows what is copied.
void copies() {
    Rig rig;
    const size_t far = 1000;
    const auto at_far = [&](Floats values) {
        values.insert(values.begin(), far, 0);
        return values;
    };
    cl_mem all = rig.upload(at_far({1, 2, 3, 4, 5, 6}));
    OK(CLBlastSomatcopy(ROWS, TURNED, 2, 2, 1, all, far, 2, all, far, 2, NOW));
    CHECK(rig.holds(all, at_far({1, 3, 2, 4, 5, 6})));
    // The items alternate, and no input is an output.
    const size_t even[] = {far + 4, far}, odd[] = {far + 1, far + 5}, shifted[] = {far + 3, far + 1};
    const float ones[] = {1, 1};
    OK(CLBlastSgemmBatched(ROWS, PLAIN, PLAIN, 1, 1, 1, ones, all, even, 1, all, even, 1, ones, all, odd, 1, 2, NOW));
    CHECK(rig.holds(all, at_far({1, 28, 2, 4, 5, 7})));
    // Here the first output is the second input.
    OK(CLBlastSgemmBatched(ROWS, PLAIN, PLAIN, 1, 1, 1, ones, all, shifted, 1, all, even, 1, ones, all, odd, 1, 2, NOW));
    CHECK(rig.holds(all, at_far({1, 48, 2, 4, 5, 35})));
    // A band of one diagonal, and a packed triangle, each with x inside it.
    OK(CLBlastStbmv(ROWS, CLBlastTriangleUpper, PLAIN, CLBlastDiagonalNonUnit, 2, 0, all, far + 2, 1, all, far + 3, 1, NOW));
    CHECK(rig.holds(all, at_far({1, 48, 2, 8, 20, 35})));
    OK(CLBlastStpmv(ROWS, CLBlastTriangleLower, PLAIN, CLBlastDiagonalNonUnit, 2, all, far, all, far + 2, 1, NOW));
    CHECK(rig.holds(all, at_far({1, 48, 2, 112, 20, 35})));
}
