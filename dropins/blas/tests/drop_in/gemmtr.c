/* Calls dgemmtr under each of its names, with no other BLAS. It aborts on a wrong value. */
#define _GNU_SOURCE
#include <assert.h>
#include <dlfcn.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

enum { ROW_MAJOR = 101, COL_MAJOR, PLAIN = 111, TRANSPOSED, UPPER = 121, LOWER };
enum { N = 190, K = 7, LD = N + 1 };

typedef void Fortran(const char *, const char *, const char *, void *, void *, double *, double *,
                     void *, double *, void *, double *, double *, void *);
typedef void Cblas(int, int, int, int, int64_t, int64_t, double, double *, int64_t, double *, int64_t,
                   double, double *, int64_t);

static double a[LD * LD], b[LD * LD], c[LD * LD];

static double number(int i, int j, int seed) { return (i * i + seed * j + i * j) % 5 - 2; }

static double *at(double *matrix, int i, int j, int by_rows) {
    return matrix + (by_rows ? i * LD + j : i + j * LD);
}

static void check(const char *name, int options) {
    int is_cblas = !!strstr(name, "cblas"), rows = is_cblas && options & 1;
    int lower = options >> 1 & 1, ta = options >> 2 & 1, tb = (options >> 3 ^ options) & 1;
    double alpha = 3, beta = options % 3;
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++) {
            *at(a, i, j, rows ^ ta) = j < K ? number(i, j, 1) : NAN;
            *at(b, i, j, rows ^ tb) = i < K ? number(i, j, 2) : NAN;
            *at(c, i, j, rows) = beta ? number(i, j, 3) : NAN;
        }
    /* A 32-bit integer has rubbish after it. */
    int64_t rubbish = strstr(name, "64") ? 0 : INT64_C(0x7777) << 32;
    int64_t n = N | rubbish, k = K | rubbish, ld = LD | rubbish;
    void *function = dlsym(RTLD_DEFAULT, name);
    if (is_cblas)
        ((Cblas *)function)(COL_MAJOR - rows, UPPER + lower, PLAIN + ta, PLAIN + tb, n, k, alpha, a,
                            ld, b, ld, beta, c, ld);
    else
        ((Fortran *)function)(&"UL"[lower], &"NT"[ta], &"NT"[tb], &n, &k, &alpha, a, &ld, b, &ld,
                              &beta, c, &ld);
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++) {
            double sum = beta * number(i, j, 3), found = *at(c, i, j, rows);
            for (int l = 0; l < K; l++) sum += alpha * number(i, l, 1) * number(l, j, 2);
            if (lower ? i >= j : i <= j)
                assert(found == sum);
            else
                assert(beta ? found == number(i, j, 3) : isnan(found));
        }
}

int main(void) {
    const char *names[] = {"dgemmtr_",          "cblas_dgemmtr",       "dgemmtr_64_",
                           "cblas_dgemmtr_64",  "cblas_dgemmt64_",     "scipy_dgemmt_",
                           "scipy_dgemmtr_64_", "scipy_cblas_dgemmtr", "scipy_cblas_dgemmtr64_"};
    for (int options = 0; options < 18; options++) check(names[options / 2], options);
}
