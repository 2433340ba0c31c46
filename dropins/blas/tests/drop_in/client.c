/* A program on the system's BLAS. Its argument names what it does, and it aborts on a wrong value. */
#define _GNU_SOURCE
#include <assert.h>
#include <dirent.h>
#include <fenv.h>
#include <math.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { ROW_MAJOR = 101, COL_MAJOR, PLAIN = 111, TRANSPOSED, CONJUGATED = 114, LOWER = 122 };

void dgemm_(const char *, const char *, const int *, const int *, const int *, const double *,
            const double *, const int *, const double *, const int *, const double *, double *,
            const int *);
void dtrsm_(const char *, const char *, const char *, const char *, const int *, const int *,
            const double *, const double *, const int *, double *, const int *);
void cblas_dsyrk(int, int, int, int, int, double, const double *, int, double, double *, int);
void cblas_zgemm(int, int, int, int, int, int, const void *, const void *, int, const void *, int,
                 const void *, void *, int);

#define EACH(i, j, n) \
    for (int j = 0; j < n; j++) \
        for (int i = 0; i < n; i++)

static double number(int i, int j, int seed) { return (i * i + seed * j + i * j) % 5 - 2; }

/* An n by n matrix of whole numbers, with NaN after each column, and above the diagonal if `half`. */
static double *matrix(int n, int seed, int half) {
    double *values = malloc(sizeof(double) * n * (n + 1));
    for (int at = 0; at < n * (n + 1); at++) values[at] = NAN;
    EACH(i, j, n) if (!half || i >= j) values[i + j * (n + 1)] = number(i, j, seed);
    return values;
}

/* Three routines whose results are exact. Each would be wrong if a part of it were done twice. */
static void check(int n) {
    int ld = n + 1;
    double *a = matrix(n, 1, 0), *b = matrix(n, 2, 0), *c = matrix(n, 3, 0), one = 1, two = 2;
    dgemm_("t", "N", &n, &n, &n, &one, a, &ld, b, &ld, &two, c, &ld);
    EACH(i, j, n) {
        double sum = 2 * number(i, j, 3);
        for (int k = 0; k < n; k++) sum += a[k + i * ld] * b[k + j * ld];
        assert(c[i + j * ld] == sum && isnan(c[n + j * ld]));
    }

    double *half = matrix(n, 4, 1);
    cblas_dsyrk(COL_MAJOR, LOWER, TRANSPOSED, n, n, 1, a, ld, 2, half, ld);
    EACH(i, j, n) {
        double sum = 2 * number(i, j, 4);
        for (int k = 0; k < n; k++) sum += a[k + i * ld] * a[k + j * ld];
        assert(i >= j ? half[i + j * ld] == sum : isnan(half[i + j * ld]));
    }

    /* Solving with ones on and below the diagonal takes differences. */
    EACH(i, j, n) if (i >= j) half[i + j * ld] = 1;
    dtrsm_("L", "L", "N", "N", &n, &n, &two, half, &ld, b, &ld);
    EACH(i, j, n) assert(b[i + j * ld] == 2 * (number(i, j, 2) - (i ? number(i - 1, j, 2) : 0)));
    free(a), free(b), free(c), free(half);
}

static void check_small(void) { check(20); }

/* Sends the faulty driver's later calls to another log, without moving the environment. */
static void change_log(void) { strcpy(getenv("FAULTY_LOG"), "later.log"); }

static atomic_int stopping;

static void *keep_checking(void *size) {
    for (int round = 0; round < 10 || !stopping; round++) check((long)size + round % 3);
    return NULL;
}

static void check_in_child(void) {
    pid_t child = fork();
    if (!child) {
        alarm(120);
        change_log();
        check_small();
        exit(0);
    }
    int status;
    assert(waitpid(child, &status, 0) == child && status == 0);
}

/* Each reading of the clock is an hour after the last while `dawdling` is set. */
static atomic_int dawdling, hours;

int clock_gettime(clockid_t clock, struct timespec *time) {
    int status = syscall(SYS_clock_gettime, clock, time);
    if (clock == CLOCK_MONOTONIC && gettid() == getpid()) time->tv_sec += 3600L * (hours += dawdling);
    return status;
}

#ifdef HANDLERS
static jmp_buf escape;

/* It leaves as R's does. */
void xerbla_(const char *name, const int *position, size_t length) {
    printf("'%.*s' %d\n", (int)length, name, *position);
    longjmp(escape, 1);
}

void cblas_xerbla(int position, const char *name, const char *format, ...) {
    printf("'%s' %d%s\n", name, position, format);
}
#endif

static void make_mistakes(void) {
    static double x[8] = {1, 2, 3, 4, 5, 6, 7, 8}, c[8], one[2] = {1, 0}, zero[2];
    cblas_zgemm(ROW_MAJOR, PLAIN, PLAIN, 2, 2, 2, one, x, 1, x, 2, zero, c, 2);
#ifdef HANDLERS
    if (!setjmp(escape))
#endif
        dgemm_("N", "N", &(int){2}, &(int){-1}, &(int){2}, one, x, &(int){1}, x, &(int){2}, zero, c,
               &(int){2});
    for (int at = 0; at < 8; at++) assert(c[at] == 0);
    check_small();
}

static int count_threads(void) {
    int entries = 0;
    for (DIR *tasks = opendir("/proc/self/task"); readdir(tasks);) entries++;
    return entries - 2;
}

/* The least product that may be offloaded. It seems to take hours, so a device is looked for. */
static void multiply_slowly(void) {
    int n = 210;
    double *a = matrix(n, 1, 0), *c = matrix(n, 2, 0), one = 1;
    dawdling = 1;
    dgemm_("N", "N", &n, &n, &n, &one, a, &(int){n + 1}, a, &(int){n + 1}, &one, c, &(int){n + 1});
    dawdling = 0;
}

static void print_libraries(void) {
    FILE *maps = fopen("/proc/self/maps", "r");
    for (int byte; (byte = getc(maps)) != EOF;) putchar(byte);
}

static void on_signal(int signal) { _exit(signal); }

static void check_signals_and_traps(void) {
    struct sigaction before[NSIG] = {0}, after;
    signal(SIGUSR1, on_signal), signal(SIGSEGV, on_signal), signal(SIGHUP, SIG_IGN);
    for (int at = 1; at < NSIG; at++) sigaction(at, NULL, &before[at]);
    int flags = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW;
    feenableexcept(flags);
    int traps = fegetexcept();
    multiply_slowly();
    check(210);
    assert(fegetexcept() == traps && !fetestexcept(flags));
    /* The C library keeps the two signals before SIGRTMIN to itself. */
    for (int at = 1; at < NSIG; at++)
        assert(sigaction(at, NULL, &after) || after.sa_handler == before[at].sa_handler);
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    assert(!sigismember(&blocked, SIGUSR1));
    print_libraries();
}

int main(int count, char **arguments) {
    const char *what = arguments[count - 1];
    if (atoi(what)) {
        check(atoi(what));
    } else if (!strcmp(what, "quiet")) {
        check_small();
        assert(count_threads() == 1);
    } else if (!strcmp(what, "threads")) {
        pthread_t threads[8];
        for (long at = 0; at < 8; at++) pthread_create(&threads[at], NULL, keep_checking, (void *)(12 + at));
        check_small();
        for (int round = 0; round < 20; round++) check_in_child();
        stopping = 1;
        for (int at = 0; at < 8; at++) pthread_join(threads[at], NULL);
    } else if (!strcmp(what, "fork-first")) {
        check_in_child();
    } else if (!strcmp(what, "exit")) {
        atexit(check_small);
        check_small();
        atexit(check_small);
        change_log();
    } else if (!strcmp(what, "slow-host")) {
        multiply_slowly();
        check(210);
    } else if (!strcmp(what, "signals")) {
        check_signals_and_traps();
    } else if (!strcmp(what, "quick-host")) {
        /* The host has not been timed in this routine, so it is taken to be quick. */
        double *a = matrix(260, 1, 0), *c = matrix(260, 2, 0);
        multiply_slowly();
        cblas_dsyrk(COL_MAJOR, LOWER, PLAIN, 260, 260, 1, a, 261, 0, c, 261);
        print_libraries();
    } else if (!strcmp(what, "mistakes")) {
        make_mistakes();
    } else {
        assert(!strcmp(what, "extension"));
        double x[2] = {1, 2}, c[2], one[2] = {1, 0}, zero[2] = {0, 0};
        cblas_zgemm(COL_MAJOR, CONJUGATED, PLAIN, 1, 1, 1, one, x, 1, x, 1, zero, c, 1);
        assert(c[0] == 5 && c[1] == 0);
    }
}
