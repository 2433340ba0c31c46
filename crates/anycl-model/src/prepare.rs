//! What is done to a graph once, whatever the sizes of its inputs will be.

use std::collections::BTreeMap;

use anycl_core::Result;
use anycl_graph::{Array, Attribute, Graph, Name, Node};
use anycl_host::{Value, evaluate, is_deterministic};
use foldhash::{HashMap, HashSet};

/// A node, and the positions in the file of the nodes whose work it does.
pub struct Task {
    pub node: Node,
    pub origins: Vec<usize>,
}

struct Preparation {
    tasks: Vec<Option<Task>>,
    constants: BTreeMap<Name, Array>,
    /// How often each value is read, by a node or as an output.
    reads: HashMap<Name, usize>,
    /// A node that reads each value.
    readers: HashMap<Name, usize>,
}

/// The nodes that the outputs need, with constants and batch norms folded and sibling products
/// joined, and the constants that they read.
pub fn prepare(graph: Graph) -> Result<(Vec<Task>, BTreeMap<Name, Array>)> {
    let mut reads: HashMap<Name, usize> = HashMap::default();
    graph
        .outputs
        .iter()
        .for_each(|port| *reads.entry(port.name.clone()).or_default() += 1);
    let (mut tasks, mut readers) = (Vec::new(), HashMap::default());
    for (at, node) in graph.nodes.into_iter().enumerate().rev() {
        let mut node = node;
        node.outputs
            .iter_mut()
            .skip(1)
            .filter(|_| node.op == "Dropout")
            .for_each(|mask| *mask = mask.take().filter(|name| reads.contains_key(name)));
        let is_needed = node
            .outputs
            .iter()
            .flatten()
            .any(|name| reads.contains_key(name));
        for name in node.reads().into_iter().filter(|_| is_needed) {
            *reads.entry(name.clone()).or_default() += 1;
            readers.insert(name, at);
        }
        tasks.push(is_needed.then(|| Task {
            node,
            origins: vec![at],
        }));
    }
    tasks.reverse();
    let mut constants = graph.constants;
    constants.retain(|name, _| reads.contains_key(name));

    let mut all = Preparation {
        tasks,
        constants,
        reads,
        readers,
    };
    (0..all.tasks.len()).try_for_each(|at| all.fold(at))?;
    for at in 0..all.tasks.len() {
        while all.fold_affine(at).is_some() {}
    }
    let tasks = all.join_products()?;
    Ok((tasks, all.constants))
}

impl Preparation {
    fn node(&self, at: usize) -> Option<&Node> {
        self.tasks[at]
            .as_ref()
            .map(|task| &task.node)
            .filter(|node| node.domain.is_empty())
    }

    /// Notes that a value is read once less. A constant that nothing reads is freed.
    fn release(&mut self, name: &Name) {
        let reads = self.reads.get_mut(name).expect("it was counted");
        *reads -= 1;
        if *reads == 0 {
            self.constants.remove(name);
        }
    }

    /// Takes a node out of the graph.
    fn remove(&mut self, at: usize) -> Task {
        let task = self.tasks[at].take().expect("it is still there");
        task.node.reads().iter().for_each(|name| self.release(name));
        task
    }

    /// A name that nothing else has, for a value that is read once.
    fn fresh(&mut self, like: &str) -> Name {
        let names = (self.reads.len()..).map(|number| Name::from(format!("{like}\0{number}")));
        let name = { names }
            .find(|name| !self.reads.contains_key(name))
            .expect("there are names enough");
        self.reads.insert(name.clone(), 1);
        name
    }

    fn add_constant(&mut self, array: Array) -> Option<Name> {
        let name = self.fresh("constant");
        self.constants.insert(name.clone(), array);
        Some(name)
    }

    fn fold(&mut self, at: usize) -> Result<()> {
        let is_constant = |node: &&Node| {
            is_deterministic(node)
                && node
                    .reads()
                    .iter()
                    .all(|name| self.constants.contains_key(name))
        };
        let Some(node) = self.tasks[at]
            .as_ref()
            .map(|task| &task.node)
            .filter(is_constant)
        else {
            return Ok(());
        };
        let values = evaluate(node, &|name| {
            self.constants.get(name).cloned().map(Value::from)
        })?;
        let named = node
            .outputs
            .iter()
            .zip(&values)
            .filter_map(|(name, value)| Some((name.clone()?, value.as_ref()?)));
        if let Some(arrays) = named
            .map(|(name, value)| Some((name, value.as_array()?.clone())))
            .collect::<Option<Vec<_>>>()
        {
            self.remove(at);
            self.constants.extend(
                arrays
                    .into_iter()
                    .filter(|(name, _)| self.reads.contains_key(name)),
            );
        }
        Ok(())
    }

    /// The node that alone reads the sole output of this one, and that output.
    fn successor(&self, at: usize) -> Option<(usize, &Name)> {
        let [Some(name)] = &self.node(at)?.outputs[..] else {
            return None;
        };
        Some((
            *self.readers.get(name).filter(|_| self.reads[name] == 1)?,
            name,
        ))
    }

    fn constant(&self, node: &Node, position: usize) -> Option<&Array> {
        self.constants.get(node.inputs.get(position)?.as_ref()?)
    }

    /// The constant that this `Add` or `Mul` has beside `name`.
    fn other_input(&self, node: &Node, name: &Name) -> Option<&Array> {
        let is_plain = node.inputs.len() == 2 && node.attributes.is_empty();
        self.constant(
            node,
            usize::from(node.inputs.first()?.as_ref() == Some(name)),
        )
        .filter(|_| is_plain)
    }

    /// What this node multiplies each channel of `name` by, and then adds. `shape` is that of the
    /// convolution's weights.
    fn affine(&self, node: &Node, name: &Name, shape: &[usize]) -> Option<Vec<[f64; 2]>> {
        let values = |array: &Array| {
            Some(Vec::from_iter(
                array.values::<f32>().ok()?.iter().map(|&it| f64::from(it)),
            ))
        };
        if node.op == "BatchNormalization" {
            let is_inference =
                node.outputs.len() == 1 && node.int("training_mode").ok()?.unwrap_or(0) == 0;
            let vector = |position| {
                values(
                    self.constant(node, position)
                        .filter(|it| it.shape() == &shape[..1] && is_inference)?,
                )
            };
            let (gain, bias, mean, variance) = (vector(1)?, vector(2)?, vector(3)?, vector(4)?);
            let epsilon = f64::from(node.float("epsilon").ok()?.unwrap_or(1e-5));
            let scales = gain
                .iter()
                .zip(variance)
                .map(|(gain, variance)| gain / (variance + epsilon).sqrt());
            return Some(
                scales
                    .enumerate()
                    .map(|(at, scale)| [scale, bias[at] - mean[at] * scale])
                    .collect(),
            );
        }
        let other = self.other_input(node, name)?;
        let (rank, own) = (shape.len(), other.shape());
        let is_per_channel = (rank - 1..=rank).contains(&own.len())
            && own[own.len() + 1 - rank] == shape[0]
            && other.len() == shape[0];
        let values = values(other).filter(|_| is_per_channel)?.into_iter();
        match &*node.op {
            "Mul" => Some(values.map(|scale| [scale, 0.0]).collect()),
            "Add" => Some(values.map(|shift| [1.0, shift]).collect()),
            _ => None,
        }
    }

    /// Folds the node after a convolution into its weights and its bias, if that can be done.
    fn fold_affine(&mut self, at: usize) -> Option<()> {
        let (conv, (next, name)) = (
            self.node(at)
                .filter(|node| node.op == "Conv" && node.inputs.len() <= 3)?,
            self.successor(at)?,
        );
        let weights = self
            .constant(conv, 1)
            .filter(|it| it.shape().len() >= 3 && !it.is_empty())?;
        let (shape, weights) = (weights.shape(), weights.values::<f32>().ok()?);
        let affine = self
            .affine(self.node(next)?, name, shape)
            .filter(|it| it.iter().flatten().all(|it| it.is_finite()))?;
        let bias = match conv.inputs.get(2) {
            Some(Some(_)) => self
                .constant(conv, 2)
                .filter(|it| it.shape() == &shape[..1])?
                .values::<f32>()
                .ok()?
                .to_vec(),
            _ => vec![0.0; shape[0]],
        };
        let mut scaled = Vec::with_capacity(weights.len());
        for (filter, [scale, _]) in weights.chunks(weights.len() / shape[0]).zip(&affine) {
            scaled.extend(
                filter
                    .iter()
                    .map(|&weight| (f64::from(weight) * scale) as f32),
            );
        }
        let shifted = Vec::from_iter(
            bias.iter()
                .zip(&affine)
                .map(|(&bias, [scale, shift])| (f64::from(bias) * scale + shift) as f32),
        );
        let arrays = [
            Array::new(shape, scaled).ok()?,
            Array::new(&shape[..1], shifted).ok()?,
        ];

        let (follower, mut task) = (self.remove(next), self.tasks[at].take()?);
        task.node
            .inputs
            .split_off(1)
            .iter()
            .flatten()
            .for_each(|name| self.release(name));
        task.node
            .inputs
            .extend(arrays.map(|array| self.add_constant(array)));
        task.node.outputs = follower.node.outputs;
        task.origins.extend(follower.origins);
        self.tasks[at] = Some(task);
        Some(())
    }

    /// The weights of a `MatMul` with a constant matrix, and the `Add` of its bias with that bias.
    fn product(&self, at: usize) -> Option<(&Array, Option<(usize, &Array)>)> {
        let node = self.node(at).filter(|node| {
            node.op == "MatMul" && node.inputs.len() == 2 && node.outputs.len() == 1
        })?;
        let is_own = |name: &Option<Name>| name.as_ref().is_some_and(|name| self.reads[name] == 1);
        let weights = self
            .constant(node, 1)
            .filter(|it| it.shape().len() == 2 && !it.is_empty() && is_own(&node.inputs[1]))?;
        let bias = self.successor(at).and_then(|(next, name)| {
            let bias = self.other_input(
                self.node(next)
                    .filter(|node| node.op == "Add" && node.outputs.len() == 1)?,
                name,
            )?;
            (bias.shape() == &weights.shape()[1..] && bias.element_type() == weights.element_type())
                .then_some((next, bias))
        });
        Some((weights, bias))
    }

    /// Makes one product of those that have the same input, such as a transformer's Q, K and V.
    fn join_products(&mut self) -> Result<Vec<Task>> {
        let mut families: HashMap<_, Vec<usize>> = HashMap::default();
        for at in 0..self.tasks.len() {
            if let (Some(node), Some((weights, bias))) = (self.node(at), self.product(at)) {
                families
                    .entry((
                        node.inputs[0].clone(),
                        weights.element_type(),
                        weights.shape()[0],
                        bias.is_some(),
                    ))
                    .or_default()
                    .push(at);
            }
        }
        let families = families
            .into_values()
            .filter(|members| (2..=4).contains(&members.len()));
        let mut families = HashMap::from_iter(families.map(|members| (members[0], members)));
        let mut tasks = Vec::new();
        for at in 0..self.tasks.len() {
            match families.remove(&at) {
                Some(members) => tasks.extend(self.join(&members)?),
                None => tasks.extend(self.tasks[at].take()),
            }
        }
        Ok(tasks)
    }

    fn join(&mut self, members: &[usize]) -> Result<Vec<Task>> {
        let products = Vec::from_iter(
            members
                .iter()
                .map(|&at| self.product(at).expect("it was one before")),
        );
        let weights = side_by_side(&Vec::from_iter(
            products.iter().map(|(weights, _)| *weights),
        ))?;
        let (adds, biases): (Vec<usize>, Vec<&Array>) =
            products.iter().filter_map(|(_, bias)| *bias).unzip();
        let bias = (!biases.is_empty())
            .then(|| side_by_side(&biases))
            .transpose()?;
        let widths = products
            .iter()
            .map(|(weights, _)| weights.shape()[1] as i64)
            .collect();

        let first = self.node(members[0]).expect("it is a product").clone();
        let (mut value, mut tasks, mut outputs) = (first.inputs[0].clone(), Vec::new(), Vec::new());
        value
            .iter()
            .for_each(|name| *self.reads.get_mut(name).expect("it was counted") += 1);
        for (op, constant, old) in [("MatMul", Some(weights), members), ("Add", bias, &adds)] {
            let Some(constant) = constant else { continue };
            let old = Vec::from_iter(old.iter().map(|&at| self.remove(at)));
            outputs = old
                .iter()
                .map(|task| task.node.outputs[0].clone())
                .collect();
            let (inputs, output) = (
                vec![value, self.add_constant(constant)],
                Some(self.fresh("joined")),
            );
            let node = Node {
                op: op.into(),
                inputs,
                outputs: vec![output.clone()],
                ..old[0].node.clone()
            };
            tasks.push(Task {
                node,
                origins: old.into_iter().flat_map(|task| task.origins).collect(),
            });
            value = output;
        }
        let attributes = [
            ("axis".into(), Attribute::Int(-1)),
            ("split".into(), Attribute::Ints(widths)),
        ]
        .into();
        let node = Node {
            op: "Split".into(),
            opset: 11,
            inputs: vec![value],
            outputs,
            attributes,
            ..first
        };
        tasks.push(Task {
            node,
            origins: Vec::new(),
        });
        Ok(tasks)
    }
}

/// Joins vectors, or matrices of one height, along their last axis.
fn side_by_side(arrays: &[&Array]) -> Result<Array> {
    let mut shape = arrays[0].shape().to_vec();
    let (last, rows) = (shape.len() - 1, arrays[0].len() / shape[shape.len() - 1]);
    shape[last] = arrays.iter().map(|array| array.shape()[last]).sum();
    let mut bytes = Vec::with_capacity(arrays.iter().map(|array| array.bytes().len()).sum());
    for row in 0..rows {
        for array in arrays {
            let length = array.bytes().len() / rows;
            bytes.extend_from_slice(&array.bytes()[row * length..][..length]);
        }
    }
    Array::from_bytes(arrays[0].element_type(), &shape, bytes)
}

/// The values that some node's settings are computed from.
pub fn settings(tasks: &[Task]) -> HashSet<Name> {
    let mut names = HashSet::default();
    for Task { node, .. } in tasks.iter().rev() {
        let gives_setting = node
            .outputs
            .iter()
            .flatten()
            .any(|name| names.contains(name))
            && !matches!(&*node.op, "Shape" | "Size");
        let first = if gives_setting {
            0
        } else {
            crate::lower::first_setting(node)
        };
        names.extend(node.inputs.iter().skip(first).flatten().cloned());
    }
    names
}
