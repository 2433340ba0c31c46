//! Complex numbers. Each operation is a marked function, with the formula that `num-complex` uses.

use anycl_core::Complex;

use super::{Fault, KernelValue, Real, Totals, Tracer, Val, add, div, eq, mul, ne, neg, sub};

type C<T> = Complex<T>;

impl<T: Real> Totals for C<T> {
    const EMPTY_SUM: Self = C::new(T::ZERO, T::ZERO);
    const EMPTY_PRODUCT: Self = C::new(T::ONE, T::ZERO);
}

/// Implements each trait for a type by a marked function. Square brackets mark the result of a trait
/// whose `host` may fail.
macro_rules! formulas {
    ($(
        $name:ident $(<$($other:ty),*>)? for $self:ty:
        $function:ident($($parameter:ident: $type:ty),*) -> $result:tt $body:block
    )*) => {$(
        #[anycl_macros::kernel]
        fn $function<T: Real>($($parameter: $type),*) -> result!(value $result) $body

        impl<T: Real> $name $(<$($other),*>)? for $self {
            #[inline]
            fn host($($parameter: $type),*) -> result!(host $result) {
                outcome!($result $function($($parameter),*))
            }

            fn trace(t: &Tracer, $($parameter: Val<$type>),*) -> Val<result!(value $result)> {
                $function::__trace(t, $($parameter),*)
            }
        }
    )*};
}

macro_rules! outcome {
    ([$_:ty] $call:expr) => {
        Ok($call)
    };
    ($_:tt $call:expr) => {
        $call
    };
}

/// For each operator, a trait that also allows a real number on one side of a complex one. The
/// result is a parameter, because an associated type would make rustc report each mistake twice.
macro_rules! mixed {
    ($($name:ident $same:ident $result:tt $same_result:tt)*) => {$(
        #[diagnostic::on_unimplemented(
            message = "a kernel cannot use this operator between `{Self}` and `{B}`",
            label = "use it between numbers of one type",
            note = "for a struct, write a function marked `#[kernel]`; a generic type needs the bound `anycl::Real`"
        )]
        pub trait $name<B, R>: Sized {
            fn host(a: Self, b: B) -> result!(host $result);

            fn trace(t: &Tracer, a: Val<Self>, b: Val<B>) -> Val<R>;
        }

        impl<T: $same> $name<T, T> for T {
            #[inline]
            #[track_caller]
            fn host(a: T, b: T) -> result!(host $same_result) {
                <T as $same>::host(a, b)
            }

            fn trace(t: &Tracer, a: Val<T>, b: Val<T>) -> Val<T> {
                <T as $same>::trace(t, a, b)
            }
        }
    )*};
}

mixed! {
    plus add R T
    minus sub R T
    times mul R T
    over div [R] [T]
}

/// A complex number.
#[diagnostic::on_unimplemented(
    message = "a kernel can do this only with a `Complex`, not `{Self}`"
)]
pub trait Parts: KernelValue {
    type Part;
}

impl<T: Real> Parts for C<T> {
    type Part = T;
}

/// Gives a value back, with the type that a constructor such as `Complex::new` makes.
#[inline]
pub fn made_by<A, B, R>(_: impl Fn(A, B) -> R, value: R) -> R {
    value
}

/// The same for a traced value.
pub fn traced_by<A, B, R>(_: impl Fn(A, B) -> R, value: Val<R>) -> Val<R> {
    value
}

macro_rules! constructors {
    ($($name:ident)*) => {$(
        #[diagnostic::on_unimplemented(
            message = "a kernel cannot call this function of `{Self}`",
            label = "write a struct literal, or a free function marked `#[kernel]`"
        )]
        pub trait $name<A, B>: Sized {
            fn host(a: A, b: B) -> Self;

            fn trace(t: &Tracer, a: Val<A>, b: Val<B>) -> Val<Self>;
        }
    )*};
}

constructors!(new from_polar);

operations! {
    conj: Parts(a: Self) -> Self {}
    inv: Parts(a: Self) -> Self {}
    norm_sqr: Parts(a: Self) -> (Self::Part) {}
    norm: Parts(a: Self) -> (Self::Part) {}
    arg: Parts(a: Self) -> (Self::Part) {}
    scale: Parts(a: Self, b: Self::Part) -> Self {}
    unscale: Parts(a: Self, b: Self::Part) -> Self {}
}

formulas! {
    new<T, T> for C<T>: of_parts(re: T, im: T) -> (C<T>) { C { re, im } }
    from_polar<T, T> for C<T>: of_polar(r: T, theta: T) -> (C<T>) {
        C::new(r * theta.cos(), r * theta.sin())
    }
    conj for C<T>: conjugate(a: C<T>) -> (C<T>) { C::new(a.re, -a.im) }
    inv for C<T>: inverse(a: C<T>) -> (C<T>) { a.conj() / a.norm_sqr() }
    norm_sqr for C<T>: square(a: C<T>) -> T { a.re * a.re + a.im * a.im }
    norm for C<T>: modulus(a: C<T>) -> T { a.re.hypot(a.im) }
    arg for C<T>: argument(a: C<T>) -> T { a.im.atan2(a.re) }
    scale for C<T>: scaled(a: C<T>, b: T) -> (C<T>) { C::new(a.re * b, a.im * b) }
    unscale for C<T>: unscaled(a: C<T>, b: T) -> (C<T>) { C::new(a.re / b, a.im / b) }

    neg for C<T>: negative(a: C<T>) -> (C<T>) { C::new(-a.re, -a.im) }
    eq for C<T>: equal(a: C<T>, b: C<T>) -> bool { (a.re == b.re) & (a.im == b.im) }
    ne for C<T>: unequal(a: C<T>, b: C<T>) -> bool { !(a == b) }
    add for C<T>: sum(a: C<T>, b: C<T>) -> (C<T>) { C::new(a.re + b.re, a.im + b.im) }
    sub for C<T>: difference(a: C<T>, b: C<T>) -> (C<T>) { C::new(a.re - b.re, a.im - b.im) }
    mul for C<T>: product(a: C<T>, b: C<T>) -> (C<T>) {
        C::new(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re)
    }
    div for C<T>: quotient(a: C<T>, b: C<T>) -> [C<T>] {
        C::new(a.re * b.re + a.im * b.im, a.im * b.re - a.re * b.im) / b.norm_sqr()
    }
    plus<T, C<T>> for C<T>: plus_real(a: C<T>, b: T) -> (C<T>) { C::new(a.re + b, a.im) }
    minus<T, C<T>> for C<T>: minus_real(a: C<T>, b: T) -> (C<T>) { C::new(a.re - b, a.im) }
    times<T, C<T>> for C<T>: times_real(a: C<T>, b: T) -> (C<T>) { a.scale(b) }
    over<T, C<T>> for C<T>: over_real(a: C<T>, b: T) -> [C<T>] { a.unscale(b) }
    plus<C<T>, C<T>> for T: real_plus(a: T, b: C<T>) -> (C<T>) { C::new(a + b.re, b.im) }
    minus<C<T>, C<T>> for T: real_minus(a: T, b: C<T>) -> (C<T>) { C::new(a - b.re, T::ZERO - b.im) }
    times<C<T>, C<T>> for T: real_times(a: T, b: C<T>) -> (C<T>) { b.scale(a) }
    over<C<T>, C<T>> for T: real_over(a: T, b: C<T>) -> [C<T>] { C::new(a * b.re / b.norm_sqr(), T::ZERO - a * b.im / b.norm_sqr()) }
}
