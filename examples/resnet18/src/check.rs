//! `--check`: generated pictures, and the logits that `python/reference.py` gives for them.

use anycl::ElementType;
use anyhow::{Result, ensure};

use crate::network::CLASSES;
use crate::picture::Picture;

const LOGITS: &str = include_str!("logits.txt");

/// Two pictures of rings, so that a batch whose items are mixed up fails.
pub fn pictures() -> Vec<Picture> {
    let rings = |number: usize| {
        Picture::from_fn(|channel, y, x| {
            ((x * x * (channel + 1) + y * y * (number + 2) + x * y) / 32) as u8
        })
    };
    vec![rings(0), rings(1)]
}

/// Fails unless every logit of a batch of those pictures is near NumPy's.
pub fn compare(element: ElementType, logits: &[f32]) -> Result<String> {
    let limit = match element {
        ElementType::F32 => 1e-4,
        _ => 1e-2,
    };
    let numbers = LOGITS.split_whitespace().map(str::parse);
    let expected = numbers.collect::<Result<Vec<f32>, _>>()?;
    let pairs = logits.chunks(CLASSES).zip(expected.chunks(CLASSES).cycle());
    let error = largest(pairs.map(|(found, expected)| {
        let differences = found.iter().zip(expected).map(|(x, y)| x - y);
        largest(differences) / largest(expected.iter().copied())
    }));
    let figures = format!("a relative error of {error:.1e}, where {limit:.0e} is allowed");
    ensure!(error <= limit, "{element} fails, with {figures}");
    Ok(format!("{element} passes, with {figures}\n"))
}

/// The largest magnitude, or NaN if there is one.
fn largest(values: impl Iterator<Item = f32>) -> f32 {
    values.map(f32::abs).max_by(f32::total_cmp).unwrap_or(0.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_wrong_logit_in_a_batch_fails() {
        let numbers = LOGITS.split_whitespace().map(|x| x.parse().unwrap());
        let right: Vec<f32> = numbers.cycle().take(3 * CLASSES).collect();
        for (change, passes) in [
            (0.0, [true, true]),
            (0.01, [false, true]),
            (-1.0, [false, false]),
            (f32::NAN, [false, false]),
        ] {
            let mut logits = right.clone();
            logits[2 * CLASSES + 7] += change;
            let verdict = |element| compare(element, &logits).is_ok();
            assert_eq!([ElementType::F32, ElementType::F16].map(verdict), passes);
        }
    }
}
