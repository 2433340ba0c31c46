/* An OpenCL 1.1 library with plain exports, like a phone's. It exports only the 1.1 calls, reports
 * 1.1, refuses newer flags, queries, build options and source, and passes the rest to PoCL. It
 * needs no OpenCL headers: every handle is a `void *`.
 *
 * With MASK_EXTENSIONS set it also has cl_ext_device_fission, over PoCL's sub-devices, and
 * cl_khr_il_program and cl_khr_subgroups, for which source is the IL and a sub-group is 8 wide.
 *
 * With MASK_EMBEDDED set it has the embedded profile, and no 64-bit integers or floats.
 *
 * With MASK_UNCOUNTED set, a context's reference count is always 1, as if its objects did not
 * count. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <regex.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef uint32_t u32;
typedef uint64_t u64;
/* A handle, or any other pointer. */
typedef void *ptr;

enum {
    INVALID_VALUE = -30,
    INVALID_DEVICE_TYPE = -31,
    INVALID_PLATFORM = -32,
    INVALID_COMMAND_QUEUE = -36,
    INVALID_IMAGE_FORMAT_DESCRIPTOR = -39,
    INVALID_IMAGE_SIZE = -40,
    INVALID_BUILD_OPTIONS = -43,
    INVALID_EVENT_WAIT_LIST = -57,
    INVALID_EVENT = -58,
    INVALID_PROPERTY = -64,

    CONTEXT_PLATFORM = 0x1084,
    MEM_FLAGS = 0x3F,
    MAP_FLAGS = 3,
};

/* Not an address, so a caller that takes this library for an ICD crashes. */
#define PLATFORM ((ptr)11)

#define QUERY u32 name, size_t capacity, ptr value, size_t *size
#define ANSWER capacity, value, size
#define EVENTS u32 wait_count, ptr wait_list, ptr event
#define PASS_EVENTS wait_count, wait_list, event

/* ---- PoCL ---- */

static ptr pocl_platform;

static void open_pocl(void) {
    ptr library = dlopen(POCL_LIBRARY, RTLD_LAZY);
    if (!library) {
        fprintf(stderr, "1.1 test driver: %s\n", dlerror());
        abort();
    }
    ptr (*lookup)(const char *) = dlsym(library, "clGetExtensionFunctionAddress");
    int (*platforms)(u32, ptr *, u32 *) = lookup("clIcdGetPlatformIDsKHR");
    platforms(1, &pocl_platform, NULL);
}

/* The function at `slot` in PoCL's dispatch table, and the same with the type of `function`. */
#define SLOT(slot) ((*(ptr **)pocl_platform)[slot])
#define POCL(function, slot) ((__typeof__(&function))SLOT(slot))

/* ---- Helpers ---- */

static ptr refuse(int *status, int code) {
    if (status) *status = code;
    return NULL;
}

static int answer(const void *data, size_t length, size_t capacity, ptr value, size_t *size) {
    if (value && capacity < length) return INVALID_VALUE;
    if (value) memcpy(value, data, length);
    if (size) *size = length;
    return 0;
}

static int answer_text(const char *text, size_t capacity, ptr value, size_t *size) {
    return answer(text, strlen(text) + 1, ANSWER);
}

static int matches(const char *pattern, const char *text) {
    regex_t compiled;
    if (regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB)) abort();
    int found = !regexec(&compiled, text, 0, NULL, 0);
    regfree(&compiled);
    return found;
}

static int extended(void) { return getenv("MASK_EXTENSIONS") != NULL; }

/* ---- Calls that pass straight through ---- */

#define PASS(result, function, slot, parameters, ...) \
    result function parameters { return POCL(function, slot)(__VA_ARGS__); }

#define COUNTED(kind, slot)                          \
    PASS(int, clRetain##kind, slot, (ptr a), a)      \
    PASS(int, clRelease##kind, slot + 1, (ptr a), a)

COUNTED(Context, 6)
COUNTED(CommandQueue, 10)
COUNTED(MemObject, 17)
COUNTED(Sampler, 23)
COUNTED(Program, 28)
COUNTED(Kernel, 36)
COUNTED(Event, 43)

PASS(ptr, clCreateSampler, 22, (ptr a, u32 b, u32 c, u32 d, ptr e), a, b, c, d, e)
PASS(ptr, clCreateProgramWithBinary, 27, (ptr a, u32 b, ptr c, ptr d, ptr e, ptr f, ptr g),
     a, b, c, d, e, f, g)
PASS(ptr, clCreateKernel, 34, (ptr a, ptr b, ptr c), a, b, c)
PASS(int, clCreateKernelsInProgram, 35, (ptr a, u32 b, ptr c, ptr d), a, b, c, d)
PASS(int, clSetKernelArg, 38, (ptr a, u32 b, size_t c, ptr d), a, b, c, d)
PASS(int, clWaitForEvents, 41, (u32 a, ptr b), a, b)
PASS(int, clFlush, 46, (ptr a), a)
PASS(int, clFinish, 47, (ptr a), a)
PASS(int, clEnqueueMarker, 62, (ptr a, ptr b), a, b)
PASS(int, clEnqueueBarrier, 64, (ptr a), a)
PASS(int, clSetEventCallback, 81, (ptr a, int b, ptr c, ptr d), a, b, c, d)
PASS(int, clSetMemObjectDestructorCallback, 83, (ptr a, ptr b, ptr c), a, b, c)
PASS(ptr, clCreateUserEvent, 84, (ptr a, ptr b), a, b)
PASS(int, clSetUserEventStatus, 85, (ptr a, int b), a, b)

#define LIST(...) __VA_ARGS__
#define COMMAND(name, slot, parameters, ...) \
    PASS(int, clEnqueue##name, slot, (ptr queue, LIST parameters, EVENTS), \
         queue, __VA_ARGS__, PASS_EVENTS)
#define TRANSFER(what, slot, ...) \
    COMMAND(Read##what, slot, __VA_ARGS__) COMMAND(Write##what, slot + 1, __VA_ARGS__)

TRANSFER(Buffer, 48, (ptr a, u32 b, size_t c, size_t d, ptr e), a, b, c, d, e)
TRANSFER(Image, 51, (ptr a, u32 b, ptr c, ptr d, size_t e, size_t f, ptr g), a, b, c, d, e, f, g)
TRANSFER(BufferRect, 86,
         (ptr a, u32 b, ptr c, ptr d, ptr e, size_t f, size_t g, size_t h, size_t i, ptr j),
         a, b, c, d, e, f, g, h, i, j)
COMMAND(CopyBuffer, 50, (ptr a, ptr b, size_t c, size_t d, size_t e), a, b, c, d, e)
COMMAND(CopyImage, 53, (ptr a, ptr b, ptr c, ptr d, ptr e), a, b, c, d, e)
COMMAND(CopyImageToBuffer, 54, (ptr a, ptr b, ptr c, ptr d, size_t e), a, b, c, d, e)
COMMAND(CopyBufferToImage, 55, (ptr a, ptr b, size_t c, ptr d, ptr e), a, b, c, d, e)
COMMAND(UnmapMemObject, 58, (ptr a, ptr b), a, b)
COMMAND(NDRangeKernel, 59, (ptr a, u32 b, ptr c, ptr d, ptr e), a, b, c, d, e)
COMMAND(Task, 60, (ptr a), a)
COMMAND(NativeKernel, 61, (ptr a, ptr b, size_t c, u32 d, ptr e, ptr f), a, b, c, d, e, f)
COMMAND(CopyBufferRect, 88,
        (ptr a, ptr b, ptr c, ptr d, ptr e, size_t f, size_t g, size_t h, size_t i),
        a, b, c, d, e, f, g, h, i)

int clUnloadCompiler(void) { return 0; }

/* PoCL has only the newer form of this. */
int clEnqueueWaitForEvents(ptr queue, u32 count, ptr events) {
    if (!queue) return INVALID_COMMAND_QUEUE;
    if (!count || !events) return INVALID_VALUE;
    int status = ((int (*)(ptr, EVENTS))SLOT(106))(queue, count, events, NULL);
    return status == INVALID_EVENT_WAIT_LIST ? INVALID_EVENT : status;
}

/* ---- Queries, up to the last name that 1.1 has ---- */

#define INFO(function, slot, last)                                                \
    int function(ptr object, QUERY) {                                             \
        return POCL(function, slot)(object, name > last ? 0 : name, ANSWER);      \
    }

INFO(clGetCommandQueueInfo, 12, 0x1093)
INFO(clGetMemObjectInfo, 20, 0x1108)
INFO(clGetImageInfo, 21, 0x1116)
INFO(clGetSamplerInfo, 25, 0x1154)
INFO(clGetKernelInfo, 39, 0x1194)
INFO(clGetEventInfo, 42, 0x11D4)
INFO(clGetEventProfilingInfo, 45, 0x1283)

int clGetKernelWorkGroupInfo(ptr kernel, ptr device, QUERY) {
    return POCL(clGetKernelWorkGroupInfo, 40)(kernel, device, name > 0x11B4 ? 0 : name, ANSWER);
}

/* ---- Platform and device ---- */

int clGetPlatformIDs(u32 capacity, ptr *platforms, u32 *count) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_pocl);
    if (platforms ? !capacity : !count) return INVALID_VALUE;
    if (platforms) *platforms = PLATFORM;
    if (count) *count = 1;
    return 0;
}

int clGetPlatformInfo(ptr platform, QUERY) {
    if (platform && platform != PLATFORM) return INVALID_PLATFORM;
    switch (name) {
    case 0x0900: return answer_text("FULL_PROFILE", ANSWER);
    case 0x0901: return answer_text("OpenCL 1.1 mask over PoCL", ANSWER);
    case 0x0902: return answer_text("Mask", ANSWER);
    case 0x0903: return answer_text("anycl", ANSWER);
    case 0x0904: return answer_text("", ANSWER);
    default: return INVALID_VALUE;
    }
}

static int is_newer_type(u64 type) { return type != 0xFFFFFFFF && type > 15; }

int clGetDeviceIDs(ptr platform, u64 type, u32 capacity, ptr devices, ptr count) {
    if (platform && platform != PLATFORM) return INVALID_PLATFORM;
    if (is_newer_type(type)) return INVALID_DEVICE_TYPE;
    return POCL(clGetDeviceIDs, 2)(pocl_platform, type, capacity, devices, count);
}

#define EXTENSIONS                                                              \
    "cl_khr_byte_addressable_store cl_khr_global_int32_base_atomics "           \
    "cl_khr_global_int32_extended_atomics cl_khr_local_int32_base_atomics "     \
    "cl_khr_local_int32_extended_atomics cl_khr_int64_base_atomics "            \
    "cl_khr_int64_extended_atomics cl_khr_3d_image_writes cl_khr_fp64"
#define MORE_EXTENSIONS " cl_ext_device_fission cl_khr_il_program cl_khr_subgroups"

static int extension_info(ptr device, QUERY);

int clGetDeviceInfo(ptr device, QUERY) {
    size_t unused;
    int status = POCL(clGetDeviceInfo, 3)(device, 0x1000, 0, NULL, &unused);
    if (status) return status;
    ptr platform = PLATFORM;
    if (getenv("MASK_EMBEDDED")) {
        if (name == 0x102E) return answer_text("EMBEDDED_PROFILE", ANSWER);
        if (name == 0x1030) return answer_text("cl_khr_byte_addressable_store", ANSWER);
        if (name == 0x1032) return answer(&(u64){0}, sizeof(u64), ANSWER);
    }
    switch (name) {
    case 0x102F: return answer_text("OpenCL 1.1 mask", ANSWER);
    case 0x1030: return answer_text(extended() ? EXTENSIONS MORE_EXTENSIONS : EXTENSIONS, ANSWER);
    case 0x1031: return answer(&platform, sizeof platform, ANSWER);
    case 0x103D: return answer_text("OpenCL C 1.1 mask", ANSWER);
    }
    if (name <= 0x103D) return POCL(clGetDeviceInfo, 3)(device, name, ANSWER);
    return extended() ? extension_info(device, name, ANSWER) : INVALID_VALUE;
}

/* ---- Contexts and queues ---- */

/* Copies the one property of 1.1 into `own`, with PoCL's platform. */
static int context_properties(const intptr_t *given, intptr_t own[3]) {
    own[0] = own[1] = own[2] = 0;
    for (; given && *given; given += 2) {
        if (*given != CONTEXT_PLATFORM || own[0]) return INVALID_PROPERTY;
        if (given[1] != (intptr_t)PLATFORM) return INVALID_PLATFORM;
        own[0] = CONTEXT_PLATFORM;
        own[1] = (intptr_t)pocl_platform;
    }
    return 0;
}

ptr clCreateContext(ptr given, u32 count, ptr devices, ptr callback, ptr data, int *status) {
    intptr_t own[3];
    int code = context_properties(given, own);
    if (code) return refuse(status, code);
    return POCL(clCreateContext, 4)(given ? own : NULL, count, devices, callback, data, status);
}

ptr clCreateContextFromType(ptr given, u64 type, ptr callback, ptr data, int *status) {
    intptr_t own[3];
    int code = is_newer_type(type) ? INVALID_DEVICE_TYPE : context_properties(given, own);
    if (code) return refuse(status, code);
    return POCL(clCreateContextFromType, 5)(given ? own : NULL, type, callback, data, status);
}

int clGetContextInfo(ptr context, QUERY) {
    if (name == 0x1080 && getenv("MASK_UNCOUNTED")) return answer(&(u32){1}, sizeof(u32), ANSWER);
    int status = POCL(clGetContextInfo, 8)(context, name, ANSWER);
    intptr_t *properties = value;
    size_t length = 0;
    if (!status && value && name == 0x1082) POCL(clGetContextInfo, 8)(context, name, 0, 0, &length);
    if (length > sizeof(intptr_t)) properties[1] = (intptr_t)PLATFORM;
    return status;
}

ptr clCreateCommandQueue(ptr context, ptr device, u64 properties, int *status) {
    if (properties > 3) return refuse(status, INVALID_VALUE);
    return POCL(clCreateCommandQueue, 9)(context, device, properties, status);
}

/* ---- Memory ---- */

ptr clCreateBuffer(ptr context, u64 flags, size_t size, ptr host, int *status) {
    if (flags > MEM_FLAGS) return refuse(status, INVALID_VALUE);
    return POCL(clCreateBuffer, 14)(context, flags, size, host, status);
}

ptr clCreateSubBuffer(ptr buffer, u64 flags, u32 type, ptr region, int *status) {
    if (flags > MEM_FLAGS) return refuse(status, INVALID_VALUE);
    return POCL(clCreateSubBuffer, 82)(buffer, flags, type, region, status);
}

static int image_fault(u64 flags, const u32 *format) {
    if (flags > MEM_FLAGS) return INVALID_VALUE;
    int known = format && format[0] <= 0x10BC && format[1] <= 0x10DE;
    return known ? 0 : INVALID_IMAGE_FORMAT_DESCRIPTOR;
}

ptr clCreateImage2D(ptr context, u64 flags, ptr format, size_t width, size_t height, size_t row,
                    ptr host, int *status) {
    int code = image_fault(flags, format);
    if (code) return refuse(status, code);
    return POCL(clCreateImage2D, 15)(context, flags, format, width, height, row, host, status);
}

ptr clCreateImage3D(ptr context, u64 flags, ptr format, size_t width, size_t height, size_t depth,
                    size_t row, size_t slice, ptr host, int *status) {
    int code = depth < 2 ? INVALID_IMAGE_SIZE : image_fault(flags, format);
    if (code) return refuse(status, code);
    return POCL(clCreateImage3D, 16)(context, flags, format, width, height, depth, row, slice, host,
                                     status);
}

int clGetSupportedImageFormats(ptr context, u64 flags, u32 type, u32 capacity, ptr formats,
                               ptr count) {
    if (flags > MEM_FLAGS || (type != 0x10F1 && type != 0x10F2)) return INVALID_VALUE;
    return POCL(clGetSupportedImageFormats, 19)(context, flags, type, capacity, formats, count);
}

ptr clEnqueueMapBuffer(ptr queue, ptr buffer, u32 blocking, u64 flags, size_t offset, size_t size,
                       EVENTS, int *status) {
    if (flags > MAP_FLAGS) return refuse(status, INVALID_VALUE);
    return POCL(clEnqueueMapBuffer, 56)(queue, buffer, blocking, flags, offset, size, PASS_EVENTS,
                                        status);
}

ptr clEnqueueMapImage(ptr queue, ptr image, u32 blocking, u64 flags, ptr origin, ptr region,
                      ptr row, ptr slice, EVENTS, int *status) {
    if (flags > MAP_FLAGS) return refuse(status, INVALID_VALUE);
    return POCL(clEnqueueMapImage, 57)(queue, image, blocking, flags, origin, region, row, slice,
                                       PASS_EVENTS, status);
}

/* ---- Programs ---- */

/* Under -cl-std=CL1.1, PoCL's compiler refuses `static` and `extern`. This text, ahead of each
 * source, takes away the rest of 1.2. */
#define HIDE(name) "#undef " #name "\n#define " #name " " #name "_is_not_in_OpenCL_C_1_1\n"
#define SAMPLED(name) "#undef " #name "\n#define " #name "(i, s, c) _cl_" #name "(i, s, c)\n"
#define HIDE_TYPE(t) HIDE(t) HIDE(t##2) HIDE(t##3) HIDE(t##4) HIDE(t##8) HIDE(t##16)
#define NO_DOUBLE HIDE_TYPE(double)
#define NO_64_BITS NO_DOUBLE HIDE_TYPE(long) HIDE_TYPE(ulong)
#define END_OF_PRELUDE "#line 1\n"
#define PRELUDE                                                                              \
    "#undef __OPENCL_VERSION__\n#define __OPENCL_VERSION__ 110\n#undef CL_VERSION_1_2\n"     \
    HIDE(popcount) HIDE(printf) SAMPLED(read_imagef) SAMPLED(read_imagei) SAMPLED(read_imageui) \
    END_OF_PRELUDE
#define STANDARD " -cl-std=CL1.1"

ptr clCreateProgramWithSource(ptr context, u32 count, const char **strings, const size_t *lengths,
                              int *status) {
    int valid = count && strings;
    for (u32 i = 0; valid && i < count; i++) valid = strings[i] != NULL;
    if (!valid)
        return POCL(clCreateProgramWithSource, 26)(context, count, strings, lengths, status);
    char *source, *whole;
    size_t length;
    FILE *out = open_memstream(&source, &length);
    for (u32 i = 0; i < count; i++)
        fwrite(strings[i], 1, lengths && lengths[i] ? lengths[i] : strlen(strings[i]), out);
    fclose(out);
    int fp64 = matches("(cl_khr_fp64|all)[ \t]*:[ \t]*enable|#[ \t]*include", source);
    const char *hidden = getenv("MASK_EMBEDDED") ? NO_64_BITS : fp64 ? "" : NO_DOUBLE;
    if (asprintf(&whole, "%s" PRELUDE "%s", hidden, source) < 0) abort();
    ptr program = POCL(clCreateProgramWithSource, 26)(context, 1, (const char **)&whole, 0, status);
    free(whole);
    free(source);
    return program;
}

int clGetProgramInfo(ptr program, QUERY) {
    if (name != 0x1164)
        return POCL(clGetProgramInfo, 32)(program, name > 0x1166 ? 0 : name, ANSWER);
    size_t length = 0;
    int status = POCL(clGetProgramInfo, 32)(program, name, 0, NULL, &length);
    if (status) return status;
    char *whole = calloc(length + 1, 1);
    POCL(clGetProgramInfo, 32)(program, name, length, whole, NULL);
    const char *end = strstr(whole, END_OF_PRELUDE);
    status = answer_text(end ? end + strlen(END_OF_PRELUDE) : whole, ANSWER);
    free(whole);
    return status;
}

int clBuildProgram(ptr program, u32 count, ptr devices, const char *options, ptr callback,
                   ptr data) {
    const char *newer = "(^|[ \t])(-x|-g( |$)|-create-library|-enable-link-options"
                        "|-cl-std=CL(1\\.2|[2-9+])"
                        "|-cl-(kernel-arg-info|fp32-correctly|uniform-work|no-subgroup))";
    if (!options) options = "";
    if (program && matches(newer, options)) return INVALID_BUILD_OPTIONS;
    char *own;
    if (asprintf(&own, "%s" STANDARD, options) < 0) abort();
    int status = POCL(clBuildProgram, 30)(program, count, devices, own, callback, data);
    free(own);
    return status;
}

int clGetProgramBuildInfo(ptr program, ptr device, QUERY) {
    __typeof__(&clGetProgramBuildInfo) pocl = SLOT(33);
    if (name != 0x1182) return pocl(program, device, name > 0x1183 ? 0 : name, ANSWER);
    size_t length = 0;
    int status = pocl(program, device, name, 0, NULL, &length);
    if (status) return status;
    char *options = calloc(length + 1, 1);
    pocl(program, device, name, length, options, NULL);
    length = strlen(options);
    if (length >= strlen(STANDARD)) options[length - strlen(STANDARD)] = 0;
    status = answer_text(options, ANSWER);
    free(options);
    return status;
}

/* ---- Extensions ---- */

static int extension_info(ptr device, QUERY) {
    static const u64 ways[] = {0x4050, 0x4051};
    switch (name) {
    case 0x105B: return answer_text("Text_1.0", ANSWER);
    case 0x4054: return POCL(clGetDeviceInfo, 3)(device, 0x1042, ANSWER);
    case 0x4055: return answer(ways, sizeof ways, ANSWER);
    case 0x4057: return POCL(clGetDeviceInfo, 3)(device, 0x1047, ANSWER);
    default: return INVALID_VALUE;
    }
}

static int create_sub_devices(ptr device, const u64 *given, u32 capacity, ptr devices, ptr count) {
    intptr_t own[16] = {0};
    if (given[0] != 0x4050 && given[0] != 0x4051) return INVALID_VALUE;
    own[0] = given[0] - 0x4050 + 0x1086;
    for (int i = 1; i < 14 && given[i]; i++) own[i] = given[i];
    int status = POCL(create_sub_devices, 93)(device, (ptr)own, capacity, devices, count);
    return status == -18 ? -1057 : status == -68 ? -1058 : status;
}

static ptr create_program_with_il(ptr context, const char *il, size_t length, int *status) {
    return clCreateProgramWithSource(context, 1, &il, &length, status);
}

static int sub_group_info(ptr kernel, ptr device, u32 name, size_t length, const size_t *local,
                          size_t capacity, ptr value, size_t *size) {
    if ((name != 0x2033 && name != 0x2034) || length != sizeof *local) return INVALID_VALUE;
    size_t result = name == 0x2033 ? 8 : (*local + 7) / 8;
    return answer(&result, sizeof result, ANSWER);
}

ptr clGetExtensionFunctionAddress(const char *name) {
    if (!name || !extended() || !pocl_platform) return NULL;
    if (!strcmp(name, "clCreateSubDevicesEXT")) return create_sub_devices;
    if (!strcmp(name, "clRetainDeviceEXT")) return SLOT(94);
    if (!strcmp(name, "clReleaseDeviceEXT")) return SLOT(95);
    if (!strcmp(name, "clCreateProgramWithILKHR")) return create_program_with_il;
    if (!strcmp(name, "clGetKernelSubGroupInfoKHR")) return sub_group_info;
    return NULL;
}
