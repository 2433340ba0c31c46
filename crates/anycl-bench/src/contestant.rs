//! What anycl and its peers have in common while they are timed.

use anycl::{Element, ElementType, F32Mode};

use crate::error::Result;
use crate::{Arithmetic, Data, Error, HostMatrix, Reference, Shape, Transposes};

/// A library that holds its own A, B and C, where it computes.
pub(crate) trait Contestant {
    /// Computes C = A·B and waits for it. This call is what gets timed.
    fn multiply(&mut self, transposes: Transposes) -> Result<()>;

    fn write_c(&mut self, bytes: &[u8]) -> Result<()>;

    fn read_c(&mut self, bytes: &mut [u8]) -> Result<()>;

    /// The accuracy that the library promises.
    fn arithmetic(&self, element: ElementType) -> Arithmetic {
        Arithmetic::new(element, element, F32Mode::Exact)
    }
}

/// Random A and B. Each transpose reads the same storage in another way, so they are drawn and
/// uploaded once per shape.
pub(crate) struct Operands<T> {
    pub shape: Shape,
    pub a: Vec<T>,
    pub b: Vec<T>,
    pub c_len: usize,
}

/// [`Operands`] as a C library takes them. `a` and `b` are aligned for `element`.
#[derive(Clone, Copy)]
pub(crate) struct RawOperands<'a> {
    pub element: ElementType,
    pub shape: Shape,
    pub a: &'a [u8],
    pub b: &'a [u8],
    pub c_size: usize,
}

impl<T: Element> Operands<T> {
    pub fn random(shape: Shape, data: Data, seed: u64) -> Result<Self> {
        let lengths = shape.lengths(size_of::<T>());
        let [a_len, b_len, c_len] = lengths.ok_or(Error::TooLarge(shape))?;
        let (mut a, mut b) = (zeros(a_len, shape)?, zeros(b_len, shape)?);
        data.fill(&mut a, 2 * seed);
        data.fill(&mut b, 2 * seed + 1);
        Ok(Self { shape, a, b, c_len })
    }

    /// Host memory to read results into.
    pub fn blank_c(&self) -> Result<Vec<T>> {
        zeros(self.c_len, self.shape)
    }

    pub fn raw(&self) -> RawOperands<'_> {
        RawOperands {
            element: T::TYPE,
            shape: self.shape,
            a: bytemuck::cast_slice(&self.a),
            b: bytemuck::cast_slice(&self.b),
            c_size: self.c_len * size_of::<T>(),
        }
    }

    pub fn reference(&self, transposes: Transposes) -> Reference<'_, T> {
        let Shape { m, n, k } = self.shape;
        let a = HostMatrix::new(&self.a, m, k, transposes.a);
        let b = HostMatrix::new(&self.b, k, n, transposes.b);
        Reference::new(a, b, 1.0)
    }
}

pub(crate) fn zeros<T: Element>(len: usize, shape: Shape) -> Result<Vec<T>> {
    bytemuck::try_zeroed_vec(len).map_err(|()| Error::TooLarge(shape))
}

/// Verifies the contestant's C, read through `host_c`, and gives its relative error.
pub(crate) fn verify<T: Element>(
    contestant: &mut dyn Contestant,
    reference: &Reference<'_, T>,
    host_c: &mut [T],
) -> Result<f64> {
    contestant.read_c(bytemuck::cast_slice_mut(host_c))?;
    let verdict = reference.verify(host_c, contestant.arithmetic(T::TYPE));
    match verdict.mismatch {
        Some(mismatch) => Err(mismatch.into()),
        None => Ok(verdict.relative_error),
    }
}
