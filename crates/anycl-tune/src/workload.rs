//! The products that the tuner times.

use std::cmp::Reverse;
use std::fmt;
use std::time::Duration;

use anycl_core::{ElementType, Error, Layout, Result, Style, Target};
use anycl_gemm::{Class, F32Mode, Patches, Problem, Window};
use anycl_kernels::{Math, Scalar};
use serde::{Deserialize, Serialize};

/// The least time that is worth giving to a class when the user names none.
const TIME_PER_CLASS: Duration = Duration::from_secs(15);

/// The lines of a layer's packed weights are padded to a multiple of this.
const PADDING: usize = 16;

/// A product of dense row-major matrices, or a layer of a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Workload {
    #[serde(rename = "type")]
    pub(super) element: Scalar,
    #[serde(rename = "f32_mode")]
    pub(super) math: Math,
    pub(super) shape: [usize; 3],
    /// Whether A, and B, are stored transposed.
    transposes: [bool; 2],
    /// For a layer, the taps of its window. It is timed on one long line of pixels.
    pub(super) taps: Option<usize>,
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
            taps: None,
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

    /// What stands for each of the problems that a planner has met, with the most work first.
    pub fn all_of(problems: &[Problem]) -> Vec<Self> {
        let mut all = Vec::from_iter(problems.iter().map(|problem| Self {
            element: problem.input,
            math: problem.math,
            shape: [problem.m, problem.n, problem.k].map(|size| size as usize),
            transposes: [0, 1].map(|at| problem.transposes().as_bytes()[at] == b't'),
            taps: problem.taps().map(|taps| taps as usize),
        }));
        all.sort_by_cached_key(|it| (Reverse(it.gflops(1e-9) as u64), it.to_string()));
        all.dedup();
        all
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
        let [a, b, c] =
            [(m, k, a), (k, n, b), (m, n, false)].map(
                |(rows, cols, transposed)| match transposed {
                    true => Layout::col_major(rows, cols),
                    false => Layout::row_major(rows, cols),
                },
            );
        match self.taps {
            None => [a, b, c],
            // The rows of A overlap, as the windows of neighbouring pixels do.
            Some(taps) => [
                a.leading(a.length / taps),
                b.leading(b.length.next_multiple_of(PADDING)),
                c,
            ],
        }
    }

    /// The elements in the buffers of A, B and C.
    pub(super) fn lengths(&self) -> [usize; 3] {
        self.layouts()
            .map(|it| (it.lines - 1) * it.leading + it.length.max(it.leading))
    }

    /// The window of a layer that has one.
    pub(super) fn patches(&self) -> Option<Patches> {
        let (taps, [m, _, k]) = (self.taps.filter(|&taps| taps > 1)?, self.shape);
        let (channels, pixels) = (k / taps, m + taps - 1);
        let window = Window {
            size: [1, pixels],
            kernel: [1, taps],
            stride: [1; 2],
            padding: [0; 2],
            dilation: [1; 2],
            flipped: false,
            output: [1, m],
            image: 0,
            end: 0,
        };
        Some(Patches {
            window,
            channels,
            strides: [pixels * channels, pixels * channels, channels],
        })
    }

    /// The product as the planner sees it.
    pub fn problem(&self) -> Problem {
        let problem = match self.patches() {
            Some(patches) => Problem::patches(
                [self.element.into(); 2],
                F32Mode::Exact,
                self.layouts(),
                &patches,
            ),
            None => Problem::multiply(self.element, self.element, self.layouts()),
        };
        problem
            .padded([false, self.taps.is_some()])
            .with_math(self.math)
    }

    /// The type of its matrices, the sizes M, N and K, and a pair of transposes such as `nt`.
    pub fn outline(&self) -> (Scalar, [usize; 3], String) {
        let letters = self.transposes.map(|it| if it { 't' } else { 'n' });
        (self.element, self.shape, String::from_iter(letters))
    }

    /// The size of the three matrices.
    pub(super) fn bytes(&self) -> u64 {
        let elements: usize = self.lengths().iter().sum();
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
        let (element, [m, n, k], transposes) = self.outline();
        let layer = match self.taps {
            None => String::new(),
            Some(1) => "layer ".into(),
            Some(taps) => format!("layer of {taps} taps, "),
        };
        write!(f, "{layer}{element}{math} {m}x{n}x{k} {transposes}")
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
