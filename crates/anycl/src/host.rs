//! Products of matrices in the host's memory.

use anycl_blas::host::Product;
use anycl_core::{TensorMut, TensorRef, widen};

use crate::{Element, Engine, Field, Holds, Layout, Output, Plan, Result};

impl Engine {
    /// Computes C = alpha·A·B + beta·C as [`gemm`](Self::gemm) does, for matrices in slices, and
    /// waits for it. They may be larger than the device's memory.
    ///
    /// They go to the device in panels, while it works on those before. The engine keeps the
    /// buffers for its next such call: at most three eighths of the device's memory. If the device
    /// fails, C may be partly written.
    ///
    /// ```
    /// use anycl::{Engine, Layout};
    ///
    /// let (a, b, mut c) = ([1.0f32, 2.0, 3.0, 4.0], [1.0f32, 1.0], [0.0f32; 2]);
    /// let (square, column) = (Layout::row_major(2, 2), Layout::row_major(2, 1));
    /// Engine::best()?.gemm_host(1.0, (&a, square.t()), (&b, column), 0.0, (&mut c, column))?;
    /// assert_eq!(c, [4.0, 6.0]);
    /// # Ok::<(), anycl::Error>(())
    /// ```
    pub fn gemm_host<T: Field, O: Holds<T>>(
        &self,
        alpha: T::Factor,
        a: (&[T], Layout),
        b: (&[T], Layout),
        beta: T::Factor,
        c: (&mut [O], Layout),
    ) -> Result<()> {
        product(alpha, [a, b], beta, c)?.run(&self.planner)
    }

    /// For `anycl gemm` alone, and it may change in any release: gets the kernels of
    /// [`gemm_host`](Self::gemm_host) ready, and gives the plan and shape of its first step.
    #[doc(hidden)]
    pub fn plan_host<T: Element, O: Output<T>>(
        &self,
        alpha: T::Factor,
        a: (&[T], Layout),
        b: (&[T], Layout),
        beta: T::Factor,
        c: (&mut [O], Layout),
    ) -> Result<(Plan, Option<[usize; 3]>)> {
        let product = product(alpha, [a, b], beta, c)?;
        let (summary, step) = product.prepare(&self.planner)?;
        Ok((Plan(summary), step))
    }
}

fn product<'a, T: Field, O: Holds<T>>(
    alpha: T::Factor,
    [a, b]: [(&'a [T], Layout); 2],
    beta: T::Factor,
    c: (&'a mut [O], Layout),
) -> Result<Product<'a>> {
    let [a, b] = [a, b].map(|(values, layout)| TensorRef::in_slice(values, layout));
    let (inputs, c) = ([a?, b?], TensorMut::in_slice(c.0, c.1)?);
    Product::new([alpha, beta].map(widen), inputs, c)
}
