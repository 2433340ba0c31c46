//! Factors that stay on the device.

use anycl::ErrorKind::InvalidArgument;
use anycl::{Complex, Engine, Field, Result, VectorLayout, bf16, f16};
use anycl_core::{narrow, widen};

use crate::refusals::assert_refused;
use crate::{on_all, on_both, open, whole_numbers};

/// Every number here is exact in every type, so a factor from the host must give the same values.
fn check<T: Field>(engine: &Engine) -> Result<()> {
    let number = |re, im| narrow::<T>(Complex::new(re, im));
    let vector = |seed| {
        let parts = whole_numbers(2 * 1001, seed);
        engine.upload(&Vec::from_iter(
            parts.chunks(2).map(|x| number(x[0].into(), x[1].into())),
        ))
    };
    let (over, under) = (number(6.0, -2.0), number(2.0, 2.0));
    let (numbers, x) = (
        engine.upload(&[number(f64::NAN, 0.0), over, under])?,
        vector(3)?,
    );
    let (plain, times) = (numbers.factor(1)?, narrow(Complex::new(-0.5, 1.0)));
    let quotient = widen(over) / widen(under);
    for (factor, value) in [
        (plain, widen(over)),
        (plain.over(&numbers, 2)?, quotient),
        (
            plain.times(times).over(&numbers, 2)?,
            quotient * widen(times),
        ),
    ] {
        let (mut found, mut expected) = (vector(5)?, vector(5)?);
        let odd = VectorLayout::new(500).offset(1).step(2);
        engine.axpy_by(factor, x.as_vector(), found.as_vector_mut())?;
        engine.axpy(narrow(value), x.as_vector(), expected.as_vector_mut())?;
        engine.scal_by(factor, found.vector_mut(odd)?)?;
        engine.scal(narrow(value), expected.vector_mut(odd)?)?;
        assert_eq!(
            found.to_vec()?,
            expected.to_vec()?,
            "{} on {engine:?}",
            T::TYPE
        );
    }
    Ok(())
}

fn check_all(engine: &Engine) -> Result<()> {
    check::<f32>(engine)?;
    check::<f64>(engine)?;
    check::<f16>(engine)?;
    check::<bf16>(engine)?;
    check::<Complex<f32>>(engine)?;
    check::<Complex<f64>>(engine)
}

#[test]
fn they_act_as_the_same_factors_from_the_host() {
    on_both(|engine| check_all(engine).unwrap());
}

#[test]
fn a_factor_of_zero_hides_nan_in_axpy_but_not_in_scal() {
    on_all(|engine| {
        let (zero, mut x) = (engine.buffer::<f32>(1)?, engine.upload(&[f32::NAN, 2.0])?);
        let mut y = engine.upload(&[3.0, 4.0])?;
        engine.axpy_by(zero.factor(0)?, x.as_vector(), y.as_vector_mut())?;
        engine.scal_by(zero.factor(0)?, x.as_vector_mut())?;
        assert_eq!([x.to_string(), y.to_string()], ["[NaN, 0]", "[3, 4]"]);
        Ok(())
    });
}

#[test]
fn a_factor_must_exist_and_be_the_engine_s() {
    on_both(|engine| {
        let (numbers, mut x) = (engine.buffer::<f32>(2).unwrap(), engine.buffer(1).unwrap());
        assert_refused(numbers.factor(2), InvalidArgument, "2");
        let quotient = numbers.factor(0).unwrap().over(&numbers, 1).unwrap();
        assert_refused(quotient.over(&numbers, 1), InvalidArgument, "one divisor");
        if engine.device().index().is_some() {
            let foreign = open("native").buffer(1).unwrap();
            let result = engine.scal_by(foreign.factor(0).unwrap(), x.as_vector_mut());
            assert_refused::<()>(result, InvalidArgument, "another engine");
            engine.scal_by(quotient, x.as_vector_mut()).unwrap();
        }
    });
}

#[test]
#[ignore = "needs a GPU"]
fn on_a_gpu() {
    check_all(&open("gpu")).unwrap();
}
