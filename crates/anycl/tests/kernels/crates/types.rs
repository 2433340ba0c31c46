use anycl::{Real, f16, kernel};

fn unmarked(x: f32) -> f32 {
    x
}

#[kernel]
fn calls_unmarked(i: usize) -> f32 {
    1.0 + unmarked(2.0)
    //    ^ unmarked
}

#[kernel]
fn mixes(i: usize, a: f32, b: f64) -> f32 {
    a.max(b)
    //    ^ mismatched types
}

#[kernel]
fn has_a_literal<T: Real>(i: usize, x: &[T]) -> T {
    x[i].max(0.5)
    //       ^ mismatched types
}

#[kernel]
fn counts_in_floats(i: usize, x: &[f32]) -> f32 {
    x[i as u32]
   // ^ cannot be indexed by `u32`
}

#[kernel]
fn misspells(i: usize, x: &[f32]) -> f32 {
    x[j]
   // ^ cannot find value `j`
}

#[kernel]
fn forgets_mut(i: usize) -> f32 {
    let sum = 0.0;
    sum += 1.0;
 // ^ cannot assign twice
    sum
}

#[kernel]
fn too_wide(i: usize) -> u32 {
    let wide = 1u128;
    //         ^ a kernel cannot use the type `u128`
    0
}

#[kernel]
fn adds_halves(i: usize, x: &[f16]) -> f16 {
    x[i] + x[i]
    //   ^ a kernel cannot
}

#[derive(Clone, Copy)]
struct Plain {
    scale: f32,
}

#[kernel]
fn takes_a_struct(i: usize, x: &[f32], plain: Plain) -> f32 {
//                                            ^ a kernel cannot use the type `Plain`
    x[i] * plain.scale + plain.scale
}

#[kernel]
fn takes_structs(i: usize, all: &[Plain], one: Plain) -> Plain {
//                                ^ a kernel cannot use the type `Plain`
    Plain { scale: all[i].scale + all[0].scale * one.scale }
}

#[kernel]
fn makes_a_struct(i: usize) -> f32 {
    let plain = Plain { scale: 1.0 };
    //          ^ a kernel cannot use the type `Plain`
    plain.scale
}

#[derive(Clone, Copy, anycl::KernelValue)]
struct Mass(f32, u8);

impl Mass {
    fn new(kilograms: f32, tag: u8) -> Self { Self(kilograms, tag) }
}

#[kernel]
fn constructs(i: usize) -> f32 {
    Mass::new(1.0, 2).0
 // ^ write a struct literal
}

#[kernel]
fn ends_in_a_semicolon(i: usize) -> usize {
//                                        ^ mismatched types
    i;
}

#[kernel]
fn returns_too_little(i: usize) -> usize {
    return;
 // ^ `return;`
}

#[kernel]
fn has_no_index(i: u32, x: &[f32]) -> f32 {
    x[i as usize]
}

#[derive(Clone, Copy, anycl::KernelValue)]
struct Named {
    letter: char,
    //      ^ a kernel cannot use the type `char`
}

#[kernel]
fn gives_bool(i: usize) -> bool {
    i > 0
}

fn runs(engine: &anycl::Engine) {
    let _ = engine.map(0..1, has_no_index::with(&[1.0]));
    //                       ^ write its first parameter as `usize`
    let _ = engine.map(0..1, takes_a_struct::with(&[1.0], Plain { scale: 1.0 }));
    let _ = engine.map(0..1, gives_bool::with());
    //                       ^ a buffer cannot hold `bool`
}
