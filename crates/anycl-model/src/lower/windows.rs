//! Pooling and convolution, in one or two dimensions.

use anycl_core::Result;
use anycl_nn::operators::{Activation, Dense, Function, Slide, Stencil, StencilOp};

use super::Site;
use super::site::sizes;
use crate::code::{Code, Id, Layer, Op};
use crate::refusal;

/// Kernels find a tap in 32 bits, so sizes, strides and padding stay far below that.
const LARGEST: usize = 1 << 28;

/// The distance from a window's first tap to just past its last.
fn reach(slide: &Slide) -> usize {
    (slide.taps - 1) * slide.dilation + 1
}

/// An attribute with `count` sizes, each at least `least`, which is also their default.
fn list(s: &mut Site, name: &'static str, count: usize, least: usize) -> Result<Vec<usize>> {
    let list = s.ints(name)?.map_or(Ok(vec![least; count]), sizes)?;
    require!(
        list.len() == count && list.iter().all(|size| (least..LARGEST).contains(size)),
        "its {name} are wrong or very large"
    );
    Ok(list)
}

/// The window along each axis of the images `x`, with the padding that the node lists.
fn slides(s: &mut Site, x: Id, taps: &[usize]) -> Result<Vec<Slide>> {
    let count = s.rank(x) - 2;
    require!(
        count <= 2,
        "the device slides a window along at most two axes"
    );
    let (strides, dilations, pads) = (
        list(s, "strides", count, 1)?,
        list(s, "dilations", count, 1)?,
        list(s, "pads", 2 * count, 0)?,
    );
    let fits = |at: usize| {
        s[x].shape[2 + at] < LARGEST
            && (1..LARGEST).contains(&taps[at].saturating_mul(dilations[at]))
    };
    require!(
        taps.len() == count && (0..count).all(fits),
        "its window is wrong or very large"
    );
    let rounds = s
        .target
        .and_then(|target| target.quirks.loop_limit)
        .map_or(1 << 20, |limit| limit as usize / 4);
    require!(
        taps.iter()
            .fold(1usize, |all, &taps| all.saturating_mul(taps))
            <= rounds,
        "its window is very large"
    );
    let slide = |at: usize| Slide {
        taps: taps[at],
        stride: strides[at],
        dilation: dilations[at],
        padding: [pads[at], pads[at + count]],
    };
    Ok((0..count).map(slide).collect())
}

/// Shares out padding as `auto_pad` says, or as it does for `SAME_LOWER`.
fn halves(total: usize, mode: &str) -> [usize; 2] {
    let before = if mode == "SAME_UPPER" {
        total / 2
    } else {
        total.div_ceil(2)
    };
    [before, total - before]
}

fn auto_pad(s: &mut Site, x: Id, slides: &mut [Slide]) -> Result<bool> {
    let mode = s.text("auto_pad", "NOTSET")?;
    for (slide, &size) in slides.iter_mut().zip(&s[x].shape[2..]) {
        let total =
            ((size.div_ceil(slide.stride) - 1) * slide.stride + reach(slide)).checked_sub(size);
        slide.padding = match (mode, total) {
            ("NOTSET", _) => slide.padding,
            ("VALID", _) => [0; 2],
            ("SAME_UPPER" | "SAME_LOWER", Some(total)) => halves(total, mode),
            ("SAME_UPPER" | "SAME_LOWER", None) if slide.stride <= 2 => [0; 2],
            _ => return Err(refusal("its padding is unusual")),
        };
    }
    Ok(mode != "NOTSET")
}

/// The shape of the output with this many channels.
fn output_shape(
    input: &[usize],
    channels: usize,
    slides: &[Slide],
    rounds_up: bool,
) -> Result<Vec<usize>> {
    let mut shape = vec![input[0], channels];
    for (slide, &size) in slides.iter().zip(&input[2..]) {
        let [before, after] = slide.padding;
        require!(
            size + before + after >= reach(slide),
            "its window is larger than its input"
        );
        let room = size + before + after - reach(slide);
        let moves = if rounds_up {
            room.div_ceil(slide.stride)
        } else {
            room / slide.stride
        };
        // A window may not start in the padding after the image.
        shape.push(moves + usize::from(!rounds_up || moves * slide.stride < size + before));
    }
    Ok(shape)
}

/// A single axis is the second of two.
fn pair(slides: &[Slide]) -> [Slide; 2] {
    slides.try_into().unwrap_or([Slide::POINT, slides[0]])
}

pub fn pool(s: &mut Site) -> Result<Id> {
    let (x, taps) = (
        s.floats(0, 3)?,
        sizes(s.ints("kernel_shape")?.unwrap_or_default())?,
    );
    let (mut slides, input) = (slides(s, x, &taps)?, s.shape(x));
    let (is_automatic, rounds_up) = (auto_pad(s, x, &mut slides)?, s.flag("ceil_mode")?);
    let meets_image = |(slide, &size): (&Slide, &usize)| {
        slide.padding.iter().all(|&it| it < reach(slide)) && slide.dilation <= size
    };
    require!(
        slides.iter().zip(&input[2..]).all(meets_image) && !(is_automatic && rounds_up),
        "its padding is unusual"
    );
    s.attribute("storage_order");
    let stencil = Stencil {
        op: if s.op() == "MaxPool" {
            StencilOp::Max
        } else {
            StencilOp::Average
        },
        slides: pair(&slides),
        counts_padding: s.flag("count_include_pad")?,
        activation: Activation::None,
    };
    let (shape, element) = (
        output_shape(&input, input[1], &slides, rounds_up)?,
        s[x].element,
    );
    s.push(Op::Pool(stencil), &[x], element, shape)
}

impl Code<'_> {
    /// A convolution whose input and weights have the same rank and type.
    fn convolve(&mut self, x: Id, weights: Id, slides: &[Slide], groups: usize) -> Result<Id> {
        let (input, [filters, channels]) =
            (self.shape(x), [0, 1].map(|axis| self[weights].shape[axis]));
        require!(
            channels.checked_mul(groups) == Some(input[1]) && filters % groups == 0,
            "its channels do not agree"
        );
        require!(
            self[weights].len() / filters <= Dense::MAX_DEPTH,
            "its filters are very large"
        );
        let is_depthwise = channels == 1 && filters == groups;
        let layer = Layer {
            slides: Some(pair(slides)),
            groups,
            is_depthwise,
            activation: Activation::None,
            late_residual: false,
        };
        self.push(
            Op::Layer(layer),
            &[x, weights],
            self[x].element,
            output_shape(&input, filters, slides, false)?,
        )
    }
}

/// A convolution's input, weights, windows and groups.
fn operands(s: &mut Site) -> Result<(Id, Id, Vec<Slide>, usize)> {
    let (x, weights) = (s.floats(0, 3)?, s.floats(1, 3)?);
    let taps = s[weights].shape[2..].to_vec();
    let listed = s.ints("kernel_shape")?.map(sizes).transpose()?;
    require!(
        s[x].element == s[weights].element && listed.is_none_or(|it| it == taps),
        "its weights do not suit it"
    );
    Ok((x, weights, slides(s, x, &taps)?, s.count("group", 1)?))
}

fn add_bias(s: &mut Site, y: Id) -> Result<Id> {
    if s.known(2).is_none() {
        return Ok(y);
    }
    let bias = s.per_channel(2, y)?;
    s.map(Function::Add, &[y, bias])
}

pub fn conv(s: &mut Site) -> Result<Id> {
    let (x, weights, mut slides, groups) = operands(s)?;
    auto_pad(s, x, &mut slides)?;
    let y = s.convolve(x, weights, &slides, groups)?;
    add_bias(s, y)
}

/// The outputs whose positions leave one remainder by the stride come from one plain convolution,
/// with every stride-th tap. All of those run as one, and their results are then interleaved.
pub fn conv_transpose(s: &mut Site) -> Result<Id> {
    let (x, weights, slides, groups) = operands(s)?;
    let (count, mode, input) = (slides.len(), s.text("auto_pad", "NOTSET")?, s.shape(x));
    let (extra, wanted) = (
        list(s, "output_padding", count, 0)?,
        s.ints("output_shape")?.map(sizes).transpose()?,
    );
    let ([channels, filters], lone) = ([0, 1].map(|axis| s[weights].shape[axis]), 2 - count);
    require!(
        channels % groups == 0 && wanted.as_ref().is_none_or(|it| it.len() == count),
        "its settings do not agree"
    );
    let widened = |shape: &[usize]| [&shape[..2], &[1][..lone], &shape[2..]].concat();
    let weights_shape = widened(&s[weights].shape);
    let (x, mut weights, zero) = (
        s.reshape(x, &widened(&input))?,
        s.reshape(weights, &weights_shape)?,
        s.zero(x)?,
    );

    let (mut plain, mut crops, strides) = (
        [Slide::POINT; 2],
        [(0, 1); 2],
        pair(&slides).map(|slide| slide.stride),
    );
    for (at, slide) in slides.iter().enumerate() {
        let (axis, size, stride) = (2 + lone + at, input[2 + at], slide.stride);
        require!(
            size.saturating_mul(stride) < LARGEST,
            "its output is very large"
        );
        let full = (size - 1) * stride + reach(slide) + extra[at];
        let (before, outputs) = match (wanted.as_ref().map(|it| it[at]), mode) {
            (None, "NOTSET") => (
                slide.padding[0],
                full.saturating_sub(slide.padding[0] + slide.padding[1]),
            ),
            (None, "VALID") => (0, full),
            (outputs, _) => {
                let outputs = outputs.unwrap_or(size * stride);
                require!(outputs <= full, "its output is larger than its taps reach");
                (halves(full - outputs, mode)[0], outputs)
            }
        };
        // Zeros fill the gaps of a dilated filter, and make its length a multiple of the stride.
        let (mut shape, taps) = (s.shape(weights), reach(slide).div_ceil(stride));
        let spaced = s.reshape(
            weights,
            &[&shape[..=axis], &[1], &shape[axis + 1..]].concat(),
        )?;
        let spaced = s.pad(spaced, axis + 1, [0, slide.dilation - 1], zero)?;
        shape[axis] *= slide.dilation;
        let spaced = s.reshape(spaced, &shape)?;
        let spaced = s.slice(spaced, axis, 0, 1, reach(slide))?;
        weights = s.pad(spaced, axis, [0, taps * stride - reach(slide)], zero)?;
        let padding = [
            taps - 1,
            (before + outputs).div_ceil(stride).saturating_sub(size),
        ];
        (plain[lone + at], crops[lone + at]) = (
            Slide {
                taps,
                padding,
                ..Slide::POINT
            },
            (before, outputs),
        );
    }

    let ([down, across], [step_y, step_x]) = (plain.map(|slide| slide.taps), strides);
    let split = [
        groups,
        channels / groups,
        filters,
        down,
        step_y,
        across,
        step_x,
    ];
    weights = s.reshape(weights, &split)?;
    weights = s.slice(weights, 3, down - 1, -1, down)?;
    weights = s.slice(weights, 5, across - 1, -1, across)?;
    let phases = [
        groups * step_y * step_x * filters,
        channels / groups,
        down,
        across,
    ];
    weights = s.rearrange(weights, &split, &[0, 4, 6, 2, 1, 3, 5], &phases)?;
    let y = s.convolve(x, weights, &plain, groups)?;
    let [batch, height, width] = [0, 2, 3].map(|axis| s[y].shape[axis]);
    let joined = [batch, groups * filters, height * step_y, width * step_x];
    let mut y = s.rearrange(
        y,
        &[batch, groups, step_y, step_x, filters, height, width],
        &[0, 1, 4, 5, 2, 6, 3],
        &joined,
    )?;
    for (axis, (before, outputs)) in (2..).zip(crops) {
        y = s.slice(y, axis, before, 1, outputs)?;
    }
    let shape = [&joined[..2], &s[y].shape[2 + lone..]].concat();
    let y = s.reshape(y, &shape)?;
    add_bias(s, y)
}
