/* A program that loads modules as Python does, and its modules. Macros choose the part. */
#include <assert.h>
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>

#define PARAMETERS \
    const char *ta, const char *tb, void *m, void *n, void *k, double *alpha, double *a, void *lda, \
        double *b, void *ldb, double *beta, double *c, void *ldc
typedef void Dgemm(PARAMETERS);
Dgemm dgemm_;

/* The last element of a 2 by 2 product, which is 46. A 32-bit size has rubbish after it. */
static inline double product(Dgemm *dgemm, int bits) {
    int64_t two = bits == 64 ? 2 : INT64_C(0x7777) << 32 | 2;
    double a[] = {1, 2, 3, 4}, b[] = {5, 6, 7, 8}, c[4] = {0}, one = 1, zero = 0;
    dgemm("N", "N", &two, &two, &two, &one, a, &two, b, &two, &zero, c, &two);
    return c[3];
}

#if defined BLAS
/* A BLAS whose answer tells which one it is. */
void dgemm_(PARAMETERS) { c[3] = BLAS; }

#elif defined BITS
double run(void) { return product(dgemm_, BITS); }

/* The compiler makes this a jump, so the return address is not in this module. */
void wrapper(PARAMETERS) { dgemm_(ta, tb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc); }

#else
/* Each argument is a letter for what to do, and a library. */
int main(int count, char **arguments) {
    for (int at = 1; at < count; at++) {
        char what = arguments[at][0];
        void *module = dlopen(arguments[at] + 1, RTLD_NOW | (what == 'G' ? RTLD_GLOBAL : 0));
        assert(module);
        if (what == 'R' || what == 'C') printf("%g ", ((double (*)(void))dlsym(module, "run"))());
        if (what == 'W') printf("%g ", product(dlsym(module, "wrapper"), 32));
        if (what == 'C') assert(!dlclose(module) && !dlopen(arguments[at] + 1, RTLD_NOW | RTLD_NOLOAD));
    }
}
#endif
