//! Builds and steers the driver in `failing.c`.

use std::ffi::{CStr, c_char};
use std::path::PathBuf;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI64, AtomicPtr};

use crate::Faulty;
use crate::child::run_labelled;
use crate::compile::library;

/// A layer over a [`Faulty`] driver. It fails calls by their number, whichever function they are
/// of, and counts the objects that its caller holds.
#[repr(C)]
#[derive(Debug)]
pub struct Failing {
    calls: AtomicI64,
    first: AtomicI64,
    end: AtomicI64,
    status: AtomicI64,
    held: [AtomicI64; 8],
    failed: AtomicPtr<c_char>,
}

/// Which calls fail, and how.
#[derive(Clone, Copy, Debug)]
pub struct Outage {
    /// The number of calls that go through first.
    pub after: u32,
    /// Whether every later call fails too.
    pub lasting: bool,
    /// What they return.
    pub status: i32,
}

/// The objects that were made and not yet released.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Held {
    pub contexts: i64,
    pub queues: i64,
    pub buffers: i64,
    pub programs: i64,
    pub kernels: i64,
    pub events: i64,
    pub mappings: i64,
    pub buffer_bytes: i64,
}

impl Failing {
    /// Runs `body` in a child process that sees this layer over `driver`, which then logs nothing.
    #[track_caller]
    pub fn over(driver: &Faulty, body: impl FnOnce(&Self)) {
        Self::run(driver, &[], body);
    }

    /// The same for a test that opens thousands of engines, and builds on one thread at a time.
    /// Each source is then compiled only once, whatever its options.
    #[track_caller]
    pub fn reusing_builds(driver: &Faulty, body: impl FnOnce(&Self)) {
        Self::run(driver, &[("FAILING_REUSE", "1")], body);
    }

    #[track_caller]
    fn run(driver: &Faulty, more: &[(&str, &str)], body: impl FnOnce(&Self)) {
        let (path, mut variables) = (Self::library(), driver.env());
        let own = [("ANYCL_DRIVER", path.to_str().unwrap()), ("FAULTY_LOG", "")];
        let own = own.iter().chain(more);
        variables.extend(own.map(|&(name, value)| (name.to_owned(), value.to_owned())));
        let label = format!("Failing {:?}", driver.variables);
        run_labelled(&label, variables, || {
            // SAFETY: the library has no initialisers, and its state has this type's layout. It
            // stays loaded while the state is in use.
            unsafe {
                let library = libloading::Library::new(&path).unwrap();
                body(&**library.get::<*const Self>(b"failing_state").unwrap());
            }
        });
    }

    fn library() -> PathBuf {
        let next = format!("-DNEXT_LIBRARY={:?}", Faulty::library());
        library("failing", include_str!("failing.c"), &[next])
    }

    /// Runs `work` with an outage. Also gives the first function that failed, unless there were too
    /// few calls.
    pub fn during<T>(&self, outage: Outage, work: impl FnOnce() -> T) -> (T, Option<&str>) {
        let first = i64::from(outage.after);
        let end = if outage.lasting { i64::MAX } else { first + 1 };
        self.calls.store(0, SeqCst);
        self.first.store(first, SeqCst);
        self.status.store(outage.status.into(), SeqCst);
        self.end.store(end, SeqCst);
        let result = work();
        self.end.store(0, SeqCst);
        let name = self.failed.swap(std::ptr::null_mut(), SeqCst);
        // SAFETY: it is null, or a function's name inside the library.
        let name = (!name.is_null()).then(|| unsafe { CStr::from_ptr(name) });
        (result, name.and_then(|name| name.to_str().ok()))
    }

    /// What the process holds now.
    pub fn held(&self) -> Held {
        let held = |kind: usize| self.held[kind].load(SeqCst);
        Held {
            contexts: held(0),
            queues: held(1),
            buffers: held(2),
            programs: held(3),
            kernels: held(4),
            events: held(5),
            mappings: held(6),
            buffer_bytes: held(7),
        }
    }
}
