//! An owned tensor of any rank, whose element type is a value.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use bytemuck::checked::try_cast_slice;

use crate::layout::overlap;
use crate::{
    Axis, Buffer, ElementType, Error, Field, Layout, Number, Primitive, Result, Stream,
    TensorLayout, TensorRef, View, ViewMut, display, host_zeros, strided_copy,
};

/// An array of any rank and [element type](ElementType), where an engine computes.
///
/// A tensor is a buffer, an offset, and a size and a stride for each axis. So clones, slices,
/// transposes and broadcasts move nothing, and share the buffer. It can be written only while no
/// other tensor shares it. Reading, writing and printing wait for the engine's queued work.
#[derive(Clone)]
pub struct Tensor {
    buffer: Arc<Buffer<u8>>,
    element: ElementType,
    /// It lies inside the buffer, and its number of elements fits an `isize`.
    layout: TensorLayout,
}

fn contiguous(shape: &[usize]) -> Result<TensorLayout> {
    let why = || format!("a tensor of shape {shape:?} is too large to address");
    TensorLayout::contiguous(shape).ok_or_else(|| Error::invalid(why()))
}

impl Stream {
    /// A row-major tensor of zeros.
    pub fn zero_tensor(self: &Arc<Self>, element: ElementType, shape: &[usize]) -> Result<Tensor> {
        let layout = contiguous(shape)?;
        let buffer = self.zero_bytes(layout.len(), element)?;
        Ok(Tensor::over(buffer, element, layout))
    }

    /// A row-major tensor whose every element the caller will write.
    pub fn unwritten_tensor(self: &Arc<Self>, of: ElementType, shape: &[usize]) -> Result<Tensor> {
        let layout = contiguous(shape)?;
        Ok(Tensor::over(self.allocate(layout.len(), of)?, of, layout))
    }
}

/// The elements as a tensor of one axis. Nothing is copied.
impl<T: Number> From<Buffer<T>> for Tensor {
    fn from(buffer: Buffer<T>) -> Self {
        let (offset, axes) = (0, vec![Axis::new(buffer.len(), 1)]);
        Self::over(buffer.cast(), T::TYPE, TensorLayout { offset, axes })
    }
}

impl Tensor {
    fn over(buffer: Buffer<u8>, element: ElementType, layout: TensorLayout) -> Self {
        let buffer = Arc::new(buffer);
        Self {
            buffer,
            element,
            layout,
        }
    }

    fn with(&self, mut layout: TensorLayout) -> Self {
        if layout.is_empty() {
            // A part of an empty tensor could otherwise start beyond its buffer.
            layout.offset = 0;
        }
        self.recast(self.element, layout)
    }

    /// The type of its elements.
    pub fn element_type(&self) -> ElementType {
        self.element
    }

    /// The number of axes.
    pub fn rank(&self) -> usize {
        self.layout.axes.len()
    }

    /// The size of each axis.
    pub fn shape(&self) -> Vec<usize> {
        self.layout.shape()
    }

    /// The distance, in elements, between neighbours along each axis. It is 0 along an axis that is
    /// broadcast or has one position.
    pub fn strides(&self) -> Vec<isize> {
        self.layout.axes.iter().map(|axis| axis.stride).collect()
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.layout.len()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.layout.is_empty()
    }

    /// Whether the elements lie in row-major order with no gaps.
    pub fn is_contiguous(&self) -> bool {
        self.layout.is_contiguous()
    }

    /// The same elements in row-major order with no gaps. A copy is queued unless they lie so.
    pub fn contiguous(&self) -> Result<Self> {
        if self.is_contiguous() {
            return Ok(self.clone());
        }
        let copy = (self.buffer.stream).unwritten_tensor(self.element, &self.shape())?;
        // SAFETY: the copy is new, and has the same stream, type and shape.
        unsafe { strided_copy::copy([self.borrow(), *copy.borrow().into_output()]) }?;
        Ok(copy)
    }

    /// The same elements, in row-major order, in another shape. It is a copy unless the tensor is
    /// [contiguous](Self::is_contiguous).
    pub fn reshape(&self, shape: &[usize]) -> Result<Self> {
        let layout = contiguous(shape)?;
        if layout.len() != self.len() {
            return Err(self.refuse(format_args!("cannot take the shape {shape:?}")));
        }
        let source = self.contiguous()?;
        Ok(source.with(source.layout.with(layout.axes)))
    }

    /// The tensor whose axis i is this one's axis `order[i]`.
    pub fn permute(&self, order: &[usize]) -> Result<Self> {
        if order.len() != self.rank() || !(0..self.rank()).all(|axis| order.contains(&axis)) {
            return Err(self.refuse(format_args!("cannot put its axes in the order {order:?}")));
        }
        Ok(self.with(self.layout.permuted(order)))
    }

    /// The transpose of each matrix: the last two axes change places, if there are two.
    #[must_use]
    pub fn t(&self) -> Self {
        let mut layout = self.layout.clone();
        if let [.., rows, cols] = &mut layout.axes[..] {
            std::mem::swap(rows, cols);
        }
        self.with(layout)
    }

    /// These positions along one axis.
    pub fn slice(&self, axis: usize, range: Range<usize>) -> Result<Self> {
        if range.start > range.end || range.end > self.axis(axis)?.size {
            return Err(self.refuse(format_args!("has no range {range:?} along axis {axis}")));
        }
        Ok(self.with(self.layout.clone().narrow(axis, range)))
    }

    /// Every `step`th position along one axis. A negative step starts from the last one.
    pub fn step(&self, axis: usize, step: isize) -> Result<Self> {
        let size = self.axis(axis)?.size;
        if step == 0 {
            return Err(self.refuse("cannot be walked in steps of 0"));
        }
        let first = if step < 0 { size.saturating_sub(1) } else { 0 };
        let count = size.div_ceil(step.unsigned_abs());
        Ok(self.with(self.layout.stepped(axis, first, step, count)))
    }

    /// The tensor repeated to fill a shape, by NumPy's rules: axes are matched from the last, and
    /// each has the wanted size or a size of 1.
    pub fn broadcast_to(&self, shape: &[usize]) -> Result<Self> {
        contiguous(shape)?;
        let refusal = || self.refuse(format_args!("cannot be broadcast to {shape:?}"));
        Ok(self.with(self.layout.broadcast(shape).ok_or_else(refusal)?))
    }

    /// A copy of the elements, in row-major order. `T` must be their type.
    pub fn to_vec<T: Primitive>(&self) -> Result<Vec<T>> {
        self.check_type::<T>()?;
        // Words are aligned for every type.
        let size = self.len() * size_of::<T>();
        let mut words = host_zeros::<u64>(size.div_ceil(8))?;
        let bytes = &mut bytemuck::cast_slice_mut(&mut words)[..size];
        self.read(bytes)?;
        let values = try_cast_slice(bytes).map(<[T]>::to_vec);
        values.map_err(|_| self.refuse("holds a byte that is not a bool"))
    }

    /// Sets the elements, in row-major order. `T` must be their type.
    pub fn write<T: Primitive>(&mut self, values: &[T]) -> Result<()> {
        self.check_type::<T>()?;
        if values.len() != self.len() {
            let (len, given) = (self.len(), values.len());
            return Err(self.refuse(format_args!("has {len} elements, not {given}")));
        }
        let bytes: &[u8] = bytemuck::cast_slice(values);
        let (start, is_contiguous) = (self.layout.offset * size_of::<T>(), self.is_contiguous());
        let buffer = self.unshared()?;
        if is_contiguous {
            return buffer.write(start, bytes);
        }
        let source = buffer.stream.constant(bytes)?;
        let source = Self::over(source, self.element, contiguous(&self.shape())?);
        // SAFETY: no other tensor has this buffer, and no element is in this one twice.
        unsafe { strided_copy::copy([source.borrow(), *self.borrow().into_output()]) }
    }

    /// The tensor as a matrix or a batch of them, for BLAS. `T` must be its type.
    ///
    /// It must have at most three axes, of which one of the last two has no gaps; see
    /// [`contiguous`](Self::contiguous). One axis counts as a row.
    pub fn view<T: Field>(&self) -> Result<View<'_, T>> {
        self.check_type::<T>()?;
        Ok(View::new(self.borrow().with(self.matrices()?)))
    }

    /// As [`view`](Self::view), to write.
    pub fn view_mut<T: Field>(&mut self) -> Result<ViewMut<'_, T>> {
        self.unshared()?;
        overlap::check_output(&self.matrices()?)?;
        self.view().map(ViewMut)
    }

    /// Where its elements lie in its buffer.
    #[doc(hidden)]
    pub fn layout(&self) -> &TensorLayout {
        &self.layout
    }

    /// Whether another tensor has the same buffer.
    #[doc(hidden)]
    pub fn is_shared(&self) -> bool {
        Arc::strong_count(&self.buffer) > 1
    }

    /// Other elements of the same buffer. Panics unless they are inside it.
    #[doc(hidden)]
    #[must_use]
    pub fn recast(&self, element: ElementType, layout: TensorLayout) -> Self {
        self.buffer
            .whole()
            .cast(element, layout.with(&layout.axes[..]));
        Self {
            buffer: Arc::clone(&self.buffer),
            element,
            layout,
        }
    }

    /// Whether both are the same elements of the same buffer.
    #[doc(hidden)]
    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.buffer, &other.buffer) && self.layout == other.layout
    }

    /// Queues a copy of `source`, which must have the same engine, type and shape, unless it [is](Self::is)
    /// this tensor.
    ///
    /// # Safety
    /// This tensor's elements must be the caller's to write, with none there twice or in `source`.
    #[doc(hidden)]
    pub unsafe fn assign(&self, source: &Self) -> Result<()> {
        assert!(self.element == source.element && self.shape() == source.shape());
        if self.is(source) {
            return Ok(());
        }
        let [from, to] = [source, self].map(Self::borrow);
        let row = |x: &Self| Layout::row_major(1, x.len()).offset(x.layout.offset);
        // SAFETY: as the caller promises, and the job borrows only its operands.
        unsafe {
            if Arc::ptr_eq(&self.buffer, &source.buffer)
                || !(self.is_contiguous() && source.is_contiguous())
            {
                return strided_copy::copy([from, *to.into_output()]);
            }
            // The driver's own copy needs no kernel.
            let pair @ [from, to] = [from.with(row(source)), *to.with(row(self)).into_output()];
            to.stream
                .run(&[from.access(), to.access()], pair, crate::transfer::copy)
        }
    }

    #[doc(hidden)]
    pub fn borrow(&self) -> TensorRef<'_, TensorLayout<&[Axis]>> {
        (self.buffer.whole()).cast(self.element, self.layout.with(&self.layout.axes[..]))
    }

    #[doc(hidden)]
    pub fn borrow_mut(&mut self) -> Result<crate::TensorMut<'_, TensorLayout<&[Axis]>>> {
        self.unshared()?;
        // SAFETY: no other tensor has this buffer, and no element is in this one twice.
        Ok(unsafe { Self::borrow(self).into_output() })
    }

    fn matrices(&self) -> Result<Layout> {
        self.layout.as_matrices().ok_or_else(|| {
            let strides = self.strides();
            self.refuse(format_args!(
                "with strides {strides:?} is not a batch of BLAS matrices"
            ))
        })
    }

    /// A copy of the elements' bytes, in row-major order.
    #[doc(hidden)]
    pub fn bytes(&self) -> Result<Vec<u8>> {
        let mut bytes = host_zeros(self.len() * self.element.bytes())?;
        self.read(&mut bytes).map(|()| bytes)
    }

    /// Fills `bytes` with the elements, in row-major order.
    fn read(&self, bytes: &mut [u8]) -> Result<()> {
        self.buffer.stream.forbid_recording()?;
        let (source, size) = (self.contiguous()?, self.element.bytes());
        source.buffer.read(source.layout.offset * size, bytes)
    }

    /// The buffer, if every element may be written.
    #[doc(hidden)]
    pub fn unshared(&mut self) -> Result<&mut Buffer<u8>> {
        let repeats = |axis: &Axis| axis.size > 1 && axis.stride == 0;
        if self.layout.axes.iter().any(repeats) && !self.is_empty() {
            return Err(self.refuse("is broadcast, so it cannot be written"));
        }
        let why = "shares its buffer with another, so it cannot be written";
        Arc::get_mut(&mut self.buffer)
            .ok_or_else(|| Error::invalid(format!("{} {why}", self.layout)))
    }

    fn axis(&self, axis: usize) -> Result<Axis> {
        let found = self.layout.axes.get(axis).copied();
        found.ok_or_else(|| self.refuse(format_args!("has no axis {axis}")))
    }

    fn check_type<T: Primitive>(&self) -> Result<()> {
        match self.element == T::TYPE {
            true => Ok(()),
            false => Err(self.refuse(format_args!("holds {}, not {}", self.element, T::NAME))),
        }
    }

    fn refuse(&self, why: impl fmt::Display) -> Error {
        Error::invalid(format!("{} {why}", self.layout))
    }
}

impl fmt::Debug for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Tensor<{}>({:?})", self.element, self.shape())
    }
}

/// Prints the values in nested brackets. Of more than a thousand, only the first and last three
/// along each axis are shown.
impl fmt::Display for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        display::print(f, self.element, &self.shape(), self.bytes())
    }
}
