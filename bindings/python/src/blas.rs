//! BLAS on tensors with any strides, which may overlap.

use anycl::{BandLayout, Diagonal, ElementType, Error, PackedLayout, Result, Side, Triangle};
use anycl_blas::{self as routines, Elementwise, Extreme, Reduction};
use anycl_blas::{StoredTriangle, Symmetry, TriangularOp};
use anycl_core::layout::overlap;
use anycl_core::{Complex64, Lines, TensorMut, TensorRef, VectorRef};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::{PyFloat, PyList, PyTuple};

use crate::call::call;
use crate::engine::Engine;
use crate::host::{name_of, named};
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

/// What it costs to pass over one element, as in `_device.py`.
const PER_ELEMENT: f64 = 32.0;

/// A call whose operands have the types and the numbers of axes that its routine needs.
#[pyclass(frozen, module = "anycl._native")]
pub struct BlasCall {
    routine: PyBackedStr,
    factors: Vec<Complex64>,
    operands: Vec<Py<Tensor>>,
    inputs: usize,
    flags: u8,
    band: Option<[usize; 2]>,
    /// An estimate of its multiplications.
    #[pyo3(get)]
    work: u64,
}

#[pymethods]
impl BlasCall {
    /// The first `inputs` operands are inputs, and the rest outputs. `kinds` has a letter for each:
    /// `s` for a scalar, `v` for a vector, `m` for a matrix, `p` for one that may be packed, and `b`
    /// for one that may be a batch. All have the first output's type, unless `types` lists theirs.
    /// `band` gives the diagonals below and above the main one, if A holds only those.
    #[new]
    #[expect(clippy::too_many_arguments, reason = "they serve every routine")]
    fn new(
        routine: PyBackedStr,
        kinds: &str,
        factors: &Bound<'_, PyTuple>,
        operands: &Bound<'_, PyList>,
        inputs: usize,
        mut flags: u8,
        band: Option<[usize; 2]>,
        types: Option<Vec<PyBackedStr>>,
    ) -> PyResult<Self> {
        let operands = operands
            .iter()
            .map(|it| Ok(it.cast_into::<Tensor>()?.unbind()));
        let operands = operands.collect::<PyResult<Vec<_>>>()?;
        let type_of = |at: usize| match &types {
            Some(types) => named(&types[at]),
            None => Ok(operands[inputs].get().0.element_type()),
        };
        let element = type_of(0)?;
        if !element.is_float() {
            return Err(PyTypeError::new_err(format!(
                "{routine} computes in floats and complex numbers, not in {}",
                name_of(element)
            )));
        }
        let factors = factors.iter().map(|it| factor(&it, element.is_complex()));
        let (factors, mut elements) = (factors.collect::<PyResult<_>>()?, 0.0);
        for (at, (operand, kind)) in operands.iter().zip(kinds.bytes()).enumerate() {
            let tensor = &*operand.get().0;
            check(&routine, tensor, kind, type_of(at)?)?;
            if kind == b'p' && tensor.rank() == 1 {
                flags |= PACKED;
            }
            elements += tensor.len() as f64;
        }
        if flags & PACKED != 0 && band.is_some() {
            let why = format!("{routine} needs a band with 2 axes");
            return Err(PyValueError::new_err(why));
        }
        // No product has more terms than three square matrices of these elements give.
        let work = match kinds.starts_with('b') {
            true => elements / 3.0 * (elements / 3.0).sqrt(),
            false => elements * PER_ELEMENT,
        };
        Ok(Self {
            routine,
            factors,
            operands,
            inputs,
            flags,
            band,
            work: work as u64,
        })
    }

    /// Queues it.
    fn run(&self, py: Python<'_>, engine: &Engine) -> PyResult<()> {
        call(py, || self.queue(&engine.0))
    }
}

/// Python's floats are the usual factors, and its general conversion to a complex number is slow.
fn factor(given: &Bound<'_, PyAny>, may_be_complex: bool) -> PyResult<Complex64> {
    let value: Complex64 = match given.cast::<PyFloat>() {
        Ok(real) => real.value().into(),
        Err(_) => given.extract()?,
    };
    match may_be_complex || value.im == 0.0 {
        true => Ok(value),
        false => Err(PyTypeError::new_err(format!(
            "the factor must be real, not {given}"
        ))),
    }
}

fn check(routine: &str, tensor: &anycl::Tensor, kind: u8, element: ElementType) -> PyResult<()> {
    if tensor.element_type() != element {
        let [wanted, found] = [element, tensor.element_type()].map(name_of);
        let why = format!("{routine} needs an operand of {wanted}, not of {found}");
        return Err(PyTypeError::new_err(why));
    }
    let (ranks, text) = match kind {
        b's' => (0..=0, "0"),
        b'v' => (1..=1, "1"),
        b'm' => (2..=2, "2"),
        b'p' => (1..=2, "1 or 2"),
        _ => (2..=3, "2 or 3"),
    };
    match ranks.contains(&tensor.rank()) {
        true => Ok(()),
        false => Err(PyValueError::new_err(format!(
            "{routine} needs an operand with {text} axes, not of the shape {:?}",
            tensor.shape()
        ))),
    }
}

impl BlasCall {
    fn queue(&self, engine: &anycl::Engine) -> Result<()> {
        let (routine, flags, band) = (&*self.routine, self.flags, self.band);
        let (inputs, outputs) = self.operands.split_at(self.inputs);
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
        unsafe { call.run(engine, routine, &self.factors) }?;
        (operands[inputs.len()..].iter())
            .filter_map(|(target, copy)| Some((target, copy.as_ref()?)))
            .try_for_each(|(target, copy)| assign(engine, target, copy))
    }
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
