//! One layer of a net, as the code for its type sees it.

use std::cell::Cell;
use std::ops::Deref;

use anycl_core::{Error, Result};

use super::builder::Builder;
use super::text::Block;
use crate::message::ensure;
use crate::{Array, Name};

/// The size of an axis, if it is the same in every run.
pub type Size = Option<usize>;

/// A value that layers pass to each other.
#[derive(Clone)]
pub struct Blob {
    pub name: Name,
    pub shape: Vec<Size>,
}

/// The number of elements that these axes hold.
pub fn product(sizes: &[Size]) -> Size {
    let mut sizes = sizes.iter();
    sizes.try_fold(1usize, |product, &size| product.checked_mul(size?))
}

/// A shape as errors show it.
pub fn shown(shape: &[Size]) -> String {
    let each = |size: &Size| size.map_or("?".into(), |size| size.to_string());
    format!("[{}]", Vec::from_iter(shape.iter().map(each)).join(", "))
}

impl Blob {
    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    /// The axis with this number, which counts from the end if it is negative.
    pub fn axis(&self, axis: i64) -> Result<usize> {
        let rank = self.rank() as i64;
        ensure!(
            (-rank..rank).contains(&axis),
            "the axis {axis} is out of range for a bottom of {rank} axes"
        );
        Ok(axis.rem_euclid(rank) as usize)
    }

    /// The size of axis 1.
    pub fn channels(&self) -> Result<Size> {
        Ok(self.shape[self.axis(1)?])
    }

    /// The tops of a layer whose only result has this blob's shape.
    pub fn alike(&self, name: Name) -> Result<Vec<Blob>> {
        top(name, self.shape.clone())
    }
}

/// The tops of a layer that has one.
pub fn top(name: Name, shape: Vec<Size>) -> Result<Vec<Blob>> {
    Ok(vec![Blob { name, shape }])
}

/// A layer's settings, bottoms and weights. It also stands for the [`Builder`] that it adds to.
pub struct Layer<'a> {
    pub builder: &'a Builder,
    /// The settings of its type, such as `convolution_param`.
    pub param: Block<'a>,
    pub bottoms: Vec<Blob>,
    /// How many tops it has.
    pub tops: usize,
    pub weights: Vec<Array>,
    /// How many of the weights have been used.
    pub used: Cell<usize>,
    /// The error if it needs weights and has none.
    pub absence: &'a Error,
}

impl Deref for Layer<'_> {
    type Target = Builder;

    fn deref(&self) -> &Builder {
        self.builder
    }
}

impl Layer<'_> {
    /// The axis of the first bottom that the setting `axis` names.
    pub fn axis(&self, default: i64) -> Result<usize> {
        self.bottoms[0].axis(self.param.or("axis", default)?)
    }

    /// The next blob of its weights, in the shape `wanted`. The blob decides the sizes that are not
    /// known. Old files give every blob four axes, so axes of size 1 may differ.
    pub fn next_weights(&self, wanted: &[Size]) -> Result<Array> {
        let (index, count) = (self.used.replace(self.used.get() + 1), self.weights.len());
        if count == 0 {
            return Err(self.absence.clone());
        }
        ensure!(
            index < count,
            "it needs more than the {count} blobs of weights that it has"
        );
        let blob = &self.weights[index];
        let known = Vec::from_iter(wanted.iter().copied().filter(Size::is_some));
        let rest = product(&known).and_then(|known| blob.len().checked_div(known));
        let from_blob = |axis: usize| match wanted.len() - known.len() {
            1 => rest,
            _ => blob
                .shape()
                .iter()
                .rev()
                .nth(wanted.len() - 1 - axis)
                .copied(),
        };
        let sizes = wanted.iter().enumerate();
        let shape = Vec::from_iter(sizes.map(|(axis, it)| it.or(from_blob(axis)).unwrap_or(1)));
        let squeezed =
            |shape: &[usize]| Vec::from_iter(shape.iter().copied().filter(|&it| it != 1));
        let stored = squeezed(blob.shape());
        ensure!(
            !blob.is_empty()
                && Array::count(&shape) == Some(blob.len())
                && (stored.len() < 2 || stored == squeezed(&shape)),
            "blob {index} of its weights has the shape {:?}, and it needs {}",
            blob.shape(),
            shown(wanted)
        );
        blob.reshape(&shape)
    }

    /// The next blob of its weights, as a constant that broadcasts over `trailing` more axes.
    pub fn broadcast_weights(&self, wanted: &[Size], trailing: usize) -> Result<Name> {
        let array = self.next_weights(wanted)?;
        let ones = vec![1; if wanted.is_empty() { 0 } else { trailing }];
        Ok(self.constant(array.reshape(&[array.shape(), &ones].concat())?))
    }

    /// The bias of a layer with `len` outputs, unless `bias_term` turns it off.
    pub fn bias(&self, len: usize) -> Result<Option<Name>> {
        let has_bias = self.param.or("bias_term", true)?;
        let bias = has_bias.then(|| self.broadcast_weights(&[Some(len)], 0));
        bias.transpose()
    }

    /// The weights of a layer that has one for each channel, or one for all of them.
    pub fn channel_weights(&self, is_shared_by_default: bool) -> Result<Name> {
        let x = &self.bottoms[0];
        match self.param.or("channel_shared", is_shared_by_default)? {
            true => self.broadcast_weights(&[], 0),
            false => self.broadcast_weights(&[x.channels()?], x.rank().saturating_sub(2)),
        }
    }
}
