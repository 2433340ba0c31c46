//! Weights, which leave the host's memory once they are on the device.

use std::sync::{Arc, Mutex};

use anycl_core::layout::merge_axes;
use anycl_core::{
    Axis, ElementType, Error, ErrorKind, Result, Stream, Tensor, TensorLayout, f16, host_zeros,
    lock,
};
use anycl_graph::Array;
use bytemuck::Pod;

/// A smaller constant stays on the host too, where planning may read it.
const LARGE_BYTES: usize = 1 << 14;

/// A value that is the same in every run of a plan.
pub struct Constant {
    pub element: ElementType,
    pub shape: Vec<usize>,
    homes: Mutex<Homes>,
}

struct Homes {
    /// It is gone only if some form on the device is whole.
    host: Option<Array>,
    device: Vec<(Form, Tensor)>,
}

/// How a constant lies in a buffer on the device.
#[derive(Clone, PartialEq)]
pub struct Form {
    /// It differs from the constant's own only if both are `f16` or `f32`.
    pub element: ElementType,
    /// The elements of the buffer. Those that no copy fills are zeros.
    pub len: usize,
    /// Where elements are in the constant, and where they go.
    pub copies: Vec<[TensorLayout; 2]>,
    /// Whether every element of the constant is in it.
    pub is_whole: bool,
}

impl Constant {
    pub fn new(array: Array) -> Arc<Self> {
        let (element, shape) = (array.element_type(), array.shape().to_vec());
        let homes = Mutex::new(Homes {
            host: Some(array),
            device: Vec::new(),
        });
        Arc::new(Self {
            element,
            shape,
            homes,
        })
    }

    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// Its values, which are fetched from the device if the host no longer has them.
    pub fn array(&self) -> Result<Array> {
        self.fetch(&lock(&self.homes))
    }

    fn fetch(&self, homes: &Homes) -> Result<Array> {
        if let Some(array) = &homes.host {
            return Ok(array.clone());
        }
        let whole = homes.device.iter().filter(|(form, _)| form.is_whole);
        let (form, tensor) = whole
            .max_by_key(|(form, _)| form.element.bytes())
            .expect("some form is whole");
        let stored = Array::from_bytes(form.element, &[form.len], tensor.bytes()?)?;
        let size = self.len() * self.element.bytes();
        let mut bytes = host_zeros(size)?;
        for [here, there] in &form.copies {
            transfer(&stored, [there, here], self.element, &mut bytes);
        }
        Array::from_bytes(self.element, &self.shape, bytes)
    }

    /// A buffer that holds it in this form, as a tensor of one axis.
    pub fn on_device(&self, stream: &Arc<Stream>, form: Form) -> Result<Tensor> {
        let mut homes = lock(&self.homes);
        if let Some((_, tensor)) = homes.device.iter().find(|(known, _)| *known == form) {
            return Ok(tensor.clone());
        }
        let (array, size) = (
            self.fetch(&homes)?,
            form.len.saturating_mul(form.element.bytes()),
        );
        if form.element.bytes() < self.element.bytes() {
            let overflows = |value: &&f32| value.is_finite() && value.abs() >= 65520.0;
            if let Some(value) = array.values::<f32>()?.iter().find(overflows) {
                return Err(Error::new(
                    ErrorKind::Fault,
                    format!("f16 cannot hold its weight {value:e}"),
                ));
            }
        }
        let fill = |bytes: &mut [u8]| {
            for [here, there] in &form.copies {
                transfer(&array, [here, there], form.element, bytes);
            }
        };
        let shares_memory = stream
            .device()
            .is_some_and(|device| device.profile().unified_memory);
        // Filling the device's own memory saves a copy of a large weight.
        let buffer = if shares_memory && size >= 1 << 20 && !stream.is_recording() {
            let mut buffer = stream.unwritten(size)?;
            let mut mapped = buffer.map_mut()?;
            mapped.fill(0);
            fill(&mut mapped);
            drop(mapped);
            buffer
        } else {
            let mut bytes = host_zeros(size)?;
            fill(&mut bytes);
            stream.constant(&bytes)?
        };
        let layout = TensorLayout {
            offset: 0,
            axes: vec![Axis::new(form.len, 1)],
        };
        let tensor = Tensor::from(buffer).recast(form.element, layout);
        if form.is_whole && size >= LARGE_BYTES {
            homes.host = None;
        }
        homes.device.push((form, tensor.clone()));
        Ok(tensor)
    }
}

/// Copies the elements of `source` at one layout to another in `bytes`, as this type.
fn transfer(source: &Array, layouts: [&TensorLayout; 2], element: ElementType, bytes: &mut [u8]) {
    let from = source.bytes();
    match (source.element_type(), element, element.bytes()) {
        (ElementType::F32, ElementType::F16, _) => {
            copy(from, bytes, layouts, |x| {
                f16::from_f32(f32::from_ne_bytes(x)).to_ne_bytes()
            });
        }
        (ElementType::F16, ElementType::F32, _) => {
            copy(from, bytes, layouts, |x| {
                f16::from_ne_bytes(x).to_f32().to_ne_bytes()
            });
        }
        (_, _, 1) => copy(from, bytes, layouts, |x: [u8; 1]| x),
        (_, _, 2) => copy(from, bytes, layouts, |x: [u8; 2]| x),
        (_, _, 4) => copy(from, bytes, layouts, |x: [u8; 4]| x),
        _ => copy(from, bytes, layouts, |x: [u8; 8]| x),
    }
}

fn copy<S: Pod, D: Pod>(
    from: &[u8],
    to: &mut [u8],
    [here, there]: [&TensorLayout; 2],
    convert: impl Fn(S) -> D,
) {
    let (from, to): (&[S], &mut [D]) = (bytemuck::cast_slice(from), bytemuck::cast_slice_mut(to));
    let mut pairs = Vec::from_iter(here.axes.iter().zip(&there.axes).map(|(&x, &y)| [x, y]));
    pairs.sort_by_key(|[_, there]| std::cmp::Reverse(there.stride));
    let mut axes = vec![[Axis::ONE; 2]; 2];
    axes.extend(merge_axes(pairs));
    let [outer @ .., lines, [x, y]] = &axes[..] else {
        unreachable!("there are two axes")
    };
    let outer = [(here, 0), (there, 1)]
        .map(|(layout, side)| layout.with(Vec::from_iter(outer.iter().map(|pair| pair[side]))));
    for at in 0..outer[0].len() {
        let starts = outer.each_ref().map(|layout| layout.nth(at) as isize);
        for line in 0..lines[0].size as isize {
            let [here, there] = [0, 1].map(|side| starts[side] + line * lines[side].stride);
            for at in 0..x.size as isize {
                to[(there + at * y.stride) as usize] =
                    convert(from[(here + at * x.stride) as usize]);
            }
        }
    }
}
