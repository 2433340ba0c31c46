/* Measures the host time of small, warm calls in several builds of libclblast, on the first OpenCL
 * device. The libraries take turns, and it prints the medians in microseconds.
 *
 *   cc -O2 host_time.c -I PREFIX/include/anycl -lOpenCL -ldl -o host_time
 *   ./host_time PREFIX/lib/anycl/blas/libclblast.so.1 /usr/lib/x86_64-linux-gnu/libclblast.so.1 */
#define CL_TARGET_OPENCL_VERSION 110
#include <clblast_c.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { SIDE = 32, CALLS = 50, ROUNDS = 41, MAX_LIBRARIES = 4 };

static const char* const ROUTINES[] = {"CLBlastSaxpy", "CLBlastSdot", "CLBlastSgemv", "CLBlastSgemm"};
static cl_command_queue queue;
static cl_mem in, out;

static void require(int holds, const char* what) {
    if (holds) return;
    fprintf(stderr, "host_time: %s\n", what);
    exit(1);
}

static CLBlastStatusCode call(size_t routine, void* function) {
    const CLBlastLayout rows = CLBlastLayoutRowMajor;
    const CLBlastTranspose no = CLBlastTransposeNo;
#define AS(name) ((__typeof__(name)*)function)
    switch (routine) {
    case 0: return AS(CLBlastSaxpy)(SIDE, 2, in, 0, 1, out, 0, 1, &queue, NULL);
    case 1: return AS(CLBlastSdot)(SIDE, out, 0, in, 0, 1, in, 0, 1, &queue, NULL);
    case 2: return AS(CLBlastSgemv)(rows, no, SIDE, SIDE, 1, in, 0, SIDE, in, 0, 1, 0, out, 0, 1, &queue, NULL);
    default: return AS(CLBlastSgemm)(rows, no, no, SIDE, SIDE, SIDE, 1, in, 0, SIDE, in, 0, SIDE, 0, out, 0, SIDE, &queue, NULL);
    }
}

static double microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e6 + now.tv_nsec / 1e3;
}

static int ascending(const void* left, const void* right) {
    const double a = *(const double*)left, b = *(const double*)right;
    return (a > b) - (a < b);
}

int main(int count, char** paths) {
    static float zeros[SIDE * SIDE];
    cl_platform_id platform;
    cl_device_id device;
    void* libraries[MAX_LIBRARIES];
    require(--count > 0 && count <= MAX_LIBRARIES, "name one to four libraries");
    for (int at = 0; at < count; ++at) {
        libraries[at] = dlopen(paths[at + 1], RTLD_NOW | RTLD_LOCAL);
        require(libraries[at] != NULL, dlerror());
    }
    require(!clGetPlatformIDs(1, &platform, NULL), "there is no OpenCL platform");
    require(!clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "there is no device");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    in = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof zeros, zeros, NULL);
    out = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof zeros, zeros, NULL);

    for (size_t routine = 0; routine < sizeof ROUTINES / sizeof *ROUTINES; ++routine) {
        double samples[MAX_LIBRARIES][ROUNDS];
        for (int round = 0; round < ROUNDS; ++round) {
            for (int at = 0; at < count; ++at) {
                void* function = dlsym(libraries[at], ROUTINES[routine]);
                require(function != NULL, dlerror());
                const double start = microseconds();
                for (int calls = 0; calls < CALLS; ++calls) require(!call(routine, function), "a call fails");
                samples[at][round] = (microseconds() - start) / CALLS;
                require(!clFinish(queue), "clFinish fails");
            }
        }
        printf("%-13s", ROUTINES[routine]);
        for (int at = 0; at < count; ++at) {
            qsort(samples[at], ROUNDS, sizeof(double), ascending);
            printf("%8.1f", samples[at][ROUNDS / 2]);
        }
        printf("\n");
    }
}
