//! Gives each operator its operands in the layouts and types that it takes.

use anycl_core::{Axis, ElementType, Result, Style, TensorLayout};
use anycl_graph::Array;
use anycl_nn::operators::{
    Attention, Dense, MAX_SPAN, Operator, Packing, Rows, Slide, Stencil, StencilOp, Widen, batches,
    is_aligned,
};

use super::placing::{Order, channels_last, dense, order_of, row_major};
use super::{Home, Scheduler, Slot};
use crate::code::{Id, Layer};
use crate::constant::Constant;

/// How a layer's tensors are seen as images, by image, line, pixel and channel.
#[derive(Clone, Copy)]
struct Images {
    is_convolution: bool,
    rank: usize,
}

impl Images {
    /// The order in which a tensor can always be seen so.
    fn order(self) -> Order {
        if self.is_convolution {
            channels_last(self.rank)
        } else {
            (0..self.rank).collect()
        }
    }

    fn view(self, layout: &TensorLayout) -> Option<TensorLayout> {
        let mut images = layout.permuted(&self.order());
        let channels = images.axes[self.rank - 1];
        match (self.is_convolution, self.rank) {
            (false, _) => {
                images = images.reshaped(&[1, 1, images.len() / channels.size, channels.size])?
            }
            (true, 3) => images.axes.insert(1, Axis::ONE),
            (true, _) => {}
        }
        let is_forwards = images.axes.iter().all(|axis| axis.stride >= 0);
        (is_forwards && is_aligned(&images, 1)).then_some(images)
    }

    /// Whether its pixels are evenly spaced, and as well aligned as its channels allow.
    fn is_even(self, layout: &TensorLayout) -> bool {
        self.view(layout).is_some_and(|images| {
            let channels = images.axes[3].size;
            let pixels = images.reshaped(&[images.len() / channels, channels]);
            let is_matrix = pixels
                .and_then(|it| it.as_matrices())
                .is_some_and(|it| !it.col_major);
            is_matrix && is_aligned(&images, 1 << channels.trailing_zeros().min(3))
        })
    }

    fn of(self, slot: &Slot) -> Slot {
        slot.with(self.view(&slot.layout).expect("it was placed so"))
    }
}

impl Scheduler<'_> {
    fn images(&mut self, source: Slot, element: ElementType, images: Images) -> Result<Slot> {
        Ok(
            images.of(&self.operand(source, element, &images.order(), &|layout| {
                images.view(layout).is_some()
            })?),
        )
    }

    pub(super) fn rows(&mut self, rows: Rows, axes: &[usize], id: Id) -> Result<Slot> {
        let instruction = &self.code[id];
        let (x, rank) = (self.slot(instruction.inputs[0]), instruction.shape.len());
        let last = Vec::from_iter(
            (0..rank)
                .filter(|axis| !axes.contains(axis))
                .chain(axes.iter().copied()),
        );
        let as_rows = |layout: &TensorLayout| {
            let (layout, outer) = (layout.permuted(&last), rank - axes.len());
            let shape = layout.shape();
            layout.reshaped(&[&shape[..outer], &[shape[outer..].iter().product()]].concat())
        };
        let (suits, element) = (|layout: &TensorLayout| as_rows(layout).is_some(), x.element);
        let x = self.operand(x, element, &last, &suits)?;
        let own =
            Some(order_of(&x.layout)).filter(|order| suits(&dense(&instruction.shape, order)));
        let y = self.place(id, own.or(Some(last.clone())), &suits);
        let [x_rows, y_rows] =
            [&x, &y].map(|slot| slot.with(as_rows(&slot.layout).expect("it was placed so")));
        let [gain, bias] = instruction
            .extras
            .map(|extra| self.vector(extra, ElementType::F32));
        self.step(
            Operator::Rows(rows),
            vec![Some(x_rows), gain?, bias?],
            y_rows,
            &[],
        )?;
        Ok(y)
    }

    pub(super) fn pool(&mut self, stencil: Stencil, id: Id) -> Result<Slot> {
        let (x, images) = (
            self.slot(self.code[id].inputs[0]),
            Images {
                is_convolution: true,
                rank: self.code.rank(id),
            },
        );
        let x = self.images(x.clone(), x.element, images)?;
        let y = self.place(id, Some(images.order()), &|layout| images.is_even(layout));
        self.step(
            Operator::Stencil(stencil),
            vec![Some(x)],
            images.of(&y),
            &[],
        )?;
        Ok(y)
    }

    pub(super) fn layer(&mut self, layer: &Layer, id: Id) -> Result<Slot> {
        let instruction = &self.code[id];
        let [x, weights] = [0, 1].map(|at| self.slot(instruction.inputs[at]));
        let images = Images {
            is_convolution: layer.slides.is_some(),
            rank: instruction.shape.len(),
        };
        let (element, mut slides) = (
            self.request.precision.usual(instruction.element),
            layer.slides.unwrap_or([Slide::POINT; 2]),
        );
        let ([down, across], groups) = (slides.map(|slide| slide.taps), layer.groups);
        // The weights go by group, filter, line, pixel and channel.
        let by_filter = if images.is_convolution {
            weights.layout.clone()
        } else {
            weights.layout.permuted(&[1, 0])
        };
        let [filters, channels] = [by_filter.axes[0].size / groups, by_filter.axes[1].size];
        let split = by_filter
            .reshaped(&[groups, filters, channels, down, across])
            .expect("axes can always be split");
        let weights = weights.with(split.permuted(&[0, 1, 3, 4, 2]));
        let y = self.place(id, Some(images.order()), &|layout| images.is_even(layout));
        let (output, bias) = (
            images.of(&y),
            self.vector(instruction.extras[0], y.element)?,
        );

        if layer.is_depthwise {
            let x = self.images(x, element, images)?;
            let packed = dense(&weights.layout.shape(), &[1, 2, 3, 4, 0]);
            let weights = self.rearranged(
                &weights,
                element,
                packed.len(),
                vec![[weights.layout.clone(), packed]],
            )?;
            let stencil = Stencil {
                op: StencilOp::Depthwise,
                slides,
                counts_padding: false,
                activation: layer.activation,
            };
            self.step(
                Operator::Stencil(stencil),
                vec![Some(x), Some(weights), bias],
                output,
                &[],
            )?;
            return Ok(y);
        }
        let is_thin = images.is_convolution
            && groups == 1
            && channels < 8
            && (2..=16).contains(&across)
            && slides[1].dilation == 1;
        let widened = match is_thin
            && matches!(weights.home, Home::Constant(_))
            && slides[1].padding.iter().all(|&it| it < across)
        {
            true => self.widen(&x, element, &mut slides[1], output.layout.axes[2].size)?,
            false => None,
        };
        let (x, steps) = match widened {
            Some(widened) => widened,
            None => (
                self.images(x, element, images)?,
                [across * channels, channels, 1],
            ),
        };
        let packing = Packing::new(self.target, element, [groups, filters, down * steps[0]]);
        let weights = self.rearranged(
            &weights,
            element,
            packing.elements(),
            packing.copies(&weights.layout, &steps),
        )?;
        let residual = instruction.extras[1].map(|residual| {
            let slot = self.operand(self.slot(residual), y.element, &images.order(), &|layout| {
                images.is_even(layout)
            });
            slot.map(|slot| images.of(&slot))
        });
        let zeros = (self.target.style == Style::Cpu
            && slides.iter().any(|slide| slide.padding != [0; 2]))
        .then(|| self.zeros());
        let dense = Dense {
            slides,
            packing,
            activation: layer.activation,
            late_residual: layer.late_residual,
        };
        let inputs = vec![
            Some(x),
            Some(weights),
            bias,
            residual.transpose()?,
            zeros.transpose()?,
        ];
        self.step(Operator::Dense(dense), inputs, output, &[])?;
        Ok(y)
    }

    /// With few channels, a tap is too little to load at once. So the images are copied with their
    /// padding to the left and right, and a whole line of the window counts as one tap of many
    /// channels. Gives those images, and the steps of the weights along a filter, if they fit.
    fn widen(
        &mut self,
        x: &Slot,
        element: ElementType,
        across: &mut Slide,
        outputs: usize,
    ) -> Result<Option<(Slot, [usize; 3])>> {
        let mut from = x.layout.permuted(&channels_last(x.layout.axes.len()));
        if from.axes.len() == 3 {
            from.axes.insert(1, Axis::ONE);
        }
        let [count, height, channels] = [0, 1, 3].map(|axis| from.axes[axis].size);
        // On a GPU each window starts and ends on a whole vector.
        let vector = if self.target.style == Style::Cpu {
            1
        } else {
            16 / element.bytes()
        };
        let Slide { taps, stride, .. } = *across;
        let pixel = (channels..)
            .find(|pixel| (pixel * (stride % vector)).is_multiple_of(vector))
            .expect("a vector will do");
        // A window that ran on into its neighbour's pixels would multiply an infinity there by 0. So
        // windows that need filling do not overlap, and each ends with zeros of its own.
        let overlap = (taps * pixel).is_multiple_of(vector);
        let pixel = if overlap {
            pixel
        } else {
            channels.next_power_of_two()
        };
        let (run, before) = ((taps * pixel).next_multiple_of(vector), across.padding[0]);
        let line = ((outputs - 1) * stride + taps).next_multiple_of(vector);
        let ([pieces, slots, filled], step) = match overlap {
            true => ([1, line, line], stride * pixel),
            false => ([outputs, run / pixel, taps], run),
        };
        let shape = [count, height, pieces, slots, pixel];
        let room = self.target.profile.max_allocation / element.bytes() as u64 / 16 * 15;
        if Array::count(&shape).is_none_or(|len| len > MAX_SPAN || len as u64 > room) {
            return Ok(None);
        }
        let whole = self.block(element, row_major(&shape));
        self.step(
            Operator::Widen(Widen {
                before,
                stride,
                filled,
            }),
            vec![Some(x.with(from))],
            whole.clone(),
            &[],
        )?;
        let mut windows = whole.layout.clone();
        windows.axes.pop();
        windows.axes[2..].copy_from_slice(&[Axis::new(outputs, step as isize), Axis::new(run, 1)]);
        *across = Slide::POINT;
        Ok(Some((whole.with(windows), [run, pixel, 1])))
    }

    fn zeros(&mut self) -> Result<Slot> {
        if self.zeros.is_none() {
            let zeros = Array::new(&[Dense::MAX_DEPTH], vec![0.0f32; Dense::MAX_DEPTH])?;
            self.zeros = Some(self.resident(Slot::of_constant(Constant::new(zeros)))?);
        }
        Ok(self.zeros.clone().expect("it was just made"))
    }

    pub(super) fn matmul(&mut self, id: Id) -> Result<Slot> {
        let instruction = &self.code[id];
        let (element, rank) = (
            self.request.precision.usual(instruction.element),
            instruction.shape.len(),
        );
        let (order, c) = (
            Vec::from_iter(0..rank),
            self.place(id, None, &TensorLayout::is_contiguous),
        );
        let mut inputs = Vec::new();
        for &input in &instruction.inputs {
            let (mut slot, shape) = (self.slot(input), &self.code[input].shape);
            // A matrix that serves the whole batch is copied once, if at all.
            if slot.layout.axes[..rank - 2]
                .iter()
                .all(|axis| axis.stride == 0)
            {
                slot.layout.axes[..rank - 2].fill(Axis::ONE);
            }
            let suits = |layout: &TensorLayout| {
                layout
                    .broadcast(shape)
                    .is_some_and(|it| batches([&it, &it, &c.layout]).is_some())
            };
            inputs.push(Some(
                self.operand(slot, element, &order, &suits)?
                    .broadcast(shape),
            ));
        }
        self.step(Operator::MatMul, inputs, c.clone(), &[])?;
        Ok(c)
    }

    pub(super) fn attention(&mut self, attention: Attention, id: Id) -> Result<Slot> {
        let instruction = &self.code[id];
        let (element, shape, rank) = (self.stored[id], &instruction.shape, instruction.shape.len());
        let alignment = Attention::alignment(self.target, element, shape[rank - 1])
            .expect("the code has checked it");
        let (order, suits) = (Vec::from_iter(0..rank), |layout: &TensorLayout| {
            is_aligned(layout, alignment)
        });
        let inputs = instruction.inputs.iter().map(|&input| {
            self.operand(self.slot(input), element, &order, &suits)
                .map(Some)
        });
        let mut inputs = inputs.collect::<Result<Vec<_>>>()?;
        if let Some(mask) = instruction.extras[0].map(|mask| self.slot(mask)) {
            let scores = [
                &shape[..rank - 1],
                &[self.code[instruction.inputs[1]].shape[rank - 2]],
            ]
            .concat();
            let own = &order[..mask.layout.axes.len()];
            inputs.push(Some(
                self.operand(mask, ElementType::F32, own, &|_| true)?
                    .broadcast(&scores),
            ));
        }
        // Whatever reads the result nearly always wants each token's heads side by side.
        let mut natural = order;
        if rank >= 4 {
            natural[1..rank - 1].rotate_right(1);
        }
        let y = self.place(id, Some(natural), &suits);
        self.step(Operator::Attention(attention), inputs, y.clone(), &[])?;
        Ok(y)
    }
}
