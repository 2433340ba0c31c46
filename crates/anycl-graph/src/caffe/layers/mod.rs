//! Caffe's types of layer, each written as ONNX's operators. No size is built in that may change
//! with the size of the input.

mod elementwise;
mod movement;
mod products;
mod statistics;
mod windows;

use std::ops::RangeInclusive;

use anycl_core::Result;

use self::{elementwise::*, movement::*, products::*, statistics::*, windows::*};
use super::layer::{Blob, Layer};
use crate::message::ensure;

/// A layer's tops, or why it cannot have any.
type Tops = Result<Vec<Blob>>;

/// A type of layer.
pub struct Kind {
    name: &'static str,
    /// The block that holds its settings.
    pub param: &'static str,
    bottoms: RangeInclusive<usize>,
    pub has_weights: bool,
    /// Adds a layer to the graph. Only `Input` has no such function.
    pub lower: Option<fn(&Layer) -> Tops>,
}

const ANY: usize = usize::MAX;

macro_rules! kinds {
    ($($name:ident $param:literal $bottoms:expr, $has_weights:literal, $lower:expr;)*) => {
        const KINDS: &[Kind] = &[
            Kind {
                name: "Input",
                param: "input_param",
                bottoms: 0..=0,
                has_weights: false,
                lower: None,
            },
            $(Kind {
                name: stringify!($name),
                param: $param,
                bottoms: $bottoms,
                has_weights: $has_weights,
                lower: Some($lower),
            },)*
        ];
    };
}

// Each row has the type, its settings, its bottoms, whether it may have weights, and its code.
kinds! {
    AbsVal        ""                    1..=1,   false, |layer| unary(layer, "Abs");
    ArgMax        "argmax_param"        1..=1,   false, argmax;
    BatchNorm     "batch_norm_param"    1..=1,   true,  batch_norm;
    BatchReindex  ""                    2..=2,   false, batch_reindex;
    Bias          "bias_param"          1..=2,   true,  |layer| scale(layer, "Add");
    BNLL          ""                    1..=1,   false, |layer| unary(layer, "Softplus");
    Clip          "clip_param"          1..=1,   false, clip;
    Concat        "concat_param"        1..=ANY, false, concat;
    Convolution   "convolution_param"   1..=ANY, true,  |layer| convolution(layer, "Conv");
    Crop          "crop_param"          2..=2,   false, crop;
    Deconvolution "convolution_param"   1..=ANY, true,  |layer| convolution(layer, "ConvTranspose");
    Dropout       "dropout_param"       1..=1,   false, dropout;
    Eltwise       "eltwise_param"       2..=ANY, false, eltwise;
    ELU           "elu_param"           1..=1,   false, elu;
    Embed         "embed_param"         1..=1,   true,  embed;
    Exp           "exp_param"           1..=1,   false, exp;
    Flatten       "flatten_param"       1..=1,   false, flatten;
    InnerProduct  "inner_product_param" 1..=1,   true,  inner_product;
    Log           "log_param"           1..=1,   false, log;
    LRN           "lrn_param"           1..=1,   false, lrn;
    MVN           "mvn_param"           1..=1,   false, mvn;
    Normalize     "norm_param"          1..=1,   true,  normalize;
    Parameter     "parameter_param"     0..=0,   true,  parameter;
    Permute       "permute_param"       1..=1,   false, permute;
    Pooling       "pooling_param"       1..=1,   false, pooling;
    Power         "power_param"         1..=1,   false, power;
    PReLU         "prelu_param"         1..=1,   true,  prelu;
    Reduction     "reduction_param"     1..=1,   false, reduction;
    ReLU          "relu_param"          1..=1,   false, relu;
    Reshape       "reshape_param"       1..=1,   false, reshape;
    Scale         "scale_param"         1..=2,   true,  |layer| scale(layer, "Mul");
    Sigmoid       "sigmoid_param"       1..=1,   false, |layer| unary(layer, "Sigmoid");
    Silence       ""                    1..=ANY, false, |_| Ok(Vec::new());
    Slice         "slice_param"         1..=1,   false, slice;
    Softmax       "softmax_param"       1..=1,   false, softmax;
    Split         ""                    1..=1,   false, split;
    SPP           "spp_param"           1..=1,   false, spp;
    Swish         "swish_param"         1..=1,   false, swish;
    TanH          "tanh_param"          1..=1,   false, |layer| unary(layer, "Tanh");
    Threshold     "threshold_param"     1..=1,   false, threshold;
    Tile          "tile_param"          1..=1,   false, tile;
}

/// The type with this name, in the new spelling (`InnerProduct`) or the old (`INNER_PRODUCT`).
pub fn find(name: &str) -> Option<&'static Kind> {
    let name = name.replace('_', "");
    KINDS.iter().find(|it| it.name.eq_ignore_ascii_case(&name))
}

impl Kind {
    pub fn check_bottoms(&self, count: usize) -> Result<()> {
        let wanted = match (*self.bottoms.start(), *self.bottoms.end()) {
            (least, ANY) => format!("at least {least}"),
            (least, most) if least < most => format!("{least} or {most}"),
            (only, _) => only.to_string(),
        };
        ensure!(
            self.bottoms.contains(&count),
            "it has {count} bottoms, and needs {wanted}"
        );
        Ok(())
    }
}
