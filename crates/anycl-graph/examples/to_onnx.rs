//! Writes a model as one ONNX file, as anycl has read it: `to_onnx MODEL OUTPUT`.

use std::path::PathBuf;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let paths = Vec::from_iter(std::env::args_os().skip(1).map(PathBuf::from));
    let [model, output] = &*paths else {
        return Err("usage: to_onnx MODEL OUTPUT".into());
    };
    let graph = anycl_graph::read(model, None).map_err(|error| error.to_string())?;
    Ok(std::fs::write(
        output,
        anycl_graph::onnx::to_bytes(&graph)?,
    )?)
}
