//! Weights, which leave the host's memory once they are on the device.

use std::sync::{Arc, Mutex};

use anycl_core::layout::merge_axes;
use anycl_core::{
    Axis, ElementType, Error, ErrorKind, Result, Stream, Tensor, TensorLayout, cut, f16,
    host_zeros, lock,
};
use anycl_graph::Array;
use bytemuck::Pod;
use half::slice::HalfFloatSliceExt;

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
        let (stored, size) = (
            converted(&stored, self.element)?,
            self.len() * self.element.bytes(),
        );
        let mut bytes = host_zeros(size)?;
        for [here, there] in &form.copies {
            transfer(&stored, [there, here], &mut bytes);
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
        let array = converted(&array, form.element)?;
        let fill = |bytes: &mut [u8]| {
            for [here, there] in &form.copies {
                transfer(&array, [here, there], bytes);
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

/// The array as `f16` or `f32`, unless it has that type already.
fn converted(array: &Array, element: ElementType) -> Result<Array> {
    match (array.element_type(), element) {
        (ElementType::F32, ElementType::F16) => {
            let (values, mut narrow) = (array.values::<f32>()?, host_zeros::<f16>(array.len())?);
            narrow.convert_from_f32_slice(values);
            let has_infinity = narrow
                .iter()
                .fold(false, |found, value| found | value.is_infinite());
            let overflows =
                |(wide, narrow): &(&f32, &f16)| wide.is_finite() && narrow.is_infinite();
            match has_infinity
                .then(|| values.iter().zip(&narrow).find(overflows))
                .flatten()
            {
                Some((value, _)) => Err(Error::new(
                    ErrorKind::Fault,
                    format!("f16 cannot hold its weight {value:e}"),
                )),
                None => Array::new(array.shape(), narrow),
            }
        }
        (ElementType::F16, ElementType::F32) => {
            let mut wide = host_zeros::<f32>(array.len())?;
            array.values::<f16>()?.convert_to_f32_slice(&mut wide);
            Array::new(array.shape(), wide)
        }
        _ => Ok(array.clone()),
    }
}

/// Copies the elements of `source` at one layout to another in `bytes`.
fn transfer(source: &Array, layouts: [&TensorLayout; 2], bytes: &mut [u8]) {
    let copy = [
        copy::<[u8; 1]>,
        copy::<[u8; 2]>,
        copy::<[u8; 4]>,
        copy::<[u8; 8]>,
    ];
    copy[source.element_type().bytes().ilog2() as usize](source.bytes(), bytes, layouts);
}

fn copy<T: Pod>(from: &[u8], to: &mut [u8], [here, there]: [&TensorLayout; 2]) {
    /// A transposition goes in bands of this width, whose source lines stay in the cache.
    const BAND: usize = 32;
    let (from, to): (&[T], &mut [T]) = (bytemuck::cast_slice(from), bytemuck::cast_slice_mut(to));
    let mut pairs = Vec::from_iter(here.axes.iter().zip(&there.axes).map(|(&x, &y)| [x, y]));
    pairs.sort_by_key(|[_, there]| std::cmp::Reverse(there.stride));
    let mut axes = vec![[Axis::ONE; 2]; 2];
    axes.extend(merge_axes(pairs));
    let [outer @ .., lines, [x, y]] = &axes[..] else {
        unreachable!("there are two axes")
    };
    let outer = [(here, 0), (there, 1)]
        .map(|(layout, side)| layout.with(Vec::from_iter(outer.iter().map(|pair| pair[side]))));
    let is_plain = (x.stride, y.stride) == (1, 1);
    for at in 0..outer[0].len() {
        let starts = outer.each_ref().map(|layout| layout.nth(at) as isize);
        for band in cut(0..x.size, if is_plain { x.size } else { BAND }) {
            for line in 0..lines[0].size as isize {
                let [here, there] = [0, 1].map(|side| starts[side] + line * lines[side].stride);
                if is_plain {
                    to[there as usize..][..x.size]
                        .copy_from_slice(&from[here as usize..][..x.size]);
                    continue;
                }
                for at in band.start as isize..band.end as isize {
                    to[(there + at * y.stride) as usize] = from[(here + at * x.stride) as usize];
                }
            }
        }
    }
}
