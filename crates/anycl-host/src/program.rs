//! Runs a node or a graph.
//!
//! A graph runs in order. A node that suits `rten` is not computed at once: it joins a
//! [`Stretch`], and only the types and shapes of its outputs are known. Shape arithmetic goes on
//! beside the stretch, which runs when another kind of node needs its elements.

use std::collections::BTreeMap;

use anycl_core::{Error, Result};
use anycl_graph::{Array, Attribute, Graph, Name, Node, Port};
use foldhash::HashMap;

use crate::call::Call;
use crate::operator::{Kernel, Operator};
use crate::panics::caught;
use crate::stretch::{Cache, Stretch};
use crate::value::{Operand, Value};
use crate::{control, invalid, shape, table};

/// Looks up a value by its name.
pub(crate) type Scope<'a> = &'a dyn Fn(&str) -> Option<Value>;

/// The graphs in a node's attributes.
pub(crate) type Bodies = BTreeMap<String, Program>;

fn undefined(name: &str) -> Error {
    invalid(format_args!("`{}` is not defined", name.escape_debug()))
}

/// Runs one node, and gives a value for each of its outputs that has a name.
///
/// `scope` has every name in [`Node::reads`].
pub fn evaluate(node: &Node, scope: &dyn Fn(&str) -> Option<Value>) -> Result<Vec<Option<Value>>> {
    let run = || {
        let read = |name: &Name| {
            scope(name)
                .map(Operand::Ready)
                .ok_or_else(|| undefined(name))
        };
        let inputs = node
            .inputs
            .iter()
            .map(|it| it.as_ref().map(read).transpose());
        let inputs = &inputs.collect::<Result<Vec<_>>>()?;
        let (operator, bodies) = (table::find(node)?, bodies(node, &|_| None)?);
        run_alone(operator, Call { node, inputs }, &bodies, scope)
    };
    let mut values = run().map_err(|error| node.blame(error))?.into_iter();
    let each = |name: &Option<Name>| values.next().filter(|_| name.is_some());
    Ok(node.outputs.iter().map(each).collect())
}

fn bodies(node: &Node, constants: Scope) -> Result<Bodies> {
    let mut bodies = Bodies::new();
    for (name, attribute) in &node.attributes {
        if let Attribute::Graph(graph) = attribute {
            let body = Program::nested(Graph::clone(graph), constants)?;
            bodies.insert(name.clone(), body);
        }
    }
    Ok(bodies)
}

/// Fails if an input is over the limit on size, so that operators may multiply sizes unchecked.
fn check_sizes(call: Call) -> Result<()> {
    let mut layouts = call.inputs.iter().flatten().filter_map(Operand::layout);
    layouts.try_for_each(|(_, shape)| shape::count(shape).map(drop))
}

fn run_alone(operator: &Operator, call: Call, bodies: &Bodies, scope: Scope) -> Result<Vec<Value>> {
    check_sizes(call)?;
    let values = caught(|| match operator.kernel {
        Kernel::Control => control::run(call, bodies, scope),
        _ => operator.run(call),
    })?;
    let count = values.len();
    ensure!(!call.wants_from(count), "it gives only {count} outputs");
    Ok(values)
}

/// A graph that is ready to run on the host. Several threads may run it at once.
pub struct Program {
    /// The value in each slot that is the same in every run.
    constants: Vec<Option<Array>>,
    inputs: Vec<usize>,
    /// What a subgraph takes from around it.
    captures: Vec<(Name, usize)>,
    outputs: Vec<usize>,
    pub(crate) ports: Vec<Port>,
    steps: Vec<Step>,
    /// For the stretch that ends the graph.
    cache: Cache,
}

struct Step {
    node: Node,
    operator: &'static Operator,
    bodies: Bodies,
    inputs: Vec<Option<usize>>,
    outputs: Vec<usize>,
    /// What its bodies take from this graph.
    captures: HashMap<Name, usize>,
    /// The slots that no later step reads.
    frees: Vec<usize>,
    /// For the stretches that end just before this step.
    cache: Cache,
}

impl Step {
    fn reads(&self) -> impl Iterator<Item = usize> {
        let inputs = self.inputs.iter().flatten();
        inputs.chain(self.captures.values()).copied()
    }
}

/// Gives each name a slot.
#[derive(Default)]
struct Slots {
    names: HashMap<Name, usize>,
    constants: Vec<Option<Array>>,
}

impl Slots {
    fn define(&mut self, name: Option<&Name>, constant: Option<Array>) -> usize {
        let slot = self.constants.len();
        self.names.extend(name.map(|name| (name.clone(), slot)));
        self.constants.push(constant);
        slot
    }

    fn find(&self, name: &Name) -> Result<usize> {
        self.names.get(name).copied().ok_or_else(|| undefined(name))
    }

    fn constant(&self, name: &str) -> Option<Value> {
        Some(self.constants[*self.names.get(name)?].clone()?.into())
    }

    /// The step for a node, unless its outputs could be computed now and have become constants.
    fn step(&mut self, node: &Node) -> Result<Option<Step>> {
        let constants = &|name: &str| self.constant(name);
        let is_constant = |name: &Name| constants(name).is_some();
        // A node that fails stays, since it may be in a branch that is never taken.
        if node.reads().iter().all(is_constant)
            && table::is_deterministic(node)
            && let Ok(values) = evaluate(node, constants)
            && values.iter().flatten().all(|it| it.as_array().is_some())
        {
            for (name, value) in node.outputs.iter().zip(values) {
                self.define(name.as_ref(), value.and_then(|it| it.as_array().cloned()));
            }
            return Ok(None);
        }
        let bodies = bodies(node, constants)?;
        let mut captures = HashMap::default();
        for (name, _) in bodies.values().flat_map(|body| &body.captures) {
            captures.insert(name.clone(), self.find(name)?);
        }
        let find = |name: &Option<Name>| name.as_ref().map(|it| self.find(it)).transpose();
        let inputs = node.inputs.iter().map(find).collect::<Result<_>>()?;
        let outputs = node.outputs.iter().map(|it| self.define(it.as_ref(), None));
        Ok(Some(Step {
            node: node.clone(),
            operator: table::find(node)?,
            bodies,
            inputs,
            outputs: outputs.collect(),
            captures,
            frees: Vec::new(),
            cache: Cache::default(),
        }))
    }
}

impl Program {
    /// Checks the operators, and computes whatever depends on constants alone.
    pub fn new(graph: Graph) -> Result<Self> {
        table::check_operators(&graph)?;
        let program = Self::nested(graph, &|_| None)?;
        match program.captures.first() {
            Some((name, _)) => Err(undefined(name)),
            None => Ok(program),
        }
    }

    fn nested(graph: Graph, outer_constants: Scope) -> Result<Self> {
        let (mut slots, mut captures) = (Slots::default(), Vec::new());
        for name in graph.captures() {
            match outer_constants(&name) {
                Some(Value::Array(array)) => _ = slots.define(Some(&name), Some(array)),
                _ => captures.push((name.clone(), slots.define(Some(&name), None))),
            }
        }
        for (name, array) in graph.constants {
            slots.define(Some(&name), Some(array));
        }
        let inputs = graph.inputs.iter();
        let inputs = Vec::from_iter(inputs.map(|port| slots.define(Some(&port.name), None)));
        let mut steps = Vec::new();
        for node in &graph.nodes {
            steps.extend(slots.step(node).map_err(|error| node.blame(error))?);
        }
        let outputs = graph.outputs.iter().map(|port| slots.find(&port.name));
        let outputs = outputs.collect::<Result<Vec<_>>>()?;

        let mut is_read = vec![false; slots.constants.len()];
        outputs.iter().for_each(|&slot| is_read[slot] = true);
        for step in steps.iter_mut().rev() {
            let used = step.reads().chain(step.outputs.iter().copied());
            let is_last_use = |&slot: &usize| !std::mem::replace(&mut is_read[slot], true);
            step.frees = used.filter(is_last_use).collect();
        }
        let constants = slots.constants.into_iter().zip(is_read);
        Ok(Self {
            constants: constants
                .map(|(it, is_read)| it.filter(|_| is_read))
                .collect(),
            inputs,
            captures,
            outputs,
            ports: graph.outputs,
            steps,
            cache: Cache::default(),
        })
    }

    /// Takes a value for each of the graph's inputs, and gives one for each of its outputs.
    pub fn run(&self, inputs: &[Value]) -> Result<Vec<Value>> {
        self.run_in(inputs, &|_| None)
    }

    pub(crate) fn run_in(&self, inputs: &[Value], scope: Scope) -> Result<Vec<Value>> {
        let (given, wanted) = (inputs.len(), self.inputs.len());
        ensure!(
            given == wanted,
            "the graph takes {wanted} inputs, not {given}"
        );
        let mut run = Run {
            program: self,
            slots: vec![None; self.constants.len()],
            stretch: Stretch::default(),
            waiting: Vec::new(),
        };
        for (&slot, value) in self.inputs.iter().zip(inputs) {
            run.slots[slot] = Some(Operand::Ready(value.clone()));
        }
        for (name, slot) in &self.captures {
            run.slots[*slot] = Some(Operand::Ready(scope(name).ok_or_else(|| undefined(name))?));
        }
        for step in &self.steps {
            run.step(step)?;
            step.frees.iter().for_each(|&slot| run.slots[slot] = None);
        }
        run.flush(&self.cache)?;
        let output = |&slot| run.value(slot).expect("every output has been computed");
        Ok(self.outputs.iter().map(output).collect())
    }
}

/// The state of one run of a graph.
struct Run<'a> {
    program: &'a Program,
    slots: Vec<Option<Operand>>,
    stretch: Stretch,
    /// The steps in the stretch, with their inputs.
    waiting: Vec<(&'a Step, Vec<Option<Operand>>)>,
}

impl<'a> Run<'a> {
    fn operand(&self, slot: usize) -> Option<Operand> {
        let constant = || self.program.constants[slot].clone().map(Operand::from);
        self.slots[slot].clone().or_else(constant)
    }

    fn value(&self, slot: usize) -> Option<Value> {
        self.operand(slot)?.value().cloned()
    }

    fn is_pending(&self, slot: usize) -> bool {
        matches!(self.slots[slot], Some(Operand::Pending(..)))
    }

    fn inputs(&self, step: &Step) -> Vec<Option<Operand>> {
        step.inputs.iter().map(|&it| self.operand(it?)).collect()
    }

    fn step(&mut self, step: &'a Step) -> Result<()> {
        let (node, mut inputs) = (&step.node, self.inputs(step));
        let call = Call {
            node,
            inputs: &inputs,
        };
        check_sizes(call).map_err(|error| node.blame(error))?;
        if let Ok(Some(lowered)) = caught(|| Ok(step.operator.lower(call))) {
            for (&slot, (element, shape)) in step.outputs.iter().zip(&lowered.outputs) {
                self.slots[slot] = Some(Operand::Pending(*element, shape.clone()));
            }
            let is_constant = &|slot: usize| self.program.constants[slot].is_some();
            (self.stretch).push(lowered, call, &step.inputs, &step.outputs, is_constant);
            self.waiting.push((step, inputs));
            return Ok(());
        }
        let reads_elements = !matches!(&*node.op, "Shape" | "Size");
        if reads_elements && step.reads().any(|slot| self.is_pending(slot)) {
            self.flush(&step.cache)?;
            inputs = self.inputs(step);
        }
        self.compute(step, &inputs)
    }

    fn compute(&mut self, step: &Step, inputs: &[Option<Operand>]) -> Result<()> {
        let (node, scope) = (&step.node, |name: &str| {
            self.value(*step.captures.get(name)?)
        });
        let values = run_alone(step.operator, Call { node, inputs }, &step.bodies, &scope);
        let values = values.map_err(|error| node.blame(error))?;
        for (&slot, value) in step.outputs.iter().zip(values) {
            self.slots[slot] = Some(Operand::Ready(value));
        }
        Ok(())
    }

    /// Computes every value that is pending and still needed.
    fn flush(&mut self, cache: &Cache) -> Result<()> {
        let stretch = std::mem::take(&mut self.stretch);
        let waiting = std::mem::take(&mut self.waiting);
        let made = waiting.iter().flat_map(|(step, _)| &step.outputs).copied();
        let wanted = Vec::from_iter(made.filter(|&slot| self.is_pending(slot)));
        if wanted.is_empty() {
            return Ok(());
        }
        if let Ok(arrays) = stretch.run(&wanted, Some(cache)) {
            for (slot, array) in wanted.into_iter().zip(arrays) {
                self.slots[slot] = Some(array.into());
            }
            return Ok(());
        }
        // One at a time, each node gets the right result, or an error that names it.
        for (step, mut inputs) in waiting {
            for (input, slot) in inputs.iter_mut().zip(&step.inputs) {
                if let (Some(Operand::Pending(..)), Some(slot)) = (&input, slot) {
                    *input = self.operand(*slot);
                }
            }
            self.compute(step, &inputs)?;
            step.frees.iter().for_each(|&slot| self.slots[slot] = None);
        }
        Ok(())
    }
}
