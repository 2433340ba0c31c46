//! Control flow, names and inference: each function against itself without the attribute.

use anycl::Engine;

type Real = f32;
const SCALE: i64 = -3 << 40;
const TAPS: [Real; 3] = [0.25, -0.5, 2.0];
const NONE: &[usize] = &[];

twice! {
    // Each literal takes its type from a later use, from a cast, or from the fallback.
    fn inference(n: u32) -> i64 {
        let late = 1 << 33;
        let mut small = 200;
        let unsigned = !0;
        let signed = !0;
        let half = 0.1;
        small = small / 3 + n as u8;
        let single: Real = half;
        let sum = late + SCALE + small as i64 + (unsigned & n | unsigned >> 1) as i64;
        sum + signed as u64 as i64 + !0 as u32 as i64 + 3_000_000_000 as i64 + -128i8 as i64
            + (single * 1e9) as i64 + b'a' as i64 + std::f64::consts::PI as i64
    }

    fn shadowing(n: u32) -> i64 {
        let x = n;
        let y = {
            let x = x as Real / 4.0;
            let x = x + x;
            x as i64
        };
        let mut x = x as i64 - 9;
        for x in x..x + 3 {
            let _ = x;
        }
        x += y;
        const LOCAL: i64 = 11;
        let later;
        if n > 3 { later = LOCAL } else { later = x }
        x * 100 + later
    }

    fn order(n: u32) -> i64 {
        let mut x = n as i64;
        let first = x + { x += 10; x } * { x *= 2; x };
        x -= { x += 5; 1 };
        let mut calls = 0;
        let both = n > 2 && { calls += 1; n > 4 } || { calls += 10; n == 0 };
        let eager = (n > 2) & { calls += 100; true };
        let mut end = n;
        for mut k in 0..end {
            end += 1;
            k += 1;
            calls += k as i64;
        }
        let passed = digits(x, { x += 1; x });
        first + 1000 * (calls + both as i64 + 2 * eager as i64 + end as i64) + passed
    }

    #[allow(redundant_semicolons, unused_braces)]
    fn oddities(n: u32) -> i64 {
        let mut x = n as i64;;
        x += { x *= 2; true } as i64;
        x + { b'a' } as i64
    }

    fn digits(high: i64, mut low: i64) -> i64 {
        low %= 7;
        high * 10 + low
    }

    fn loops(n: u32) -> i64 {
        let mut total = 0;
        'outer: for a in 0..n {
            let mut b = 0;
            'inner: while b < 9 {
                b += 1;
                if b == 2 { continue; }
                loop {
                    if a + b == 7 { continue 'outer; }
                    if a * b == 9 { break 'inner; }
                    if a == 8 { break 'outer; } else if b == 5 { continue 'inner; }
                    break;
                }
                total += (a * b) as i64;
            }
            total *= 2;
        }
        for k in 250..=u8::MAX { total += k as i64; }
        for k in i8::MAX - n as i8..=i8::MAX { if k == 125 { continue } total += k as i64; }
        for _ in n..=3 { total += 1000; }
        for _ in n as i32..-1 { total = 0; }
        total
    }

    fn returns(n: u32) -> i64 {
        let x: i64 = if n == 1 { return -1 } else if n == 2 { 20 } else { 30 };
        if n > 8 {
            if n == 9 { return 9; } else { return 10; }
        }
        let mut k = 0;
        loop {
            if k * k > n { return x + k as i64; }
            k += 1;
        }
    }

    // Words that OpenCL C, or the code that the macro writes, has a use for.
    fn r#kernel(global: u32, half: i64, _: bool, r#for: i64) -> i64 {
        let float4 = half * 2;
        let bad = global as i64;
        let v1 = r#for + bad;
        let __tracer = v1 + float4;
        let mut right = __tracer;
        right += right;
        let größe = right;
        größe
    }

    fn arrays(n: u32, x: &[i16], empty: &[f32]) -> i64 {
        let mut sum = 0.0;
        for k in 0..TAPS.len() {
            sum += TAPS[k] * Real::from(at(x, n as usize + k));
        }
        if !empty.is_empty() || n as usize + 1 < NONE.len() {
            sum += empty[0] + NONE[n as usize] as f32;
        }
        (4.0 * sum) as i64 + times::<3>(x.len() as i64)
    }

    fn at(x: &[i16], k: usize) -> i16 {
        if k < x.len() { x[k] } else { -1 }
    }

    fn times<const N: i64>(x: i64) -> i64 {
        N * x
    }

    pub fn all(i: usize, x: &[i16], empty: &[f32], flag: bool, byte: i8) -> i64 {
        let n = (i / 8) as u32;
        let which = i % 8;
        if which == 0 { inference(n) }
        else if which == 1 { shadowing(n) + 1000 * oddities(n) }
        else if which == 2 { order(n) }
        else if which == 3 { loops(n) }
        else if which == 4 { returns(n) }
        else if which == 5 { self::r#kernel(n, byte as i64, flag, flag as i64) }
        else if which == 6 { arrays(n, x, empty) }
        else { crate::language::elsewhere(n) }
    }
}

/// Two variables and two labels that differ only in their hygiene, and a sum that stays whole.
macro_rules! hygiene {
    ($x:ident, $label:tt, $sum:expr) => {
        #[anycl::kernel]
        pub fn tangled($x: u32) -> i64 {
            const START: i64 = 2 * $sum;
            let mut x = START;
            $label: for _ in 0..2 {
                'a: for _ in 0..2 {
                    x += $x as i64;
                    if $x > 5 { break $label; }
                    break 'a;
                }
            }
            x
        }
    };
}

mod inner {
    hygiene!(x, 'a, 40 + 10);
}

use inner::tangled as elsewhere;

pub fn check(engine: &Engine) {
    let (x, len) = ([5, -300, 7, 11, 2000], 8 * 12);
    let expected = Vec::from_iter((0..len).map(|i| plain::all(i, &x, &[], true, -5)));
    let results = engine.map(0..len, marked::all::with(&x, &[], true, -5));
    assert_eq!(results.unwrap().to_vec().unwrap(), expected, "{engine:?}");
    assert!((0..len).all(|i| marked::all(i, &x, &[], true, -5) == expected[i]));
    assert_eq!([elsewhere(5), elsewhere(6)], [110, 106]);
    assert_eq!(engine.fallbacks(), [""; 0]);
}
