//! Views whose type is a value, so that each routine is compiled once.

use std::ops::Range;

use anycl_kernels::Domain;
use anycl_runtime::Mem;

use crate::executor::Operand;
use crate::{Backend, Layout, VectorLayout};

/// The start of a view's buffer.
#[derive(Clone, Copy)]
pub(crate) enum Place<'a> {
    /// A pointer rather than a slice, because an output may interleave with inputs.
    Host(*mut u8),
    Device(Mem<'a>),
}

/// Elements of one type in one buffer. It does not say whether they may be written.
#[derive(Clone, Copy)]
pub(crate) struct Raw<'a, L = Layout> {
    pub backend: &'a Backend,
    pub place: Place<'a>,
    pub domain: Domain,
    /// Lies inside the buffer.
    pub layout: L,
    /// Whether elements are read as their conjugates. Never so for a real type or an output.
    pub conj: bool,
    /// Whether the buffer holds packed weights, in which any aligned vector may be read whole.
    pub padded: bool,
}

pub(crate) type RawVector<'a> = Raw<'a, VectorLayout>;

// SAFETY: the memory is reached only in `unsafe` code, which answers for who may use it.
unsafe impl<L: Send> Send for Raw<'_, L> {}
// SAFETY: as for `Send`.
unsafe impl<L: Sync> Sync for Raw<'_, L> {}

impl<'a, L> Raw<'a, L> {
    pub fn new(backend: &'a Backend, place: Place<'a>, domain: Domain, layout: L) -> Self {
        Self {
            backend,
            place,
            domain,
            layout,
            conj: false,
            padded: false,
        }
    }

    /// Other elements of the same buffer, which `layout` must lie in.
    pub fn with<M>(self, layout: M) -> Raw<'a, M> {
        Raw {
            backend: self.backend,
            place: self.place,
            domain: self.domain,
            layout,
            conj: self.conj,
            padded: self.padded,
        }
    }

    pub fn conj(self) -> Self {
        let conj = self.domain.complex && !self.conj;
        Self { conj, ..self }
    }

    /// Whether its buffer starts where a kernel may load a vector.
    pub fn has_aligned_buffer(&self) -> bool {
        match self.place {
            Place::Host(_) => true,
            Place::Device(mem) => mem.is_aligned(),
        }
    }

    /// The buffer, on a back end that has an executor.
    pub fn mem(&self) -> Mem<'a> {
        match self.place {
            Place::Device(mem) => mem,
            Place::Host(_) => unreachable!("an OpenCL back end makes only device buffers"),
        }
    }

    /// The start of the buffer, on native threads.
    pub fn host<T>(&self) -> *mut T {
        match self.place {
            Place::Host(start) => start.cast(),
            Place::Device(_) => unreachable!("the native back end makes only host buffers"),
        }
    }
}

impl<'a> Raw<'a> {
    pub fn t(self) -> Self {
        self.with(self.layout.t())
    }

    /// One matrix of the batch.
    pub fn item(self, item: usize) -> Self {
        self.with(self.layout.item(item))
    }

    /// These rows and columns, which must exist, of each matrix.
    pub fn block(self, rows: Range<usize>, cols: Range<usize>) -> Self {
        self.with(self.layout.block(rows, cols))
    }

    pub fn operand(&self) -> Operand<'a> {
        Operand {
            mem: self.mem(),
            offset: self.layout.offset as u64,
            end: self.layout.end().unwrap_or(usize::MAX) as u64,
        }
    }
}
