//! Layers that slide a window over an image.

use anycl_core::{Error, Result};

use super::Tops;
use crate::Attribute::{Int, Ints, Text};
use crate::caffe::builder::integers;
use crate::caffe::layer::{Blob, Layer, Size, product, top};
use crate::message::{ensure, unsupported};
use crate::{Attribute, Name};

/// The number of axes that follow the batch and the channels.
fn image_axes(x: &Blob) -> Result<usize> {
    ensure!(
        x.rank() > 2,
        "its bottom has {} axes, and needs at least 3",
        x.rank()
    );
    Ok(x.rank() - 2)
}

/// A setting with a value for each axis of the image. The field `name` gives it once, or once for
/// each axis; or else the two fields of `pair` give it for the height and the width.
fn per_axis(
    layer: &Layer,
    name: &'static str,
    pair: &[&'static str],
    default: Option<usize>,
) -> Result<Vec<usize>> {
    let (axes, mut values) = (image_axes(&layer.bottoms[0])?, layer.param.all(name)?);
    let missing = |name| Error::invalid(format!("`{name}` is missing"));
    let halves = pair.iter().map(|name| layer.param.get::<usize>(name));
    let halves = halves.collect::<Result<Vec<_>>>()?;
    if halves.iter().any(Option::is_some) {
        ensure!(
            values.is_empty() && axes == 2,
            "`{}` is for a bottom of 4 axes, and cannot go with `{name}`",
            pair[0]
        );
        for (half, name) in halves.into_iter().zip(pair) {
            values.push(half.or(default).ok_or_else(|| missing(*name))?);
        }
    }
    let values = match *values {
        [] => vec![default.ok_or_else(|| missing(name))?; axes],
        [value] => vec![value; axes],
        _ => values,
    };
    ensure!(
        values.len() == axes,
        "it needs one `{name}`, or one for each of the image's {axes} axes"
    );
    ensure!(
        default == Some(0) || !values.contains(&0),
        "`{name}` must be at least 1"
    );
    Ok(values)
}

struct Window {
    kernel: Vec<usize>,
    strides: Vec<usize>,
    pads: Vec<usize>,
}

impl Window {
    fn of(layer: &Layer) -> Result<Self> {
        Ok(Self {
            kernel: per_axis(layer, "kernel_size", &["kernel_h", "kernel_w"], None)?,
            strides: per_axis(layer, "stride", &["stride_h", "stride_w"], Some(1))?,
            pads: per_axis(layer, "pad", &["pad_h", "pad_w"], Some(0))?,
        })
    }

    fn attributes(&self) -> Vec<(&'static str, Attribute)> {
        vec![
            ("kernel_shape", Ints(integers(self.kernel.clone()))),
            ("strides", Ints(integers(self.strides.clone()))),
            ("pads", Ints(integers(self.pads.repeat(2)))),
        ]
    }
}

/// The shape of a batch like `x` with these channels, and this size on each axis of the image.
fn images(x: &Blob, channels: Size, size: Size) -> Vec<Size> {
    let mut shape = vec![x.shape[0], channels];
    shape.resize(x.rank(), size);
    shape
}

/// `op` is `Conv` or `ConvTranspose`. Each bottom gives a top, with the same weights.
pub fn convolution(layer: &Layer, op: &str) -> Tops {
    let (first, window) = (&layer.bottoms[0], Window::of(layer)?);
    if layer.axis(1)? != 1 {
        return Err(unsupported("an `axis` other than 1 is not supported"));
    }
    // DeepLab's fork calls the dilation a hole.
    let hole = layer.param.positive("hole", Some(1))?;
    let dilations = per_axis(layer, "dilation", &[], Some(hole))?;
    let (inputs, outputs) = (first.channels()?, layer.param.positive("num_output", None)?);
    let groups = layer.param.positive("group", Some(1))?;
    ensure!(
        outputs % groups == 0 && inputs.is_none_or(|inputs| inputs % groups == 0),
        "its channels cannot be shared among {groups} groups"
    );
    let mut shape = match op {
        "Conv" => vec![Some(outputs), inputs.map(|inputs| inputs / groups)],
        _ => vec![inputs, Some(outputs / groups)],
    };
    shape.extend(window.kernel.iter().copied().map(Some));
    let (weights, bias) = (layer.broadcast_weights(&shape, 0)?, layer.bias(outputs)?);
    let mut attributes = window.attributes();
    attributes.push(("dilations", Ints(integers(dilations))));
    attributes.push(("group", Int(groups as i64)));
    super::movement::common_shape(&layer.bottoms, None)?;
    let each = |x: &Blob| {
        let inputs = Vec::from_iter([&x.name, &weights].into_iter().chain(&bias));
        Blob {
            name: layer.op_with(op, &inputs, &attributes),
            shape: images(x, Some(outputs), None),
        }
    };
    Ok(layer.bottoms.iter().map(each).collect())
}

/// How a window's elements become one.
#[derive(Clone, Copy, PartialEq)]
enum Pool {
    Max,
    Average,
    /// In testing, this is the average with each element as its own weight.
    Stochastic,
}

impl Pool {
    fn of(layer: &Layer) -> Result<Self> {
        Ok(
            match layer.param.choice("pool", &["MAX", "AVE", "STOCHASTIC"])? {
                Some("AVE") => Self::Average,
                Some("STOCHASTIC") => Self::Stochastic,
                _ => Self::Max,
            },
        )
    }

    /// Pools `x`, given a function that takes the maximum or the average of each window.
    fn apply(self, layer: &Layer, x: &Name, windows: impl Fn(&Name) -> Name) -> Name {
        if self != Self::Stochastic {
            return windows(x);
        }
        let weights = layer.affine(&windows(x), 1.0, f32::MIN_POSITIVE);
        layer.op("Div", &[&windows(&layer.op("Mul", &[x, x])), &weights])
    }

    /// Pools the whole of each image.
    fn global(self, layer: &Layer, x: &Blob) -> Name {
        self.apply(layer, &x.name, |name| match self {
            Self::Max => layer.reduce("ReduceMax", name, 2..x.rank(), true),
            _ => layer.op("GlobalAveragePool", &[name]),
        })
    }
}

pub fn pooling(layer: &Layer) -> Tops {
    let (x, param, pool) = (&layer.bottoms[0], &layer.param, Pool::of(layer)?);
    let axes = image_axes(x)?;
    if layer.tops == 2 {
        return Err(unsupported("a second top, the mask, is not supported"));
    }
    if param.or("global_pooling", false)? {
        return top(pool.global(layer, x), images(x, x.shape[1], Some(1)));
    }
    let window = Window::of(layer)?;
    ensure!(
        window
            .pads
            .iter()
            .zip(&window.kernel)
            .all(|(pad, size)| pad < size),
        "its padding must be smaller than its kernel"
    );
    // Forks have their own names for rounding down.
    let mut rounds_up = param.choice("round_mode", &["CEIL", "FLOOR"])? != Some("FLOOR");
    rounds_up &= param.or("ceil_mode", true)? & !param.or("torch_pooling", false)?;
    // ONNX drops a last window that starts past the image. Caffe does so only if there is padding,
    // and else its maximum is the lowest float.
    let has_gaps = window
        .strides
        .iter()
        .zip(&window.kernel)
        .any(|(step, size)| step > size);
    let mut source = x.name.clone();
    if rounds_up && has_gaps && pool == Pool::Max && window.pads.iter().all(|&pad| pad == 0) {
        let mut pads = vec![0; axes + 4];
        pads.extend(window.strides.iter().map(|step| step - 1));
        let inputs = [
            &source,
            &layer.vector(integers(pads)),
            &layer.scalar(f32::MIN),
        ];
        (source, rounds_up) = (layer.op("Pad", &inputs), false);
    }
    let mut attributes = window.attributes();
    attributes.push(("ceil_mode", Int(rounds_up.into())));
    let mut op = "MaxPool";
    if pool != Pool::Max {
        let counts_padding = param.or("avg_include_pad", true)?;
        attributes.push(("count_include_pad", Int(counts_padding.into())));
        op = "AveragePool";
    }
    let y = pool.apply(layer, &source, |x| layer.op_with(op, &[x], &attributes));
    top(y, images(x, x.shape[1], None))
}

/// Spatial pyramid pooling: level `n` pools each image to 2ⁿ by 2ⁿ bins.
pub fn spp(layer: &Layer) -> Tops {
    let (x, pool) = (&layer.bottoms[0], Pool::of(layer)?);
    let height = layer.param.positive("pyramid_height", None)?;
    ensure!(x.rank() == 4, "its bottom must have 4 axes");
    ensure!(height <= 16, "`pyramid_height` must be at most 16");
    let whole = pool.global(layer, x);
    if height == 1 {
        return top(whole, images(x, x.shape[1], Some(1)));
    }
    let mut levels = vec![layer.flatten(&whole, 1)];
    levels.extend((1..height).map(|level| layer.flatten(&bins(layer, pool, 1 << level), 1)));
    let count = Some(((1u64 << (2 * height)) / 3) as usize);
    let shape = vec![x.shape[0], product(&[x.shape[1], count])];
    top(layer.concat(&levels, 1), shape)
}

/// Pools each image to `count` by `count` bins. Their size follows that of the image, so it cannot
/// be an attribute: the image is padded to whole bins, and each bin gets axes of its own.
fn bins(layer: &Layer, pool: Pool, count: i64) -> Name {
    let x = &layer.bottoms[0].name;
    let with = |op, a: &Name, b: i64| layer.op(op, &[a, &layer.vector([b])]);
    let [[height, top, bottom], [width, left, right]] = [2, 3].map(|axis| {
        let size = layer.sizes(x, axis..axis + 1);
        let bin = with("Div", &with("Add", &size, count - 1), count);
        let padding = layer.op("Sub", &[&with("Mul", &bin, count), &size]);
        let after = with("Div", &padding, 2);
        [bin, layer.op("Sub", &[&padding, &after]), after]
    });
    let (zeros, count) = (layer.vector([0i64; 2]), layer.vector([count]));
    let pads = layer.concat(&[zeros.clone(), top, left, zeros.clone(), bottom, right], 0);
    // Copies of the edge leave a maximum as it is. An average counts zeros.
    let (mode, op) = match pool {
        Pool::Max => ("edge", "ReduceMax"),
        _ => ("constant", "ReduceMean"),
    };
    let padded = layer.op_with("Pad", &[x, &pads], &[("mode", Text(mode.into()))]);
    let binned = layer.reshape(&padded, &[zeros, count.clone(), height, count, width]);
    pool.apply(layer, &binned, |x| layer.reduce(op, x, [3, 5], false))
}
