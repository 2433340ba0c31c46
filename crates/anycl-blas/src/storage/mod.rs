//! Matrices of which only a part is stored, and one description of every kind of storage.

mod band;
mod lines;
mod packed;

use std::fmt::Display;

pub use band::{BandLayout, BandView};
pub(crate) use lines::Lines;
pub use packed::{PackedLayout, PackedView, PackedViewMut};

use crate::raw::Raw;
use crate::{Error, Field, Result, Triangle, View, ViewMut};

/// A matrix that an operation reads, in any storage: a [`View`], a [`BandView`] or a
/// [`PackedView`].
pub trait Stored<T: Field>: sealed::Erase {}

/// A matrix that an operation writes, in any storage: a [`ViewMut`] or a [`PackedViewMut`].
pub trait StoredMut<T: Field>: sealed::Erase {}

mod sealed {
    pub struct Erased<'a>(pub(crate) super::Raw<'a, super::Lines>);

    pub trait Erase {
        fn erase(&self) -> Erased<'_>;
    }
}

macro_rules! stored {
    ($($view:ident: $trait:ident, $($raw:tt).+;)*) => {$(
        impl<T: Field> $trait<T> for $view<'_, T> {}

        impl<T: Field> sealed::Erase for $view<'_, T> {
            fn erase(&self) -> sealed::Erased<'_> {
                let raw = self.$($raw).+;
                sealed::Erased(raw.with(raw.layout.into()))
            }
        }
    )*};
}

stored! {
    View: Stored, raw;
    BandView: Stored, raw;
    PackedView: Stored, raw;
    ViewMut: StoredMut, 0.raw;
    PackedViewMut: StoredMut, 0.raw;
}

/// The methods that banded and packed views share.
macro_rules! compact_view {
    ($view:ident, $layout:ident) => {
        impl<'a, T: Field> $view<'a, T> {
            fn new(raw: Raw<'a, $layout>) -> Self {
                let element = PhantomData;
                Self { raw, element }
            }

            /// The transpose. Nothing is moved.
            #[must_use]
            pub fn t(self) -> Self {
                Self::new(self.raw.with(self.raw.layout.t()))
            }

            /// The complex conjugate, which for a real type is the same matrix. Nothing is moved.
            #[must_use]
            pub fn conj(self) -> Self {
                Self::new(self.raw.conj())
            }
        }

        impl<T: Field> fmt::Debug for $view<'_, T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}<{}>({})", stringify!($view), T::NAME, self.raw.layout)
            }
        }
    };
}

use compact_view;

/// Checks that a layout, which ends here unless that overflows, lies in a buffer of `len` elements.
pub(crate) fn check_end(layout: &dyn Display, end: Option<usize>, len: usize) -> Result<()> {
    match end {
        Some(end) if end <= len => Ok(()),
        Some(end) => Err(Error::invalid(format!(
            "{layout} needs {end} elements, but its buffer has {len}"
        ))),
        None => Err(Error::invalid(format!("{layout} is too large to address"))),
    }
}

/// A triangle's name in messages.
pub(crate) fn name(triangle: Triangle) -> &'static str {
    match triangle {
        Triangle::Lower => "lower",
        Triangle::Upper => "upper",
    }
}
