//! A job's arguments on a device.

use std::sync::Arc;

use anycl_core::{Buffer, Result, Stream};
use anycl_runtime::{Arg, Mem};

use super::source::passed_as;
use crate::call::{Argument, Data, Job};
use crate::trace::{Dialect, Origin};
use crate::types::{Class, Kind, Type, from_bits};

/// Where each slice of a job lies on a device.
pub(super) struct Slices<'a>(Vec<(&'a Argument<'a>, Place<'a>)>);

enum Place<'a> {
    /// A scalar, or an empty slice.
    None,
    Own(Mem<'a>),
    Copy(Buffer<u8>),
}

impl<'a> Slices<'a> {
    /// Copies to the stream's device whatever is not there.
    ///
    /// # Safety
    /// Nothing may write the job's buffers meanwhile.
    pub unsafe fn new(job: &'a Job<'a>, stream: &Arc<Stream>) -> Result<Self> {
        let place = |argument: &'a Argument<'a>| {
            let place = match argument.data {
                Data::Slice(slice) if slice.capacity() > 0 => {
                    match std::ptr::eq(slice.stream, &**stream) {
                        true => Place::Own(slice.mem()),
                        // SAFETY: as the caller promises.
                        false => Place::Copy(stream.constant(unsafe { slice.map() }?.slice())?),
                    }
                }
                _ => Place::None,
            };
            Ok((argument, place))
        };
        let places: Result<_> = job.arguments.iter().map(place).collect();
        places.map(Self)
    }

    /// Appends the arguments to a launch's. `spare` stands in for empty slices, whose element 0 a
    /// kernel may read.
    pub fn append<'b>(&'b self, list: &mut Vec<Arg<'b>>, dialect: Dialect, spare: Mem<'b>) {
        for (argument, place) in &self.0 {
            let ty = match argument.kind() {
                Kind::Value(ty) => ty,
                Kind::Slice(_) => {
                    list.push(Arg::Mem(match place {
                        Place::None => spare,
                        Place::Own(mem) => *mem,
                        Place::Copy(copy) => copy.whole().mem(),
                    }));
                    Type::of::<usize>()
                }
            };
            list.push(scalar(dialect.held(ty), argument.number()));
        }
    }
}

/// The value with these bits, as a kernel takes it.
pub(super) fn scalar(held: Type, bits: u64) -> Arg<'static> {
    match (held.class, passed_as(held).bits) {
        (Class::Float, 32) => Arg::F32(from_bits(bits)),
        (Class::Float, _) => Arg::F64(from_bits(bits)),
        (_, 32) => Arg::U32(bits as u32),
        _ => Arg::U64(bits),
    }
}

/// The width of a job's rows, and the multiplier and shift that divide any narrow index by it.
pub(super) fn rows(job: &Job<'_>, width: Option<Origin>) -> [Arg<'static>; 3] {
    let width = match width {
        Some(Origin::Parameter(position)) => job.arguments[position - 1].number(),
        Some(Origin::Constant(bits)) => bits,
        None => 1,
    };
    // The function itself fails if it divides by zero.
    let width = u64::from((width as u32).max(1));
    let shift = width.next_power_of_two().ilog2();
    [width, (1u64 << (31 + shift)).div_ceil(width), shift.into()].map(|n| Arg::U32(n as u32))
}

/// Whether a narrow program can hold every length, `usize` and `isize` of a job.
pub(super) fn fit_narrow(job: &Job<'_>) -> bool {
    let fits = |argument: &Argument<'_>| match argument.kind() {
        Kind::Value(ty) => !ty.is_size() || ty.fits_narrow(argument.number()),
        Kind::Slice(_) => Type::of::<usize>().fits_narrow(argument.number()),
    };
    job.arguments.iter().all(fits)
}
