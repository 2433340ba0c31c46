//! The library as a whole: its symbols, its loading, and several drivers or none.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use anycl_driver::{Fallback, Function, Settings, discover};
use anycl_testkit::{Driver, Faulty, assert_passed, is_child, rerun};

use crate::rig::*;

/// The system's loader, by its full path.
fn loader() -> String {
    let output = Command::new("cc")
        .arg("-print-file-name=libOpenCL.so.1")
        .output();
    String::from_utf8(output.unwrap().stdout)
        .unwrap()
        .trim()
        .to_owned()
}

/// The exports, as `name@@version`.
fn exports(library: impl AsRef<Path>) -> BTreeSet<String> {
    let output = Command::new("nm")
        .args(["-D", "--defined-only"])
        .arg(library.as_ref())
        .output();
    let text = String::from_utf8(output.unwrap().stdout).unwrap();
    let symbols = text.lines().filter(|line| !line.contains(" A "));
    symbols
        .map(|line| line.rsplit(' ').next().unwrap().to_owned())
        .collect()
}

#[test]
fn it_exports_what_the_loader_does_with_the_same_versions() {
    let mut ours = exports(library());
    assert!(ours.remove("anycl_opencl_drop_in@@OPENCL_1.0"));
    // The system's loader may end at OpenCL 3.0.
    let mut expected = exports(loader());
    expected.insert("clGetKernelSuggestedLocalWorkSize@@OPENCL_3.1".into());
    assert_eq!(ours, expected);
    let in_no_loader = [
        Function::clCreateProgramWithILKHR,
        Function::clGetKernelSuggestedLocalWorkSizeKHR,
    ];
    let table = Function::ALL.iter().filter(|it| !in_no_loader.contains(it));
    assert_eq!(
        ours,
        table
            .map(|it| format!("{}@@OPENCL_{}", it.name(), it.since()))
            .collect()
    );
}

#[test]
fn the_manual_lists_each_newer_call_under_its_kind() {
    let manual = include_str!("../../../../docs/opencl-drop-in.md");
    for function in Function::newer() {
        let kind = match function.fallback() {
            Fallback::Shim => "| Emulated ",
            Fallback::Via(_) => "| With `cl_",
            _ => "| Unavailable ",
        };
        let name = format!("`{}`", function.name());
        assert!(
            manual
                .lines()
                .any(|line| line.starts_with(kind) && line.contains(&name)),
            "{kind}{name}"
        );
    }
}

#[test]
fn loading_it_does_nothing() {
    let output = Command::new("cat")
        .arg("/proc/self/maps")
        .envs(Driver::Pocl.env())
        .env("LD_PRELOAD", library())
        .env("ANYCL_LOG", "trace")
        .output()
        .unwrap();
    let maps = String::from_utf8(output.stdout).unwrap();
    assert!(
        maps.contains("libOpenCL.so.1") && !maps.contains("pocl"),
        "{maps}"
    );
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
}

#[test]
fn with_no_driver_it_gives_the_standard_errors() {
    if !is_child() {
        for driver in [library(), "libabsent.so".into()] {
            let output = rerun([
                ("ANYCL_DRIVER", driver.as_path()),
                ("ANYCL_LOG", Path::new("debug")),
            ]);
            assert_passed(&output);
            assert!(String::from_utf8_lossy(&output.stderr).contains(driver.to_str().unwrap()));
        }
        return;
    }
    let (api, platforms) = drop_in();
    assert_eq!(platforms, Err(Status::PLATFORM_NOT_FOUND_KHR));
    // SAFETY: there is no driver for these to reach.
    unsafe {
        assert_eq!(
            (api.clGetDeviceIDs)(PlatformId::NULL, 1, 0, null_mut(), &mut 0),
            Status::INVALID_PLATFORM
        );
        let context = anycl_driver::create(|status| {
            (api.clCreateContextFromType)(null(), 1, None, null_mut(), status)
        });
        assert_eq!(context, Err(Status::INVALID_PLATFORM));
        assert_eq!((api.clFinish)(QueueId::NULL), Status::INVALID_COMMAND_QUEUE);
    }
}

#[test]
fn each_handle_reaches_its_own_driver() {
    if !is_child() {
        library();
        let [pocl, mask, clover, oclgrind] =
            [Driver::Pocl, Driver::Mask, Driver::Clover, Driver::Oclgrind].map(Driver::library);
        // ICDs alone; a phone's library among ICDs; a loader whose platforms differ in version.
        let vendors = tempfile::tempdir().unwrap();
        std::fs::write(vendors.path().join("a.icd"), &pocl).unwrap();
        std::fs::write(vendors.path().join("b.icd"), &clover).unwrap();
        for (drivers, count) in [
            (format!("{pocl}:{clover}:{oclgrind}"), "3"),
            (format!("{clover}:{mask}"), "2"),
            (loader(), "2"),
        ] {
            let vendors = vendors.path().to_str().unwrap();
            assert_passed(&rerun([
                ("ANYCL_DRIVER", &*drivers),
                ("OCL_ICD_VENDORS", vendors),
                ("LP_CL", "1"),
                ("COUNT", count),
            ]));
        }
        return;
    }
    let (api, platforms) = drop_in();
    let platforms = platforms.unwrap();
    assert_eq!(platforms.len().to_string(), std::env::var("COUNT").unwrap());
    let all: Vec<Cl> = platforms
        .iter()
        .map(|&platform| Cl::new(api.clone(), platform))
        .collect();
    // Objects come and go in turn, so one driver's old addresses become another's.
    for round in 1..=50u8 {
        for cl in &all {
            assert_eq!(
                cl.about(cl.device).handle(CL_DEVICE_PLATFORM),
                Ok(cl.platform)
            );
            let mem =
                make!(cl.clCreateBuffer(cl.context, CL_MEM_HOST_READ_ONLY, 8, null_mut())).unwrap();
            let event =
                enqueue!(cl.clEnqueueFillBuffer(cl.queue, mem, (&raw const round).cast(), 1, 0, 8))
                    .unwrap();
            call!(cl.clWaitForEvents(1, &event)).check().unwrap();
            assert_eq!(
                cl.about(event).scalar(CL_EVENT_COMMAND_TYPE),
                Ok(CL_COMMAND_FILL_BUFFER)
            );
            assert_eq!(cl.read(mem), [round; 8]);
            call!(cl.clReleaseEvent(event)).check().unwrap();
            call!(cl.clReleaseMemObject(mem)).check().unwrap();
        }
    }
}

#[test]
fn an_object_from_a_vendors_own_function_reaches_its_icd() {
    let drivers = [Driver::Mask, Driver::Clover]
        .map(Driver::library)
        .join(":");
    on_each(&[Driver::Clover], &[("ANYCL_DRIVER", &drivers)], |mask| {
        let cl = Cl::new(mask.api.clone(), drop_in().1.unwrap()[1]);
        let name = c"clIcdGetPlatformIDsKHR".as_ptr();
        assert!(!call!(cl.clGetExtensionFunctionAddressForPlatform(cl.platform, name)).is_null());
        // Clover has no function of its own that makes objects, so its core one stands in.
        let drivers = vec![Driver::Clover.library().into()];
        let direct = discover(&Settings {
            drivers,
            ..Settings::default()
        })
        .platforms
        .remove(0);
        for round in 1..=20u8 {
            let unseen = make!(direct.clCreateBuffer(cl.context, 0, 64, null_mut())).unwrap();
            assert_eq!(cl.about(unseen).handle(CL_MEM_CONTEXT), Ok(cl.context));
            call!(cl.clReleaseMemObject(unseen)).check().unwrap();
            let seen = mask.buffer(&[round]);
            assert_eq!(mask.read(seen), [round]);
            call!(mask.clReleaseMemObject(seen)).check().unwrap();
        }
    });
}

#[test]
fn the_first_platform_has_a_device_and_a_gpu_if_any_does() {
    if is_child() {
        let (api, platforms) = drop_in();
        let cl = Cl::new(api, platforms.unwrap()[0]);
        let mut count = 0;
        call!(cl.clGetDeviceIDs(
            PlatformId::NULL,
            CL_DEVICE_TYPE_ALL,
            0,
            null_mut(),
            &raw mut count
        ))
        .check()
        .unwrap();
        return assert_eq!(
            cl.about(cl.platform).text(CL_PLATFORM_NAME).unwrap(),
            "Faulty"
        );
    }
    library();
    let mut variables = Faulty::new().gpu().env();
    let drivers = format!("{}:{}", Driver::Clover.library(), Driver::Mask.library());
    let faulty = Faulty::library().display().to_string();
    variables.extend(
        [
            ("ANYCL_DRIVER", String::new()),
            ("OCL_ICD_FILENAMES", drivers),
            ("OCL_ICD_VENDORS", faulty),
        ]
        .map(|(name, value)| (name.into(), value)),
    );
    assert_passed(&rerun(variables));
}

#[test]
fn threads_may_make_the_first_call_and_share_records() {
    library();
    Driver::Mask.run(|| {
        let work = |byte: u8| {
            let (api, platforms) = drop_in();
            let cl = Cl::new(api, platforms.unwrap()[0]);
            for round in 0..200 {
                let flags = [CL_MEM_HOST_READ_ONLY, CL_MEM_READ_WRITE][round % 2];
                let mem = make!(cl.clCreateBuffer(cl.context, flags, 8, null_mut())).unwrap();
                let pattern = (&raw const byte).cast();
                let event =
                    enqueue!(cl.clEnqueueFillBuffer(cl.queue, mem, pattern, 1, 0, 8)).unwrap();
                assert_eq!(cl.read(mem), [byte; 8]);
                assert_eq!(
                    cl.about(event).scalar(CL_EVENT_COMMAND_TYPE),
                    Ok(CL_COMMAND_FILL_BUFFER)
                );
                let kept = cl.about(mem).scalar::<u64>(CL_MEM_FLAGS).unwrap();
                assert_eq!(kept & CL_MEM_HOST_READ_ONLY, flags & CL_MEM_HOST_READ_ONLY);
                call!(cl.clReleaseEvent(event)).check().unwrap();
                call!(cl.clReleaseMemObject(mem)).check().unwrap();
            }
        };
        std::thread::scope(|scope| {
            for byte in 1..=4 {
                scope.spawn(move || work(byte));
            }
        });
    });
}
