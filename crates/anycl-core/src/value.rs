//! The types that the variables of a Rust kernel hold.

use half::{bf16, f16};
use num_complex::Complex;

use crate::{ElementType, Primitive};

/// A type that a Rust kernel can hold: a number, `bool`, or a tuple, array or struct of them.
///
/// A `Copy` struct gets it from `#[derive(anycl::KernelValue)]`.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot use the type `{Self}`",
    label = "not a number of up to 64 bits, `bool`, or a tuple, array or struct of them",
    note = "if it is a struct of such fields, put `#[derive(Clone, Copy, anycl::KernelValue)]` on it"
)]
pub trait KernelValue: Copy + Send + Sync + 'static {
    /// How the type is made up. Nothing unsafe relies on the answer.
    #[doc(hidden)]
    fn __structure() -> Structure;

    /// Gives `put` the bits of each scalar in turn. A slice starts with its length.
    #[doc(hidden)]
    fn __to_scalars(&self, put: &mut impl FnMut(u64));

    /// The inverse, for a type without slices.
    #[doc(hidden)]
    fn __from_scalars(next: &mut impl FnMut() -> u64) -> Self;

    /// The values as bytes, if they are only scalars of one type, in order and with no gaps.
    #[doc(hidden)]
    #[inline]
    fn __as_bytes(_: &[Self]) -> Option<&[u8]> {
        None
    }

    /// The inverse, if any bytes are valid for the type.
    #[doc(hidden)]
    #[inline]
    fn __from_bytes(_: &[u8]) -> Option<&[Self]> {
        None
    }

    /// The same for bytes that are to be written, if the type is one number.
    #[doc(hidden)]
    #[inline]
    fn __from_bytes_mut(_: &mut [u8]) -> Option<&mut [Self]> {
        None
    }
}

/// How a [`KernelValue`] is made up.
#[derive(Clone, Debug)]
pub enum Structure {
    /// A real number or `bool`.
    Scalar(ElementType),
    /// `usize`
    Usize,
    /// `isize`
    Isize,
    /// A complex number with parts of this type.
    Complex(Box<Self>),
    /// An array of this length.
    Array(Box<Self>, usize),
    /// The fields of a struct or a tuple, with their names.
    Fields(Vec<(&'static str, Self)>),
    /// A reference to a slice.
    Slice(Box<Self>),
}

macro_rules! numbers {
    ($($type:ident $bits:ident $($structure:ident)?,)*) => {$(
        impl KernelValue for $type {
            fn __structure() -> Structure {
                [$(Structure::$structure,)? Structure::Scalar(Self::TYPE)][0].clone()
            }

            #[inline]
            fn __to_scalars(&self, put: &mut impl FnMut(u64)) {
                put($bits::from_ne_bytes(self.to_ne_bytes()) as u64);
            }

            #[inline]
            fn __from_scalars(next: &mut impl FnMut() -> u64) -> Self {
                Self::from_ne_bytes((next() as $bits).to_ne_bytes())
            }

            #[inline]
            fn __as_bytes(values: &[Self]) -> Option<&[u8]> {
                Some(bytemuck::cast_slice(values))
            }

            #[inline]
            fn __from_bytes(bytes: &[u8]) -> Option<&[Self]> {
                bytemuck::try_cast_slice(bytes).ok()
            }

            #[inline]
            fn __from_bytes_mut(bytes: &mut [u8]) -> Option<&mut [Self]> {
                bytemuck::try_cast_slice_mut(bytes).ok()
            }
        }
    )*};
}

numbers! {
    i8 u8, u8 u8, i16 u16, u16 u16, i32 u32, u32 u32, i64 u64, u64 u64,
    isize usize Isize, usize usize Usize, f16 u16, bf16 u16, f32 u32, f64 u64,
}

impl KernelValue for bool {
    fn __structure() -> Structure {
        Structure::Scalar(ElementType::Bool)
    }

    #[inline]
    fn __to_scalars(&self, put: &mut impl FnMut(u64)) {
        put((*self).into());
    }

    #[inline]
    fn __from_scalars(next: &mut impl FnMut() -> u64) -> Self {
        next() != 0
    }

    fn __as_bytes(values: &[Self]) -> Option<&[u8]> {
        Some(bytemuck::cast_slice(values))
    }
}

impl<T: KernelValue> KernelValue for Complex<T> {
    fn __structure() -> Structure {
        Structure::Complex(T::__structure().into())
    }

    #[inline]
    fn __to_scalars(&self, put: &mut impl FnMut(u64)) {
        [self.re, self.im].__to_scalars(put);
    }

    #[inline]
    fn __from_scalars(next: &mut impl FnMut() -> u64) -> Self {
        Self::new(T::__from_scalars(next), T::__from_scalars(next))
    }

    fn __as_bytes(values: &[Self]) -> Option<&[u8]> {
        // SAFETY: `Complex<T>` is documented to have the layout of `[T; 2]`.
        let pairs = unsafe { std::slice::from_raw_parts(values.as_ptr().cast(), values.len()) };
        <[T; 2]>::__as_bytes(pairs)
    }

    #[inline]
    fn __from_bytes(bytes: &[u8]) -> Option<&[Self]> {
        let pairs = <[T; 2]>::__from_bytes(bytes)?;
        // SAFETY: as above.
        Some(unsafe { std::slice::from_raw_parts(pairs.as_ptr().cast(), pairs.len()) })
    }
}

impl<T: KernelValue, const N: usize> KernelValue for [T; N] {
    fn __structure() -> Structure {
        Structure::Array(T::__structure().into(), N)
    }

    #[inline]
    fn __to_scalars(&self, put: &mut impl FnMut(u64)) {
        self.iter().for_each(|value| value.__to_scalars(put));
    }

    #[inline]
    fn __from_scalars(next: &mut impl FnMut() -> u64) -> Self {
        std::array::from_fn(|_| T::__from_scalars(next))
    }

    fn __as_bytes(values: &[Self]) -> Option<&[u8]> {
        T::__as_bytes(values.as_flattened())
    }

    #[inline]
    fn __from_bytes(bytes: &[u8]) -> Option<&[Self]> {
        let flat = T::__from_bytes(bytes)?;
        let len = flat.len().checked_div(N)?;
        // SAFETY: an array has the alignment of its elements, and these arrays lie inside `flat`.
        Some(unsafe { std::slice::from_raw_parts(flat.as_ptr().cast(), len) })
    }
}

impl<T: KernelValue> KernelValue for &'static [T] {
    fn __structure() -> Structure {
        Structure::Slice(T::__structure().into())
    }

    fn __to_scalars(&self, put: &mut impl FnMut(u64)) {
        put(self.len() as u64);
        self.iter().for_each(|value| value.__to_scalars(put));
    }

    fn __from_scalars(_: &mut impl FnMut() -> u64) -> Self {
        &[]
    }
}

macro_rules! tuples {
    ($(($($at:tt $type:ident)*))*) => {$(
        #[allow(unused_variables, clippy::unused_unit)]
        impl<$($type: KernelValue),*> KernelValue for ($($type,)*) {
            fn __structure() -> Structure {
                Structure::Fields(vec![$((stringify!($at), $type::__structure())),*])
            }

            #[inline]
            fn __to_scalars(&self, put: &mut impl FnMut(u64)) {
                $(self.$at.__to_scalars(put);)*
            }

            #[inline]
            fn __from_scalars(next: &mut impl FnMut() -> u64) -> Self {
                ($($type::__from_scalars(next),)*)
            }
        }
    )*};
}

tuples! {
    () (0 A) (0 A 1 B) (0 A 1 B 2 C) (0 A 1 B 2 C 3 D) (0 A 1 B 2 C 3 D 4 E)
    (0 A 1 B 2 C 3 D 4 E 5 F) (0 A 1 B 2 C 3 D 4 E 5 F 6 G) (0 A 1 B 2 C 3 D 4 E 5 F 6 G 7 H)
}
