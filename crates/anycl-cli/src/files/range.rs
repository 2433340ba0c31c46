//! Numbers that are too large or too small for the type that they are converted to.

use std::fmt::Display;

use anycl::{Element, ElementType};
use anyhow::{Result, bail, ensure};

/// Whether a value was lost when it became `rounded`, by overflow or by underflow. Ordinary
/// rounding changes no type's value by as much as 1%.
#[inline]
pub fn is_lost(value: f64, rounded: f64) -> bool {
    (rounded - value).abs() > 0.01 * value.abs()
}

/// Says why `value`, which is written as `text`, was lost in the type `name`.
pub fn reason(text: impl Display, value: f64, name: impl Display) -> String {
    let how = if value.abs() > 1.0 { "large" } else { "small" };
    format!("{text} is too {how} for {name}")
}

/// Checks that `text`, which was parsed as `value` in f64, is still itself as `rounded`.
pub fn check_text(text: &str, value: f64, rounded: f64, name: &str) -> Result<()> {
    // A number may be beyond f64 too, which only its digits show.
    let beyond_f64 = (value == 0.0 || value.is_infinite())
        && (text.split(['e', 'E']).next()).is_some_and(|s| s.contains(|c| matches!(c, '1'..='9')));
    ensure!(
        !beyond_f64 && !is_lost(value, rounded),
        reason(text, value, name)
    );
    Ok(())
}

/// Decides which elements of an array may underflow.
///
/// Real weights often hold a few values below the range of f16. Where the same row and the same
/// column each hold a normal number, the loss is less than the rounding error of that number.
pub(super) struct Underflow {
    width: usize,
    /// Whether each row, and each column, holds a normal number.
    rows: Vec<bool>,
    cols: Vec<bool>,
}

impl Underflow {
    /// Surveys converted elements of `parts` numbers each, in rows of `width` elements.
    pub fn new<T: Element>(values: &[T], parts: usize, width: usize) -> Self {
        let smallest_normal = smallest_normal(T::TYPE);
        let mut cols = vec![false; width];
        let survey_row = |row: &[T]| {
            let mut any = false;
            for (element, col) in row.chunks(parts).zip(&mut cols) {
                let is_normal = (element.iter()).any(|x| x.to_f64().abs() >= smallest_normal);
                (any, *col) = (any | is_normal, *col | is_normal);
            }
            any
        };
        let rows = values.chunks(parts * width).map(survey_row).collect();
        Self { width, rows, cols }
    }

    /// Whether the element at `index` may become `rounded`. A vector has only one line to go by,
    /// so its elements may lose digits but may not vanish.
    pub fn allows(&self, index: usize, rounded: f64) -> bool {
        let (row, col) = (self.rows[index / self.width], self.cols[index % self.width]);
        let is_vector = self.rows.len() == 1 || self.width == 1;
        (row && col) || (is_vector && (row || col) && rounded != 0.0)
    }
}

/// The whole number `value` as the type `name`.
pub fn integer<T: TryFrom<i64>>(value: f64, name: &str) -> Result<T> {
    // From here on, f64 skips whole numbers, so the text may have said another one.
    const EXACT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;
    match T::try_from(value as i64) {
        Ok(_) if value.abs() >= EXACT => bail!("{value} is too large to be read exactly from text"),
        Ok(integer) if value.fract() == 0.0 => Ok(integer),
        _ => bail!("{value} is not a number that {name} can hold"),
    }
}

pub fn smallest_normal(element: ElementType) -> f64 {
    match element {
        ElementType::F16 => anycl::f16::MIN_POSITIVE.into(),
        ElementType::F64 => f64::MIN_POSITIVE,
        _ => f32::MIN_POSITIVE.into(),
    }
}
