//! Typed views of buffers. Each is a thin wrapper of a [`TensorRef`](crate::TensorRef), whose
//! lifetime and type Rust checks.

/// Defines a view to read, and perhaps one to write, with what all views have in common.
macro_rules! views {
    ($(#[$doc:meta])* $view:ident($layout:ty) $(, $(#[$mut_doc:meta])* $view_mut:ident)?) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub struct $view<'a, T: Field> {
            pub(super) tensor: TensorRef<'a, $layout>,
            element: std::marker::PhantomData<T>,
        }

        impl<'a, T: Field> $view<'a, T> {
            #[doc(hidden)]
            pub fn new(tensor: TensorRef<'a, $layout>) -> Self {
                assert_eq!(tensor.element, T::TYPE);
                let element = std::marker::PhantomData;
                Self { tensor, element }
            }

            /// The complex conjugate, which for a real type is the same. Nothing is moved.
            #[must_use]
            pub fn conj(self) -> Self {
                Self::new(self.tensor.conj())
            }
        }

        #[doc(hidden)]
        impl<'a, T: Field> From<$view<'a, T>> for TensorRef<'a, $layout> {
            fn from(view: $view<'a, T>) -> Self {
                view.tensor
            }
        }

        impl<T: Field> std::fmt::Debug for $view<'_, T> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, "{}<{}>({})", stringify!($view), T::NAME, self.tensor.layout)
            }
        }

        $(
            $(#[$mut_doc])*
            ///
            /// No element appears in it twice, or in any other view.
            #[derive(Debug)]
            pub struct $view_mut<'a, T: Field>(pub(crate) $view<'a, T>);

            impl<T: Field> $view_mut<'_, T> {
                /// The same elements as an input, for a while.
                pub fn view(&self) -> $view<'_, T> {
                    self.0
                }

                /// The same elements as an output, for a while.
                pub fn view_mut(&mut self) -> $view_mut<'_, T> {
                    $view_mut(self.0)
                }
            }

            #[doc(hidden)]
            impl<'a, T: Field> From<$view_mut<'a, T>> for crate::TensorMut<'a, $layout> {
                fn from(view: $view_mut<'a, T>) -> Self {
                    // SAFETY: the view has its elements to itself, and is given up.
                    unsafe { view.0.tensor.into_output() }
                }
            }
        )?
    };
}

mod matrix;
mod scalar;
mod stored;
mod vector;

pub use matrix::{View, ViewMut};
pub use scalar::{DeviceFactor, ScalarMut};
pub use stored::{BandView, PackedView, PackedViewMut, Stored, StoredMut};
pub use vector::{VectorView, VectorViewMut};
