/* Times calls of whichever BLAS serves it, and checks samples of each result:
 *
 *   cc -O2 -fopenmp speed.c -l:libopenblas.so.0 -lm -o speed
 *   ANYCL_OFFLOAD=never anycl exec -- ./speed dgemm 4096x4096x512 dtrsm 2048x2048x2048
 *
 * A shape is MxNxK. For dsyrk, N is M; for dtrsm, K is M. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { COL_MAJOR = 102, PLAIN = 111, LOWER = 122, UNIT = 132, LEFT = 141, ROUNDS = 3, SAMPLES = 16 };
enum { SGEMM, DGEMM, DSYRK, DTRSM, ROUTINES };
static const char *const names[] = {"sgemm", "dgemm", "dsyrk", "dtrsm"};

void cblas_sgemm(int, int, int, int, int, int, float, const float *, int, const float *, int, float,
                 float *, int);
void cblas_dgemm(int, int, int, int, int, int, double, const double *, int, const double *, int,
                 double, double *, int);
void cblas_dsyrk(int, int, int, int, int, double, const double *, int, double, double *, int);
void cblas_dtrsm(int, int, int, int, int, int, int, double, const double *, int, double *, int);

static int routine, m, n, k;

/* Small enough for a triangle with a unit diagonal to be well conditioned. */
static void fill(void *values, size_t count, uint64_t seed) {
#pragma omp parallel for
    for (size_t at = 0; at < count; at++) {
        uint64_t bits = (at + (seed << 40)) * 0x9E3779B97F4A7C15;
        double value = (int64_t)((bits ^ bits >> 29) * 0xBF58476D1CE4E5B9) * 0x1p-70;
        if (routine == SGEMM) ((float *)values)[at] = value;
        else ((double *)values)[at] = value;
    }
}

static void *matrix(size_t rows, size_t cols, uint64_t seed) {
    void *values = malloc(rows * cols * (routine == SGEMM ? sizeof(float) : sizeof(double)));
    if (!values) perror("speed"), exit(1);
    fill(values, rows * cols, seed);
    return values;
}

static double get(const void *values, size_t rows, size_t row, size_t col) {
    size_t at = row + col * rows;
    return routine == SGEMM ? ((const float *)values)[at] : ((const double *)values)[at];
}

static double seconds(void *a, void *b, void *c) {
    struct timespec start, end;
    if (routine == DTRSM) memcpy(c, b, sizeof(double) * m * n);
    clock_gettime(CLOCK_MONOTONIC, &start);
    if (routine == SGEMM) cblas_sgemm(COL_MAJOR, PLAIN, PLAIN, m, n, k, 1, a, m, b, k, 0, c, m);
    if (routine == DGEMM) cblas_dgemm(COL_MAJOR, PLAIN, PLAIN, m, n, k, 1, a, m, b, k, 0, c, m);
    if (routine == DSYRK) cblas_dsyrk(COL_MAJOR, LOWER, PLAIN, m, k, 1, a, m, 0, c, m);
    if (routine == DTRSM) cblas_dtrsm(COL_MAJOR, LEFT, LOWER, PLAIN, UNIT, m, n, 1, a, m, c, m);
    clock_gettime(CLOCK_MONOTONIC, &end);
    return end.tv_sec - start.tv_sec + (end.tv_nsec - start.tv_nsec) * 1e-9;
}

static int is_right(void *a, void *b, void *c) {
    int row = rand() % m, col = rand() % (routine == DSYRK ? row + 1 : n);
    double sum = routine == DTRSM ? get(c, m, row, col) : 0, size = fabs(sum);
    for (int at = 0; at < (routine == DTRSM ? row : k); at++) {
        double right = routine == DSYRK ? get(a, m, col, at) : get(routine == DTRSM ? c : b, k, at, col);
        sum += get(a, m, row, at) * right;
        size += fabs(get(a, m, row, at) * right);
    }
    double wanted = get(routine == DTRSM ? b : c, m, row, col);
    return fabs(sum - wanted) <= size * (routine == SGEMM ? 1e-5 : 1e-13);
}

static int ascending(const void *x, const void *y) {
    return (*(const double *)x > *(const double *)y) - (*(const double *)x < *(const double *)y);
}

int main(int count, char **arguments) {
    for (int at = 1; at < count; at += 2) {
        for (routine = 0; routine < ROUTINES && strcmp(names[routine], arguments[at]);) routine++;
        if (routine == ROUTINES || at + 1 == count || sscanf(arguments[at + 1], "%dx%dx%d", &m, &n, &k) != 3 ||
            m < 1 || n < 1 || k < 1 || (routine == DSYRK && n != m) || (routine == DTRSM && k != m)) {
            fprintf(stderr, "usage: speed [sgemm|dgemm|dsyrk|dtrsm MxNxK]...\n");
            return 2;
        }
        void *a = matrix(m, k, 1), *b = matrix(k, n, 2), *c = matrix(m, n, 3);
        double first = seconds(a, b, c), times[ROUNDS];
        for (int round = 0; round < ROUNDS; round++) times[round] = seconds(a, b, c);
        for (int sample = 0; sample < SAMPLES; sample++)
            if (!is_right(a, b, c)) return fprintf(stderr, "%s is wrong\n", names[routine]), 1;
        qsort(times, ROUNDS, sizeof *times, ascending);
        printf("%s %s: %.3f ms, after a first call of %.3f\n", names[routine], arguments[at + 1],
               times[ROUNDS / 2] * 1e3, first * 1e3);
        fflush(stdout);
        free(a), free(b), free(c);
    }
}
