//! What loading drivers must not do to a process, and drivers that fail as they load.

use std::path::{Path, PathBuf};
use std::process::Output;
use std::time::{Duration, SystemTime};
use std::{env, fs, thread};

use anycl_runtime::{FailedLoad, LoadFault, Program, Settings, discover};
use anycl_testkit::{Driver, FakeRoot, assert_passed, is_child, rerun};

use crate::context;

/// The lines that list the signals which are blocked, ignored and caught.
fn signal_masks() -> Vec<String> {
    let status = fs::read_to_string("/proc/thread-self/status").unwrap();
    let is_mask = |line: &&str| {
        ["SigBlk", "SigIgn", "SigCgt"]
            .iter()
            .any(|it| line.starts_with(it))
    };
    Vec::from_iter(status.lines().filter(is_mask).map(String::from))
}

#[test]
fn drivers_and_their_compilers_take_no_signal() {
    for driver in [Driver::Pocl, Driver::Clover, Driver::Rusticl] {
        driver.run(|| {
            let before = signal_masks();
            let source = "__kernel void anycl_one(__global int *x) { x[0] = 1; }";
            let program = Program::build(&context(), source, "").unwrap();
            program.kernel("anycl_one").unwrap();
            assert_eq!((before.len(), signal_masks()), (3, before));
        });
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_kernel_may_divide_by_zero_and_the_program_may_not() {
    use std::os::unix::process::ExitStatusExt;

    use anycl_runtime::{Arg, Buffer, Queue};

    if !is_child() {
        let output = rerun(Driver::Pocl.env());
        assert!(String::from_utf8_lossy(&output.stdout).contains("the kernel ran"));
        const SIGFPE: i32 = 8;
        return assert_eq!(output.status.signal(), Some(SIGFPE));
    }
    let (context, mut values) = (context(), [7, 0, 0]);
    let source = "__kernel void f(__global int *x) { x[0] /= x[1]; x[2] = 1; }";
    let program = Program::build(&context, source, "").unwrap();
    let (queue, buffer) = (
        Queue::new(&context).unwrap(),
        Buffer::new(&context, 3).unwrap(),
    );
    queue.write(&buffer, 0, &values).unwrap();
    let mut kernel = program.kernel("f").unwrap();
    // SAFETY: the kernel takes one buffer of three integers.
    unsafe { queue.launch(&mut kernel, &[Arg::Mem(buffer.mem())], &[1], None) }.unwrap();
    queue.read(&buffer, 0, &mut values).unwrap();
    assert_eq!(values[2], 1);
    println!("the kernel ran");
    // SAFETY: it changes only the registers that are named.
    unsafe { std::arch::asm!("div {:e}", in(reg) 0, inout("eax") 7 => _, inout("edx") 0 => _) };
}

/// A driver that crashes, or waits until a file is gone, as `MOOD` says.
const MOODY: &str = r#"#include <stdlib.h>
    #include <unistd.h>
    __attribute__((constructor)) static void start(void) {
        const char *mood = getenv("MOOD");
        if (*mood == 'c') abort();
        if (*mood == '/') for (creat(mood, 0600); !access(mood, F_OK);) usleep(1000);
    }"#;

/// That driver, beside PoCL.
struct Machine(FakeRoot);

impl Machine {
    fn new() -> Self {
        let machine = Self(FakeRoot::new());
        machine.update();
        machine
    }

    fn update(&self) {
        self.0.compile("/moody.so", MOODY, &["-includefcntl.h"]);
    }

    fn run(&self, mood: impl AsRef<Path>) -> Output {
        let drivers = [self.0.path("/moody.so"), Driver::Pocl.library().into()];
        rerun([
            ("ANYCL_DRIVER", env::join_paths(drivers).unwrap()),
            ("ANYCL_CACHE_DIR", self.0.path("/cache").into()),
            ("MOOD", mood.as_ref().into()),
        ])
    }

    /// Checks what comes of the moody driver in a process that must live.
    #[track_caller]
    fn assert_says(&self, mood: &str, words: &str) {
        let output = self.run(mood);
        assert_passed(&output);
        let said = String::from_utf8_lossy(&output.stdout);
        assert!(said.contains(words), "no {words:?} in {said}");
    }

    fn records(&self) -> Vec<PathBuf> {
        let files = fs::read_dir(self.0.path("/cache")).unwrap();
        files.map(|file| file.unwrap().path()).collect()
    }

    fn let_minutes_pass(&self, minutes: u64) {
        for file in self.records().iter().map(|it| fs::File::open(it).unwrap()) {
            let time: SystemTime = file.metadata().unwrap().modified().unwrap();
            (file.set_modified(time - Duration::from_secs(60 * minutes))).unwrap();
        }
    }
}

fn report_first_driver() {
    assert_eq!(discover().devices.len(), 1);
    println!("{}", discover().attempts[0]);
}

const LOADED: &str = "is not an OpenCL library";
const UNFINISHED: &str = "is passed over: its last load never ended";

#[test]
fn a_driver_whose_last_load_never_ended_is_passed_over() {
    if is_child() {
        return report_first_driver();
    }
    let machine = Machine::new();
    assert!(!machine.run("crash").status.success());
    machine.assert_says("crash", UNFINISHED);
    // The process may have been killed through no fault of the driver's.
    machine.let_minutes_pass(11);
    machine.assert_says("sound", LOADED);
    assert_eq!(machine.records().len(), 0);

    for _ in 0..2 {
        assert!(!machine.run("crash").status.success());
        machine.let_minutes_pass(1000);
    }
    machine.assert_says("crash", UNFINISHED);
    machine.update();
    machine.assert_says("sound", LOADED);
}

#[test]
fn a_load_in_another_process_counts_only_once_it_is_overdue() {
    if is_child() {
        return report_first_driver();
    }
    let (machine, test) = (Machine::new(), thread::current());
    let waiting = machine.0.path("/waiting");
    thread::scope(|scope| {
        // `rerun` takes the test's name from the thread.
        let named = thread::Builder::new().name(test.name().unwrap().into());
        let slow = named.spawn_scoped(scope, || machine.run(&waiting)).unwrap();
        while !waiting.exists() && !slow.is_finished() {
            thread::sleep(Duration::from_millis(5));
        }
        let outcomes = [0, 1].map(|minutes| {
            machine.let_minutes_pass(minutes);
            String::from_utf8(machine.run("sound").stdout).unwrap()
        });
        fs::remove_file(&waiting).unwrap();
        assert!(
            outcomes[0].contains(LOADED) && outcomes[1].contains(UNFINISHED),
            "{outcomes:?}"
        );
    });
    machine.assert_says("sound", LOADED);
}

#[test]
fn a_driver_that_is_known_to_be_bad_is_passed_over() {
    if is_child() {
        return report_first_driver();
    }
    let machine = Machine::new();
    let mut settings = Settings {
        drivers: vec![machine.0.path("/moody.so"), "other.so".into()],
        journal: Some(machine.0.path("/cache")),
        ..Settings::default()
    };
    let library = machine.0.path("/moody.so").display().to_string();
    // A crash beside other drivers may have been their fault.
    FailedLoad::record(&settings, &library, LoadFault::Crashed, "it crashed");
    machine.assert_says("sound", LOADED);

    settings.drivers[1] = Driver::Pocl.library().into();
    FailedLoad::record(&settings, &library, LoadFault::Crashed, "it crashed");
    machine.let_minutes_pass(1000);
    machine.assert_says("crash", "is passed over: it crashed");
}
