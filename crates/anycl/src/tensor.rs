//! Tensors, and the product that returns its result.

use anycl_core::Complex64;

use crate::{ElementType, Engine, Error, Field, Matrix, Primitive, Result, Tensor};

/// What [`Engine::matmul`] multiplies: a [`Tensor`] or a [`Matrix`].
pub trait Matmul: Sized {
    #[doc(hidden)]
    fn matmul(engine: &Engine, a: &Self, b: &Self) -> Result<Self>;
}

impl Matmul for Tensor {
    fn matmul(engine: &Engine, a: &Self, b: &Self) -> Result<Self> {
        anycl_blas::matmul(&engine.planner, a, b)
    }
}

impl<T: Field> Matmul for Matrix<T> {
    fn matmul(engine: &Engine, a: &Self, b: &Self) -> Result<Self> {
        if a.cols() != b.rows() {
            let [a, b] = [a, b].map(|x| format!("{}x{}", x.rows(), x.cols()));
            return Err(Error::invalid(format!(
                "the shapes do not agree: A is {a} and B is {b}"
            )));
        }
        let len = a.rows().saturating_mul(b.cols());
        let mut c = Self::from_buffer(engine.planner.unwritten(len)?, a.rows(), b.cols())?;
        let factors = [Complex64::ONE, Complex64::ZERO];
        let inputs = [a.view().into(), b.view().into()];
        anycl_blas::gemm(&engine.planner, factors, inputs, c.view_mut().into())?;
        Ok(c)
    }
}

impl Engine {
    /// A tensor of this shape that holds `values`, in row-major order.
    pub fn tensor<T: Primitive>(&self, shape: &[usize], values: &[T]) -> Result<Tensor> {
        let mut tensor = self.planner.unwritten_tensor(T::TYPE, shape)?;
        tensor.write(values)?;
        Ok(tensor)
    }

    /// A tensor of zeros.
    pub fn zero_tensor(&self, element: ElementType, shape: &[usize]) -> Result<Tensor> {
        self.planner.zero_tensor(element, shape)
    }

    /// Queues the product of two matrices or two tensors of one floating-point type, and returns it.
    ///
    /// Tensors follow NumPy's `matmul`. Their last two axes are matrices, and any others are batch
    /// axes, which are broadcast against each other. An A of one axis is a row, such a B is a
    /// column, and the result lacks that axis.
    ///
    /// ```
    /// let engine = anycl::Engine::best()?;
    /// let a = engine.tensor(&[2, 1, 2], &[1.0f32, 2.0, 3.0, 4.0])?;
    /// let b = engine.tensor(&[2, 2], &[1.0f32, 1.0, 0.0, 1.0])?;
    /// let c = engine.matmul(&a, &b.t())?;
    /// assert_eq!(c.shape(), [2, 1, 2]);
    /// assert_eq!(c.to_vec::<f32>()?, [3.0, 2.0, 7.0, 4.0]);
    /// # Ok::<(), anycl::Error>(())
    /// ```
    pub fn matmul<M: Matmul>(&self, a: &M, b: &M) -> Result<M> {
        M::matmul(self, a, b)
    }
}
