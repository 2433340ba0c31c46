//! A kernel and its arguments.

use std::fmt;
use std::sync::Arc;

use anycl_core::{Buffer, Layout, Mapping, Number, Primitive, Result, TensorRef};

use crate::fault::Failure;
use crate::trace::{Function, Tracer, Val};
use crate::types::{Kind, Type, bits_of, from_bits};

/// A function marked `#[kernel]`, with every argument but its index. It gives elements of `T`.
///
/// For a function `f`, `f::with(..)` makes one.
#[must_use = "nothing runs until an engine maps or reduces it"]
#[derive(Clone)]
pub struct Call<'a, T> {
    name: &'static str,
    define: fn(&Tracer) -> Val<T>,
    fill: Fill,
    arguments: Vec<Argument<'a>>,
}

impl<T> fmt::Debug for Call<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Call({})", self.name)
    }
}

/// Computes the elements from an index on, into aligned bytes.
pub(crate) type Fill = fn(&[HostArgument<'_>], usize, &mut [u8]) -> Result<(), Failure>;

/// Makes a call from the two copies of a function.
pub fn bind<'a, T, const N: usize>(
    name: &'static str,
    define: fn(&Tracer) -> Val<T>,
    fill: Fill,
    arguments: [Argument<'a>; N],
) -> Call<'a, T> {
    Call {
        name,
        define,
        fill,
        arguments: arguments.into(),
    }
}

/// A [`Call`] without its type.
#[derive(Clone)]
pub(crate) struct Job<'a> {
    pub name: &'static str,
    /// Equal for two jobs only if they trace alike: the traced copy's address, and its result.
    pub identity: (usize, Type),
    pub define: Arc<dyn Fn(&Tracer) -> Function + Send + Sync>,
    pub fill: Fill,
    pub arguments: Vec<Argument<'a>>,
}

impl<'a, T: Primitive> From<Call<'a, T>> for Job<'a> {
    fn from(
        Call {
            name,
            define,
            fill,
            arguments,
        }: Call<'a, T>,
    ) -> Self {
        let identity = (define as usize, Type::of::<T>());
        let define = Arc::new(move |tracer: &Tracer| tracer.define(define));
        Self {
            name,
            identity,
            define,
            fill,
            arguments,
        }
    }
}

impl<'a> Job<'a> {
    pub fn result(&self) -> Type {
        self.identity.1
    }

    /// The arguments that are slices.
    pub fn slices(&self) -> impl Iterator<Item = &TensorRef<'a>> {
        self.arguments
            .iter()
            .filter_map(|argument| match &argument.data {
                Data::Slice(slice) => Some(slice),
                Data::Value(_) => None,
            })
    }
}

/// What a kernel reads as a `&[T]`.
///
/// A `&Buffer<T>` or a `&Matrix<T>` is read where it lies. A slice, array or `Vec` is copied to the
/// device for each call.
#[derive(Clone, Copy, Debug)]
pub struct Input<'a, T: Number>(Source<'a, T>);

#[derive(Clone, Copy, Debug)]
enum Source<'a, T: Number> {
    Host(&'a [T]),
    Buffer(&'a Buffer<T>),
}

impl<'a, T: Number> From<&'a Buffer<T>> for Input<'a, T> {
    fn from(buffer: &'a Buffer<T>) -> Self {
        Self(Source::Buffer(buffer))
    }
}

impl<'a, T: Number> From<&'a [T]> for Input<'a, T> {
    fn from(values: &'a [T]) -> Self {
        Self(Source::Host(values))
    }
}

impl<'a, T: Number, const N: usize> From<&'a [T; N]> for Input<'a, T> {
    fn from(values: &'a [T; N]) -> Self {
        Self(Source::Host(values))
    }
}

impl<'a, T: Number> From<&'a Vec<T>> for Input<'a, T> {
    fn from(values: &'a Vec<T>) -> Self {
        Self(Source::Host(values))
    }
}

/// One argument of a [`Call`].
#[derive(Clone, Copy)]
pub struct Argument<'a> {
    pub(crate) ty: Type,
    pub(crate) data: Data<'a>,
}

#[derive(Clone, Copy)]
pub(crate) enum Data<'a> {
    /// The bits of a value.
    Value(u64),
    /// All of a buffer, or of the caller's own slice.
    Slice(TensorRef<'a>),
}

impl<'a> Argument<'a> {
    /// A scalar.
    pub fn value<T: Primitive>(value: T) -> Self {
        Self {
            ty: Type::of::<T>(),
            data: Data::Value(bits_of(value)),
        }
    }

    /// A slice.
    pub fn slice<T: Number>(input: impl Into<Input<'a, T>>) -> Self {
        Self {
            ty: Type::of::<T>(),
            data: Data::Slice(match input.into().0 {
                Source::Host(values) => {
                    TensorRef::in_slice(values, Layout::row_major(1, values.len()))
                        .expect("a slice is one row")
                }
                Source::Buffer(buffer) => buffer.whole(),
            }),
        }
    }

    pub(crate) fn kind(&self) -> Kind {
        match self.data {
            Data::Value(_) => Kind::Value(self.ty),
            _ => Kind::Slice(self.ty),
        }
    }

    /// The bits of a value, or the length of a slice.
    pub(crate) fn number(&self) -> u64 {
        match self.data {
            Data::Value(bits) => bits,
            Data::Slice(slice) => slice.capacity() as u64,
        }
    }

    /// The argument where the host can read it.
    ///
    /// # Safety
    /// Nothing may write its buffer while the result lives.
    pub(crate) unsafe fn on_host(&self) -> Result<HostArgument<'a>> {
        Ok(HostArgument(match self.data {
            Data::Value(bits) => Held::Value(bits),
            // SAFETY: as the caller promises.
            Data::Slice(slice) => Held::Slice(unsafe { slice.map() }?),
        }))
    }
}

/// An [`Argument`] that the host can read.
pub struct HostArgument<'a>(Held<'a>);

enum Held<'a> {
    Value(u64),
    Slice(Mapping<'a>),
}

impl HostArgument<'_> {
    /// The scalar.
    #[inline]
    pub fn value<T: Primitive>(&self) -> T {
        match self.0 {
            Held::Value(bits) => from_bits(bits),
            Held::Slice(_) => panic!("a slice was given for a scalar"),
        }
    }

    /// The slice.
    #[inline]
    pub fn slice<T: Number>(&self) -> &[T] {
        match &self.0 {
            Held::Slice(mapping) => mapping.slice(),
            Held::Value(_) => panic!("a scalar was given for a slice"),
        }
    }
}
