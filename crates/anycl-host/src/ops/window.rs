//! The geometry of a window that slides over an image, for convolution and pooling.

use std::ops::Range;

use anycl_core::Result;

use crate::call::Call;
use crate::shape::{self, coordinates_backwards, product};
use crate::stretch::Lowered;

/// A tap that falls in the padding.
pub const PADDING: usize = usize::MAX - 1;
/// A tap that falls even beyond the padding, as `ceil_mode` allows.
pub const BEYOND: usize = usize::MAX;

/// Each field has a value for each axis of the image.
pub struct Window {
    pub image: Vec<usize>,
    pub kernel: Vec<usize>,
    pub strides: Vec<usize>,
    pub dilations: Vec<usize>,
    pub before: Vec<usize>,
    pub after: Vec<usize>,
    /// The number of places at which the window stops.
    pub stops: Vec<usize>,
}

/// An attribute with `len` values, none of them below `least`, which is also the default.
pub fn setting(call: Call, name: &str, len: usize, least: i64) -> Result<Vec<usize>> {
    let given = call.node.ints(name)?.filter(|values| !values.is_empty());
    let values = given.map_or(vec![least; len], <[i64]>::to_vec);
    let is_sound = |value| (least..1 << 30).contains(value);
    ensure!(
        values.len() == len && values.iter().all(is_sound),
        "`{name}` cannot be {values:?}: it needs {len} values of at least {least}"
    );
    shape::sizes(&values)
}

impl Window {
    /// Reads the attributes, and leaves the padding as they state it and the stops empty.
    fn read(call: Call, image: &[usize], kernel: &[usize]) -> Result<Self> {
        let rank = image.len();
        ensure!(
            kernel.len() == rank && shape::count(kernel)? > 0,
            "a kernel of shape {kernel:?} does not suit an image of shape {image:?}"
        );
        let mut before = setting(call, "pads", 2 * rank, 0)?;
        if auto_pad(call)? != "NOTSET" {
            before.fill(0);
        }
        Ok(Self {
            image: image.to_vec(),
            kernel: kernel.to_vec(),
            strides: setting(call, "strides", rank, 1)?,
            dilations: setting(call, "dilations", rank, 1)?,
            after: before.split_off(rank),
            before,
            stops: Vec::new(),
        })
    }

    pub fn new(call: Call, image: &[usize], kernel: &[usize]) -> Result<Self> {
        let mut window = Self::read(call, image, kernel)?;
        let (auto_pad, rounds_up) = (auto_pad(call)?, call.flag("ceil_mode", false)?);
        for (axis, &size) in image.iter().enumerate() {
            let stride = window.strides[axis];
            if auto_pad.starts_with("SAME") {
                let total = window
                    .reach(axis, size.div_ceil(stride))
                    .saturating_sub(size);
                window.share_padding(axis, total, auto_pad);
            }
            let (before, span) = (window.before[axis], window.reach(axis, 1));
            let slack = if rounds_up { stride - 1 } else { 0 };
            let room = before + size + window.after[axis] + slack;
            ensure!(
                room >= span,
                "the kernel {kernel:?} is larger than the padded image {image:?}"
            );
            let stops = (room - span) / stride + 1;
            // Rounding up adds no stop that would start after the image.
            let is_late = rounds_up && (stops - 1) * stride >= before + size;
            window.stops.push(stops - usize::from(is_late));
        }
        shape::count(&window.stops)?;
        Ok(window)
    }

    /// The window of the convolution that a transposed one undoes. Its image is the output.
    pub fn transposed(call: Call, stops: &[usize], kernel: &[usize]) -> Result<Self> {
        let (mut window, rank) = (Self::read(call, stops, kernel)?, stops.len());
        let (auto_pad, extra) = (auto_pad(call)?, setting(call, "output_padding", rank, 0)?);
        let given = shape::sizes(call.node.ints("output_shape")?.unwrap_or_default())?;
        ensure!(
            given.is_empty() || given.len() >= rank,
            "`output_shape` is too short"
        );
        for (axis, &count) in stops.iter().enumerate() {
            let full = window.reach(axis, count) + extra[axis];
            let pads = window.before[axis] + window.after[axis];
            window.image[axis] = if !given.is_empty() {
                given[given.len() - rank + axis]
            } else if auto_pad.starts_with("SAME") {
                full.min(count * window.strides[axis])
            } else {
                ensure!(pads < full, "its padding leaves no output");
                window.image[axis] = full - pads;
                continue;
            };
            window.share_padding(axis, full.saturating_sub(window.image[axis]), auto_pad);
        }
        shape::count(&window.image)?;
        window.stops = stops.to_vec();
        Ok(window)
    }

    /// The length that this many stops cover along an axis.
    pub fn reach(&self, axis: usize, stops: usize) -> usize {
        let span = (self.kernel[axis] - 1) * self.dilations[axis] + 1;
        stops.saturating_sub(1) * self.strides[axis] + span
    }

    fn share_padding(&mut self, axis: usize, total: usize, auto_pad: &str) {
        self.before[axis] = (total + usize::from(auto_pad != "SAME_UPPER")) / 2;
        self.after[axis] = total - self.before[axis];
    }

    /// For each element of the kernel and then each of these stops, the offset in the image that
    /// it falls on, or else [`PADDING`] or [`BEYOND`].
    pub fn taps(&self, stops: Range<usize>) -> Result<Vec<usize>> {
        let mut taps = shape::reserve(&[product(&self.kernel), stops.len()])?;
        for element in 0..product(&self.kernel) {
            let element = Vec::from_iter(coordinates_backwards(&self.kernel, element));
            taps.extend(stops.clone().map(|stop| {
                let (mut offset, mut stride, mut outside) = (0, 1, 0);
                let stop = coordinates_backwards(&self.stops, stop);
                for ((axis, stop), element) in (0..self.image.len()).rev().zip(stop).zip(&element) {
                    let (size, before) = (self.image[axis], self.before[axis]);
                    match stop * self.strides[axis] + element * self.dilations[axis] {
                        at if at >= before + size + self.after[axis] => outside = BEYOND,
                        at if at < before || at >= before + size => outside = outside.max(PADDING),
                        at => offset += (at - before) * stride,
                    }
                    stride *= size;
                }
                offset.max(outside)
            }));
        }
        Ok(taps)
    }

    /// Gives `rten` the kernel, strides and padding. It takes only images of one or two axes.
    pub fn lower(&self, lowered: Lowered) -> Option<Lowered> {
        let pads = [&self.before[..], &self.after].concat();
        let lowered = lowered
            .ints("kernel_shape", &self.kernel)
            .ints("pads", &pads);
        let rank = self.image.len();
        let is_modest = |axis: usize| self.before[axis].max(self.after[axis]) < self.reach(axis, 1);
        ((1..=2).contains(&rank) && (0..rank).all(is_modest))
            .then(|| lowered.ints("strides", &self.strides))
    }
}

fn auto_pad(call: Call) -> Result<&'static str> {
    match call.node.text("auto_pad")? {
        Some("") => Ok("NOTSET"),
        _ => call.choice("auto_pad", "NOTSET VALID SAME_UPPER SAME_LOWER"),
    }
}
