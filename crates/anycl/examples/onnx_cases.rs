//! Runs many test cases in one process, for `scripts/onnx-check`.
//!
//! It takes a folder that has a folder for each case, and a device. A case holds `model.onnx` and
//! `inputs.onnx`, whose constants are the model's inputs, if it has any. The outputs go to
//! `outputs.onnx` in the same way, or else the error goes to `error.txt`. A case that ran on the
//! device alone gets an empty file named `on-device`.

use std::collections::BTreeMap;
use std::error::Error;
use std::path::Path;
use std::{env, fs};

use anycl::{Engine, Place};
use anycl_graph::{Graph, onnx};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn run(engine: &Engine, case: &Path) -> Result<()> {
    let (model, path) = (
        engine.load_model(case.join("model.onnx"))?,
        case.join("inputs.onnx"),
    );
    let inputs = if path.exists() {
        onnx::read(&path)?.constants
    } else {
        BTreeMap::new()
    };
    let outputs = model.run(inputs)?;
    if outputs.host_nodes() == 0
        && outputs
            .placement()
            .iter()
            .any(|it| it.place == Place::Device)
    {
        fs::write(case.join("on-device"), "")?;
    }
    let names = model.outputs().iter().map(|port| port.name.clone());
    let graph = Graph {
        constants: names.zip(outputs.into_vec()).collect(),
        ..Graph::default()
    };
    Ok(fs::write(
        case.join("outputs.onnx"),
        onnx::to_bytes(&graph)?,
    )?)
}

fn main() -> Result<()> {
    let [folder, device] = &Vec::from_iter(env::args().skip(1))[..] else {
        return Err("usage: onnx_cases FOLDER DEVICE".into());
    };
    let engine = Engine::builder().device(device).build()?;
    for case in fs::read_dir(folder)? {
        let case = case?.path();
        if let Err(error) = run(&engine, &case) {
            fs::write(case.join("error.txt"), error.to_string())?;
        }
    }
    Ok(())
}
