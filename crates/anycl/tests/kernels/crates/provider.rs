//! Offers a function whose own helper and constant are private.
#![forbid(unsafe_code)]
#![warn(missing_docs, unreachable_pub, unused_qualifications)]
#![no_implicit_prelude]

const STEP: u8 = 100;

#[::anycl::kernel]
fn scale(x: u8) -> u8 {
    x * STEP
}

/// A line that wraps around.
#[::anycl::kernel]
pub fn line(i: usize, offsets: &[u8]) -> u8 {
    scale(i as u8) + offsets[0]
}

/// Lint levels reach every copy of the body.
#[::anycl::kernel]
#[allow(overflowing_literals, non_upper_case_globals)]
#[expect(unused_variables)]
pub fn scramble(i: usize, unused: u8) -> i32 {
    const golden: i32 = 0x9e37_79b9;
    (i as i32 * golden) ^ 0x8000_0000
}
