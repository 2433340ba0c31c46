//! Uneven work-groups, and suggested local sizes.

use anycl_testkit::Driver;

use crate::rig::*;

/// Each kernel adds to the cell of its own work-item, so a cell shows how often that ran. None
/// checks its id against a count, as many of OpenCL-caffe's do not.
const KERNELS: &str = "
    #define ID(d) (int)get_global_id(d)
    #define CELL x[(ID(2) * 8 + ID(1)) * 16 + ID(0)]
    int whole(int d) { return get_global_size(d) + 100 * get_global_offset(d); }
    kernel void ids(global int *x) { CELL += 1; }
    kernel void sizes(global int *x) { CELL += whole(0) + 1000 * whole(1); }
    kernel void reversed(global int *x) {
        local int ids[4];
        ids[get_local_id(0)] = ID(0);
        barrier(CLK_LOCAL_MEM_FENCE);
        CELL += 1 + ids[get_local_size(0) - 1 - get_local_id(0)];
    }
    kernel void groups(global int *x) { CELL += 1 + get_group_id(0) + 10 * get_num_groups(0); }
    kernel __attribute__((reqd_work_group_size(4, 1, 1))) void fixed(global int *x) { CELL += 1; }";

const CELLS: usize = 16 * 8 * 4;

/// Launches a kernel, and gives the status and the cells.
fn launch(cl: &Cl, kernel: KernelId, [offset, global, local]: [&[usize]; 3]) -> (Status, Vec<i32>) {
    let cells = cl.buffer(&[0; 4 * CELLS]);
    cl.set(kernel, 0, cells).check().unwrap();
    let offset = offset.first().map_or(null(), |_| offset.as_ptr());
    let (count, global, local) = (global.len() as u32, global.as_ptr(), local.as_ptr());
    let event = enqueue!(cl.clEnqueueNDRangeKernel(cl.queue, kernel, count, offset, global, local));
    let kind = event.and_then(|event| cl.about(event).scalar::<u32>(CL_EVENT_COMMAND_TYPE));
    assert!(kind.is_err() || kind == Ok(CL_COMMAND_NDRANGE_KERNEL));
    (kind.err().unwrap_or(Status::SUCCESS), cl.ints(cells))
}

/// A launch after which the cells in a box hold `value` of their first id, and the others zero.
fn ran(ids: [std::ops::Range<usize>; 3], value: impl Fn(i32) -> i32) -> (Status, Vec<i32>) {
    let cell = |at: usize| {
        let id = [at % 16, at / 16 % 8, at / 128];
        let is_inside = ids.iter().zip(id).all(|(range, id)| range.contains(&id));
        if is_inside { value(id[0] as i32) } else { 0 }
    };
    (Status::SUCCESS, (0..CELLS).map(cell).collect())
}

fn refused() -> (Status, Vec<i32>) {
    (Status::INVALID_WORK_GROUP_SIZE, vec![0; CELLS])
}

#[test]
fn uneven_groups_are_right_or_refused_with_a_reason() {
    let drivers = [Driver::Mask, Driver::Oclgrind, Driver::Clover];
    let logs = on_each(&drivers, &[("ANYCL_LOG", "warn")], |cl| {
        let program = cl.built(KERNELS, "-x clc++ ");
        let run = |name, range| launch(cl, cl.kernel(program, name).unwrap(), range);
        assert_eq!(
            run("ids", [&[], &[9], &[4]]),
            ran([0..9, 0..1, 0..1], |_| 1)
        );
        assert_eq!(
            run("ids", [&[1, 2, 1], &[5, 3, 3], &[4, 2, 2]]),
            ran([1..6, 2..5, 1..4], |_| 1)
        );
        assert_eq!(
            run("sizes", [&[2, 0], &[7, 5], &[4, 2]]),
            ran([2..9, 0..5, 0..1], |_| 5207)
        );
        let mirror = |id| 1 + [4, 3, 2, 1, 8, 7, 6, 5, 10, 9][id as usize - 1];
        assert_eq!(
            run("reversed", [&[1], &[10], &[4]]),
            ran([1..11, 0..1, 0..1], mirror)
        );
        assert_eq!(
            run("groups", [&[], &[3], &[4]]),
            ran([0..3, 0..1, 0..1], |_| 11)
        );
        assert_eq!(run("groups", [&[], &[10], &[4]]), refused());
        assert_eq!(run("fixed", [&[], &[10], &[4]]), refused());
        assert_ne!(run("ids", [&[], &[10], &[1 << 20]]).0, Status::SUCCESS);
        let plain = cl.kernel(cl.built(KERNELS, ""), "ids").unwrap();
        assert_eq!(launch(cl, plain, [&[], &[10], &[4]]), refused());
    });
    for log in logs {
        for (kernel, reason) in [
            ("groups", "get_num_groups"),
            ("fixed", "reqd_work_group_size"),
            ("ids", "a group of this kernel may have"),
            ("ids", "-x clc++"),
        ] {
            let start = format!("the launch of {kernel} with global size [10]");
            let tells = |line: &str| line.contains(&start) && line.contains(reason);
            assert!(log.lines().any(tells), "{reason}: {log}");
        }
        assert!(!log.contains("\tKernel: "), "Oclgrind found a fault: {log}");
    }
}

#[test]
fn a_reported_2_0_has_uneven_groups_unless_the_program_declines_them() {
    let drivers = [Driver::Mask, Driver::Oclgrind];
    on_each(&drivers, &[("ANYCL_REPORT_VERSION", "2.0")], |cl| {
        let run = |options| {
            let kernel = cl.kernel(cl.built(KERNELS, options), "sizes").unwrap();
            launch(cl, kernel, [&[], &[7], &[4]])
        };
        for options in ["", "-cl-std=CL2.0"] {
            assert_eq!(run(options), ran([0..7, 0..1, 0..1], |_| 1007));
        }
        assert_eq!(run("-cl-uniform-work-group-size"), refused());
    });
}

#[test]
fn every_part_of_a_launch_waits_and_is_waited_for() {
    on(Driver::Mask, |cl| {
        let kernel = cl.kernel(cl.built(KERNELS, "-x clc++"), "ids").unwrap();
        let bits = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
        let queue = make!(cl.clCreateCommandQueue(cl.context, cl.device, bits)).unwrap();
        let (cells, gate) = (
            cl.buffer(&[0; 4 * 16]),
            make!(cl.clCreateUserEvent(cl.context)).unwrap(),
        );
        cl.set(kernel, 0, cells).check().unwrap();
        let fill = enqueue!(
            cl.clEnqueueFillBuffer(queue, cells, (&5 as *const i32).cast(), 4, 0, 64),
            after = [gate]
        );
        let done = enqueue!(
            cl.clEnqueueNDRangeKernel(queue, kernel, 1, null(), &13, &8),
            after = [fill.unwrap()]
        );
        call!(cl.clSetUserEventStatus(gate, CL_COMPLETE))
            .check()
            .unwrap();
        call!(cl.clWaitForEvents(1, &done.unwrap()))
            .check()
            .unwrap();
        assert_eq!(cl.ints(cells), [&[6; 13][..], &[5; 3]].concat());
    });
}

/// OpenCL-caffe takes the first GPU that has its own memory, builds all its templates with
/// `-x clc++`, and launches one work-item for each element in groups of 256.
#[test]
fn a_program_in_the_manner_of_opencl_caffe_runs() {
    let text = "#pragma OPENCL EXTENSION cl_amd_printf : enable
        template <class T> __kernel void scale(const int n, const T alpha, T *y) {
            for (int i = get_global_id(0); i < n; i += get_global_size(0)) y[i] *= alpha;
        }
        template <class T> __kernel void count(const int n, const T step, T *y) {
            y[get_global_id(0)] += step * get_global_id(0);
        }
        template <class T> __kernel void total(__global T *y, __local T *part) {
            part[get_global_id(0)] = y[get_global_id(0)];
            barrier(CLK_LOCAL_MEM_FENCE);
            y[0] = part[0];
        }
        template __attribute__((mangled_name(scale_int))) __kernel void scale(int, int, int *);
        template __attribute__((mangled_name(count_int))) __kernel void count(int, int, int *);
        template __attribute__((mangled_name(total_int)))
        __kernel void total(__global int *, __local int *);";
    on_each(&[Driver::Pocl], &[("ANYCL_REPORT_TYPE", "gpu")], |cl| {
        let mut gpu = DeviceId::NULL;
        call!(cl.clGetDeviceIDs(cl.platform, CL_DEVICE_TYPE_GPU, 1, &raw mut gpu, null_mut()))
            .check()
            .unwrap();
        assert_eq!(
            cl.about(gpu).scalar(CL_DEVICE_HOST_UNIFIED_MEMORY),
            Ok(CL_FALSE)
        );
        let program = cl.built(text, "-x clc++ ");
        for n in [1000, 1009, 20] {
            let y = cl.buffer(&[0; 4 * 1024]);
            for (name, factor) in [("count_int", 2), ("scale_int", 3)] {
                let kernel = cl.kernel(program, name).unwrap();
                let set = [
                    cl.set(kernel, 0, n),
                    cl.set(kernel, 1, factor),
                    cl.set(kernel, 2, y),
                ];
                assert_eq!(set, [Status::SUCCESS; 3]);
                let global = n as usize;
                call!(cl.clEnqueueNDRangeKernel(
                    cl.queue,
                    kernel,
                    1,
                    null(),
                    &global,
                    &256,
                    0,
                    null(),
                    null_mut()
                ))
                .check()
                .unwrap();
            }
            let expected = (0..1024).map(|i| if i < n { 6 * i } else { 0 });
            assert_eq!(cl.ints(y), Vec::from_iter(expected));
        }
    });
}

#[test]
fn a_suggested_local_size_can_be_launched() {
    on_each(&[Driver::Mask, Driver::Pocl], &[], |cl| {
        let program = cl.built(KERNELS, "");
        let [ids, fixed] = ["ids", "fixed"].map(|name| cl.kernel(program, name).unwrap());
        let suggest = |queue, kernel, global: &[usize]| {
            let (count, mut local) = (global.len() as u32, vec![0; global.len()]);
            let (global, out) = (global.as_ptr(), local.as_mut_ptr());
            let status = call!(cl.clGetKernelSuggestedLocalWorkSize(
                queue,
                kernel,
                count,
                null(),
                global,
                out
            ));
            status.check().map(|()| local)
        };
        assert_eq!(suggest(cl.queue, ids, &[1000]), Ok(vec![250]));
        assert_eq!(suggest(cl.queue, fixed, &[16, 3]), Ok(vec![4, 1]));
        let local = suggest(cl.queue, ids, &[15, 8, 4]).unwrap();
        assert_eq!(
            launch(cl, ids, [&[], &[15, 8, 4], &local]),
            ran([0..15, 0..8, 0..4], |_| 1)
        );

        let foreign = make!(cl.clCreateCommandQueue(cl.new_context(), cl.device, 0)).unwrap();
        assert_eq!(suggest(foreign, ids, &[8]), Err(Status::INVALID_CONTEXT));
        assert_eq!(
            suggest(cl.queue, KernelId::NULL, &[8]),
            Err(Status::INVALID_KERNEL)
        );
        assert_eq!(
            suggest(cl.queue, ids, &[1; 4]),
            Err(Status::INVALID_WORK_DIMENSION)
        );
        assert_eq!(
            suggest(cl.queue, ids, &[8, 0]),
            Err(Status::INVALID_GLOBAL_WORK_SIZE)
        );
    });
}
