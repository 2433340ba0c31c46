//! Prints a GEMM kernel's text, to read or to feed to an offline compiler:
//! `cargo run -p anycl-kernels --example source -- 'tiled m=128' f32 nt [OPTION...]`.

use anycl_kernels::{Access, Form, KernelSpec, Major, Math, Scalar, Setting};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let [setting, kind, transposes, rest @ ..] = args.as_slice() else {
        return Err("usage: source SETTING TYPE nn|nt|tn|tt [unaligned] [gathered] [patches] [fused] [gelu]".into());
    };
    let (input, math) = match kind.as_str() {
        "f16" => (Scalar::F16, Math::Exact),
        "bf16" => (Scalar::Bf16, Math::Exact),
        "f32" => (Scalar::F32, Math::Exact),
        "f64" => (Scalar::F64, Math::Exact),
        "tf32" => (Scalar::F32, Math::Tf32),
        "split-tf32" => (Scalar::F32, Math::SplitTf32),
        _ => return Err(format!("there is no type {kind}").into()),
    };
    let has = |option| rest.iter().any(|word| word == option);
    let access = |along_k| Access {
        major: if along_k { Major::Depth } else { Major::Edge },
        aligned: !has("unaligned"),
    };
    let (a, b) = (
        access(transposes.starts_with('n')),
        access(transposes.ends_with('t')),
    );
    let form = Form {
        input,
        output: input,
        math,
        a,
        b,
        gathered: has("gathered"),
        patches: has("patches"),
        curve: has("gelu").then_some(anycl_kernels::Curve::Gelu),
        fused: has("fused"),
        wide: true,
        hopper: true,
        fp16: false,
    };
    print!(
        "{}",
        KernelSpec::Gemm(setting.parse::<Setting>()?.params, form)
            .source()?
            .text
    );
    Ok(())
}
