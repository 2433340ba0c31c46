//! Gathers nodes into one model for `rten`, and runs it.
//!
//! `rten` is given only work that it does right: the type and shape of each output are known
//! beforehand, and it never holds a 64-bit number. The 16-bit floats are computed in `f32`.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use anycl_core::{ElementType, Error, Primitive, Result, lock};
use anycl_graph::{Array, Attribute, Dimension, Graph, Name, Node, Port, onnx};
use foldhash::HashMap;
use rten::{Model, ModelOptions, NodeId, OpRegistry, ShapeInferenceMode, ValueOrView, op_types};
use rten_tensor::{Layout, Tensor, TensorView};

use crate::call::Call;
use crate::numbers::cast;
use crate::panics::caught;
use crate::value::Operand;
use crate::{shape, unsupported};

/// How models are loaded. Only the operators named here are linked into the library.
fn options(optimise: bool) -> ModelOptions {
    macro_rules! registry {
        ($($op:ident)*) => { OpRegistry::with_ops(&[$(&op_types::$op),*]) };
    }
    let mut options = ModelOptions::with_ops(registry!(
        Abs Add AveragePool BatchNormalization Cast Clip Conv ConvTranspose Cos DFT Div Elu Erf Exp
        Gelu Gemm GRU HardSigmoid HardSwish InstanceNormalization IsNaN
        LayerNormalization LeakyRelu Log LogSoftmax LSTM MatMul MatMulInteger MaxPool Mul Neg Pow
        PRelu Reciprocal ReduceMean ReduceSum Relu Reshape Sigmoid Sin Softmax Softplus Sqrt STFT
        Sub Tanh Transpose Where
    ));
    options.shape_inference(ShapeInferenceMode::Off);
    options
        .enable_optimization(optimise)
        .prepack_weights(optimise);
    options
}

/// The opset in which [`Lowered`] nodes are written.
const OPSET: u32 = 20;

/// An attribute of a [`Lowered`] node.
#[derive(Clone, PartialEq)]
pub enum Setting {
    Int(i64),
    Ints(Vec<i64>),
    Float(f32),
    Text(&'static str),
}

/// A node as `rten` is to run it.
pub struct Lowered {
    op: String,
    settings: Vec<(&'static str, Setting)>,
    /// For each input, what takes the place of the call's own, if anything does.
    inputs: Vec<Option<Array>>,
    /// The call's inputs that must be floats of one type. The operator has checked the others.
    floats: Range<usize>,
    /// Whether `rten` would hide a NaN or an infinity in the first input.
    needs_finite: bool,
    pub outputs: Vec<(ElementType, Vec<usize>)>,
}

impl Lowered {
    /// The same operator on the same inputs, with no attributes and one output of this shape.
    pub fn new(call: Call, shape: &[usize]) -> Result<Self> {
        Ok(Self {
            op: call.node.op.clone(),
            settings: Vec::new(),
            inputs: vec![None; call.inputs.len()],
            floats: 0..call.inputs.len(),
            needs_finite: false,
            outputs: vec![(call.element(0)?, shape.to_vec())],
        })
    }

    /// Another operator, on the first `inputs` inputs.
    pub fn becomes(mut self, op: &str, inputs: usize) -> Self {
        self.op = op.into();
        self.inputs.resize(inputs, None);
        self
    }

    pub fn set(mut self, name: &'static str, setting: Setting) -> Self {
        self.settings.push((name, setting));
        self
    }

    pub fn int(self, name: &'static str, value: impl Into<i64>) -> Self {
        self.set(name, Setting::Int(value.into()))
    }

    pub fn ints(self, name: &'static str, values: &[usize]) -> Self {
        self.set(name, Setting::Ints(shape::signed(values)))
    }

    pub fn float(self, name: &'static str, value: f64) -> Self {
        self.set(name, Setting::Float(value as f32))
    }

    pub fn input(mut self, at: usize, array: Array) -> Self {
        self.inputs.resize(self.inputs.len().max(at + 1), None);
        self.inputs[at] = Some(array);
        self
    }

    pub fn floats(self, floats: Range<usize>) -> Self {
        Self { floats, ..self }
    }

    pub fn gives(mut self, element: ElementType) -> Self {
        self.outputs[0].0 = element;
        self
    }

    pub fn needs_finite(mut self) -> Self {
        self.needs_finite = true;
        self
    }

    /// Fails unless `rten` can hold the call's inputs and outputs.
    pub fn checked(self, call: Call) -> Result<Self> {
        use ElementType::{Bf16, F16, F32};
        let mut shapes = Vec::from_iter(self.outputs.iter().map(|output| &output.1[..]));
        for at in (0..self.inputs.len()).filter(|&at| call.has(at) && self.inputs[at].is_none()) {
            let element = call.element(at)?;
            if self.floats.contains(&at) {
                if !matches!(element, F32 | F16 | Bf16) {
                    return Err(unsupported(format_args!("an input of {element}")));
                }
                let first = call.element(self.floats.start)?;
                ensure!(element == first, "it mixes {first} and {element}");
            }
            shapes.push(call.shape(at)?);
        }
        for shape in shapes {
            let len = shape::count(shape)?;
            if !(1..=i32::MAX as usize).contains(&len) {
                return Err(unsupported(format_args!("an array of shape {shape:?}")));
            }
            // `rten` aborts if an allocation fails. It may need a working copy too.
            if len > 1 << 24 {
                std::hint::black_box(shape::reserve::<[f32; 2]>(shape)?);
            }
        }
        Ok(self)
    }

    /// Runs it as a model of its own.
    pub fn run(self, call: Call) -> Result<Vec<Array>> {
        let first = call.inputs.len();
        let outputs = Vec::from_iter(first..first + self.outputs.len());
        let mut stretch = Stretch::default();
        let inputs = Vec::from_iter((0..first).map(Some));
        stretch.push(self, call, &inputs, &outputs, &|_| false);
        stretch.run(&outputs, None)
    }
}

/// Names a value of a stretch.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
enum Wire {
    /// The caller's number for it.
    Slot(usize),
    /// An input that [`Lowered`] replaced, by its place among the stretch's arrays.
    Extra(usize),
    /// The sum of the first input of this step, which is finite only if every element is.
    Sum(usize),
}

impl Wire {
    fn name(self) -> Name {
        format!("{self:?}").into()
    }
}

#[derive(Clone, PartialEq)]
struct Step {
    op: String,
    settings: Vec<(&'static str, Setting)>,
    inputs: Vec<Option<Wire>>,
    outputs: Vec<Wire>,
}

/// Everything that decides the model. Sizes are no part of it, so one model serves them all.
#[derive(Clone, Default, PartialEq)]
struct Plan {
    steps: Vec<Step>,
    /// What comes from outside: its type, its rank, and whether it is the same in every run.
    inputs: Vec<(Wire, ElementType, usize, bool)>,
    outputs: Vec<Wire>,
}

/// A plan that `rten` has loaded.
struct Loaded {
    plan: Plan,
    model: Model,
    /// The model's inputs: each one's place in the plan's, and its value if that is a constant.
    inputs: Vec<(NodeId, usize, Option<Array>)>,
}

/// The models of the latest few stretches that ended at one place in a graph.
#[derive(Default)]
pub struct Cache(Mutex<Vec<Arc<Loaded>>>);

/// Nodes that wait to be run together.
#[derive(Default)]
pub struct Stretch {
    plan: Plan,
    /// The value of each of the plan's inputs.
    arrays: Vec<Array>,
    /// The type and shape of each slot that the stretch reads or writes.
    slots: HashMap<usize, (ElementType, Vec<usize>)>,
}

impl Stretch {
    /// Adds a node. The caller numbers the call's inputs and outputs with slots.
    pub fn push(
        &mut self,
        lowered: Lowered,
        call: Call,
        inputs: &[Option<usize>],
        outputs: &[usize],
        is_constant: &dyn Fn(usize) -> bool,
    ) {
        let mut wires = Vec::new();
        for (at, replacement) in lowered.inputs.into_iter().enumerate() {
            wires.push(match (replacement, inputs.get(at).copied().flatten()) {
                (Some(array), _) => Some(self.give(Wire::Extra(self.arrays.len()), array, false)),
                (None, None) => None,
                (None, Some(slot)) => {
                    let value = call.inputs[at].as_ref().and_then(Operand::value);
                    if let Some(array) = value.and_then(|value| value.as_array())
                        && !self.slots.contains_key(&slot)
                    {
                        let layout = (array.element_type(), array.shape().to_vec());
                        self.slots.insert(slot, layout);
                        self.give(Wire::Slot(slot), array.clone(), is_constant(slot));
                    }
                    Some(Wire::Slot(slot))
                }
            });
        }
        if lowered.needs_finite {
            let sum = Wire::Sum(self.plan.steps.len());
            self.plan.outputs.push(sum);
            self.plan.steps.push(Step {
                op: "ReduceSum".into(),
                settings: Vec::new(),
                inputs: vec![wires[0]],
                outputs: vec![sum],
            });
        }
        let outputs = &outputs[..outputs.len().min(lowered.outputs.len())];
        self.slots
            .extend(outputs.iter().copied().zip(lowered.outputs));
        self.plan.steps.push(Step {
            op: lowered.op,
            settings: lowered.settings,
            inputs: wires,
            outputs: outputs.iter().map(|&slot| Wire::Slot(slot)).collect(),
        });
    }

    fn give(&mut self, wire: Wire, array: Array, is_constant: bool) -> Wire {
        let (element, rank) = (array.element_type(), array.shape().len());
        self.plan.inputs.push((wire, element, rank, is_constant));
        self.arrays.push(array);
        wire
    }

    /// Computes these slots. With a cache, the model is optimised and kept.
    ///
    /// It fails if `rten` does, or if its result cannot be trusted.
    pub fn run(mut self, outputs: &[usize], cache: Option<&Cache>) -> Result<Vec<Array>> {
        let sums = self.plan.outputs.len();
        let wires = outputs.iter().map(|&slot| Wire::Slot(slot));
        self.plan.outputs.extend(wires);
        let mut results = caught(|| self.compute(&*self.loaded(cache)?))?;
        for sum in results.drain(..sums) {
            let is_finite = sum.values::<f32>()?.iter().all(|sum| sum.is_finite());
            ensure!(is_finite, "rten would hide a value that is not finite");
        }
        let restore = |(result, slot): (Array, _)| {
            let (element, shape) = &self.slots[slot];
            ensure!(
                result.shape() == shape,
                "rten gave {result:?}, not {shape:?}"
            );
            cast(&result, *element)
        };
        results.into_iter().zip(outputs).map(restore).collect()
    }

    fn loaded(&self, cache: Option<&Cache>) -> Result<Arc<Loaded>> {
        let Some(Cache(cache)) = cache else {
            return self.load(false);
        };
        if let Some(loaded) = lock(cache).iter().find(|it| it.plan == self.plan) {
            return Ok(loaded.clone());
        }
        // The lock is not held meanwhile, since a thread that waits for rayon may start another run.
        let loaded = self.load(true)?;
        let mut cache = lock(cache);
        cache.retain(|it| it.plan != self.plan);
        cache.truncate(3);
        cache.insert(0, loaded.clone());
        Ok(loaded)
    }

    fn load(&self, optimise: bool) -> Result<Arc<Loaded>> {
        let plan = self.plan.clone();
        let port = |wire: Wire| Port {
            name: wire.name(),
            element_type: None,
            shape: None,
        };
        let mut graph = Graph {
            nodes: plan.steps.iter().map(Step::node).collect(),
            outputs: plan.outputs.iter().copied().map(port).collect(),
            ..Graph::default()
        };
        // `rten` copies the constants in a model, so large ones are lent as inputs instead. The
        // exceptions are those that it packs for its products, or merges with a batch norm.
        let merges = plan.steps.iter().any(|it| it.op == "BatchNormalization");
        let rewrites = |it: &&Step| it.op.starts_with("MatMul") || merges && it.op == "Conv";
        let rewritten = plan.steps.iter().filter(rewrites);
        let rewritten = foldhash::HashSet::from_iter(rewritten.filter_map(|it| it.inputs[1]));
        let mut inputs = Vec::new();
        for (at, &(wire, element, rank, is_constant)) in plan.inputs.iter().enumerate() {
            let constant = is_constant.then(|| widened(&self.arrays[at]));
            match constant.transpose()? {
                Some(array) if array.len() <= 1 << 14 || rewritten.contains(&wire) => {
                    graph.constants.insert(wire.name(), array);
                }
                lent => {
                    inputs.push((at, lent));
                    graph.inputs.push(Port {
                        element_type: Some(held_as(element)),
                        shape: Some(vec![Dimension::Free; rank]),
                        ..port(wire)
                    });
                }
            }
        }
        let model = options(optimise)
            .load(onnx::to_bytes(&graph)?)
            .map_err(failure)?;
        let ids = model.input_ids().iter().zip(inputs);
        let inputs = ids.map(|(&id, (at, lent))| (id, at, lent)).collect();
        Ok(Arc::new(Loaded {
            plan,
            model,
            inputs,
        }))
    }

    fn compute(&self, loaded: &Loaded) -> Result<Vec<Array>> {
        fn view<T: Primitive>(array: &Array) -> Result<TensorView<'_, T>> {
            Ok(TensorView::from_data(array.shape(), array.values()?))
        }
        fn array<T: Primitive>(tensor: Tensor<T>) -> Result<Array> {
            let shape = tensor.shape().to_vec();
            Array::new(&shape, tensor.into_data())
        }
        let mut arrays = Vec::new();
        for (id, at, lent) in &loaded.inputs {
            arrays.push((*id, widened(lent.as_ref().unwrap_or(&self.arrays[*at]))?));
        }
        let mut inputs = Vec::new();
        for (id, array) in &arrays {
            let view: ValueOrView = match array.element_type() {
                ElementType::I32 => view::<i32>(array)?.into(),
                ElementType::I8 => view::<i8>(array)?.into(),
                ElementType::U8 => view::<u8>(array)?.into(),
                _ => view::<f32>(array)?.into(),
            };
            inputs.push((*id, view));
        }
        let outputs = loaded.model.run(inputs, loaded.model.output_ids(), None);
        let outputs = outputs.map_err(failure)?.into_iter();
        let each = |output| match output {
            rten::Value::FloatTensor(tensor) => array(tensor),
            rten::Value::Int32Tensor(tensor) => array(tensor),
            _ => Err(failure("it gave an output of another type")),
        };
        outputs.map(each).collect()
    }
}

impl Step {
    fn node(&self) -> Node {
        let attribute = |(name, setting): &(&str, Setting)| {
            let value = match setting.clone() {
                Setting::Int(value) => Attribute::Int(value),
                Setting::Ints(values) => Attribute::Ints(values),
                Setting::Float(value) => Attribute::Float(value),
                Setting::Text(text) => Attribute::Text(text.into()),
            };
            (name.to_string(), value)
        };
        Node {
            op: self.op.clone(),
            opset: OPSET,
            inputs: self.inputs.iter().map(|it| it.map(Wire::name)).collect(),
            outputs: self.outputs.iter().map(|it| Some(it.name())).collect(),
            attributes: self.settings.iter().map(attribute).collect(),
            ..Node::default()
        }
    }
}

/// The type in which `rten` holds every value of this one.
fn held_as(element: ElementType) -> ElementType {
    match element {
        ElementType::Bool => ElementType::I32,
        other => other.sum(),
    }
}

fn widened(array: &Array) -> Result<Array> {
    cast(array, held_as(array.element_type()))
}

fn failure(error: impl std::fmt::Display) -> Error {
    Error::invalid(format!("rten failed: {error}"))
}
