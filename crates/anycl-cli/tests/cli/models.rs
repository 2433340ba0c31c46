//! Small models for the tests of `infer` and `bench model`.

use anycl::ElementType::{self, F32, I64};
use anycl_graph::{Array, Dimension, Graph, Node, Port, onnx};

use crate::sandbox::Sandbox;

/// `axes` are sizes or names, separated by spaces.
pub fn port(name: &str, element: ElementType, axes: &str) -> Port {
    let axis = |text: &str| {
        text.parse()
            .map_or(Dimension::Named(text.into()), Dimension::Fixed)
    };
    Port {
        name: name.into(),
        element_type: Some(element),
        shape: Some(axes.split_whitespace().map(axis).collect()),
    }
}

/// Each node is written as `OUTPUT OPERATOR INPUT...`, and is named after its output.
pub fn graph(inputs: &[Port], nodes: &[&str], outputs: &[Port]) -> Graph {
    let node = |text: &&str| {
        let words = Vec::from_iter(text.split(' '));
        Node {
            name: format!("make_{}", words[0]),
            op: words[1].into(),
            opset: 17,
            inputs: words[2..].iter().map(|&name| Some(name.into())).collect(),
            outputs: vec![Some(words[0].into())],
            ..Node::default()
        }
    };
    Graph {
        inputs: inputs.into(),
        outputs: outputs.into(),
        nodes: nodes.iter().map(node).collect(),
        ..Graph::default()
    }
}

impl Sandbox {
    pub fn model(&self, name: &str, graph: &Graph) {
        self.write(name, onnx::to_bytes(graph).unwrap());
    }

    /// Writes `same.onnx`, whose output `y` is its input `x`.
    pub fn identity(&self, element: ElementType, axes: &str) {
        let [x, y] = ["x", "y"].map(|name| [port(name, element, axes)]);
        self.model("same.onnx", &graph(&x, &["y Identity x"], &y));
    }

    /// Writes `m.onnx` with its inputs `x.npy` and `ids.npy`. Its outputs are `y = tanh(x w)`, and
    /// `rows = w[ids]`.
    pub fn with_layers(self) -> Self {
        let inputs = [port("x", F32, "batch 3"), port("ids", I64, "length")];
        let outputs = [port("y", F32, "batch 4"), port("rows", F32, "length 4")];
        let nodes = ["h MatMul x w", "y Tanh h", "rows Gather w ids"];
        let mut graph = graph(&inputs, &nodes, &outputs);
        let weights = Vec::from_iter((0..12u8).map(|at| f32::from(at) / 8.0 - 0.5));
        (graph.constants).insert("w".into(), Array::new(&[3, 4], weights).unwrap());
        self.model("m.onnx", &graph);
        self.numpy(
            "np.save('x.npy', np.float32([[1, -2, 0.5], [0, 1, 0.25]])); np.save('ids.npy', [2, 0, -1])",
        );
        self
    }

    /// Checks `y.npy` and `rows.npy` against NumPy.
    #[track_caller]
    pub fn assert_layers(&self, tolerance: f64) {
        self.numpy(&format!(
            "w, y, rows = np.arange(12).reshape(3, 4) / 8 - 0.5, np.load('y.npy'), np.load('rows.npy')
assert y.dtype == rows.dtype == np.float32 and y.shape == (2, 4)
assert abs(y - np.tanh(np.load('x.npy') @ w)).max() < {tolerance}, y
assert np.array_equal(rows, w[[2, 0, -1]]), rows"
        ));
    }
}
