//! Checked arithmetic on shapes, axes and indices, and allocation that may fail.

use anycl_core::{Error, ErrorKind, Result};
use anycl_graph::Array;

/// The most elements in one array. The largest weights in real models have about half as many.
const MAX_ELEMENTS: u64 = 1 << 32;

/// The number of elements in an array of this shape, if that is within the limit.
///
/// Axes of size 0 do not excuse the others, so a loop over any of the axes is bounded too.
pub fn count(shape: &[usize]) -> Result<usize> {
    let sizes = shape.iter().map(|&size| size.max(1) as u64);
    match Array::count(shape) {
        Some(len) if sizes.fold(1, u64::saturating_mul) <= MAX_ELEMENTS => Ok(len),
        _ => Err(Error::new(
            ErrorKind::OutOfMemory,
            format!("an array of shape {shape:?} is over the limit of {MAX_ELEMENTS} elements"),
        )),
    }
}

/// The product of some of the axes of a shape that has been [counted](count).
pub fn product(shape: &[usize]) -> usize {
    shape.iter().product()
}

/// An empty vector with room for an array of this shape.
pub fn reserve<T>(shape: &[usize]) -> Result<Vec<T>> {
    let mut values = Vec::new();
    match values.try_reserve_exact(count(shape)?) {
        Ok(()) => Ok(values),
        Err(_) => Err(no_room(shape)),
    }
}

/// As many copies of `value` as an array of this shape holds.
pub fn filled<T: Clone>(shape: &[usize], value: T) -> Result<Vec<T>> {
    let mut values = reserve(shape)?;
    values.resize(product(shape), value);
    Ok(values)
}

pub fn no_room(shape: &[usize]) -> Error {
    let message = format!("the host has no room for an array of shape {shape:?}");
    Error::new(ErrorKind::OutOfMemory, message)
}

fn wrap(what: &str, value: i64, len: usize) -> Result<usize> {
    let wrapped = if value < 0 { value + len as i64 } else { value };
    ensure!(
        (0..len as i64).contains(&wrapped),
        "{what} {value} is out of range: there are {len}"
    );
    Ok(wrapped as usize)
}

/// An axis of an array of this rank. Negative ones count from the end.
pub fn axis(axis: i64, rank: usize) -> Result<usize> {
    wrap("axis", axis, rank)
}

/// A position on an axis of this size. Negative ones count from the end.
pub fn index(index: i64, size: usize) -> Result<usize> {
    wrap("index", index, size)
}

/// Distinct axes of an array of this rank, or all of them if none are given.
pub fn axes(given: Option<&[i64]>, rank: usize) -> Result<Vec<usize>> {
    let Some(given) = given else {
        return Ok((0..rank).collect());
    };
    let mut axes = Vec::new();
    for &value in given {
        let axis = axis(value, rank)?;
        ensure!(!axes.contains(&axis), "axis {value} is given twice");
        axes.push(axis);
    }
    Ok(axes)
}

/// A number that must not be negative. One too large for the host saturates, for [`count`] to refuse.
pub fn size(value: i64) -> Result<usize> {
    ensure!(value >= 0, "{value} cannot be a size");
    Ok(usize::try_from(value).unwrap_or(usize::MAX))
}

pub fn sizes(values: &[i64]) -> Result<Vec<usize>> {
    values.iter().map(|&value| size(value)).collect()
}

pub fn signed(sizes: &[usize]) -> Vec<i64> {
    sizes.iter().map(|&size| size as i64).collect()
}

/// The same shape with another size for one axis.
pub fn resized(shape: &[usize], axis: usize, size: usize) -> Vec<usize> {
    [&shape[..axis], &[size], &shape[axis + 1..]].concat()
}

/// The shape that both broadcast to.
pub fn broadcast(a: &[usize], b: &[usize]) -> Result<Vec<usize>> {
    let (long, short) = if a.len() < b.len() { (b, a) } else { (a, b) };
    let mut shape = long.to_vec();
    for (size, &other) in shape.iter_mut().rev().zip(short.iter().rev()) {
        ensure!(
            *size == other || *size == 1 || other == 1,
            "shapes {a:?} and {b:?} do not broadcast"
        );
        if *size == 1 {
            *size = other;
        }
    }
    Ok(shape)
}

/// Fails unless `from` broadcasts to `to` and leaves it as it is.
pub fn fits(from: &[usize], to: &[usize]) -> Result<()> {
    ensure!(
        broadcast(from, to)? == to,
        "shape {from:?} does not broadcast to {to:?}"
    );
    Ok(())
}

/// The strides of a row-major array.
pub fn strides(shape: &[usize]) -> Vec<isize> {
    let mut strides = vec![1; shape.len()];
    for axis in (1..shape.len()).rev() {
        strides[axis - 1] = strides[axis] * shape[axis] as isize;
    }
    strides
}

/// The strides that broadcast a row-major array to any shape of this rank.
pub fn broadcast_strides(shape: &[usize], rank: usize) -> Vec<isize> {
    let own = strides(shape).into_iter().zip(shape);
    let own = own.map(|(stride, &size)| if size == 1 { 0 } else { stride });
    std::iter::repeat_n(0, rank - shape.len())
        .chain(own)
        .collect()
}

/// The coordinates of an element of a row-major array, from the last axis to the first.
pub fn coordinates_backwards(shape: &[usize], mut at: usize) -> impl Iterator<Item = usize> {
    shape.iter().rev().map(move |&size| {
        let coordinate = at % size;
        at /= size;
        coordinate
    })
}

/// Walks a strided view in row-major order, and gives the offset at which each row starts.
///
/// Axes that follow on from each other in memory are merged, so that rows are as long as can be.
#[derive(Clone)]
pub struct Rows {
    /// The number of elements in each row.
    pub len: usize,
    /// The distance between neighbours in a row.
    pub stride: isize,
    /// The size, stride and current position of each outer axis.
    outer: Vec<(usize, isize, usize)>,
    next: Option<isize>,
}

impl Rows {
    pub fn new(shape: &[usize], strides: &[isize], start: usize) -> Self {
        let mut outer: Vec<(usize, isize, usize)> = Vec::new();
        for (&size, &stride) in shape.iter().zip(strides).filter(|(size, _)| **size != 1) {
            match outer.last_mut() {
                Some(last) if last.1 == stride * size as isize => {
                    *last = (last.0 * size, stride, 0)
                }
                _ => outer.push((size, stride, 0)),
            }
        }
        let (len, stride, _) = outer.pop().unwrap_or((1, 1, 0));
        let next = (!shape.contains(&0)).then_some(start as isize);
        Self {
            len,
            stride,
            outer,
            next,
        }
    }

    /// The offset of each element.
    pub fn elements(self) -> impl Iterator<Item = usize> {
        let (len, stride) = (self.len as isize, self.stride);
        self.flat_map(move |row| (0..len).map(move |at| row.wrapping_add_signed(at * stride)))
    }
}

impl Iterator for Rows {
    type Item = usize;

    fn next(&mut self) -> Option<usize> {
        let row = self.next.take()?;
        let mut next = row;
        for (size, stride, at) in self.outer.iter_mut().rev() {
            if *at + 1 < *size {
                *at += 1;
                self.next = Some(next + *stride);
                break;
            }
            next -= *stride * std::mem::take(at) as isize;
        }
        Some(row as usize)
    }
}
