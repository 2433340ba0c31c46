//! Convolution as a product: a row of C for each filter, and a column for each pixel of each image.

use crate::convolution::MAX_SIZE;
use crate::executor::Call;
use crate::raw::Raw;
use crate::stage::{Images, Stage};
use crate::window::Window;
use crate::{
    Backend, Convolution, Element, Error, Layout, Method, Output, OutputStage, Problem, Result,
    View, ViewMut, native,
};

/// Kernels find a pixel with a 32-bit offset.
const MAX_SPAN: usize = u32::MAX as usize;

impl Backend {
    /// Queues a convolution.
    pub fn convolve<T: Element, O: Output<T>>(
        &self,
        method: Method,
        convolution: &Convolution,
        weights: View<'_, T>,
        input: View<'_, T>,
        stage: OutputStage<'_, O>,
        output: ViewMut<'_, O>,
    ) -> Result<()> {
        let views = [weights.raw, input.raw, output.0.raw];
        self.check_convolution(convolution, &views)?;
        views[2].check_apart(&[("the weights", views[0]), ("the input", views[1])])?;
        let stage = stage.check(self, &views[2])?;
        // SAFETY: all is checked. The output is borrowed mutably, so it shares no element with the
        // rest.
        unsafe { self.convolve_raw(method, convolution, views, stage, MAX_SPAN) }
    }

    fn check_convolution(&self, convolution: &Convolution, views: &[Raw<'_>; 3]) -> Result<()> {
        let batch = views[1].layout.count;
        let needs = [
            ("the weights", convolution.weights_layout()?),
            ("the input", convolution.input_layout(batch)?),
            ("the output", convolution.output_layout(batch)?),
        ];
        for (position, (view, (name, needed))) in views.iter().zip(needs).enumerate() {
            self.check_owns(&[(name, view.backend)])?;
            let layout = view.layout;
            let shape = |x: &Layout| (x.rows(), x.cols(), x.count);
            let pixels_apart = position > 0 && layout.cols() > 1 && layout.strides().1 != 1;
            if shape(&layout) != shape(&needed) || (pixels_apart && !layout.is_empty()) {
                return Err(Error::invalid(format!(
                    "the convolution needs {name} to be like {needed}, not {layout}"
                )));
            }
        }
        Ok(())
    }

    /// Runs as many images at a time as lie within `max_span` elements.
    ///
    /// # Safety
    /// The views and the stage must be checked, and the output must be the caller's to write.
    unsafe fn convolve_raw(
        &self,
        method: Method,
        convolution: &Convolution,
        [weights, input, output]: [Raw<'_>; 3],
        stage: Stage<'_>,
        max_span: usize,
    ) -> Result<()> {
        if output.layout.is_empty() {
            return Ok(());
        }
        let [_, height, width] = convolution.output_shape()?;
        let (groups, batch, pixels) = (convolution.groups, output.layout.count, height * width);
        let between = |x: &Layout| if batch > 1 { x.stride } else { 0 };
        let (from, to) = (input.layout, output.layout);
        let span = grouped(&from, 0, groups).item(0).offset(0).end();
        let span = span.expect("it lies in a buffer");
        if let Some(executor) = self.executor().filter(|_| span > max_span) {
            return Err(executor.unsupported("cannot convolve an image of 2^32 elements"));
        }
        let further = max_span.saturating_sub(span).checked_div(between(&from));
        let most = (MAX_SIZE / pixels).min(further.map_or(batch, |x| x.saturating_add(1)));

        for first in (0..batch).step_by(most) {
            let images = most.min(batch - first);
            let a = weights.with(grouped(&weights.layout, 0, groups));
            let b = input.with(grouped(&from, first, groups));
            let c = output.with(grouped(&to, first, groups));
            let mut stage = stage;
            let step = between(&to);
            stage.images = Some(Images { pixels, step });
            for term in stage.terms.iter_mut().flatten() {
                term.at = term.index([first, 0, 0, 0]);
                (term.image, term.step) = (term.step, term.down.wrapping_mul(c.layout.rows()));
            }
            // Images with no pixels are all padding.
            let window = (!from.is_empty()).then(|| Window {
                convolution: *convolution,
                output: [height, width],
                image: between(&from),
                end: span + (images - 1) * between(&from),
            });
            let cols = images * pixels;
            let Some(executor) = self.executor() else {
                // SAFETY: as the caller promises.
                unsafe { native::convolve(a, b, window.as_ref(), &stage, c, cols) };
                continue;
            };
            let types = [a.domain.scalar, c.domain.scalar];
            let layouts = [a.layout, b.layout, c.layout];
            let kernel = convolution.kernel;
            let mut problem = Problem::convolution(types, method.mode, layouts, kernel, cols);
            problem = problem.in_buffers([a.has_aligned_buffer(), true, true]);
            problem = problem.padded([a.padded, false]);
            if window.is_none() {
                problem = problem.scale();
            }
            let mut operands = [a.operand(), b.operand(), c.operand()];
            (operands[1].end, operands[2].end) = (input.operand().end, output.operand().end);
            let call = Call {
                stage: Some(&stage),
                window: window.as_ref(),
                ..Call::new(operands, 1.0, 0.0)
            };
            // SAFETY: the problem, the window and the stage were made from these views.
            unsafe { executor.run(&problem, method.pinned, &call) }?;
        }
        Ok(())
    }
}

/// One matrix of a batch, as a batch of equal groups of its rows.
fn grouped(layout: &Layout, item: usize, groups: usize) -> Layout {
    let (matrix, rows) = (layout.item(item), layout.rows() / groups);
    let step = rows.wrapping_mul(layout.strides().0);
    matrix.block(0..rows, 0..layout.cols()).batch(groups, step)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_batch_that_is_cut_in_pieces_gives_the_same_values() {
        let backend = Backend::native();
        let convolution = Convolution::new([4, 5, 3], 6, [2, 2]).groups(2);
        let numbers = Vec::from_iter((0..500).map(|at| (at * at % 13) as f32));
        let numbers = backend.upload(&numbers).unwrap();
        let view = |layout: Result<Layout>| numbers.view(layout.unwrap()).unwrap();
        let layout = convolution.output_layout(5).unwrap();
        let stage = OutputStage::new().residual(view(Ok(layout)));
        let [whole, cut] = [MAX_SPAN, 100].map(|max_span| {
            let mut output = backend.zeros::<f32>(240).unwrap();
            let views = [
                view(convolution.weights_layout()).raw,
                view(convolution.input_layout(5)).raw,
                output.view_mut(layout).unwrap().0.raw,
            ];
            let stage = stage.check(&backend, &views[2]).unwrap();
            // SAFETY: the views are the convolution's own layouts, and the output is new.
            unsafe {
                backend.convolve_raw(Method::default(), &convolution, views, stage, max_span)
            }
            .unwrap();
            output.to_vec().unwrap()
        });
        assert!(whole == cut && whole.iter().all(|&x| x > 0.0));
    }
}
