//! The caller's buffers, checked against what a routine will do with them.

use std::borrow::Cow;

use anycl_core::layout::overlap;
use anycl_core::{
    Buffer, Complex64, ElementType, Field, Layout, Number, TensorMut, TensorRef, Triangle,
    VectorLayout, VectorMut, VectorRef,
};

use crate::arguments::{Handle, Matrices, Matrix, Order, Place, Transpose, Vector, Vectors};
use crate::call::Call;
use crate::status::{Result, Role, Status};

/// A buffer in which a vector or a matrix is known to fit.
pub struct Operand<T: Field, L> {
    pub buffer: Buffer<T>,
    pub layout: L,
    /// Every element that it may have.
    places: Layout,
}

/// The layout of an operand, which can follow it into a copy.
pub trait Movable {
    /// The same, with its first place at the start of the buffer.
    fn at_start(self) -> Self;
}

impl Movable for Layout {
    fn at_start(self) -> Self {
        self.offset(0)
    }
}

impl Movable for VectorLayout {
    fn at_start(self) -> Self {
        self.offset(0)
    }
}

/// Vectors or matrices at any offsets in one buffer.
pub struct Batch<'a, T: Field, L> {
    /// Its layout is that of one item at offset 0, and its places lie between the batch's ends.
    pub all: Operand<T, L>,
    pub offsets: Cow<'a, [usize]>,
    /// The places from an item's first element to its last.
    each: usize,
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
        self.first_buffer.get_or_init(|| mem);
        Ok(self.session.planner.wrap(shared))
    }

    /// An operand in any storage, whose elements are among `places`.
    pub fn operand<T: Field, L>(
        &self,
        role: Role,
        mem: Handle,
        places: Layout,
        layout: L,
    ) -> Result<Operand<T, L>> {
        if T::TYPE.real() == ElementType::F64 && !self.session.context.device().profile().fp64 {
            return Err(Status::NoDoublePrecision);
        }
        let buffer = self.buffer(role, mem)?;
        (buffer.view(places)).map_err(|error| role.short.because(error))?;
        Ok(Operand {
            buffer,
            layout,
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

    pub fn vectors<'a, T: Field>(
        &self,
        role: Role,
        len: usize,
        at: Vectors<'a>,
    ) -> Result<Batch<'a, T, VectorLayout>> {
        let (layout, places) = line(role, len, 0, at.inc)?;
        self.batch(role, at.mem, at.offsets, places, layout)
    }

    pub fn matrices<'a, T: Field>(
        &self,
        role: Role,
        order: Order,
        shape: [usize; 2],
        Matrices { mem, offsets, ld }: Matrices<'a>,
    ) -> Result<Batch<'a, T, Layout>> {
        let layout = order.layout(role, shape, Matrix { mem, offset: 0, ld })?;
        self.batch(role, mem, offsets, layout, layout)
    }

    /// The places and the layout are those of one item at offset 0.
    fn batch<'a, T: Field, L>(
        &self,
        role: Role,
        mem: Handle,
        offsets: &'a [usize],
        places: Layout,
        layout: L,
    ) -> Result<Batch<'a, T, L>> {
        let first = offsets.iter().copied().min().unwrap_or(0);
        let last = offsets.iter().copied().max().unwrap_or(0);
        let each = overlap::span(&places).end;
        let hull = Layout::row_major(1, (last - first).saturating_add(each)).offset(first);
        let (all, offsets) = (self.operand(role, mem, hull, layout)?, offsets.into());
        Ok(Batch { all, offsets, each })
    }
}

impl<T: Field, L: Movable> Batch<'_, T, L> {
    /// As [`Operand::saved_from`]. An item counts as all that lies between its ends.
    pub fn saved_from(mut self, call: &Call, output: &Batch<T, L>) -> Result<Self> {
        let [ours, theirs] =
            [&self, output].map(|it| it.all.buffer.whole().with(Layout::row_major(1, it.each)));
        if self.all.overlaps(&output.all) && ours.any_meet(&self.offsets, &theirs, &output.offsets)
        {
            let first = overlap::span(&self.all.places).start;
            self.offsets = self.offsets.iter().map(|at| at - first).collect();
            self.all = self.all.saved_from(call, &output.all)?;
        }
        Ok(self)
    }
}

impl<T: Field, L> Operand<T, L> {
    fn footprint(&self) -> TensorRef<'_> {
        self.buffer.whole().with(self.places)
    }

    /// Whether both have an element in common, through one handle or through two.
    pub fn overlaps<M>(&self, other: &Operand<T, M>) -> bool {
        self.footprint().meets(&other.footprint())
    }

    /// This input, or a copy of it if `output` may change it. That starts the work.
    pub fn saved_from<M>(self, call: &Call, output: &Operand<T, M>) -> Result<Self>
    where
        L: Movable,
    {
        if !self.overlaps(output) {
            return Ok(self);
        }
        let (planner, span) = (call.start()?, overlap::span(&self.places));
        let mut buffer = planner.unwritten(span.len())?;
        let from = self
            .buffer
            .part(Layout::row_major(1, span.len()).offset(span.start))?;
        anycl_blas::omatcopy(planner, Complex64::ONE, from, buffer.whole_mut())?;
        Ok(Self {
            buffer,
            layout: self.layout.at_start(),
            places: self.places.at_start(),
        })
    }
}

impl<T: Field> Operand<T, VectorLayout> {
    /// Whether both have the same elements in the same order.
    pub fn is(&self, other: &Self) -> bool {
        let at_start = |operand: &Self| operand.layout.at_start();
        at_start(self) == at_start(other) && self.footprint().coincides(&other.footprint())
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
    pub fn scalar_mut(&mut self) -> Result<VectorMut<'_>> {
        Ok(self
            .buffer
            .scalar_mut(overlap::span(&self.places).start)?
            .into())
    }

    pub fn view(&self) -> Result<VectorRef<'_>> {
        Ok(self.buffer.vector(self.layout)?.into())
    }

    pub fn view_mut(&mut self) -> Result<VectorMut<'_>> {
        Ok(self.buffer.vector_mut(self.layout)?.into())
    }
}

impl<T: Field> Operand<T, Layout> {
    pub fn view(&self) -> Result<TensorRef<'_>> {
        Ok(self.buffer.view(self.layout)?.into())
    }

    pub fn view_mut(&mut self) -> Result<TensorMut<'_>> {
        Ok(self.buffer.view_mut(self.layout)?.into())
    }
}
