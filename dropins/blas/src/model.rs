//! Whether a call is quicker on the device. It is pure: times come in as numbers.

use std::collections::HashMap;
use std::fmt;

/// No call with fewer operations pays for a trip to a device.
pub const LEAST_FLOPS: f64 = (1u64 << 24) as f64;
/// Opening and measuring a device takes a while. It is done once the host has spent this many
/// seconds on calls that it might take, or for one call of [`OPENING_FLOPS`].
const OPENING_SECONDS: f64 = 0.25;
const OPENING_FLOPS: f64 = (1u64 << 36) as f64;
/// The `f32` operations in a second of a fast core, which is assumed until the host is timed.
const CORE_RATE: f64 = 80e9;
/// The device must be expected to be this many times quicker.
const MARGIN: f64 = 1.25;
/// The part of GEMM's rate that a triangular solution reaches.
const SOLVING_RATE: f64 = 0.5;
/// A solution is a chain of launches, which costs as much as one trip for this many rows.
const ROWS_PER_TRIP: f64 = 512.0;
/// A call that builds kernels or starts threads is slow, so each side is judged by the best of this
/// many.
const RECENT: usize = 3;

/// What a call asks for.
#[derive(Clone, Copy, Debug)]
pub struct Work {
    /// Such as `dgemm`.
    pub name: &'static str,
    pub double: bool,
    pub flops: f64,
    /// What is copied, either way.
    pub bytes: f64,
    /// The side of the triangle that it solves with, or 0.
    pub solved: usize,
}

type Class = (&'static str, u32);

impl Work {
    /// A time says little about calls of another routine or size.
    fn class(&self) -> Class {
        (self.name, self.flops.log2() as u32 / 2)
    }
}

/// What a device was measured to do in one precision.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub struct Rates {
    /// The seconds that a call of no size takes.
    pub trip: f64,
    /// Bytes in a second, between the caller's matrices and the device.
    pub bandwidth: f64,
    /// Operations in a second, in GEMM.
    pub flops: f64,
}

impl Rates {
    pub fn seconds(&self, work: &Work) -> f64 {
        let rate = if work.solved > 0 {
            self.flops * SOLVING_RATE
        } else {
            self.flops
        };
        let trips = 1.0 + work.solved as f64 / ROWS_PER_TRIP;
        trips * self.trip + work.bytes / self.bandwidth + work.flops / rate
    }
}

impl fmt::Display for Rates {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (trip, bandwidth, flops) = (self.trip * 1e6, self.bandwidth / 1e9, self.flops / 1e9);
        write!(
            f,
            "{trip:.0} us a call, {bandwidth:.1} GB/s, {flops:.0} GFLOP/s"
        )
    }
}

/// What the host has shown in one class of work.
#[derive(Debug, Default)]
struct Seen {
    calls: usize,
    seconds: f64,
    best_rate: f64,
}

/// A call's turn at the device.
#[derive(Clone, Copy, Debug)]
pub struct Booking {
    /// The expected seconds of the calls before it.
    ahead: f64,
    /// Its own.
    seconds: f64,
    /// Its own, by the device's rates alone.
    nominal: f64,
}

#[derive(Debug)]
pub struct Model {
    cores: usize,
    /// In single and double precision: `None` until measured, and then `None` inside if no device
    /// is of use.
    device: [Option<Option<Rates>>; 2],
    host: HashMap<Class, Seen>,
    host_seconds: f64,
    /// How many times longer than by its rates the device took for the last calls of each class.
    lags: HashMap<Class, [f64; RECENT]>,
    /// The expected seconds of the calls that have the device, or wait for it.
    booked: f64,
}

impl Model {
    pub fn new(cores: usize) -> Self {
        Self {
            cores,
            device: [None; 2],
            host: HashMap::new(),
            host_seconds: 0.0,
            lags: HashMap::new(),
            booked: 0.0,
        }
    }

    /// Whether the device's rates in this work's precision should now be found out.
    pub fn wants_rates(&self, work: &Work) -> bool {
        let worthwhile = self.host_seconds >= OPENING_SECONDS || work.flops >= OPENING_FLOPS;
        worthwhile && self.device[usize::from(work.double)].is_none()
    }

    pub fn set_rates(&mut self, double: bool, rates: Option<Rates>) {
        self.device[usize::from(double)] = Some(rates);
    }

    pub fn note_host(&mut self, work: &Work, seconds: f64) {
        self.host_seconds += seconds;
        let seen = self.host.entry(work.class()).or_default();
        seen.calls += 1;
        seen.seconds += seconds;
        seen.best_rate = seen.best_rate.max(work.flops / seconds);
    }

    /// The host is given the benefit of the doubt, since work that it loses is not timed there again.
    fn host_rate(&self, work: &Work) -> f64 {
        let assumed = self.cores as f64 * CORE_RATE / if work.double { 2.0 } else { 1.0 };
        match self.host.get(&work.class()) {
            Some(seen) if seen.calls >= RECENT || seen.seconds >= OPENING_SECONDS => seen.best_rate,
            seen => seen.map_or(assumed, |seen| seen.best_rate.max(assumed)),
        }
    }

    /// If the device is quicker, books it until [`release`](Self::release).
    pub fn book(&mut self, work: &Work) -> Option<Booking> {
        let nominal = self.device[usize::from(work.double)]??.seconds(work);
        let lags = self.lags.get(&work.class()).unwrap_or(&[1.0; RECENT]);
        let seconds = nominal * lags.iter().copied().fold(f64::INFINITY, f64::min);
        let host = work.flops / self.host_rate(work);
        let ahead = self.booked;
        (ahead + seconds * MARGIN < host).then(|| {
            self.booked += seconds;
            Booking {
                ahead,
                seconds,
                nominal,
            }
        })
    }

    /// Ends a booking whose call took this long, with its wait.
    pub fn release(&mut self, work: &Work, booking: Booking, seconds: f64) {
        self.booked -= booking.seconds;
        // The length of a wait is only a guess, so a call that had one teaches little.
        if booking.ahead < booking.seconds / 8.0 {
            let lags = self.lags.entry(work.class()).or_insert([1.0; RECENT]);
            lags.rotate_left(1);
            lags[RECENT - 1] = seconds / booking.nominal;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn dgemm([m, n, k]: [f64; 3]) -> Work {
        Work {
            name: "dgemm",
            double: true,
            flops: 2.0 * m * n * k,
            bytes: 8.0 * (m * k + k * n + m * n),
            solved: 0,
        }
    }

    /// Sixteen cores beside a device of this rate.
    fn beside(flops: f64) -> Model {
        let (mut model, trip, bandwidth) = (Model::new(16), 2e-4, 2e10);
        model.set_rates(
            true,
            Some(Rates {
                trip,
                bandwidth,
                flops,
            }),
        );
        model
    }

    #[test]
    fn a_call_pays_only_if_its_arithmetic_outweighs_its_transfers() {
        let pays = |shape| beside(3e13).book(&dgemm(shape)).is_some();
        assert!(pays([4096.0; 3]) && pays([8192.0, 8192.0, 512.0]));
        assert!(!pays([256.0; 3]) && !pays([8192.0, 8192.0, 16.0]) && !pays([1e5, 1.0, 1e4]));
    }

    #[test]
    fn a_weak_device_gets_only_what_the_host_was_seen_to_do_slowly() {
        let (mut model, large, small) = (beside(2e11), dgemm([4096.0; 3]), dgemm([1024.0; 3]));
        assert!(model.book(&small).is_none());
        model.note_host(&small, 1.0);
        assert!(model.book(&large).is_none() && model.book(&small).is_some());
    }

    #[test]
    fn threads_queue_for_the_device_only_while_that_is_quicker() {
        let (mut model, work) = (beside(3e13), dgemm([4096.0; 3]));
        let booked = Vec::from_iter(std::iter::from_fn(|| model.book(&work)).take(100));
        assert_eq!(booked.len(), 8);
        model.release(&work, booked[0], booked[0].seconds);
        assert!(model.book(&work).is_some());
    }

    #[test]
    fn a_device_that_keeps_disappointing_loses_that_work() {
        let (mut model, work) = (beside(3e13), dgemm([4096.0; 3]));
        for seconds in [5.0, 5.0, 0.03, 5.0, 5.0, 5.0] {
            let booking = model.book(&work).unwrap();
            model.release(&work, booking, seconds);
        }
        assert!(model.book(&work).is_none() && model.book(&dgemm([8192.0; 3])).is_some());
    }

    /// The times of 16 cores and an H200. The host's first call of a size takes 8 ms more.
    #[test]
    fn work_settles_on_the_quicker_side_despite_slow_first_calls() {
        let mut model = Model::new(16);
        let rates = Rates {
            trip: 118e-6,
            bandwidth: 21.6e9,
            flops: 34e12,
        };
        model.set_rates(true, Some(rates));
        for (side, host, device) in [
            (2048.0, 36.8e-3, 10.4e-3),
            (512.0, 0.77e-3, 1.7e-3),
            (256.0, 0.14e-3, 0.32e-3),
        ] {
            let (work, mut cold) = (dgemm([side; 3]), 8e-3);
            let offloaded = [(); 20].map(|()| {
                let booking = model.book(&work);
                match booking {
                    Some(booking) => model.release(&work, booking, device),
                    None => model.note_host(&work, host + std::mem::take(&mut cold)),
                }
                booking.is_some()
            });
            assert_eq!(offloaded[2 * RECENT..], [device < host; 14], "{side}");
        }
    }

    #[test]
    fn a_device_is_opened_only_for_much_work_and_only_once() {
        let (mut model, work) = (Model::new(16), dgemm([1024.0; 3]));
        assert!(!model.wants_rates(&work) && model.wants_rates(&dgemm([4096.0; 3])));
        model.note_host(&work, 0.3);
        assert!(model.wants_rates(&work));
        model.set_rates(true, None);
        assert!(!model.wants_rates(&work) && model.book(&work).is_none());
    }
}
