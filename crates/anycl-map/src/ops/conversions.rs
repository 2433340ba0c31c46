//! Conversions. [`Tracer::convert`] writes them all.

use anycl_core::Element;

use super::{Primitive, Tracer, Val, add};

/// The operand of `as`.
#[diagnostic::on_unimplemented(message = "a kernel cannot cast `{Self}`: use a number")]
pub trait cast: Primitive {
    /// Gives the value back. In a call, a literal cannot take its type from the cast.
    #[inline]
    fn operand(a: Self) -> Self {
        a
    }

    fn trace<To: Primitive>(t: &Tracer, a: Val<Self>) -> Val<To> {
        t.convert(a)
    }
}

impl<T: Primitive> cast for T {}

/// The result of `From::from`.
pub trait from<A: Primitive>: Primitive + add + From<A> {
    #[inline]
    fn host(a: A) -> Self {
        a.into()
    }

    fn trace(t: &Tracer, a: Val<A>) -> Val<Self> {
        t.convert(a)
    }
}

impl<A: Primitive, T: Primitive + add + From<A>> from<A> for T {}

pub trait to_f32: Element {
    #[inline]
    fn host(a: Self) -> f32 {
        a.to_f32()
    }

    fn trace(t: &Tracer, a: Val<Self>) -> Val<f32> {
        t.convert(a)
    }
}

impl<T: Element> to_f32 for T {}

pub trait from_f32: Element {
    #[inline]
    fn host(a: f32) -> Self {
        Self::from_f32(a)
    }

    fn trace(t: &Tracer, a: Val<f32>) -> Val<Self> {
        t.convert(a)
    }
}

impl<T: Element> from_f32 for T {}

/// An integer, as the right side of a shift.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot count or shift by `{Self}`: use an integer"
)]
pub trait amount: Primitive {
    fn host(a: Self) -> u32;

    fn trace(t: &Tracer, a: Val<Self>) -> Val<u32> {
        t.convert(a)
    }
}

macro_rules! amounts {
    ($type:ident ()) => {
        impl amount for $type {
            #[inline]
            fn host(a: Self) -> u32 {
                a as u32
            }
        }
    };
}

each_type!(integers, amounts, ());
