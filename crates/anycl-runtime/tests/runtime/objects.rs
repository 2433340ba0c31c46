//! Buffers, programs, kernels and events on real drivers.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::panic::catch_unwind;
use std::thread;

use anycl_runtime::*;
use anycl_testkit::{Driver, is_child};

use crate::{DOUBLED, SCALE, context, double, scale_kernel};

#[test]
fn every_driver_builds_runs_and_reloads_a_kernel() {
    for driver in Driver::ALL {
        driver.run(|| {
            let context = context();
            let profile = context.device().profile();
            assert_eq!(discover().devices.len(), 1);
            assert_eq!(context.device().driver(), driver.library());
            assert_eq!(profile.kind, DeviceKind::Cpu);
            assert_eq!(profile.fp64, driver != Driver::Rusticl);
            assert_eq!(
                profile.device_version == Version::new(1, 1),
                driver == Driver::Clover
            );
            let json = serde_json::to_string(profile).unwrap();
            assert!(json.contains(r#""kind":"cpu""#));
            assert_eq!(serde_json::from_str::<Profile>(&json).unwrap(), *profile);

            let queue = Queue::new(&context).unwrap();
            let built = Program::build_for_binary(&context, SCALE, "").unwrap();
            let loaded = Program::from_binary(&context, &built.binary().unwrap(), "").unwrap();
            for program in [built, loaded] {
                assert_eq!(
                    double(&queue, &mut program.kernel("scale").unwrap(), 2),
                    DOUBLED
                );
            }
        });
    }
}

#[test]
fn every_driver_transfers_and_maps() {
    for driver in Driver::ALL {
        driver.run(|| {
            let context = context();
            let (queue, other) = (Queue::new(&context).unwrap(), Queue::new(&context).unwrap());
            let buffer = Buffer::<u16>::new(&context, 5).unwrap();
            queue
                .map_mut(&buffer)
                .unwrap()
                .copy_from_slice(&[1, 2, 3, 4, 5]);
            other.write(&buffer, 3, &[40]).unwrap();
            let mut tail = [0; 3];
            queue.read(&buffer, 2, &mut tail).unwrap();
            assert_eq!(tail, [3, 40, 5]);

            let (first, second) = (queue.map(&buffer).unwrap(), other.map(&buffer).unwrap());
            assert_eq!(*first, [1, 2, 3, 40, 5]);
            drop(first);
            assert_eq!(queue.write(&buffer, 0, &[9]), Err(Error::Mapped));
            assert_eq!(*second, [1, 2, 3, 40, 5]);
            drop(second);
            queue.write(&buffer, 0, &[9]).unwrap();

            let empty = Buffer::<f32>::new(&context, 0).unwrap();
            queue.write(&empty, 0, &[]).unwrap();
            queue.read(&empty, 0, &mut []).unwrap();
            assert!(queue.map_mut(&empty).unwrap().is_empty());
        });
    }
}

#[test]
fn passes_every_kind_of_argument_and_times_the_launch() {
    const SOURCE: &str = "
        #pragma OPENCL EXTENSION cl_khr_fp64 : enable
        __kernel void echo(__global double *out, int a, uint b, ulong c, float d, double e) {
            __local double staged[5];
            size_t i = get_local_id(0);
            staged[i] = i == 0 ? (double)a : i == 1 ? (double)b : i == 2 ? (double)c
                : i == 3 ? d : e;
            barrier(CLK_LOCAL_MEM_FENCE);
            out[i] = staged[4 - i] * SIGN;
        }";
    Driver::Pocl.run(|| {
        let context = context();
        let mut kernel = Program::build(&context, SOURCE, "-DSIGN=-1")
            .unwrap()
            .kernel("echo")
            .unwrap();
        assert_eq!(kernel.local_memory(), 40);
        let out = Buffer::<f64>::new(&context, 5).unwrap();
        let args = [
            Arg::Mem(out.mem()),
            Arg::I32(-1),
            Arg::U32(u32::MAX),
            Arg::U64(1 << 40),
            Arg::F32(0.5),
            Arg::F64(0.1),
        ];
        // SAFETY: the types match, and there is one work-item to an element.
        let mut launch = |queue: &Queue| unsafe {
            queue
                .launch_with_event(&mut kernel, &args, &[5], Some(&[5]))
                .unwrap()
        };
        let queue = Queue::with_profiling(&context).unwrap();
        let times = launch(&queue).times().unwrap();
        assert!(
            times.queued > 0 && [times.queued, times.submitted, times.start, times.end].is_sorted()
        );
        assert_eq!(
            *queue.map(&out).unwrap(),
            [-0.1, -0.5, -2f64.powi(40), -4294967295.0, 1.0]
        );

        let error = launch(&Queue::new(&context).unwrap()).times().unwrap_err();
        assert_eq!(error.status(), Some(Status::PROFILING_INFO_NOT_AVAILABLE));
    });
}

#[test]
fn refuses_bad_sizes_and_foreign_buffers() {
    Driver::Pocl.run(|| {
        let (context, foreign) = (context(), context());
        let queue = Queue::new(&context).unwrap();
        let buffer = Buffer::<u32>::new(&context, 4).unwrap();
        for offset in [3, 5, usize::MAX] {
            let expected = Err(Error::OutOfBounds {
                offset,
                count: 2,
                len: 4,
            });
            assert_eq!(queue.write(&buffer, offset, &[0; 2]), expected);
            assert_eq!(queue.read(&buffer, offset, &mut [0; 2]), expected);
        }
        // The size in bytes wraps to 8.
        let error = Buffer::<u64>::new(&context, usize::MAX / 8 + 2).unwrap_err();
        assert!(matches!(error, Error::TooLarge { bytes, .. } if bytes == (1 << usize::BITS) + 8));

        let theirs = Buffer::<u32>::new(&foreign, 4).unwrap();
        assert!(matches!(
            queue.write(&theirs, 0, &[1]),
            Err(Error::WrongContext(_))
        ));
        assert!(matches!(
            queue.read(&theirs, 0, &mut [1]),
            Err(Error::WrongContext(_))
        ));
        assert!(matches!(queue.map(&theirs), Err(Error::WrongContext(_))));
    });
}

#[test]
fn errors_name_what_is_wrong_with_a_launch() {
    Driver::Pocl.run(|| {
        let (context, foreign) = (context(), context());
        let queue = Queue::new(&context).unwrap();
        let mut kernel = scale_kernel(&context);
        let ours = Buffer::<f32>::new(&context, 4).unwrap();
        let theirs = Buffer::<f32>::new(&foreign, 4).unwrap();
        let (x, a) = (Arg::Mem(ours.mem()), Arg::F32(1.0));
        let mut fails = |args: &[Arg], global: &[usize], local: Option<&[usize]>, words: &str| {
            // SAFETY: each of these launches is refused before it runs.
            let error = unsafe { queue.launch(&mut kernel, args, global, local) }.unwrap_err();
            assert!(error.to_string().contains(words), "{error}");
        };
        fails(&[x], &[4], None, "scale takes 2 arguments, not 1");
        fails(
            &[Arg::Mem(theirs.mem()), a],
            &[4],
            None,
            "argument 0 of scale belongs to another",
        );
        fails(
            &[x, Arg::F64(1.0)],
            &[4],
            None,
            "clSetKernelArg (argument 1 of scale) failed",
        );
        fails(&[x, a], &[], None, "one to three sizes");
        fails(&[x, a], &[0], None, "one to three sizes");
        fails(&[x, a], &[4, 1], Some(&[4]), "one to three sizes");
        fails(
            &[x, a],
            &[4],
            Some(&[3]),
            "CL_INVALID_WORK_GROUP_SIZE (-54)",
        );
        let error = double(&Queue::new(&foreign).unwrap(), &mut kernel, 1).unwrap_err();
        assert_eq!(error, Error::WrongContext("kernel scale".into()));
    });
}

#[test]
fn errors_name_what_is_wrong_with_a_program() {
    Driver::Pocl.run(|| {
        let context = context();
        let error = Program::build(&context, "__kernel void k() { oops; }", "-DX=1").unwrap_err();
        assert_eq!(error.status(), Some(Status::BUILD_PROGRAM_FAILURE));
        for part in ["oops", "-DX=1", &context.device().profile().name] {
            assert!(error.to_string().contains(part), "{error}");
        }
        let program = Program::build(&context, SCALE, "").unwrap();
        let error = program.kernel("absent").unwrap_err();
        assert!(
            error
                .to_string()
                .starts_with("clCreateKernel (absent) failed"),
            "{error}"
        );

        assert!(matches!(program.kernel("scale\0"), Err(Error::Invalid(_))));
        assert!(matches!(
            Program::build(&context, "a\0b", ""),
            Err(Error::Invalid(_))
        ));
        assert!(matches!(
            Program::build(&context, SCALE, "\0"),
            Err(Error::Invalid(_))
        ));
        assert!(matches!(
            Program::from_binary(&context, &[], ""),
            Err(Error::Invalid(_))
        ));
    });
}

#[test]
fn first_calls_may_come_from_many_threads_and_again_after_tear_down() {
    Driver::Pocl.run(|| {
        for _ in 0..2 {
            thread::scope(|scope| {
                for _ in 0..4 {
                    scope.spawn(|| {
                        let queue = Queue::new(&context()).unwrap();
                        assert_eq!(
                            double(&queue, &mut scale_kernel(queue.context()), 2),
                            DOUBLED
                        );
                    });
                }
            });
        }
    });
}

#[test]
fn threads_may_share_a_queue_and_a_program() {
    fn shareable<T: Send + Sync>() {}
    shareable::<(
        Buffer<f32>,
        Mapped<f32>,
        MappedMut<f32>,
        Kernel,
        Event,
        Arg,
        Cache,
        Error,
    )>();
    Driver::Pocl.run(|| {
        let queue = Queue::new(&context()).unwrap();
        let program = Program::build(queue.context(), SCALE, "").unwrap();
        thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    let mut kernel = program.kernel("scale").unwrap();
                    for _ in 0..50 {
                        assert_eq!(double(&queue, &mut kernel, 2), DOUBLED);
                    }
                });
            }
        });
    });
}

struct CountingAllocator;

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

// SAFETY: the system's allocator does the work.
unsafe impl GlobalAlloc for CountingAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promises are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises are the same.
        unsafe { System.dealloc(memory, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

#[test]
fn a_launch_allocates_nothing() {
    Driver::Pocl.run(|| {
        let queue = Queue::new(&context()).unwrap();
        let mut kernel = scale_kernel(queue.context());
        let buffer = Buffer::<f32>::new(queue.context(), 4).unwrap();
        let args = [Arg::Mem(buffer.mem()), Arg::F32(2.0)];
        let before = ALLOCATIONS.get();
        // SAFETY: the types match, and there is one work-item to an element.
        unsafe { queue.launch(&mut kernel, &args, &[4], Some(&[2])) }.unwrap();
        assert_eq!(ALLOCATIONS.get(), before);
    });
}

/// Checks that a kernel with this body fails a test under Oclgrind.
fn oclgrind_objects_to(body: &str, complaint: &str) {
    let outcome = catch_unwind(|| {
        Driver::Oclgrind.run(|| {
            let queue = Queue::new(&context()).unwrap();
            let source = format!("__kernel void k(__global float *x, float a) {{ {body} }}");
            let program = Program::build(queue.context(), &source, "").unwrap();
            double(&queue, &mut program.kernel("k").unwrap(), 2).unwrap();
        })
    });
    if !is_child() {
        let message = outcome.unwrap_err().downcast::<String>().unwrap();
        assert!(
            message.starts_with("Oclgrind found") && message.contains(complaint),
            "{message}"
        );
    }
}

#[test]
fn a_stray_access_fails_under_oclgrind() {
    oclgrind_objects_to("x[get_global_id(0) + 1] = a;", "Invalid write");
}

#[test]
fn a_race_fails_under_oclgrind() {
    oclgrind_objects_to("x[0] = get_global_id(0);", "data race");
}

#[test]
fn builds_for_binaries_never_share_a_folder_of_pocl_s_cache() {
    if anycl_testkit::is_child() {
        Program::build_for_binary(&context(), SCALE, "").unwrap();
        return;
    }
    let cache = tempfile::tempdir().unwrap();
    let mut variables = Driver::Pocl.env();
    variables.push(("POCL_CACHE_DIR".into(), cache.path().display().to_string()));
    for _ in 0..2 {
        anycl_testkit::assert_passed(&anycl_testkit::rerun(variables.clone()));
    }
    let inside = |folder: std::path::PathBuf| std::fs::read_dir(folder).into_iter().flatten();
    let outer = inside(cache.path().into()).map(|entry| entry.unwrap().path());
    assert_eq!(outer.flat_map(inside).count(), 2);
}
