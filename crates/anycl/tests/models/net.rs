//! Builds a model and its inputs, one node at a time.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::ops::RangeInclusive;

use anycl::{
    Array, Attribute, Dimension, ElementType, Engine, Model, Outputs, Port, Primitive, f16,
};
use anycl_graph::{Graph, Name, Node, onnx};
use fastrand::Rng;

/// A value of a [`Net`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Val(usize);

/// An optional input that is left out.
pub const NONE: Val = Val(usize::MAX);

impl Val {
    /// Its name, which is also that of the node that computes it.
    pub fn name(self) -> Name {
        format!("v{}", self.0).into()
    }
}

/// The host computes each node as it is added, so every value's shape is known.
pub struct Net {
    pub graph: RefCell<Graph>,
    pub inputs: RefCell<Vec<(Name, Array)>>,
    values: RefCell<Vec<Array>>,
    pub rng: RefCell<Rng>,
    pub opset: u32,
    /// The type of its floats.
    pub element: ElementType,
    /// The longest axis that is chosen at random.
    pub longest: Cell<usize>,
}

/// Reads `Conv; group=2; pads=[1, 1]; alpha=0.5; mode=edge`.
fn parse(text: &str) -> (String, Vec<(String, Attribute)>) {
    let mut parts = text.split(';').map(str::trim).filter(|it| !it.is_empty());
    let op = parts.next().unwrap().to_owned();
    let attribute = |part: &str| {
        let (name, value) = part.split_once('=').unwrap();
        let value = (serde_json::from_str(value).map(Attribute::Ints))
            .or_else(|_| value.parse().map(Attribute::Int))
            .or_else(|_| value.parse().map(Attribute::Float))
            .unwrap_or_else(|_| Attribute::Text(value.into()));
        (name.to_owned(), value)
    };
    (op, parts.map(attribute).collect())
}

pub fn port(name: Name) -> Port {
    Port {
        name,
        element_type: None,
        shape: None,
    }
}

impl Net {
    pub fn new() -> Self {
        Self::with(Rng::with_seed(1), 23, ElementType::F32)
    }

    pub fn with(rng: Rng, opset: u32, element: ElementType) -> Self {
        Self {
            graph: RefCell::default(),
            inputs: RefCell::default(),
            values: RefCell::default(),
            rng: rng.into(),
            opset,
            element,
            longest: Cell::new(40),
        }
    }

    pub fn size(&self, range: RangeInclusive<usize>) -> usize {
        self.rng.borrow_mut().usize(range)
    }

    pub fn pick<T: Clone>(&self, choices: &[T]) -> T {
        choices[self.size(0..=choices.len() - 1)].clone()
    }

    pub fn coin(&self) -> bool {
        self.pick(&[false, true])
    }

    pub fn array(&self, x: Val) -> Array {
        self.values.borrow()[x.0].clone()
    }

    pub fn shape(&self, x: Val) -> Vec<usize> {
        self.array(x).shape().to_vec()
    }

    fn add(&self, array: Array) -> Val {
        let mut values = self.values.borrow_mut();
        values.push(array);
        Val(values.len() - 1)
    }

    /// An input whose axes may have any sizes.
    pub fn given(&self, array: Array) -> Val {
        let x = self.add(array.clone());
        self.graph.borrow_mut().inputs.push(Port {
            name: x.name(),
            element_type: Some(array.element_type()),
            shape: Some(vec![Dimension::Free; array.shape().len()]),
        });
        self.inputs.borrow_mut().push((x.name(), array));
        x
    }

    pub fn fixed(&self, array: Array) -> Val {
        let x = self.add(array.clone());
        self.graph.borrow_mut().constants.insert(x.name(), array);
        x
    }

    pub fn either(&self, array: Array) -> Val {
        if self.coin() {
            self.fixed(array)
        } else {
            self.given(array)
        }
    }

    pub fn filled<T: Primitive>(&self, shape: &[usize], each: impl FnMut(usize) -> T) -> Array {
        Array::new(shape, Vec::from_iter((0..shape.iter().product()).map(each))).unwrap()
    }

    /// An array of the net's type of float.
    pub fn floats(&self, shape: &[usize], mut each: impl FnMut(usize) -> f32) -> Array {
        match self.element {
            ElementType::F16 => self.filled(shape, |at| f16::from_f32(each(at))),
            _ => self.filled(shape, each),
        }
    }

    /// Numbers from `-scale` to `scale`, which `f16` holds exactly if that is a power of two.
    pub fn noise(&self, shape: &[usize], scale: f32) -> Array {
        self.floats(shape, |_| (self.size(0..=64) as f32 / 32.0 - 1.0) * scale)
    }

    pub fn input(&self, shape: &[usize]) -> Val {
        self.given(self.noise(shape, 2.0))
    }

    pub fn weights(&self, shape: &[usize]) -> Val {
        self.fixed(self.noise(shape, 0.5))
    }

    pub fn number(&self, value: f32) -> Val {
        self.fixed(self.floats(&[], |_| value))
    }

    pub fn list<T: Copy + TryInto<i64>>(&self, values: &[T]) -> Val {
        self.fixed(self.filled(&[values.len()], |at| {
            values[at].try_into().unwrap_or(i64::MAX)
        }))
    }

    /// Adds a node with any number of outputs, and any attributes that text cannot give.
    pub fn node(
        &self,
        text: &str,
        more: &[(&str, Attribute)],
        inputs: &[Val],
        outputs: usize,
    ) -> Vec<Val> {
        let ((op, attributes), first) = (parse(text), self.values.borrow().len());
        let more = more
            .iter()
            .map(|(name, value)| (name.to_string(), value.clone()));
        let node = Node {
            name: Val(first).name().to_string(),
            op,
            opset: self.opset,
            inputs: inputs
                .iter()
                .map(|&x| (x != NONE).then(|| x.name()))
                .collect(),
            outputs: (first..first + outputs)
                .map(|at| Some(Val(at).name()))
                .collect(),
            attributes: attributes.into_iter().chain(more).collect(),
            ..Node::default()
        };
        let scope = |name: &str| Some(self.array(Val(name[1..].parse().ok()?)).into());
        let values = anycl_host::evaluate(&node, &scope)
            .unwrap_or_else(|error| panic!("{error}\n{self}{node:?}"));
        self.graph.borrow_mut().nodes.push(node);
        values
            .iter()
            .flatten()
            .map(|it| self.add(it.as_array().unwrap().clone()))
            .collect()
    }

    pub fn op(&self, text: &str, inputs: &[Val]) -> Val {
        self.node(text, &[], inputs, 1)[0]
    }

    /// Applies an operator of two inputs to `x` and a number.
    pub fn by(&self, op: &str, x: Val, value: f32) -> Val {
        self.op(op, &[x, self.number(value)])
    }

    /// Applies an operator with a list that is an attribute before the opset `since`, and then an input.
    pub fn listed(&self, text: &str, x: Val, (name, since): (&str, u32), values: &[i64]) -> Val {
        match self.opset < since {
            true => self.op(&format!("{text}; {name}={values:?}"), &[x]),
            false => self.op(text, &[x, self.list(values)]),
        }
    }

    pub fn reshape(&self, x: Val, shape: &[usize]) -> Val {
        self.op("Reshape", &[x, self.list(shape)])
    }

    pub fn cast(&self, x: Val, element: ElementType) -> Val {
        self.op(&format!("Cast; to={}", onnx::data_type(element)), &[x])
    }

    pub fn output(&self, x: Val) {
        let outputs = &mut self.graph.borrow_mut().outputs;
        if outputs.iter().all(|port| port.name != x.name()) {
            outputs.push(port(x.name()));
        }
    }

    pub fn load(&self, engine: &Engine, half: bool) -> anycl::Result<Model> {
        let bytes = onnx::to_bytes(&self.graph.borrow())?;
        engine
            .model_builder()
            .half_precision(half)
            .load_onnx(&bytes)
    }

    pub fn run(&self, model: &Model) -> anycl::Result<Outputs<Array>> {
        model.run(self.inputs.borrow().clone())
    }

    /// Gives an input other values. The values that were computed from it stay as they were.
    pub fn replace(&self, x: Val, array: Array) {
        let mut inputs = self.inputs.borrow_mut();
        inputs
            .iter_mut()
            .find(|(name, _)| *name == x.name())
            .unwrap()
            .1 = array;
    }

    pub fn expected(&self) -> anycl::Result<Outputs<Array>> {
        self.run(&self.load(&crate::open("native"), false)?)
    }

    /// Compares outputs with the host's.
    #[track_caller]
    pub fn compare(&self, found: &[Array], half: bool) {
        let largest = |array: &Array| {
            let all = array.to_f64().unwrap().into_iter().map(f64::abs);
            all.filter(|it| *it < 1e4).fold(1.0, f64::max)
        };
        // The rounding of any earlier value may reach an output.
        let values = self.values.borrow();
        let floats = values.iter().filter(|it| it.element_type().is_float());
        let of_all = floats.map(largest).fold(1.0, f64::max);
        let expected = self
            .expected()
            .unwrap_or_else(|error| panic!("{error}\n{self}"));
        assert_eq!(found.len(), expected.len());
        for (output, (found, expected)) in found.iter().zip(expected.iter()).enumerate() {
            let [kind, wanted] = [found, expected].map(|it| (it.element_type(), it.shape()));
            assert_eq!(kind, wanted, "output {output} of\n{self}");
            let tolerance = match kind.0 {
                element if !element.is_float() => {
                    assert!(
                        found == expected,
                        "output {output} is {:?}, not {:?}\n{self}",
                        found.to_f64(),
                        expected.to_f64()
                    );
                    continue;
                }
                element if half || [element, self.element].contains(&ElementType::F16) => {
                    1e-2 * of_all
                }
                _ => 1e-4 * largest(expected),
            };
            let [found, expected] = [found, expected].map(|it| it.to_f64().unwrap());
            for (at, (x, y)) in found.into_iter().zip(expected).enumerate() {
                let agrees = x == y
                    || (x.is_nan() && y.is_nan())
                    || (x - y).abs() <= tolerance.max(1e-4 * x.abs().min(y.abs()));
                assert!(
                    agrees,
                    "element {at} of output {output} is {x}, not {y} (half: {half})\n{self}"
                );
            }
        }
    }

    /// Runs it, and compares its outputs with the host's.
    #[track_caller]
    pub fn check_anywhere(&self, engine: &Engine, half: bool) -> (Model, Outputs<Array>) {
        let run = self
            .load(engine, half)
            .and_then(|model| self.run(&model).map(|outputs| (model, outputs)));
        let (model, outputs) = run.unwrap_or_else(|error| panic!("{error} (half: {half})\n{self}"));
        self.compare(&outputs, half);
        (model, outputs)
    }

    /// The same, and no node may run on the host.
    #[track_caller]
    pub fn check(&self, engine: &Engine, half: bool) -> Model {
        let (model, outputs) = self.check_anywhere(engine, half);
        let places = outputs.placement();
        let on_device = places.iter().any(|it| it.place == anycl::Place::Device);
        assert!(on_device && outputs.host_nodes() == 0, "{places:?}\n{self}");
        model
    }
}

impl fmt::Display for Net {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let graph = self.graph.borrow();
        writeln!(f, "opset {}, inputs {:?}", self.opset, self.inputs.borrow())?;
        for (name, array) in &graph.constants {
            writeln!(
                f,
                "{name} = {array:?} {:?}",
                array.to_f64().ok().filter(|it| it.len() <= 8)
            )?;
        }
        for node in &graph.nodes {
            let inputs = Vec::from_iter(node.inputs.iter().map(|it| it.as_deref().unwrap_or("")));
            writeln!(
                f,
                "{} = {} {inputs:?} {:?}",
                node.name, node.op, node.attributes
            )?;
        }
        writeln!(
            f,
            "outputs {:?}",
            Vec::from_iter(graph.outputs.iter().map(|it| &it.name))
        )
    }
}
