/* Conversions between float and IEEE binary16 on the host, under CLBlast's names.
 *
 * Programs include this file inside a namespace, so it includes nothing. */
#ifndef CLBLAST_HALF_H_
#define CLBLAST_HALF_H_

typedef unsigned short half;

typedef union ConversionBits_ {
    unsigned int i32;
    float f32;
} ConversionBits;

/* The nearest half, with ties to even. */
static inline half FloatToHalf(const float value) {
    ConversionBits bits;
    unsigned int sign, size;
    bits.f32 = value;
    sign = bits.i32 >> 16 & 0x8000u;
    size = bits.i32 & 0x7FFFFFFFu;
    if (size > 0x7F800000u) return (half)(sign | 0x7E00u);
    if (size >= 0x47800000u) return (half)(sign | 0x7C00u);
    if (size < 0x33000000u) return (half)sign;
    {
        /* A subnormal result keeps fewer bits, and its leading one is among them. */
        const int normal = size >= 0x38800000u;
        const unsigned int shift = normal ? 13u : 126u - (size >> 23);
        const unsigned int digits = normal ? size - 0x38000000u : (size & 0x7FFFFFu) | 0x800000u;
        const unsigned int below_half = (1u << (shift - 1u)) - 1u;
        return (half)(sign | (digits + below_half + (digits >> shift & 1u)) >> shift);
    }
}

/* The same number as a float. */
static inline float HalfToFloat(const half value) {
    ConversionBits bits;
    const unsigned int size = value & 0x7FFFu;
    if (size < 0x400u) bits.f32 = (float)size / 16777216.0f;
    else bits.i32 = (size << 13) + (size < 0x7C00u ? 0x38000000u : 0x70000000u);
    bits.i32 |= (value & 0x8000u) << 16;
    return bits.f32;
}

#endif
