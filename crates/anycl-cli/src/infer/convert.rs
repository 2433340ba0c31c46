//! Arrays of the type that a model asks for.

use anycl::{Array, ElementType, bf16, f16};
use anyhow::{Result, bail, ensure};

/// An array with a value of the type `element` near each of `values`.
pub fn rounded(element: ElementType, shape: &[usize], values: &[f64]) -> Result<Array> {
    macro_rules! each {
        ($convert:expr) => {
            Array::new(shape, Vec::from_iter(values.iter().copied().map($convert)))?
        };
    }
    Ok(match element {
        ElementType::F16 => each!(f16::from_f64),
        ElementType::Bf16 => each!(bf16::from_f64),
        ElementType::F32 => each!(|x| x as f32),
        ElementType::F64 => each!(|x| x),
        ElementType::I8 => each!(|x| x as i8),
        ElementType::U8 => each!(|x| x as u8),
        ElementType::I16 => each!(|x| x as i16),
        ElementType::U16 => each!(|x| x as u16),
        ElementType::I32 => each!(|x| x as i32),
        ElementType::U32 => each!(|x| x as u32),
        ElementType::I64 => each!(|x| x as i64),
        ElementType::U64 => each!(|x| x as u64),
        ElementType::Bool => each!(|x| x != 0.0),
        other => bail!("the model takes {other}, which needs a file of that type"),
    })
}

/// The array in the type `wanted`. It is an error if any value would change.
pub fn exactly(array: Array, wanted: ElementType) -> Result<Array> {
    /// From here on, f64 skips whole numbers.
    const EXACT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;
    let stored = array.element_type();
    if stored == wanted {
        return Ok(array);
    }
    ensure!(
        !stored.is_complex(),
        "it holds complex numbers, and the model takes {wanted}"
    );
    let values = array.to_f64()?;
    let converted = rounded(wanted, array.shape(), &values)?;
    let both_floats = stored.is_float() && wanted.is_float();
    for (index, (before, after)) in values.into_iter().zip(converted.to_f64()?).enumerate() {
        let is_same = before == after || (before.is_nan() && after.is_nan());
        ensure!(
            is_same && (both_floats || before.abs() < EXACT),
            "the model takes {wanted}, and element {index} ({before:?}) cannot be converted \
             exactly from {stored}"
        );
    }
    Ok(converted)
}
