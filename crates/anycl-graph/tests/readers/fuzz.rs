//! Damaged files give a sound graph or an error, and never a panic. `FUZZ_ROUNDS` makes the
//! search longer.

use anycl_core::Result;
use anycl_graph::{Graph, caffe, onnx};
use fastrand::Rng;
use prost::Message;

use crate::assert_sound;
use crate::memory::peak;

/// Reads many files. Some must be read and some refused, or the damage is too light or too heavy.
fn fuzz(rounds: u64, read: impl Fn(&mut Rng) -> Result<Graph>) {
    let more = std::env::var("FUZZ_ROUNDS").ok();
    let rounds = more.map_or(rounds, |it| it.parse().unwrap());
    let mut sound = 0;
    for seed in 0..rounds {
        let (result, most) = peak(|| read(&mut Rng::with_seed(seed)));
        assert!(most < 64 << 20, "seed {seed} took {most} bytes");
        match result {
            Ok(graph) => {
                assert_sound(&graph);
                sound += 1;
            }
            Err(error) => assert!(!error.to_string().contains(char::is_control), "{error:?}"),
        }
    }
    assert!(sound > rounds / 100 && sound < rounds * 99 / 100, "{sound}");
}

fn damaged(bytes: &[u8], rng: &mut Rng) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for _ in 0..rng.usize(1..4) {
        let (at, other) = (rng.usize(..bytes.len()), rng.usize(..bytes.len()));
        match rng.u8(..8) {
            0 => drop(bytes.remove(at)),
            1 => bytes.insert(at, rng.u8(..)),
            2 => bytes[at] = rng.u8(..),
            3 | 4 => bytes[at] ^= 1 << rng.u8(..8),
            _ => bytes[at] = bytes[other],
        }
    }
    bytes
}

#[test]
fn onnx_files() {
    let bytes = crate::onnx::everything().encode_to_vec();
    fuzz(20_000, |rng| onnx::from_bytes(&damaged(&bytes, rng)));
}

#[test]
fn caffe_files() {
    let (text, weights) = (crate::caffe::NET.as_bytes(), crate::caffe::weights(true));
    fuzz(4000, |rng| match rng.bool() {
        true => caffe::from_bytes(&damaged(text, rng), &weights),
        false => caffe::from_bytes(text, &damaged(&weights, rng)),
    });
}

/// Gives each type of layer inputs of any rank, and settings with extreme values.
#[test]
fn caffe_settings() {
    let (text, weights) = crate::caffe::everything();
    let layers = Vec::from_iter(text.lines().skip(1));
    let numbers = "0 1 2 3 4 33 -1 -2 -5 4294967295 9223372036854775807 -9223372036854775808";
    let numbers = Vec::from_iter(numbers.split(' '));
    fuzz(6000, |rng| {
        let dims =
            Vec::from_iter((0..rng.usize(..6)).map(|_| ["0", "1", "2", "2"][rng.usize(..4)]));
        let mut text = format!("input: 'x' input_shape {{ dim: [{}] }}", dims.join(", "));
        for word in layers[rng.usize(..layers.len())].split(' ') {
            text += " ";
            text += match word.parse::<i64>() {
                Ok(_) if rng.bool() => numbers[rng.usize(..numbers.len())],
                _ => word,
            };
        }
        caffe::from_bytes(text.as_bytes(), &weights)
    });
}
