//! Moves elements as bytes, so that one copy of the code serves every type.

use anycl_core::{ElementType, Result, cut, host_zeros};
use anycl_graph::Array;

use crate::shape::{self, Rows, product};

/// The bytes of an array of zeros.
pub fn zeros(element: ElementType, shape: &[usize]) -> Result<Vec<u8>> {
    let bytes = shape::count(shape)?.saturating_mul(element.bytes());
    host_zeros(bytes).map_err(|_| shape::no_room(shape))
}

/// Copies the start of `from`, with no call of `memcpy` for a single element.
#[inline(always)]
fn put(to: &mut [u8], from: &[u8]) {
    match to.len() {
        1 => to[0] = from[0],
        2 => to[..2].copy_from_slice(&from[..2]),
        4 => to[..4].copy_from_slice(&from[..4]),
        8 => to[..8].copy_from_slice(&from[..8]),
        len => to.copy_from_slice(&from[..len]),
    }
}

/// A copy of a strided view of `x`.
pub fn strided(x: &Array, shape: &[usize], strides: &[isize], start: usize) -> Result<Array> {
    let (element, from) = (x.element_type(), x.bytes());
    if shape::count(shape)? == 0 {
        return Array::from_bytes(element, shape, Vec::new());
    }
    let rows = Rows::new(shape, strides, start);
    let (size, len, stride) = (element.bytes(), rows.len, rows.stride);
    if stride == 1 && len == x.len() && len == product(shape) {
        return x.reshape(shape);
    }
    let mut bytes = zeros(element, shape)?;
    // A transposition goes in strips, so that the next row finds its elements in the cache.
    for strip in cut(0..len, if stride.abs() > 8 { 16 } else { len }) {
        for (to, row) in bytes.chunks_exact_mut(len * size).zip(rows.clone()) {
            if stride == 1 {
                put(to, &from[row * size..]);
                continue;
            }
            let to = to[strip.start * size..strip.end * size].chunks_exact_mut(size);
            for (to, at) in to.zip(strip.clone()) {
                let at = row.wrapping_add_signed(at as isize * stride);
                put(to, &from[at * size..]);
            }
        }
    }
    Array::from_bytes(element, shape, bytes)
}

/// Broadcasts `x` to this shape.
pub fn expand(x: &Array, shape: &[usize]) -> Result<Array> {
    shape::fits(x.shape(), shape)?;
    let strides = shape::broadcast_strides(x.shape(), shape.len());
    strided(x, shape, &strides, 0)
}

/// Puts the axes of `x` in this order.
pub fn transpose(x: &Array, order: &[usize]) -> Result<Array> {
    let strides = shape::strides(x.shape());
    let shape = Vec::from_iter(order.iter().map(|&axis| x.shape()[axis]));
    let strides = Vec::from_iter(order.iter().map(|&axis| strides[axis]));
    strided(x, &shape, &strides, 0)
}

/// The `len` positions from `start` on, along one axis.
pub fn narrow(x: &Array, axis: usize, start: usize, len: usize) -> Result<Array> {
    let size = x.shape()[axis];
    ensure!(
        start.saturating_add(len) <= size,
        "axis {axis} of size {size} has no {len} elements from {start} on"
    );
    let strides = shape::strides(x.shape());
    let shape = shape::resized(x.shape(), axis, len);
    strided(x, &shape, &strides, start * strides[axis] as usize)
}

/// An array of this shape, made of the blocks of `unit` elements that start at these offsets in
/// `x`. An offset past the end gives a block of `fill`, or of zeros.
pub fn pick(
    x: &Array,
    shape: &[usize],
    unit: usize,
    offsets: &mut dyn Iterator<Item = usize>,
    fill: Option<&Array>,
) -> Result<Array> {
    let (element, from, len) = (x.element_type(), x.bytes(), x.len());
    let (mut bytes, size) = (zeros(element, shape)?, element.bytes());
    let fill = fill.map(Array::bytes);
    for (to, at) in bytes.chunks_exact_mut(unit.max(1) * size).zip(offsets) {
        if at < len {
            put(to, &from[at * size..]);
        } else if let Some(fill) = fill {
            to.chunks_exact_mut(size).for_each(|to| put(to, fill));
        }
    }
    Array::from_bytes(element, shape, bytes)
}

/// These positions along one axis. One past the end gives `fill`, or zeros.
pub fn take(x: &Array, axis: usize, positions: &[usize], fill: Option<&Array>) -> Result<Array> {
    let (size, unit) = (x.shape()[axis], product(&x.shape()[axis + 1..]));
    let mut offsets = (0..product(&x.shape()[..axis])).flat_map(|outer| {
        positions.iter().map(move |&at| match at < size {
            true => (outer * size + at) * unit,
            false => usize::MAX,
        })
    });
    let shape = shape::resized(x.shape(), axis, positions.len());
    pick(x, &shape, unit, &mut offsets, fill)
}

/// A copy of `x` in which the blocks of `unit` elements at these offsets are those of `updates`.
pub fn place(x: &Array, updates: &Array, unit: usize, offsets: &[usize]) -> Result<Array> {
    let element = x.element_type();
    let (mut bytes, size) = (zeros(element, x.shape())?, element.bytes());
    bytes.copy_from_slice(x.bytes());
    let blocks = updates.bytes().chunks_exact(unit.max(1) * size);
    for (from, at) in blocks.zip(offsets) {
        put(&mut bytes[at * size..][..from.len()], from);
    }
    Array::from_bytes(element, x.shape(), bytes)
}

/// Joins arrays along an axis that they have. Negative ones count from the end.
pub fn concat(parts: &[Array], axis: i64) -> Result<Array> {
    ensure!(!parts.is_empty(), "there is nothing to join");
    let (element, first) = (parts[0].element_type(), parts[0].shape());
    let axis = shape::axis(axis, first.len())?;
    let mut shape = shape::resized(first, axis, 0);
    for part in parts {
        let other = part.shape();
        ensure!(
            part.element_type() == element
                && other.len() == first.len()
                && (0..first.len()).all(|it| it == axis || other[it] == first[it]),
            "{:?} and {part:?} cannot be joined along axis {axis}",
            parts[0]
        );
        shape[axis] = shape[axis].saturating_add(other[axis]);
    }
    let mut bytes = zeros(element, &shape)?;
    let (row, mut start) = (product(&shape[axis..]) * element.bytes(), 0);
    for part in parts.iter().filter(|part| !part.is_empty()) {
        let width = product(&part.shape()[axis..]) * element.bytes();
        let rows = part.bytes().chunks_exact(width);
        for (to, from) in bytes.chunks_exact_mut(row).zip(rows) {
            put(&mut to[start..start + width], from);
        }
        start += width;
    }
    Array::from_bytes(element, &shape, bytes)
}

/// Joins arrays along a new axis. Negative ones count from the end.
pub fn stack(parts: &[Array], axis: i64) -> Result<Array> {
    let widen = |part: &Array| {
        let mut shape = part.shape().to_vec();
        shape.insert(shape::axis(axis, shape.len() + 1)?, 1);
        part.reshape(&shape)
    };
    concat(&parts.iter().map(widen).collect::<Result<Vec<_>>>()?, axis)
}

/// One position along an axis, without that axis.
pub fn select(x: &Array, axis: usize, at: usize) -> Result<Array> {
    narrow(x, axis, at, 1)?.reshape(&[&x.shape()[..axis], &x.shape()[axis + 1..]].concat())
}
