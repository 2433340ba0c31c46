//! Chooses the order of a new value's axes in memory, and puts the parts of a concatenation in place.

use anycl_core::{Axis, ElementType, TensorLayout};

use super::{Home, Scheduler, Slot};
use crate::code::{Code, Id, Layer, Op, View};
use crate::fuse::Readers;

/// A tensor's axes, from the slowest in memory to the fastest.
pub type Order = Vec<usize>;

/// Concatenations inside each other are put in place only this deep.
const DEEPEST: usize = 64;

pub fn row_major(shape: &[usize]) -> TensorLayout {
    TensorLayout::contiguous(shape).expect("the code has checked its size")
}

/// A layout with no gaps, whose axes lie in this order.
pub fn dense(shape: &[usize], order: &[usize]) -> TensorLayout {
    let sorted = row_major(&Vec::from_iter(order.iter().map(|&axis| shape[axis])));
    let mut axes = vec![Axis::ONE; shape.len()];
    order
        .iter()
        .zip(sorted.axes)
        .for_each(|(&at, axis)| axes[at] = axis);
    TensorLayout { offset: 0, axes }
}

pub fn order_of(layout: &TensorLayout) -> Order {
    let mut order = Vec::from_iter(0..layout.axes.len());
    // An axis of one position has no stride of its own, and counts as the slowest.
    order.sort_by_key(|&axis| {
        std::cmp::Reverse(layout.axes[axis].stride.unsigned_abs().wrapping_sub(1))
    });
    order
}

pub fn channels_last(rank: usize) -> Order {
    [0].into_iter().chain(2..rank).chain([1]).collect()
}

/// Whether no axis is broadcast.
pub fn is_full(layout: &TensorLayout) -> bool {
    layout
        .axes
        .iter()
        .all(|axis| axis.size == 1 || axis.stride != 0)
}

/// For each instruction, the first concatenation that it is a part of, and where it starts in that.
pub fn wholes(code: &Code<'_>, readers: &Readers) -> Vec<Option<(Id, usize)>> {
    let (mut wholes, mut depths) = (vec![None; code.list.len()], vec![0; code.list.len()]);
    for id in (0..code.list.len())
        .rev()
        .filter(|&id| readers.is_needed(id))
    {
        let (&Op::Concat(axis), ..DEEPEST) = (&code[id].op, depths[id]) else {
            continue;
        };
        let mut start = 0;
        for &part in &code[id].inputs {
            (wholes[part], depths[part]) = (Some((id, start)), depths[id] + 1);
            start += code[part].shape[axis];
        }
    }
    wholes
}

impl Scheduler<'_> {
    /// A new block that holds this layout, which has no gaps.
    pub(super) fn block(&mut self, element: ElementType, layout: TensorLayout) -> Slot {
        self.schedule.blocks.push(layout.len() * element.bytes());
        Slot {
            home: Home::Block(self.schedule.blocks.len() - 1),
            element,
            layout,
        }
    }

    /// The slot of a concatenation, which its first part may need before its own turn.
    pub(super) fn whole(&mut self, id: Id, natural: Option<Order>) -> Slot {
        if self.slots[id].is_none() {
            self.slots[id] = Some(self.place(id, natural, &|_| true));
        }
        self.slot(id)
    }

    /// A slot for an instruction's result, in a layout that `suits`. That must accept its `natural`
    /// order, which is row-major if none is given.
    pub(super) fn place(
        &mut self,
        id: Id,
        natural: Option<Order>,
        suits: &dyn Fn(&TensorLayout) -> bool,
    ) -> Slot {
        let (code, element) = (self.code, self.stored[id]);
        let (shape, rank) = (&code[id].shape, code.rank(id));
        if let Some((whole, start)) =
            self.wholes[id].filter(|&(whole, _)| self.stored[whole] == element)
            && let Op::Concat(axis) = code[whole].op
        {
            let whole = self.whole(whole, natural.clone());
            let layout = whole
                .layout
                .clone()
                .narrow(axis, start..start + shape[axis]);
            if suits(&layout) {
                return whole.with(layout);
            }
        }
        let natural = natural.map_or_else(|| row_major(shape), |order| dense(shape, &order));
        let wish = self.readers.of[id]
            .iter()
            .find_map(|&reader| match &code[reader].op {
                Op::Pool(_)
                | Op::Layer(Layer {
                    slides: Some(_), ..
                }) if code[reader].inputs[0] == id => Some(dense(shape, &channels_last(rank))),
                Op::Layer(Layer { slides: None, .. }) => Some(row_major(shape)),
                Op::View(View::Reshape) if natural.reshaped(&code[reader].shape).is_none() => {
                    Some(row_major(shape))
                }
                _ => None,
            });
        let wish = wish.or_else(|| self.readers.is_output[id].then(|| row_major(shape)));
        self.block(element, wish.filter(suits).unwrap_or(natural))
    }
}
