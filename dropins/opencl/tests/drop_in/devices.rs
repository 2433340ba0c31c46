//! The reported type of a device, and programs that are built for one device after another.

use std::ffi::{CStr, CString};

use anycl_testkit::Driver;

use crate::rig::*;

#[test]
fn a_cpu_is_reported_as_a_gpu_on_request() {
    on_each(
        &[Driver::Mask, Driver::Pocl],
        &[("ANYCL_REPORT_TYPE", "gpu")],
        |cl| {
            let kind = cl.about(cl.device).scalar::<u64>(CL_DEVICE_TYPE).unwrap();
            assert_eq!(kind & !CL_DEVICE_TYPE_DEFAULT, CL_DEVICE_TYPE_GPU);
            for (kind, expected) in [
                (CL_DEVICE_TYPE_GPU, Ok(())),
                (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_CPU, Ok(())),
                (CL_DEVICE_TYPE_DEFAULT, Ok(())),
                (CL_DEVICE_TYPE_CPU, Err(Status::DEVICE_NOT_FOUND)),
            ] {
                let listed = call!(cl.clGetDeviceIDs(cl.platform, kind, 0, null_mut(), &mut 0));
                let context = make!(cl.clCreateContextFromType(null(), kind, None, null_mut()));
                assert_eq!([listed.check(), context.map(drop)], [expected; 2], "{kind}");
            }
        },
    );
}

/// Runs `body` with a view of one context from each of its two devices.
fn on_two_devices(drivers: &[Driver], body: impl FnOnce([&Cl; 2])) {
    on_each(drivers, &[("POCL_DEVICES", "pthread pthread")], |cl| {
        let mut devices = [DeviceId::NULL; 2];
        let all = CL_DEVICE_TYPE_ALL;
        call!(cl.clGetDeviceIDs(cl.platform, all, 2, devices.as_mut_ptr(), null_mut()))
            .check()
            .unwrap();
        let context =
            make!(cl.clCreateContext(null(), 2, devices.as_ptr(), None, null_mut())).unwrap();
        let [first, second] = devices.map(|device| {
            let mut own = Cl::new(cl.api.clone(), cl.platform);
            (own.device, own.context) = (device, context);
            own.queue = make!(cl.clCreateCommandQueue(context, device, 0)).unwrap();
            own
        });
        body([&first, &second]);
    });
}

fn build_for(cl: &Cl, program: ProgramId, options: &CStr) -> Status {
    call!(cl.clBuildProgram(program, 1, &cl.device, options.as_ptr(), None, null_mut()))
}

/// What the kernel `k` writes on each device.
fn results(both: [&Cl; 2], program: ProgramId) -> [i32; 2] {
    let kernel = both[0].kernel(program, "k").unwrap();
    let results = both.map(|cl| cl.run(kernel, 1)[0]);
    let cl = both[0];
    call!(cl.clReleaseKernel(kernel)).check().unwrap();
    results
}

/// A program that is made from the binaries of `program`, and built.
fn reloaded(cl: &Cl, program: ProgramId) -> ProgramId {
    let devices: Vec<DeviceId> = cl.about(program).handles(CL_PROGRAM_DEVICES).unwrap();
    let sizes = cl
        .about(program)
        .list::<usize>(CL_PROGRAM_BINARY_SIZES)
        .unwrap();
    let mut binaries = [0, 1].map(|at| vec![0u8; sizes[at]]);
    let mut starts = binaries.each_mut().map(Vec::as_mut_ptr);
    let (size, starts) = (size_of_val(&starts), starts.as_mut_ptr());
    call!(cl.clGetProgramInfo(
        program,
        CL_PROGRAM_BINARIES,
        size,
        starts.cast(),
        null_mut()
    ))
    .check()
    .unwrap();
    let loaded = make!(cl.clCreateProgramWithBinary(
        cl.context,
        2,
        devices.as_ptr(),
        sizes.as_ptr(),
        starts.cast(),
        null_mut()
    ));
    cl.build(loaded.unwrap(), "").unwrap()
}

#[test]
fn a_build_for_one_device_keeps_that_for_another() {
    let text = "#ifdef CPP
                template <class T> T get(T x) { return x; }
                #else
                int get(int x) { return x; }
                #endif
                kernel void k(global int *x) { *x = get(N); }";
    on_two_devices(&[Driver::Mask, Driver::Pocl], |both @ [first, second]| {
        let program = first.source(text);
        // The driver builds the first of these as it is.
        build_for(second, program, c"-DN=2").check().unwrap();
        build_for(first, program, c"-x clc++ -DCPP -DN=1")
            .check()
            .unwrap();
        assert_eq!(results(both, program), [1, 2]);

        let failed = build_for(first, program, c"-x clc++ -DCPP -DN=(int)missing");
        assert_eq!(failed, Status::BUILD_PROGRAM_FAILURE);
        let status = |cl: &Cl| cl.build_info(program, CL_PROGRAM_BUILD_STATUS).unwrap();
        assert_eq!(
            both.map(status),
            [CL_BUILD_ERROR, CL_BUILD_SUCCESS].map(i32::to_ne_bytes)
        );
        assert_eq!(
            both.map(|cl| cl.log(program).contains("missing")),
            [true, false]
        );
        assert_eq!(results([second; 2], program), [2; 2]);

        build_for(first, program, c"-x clc++ -DCPP -DN=1")
            .check()
            .unwrap();
        build_for(second, program, c"-x clc++ -DCPP -DN=3")
            .check()
            .unwrap();
        assert_eq!(results(both, program), [1, 3]);
        assert_eq!(
            first.build_info(program, CL_PROGRAM_BUILD_OPTIONS).unwrap(),
            b"-x clc++ -DCPP -DN=1\0"
        );
        assert_eq!(results(both, reloaded(first, program)), [1, 3]);

        build_for(first, program, c"-DN=4").check().unwrap();
        assert_eq!(results(both, program), [4, 3]);
    });
}

#[test]
fn each_device_links_the_object_that_was_compiled_for_it() {
    on_two_devices(&[Driver::Mask], |both @ [cl, _]| {
        let unit = cl.source("kernel void k(global int *x) { *x = N; }");
        for (own, value) in both.into_iter().zip([5, 6]) {
            let options = CString::new(format!("-DN={value}")).unwrap();
            call!(cl.clCompileProgram(
                unit,
                1,
                &own.device,
                options.as_ptr(),
                0,
                null(),
                null(),
                None,
                null_mut()
            ))
            .check()
            .unwrap();
        }
        let linked =
            make!(cl.clLinkProgram(cl.context, 0, null(), null(), 1, &unit, None, null_mut()));
        assert_eq!(results(both, linked.unwrap()), [5, 6]);
        assert_eq!(results(both, reloaded(cl, unit)), [5, 6]);
    });
}
