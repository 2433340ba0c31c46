//! A real factor scales each part of a complex number alone, so an infinity makes no NaN beside it.

use anycl::Diagonal::Unit;
use anycl::Side::{Left, Right};
use anycl::Triangle::Lower;
use anycl::{Complex, Convolution, Engine, Layout, Result};

use crate::common;

type C32 = Complex<f32>;

const ZERO: C32 = C32::new(0.0, 0.0);
const ONE: C32 = C32::new(1.0, 0.0);
const TWO: C32 = C32::new(2.0, 0.0);
const SPECIAL: C32 = C32::new(f32::INFINITY, 1.0);

/// Runs each routine on 1×1 operands, with an output that starts as ∞ + i.
fn check(engine: &Engine) -> Result<()> {
    let (ones, specials) = (engine.upload(&[ONE])?, engine.upload(&[SPECIAL])?);
    let (cell, pixel) = (Layout::row_major(1, 1), Convolution::new([1; 3], 1, [1; 2]));
    let (a, x) = (ones.view(cell)?, ones.as_vector());
    let names = "col2im had omatcopy gemv hemv ger trmv trsv gemm hemm syrk syr2k trmm trsm";
    for name in names.split(' ') {
        let mut out = engine.upload(&[SPECIAL])?;
        let mut im = 1.0;
        let c = out.view_mut(cell)?;
        match name {
            "col2im" => engine.col2im(&pixel, a, ONE, c),
            "had" => engine.had(ONE, x, x, ONE, c.col(0)?),
            "omatcopy" => {
                im = 2.0;
                engine.omatcopy(TWO, specials.view(cell)?, c)
            }
            "gemv" => engine.gemv(ONE, a, x, ONE, c.col(0)?),
            "hemv" => engine.hemv(Lower, ONE, a, specials.as_vector(), ZERO, c.col(0)?),
            "ger" => engine.ger(ONE, x, x, c),
            "trmv" => engine.trmv(Lower, Unit, a, c.col(0)?),
            "trsv" => engine.trsv(Lower, Unit, a, c.col(0)?),
            "gemm" => engine.gemm(ONE, a, a, ONE, c),
            "hemm" => engine.hemm(Left, Lower, ONE, a, a, ONE, c),
            "syrk" => engine.syrk(Lower, ONE, a, ONE, c),
            "syr2k" => engine.syr2k(Lower, ONE, a, a, ONE, c),
            "trmm" => engine.trmm(Right, Lower, Unit, ONE, a, c),
            _ => engine.trsm(Left, Lower, Unit, ONE, a, c),
        }?;
        assert_eq!(out.to_vec()?, [C32::new(f32::INFINITY, im)], "{name}");
    }
    Ok(())
}

#[test]
fn on_native_threads() {
    check(&common::native()).unwrap();
}

#[test]
fn with_the_kernels_for_cpus() {
    common::on_pocl(|engine| check(engine).unwrap());
}

#[test]
fn with_the_kernels_for_gpus() {
    common::on_gpu_profile(|engine| check(engine).unwrap());
}
