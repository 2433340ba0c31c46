//! The likeliest classes and the times, as text.

use std::time::Instant;

use anycl::{Engine, Recording, Result};

use crate::network::{AfterLayer, CLASSES};

/// The five likeliest classes of a batch's first picture.
pub fn classes(probabilities: &[f32]) -> String {
    let lines = include_str!("classes.txt").lines();
    let names = (lines.filter(|line| !line.starts_with('#'))).flat_map(|line| line.split("; "));
    let mut ranked: Vec<_> = (probabilities[..CLASSES].iter())
        .zip(names.enumerate())
        .collect();
    ranked.sort_by(|x, y| y.0.total_cmp(x.0));
    let mut text = String::from("\n");
    for &(probability, (class, name)) in &ranked[..5] {
        text += &format!("{:6.2}%  {name} (class {class})\n", 100.0 * probability);
    }
    text
}

/// Median times: of each layer, waiting for each, and then of replays of the whole pass.
pub fn times(
    engine: &Engine,
    repeats: u16,
    recording: &mut Recording,
    mut pass: impl FnMut(AfterLayer<'_>) -> Result<()>,
) -> Result<String> {
    let (mut layers, mut whole) = (Vec::<(String, Vec<f64>)>::new(), Vec::new());
    for _ in 0..repeats {
        let (mut start, mut layer) = (Instant::now(), 0);
        pass(&mut |name| {
            engine.finish()?;
            let seconds = start.elapsed().as_secs_f64();
            match layers.get_mut(layer) {
                Some((_, samples)) => samples.push(seconds),
                None => layers.push((name.into(), vec![seconds])),
            }
            (start, layer) = (Instant::now(), layer + 1);
            Ok(())
        })?;
    }
    for _ in 0..repeats {
        let start = Instant::now();
        recording.replay()?;
        engine.finish()?;
        whole.push(start.elapsed().as_secs_f64());
    }
    layers.push(("whole network".into(), whole));
    let line = |(name, mut samples): (String, Vec<f64>)| {
        samples.sort_by(f64::total_cmp);
        format!("{name:24}{:10.3}\n", 1e3 * samples[samples.len() / 2])
    };
    Ok(layers.into_iter().map(line).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn classes_are_ranked_and_named_from_the_first_to_the_last() {
        let mut probabilities = [0.0; CLASSES];
        (probabilities[999], probabilities[0], probabilities[281]) = (0.5, 0.3, 0.2);
        let top =
            "\n 50.00%  toilet tissue (class 999)\n 30.00%  tench (class 0)\n 20.00%  tabby (";
        assert!(classes(&probabilities).starts_with(top));
    }
}
