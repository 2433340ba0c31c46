//! Where a kernel's results go.

use anycl_core::{
    Buffer, Field, Number, Result, Tensor, TensorMut, VectorMut, VectorViewMut, ViewMut,
};

use crate::input::{Strided, of_matrix, of_tensor, of_vector};

/// One output, which is its holder's alone to write.
pub struct Destination<'a>(pub(crate) Strided<'a>);

/// Where a kernel's results go, in row-major order: a `&mut Buffer`, `&mut Matrix` or `&mut Tensor`,
/// a mutable view, or a tuple of those with one for each field of the result.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot write to `{Self}`",
    label = "not a `&mut` of a buffer, matrix or tensor, a mutable view, or a tuple of them"
)]
pub trait KernelOutputs<'a> {
    /// Each output in turn.
    #[doc(hidden)]
    fn destinations(self) -> Result<Vec<Destination<'a>>>;
}

impl<'a, T: Number> KernelOutputs<'a> for &'a mut Buffer<T> {
    fn destinations(self) -> Result<Vec<Destination<'a>>> {
        let row = anycl_core::VectorLayout::new(self.len());
        Ok(vec![Destination(of_vector(self.whole_mut().with(row)))])
    }
}

impl<'a> KernelOutputs<'a> for &'a mut Tensor {
    fn destinations(self) -> Result<Vec<Destination<'a>>> {
        Ok(vec![Destination(of_tensor(*self.borrow_mut()?))])
    }
}

impl<'a, T: Field> KernelOutputs<'a> for ViewMut<'a, T> {
    fn destinations(self) -> Result<Vec<Destination<'a>>> {
        Ok(vec![Destination(of_matrix(*TensorMut::from(self)))])
    }
}

impl<'a, T: Field> KernelOutputs<'a> for VectorViewMut<'a, T> {
    fn destinations(self) -> Result<Vec<Destination<'a>>> {
        Ok(vec![Destination(of_vector(*VectorMut::from(self)))])
    }
}

macro_rules! tuples {
    ($(($($at:tt $type:ident)*))*) => {$(
        impl<'a, $($type: KernelOutputs<'a>),*> KernelOutputs<'a> for ($($type,)*) {
            fn destinations(self) -> Result<Vec<Destination<'a>>> {
                Ok([$(self.$at.destinations()?),*].into_iter().flatten().collect())
            }
        }
    )*};
}

tuples! {
    (0 A 1 B) (0 A 1 B 2 C) (0 A 1 B 2 C 3 D) (0 A 1 B 2 C 3 D 4 E) (0 A 1 B 2 C 3 D 4 E 5 F)
    (0 A 1 B 2 C 3 D 4 E 5 F 6 G) (0 A 1 B 2 C 3 D 4 E 5 F 6 G 7 H)
}
