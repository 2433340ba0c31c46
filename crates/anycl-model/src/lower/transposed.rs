//! Transposed convolution, as plain convolutions whose results are interleaved.
//!
//! Along an axis, an output's phase is the remainder of its position by the stride. The outputs of
//! one phase come from a plain convolution with some of the taps. Phases with different numbers of
//! taps are computed apart, because a filler tap of 0 would spread an infinity or a NaN.

use anycl_core::Result;
use anycl_nn::operators::Slide;

use super::Site;
use super::site::sizes;
use super::windows::{LARGEST, add_bias, halves, list, operands, pair, reach};
use crate::code::Id;

/// The most bands along one axis. Only a dilated filter has more than two.
const MOST_BANDS: usize = 16;

/// Neighbouring phases that one convolution computes.
struct Band {
    phases: usize,
    /// The first tap of its first phase, and the convolution's window. Without them, no tap reaches
    /// these phases.
    taps: Option<(usize, Slide)>,
}

/// How one axis is computed.
struct Phases {
    bands: Vec<Band>,
    /// The distance in the filter between the taps of one phase.
    period: usize,
    /// The outputs of each phase.
    outputs: usize,
}

impl Phases {
    /// For an input of this size, and at least `wanted` outputs in all.
    fn new(slide: &Slide, size: usize, wanted: usize) -> Self {
        let common = num_integer::gcd(slide.stride, slide.dilation);
        let (period, dilation) = (slide.stride / common, slide.dilation / common);
        let phase = |tap: usize| tap * slide.dilation % slide.stride;
        let delay = |tap: usize| tap * slide.dilation / slide.stride;
        let mut firsts = Vec::from_iter(0..period.min(slide.taps));
        let outputs = (wanted.div_ceil(slide.stride)).max(size + delay(firsts.len() - 1));
        firsts.sort_by_key(|&tap| phase(tap));

        let gap = |phases| (phases > 0).then_some(Band { phases, taps: None });
        let (mut bands, mut next) = (Vec::new(), 0);
        for first in firsts {
            bands.extend(gap(phase(first) - next));
            next = phase(first) + 1;
            let taps = (slide.taps - first).div_ceil(period);
            let plain = Slide {
                taps,
                stride: 1,
                dilation,
                padding: [
                    delay(first) + (taps - 1) * dilation,
                    outputs - size - delay(first),
                ],
            };
            let continues = |band: &&mut Band| {
                band.taps.map(|(tap, it)| (tap + band.phases, it)) == Some((first, plain))
            };
            match bands.last_mut().filter(continues) {
                Some(band) => band.phases += 1,
                None => bands.push(Band {
                    phases: 1,
                    taps: Some((first, plain)),
                }),
            }
        }
        bands.extend(gap(slide.stride - next));
        Self {
            bands,
            period,
            outputs,
        }
    }
}

/// Along each of two axes, the first position of the full result that is kept, and how many are.
fn crops(s: &mut Site, slides: &[Slide], input: &[usize]) -> Result<[(usize, usize); 2]> {
    let (count, mode) = (slides.len(), s.text("auto_pad", "NOTSET")?);
    let extra = list(s, "output_padding", count, 0)?;
    let wanted = s.ints("output_shape")?.map(sizes).transpose()?;
    require!(
        wanted.as_ref().is_none_or(|it| it.len() == count),
        "its settings do not agree"
    );
    let mut crops = [(0, 1); 2];
    for (at, (slide, &size)) in slides.iter().zip(input).enumerate() {
        require!(
            size.saturating_mul(slide.stride) < LARGEST,
            "its output is very large"
        );
        let full = (size - 1) * slide.stride + reach(slide) + extra[at];
        crops[2 - count + at] = match (wanted.as_ref().map(|it| it[at]), mode) {
            (None, "NOTSET") => (
                slide.padding[0],
                full.saturating_sub(slide.padding[0] + slide.padding[1]),
            ),
            (None, "VALID") => (0, full),
            (outputs, _) => {
                let modes = ["NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"];
                require!(modes.contains(&mode), "its padding is unusual");
                let outputs = outputs.unwrap_or(size * slide.stride);
                require!(outputs <= full, "its output is larger than its taps reach");
                (halves(full - outputs, mode)[0], outputs)
            }
        };
    }
    Ok(crops)
}

pub fn conv_transpose(s: &mut Site) -> Result<Id> {
    let (x, weights, slides, groups) = operands(s)?;
    let (input, lone) = (s.shape(x), 2 - slides.len());
    let crops = crops(s, &slides, &input[2..])?;
    let [channels, filters] = [0, 1].map(|axis| s[weights].shape[axis]);
    require!(channels % groups == 0, "its settings do not agree");
    let (slides, channels) = (pair(&slides), channels / groups);
    let x = s.reshape(x, &[&input[..2], &[1][..lone], &input[2..]].concat())?;
    let axes @ [down, across] = &[0, 1].map(|at| {
        let (before, outputs) = crops[at];
        Phases::new(&slides[at], s[x].shape[2 + at], before + outputs)
    });
    require!(
        axes.iter().all(|it| it.bands.len() <= MOST_BANDS),
        "its strides and dilations are unusual"
    );

    // Each axis of the filters is split into periods. No band takes the zeros that fill the last one.
    let (zero, mut split) = (s.zero(x)?, vec![groups, channels, filters]);
    let mut weights = s.reshape(weights, &[&split[..], &slides.map(|it| it.taps)].concat())?;
    for (at, (slide, Phases { period, .. })) in slides.iter().zip(axes).enumerate() {
        let period = slide.taps.min(*period);
        let count = slide.taps.div_ceil(period);
        weights = s.pad(weights, 3 + at, [0, count * period - slide.taps], zero)?;
        split.extend([count, period]);
    }
    let weights = s.reshape(weights, &split)?;

    let (batch, height, width) = (input[0], down.outputs, across.outputs);
    let mut rows = Vec::new();
    for row in &down.bands {
        let mut blocks = Vec::new();
        for col in &across.bands {
            let shape = [
                batch, groups, row.phases, col.phases, filters, height, width,
            ];
            let (Some((top, y_slide)), Some((left, x_slide))) = (row.taps, col.taps) else {
                blocks.push(s.broadcast(zero, &shape)?);
                continue;
            };
            let mut own = weights;
            for (axis, band, first, taps) in
                [(3, row, top, y_slide.taps), (5, col, left, x_slide.taps)]
            {
                own = s.slice(own, axis, taps - 1, -1, taps)?;
                own = s.slice(own, axis + 1, first, 1, band.phases)?;
            }
            let all_filters = groups * row.phases * col.phases * filters;
            let (from, to) = (
                s.shape(own),
                [all_filters, channels, y_slide.taps, x_slide.taps],
            );
            let own = s.rearrange(own, &from, &[0, 4, 6, 2, 1, 3, 5], &to)?;
            let y = s.convolve(x, own, &[y_slide, x_slide], groups)?;
            blocks.push(s.reshape(y, &shape)?);
        }
        rows.push(s.concat(&blocks, 3)?);
    }
    let y = s.concat(&rows, 2)?;
    let [step_y, step_x] = slides.map(|slide| slide.stride);
    let (from, joined) = (
        s.shape(y),
        [batch, groups * filters, height * step_y, width * step_x],
    );
    let mut y = s.rearrange(y, &from, &[0, 1, 4, 5, 2, 6, 3], &joined)?;
    for (axis, (before, outputs)) in (2..).zip(crops) {
        y = s.slice(y, axis, before, 1, outputs)?;
    }
    let shape = [&joined[..2], &s[y].shape[2 + lone..]].concat();
    let y = s.reshape(y, &shape)?;
    add_bias(s, y)
}
