//! Damaged tuning files and settings, and the plans that come of those that are accepted.

use std::fs;

use anycl_core::ElementType::{F16, F32, F64};
use anycl_core::{ElementType, Target};
use anycl_gemm::tuning::{Store, Tuning};
use anycl_gemm::{Candidate, Class, F32Mode, Plan};
use anycl_kernels::{Access, Form, KernelSpec, Major, Math, Scalar, Setting};
use anycl_testkit::fuzz;

use crate::devices::{h200, phone, xeon};
use crate::{cube, plans, problem};

const SETTINGS: [&str; 6] = [
    "tiled m=128 n=64 k=8 rows=8 cols=4 width=4 order=1 resident=2 fill=2 slice=128 repack=2",
    "packed rows=12 vectors=2 width=16 panel=8 k=256",
    "blocked rows=1 cols=2 down=4 across=32",
    "gemv across=16 down=16 width=8 unroll=2 fill=4",
    "mma m=32 n=64 k=64 down=2 across=2 step=16 stages=4",
    "wgmma m=64 n=192 stages=5 band=8",
];
const VALUES: &str = "1 2 3 4 6 8 12 16 32 64 128 256 512 2048";

#[test]
fn tuning_files() {
    let file = |setting: &str| {
        let (h200, more) = (
            h200(),
            r#""f32_mode":"exact","transposes":"nn","gflops":1.5"#,
        );
        format!(
            r#"{{"format": 1, "entries": [{{"device":"{}","driver":"{}","type":"f16",
            "class":"medium","shape":[1000,1024,900],"setting":"{setting}",{more}}}]}}"#,
            h200.name, h200.driver_version
        )
    };
    fuzz::capped(|fuzzer| {
        let (store, words) = (
            Store::in_folder(fuzzer.folder()),
            format!("{VALUES} null f32 tt tf32"),
        );
        fuzzer.run(
            ("tuning files", 5000),
            &SETTINGS.map(file),
            &words,
            |bytes| {
                fuzz::overwrite(store.path(), bytes);
                let Ok(entries) = store.load() else {
                    return false;
                };
                let tuning = Tuning::new(entries);
                assert!(!plans(&h200(), &tuning, &cube(F16, 1024)).is_empty());
                true
            },
        );
    });
}

#[test]
fn a_tuning_file_that_is_vast_or_endless_is_refused() {
    fuzz::capped(|fuzzer| {
        let store = Store::in_folder(fuzzer.folder());
        let refusal = || fuzz::quickly(|| store.load()).unwrap_err().to_string();
        fuzz::vast_file(store.path(), b"{\"format\": 1, \"entries\": [");
        assert!(refusal().contains("over 16777216 bytes"));
        fs::write(
            store.path(),
            format!("{{\"format\": 1, \"entries\": {}", "[".repeat(1 << 20)),
        )
        .unwrap();
        assert!(refusal().contains("damaged"));
        // To open a pipe is to wait for its writer.
        fs::remove_file(store.path()).unwrap();
        let made = std::process::Command::new("mkfifo")
            .arg(store.path())
            .status();
        assert!(made.unwrap().success());
        assert!(refusal().contains("not a regular file"));
    });
}

#[test]
fn settings() {
    let targets = [h200(), xeon(), phone()].map(|profile| Target::new(&profile));
    let problems = [
        (F16, [900, 800, 70], "nt"),
        (F32, [3000, 1, 5000], "tn"),
        (F64, [33, 7, 9000], "nn"),
    ];
    let problems =
        problems.map(|(element, shape, pair)| problem(element, F32Mode::Exact, shape, pair));
    fuzz::capped(|fuzzer| {
        fuzzer.run_text(("settings", 10_000), &SETTINGS, VALUES, |text| {
            let Ok(setting) = text.parse::<Setting>() else {
                return false;
            };
            assert_eq!(setting.to_string().parse::<Setting>().unwrap(), setting);
            for (target, problem) in targets
                .iter()
                .flat_map(|x| problems.iter().map(move |y| (x, y)))
            {
                if let Ok(plan) = Plan::new(target, problem, Candidate::pinned(setting)) {
                    assert!(plan.summary().kernel.starts_with(setting.params.name()));
                }
            }
            true
        });
        fuzzer.run_text(
            ("classes and types", 2000),
            &["few-rows", "bf16"],
            "huge f64",
            |text| text.parse::<Class>().is_ok() || text.parse::<ElementType>().is_ok(),
        );
    });
}

#[test]
fn ptx_from_a_driver() {
    const PTX: &str = ".version 8.8\n.target sm_90, texmode_independent\n\
        .entry f(\n.param .u32 x\n)\n{\n\t//anycl wgmma.fence.sync.aligned;\n}\n";
    let (input, output, math) = (Scalar::F16, Scalar::F16, Math::Exact);
    let a @ b = Access {
        major: Major::Depth,
        aligned: true,
    };
    let form = Form {
        input,
        output,
        math,
        a,
        b,
        gathered: false,
        patches: false,
        curve: None,
        fused: false,
        wide: true,
        hopper: true,
        fp16: false,
    };
    let params = "wgmma".parse::<Setting>().unwrap().params;
    let edit = KernelSpec::Gemm(params, form)
        .source()
        .unwrap()
        .ptx
        .unwrap();
    fuzz::capped(|fuzzer| {
        fuzzer.run(("PTX", 5000), &[PTX], ".entry .target sm_90a", |bytes| {
            let edited = edit
                .apply(bytes)
                .map(|text| String::from_utf8(text).unwrap());
            edited
                .inspect(|text| assert!(text.contains("sm_90a")))
                .is_ok()
        });
    });
}
