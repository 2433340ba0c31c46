//! The text of one kernel of each kind, so that a change shows in review even where no device can
//! run it. `INSTA_UPDATE=always cargo test -p anycl-kernels` accepts a change.

use anycl_kernels::Math::{Exact, SplitTf32};
use anycl_kernels::Scalar::{Bf16, F16, F32, F64};
use anycl_kernels::{
    Access, Convert, CopyKernel, Form, ImageKernel, KernelSpec, Major, Math, ReduceKernel, Scalar,
    Setting,
};

fn gemm(setting: &str, input: Scalar, math: Math, b: Major) -> KernelSpec {
    let aligned = true;
    let [a, b] = [Major::Depth, b].map(|major| Access { major, aligned });
    let form = Form {
        input,
        output: input,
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
    KernelSpec::Gemm(setting.parse::<Setting>().unwrap().params, form)
}

/// The same kernel with an epilogue, and as a convolution if its family has one.
fn fused(kernel: KernelSpec) -> KernelSpec {
    let KernelSpec::Gemm(params, mut form) = kernel else {
        panic!("{kernel} is no product");
    };
    (form.fused, form.gathered) = (true, params.family().gathers());
    form.b.aligned = !form.gathered;
    KernelSpec::Gemm(params, form)
}

#[test]
fn sources_are_as_reviewed() {
    let (depth, edge, wide) = (Major::Depth, Major::Edge, false);
    let mma_f16 = "mma m=32 n=32 k=32 down=2 across=2 step=16";
    let mma_f64 = "mma m=128 n=64 k=32 down=4 across=4 step=8";
    let copy = CopyKernel {
        bytes: 4,
        transpose: true,
        convert: Convert::SplitTf32,
        solo: false,
        wide,
    };
    let reduce = ReduceKernel {
        output: Bf16,
        curve: None,
        fused: false,
        wide,
    };
    let tiled = "tiled m=32 n=32 k=8 rows=4 cols=4";
    for (name, kernel) in [
        ("packed", gemm("packed rows=2 width=4", F32, Exact, edge)),
        ("tiled", gemm(tiled, F32, Exact, edge)),
        ("blocked", gemm("blocked rows=2 cols=2", F16, Exact, depth)),
        ("gemv", gemm("gemv width=2", F64, Exact, depth)),
        ("mobile", gemm("mobile cols=4 images=1", F32, Exact, edge)),
        ("coop", gemm("coop unit=2 m=32 n=64", Bf16, Exact, edge)),
        ("mma-f16", gemm(mma_f16, F16, Exact, edge)),
        ("mma-f64", gemm(mma_f64, F64, Exact, edge)),
        ("wgmma-bf16", gemm("wgmma m=64 n=64", Bf16, Exact, edge)),
        (
            "wgmma-split",
            gemm("wgmma m=64 n=64", F32, SplitTf32, depth),
        ),
        ("mma-fused", fused(gemm(mma_f16, F16, Exact, edge))),
        (
            "wgmma-fused",
            fused(gemm("wgmma m=64 n=64", F16, Exact, edge)),
        ),
        ("copy", KernelSpec::Copy(copy)),
        (
            "image",
            KernelSpec::Image(ImageKernel {
                input: F16,
                wide: false,
            }),
        ),
        ("reduce", KernelSpec::Reduce(reduce)),
    ] {
        kernel.footprint().unwrap();
        insta::assert_snapshot!(name, kernel.source().unwrap().text);
    }
}
