//! What the stress tests share. Each is short unless `scripts/stress` sets these variables:
//!
//! | Variable | Meaning |
//! |---|---|
//! | `ANYCL_STRESS_COUNT` | The cases, calls, kills or inputs of each test |
//! | `ANYCL_STRESS_SEED` | The seed; 0 by default |
//! | `ANYCL_STRESS_KINDS` | The kinds among which [`cases`] shares the count |
//! | `ANYCL_STRESS_SECONDS` | The time that they share too. A kind ends early when its share is spent |

use std::time::Instant;
use std::{env, fmt, thread};

pub use fastrand::Rng;

/// Starts each line that holds a test's figures.
const FIGURES: &str = "stress: ";
/// The cases that pay for building one kind's kernels.
const CASES_PER_KIND: u64 = 5000;

fn number(name: &str) -> Option<u64> {
    let text = env::var(format!("ANYCL_STRESS_{name}")).ok()?;
    Some((text.parse()).unwrap_or_else(|_| panic!("ANYCL_STRESS_{name} is {text:?}, no number")))
}

/// The count that was asked for, or else `short`.
pub fn count(short: u64) -> u64 {
    number("COUNT").unwrap_or(short)
}

/// Whether a count was asked for.
pub fn is_long() -> bool {
    number("COUNT").is_some()
}

/// The seed that was asked for.
pub fn seed() -> u64 {
    number("SEED").unwrap_or(0)
}

/// A generator that depends only on the seed and on `number`.
pub fn rng(number: u64) -> Rng {
    Rng::with_seed(Rng::with_seed(seed()).u64(..) ^ number).fork()
}

/// Prints a line of figures. A child's reaches its parent's output.
pub fn report(figures: impl fmt::Display) {
    println!("\n{FIGURES}{figures}");
}

pub(crate) fn pass_on_figures(output: &str) {
    (output.lines().filter_map(|line| line.strip_prefix(FIGURES))).for_each(report);
}

/// Names the case in which a test panics.
struct Current(u64);

impl Drop for Current {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("that was case {} of seed {}", self.0, seed());
        }
    }
}

/// Checks random cases, one kind after another. The cases of a kind are to share their kernels.
///
/// `check` gets the kind's number and gives its name. Numbers go on from one seed to the next, so
/// that a range of seeds walks through a table of kinds.
pub fn cases(short: [u64; 2], mut check: impl FnMut(u64, &mut Rng) -> String) {
    let [short_count, short_kinds] = short;
    let usual = number("COUNT").map_or(short_kinds, |count| count.div_ceil(CASES_PER_KIND));
    let (count, kinds) = (count(short_count), number("KINDS").unwrap_or(usual));
    let start = Instant::now();
    for place in 0..kinds {
        let end = number("SECONDS").map(|all| all as f64 * (place + 1) as f64 / kinds as f64);
        let (mut name, mut done, began) = (String::new(), 0, Instant::now());
        for number in place * count / kinds..(place + 1) * count / kinds {
            let _current = Current(number);
            (name, done) = (check(seed() * kinds + place, &mut rng(number)), done + 1);
            if end.is_some_and(|end| start.elapsed().as_secs_f64() > end) {
                break;
            }
        }
        report(format_args!(
            "{done} cases of {name} in {:.1?}",
            began.elapsed()
        ));
    }
}

/// A size up to about `most`: tiny, beside a multiple of a power of two, or anything.
pub fn size(rng: &mut Rng, most: usize) -> usize {
    match rng.u8(..16) {
        0 => rng.usize(..2),
        1..4 => rng.usize(1..=most.min(8)),
        4..10 => {
            let unit = 1 << rng.u32(1..=most.ilog2());
            unit * rng.usize(1..=most / unit) + rng.usize(..3) - 1
        }
        _ => rng.usize(1..=most),
    }
}

/// Sizes from [`size`] whose product is at most `work`, or now and then 30 times that.
pub fn sizes<const N: usize>(rng: &mut Rng, most: [usize; N], work: usize) -> [usize; N] {
    let work = if rng.u8(..64) == 0 { 30 * work } else { work };
    loop {
        let sizes = most.map(|most| size(rng, most));
        // An empty case is cheap, and would otherwise crowd out the rest.
        let effort = |size: &usize| if *size == 0 { 32 } else { *size };
        if sizes.iter().map(effort).product::<usize>() <= work {
            return sizes;
        }
    }
}
