//! The arguments of a launch.

use std::sync::Arc;

use anycl_core::{Buffer, Result, Stream};
use anycl_runtime::{Arg, Mem};

use super::source::passed_as;
use crate::call::Data;
use crate::shape::Shape;
use crate::trace::Dialect;
use crate::types::{Class, Type, from_bits};
use crate::work::{Bytes, HostBytes, Work};

/// The size of the buffer that stands in for empty slices, whose element 0 a kernel may read.
pub(super) const SPARE_BYTES: usize = 256;

/// Copies to the stream's device each input that is not there. An empty one may need a stand-in.
///
/// # Safety
/// Nothing may write the inputs meanwhile.
pub(super) unsafe fn copies(
    work: &Work<'_>,
    stream: &Arc<Stream>,
) -> Result<Vec<Option<Buffer<u8>>>> {
    let copy = |(shape, data): (&Shape, &Data<Bytes<'_>>)| match (shape, data) {
        (Shape::Slice(element, _), Data::Slice(bytes, _)) => match bytes.layout.cols() {
            0 if element.bytes() > SPARE_BYTES => stream.zeros(element.bytes()).map(Some),
            // SAFETY: as the caller promises.
            1.. if !std::ptr::eq(bytes.stream, &**stream) => unsafe {
                stream.constant(&HostBytes::new(bytes)?).map(Some)
            },
            _ => Ok(None),
        },
        _ => Ok(None),
    };
    work.function
        .signature
        .arguments
        .iter()
        .zip(&work.arguments)
        .map(copy)
        .collect()
}

/// A list of arguments that is being made.
pub(super) struct List<'a> {
    pub all: Vec<Arg<'a>>,
    dialect: Dialect,
    spare: Mem<'a>,
}

impl<'a> List<'a> {
    /// The first two arguments are left for the executor to set.
    pub fn new(dialect: Dialect, spare: Mem<'a>) -> Self {
        Self {
            all: vec![Arg::U32(0); 2],
            dialect,
            spare,
        }
    }

    pub fn words(&mut self, words: impl IntoIterator<Item = u64>) {
        self.all
            .extend(words.into_iter().map(|word| Arg::U32(word as u32)));
    }

    pub fn size(&mut self, size: usize) {
        self.scalar(Type::of::<usize>(), size as u64);
    }

    /// A side of a grid, and the multiplier and shift that divide any index below 2³¹ by it.
    pub fn side(&mut self, side: u64) {
        let shift = side.next_power_of_two().ilog2();
        self.words([side, (1u64 << (31 + shift)).div_ceil(side), shift.into()]);
    }

    /// A buffer, and the offset in it in numbers of this type.
    pub fn buffer(&mut self, bytes: &Bytes<'a>, ty: Type) {
        let is_empty = bytes.layout.cols() == 0;
        self.all
            .push(Arg::Mem(if is_empty { self.spare } else { bytes.mem() }));
        self.size(if is_empty {
            0
        } else {
            bytes.layout.offset / ty.bytes()
        });
    }

    /// The arguments of the function itself. Each of the `copies` stands in for its slice.
    pub fn arguments(&mut self, work: &Work<'a>, copies: &'a [Option<Buffer<u8>>]) {
        let (shapes, mut scalars) = (
            &work.function.signature.arguments,
            work.scalars().into_iter(),
        );
        for ((shape, data), copy) in shapes.iter().zip(&work.arguments).zip(copies) {
            let count = match data {
                Data::Slice(bytes, _) => {
                    self.buffer(&copy.as_ref().map_or(*bytes, Buffer::whole), shape.widest());
                    1
                }
                Data::Value(_) => shape.leaves().len(),
            };
            (scalars.by_ref().take(count)).for_each(|(ty, bits)| self.scalar(ty, bits));
        }
    }

    fn scalar(&mut self, ty: Type, bits: u64) {
        self.all
            .push(match (ty.class, passed_as(self.dialect.held(ty)).bits) {
                (Class::Float, 32) => Arg::F32(from_bits(bits)),
                (Class::Float, _) => Arg::F64(from_bits(bits)),
                (_, 32) => Arg::U32(bits as u32),
                _ => Arg::U64(bits),
            });
    }
}

/// Whether a program whose sizes are 32 bits wide can hold every size that the work gives it.
pub(super) fn fit_narrow(work: &Work<'_>) -> bool {
    let shapes = work.function.signature.arguments.iter();
    let inputs = shapes
        .filter(|it| matches!(it, Shape::Slice(..)))
        .map(Shape::widest);
    let columns = work
        .result()
        .columns()
        .into_iter()
        .rev()
        .map(|column| column.ty);
    let operands = (work.inputs().zip(inputs)).chain(work.outputs.iter().rev().zip(columns));
    let ends = operands.map(|(it, ty)| (it.layout.offset + it.layout.cols()) / ty.bytes());
    usize::BITS > 32
        && ends
            .chain([work.span().end])
            .all(|end| i32::try_from(end).is_ok())
        && (work.scalars().iter()).all(|&(ty, bits)| !ty.is_size() || ty.fits_narrow(bits))
}
