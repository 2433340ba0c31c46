// Events, queues, contexts and threads.
#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <fstream>
#include <thread>

cl_int state_of(cl_event event) {
    cl_int state;
    OK(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, nullptr));
    return state;
}

// The work waits behind an event that is set only once the calls have returned, so a call that
// blocks never returns. They are first calls, and some have several steps.
void order(cl_command_queue_properties properties) {
    Rig rig(properties);
    OK(clblasSetup());
    alarm(300);
    const size_t side = 600, n = side * side;
    const Floats ones(n, 1), twos(n, 2);
    cl_mem x = rig.upload(Floats(n, 0)), y = rig.upload(ones), sums = rig.upload({0, 0, 0});
    cl_command_queue beside = clCreateCommandQueue(rig.context, device(), 0, nullptr);
    const auto held = [&](cl_event gate, cl_event last) {
        OK(clFlush(rig.queue));
        usleep(50000);
        CHECK(state_of(last) > CL_COMPLETE);
        OK(clSetUserEventStatus(gate, CL_COMPLETE));
        OK(clWaitForEvents(1, &last));
        cl_command_queue owner;
        OK(clGetEventInfo(last, CL_EVENT_COMMAND_QUEUE, sizeof owner, &owner, nullptr));
        CHECK(owner == rig.queue);
        OK(clReleaseEvent(last));
        OK(clReleaseEvent(gate));
    };

    cl_event gate = clCreateUserEvent(rig.context, nullptr), last;
    OK(clEnqueueWriteBuffer(rig.queue, x, CL_FALSE, 0, n * 4, twos.data(), 1, &gate, nullptr));
    OK(CLBlastSgemm(ROWS, PLAIN, PLAIN, side, side, 2, 1, x, 0, 2, x, 0, side, -7, y, 0, side, NOW));
    const float alphas[] = {1, 1};
    const size_t offsets[] = {n / 2, 0};
    OK(CLBlastSaxpyBatched(n / 2, alphas, x, offsets, 1, y, offsets, 1, 2, NOW));
    // Letting go of a queue does not wait for it either.
    OK(CLBlastClearCache());
    OK(CLBlastSdot(n, sums, 0, x, 0, 1, y, 0, 1, &rig.queue, &last));
    held(gate, last);
    CHECK(rig.read(sums, beside)[0] == 6 * n);

    gate = clCreateUserEvent(rig.context, nullptr);
    OK(clblasSasum(n, sums, 1, x, 0, 1, nullptr, 1, &rig.queue, 1, &gate, &last));
    OK(clEnqueueWriteBuffer(beside, x, CL_TRUE, 0, n * 4, ones.data(), 0, nullptr, nullptr));
    OK(clFinish(beside));
    held(gate, last);
    CHECK(rig.read(sums, beside)[1] == n);

    // A call with nothing to do has an event too.
    gate = clCreateUserEvent(rig.context, nullptr);
    OK(clblasSaxpy(n, 0, x, 0, 1, y, 0, 1, 1, &rig.queue, 1, &gate, &last));
    held(gate, last);

    // With no event, the queue's later commands follow the work.
    OK(CLBlastSdot(n, sums, 2, y, 0, 1, y, 0, 1, NOW));
    CHECK(rig.read(sums)[2] == 9 * n);
    OK(clReleaseCommandQueue(beside));
    alarm(0);
}

// The event is that of a launch, and has its running time.
void profiling(cl_command_queue_properties properties) {
    Rig rig(properties | CL_QUEUE_PROFILING_ENABLE);
    const size_t n = 200;
    cl_mem a = rig.upload(Floats(n * n, 1)), c = rig.upload(Floats(n * n, 0));
    cl_event events[2];
    OK(CLBlastSgemm(ROWS, PLAIN, PLAIN, n, n, n, 1, a, 0, n, a, 0, n, 0, c, 0, n, &rig.queue, &events[0]));
    OK(clblasSaxpy(n * n, 1, a, 0, 1, c, 0, 1, 1, &rig.queue, 1, &events[0], &events[1]));
    OK(clWaitForEvents(2, events));
    cl_ulong earlier_end = 0;
    for (cl_event event : events) {
        cl_command_type type;
        cl_ulong start, end;
        OK(clGetEventInfo(event, CL_EVENT_COMMAND_TYPE, sizeof type, &type, nullptr));
        OK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, nullptr));
        OK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, nullptr));
        CHECK(type == CL_COMMAND_NDRANGE_KERNEL && earlier_end <= start && start < end);
        earlier_end = end;
        OK(clReleaseEvent(event));
    }
    CHECK(rig.holds(c, Floats(n * n, n + 1)));
}

// For a driver that drops one launch of the first sum. Each sum has two launches, and the queue
// reaches none of them before both calls have returned.
void dropped_launch(cl_command_queue_properties properties) {
    Rig rig(properties);
    const size_t n = 1 << 20;
    const float one = 1;
    cl_mem x = rig.upload(Floats(n, 1)), sums = rig.upload({0, 0});
    cl_event gate = clCreateUserEvent(rig.context, nullptr), lost, done;
    OK(clEnqueueWriteBuffer(rig.queue, x, CL_FALSE, 0, sizeof one, &one, 1, &gate, nullptr));
    OK(CLBlastSasum(n, sums, 0, x, 0, 1, &rig.queue, &lost));
    OK(clblasSasum(n, sums, 1, x, 0, 1, nullptr, 1, &rig.queue, 0, nullptr, &done));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(rig.queue));
    STATUS(CL_OUT_OF_RESOURCES, state_of(lost));
    STATUS(CL_COMPLETE, state_of(done));
    CHECK(rig.read(sums)[1] == n);
    for (cl_event event : {lost, done}) OK(clReleaseEvent(event));
}

// Doubles a number in each library.
void use(Rig& rig) {
    cl_mem x = rig.upload({3});
    OK(CLBlastSscal(1, 2, x, 0, 1, NOW));
    OK(clblasSscal(1, 2, x, 0, 1, SOON));
    CHECK(rig.holds(x, {12}));
}

// How many of these a library still holds, once the driver has let go of finished commands.
template <typename T, typename Query>
int count_held(const std::vector<T>& objects, Query query, cl_uint name, int most) {
    for (int tries = 0;; ++tries) {
        int held = 0;
        for (T object : objects) {
            cl_uint references;
            OK(query(object, name, sizeof references, &references, nullptr));
            held += references > 1;
        }
        if (held <= most || tries == 500) return held;
        usleep(10000);
    }
}

void contexts() {
    std::vector<cl_context> all;
    const auto held = [&](int most) {
        return count_held(all, clGetContextInfo, CL_CONTEXT_REFERENCE_COUNT, most);
    };
    OK(clblasSetup());
    for (int round = 0; round < 11; ++round) {
        Rig rig(round % 2 ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0);
        cl_mem x = rig.upload({3});
        // This needs no kernel, which would be built for each context.
        OK(CLBlastSscal(1, 1, x, 0, 1, NOW));
        OK(clblasSscal(1, 1, x, 0, 1, SOON));
        OK(clRetainContext(rig.context));
        all.push_back(rig.context);
    }
    CHECK(held(8) == 8);
    for (int round = 0; round < 2; ++round) {
        OK(clblasSetup());
        {
            Rig rig;
            use(rig);
            OK(clRetainContext(rig.context));
            all.push_back(rig.context);
        }
        OK(CLBlastClearCache());
        clblasTeardown();
        CHECK(held(0) == 0);
    }
    for (cl_context context : all) OK(clReleaseContext(context));
}

// Products that need much scratch memory, which the driver's log shows. The second context's
// operand is a sub-buffer.
void scratch() {
    const size_t n = 300, all = 2 * n * n + 1;
    for (bool in_part : {false, true}) {
        Rig rig;
        cl_mem mem = rig.upload(Complexes(all, 1));
        if (in_part) {
            const cl_buffer_region region = {0, all * sizeof(Complex)};
            mem = clCreateSubBuffer(mem, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, nullptr);
            rig.buffers.push_back(mem);
        }
        for (int round = 0; round < 3; ++round) {
            OK(clblast::Gemm<Complex>(clblast::Layout::kRowMajor, clblast::Transpose::kNo, clblast::Transpose::kNo,
                                      n, n, n, 1, mem, 0, n, mem, 0, n, 0, mem, n * n, n, &rig.queue));
            CHECK(rig.read<Complex>(mem)[n * n] == Complex(n));
        }
        // The driver may hold a buffer for a moment after its last command has ended.
        count_held(std::vector{mem}, clGetMemObjectInfo, CL_MEM_REFERENCE_COUNT, 0);
    }
}

// Nothing that is kept for later calls holds on to the program's buffer.
void deletion() {
    static std::atomic<bool> deleted(false);
    {
        Rig rig;
        use(rig);
        OK(clSetMemObjectDestructorCallback(rig.buffers[0], [](cl_mem, void*) { deleted = true; }, nullptr));
    }
    for (int tries = 0; !deleted && tries < 3000; ++tries) usleep(10000);
    CHECK(deleted);
}

// Many queues of one context.
void queues() {
    Rig rig;
    cl_mem x = rig.upload({1}), y = rig.upload({0});
    std::vector<cl_command_queue> all;
    for (int round = 0; round < 40; ++round) {
        all.push_back(clCreateCommandQueue(rig.context, device(), 0, nullptr));
        OK(CLBlastSaxpy(1, 1, x, 0, 1, y, 0, 1, &all.back(), nullptr));
        OK(clFinish(all.back()));
    }
    CHECK(rig.holds(y, {40}));
    CHECK(count_held(all, clGetCommandQueueInfo, CL_QUEUE_REFERENCE_COUNT, 32) == 32);
    for (cl_command_queue queue : all) OK(clReleaseCommandQueue(queue));
}

// First calls at once: threads share a context, and some share a queue.
void threads() {
    Rig rigs[] = {Rig(), Rig(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)};
    const size_t n = 100000;
    const int count = 6;
    std::atomic<int> ready(0);
    std::vector<std::thread> all;
    for (int id = 0; id < count; ++id) {
        Rig& rig = rigs[id % 2];
        cl_command_queue own = clCreateCommandQueue(rig.context, device(), 0, nullptr);
        cl_mem x = rig.upload(Floats(n, id)), c = rig.upload(Floats(5, 0));
        all.emplace_back([=, &rig, &ready] {
            cl_command_queue queue = id < 4 ? rig.queue : own;
            for (++ready; ready < count;) std::this_thread::yield();
            for (int round = 1; round <= 20; ++round) {
                OK(CLBlastSgemm(ROWS, PLAIN, PLAIN, 2, 2, 2, 1, x, 0, 2, x, 0, 2, 1, c, 0, 2, &queue, nullptr));
                OK(CLBlastSasum(n - round, c, 4, x, 0, 1, &queue, nullptr));
                const float each = 2 * id * id * round;
                CHECK(rig.read(c, queue) == Floats({each, each, each, each, float(id * (n - round))}));
                if (id == 0 && round == 10) OK(CLBlastClearCache());
            }
            OK(clReleaseCommandQueue(own));
        });
    }
    for (auto& thread : all) thread.join();
}

void sub_device() {
    // This is OpenCL 1.2.
    using Split = cl_int(cl_device_id, const intptr_t*, cl_uint, cl_device_id*, cl_uint*);
    const auto split = reinterpret_cast<Split*>(dlsym(RTLD_DEFAULT, "clCreateSubDevices"));
    const intptr_t one_unit[] = {0x1087, 1, 0, 0};
    cl_device_id part;
    OK(split(device(), one_unit, 1, &part, nullptr));
    Rig rig(0, part);
    OK(clblasSetup());
    use(rig);
}

// A queue on each platform. There must be several.
void every_platform() {
    cl_platform_id platforms[16];
    cl_uint count;
    OK(clGetPlatformIDs(16, platforms, &count));
    CHECK(count > 1);
    for (cl_uint at = 0; at < 2 * count; ++at) {
        cl_device_id first;
        OK(clGetDeviceIDs(platforms[at % count], CL_DEVICE_TYPE_ALL, 1, &first, nullptr));
        Rig rig(0, first);
        use(rig);
    }
}

// For a program on PoCL. Once it has its queue, the variables lead to every driver on the system.
void no_other_driver() {
    Rig rig;
    unsetenv("OCL_ICD_VENDORS");
    unsetenv("ANYCL_DRIVER");
    use(rig);
    std::ifstream file("/proc/self/maps");
    std::string maps;
    std::getline(file, maps, '\0');
    CHECK(maps.find("libpocl") != maps.npos);
    for (const char* other : {"libMesaOpenCL", "libRusticlOpenCL"}) CHECK(maps.find(other) == maps.npos);
}

// With a log that cannot be written.
void full_log() {
    Rig rig;
    const int original = dup(STDERR_FILENO), full = open("/dev/full", O_WRONLY);
    CHECK(dup2(full, STDERR_FILENO) == STDERR_FILENO);
    const auto status = CLBlastSscal(1, 2, nullptr, 0, 1, NOW);
    dup2(original, STDERR_FILENO);
    STATUS(CLBlastInvalidVectorX, status);
}

// Tears down from an exit handler, as the destructor of a static does. It releases nothing itself.
void exit_with_work_cached() {
    std::atexit([] {
        CLBlastClearCache();
        clblasTeardown();
    });
    OK(clblasSetup());
    use(*new Rig);
}
