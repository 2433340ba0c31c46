// Calls that must be refused, with nothing written.

constexpr size_t HUGE_SIZE = size_t(-1), WRAPS = HUGE_SIZE / 2 + 1;

void clblast_statuses() {
    Rig rig, other;
    const Floats sevens(16, 7);
    cl_mem in = rig.upload(Floats(16, 1)), out = rig.upload(sevens), foreign = other.upload(sevens);
    cl_event event = nullptr;
#define END &rig.queue, &event

    // GEMM of 2x3 by 3x4, with one thing changed.
    struct Operand { cl_mem mem; size_t offset, ld; };
    const auto gemm = [&](int which, Operand changed) {
        Operand all[] = {{in, 0, 3}, {in, 0, 4}, {out, 0, 4}};
        all[which] = changed;
        const auto [a, b, c] = all;
        return CLBlastSgemm(ROWS, PLAIN, PLAIN, 2, 4, 3, 1, a.mem, a.offset, a.ld, b.mem, b.offset,
                            b.ld, 0, c.mem, c.offset, c.ld, END);
    };
    for (int which : {0, 1, 2}) {
        cl_mem mem = which == 2 ? out : in;
        const size_t ld = which ? 4 : 3, room = 16 - ld * (which == 1 ? 3 : 2);
        STATUS(CLBlastInvalidMatrixA + which, gemm(which, {nullptr, 0, ld}));
        STATUS(CLBlastInvalidMatrixA + which, gemm(which, {foreign, 0, ld}));
        STATUS(CLBlastInvalidLeadDimA + which, gemm(which, {mem, 0, ld - 1}));
        for (Operand beyond : {Operand{mem, room + 1, ld}, {mem, HUGE_SIZE, ld}, {mem, 0, WRAPS}, {mem, 2, HUGE_SIZE}})
            STATUS(CLBlastInsufficientMemoryA + which, gemm(which, beyond));
    }
    STATUS(CLBlastInvalidDimension, CLBlastSgemm(ROWS, PLAIN, PLAIN, 2, 2, 0, 1, in, 0, 2, in, 0, 2, 0, out, 0, 2, END));
    STATUS(CLBlastInvalidValue, CLBlastSgemm(CLBlastLayout(0), PLAIN, PLAIN, 2, 2, 2, 1, in, 0, 2, in, 0, 2, 0, out, 0, 2, END));
    STATUS(CLBlastInvalidLeadDimA, CLBlastSgemm(ROWS, TURNED, PLAIN, 4, 2, 2, 1, in, 0, 3, in, 0, 2, 0, out, 0, 2, END));

    cl_command_queue none = nullptr;
    STATUS(CLBlastInvalidCommandQueue, CLBlastSscal(4, 2, out, 0, 1, nullptr, &event));
    STATUS(CLBlastInvalidCommandQueue, CLBlastSscal(4, 2, out, 0, 1, &none, &event));
    STATUS(CLBlastInvalidDimension, CLBlastSaxpy(0, 1, in, 0, 1, out, 0, 1, END));
    STATUS(CLBlastInvalidVectorX, CLBlastSaxpy(4, 1, nullptr, 0, 1, out, 0, 1, END));
    STATUS(CLBlastInvalidVectorY, CLBlastSaxpy(4, 1, in, 0, 1, nullptr, 0, 1, END));
    STATUS(CLBlastInvalidIncrementX, CLBlastSaxpy(4, 1, in, 0, 0, out, 0, 1, END));
    STATUS(CLBlastInvalidIncrementY, CLBlastSaxpy(4, 1, in, 0, 1, out, 0, 0, END));
    STATUS(CLBlastInsufficientMemoryX, CLBlastSaxpy(4, 1, in, 1, 5, out, 0, 1, END));
    STATUS(CLBlastInsufficientMemoryX, CLBlastSaxpy(HUGE_SIZE, 1, in, 2, 1, out, 2, 1, END));
    STATUS(CLBlastInsufficientMemoryY, CLBlastSaxpy(3, 1, in, 0, 1, out, 0, WRAPS, END));
    STATUS(CLBlastInsufficientMemoryY, CLBlastSaxpy(2, 1, in, 0, 1, out, 4, HUGE_SIZE, END));
    STATUS(CLBlastInsufficientMemoryY, CLBlastCcopy(8, in, 0, 1, out, 1, 1, END));
    // These are numbers because this file is also built with the headers of CLBlast 1.5.
    STATUS(-2038, CLBlastShad(4, 1, in, 0, 1, in, 0, 1, 0, nullptr, 0, 1, END));
    STATUS(-2037, CLBlastShad(4, 1, in, 0, 1, in, 0, 1, 0, out, 0, 0, END));
    STATUS(-2036, CLBlastShad(4, 1, in, 0, 1, in, 0, 1, 0, out, 13, 1, END));
    STATUS(CLBlastInvalidVectorScalar, CLBlastSdot(4, nullptr, 0, in, 0, 1, in, 0, 1, END));
    STATUS(CLBlastInsufficientMemoryScalar, CLBlastSdot(4, out, 16, in, 0, 1, in, 0, 1, END));
    STATUS(CLBlastInsufficientMemoryScalar, CLBlastiSamax(4, out, 16, in, 0, 1, END));
    STATUS(CLBlastInsufficientMemoryScalar, CLBlastScnrm2(4, out, WRAPS, in, 0, 1, END));
    STATUS(CLBlastInsufficientMemoryScalar, CLBlastSrotm(4, out, 0, 1, out, 4, 1, in, 12, END));
    STATUS(CLBlastInvalidValue, CLBlastSswap(4, out, 0, 1, out, 3, 1, END));
    STATUS(CLBlastInvalidValue, CLBlastSrotg(out, 0, out, 1, out, 2, out, 1, END));

    const auto upper = CLBlastTriangleUpper;
    const auto unit = CLBlastDiagonalUnit;
    STATUS(CLBlastInsufficientMemoryX, CLBlastSgemv(ROWS, TURNED, 8, 2, 1, in, 0, 2, in, 9, 1, 0, out, 0, 1, END));
    STATUS(CLBlastInvalidLeadDimA, CLBlastSgbmv(COLUMNS, PLAIN, 4, 4, 1, 1, 1, in, 0, 2, in, 0, 1, 0, out, 0, 1, END));
    STATUS(CLBlastInvalidLeadDimA, CLBlastSgbmv(COLUMNS, PLAIN, 4, 4, WRAPS, WRAPS, 1, in, 0, 2, in, 0, 1, 0, out, 0, 1, END));
    STATUS(CLBlastInsufficientMemoryA, CLBlastStbsv(ROWS, upper, PLAIN, unit, 6, 2, in, 0, 3, out, 0, 1, END));
    STATUS(CLBlastInsufficientMemoryA, CLBlastSspr(ROWS, upper, 5, 1, in, 0, 1, out, 2, END));
    STATUS(CLBlastInsufficientMemoryA, CLBlastStpmv(ROWS, upper, PLAIN, unit, HUGE_SIZE, in, 0, out, 0, 1, END));
    STATUS(CLBlastInsufficientMemoryA, CLBlastStrsm(ROWS, CLBlastSideRight, upper, PLAIN, unit, 2, 5, 1, in, 0, 5, out, 0, 5, END));
    STATUS(CLBlastInsufficientMemoryC, CLBlastSsyrk(ROWS, upper, PLAIN, 5, 2, 1, in, 0, 2, 0, out, 0, 5, END));
    STATUS(CLBlastInvalidLeadDimB, CLBlastSomatcopy(ROWS, TURNED, 4, 2, 1, in, 0, 2, out, 0, 3, END));

    const float factors[] = {1, 1};
    const size_t apart[] = {0, 4}, near[] = {0, 3}, far[] = {HUGE_SIZE, 0};
    STATUS(CLBlastInvalidBatchCount, CLBlastSaxpyBatched(4, factors, in, apart, 1, out, apart, 1, 0, END));
    STATUS(CLBlastInvalidBatchCount, CLBlastSaxpyBatched(4, factors, in, apart, 1, out, apart, 1, HUGE_SIZE, END));
    STATUS(CLBlastInvalidValue, CLBlastSaxpyBatched(4, nullptr, in, apart, 1, out, apart, 1, 2, END));
    STATUS(CLBlastInvalidValue, CLBlastSaxpyBatched(4, factors, in, apart, 1, out, near, 1, 2, END));
    STATUS(CLBlastInsufficientMemoryY, CLBlastSaxpyBatched(4, factors, in, apart, 1, out, far, 1, 2, END));
    const auto listed = [&](const size_t* offsets) {
        return CLBlastSgemmBatched(ROWS, PLAIN, PLAIN, 2, 2, 2, factors, in, apart, 2, in, apart, 2, factors, out, offsets, 2, 2, END);
    };
    STATUS(CLBlastInvalidValue, listed(nullptr));
    STATUS(CLBlastInvalidValue, listed(near));
    STATUS(CLBlastInsufficientMemoryC, listed(far));
    const auto strided = [&](size_t stride, size_t count) {
        return CLBlastSgemmStridedBatched(ROWS, PLAIN, PLAIN, 2, 2, 2, 1, in, 0, 2, 0, in, 0, 2, 0, 0, out, 0, 2, stride, count, END);
    };
    STATUS(CLBlastInvalidBatchCount, strided(4, 0));
    STATUS(CLBlastInvalidValue, strided(3, 2));
    STATUS(CLBlastInsufficientMemoryC, strided(WRAPS, 3));

    const auto mode = CLBlastKernelModeCrossCorrelation;
    STATUS(CLBlastInvalidDimension, CLBlastSim2col(mode, 1, 4, 4, 2, 2, 0, 0, 0, 1, 1, 1, in, 0, out, 0, END));
    STATUS(CLBlastInvalidDimension, CLBlastSim2col(mode, 1, WRAPS, 2, 1, 1, 0, 0, 1, 1, 1, 1, in, 0, out, 0, END));
    STATUS(CLBlastInsufficientMemoryB, CLBlastSim2col(mode, 1, 4, 4, 2, 2, 0, 0, 1, 1, 1, 1, in, 0, out, 0, END));
    STATUS(CLBlastInsufficientMemoryC, CLBlastSconvgemm(mode, 1, 4, 4, 2, 2, 0, 0, 1, 1, 1, 1, 2, 1, in, 0, in, 0, out, 0, END));
    CHECK(rig.holds(out, sevens) && other.holds(foreign, sevens) && !event);

    size_t size = 1;
    OK(CLBlastSGemmTempBufferSize(ROWS, PLAIN, PLAIN, 2, 2, 2, 0, 2, 0, 2, 0, 2, &rig.queue, &size));
    CHECK(size == 0);
    const char* names[] = {"WGS"};
    OK(CLBlastOverrideParameters(device(), "Xaxpy", CLBlastPrecisionSingle, 1, names, &size));
    OK(clblast::OverrideParameters(device(), "Xaxpy", clblast::Precision::kSingle, {{"WGS", 0}}));
    OK(CLBlastFillCache(device()));
    std::unordered_map<std::string, size_t> parameters;
    STATUS(CLBlastNotImplemented, clblast::TuneXaxpy<float>(&rig.queue, 4, 1, parameters));
    OK(CLBlastSaxpy(16, -7, in, 0, 1, out, 0, 1, NOW));
    CHECK(rig.holds(out, Floats(16, 0)));
#undef END
}

void clblas_statuses() {
    Rig rig;
    const Floats sevens(4, 7);
    cl_mem x = rig.upload(sevens);
    cl_uint major, minor, patch;
    OK(clblasGetVersion(&major, &minor, &patch));
    CHECK(major == 2 && minor == 12 && patch == 0);
    cl_command_queue no_queue = nullptr;
    cl_event no_event = nullptr;
    STATUS(clblasInvalidValue, clblasSscal(4, 2, x, 0, 1, 0, &rig.queue, 0, nullptr, nullptr));
    STATUS(clblasInvalidValue, clblasSscal(4, 2, x, 0, 1, 1, nullptr, 0, nullptr, nullptr));
    STATUS(clblasInvalidCommandQueue, clblasSscal(4, 2, x, 0, 1, 1, &no_queue, 0, nullptr, nullptr));
    STATUS(clblasInvalidEventWaitList, clblasSscal(4, 2, x, 0, 1, 1, &rig.queue, 1, nullptr, nullptr));
    STATUS(clblasInvalidEventWaitList, clblasSscal(4, 2, x, 0, 1, 1, &rig.queue, 1, &no_event, nullptr));
    STATUS(clblasInvalidDim, clblasSscal(0, 2, x, 0, 1, SOON));
    STATUS(clblasInvalidIncX, clblasSscal(4, 2, x, 0, 0, SOON));
    STATUS(clblasInsufficientMemVecY, clblasScopy(2, x, 0, 1, x, 2, -2, SOON));
    STATUS(clblasInvalidVecX, clblasSasum(4, nullptr, 0, x, 0, 1, nullptr, SOON));
    STATUS(clblasInsufficientMemVecX, clblasiSamax(4, x, 4, x, 0, 1, nullptr, SOON));
    STATUS(clblasInvalidLeadDimA, clblasSger(clblasColumnMajor, 2, 1, 1, x, 0, 1, x, 0, 1, x, 0, 1, SOON));
    STATUS(clblasInvalidValue, clblasSger(clblasOrder(ROWS), 1, 1, 1, x, 0, 1, x, 0, 1, x, 0, 1, SOON));
    CHECK(rig.holds(x, sevens));
}

// For a driver that fails every kernel with this status.
void failures(int status) {
    Rig rig;
    const Floats sevens(4, 7);
    cl_mem x = rig.upload(sevens), y = rig.upload(sevens);
    cl_event event = nullptr;
    OK(clblasSetup());
    STATUS(status, CLBlastSaxpy(4, 2, x, 0, 1, y, 0, 1, &rig.queue, &event));
    STATUS(status, CLBlastSgemm(ROWS, PLAIN, PLAIN, 2, 2, 2, 1, x, 0, 2, x, 0, 2, 0, y, 0, 2, &rig.queue, &event));
    STATUS(status, clblasSasum(4, y, 0, x, 0, 1, nullptr, 1, &rig.queue, 0, nullptr, &event));
    CHECK(rig.holds(y, sevens) && !event);
}

// For a device without cl_khr_fp64.
void no_doubles() {
    Rig rig;
    cl_mem x = rig.upload<double>({1, 2});
    OK(clblasSetup());
    STATUS(CLBlastNoDoublePrecision, CLBlastDscal(2, 2, x, 0, 1, NOW));
    STATUS(CLBlastNoDoublePrecision, CLBlastDznrm2(1, x, 0, x, 0, 1, NOW));
    STATUS(clblasInvalidDevice, clblasDscal(2, 2, x, 0, 1, SOON));
    CHECK(rig.holds<double>(x, {1, 2}));
}
