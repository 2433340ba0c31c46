//! Devices, contexts, queues and samplers, and what cannot be emulated.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};

use anycl_testkit::{Driver, assert_passed, is_child, rerun};

use crate::rig::*;

#[test]
fn queues_and_samplers_take_properties_alike() {
    compare(|cl| {
        let (bits, size) = (CL_QUEUE_PROPERTIES.into(), CL_QUEUE_SIZE.into());
        let queue = |list: &[u64]| {
            let pointer = if list.is_empty() {
                null()
            } else {
                list.as_ptr()
            };
            let queue = cl.about(make!(
                cl.clCreateCommandQueueWithProperties(cl.context, cl.device, pointer)
            )?);
            Ok((
                queue.scalar::<u64>(CL_QUEUE_PROPERTIES)?,
                queue.list::<u64>(CL_QUEUE_PROPERTIES_ARRAY)?,
                queue.scalar::<u32>(CL_QUEUE_SIZE),
            ))
        };
        for list in [&[][..], &[0], &[bits, 2, 0], &[bits, 3, 0], &[0x7777, 1, 0]] {
            cl.note(list, queue(list));
        }
        for list in [
            &[bits, 1, bits, 1, 0][..],
            &[size, 64, 0],
            &[bits, 4, 0],
            &[bits, 1 << 20, 0],
        ] {
            cl.expect(|| queue(list), Err(Status::INVALID_VALUE));
        }

        cl.expect(
            || queue(&[bits, 5, 0]),
            Err(Status::INVALID_QUEUE_PROPERTIES),
        );

        let names = [
            CL_SAMPLER_NORMALIZED_COORDS,
            CL_SAMPLER_ADDRESSING_MODE,
            CL_SAMPLER_FILTER_MODE,
        ];
        let sampler = |list: &[u32]| {
            let list: Vec<u64> = list.iter().map(|&item| item.into()).chain([0]).collect();
            let sampler = cl.about(make!(
                cl.clCreateSamplerWithProperties(cl.context, list.as_ptr())
            )?);
            Ok::<_, Status>((
                names.map(|name| sampler.scalar::<u32>(name)),
                sampler.list::<u64>(CL_SAMPLER_PROPERTIES),
            ))
        };
        let [normalized, addressing, filter] = names;
        let lists: [&[u32]; 6] = [
            &[],
            &[filter, CL_FILTER_LINEAR, addressing, CL_ADDRESS_REPEAT],
            &[normalized, 0, addressing, CL_ADDRESS_NONE],
            &[filter, CL_FILTER_LINEAR, filter, CL_FILTER_LINEAR],
            &[filter, 7],
            &[0x7777, 1],
        ];
        for list in lists {
            cl.note(list, sampler(list));
        }
    });
}

#[test]
fn platforms_and_root_devices_behave_alike() {
    compare(|cl| {
        let counted = [cl.device, DeviceId::NULL].map(|id| {
            [
                call!(cl.clRetainDevice(id)),
                call!(cl.clReleaseDevice(id)),
                call!(cl.clReleaseDevice(id)),
            ]
        });
        cl.note("counts", counted);
        cl.note("unload", call!(cl.clUnloadPlatformCompiler(cl.platform)));
        cl.note(
            "no function",
            call!(cl.clGetExtensionFunctionAddressForPlatform(cl.platform, c"clNothing".as_ptr())),
        );
        let mut count = 0;
        cl.note(
            "custom",
            call!(cl.clGetDeviceIDs(
                cl.platform,
                CL_DEVICE_TYPE_CUSTOM,
                0,
                null_mut(),
                &raw mut count
            )),
        );
        let kinds = CL_DEVICE_TYPE_CUSTOM | CL_DEVICE_TYPE_CPU;
        cl.note(
            "either",
            (
                call!(cl.clGetDeviceIDs(cl.platform, kinds, 0, null_mut(), &raw mut count)),
                count,
            ),
        );
        let list = [
            CL_CONTEXT_INTEROP_USER_SYNC,
            1,
            CL_CONTEXT_PLATFORM,
            cl.platform.0 as isize,
            0,
        ];
        cl.note(
            "hint",
            make!(cl.clCreateContextFromType(list.as_ptr(), kinds, None, null_mut())).map(drop),
        );

        // Every query of 3.0 has an answer, of the same size where that is fixed.
        let lists = [
            CL_DEVICE_BUILT_IN_KERNELS,
            CL_DEVICE_PARTITION_PROPERTIES,
            CL_DEVICE_IL_VERSION,
            CL_DEVICE_EXTENSIONS_WITH_VERSION,
            CL_DEVICE_ILS_WITH_VERSION,
            CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION,
            CL_DEVICE_OPENCL_C_ALL_VERSIONS,
            CL_DEVICE_OPENCL_C_FEATURES,
            CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED,
            // PoCL gives this bit field 4 bytes.
            CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES,
        ];
        let device = cl.about(cl.device);
        for name in CL_DEVICE_LINKER_AVAILABLE..=CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED + 1 {
            cl.note(
                name,
                device.list::<u8>(name).map(|bytes| {
                    if lists.contains(&name) {
                        0
                    } else {
                        bytes.len()
                    }
                }),
            );
        }
        let masked = [CL_DEVICE_VERSION, CL_DEVICE_EXTENSIONS, CL_DEVICE_PLATFORM];
        for name in
            (CL_DEVICE_TYPE..CL_DEVICE_OPENCL_C_VERSION).filter(|name| !masked.contains(name))
        {
            cl.note(name, device.list::<u8>(name));
        }
        cl.expect(
            || device.list::<u8>(CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES),
            Ok(vec![0; 8]),
        );
        cl.note("linker", device.scalar::<u32>(CL_DEVICE_LINKER_AVAILABLE));
        cl.note(
            "parent",
            (
                device.scalar::<usize>(CL_DEVICE_PARENT_DEVICE),
                device.scalar::<u32>(CL_DEVICE_REFERENCE_COUNT),
            ),
        );
        cl.note("short", device.scalar::<u8>(CL_DEVICE_NUMERIC_VERSION));
        let listed = device
            .list::<u8>(CL_DEVICE_EXTENSIONS_WITH_VERSION)
            .unwrap();
        let names: Vec<_> = listed
            .chunks(size_of::<cl_name_version>())
            .map(|item| String::from_utf8_lossy(&item[4..]).replace('\0', ""))
            .collect();
        cl.expect(
            || names.join(" "),
            device.text(CL_DEVICE_EXTENSIONS).unwrap(),
        );
    });
}

#[test]
fn the_true_version_is_reported_unless_more_is_asked_for() {
    if is_child() {
        let (api, platforms) = drop_in();
        let cl = Cl::new(api, platforms.unwrap()[0]);
        let (platform, device) = (cl.about(cl.platform), cl.about(cl.device));
        let texts = [
            platform.text(CL_PLATFORM_VERSION),
            device.text(CL_DEVICE_VERSION),
            device.text(CL_DEVICE_OPENCL_C_VERSION),
        ];
        let numbers = [
            platform.scalar(CL_PLATFORM_NUMERIC_VERSION),
            device.scalar(CL_DEVICE_NUMERIC_VERSION),
        ];
        let texts = texts.map(|text| anycl_driver::Version::reported(text).to_string());
        let numbers = numbers.map(|number| {
            format!(
                "{}.{}",
                version_major(number.unwrap()),
                version_minor(number.unwrap())
            )
        });
        return assert_eq!(
            format!("{} {}", texts.join(" "), numbers.join(" ")),
            std::env::var("EXPECTED").unwrap()
        );
    }
    library();
    for (driver, wanted, expected) in [
        (Driver::Mask, "", "1.1 1.1 1.1 1.1 1.1"),
        (Driver::Mask, "soon", "1.1 1.1 1.1 1.1 1.1"),
        (Driver::Mask, "1.2", "1.2 1.2 1.2 1.2 1.2"),
        (Driver::Mask, "3.0", "3.0 3.0 1.2 3.0 3.0"),
        (Driver::Oclgrind, "1.1", "1.2 1.2 1.2 1.2 1.2"),
        (Driver::Pocl, "1.2", "3.0 3.0 1.2 3.0 3.0"),
    ] {
        let more = [("ANYCL_REPORT_VERSION", wanted), ("EXPECTED", expected)]
            .map(|(name, value)| (name.into(), value.into()));
        assert_passed(&rerun(driver.env().into_iter().chain(more)));
    }
}

#[test]
fn a_context_calls_back_in_reverse_once_nothing_uses_it() {
    compare(|cl| {
        for has_buffer in [false, true] {
            let digits = AtomicU32::new(0);
            let (context, data) = (cl.new_context(), (&raw const digits).cast_mut().cast());
            let buffer =
                has_buffer.then(|| make!(cl.clCreateBuffer(context, 0, 4, null_mut())).unwrap());
            cl.note(
                "no callback",
                call!(cl.clSetContextDestructorCallback(context, None, null_mut())),
            );
            call!(cl.clSetContextDestructorCallback(context, Some(digit::<_, 1>), data))
                .check()
                .unwrap();
            call!(cl.clSetContextDestructorCallback(context, Some(digit::<_, 2>), data))
                .check()
                .unwrap();
            call!(cl.clRetainContext(context)).check().unwrap();
            for _ in 0..2 {
                call!(cl.clReleaseContext(context)).check().unwrap();
                cl.note(has_buffer, digits.load(SeqCst));
            }
            buffer.inspect(|&mem| call!(cl.clReleaseMemObject(mem)).check().unwrap());
            assert_eq!(digits.load(SeqCst), 21);
        }
    });
}

#[test]
fn what_cannot_be_emulated_gives_the_specified_error() {
    on(Driver::Mask, |cl| {
        let program = cl.built("kernel void k(global int *x) {}", "");
        let (kernel, queue, mut time) = (cl.kernel(program, "k").unwrap(), cl.queue, 0);
        let (p, time) = ((&raw mut time).cast::<c_void>(), &raw mut time);
        assert!(call!(cl.clSVMAlloc(cl.context, 0, 64, 0)).is_null());
        call!(cl.clSVMFree(cl.context, null_mut()));
        let refused = [
            enqueue!(cl.clEnqueueSVMFree(queue, 0, null_mut(), None, null_mut())).map(drop),
            enqueue!(cl.clEnqueueSVMMemcpy(queue, 1, p, p, 1)).map(drop),
            enqueue!(cl.clEnqueueSVMMemFill(queue, p, p, 1, 1)).map(drop),
            enqueue!(cl.clEnqueueSVMMap(queue, 1, 1, p, 1)).map(drop),
            enqueue!(cl.clEnqueueSVMUnmap(queue, p)).map(drop),
            enqueue!(cl.clEnqueueSVMMigrateMem(queue, 1, &p.cast_const(), null(), 0)).map(drop),
            call!(cl.clSetKernelArgSVMPointer(kernel, 0, p)).check(),
            call!(cl.clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, 8, p)).check(),
            make!(cl.clCreatePipe(cl.context, 0, 4, 4, null())).map(drop),
            call!(cl.clSetDefaultDeviceCommandQueue(cl.context, cl.device, queue)).check(),
            call!(cl.clGetHostTimer(cl.device, time)).check(),
            call!(cl.clGetDeviceAndHostTimer(cl.device, time, time)).check(),
            make!(cl.clCreateProgramWithIL(cl.context, p, 8)).map(drop),
            call!(cl.clSetProgramSpecializationConstant(program, 0, 4, p)).check(),
            call!(cl.clGetKernelSubGroupInfo(
                kernel,
                cl.device,
                CL_KERNEL_MAX_NUM_SUB_GROUPS,
                0,
                null(),
                8,
                p,
                null_mut()
            ))
            .check(),
        ];
        assert_eq!(refused, [Err(Status::INVALID_OPERATION); 15]);
        assert_eq!(
            call!(cl.clGetPipeInfo(cl.buffer(&[0]), CL_PIPE_PACKET_SIZE, 4, p, null_mut())),
            Status::INVALID_MEM_OBJECT
        );
        assert_eq!(
            make!(cl.clCreateProgramWithBuiltInKernels(cl.context, 1, &cl.device, c"k".as_ptr())),
            Err(Status::INVALID_VALUE)
        );
        let halves = [CL_DEVICE_PARTITION_EQUALLY, 1, 0];
        assert_eq!(
            call!(cl.clCreateSubDevices(cl.device, halves.as_ptr(), 0, null_mut(), p.cast())),
            Status::INVALID_VALUE
        );
        assert_eq!(
            cl.about(cl.device).scalar(CL_DEVICE_SVM_CAPABILITIES),
            Ok(0u64)
        );
        assert_eq!(
            cl.about(cl.device)
                .scalar(CL_DEVICE_PARTITION_MAX_SUB_DEVICES),
            Ok(0u32)
        );
    });
}

#[test]
fn extensions_serve_sub_devices_il_and_sub_groups() {
    if !is_child() {
        library();
        // PoCL makes one compute unit for each of its threads.
        let more = [("MASK_EXTENSIONS", "1"), ("POCL_MAX_PTHREAD_COUNT", "2")]
            .map(|(name, value)| (name.into(), value.into()));
        return assert_passed(&rerun(Driver::Mask.env().into_iter().chain(more)));
    }
    let (api, platforms) = drop_in();
    let cl = Cl::new(api, platforms.unwrap()[0]);
    let ways = cl
        .about(cl.device)
        .list::<usize>(CL_DEVICE_PARTITION_PROPERTIES)
        .unwrap();
    assert_eq!(
        ways,
        [
            CL_DEVICE_PARTITION_EQUALLY as usize,
            CL_DEVICE_PARTITION_BY_COUNTS as usize
        ]
    );
    let (mut parts, mut count) = ([DeviceId::NULL; 2], 0);
    let mut divide = |list: &[isize]| {
        call!(cl.clCreateSubDevices(
            cl.device,
            list.as_ptr(),
            2,
            parts.as_mut_ptr(),
            &raw mut count
        ))
        .check()
        .map(|()| count)
    };
    assert_eq!(divide(&[CL_DEVICE_PARTITION_BY_COUNTS, 1, 0, 0]), Ok(1));
    assert_eq!(
        divide(&[CL_DEVICE_PARTITION_BY_COUNTS, 2, 2, 0, 0]),
        Err(Status::INVALID_DEVICE_PARTITION_COUNT)
    );
    assert_eq!(divide(&[0x7777, 1, 0]), Err(Status::INVALID_VALUE));
    assert_eq!(divide(&[CL_DEVICE_PARTITION_EQUALLY, 1, 0]), Ok(2));
    let part = cl.about(parts[1]);
    assert_eq!(part.handle(CL_DEVICE_PARENT_DEVICE), Ok(cl.device));
    call!(cl.clRetainDevice(parts[1])).check().unwrap();
    assert_eq!(part.scalar(CL_DEVICE_REFERENCE_COUNT), Ok(2u32));
    call!(cl.clReleaseDevice(parts[1])).check().unwrap();
    assert_eq!(part.scalar(CL_DEVICE_REFERENCE_COUNT), Ok(1u32));
    assert!(
        !call!(cl.clGetExtensionFunctionAddressForPlatform(
            cl.platform,
            c"clCreateSubDevicesEXT".as_ptr()
        ))
        .is_null()
    );

    assert_eq!(
        cl.about(cl.device).text(CL_DEVICE_IL_VERSION).unwrap(),
        "Text_1.0"
    );
    let il = "kernel void k(global int *x) { x[0] = 5; }";
    let program =
        make!(cl.clCreateProgramWithIL(cl.context, il.as_ptr().cast(), il.len())).unwrap();
    let kernel = cl.kernel(cl.build(program, "").unwrap(), "k").unwrap();
    assert_eq!(cl.run(kernel, 1), [5]);
    let (name, local) = (CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, 20usize);
    let groups = anycl_driver::info::scalar::<usize>(|n, value, size| {
        call!(cl.clGetKernelSubGroupInfo(
            kernel,
            cl.device,
            name,
            size_of_val(&local),
            (&raw const local).cast(),
            n,
            value,
            size
        ))
    });
    assert_eq!(groups, Ok(3));
}

#[test]
fn a_context_gives_back_the_properties_that_it_was_made_with() {
    compare(|cl| {
        let (platform, hint) = (cl.platform.0 as isize, CL_CONTEXT_INTEROP_USER_SYNC);
        for list in [&[][..], &[hint, 1, CL_CONTEXT_PLATFORM, platform, 0]] {
            let given = list.first().map_or(null(), std::ptr::from_ref);
            let made = [
                make!(cl.clCreateContextFromType(given, CL_DEVICE_TYPE_ALL, None, null_mut())),
                make!(cl.clCreateContext(given, 1, &cl.device, None, null_mut())),
            ];
            for context in made.map(Result::unwrap) {
                call!(cl.clRetainContext(context)).check().unwrap();
                call!(cl.clReleaseContext(context)).check().unwrap();
                let found = cl
                    .about(context)
                    .list::<usize>(CL_CONTEXT_PROPERTIES)
                    .unwrap();
                let found: Vec<_> = found.into_iter().map(|item| item as isize).collect();
                assert_eq!(found, list);
                cl.note("release", call!(cl.clReleaseContext(context)));
            }
        }
    });
}

#[test]
fn a_context_calls_back_though_another_thread_is_in_a_call() {
    on(Driver::Mask, |cl| {
        for _ in 0..20 {
            let (digits, turns, done) =
                (AtomicU32::new(0), AtomicU32::new(0), AtomicBool::new(false));
            let (context, data) = (cl.new_context(), (&raw const digits).cast_mut().cast());
            let mem = make!(cl.clCreateBuffer(context, 0, 4, null_mut())).unwrap();
            call!(cl.clSetContextDestructorCallback(context, Some(digit::<_, 1>), data))
                .check()
                .unwrap();
            call!(cl.clReleaseContext(context)).check().unwrap();
            let (api, queue) = (&cl.api, cl.queue);
            std::thread::scope(|scope| {
                scope.spawn(|| {
                    while !done.load(SeqCst) {
                        turns.fetch_add(1, SeqCst);
                        // SAFETY: the queue is live.
                        unsafe { (api.clFinish)(queue) }.check().ok();
                    }
                });
                while turns.load(SeqCst) < 10 {
                    std::thread::yield_now();
                }
                let released = call!(cl.clReleaseMemObject(mem));
                done.store(true, SeqCst);
                released.check().unwrap();
            });
            assert_eq!(digits.load(SeqCst), 1);
        }
    });
}

#[test]
fn a_context_waits_for_objects_that_its_driver_does_not_count() {
    on_each(&[Driver::Mask], &[("MASK_UNCOUNTED", "1")], |cl| {
        /// Makes an object in a context, and then releases the context and the object.
        macro_rules! outlives {
            ($create:ident($($arg:expr),*), $retain:ident, $release:ident) => {{
                let digits = AtomicU32::new(0);
                let (context, data) = (cl.new_context(), (&raw const digits).cast_mut().cast());
                let object = make!(cl.$create(context $(, $arg)*)).unwrap();
                call!(cl.clSetContextDestructorCallback(context, Some(digit::<_, 1>), data)).check().unwrap();
                call!(cl.$retain(object)).check().unwrap();
                call!(cl.clReleaseContext(context)).check().unwrap();
                for _ in 0..2 {
                    assert_eq!(digits.load(SeqCst), 0, stringify!($create));
                    call!(cl.$release(object)).check().unwrap();
                }
                wait_for(&digits);
            }};
        }
        let text = c"kernel void k(void) {}".as_ptr();
        outlives!(
            clCreateBuffer(0, 4, null_mut()),
            clRetainMemObject,
            clReleaseMemObject
        );
        outlives!(
            clCreateCommandQueue(cl.device, 0),
            clRetainCommandQueue,
            clReleaseCommandQueue
        );
        outlives!(
            clCreateSampler(0, CL_ADDRESS_NONE, CL_FILTER_NEAREST),
            clRetainSampler,
            clReleaseSampler
        );
        outlives!(
            clCreateProgramWithSource(1, &text, null()),
            clRetainProgram,
            clReleaseProgram
        );
        outlives!(clCreateUserEvent(), clRetainEvent, clReleaseEvent);

        // A command that is still running when the program has released everything.
        static MAY_END: AtomicBool = AtomicBool::new(false);
        unsafe extern "system" fn work(_: *mut c_void) {
            while !MAY_END.load(SeqCst) {
                std::thread::yield_now();
            }
        }
        let digits = AtomicU32::new(0);
        let (context, data) = (cl.new_context(), (&raw const digits).cast_mut().cast());
        let queue = make!(cl.clCreateCommandQueue(context, cl.device, 0)).unwrap();
        let event =
            enqueue!(cl.clEnqueueNativeKernel(queue, Some(work), null_mut(), 0, 0, null(), null()));
        call!(cl.clReleaseEvent(event.unwrap())).check().unwrap();
        call!(cl.clReleaseCommandQueue(queue)).check().unwrap();
        call!(cl.clSetContextDestructorCallback(context, Some(digit::<_, 1>), data))
            .check()
            .unwrap();
        call!(cl.clReleaseContext(context)).check().unwrap();
        let early = digits.load(SeqCst);
        MAY_END.store(true, SeqCst);
        assert_eq!(early, 0);
        wait_for(&digits);
    });
}

/// Waits for a callback that a driver's thread may make.
fn wait_for(digits: &AtomicU32) {
    for _ in 0..30_000 {
        match digits.load(SeqCst) {
            0 => std::thread::sleep(std::time::Duration::from_millis(1)),
            called => return assert_eq!(called, 1),
        }
    }
    panic!("the callback never came");
}
