/* A client of both drop-ins in C. It squares a matrix with one, and halves that with the other. */
#define CL_TARGET_OPENCL_VERSION 110
#include <clBLAS.h>
#include <clBLAS.version.h>
#include <clblast_c.h>
#include <clblast_half.h>

int main(void) {
    float values[8] = {1, 2, 3, 4};
    cl_platform_id platform;
    cl_device_id device;
    cl_uint major, minor, patch;
    if (clGetPlatformIDs(1, &platform, NULL)) return 2;
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL)) return 2;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_mem both = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof values, values, NULL);

    if (CLBlastSgemm(CLBlastLayoutRowMajor, CLBlastTransposeNo, CLBlastTransposeNo, 2, 2, 2, 1, both,
                     0, 2, both, 0, 2, 0, both, 4, 2, &queue, NULL)) return 3;
    if (clblasSetup() || clblasGetVersion(&major, &minor, &patch)) return 4;
    if (major != clblasVersionMajor || minor != clblasVersionMinor) return 4;
    if (clblasSscal(4, HalfToFloat(0x3800), both, 4, 1, 1, &queue, 0, NULL, NULL)) return 5;
    clblasTeardown();

    if (clEnqueueReadBuffer(queue, both, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL)) return 2;
    return !(values[4] == 3.5f && values[5] == 5 && values[6] == 7.5f && values[7] == 11);
}
