//! Conversions to and from the arrays of other crates, each behind the feature of its name.

use crate::{Engine, Field, Matrix, Result};

/// A matrix of another crate, in any order and with any strides. See [`Engine::matrix_from`].
pub trait HostMatrix<T> {
    /// The rows and the columns.
    fn sides(&self) -> (usize, usize);

    /// One element.
    fn element(&self, row: usize, col: usize) -> T;
}

impl Engine {
    /// A copy of a matrix of `ndarray`, `nalgebra` or `faer`, or of a view of one.
    pub fn matrix_from<T: Field>(&self, source: &impl HostMatrix<T>) -> Result<Matrix<T>> {
        // A source in column order is read in tiles that stay in the cache.
        const TILE: usize = 32;
        let (rows, cols) = source.sides();
        let mut values = anycl_core::host_zeros(rows.saturating_mul(cols))?;
        for band in anycl_core::cut(0..if cols == 0 { 0 } else { rows }, TILE) {
            for tile in anycl_core::cut(0..cols, TILE) {
                for row in band.clone() {
                    (tile.clone())
                        .for_each(|col| values[row * cols + col] = source.element(row, col));
                }
            }
        }
        self.matrix(rows, cols, &values)
    }
}

#[cfg(feature = "ndarray")]
pub use with_ndarray::ToNdarray;

#[cfg(feature = "ndarray")]
mod with_ndarray {
    use ndarray::{Array2, ArrayBase, ArrayD, ArrayRef, Data, Dimension, Ix2};

    use super::*;
    use crate::{Primitive, Tensor};

    const FITS: &str = "the shape has as many elements as were read";

    impl<T: Copy, S: Data<Elem = T>> HostMatrix<T> for ArrayBase<S, Ix2> {
        fn sides(&self) -> (usize, usize) {
            self.dim()
        }

        fn element(&self, row: usize, col: usize) -> T {
            self[[row, col]]
        }
    }

    impl Engine {
        /// A copy of an array of `ndarray`, or of a view of one, with any order and strides.
        pub fn tensor_from<T: Primitive, D: Dimension>(
            &self,
            source: &ArrayRef<T, D>,
        ) -> Result<Tensor> {
            let in_order = source.as_standard_layout();
            self.tensor(
                source.shape(),
                in_order.as_slice().expect("it is in row-major order"),
            )
        }
    }

    impl<T: Field> Matrix<T> {
        /// A copy for `ndarray`, once all queued work is done.
        pub fn to_ndarray(&self) -> Result<Array2<T>> {
            Ok(Array2::from_shape_vec((self.rows(), self.cols()), self.to_vec()?).expect(FITS))
        }
    }

    /// Gives a [`Tensor`] a conversion to `ndarray`.
    pub trait ToNdarray {
        /// A copy of the elements, once all queued work is done. `T` must be their type.
        fn to_ndarray<T: Primitive>(&self) -> Result<ArrayD<T>>;
    }

    impl ToNdarray for Tensor {
        fn to_ndarray<T: Primitive>(&self) -> Result<ArrayD<T>> {
            Ok(ArrayD::from_shape_vec(self.shape(), self.to_vec()?).expect(FITS))
        }
    }
}

#[cfg(feature = "nalgebra")]
mod with_nalgebra {
    use nalgebra::{DMatrix, Dim, RawStorage};

    use super::*;

    impl<T: Copy, R: Dim, C: Dim, S: RawStorage<T, R, C>> HostMatrix<T>
        for nalgebra::Matrix<T, R, C, S>
    {
        fn sides(&self) -> (usize, usize) {
            self.shape()
        }

        fn element(&self, row: usize, col: usize) -> T {
            self[(row, col)]
        }
    }

    impl<T: Field> Matrix<T> {
        /// A copy for `nalgebra`, once all queued work is done.
        pub fn to_nalgebra(&self) -> Result<DMatrix<T>> {
            Ok(DMatrix::from_row_slice(
                self.rows(),
                self.cols(),
                &self.buffer().map()?,
            ))
        }
    }
}

#[cfg(feature = "faer")]
mod with_faer {
    use faer::{Mat, MatMut, MatRef};

    use super::*;

    macro_rules! matrices {
        ($($type:ty),*) => {$(
            impl<T: Copy> HostMatrix<T> for $type {
                fn sides(&self) -> (usize, usize) {
                    (self.nrows(), self.ncols())
                }

                fn element(&self, row: usize, col: usize) -> T {
                    self[(row, col)]
                }
            }
        )*};
    }

    matrices!(Mat<T>, MatRef<'_, T>, MatMut<'_, T>);

    impl<T: Field> Matrix<T> {
        /// A copy for `faer`, once all queued work is done.
        pub fn to_faer(&self) -> Result<Mat<T>> {
            let (values, cols) = (self.buffer().map()?, self.cols());
            Ok(Mat::from_fn(self.rows(), cols, |row, col| {
                values[row * cols + col]
            }))
        }
    }
}
