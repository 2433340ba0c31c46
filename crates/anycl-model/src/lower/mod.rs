//! Turns ONNX's operators into [`Code`].
//!
//! A node that is refused here runs on the host, which also gives the error if the node is wrong.

mod attention;
mod elementwise;
mod movement;
mod products;
mod resize;
mod rows;
mod site;
mod transposed;
mod windows;

use anycl_core::Result;
use anycl_graph::Node;
use anycl_nn::operators::{Function, RowOp};

pub use site::Known;
use site::Site;

use crate::code::{Code, Id};
use crate::refusal;

/// A later version of an operator may mean something that we do not know. Since opset 23, those here
/// have gained only types, and attributes, inputs and ranks that lowering refuses.
const NEWEST_OPSET: u32 = 29;

/// Gives a node's first output, and sets any others itself.
type Lowering = fn(&mut Site<'_, '_>) -> Result<Id>;

/// How to lower an operator, and the first of its inputs whose values that needs.
fn row(node: &Node) -> Option<(Lowering, usize)> {
    use elementwise as e;
    use movement as m;
    const NONE: usize = usize::MAX;
    if !node.domain.is_empty() || !(7..=NEWEST_OPSET).contains(&node.opset) {
        return None;
    }
    let plain = |lowering: Lowering| (lowering, NONE);
    let with_settings = |lowering: Lowering| (lowering, 1);
    Some(match &*node.op {
        op if e::function(op).is_some() => plain(e::simple),
        "Relu" | "LeakyRelu" | "Sigmoid" | "HardSigmoid" | "HardSwish" | "Gelu" | "Swish" => {
            plain(e::activation)
        }
        "Elu" | "Selu" | "Celu" | "ThresholdedRelu" | "Softsign" | "Mish" | "Reciprocal"
        | "PRelu" => plain(e::compound),
        "Sum" | "Mean" => plain(|s| e::fold(s, Function::Add)),
        "Max" => plain(|s| e::fold(s, Function::Max)),
        "Min" => plain(|s| e::fold(s, Function::Min)),
        "Greater" => plain(|s| e::reversed(s, Function::Less)),
        "GreaterOrEqual" => plain(|s| e::reversed(s, Function::LessOrEqual)),
        "Clip" => plain(e::clip),
        "Pow" => plain(e::pow),
        "Cast" | "CastLike" => plain(e::cast),
        "BatchNormalization" => plain(e::batch_norm),
        "Identity" => plain(|s| s.input(0)),
        "Dropout" => (m::dropout, 2),
        "Reshape" => with_settings(m::reshape),
        "Flatten" => plain(m::flatten),
        "Squeeze" => with_settings(m::squeeze),
        "Unsqueeze" => with_settings(m::unsqueeze),
        "Transpose" => plain(m::transpose),
        "Slice" => with_settings(m::slice),
        "Split" => with_settings(m::split),
        "Concat" => plain(m::concat),
        "Expand" => with_settings(m::expand),
        "Tile" => with_settings(m::tile),
        "Pad" => with_settings(m::pad),
        "DepthToSpace" | "SpaceToDepth" => plain(m::blocks),
        "Gather" => plain(m::gather),
        "GatherElements" => plain(m::gather_elements),
        "GatherND" => plain(m::gather_nd),
        "Trilu" => with_settings(m::trilu),
        "Resize" | "Upsample" => with_settings(resize::resize),
        "ReduceSum" | "ReduceMean" | "ReduceMax" | "ReduceMin" | "ReduceProd" | "ReduceL1"
        | "ReduceL2" | "ReduceSumSquare" | "ReduceLogSum" | "ReduceLogSumExp" => {
            with_settings(rows::reduce)
        }
        "ArgMax" => plain(|s| rows::locate(s, RowOp::ArgMax)),
        "ArgMin" => plain(|s| rows::locate(s, RowOp::ArgMin)),
        "Softmax" => plain(|s| rows::softmax(s, RowOp::Softmax)),
        "LogSoftmax" => plain(|s| rows::softmax(s, RowOp::LogSoftmax)),
        "LayerNormalization" => plain(|s| rows::layer_norm(s, RowOp::LayerNorm)),
        "RMSNormalization" => plain(|s| rows::layer_norm(s, RowOp::RmsNorm)),
        "InstanceNormalization" | "GroupNormalization" => plain(rows::group_norm),
        "GlobalAveragePool" | "GlobalMaxPool" => plain(rows::global_pool),
        "LRN" => plain(rows::local_response),
        "MaxPool" | "AveragePool" => plain(windows::pool),
        "Conv" => plain(windows::conv),
        "ConvTranspose" => plain(transposed::conv_transpose),
        "MatMul" => plain(products::matmul),
        "Gemm" => plain(products::gemm),
        "Attention" => plain(attention::attention),
        "RotaryEmbedding" => plain(attention::rotary),
        _ => return None,
    })
}

/// Whether the device runs this operator at all.
pub fn knows(node: &Node) -> bool {
    row(node).is_some()
}

/// The first of a node's inputs from which they are settings, whose values planning needs.
pub fn first_setting(node: &Node) -> usize {
    match &*node.op {
        "Range" | "ConstantOfShape" => 0,
        _ => row(node).map_or(usize::MAX, |(_, first)| first),
    }
}

/// The reason why a node runs on the host, where the device does not [know](knows) its operator.
pub const UNKNOWN: &str = "the device has no kernel for this operator";

/// Adds a node's work to the code, and gives an instruction for each of its outputs that has a name.
pub fn lower(
    code: &mut Code<'_>,
    node: &Node,
    inputs: Vec<Option<Known>>,
) -> Result<Vec<Option<Id>>> {
    let (lowering, _) = row(node).ok_or_else(|| refusal(UNKNOWN))?;
    let mut site = Site::new(code, node, inputs);
    let first = lowering(&mut site)?;
    site.finish(first)
}
