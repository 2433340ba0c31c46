//! Joins element-wise instructions into chains, each of which is one kernel.

use anycl_core::{Axis, Result};
use anycl_nn::operators::{Activation, Chain, Curve, Function, Index, Operator, Term};
use foldhash::HashMap;

use super::placing::{Order, is_full, order_of};
use super::{Scheduler, Slot};
use crate::code::{Code, Id, Op};
use crate::fuse::Readers;
use crate::precision::rounds;

/// A longer chain would take long to build, and gain little.
const MAX_FUNCTIONS: usize = 24;

/// For each instruction, the last of the chain that computes it. Any other is its own.
pub fn roots(code: &Code<'_>, readers: &Readers) -> Vec<Id> {
    let mut roots = Vec::from_iter(0..code.list.len());
    // The tensors, scalars and functions of the chain that ends at each instruction.
    let mut sizes = vec![[0; 3]; code.list.len()];
    for id in (0..code.list.len())
        .rev()
        .filter(|&id| readers.is_needed(id))
    {
        let instruction = &code[id];
        let mut inputs = instruction.inputs.clone();
        inputs.dedup();
        let numbers = inputs
            .iter()
            .filter(|&&input| code.value(input).is_some())
            .count();
        sizes[id] = match instruction.op {
            Op::Map(_) => [inputs.len() - numbers, numbers, 1],
            Op::Activate(_) => [1, 3, 1],
            Op::Gather => [instruction.inputs.len(), 0, 1],
            _ => continue,
        };
        let Some(root) = readers.of[id].first().map(|&reader| roots[reader]) else {
            continue;
        };
        let computes = |&reader: &Id| {
            roots[reader] == root && matches!(code[reader].op, Op::Map(_) | Op::Activate(_))
        };
        if readers.is_output[id]
            || rounds(code, id)
            || code[root].len() != instruction.len()
            || !readers.of[id].iter().all(computes)
        {
            continue;
        }
        let [tensors, scalars, functions] = [0, 1, 2].map(|at| sizes[root][at] + sizes[id][at]);
        // It is no longer one of the chain's tensors.
        if tensors - 1 <= Chain::MAX_INPUTS
            && scalars <= Chain::MAX_SCALARS
            && functions <= MAX_FUNCTIONS
        {
            (roots[id], sizes[root]) = (root, [tensors - 1, scalars, functions]);
        }
    }
    roots
}

struct Builder<'a> {
    scheduler: &'a Scheduler<'a>,
    root: Id,
    chain: Chain,
    inputs: Vec<Option<Slot>>,
    terms: HashMap<Id, usize>,
    /// The operand, the node and the size of the axis for each index.
    indices: Vec<(usize, usize, usize)>,
    /// The order of the first input that has every element.
    order: Option<Order>,
}

impl Builder<'_> {
    fn push(&mut self, term: Term) -> usize {
        self.chain.terms.push(term);
        self.chain.terms.len() - 1
    }

    fn scalar(&mut self, value: f32) -> usize {
        self.chain.scalars.push(value);
        self.push(Term::Scalar(self.chain.scalars.len() - 1))
    }

    fn operand(&mut self, slot: &Slot) -> usize {
        self.inputs
            .push(Some(slot.broadcast(&self.scheduler.code[self.root].shape)));
        self.inputs.len()
    }

    fn term(&mut self, id: Id) -> usize {
        if let Some(&known) = self.terms.get(&id) {
            return known;
        }
        let (scheduler, instruction) = (self.scheduler, &self.scheduler.code[id]);
        let term = match (&instruction.op, scheduler.code.value(id)) {
            (_, Some(value)) => self.scalar(value),
            _ if scheduler.roots[id] != self.root => {
                let operand = self.operand(&scheduler.slot(id));
                let layout = &self.inputs[operand - 1]
                    .as_ref()
                    .expect("it was just added")
                    .layout;
                self.order = self
                    .order
                    .take()
                    .or_else(|| is_full(layout).then(|| order_of(layout)));
                self.push(Term::Load(operand, Vec::new()))
            }
            (&Op::Map(function), _) => {
                let arguments = instruction
                    .inputs
                    .iter()
                    .map(|&input| self.term(input))
                    .collect();
                self.push(Term::Apply(function, arguments))
            }
            (&Op::Activate(activation), _) => {
                let (curve, [p, q]) = match activation {
                    Activation::Curve(curve, parameters) => (curve, parameters),
                    _ => (Curve::Clip, [0.0, f32::INFINITY]),
                };
                let arguments = vec![
                    self.term(instruction.inputs[0]),
                    self.scalar(p),
                    self.scalar(q),
                ];
                self.push(Term::Apply(Function::Activate(curve), arguments))
            }
            _ => self.gather(id),
        };
        self.terms.insert(id, term);
        term
    }

    fn gather(&mut self, id: Id) -> usize {
        let (scheduler, instruction) = (self.scheduler, &self.scheduler.code[id]);
        let data = scheduler.slot(instruction.inputs[0]);
        let (indexed, rest) = data.layout.axes.split_at(instruction.inputs.len() - 1);
        let operand = self.operand(&data.with(data.layout.with(rest.to_vec())));
        // The axes of the indices take the place in memory of the axis that they stand for.
        let mut layout = self.inputs[operand - 1]
            .as_ref()
            .expect("it was just added")
            .layout
            .clone();
        layout
            .axes
            .iter_mut()
            .filter(|axis| axis.stride == 0)
            .for_each(|axis| *axis = Axis::new(axis.size, indexed[0].stride));
        self.order.get_or_insert_with(|| order_of(&layout));
        let indices = instruction.inputs[1..]
            .iter()
            .zip(indexed)
            .map(|(&index, &axis)| {
                let operand = self.operand(&scheduler.slot(index));
                self.chain.indices.push(Index { operand, axis });
                self.indices.push((operand, instruction.node, axis.size));
                operand
            });
        let indices = indices.collect();
        self.push(Term::Load(operand, indices))
    }
}

impl Scheduler<'_> {
    /// Schedules the chain that ends at this instruction.
    pub(super) fn chain(&mut self, root: Id) -> Result<Slot> {
        let mut builder = Builder {
            scheduler: self,
            root,
            chain: Chain::default(),
            inputs: Vec::new(),
            terms: HashMap::default(),
            indices: Vec::new(),
            order: None,
        };
        builder.term(root);
        let Builder {
            chain,
            inputs,
            indices,
            order,
            ..
        } = builder;
        let output = self.place(root, order, &|_| true);
        self.step(Operator::Map(chain), inputs, output.clone(), &indices)?;
        Ok(output)
    }
}
