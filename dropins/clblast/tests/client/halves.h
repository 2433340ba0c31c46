// The conversions of clblast_half.h, and routines in half precision.

// Caffe includes it so.
namespace inside {
#include <clblast_half.h>
}

using inside::FloatToHalf;
using inside::half;
using inside::HalfToFloat;

void conversions() {
    for (unsigned bits = 0; bits < 0x7C00; ++bits) {
        const int exponent = bits >> 10, fraction = bits & 1023;
        const float step = std::ldexp(1.0f, std::max(exponent, 1) - 25);
        const float value = (fraction + (exponent ? 1024 : 0)) * step, tie = value + step / 2;
        CHECK(HalfToFloat(bits) == value && HalfToFloat(bits | 0x8000) == -value);
        CHECK(FloatToHalf(value) == bits && FloatToHalf(-value) == (bits | 0x8000));
        CHECK(FloatToHalf(std::nextafter(tie, 0.0f)) == bits);
        CHECK(FloatToHalf(tie) == bits + bits % 2);
        CHECK(FloatToHalf(std::nextafter(tie, INFINITY)) == bits + 1);
    }
    CHECK(FloatToHalf(1e30f) == 0x7C00 && FloatToHalf(-INFINITY) == 0xFC00 && !FloatToHalf(1e-30f));
    CHECK(HalfToFloat(0x7C00) == INFINITY && std::isnan(HalfToFloat(FloatToHalf(NAN))));
}

void halves() {
    Rig rig;
    const auto of = [](Floats values) {
        std::vector<half> halves;
        for (float value : values) halves.push_back(FloatToHalf(value));
        return halves;
    };
    const half one = FloatToHalf(1), two = FloatToHalf(2);
    cl_mem a = rig.upload(of({1, 2, 3, 4})), y = rig.upload(of({10, 20, 30, 40}));
    OK(CLBlastHaxpy(4, two, a, 0, 1, y, 0, 1, NOW));
    CHECK(rig.holds(y, of({12, 24, 36, 48})));
    OK(clblast::Gemm(clblast::Layout::kRowMajor, clblast::Transpose::kNo, clblast::Transpose::kNo,
                     2, 2, 2, two, a, 0, 2, a, 0, 2, one, y, 0, 2, &rig.queue));
    CHECK(rig.holds(y, of({26, 44, 66, 92})));
    OK(CLBlastHgemv(ROWS, PLAIN, 2, 2, one, a, 0, 2, a, 0, 1, 0, y, 0, 1, NOW));
    OK(CLBlastHdot(4, y, 2, a, 0, 1, a, 0, 1, NOW));
    CHECK(rig.holds(y, of({5, 11, 30, 92})));
    cl_mem indices = rig.upload<cl_uint>({9, 9});
    OK(CLBlastiHamax(3, indices, 1, y, 0, 1, NOW));
    CHECK(rig.holds<cl_uint>(indices, {9, 2}));
    const half alphas[] = {one, two};
    const size_t from[] = {0, 2}, to[] = {2, 0};
    OK(CLBlastHaxpyBatched(2, alphas, a, from, 1, y, to, 1, 2, NOW));
    CHECK(rig.holds(y, of({11, 19, 31, 94})));
    // A 1x4 image, and its first two pixels as the filter.
    OK(CLBlastHconvgemm(CLBlastKernelModeConvolution, 1, 1, 4, 1, 2, 0, 0, 1, 1, 1, 1, 1, 1, a, 0, a, 0, y, 1, NOW));
    CHECK(rig.holds(y, of({11, 4, 7, 10})));
}
