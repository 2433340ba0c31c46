//! Convolutions, drawn at random and compared with the direct sum in `f64`.

use std::error::Error;

use anycl::{Convolution, Element, Engine, Output, Side};
use anycl_testkit::reference::{Expected, Placement};
use fastrand::Rng;

use crate::case::{GUARD, Method, array, compare, layout, place, typed, widen};
use crate::shapes::Stream;
use crate::stage::Stage;

#[derive(Clone, Copy, Debug)]
pub struct Layer {
    batch: usize,
    groups: usize,
    /// The channels and the filters of one group.
    channels: usize,
    filters: usize,
    axes: [Axis; 2],
    flipped: bool,
}

#[derive(Clone, Copy, Debug)]
struct Axis {
    size: usize,
    kernel: usize,
    stride: usize,
    padding: usize,
    dilation: usize,
}

impl Axis {
    fn draw(rng: &mut Rng, limit: usize) -> Self {
        let kernel = *rng.choice(&[1, 2, 3, 3, 3, 5]).unwrap();
        let dilation = *rng.choice(&[1, 1, 1, 2, 3]).unwrap();
        let span = (kernel - 1) * dilation + 1;
        let padding = if rng.bool() {
            span / 2
        } else {
            rng.usize(0..4)
        };
        let size = if rng.bool() {
            rng.usize(1..=limit)
        } else {
            8 * rng.usize(1..=limit.div_ceil(8))
        };
        Self {
            size: size.max(span.saturating_sub(2 * padding)),
            kernel,
            stride: *rng.choice(&[1, 1, 1, 2, 2, 3]).unwrap(),
            padding,
            dilation,
        }
    }

    fn outputs(&self) -> usize {
        let last_tap = (self.kernel - 1) * self.dilation;
        (last_tap..self.size + 2 * self.padding)
            .step_by(self.stride)
            .count()
    }

    /// What a tap reads for an output, unless that is padding.
    fn input(&self, output: usize, tap: usize, flipped: bool) -> Option<usize> {
        let tap = if flipped { self.kernel - 1 - tap } else { tap };
        let at = (output * self.stride + tap * self.dilation).checked_sub(self.padding)?;
        (at < self.size).then_some(at)
    }
}

impl Layer {
    /// A layer of square images and filters, with half a filter of padding.
    pub fn square([batch, groups, channels, filters, size, kernel, stride]: [usize; 7]) -> Self {
        let (padding, dilation) = (kernel / 2, 1);
        let axes = [Axis {
            size,
            kernel,
            stride,
            padding,
            dilation,
        }; 2];
        Self {
            batch,
            groups,
            channels,
            filters,
            axes,
            flipped: false,
        }
    }

    /// A layer whose images are about `limit` across.
    pub fn draw(rng: &mut Rng, limit: usize) -> Self {
        let depthwise = rng.u8(0..6) == 0;
        Self {
            batch: rng.usize(1..4),
            groups: if depthwise {
                rng.usize(2..9)
            } else {
                *rng.choice(&[1, 1, 2, 3]).unwrap()
            },
            channels: if depthwise {
                1
            } else {
                rng.usize(1..=limit / 2)
            },
            filters: if depthwise {
                rng.usize(1..3)
            } else {
                rng.usize(1..=2 * limit)
            },
            axes: [Axis::draw(rng, limit / 3), Axis::draw(rng, limit)],
            flipped: rng.u8(0..4) == 0,
        }
    }

    fn convolution(&self) -> Convolution {
        let [y, x] = self.axes;
        let image = [self.groups * self.channels, y.size, x.size];
        let convolution = Convolution::new(image, self.groups * self.filters, [y.kernel, x.kernel])
            .stride([y.stride, x.stride])
            .padding([y.padding, x.padding])
            .dilation([y.dilation, x.dilation])
            .groups(self.groups);
        if self.flipped {
            convolution.flipped()
        } else {
            convolution
        }
    }

    fn direct(
        &self,
        [weights, input]: [(&[f64], Placement); 2],
        output: &Placement,
    ) -> Vec<Expected> {
        let [y, x] = self.axes;
        let (across, taps) = (x.outputs(), y.kernel * x.kernel);
        let element = |(image, filter, pixel)| {
            let (mut value, mut magnitude) = (0.0, 0.0);
            for tap in 0..taps {
                let row = y.input(pixel / across, tap / x.kernel, self.flipped);
                let col = x.input(pixel % across, tap % x.kernel, self.flipped);
                let Some((row, col)) = row.zip(col) else {
                    continue;
                };
                for channel in 0..self.channels {
                    let weight = weights.0[weights.1.index(0, filter, channel * taps + tap)];
                    let channel = filter / self.filters * self.channels + channel;
                    let term: f64 =
                        weight * input.0[input.1.index(image, channel, row * x.size + col)];
                    value += term;
                    magnitude += term.abs();
                }
            }
            let index = output.index(image, filter, pixel);
            Expected {
                index,
                value,
                magnitude,
            }
        };
        output.elements().map(element).collect()
    }

    /// The stream's first transpose and its alignment are those of the weights. Without a setting,
    /// they are packed now and then.
    #[track_caller]
    pub fn check(&self, engine: &Engine, stream: &Stream, seed: u64) {
        let check = typed!(stream.types, Self::check_as);
        if let Err(fault) = check(
            self,
            &stream.method.on(engine),
            stream,
            &mut Rng::with_seed(seed),
        ) {
            panic!("{fault}\nin {self:?}\nof {stream:?}, seed {seed}");
        }
    }

    /// The inputs end where their buffers do, with NaN in their gaps.
    fn check_as<T: Element, O: Output<T>>(
        &self,
        engine: &Engine,
        stream: &Stream,
        rng: &mut Rng,
    ) -> Result<(), Box<dyn Error>> {
        let ([y, x], filters) = (self.axes, self.groups * self.filters);
        let depth = self.channels * y.kernel * x.kernel;
        let of_weights = place(
            rng,
            [filters, depth, 1],
            stream.transposes[0],
            stream.aligned,
        );
        let mut images = |shape| {
            let aligned = rng.bool();
            place(rng, shape, false, aligned)
        };
        let of_input = images([self.groups * self.channels, y.size * x.size, self.batch]);
        let of_output = images([filters, y.outputs() * x.outputs(), self.batch]);
        let [weights, input]: [Vec<T>; 2] =
            [of_weights, of_input].map(|of| array(&of, 0, f64::NAN, || 2.0 * rng.f64() - 1.0));
        let stage = match rng.u8(0..4) {
            0 => Stage::<O>::none(),
            _ => Stage::draw(rng, engine, &of_output),
        };

        let buffers = [engine.upload(&weights)?, engine.upload(&input)?];
        let mut output = engine.upload(&array::<O>(&of_output, 20, GUARD, || f64::NAN))?;
        let plain = buffers[0].view(layout(&of_weights))?;
        let Method { pinned, .. } = stream.method;
        let packed =
            (pinned.is_none() && rng.bool()).then(|| engine.pack_weights(plain, Side::Left));
        let packed = packed.transpose()?;
        engine.convolve(
            &self.convolution(),
            packed.as_ref().map_or(plain, |packed| packed.view()),
            buffers[1].view(layout(&of_input))?,
            stage.bind()?,
            output.view_mut(layout(&of_output))?,
        )?;

        let operands = [
            (&widen(&weights)[..], of_weights),
            (&widen(&input), of_input),
        ];
        let mut expected = self.direct(operands, &of_output);
        stage.apply(&of_output, &mut expected);
        Ok(compare::<T, O>(
            stream.method,
            depth,
            &output.to_vec()?,
            &expected,
        )?)
    }
}

/// Checks `count` layers whose images are up to about `limit` across.
pub fn check_random(engine: &Engine, text: &str, count: u64, limit: usize) {
    let stream = Stream::new(text);
    for seed in 0..count {
        Layer::draw(&mut Rng::with_seed(seed), limit).check(engine, &stream, seed);
    }
}
