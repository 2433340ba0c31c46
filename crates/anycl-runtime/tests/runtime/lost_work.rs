//! Work that the driver ends, and work on one queue that another must not overtake.

use anycl_runtime::*;
use anycl_testkit::{Driver, Faulty, LossSignal};

use crate::{DOUBLED, context, double, scale_kernel};

fn scale(queue: &Queue, kernel: &mut Kernel, buffer: &Buffer<f32>) -> Result<()> {
    let arguments = [Arg::Mem(buffer.mem()), Arg::F32(2.0)];
    // SAFETY: the types match, and there is one work-item to an element.
    unsafe { queue.launch(kernel, &arguments, &[buffer.len()], None) }
}

#[test]
fn every_wait_notices_a_dropped_launch_by_either_signal() {
    type Wait = fn(&Queue, &Buffer<f32>) -> Result<()>;
    let waits: [Wait; 6] = [
        |queue, _| queue.finish(),
        |queue, buffer| queue.read(buffer, 0, &mut [0.0]),
        |queue, buffer| queue.write(buffer, 0, &[0.0]),
        |queue, buffer| queue.map(buffer).map(drop),
        |queue, buffer| queue.map_mut(buffer).map(drop),
        |queue, _| queue.marker()?.wait(),
    ];
    for (signal, cause) in [
        (LossSignal::Event, "CL_OUT_OF_RESOURCES"),
        (LossSignal::Callback, "the GPU has hung"),
    ] {
        for (at, first) in waits.iter().enumerate() {
            let driver = Faulty::new().drop_launch_after("scale", 1, signal);
            driver.name(&format!("GPU {at}")).run(|| {
                let queue = Queue::new(&context()).unwrap();
                let mut kernel = scale_kernel(queue.context());
                assert_eq!(double(&queue, &mut kernel, 2), DOUBLED);
                let buffer = Buffer::new(queue.context(), 4).unwrap();
                scale(&queue, &mut kernel, &buffer).unwrap();
                let error = first(&queue, &buffer).unwrap_err().to_string();
                assert!(
                    error.contains("ended queued work") && error.contains(cause),
                    "{error}"
                );
                assert!(waits.iter().all(|wait| wait(&queue, &buffer).is_err()));
                scale(&queue, &mut kernel, &buffer).unwrap_err();

                let queue = Queue::new(&context()).unwrap();
                assert_eq!(
                    double(&queue, &mut scale_kernel(queue.context()), 2),
                    DOUBLED
                );
            });
        }
    }
}

#[test]
fn a_queue_that_never_waits_holds_few_events_and_still_notices() {
    let driver = Faulty::new().drop_launch_after("scale", 300, LossSignal::Event);
    driver.run(|| {
        let queue = Queue::new(&context()).unwrap();
        let (mut kernel, buffer) = (
            scale_kernel(queue.context()),
            Buffer::new(queue.context(), 4),
        );
        let buffer = buffer.unwrap();
        // Waiting through another handle keeps the device up to date, and tells `queue` nothing.
        // SAFETY: both handles are live.
        let other = unsafe { Queue::share(queue.context().device().raw(), queue.raw()) }.unwrap();
        let launched = (0..400).try_for_each(|_| {
            other.finish().unwrap();
            scale(&queue, &mut kernel, &buffer)
        });
        assert!(matches!(launched, Err(Error::Ended { .. })), "{launched:?}");
        let calls = driver.calls();
        assert!(calls.count("create event") - calls.count("release event") <= 32);
    });
}

#[test]
fn a_queue_that_waits_for_lost_work_fails_too() {
    let driver = Faulty::new().drop_launch_after("scale", 0, LossSignal::Event);
    driver.run(|| {
        let context = context();
        let [first, second, third] = [(); 3].map(|()| Queue::new(&context).unwrap());
        let buffer = Buffer::new(&context, 4).unwrap();
        scale(&first, &mut scale_kernel(&context), &buffer).unwrap();
        let done = first.marker().unwrap();
        first.flush().unwrap();
        second.wait_for(&[&done]).unwrap();
        assert!(matches!(second.finish(), Err(Error::Ended { .. })));
        assert_eq!(double(&third, &mut scale_kernel(&context), 2), DOUBLED);
    });
}

#[test]
fn a_report_that_comes_with_a_new_object_loses_no_work() {
    Faulty::new().report_error("a remark").run(|| {
        let queue = Queue::new(&context()).unwrap();
        assert_eq!(
            double(&queue, &mut scale_kernel(queue.context()), 2),
            DOUBLED
        );
    });
}

#[test]
fn a_second_queue_maps_a_buffer_only_after_its_fill_or_copy() {
    Driver::Pocl.run(|| {
        const LEN: usize = 1 << 24;
        let context = context();
        let [writer, reader] = [(); 2].map(|()| Queue::new(&context).unwrap());
        let [from, to] = [(); 2].map(|()| Buffer::<u32>::new(&context, LEN).unwrap());
        for value in 1..4 {
            writer.fill(&from, 0, LEN, value).unwrap();
            assert_eq!(reader.map(&from).unwrap()[LEN - 1], value);
            writer.copy(&from, &to).unwrap();
            reader.map_mut(&from).unwrap()[LEN - 1] = 0;
            assert_eq!(reader.map(&to).unwrap()[LEN - 1], value);
        }
    });
}
