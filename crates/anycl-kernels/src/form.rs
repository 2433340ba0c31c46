//! The facts about a product that change a kernel's text. Sizes are not among them.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A storage type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scalar {
    /// IEEE binary16.
    F16,
    /// The upper half of an `f32`.
    Bf16,
    /// IEEE binary32.
    F32,
    /// IEEE binary64.
    F64,
}

impl Scalar {
    /// The name that it has in Rust.
    pub const fn name(self) -> &'static str {
        match self {
            Self::F16 => "f16",
            Self::Bf16 => "bf16",
            Self::F32 => "f32",
            Self::F64 => "f64",
        }
    }

    /// The size of one element.
    pub const fn bytes(self) -> u32 {
        match self {
            Self::F16 | Self::Bf16 => 2,
            Self::F32 => 4,
            Self::F64 => 8,
        }
    }

    /// The type in which products of this type are summed.
    pub const fn sum(self) -> Self {
        match self {
            Self::F64 => Self::F64,
            _ => Self::F32,
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// How elements are multiplied. Only `f32` and `f16` have a choice.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
#[serde(rename_all = "kebab-case")]
pub enum Math {
    /// At the full precision of the storage type.
    #[default]
    Exact,
    /// Rounded to TF32 first.
    Tf32,
    /// As three TF32 products of a high and a low part.
    SplitTf32,
    /// In `f16`, for short runs of terms that are then added to `f32` sums.
    HalfRuns,
}

/// Which direction of an operand is contiguous in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Major {
    /// The summed direction, K.
    Depth,
    /// The other one: M for A, N for B.
    Edge,
}

/// How a kernel reads one operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Access {
    /// The contiguous direction.
    pub major: Major,
    /// Whether the operand meets [`Family::alignment`](crate::Family::alignment).
    pub aligned: bool,
}

/// An activation function of `f32`. It may have two parameters, p and q.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Curve {
    /// x, but at least p and at most q.
    Clip,
    /// p·x if x is negative, and else x.
    LeakyRelu,
    /// p·x + q, clipped to lie between 0 and 1.
    HardSigmoid,
    /// x times that.
    HardSwish,
    /// 1 / (1 + e^-x).
    Sigmoid,
    /// x times the sigmoid of p·x.
    Swish,
    /// x times the normal distribution's probability below x.
    Gelu,
    /// The usual approximation of that, by tanh.
    GeluTanh,
}

/// The variant of a GEMM kernel. C is always row-major.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Form {
    /// The type of A and B.
    pub input: Scalar,
    /// The type of C: `input` or its sum type.
    pub output: Scalar,
    /// How elements are multiplied.
    pub math: Math,
    /// How A is read.
    pub a: Access,
    /// How B is read.
    pub b: Access,
    /// Whether B is gathered from images, as `templates/window.cl` describes. It then counts as
    /// contiguous along N, and as misaligned.
    pub gathered: bool,
    /// Whether each row of A is a patch of channels-last images, as the same file describes.
    pub patches: bool,
    /// The function that the epilogue can apply, besides ReLU.
    pub curve: Option<Curve>,
    /// Whether C goes through the epilogue of `templates/epilogue.cl`.
    pub fused: bool,
    /// Whether offsets are 64 bits wide rather than 32.
    pub wide: bool,
    /// Whether the larger `f64` instructions of compute capability 9.0 may be used.
    pub hopper: bool,
    /// Whether the device has `cl_khr_fp16`. Oclgrind defines that macro without having it.
    pub fp16: bool,
}
