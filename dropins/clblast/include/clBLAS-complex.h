/* Complex numbers under clBLAS's names. Include OpenCL's header first, as clBLAS.h does. */
#ifndef CLBLAS_COMPLEX_H_
#define CLBLAS_COMPLEX_H_

typedef cl_float2 FloatComplex;
typedef cl_double2 DoubleComplex;

#define CREAL(number) ((number).s[0])
#define CIMAG(number) ((number).s[1])

static __inline FloatComplex floatComplex(float re, float im) {
    const FloatComplex number = {{re, im}};
    return number;
}

static __inline DoubleComplex doubleComplex(double re, double im) {
    const DoubleComplex number = {{re, im}};
    return number;
}

#endif
