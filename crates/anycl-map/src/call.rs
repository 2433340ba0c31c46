//! A kernel and its arguments.

use std::fmt;
use std::ops::Deref;

use anycl_blas::{Backend, Buffer, Footprint, Layout, Mapped, Memory, Number, Primitive, Result};
use anycl_runtime::Mem;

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
type Fill = fn(&[HostArgument<'_>], usize, &mut [u8]) -> Result<(), Failure>;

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
pub(crate) trait Job: Sync {
    fn name(&self) -> &'static str;
    /// Equal for two jobs only if they trace alike.
    fn identity(&self) -> (usize, Type);
    fn result(&self) -> Type {
        self.identity().1
    }
    fn define(&self, tracer: &Tracer) -> Function;
    fn fill(&self) -> Fill;
    fn arguments(&self) -> &[Argument<'_>];
}

impl<T: Primitive> Job for Call<'_, T> {
    fn name(&self) -> &'static str {
        self.name
    }

    fn identity(&self) -> (usize, Type) {
        (self.define as usize, Type::of::<T>())
    }

    fn define(&self, tracer: &Tracer) -> Function {
        tracer.define(self.define)
    }

    fn fill(&self) -> Fill {
        self.fill
    }

    fn arguments(&self) -> &[Argument<'_>] {
        &self.arguments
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
    Host(&'a [u8]),
    Buffer(&'a dyn AnyBuffer),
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
            data: match input.into().0 {
                Source::Host(values) => Data::Host(bytemuck::cast_slice(values)),
                Source::Buffer(buffer) => Data::Buffer(buffer),
            },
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
            Data::Host(bytes) => (bytes.len() / self.ty.bytes()) as u64,
            Data::Buffer(buffer) => buffer.len() as u64,
        }
    }

    /// The argument where the host can read it.
    pub(crate) fn on_host(&self) -> Result<HostArgument<'a>> {
        Ok(HostArgument(match self.data {
            Data::Value(bits) => Held::Value(bits),
            Data::Host(bytes) => Held::Host(bytes),
            Data::Buffer(buffer) => Held::Mapped(buffer.map()?),
        }))
    }
}

/// A [`Buffer`] of any type.
pub(crate) trait AnyBuffer: Sync {
    fn len(&self) -> usize;
    /// Its device memory, if any. Fails unless the buffer, called `name`, is this back end's.
    fn mem(&self, backend: &Backend, name: &str) -> Result<Option<Mem<'_>>>;
    fn map(&self) -> Result<Box<dyn Bytes + '_>>;
    fn footprint(&self) -> Footprint<'_>;
}

impl<T: Number> AnyBuffer for Buffer<T> {
    fn len(&self) -> usize {
        self.len()
    }

    fn mem(&self, backend: &Backend, name: &str) -> Result<Option<Mem<'_>>> {
        Ok(match backend.memory(name, self)? {
            Memory::Device(buffer) => Some(buffer.mem()),
            Memory::Host(_) => None,
        })
    }

    fn map(&self) -> Result<Box<dyn Bytes + '_>> {
        Ok(Box::new(self.map()?))
    }

    fn footprint(&self) -> Footprint<'_> {
        Footprint::new(self, Layout::row_major(1, self.len()))
    }
}

pub(crate) trait Bytes: Sync {
    fn bytes(&self) -> &[u8];
}

impl<T: Number> Bytes for Mapped<'_, T> {
    fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(self.deref())
    }
}

/// An [`Argument`] that the host can read.
pub struct HostArgument<'a>(Held<'a>);

enum Held<'a> {
    Value(u64),
    Host(&'a [u8]),
    Mapped(Box<dyn Bytes + 'a>),
}

impl HostArgument<'_> {
    /// The scalar.
    #[inline]
    pub fn value<T: Primitive>(&self) -> T {
        match self.0 {
            Held::Value(bits) => from_bits(bits),
            _ => panic!("a slice was given for a scalar"),
        }
    }

    /// The slice.
    #[inline]
    pub fn slice<T: Number>(&self) -> &[T] {
        bytemuck::cast_slice(match &self.0 {
            Held::Host(bytes) => bytes,
            Held::Mapped(mapped) => mapped.bytes(),
            Held::Value(_) => panic!("a scalar was given for a slice"),
        })
    }
}
