//! A call whose arguments are good, in the library's terms.

use std::ffi::c_void;
use std::fmt;

use anycl_blas::host::{Product, on_copies};
use anycl_blas::{StoredTriangle, TriangularOp, gemm, symm, syrk, trmm_or_trsm};
use anycl_core::{Complex64, Layout, Primitive, Result, Side, TensorMut, TensorRef, Triangle};
use anycl_gemm::Planner;

use crate::arguments::Signature;
use crate::model::Work;

/// Evaluates an expression in which `$t` names the type of a call's elements.
macro_rules! with_type {
    ($call:expr, $t:ident => $body:expr) => {{
        use crate::arguments::Precision;
        match $call.signature.precision {
            Precision::S => with_type!(@ f32, $t, $body),
            Precision::D => with_type!(@ f64, $t, $body),
            Precision::C => with_type!(@ anycl_core::Complex32, $t, $body),
            Precision::Z => with_type!(@ anycl_core::Complex64, $t, $body),
        }
    }};
    (@ $type:ty, $t:ident, $body:expr) => {{
        type $t = $type;
        $body
    }};
}

pub(crate) use with_type;

/// A matrix as the routine sees it, after any transposition.
#[derive(Clone, Copy)]
pub struct Matrix {
    pub start: *mut c_void,
    pub rows: usize,
    pub cols: usize,
    pub leading: usize,
    pub col_major: bool,
    pub conj: bool,
}

impl Matrix {
    /// The elements that lie side by side.
    pub fn length(self) -> usize {
        if self.col_major { self.rows } else { self.cols }
    }

    pub fn t(self) -> Self {
        Self {
            rows: self.cols,
            cols: self.rows,
            col_major: !self.col_major,
            ..self
        }
    }

    /// The address of an element.
    pub fn place<T>(self, row: usize, col: usize) -> *mut T {
        let (line, along) = match self.col_major {
            true => (col, row),
            false => (row, col),
        };
        (self.start.cast::<T>()).wrapping_add(line * self.leading + along)
    }

    fn layout(self) -> Layout {
        let order = if self.col_major {
            Layout::col_major
        } else {
            Layout::row_major
        };
        order(self.rows, self.cols).leading(self.leading)
    }

    fn elements(self) -> f64 {
        self.rows as f64 * self.cols as f64
    }
}

#[derive(Clone, Copy)]
pub enum Operation {
    /// C = alpha·A·B + beta·C. If only half of A is stored, it multiplies from that side.
    Multiply(Option<(Side, StoredTriangle)>),
    /// Half of C = alpha·terms + beta·C.
    Update { half: StoredTriangle, terms: Terms },
    /// C = alpha·C, multiplied by a triangular A or by its inverse.
    Apply(TriangularOp),
}

/// What an update adds to half of C.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Terms {
    /// A·Aᵀ, as in SYRK.
    Square,
    /// A·Bᵀ + B·Aᵀ, as in SYR2K.
    Paired,
    /// A·Bᵀ, as in GEMMTR.
    General,
}

/// Its `unsafe` methods need the matrices to be as BLAS requires, for as long as it lives.
#[derive(Clone, Copy)]
pub struct Call {
    pub signature: &'static Signature,
    pub operation: Operation,
    pub alpha: Complex64,
    /// 0 where the routine has none.
    pub beta: Complex64,
    pub a: Matrix,
    /// Empty where the routine has none.
    pub b: Matrix,
    pub c: Matrix,
}

impl Call {
    /// The terms in an element of the product. With none, A and B are not read.
    pub fn depth(&self) -> usize {
        if self.alpha == Complex64::ZERO {
            0
        } else {
            self.a.cols
        }
    }

    /// Whether the reference returns at once, without even making a Hermitian diagonal real.
    pub fn changes_nothing(&self) -> bool {
        self.c.rows == 0 || self.c.cols == 0 || (self.depth() == 0 && self.beta == Complex64::ONE)
    }

    pub fn is_gemm(&self) -> bool {
        matches!(self.operation, Operation::Multiply(None))
    }

    /// Its real additions and multiplications.
    pub fn flops(&self) -> f64 {
        let per_term = match self.operation {
            Operation::Multiply(_)
            | Operation::Update {
                terms: Terms::Paired,
                ..
            } => 2.0,
            _ => 1.0,
        };
        let parts = if self.signature.precision.is_complex() {
            4.0
        } else {
            1.0
        };
        per_term * parts * self.c.elements() * self.depth() as f64
    }

    /// What it asks of a device.
    pub fn work(&self) -> Work {
        // GEMM's C only comes back. Any other is copied once more in the host's memory.
        let trips = match self.is_gemm() {
            true => 1.0,
            false => 2.0 + f64::from(self.reads_output()),
        };
        let elements = self.a.elements() + self.b.elements() + trips * self.c.elements();
        let solves = matches!(self.operation, Operation::Apply(how) if how.solve);
        Work {
            name: self.signature.name,
            double: self.signature.precision.is_double(),
            flops: self.flops(),
            bytes: elements * with_type!(self, T => size_of::<T>()) as f64,
            solved: if solves { self.a.rows } else { 0 },
        }
    }

    fn reads_output(&self) -> bool {
        self.beta != Complex64::ZERO || matches!(self.operation, Operation::Apply(_))
    }

    /// The stored halves of A and of C.
    fn triangles(&self) -> [Option<Triangle>; 2] {
        match self.operation {
            Operation::Multiply(mirrored) => [mirrored.map(|(_, half)| half.triangle), None],
            Operation::Update { half, .. } => [None, Some(half.triangle)],
            Operation::Apply(how) => [Some(how.triangle), None],
        }
    }

    /// # Safety
    /// See the type. There may be one C at a time.
    unsafe fn tensors<'a>(&self) -> ([TensorRef<'a>; 2], TensorMut<'a>) {
        let element = with_type!(self, T => T::TYPE);
        // SAFETY: as the caller promises, and the leading dimensions are checked.
        unsafe {
            let at = |x: Matrix| TensorRef::at(x.start.cast(), element, x.layout());
            (
                [self.a, self.b].map(|x| at(x).conj_if(x.conj)),
                at(self.c).into_output(),
            )
        }
    }

    fn queue(&self, planner: &Planner, [a, b]: [TensorRef<'_>; 2], c: TensorMut<'_>) -> Result<()> {
        let factors = [self.alpha, self.beta];
        match self.operation {
            Operation::Multiply(None) => gemm(planner, factors, [a, b], c),
            Operation::Multiply(Some(mirrored)) => symm(planner, mirrored, factors, [a, b], c),
            // This writes both halves, so C must be a copy.
            Operation::Update {
                terms: Terms::General,
                ..
            } => gemm(planner, factors, [a, b.t()], c),
            Operation::Update { half, terms } => syrk(
                planner,
                half,
                factors,
                (a, (terms == Terms::Paired).then_some(b)),
                c,
            ),
            Operation::Apply(how) => trmm_or_trsm(planner, how, self.alpha, a, c),
        }
    }

    /// Computes it on the host's threads.
    ///
    /// # Safety
    /// See the type.
    pub unsafe fn natively(&self) -> Result<()> {
        if let Operation::Update {
            half,
            terms: Terms::General,
        } = self.operation
        {
            // SAFETY: as the caller promises.
            return unsafe { self.triangular_product_natively(half) };
        }
        // SAFETY: as the caller promises.
        let (inputs, c) = unsafe { self.tensors() };
        self.queue(&Planner::native(), inputs, c)
    }

    /// Computes it on a device that holds whole copies. A failure leaves C as it was.
    ///
    /// # Safety
    /// See the type. It must have some [`depth`](Self::depth).
    pub unsafe fn on_copies(&self, device: &Planner) -> Result<()> {
        let [of_a, of_c] = self.triangles();
        // SAFETY: as the caller promises.
        let ([a, b], c) = unsafe { self.tensors() };
        let routine = |inputs: [TensorRef<'_>; 2], c: TensorMut<'_>| self.queue(device, inputs, c);
        on_copies(
            device,
            [(a, of_a), (b, None)],
            (c, of_c),
            self.reads_output(),
            routine,
        )
    }

    /// A GEMM, to be computed in panels.
    ///
    /// # Safety
    /// See the type. The matrices must last for `'a`.
    pub unsafe fn product<'a>(&self) -> Result<Product<'a>> {
        // SAFETY: as the caller promises.
        let (inputs, c) = unsafe { self.tensors() };
        Product::new([self.alpha, self.beta], inputs, c)
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { a, c, .. } = self;
        write!(
            f,
            "{} {}x{}x{}",
            self.signature.name, c.rows, c.cols, a.cols
        )
    }
}
