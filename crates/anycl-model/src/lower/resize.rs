//! Resizing, one axis at a time, from tables of positions and weights.

use anycl_core::Result;
use anycl_graph::Array;
use anycl_nn::operators::Function;

use super::Site;
use super::movement::LONGEST_TABLE;
use super::site::{axes, sizes};
use crate::code::Id;
use crate::refusal;

/// One axis that changes.
struct Stretch {
    axis: usize,
    from: usize,
    to: usize,
    scale: f32,
}

impl Stretch {
    /// The place in the input of each output. It is computed in `f32`, so that ties fall as in ONNX Runtime.
    fn places(&self, transform: &str) -> Result<Vec<f32>> {
        let (from, to, scale) = (self.from as f32, self.to as f32, self.scale);
        let centred = |x: f32| (x + 0.5) / scale - 0.5;
        let place = |x: f32| match transform {
            "half_pixel" => Ok(centred(x)),
            "half_pixel_symmetric" => Ok(from / 2.0 * (1.0 - to / (scale * from)) + centred(x)),
            "pytorch_half_pixel" if self.to > 1 => Ok(centred(x)),
            "asymmetric" => Ok(x / scale),
            "tf_half_pixel_for_nn" => Ok((x + 0.5) / scale),
            // Runtimes disagree where the scale does not give a whole size.
            "align_corners" if (scale * from - to).abs() < 1e-3 => {
                Ok(x * (from - 1.0) / (to - 1.0).max(1.0))
            }
            _ => Err(refusal(
                "the device does not transform its coordinates in this way",
            )),
        };
        (0..self.to).map(|x| place(x as f32)).collect()
    }
}

fn stretches(s: &mut Site, x: Id) -> Result<Vec<Stretch>> {
    let given = s
        .ints("axes")?
        .map_or_else(|| (0..s.rank(x) as i64).collect(), <[i64]>::to_vec);
    let (axes, opset) = (axes(&given, s.rank(x))?, s.node.opset);
    let mut list =
        |position| Ok::<_, anycl_core::Error>(s.setting(position)?.filter(|it| !it.is_empty()));
    let (scales, wanted) = if opset >= 11 {
        (list(2)?, list(3)?)
    } else {
        (list(1)?, None)
    };
    let scales = match scales {
        Some(scales) => scales.values::<f32>()?.to_vec(),
        None => s
            .attribute("scales")
            .floats("scales")?
            .unwrap_or_default()
            .to_vec(),
    };
    let wanted = sizes(&wanted.map_or(Ok(Vec::new()), |it| it.integers())?)?;
    require!(
        scales.len() + wanted.len() == axes.len() && scales.is_empty() != wanted.is_empty(),
        "its scales or sizes are wrong"
    );
    let all = axes.into_iter().enumerate().map(|(at, axis)| {
        let from = s[x].shape[axis];
        let (to, scale) = match wanted.get(at) {
            Some(&to) => (to, to as f32 / from as f32),
            None => ((from as f32 * scales[at]) as usize, scales[at]),
        };
        require!(
            (1..=LONGEST_TABLE).contains(&to),
            "a size is 0 or very large"
        );
        Ok((scale != 1.0).then_some(Stretch {
            axis,
            from,
            to,
            scale,
        }))
    });
    all.filter_map(Result::transpose).collect()
}

/// The weight of a neighbour at this distance, for a cubic with the coefficient `a`.
fn cubic(distance: f32, a: f32) -> f32 {
    match distance {
        d @ ..=1.0 => ((a + 2.0) * d - (a + 3.0)) * d * d + 1.0,
        d => ((a * d - 5.0 * a) * d + 8.0 * a) * d - 4.0 * a,
    }
}

pub fn resize(s: &mut Site) -> Result<Id> {
    let (mut x, is_old, mode) = (s.input(0)?, s.node.opset < 11, s.text("mode", "nearest")?);
    let transform = s.text(
        "coordinate_transformation_mode",
        if is_old { "asymmetric" } else { "half_pixel" },
    )?;
    let rounding = s.text(
        "nearest_mode",
        if is_old { "old" } else { "round_prefer_floor" },
    )?;
    let (a, excludes) = (s.float("cubic_coeff_a", -0.75)?, s.flag("exclude_outside")?);
    let is_plain =
        !s.flag("antialias")? && s.text("keep_aspect_ratio_policy", "stretch")? == "stretch";
    require!(
        is_plain && transform != "tf_crop_and_resize",
        "the device does not smooth, crop or keep an aspect ratio"
    );
    require!(
        ["nearest", "linear", "bilinear", "cubic"].contains(&mode),
        "its mode is unknown"
    );
    // Only cropping uses the region, and the value outside it.
    s.attribute("extrapolation_value");
    s.known(1);

    let mut repeats = vec![1; s.rank(x)];
    for stretch @ Stretch {
        axis,
        from,
        to,
        scale,
    } in stretches(s, x)?
    {
        let (places, last) = (stretch.places(transform)?, from as i64 - 1);
        if mode == "nearest" {
            let round: fn(f32) -> f32 = match rounding {
                "round_prefer_floor" => |place| (place - 0.5).ceil(),
                "round_prefer_ceil" => |place| (place + 0.5).floor(),
                "ceil" => f32::ceil,
                "old" if is_old && scale < 1.0 => f32::ceil,
                "floor" | "old" => f32::floor,
                _ => return Err(refusal("its way of rounding is unknown")),
            };
            let nearest = places
                .iter()
                .map(|&place| (round(place) as i64).clamp(0, last));
            match to % from == 0
                && nearest
                    .clone()
                    .eq((0..to).map(|at| (at / (to / from)) as i64))
            {
                true => repeats[axis] = to / from,
                false => x = s.take_listed(x, axis, nearest)?,
            }
            continue;
        }
        let neighbours = if mode == "cubic" { -1..=2 } else { 0..=1i64 };
        let weight = |place: f32, step: i64| {
            let distance = (place.floor() + step as f32 - place).abs();
            let is_excluded = excludes && !(0..=last).contains(&(place.floor() as i64 + step));
            if is_excluded {
                0.0
            } else if mode == "cubic" {
                cubic(distance, a)
            } else {
                1.0 - distance
            }
        };
        let (mut total, mut shape) = (None, vec![1; s.rank(x) - axis]);
        shape[0] = to;
        for step in neighbours.clone() {
            let taken = s.take_listed(
                x,
                axis,
                places
                    .iter()
                    .map(|place| (place.floor() as i64 + step).clamp(0, last)),
            )?;
            let share = |&place: &f32| {
                weight(place, step)
                    / neighbours
                        .clone()
                        .map(|step| weight(place, step))
                        .sum::<f32>()
            };
            let shares = Vec::from_iter(places.iter().map(share));
            let has_zero = shares.contains(&0.0);
            let weights = s.array(Array::new(&shape, shares)?)?;
            s.require_float(taken)?;
            let taken = s.cast(taken, anycl_core::ElementType::F32)?;
            let mut term = s.map(Function::Mul, &[taken, weights])?;
            // A neighbour with no weight adds nothing, even if it is an infinity or a NaN.
            if has_zero {
                let is_unused = s.with(Function::Equal, weights, 0.0)?;
                let zero = s.zero(term)?;
                term = s.map(Function::Where, &[is_unused, zero, term])?;
            }
            total = Some(total.map_or(Ok(term), |total| s.map(Function::Add, &[total, term]))?);
        }
        let element = s[x].element;
        x = s.cast(total.expect("there are neighbours"), element)?;
    }
    s.repeat(x, &repeats, true)
}
