//! Many mixed calls from many threads leave no more memory or objects than a few do.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicIsize, AtomicU64};
use std::{fs, thread};

use anycl::Engine;
use anycl_testkit::{Failing, Faulty, Held, stress};

use crate::jobs::{JOBS, SIZES};

const THREADS: u64 = 8;
const CONTEXTS: usize = 3;
const ROUNDS: u64 = 10;
/// One job in so many runs on an engine of its own, or builds a program. Both are slow.
const SELDOM: u32 = 60;
/// What the heap may gain: less than one byte for each call.
const HEAP_SLACK: isize = 4 << 10;
/// What the process may gain after the first rounds, in which `malloc`'s arenas fill.
const RESIDENT_SLACK: u64 = 32 << 20;

static HEAP: AtomicIsize = AtomicIsize::new(0);

struct Counted;

#[global_allocator]
static ALLOCATOR: Counted = Counted;

// SAFETY: the system's allocator does the work.
unsafe impl GlobalAlloc for Counted {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        HEAP.fetch_add(layout.size() as isize, Relaxed);
        // SAFETY: as the caller promises.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        HEAP.fetch_sub(layout.size() as isize, Relaxed);
        // SAFETY: as the caller promises.
        unsafe { System.dealloc(start, layout) }
    }
}

/// The process's memory that no file backs, with the driver's.
fn resident() -> u64 {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let mut words = status
        .split_whitespace()
        .skip_while(|word| *word != "RssAnon:");
    words.nth(1).unwrap().parse::<u64>().unwrap() << 10
}

fn open() -> Engine {
    Engine::builder().device("0").build().unwrap()
}

/// Runs random jobs on every thread, until they have made `count` calls. Gives the number made.
fn round(engines: &[Engine], number: u64, count: u64) -> u64 {
    let calls = &AtomicU64::new(0);
    let work = |thread| {
        let mut rng = stress::rng(number * THREADS + thread);
        while calls.load(Relaxed) < count {
            let ((name, job), size) = (rng.choice(JOBS).unwrap(), rng.usize(SIZES));
            let made = match (name, rng.u32(..SELDOM) == 0) {
                ("OpenCL C", false) => continue,
                ("transfers" | "gemm", true) => job(&open(), size),
                _ => job(rng.choice(engines).unwrap(), size),
            };
            calls.fetch_add(made.unwrap(), Relaxed);
        }
    };
    thread::scope(|scope| {
        let threads = Vec::from_iter((0..THREADS).map(|thread| scope.spawn(move || work(thread))));
        threads
            .into_iter()
            .for_each(|thread| thread.join().unwrap());
    });
    calls.load(Relaxed)
}

/// Gives an engine every plan, and its largest buffers.
fn fill(engine: &Engine) {
    for (name, job) in JOBS {
        let mut sizes = SIZES
            .rev()
            .take(if name == "OpenCL C" { 1 } else { SIZES.len() });
        sizes
            .try_for_each(|size| job(engine, size).map(drop))
            .unwrap();
    }
    engine.finish().unwrap();
}

#[test]
fn memory_and_objects_stay_flat() {
    Failing::over(&Faulty::new().device_u32(0x1002, 64), |driver| {
        let engines = [(); CONTEXTS].map(|()| open());
        engines.iter().for_each(fill);
        let (count, mut calls, mut samples) = (
            stress::count(10_000),
            0,
            Vec::with_capacity(ROUNDS as usize),
        );
        for number in 0..ROUNDS {
            calls += round(&engines, number, count.div_ceil(ROUNDS));
            // Of two products on the host at once, either may leave its buffers to the engine.
            for engine in &engines {
                JOBS[3].1(engine, SIZES.end - 1).unwrap();
            }
            samples.push((driver.held(), HEAP.load(Relaxed), resident()));
        }
        let ((held, heap, early), (_, last_heap, last)) = (samples[2], samples[samples.len() - 1]);
        stress::report(format_args!(
            "{calls} calls: heap {heap} to {last_heap} bytes, resident {} to {} KiB, {held:?}",
            early >> 10,
            last >> 10
        ));
        assert_eq!(held.contexts, CONTEXTS as i64);
        for &(now, now_heap, now_resident) in &samples[2..] {
            let objects = |held| Held {
                buffer_bytes: 0,
                ..held
            };
            assert_eq!(objects(now), objects(held), "{samples:#?}");
            assert!(now.buffer_bytes <= 2 * held.buffer_bytes, "{samples:#?}");
            assert!(now_heap <= heap + HEAP_SLACK, "{samples:#?}");
            assert!(now_resident <= early + RESIDENT_SLACK, "{samples:#?}");
        }
        drop(engines);
        assert_eq!(driver.held(), Held::default());
    });
}
