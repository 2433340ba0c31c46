//! Runs the current test again in a child process.

use std::env;
use std::ffi::OsStr;
use std::process::{Command, Output};

/// Set in a child, to the label that its parent gave it.
const CHILD: &str = "ANYCL_TEST_CHILD";

/// Variables through which the user's shell could steer a child.
const CLEARED: [&str; 11] = [
    "ANYCL_DEVICE",
    "ANYCL_DRIVER",
    "ANYCL_LOG",
    "ANYCL_SKIP_DRIVERS",
    "CONDA_PREFIX",
    "LP_CL",
    "OCL_ICD_DEFAULT_PLATFORM",
    "OCL_ICD_FILENAMES",
    "OCL_ICD_VENDORS",
    "OPENCL_VENDOR_PATH",
    "RUSTICL_ENABLE",
];

/// Environment variables, as [`Command::envs`] takes them. Of two with one name, the later wins.
pub type Env = Vec<(String, String)>;

/// Whether this process was started by [`rerun`].
pub fn is_child() -> bool {
    env::var_os(CHILD).is_some()
}

/// Runs the current `#[test]`, alone, in a child process with these variables, and returns its
/// output whether it passed or not. Call it on the test's own thread.
///
/// The child has empty `ANYCL_CACHE_DIR` and `ANYCL_DATA_DIR` folders of its own unless
/// `variables` names others.
///
/// ```no_run
/// use anycl_testkit::{Driver, assert_passed, is_child, rerun};
///
/// if is_child() {
///     // The part that uses the driver.
///     return;
/// }
/// assert_passed(&rerun(Driver::Clover.env()));
/// ```
pub fn rerun<K: AsRef<OsStr>, V: AsRef<OsStr>>(
    variables: impl IntoIterator<Item = (K, V)>,
) -> Output {
    assert!(!is_child(), "a child must return before it reaches `rerun`");
    let thread = std::thread::current();
    let test = thread
        .name()
        .expect("`rerun` must be called on the test's own thread");
    let home = tempfile::tempdir().expect("cannot make a temporary folder");
    let mut command = Command::new(env::current_exe().expect("cannot find the test program"));
    for name in CLEARED {
        command.env_remove(name);
    }
    let output = command
        .args([test, "--exact", "--nocapture", "--include-ignored"])
        .env(CHILD, "")
        .env("ANYCL_CACHE_DIR", home.path().join("cache"))
        .env("ANYCL_DATA_DIR", home.path().join("data"))
        .envs(variables)
        .output()
        .expect("cannot start the test program");
    let stdout = String::from_utf8_lossy(&output.stdout);
    crate::stress::pass_on_figures(&stdout);
    let started = stdout.contains("running 1 test");
    assert!(
        started,
        "the child did not run the test {test}: {}",
        describe(&output)
    );
    output
}

/// Panics, showing all of a child's output, unless it passed.
#[track_caller]
pub fn assert_passed(output: &Output) {
    assert!(
        output.status.success(),
        "the child failed: {}",
        describe(output)
    );
}

/// In the parent, reruns the test and checks that it passed. In a child, runs `body` if that
/// child was started for this `label`, so that one test can start a child for each of several.
#[track_caller]
pub(crate) fn run_labelled(label: &str, mut variables: Env, body: impl FnOnce()) -> Option<Output> {
    const REACHED: &str = "anycl-testkit: the body ran";
    if let Some(wanted) = env::var_os(CHILD) {
        if wanted == label {
            body();
            println!("{REACHED}");
        }
        return None;
    }
    variables.push((CHILD.to_owned(), label.to_owned()));
    let output = rerun(variables);
    let passed =
        output.status.success() && String::from_utf8_lossy(&output.stdout).contains(REACHED);
    assert!(
        passed,
        "the child for {label} did not pass: {}",
        describe(&output)
    );
    Some(output)
}

pub(crate) fn describe(output: &Output) -> String {
    format!(
        "{}\n--- stdout\n{}--- stderr\n{}",
        output.status,
        String::from_utf8_lossy(&output.stdout),
        String::from_utf8_lossy(&output.stderr)
    )
}
