/* Builds a file of OpenCL C on the first GPU, and makes its kernel: build FILE OPTIONS.
 * Mesa prints what its compiler made of it. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>

int main(int count, char **arguments) {
    static char text[1 << 20];
    const char *source = text;
    FILE *file = count == 3 ? fopen(arguments[1], "r") : NULL;
    if (!file || !fread(text, 1, sizeof text - 1, file)) return 2;

    cl_platform_id platform;
    cl_device_id device;
    cl_kernel kernel;
    if (clGetPlatformIDs(1, &platform, NULL) ||
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &device, NULL)) {
        fputs("there is no GPU\n", stderr);
        return 1;
    }
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    if (clBuildProgram(program, 1, &device, arguments[2], NULL, NULL)) {
        clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof text, text, NULL);
        fputs(text, stderr);
        return 1;
    }
    return clCreateKernelsInProgram(program, 1, &kernel, NULL) != CL_SUCCESS;
}
