// Events, queues, contexts and threads.
#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <thread>

bool is_complete(cl_event event) {
    cl_int state;
    OK(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, nullptr));
    return state == CL_COMPLETE;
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
        CHECK(!is_complete(last));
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
