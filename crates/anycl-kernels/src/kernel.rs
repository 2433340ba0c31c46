//! The identity of every kernel that this crate can generate.

use std::fmt;

use minijinja::context;

use crate::{
    CopyKernel, Curve, Footprint, Form, ImageKernel, Invalid, Major, Math, Params, PtxEdit, Scalar,
    render,
};

/// A kernel's text, and how to turn it into a program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    /// OpenCL C 1.1, with inline PTX in NVIDIA's families.
    pub text: String,
    /// The kernel function's name.
    pub entry: &'static str,
    /// An edit that the built binary needs before it is run.
    pub ptx: Option<PtxEdit>,
}

impl Source {
    /// The same kernel, for a compiler that cannot build calls of `vload` and `vstore`.
    pub fn without_vload(mut self) -> Result<Self, Invalid> {
        let stand_ins = render::kernel("vload.cl", self.entry, context! {})?;
        self.text.insert_str(0, &stand_ins.text);
        Ok(self)
    }
}

/// The kernel that adds the slices of a split product, in order, and scales them into C.
/// With no slices it computes C = beta·C.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ReduceKernel {
    /// The type of C.
    pub output: Scalar,
    /// Whether C goes through the epilogue.
    pub fused: bool,
    /// The function that the epilogue can apply, besides ReLU.
    pub curve: Option<Curve>,
    /// Whether offsets are 64 bits wide rather than 32.
    pub wide: bool,
}

impl ReduceKernel {
    /// The columns that one work-item sums. Rows of slices are padded to a multiple of it.
    pub const WIDTH: u32 = 4;
}

/// One kernel. Equal specs have equal text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum KernelSpec {
    /// A matrix product.
    Gemm(Params, Form),
    /// The end of a split product.
    Reduce(ReduceKernel),
    /// A copy or transposition.
    Copy(CopyKernel),
    /// A copy into an image.
    Image(ImageKernel),
}

impl KernelSpec {
    /// The kernel's tile and resources, or the rule that it breaks.
    pub fn footprint(&self) -> Result<Footprint, Invalid> {
        match self {
            Self::Gemm(params, form) if !params.family().computes(form.input, form.math) => Err(
                Invalid(format!("it does not multiply {} in this way", form.input)),
            ),
            Self::Gemm(params, form) if form.gathered && !params.family().gathers() => {
                Err(Invalid("it does not convolve".into()))
            }
            Self::Gemm(Params::Packed(_) | Params::Gemv(_), form) if form.patches => {
                Err(Invalid("it does not read patches".into()))
            }
            Self::Gemm(params, form) => params.family().footprint(form),
            Self::Reduce(_) => Ok(Footprint {
                tile: [1, ReduceKernel::WIDTH, 1],
                items: 64,
                local_bytes: 0,
                registers: 48,
            }),
            Self::Copy(copy) => Ok(copy.footprint()),
            Self::Image(_) => Ok(ImageKernel::FOOTPRINT),
        }
    }

    /// The kernel's text, which starts with a comment that names it.
    pub fn source(&self) -> Result<Source, Invalid> {
        self.footprint()?;
        let mut source = match self {
            Self::Gemm(params, form) => params.family().source(form)?,
            Self::Reduce(ReduceKernel {
                output,
                fused,
                curve,
                wide,
            }) => {
                let widths = [1, ReduceKernel::WIDTH];
                let values = context! { input => output.sum(), output, fused, curve, wide, widths };
                render::kernel("reduce.cl", "anycl_reduce", values)?
            }
            Self::Copy(copy) => copy.source()?,
            Self::Image(image) => image.source()?,
        };
        source.text.insert_str(0, &format!("// anycl: {self}\n"));
        Ok(source)
    }
}

impl fmt::Display for KernelSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let solo = |solo| if solo { " solo" } else { "" };
        let fused = |fused, curve| match (fused, curve) {
            (_, Some(curve)) => format!(", fused with {curve:?}"),
            (true, None) => ", fused".into(),
            (false, None) => String::new(),
        };
        match self {
            Self::Gemm(params, form) => {
                let math = match form.math {
                    Math::Exact => "",
                    Math::Tf32 => " as tf32",
                    Math::SplitTf32 => " as split tf32",
                    Math::HalfRuns => " in runs",
                };
                let a = match form.a.major {
                    _ if form.patches => "patches, ",
                    Major::Depth => "n",
                    Major::Edge => "t",
                };
                let b = match form.b.major {
                    _ if form.gathered => ", gathered",
                    Major::Edge => "n",
                    Major::Depth => "t",
                };
                let (input, output, fused) =
                    (form.input, form.output, fused(form.fused, form.curve));
                write!(f, "{params} ({input}{math} to {output}, {a}{b}{fused})")
            }
            Self::Reduce(reduce) => {
                write!(
                    f,
                    "reduce ({}{})",
                    reduce.output,
                    fused(reduce.fused, reduce.curve)
                )
            }
            Self::Copy(copy) => {
                let name = if copy.transpose { "transpose" } else { "copy" };
                write!(f, "{name}{} ({} bytes)", solo(copy.solo), copy.bytes)
            }
            Self::Image(image) => write!(f, "copy to an image ({})", image.input),
        }
    }
}
