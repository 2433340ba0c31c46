//! Times several libraries on one product, in alternation.

use std::time::{Duration, Instant};

use anycl::Element;
use rayon::prelude::*;

use crate::contestant::{Contestant, verify};
use crate::error::Result;
use crate::{Reference, Transposes};

/// Turns that every contestant gets, for as long as the patience lasts.
const FEWEST_ROUNDS: u32 = 5;
/// Short turns, so that drifting clock speeds and temperatures touch all contestants alike.
const MOST_ROUNDS: u32 = 25;
/// OpenBLAS's idle threads spin for up to 2²⁸ cycles before they sleep.
const SPIN_DOWN: Duration = Duration::from_millis(200);

/// How turns are shared out.
#[derive(Clone, Copy)]
pub(crate) struct Pace {
    /// Time to spend in timed calls, over all contestants.
    pub time: Duration,
    /// Whether the contestants have separate thread pools on the same cores. Each turn then
    /// starts with uncounted calls, during which the previous pool falls asleep. An idle pause
    /// would not do: after one, a scheduler may wake a whole pool on a single core.
    pub rival_threads: bool,
    /// A contestant whose counted calls have taken this long sits out the further rounds.
    pub patience: Duration,
}

/// A verified timing.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    /// The median wall-clock time of one call, through to its completion.
    pub seconds: f64,
    /// The result's error against f64; see [`crate::Verdict`].
    pub relative_error: f64,
}

/// One outcome for each contestant, in order. One that fails leaves the others running.
pub(crate) fn race<T: Element>(
    mut contestants: Vec<&mut dyn Contestant>,
    transposes: Transposes,
    reference: &Reference<'_, T>,
    host_c: &mut [T],
    pace: Pace,
) -> Vec<Result<Timing>> {
    let zero = T::from_f64(0.0);
    host_c.par_chunks_mut(1 << 16).for_each(|c| c.fill(zero));
    // The first call builds kernels. Its result is wiped, so that the one verified is a timed one.
    let warm_up = |contestant: &mut dyn Contestant| {
        contestant.multiply(transposes)?;
        contestant.write_c(bytemuck::cast_slice(host_c))?;
        Ok(Vec::new())
    };
    let mut lanes = Vec::from_iter(contestants.iter_mut().map(|each| warm_up(*each)));
    alternate(
        &mut lanes,
        &mut |at| contestants[at].multiply(transposes),
        pace,
    );
    let finish = |(samples, contestant): (Result<Vec<f64>>, &mut dyn Contestant)| {
        Ok(Timing {
            seconds: median(&mut samples?),
            relative_error: verify(contestant, reference, host_c)?,
        })
    };
    lanes.into_iter().zip(contestants).map(finish).collect()
}

/// Gives turns at `call` to each lane, which gains the time of each counted call until one fails.
pub(crate) fn alternate(
    lanes: &mut [Result<Vec<f64>>],
    call: &mut dyn FnMut(usize) -> Result<()>,
    pace: Pace,
) {
    let mut running = Vec::from_iter((0..lanes.len()).filter(|&at| lanes[at].is_ok()));
    let lead_in = pace.rival_threads && running.len() > 1;
    let rounds = if lead_in { FEWEST_ROUNDS } else { MOST_ROUNDS };
    let turn = pace.time / (rounds * running.len().max(1) as u32);
    let mut rng = fastrand::Rng::with_seed(1);
    let mut spent = Duration::ZERO;
    for round in 0..rounds {
        if round >= FEWEST_ROUNDS && spent >= pace.time {
            break;
        }
        // Nobody should always follow the contestant that leaves the chip hottest.
        rng.shuffle(&mut running);
        for &at in &running {
            let Ok(samples) = &mut lanes[at] else {
                continue;
            };
            if !samples.is_empty() && samples.iter().sum::<f64>() >= pace.patience.as_secs_f64() {
                continue;
            }
            let mut call = || call(at);
            let settled = lead_in.then(|| time_calls(SPIN_DOWN, &mut call));
            let start = Instant::now();
            match settled.transpose().and_then(|_| time_calls(turn, call)) {
                Ok(times) => samples.extend(times),
                Err(error) => lanes[at] = Err(error),
            }
            spent += start.elapsed();
        }
    }
}

/// Repeats `call` for about `time`, and gives the seconds that each call took. The first wakes
/// threads and refills caches, so it counts only if it is the only one.
pub fn time_calls<E>(
    time: Duration,
    mut call: impl FnMut() -> std::result::Result<(), E>,
) -> std::result::Result<Vec<f64>, E> {
    let mut samples = Vec::new();
    let begun = Instant::now();
    while samples.is_empty() || begun.elapsed() < time {
        let start = Instant::now();
        call()?;
        samples.push(start.elapsed().as_secs_f64());
    }
    if samples.len() > 1 {
        samples.remove(0);
    }
    Ok(samples)
}

/// The median of `samples`, which it sorts.
///
/// # Panics
/// If there are none.
pub fn median(samples: &mut [f64]) -> f64 {
    samples.sort_by(f64::total_cmp);
    (samples[(samples.len() - 1) / 2] + samples[samples.len() / 2]) / 2.0
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::contestant::Operands;
    use crate::{Data, Error, Shape};

    /// Multiplies 1×1 matrices for a number of calls, and after that does nothing, or fails.
    struct Fake {
        product: f32,
        c: f32,
        working_calls: usize,
        fails: bool,
    }

    impl Contestant for Fake {
        fn multiply(&mut self, _: Transposes) -> Result<()> {
            match self.working_calls.checked_sub(1) {
                Some(left) => (self.c, self.working_calls) = (self.product, left),
                None if self.fails => return Err(Error::Unavailable("lost".into())),
                None => {}
            }
            Ok(())
        }

        fn write_c(&mut self, bytes: &[u8]) -> Result<()> {
            self.c = bytemuck::pod_read_unaligned(bytes);
            Ok(())
        }

        fn read_c(&mut self, bytes: &mut [u8]) -> Result<()> {
            bytes.copy_from_slice(&self.c.to_ne_bytes());
            Ok(())
        }
    }

    #[test]
    fn only_a_contestant_whose_timed_calls_are_right_gets_a_figure() {
        let operands = Operands::<f32>::random(Shape::cube(1), Data::Uniform, 0).unwrap();
        let fake = |working_calls, fails| Fake {
            product: operands.a[0] * operands.b[0],
            c: 0.0,
            working_calls,
            fails,
        };
        let (mut idle, mut failing, mut sound) = (fake(1, false), fake(3, true), fake(99, true));
        let pace = Pace {
            time: Duration::ZERO,
            rival_threads: false,
            patience: Duration::MAX,
        };
        let nn = Transposes::default();
        let contestants: Vec<&mut dyn Contestant> = vec![&mut idle, &mut failing, &mut sound];
        let outcomes = race(contestants, nn, &operands.reference(nn), &mut [1.0], pace);
        assert!(
            matches!(
                outcomes[..],
                [Err(Error::Wrong(_)), Err(Error::Unavailable(_)), Ok(_)]
            ),
            "{outcomes:?}"
        );
        assert_eq!(sound.working_calls, 99 - 1 - FEWEST_ROUNDS as usize);
    }

    #[test]
    fn the_median_ignores_outliers() {
        assert_eq!(median(&mut [9.0, 1.0, 2.0]), 2.0);
        assert_eq!(median(&mut [4.0, 100.0, 1.0, 2.0]), 3.0);
    }
}
