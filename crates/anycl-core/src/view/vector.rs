//! Vectors borrowed from buffers.

use crate::layout::overlap;
use crate::{Buffer, Error, Field, Result, TensorRef, VectorLayout};

views! {
    /// A vector that an operation reads.
    VectorView(VectorLayout),
    /// A vector that an operation writes.
    VectorViewMut
}

impl<T: Field> VectorView<'_, T> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.tensor.layout.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

impl<T: Field> Buffer<T> {
    /// The whole buffer as a vector, to read.
    pub fn as_vector(&self) -> VectorView<'_, T> {
        VectorView::new(self.whole().with(VectorLayout::new(self.len())))
    }

    /// The whole buffer as a vector, to write.
    pub fn as_vector_mut(&mut self) -> VectorViewMut<'_, T> {
        VectorViewMut(self.as_vector())
    }

    /// A vector in the buffer, to read. Fails unless it lies inside the buffer.
    pub fn vector(&self, layout: VectorLayout) -> Result<VectorView<'_, T>> {
        self.part(layout).map(VectorView::new)
    }

    /// A vector in the buffer, to write. Fails also if a step of 0 repeats an element.
    pub fn vector_mut(&mut self, layout: VectorLayout) -> Result<VectorViewMut<'_, T>> {
        let [vector] = self.vectors_mut([layout])?;
        Ok(vector)
    }

    /// Several vectors in the buffer, to write. They may interleave, but share no element.
    pub fn vectors_mut<const N: usize>(
        &mut self,
        layouts: [VectorLayout; N],
    ) -> Result<[VectorViewMut<'_, T>; N]> {
        for (at, layout) in layouts.iter().enumerate() {
            self.vector(*layout)?;
            layout.check_output()?;
            let meets = |other: &&VectorLayout| overlap::between(&other.places(), &layout.places());
            if let Some(other) = layouts[..at].iter().find(meets) {
                return Err(Error::invalid(format!("{layout} overlaps {other}")));
            }
        }
        Ok(layouts.map(|layout| VectorViewMut(VectorView::new(self.whole().with(layout)))))
    }
}
