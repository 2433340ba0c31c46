//! Runs many test cases in one process, for `scripts/onnx-check`.
//!
//! It takes a folder that has a folder for each case. A case holds `model.onnx` and `inputs.onnx`,
//! whose constants are the model's inputs. The outputs go to `outputs.onnx` in the same way, or else
//! the error goes to `error.txt`.

use std::collections::BTreeMap;
use std::error::Error;
use std::path::Path;
use std::{env, fs};

use anycl_graph::{Array, Graph, Name, Port, onnx};
use anycl_host::{Program, Value};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Arrays by their names.
type Arrays = BTreeMap<Name, Array>;

fn infer(model: &Path, inputs: &Arrays) -> Result<Arrays> {
    let mut graph = onnx::read(model)?;
    graph.inputs.retain(|port| inputs.contains_key(&port.name));
    let inputs = Vec::from_iter(
        graph
            .inputs
            .iter()
            .map(|port| inputs[&port.name].clone().into()),
    );
    let ports = graph.outputs.clone();
    let outputs = ports.into_iter().zip(Program::new(graph)?.run(&inputs)?);
    let each = |(port, value): (Port, Value)| match value {
        Value::Array(array) => Ok((port.name, array)),
        _ => Err(format!("the output `{}` is not a tensor", port.name).into()),
    };
    outputs.map(each).collect()
}

fn run(case: &Path) -> Result<Vec<u8>> {
    let inputs = onnx::read(&case.join("inputs.onnx"))?.constants;
    let constants = infer(&case.join("model.onnx"), &inputs)?;
    Ok(onnx::to_bytes(&Graph {
        constants,
        ..Graph::default()
    })?)
}

fn main() -> Result<()> {
    let folder = env::args_os().nth(1).ok_or("usage: onnx_cases FOLDER")?;
    for case in fs::read_dir(folder)? {
        let case = case?.path();
        match run(&case) {
            Ok(bytes) => fs::write(case.join("outputs.onnx"), bytes)?,
            Err(error) => fs::write(case.join("error.txt"), error.to_string())?,
        }
    }
    Ok(())
}
