//! Checks C = alpha·A·B against f64.
//!
//! The verdict always comes from elements recomputed in f64. Each is held to a worst-case bound. That
//! bound is loose for a long sum, so together they must also be within 1% of the reference, unless
//! their terms cancel down to the size of rounding errors. A small product is recomputed whole. Of a
//! large one, the four edges and a random sample are, and then the elements that projections of the
//! whole of C single out.

mod bound;
mod matrix;
mod mismatch;
mod projection;
#[cfg(test)]
mod tests;

use std::sync::OnceLock;

use anycl::Element;

pub use bound::Arithmetic;
pub use matrix::HostMatrix;
use matrix::{Dot, dots};
pub use mismatch::{Fault, Mismatch};
use projection::Projection;

/// Rows and columns in the random sample, and again among the suspects.
const SAMPLE_LINES: usize = 64;
/// The relative error beyond which a product is wrong, whatever the worst case allows.
const FAR_OFF: f64 = 0.01;

/// What verification found.
#[derive(Clone, Copy, Debug)]
pub struct Verdict {
    /// ‖C − reference‖ / ‖reference‖ over the finite elements of the sample.
    pub relative_error: f64,
    /// A wrong element, if there is one.
    pub mismatch: Option<Mismatch>,
}

/// What is known of alpha·A·B. One reference serves any number of results.
pub struct Reference<'a, T> {
    a: HostMatrix<'a, T>,
    b: HostMatrix<'a, T>,
    alpha: f64,
    sample: Vec<Dot>,
    /// Absent when the sample is the whole product.
    projection: Option<Projection>,
}

impl<'a, T: Element> Reference<'a, T> {
    /// Prepares to check alpha·A·B, on all cores.
    ///
    /// # Panics
    /// If A's columns do not match B's rows.
    pub fn new(a: HostMatrix<'a, T>, b: HostMatrix<'a, T>, alpha: f64) -> Self {
        assert_eq!(a.cols, b.rows);
        let (m, n) = (a.rows, b.cols);
        // With alpha = 0 the operands are not read, so NaN in them must not count.
        let (a, b) = match alpha == 0.0 {
            true => (
                HostMatrix::new(&[], m, 0, false),
                HostMatrix::new(&[], 0, n, false),
            ),
            false => (a, b),
        };
        let elements = m.saturating_mul(n);
        let small = elements <= SAMPLE_LINES * SAMPLE_LINES
            || elements.saturating_mul(a.cols.max(128)) <= 1 << 24;
        let (sample, projection) = if elements == 0 {
            (Vec::new(), None)
        } else if small {
            (dots(a, b, alpha, &all(m), &all(n)), None)
        } else {
            let mut rng = fastrand::Rng::with_seed(0x5eed);
            let rows = rng.choose_multiple(0..m, SAMPLE_LINES.min(m));
            let cols = rng.choose_multiple(0..n, SAMPLE_LINES.min(n));
            let mut sample = dots(a, b, alpha, &rows, &cols);
            sample.extend(dots(a, b, alpha, &ends(m), &all(n)));
            sample.extend(dots(a, b, alpha, &all(m), &ends(n)));
            (sample, Some(Projection::new(a, b, alpha, &mut rng)))
        };
        Self {
            a,
            b,
            alpha,
            sample,
            projection,
        }
    }

    /// Checks the row-major result `c`.
    ///
    /// # Panics
    /// If `c` has another length than the product.
    pub fn verify<O: Element>(&self, c: &[O], arithmetic: Arithmetic) -> Verdict {
        let c = HostMatrix::new(c, self.a.rows, self.b.cols, false);
        let (k, found) = (self.a.cols, |dot: &Dot| c.at(dot.row, dot.col));
        let mismatch = |dot: &Dot| Mismatch {
            row: dot.row,
            col: dot.col,
            fault: Fault {
                found: found(dot),
                expected: dot.value,
                cause: arithmetic.cause(found(dot), dot, self.alpha, k),
            },
        };
        let judge = |dot: &Dot| (!arithmetic.accepts(found(dot), dot, k)).then(|| mismatch(dot));

        let is_finite = |dot: &&Dot| found(dot).is_finite() && dot.value.is_finite();
        let finite = || self.sample.iter().filter(is_finite);
        let norm = |of: &dyn Fn(&Dot) -> f64| finite().map(of).fold(0.0, f64::hypot);
        let error_of = |dot: &Dot| (found(dot) - dot.value).abs();
        let (error, size) = (norm(&error_of), norm(&|dot| dot.value));
        let noise = norm(&|dot| arithmetic.noise() * dot.magnitude);
        let far_off = || {
            let worst = finite().max_by(|x, y| error_of(x).total_cmp(&error_of(y)));
            (worst.filter(|_| error > FAR_OFF * size && error > noise)).map(mismatch)
        };
        Verdict {
            relative_error: if error == 0.0 { 0.0 } else { error / size },
            mismatch: (self.sample.iter().find_map(judge))
                .or_else(far_off)
                .or_else(|| self.search(c, judge)),
        }
    }

    /// Looks for a wrong element outside the sample.
    fn search<O: Element>(
        &self,
        c: HostMatrix<'_, O>,
        judge: impl Fn(&Dot) -> Option<Mismatch> + Sync,
    ) -> Option<Mismatch> {
        let first = OnceLock::new();
        let (rows, cols) = self.projection.as_ref()?.rank(c, |row, col| {
            if first.get().is_some() {
                return 0.0;
            }
            let dot = dots(self.a, self.b, self.alpha, &[row], &[col])[0];
            if let Some(mismatch) = judge(&dot) {
                first.get_or_init(|| mismatch);
            }
            dot.value
        });
        let wrong_among = |rows: &[usize], cols: &[usize]| {
            dots(self.a, self.b, self.alpha, rows, cols)
                .iter()
                .find_map(&judge)
        };
        let worst = |lines: &[usize]| lines[..SAMPLE_LINES.min(lines.len())].to_vec();
        first
            .into_inner()
            .or_else(|| wrong_among(&worst(&rows), &worst(&cols)))
            .or_else(|| wrong_among(&rows[..1], &all(c.cols)))
    }
}

fn all(count: usize) -> Vec<usize> {
    (0..count).collect()
}

fn ends(count: usize) -> Vec<usize> {
    let mut ends = vec![0, count - 1];
    ends.dedup();
    ends
}
