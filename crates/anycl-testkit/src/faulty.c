/* An OpenCL library with plain exports that passes its work to PoCL and misbehaves as its
 * FAULTY_* variables say. faulty.rs sets those and documents each fault. It needs no OpenCL
 * headers: every handle is a `void *`. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef uint32_t u32;
typedef uint64_t u64;
typedef void *handle;
typedef void (*error_callback)(const char *, const void *, size_t, void *);

enum {
    DEVICE_NOT_AVAILABLE = -2,
    MEM_OBJECT_ALLOCATION_FAILURE = -4,
    OUT_OF_RESOURCES = -5,
    BUILD_PROGRAM_FAILURE = -11,
    INVALID_VALUE = -30,
    INVALID_PLATFORM = -32,
    INVALID_BINARY = -42,
    INVALID_WORK_GROUP_SIZE = -54,
    INVALID_BUFFER_SIZE = -61,

    MEM_ALLOC_HOST_PTR = 1 << 4,
    PLATFORM_VERSION = 0x0901,
    PLATFORM_NAME = 0x0902,
    DEVICE_EXTENSIONS = 0x1030,
    PROGRAM_BINARY_SIZES = 0x1165,
    PROGRAM_BINARIES = 0x1166,
    PROGRAM_BUILD_LOG = 0x1183,
    KERNEL_FUNCTION_NAME = 0x1190,
    KERNEL_CONTEXT = 0x1193,
    KERNEL_PROGRAM = 0x1194,
    KERNEL_WORK_GROUP_SIZE = 0x11B0,
    EVENT_COMMAND_EXECUTION_STATUS = 0x11D3,
};

/* Not an address, so a caller that takes this library for an ICD crashes. */
#define PLATFORM ((handle)1)

/* The three parameters with which every query ends. */
#define QUERY size_t capacity, void *value, size_t *size
#define PASS_QUERY capacity, value, size

/* The three with which every command ends. */
#define EVENTS u32 wait_count, const handle *wait_list, handle *event
#define PASS_EVENTS wait_count, wait_list, event

/* ---- PoCL ---- */

static handle pocl_platform;

/* PoCL's version of `function`, which is at `slot` in an ICD's dispatch table. */
#define POCL(function, slot) ((__typeof__(&function))(*(void ***)pocl_platform)[slot])

static void open_pocl(void) {
    void *library = dlopen(POCL_LIBRARY, RTLD_LAZY);
    if (!library) {
        fprintf(stderr, "faulty driver: %s\n", dlerror());
        abort();
    }
    void *(*lookup)(const char *) = dlsym(library, "clGetExtensionFunctionAddress");
    int (*platforms)(u32, handle *, u32 *) = lookup("clIcdGetPlatformIDsKHR");
    platforms(1, &pocl_platform, NULL);
}

/* ---- Helpers ---- */

static void record(const char *format, ...) {
    const char *path = getenv("FAULTY_LOG");
    int file = path ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
    if (file < 0) return;
    char line[512];
    va_list args;
    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    /* One write to a line, so that threads and processes do not interleave. */
    dprintf(file, "%s\n", line);
    close(file);
}

static void detail(const char *line) {
    if (getenv("FAULTY_LOG_DETAILS")) record("%s", line);
}

static handle created(const char *kind, handle object) {
    if (object) record("create %s", kind);
    return object;
}

static handle refuse(int *status, int code) {
    if (status) *status = code;
    return NULL;
}

static u64 number(const char *variable, u64 otherwise) {
    const char *text = getenv(variable);
    return text ? strtoull(text, NULL, 10) : otherwise;
}

static int has_needle(const char *source, const char *variable) {
    const char *needle = getenv(variable);
    return needle && strstr(source, needle);
}

static int answer(const void *data, size_t length, QUERY) {
    if (value && capacity < length) return INVALID_VALUE;
    if (value) memcpy(value, data, length);
    if (size) *size = length;
    return 0;
}

static int answer_text(const char *text, QUERY) {
    return answer(text, strlen(text) + 1, PASS_QUERY);
}

/* Writes `text` with every `from` replaced by `to`. */
static void write_replaced(FILE *out, const char *text, const char *from, const char *to) {
    for (const char *hit; (hit = strstr(text, from)); text = hit + strlen(from)) {
        fwrite(text, 1, hit - text, out);
        fputs(to, out);
    }
    fputs(text, out);
}

/* Logs the event of a command that was queued, and passes its status on. */
static int queued(int status, handle *event) {
    if (!status && event) created("event", *event);
    return status;
}

/* What is known of a context or a program. Notes are never freed: when PoCL reuses an address,
 * the newer note hides the older. */
struct note {
    struct note *older;
    handle object;
    error_callback callback;
    void *user_data;
    char *source;
    int from_binary;
};

static struct note *_Atomic newest;

static void remember(struct note note) {
    struct note *copy = malloc(sizeof note);
    *copy = note;
    copy->older = newest;
    while (!atomic_compare_exchange_weak(&newest, &copy->older, copy)) {}
}

static const struct note *recall(handle object) {
    const struct note *note = newest;
    while (note->object != object) note = note->older;
    return note;
}

/* ---- Platform and device ---- */

int clGetPlatformIDs(u32 capacity, handle *platforms, u32 *count) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_pocl);
    if (platforms && capacity) *platforms = PLATFORM;
    if (count) *count = 1;
    return 0;
}

int clGetPlatformInfo(handle platform, u32 name, QUERY) {
    if (platform != PLATFORM) return INVALID_PLATFORM;
    const char *text = NULL;
    if (name == PLATFORM_NAME) text = getenv("FAULTY_PLATFORM_NAME") ?: "Faulty";
    if (name == PLATFORM_VERSION) text = getenv("FAULTY_PLATFORM_VERSION");
    if (text) return answer_text(text, PASS_QUERY);
    return POCL(clGetPlatformInfo, 1)(pocl_platform, name, PASS_QUERY);
}

int clGetDeviceIDs(handle platform, u64 kind, u32 capacity, handle *devices, u32 *count) {
    if (platform != PLATFORM) return INVALID_PLATFORM;
    return POCL(clGetDeviceIDs, 2)(pocl_platform, kind, capacity, devices, count);
}

/* A type letter and then a value, if this property is overridden. */
static const char *device_override(u32 name) {
    char variable[32];
    snprintf(variable, sizeof variable, "FAULTY_INFO_%04X", name);
    return getenv(variable);
}

int clGetDeviceInfo(handle device, u32 name, QUERY) {
    const char *override = device_override(name);
    if (override) {
        u64 wide = strtoull(override + 1, NULL, 10);
        u32 narrow = wide;
        switch (override[0]) {
        case 't': return answer_text(override + 1, PASS_QUERY);
        case 'i': return answer(&narrow, sizeof narrow, PASS_QUERY);
        case 'l': return answer(&wide, sizeof wide, PASS_QUERY);
        default: return INVALID_VALUE;
        }
    }
    if (name == DEVICE_EXTENSIONS && getenv("FAULTY_HIDE_FP64")) {
        char text[8192] = "";
        POCL(clGetDeviceInfo, 3)(device, name, sizeof text, text, NULL);
        char *fp64 = strstr(text, "cl_khr_fp64");
        if (fp64) memset(fp64, ' ', strlen("cl_khr_fp64"));
        return answer_text(text, PASS_QUERY);
    }
    return POCL(clGetDeviceInfo, 3)(device, name, PASS_QUERY);
}

/* ---- Contexts, queues and buffers ---- */

handle clCreateContext(const intptr_t *properties, u32 count, const handle *devices,
                       error_callback callback, void *user_data, int *status) {
    if (getenv("FAULTY_FAIL_CONTEXTS")) return refuse(status, DEVICE_NOT_AVAILABLE);
    /* The properties name this library's platform, which PoCL does not know. */
    handle context = POCL(clCreateContext, 4)(NULL, count, devices, NULL, NULL, status);
    remember((struct note){.object = context, .callback = callback, .user_data = user_data});
    return created("context", context);
}

handle clCreateCommandQueue(handle context, handle device, u64 properties, int *status) {
    const char *message = getenv("FAULTY_REPORT_ERROR");
    const struct note *note = recall(context);
    if (message && note->callback) note->callback(message, NULL, 0, note->user_data);
    return created("queue", POCL(clCreateCommandQueue, 9)(context, device, properties, status));
}

handle clCreateBuffer(handle context, u64 flags, size_t size, void *host, int *status) {
    const char *limit = device_override(0x1010 /* CL_DEVICE_MAX_MEM_ALLOC_SIZE */);
    if (limit && size > strtoull(limit + 1, NULL, 10)) return refuse(status, INVALID_BUFFER_SIZE);
    if (size > number("FAULTY_FAIL_BUFFERS_OVER", UINT64_MAX))
        return refuse(status, MEM_OBJECT_ALLOCATION_FAILURE);
    handle buffer = POCL(clCreateBuffer, 14)(context, flags, size, host, status);
    if (buffer) record("create buffer %zu%s", size, flags & MEM_ALLOC_HOST_PTR ? " host" : "");
    return buffer;
}

handle clCreateImage(handle context, u64 flags, const void *format, const void *shape, void *host,
                     int *status) {
    record("create image");
    return POCL(clCreateImage, 96)(context, flags, format, shape, host, status);
}

/* ---- Programs ---- */

static char *joined(u32 count, const char **strings, const size_t *lengths) {
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    for (u32 i = 0; i < count; i++)
        fwrite(strings[i], 1, lengths && lengths[i] ? lengths[i] : strlen(strings[i]), out);
    fclose(out);
    return text;
}

/* The source that PoCL gets in place of `source`. */
static char *altered(const char *source) {
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (getenv("FAULTY_HIDE_FP64")) {
        const char *widths[] = {"", "2", "3", "4", "8", "16"};
        for (int i = 0; i < 6; i++) fprintf(out, "#define double%s no_fp64\n", widths[i]);
        fputs("#undef cl_khr_fp64\n#line 1\n", out);
    }
    const char *from = getenv("FAULTY_REPLACE_FROM");
    if (from && strstr(source, getenv("FAULTY_REPLACE_ONLY_IN") ?: ""))
        write_replaced(out, source, from, getenv("FAULTY_REPLACE_TO") ?: "");
    else
        fputs(source, out);
    fclose(out);
    return text;
}

handle clCreateProgramWithSource(handle context, u32 count, const char **strings,
                                 const size_t *lengths, int *status) {
    char *source = joined(count, strings, lengths), *text = altered(source);
    handle program =
        POCL(clCreateProgramWithSource, 26)(context, 1, (const char **)&text, NULL, status);
    free(text);
    remember((struct note){.object = program, .source = source});
    return created("program", program);
}

/* A binary is the source, a NUL, and then PoCL's binary. */
handle clCreateProgramWithBinary(handle context, u32 count, const handle *devices,
                                 const size_t *lengths, const char **binaries, int *binary_status,
                                 int *status) {
    record("load");
    size_t skip = strnlen(binaries[0], lengths[0]) + 1;
    if (getenv("FAULTY_REJECT_BINARIES") || skip >= lengths[0]) return refuse(status, INVALID_BINARY);
    const char *binary = binaries[0] + skip;
    size_t length = lengths[0] - skip;
    handle program = POCL(clCreateProgramWithBinary, 27)(context, count, devices, &length, &binary,
                                                         binary_status, status);
    remember((struct note){.object = program, .source = strdup(binaries[0]), .from_binary = 1});
    return created("program", program);
}

int clGetProgramInfo(handle program, u32 name, QUERY) {
    const char *source = recall(program)->source;
    size_t skip = strlen(source) + 1;
    if (name == PROGRAM_BINARIES && value) {
        record("binary");
        char *rest = mempcpy(*(char **)value, source, skip);
        return POCL(clGetProgramInfo, 32)(program, name, sizeof rest, &rest, size);
    }
    int status = POCL(clGetProgramInfo, 32)(program, name, PASS_QUERY);
    if (!status && name == PROGRAM_BINARY_SIZES && value) *(size_t *)value += skip;
    return status;
}

static int must_not_build(handle program) {
    const struct note *note = recall(program);
    return !note->from_binary && has_needle(note->source, "FAULTY_FAIL_BUILDS");
}

/* Waits until this thread is the one that deletes the file with which a test lets a build go on. */
static void hold(void) {
    char ticket[4096];
    snprintf(ticket, sizeof ticket, "%s.resume", getenv("FAULTY_LOG"));
    record("hold");
    /* A test that has failed resumes nothing, and must still end. */
    for (int tries = 0; unlink(ticket); tries++) {
        if (tries == 60000) abort();
        usleep(10000);
    }
}

int clBuildProgram(handle program, u32 count, const handle *devices, const char *options,
                   void *callback, void *user_data) {
    if (!recall(program)->from_binary) record("build");
    if (has_needle(recall(program)->source, "FAULTY_HOLD_BUILDS")) hold();
    if (must_not_build(program)) return BUILD_PROGRAM_FAILURE;
    return POCL(clBuildProgram, 30)(program, count, devices, options, callback, user_data);
}

int clGetProgramBuildInfo(handle program, handle device, u32 name, QUERY) {
    if (name == PROGRAM_BUILD_LOG && must_not_build(program))
        return answer_text(getenv("FAULTY_BUILD_LOG") ?: "error: told to fail", PASS_QUERY);
    return POCL(clGetProgramBuildInfo, 33)(program, device, name, PASS_QUERY);
}

/* ---- Kernels ---- */

/* The queue of the last launch, until that queue is finished. */
static _Atomic handle launching_queue;

handle clCreateKernel(handle program, const char *name, int *status) {
    return created("kernel", POCL(clCreateKernel, 34)(program, name, status));
}

int clGetKernelInfo(handle kernel, u32 name, QUERY) {
    return POCL(clGetKernelInfo, 39)(kernel, name, PASS_QUERY);
}

int clGetKernelWorkGroupInfo(handle kernel, handle device, u32 name, QUERY) {
    int status = POCL(clGetKernelWorkGroupInfo, 40)(kernel, device, name, PASS_QUERY);
    u64 cap = number("FAULTY_CAP_WORK_GROUP", UINT64_MAX);
    if (!status && name == KERNEL_WORK_GROUP_SIZE && value && *(size_t *)value > cap)
        *(size_t *)value = cap;
    return status;
}

/* The events of dropped launches. They are never released, so that PoCL does not reuse them. */
static _Atomic handle failed_events[256];

static int has_failed(handle event) {
    for (int i = 0; i < 256 && failed_events[i]; i++)
        if (failed_events[i] == event) return 1;
    return 0;
}

int clRetainEvent(handle event) { return POCL(clRetainEvent, 43)(created("event", event)); }

int clEnqueueMarker(handle queue, handle *event) {
    return queued(POCL(clEnqueueMarker, 62)(queue, event), event);
}

int clEnqueueBarrier(handle queue) { return POCL(clEnqueueBarrier, 64)(queue); }

/* PoCL lacks this call, and its clEnqueueBarrierWithWaitList does the same. */
int clEnqueueWaitForEvents(handle queue, u32 count, const handle *events) {
    int (*barrier)(handle, EVENTS) = (*(void ***)pocl_platform)[106];
    return barrier(queue, count, events, NULL);
}

static void mark_failed(handle *event) {
    static _Atomic int count;
    if (!event || count >= 256) return;
    POCL(clRetainEvent, 43)(*event);
    failed_events[count++] = *event;
}

/* Queues nothing but a marker, and shows the loss by one signal alone. */
static int drop_launch(handle queue, handle kernel, handle *event) {
    record("drop");
    if (event) clEnqueueMarker(queue, event);
    if (!strcmp(getenv("FAULTY_DROP_SIGNAL"), "Callback")) {
        handle context;
        POCL(clGetKernelInfo, 39)(kernel, KERNEL_CONTEXT, sizeof context, &context, NULL);
        const struct note *note = recall(context);
        if (note->callback) note->callback("the GPU has hung", NULL, 0, note->user_data);
    } else {
        mark_failed(event);
    }
    return 0;
}

int clGetEventInfo(handle event, u32 name, QUERY) {
    int status = POCL(clGetEventInfo, 42)(event, name, PASS_QUERY);
    if (!status && value && name == EVENT_COMMAND_EXECUTION_STATUS && has_failed(event) &&
        (*(int *)value == 0 /* CL_COMPLETE */ || !getenv("FAULTY_FAIL_LATE")))
        *(int *)value = OUT_OF_RESOURCES;
    return status;
}

int clEnqueueNDRangeKernel(handle queue, handle kernel, u32 dimensions, const size_t *offset,
                           const size_t *global, const size_t *local, EVENTS) {
    static _Atomic u64 matching_launches, droppable_launches;
    char name[256] = "";
    handle program;
    POCL(clGetKernelInfo, 39)(kernel, KERNEL_FUNCTION_NAME, sizeof name, name, NULL);
    POCL(clGetKernelInfo, 39)(kernel, KERNEL_PROGRAM, sizeof program, &program, NULL);
    record("launch %s", name);

    const char *source = recall(program)->source;
    if (has_needle(source, "FAULTY_ABORT_ON_LAUNCH")) abort();
    u64 items = 1;
    for (u32 i = 0; local && i < dimensions; i++) items *= local[i];
    if (items > number("FAULTY_CAP_WORK_GROUP", UINT64_MAX)) return INVALID_WORK_GROUP_SIZE;
    if (has_needle(source, "FAULTY_FAIL_LAUNCHES") &&
        matching_launches++ >= number("FAULTY_ALLOWED_LAUNCHES", 0))
        return OUT_OF_RESOURCES;
    if (has_needle(source, "FAULTY_DROP_LAUNCH") &&
        droppable_launches++ == number("FAULTY_LAUNCHES_BEFORE_DROP", 0))
        return drop_launch(queue, kernel, event);

    int status = POCL(clEnqueueNDRangeKernel, 59)(queue, kernel, dimensions, offset, global, local,
                                                  PASS_EVENTS);
    launching_queue = queue;
    for (u32 i = 0; !status && i < wait_count && getenv("FAULTY_FAIL_LATE"); i++)
        if (has_failed(wait_list[i])) mark_failed(event);
    return queued(status, event);
}

/* ---- Calls that are only logged, or only passed on ---- */

#define RELEASE(function, slot, kind) \
    int function(handle object) { \
        record("release " kind); \
        return POCL(function, slot)(object); \
    }

RELEASE(clReleaseContext, 7, "context")
RELEASE(clReleaseCommandQueue, 11, "queue")
RELEASE(clReleaseProgram, 29, "program")
RELEASE(clReleaseKernel, 37, "kernel")
RELEASE(clReleaseEvent, 44, "event")

int clRetainContext(handle context) { return POCL(clRetainContext, 6)(context); }
int clRetainCommandQueue(handle queue) { return POCL(clRetainCommandQueue, 10)(queue); }
int clRetainMemObject(handle buffer) { return POCL(clRetainMemObject, 17)(buffer); }

int clGetCommandQueueInfo(handle queue, u32 name, QUERY) {
    return POCL(clGetCommandQueueInfo, 12)(queue, name, PASS_QUERY);
}

int clGetMemObjectInfo(handle buffer, u32 name, QUERY) {
    return POCL(clGetMemObjectInfo, 20)(buffer, name, PASS_QUERY);
}

int clSetMemObjectDestructorCallback(handle buffer, void *callback, void *user_data) {
    return POCL(clSetMemObjectDestructorCallback, 83)(buffer, callback, user_data);
}

int clReleaseMemObject(handle buffer) {
    size_t bytes = 0;
    clGetMemObjectInfo(buffer, 0x1102 /* CL_MEM_SIZE */, sizeof bytes, &bytes, NULL);
    record("release buffer %zu", bytes);
    return POCL(clReleaseMemObject, 18)(buffer);
}

int clSetKernelArg(handle kernel, u32 index, size_t size, const void *value) {
    detail("argument");
    return POCL(clSetKernelArg, 38)(kernel, index, size, value);
}

int clWaitForEvents(u32 count, const handle *events) {
    detail("wait");
    return POCL(clWaitForEvents, 41)(count, events);
}

int clGetEventProfilingInfo(handle event, u32 name, QUERY) {
    return POCL(clGetEventProfilingInfo, 45)(event, name, PASS_QUERY);
}

int clEnqueueCopyBuffer(handle queue, handle from, handle to, size_t from_at, size_t to_at,
                        size_t bytes, EVENTS) {
    int status = POCL(clEnqueueCopyBuffer, 50)(queue, from, to, from_at, to_at, bytes, PASS_EVENTS);
    return queued(status, event);
}

/* Where a rectangle lies in two arrays, its size, and its four pitches. */
#define RECTANGLE \
    const size_t *a, const size_t *b, const size_t *region, size_t c, size_t d, size_t e, size_t f
#define PASS_RECTANGLE a, b, region, c, d, e, f

#define TRANSFER_RECT(function, slot) \
    int function(handle queue, handle buffer, u32 blocking, RECTANGLE, void *host, EVENTS) { \
        if (blocking) detail("wait"); \
        return queued( \
            POCL(function, slot)(queue, buffer, blocking, PASS_RECTANGLE, host, PASS_EVENTS), event); \
    }

TRANSFER_RECT(clEnqueueReadBufferRect, 86)
TRANSFER_RECT(clEnqueueWriteBufferRect, 87)

int clEnqueueCopyBufferRect(handle queue, handle from, handle to, RECTANGLE, EVENTS) {
    int status = POCL(clEnqueueCopyBufferRect, 88)(queue, from, to, PASS_RECTANGLE, PASS_EVENTS);
    return queued(status, event);
}

int clFlush(handle queue) {
    detail("flush");
    return POCL(clFlush, 46)(queue);
}

int clFinish(handle queue) {
    detail("wait");
    handle finished = queue;
    atomic_compare_exchange_strong(&launching_queue, &finished, NULL);
    return POCL(clFinish, 47)(queue);
}

/* Whether a transfer goes through. */
static int transfers(handle queue, const char *kind, u32 blocking) {
    static _Atomic u64 count;
    handle other = launching_queue;
    if (blocking) {
        detail("wait");
        return 1;
    }
    record("%s%s", kind, other && other != queue ? " overlapped" : "");
    return count++ < number("FAULTY_ALLOWED_TRANSFERS", UINT64_MAX);
}

int clEnqueueReadBuffer(handle queue, handle buffer, u32 blocking, size_t offset, size_t size,
                        void *host, EVENTS) {
    if (!transfers(queue, "read", blocking)) {
        memset(host, 0x7f, size);
        return OUT_OF_RESOURCES;
    }
    int status = POCL(clEnqueueReadBuffer, 48)(queue, buffer, blocking, offset, size, host, PASS_EVENTS);
    return queued(status, event);
}

int clEnqueueWriteBuffer(handle queue, handle buffer, u32 blocking, size_t offset, size_t size,
                         const void *host, EVENTS) {
    if (!transfers(queue, "write", blocking)) return OUT_OF_RESOURCES;
    int status = POCL(clEnqueueWriteBuffer, 49)(queue, buffer, blocking, offset, size, host, PASS_EVENTS);
    return queued(status, event);
}

void *clEnqueueMapBuffer(handle queue, handle buffer, u32 blocking, u64 flags, size_t offset,
                         size_t size, EVENTS, int *status) {
    if (blocking) detail("wait");
    return POCL(clEnqueueMapBuffer, 56)(queue, buffer, blocking, flags, offset, size, PASS_EVENTS,
                                        status);
}

int clEnqueueUnmapMemObject(handle queue, handle buffer, void *host, EVENTS) {
    int status = POCL(clEnqueueUnmapMemObject, 58)(queue, buffer, host, PASS_EVENTS);
    return queued(status, event);
}
