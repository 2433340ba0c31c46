//! `anycl tune`.
//!
//! How much fits in a budget depends on the machine. So most tests give a long one, and kill the
//! tuner once it has shown what they wait for.

use std::fs::{self, Permissions};
use std::io::{BufRead, BufReader, Lines};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::{Child, ChildStderr, Stdio};
use std::time::{Duration, Instant};

use anycl::ElementType::F32;
use anycl_testkit::Faulty;
use serde_json::{Value, json};

use crate::models::{graph, port};
use crate::sandbox::{Run, Sandbox, assert_fields};
use crate::tuning_file::{CRAWL, DEVICE, FILE, contents, entry, toy};

/// A candidate that no default resembles, and what only its source contains.
const SUSPECT: &str = "packed rows=5 vectors=1 width=4 panel=1 k=16";
const SUSPECT_SOURCE: &str = "#define MR 5\n#define NR 4\n#define KC 16\n";
/// A statement that every product's kernel runs.
const STATEMENT: &str = "job.target = target;";

/// A tuner that is killed on drop.
struct Running {
    process: Child,
    log: Lines<BufReader<ChildStderr>>,
    /// The lines about candidates so far.
    seen: Vec<String>,
}

impl Running {
    fn start(sandbox: &Sandbox, flags: &str) -> Self {
        let mut command = sandbox.command(&format!("tune {flags}"));
        command.env("ANYCL_LOG", "anycl_cli::tune=info");
        command.stdout(Stdio::null()).stderr(Stdio::piped());
        let mut process = command.spawn().unwrap();
        Self {
            log: BufReader::new(process.stderr.take().unwrap()).lines(),
            process,
            seen: Vec::new(),
        }
    }

    /// The next line about a candidate for which `wanted` holds.
    #[track_caller]
    fn wait_for(&mut self, wanted: impl Fn(&str) -> bool) -> String {
        for line in self.log.by_ref().map(Result::unwrap) {
            if line.ends_with("GFLOP/s") || line.contains(": dropped: ") {
                self.seen.push(line.clone());
                if wanted(&line) {
                    return line;
                }
            }
        }
        panic!("the tuner ended after {:#?}", self.seen);
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn setting_in(line: &str) -> &str {
    let (_, rest) = line.split_once(" nn: ").unwrap();
    rest.split(':').next().unwrap()
}

fn entries(sandbox: &Sandbox) -> Vec<Value> {
    let file: Value = serde_json::from_slice(&sandbox.read(FILE)).unwrap();
    file["entries"].as_array().unwrap().clone()
}

fn assert_dropped_and_remembered(driver: Faulty, budget: &str, reason: &str) {
    let sandbox = Sandbox::new(driver.env());
    // What won on another device is tried right after the defaults.
    sandbox.write(FILE, contents(&[entry("Other", SUSPECT)]));
    let flags = format!("--shape 200 --budget {budget}");

    let mut first = Running::start(&sandbox, &flags);
    let line = first.wait_for(|line| line.contains(SUSPECT));
    assert!(line.contains(&format!("dropped: {reason}")), "{line}");
    let mut known = first.seen.clone();
    let is_new = |known: &[String], line: &str| {
        line.ends_with("GFLOP/s") && known.iter().all(|old| setting_in(old) != setting_in(line))
    };
    known.push(first.wait_for(|line| is_new(&known, line)));
    drop(first);

    let mut second = Running::start(&sandbox, &flags);
    second.wait_for(|line| is_new(&known, line));
    let again = second.seen.iter().find(|line| line.contains(SUSPECT));
    assert_eq!(again, None);
}

#[test]
fn a_candidate_that_is_wrong_only_on_the_real_shape_is_dropped_and_remembered() {
    let wrong = format!("{STATEMENT} job.depth -= m == 200;");
    let driver = toy().replace(STATEMENT, &wrong);
    assert_dropped_and_remembered(driver.replace_only_in(SUSPECT_SOURCE), "5m", "C[");
}

#[test]
fn a_candidate_that_crashes_is_dropped_and_remembered() {
    assert_dropped_and_remembered(toy().abort_on_launch(SUSPECT_SOURCE), "5m", "it crashed");
}

fn hanging() -> Faulty {
    let hang = format!("{STATEMENT} for (volatile int spin = 1; spin;) {{}}");
    toy().replace(STATEMENT, &hang)
}

#[test]
fn a_candidate_that_hangs_is_dropped_and_remembered() {
    let driver = hanging().replace_only_in(SUSPECT_SOURCE);
    assert_dropped_and_remembered(driver, "60s", "it ran for over");
}

#[test]
fn the_budget_holds_even_if_every_kernel_hangs() {
    let driver = hanging();
    let start = Instant::now();
    let run = Sandbox::new(driver.env()).run("tune --shape 200 --budget 3s");
    run.exits(1).says("no kernel was timed");
    // The setting in use would take 40 s if it were given its whole time limit.
    assert!(start.elapsed() < Duration::from_secs(40));
}

#[test]
fn two_tuners_save_as_they_go_and_lose_nothing() {
    let driver = toy();
    let sandbox = Sandbox::new(driver.env());
    let planted = [entry(DEVICE, CRAWL), entry("Other", CRAWL)];
    sandbox.write("dotfiles/tuning.json", contents(&planted));
    fs::create_dir(sandbox.path("data")).unwrap();
    symlink("../dotfiles/tuning.json", sandbox.path(FILE)).unwrap();

    let sizes = [320, 336];
    let start = |size| Running::start(&sandbox, &format!("--shape {size} --budget 5m"));
    let mut tuners = sizes.map(start);
    for (tuner, size) in tuners.iter_mut().zip(sizes) {
        let shape = json!([size, size, size]);
        tuner.wait_for(|_| entries(&sandbox).iter().any(|e| e["shape"] == shape));
    }
    drop(tuners);

    let entries = entries(&sandbox);
    assert_eq!(entries.len(), 4, "{entries:#?}");
    assert!(sandbox.path(FILE).is_symlink());
    for saved in &entries[2..] {
        let report = sandbox.json(&format!("gemm --random {} --explain", saved["shape"][0]));
        assert_eq!(report["plan"]["origin"], "user");
        assert_eq!(report["kernel"], saved["setting"]);
    }
}

#[test]
fn a_later_run_resumes_and_reports_before_and_after() {
    let driver = toy();
    let sandbox = Sandbox::new(driver.env());
    let planted = contents(&[entry(DEVICE, CRAWL)]);
    sandbox.write(FILE, &planted);
    let mut first = Running::start(&sandbox, "--shape 320 --budget 5m");
    first.wait_for(|_| entries(&sandbox).len() > 1);
    drop(first);

    // The kernels are built and ranked by now, so a short budget is enough on an idle machine.
    let until = |flags: &str, enough: fn(&Run) -> bool| {
        let run = |budget| sandbox.run(&format!("tune {flags} --budget {budget}"));
        let mut runs = [4, 8, 16, 32, 64].into_iter().map(run);
        runs.find(enough).expect("a budget that is long enough")
    };
    sandbox.write(FILE, &planted);
    (until("--shape 320", |run| run.stdout.contains("Saved in")).exits(0))
        .prints("known from earlier runs")
        .prints("before: ")
        .prints(&format!("GFLOP/s with {CRAWL}"))
        .prints("after:  ");

    let timed = |run: &Run| !run.json()["cases"][0]["before"].is_null();
    let report = until("--shape 320,320 --json", timed).exits(0).json();
    assert_fields(&report, "device f32_mode file cases");
    let [case] = &report["cases"].as_array().unwrap()[..] else {
        panic!("{report}");
    };
    let fields = "type shape transposes before after tried dropped resumed";
    assert_fields(case, fields);
    assert_fields(&case["before"], "kernel gflops");
    assert!(case["resumed"].as_u64() >= Some(2));
}

#[test]
fn a_cache_that_cannot_be_written_is_no_obstacle() {
    // Permissions do not bind root, but nobody can make a folder inside a file.
    for cache in ["read-only", "file/cache"] {
        let driver = toy();
        let sandbox = Sandbox::new(driver.env()).with("ANYCL_CACHE_DIR", cache);
        sandbox.write("file", "");
        fs::create_dir(sandbox.path("read-only")).unwrap();
        fs::set_permissions(sandbox.path("read-only"), Permissions::from_mode(0o555)).unwrap();
        sandbox.run("gemm --random 200 --check").exits(0);
        let line = Running::start(&sandbox, "--shape 200 --budget 5m").wait_for(|_| true);
        assert!(line.ends_with("GFLOP/s"), "{line}");
    }
}

#[test]
fn tuning_in_vain_is_refused_at_once() {
    let run = Sandbox::native().run("tune");
    run.exits(1).says("nothing to tune");
    let sandbox = Sandbox::pocl();
    sandbox.run("tune --shape 1000000").exits(1).says("memory");
    let sandbox = sandbox.with("ANYCL_DATA_DIR", "file/data");
    sandbox.write("file", "");
    let run = sandbox.run("tune").exits(1);
    run.says("cannot write the tuning file");
}

#[test]
fn a_model_has_its_own_layers_tuned_and_no_other_product() {
    let driver = toy().gpu();
    let sandbox = Sandbox::new(driver.env()).with("ANYCL_DEVICE", "gpu");
    let ports = [("x", "batch 16 34 34"), ("y", "batch 24 32 32")];
    let [x, y] = ports.map(|(name, axes)| [port(name, F32, axes)]);
    let mut model = graph(&x, &["y Conv x w"], &y);
    let weights = Vec::from_iter((0..24 * 144u16).map(|at| f32::from(at % 7) - 3.0));
    let weights = anycl::Array::new(&[24, 16, 3, 3], weights).unwrap();
    model.constants.insert("w".into(), weights);
    sandbox.model("m.onnx", &model);
    let slow = json!({
        "device": DEVICE, "driver": "1", "type": "f32", "class": "few-cols", "transposes": "nn",
        "shape": [2048, 24, 144], "taps": 9, "setting": CRAWL, "gflops": 1.0,
    });
    sandbox.write(FILE, contents(&[slow]));
    let plain = sandbox.json("gemm --random 2048x24x144 --explain");
    assert_eq!(plain["plan"]["origin"], "heuristic");

    let mut tuner = Running::start(&sandbox, "m.onnx --dim batch=2 --budget 10m");
    let first = tuner.wait_for(|_| true);
    assert!(
        first.contains("layer of 9 taps, f32 2048x24x144"),
        "{first}"
    );
    assert!(tuner.seen.iter().all(|line| !line.contains("dropped")));
    while setting_of(&entries(&sandbox)).starts_with(CRAWL) {
        tuner.wait_for(|_| true);
    }
    drop(tuner);
    assert_eq!(entries(&sandbox)[0]["taps"], 9);
    let report = sandbox.json("infer m.onnx --dim batch=2 --check");
    assert_eq!(report["check"]["passed"], true);

    // A processor's layers have one kernel.
    let sandbox = Sandbox::pocl().with_layers();
    let run = sandbox.run("tune m.onnx -i x.npy -i ids.npy");
    run.exits(0).says("none of the model's layers");
}

fn setting_of(entries: &[Value]) -> &str {
    assert_eq!(entries.len(), 1);
    entries[0]["setting"].as_str().unwrap()
}
