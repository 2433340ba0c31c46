//! Every operation of the float types, against plain Rust.

use anycl::{Element, Engine, Real, bf16, f16};

use crate::table::{Row, cases, compare, pairs};

/// A module of checks for one type. Its tables give floats within the stated tolerance, and
/// integers.
macro_rules! floats {
    ($name:ident $t:ident $bits:ident, |$a:ident| $($extra:tt)*) => {
        pub mod $name {
            use super::*;

            table! { rounded, |bits| $t::from_bits(bits as $bits), |x| x.to_bits() as u64, |a, b|
                a + b; a - b; a * b; -a; a % b; a * b + a; a * a - b * b; a.mul_add(b, a);
                a.abs(); a.signum(); a.floor(); a.ceil(); a.round(); a.round_ties_even();
                a.trunc(); a.fract(); a.rem_euclid(b); a.clamp(-1.5, 2.0); a.powi(3) => a * (a * a);
                if b.is_nan() { a } else { a.copysign(b) };
                a.min(b) => if a == b { a } else { a.min(b) };
                $t::max(a, b) => if a == b { a } else { a.max(b) };
                a / b; a.recip(); a.sqrt(); a.powi(-2) => 1.0 / (a * a);
                a.cbrt(); a.hypot(b); a.powf(b); a.exp(); a.exp2(); a.exp_m1();
                a.ln(); a.log(b); a.log2(); a.log10(); a.ln_1p();
                a.sin(); a.cos(); a.tan(); a.asin(); a.acos(); a.atan(); a.atan2(b);
                a.sinh(); a.cosh(); a.tanh(); a.to_degrees(); a.to_radians();
                a.rsqrt() => 1.0 / a.sqrt(); a.erf() => Real::erf(a);
                a.to_bits() as $t; a.to_bits() as i32 as $t; a as f32 as $t;
            }

            table! { whole, |bits| $t::from_bits(bits as $bits), |x| x as u64, |$a, b|
                $a == b; $a != b; $a < b; $a <= b; $a > b; $a >= b;
                $a.is_nan(); $a.is_finite(); $a.is_infinite();
                $a.is_sign_negative(); $a.is_sign_positive();
                $a as i8; $a as u8; $a as i16; $a as u16; $a as i32; $a as u32; $a as i64;
                $a as u64; $a as isize; $a as usize;
                $($extra)*
            }

            tables!(all, TABLES: rounded whole);

            fn edges() -> Vec<u64> {
                let mut values = vec![
                    0.0, 0.5, 0.49999997, 1.0, 1.5, 2.5, 3.0, 0.1, 88.0, 127.5, 128.0, 255.9, 256.0,
                    32768.0, 65520.0, 65536.0, 8388609.0, 2147483520.0, 2147483648.0, 4294967296.0,
                    9223372036854775808.0, 18446744073709551616.0, 1e-7, 1e30,
                    $t::MIN_POSITIVE, $t::MIN_POSITIVE / 8.0, $t::MAX, $t::INFINITY, $t::NAN,
                ];
                let mut random = fastrand::Rng::with_seed(2);
                values.extend((0..6).map(|_| (random.f64() * 20.0 - 10.0).exp2() as $t));
                values.iter().flat_map(|x| [*x, -x]).map(|x| x.to_bits().into()).collect()
            }

            pub fn check(engine: &Engine, most: usize) {
                let is_nan = |bits: u64| $t::from_bits(bits as $bits).is_nan();
                let agree = |row: &Row, result: u64, expected: u64| {
                    match row.text.starts_with("rounded") && (is_nan(result) || is_nan(expected)) {
                        true => is_nan(result) && is_nan(expected),
                        false => result.abs_diff(expected) <= ulps(row),
                    }
                };
                let cases = cases(TABLES, |_| pairs(&edges(), most));
                compare(engine, all::with(&cases), TABLES, &cases, agree);
            }
        }
    };
}

floats!(single f32 u32, |a|);
floats!(double f64 u64, |a| if a.is_nan() { 0 } else { f64::from(a as f32).to_bits() };);

/// The tolerance that `docs/rust-kernels.md` states, for a device that divides exactly and keeps
/// subnormal numbers.
fn ulps(row: &Row) -> u64 {
    let approximate =
        ".erf .rsqrt .cbrt .hypot .powf .exp .ln .log sin cos tan to_degrees to_radians";
    match approximate.split(' ').any(|name| row.text.contains(name)) {
        true => 18,
        false => 0,
    }
}

#[anycl::kernel]
fn widen<T: Element>(i: usize, values: &[T]) -> f32 {
    values[i].to_f32()
}

#[anycl::kernel]
fn round<T: Element>(i: usize, values: &[f32]) -> T {
    T::from_f32(values[i])
}

#[anycl::kernel]
fn halves(i: usize, values: &[f32], scale: f16) -> u32 {
    let small = f16::from_f32(values[i]);
    let brain = bf16::from_f32(values[i]);
    (f32::from(small) * scale.to_f32()).to_bits() ^ brain.to_f32().to_bits().rotate_left(16)
}

/// Every `step`th 16-bit number, and the floats around the point halfway to its neighbour.
fn check_storage<T: Element>(engine: &Engine, step: usize) {
    let same = |a: f32, b: f32| a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan();
    let number = |bits: u16| bytemuck::cast::<u16, T>(bits);
    let stored = Vec::from_iter((0..=u16::MAX).step_by(step).map(number));
    let wide = engine.map(0..stored.len(), widen::with(&stored)).unwrap();
    for (stored, wide) in stored.iter().zip(wide.to_vec().unwrap()) {
        assert!(same(stored.to_f32(), wide), "{stored:?} gave {wide}");
    }

    let mut floats = vec![
        65519.996,
        65520.0,
        1e9,
        f32::MAX,
        f32::from_bits(0x7f80_0001),
    ];
    for bits in (0..u16::MAX).step_by(step) {
        let middle = (number(bits).to_f64() + number(bits + 1).to_f64()) as f32 / 2.0;
        floats
            .extend([-1, 0, 1].map(|by| f32::from_bits(middle.to_bits().wrapping_add_signed(by))));
    }
    let rounded = engine
        .map(0..floats.len(), round::with::<T>(&floats))
        .unwrap();
    for (&float, rounded) in floats.iter().zip(rounded.to_vec().unwrap()) {
        let expected = T::from_f32(float).to_f32();
        assert!(
            same(rounded.to_f32(), expected),
            "{float:e} gave {rounded:?}"
        );
    }
}

pub fn check_halves(engine: &Engine, step: usize) {
    check_storage::<f16>(engine, step);
    check_storage::<bf16>(engine, step);
    let call = halves::with(&[1.0001, -300.1], f16::from_f32(2.0));
    let expected = [2f32.to_bits() ^ 0x3f80, (-600f32).to_bits() ^ 0xc396];
    assert_eq!(engine.map(0..2, call).unwrap().to_vec().unwrap(), expected);
}
