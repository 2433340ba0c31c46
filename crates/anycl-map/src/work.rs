//! A call whose operands have been checked, and lie in memory without gaps.

use std::ops::{Deref, Range};
use std::sync::Arc;

use anycl_core::{Access, Mapping, Result, TensorRef};

use crate::call::{Data, Function};
use crate::domain::Domain;
use crate::reduction::Reduction;
use crate::shape::Shape;
use crate::types::Type;

/// What is done with a kernel's results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mode {
    /// Each is stored.
    Map,
    /// Each replaces the value that it was computed from.
    Update,
    /// They are combined.
    Reduce(Reduction),
    /// Each is a bin and a number, which is added to that bin.
    Scatter,
    /// The running sums are stored.
    Scan,
}

impl Mode {
    /// Whether the outputs are read too, so that the work cannot be done again.
    pub(crate) fn is_in_place(self) -> bool {
        matches!(self, Self::Update | Self::Scatter)
    }
}

/// Consecutive bytes of a buffer or of the caller's slice, as one row of `u8`.
pub(crate) type Bytes<'a> = TensorRef<'a>;

/// The work of one span of a domain.
#[derive(Clone)]
pub(crate) struct Work<'a> {
    pub function: Arc<Function>,
    pub mode: Mode,
    /// Its range is not empty, and is at most a span.
    pub domain: Domain,
    pub arguments: Vec<Data<Bytes<'a>>>,
    /// One for each column of the result, with room for the span. A scatter has only its bins, and a
    /// reduction has the totals of its blocks.
    pub outputs: Vec<Bytes<'a>>,
}

impl<'a> Work<'a> {
    pub fn span(&self) -> Range<usize> {
        self.domain.range.clone()
    }

    pub fn result(&self) -> &Shape {
        &self.function.signature.result
    }

    /// The type of the numbers that are combined, in a mode that does so.
    pub fn number(&self) -> Type {
        self.result().columns().last().expect("it was checked").ty
    }

    /// The number of bins of a scatter.
    pub fn bins(&self) -> usize {
        self.outputs[0].layout.cols() / self.number().bytes()
    }

    pub fn inputs(&self) -> impl Iterator<Item = &Bytes<'a>> {
        self.arguments.iter().filter_map(|argument| match argument {
            Data::Slice(bytes, _) => Some(bytes),
            Data::Value(_) => None,
        })
    }

    pub fn accesses(&self) -> Vec<Access<'a>> {
        self.inputs()
            .chain(&self.outputs)
            .map(|it| it.access())
            .collect()
    }

    /// The type and the bits of each scalar of the arguments. A slice counts as its length.
    pub fn scalars(&self) -> Vec<(Type, u64)> {
        let mut all = Vec::new();
        for (shape, data) in self
            .function
            .signature
            .arguments
            .iter()
            .zip(&self.arguments)
        {
            match (shape, data) {
                (Shape::Slice(element, _), Data::Slice(bytes, _)) => {
                    let len = bytes.layout.cols() / element.bytes();
                    all.push((Type::of::<usize>(), len as u64));
                }
                (_, Data::Value(bits)) => {
                    let leaves = shape.leaves().into_iter().enumerate();
                    let unused = |ty: Type| 64 - ty.bits;
                    all.extend(
                        leaves.map(|(at, it)| (it.ty, bits[at] & u64::MAX >> unused(it.ty))),
                    );
                }
                _ => panic!("a slice was given for a value"),
            }
        }
        all
    }
}

/// Bytes that the host can read.
pub(crate) enum HostBytes<'a> {
    Host(&'a [u8]),
    Mapped(Mapping<'a>, Range<usize>),
}

impl<'a> HostBytes<'a> {
    /// # Safety
    /// Nothing may write the bytes while the result lives.
    pub unsafe fn new(bytes: &Bytes<'a>) -> Result<Self> {
        let (start, len) = (bytes.layout.offset, bytes.layout.cols());
        // SAFETY: as the caller promises. On the host, the rest of the buffer may be an output.
        Ok(unsafe {
            match bytes.device_buffer() {
                _ if len == 0 => Self::Host(&[]),
                Some(_) => Self::Mapped(bytes.map()?, start..start + len),
                None => Self::Host(std::slice::from_raw_parts(
                    bytes.host::<u8>().add(start),
                    len,
                )),
            }
        })
    }
}

impl Deref for HostBytes<'_> {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Self::Host(bytes) => bytes,
            Self::Mapped(mapping, range) => &mapping.slice()[range.clone()],
        }
    }
}
