//! A kernel and its arguments.

use std::any::Any;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use anycl_core::KernelValue;

use crate::domain::Index;
use crate::fault::Failure;
use crate::gate::Open;
use crate::host::{Batch, HostArgument};
use crate::input::{Elements, Input, decode};
use crate::shape::Shape;
use crate::trace::{Definition, Tracer, Val};

/// A function marked `#[kernel]`, with every argument but its index. It gives elements of `T`.
///
/// For a function `f`, `f::with(..)` makes one.
#[must_use = "nothing runs until an engine is given it"]
#[derive(Clone)]
pub struct Call<'a, T> {
    pub(crate) function: Arc<Function>,
    pub(crate) arguments: Vec<Data<Elements<'a>>>,
    result: PhantomData<fn() -> T>,
}

impl<T> fmt::Debug for Call<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Call({})", self.function.name)
    }
}

/// Computes a batch of elements on the host.
type Fill = fn(&[HostArgument<'_>], Batch<'_>) -> Result<(), Failure>;

/// The two copies of a marked function, without their types.
pub(crate) struct Function {
    pub name: &'static str,
    pub signature: Arc<Signature>,
    pub definition: Definition,
    pub fill: Fill,
}

/// Equal for two functions only if they trace alike.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Signature {
    address: usize,
    pub index: Shape,
    pub rank: usize,
    /// Whether it takes the old value of its element after the index.
    pub updates: bool,
    pub arguments: Vec<Shape>,
    pub result: Shape,
}

impl Open {
    /// Makes a call from the two copies of a function.
    pub fn bind<'a, I: Index, T: KernelValue>(
        self,
        name: &'static str,
        updates: bool,
        define: fn(&Tracer) -> Val<T>,
        fill: Fill,
        arguments: impl IntoIterator<Item = Argument<'a>>,
    ) -> Call<'a, T> {
        let (shapes, arguments) = arguments.into_iter().map(|it| (it.0, it.1)).unzip();
        let signature = Arc::new(Signature {
            address: define as usize,
            index: Shape::of::<I>(),
            rank: I::RANK,
            updates,
            arguments: shapes,
            result: Shape::of::<T>(),
        });
        let definition = Definition::new(define);
        let function = Arc::new(Function {
            name,
            signature,
            definition,
            fill,
        });
        Call {
            function,
            arguments,
            result: PhantomData,
        }
    }

    /// An argument that is no slice.
    pub fn value<'a, T: KernelValue>(self, value: T) -> Argument<'a> {
        let mut scalars = Vec::new();
        value.__to_scalars(&mut |bits| scalars.push(bits));
        Argument(Shape::of::<T>(), Data::Value(scalars))
    }

    /// A slice.
    pub fn slice<'a, T: KernelValue, const ARRAYS: bool>(
        self,
        input: Input<'a, T, ARRAYS>,
    ) -> Argument<'a> {
        Argument(
            Shape::of::<&[T]>(),
            Data::Slice(input.elements(), decode::<T>),
        )
    }

    /// Reads a value argument on the host.
    #[inline]
    pub fn host_value<T: KernelValue>(self, argument: &HostArgument<'_>) -> T {
        argument.value()
    }

    /// Reads a slice argument on the host.
    #[inline]
    pub fn host_slice<'a, T: KernelValue>(self, argument: &'a HostArgument<'_>) -> &'a [T] {
        argument.slice()
    }
}

/// One argument of a [`Call`].
#[derive(Clone)]
pub struct Argument<'a>(Shape, Data<Elements<'a>>);

/// Gives the elements in some bytes as a `Vec`, unless the host can read them where they are.
pub(crate) type Decode = fn(&[u8]) -> Option<Box<dyn Any + Send + Sync>>;

/// The value of an argument. `S` tells where the elements of a slice are.
#[derive(Clone)]
pub(crate) enum Data<S> {
    /// The bits of each scalar.
    Value(Vec<u64>),
    Slice(S, Decode),
}
