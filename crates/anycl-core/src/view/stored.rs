//! Banded and packed matrices, and what they have in common with dense ones.

use super::{View, ViewMut};
use crate::{BandLayout, Buffer, Field, Lines, PackedLayout, Result, TensorMut, TensorRef};

views! {
    /// A banded matrix that an operation reads. Its elements outside the band are zero.
    BandView(BandLayout)
}

views! {
    /// A packed triangle that an operation reads. As a general matrix, its other elements are zero.
    PackedView(PackedLayout),
    /// A packed triangle that an operation writes.
    PackedViewMut
}

impl<T: Field> BandView<'_, T> {
    /// The transpose. Nothing is moved.
    #[must_use]
    pub fn t(self) -> Self {
        Self::new(self.tensor.with(self.tensor.layout.t()))
    }
}

impl<T: Field> PackedView<'_, T> {
    /// The transpose. Nothing is moved.
    #[must_use]
    pub fn t(self) -> Self {
        Self::new(self.tensor.with(self.tensor.layout.t()))
    }
}

impl<T: Field> PackedViewMut<'_, T> {
    /// The transpose. Nothing is moved.
    #[must_use]
    pub fn t(self) -> Self {
        Self(self.0.t())
    }
}

impl<T: Field> Buffer<T> {
    /// A banded matrix in the buffer, to read. Fails unless it lies inside the buffer.
    pub fn band(&self, layout: BandLayout) -> Result<BandView<'_, T>> {
        self.part(layout).map(BandView::new)
    }

    /// A packed triangle in the buffer, to read. Fails unless it lies inside the buffer.
    pub fn packed(&self, layout: PackedLayout) -> Result<PackedView<'_, T>> {
        self.part(layout).map(PackedView::new)
    }

    /// A packed triangle in the buffer, to write. Fails unless it lies inside the buffer.
    pub fn packed_mut(&mut self, layout: PackedLayout) -> Result<PackedViewMut<'_, T>> {
        self.packed(layout).map(PackedViewMut)
    }
}

/// A matrix that an operation reads, in any storage: a [`View`], a [`BandView`] or a
/// [`PackedView`].
pub trait Stored<T: Field> {
    #[doc(hidden)]
    fn lines(&self) -> TensorRef<'_, Lines>;
}

/// A matrix that an operation writes, in any storage: a [`ViewMut`] or a [`PackedViewMut`].
pub trait StoredMut<T: Field> {
    #[doc(hidden)]
    fn lines_mut(&mut self) -> TensorMut<'_, Lines>;
}

macro_rules! stored {
    ($($view:ident)*; $($view_mut:ident)*) => {
        $(impl<T: Field> Stored<T> for $view<'_, T> {
            fn lines(&self) -> TensorRef<'_, Lines> {
                self.tensor.lines()
            }
        })*

        $(impl<T: Field> StoredMut<T> for $view_mut<'_, T> {
            fn lines_mut(&mut self) -> TensorMut<'_, Lines> {
                // SAFETY: the view has its elements to itself, and is borrowed mutably.
                unsafe { self.0.lines().into_output() }
            }
        })*
    };
}

stored!(View BandView PackedView; ViewMut PackedViewMut);
