//! The caller's buffers, checked against what a routine will do with them.

use std::ops::Range;

use anycl_blas::{
    Buffer, Field, Layout, Number, ScalarMut, Triangle, VectorLayout, VectorView, VectorViewMut,
    View, ViewMut, overlap,
};
use anycl_kernels::Scalar;

use crate::arguments::{Handle, Matrices, Matrix, Order, Place, Transpose, Vector, Vectors};
use crate::call::Call;
use crate::status::{Result, Role, Status};

/// A buffer in which a vector or a matrix is known to fit.
pub struct Operand<T: Field, L> {
    pub buffer: Buffer<T>,
    pub layout: L,
    mem: Handle,
    /// Every element that it may have.
    places: Layout,
}

/// Refuses a size of zero, as both libraries do.
pub fn check_sizes(sizes: &[usize]) -> Result {
    match sizes.contains(&0) {
        true => Err(Status::InvalidDimension.because("a size is zero")),
        false => Ok(()),
    }
}

impl Order {
    /// The places of a dense matrix. Fails if the leading dimension is too short.
    pub fn layout(self, role: Role, [rows, cols]: [usize; 2], at: Matrix) -> Result<Layout> {
        check_sizes(&[rows, cols])?;
        let (layout, least) = match self {
            Self::RowMajor => (Layout::row_major(rows, cols), cols),
            Self::ColMajor => (Layout::col_major(rows, cols), rows),
        };
        if at.ld < least {
            let why = format!("{layout} cannot have a leading dimension of {}", at.ld);
            return Err(role.spacing.because(why));
        }
        Ok(layout.offset(at.offset).leading(at.ld))
    }

    /// The order in which a matrix lies once it has been transposed in this way.
    pub fn after(self, transpose: Transpose) -> Self {
        match (transpose, self) {
            (Transpose::No, _) => self,
            (_, Self::RowMajor) => Self::ColMajor,
            (_, Self::ColMajor) => Self::RowMajor,
        }
    }
}

impl Transpose {
    /// Where a triangle goes.
    pub fn of(self, triangle: Triangle) -> Triangle {
        match self {
            Self::No => triangle,
            _ => triangle.t(),
        }
    }
}

/// The layout of a vector, and its places as a column.
fn line(role: Role, len: usize, offset: usize, inc: i128) -> Result<(VectorLayout, Layout)> {
    check_sizes(&[len])?;
    if inc == 0 {
        return Err(role.spacing.because("an increment is zero"));
    }
    let step = match isize::try_from(inc) {
        Ok(step) => step,
        Err(_) if len == 1 => 1,
        Err(_) => return Err(role.short.because(format!("no buffer has steps of {inc}"))),
    };
    let places = Layout::row_major(len, 1).leading(step.unsigned_abs());
    let layout = VectorLayout::new(len).step(step);
    Ok((layout.offset(offset), places.offset(offset)))
}

impl Call<'_> {
    /// One of the caller's buffers.
    pub fn buffer<T: Number>(&self, role: Role, mem: Handle) -> Result<Buffer<T>> {
        // SAFETY: the caller of `run` passes null or a live buffer, and leaves it to the queue.
        let shared = unsafe { anycl_runtime::Buffer::share(&self.session.context, mem) };
        let shared = shared.map_err(|error| role.invalid.because(error))?;
        Ok(self.session.backend.wrap(shared))
    }

    /// An operand in any storage, whose elements are among `places`.
    pub fn operand<T: Field, L>(
        &self,
        role: Role,
        mem: Handle,
        places: Layout,
        layout: L,
    ) -> Result<Operand<T, L>> {
        if T::DOMAIN.scalar == Scalar::F64 && !self.session.context.device().profile().fp64 {
            return Err(Status::NoDoublePrecision);
        }
        let buffer = self.buffer(role, mem)?;
        (buffer.view(places)).map_err(|error| role.short.because(error))?;
        Ok(Operand {
            buffer,
            layout,
            mem,
            places,
        })
    }

    pub fn vector<T: Field>(
        &self,
        role: Role,
        len: usize,
        at: Vector,
    ) -> Result<Operand<T, VectorLayout>> {
        let (layout, places) = line(role, len, at.offset, at.inc)?;
        self.operand(role, at.mem, places, layout)
    }

    /// A vector with no gaps.
    pub fn place<T: Field>(
        &self,
        role: Role,
        len: usize,
        Place { mem, offset }: Place,
    ) -> Result<Operand<T, VectorLayout>> {
        self.vector(
            role,
            len,
            Vector {
                mem,
                offset,
                inc: 1,
            },
        )
    }

    pub fn matrix<T: Field>(
        &self,
        role: Role,
        order: Order,
        shape: [usize; 2],
        at: Matrix,
    ) -> Result<Operand<T, Layout>> {
        let layout = order.layout(role, shape, at)?;
        self.operand(role, at.mem, layout, layout)
    }

    /// A batch of vectors. The layout is that of one at offset 0.
    pub fn vectors<T: Field>(
        &self,
        role: Role,
        len: usize,
        at: Vectors,
    ) -> Result<Operand<T, VectorLayout>> {
        let (layout, places) = line(role, len, 0, at.inc)?;
        self.operand(role, at.mem, hull(places, at.offsets), layout)
    }

    /// A batch of matrices. The layout is that of one at offset 0.
    pub fn matrices<T: Field>(
        &self,
        role: Role,
        order: Order,
        shape: [usize; 2],
        Matrices { mem, offsets, ld }: Matrices,
    ) -> Result<Operand<T, Layout>> {
        let layout = order.layout(role, shape, Matrix { mem, offset: 0, ld })?;
        self.operand(role, mem, hull(layout, offsets), layout)
    }
}

/// The places from the first element of a batch to the last.
fn hull(each: Layout, offsets: &[usize]) -> Layout {
    let first = offsets.iter().copied().min().unwrap_or(0);
    let last = offsets.iter().copied().max().unwrap_or(0);
    let len = (last - first).saturating_add(overlap::span(&each).end);
    Layout::row_major(1, len).offset(first)
}

impl<T: Field, L> Operand<T, L> {
    /// The bytes from its first element to its last.
    pub fn bytes(&self) -> (Handle, Range<usize>) {
        let (span, size) = (overlap::span(&self.places), size_of::<T>());
        (self.mem, span.start * size..span.end * size)
    }

    pub fn overlaps<M>(&self, other: &Operand<T, M>) -> bool {
        self.mem == other.mem && overlap::between(&self.places, &other.places)
    }

    /// This input, or a copy of it if `output` may change it. That starts the work.
    pub fn saved_from<M>(mut self, call: &Call, output: &Operand<T, M>) -> Result<Self> {
        if !self.overlaps(output) {
            return Ok(self);
        }
        let (backend, span) = (call.start()?, overlap::span(&self.places));
        let all = Layout::row_major(1, span.len()).offset(span.start);
        let mut copy = backend.unwritten(span.end)?;
        backend.copy(self.buffer.view(all)?, copy.view_mut(all)?)?;
        self.buffer = copy;
        Ok(self)
    }
}

impl<T: Field> Operand<T, VectorLayout> {
    /// Whether both have the same elements in the same order.
    pub fn is(&self, other: &Self) -> bool {
        self.mem == other.mem && self.layout == other.layout
    }

    /// As [`saved_from`](Self::saved_from), for a routine that works element by element. Those
    /// read an element before they write it, so an input may be the output itself.
    pub fn in_step_with(self, call: &Call, output: &Self) -> Result<Self> {
        match self.is(output) {
            true => Ok(self),
            false => self.saved_from(call, output),
        }
    }

    /// The first element, to write.
    pub fn scalar_mut(&mut self) -> Result<ScalarMut<'_, T>> {
        Ok(self.buffer.scalar_mut(overlap::span(&self.places).start)?)
    }

    pub fn view(&self) -> Result<VectorView<'_, T>> {
        Ok(self.buffer.vector(self.layout)?)
    }

    pub fn view_mut(&mut self) -> Result<VectorViewMut<'_, T>> {
        Ok(self.buffer.vector_mut(self.layout)?)
    }
}

impl<T: Field> Operand<T, Layout> {
    pub fn view(&self) -> Result<View<'_, T>> {
        Ok(self.buffer.view(self.layout)?)
    }

    pub fn view_mut(&mut self) -> Result<ViewMut<'_, T>> {
        Ok(self.buffer.view_mut(self.layout)?)
    }
}
