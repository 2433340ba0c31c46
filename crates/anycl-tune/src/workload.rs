//! The products that the tuner times.

use std::fmt;
use std::time::Duration;

use anycl_core::{ElementType, Error, Layout, Result, Style, Target};
use anycl_gemm::{Class, F32Mode, Problem};
use anycl_kernels::{Math, Scalar};
use serde::{Deserialize, Serialize};

/// The least time that is worth giving to a class when the user names none.
const TIME_PER_CLASS: Duration = Duration::from_secs(15);

/// A product of dense row-major matrices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Workload {
    #[serde(rename = "type")]
    pub(super) element: Scalar,
    #[serde(rename = "f32_mode")]
    pub(super) math: Math,
    pub(super) shape: [usize; 3],
    /// Whether A, and B, are stored transposed.
    transposes: [bool; 2],
}

impl Workload {
    /// A product with sizes M, N and K.
    pub fn new(
        element: ElementType,
        mode: F32Mode,
        shape: [usize; 3],
        transposes: [bool; 2],
    ) -> Result<Self> {
        if !element.is_float() || element.is_complex() {
            let why =
                format!("cannot tune {element}: products are tuned in f16, bf16, f32 and f64");
            return Err(Error::invalid(why));
        }
        let element = element.scalar();
        let workload = Self {
            element,
            math: mode.math(element),
            shape,
            transposes,
        };
        let addressable = |layout: &Layout| {
            layout
                .required_len()
                .is_some_and(|end| end < usize::MAX / 32)
        };
        if shape.contains(&0) || !workload.layouts().iter().all(addressable) {
            return Err(Error::invalid(format!(
                "cannot tune {workload}: each size must be above 0, and each matrix addressable"
            )));
        }
        Ok(workload)
    }

    /// The same product with `f16` arithmetic, if it is in `f16` and the device has that.
    #[must_use]
    pub fn with_half_runs(mut self, target: &Target) -> Self {
        if self.element == Scalar::F16 && target.profile.fp16 && target.is_mobile() {
            self.math = Math::HalfRuns;
        }
        self
    }

    /// The shape that stands for a class.
    pub fn shape_of(class: Class) -> [usize; 3] {
        match class {
            Class::Vector => [4096, 1, 4096],
            Class::Tiny => [64, 64, 4096],
            Class::FewRows => [16, 4096, 4096],
            Class::FewCols => [4096, 16, 4096],
            Class::Short => [64, 8192, 256],
            Class::Narrow => [1024, 64, 4096],
            Class::Small => [256; 3],
            Class::Modest => [512, 768, 768],
            Class::Medium => [1024; 3],
            Class::Large => [2048; 3],
            Class::Huge => [4096; 3],
        }
    }

    /// The shapes of the classes that matter most on a device, as many as there is time for.
    pub fn default_shapes(target: &Target, budget: Duration) -> Vec<[usize; 3]> {
        use Class::*;
        let fast = target.style == Style::Desktop;
        let first: &[Class] = if fast { &[Huge, Large] } else { &[] };
        let rest = [
            Medium, Modest, FewRows, Small, Short, Narrow, FewCols, Vector, Tiny,
        ];
        let count = (budget.as_secs() / TIME_PER_CLASS.as_secs()).clamp(1, 99) as usize;
        let classes = first.iter().copied().chain(rest);
        classes.take(count).map(Self::shape_of).collect()
    }

    pub(super) fn layouts(&self) -> [Layout; 3] {
        let ([m, n, k], [a, b]) = (self.shape, self.transposes);
        [(m, k, a), (k, n, b), (m, n, false)].map(|(rows, cols, transposed)| match transposed {
            true => Layout::col_major(rows, cols),
            false => Layout::row_major(rows, cols),
        })
    }

    /// The product as the planner sees it.
    pub fn problem(&self) -> Problem {
        Problem::multiply(self.element, self.element, self.layouts()).with_math(self.math)
    }

    /// The size of the three matrices.
    pub(super) fn bytes(&self) -> u64 {
        let elements: usize = self.layouts().iter().filter_map(Layout::required_len).sum();
        elements as u64 * u64::from(self.element.bytes())
    }

    /// The rate of one product that takes `seconds`.
    pub fn gflops(&self, seconds: f64) -> f64 {
        2e-9 * self.shape.iter().map(|&size| size as f64).product::<f64>() / seconds
    }
}

impl fmt::Display for Workload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let math = match self.math {
            Math::Exact => "",
            Math::Tf32 => " as tf32",
            Math::SplitTf32 => " as split-tf32",
            Math::HalfRuns => " with f16 arithmetic",
        };
        let ([m, n, k], [a, b]) = (
            self.shape,
            self.transposes.map(|t| if t { 't' } else { 'n' }),
        );
        write!(f, "{}{math} {m}x{n}x{k} {a}{b}", self.element)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_class_is_stood_for_by_one_of_its_own() {
        let names = "vector tiny few-rows few-cols short narrow small modest medium large huge";
        for name in names.split(' ') {
            let class = name.parse().unwrap();
            let shape = Workload::shape_of(class);
            let workload = Workload::new(ElementType::F32, F32Mode::Exact, shape, [false; 2]);
            assert_eq!(Class::of(&workload.unwrap().problem()), class);
        }
    }
}
