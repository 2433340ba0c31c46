//! BLAS on tensors with any strides, which may overlap.
//!
//! `blas.py` has checked the operands' types and their numbers of axes.

use anycl::{BandLayout, Diagonal, Error, PackedLayout, Result, Side, Triangle};
use anycl_blas::{self as routines, Elementwise, Extreme, Reduction};
use anycl_blas::{StoredTriangle, Symmetry, TriangularOp};
use anycl_core::layout::overlap;
use anycl_core::{Complex64, Lines, TensorMut, TensorRef, VectorRef};
use pyo3::prelude::*;

use crate::call::call;
use crate::engine::Engine;
use crate::tensor::{Tensor, as_vector, assign, copy, may_overlap};

/// The bits of a call's flags, as in `blas.py`.
const LOWER: u8 = 1;
const UNIT: u8 = 2;
const RIGHT: u8 = 4;
const HERMITIAN: u8 = 8;
/// The first input, or the second, is read as its conjugate.
const CONJUGATE: [u8; 2] = [16, 32];
/// The first matrix of level 2, which has one axis, is a triangle that is packed row after row.
const PACKED: u8 = 64;

/// Queues a routine. `band` gives the diagonals below and above the main one, if A holds only those.
#[pyfunction]
#[expect(clippy::too_many_arguments, reason = "they serve every routine")]
pub fn blas(
    py: Python<'_>,
    engine: &Engine,
    routine: &str,
    factors: Vec<Complex64>,
    inputs: Vec<Py<Tensor>>,
    outputs: Vec<Py<Tensor>>,
    flags: u8,
    band: Option<[usize; 2]>,
) -> PyResult<()> {
    let engine = &*engine.0;
    call(py, || {
        let targets = Vec::from_iter(outputs.iter().map(|it| &*it.get().0));
        for (at, target) in targets.iter().enumerate() {
            if targets[..at].iter().any(|it| outputs_overlap(it, target)) {
                return Err(Error::invalid(format!("the outputs of {routine} overlap")));
            }
        }
        // An operand that BLAS cannot take as it lies goes through a copy.
        let staged = |tensor: &anycl::Tensor, is_apart: bool| {
            let must_be_dense = flags & PACKED != 0 || band.is_some();
            match is_apart && is_operand(tensor) && (!must_be_dense || tensor.is_contiguous()) {
                true => Ok(None),
                false => copy(engine, tensor).map(Some),
            }
        };
        let mut operands = Vec::with_capacity(inputs.len() + targets.len());
        for input in inputs.iter().map(|it| &*it.get().0) {
            let is_apart = !targets.iter().any(|target| may_overlap(target, input));
            operands.push((input, staged(input, is_apart)?));
        }
        for &target in &targets {
            operands.push((target, staged(target, true)?));
        }
        let tensors = (operands.iter()).map(|(given, copy)| copy.as_ref().unwrap_or(given));
        let tensors = tensors.collect();
        let call = Call {
            tensors,
            flags,
            band,
        };
        // SAFETY: the outputs have no element twice, or in common with another operand. As with
        // NumPy's arrays, users keep their threads apart.
        unsafe { call.run(engine, routine, &factors) }?;
        (operands[inputs.len()..].iter())
            .filter_map(|(target, copy)| Some((target, copy.as_ref()?)))
            .try_for_each(|(target, copy)| assign(engine, target, copy))
    })
}

/// Only vectors come in pairs of outputs. One that runs backwards has the same elements turned round.
fn outputs_overlap(x: &anycl::Tensor, y: &anycl::Tensor) -> bool {
    let forwards = |vector: &anycl::Tensor| match vector.strides()[..] {
        [..0] => vector.step(0, -1).expect("it has an axis"),
        _ => vector.clone(),
    };
    may_overlap(&forwards(x), &forwards(y))
}

/// Whether BLAS can describe it, with no element twice.
fn is_operand(tensor: &anycl::Tensor) -> bool {
    match tensor.rank() {
        0 | 1 => as_vector(tensor).is_some(),
        _ => (tensor.layout().as_matrices()).is_some_and(|it| overlap::check_output(&it).is_ok()),
    }
}

/// The operands of a routine, each of which [BLAS can describe](is_operand): inputs, then outputs.
struct Call<'a> {
    tensors: Vec<&'a anycl::Tensor>,
    flags: u8,
    band: Option<[usize; 2]>,
}

impl<'a> Call<'a> {
    fn has(&self, flag: u8) -> bool {
        self.flags & flag != 0
    }

    fn triangle(&self) -> Triangle {
        [Triangle::Upper, Triangle::Lower][usize::from(self.has(LOWER))]
    }

    fn vector(&self, at: usize) -> VectorRef<'a> {
        let tensor = self.tensors[at];
        let vector = (tensor.borrow()).with(as_vector(tensor).expect("it is a vector"));
        vector.conj_if(CONJUGATE.get(at).is_some_and(|&flag| self.has(flag)))
    }

    fn matrix(&self, at: usize) -> TensorRef<'a> {
        let tensor = self.tensors[at];
        (tensor.borrow()).with(tensor.layout().as_matrices().expect("it is a matrix"))
    }

    /// A dense, banded or packed matrix, with a column for each element of the vector `x`.
    fn lines(&self, at: usize, x: usize) -> Result<TensorRef<'a, Lines>> {
        let (tensor, cols) = (self.tensors[at], self.tensors[x].len());
        let (shape, offset) = (tensor.shape(), tensor.layout().offset);
        let refuse = |why: String| Err(Error::invalid(format!("A has the shape {shape:?}, {why}")));
        if self.has(PACKED) {
            let len = cols.saturating_mul(cols + 1) / 2;
            if tensor.len() != len {
                return refuse(format!(
                    "but a packed triangle of side {cols} has {len} elements"
                ));
            }
            let packed = PackedLayout::row_major(cols, self.triangle()).offset(offset);
            return Ok(tensor.borrow().with(packed).lines());
        }
        let Some([below, above]) = self.band else {
            return Ok(self.matrix(at).lines());
        };
        let diagonals = below.saturating_add(above).saturating_add(1);
        if shape[1] != diagonals {
            return refuse(format!(
                "but needs a column for each of {diagonals} diagonals"
            ));
        }
        let band = BandLayout::row_major(shape[0], cols, below, above).offset(offset);
        Ok(tensor.borrow().with(band).lines())
    }

    /// # Safety
    /// The routine's outputs must be the caller's to write, and overlap no other operand.
    #[rustfmt::skip]
    unsafe fn run(&self, engine: &anycl::Engine, routine: &str, factors: &[Complex64]) -> Result<()> {
        /// # Safety
        /// As for `run`.
        unsafe fn out<L>(tensor: TensorRef<'_, L>) -> TensorMut<'_, L> {
            // SAFETY: as the caller promises.
            unsafe { tensor.into_output() }
        }
        use routines::{elementwise, gemm, gemv, givens, rank_update, reduce, search, symm, syrk};
        let on = engine.planner();
        let (v, m) = (|at| self.vector(at), |at| self.matrix(at));
        let factor = |at: usize| factors.get(at).copied().unwrap_or_default();
        let (alpha, both) = (factor(0), [factor(0), factor(1)]);
        let (triangle, hermitian) = (self.triangle(), self.has(HERMITIAN));
        let diagonal = if self.has(UNIT) { Diagonal::Unit } else { Diagonal::NonUnit };
        let side = if self.has(RIGHT) { Side::Right } else { Side::Left };
        let symmetry = if hermitian { Symmetry::Hermitian } else { Symmetry::Symmetric };
        let (half, stored) = (Some((symmetry, triangle)), StoredTriangle { triangle, hermitian });
        let triangular = |solve| TriangularOp { solve, side, triangle, diagonal };
        // SAFETY: only outputs are given to `out`.
        unsafe {
            match routine {
                "swap" => elementwise(on, Elementwise::Swap, factors, &[], [out(v(0)), out(v(1))]),
                "rot" => elementwise(on, Elementwise::Rot, factors, &[], [out(v(0)), out(v(1))]),
                "rotm" => elementwise(on, Elementwise::Rotm, factors, &[v(0)], [out(v(1)), out(v(2))]),
                "scal" => elementwise(on, Elementwise::Scal, factors, &[], [out(v(0))]),
                "scal_real" => elementwise(on, Elementwise::ScalReal, factors, &[], [out(v(0))]),
                "axpy" => elementwise(on, Elementwise::Axpy, factors, &[v(0)], [out(v(1))]),
                "dot" => reduce(on, Reduction::Dot, &[v(0), v(1)], out(v(2))),
                "nrm2" => reduce(on, Reduction::Nrm2, &[v(0)], out(v(1))),
                "asum" => reduce(on, Reduction::Asum, &[v(0)], out(v(1))),
                "iamax" => search(on, Extreme::Amax, false, v(0), out(v(1))),
                "rotg" => givens(on, [0, 1, 2, 3].map(|at| out(v(at))), None),
                "rotmg" => givens(on, [0, 1, 2, 3].map(|at| out(v(at))), Some(out(v(4)))),
                "gemv" => gemv(on, None, both, self.lines(0, 1)?, v(1), out(v(2))),
                "symv" => gemv(on, half, both, self.lines(0, 1)?, v(1), out(v(2))),
                "trmv" => routines::trmv(on, (triangle, diagonal), self.lines(0, 1)?, out(v(1))),
                "trsv" => routines::trsv(on, (triangle, diagonal), self.lines(0, 1)?, out(v(1))),
                "ger" => rank_update(on, None, alpha, (v(0), Some(v(1))), out(self.lines(2, 1)?)),
                "syr" => rank_update(on, half, alpha, (v(0), None), out(self.lines(1, 0)?)),
                "syr2" => rank_update(on, half, alpha, (v(0), Some(v(1))), out(self.lines(2, 0)?)),
                "gemm" => gemm(on, both, [m(0), m(1)], out(m(2))),
                "symm" => symm(on, (side, stored), both, [m(0), m(1)], out(m(2))),
                "syrk" => syrk(on, stored, both, (m(0), None), out(m(1))),
                "syr2k" => syrk(on, stored, both, (m(0), Some(m(1))), out(m(2))),
                "trmm" => routines::trmm_or_trsm(on, triangular(false), alpha, m(0), out(m(1))),
                "trsm" => routines::trmm_or_trsm(on, triangular(true), alpha, m(0), out(m(1))),
                _ => Err(Error::invalid(format!("BLAS has no routine {routine}"))),
            }
        }
    }
}
