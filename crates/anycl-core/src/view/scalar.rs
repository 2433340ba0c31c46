//! Single numbers borrowed from buffers.

use std::fmt;
use std::marker::PhantomData;

use num_complex::Complex64;

use crate::{Buffer, Error, Field, Number, Result, VectorLayout, VectorMut, VectorRef, widen};

/// One element of a buffer that an operation writes, such as a dot product. It is in no other view.
pub struct ScalarMut<'a, T: Number>(VectorMut<'a>, PhantomData<T>);

#[doc(hidden)]
impl<'a, T: Number> From<ScalarMut<'a, T>> for VectorMut<'a> {
    fn from(scalar: ScalarMut<'a, T>) -> Self {
        scalar.0
    }
}

impl<T: Number> fmt::Debug for ScalarMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, at) = (T::NAME, self.0.layout.offset);
        write!(f, "ScalarMut<{name}>(element {at})")
    }
}

/// A factor that stays on the device: an element of a buffer, perhaps divided by another and
/// multiplied by a number. It is read when the operation runs, so nothing has to wait for it.
#[derive(Clone, Copy)]
pub struct DeviceFactor<'a, T: Field> {
    #[doc(hidden)]
    pub value: VectorRef<'a>,
    #[doc(hidden)]
    pub divisor: Option<VectorRef<'a>>,
    #[doc(hidden)]
    pub scale: Complex64,
    element: PhantomData<T>,
}

impl<'a, T: Field> DeviceFactor<'a, T> {
    /// This factor divided by an element of a buffer. Fails unless that element exists, or if this
    /// is a quotient already.
    pub fn over(self, buffer: &'a Buffer<T>, index: usize) -> Result<Self> {
        if self.divisor.is_some() {
            return Err(Error::invalid("a factor can have only one divisor"));
        }
        let divisor = Some(buffer.element(index)?);
        Ok(Self { divisor, ..self })
    }

    /// This factor multiplied by a number, such as -1.
    #[must_use]
    pub fn times(self, number: T::Factor) -> Self {
        let scale = crate::scale(self.scale, widen(number));
        Self { scale, ..self }
    }
}

impl<T: Field> fmt::Debug for DeviceFactor<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, at) = (T::NAME, self.value.layout.offset);
        write!(f, "DeviceFactor<{name}>(element {at})")
    }
}

impl<T: Field> Buffer<T> {
    /// One element, as a factor that stays on the device. Fails unless it exists.
    pub fn factor(&self, index: usize) -> Result<DeviceFactor<'_, T>> {
        Ok(DeviceFactor {
            value: self.element(index)?,
            divisor: None,
            scale: Complex64::ONE,
            element: PhantomData,
        })
    }
}

impl<T: Number> Buffer<T> {
    fn element(&self, index: usize) -> Result<VectorRef<'_>> {
        self.range(index, 1)?;
        self.part(VectorLayout::new(1).offset(index))
    }

    /// One element, to write. Fails unless it exists.
    pub fn scalar_mut(&mut self, index: usize) -> Result<ScalarMut<'_, T>> {
        let [scalar] = self.scalars_mut([index])?;
        Ok(scalar)
    }

    /// Several elements, to write. Fails also if one is named twice.
    pub fn scalars_mut<const N: usize>(
        &mut self,
        indices: [usize; N],
    ) -> Result<[ScalarMut<'_, T>; N]> {
        for (at, &index) in indices.iter().enumerate() {
            self.range(index, 1)?;
            if indices[..at].contains(&index) {
                return Err(Error::invalid(format!("element {index} is named twice")));
            }
        }
        let element = |index| self.whole().with(VectorLayout::new(1).offset(index));
        // SAFETY: the buffer is borrowed mutably, and no element is named twice.
        Ok(indices.map(|index| ScalarMut(unsafe { element(index).into_output() }, PhantomData)))
    }
}
