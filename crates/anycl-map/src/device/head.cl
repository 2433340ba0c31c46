// The host rounds each operation, so the device must too.
#pragma OPENCL FP_CONTRACT OFF

#if defined(__clang__) && OPTIMISES
#define INLINE __attribute__((always_inline))
#else
#define INLINE
#endif

// Faults gather in a sign bit, so that many tests cost one `or` and no comparison.
#define FAIL_IF_NEGATIVE(number) (*bad |= (int)(number))
#define FAIL_IF(test) FAIL_IF_NEGATIVE(-(int)(test))

// The names of a function with all of its checks, and without those that the host has proved.
#define CHECKED(name) name##_checked
#define PROVED(name) name##_proved

#if SERIAL
#define HIGH_PRODUCT(a, b) ((uint)((ulong)(a) * (b) >> 32))
#else
#define HIGH_PRODUCT(a, b) mul_hi(a, b)
#endif

