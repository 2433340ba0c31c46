//! Turns code into steps, and chooses how each value lies in memory.
//!
//! Views cost nothing. A value is copied only if an operator cannot read it where it lies.

mod chains;
mod operators;
mod placing;

use std::sync::Arc;

use anycl_core::{ElementType, Result, Stream, Target, Tensor, TensorLayout};
use anycl_graph::Array;
use anycl_nn::operators::{Chain, Operator};

use crate::code::{Code, Id, Op, View};
use crate::constant::{Constant, Form};
use crate::fuse::{Readers, fuse};
use crate::precision::{Precision, rounds};

/// Where a value lies.
#[derive(Clone)]
pub struct Slot {
    pub home: Home,
    pub element: ElementType,
    pub layout: TensorLayout,
}

#[derive(Clone)]
pub enum Home {
    /// This one of the schedule's blocks.
    Block(usize),
    /// A tensor's buffer.
    Buffer(Tensor),
    /// A constant that is still free to take any form. No step has one.
    Constant(Arc<Constant>),
}

/// One use of an operator.
pub struct Step {
    pub operator: Operator,
    pub inputs: Vec<Option<Slot>>,
    pub output: Slot,
    /// The tag of its faults, or 0 if it has none.
    pub tag: u32,
    pub node: usize,
    /// The instruction that is complete after it, and where that lies.
    pub result: Option<(Id, Slot)>,
}

/// What a kernel can report.
#[derive(Clone, Copy)]
pub enum Fault {
    Overflow,
    /// An index is outside an axis of this size.
    Index(usize),
}

#[derive(Default)]
pub struct Schedule {
    pub steps: Vec<Step>,
    /// The bytes in each block of memory.
    pub blocks: Vec<usize>,
    /// Where each input goes, unless nothing reads it. Like the outputs, they have no gaps.
    pub inputs: Vec<(usize, Slot)>,
    pub outputs: Vec<Slot>,
    /// The node and the fault that each tag stands for, from tag 1 on.
    pub faults: Vec<(usize, Fault)>,
}

/// What a schedule is made for.
pub struct Request<'a> {
    pub stream: &'a Arc<Stream>,
    pub precision: Precision,
    pub outputs: &'a [Id],
    /// The inputs, if they are read where they lie. Then a result that overflows is no fault.
    pub tensors: Option<&'a [Tensor]>,
}

struct Scheduler<'a> {
    code: &'a Code<'a>,
    request: &'a Request<'a>,
    target: &'a Target,
    readers: Readers,
    stored: Vec<ElementType>,
    /// The last instruction of the chain that computes each element-wise one.
    roots: Vec<Id>,
    /// The concatenation that an instruction is a part of, and its start along that one's axis.
    wholes: Vec<Option<(Id, usize)>>,
    slots: Vec<Option<Slot>>,
    /// The zeros that a CPU reads in place of padding.
    zeros: Option<Slot>,
    /// The instruction that is being scheduled.
    current: Id,
    schedule: Schedule,
}

impl Schedule {
    /// Fuses and schedules the code, and puts its constants on the device. A failure comes with its node.
    pub fn new(
        code: &mut Code<'_>,
        request: &Request<'_>,
    ) -> Result<Self, (usize, anycl_core::Error)> {
        let readers = fuse(code, request.outputs);
        let (code, count) = (&*code, code.list.len());
        let mut scheduler = Scheduler {
            code,
            request,
            target: code.target.expect("a schedule is for a device"),
            stored: request.precision.storage(code, &readers),
            roots: chains::roots(code, &readers),
            wholes: placing::wholes(code, &readers),
            readers,
            slots: vec![None; count],
            zeros: None,
            current: 0,
            schedule: Self::default(),
        };
        for id in 0..count {
            if scheduler.readers.is_needed(id) && scheduler.roots[id] == id {
                scheduler.add(id).map_err(|error| (code[id].node, error))?;
            }
        }
        for &id in request.outputs {
            scheduler
                .add_output(id)
                .map_err(|error| (code[id].node, error))?;
        }
        Ok(scheduler.schedule)
    }
}

impl Slot {
    fn with(&self, layout: TensorLayout) -> Self {
        Self {
            home: self.home.clone(),
            element: self.element,
            layout,
        }
    }

    fn of_constant(constant: Arc<Constant>) -> Self {
        let layout = TensorLayout::contiguous(&constant.shape).expect("an array can be addressed");
        Self {
            element: constant.element,
            home: Home::Constant(constant),
            layout,
        }
    }

    fn broadcast(&self, shape: &[usize]) -> Self {
        self.with(
            self.layout
                .broadcast(shape)
                .expect("the code has checked it"),
        )
    }

    fn is(&self, other: &Self) -> bool {
        matches!((&self.home, &other.home), (Home::Block(x), Home::Block(y)) if x == y)
            && self.layout == other.layout
    }
}

impl Scheduler<'_> {
    fn slot(&self, id: Id) -> Slot {
        self.slots[id]
            .clone()
            .expect("an instruction comes after its inputs")
    }

    fn add(&mut self, id: Id) -> Result<()> {
        self.current = id;
        let (instruction, steps) = (&self.code[id], self.schedule.steps.len());
        let slot = match &instruction.op {
            &Op::Input(position) => match self.request.tensors {
                Some(tensors) => {
                    let tensor = &tensors[position];
                    Slot {
                        home: Home::Buffer(tensor.clone()),
                        element: instruction.element,
                        layout: tensor.layout().clone(),
                    }
                }
                None => {
                    let slot =
                        self.block(instruction.element, placing::row_major(&instruction.shape));
                    self.schedule.inputs.push((position, slot.clone()));
                    slot
                }
            },
            Op::Constant(constant) => Slot::of_constant(Arc::clone(constant)),
            &Op::Number(value) => {
                Slot::of_constant(Constant::new(Array::new(&instruction.shape, [value])?))
            }
            Op::View(view) => self.view(view, id)?,
            Op::Map(_) | Op::Activate(_) | Op::Gather => self.chain(id)?,
            &Op::Concat(axis) => self.concat(axis, id)?,
            Op::Rows(rows, axes) => self.rows(*rows, axes, id)?,
            &Op::Pool(stencil) => self.pool(stencil, id)?,
            Op::Layer(layer) => self.layer(layer, id)?,
            Op::MatMul => self.matmul(id)?,
            &Op::Attention(attention) => self.attention(attention, id)?,
        };
        if let Some(last) = self.schedule.steps[steps..].last_mut() {
            last.result = Some((id, slot.clone()));
        }
        self.slots[id] = Some(slot);
        Ok(())
    }

    fn add_output(&mut self, id: Id) -> Result<()> {
        self.current = id;
        let (mut slot, instruction) = (self.slot(id), &self.code[id]);
        if !matches!(slot.home, Home::Block(_))
            || slot.element != instruction.element
            || !slot.layout.is_contiguous()
        {
            let copy = self.block(instruction.element, placing::row_major(&instruction.shape));
            self.copy(slot, copy.clone())?;
            slot = copy;
        }
        self.schedule.outputs.push(slot);
        Ok(())
    }

    fn view(&mut self, view: &View, id: Id) -> Result<Slot> {
        let (source, shape) = (self.slot(self.code[id].inputs[0]), &self.code[id].shape);
        let layout = match view {
            View::Broadcast => return Ok(source.broadcast(shape)),
            View::Permute(order) => source.layout.permuted(order),
            &View::Slice { axis, start, step } => {
                source.layout.stepped(axis, start, step, shape[axis])
            }
            View::Reshape => match source.layout.reshaped(shape) {
                Some(layout) => layout,
                None => {
                    let old = source.layout.shape();
                    self.stored[id] = source.element;
                    let slot = self.place(id, None, &|layout| layout.reshaped(&old).is_some());
                    self.copy(
                        source,
                        slot.with(slot.layout.reshaped(&old).expect("it was chosen so")),
                    )?;
                    return Ok(slot);
                }
            },
        };
        Ok(source.with(layout))
    }

    /// Copies the parts that were not computed in place.
    fn concat(&mut self, axis: usize, id: Id) -> Result<Slot> {
        let parts = Vec::from_iter(self.code[id].inputs.iter().map(|&part| self.slot(part)));
        let largest = parts
            .iter()
            .filter(|part| placing::is_full(&part.layout))
            .max_by_key(|part| part.layout.len());
        let whole = self.whole(id, largest.map(|part| placing::order_of(&part.layout)));
        let mut start = 0;
        for part in parts {
            let size = part.layout.axes[axis].size;
            let place = whole.with(whole.layout.clone().narrow(axis, start..start + size));
            if !part.is(&place) {
                self.copy(part, place)?;
            }
            start += size;
        }
        Ok(whole)
    }

    fn copy(&mut self, from: Slot, to: Slot) -> Result<()> {
        self.step(Operator::Map(Chain::copy()), vec![Some(from)], to, &[])
    }

    /// Adds a step. `indices` has the node and the size of the axis for each operand that is an index.
    fn step(
        &mut self,
        operator: Operator,
        inputs: Vec<Option<Slot>>,
        output: Slot,
        indices: &[(usize, usize, usize)],
    ) -> Result<()> {
        let inputs = inputs
            .into_iter()
            .map(|slot| slot.map(|slot| self.resident(slot)).transpose());
        let (inputs, node) = (
            inputs.collect::<Result<Vec<_>>>()?,
            self.code[self.current].node,
        );
        let is_watched = output.element == ElementType::F16
            && self.request.tensors.is_none()
            && !rounds(self.code, self.current);
        let (faults, mut tag) = (&mut self.schedule.faults, 0);
        if is_watched || !indices.is_empty() {
            let first = faults.len();
            faults.resize(
                first + 1 + if indices.is_empty() { 0 } else { inputs.len() },
                (node, Fault::Overflow),
            );
            indices.iter().for_each(|&(operand, node, size)| {
                faults[first + operand] = (node, Fault::Index(size))
            });
            tag = first as u32 + 1;
        }
        self.schedule.steps.push(Step {
            operator,
            inputs,
            output,
            tag,
            node,
            result: None,
        });
        Ok(())
    }

    /// The same slot on the device. A constant goes there as it is.
    fn resident(&self, slot: Slot) -> Result<Slot> {
        let Home::Constant(constant) = &slot.home else {
            return Ok(slot);
        };
        let all = placing::row_major(&[constant.len()]);
        let form = Form {
            element: slot.element,
            len: constant.len(),
            copies: vec![[all.clone(), all]],
            is_whole: true,
        };
        Ok(Slot {
            home: Home::Buffer(constant.on_device(self.request.stream, form)?),
            ..slot
        })
    }

    /// A new home of `len` elements, which these copies fill from `source`. A constant is copied
    /// once, on the host, and then the other elements are zeros.
    fn rearranged(
        &mut self,
        source: &Slot,
        element: ElementType,
        len: usize,
        copies: Vec<[TensorLayout; 2]>,
    ) -> Result<Slot> {
        let layout = placing::row_major(&[len]);
        if let Home::Constant(constant) = &source.home {
            let is_whole =
                placing::is_full(&source.layout) && source.layout.len() == constant.len();
            let tensor = constant.on_device(
                self.request.stream,
                Form {
                    element,
                    len,
                    copies,
                    is_whole,
                },
            )?;
            return Ok(Slot {
                home: Home::Buffer(tensor),
                element,
                layout,
            });
        }
        let slot = self.block(element, layout);
        for [from, to] in copies {
            self.copy(source.with(from), slot.with(to))?;
        }
        Ok(slot)
    }

    /// `source` as this type, in a layout that `suits`. If it must be copied, its axes get this order.
    fn operand(
        &mut self,
        source: Slot,
        element: ElementType,
        order: &[usize],
        suits: &dyn Fn(&TensorLayout) -> bool,
    ) -> Result<Slot> {
        if source.element == element && suits(&source.layout) {
            return Ok(source);
        }
        let layout = placing::dense(&source.layout.shape(), order);
        Ok(self
            .rearranged(
                &source,
                element,
                layout.len(),
                vec![[source.layout.clone(), layout.clone()]],
            )?
            .with(layout))
    }

    /// The values of an instruction as a vector of this type with no gaps.
    fn vector(&mut self, id: Option<Id>, element: ElementType) -> Result<Option<Slot>> {
        let Some(source) = id.map(|id| self.slot(id)) else {
            return Ok(None);
        };
        let order = Vec::from_iter(0..source.layout.axes.len());
        let slot = self.operand(source, element, &order, &TensorLayout::is_contiguous)?;
        Ok(slot
            .layout
            .reshaped(&[slot.layout.len()])
            .map(|layout| slot.with(layout)))
    }
}
