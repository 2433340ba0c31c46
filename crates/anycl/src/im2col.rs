//! im2col and col2im.

use crate::{Convolution, Engine, Field, Result, View, ViewMut};

/// A convolution's patches as the columns of a matrix. Its filters and groups play no part here.
impl Engine {
    /// Queues a copy of each patch of a batch of images to a column, with zeros for the padding.
    ///
    /// The views have the shapes of [`Convolution::input_layout`] and
    /// [`Convolution::columns_layout`], in any layouts. The weights times the columns are the
    /// convolution's output.
    ///
    /// ```
    /// let engine = anycl::Engine::best()?;
    /// let pairs = anycl::Convolution::new([1, 1, 3], 1, [1, 2]).padding([0, 1]);
    /// let mut image = engine.matrix(1, 3, &[1.0f32, 2.0, 3.0])?;
    /// let mut columns = engine.zeros(2, 4)?;
    /// engine.im2col(&pairs, image.view(), columns.view_mut())?;
    /// assert_eq!(columns.to_vec()?, [0.0, 1.0, 2.0, 3.0, 1.0, 2.0, 3.0, 0.0]);
    /// engine.col2im(&pairs, columns.view(), 0.0, image.view_mut())?;
    /// assert_eq!(image.to_vec()?, [2.0, 4.0, 6.0]);
    /// # Ok::<(), anycl::Error>(())
    /// ```
    pub fn im2col<T: Field>(
        &self,
        convolution: &Convolution,
        image: View<'_, T>,
        columns: ViewMut<'_, T>,
    ) -> Result<()> {
        anycl_nn::im2col(&self.planner, convolution, image.into(), columns.into())
    }

    /// Queues the reverse of [`im2col`](Self::im2col): each pixel becomes beta times itself, plus
    /// all the elements of `columns` that im2col would copy it to.
    ///
    /// When beta is 0, the image is not read. The same call on the same device gives the same bits.
    pub fn col2im<T: Field>(
        &self,
        convolution: &Convolution,
        columns: View<'_, T>,
        beta: T::Factor,
        image: ViewMut<'_, T>,
    ) -> Result<()> {
        let (columns, beta) = (columns.into(), anycl_core::widen(beta));
        anycl_nn::col2im(&self.planner, convolution, columns, beta, image.into())
    }
}
