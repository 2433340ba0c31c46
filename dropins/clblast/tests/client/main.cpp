// A client of both drop-ins, which checks what they do. It runs the scenarios that it is given, on
// the first OpenCL device, and exits with 1 at the first fault.
#include <map>
#include <string>

#include "rig.h"

#include "halves.h"
#include "queues.h"
#include "statuses.h"
#include "values.h"

int main(int count, char** names) {
    const std::map<std::string, void (*)()> scenarios = {
        {"aliasing", aliasing},
        {"clblas-statuses", clblas_statuses},
        {"clblas-values", clblas_values},
        {"clblast-statuses", clblast_statuses},
        {"clblast-values", clblast_values},
        {"contexts", contexts},
        {"conversions", conversions},
        {"copies", copies},
        {"deletion", deletion},
        {"dropped-in-order", [] { dropped_launch(0); }},
        {"dropped-out-of-order", [] { dropped_launch(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE); }},
        {"every-platform", every_platform},
        {"exit", exit_with_work_cached},
        {"failed-builds", [] { failures(CL_BUILD_PROGRAM_FAILURE); }},
        {"failed-launches", [] { failures(CL_OUT_OF_RESOURCES); }},
        {"full-log", full_log},
        {"halves", halves},
        {"in-order", [] { order(0); }},
        {"no-doubles", no_doubles},
        {"no-other-driver", no_other_driver},
        {"out-of-order", [] { order(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE); }},
        {"profiling", [] { profiling(0), profiling(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE); }},
        {"queues", queues},
        {"scratch", scratch},
        {"smoke", smoke},
        {"sub-buffers", sub_buffers},
        {"sub-device", sub_device},
        {"threads", threads},
        {"without-setup", without_setup},
    };
    CHECK(count > 1);
    for (int at = 1; at < count; ++at) {
        CHECK(scenarios.count(names[at]));
        scenarios.at(names[at])();
        std::printf("%s passes\n", names[at]);
    }
}
