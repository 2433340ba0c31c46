// What the client's scenarios share. It uses only OpenCL 1.1.
#pragma once

#define CL_TARGET_OPENCL_VERSION 110
#include <clBLAS.h>
#include <clblast.h>
#include <clblast_c.h>

#include <cmath>
#include <complex>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <vector>

#define CHECK(condition) check(condition, __FILE__, __LINE__, #condition)
#define STATUS(expected, ...) check_status(int(expected), int(__VA_ARGS__), __FILE__, __LINE__)
#define OK(...) STATUS(0, __VA_ARGS__)

inline void check(bool holds, const char* file, int line, const char* text) {
    if (holds) return;
    std::fprintf(stderr, "%s:%d: %s is false\n", file, line, text);
    std::_Exit(1);
}

inline void check_status(int expected, int found, const char* file, int line) {
    if (found == expected) return;
    std::fprintf(stderr, "%s:%d: the status is %d, not %d\n", file, line, found, expected);
    std::_Exit(1);
}

using Floats = std::vector<float>;
using Complex = std::complex<float>;
using Complexes = std::vector<Complex>;

constexpr auto ROWS = CLBlastLayoutRowMajor, COLUMNS = CLBlastLayoutColMajor;
constexpr auto PLAIN = CLBlastTransposeNo, TURNED = CLBlastTransposeYes;

// The first device that there is.
inline cl_device_id device() {
    cl_platform_id platforms[16];
    cl_uint count;
    OK(clGetPlatformIDs(16, platforms, &count));
    cl_device_id found = nullptr;
    for (cl_uint at = 0; at < count && !found; ++at)
        clGetDeviceIDs(platforms[at], CL_DEVICE_TYPE_ALL, 1, &found, nullptr);
    CHECK(found);
    return found;
}

// A context and a queue, with the buffers that were made in it.
struct Rig {
    cl_context context;
    cl_command_queue queue;
    std::vector<cl_mem> buffers;

    explicit Rig(cl_command_queue_properties properties = 0, cl_device_id on = device()) {
        context = clCreateContext(nullptr, 1, &on, nullptr, nullptr, nullptr);
        queue = clCreateCommandQueue(context, on, properties, nullptr);
        CHECK(queue);
    }

    Rig(const Rig&) = delete;

    ~Rig() {
        OK(clFinish(queue));
        for (cl_mem buffer : buffers) OK(clReleaseMemObject(buffer));
        OK(clReleaseCommandQueue(queue));
        OK(clReleaseContext(context));
    }

    template <typename T = float> cl_mem upload(std::vector<T> values) {
        const cl_mem_flags flags = CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR;
        const size_t size = values.size() * sizeof(T);
        buffers.push_back(clCreateBuffer(context, flags, size, values.data(), nullptr));
        CHECK(buffers.back());
        return buffers.back();
    }

    template <typename T = float> std::vector<T> read(cl_mem buffer, cl_command_queue on = nullptr) {
        size_t size;
        OK(clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof size, &size, nullptr));
        std::vector<T> values(size / sizeof(T));
        OK(clEnqueueReadBuffer(on ? on : queue, buffer, CL_TRUE, 0, size, values.data(), 0, nullptr, nullptr));
        return values;
    }

    template <typename T = float> bool holds(cl_mem buffer, std::vector<T> expected) {
        return read<T>(buffer) == expected;
    }

    // For results that are rounded.
    template <typename T = float> bool nearly_holds(cl_mem buffer, std::vector<T> expected) {
        const auto found = read<T>(buffer);
        bool near = found.size() == expected.size();
        for (size_t at = 0; near && at < found.size(); ++at)
            near = std::abs(found[at] - expected[at]) <= 2e-6 * (1 + std::abs(expected[at]));
        return near;
    }
};

// The last arguments of a routine that needs no events, in CLBlast and in clBLAS.
#define NOW &rig.queue, nullptr
#define SOON 1, &rig.queue, 0, nullptr, nullptr
