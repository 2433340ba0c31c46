//! What happens to a product's sums on their way to memory.

use crate::executor::Arguments;
use crate::raw::{Place, Raw};
use crate::{Backend, Element, Error, Layout, Result, VectorView, View};

/// What is added to each element of a product or a convolution, before it is rounded and stored.
///
/// The terms are of the output's type. They are added in the type of the sums, and ReLU comes last.
#[derive(Clone, Copy, Debug)]
pub struct OutputStage<'a, T: Element> {
    row_bias: Option<VectorView<'a, T>>,
    col_bias: Option<VectorView<'a, T>>,
    residual: Option<View<'a, T>>,
    relu: bool,
}

impl<T: Element> Default for OutputStage<'_, T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<'a, T: Element> OutputStage<'a, T> {
    /// A stage that changes nothing.
    pub const fn new() -> Self {
        Self {
            row_bias: None,
            col_bias: None,
            residual: None,
            relu: false,
        }
    }

    /// Adds one number to each row. In a convolution, that is one for each filter.
    #[must_use]
    pub const fn row_bias(self, bias: VectorView<'a, T>) -> Self {
        let row_bias = Some(bias);
        Self { row_bias, ..self }
    }

    /// Adds one number to each column. In a convolution, that is one for each pixel of an image.
    #[must_use]
    pub const fn col_bias(self, bias: VectorView<'a, T>) -> Self {
        let col_bias = Some(bias);
        Self { col_bias, ..self }
    }

    /// Adds a matrix of the output's shape: a batch of the same size, or one that serves for all.
    #[must_use]
    pub const fn residual(self, residual: View<'a, T>) -> Self {
        let residual = Some(residual);
        Self { residual, ..self }
    }

    /// Stores 0 in place of a negative result. NaN stays NaN.
    #[must_use]
    pub const fn relu(self) -> Self {
        Self { relu: true, ..self }
    }

    /// Checks it against an output of `backend`.
    pub(crate) fn check(&self, backend: &Backend, to: &Raw<'_>) -> Result<Stage<'a>> {
        let output = &to.layout;
        let bias = |name, bias: VectorView<'a, T>, len, [down, across]: [usize; 2]| {
            backend.check_owns(&[(name, bias.raw.backend)])?;
            to.footprint().check_apart([(name, bias.raw.footprint())])?;
            let layout = bias.raw.layout;
            if layout.len != len {
                let why = format!("{name} has {} elements, and the output is", layout.len);
                return Err(Error::invalid(format!("{why} {output}")));
            }
            let step = if len > 1 { layout.step as usize } else { 1 };
            Ok(Term {
                at: if len == 0 { 0 } else { layout.index(0) },
                down: down * step,
                across: across * step,
                step: 0,
                ..Term::of(&bias.raw.with(layout.places()))
            })
        };
        let residual = |residual: View<'a, T>| {
            backend.check_owns(&[("the residual", residual.raw.backend)])?;
            to.check_apart(&[("the residual", residual.raw)])?;
            let layout = residual.layout();
            let same = (layout.rows(), layout.cols()) == (output.rows(), output.cols());
            match same && [1, output.count].contains(&layout.count) {
                true => Ok(Term::of(&residual.raw)),
                false => Err(Error::invalid(format!(
                    "the residual is {layout}, and the output is {output}"
                ))),
            }
        };
        let terms = [
            (self.row_bias).map(|x| bias("the row bias", x, output.rows(), [1, 0])),
            (self.col_bias).map(|x| bias("the column bias", x, output.cols(), [0, 1])),
            self.residual.map(residual),
        ];
        let [rows, cols, residual] = terms.map(Option::transpose);
        Ok(Stage {
            terms: [rows?, cols?, residual?],
            relu: self.relu,
            images: None,
        })
    }
}

/// A checked [`OutputStage`], and where the columns of C lie.
#[derive(Clone, Copy, Default)]
pub(crate) struct Stage<'a> {
    /// The row bias, the column bias and the residual.
    pub terms: [Option<Term<'a>>; 3],
    pub relu: bool,
    /// In a convolution, a row of C is cut in images.
    pub images: Option<Images>,
}

// SAFETY: the terms' memory is reached only in `unsafe` code, and is only read.
unsafe impl Sync for Stage<'_> {}

#[derive(Clone, Copy)]
pub(crate) struct Images {
    pub pixels: usize,
    /// The distance between images.
    pub step: usize,
}

/// Numbers that are added to C. The strides wrap around, so they may step backwards.
#[derive(Clone, Copy)]
pub(crate) struct Term<'a> {
    pub place: Place<'a>,
    pub at: usize,
    pub down: usize,
    pub across: usize,
    /// The distance between images, and that between the items of a batch.
    pub image: usize,
    pub step: usize,
    /// One past its furthest element.
    pub end: usize,
}

impl<'a> Term<'a> {
    fn of(matrix: &Raw<'a>) -> Self {
        Self::new(matrix.place, &matrix.layout)
    }

    pub fn new(place: Place<'a>, layout: &Layout) -> Self {
        let (down, across) = layout.strides();
        Self {
            place,
            at: layout.offset,
            down,
            across,
            image: 0,
            step: if layout.count > 1 { layout.stride } else { 0 },
            end: layout.end().unwrap_or(usize::MAX),
        }
    }

    /// The place of an element in its buffer.
    pub fn index(&self, [item, row, image, pixel]: [usize; 4]) -> usize {
        let steps = [
            (item, self.step),
            (row, self.down),
            (image, self.image),
            (pixel, self.across),
        ];
        let add =
            |at: usize, &(count, step): &(usize, usize)| at.wrapping_add(count.wrapping_mul(step));
        steps.iter().fold(self.at, add)
    }
}

impl<'a> Stage<'a> {
    pub fn is_empty(&self) -> bool {
        self.terms.iter().all(Option::is_none) && !self.relu && self.images.is_none()
    }

    /// The stage of the transposed product.
    pub fn t(self) -> Self {
        let [rows, cols, residual] = self.terms.map(|term| {
            term.map(|term| Term {
                down: term.across,
                across: term.down,
                ..term
            })
        });
        let terms = [cols, rows, residual];
        Self { terms, ..self }
    }

    /// Adds the `STAGE_ARGUMENTS` of `stage.cl`, for a C with `cols` columns in the buffer `c`.
    pub fn push(&self, list: &mut Arguments<'a>, c: anycl_runtime::Mem<'a>, cols: usize) {
        const STRIDED: usize = 16;
        let (pixels, step) = self.images.map_or((cols, 0), |x| (x.pixels, x.step));
        // A term that is missing is never read, but it has to name some buffer.
        let mem = |term: &Option<Term<'a>>| match term.map(|term| term.place) {
            Some(Place::Device(mem)) => mem,
            _ => c,
        };
        let mut ragged = (pixels | step | usize::from(!c.is_aligned())) % STRIDED;
        for term in &self.terms[1..] {
            let Some(x) = term else { continue };
            ragged |= (x.at | x.down | x.image | x.step) % STRIDED;
            ragged |= usize::from(!mem(term).is_aligned());
            ragged |= if x.across == 1 { 0 } else { STRIDED | 1 };
        }
        let named = (0..3).map(|at| i32::from(self.terms[at].is_some()) << at);
        (list.int(named.sum()).int(self.relu.into()))
            .int(ragged as i32)
            .int(pixels as i32)
            .index(step as u64);
        for (position, term) in self.terms.iter().enumerate() {
            let numbers = term.map_or([0; 5], |x| [x.at, x.down, x.across, x.image, x.step]);
            // A step backwards stays one where offsets are wider than the host's.
            let [at, down, across, image, step] = numbers.map(|x| x as isize as u64);
            let strides: &[u64] = match position {
                0 => &[down, step],
                1 => &[across],
                _ => &[down, across, image, step],
            };
            list.place(mem(term), at);
            for &stride in strides {
                list.index(stride);
            }
        }
    }
}
