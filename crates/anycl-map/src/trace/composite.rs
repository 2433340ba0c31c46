//! Constants, and the making and taking apart of tuples, arrays and structs.

use anycl_core::KernelValue;

use super::bounds::Bound;
use super::node::{Facts, Node, Place};
use super::{Tracer, Untyped, Val, Writer, opaque};
use crate::shape::{Shape, Space};
use crate::types::{Class, Type};

impl Tracer {
    /// A literal or a constant.
    pub fn constant<T: KernelValue>(&self, value: T) -> Val<T> {
        let (writer, mut scalars) = (&mut *self.writer(), Vec::new());
        value.__to_scalars(&mut |bits| scalars.push(bits));
        let node = writer.constant(&Shape::of::<T>(), &mut scalars.into_iter());
        writer.keep(node)
    }

    /// The elements of a constant array or slice.
    pub fn table<T: KernelValue>(&self, values: &[T]) -> Val<&'static [T]> {
        let (writer, mut scalars) = (&mut *self.writer(), vec![values.len() as u64]);
        (values.iter()).for_each(|value| value.__to_scalars(&mut |bits| scalars.push(bits)));
        let node = writer.constant(&Shape::of::<&[T]>(), &mut scalars.into_iter());
        writer.keep(node)
    }

    /// A tuple, an array or a struct. The fields that are not named come from `base`.
    pub fn compose<T: KernelValue>(
        &self,
        _witness: impl FnOnce() -> T,
        parts: &[(&str, Untyped)],
        base: Val<T>,
    ) -> Val<T> {
        let (writer, shape) = (&mut *self.writer(), Shape::of::<T>());
        let base = writer.find(base.0);
        let field =
            |(at, (name, _)): (usize, (&str, _))| match parts.iter().find(|part| part.0 == name) {
                Some(part) => writer.find(part.1),
                None => base.as_ref().map(|base| field_of(base, at)),
            };
        let parts: Option<Vec<_>> = match shape {
            Shape::Array(..) => parts.iter().map(|part| writer.find(part.1)).collect(),
            _ => shape.fields().into_iter().enumerate().map(field).collect(),
        };
        parts.map_or(Val::NOTHING, |parts| {
            let node = writer.compose(&shape, parts);
            writer.keep(node)
        })
    }

    /// `[value; N]`
    pub fn repeated<T: KernelValue, const N: usize>(
        &self,
        _witness: impl FnOnce() -> [T; N],
        value: Val<T>,
    ) -> Val<[T; N]> {
        let writer = &mut *self.writer();
        let value = writer.node(value);
        let value = writer.fixed(value);
        let array = writer.declare(&Shape::Array(value.shape.into(), N), None);
        let (to, value) = (&array.text, value.text);
        writer.line(&format!(
            "for (uint k = 0; k < {N}; k++) {to}.e[k] = {value};"
        ));
        writer.draft().reach(1);
        writer.keep(array)
    }

    /// An array as long as another, for `map` to fill. It starts as zeros.
    pub fn blank<T, U, const N: usize>(&self, _: Val<[T; N]>) -> Val<[U; N]> {
        Val::NOTHING
    }

    /// The place of a field.
    pub fn field<T, F>(&self, of: Val<T>, name: &str, _witness: impl FnOnce(T) -> F) -> Val<F> {
        let writer = &mut *self.writer();
        let Some(node) = writer.find(of.0) else {
            return Val::NOTHING;
        };
        let at = node.shape.fields().iter().position(|field| field.0 == name);
        let Some(at) = at else {
            writer.refuse("cannot reach a field through `Deref`");
            return Val::NOTHING;
        };
        writer.keep(field_of(&node, at))
    }
}

fn field_of(node: &Node, at: usize) -> Node {
    node.part(
        &format!(".f{at}"),
        node.shape.fields()[at].1,
        node.facts.part(at),
    )
}

impl Writer {
    /// The parts' own shapes are used, since only they tell where their slices lie.
    fn compose(&mut self, like: &Shape, parts: Vec<Node>) -> Node {
        let parts = Vec::from_iter(parts.into_iter().map(|part| self.fixed(part)));
        let first = parts.first().map(|part| Box::new(part.shape.clone()));
        let shape = match (like, first) {
            (Shape::Array(..), Some(first)) => Shape::Array(first, parts.len()),
            (Shape::Complex(_), Some(first)) => Shape::Complex(first),
            (Shape::Fields(all), _) => {
                let shapes = parts.iter().map(|part| part.shape.clone());
                Shape::Fields(all.iter().map(|field| field.0).zip(shapes).collect())
            }
            _ => like.clone(),
        };
        if !shape.has_arrays() && !parts.is_empty() {
            let list = Vec::from_iter(parts.iter().map(|part| &*part.text)).join(", ");
            let node = self.declare(&shape, Some(&format!("{{{list}}}")));
            let facts = Facts::of_parts(parts.into_iter().map(|part| part.facts).collect());
            return Node { facts, ..node };
        }
        let node = self.declare(&shape, None);
        for (at, part) in parts.iter().enumerate() {
            let line = match &shape {
                Shape::Array(each, _) => {
                    self.assignment(&format!("{}.e[{at}]", node.text), each, part)
                }
                _ => format!("{}.f{at} = {};", node.text, part.text),
            };
            self.line(&line);
        }
        node
    }

    pub(super) fn scalar_constant(&mut self, ty: Type, bits: u64) -> Node {
        let bits = bits & u64::MAX >> (64 - ty.bits);
        let bound = (ty.is_integer()).then(|| self.bound(Bound::Constant(ty.integer(bits))));
        let literal = self.hold(ty, bits).literal(bits);
        let constant = self.compute(ty, &literal, bound);
        let is_negative_zero = ty.class == Class::Float && bits == 1 << (ty.bits - 1);
        if self.dialect.opaque_extremes && is_negative_zero {
            self.line(&opaque::float(&constant.text, ty));
        }
        constant
    }

    fn constant(&mut self, shape: &Shape, scalars: &mut impl Iterator<Item = u64>) -> Node {
        match shape {
            &Shape::Scalar(ty) => self.scalar_constant(ty, scalars.next().unwrap_or(0)),
            Shape::Slice(element, _) => {
                let len = scalars.next().unwrap_or(0);
                let start = self.table(element, len as usize, scalars);
                let len = self.scalar_constant(Type::of::<usize>(), len);
                self.slice(element, Space::Constant, &start, &len.text, len.facts.bound)
            }
            Shape::Array(..) if shape.is_storable() => Node {
                text: format!("{}[0]", self.table(shape, 1, scalars)),
                shape: shape.clone(),
                place: Place::Memory(Space::Constant, None),
                facts: Facts::default(),
            },
            _ => {
                let parts = match shape {
                    Shape::Array(element, len) => vec![&**element; *len],
                    _ => shape.fields().into_iter().map(|field| field.1).collect(),
                };
                let parts = Vec::from_iter(parts.iter().map(|part| self.constant(part, scalars)));
                self.compose(shape, parts)
            }
        }
    }

    /// Adds an array in constant memory, and gives a pointer to it.
    fn table(&mut self, of: &Shape, len: usize, scalars: &mut impl Iterator<Item = u64>) -> String {
        if !of.is_storable() {
            self.refuse("cannot keep a constant slice of slices or of empty values");
            return "0".into();
        }
        let (leaves, mut values) = (of.leaves(), Vec::new());
        // Element 0 must exist, even in an empty array.
        for leaf in (0..len.max(1)).flat_map(|_| &leaves) {
            let bits = if len == 0 {
                0
            } else {
                scalars.next().unwrap_or(0)
            };
            values.push(self.hold(leaf.ty, bits).bits_literal(bits));
        }
        let key = (self.stored(&as_bits(of)), values.join(", "));
        let known = self.tables.iter().position(|table| *table == key);
        let name = format!("table{}", known.unwrap_or(self.tables.len()));
        if known.is_none() {
            self.program.helpers += &format!("__constant {} {name}[] = {{{}}};\n", key.0, key.1);
            self.tables.push(key);
        }
        format!("((__constant {} *){name})", self.stored(of))
    }
}

/// The same layout with integers in place of floats, as no initialiser can give a float's bits.
fn as_bits(shape: &Shape) -> Shape {
    match shape {
        Shape::Scalar(ty) if ty.class == Class::Float => match ty.bits {
            32 => Shape::of::<u32>(),
            _ => Shape::of::<u64>(),
        },
        Shape::Scalar(_) | Shape::Slice(..) => shape.clone(),
        Shape::Array(element, len) => Shape::Array(as_bits(element).into(), *len),
        _ => Shape::Fields((shape.fields().iter().map(|it| (it.0, as_bits(it.1)))).collect()),
    }
}
