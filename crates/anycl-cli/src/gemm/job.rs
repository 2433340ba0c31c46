//! Works out shapes and types by `numpy.matmul`'s rules, from arguments and file headers alone.

use anycl::{ElementType, Field, Layout};
use anycl_bench::{Data, Shape, dense_layout};
use anyhow::{Context, Result, bail, ensure};

use super::Options;
use super::batch::{Batch, Run};
use crate::files::{Array, Scalar, npy, range};
use crate::values::usage_error;

/// A product that is known to make sense.
pub struct Job {
    pub a: Operand,
    pub b: Operand,
    /// The sizes of each product in the batch.
    pub shape: Shape,
    pub batch: Batch,
    /// The element counts of A, B and C.
    pub lengths: [usize; 3],
    /// The batch's shape, then M and N, less the dimension that a vector operand lacks.
    pub result_shape: Vec<usize>,
    pub element: Scalar,
    pub output: Scalar,
    /// Already rounded to the type of the sums.
    pub alpha: f64,
}

/// A batch of matrices as the product sees them, after any transpose.
pub struct Operand {
    source: Source,
    batch: Vec<usize>,
    pub rows: usize,
    pub cols: usize,
    pub col_major: bool,
}

enum Source {
    File(Array),
    Random { seed: u64 },
}

impl Job {
    pub fn new(options: &Options) -> Result<Self> {
        let (a, b, element) = match (options.random, &options.a, &options.b) {
            (Some(Shape { m, n, k }), ..) => (
                Operand::random(m, k, options.transposes.a, 0),
                Operand::random(k, n, options.transposes.b, 1),
                options.element.unwrap_or(Scalar::Float(ElementType::F32)),
            ),
            (None, Some(a), Some(b)) => from_files(Array::open(a)?, Array::open(b)?, options)?,
            _ => return Err(usage_error("name two files, or use --random")),
        };
        let batch = Batch::new([&a.batch, &b.batch]).with_context(|| {
            let [a, b] = [&a, &b].map(|operand| npy::tuple(&operand.batch));
            format!("cannot multiply the operands: their batches {a} and {b} do not broadcast")
        })?;
        let output = output_type(element, options)?;
        let shape = Shape::new(a.rows, b.cols, a.cols);
        let sides = [(&a, shape.m), (&b, shape.n)]
            .into_iter()
            .filter_map(|(operand, size)| (!operand.is_vector()).then_some(size));
        let lengths = || {
            let each = shape.lengths(output.size())?;
            let all = |len: usize, batch: &[usize]| {
                let len = batch.iter().copied().try_fold(len, usize::checked_mul)?;
                len.checked_mul(output.size()).map(|_| len)
            };
            Some([
                all(each[0], &a.batch)?,
                all(each[1], &b.batch)?,
                all(each[2], &batch.shape)?,
            ])
        };
        Ok(Self {
            lengths: lengths()
                .with_context(|| format!("a {shape} product is too large to address"))?,
            result_shape: batch.shape.iter().copied().chain(sides).collect(),
            alpha: alpha(&options.alpha, element)
                .map_err(|error| usage_error(format!("--alpha: {error}")))?,
            a,
            b,
            shape,
            batch,
            element,
            output,
        })
    }

    /// The layouts of A, B and C for each call that the product takes. There is at least one.
    pub fn calls(&self) -> Vec<[Layout; 3]> {
        let Shape { m, n, k } = self.shape;
        if self.lengths[2] == 0 {
            return vec![[Layout::row_major(0, 0); 3]];
        }
        let matrices = [
            dense_layout(m, k, self.a.col_major),
            dense_layout(k, n, self.b.col_major),
            Layout::row_major(m, n),
        ];
        let layouts = |run: Run| {
            [0, 1, 2].map(|at| {
                let len = matrices[at].rows() * matrices[at].cols();
                let first = matrices[at].offset(run.first[at] * len);
                match run.steps[at] {
                    0 => first,
                    step => first.batch(run.count, step * len),
                }
            })
        };
        self.batch.runs().map(layouts).collect()
    }
}

fn from_files(a: Array, b: Array, options: &Options) -> Result<(Operand, Operand, Scalar)> {
    let describe = |array: &Array, transposed: bool| {
        let how = if transposed { ", transposed" } else { "" };
        format!("{} {}{how}", array.name, npy::tuple(&array.shape))
    };
    let refusal = format!(
        "cannot multiply {} by {}",
        describe(&a, options.transposes.a),
        describe(&b, options.transposes.b)
    );
    let element = options.element.or(a.scalar().promote(b.scalar()));
    let any_complex = a.scalar().is_complex() || b.scalar().is_complex();
    let a = Operand::from_file(a, options.transposes.a, |len| (1, len))?;
    let b = Operand::from_file(b, options.transposes.b, |len| (len, 1))?;
    if a.cols != b.rows {
        let mut other = options.transposes;
        other.b ^= true;
        let hint = match a.cols == b.cols && !b.is_vector() {
            true => format!("; they would match with --transpose {other}"),
            false => String::new(),
        };
        bail!(
            "{refusal}: the inner sizes {} and {} differ{hint}",
            a.cols,
            b.rows
        );
    }
    let Some(element) = element else {
        bail!(
            "{refusal}: integer and boolean products are unsupported; \
             convert the operands with --type f32 or --type f64"
        );
    };
    ensure!(
        element.is_complex() || !any_complex,
        "{refusal}: {element} cannot hold complex numbers; use --type c32 or --type c64"
    );
    Ok((a, b, element))
}

fn output_type(element: Scalar, options: &Options) -> Result<Scalar> {
    const F16: Scalar = Scalar::Float(ElementType::F16);
    const BF16: Scalar = Scalar::Float(ElementType::Bf16);
    const F32: Scalar = Scalar::Float(ElementType::F32);
    match (element, options.output_type) {
        // Files store bf16 as f32 in any case, so rounding first would only lose digits.
        (BF16, None) if options.output.is_some() => Ok(F32),
        (F16 | BF16, Some(F32)) => Ok(F32),
        (_, Some(output)) if output != element => Err(usage_error(format!(
            "a product of {element} operands cannot be {output}; \
             --type {output} converts the operands"
        ))),
        _ => Ok(element),
    }
}

/// Reads alpha as the type in which products of `element` are summed.
fn alpha(text: &str, element: Scalar) -> Result<f64> {
    let value: f64 =
        (text.parse().ok()).with_context(|| format!("{text:?} is not a real number"))?;
    let (rounded, name) = match element.part() {
        Scalar::Float(ElementType::F64) => (value, "f64"),
        _ => (f64::from(value as f32), "f32"),
    };
    range::check_text(text, value, rounded, name)?;
    ensure!(rounded.is_finite(), "{text} is not finite");
    Ok(rounded)
}

impl Operand {
    fn random(rows: usize, cols: usize, col_major: bool, seed: u64) -> Self {
        Self {
            source: Source::Random { seed },
            batch: Vec::new(),
            rows,
            cols,
            col_major,
        }
    }

    /// `as_matrix` gives the rows and columns that a vector stands for.
    fn from_file(
        array: Array,
        transpose: bool,
        as_matrix: fn(usize) -> (usize, usize),
    ) -> Result<Self> {
        // A batch in Fortran order has its matrices interleaved, so `fill` rearranges it.
        let by_columns = array.is_col_major() && array.shape.len() == 2;
        let (batch, (rows, cols), col_major) = match array.shape[..] {
            [] => bail!(
                "{}: it has 0 dimensions, but an operand must have at least 1",
                array.name
            ),
            [len] => (&[][..], as_matrix(len), false),
            [ref batch @ .., rows, cols] if transpose => (batch, (cols, rows), !by_columns),
            [ref batch @ .., rows, cols] => (batch, (rows, cols), by_columns),
        };
        Ok(Self {
            batch: batch.to_vec(),
            source: Source::File(array),
            rows,
            cols,
            col_major,
        })
    }

    pub fn is_vector(&self) -> bool {
        matches!(&self.source, Source::File(array) if array.shape.len() == 1)
    }

    pub fn fill<T: Field>(&self, values: &mut [T]) -> Result<()> {
        match &self.source {
            Source::File(array) => {
                array.read_into(values)?;
                if !self.batch.is_empty() {
                    array.to_row_major(values);
                }
            }
            Source::Random { seed } => {
                Data::Uniform.fill::<T::Magnitude>(bytemuck::cast_slice_mut(values), *seed);
            }
        }
        Ok(())
    }
}
