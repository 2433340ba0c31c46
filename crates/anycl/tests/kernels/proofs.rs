//! Checks are left out only where they cannot fail. Seeded arguments put reads on both sides of each
//! edge, and a device must then fail exactly when native threads do.

use anycl::{Call, Engine, kernel};

use crate::open;

#[kernel]
fn wander(i: usize, x: &[u32], [a, b, c]: [i32; 3], width: usize) -> u32 {
    let (row, col) = ((i / width) as i32, (i % width) as i32);
    let mut sum = 0;
    for k in -1..=c {
        let near = if k < 0 {
            (col + a).clamp(0, 40)
        } else {
            (row * b - k).abs() / c.max(1)
        };
        sum += x[near as usize] + x[(near - a).rem_euclid(b) as usize];
    }
    sum + x[i.saturating_sub(c as u8 as usize)] + x[(i as i8 & a as i8) as usize % width]
}

#[kernel]
fn stencil((row, col): (usize, usize), x: &[u32], width: usize, reach: usize) -> u32 {
    let at = row * width + col;
    if row < reach || col < reach {
        x[at]
    } else {
        x[at - reach * width] + x[at - reach] + x[at + reach - 1]
    }
}

#[kernel]
fn pieces(i: usize, x: &[u32], [start, end, size]: [usize; 3]) -> u32 {
    let part = &x[start + i..end];
    part.chunks(size)
        .zip(x)
        .map(|(chunk, y)| chunk[chunk.len() - 1] * y)
        .sum()
}

/// Each of these has one outcome inside a large grid, and another near some edge.
#[kernel]
fn edges([plane, row, col]: [usize; 3], x: &[u32], [a, b, c]: [usize; 3]) -> u32 {
    let clamped = (col as i32 - a as i32).clamp(0, 90) as usize;
    let near = [
        clamped,
        col.saturating_sub(b),
        (col + c) % 100,
        (row + a).min(59),
        b.max(row),
    ];
    let tests = [
        col == a,
        row != b,
        plane < 1,
        col <= 99 - c,
        row > c,
        col >= b,
        a < col,
    ];
    let hash = near.iter().fold(0, |hash, &at| hash * 31 + x[at]);
    tests
        .iter()
        .fold(hash, |hash, &test| hash * 2 + test as u32)
}

/// Gives whether the call succeeds.
fn compare(engine: &Engine, domain: impl Into<anycl::Domain>, call: Call<'_, u32>) -> bool {
    let domain = domain.into();
    let outcome = |engine: &Engine| {
        let results = engine
            .map(domain.clone(), call.clone())
            .and_then(|it| it.to_vec());
        results.map_err(|error| error.to_string())
    };
    let (found, expected) = (outcome(engine), outcome(&open("native")));
    assert!(
        found == expected,
        "{domain:?}: {:?}, not {:?}",
        found.err(),
        expected.err()
    );
    expected.is_ok()
}

pub fn check(engine: &Engine, rounds: usize) {
    let mut random = fastrand::Rng::with_seed(3);
    let x = Vec::from_iter((0..20_000).map(|_| random.u32(..1000)));
    let mut outcomes = [[0; 2]; 2];
    for _ in 0..rounds {
        let (x, start) = (&x[..random.usize(10..50)], random.usize(..9));
        let factors = [random.i32(-3..9), random.i32(-1..14), random.i32(-2..4)];
        let call = wander::with(x, factors, random.usize(..24));
        outcomes[0][usize::from(compare(engine, start..random.usize(10..40), call))] += 1;
        let call = pieces::with(x, [start, random.usize(8..30), random.usize(..5)]);
        outcomes[1][usize::from(compare(engine, 0..4, call))] += 1;
    }
    assert!(
        outcomes.as_flattened().iter().all(|&count| count > 0),
        "{outcomes:?}"
    );

    // Large enough for a program with two versions, of which the edges need the checked one.
    for _ in 0..rounds / 100 {
        let reach = [(); 3].map(|()| random.usize(1..7));
        assert!(compare(engine, [3, 60, 100], edges::with(&x, reach)));
    }
    let len = 130 * 131;
    for (reach, len, succeeds) in [
        (1, len, true),
        (3, len + 2, true),
        (3, len + 1, false),
        (1, len - 200, false),
    ] {
        assert_eq!(
            compare(engine, [130, 131], stencil::with(&x[..len], 131, reach)),
            succeeds
        );
    }
}
