//! Pooling and convolution, in one or two dimensions.

use anycl_core::Result;
use anycl_nn::operators::{Activation, Dense, Function, Slide, Stencil, StencilOp};

use super::Site;
use super::site::sizes;
use crate::code::{Code, Id, Layer, Op};
use crate::refusal;

/// Kernels find a tap in 32 bits, so sizes, strides and padding stay far below that.
pub(super) const LARGEST: usize = 1 << 28;

/// The distance from a window's first tap to just past its last.
pub(super) fn reach(slide: &Slide) -> usize {
    (slide.taps - 1) * slide.dilation + 1
}

/// An attribute with `count` sizes, each at least `least`, which is also their default.
pub(super) fn list(
    s: &mut Site,
    name: &'static str,
    count: usize,
    least: usize,
) -> Result<Vec<usize>> {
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
pub(super) fn halves(total: usize, mode: &str) -> [usize; 2] {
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
pub(super) fn pair(slides: &[Slide]) -> [Slide; 2] {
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
    pub(super) fn convolve(
        &mut self,
        x: Id,
        weights: Id,
        slides: &[Slide],
        groups: usize,
    ) -> Result<Id> {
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
pub(super) fn operands(s: &mut Site) -> Result<(Id, Id, Vec<Slide>, usize)> {
    let (x, weights) = (s.floats(0, 3)?, s.floats(1, 3)?);
    let taps = s[weights].shape[2..].to_vec();
    let listed = s.ints("kernel_shape")?.map(sizes).transpose()?;
    require!(
        s[x].element == s[weights].element && listed.is_none_or(|it| it == taps),
        "its weights do not suit it"
    );
    Ok((x, weights, slides(s, x, &taps)?, s.count("group", 1)?))
}

pub(super) fn add_bias(s: &mut Site, y: Id) -> Result<Id> {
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
