//! The function table, and the shims that it chooses, on old and incomplete drivers.
#![cfg(target_os = "linux")]

use std::path::Path;
use std::process::Command;
use std::ptr::{null, null_mut};

use anycl_driver::Function::*;
use anycl_driver::Support::*;
use anycl_driver::{
    ContextId, DeviceId, Function, MemId, Platform, Settings, Status, Version, create, discover,
    shim, sys,
};
use anycl_testkit::{Driver, Faulty};

fn open(library: impl AsRef<Path>) -> Platform {
    let mut found = discover(&Settings {
        drivers: vec![library.as_ref().into()],
        ..Settings::default()
    });
    assert_eq!(found.platforms.len(), 1, "{:?}", found.attempts);
    found.platforms.remove(0)
}

fn old_icd(platform: &str, device: &str, slots: usize) -> Platform {
    let defines = [
        format!("-DSLOTS={slots}"),
        format!("-DPLATFORM_VERSION=\"OpenCL {platform} old\""),
        format!("-DDEVICE_VERSION=\"OpenCL {device} old\""),
    ];
    compiled("tests/old_icd.c", &defines)
}

fn compiled(source: &str, options: &[String]) -> Platform {
    let folder = tempfile::tempdir().unwrap();
    let library = folder.path().join("driver.so");
    let compiled = Command::new("cc")
        .args(["-shared", "-fPIC", source, "-o"])
        .arg(&library)
        .args(options)
        .status();
    assert!(compiled.unwrap().success());
    open(library)
}

#[test]
fn versions_decide_and_no_slot_past_the_end_is_read() {
    let calls = [
        clCreateSubBuffer,
        clEnqueueFillBuffer,
        clSVMAlloc,
        clCloneKernel,
    ];
    for (platform, device, slots, expected) in [
        (
            "1.0",
            "1.0",
            74,
            [Unavailable, Emulated, Unavailable, Emulated],
        ),
        ("1.1", "1.1", 89, [Native, Emulated, Unavailable, Emulated]),
        ("1.1", "3.0", 89, [Native, Emulated, Unavailable, Emulated]),
        ("3.0", "1.1", 149, [Native, Emulated, Unavailable, Emulated]),
        ("1.2", "1.2", 109, [Native, Native, Unavailable, Emulated]),
        ("2.0", "2.0", 136, [Native, Native, Native, Emulated]),
        ("3.1", "3.1", 150, [Native; 4]),
    ] {
        let api = old_icd(platform, device, slots).api;
        assert_eq!(
            calls.map(|call| api.support(call)),
            expected,
            "{platform} {device}"
        );
        assert_eq!(api.version().to_string(), platform.min(device));
        // SAFETY: every function of this driver ignores its arguments.
        let status = unsafe { (api.clRetainDevice)(DeviceId::NULL) };
        assert_eq!(status == Status(-9000), api.version() >= Version::V1_2);
    }
}

/// Calls the function in `slot` as a loader does for a `cl_khr_icd` 2.0 driver's object.
fn call_as_loader(context: ContextId, slot: usize) -> Status {
    type Call = unsafe extern "system" fn(ContextId) -> Status;
    // SAFETY: such an object's second word points to a table of functions, and those that the test
    // calls ignore any further arguments.
    unsafe {
        let table = context.0.cast::<*const Option<Call>>().add(1).read();
        assert!(!table.is_null(), "the context has no dispatch data");
        table.add(slot).read().expect("the slot is empty")(context)
    }
}

#[test]
fn objects_of_an_icd_2_driver_work_with_a_loader_that_starts_later() {
    let context = |defines: &[&str]| {
        let defines: Vec<String> = defines.iter().map(|it| format!("-D{it}")).collect();
        let Platform { api, .. } = compiled("tests/icd2.c", &defines);
        // SAFETY: this driver ignores the arguments.
        create(|status| unsafe {
            (api.clCreateContext)(null(), 0, null(), None, null_mut(), status)
        })
        .unwrap()
    };
    let (retain_context, release_context, release_device_ext) = (6, 7, 91);
    let ours = context(&[]);
    assert_eq!(call_as_loader(ours, release_context), Status(-9000));
    assert_eq!(call_as_loader(ours, release_device_ext), Status(-9000));
    assert_eq!(
        call_as_loader(ours, retain_context),
        Status::INVALID_OPERATION
    );
    // The table of a loader that came first stays.
    assert_eq!(
        call_as_loader(context(&["LOADED"]), release_context),
        Status(-9001)
    );
}

#[test]
fn a_missing_function_fails_with_a_status() {
    let api = open(Faulty::library()).api;
    assert_eq!(api.support(clCreateUserEvent), Unavailable);
    assert_eq!(api.support(clSetUserEventStatus), Unavailable);
    // SAFETY: neither call reaches the driver.
    unsafe {
        let event = create(|status| (api.clCreateUserEvent)(ContextId::NULL, status));
        assert_eq!(event, Err(Status::INVALID_OPERATION));
        let event = (api.clCreateUserEvent)(ContextId::NULL, null_mut());
        assert_eq!(
            (api.clSetUserEventStatus)(event, 0),
            Status::INVALID_OPERATION
        );
    }
}

#[test]
fn pocl_has_all_of_3_0_and_the_test_driver_nothing_newer() {
    let (pocl, mask) = (open(Driver::Pocl.library()), open(Driver::Mask.library()));
    assert_eq!(mask.api.version(), Version::V1_1);
    assert!(Function::newer().all(|call| mask.api.support(call) != Native));
    for call in Function::newer() {
        assert_eq!(pocl.api.emulates(call), call.since() > Version::V3_0);
    }
}

/// The drop-in's tests compare every shim with PoCL. This runs them on a real 1.1 driver too.
#[test]
fn fills_are_ordered_by_markers_and_barriers() {
    for driver in [Driver::Pocl, Driver::Mask, Driver::Clover] {
        driver.run(|| {
            let Platform { api, devices, .. } = &open(driver.library());
            let device = devices.as_ref().unwrap()[0];
            let mut words = vec![0u32; 200_000];
            let (size, host) = (size_of_val(&words[..]), words.as_mut_ptr().cast());
            // SAFETY: the handles are this driver's, and `host` has `size` bytes.
            unsafe {
                let context: ContextId = create(|status| {
                    (api.clCreateContext)(null(), 1, &device, None, null_mut(), status)
                })
                .unwrap();
                let queue = shim::create_queue(api, context, device, &[]).unwrap();
                let flags = sys::CL_MEM_COPY_HOST_PTR;
                let mem: MemId =
                    create(|status| (api.clCreateBuffer)(context, flags, size, host, status))
                        .unwrap();
                let filled = shim::fill_buffer(api, queue, mem, &[7; 4], 4, size - 8, &[]).unwrap();
                assert_eq!(filled.first.is_some(), driver != Driver::Pocl);
                let marker = shim::marker(api, queue, &[filled.last.id()]).unwrap();
                shim::barrier(api, queue, &[marker.last.id()]).unwrap();
                shim::barrier(api, queue, &[]).unwrap();
                let read = api.clEnqueueReadBuffer;
                read(queue, mem, 1, 0, size, host, 0, null(), null_mut())
                    .check()
                    .unwrap();
            }
            assert_eq!([words[0], words[199_999]], [0, 0]);
            assert!(words[1..199_999].iter().all(|&word| word == 0x0707_0707));
        });
    }
}
