//! What a Caffe model may hold. `scripts/caffe-check.py` checks the values that its layers give.

use anycl_core::Result;
use anycl_graph::Dimension::{Fixed, Free, Usually};
use anycl_graph::{Array, Graph, caffe, onnx};

use crate::build::{caffe_layer, field};
use crate::{listing, refused};

const INPUT: &str = "input: 'x' input_dim: 1 input_dim: 2 input_dim: 8 input_dim: 9\n";

pub const NET: &str = r#"name: "net"  # Größe
layer { name: "in" type: "Input" top: "x" input_param { shape { dim: 1 dim: 2 dim: 8 dim: 9 } } }
layer {
  name: "conv" type: "Convolution" bottom: "x" top: "y" param { lr_mult: 1. }
  convolution_param { num_output: 3 kernel_size: 1 weight_filler { type: "xavier" } }
}
layer { name: "relu" type: "ReLU" bottom: "y" top: "y" }
layer { name: "drop" type: "Dropout" bottom: "y" top: "y" }
layer {
  name: "pool" type: "Pooling" bottom: "y" top: "z"
  pooling_param { pool: AVE kernel_size: 3 stride: 2 pad: 1 }
}
layer { name: "fc" type: "InnerProduct" bottom: "z" top: "out" inner_product_param { num_output: 2 } }
layer { name: "loss" type: "SoftmaxWithLoss" bottom: "out" top: "loss" include { phase: TRAIN } }
"#;

pub fn weights(is_old: bool) -> Vec<u8> {
    let conv = caffe_layer("conv", &[&[3, 2, 1, 1], &[3]], is_old);
    [conv, caffe_layer("fc", &[&[2, 75], &[2]], is_old)].concat()
}

/// A net of every type of layer that `NET` lacks, and its weights.
pub fn everything() -> (String, Vec<u8>) {
    let mut text = String::from(INPUT);
    let mut weights = Vec::new();
    let mut add = |kind: &str, rest: &str, shapes: &[&[i64]]| {
        let name = format!("{kind}{}", text.len());
        text += &format!("layer {{ name: '{name}' type: '{kind}' top: '{name}' {rest} }}\n");
        weights.extend(caffe_layer(&name, shapes, false));
    };
    let plain =
        "AbsVal ArgMax BNLL ELU Exp Flatten Log LRN MVN Power Softmax Split Swish Threshold";
    plain
        .split(' ')
        .for_each(|kind| add(kind, "bottom: 'x'", &[]));
    let layers: [(&str, &str, &[&[i64]]); 20] = [
        ("ArgMax", "argmax_param { axis: -1 top_k: 2 }", &[]),
        (
            "BatchNorm",
            "batch_norm_param { eps: .1 }",
            &[&[2], &[2], &[1]],
        ),
        ("Bias", "bias_param { axis: 2 num_axes: -1 }", &[&[8, 9]]),
        ("Clip", "clip_param { min: -1 max: 6 }", &[]),
        ("Concat", "bottom: 'x' concat_param { concat_dim: 1 }", &[]),
        ("Crop", "bottom: 'x' crop_param { axis: 1 offset: 0 }", &[]),
        (
            "Deconvolution",
            "convolution_param { num_output: 2 group: 2 kernel_h: 2 kernel_w: 1 }",
            &[&[2, 1, 2, 1], &[2]],
        ),
        (
            "Eltwise",
            "bottom: 'x' eltwise_param { coeff: [1, -1] }",
            &[],
        ),
        (
            "Embed",
            "embed_param { input_dim: 2 num_output: 3 }",
            &[&[2, 3], &[3]],
        ),
        (
            "InnerProduct",
            "inner_product_param { num_output: 1 axis: 3 }",
            &[&[1, 9], &[1]],
        ),
        ("Normalize", "norm_param { across_spatial: false }", &[&[1]]),
        ("Permute", "permute_param { order: 3 order: 1 }", &[]),
        ("Pooling", "pooling_param { kernel_size: 1 stride: 2 }", &[]),
        ("PReLU", "param { name: 'p' }", &[&[2]]),
        ("Reduction", "reduction_param { operation: 3 axis: 1 }", &[]),
        (
            "Reshape",
            "reshape_param { axis: 1 num_axes: 1 shape { dim: [0, -1] } }",
            &[],
        ),
        (
            "Scale",
            "bottom: 'x' scale_param { axis: 0 bias_term: true }",
            &[&[1, 2, 8, 9]],
        ),
        ("Slice", "top: 's' slice_param { slice_point: 1 }", &[]),
        (
            "SPP",
            "spp_param { pyramid_height: 2 pool: STOCHASTIC }",
            &[],
        ),
        ("Tile", "tile_param { tiles: 2 }", &[]),
    ];
    for (kind, rest, shapes) in layers {
        add(kind, &format!("bottom: 'x' {rest}"), shapes);
    }
    (text, weights)
}

fn read(text: &str, weights: &[u8]) -> Result<Graph> {
    caffe::from_bytes(text.as_bytes(), weights)
}

fn written(graph: Result<Graph>) -> Vec<u8> {
    onnx::to_bytes(&graph.unwrap()).unwrap()
}

#[test]
fn a_net_becomes_onnx_operators() {
    let graph = read(NET, &weights(false)).unwrap();
    let wanted = [
        "conv/Conv = Conv(x conv/constant conv/constant#2)",
        "relu/Relu = Relu(conv/Conv)",
        "pool/AveragePool = AveragePool(relu/Relu)",
        "fc/Flatten = Flatten(pool/AveragePool)",
        "out = Gemm(fc/Flatten fc/constant fc/constant#2)",
    ];
    assert_eq!(listing(&graph), wanted);
    let shape = vec![Usually(1), Fixed(2), Usually(8), Usually(9)];
    assert_eq!(graph.inputs[0].shape, Some(shape));
    assert_eq!(graph.outputs[0].shape, Some(vec![Free, Fixed(2)]));
    for name in ["ceil_mode", "count_include_pad"] {
        assert_eq!(graph.nodes[2].int(name).unwrap(), Some(1));
    }
    assert_eq!(graph.constants["fc/constant"].shape(), [2, 75]);
}

#[test]
fn results_that_nothing_reads_are_the_outputs() {
    let (text, weights) = everything();
    let graph = read(&text, &weights).unwrap();
    crate::assert_sound(&graph);
    assert_eq!(graph.outputs.len(), text.matches("top:").count());
    let text = format!(
        "{INPUT} layer {{ type: 'TanH' bottom: 'x' top: 'x' }}
        layer {{ type: 'Split' bottom: 'x' top: ['x', 'b', 'c'] }}
        layer {{ type: 'Silence' bottom: 'c' }}"
    );
    let wanted = ["x#2 = Tanh(x)", "b = Identity(x#2)"];
    assert_eq!(listing(&read(&text, &[]).unwrap()), wanted);
}

#[test]
fn every_way_to_save_a_net_gives_the_same_graph() {
    let wanted = written(read(NET, &weights(false)));
    let layers = NET.splitn(3, '\n').nth(2).unwrap();
    let mut old = format!("{INPUT}{layers}").replace("layer {", "layers {");
    for kind in ["CONVOLUTION", "RELU", "DROPOUT", "POOLING", "INNER_PRODUCT"] {
        let at = old
            .to_ascii_uppercase()
            .find(&format!("TYPE: \"{}", &kind[..4]))
            .unwrap()
            + 6;
        old.replace_range(at..=at + 1 + old[at + 1..].find('"').unwrap(), kind);
    }
    assert_eq!(written(read(&old, &weights(true))), wanted);
    let fork = NET.replace(
        "pad: 1 }",
        "pad: 1 engine: MKL2017 relu: false } quantize { bits: [8] }",
    );
    let wide = format!("\u{feff}{NET}");
    for bytes in [
        format!("default_forward_type: FLOAT16 {fork}").into_bytes(),
        wide.replace('\n', "\r\n").into_bytes(),
        wide.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        NET.chars().map(|it| it as u8).collect(),
    ] {
        assert_eq!(written(caffe::from_bytes(&bytes, &weights(false))), wanted);
    }
}

#[test]
fn rules_choose_the_layers() {
    for (rule, is_in) in [
        ("include { phase: TEST }", true),
        ("include { phase: TRAIN } include { stage: 'deploy' }", true),
        ("include { stage: 'deploy' stage: 'other' }", false),
        ("include { not_stage: 'deploy' }", false),
        ("include { min_level: 3 }", false),
        ("exclude { max_level: 2 }", false),
        ("exclude { phase: 0 }", true),
    ] {
        let text = format!(
            "{INPUT} state {{ level: 2 stage: 'deploy' }}
            layer {{ type: 'ReLU' bottom: 'x' top: 'y' }}
            layer {{ type: 'TanH' bottom: 'y' top: 'y' {rule} }}"
        );
        assert_eq!(read(&text, &[]).unwrap().nodes.len() == 2, is_in, "{rule}");
    }
}

#[test]
fn weights_may_be_doubles_halves_shared_or_in_the_text() {
    let slopes = |rest: &str, weights: &[u8]| {
        let text = format!(
            "{INPUT} layer {{ name: 'a' type: 'PReLU' bottom: 'x' top: 'y' param {{ name: 's' }} {rest} }}
            layer {{ name: 'b' type: 'PReLU' bottom: 'y' top: 'y' param {{ name: 's' }} }}"
        );
        read(&text, weights).unwrap().constants["b/constant"].clone()
    };
    let wanted = Array::new(&[2, 1, 1], [1f32, 2.0]).unwrap();
    assert_eq!(slopes("blobs { data: [1, 2] }", &[]), wanted);
    let doubles = field(8, [1f64, 2.0].map(f64::to_le_bytes).concat());
    let halves = [vec![10 << 3, 2], field(12, [0, 0x3c, 0, 0x40])].concat();
    for blob in [doubles, halves] {
        assert_eq!(
            slopes("", &field(100, [field(1, "a"), field(7, blob)].concat())),
            wanted
        );
    }
}

#[test]
fn batch_norm_divides_its_sums_by_their_weight() {
    let blobs = "blobs { data: [2, 4] } blobs { data: [6, 8] } blobs { data: 2 }";
    let text = format!("{INPUT} layer {{ type: 'BatchNorm' bottom: 'x' top: 'y' {blobs} }}");
    let graph = read(&text, &[]).unwrap();
    let inputs = graph.nodes[0].inputs.iter().flatten().skip(1);
    let values = Vec::from_iter(inputs.flat_map(|name| graph.constants[name].to_f64().unwrap()));
    assert_eq!(values, [1.0, 1.0, 0.0, 0.0, 1.0, 2.0, 3.0, 4.0]);
}

#[test]
fn mistakes_are_named() {
    let with = |old, new| {
        assert!(NET.contains(old));
        read(&NET.replace(old, new), &weights(false))
    };
    let unknown = NET
        .replace("ReLU", "PriorBox")
        .replace("Dropout", "Py\\033thon");
    refused(
        read(&unknown, &[]),
        &["`PriorBox` (layer `relu`)", "`Py\\u{1b}thon`"],
    );
    refused(with("TRAIN", "TEST"), &["SoftmaxWithLoss", "deployment"]);
    let conv = "line 3: layer `conv` (Convolution)";
    refused(
        with("num_output: 3", "num_output: 2"),
        &[conv, "[3, 2, 1, 1]", "needs [2, 2, 1, 1]"],
    );
    refused(with("dim: 2", "dim: 4"), &[conv, "needs [3, 4, 1, 1]"]);
    refused(
        with("num_output: 2", "num_output: 2 transpose: true"),
        &["`fc`", "needs [?, 2]"],
    );
    refused(
        with("kernel_size: 1", "kernel_size: 1 bias_term: false"),
        &[conv, "2 blobs"],
    );
    refused(
        with("kernel_size: 1", "kernel_size: 1 relu: true"),
        &[conv, "`relu`", "fork"],
    );
    refused(
        with("kernel_size: 1", "kernel_size: 1.5"),
        &[conv, "`kernel_size`", "`1.5`"],
    );
    refused(
        with("\"conv\"", "\"other\""),
        &["`other`", "has nothing for this layer"],
    );
    refused(
        with("stride: 2", "strides: 2"),
        &["`pool`", "did you mean `stride`"],
    );
    refused(
        with("stride: 2", "stride: 0"),
        &["`stride` must be at least 1"],
    );
    refused(with("AVE", "SUM"), &["`SUM`", "MAX, AVE"]);
    refused(
        with("bottom: \"x\"", "bottom: \"z\""),
        &[conv, "no layer before it defines `z`"],
    );
    refused(
        with("top: \"out\"", "top: \"y\""),
        &["`fc`", "`y` is defined twice"],
    );
    refused(with("pad: 1 }", "pad: 1"), &["line 15", "not closed"]);
    refused(read("base_lr: 0.01", &[]), &["no layers"]);
    refused(
        read(NET, &weights(false)[..100]),
        &["the weights file", "cut short"],
    );
}
