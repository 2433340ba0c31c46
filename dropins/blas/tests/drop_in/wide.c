/* A program on a BLAS with 64-bit integers. It aborts on a wrong value. */
#include <assert.h>
#include <stdint.h>
#include <sys/mman.h>

enum { COL_MAJOR = 102, PLAIN = 111 };

void sgemm_(const char *, const char *, const int64_t *, const int64_t *, const int64_t *,
            const float *, const float *, const int64_t *, const float *, const int64_t *,
            const float *, float *, const int64_t *);
void cblas_sgemm(int, int, int, int64_t, int64_t, int64_t, float, const float *, int64_t,
                 const float *, int64_t, float, float *, int64_t);

/* A 2 by 2 matrix that counts up from `first`. Only the pages that it touches take memory. */
static float *matrix(int64_t ld, float first) {
    float *values = mmap(0, sizeof(float) * (ld + 2), PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    assert(values != MAP_FAILED);
    for (int at = 0; at < 4; at++) values[at % 2 + at / 2 * ld] = first + at;
    return values;
}

static void check(int64_t lda, int64_t ldb, int64_t ldc) {
    for (int fortran = 0; fortran < 2; fortran++) {
        float *a = matrix(lda, 1), *b = matrix(ldb, 5), *c = matrix(ldc, 9), one = 1;
        int64_t two = 2;
        if (fortran)
            sgemm_("N", "N", &two, &two, &two, &one, a, &lda, b, &ldb, &one, c, &ldc);
        else
            cblas_sgemm(COL_MAJOR, PLAIN, PLAIN, 2, 2, 2, 1, a, lda, b, ldb, 1, c, ldc);
        assert(c[0] == 32 && c[1] == 44 && c[ldc] == 42 && c[ldc + 1] == 58);
    }
}

int main(void) {
    /* Its low half is a good leading dimension too. */
    int64_t far = (INT64_C(1) << 32) + 2;
    check(2, 2, 2);
    check(far, 2, 2);
    check(2, far, 2);
    check(2, 2, far);
}
