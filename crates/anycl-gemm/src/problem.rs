//! An operation in the one form that the planner sees.

use anycl_core::{ElementType, Error, Layout, Result};
use anycl_kernels::{Curve, Major, Math, Scalar};

use crate::{F32Mode, Patches};

/// Every alignment that a kernel asks for divides this many elements.
const ALIGNMENT: u64 = 16;

/// What is computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Operation {
    /// C = alpha·A·B + beta·C.
    Multiply,
    /// C = beta·C.
    Scale,
}

/// How an operand lies in memory, in elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Storage {
    pub major: Major,
    /// The offset, modulo [`ALIGNMENT`]. The rest of it changes no plan.
    pub phase: u64,
    pub leading: u64,
    /// The distance between the matrices of a batch; 0 if one serves for all.
    pub step: u64,
    /// Whether a vector may be read across the end of a line.
    pub padded: bool,
    /// Whether its buffer may be read through an image.
    pub viewable: bool,
}

impl Storage {
    /// `layout` has M or N as its rows, and K as its columns.
    fn new(mut layout: Layout) -> Self {
        if layout.rows() == 1 && layout.col_major && layout.leading == 1 {
            layout = Layout::row_major(1, layout.cols())
                .offset(layout.offset)
                .batch(layout.count, layout.stride);
        }
        Self {
            major: if layout.col_major {
                Major::Edge
            } else {
                Major::Depth
            },
            phase: layout.offset as u64 % ALIGNMENT,
            // A lone line has no neighbour, so any distance will do.
            leading: match layout.lines {
                1 => (layout.length as u64).next_multiple_of(ALIGNMENT),
                _ => layout.leading as u64,
            },
            step: layout.batch_stride() as u64,
            padded: false,
            viewable: true,
        }
    }

    pub fn is_aligned(&self, elements: u32) -> bool {
        (self.phase | self.leading | self.step) % u64::from(elements) == 0
    }

    /// The lines, and their length, of an operand with `extent` rows or columns.
    pub fn lines(&self, extent: u64, k: u64) -> (u64, u64) {
        match self.major {
            Major::Depth => (extent, k),
            Major::Edge => (k, extent),
        }
    }
}

/// A checked operation with a row-major C that is not empty. Equal problems have equal plans.
///
/// A product with a vector has N = 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Problem {
    pub(crate) operation: Operation,
    /// The type of A and B.
    pub input: Scalar,
    pub(crate) output: Scalar,
    /// How elements are multiplied.
    pub math: Math,
    /// The rows of C.
    pub m: u64,
    /// Its columns.
    pub n: u64,
    /// The terms in each sum.
    pub k: u64,
    pub(crate) batch: u64,
    pub(crate) a: Storage,
    pub(crate) b: Storage,
    pub(crate) c: Storage,
    /// Whether this is the caller's product transposed, so that `a` is the caller's B.
    pub(crate) swapped: bool,
    /// Whether B is a convolution's images. Its leading dimension is the distance between channels.
    pub(crate) gathered: bool,
    /// The height and width of that convolution's filters.
    pub(crate) window: [usize; 2],
    /// Whether A is patches of channels-last images. Its leading dimension is the distance between pixels.
    pub(crate) patches: bool,
    /// The sizes of those images: their number, height, width and channels.
    pub(crate) image_shape: [u64; 4],
    /// The distances between those images, and between their lines.
    pub(crate) image_strides: [u64; 2],
    /// Whether C has an epilogue.
    pub(crate) fused: bool,
    /// The curve in that epilogue.
    pub(crate) curve: Option<Curve>,
}

impl Problem {
    /// The product of matrices with these layouts, or `None` if C is empty. `types` are those of
    /// the inputs and of the output.
    pub fn gemm(
        [input, output]: [ElementType; 2],
        mode: F32Mode,
        [a, b, c]: [Layout; 3],
    ) -> Result<Option<Self>> {
        if (a.cols(), a.rows(), b.cols()) != (b.rows(), c.rows(), c.cols()) {
            let [a, b, c] = [a, b, c].map(|x| format!("{}x{}", x.rows(), x.cols()));
            return Err(Error::invalid(format!(
                "the shapes do not agree: A is {a}, B is {b} and C is {c}"
            )));
        }
        a.check_batch("A", &c)?;
        b.check_batch("B", &c)?;
        let (input, output) = (input.scalar(), output.scalar());
        Ok((!c.is_empty()).then(|| Self {
            math: mode.math(input),
            ..Self::multiply(input, output, [a, b, c])
        }))
    }

    /// The layouts must agree, and C must not be empty.
    pub fn multiply(input: Scalar, output: Scalar, [a, b, c]: [Layout; 3]) -> Self {
        let swapped = match (c.rows(), c.cols()) {
            (_, 1) => false,
            (1, _) => true,
            _ => c.col_major,
        };
        let (a, b, c) = match swapped {
            true => (b.t(), a.t(), c.t()),
            false => (a, b, c),
        };
        let problem = Self {
            operation: Operation::Multiply,
            input,
            output,
            math: Math::Exact,
            m: c.rows() as u64,
            n: c.cols() as u64,
            k: a.cols() as u64,
            batch: c.count as u64,
            a: Storage::new(a),
            b: Storage::new(b.t()),
            c: Storage {
                major: Major::Depth,
                leading: c.strides().0 as u64,
                ..Storage::new(c)
            },
            swapped,
            gathered: false,
            window: [0; 2],
            patches: false,
            image_shape: [0; 4],
            image_strides: [0; 2],
            fused: false,
            curve: None,
        };
        if problem.k == 0 {
            problem.scale()
        } else {
            problem
        }
    }

    /// A convolution with `cols` output pixels in all. The layouts are batches of groups: of the
    /// weights, and of the first input and output images. C must not be empty.
    pub fn convolution(
        types: [ElementType; 2],
        mode: F32Mode,
        [a, b, c]: [Layout; 3],
        window: [usize; 2],
        cols: usize,
    ) -> Self {
        let [input, output] = types.map(ElementType::scalar);
        let image = |layout: Layout, major| Storage {
            major,
            leading: layout.strides().0 as u64,
            ..Storage::new(layout)
        };
        Self {
            operation: Operation::Multiply,
            input,
            output,
            math: mode.math(input),
            m: a.rows() as u64,
            n: cols as u64,
            k: a.cols() as u64,
            batch: c.count as u64,
            a: Storage::new(a),
            b: image(b, Major::Edge),
            c: image(c, Major::Depth),
            swapped: false,
            gathered: true,
            window,
            patches: false,
            image_shape: [0; 4],
            image_strides: [0; 2],
            fused: true,
            curve: None,
        }
    }

    /// A channels-last convolution. The layouts are batches of groups: of the first pixel, of the
    /// weights, and of the output, which must not be empty.
    pub fn patches(
        types: [ElementType; 2],
        mode: F32Mode,
        [a, b, c]: [Layout; 3],
        patches: &Patches,
    ) -> Self {
        let ([image, line, pixel], [height, width]) = (patches.strides, patches.window.size);
        let count = c.rows() / patches.window.pixels();
        Self {
            k: b.rows() as u64,
            m: c.rows() as u64,
            a: Storage {
                major: Major::Depth,
                // A vector may span no two taps, so all of these must be aligned.
                phase: (a.offset | image | line | patches.channels) as u64 % ALIGNMENT,
                leading: pixel as u64,
                ..Storage::new(a)
            },
            b: Storage::new(b.t()),
            gathered: false,
            patches: true,
            image_shape: [count, height, width, patches.channels].map(|size| size as u64),
            image_strides: [image as u64, line as u64],
            ..Self::convolution(types, mode, [a, b, c], [0; 2], c.cols())
        }
    }

    /// Whether it is a layer of a network: its inputs times packed weights.
    pub(crate) fn is_layer(&self) -> bool {
        self.b.padded && !self.swapped
    }

    /// If it is a layer with one group, the pixels that each sum reads. Tuning knows a layer by
    /// this and its shape.
    pub fn taps(&self) -> Option<u64> {
        let has_window = self.patches && self.k.checked_rem(self.a.leading) == Some(0);
        let taps = if has_window {
            self.k / self.a.leading
        } else {
            1
        };
        (self.is_layer() && self.batch == 1).then_some(taps)
    }

    /// Whether an operand is read from a convolution's images.
    pub(crate) fn convolves(&self) -> bool {
        self.gathered || self.patches
    }

    /// The product in buffers of which only these, for the caller's A, B and C, start on a vector.
    ///
    /// Kernels judge C by its offset and strides. A lone C gets an odd step, which is never taken;
    /// a batch has to be solved one product at a time.
    pub(crate) fn in_buffers(mut self, [a, b, c]: [bool; 3]) -> Self {
        let (a, b) = if self.swapped { (b, a) } else { (a, b) };
        self.a.phase |= u64::from(!a);
        self.b.phase |= u64::from(!b);
        self.c.step |= u64::from(!c && self.batch == 1);
        self
    }

    /// The product in which these, of the caller's A and B, are packed weights.
    pub fn padded(mut self, [a, b]: [bool; 2]) -> Self {
        (self.a.padded, self.b.padded) = if self.swapped { (b, a) } else { (a, b) };
        self
    }

    /// The product in which only these, of the caller's A and B, may be read through images.
    pub(crate) fn viewable(mut self, [a, b]: [bool; 2]) -> Self {
        (self.a.viewable, self.b.viewable) = if self.swapped { (b, a) } else { (a, b) };
        self
    }

    /// What is left of a product when alpha is 0.
    pub(crate) fn scale(self) -> Self {
        Self {
            operation: Operation::Scale,
            k: 0,
            a: self.c,
            b: self.c,
            gathered: false,
            window: [0; 2],
            ..self
        }
    }

    /// The same product, multiplied in this way.
    #[must_use]
    pub fn with_math(self, math: Math) -> Self {
        Self { math, ..self }
    }

    /// The transposed product, where C is a column with no gaps and so is also a row.
    pub(crate) fn as_row(&self) -> Option<Self> {
        (self.n == 1 && self.m > 1 && self.c.leading == 1 && !self.convolves()).then(|| Self {
            m: 1,
            n: self.m,
            a: self.b,
            b: self.a,
            c: Storage {
                leading: self.m.next_multiple_of(ALIGNMENT),
                ..self.c
            },
            swapped: !self.swapped,
            ..*self
        })
    }

    /// Which of A and B are stored transposed, as in BLAS for a row-major C.
    pub fn transposes(&self) -> &'static str {
        match (self.a.major, self.b.major) {
            (Major::Depth, Major::Edge) => "nn",
            (Major::Depth, Major::Depth) => "nt",
            (Major::Edge, Major::Edge) => "tn",
            (Major::Edge, Major::Depth) => "tt",
        }
    }
}
