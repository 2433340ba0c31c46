//! The form of a row in a table of routines.

use anycl::{Buffer, Engine, Field};
use anycl_runtime::DeviceKind;

use super::check::{Equation, Readings};
use super::operand::Operand;
use super::trial::Memory;
use super::{Size, Type, Work};
use crate::error::Result;
use crate::opencl_device;
use crate::peers::Call;

/// What a routine's size is the size of.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// Nothing: it has one case, with a size of 1.
    Scalar,
    /// Vectors. Its work is the elements that it reads and writes.
    Vector,
    /// A side of a matrix. Its work is as for a vector.
    Matrix,
    /// A side of a product. Its work is the multiplications of elements.
    Product,
}

/// The types that have a routine.
#[derive(Clone, Copy)]
pub enum Types {
    All,
    Real,
    Complex,
}

/// A row, as [`routines!`] makes it. The functions take the size.
#[derive(Clone, Copy)]
pub struct Routine<T: Field> {
    pub name: &'static str,
    pub kind: Kind,
    pub types: Types,
    pub work: fn(f64) -> f64,
    pub operands: fn(usize) -> Vec<Operand>,
    pub ours: fn(&Engine, usize, &mut Memory<T>) -> anycl::Result<()>,
    pub clblast: Option<(&'static str, Theirs<T>)>,
    /// The number of equations that the outputs must meet.
    pub equations: fn(usize) -> usize,
    pub equation: fn(usize, &Readings<'_>, usize) -> Equation,
}

type Theirs<T> = fn(&Call, usize, &Memory<T>) -> Result<()>;

impl<T: Field> Routine<T> {
    /// What one call has to do.
    pub fn work_at(&self, size: usize) -> Work {
        let amount = (self.work)(size as f64);
        let parts = (size_of::<T>() / size_of::<T::Magnitude>()) as f64;
        match self.kind {
            Kind::Product => Work::Flops(2.0 * amount * parts * parts),
            _ => Work::Bytes(amount * size_of::<T>() as f64),
        }
    }
}

impl Types {
    pub fn has(self, element: Type) -> bool {
        match self {
            Self::All => true,
            Self::Real => !element.complex,
            Self::Complex => element.complex,
        }
    }
}

impl Kind {
    /// The largest size, with which no length in a row overflows.
    pub fn largest(self) -> usize {
        match self {
            Self::Scalar | Self::Vector => usize::MAX / 4,
            Self::Matrix | Self::Product => (usize::MAX.isqrt() / 2).min(1 << 20),
        }
    }

    /// The number that a size stands for, with elements of `bytes`.
    pub fn size(self, size: Size, engine: &Engine, bytes: usize) -> usize {
        let profile = opencl_device(engine).map(|device| device.profile());
        let gpu = profile.is_some_and(|profile| profile.kind != DeviceKind::Cpu);
        let room = profile.map_or(u64::MAX, |p| p.max_allocation.min(p.global_memory / 8));
        let elements = room.min(if gpu { 256 << 20 } else { 128 << 20 }) as usize / bytes;
        let side = (elements.isqrt() / 64 * 64).max(64);
        match (self, size) {
            (Self::Scalar, _) => 1,
            (_, Size::Of(size)) => size,
            (Self::Vector, Size::Small) => 1024,
            (_, Size::Small) => 64,
            (Self::Vector, Size::Large) => elements,
            (Self::Matrix, Size::Large) => side,
            (Self::Product, Size::Large) => side.min(if gpu { 4096 } else { 2048 }),
        }
    }
}

/// The `cl_mem` of a buffer on an OpenCL device.
pub fn handle<T: anycl::Number>(buffer: &Buffer<T>) -> *mut std::ffi::c_void {
    buffer.raw().expect("CLBlast runs only on an OpenCL device")
}

/// A real number in the type that is wanted.
pub fn real_factor<R: Field>(value: f64) -> R {
    anycl_core::narrow(value.into())
}

/// The offsets of a batch whose items are this far apart.
pub fn forwards<const N: usize>(apart: usize) -> [usize; N] {
    std::array::from_fn(|item| item * apart)
}

/// The same in reverse, which no stride describes.
pub fn backwards<const N: usize>(apart: usize) -> [usize; N] {
    std::array::from_fn(|item| (N - 1 - item) * apart)
}

/// Makes the [`Routine`]s of a type `T` from a table. Its head names what the rows may use:
///
/// | Name | In `ours` | In `clblast` | In `check` |
/// |---|---|---|---|
/// | The engine | `&Engine` | | |
/// | The size | `usize` | `usize` | `usize` |
/// | alpha and beta | `T::Factor` | By value, as `T` | [`Number`](super::check::Number) |
/// | A real result | `&mut Buffer<T::Magnitude>` | `cl_mem` | `Number` |
/// | An index | `&mut Buffer<u32>` | `cl_mem` | `usize` |
/// | A row's operands | `&mut Buffer<T>` | `cl_mem` | [`Reading`](super::check::Reading) |
///
/// A row has a name, a [`Kind`], its [`Types`] and its work, in which the size is an `f64`. Each
/// operand has a length, and may call methods of [`Operand`]. `clblast` gives the function's name,
/// as [`Call`] takes it, and its arguments up to the queue. `check` gives the two sides of each
/// equation that one call must make true.
macro_rules! routines {
    (
        |$engine:ident, $n:ident, $alpha:ident, $beta:ident, $real:ident, $index:ident|
        $($name:ident: $kind:ident, $types:ident, $work:expr,
            [$($operand:ident($len:expr)$(.$how:ident($($with:expr),*))*),*],
            ours: $ours:expr,
            $(clblast: $symbol:literal($($argument:expr),*),)?
            check $at:ident in $count:expr => $sides:expr;)*
    ) => {{
        use $crate::blas::{check, operand::Operand, table, trial::Memory};
        #[allow(unused_variables, reason = "few rows use every name")]
        let rows = vec![$(table::Routine::<T> {
            name: stringify!($name),
            kind: table::Kind::$kind,
            types: table::Types::$types,
            work: |$n| $work,
            operands: |$n| vec![$(Operand::new($len)$(.$how($($with),*))*),*],
            ours: |$engine, $n, memory| {
                let Memory { operands, real: $real, index: $index } = memory;
                let [$($operand),*] = &mut operands[..] else { unreachable!() };
                let [$alpha, $beta] = check::factors::<T>().map(anycl_core::narrow::<T::Factor>);
                $ours
            },
            clblast: routines!(@clblast |$n, $alpha, $beta, $real, $index| [$($operand)*] $($symbol($($argument),*))?),
            equations: |$n| $count,
            equation: |$n, readings, $at| {
                let [$($operand),*] = &readings.operands[..] else { unreachable!() };
                let ([$alpha, $beta], $real, $index) = (readings.factors, readings.real, readings.index);
                let (left, right) = $sides;
                [check::Number::from(left), check::Number::from(right)]
            },
        }),*];
        rows
    }};
    (@clblast |$($name:ident),*| [$($operand:ident)*]) => { None };
    (
        @clblast |$n:ident, $alpha:ident, $beta:ident, $real:ident, $index:ident|
        [$($operand:ident)*] $symbol:literal($($argument:expr),*)
    ) => {
        Some(($symbol, |call, $n, memory| {
            let [$($operand),*] = &memory.operands[..] else { unreachable!() };
            let [$($operand),*] = [$($operand),*].map(table::handle);
            let ($real, $index) = (table::handle(&memory.real), table::handle(&memory.index));
            let [$alpha, $beta] = check::factors::<T>().map(|x| $crate::peers::ByValue(anycl_core::narrow::<T>(x)));
            // SAFETY: a row gives the arguments of clblast_c.h, and they live through the call.
            // CLBlast checks the buffers' sizes.
            call.check(unsafe {
                let function: unsafe extern "C" fn($(routines!(@infer $argument),)* _, _) -> std::ffi::c_int = call.function();
                function($($crate::peers::plain($argument),)* &raw const call.queue, std::ptr::null::<()>())
            })
        }))
    };
    (@infer $argument:expr) => { _ };
}
