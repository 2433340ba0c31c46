//! Tuples, arrays, structs, complex numbers, patterns and iterators, on seeded data: each function
//! against itself without the attribute.

use anycl::{Complex, Engine, KernelValue, Real};

#[derive(Clone, Copy, Debug, PartialEq, KernelValue)]
pub struct Body {
    pub tag: u8,
    pub position: [f32; 3],
    pub alive: bool,
    pub charge: i64,
}

#[derive(Clone, Copy, KernelValue)]
pub struct Pair<T> {
    low: T,
    high: T,
}

#[derive(Clone, Copy, KernelValue)]
pub struct Metres(i32, u8);

const LIMIT: i32 = 17;
const ORIGIN: Body = Body {
    tag: 9,
    position: [0.5, -0.0, 2.0],
    alive: true,
    charge: -1 << 40,
};
const GRID: [[i16; 3]; 2] = [[1, -2, 3], [40, 50, -60]];
const STEPS: &[(i8, f32)] = &[(-1, 0.5), (2, 1.5), (3, -4.0)];
static PRIMES: [u8; 4] = [2, 3, 5, 7];

twice! {
    fn mix(hash: u32, value: i32) -> u32 {
        (hash ^ value as u32).wrapping_mul(0x0100_0193).rotate_left(5)
    }

    fn divide((a, b): (i32, i32)) -> (i32, (i32, bool)) {
        (a / b, (a % b, a % b == 0))
    }

    fn tuples(a: i32, b: i32) -> u32 {
        let (quotient, (mut rest, exact)) = divide((a, b | 1));
        let mut pair = (a, b as i8);
        let copy = pair;
        pair.0 += 3;
        (pair.0, rest) = (rest, pair.0);
        let (mut p, mut q) = (0, 1);
        for _ in 0..a & 7 { (p, q) = (q, p + q); }
        let (first, ..) = if exact { pair } else { copy };
        let order = (p, { p += 1; p }, p);
        [quotient, rest, first, pair.1 as i32, order.0, order.2].into_iter().fold(0, mix)
    }

    fn matches(a: i32, b: i32, x: &[i32]) -> u32 {
        let kind = match a {
            0 => 1,
            -3 | 4 | 5 => 2,
            LIMIT => 3,
            n @ 6..=12 if n > b => n,
            i32::MIN..-20 => 5,
            30.. => return 6,
            other if other % 2 == 0 => -other,
            _ => 8,
        };
        let both = match (a % 3, b > 0) {
            (0, true) => 1,
            (1 | -1, _) => 2,
            (n, false) | (n @ 2, true) => n,
            (..) => 4,
        };
        let ends = match &x[..(b & 3) as usize] {
            [] => 0,
            [only] => *only,
            [first, .., last] => first - last,
        };
        let byte = match a as u8 { b'\t' => 1, 0..=31 => 2, _ => 3 };
        let mut late = 0;
        for k in 0..5 {
            match k { 1 => continue, 4 => break, _ if k == b => late += 10, _ => {} }
            late += 1;
        }
        if let (1..=9, n) = (a, b) { late += n } else { late -= 1 }
        let 0..=20 = b else { return mix(kind as u32, both + ends + late) };
        let flags = matches!(a, 1 | 2 if b > 3) as i32 + (3..9).contains(&b) as i32;
        [kind, both, ends, byte, late, flags].iter().fold(1, |hash, &it| mix(hash, it))
    }

    fn total(values: &[i32]) -> i32 {
        values.iter().sum()
    }

    fn middle(values: &[i32], cut: usize) -> &[i32] {
        if cut * 2 > values.len() { return &values[..0]; }
        &values[cut..values.len() - cut]
    }

    fn arrays(a: i32, b: i32, x: &[i32]) -> u32 {
        let mut counts = [0; 5];
        for &value in x { counts[value.rem_euclid(5) as usize] += 1; }
        let before = counts;
        counts[before[0] as usize % 5] = a;
        let mut m = [[a, b], [3, 4], [b, 6]];
        let row = m[(a & 1) as usize];
        m[2][(b & 1) as usize] *= 7;
        m[0] = m[2];
        let [left, right] = row;
        let mut at = 0;
        m[1][{ at += 1; at }] += at as i32;
        let local: &[i32] = &counts;
        let (far, near) = if a > b { (&x[3..], &x[..=2]) } else { (middle(x, 2), &x[x.len()..]) };
        let sums = total(&counts) + 3 * total(&m[0]) + total(middle(local, (a & 3) as usize))
            + 5 * total(far) + total(near) + total(&[a, b]);
        let tables = GRID[(a & 1) as usize][b.rem_euclid(3) as usize] as i32
            + STEPS.iter().map(|&(n, f)| n as i32 * (f * 2.0) as i32).sum::<i32>()
            + PRIMES[(b & 3) as usize] as i32 + GRID[1].len() as i32;
        [sums, tables, left, right, m[1][1], before[1], local[4]].iter().copied().fold(2, mix)
    }

    fn moved(mut body: Body, by: &[f32; 3]) -> Body {
        for k in 0..3 { body.position[k] += by[k]; }
        Body { alive: !body.alive, ..body }
    }

    fn ordered<T: Real>(a: T, b: T) -> Pair<T> {
        Pair { high: a.max(b) * T::from_f64(1.5), low: a.min(b).abs().sqrt() + T::ONE }
    }

    fn structs(a: i32, bodies: &[Body], given: &Body, points: &[[f32; 3]], flags: &[bool]) -> u32 {
        let at = a.rem_euclid(bodies.len() as i32) as usize;
        let chosen = if flags[at] { bodies[at] } else if a > 9 { *given } else { ORIGIN };
        let Body { tag, position: [x, _, z], alive, charge } = moved(chosen, &points[at]);
        let Pair { low, high } = ordered(x, z);
        let Metres(length, unit) = Metres(a, tag);
        let living = bodies.iter().filter(|body| body.alive).count();
        let far = points.iter().map(|p| p.iter().map(|v| v * v).sum::<f32>()).fold(0.0, f32::max);
        let parts = [(low * 8.0) as i32, (high * 8.0) as i32, length, unit as i32, alive as i32];
        parts.iter().fold(mix(far.to_bits(), (charge >> 20) as i32 + living as i32), |h, v| mix(h, *v))
    }

    fn orbit<T: Real>(c: Complex<T>) -> Complex<T> {
        let mut z = Complex::new(T::ZERO, T::ONE);
        for _ in 0..2 { z = z * z + c; }
        -z.conj() * T::from_f64(0.25)
    }

    fn complex(a: i32, b: i32, waves: &[Complex<f32>]) -> u32 {
        let c = Complex::new(a as f32 / 4.0, b as f32 + 0.5);
        let mut z = orbit(c) - waves[(a & 3) as usize] / c;
        z *= Complex { re: 0.5, im: -2.0 };
        z += 1.0;
        z.im -= c.norm_sqr();
        let w = 2.0 * z + (1.0 - c) + 3.0 / c + c.inv().scale(2.0) + waves.iter().sum::<Complex<f32>>();
        mix(w.re.to_bits(), w.im.to_bits() as i32) + (z == c) as u32 + 2 * (z != w) as u32
    }

    fn iterators(a: i32, b: i32, x: &[i32]) -> u32 {
        let (n, mut hash) = ((a & 3) as usize + 1, 3);
        for k in (a..b).rev().step_by(n) { hash = mix(hash, k); }
        for k in (a as i8..=i8::MAX).step_by(40 * n).rev() { hash = mix(hash, k as i32); }
        for (k, (p, q)) in x.iter().zip(x[n..].iter().rev()).enumerate().skip(n).rev() {
            hash = mix(hash, k as i32 * p - q);
        }
        hash
    }

    fn filters(a: i32, b: i32, x: &[i32]) -> u32 {
        let (n, mut hash) = ((a & 3) as usize + 1, 4);
        'outer: for (k, value) in x.iter().filter(|&&v| v > b).enumerate().step_by(2).take(n) {
            for inner in (1..).map(|v| v * v).skip(1) {
                if inner > *value { continue 'outer; }
                hash = mix(hash, inner + k as i32);
            }
        }
        for (value, k) in x.iter().map(|v| v - a).filter(|v| v % 3 != 0).rev().zip(5..9) {
            hash = mix(hash, value * k);
        }
        hash
    }

    fn closures(a: i32, b: i32, x: &[i32]) -> u32 {
        let (n, mut hash, mut calls) = ((a & 3) as usize + 1, 5, 0);
        let skipped: i32 = x.iter().map(|v| { calls += 1; v + calls }).skip(n).sum();
        let scale = |v: i32| v * b + calls;
        let mut count = |by: i32| { hash = mix(hash, by); };
        count(x.iter().map(|&v| scale(v)).sum());
        count((0..n as i32).map(scale).map(|v| v % 5 + 7).product());
        count(skipped);
        hash
    }

    fn consumers(a: i32, b: i32, x: &[i32]) -> u32 {
        let (n, mut hash) = ((a & 3) as usize + 1, 6);
        let mut count = |by| { hash = mix(hash, by); };
        count(x.chunks(n).map(|part| total(part) * part.len() as i32).sum());
        count(x.chunks_exact(n + 1).rev().take(2).map(|part| part[n]).sum());
        count(x.windows(n * n).filter(|w| w[0] < w[w.len() - 1]).count() as i32);
        count(x.iter().any(|&v| v == a) as i32 + 2 * x.iter().all(|v| *v != b) as i32);
        count(x[..n - 1].iter().map(|&v| -(v as f32).abs() * 0.0).sum::<f32>().to_bits() as i32);
        count(x.iter().fold((0, 0), |(low, high), &v| (v.min(low), high.max(v))).1);
        hash
    }

    // Each of these would change its meaning if it were rewritten carelessly.
    fn rewrites(a: i32, b: i32, x: &[i32]) -> u32 {
        let signed = x.iter().map(|&v| if v > a { 1 } else { -1 } * v).sum();
        let less = |v: i32| match v { 0 => 5, _ => 7 } - b;
        let guarded = match a { v if if v > 0 { b > 0 } else { false } && b != 3 => 1, _ => 2 };
        let bit = 1 << (30 + (a & 3));
        let high = match bit { 0 => 0, 1..=u64::MAX => (bit >> 30) as i32 };
        let mut rest = x;
        let head = &rest[..{ rest = &rest[1..]; 1 }];
        let mut scale = 1;
        for v in [a, b, 3].map(|v| v * scale) { scale += v; }
        let pairs = GRID.map(|row| row.map(i32::from)).map(|row| (row[0] + a, row[2] as f32));
        let back = x.iter().map(|v| v - a).take(3).rev().fold(7, mix);
        let least = std::cmp::min(a, b) - core::cmp::max(pairs[1].0, pairs[0].1 as i32);
        [signed, less(a), guarded, high, head[0] - rest[0], scale, least].into_iter().fold(back, mix)
    }

    fn swapped((tag, value): (i8, i32), bytes: [u8; 3]) -> (bool, [u8; 3], i32) {
        (tag > 0, [bytes[2], bytes[0], bytes[1]], value + 1)
    }

    // Copies of values that start with a byte, or lie at odd addresses.
    fn bytes(a: i32, b: i32, given: (i8, [i16; 1])) -> u32 {
        let pair = if a > b { (a as i8, b) } else { (b as i8, a) };
        let mut all = [swapped(pair, [a as u8, b as u8, 3]); 2];
        all[(a & 1) as usize] = swapped((1, b), all[0].1);
        let (flag, [p, q, r], value) = all[(b & 1) as usize];
        [flag as i32, p as i32, q as i32, r as i32, value + given.0 as i32 * given.1[0] as i32]
            .into_iter().fold(8, mix)
    }

    pub fn all(
        i: usize, x: &[i32], seeds: &[[i32; 2]], bodies: &[Body], given: &Body,
        points: &[[f32; 3]], flags: &[bool], waves: &[Complex<f32>], short: (i8, [i16; 1])
    ) -> u32 {
        let [a, b] = seeds[i / 10];
        // Mesa would nest the arms of a `match` too deeply.
        let mut hash = 0;
        if i % 10 == 0 { hash = tuples(a, b) }
        if i % 10 == 1 { hash = matches(a, b, x) }
        if i % 10 == 2 { hash = arrays(a, b, x) }
        if i % 10 == 3 { hash = structs(a, bodies, given, points, flags) }
        if i % 10 == 4 { hash = complex(a, b, waves) }
        if i % 10 == 5 { hash = iterators(a, b, x) }
        if i % 10 == 6 { hash = filters(a, b, x) }
        if i % 10 == 7 { hash = closures(a, b, x) }
        if i % 10 == 8 { hash = consumers(a, b, x) }
        if i % 10 == 9 { hash = rewrites(a, b, x) ^ bytes(a, b, short) }
        hash
    }
}

pub fn bodies(random: &mut fastrand::Rng, len: usize) -> Vec<Body> {
    let body = |_| Body {
        tag: random.u8(..),
        position: [(); 3].map(|()| random.i8(..) as f32 / 8.0),
        alive: random.bool(),
        charge: random.i64(..),
    };
    (0..len).map(body).collect()
}

pub fn check(engine: &Engine, cases: usize) {
    let mut random = fastrand::Rng::with_seed(21);
    let x = Vec::from_iter((0..13).map(|_| random.i32(-30..30)));
    let seeds = Vec::from_iter((0..cases).map(|_| [random.i32(-25..35), random.i32(-9..25)]));
    let bodies = bodies(&mut random, 8);
    let points = Vec::from_iter(bodies.iter().rev().map(|body| body.position));
    let flags = Vec::from_iter(bodies.iter().map(|body| body.tag > 99));
    let waves = Vec::from_iter(points.iter().map(|p| Complex::new(p[0], p[1])));

    let short = (-3, [-300]);

    let on_device = engine.upload(points.as_flattened()).unwrap();
    let flag_tensor = engine.tensor(&[2, 4], &flags).unwrap();
    let call = marked::all::with(
        &x,
        &seeds,
        &bodies,
        &bodies[2],
        &on_device,
        &flag_tensor,
        &waves,
        short,
    );
    let results = engine.map(0..10 * cases, call).unwrap().to_vec().unwrap();
    for (i, result) in results.into_iter().enumerate() {
        let [expected, direct] = [plain::all, marked::all].map(|all| {
            all(
                i, &x, &seeds, &bodies, &bodies[2], &points, &flags, &waves, short,
            )
        });
        assert_eq!(
            [result, direct],
            [expected; 2],
            "function {} of {:?}",
            i % 10,
            seeds[i / 10]
        );
    }
    assert_eq!(engine.fallbacks(), [""; 0]);
}

#[anycl::kernel]
fn gelu<T: Real>(i: usize, x: &[T]) -> T {
    T::from_f64(0.5) * x[i] * (T::ONE + (x[i] / T::from_f64(std::f64::consts::SQRT_2)).erf())
}

#[anycl::kernel]
fn polar(i: usize, x: &[f32]) -> f32 {
    let z = Complex::from_polar(2.0, x[i]);
    z.norm() * z.arg() + x[i].sin_cos().1
}

/// The approximate functions, against known values.
pub fn check_approximate(engine: &Engine) {
    let expected = [-0.15865525393145707, 0.0, 1.9544997361036416];
    let single = engine
        .map(0..3, gelu::with(&[-1f32, 0.0, 2.0]))
        .unwrap()
        .to_vec()
        .unwrap();
    let double = engine
        .map(0..3, gelu::with(&[-1f64, 0.0, 2.0]))
        .unwrap()
        .to_vec()
        .unwrap();
    for k in 0..3 {
        assert!(
            (f64::from(single[k]) - expected[k]).abs() < 2e-6,
            "{single:?}"
        );
        assert!((double[k] - expected[k]).abs() < 4e-15, "{double:?}");
    }
    let found = engine.sum(0..1, polar::with(&[0.5])).unwrap();
    assert!((found - (1.0 + 0.5f32.cos())).abs() < 1e-5, "{found}");
}
