//! Every operation of a kernel, with its meaning on the host beside its meaning on a device.
//!
//! Each is a trait, named as the macro names it, that the types which have the operation implement.
//! `host` computes it, and `trace` writes it. Only this crate can give the tracer any text.
//!
//! The OpenCL C is the body of a function with the same parameters. It uses `FAIL_IF` where the
//! host gives a [`Fault`], and must then stay defined. These stand for parts of the type:
//!
//! | | |
//! |---|---|
//! | `$T` | The type |
//! | `$U` | The unsigned type of its width |
//! | `$W` | The same, but at least `uint`, so that C does not promote it to a signed type |
//! | `$BITS`, `$MIN`, `$MAX` | An integer type's width and limits |
//! | `$SIZE`, `$SIZE_MAX` | `usize` as the program holds it, and its greatest value |
#![allow(non_camel_case_types, missing_docs)]

use anycl_core::{KernelValue, Primitive};

use crate::fault::{Cause, Fault};
use crate::trace::{Tracer, Val};

/// Calls `$then!` with `$extra` and each type of a family.
macro_rules! each_type {
    (signed, $($rest:tt)*) => { each_type!([i8 i16 i32 i64 isize], $($rest)*); };
    (unsigned, $($rest:tt)*) => { each_type!([u8 u16 u32 u64 usize], $($rest)*); };
    (floats, $($rest:tt)*) => { each_type!([f32 f64], $($rest)*); };
    (bool, $($rest:tt)*) => { each_type!([bool], $($rest)*); };
    (integers, $($rest:tt)*) => {
        each_type!(signed, $($rest)*);
        each_type!(unsigned, $($rest)*);
    };
    ([$($type:ident)*], $then:ident, $extra:tt) => { $($then!($type $extra);)* };
}

/// A table of operations. A result in square brackets may be a fault instead.
macro_rules! operations {
    ($(
        $name:ident $(: $bound:ident)? ($($parameter:ident: $type:ty),*) -> $result:tt $rows:tt
    )*) => {$(
        #[diagnostic::on_unimplemented(
            message = "a kernel cannot do this with `{Self}`",
            label = "do it with numbers, one field or element at a time",
            note = "in place of a struct's own method, write a function marked `#[kernel]`",
            note = "`f16` and `bf16` are computed in `f32`, through `to_f32` and `from_f32`"
        )]
        pub trait $name: KernelValue $(+ $bound)? {
            const C: &str = "";

            fn host($($parameter: $type),*) -> result!(host $result);

            fn trace(t: &Tracer, $($parameter: Val<$type>),*) -> Val<result!(value $result)>;
        }

        rows!($name ($($parameter: $type),*) $result $rows);
    )*};
}

macro_rules! result {
    (host [$type:ty]) => { Result<$type, Fault> };
    ($_:ident [$type:ty]) => { $type };
    ($_:ident ($type:ty)) => { $type };
    ($_:ident $type:ty) => { $type };
}

macro_rules! rows {
    ($name:ident $parameters:tt $result:tt {$($($family:ident)|+ => $host:expr, $c:expr;)*}) => {
        $($(each_type!($family, row, ($name $parameters $result $host, $c));)+)*
    };
}

macro_rules! row {
    ($self:ident (
        $name:ident ($($parameter:ident: $type:ty),*) $result:tt $host:expr, $c:expr
    )) => {
        impl $name for $self {
            const C: &str = $c;

            #[inline]
            #[track_caller]
            fn host($($parameter: $type),*) -> result!(host $result) {
                $host
            }

            fn trace(t: &Tracer, $($parameter: Val<$type>),*) -> Val<result!(value $result)> {
                let operands = [$($parameter.named(stringify!($parameter))),*];
                t.operate::<Self, _>(stringify!($name), $c, &operands)
            }
        }
    };
}

mod complex;
mod conversions;
mod floats;
mod integers;
mod iterators;
mod operators;
mod real;

pub use complex::*;
pub use conversions::*;
pub use floats::*;
pub use integers::*;
pub use iterators::*;
pub use operators::*;
pub use real::Real;

/// A number type, and the unsigned type of its width.
pub trait Width: Primitive {
    type Unsigned: Primitive;
}

macro_rules! widths {
    ($($unsigned:ident: $($type:ident)*;)*) => {$($(
        impl Width for $type {
            type Unsigned = $unsigned;
        }
    )*)*};
}

widths! { u8: u8 i8; u16: u16 i16; u32: u32 i32 f32; u64: u64 i64 f64; usize: usize isize; }

/// The result of a checked division by `divisor`.
#[inline]
#[track_caller]
fn divided<T: Default + PartialEq>(result: Option<T>, divisor: T) -> Result<T, Fault> {
    match result {
        Some(result) => Ok(result),
        None if divisor == T::default() => Err(Cause::Zero.here()),
        None => Err(Cause::Overflow.here()),
    }
}
