//! What a kernel reads as a slice.

use std::any::Any;
use std::fmt;

use anycl_core::{
    Axis, Buffer, Field, KernelValue, Number, Tensor, TensorLayout, TensorRef, VectorRef,
    VectorView, View,
};

use crate::shape::Shape;
use crate::types::{put_word, word};

/// Elements of a buffer, with any strides.
pub(crate) type Strided<'a> = TensorRef<'a, TensorLayout>;

/// What a kernel reads as a `&[T]`, in row-major order.
///
/// A `&Buffer`, `&Matrix`, `&Tensor` or view is read where it lies, after a copy on the device if it
/// has gaps or another order. A slice, array or `Vec` is copied to the device for each call.
///
/// `ARRAYS` is true for a parameter such as `&[[f32; 3]]`, which takes the same sources of `f32` too.
#[derive(Clone, Copy)]
pub struct Input<'a, T, const ARRAYS: bool = false>(Source<'a, T>);

#[derive(Clone, Copy)]
enum Source<'a, T> {
    Host(&'a [T]),
    Engine(Stored<'a>),
}

#[derive(Clone, Copy)]
enum Stored<'a> {
    Matrix(TensorRef<'a>),
    Vector(VectorRef<'a>),
    Tensor(&'a Tensor),
}

/// An [`Input`] without its type.
#[derive(Clone)]
pub(crate) enum Elements<'a> {
    /// The caller's own slice, which is laid out as a device needs it.
    Bytes(&'a [u8]),
    /// The caller's structs, laid out so: words, and how many of their bytes are used.
    Encoded(std::sync::Arc<[u64]>, usize),
    Engine(Strided<'a>),
}

impl<T, const ARRAYS: bool> fmt::Debug for Input<'_, T, ARRAYS> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Input<{}>", std::any::type_name::<T>())
    }
}

impl<'a, T: KernelValue> Input<'a, T> {
    /// Reads numbers in groups: each `T`, a struct or tuple of only such numbers, takes the next few
    /// in the order of its fields.
    pub fn grouped<N: Number>(numbers: &'a Buffer<N>) -> Self {
        Self(Source::Engine(Stored::Matrix(numbers.whole())))
    }
}

impl<'a, T: KernelValue, const ARRAYS: bool> Input<'a, T, ARRAYS> {
    pub(crate) fn elements(self) -> Elements<'a> {
        match self.0 {
            Source::Host(values) => {
                T::__as_bytes(values).map_or_else(|| encode(values), Elements::Bytes)
            }
            Source::Engine(Stored::Matrix(matrix)) => Elements::Engine(of_matrix(matrix)),
            Source::Engine(Stored::Vector(vector)) => Elements::Engine(of_vector(vector)),
            Source::Engine(Stored::Tensor(tensor)) => Elements::Engine(of_tensor(tensor.borrow())),
        }
    }
}

/// A batch has three axes, and a single matrix has two.
pub(crate) fn of_matrix(matrix: TensorRef<'_>) -> Strided<'_> {
    let layout = TensorLayout::from(matrix.layout);
    matrix.with(layout.with(layout.axes[usize::from(matrix.layout.count == 1)..].to_vec()))
}

pub(crate) fn of_vector(vector: VectorRef<'_>) -> Strided<'_> {
    let axes = vec![Axis::new(vector.layout.len, vector.layout.step)];
    vector.with(TensorLayout {
        offset: vector.layout.first(),
        axes,
    })
}

pub(crate) fn of_tensor<'a>(tensor: TensorRef<'a, TensorLayout<&[Axis]>>) -> Strided<'a> {
    tensor.with(tensor.layout.with(tensor.layout.axes.to_vec()))
}

fn encode<'a, T: KernelValue>(values: &[T]) -> Elements<'a> {
    let shape = Shape::of::<T>();
    if !shape.is_storable() {
        // The call is refused when it runs.
        return Elements::Bytes(&[]);
    }
    let (leaves, size) = (shape.leaves(), shape.bytes());
    let mut words = vec![0u64; (values.len() * size).div_ceil(8)];
    for (value, bytes) in values
        .iter()
        .zip(bytemuck::cast_slice_mut(&mut words).chunks_mut(size))
    {
        let mut leaves = leaves.iter();
        value.__to_scalars(&mut |bits| {
            let leaf = leaves.next().expect("a value has the scalars that it says");
            put_word(&mut bytes[leaf.offset..][..leaf.ty.bytes()], bits);
        });
    }
    Elements::Encoded(words.into(), values.len() * size)
}

/// A [`Decode`](crate::call::Decode) for elements of `T`.
pub(crate) fn decode<T: KernelValue>(bytes: &[u8]) -> Option<Box<dyn Any + Send + Sync>> {
    if T::__from_bytes(bytes).is_some() {
        return None;
    }
    let shape = Shape::of::<T>();
    let leaves = shape.leaves();
    let value = |bytes: &[u8]| {
        let mut scalars = leaves
            .iter()
            .map(|leaf| word(&bytes[leaf.offset..][..leaf.ty.bytes()]));
        T::__from_scalars(&mut || scalars.next().unwrap_or(0))
    };
    Some(Box::new(Vec::from_iter(
        bytes.chunks_exact(shape.bytes()).map(value),
    )))
}

/// Sources of any element type, and sources in an engine that also serve for arrays of theirs.
macro_rules! sources {
    (any: $([$($generics:tt)*] $source:ty => |$it:ident| $value:expr;)*) => {$(
        impl<'a, T, const ARRAYS: bool, $($generics)*> From<$source> for Input<'a, T, ARRAYS> {
            fn from($it: $source) -> Self {
                Self($value)
            }
        }
    )*};
    (numbers: $($bound:ident $source:ty => |$it:ident| $value:expr;)*) => {$(
        impl<'a, N: $bound> From<$source> for Input<'a, N> {
            fn from($it: $source) -> Self {
                Self(Source::Engine($value))
            }
        }

        impl<'a, T, N: $bound> From<$source> for Input<'a, T, true> {
            fn from($it: $source) -> Self {
                Self(Source::Engine($value))
            }
        }
    )*};
}

sources! { any:
    [] &'a [T] => |values| Source::Host(values);
    [const N: usize] &'a [T; N] => |values| Source::Host(values);
    [] &'a Vec<T> => |values| Source::Host(values);
    [] &'a Tensor => |tensor| Source::Engine(Stored::Tensor(tensor));
}

sources! { numbers:
    Number &'a Buffer<N> => |buffer| Stored::Matrix(buffer.whole());
    Field View<'a, N> => |view| Stored::Matrix(view.into());
    Field VectorView<'a, N> => |view| Stored::Vector(view.into());
}

impl<'a, T> From<Input<'a, T>> for Input<'a, T, true> {
    fn from(input: Input<'a, T>) -> Self {
        Self(input.0)
    }
}
