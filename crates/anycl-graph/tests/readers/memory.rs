//! The memory that reading takes.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::fs;

use prost::Message;

use crate::build::{caffe_layer, of_weights, tensor};

thread_local! {
    /// The bytes that this thread holds, and the most that it has held.
    static HELD: Cell<(isize, isize)> = const { Cell::new((0, 0)) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn count(bytes: isize) {
    let (now, most) = HELD.get();
    HELD.set((now + bytes, most.max(now + bytes)));
}

// SAFETY: the system's allocator does all the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        count(-(layout.size() as isize));
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// The result of some work, and the most bytes that it held.
pub fn peak<T>(work: impl FnOnce() -> T) -> (T, isize) {
    HELD.set((0, 0));
    (work(), HELD.get().1)
}

#[test]
fn reading_holds_little_more_than_the_weights() {
    const COUNT: usize = 32;
    const BYTES: usize = 64 << 10;
    let each = |data_type, len: usize| {
        let weights = (0..COUNT).map(|at| {
            tensor(
                &at.to_string(),
                data_type,
                &[len as i64],
                |it| match data_type {
                    1 => it.float_data = vec![1.0; len],
                    10 => it.int32_data = vec![0xbc00; len],
                    _ => it.raw_data = Some(vec![at as u8; len].into()),
                },
            )
        });
        of_weights(Vec::from_iter(weights)).encode_to_vec()
    };
    let root = tempfile::tempdir().unwrap();
    let mut text = format!("input: 'x' input_shape {{ dim: [1, {}] }}", BYTES / 4);
    let mut blobs = Vec::new();
    for at in 0..COUNT {
        text += &format!("layer {{ name: '{at}' type: 'Bias' bottom: 'x' top: 'x' }}");
        blobs.extend(caffe_layer(&at.to_string(), &[&[BYTES as i64 / 4]], false));
    }
    fs::write(root.path().join("m.prototxt"), text).unwrap();
    for (name, bytes) in [
        ("floats.onnx", each(1, BYTES / 4)),
        ("halves.onnx", each(10, BYTES / 2)),
        ("raw.onnx", each(2, BYTES)),
        ("m.caffemodel", blobs),
    ] {
        let path = root.path().join(name);
        fs::write(&path, bytes).unwrap();
        let (mut graph, most) = peak(|| anycl_graph::read(&path, None).unwrap());
        assert!((most as usize) < COUNT * BYTES * 5 / 4, "{name}: {most}");
        let before = HELD.get().0;
        graph.constants.pop_first();
        assert!(
            before - HELD.get().0 >= BYTES as isize,
            "{name} shares memory"
        );
    }
}
