/* An OpenCL library that passes its work to the faulty driver, fails the calls with chosen numbers,
 * and counts the objects that its caller holds. failing.rs steers it. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef uint32_t u32;
typedef uint64_t u64;
/* A handle, or any other pointer. */
typedef void *ptr;

enum { MEM_SIZE = 0x1102, PROGRAM_BINARY_SIZES = 0x1165, PROGRAM_BINARIES = 0x1166 };
enum { CONTEXTS, QUEUES, BUFFERS, PROGRAMS, KERNELS, EVENTS, MAPPINGS, BYTES, KINDS };

/* The `State` of failing.rs. Calls from `first` up to `end` fail with `status`. */
struct {
    _Atomic int64_t calls, first, end, status, held[KINDS];
    const char *_Atomic failed;
} failing_state;

#define HELD(kind) failing_state.held[kind]

/* ---- Helpers ---- */

static ptr next_function(const char *name) {
    ptr function = dlsym(dlopen(NEXT_LIBRARY, RTLD_LAZY), name);
    if (!function) abort();
    return function;
}

#define NEXT(function)                                                   \
    ({                                                                   \
        static ptr _Atomic found;                                        \
        (__typeof__(&function))(found ?: (found = next_function(#function))); \
    })

/* Counts a call, and gives the status with which it must fail, or 0. */
static int outage(const char *name) {
    int64_t number = failing_state.calls++;
    if (number < failing_state.first || number >= failing_state.end) return 0;
    if (number == failing_state.first) failing_state.failed = name;
    return failing_state.status;
}

#define MAY_FAIL                 \
    int code = outage(__func__); \
    if (code) return code
#define MAY_REFUSE               \
    int code = outage(__func__); \
    if (code) return *status = code, NULL

static ptr hold(int kind, ptr object) {
    HELD(kind) += object != NULL;
    return object;
}

#define LIST(...) __VA_ARGS__
#define QUERY u32 name, size_t capacity, ptr value, size_t *size
#define ANSWER name, capacity, value, size
#define COMMAND u32 wait_count, ptr wait_list, ptr *event
#define PASS_COMMAND wait_count, wait_list, event

/* ---- Calls that fail or pass ---- */

#define PASS(function, parameters, ...)       \
    int function parameters {                 \
        MAY_FAIL;                             \
        return NEXT(function)(__VA_ARGS__);   \
    }

PASS(clGetPlatformIDs, (u32 a, ptr b, ptr c), a, b, c)
PASS(clGetPlatformInfo, (ptr a, QUERY), a, ANSWER)
PASS(clGetDeviceIDs, (ptr a, u64 b, u32 c, ptr d, ptr e), a, b, c, d, e)
PASS(clGetDeviceInfo, (ptr a, QUERY), a, ANSWER)
PASS(clGetProgramBuildInfo, (ptr a, ptr b, QUERY), a, b, ANSWER)
PASS(clGetKernelInfo, (ptr a, QUERY), a, ANSWER)
PASS(clGetKernelWorkGroupInfo, (ptr a, ptr b, QUERY), a, b, ANSWER)
PASS(clGetEventProfilingInfo, (ptr a, QUERY), a, ANSWER)
PASS(clGetEventInfo, (ptr a, QUERY), a, ANSWER)
PASS(clSetKernelArg, (ptr a, u32 b, size_t c, ptr d), a, b, c, d)
PASS(clWaitForEvents, (u32 a, ptr b), a, b)
PASS(clFlush, (ptr a), a)
PASS(clFinish, (ptr a), a)

/* ---- Objects ---- */

/* A release that fails still lets go: its caller could do no more. */
#define RELEASE(function, kind, kept)                                      \
    int function(ptr object) {                                             \
        int code = outage(__func__);                                       \
        HELD(kind)--;                                                      \
        return (kept ? 0 : NEXT(function)(object)) ?: code;                \
    }

/* Whether there is one context, in which each source is built once. A binary is then the source. */
#define REUSES (getenv("FAILING_REUSE") != NULL)

RELEASE(clReleaseContext, CONTEXTS, REUSES)
RELEASE(clReleaseProgram, PROGRAMS, REUSES)
RELEASE(clReleaseCommandQueue, QUEUES, 0)
RELEASE(clReleaseKernel, KERNELS, 0)
RELEASE(clReleaseEvent, EVENTS, 0)

#define CREATE(function, kind, parameters, ...)                    \
    ptr function(LIST parameters, int *status) {                   \
        MAY_REFUSE;                                                \
        return hold(kind, NEXT(function)(__VA_ARGS__, status));    \
    }

CREATE(clCreateCommandQueue, QUEUES, (ptr a, ptr b, u64 c), a, b, c)
CREATE(clCreateKernel, KERNELS, (ptr a, ptr b), a, b)
CREATE(clEnqueueMapBuffer, MAPPINGS, (ptr a, ptr b, u32 c, u64 d, size_t e, size_t f, COMMAND),
       a, b, c, d, e, f, PASS_COMMAND)

ptr clCreateContext(ptr a, u32 b, ptr c, ptr d, ptr e, int *status) {
    static ptr only;
    MAY_REFUSE;
    if (!REUSES) return hold(CONTEXTS, NEXT(clCreateContext)(a, b, c, d, e, status));
    *status = 0;
    return hold(CONTEXTS, only ?: (only = NEXT(clCreateContext)(a, b, c, d, e, status)));
}

/* ---- Memory and launches ---- */

/* Counts the event of a command that was queued, and passes its status on. */
static int queued(int code, ptr *event) {
    if (!code && event) hold(EVENTS, *event);
    return code;
}

int clRetainEvent(ptr event) {
    MAY_FAIL;
    return queued(NEXT(clRetainEvent)(event), &event);
}

int clEnqueueWriteBuffer(ptr a, ptr b, u32 c, size_t d, size_t e, ptr f, COMMAND) {
    MAY_FAIL;
    return queued(NEXT(clEnqueueWriteBuffer)(a, b, c, d, e, f, PASS_COMMAND), event);
}

/* The faulty driver lacks this query, so it goes through the buffer's own dispatch table. */
static size_t bytes_of(ptr buffer) {
    size_t bytes = 0;
    ((int (*)(ptr, QUERY))(*(ptr **)buffer)[20])(buffer, MEM_SIZE, sizeof bytes, &bytes, NULL);
    return bytes;
}

ptr clCreateBuffer(ptr context, u64 flags, size_t bytes, ptr host, int *status) {
    MAY_REFUSE;
    ptr buffer = NEXT(clCreateBuffer)(context, flags, bytes, host, status);
    if (buffer) HELD(BYTES) += bytes;
    return hold(BUFFERS, buffer);
}

int clReleaseMemObject(ptr buffer) {
    int code = outage(__func__);
    HELD(BUFFERS)--;
    HELD(BYTES) -= bytes_of(buffer);
    return NEXT(clReleaseMemObject)(buffer) ?: code;
}

/* A read that fails leaves rubbish. */
int clEnqueueReadBuffer(ptr a, ptr b, u32 c, size_t d, size_t bytes, ptr host, COMMAND) {
    int code = outage(__func__);
    if (code) memset(host, 0x7f, bytes);
    return code ?: queued(NEXT(clEnqueueReadBuffer)(a, b, c, d, bytes, host, PASS_COMMAND), event);
}

/* So does this, as on a device with memory of its own, which the host's changes never reach. */
int clEnqueueUnmapMemObject(ptr queue, ptr buffer, ptr host, COMMAND) {
    int code = outage(__func__);
    if (code) memset(host, 0x7f, bytes_of(buffer));
    HELD(MAPPINGS)--;
    if (code) event = NULL;
    return queued(NEXT(clEnqueueUnmapMemObject)(queue, buffer, host, PASS_COMMAND), event) ?: code;
}

int clEnqueueNDRangeKernel(ptr a, ptr b, u32 c, ptr d, ptr e, ptr f, COMMAND) {
    MAY_FAIL;
    return queued(NEXT(clEnqueueNDRangeKernel)(a, b, c, d, e, f, PASS_COMMAND), event);
}

/* ---- Programs ---- */

static struct kept {
    struct kept *older;
    char *source;
    ptr program;
    int built;
} *newest;

static struct kept *kept_as(ptr program) {
    struct kept *kept = newest;
    while (kept && kept->program != program) kept = kept->older;
    return kept;
}

ptr clCreateProgramWithSource(ptr context, u32 count, const char **strings, ptr lengths, int *status);

static ptr program_of(ptr context, const char *source, int *status) {
    *status = 0;
    for (struct kept *kept = newest; kept; kept = kept->older)
        if (!strcmp(kept->source, source)) return kept->program;
    struct kept *kept = malloc(sizeof *kept);
    ptr program = NEXT(clCreateProgramWithSource)(context, 1, &source, NULL, status);
    *kept = (struct kept){newest, strdup(source), program};
    newest = kept;
    return program;
}

ptr clCreateProgramWithSource(ptr context, u32 count, const char **strings, ptr lengths, int *status) {
    MAY_REFUSE;
    if (REUSES) return hold(PROGRAMS, program_of(context, *strings, status));
    return hold(PROGRAMS, NEXT(clCreateProgramWithSource)(context, count, strings, lengths, status));
}

ptr clCreateProgramWithBinary(ptr context, u32 a, ptr b, ptr c, const char **binaries, ptr d,
                              int *status) {
    MAY_REFUSE;
    if (REUSES) return hold(PROGRAMS, program_of(context, *binaries, status));
    return hold(PROGRAMS, NEXT(clCreateProgramWithBinary)(context, a, b, c, binaries, d, status));
}

int clBuildProgram(ptr program, u32 a, ptr b, ptr c, ptr d, ptr e) {
    MAY_FAIL;
    struct kept *kept = kept_as(program);
    if (kept && kept->built) return 0;
    code = NEXT(clBuildProgram)(program, a, b, c, d, e);
    if (kept) kept->built = !code;
    return code;
}

int clGetProgramInfo(ptr program, QUERY) {
    MAY_FAIL;
    struct kept *kept = kept_as(program);
    if (!kept || (name != PROGRAM_BINARY_SIZES && name != PROGRAM_BINARIES))
        return NEXT(clGetProgramInfo)(program, ANSWER);
    if (size) *size = sizeof(size_t);
    if (value && name == PROGRAM_BINARIES) strcpy(*(char **)value, kept->source);
    if (value && name == PROGRAM_BINARY_SIZES) *(size_t *)value = strlen(kept->source) + 1;
    return 0;
}
