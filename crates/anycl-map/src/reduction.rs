//! The order in which elements are combined. It depends only on their number, so every device and
//! any number of threads give the same bits.
//!
//! A range is cut into spans, and a span into blocks. A block deals its elements out to [`LANES`]
//! running totals. Those are combined as a tree, and then so are the blocks, and then the spans.

use anycl_core::{Element, Number};
use half::{bf16, f16};

use crate::ops;
use crate::trace::Writer;
use crate::types::{Class, Type, bits_of, from_bits};

/// The running totals of a block.
pub(crate) const LANES: usize = 256;
/// The most elements in one running total, which bounds its rounding error.
const MAX_ROUNDS: usize = 64;
/// The blocks that a span is cut into before they grow: enough to fill a large GPU.
const BLOCKS: usize = 2048;
/// The most elements in a launch. A position in one fits 32 bits, with room to spare.
pub(crate) const SPAN: usize = 1 << 30;

/// The elements that a scan adds up in order. The totals of those blocks are scanned likewise.
pub(crate) const SCAN_BLOCK: usize = 256;
/// The most elements in one pass of a scatter, which bounds its workspace.
pub(crate) const SCATTER_SPAN: usize = 1 << 24;

/// The elements that a scatter adds, in order, into one private copy of the bins. The copies are
/// then added to the bins in order.
pub(crate) fn chunk_len(bins: usize) -> usize {
    bins.clamp(2048, SCATTER_SPAN)
}

/// The elements in each block of a span of `len`, but for the last.
pub(crate) fn block_len(len: usize) -> usize {
    LANES * (len / (LANES * BLOCKS)).clamp(1, MAX_ROUNDS)
}

/// How elements are combined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reduction {
    /// By `+`.
    Sum,
    /// By `min`.
    Min,
    /// By `max`.
    Max,
}

/// A type in which totals are kept.
trait Total: Number + ops::add + ops::min + ops::max {}

impl<T: Number + ops::add + ops::min + ops::max> Total for T {}

/// Evaluates `$body` with `$T` as the type in which totals of `$type` are kept.
macro_rules! with_total {
    ($type:expr, $T:ident => $body:expr) => {
        with_total!($type, $T => $body; i8 u8 i16 u16 i32 u32 i64 u64 f32 f64)
    };
    ($type:expr, $T:ident => $body:expr; $($total:ident)*) => {
        match $crate::reduction::total_type($type).name {
            $(stringify!($total) => {
                type $T = $total;
                $body
            })*
            other => unreachable!("no buffer holds {other}"),
        }
    };
}

pub(crate) use with_total;

/// The type in which totals of `ty` are kept.
pub(crate) fn total_type(ty: Type) -> Type {
    match ty.class {
        Class::Half => Type::of::<f32>(),
        _ => ty,
    }
}

/// The bits of a total, as an element.
pub(crate) fn element<T: Number>(total: u64) -> T {
    from_bits(match T::NAME {
        "f16" => bits_of(f16::from_f32(from_bits(total))),
        "bf16" => bits_of(bf16::from_f32(from_bits(total))),
        _ => total,
    })
}

impl Reduction {
    /// The bits of the total of no elements of `ty`.
    pub(crate) fn start(self, ty: Type) -> u64 {
        let total = total_type(ty);
        match (self, total.class, total.bits) {
            (Self::Sum, ..) => 0,
            (_, Class::Float, 32) => bits_of(f32::NAN),
            (_, Class::Float, _) => bits_of(f64::NAN),
            (Self::Min, ..) => total.limits().1,
            (Self::Max, ..) => total.limits().0,
        }
    }

    /// Adds the function that combines two totals of `ty` to a program, and gives its name.
    pub(crate) fn trace(self, writer: &mut Writer, ty: Type) -> String {
        let (name, body) = with_total!(ty, T => match self {
            Self::Sum => ("add", <T as ops::add>::C),
            Self::Min => ("min", <T as ops::min>::C),
            Self::Max => ("max", <T as ops::max>::C),
        });
        let total = total_type(ty);
        writer
            .operation(
                name,
                total,
                body,
                [("a", total), ("b", total)].into_iter(),
                total,
            )
            .0
    }

    /// The total of a block, which is the aligned bytes of elements of `ty`.
    pub(crate) fn block(self, ty: Type, bytes: &[u8]) -> u64 {
        let start = self.start(ty);
        match ty.name {
            "f16" => self.deal(
                start,
                bytemuck::cast_slice::<_, f16>(bytes),
                Element::to_f32,
            ),
            "bf16" => self.deal(
                start,
                bytemuck::cast_slice::<_, bf16>(bytes),
                Element::to_f32,
            ),
            _ => with_total!(ty, T => self.deal(start, bytemuck::cast_slice(bytes), |x: T| x)),
        }
    }

    /// The total of some totals of `ty`, or `None` if there are none.
    pub(crate) fn totals(self, ty: Type, totals: &[u64]) -> Option<u64> {
        with_total!(ty, T => {
            let mut totals: Vec<T> = totals.iter().copied().map(from_bits).collect();
            self.tree(&mut totals).map(bits_of)
        })
    }

    fn deal<E: Copy, T: Total>(self, start: u64, elements: &[E], widen: impl Fn(E) -> T) -> u64 {
        let mut lanes = [from_bits::<T>(start); LANES];
        for round in elements.chunks(LANES) {
            self.combine(&mut lanes, round.iter().map(|&element| widen(element)));
        }
        self.tree(&mut lanes).map_or(start, bits_of)
    }

    /// Folds the upper half onto the lower until one is left.
    fn tree<T: Total>(self, mut totals: &mut [T]) -> Option<T> {
        while totals.len() > 1 {
            let (lower, upper) = totals.split_at_mut(totals.len().div_ceil(2));
            self.combine(lower, upper.iter().copied());
            totals = lower;
        }
        totals.first().copied()
    }

    fn combine<T: Total>(self, totals: &mut [T], values: impl Iterator<Item = T>) {
        let pairs = totals.iter_mut().zip(values);
        match self {
            Self::Sum => pairs.for_each(|(a, b)| *a = ops::add::host(*a, b)),
            Self::Min => pairs.for_each(|(a, b)| *a = ops::min::host(*a, b)),
            Self::Max => pairs.for_each(|(a, b)| *a = ops::max::host(*a, b)),
        }
    }
}
