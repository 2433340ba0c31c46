//! The runtime on a driver that misbehaves.

use std::fmt;
use std::os::unix::process::ExitStatusExt;
use std::sync::Mutex;

use anycl_runtime::*;
use anycl_testkit::{Faulty, is_child, rerun};
use tracing::span::{Attributes, Id, Record};

use crate::{DOUBLED, SCALE, context, double, scale_kernel};

#[test]
fn every_object_is_released_once_in_any_order_of_drops() {
    let driver = Faulty::new();
    driver.run(|| {
        let context = context();
        let queue = Queue::new(&context).unwrap();
        let buffer = Buffer::<f32>::new(&context, 4).unwrap();
        let mut kernel = scale_kernel(&context);
        Program::build(&context, "oops", "").unwrap_err();
        drop(context);
        let args = [Arg::Mem(buffer.mem()), Arg::F32(2.0)];
        // SAFETY: the types match, and there is one work-item to an element.
        let event = unsafe { queue.launch_with_event(&mut kernel, &args, &[4], None) }.unwrap();
        drop((buffer, kernel, queue));
        event.wait().unwrap();
        assert_eq!(driver.calls().count("release context"), 0);
        drop(event);

        let calls = driver.calls();
        for kind in ["context", "queue", "buffer", "program", "kernel", "event"] {
            // The queue has its own reference to the event.
            let expected = if ["program", "event"].contains(&kind) {
                2
            } else {
                1
            };
            assert_eq!(calls.count(&format!("create {kind}")), expected, "{kind}");
            assert_eq!(calls.count(&format!("release {kind}")), expected, "{kind}");
        }
    });
}

#[test]
fn buffers_are_in_host_memory_only_where_it_is_unified() {
    let cases = [
        (Faulty::new(), "create buffer 12 host"),
        (Faulty::new().discrete_gpu(), "create buffer 12"),
    ];
    for (driver, line) in cases {
        driver.run(|| {
            let _buffer = Buffer::<f32>::new(&context(), 3).unwrap();
            assert_eq!(driver.calls().0.last().unwrap(), line);
        });
    }
}

#[test]
fn too_large_a_buffer_is_refused_with_size_and_limit() {
    let driver = Faulty::new().name("Tiny").max_allocation(1000);
    driver.run(|| {
        let context = context();
        Buffer::<f32>::new(&context, 250).unwrap();
        assert_eq!(
            Buffer::<f32>::new(&context, 251).unwrap_err().to_string(),
            "a buffer of 1004 bytes is too large for Tiny, which allows 1000"
        );
        assert_eq!(driver.calls().buffer_sizes(), [1000]);
    });
}

#[test]
fn a_build_that_fails_with_an_empty_log_shows_status_options_and_device() {
    Faulty::new()
        .name("Mute")
        .fail_builds("scale")
        .build_log("")
        .run(|| {
            assert_eq!(
                Program::build(&context(), SCALE, "-DN=4")
                    .unwrap_err()
                    .to_string(),
                "clBuildProgram failed on Mute with options \"-DN=4\": \
             CL_BUILD_PROGRAM_FAILURE (-11); the build log is empty"
            );
        });
}

#[test]
fn each_version_is_parsed_from_its_own_text() {
    let driver = Faulty::new().versions(
        "OpenCL 3.1 LINUX",
        "OpenCL 1.2 AMD-APP (1016.4)",
        "OpenCL C 1.1 v2.0",
    );
    driver.run(|| {
        let chosen = choose(&"cpu".parse().unwrap(), Needs::default()).unwrap();
        let Target::OpenCl(context) = chosen.target else {
            panic!("{chosen:?}")
        };
        let profile = context.device().profile();
        let versions = [
            profile.platform_version,
            profile.device_version,
            profile.c_version,
        ];
        assert_eq!(
            versions.map(|version| version.to_string()),
            ["3.1", "1.2", "1.1"]
        );
    });
}

#[test]
fn extensions_decide_the_optional_parts_of_a_profile() {
    let driver = Faulty::new()
        .device_text(0x1030, " cl_nv_device_attribute_query  cl_khr_fp64_not ")
        .device_u32(0x4000, 8)
        .device_u32(0x4001, 6)
        .device_text(0x102E, "EMBEDDED_PROFILE")
        .device_unknown(0x103D);
    driver.run(|| {
        let profile = discover().devices[0].profile();
        assert_eq!(profile.compute_capability, Some(Version::new(8, 6)));
        assert!(profile.embedded && !profile.int64 && !profile.fp64);
        assert_eq!(profile.double_vector_width, 0);
        assert_eq!(profile.c_version, Version::new(1, 0));
    });
}

#[test]
fn a_kernel_may_allow_a_smaller_work_group_than_its_device() {
    Faulty::new().cap_work_group(2).run(|| {
        let queue = Queue::new(&context()).unwrap();
        let mut kernel = scale_kernel(queue.context());
        assert_eq!(kernel.max_work_group(), 2);
        assert_eq!(
            double(&queue, &mut kernel, 4).unwrap_err().status(),
            Some(Status(-54))
        );
        assert_eq!(double(&queue, &mut kernel, 2), DOUBLED);
    });
}

#[test]
fn a_failed_launch_names_call_kernel_device_and_status() {
    let driver = Faulty::new().name("Flaky").fail_launches_after("*= a", 1);
    driver.run(|| {
        let queue = Queue::new(&context()).unwrap();
        let binary = Program::build_for_binary(queue.context(), SCALE, "")
            .unwrap()
            .binary()
            .unwrap();
        let program = Program::from_binary(queue.context(), &binary, "").unwrap();
        let mut kernel = program.kernel("scale").unwrap();
        assert_eq!(double(&queue, &mut kernel, 2), DOUBLED);
        let error = double(&queue, &mut kernel, 2).unwrap_err().to_string();
        let start = "clEnqueueNDRangeKernel (scale) failed on Flaky: CL_OUT_OF_RESOURCES (-5)";
        assert!(error.starts_with(start), "{error}");
        let calls = driver.calls();
        assert_eq!(
            ["build", "binary", "load"].map(|call| calls.count(call)),
            [1, 1, 1]
        );
        assert_eq!(calls.launches(), ["scale", "scale"]);
    });
}

#[test]
fn the_faulty_driver_alters_source_hides_doubles_and_rejects_binaries() {
    let driver = Faulty::new()
        .replace("*=", "+=")
        .replace_only_in("scale")
        .hide_fp64();
    driver.reject_binaries().run(|| {
        let context = context();
        let queue = Queue::new(&context).unwrap();
        assert_eq!(
            double(&queue, &mut scale_kernel(&context), 2),
            Ok([3.0, 4.0, 5.0, 6.0])
        );
        let spared = Program::build_for_binary(&context, &SCALE.replace("scale", "k"), "").unwrap();
        assert_eq!(double(&queue, &mut spared.kernel("k").unwrap(), 2), DOUBLED);
        Program::build(&context, &SCALE.replace("float", "double"), "").unwrap_err();
        let error = Program::from_binary(&context, &spared.binary().unwrap(), "").unwrap_err();
        assert_eq!(error.status(), Some(Status::INVALID_BINARY));
    });
}

#[test]
fn the_faulty_driver_aborts_at_a_launch() {
    if is_child() {
        let queue = Queue::new(&context()).unwrap();
        double(&queue, &mut scale_kernel(queue.context()), 2).unwrap();
        return;
    }
    const SIGABRT: i32 = 6;
    let driver = Faulty::new().abort_on_launch("scale");
    assert_eq!(rerun(driver.env()).status.signal(), Some(SIGABRT));
    assert_eq!(driver.calls().launches(), ["scale"]);
}

static WARNINGS: Mutex<Vec<String>> = Mutex::new(Vec::new());

struct WarningRecorder;

impl tracing::Subscriber for WarningRecorder {
    fn enabled(&self, metadata: &tracing::Metadata<'_>) -> bool {
        *metadata.level() == tracing::Level::WARN
    }
    fn event(&self, event: &tracing::Event<'_>) {
        event.record(&mut |_: &tracing::field::Field, value: &dyn fmt::Debug| {
            WARNINGS.lock().unwrap().push(format!("{value:?}"));
        });
    }
    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }
    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

#[test]
fn error_callbacks_reach_tracing() {
    Faulty::new()
        .name("Hot")
        .report_error("too warm\n")
        .run(|| {
            tracing::subscriber::set_global_default(WarningRecorder).unwrap();
            Queue::new(&context()).unwrap();
            assert_eq!(
                *WARNINGS.lock().unwrap(),
                ["the driver of Hot reports: too warm"]
            );
        });
}
