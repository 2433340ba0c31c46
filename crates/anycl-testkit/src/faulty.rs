//! Builds and steers the faulty driver in `faulty.c`.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{env, fs};

use tempfile::TempPath;

use crate::Driver;
use crate::child::{Env, is_child, run_labelled};
use crate::compile::over_pocl;

const SOURCE: &str = include_str!("faulty.c");
const LOG: &str = "FAULTY_LOG";

/// A driver that passes its work to PoCL, misbehaves as told, and logs its calls.
///
/// It is a real shared library with plain exports, like a phone's, compiled with `cc` on first
/// use. With no faults it is PoCL's device on a platform named `Faulty`.
///
/// ```no_run
/// use anycl_testkit::Faulty;
///
/// let driver = Faulty::new().gpu().cap_work_group(16).fail_builds("gemm_tiled");
/// driver.run(|| {
///     // Multiply something.
///     assert_eq!(driver.calls().count("build"), 3);
/// });
/// ```
///
/// For a program, a crash, or several children in turn, pass [`env`](Self::env) to
/// [`Command::envs`](std::process::Command::envs) or [`rerun`](crate::rerun), and then read [`calls`](Self::calls).
///
/// Faults that take a `needle` apply to every program whose source contains it, so `""` means all
/// of them. This driver's binaries carry their source, so launch faults survive a binary cache.
/// The program with which anycl probes a device is a build like any other; its kernel is
/// `anycl_probe`.
#[derive(Debug)]
pub struct Faulty {
    pub(crate) variables: Env,
    log: PathBuf,
    /// Deletes the log. A child writes to its parent's, and has none of its own.
    _owned_log: Option<TempPath>,
}

/// How a driver shows that it has ended a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LossSignal {
    /// The status of the launch's event is negative.
    Event,
    /// The context's callback is called.
    Callback,
}

impl Default for Faulty {
    fn default() -> Self {
        Self::new()
    }
}

impl Faulty {
    /// A driver with no faults yet, and an empty log.
    pub fn new() -> Self {
        let (log, owned) = match env::var_os(LOG).filter(|_| is_child()) {
            Some(inherited) => (inherited.into(), None),
            None => {
                let file = tempfile::NamedTempFile::new().expect("cannot make a log file");
                (file.path().to_owned(), Some(file.into_temp_path()))
            }
        };
        Self {
            variables: Env::new(),
            log,
            _owned_log: owned,
        }
    }

    fn set(mut self, name: &str, value: impl ToString) -> Self {
        self.variables
            .push((format!("FAULTY_{name}"), value.to_string()));
        self
    }

    /// Answers the `clGetDeviceInfo` query with this number with text.
    pub fn device_text(self, property: u32, text: &str) -> Self {
        self.set(&format!("INFO_{property:04X}"), format!("t{text}"))
    }

    /// Answers it with a `cl_uint` or `cl_bool`.
    pub fn device_u32(self, property: u32, value: u32) -> Self {
        self.set(&format!("INFO_{property:04X}"), format!("i{value}"))
    }

    /// Answers it with a `cl_ulong` or a bit field.
    pub fn device_u64(self, property: u32, value: u64) -> Self {
        self.set(&format!("INFO_{property:04X}"), format!("l{value}"))
    }

    /// Refuses it, with `CL_INVALID_VALUE`.
    pub fn device_unknown(self, property: u32) -> Self {
        self.set(&format!("INFO_{property:04X}"), "-")
    }

    /// Reports a GPU of no known maker. Its memory stays unified, and its local memory part of
    /// global memory.
    pub fn gpu(self) -> Self {
        self.device_u64(0x1000, 4).device_u32(0x1001, 0)
    }

    /// Reports a GPU with memory of its own and 48 KiB of dedicated local memory.
    pub fn discrete_gpu(self) -> Self {
        self.gpu()
            .device_u32(0x1035, 0)
            .device_u32(0x1022, 1)
            .device_u64(0x1023, 48 << 10)
    }

    /// Reports an accelerator.
    pub fn accelerator(self) -> Self {
        self.device_u64(0x1000, 8)
    }

    /// Reports this device name.
    pub fn name(self, name: &str) -> Self {
        self.device_text(0x102B, name)
    }

    /// Reports this platform name.
    pub fn platform_name(self, name: &str) -> Self {
        self.set("PLATFORM_NAME", name)
    }

    /// Reports these version texts, such as `OpenCL 1.1 X` and `OpenCL C 1.1`.
    pub fn versions(self, platform: &str, device: &str, c: &str) -> Self {
        self.set("PLATFORM_VERSION", platform)
            .device_text(0x102F, device)
            .device_text(0x103D, c)
    }

    /// Reports this driver version.
    pub fn driver_version(self, version: &str) -> Self {
        self.device_text(0x102D, version)
    }

    /// Reports this largest allocation, and refuses larger buffers.
    pub fn max_allocation(self, bytes: u64) -> Self {
        self.device_u64(0x1010, bytes)
    }

    /// Has no memory for a buffer of more than `bytes`, whatever it reports.
    pub fn fail_buffers_over(self, bytes: u64) -> Self {
        self.set("FAIL_BUFFERS_OVER", bytes)
    }

    /// Fails non-blocking reads and writes with `CL_OUT_OF_RESOURCES`, once `allowed` of them in
    /// the process have gone through. A read that fails leaves rubbish.
    pub fn fail_transfers_after(self, allowed: usize) -> Self {
        self.set("ALLOWED_TRANSFERS", allowed)
    }

    /// Hides `cl_khr_fp64`, and fails to build source that names a `double` type.
    pub fn hide_fp64(self) -> Self {
        self.set("HIDE_FP64", 1)
            .device_u32(0x100B, 0)
            .device_u32(0x103B, 0)
            .device_u64(0x1032, 0)
    }

    /// Lists the device, but fails `clCreateContext` with `CL_DEVICE_NOT_AVAILABLE`.
    pub fn fail_contexts(self) -> Self {
        self.set("FAIL_CONTEXTS", 1)
    }

    /// Calls each context's error callback with `message` when a queue is made in it.
    pub fn report_error(self, message: &str) -> Self {
        self.set("REPORT_ERROR", message)
    }

    /// Fails builds from source with `CL_BUILD_PROGRAM_FAILURE`.
    pub fn fail_builds(self, needle: &str) -> Self {
        self.set("FAIL_BUILDS", needle)
    }

    /// Gives this log, which may be empty, for builds that [`fail_builds`](Self::fail_builds)
    /// fails.
    pub fn build_log(self, log: &str) -> Self {
        self.set("BUILD_LOG", log)
    }

    /// Stops each build, with a line `hold` in the log, until [`resume_build`](Self::resume_build)
    /// lets it go on.
    pub fn hold_builds(self, needle: &str) -> Self {
        self.set("HOLD_BUILDS", needle)
    }

    /// Lets one build go on that is held now, or the next one that will be.
    pub fn resume_build(&self) {
        fs::write(format!("{}.resume", self.log.display()), "").expect("cannot resume a build");
    }

    /// Also logs `argument` for each one that is set, `flush`, and `wait` for each call that blocks.
    pub fn log_details(self) -> Self {
        self.set("LOG_DETAILS", 1)
    }

    /// Refuses every binary with `CL_INVALID_BINARY`.
    pub fn reject_binaries(self) -> Self {
        self.set("REJECT_BINARIES", 1)
    }

    /// Replaces every `from` in a source with `to` before building it, to make a kernel wrong,
    /// hang or crash. Needles still match the original.
    pub fn replace(self, from: &str, to: &str) -> Self {
        assert!(!from.is_empty(), "there is nothing to replace");
        self.set("REPLACE_FROM", from).set("REPLACE_TO", to)
    }

    /// Limits [`replace`](Self::replace) to some programs.
    pub fn replace_only_in(self, needle: &str) -> Self {
        self.set("REPLACE_ONLY_IN", needle)
    }

    /// Reports at most `size` for `CL_KERNEL_WORK_GROUP_SIZE`, and fails launches of larger
    /// work-groups with `CL_INVALID_WORK_GROUP_SIZE` (-54). The device's own limit is unchanged.
    pub fn cap_work_group(self, size: usize) -> Self {
        self.set("CAP_WORK_GROUP", size)
    }

    /// Fails launches with `CL_OUT_OF_RESOURCES` (-5).
    pub fn fail_launches(self, needle: &str) -> Self {
        self.fail_launches_after(needle, 0)
    }

    /// The same, once `allowed` matching launches in the process have gone through.
    pub fn fail_launches_after(self, needle: &str, allowed: usize) -> Self {
        self.set("FAIL_LAUNCHES", needle)
            .set("ALLOWED_LAUNCHES", allowed)
    }

    /// Drops one launch as a watchdog does, once `allowed` matching launches in the process have
    /// gone through. Every call still returns success, and only `signal` shows the loss. The log
    /// gets a line `drop`.
    pub fn drop_launch_after(self, needle: &str, allowed: usize, signal: LossSignal) -> Self {
        self.set("DROP_LAUNCH", needle)
            .set("LAUNCHES_BEFORE_DROP", allowed)
            .set("DROP_SIGNAL", format!("{signal:?}"))
    }

    /// The event of a dropped launch fails only once the queue has reached it, and so does the event
    /// of a launch that has it in its wait list.
    pub fn fail_late(self) -> Self {
        self.set("FAIL_LATE", 1)
    }

    /// Aborts the process at a launch.
    pub fn abort_on_launch(self, needle: &str) -> Self {
        self.set("ABORT_ON_LAUNCH", needle)
    }

    /// Lists the real PoCL as well, after this driver, so that there is a device to fall back on.
    pub fn beside_pocl(mut self) -> Self {
        let both = format!("{}:{}", Self::library().display(), Driver::Pocl.library());
        self.variables.push(("ANYCL_DRIVER".to_owned(), both));
        self
    }

    /// The variables under which a process sees this driver. The log lasts as long as `self`.
    pub fn env(&self) -> Env {
        let mut variables = vec![
            (
                "ANYCL_DRIVER".to_owned(),
                Self::library().display().to_string(),
            ),
            ("ANYCL_DEVICE".to_owned(), String::new()),
            (LOG.to_owned(), self.log.display().to_string()),
        ];
        variables.extend_from_slice(&self.variables);
        variables
    }

    /// Runs `body` in a child process that sees this driver, and panics if it fails. A test may do
    /// this once for each set of faults; the code around the call runs in the parent and in every
    /// child.
    #[track_caller]
    pub fn run(&self, body: impl FnOnce()) {
        run_labelled(&format!("Faulty {:?}", self.variables), self.env(), body);
    }

    /// The calls so far, from every process that used this driver. It works in a child too.
    pub fn calls(&self) -> Calls {
        let text = fs::read_to_string(&self.log).expect("cannot read the faulty driver's log");
        Calls(text.lines().map(str::to_owned).collect())
    }

    /// Empties the log.
    pub fn clear_calls(&self) {
        fs::write(&self.log, "").expect("cannot empty the faulty driver's log");
    }

    /// The path of the shared library.
    ///
    /// # Panics
    /// If PoCL or `cc` is not installed.
    pub fn library() -> &'static Path {
        static LIBRARY: OnceLock<PathBuf> = OnceLock::new();
        LIBRARY.get_or_init(|| over_pocl("faulty", SOURCE))
    }
}

/// The log of a [`Faulty`] driver, one call to a line.
///
/// | Line | Logged when |
/// |---|---|
/// | `build` | A build from source is tried |
/// | `load` | A binary is offered |
/// | `binary` | A binary is fetched |
/// | `launch NAME` | A launch is tried |
/// | `read`, `write`, and `overlapped` after it if another queue has not finished a launch | A non-blocking transfer is tried |
/// | `create buffer BYTES`, and `host` after it for `CL_MEM_ALLOC_HOST_PTR` | A buffer is made |
/// | `create KIND` | A `context`, `queue`, `program`, `kernel` or `event` is made |
/// | `release KIND` | One of those is released, or a `buffer BYTES` |
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Calls(pub Vec<String>);

impl Calls {
    /// How many lines start with these whole words, such as `build` or `release buffer`.
    pub fn count(&self, words: &str) -> usize {
        self.after(words).count()
    }

    /// How many objects were made, apart from events. Each queued command has one of those, by which
    /// a wait learns whether it succeeded.
    pub fn objects_made(&self) -> usize {
        self.count("create") - self.count("create event")
    }

    /// How many events were made and not released.
    pub fn events_held(&self) -> isize {
        self.count("create event") as isize - self.count("release event") as isize
    }

    /// The size in bytes of each buffer made, in order.
    pub fn buffer_sizes(&self) -> Vec<u64> {
        let size = |rest: &str| rest.split(' ').next()?.parse().ok();
        self.after("create buffer")
            .map(|rest| size(rest).expect("a size in the log"))
            .collect()
    }

    /// The most bytes that were in buffers at once.
    pub fn peak_buffer_bytes(&self) -> u64 {
        let (mut held, mut peak) = (0, 0);
        for line in &self.0 {
            let size = |word: &str| word.parse::<u64>().expect("a size in the log");
            match line.split(' ').collect::<Vec<_>>()[..] {
                ["create", "buffer", bytes, ..] => held += size(bytes),
                ["release", "buffer", bytes] => held -= size(bytes),
                _ => {}
            }
            peak = peak.max(held);
        }
        peak
    }

    /// The kernel of each launch tried, in order.
    pub fn launches(&self) -> Vec<&str> {
        self.after("launch").collect()
    }

    fn after<'a>(&'a self, words: &str) -> impl Iterator<Item = &'a str> {
        self.0
            .iter()
            .filter_map(move |line| match line.strip_prefix(words)? {
                "" => Some(""),
                rest => rest.strip_prefix(' '),
            })
    }
}
