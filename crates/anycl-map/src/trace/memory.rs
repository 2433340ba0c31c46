//! Elements of slices and arrays. These are the only places whose address a function computes.
//!
//! An element of a slice is read only if its index is in range, or else element 0 is read in its
//! place. So every slice points at an element, even an empty one. The exception is the slice that
//! is all zeros, and a program that has one skips its reads instead.

use anycl_core::KernelValue;

use super::bounds::{Bound, BoundId};
use super::node::{Facts, Node, Place};
use super::{Tracer, Val, Writer, opaque};
use crate::shape::{Shape, Space};
use crate::types::Type;

/// A slice or an array.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot index or loop over `{Self}`",
    label = "use a slice, an array, or a range that is written in place"
)]
pub trait Sequence: KernelValue {
    /// The type of its elements.
    type Item: KernelValue;
}

impl<T: KernelValue> Sequence for &'static [T] {
    type Item = T;
}

impl<T: KernelValue, const N: usize> Sequence for [T; N] {
    type Item = T;
}

/// An argument, as the type of its parameter. Only an array changes, to a slice.
pub trait Coerce<'a, To> {
    /// The host's copy of the argument.
    fn coerce(&'a self) -> To;
}

impl<T: Copy> Coerce<'_, T> for T {
    #[inline]
    fn coerce(&self) -> T {
        *self
    }
}

impl<'a, T, const N: usize> Coerce<'a, &'a [T]> for [T; N] {
    #[inline]
    fn coerce(&'a self) -> &'a [T] {
        self
    }
}

impl Tracer {
    /// What a place holds, as the type of a parameter.
    pub fn coerce<T: KernelValue + Coerce<'static, To>, To: KernelValue>(
        &self,
        place: Val<T>,
    ) -> Val<To> {
        let (Shape::Array(..), Shape::Slice(..)) = (Shape::of::<T>(), Shape::of::<To>()) else {
            return Val(self.get(place).0, std::marker::PhantomData);
        };
        let writer = &mut *self.writer();
        let array = writer.node(place);
        let slice = writer.as_slice(array);
        writer.keep(slice)
    }

    /// `sequence.len()`
    pub fn len<S: Sequence>(&self, sequence: Val<S>) -> Val<usize> {
        let writer = &mut *self.writer();
        let sequence = writer.sequence(sequence);
        let len = writer.len(&sequence);
        writer.keep(len)
    }

    /// The place `sequence[index]`.
    pub fn index<S: Sequence>(&self, sequence: Val<S>, index: Val<usize>) -> Val<S::Item> {
        let writer = &mut *self.writer();
        let (sequence, index) = (writer.sequence(sequence), writer.scalar(index));
        let inside = writer.check_index(&sequence, &index);
        let at = &index.text;
        let element = match &sequence.shape {
            Shape::Array(element, _) => {
                let known = index.facts.bound.map(|bound| &writer.program.bounds[bound]);
                let facts = match known {
                    Some(&Bound::Constant(at)) => sequence.facts.part(at as usize),
                    _ => Facts::default(),
                };
                let at = writer.size(&format!("{inside} ? {at} : 0"));
                sequence.part(&format!(".e[{at}]"), element, facts)
            }
            Shape::Slice(element, space) => {
                let at = writer.size(&format!("SKIPS_READS || {inside} ? {at} : 0"));
                let place = Place::Memory(*space, Some(format!("(!SKIPS_READS || {inside})")));
                let element = sequence.part(&format!(".e[{at}]"), element, Facts::default());
                Node { place, ..element }
            }
            _ => unreachable!("it was checked to be a sequence"),
        };
        writer.keep(element)
    }

    /// `&sequence[start..end]`, where a missing end is the sequence's own.
    pub fn sub_slice<S: Sequence>(
        &self,
        sequence: Val<S>,
        start: Val<usize>,
        end: Option<Val<usize>>,
    ) -> Val<&'static [S::Item]> {
        let writer = &mut *self.writer();
        let whole = writer.sequence(sequence);
        let (whole, a) = (writer.as_slice(whole), writer.scalar(start).text);
        let (Shape::Slice(element, space), s) = (&whole.shape, &whole.text) else {
            unreachable!("it was made a slice");
        };
        let b = end.map_or(format!("{s}.len"), |end| writer.scalar(end).text);
        let fits = format!("({a} <= {b}) & ({b} <= {s}.len)");
        writer.line(&format!("FAIL_IF(!({fits}));"));
        writer.may_fault(false);
        let len = writer.size(&format!("{fits} ? {b} - {a} : 0"));
        let start = format!("{s}.e + ({len} ? {a} : 0)");
        let part = writer.slice(element, *space, &start, &len, None);
        writer.keep(part)
    }

    /// `&sequence[..]`
    pub fn as_slice<S: Sequence>(&self, sequence: Val<S>) -> Val<&'static [S::Item]> {
        let writer = &mut *self.writer();
        let sequence = writer.sequence(sequence);
        let slice = writer.as_slice(sequence);
        writer.keep(slice)
    }
}

impl Writer {
    /// A new slice.
    pub(super) fn slice(
        &mut self,
        element: &Shape,
        space: Space,
        start: &str,
        len: &str,
        bound: Option<BoundId>,
    ) -> Node {
        let shape = Shape::Slice(element.clone().into(), space);
        let slice = self.declare(&shape, Some(&format!("{{{start}, {len}}}")));
        let (length, parts) = (Some(self.number()), vec![Facts::bounded(bound)]);
        Node {
            facts: Facts {
                length,
                ..Facts::of_parts(parts)
            },
            ..slice
        }
    }

    /// A new `usize`.
    fn size(&mut self, expression: &str) -> String {
        self.compute(Type::of::<usize>(), expression, None).text
    }

    /// The place of an array, or a slice that can no longer change.
    fn sequence<S: KernelValue>(&mut self, sequence: Val<S>) -> Node {
        let node = self.node(sequence);
        match node.shape {
            Shape::Array(..) => node,
            Shape::Slice(..) => self.fixed(node),
            _ => panic!("neither a slice nor an array"),
        }
    }

    fn len(&mut self, sequence: &Node) -> Node {
        if let Shape::Array(_, len) = sequence.shape {
            return self.scalar_constant(Type::of::<usize>(), len as u64);
        }
        let at_most = Vec::from_iter(sequence.facts.length);
        let facts = Facts {
            at_most,
            ..sequence.facts.part(0)
        };
        sequence.part(".len", &Shape::of::<usize>(), facts)
    }

    fn as_slice(&mut self, sequence: Node) -> Node {
        let Shape::Array(element, _) = &sequence.shape else {
            return sequence;
        };
        let Node {
            mut text,
            mut facts,
            ..
        } = self.len(&sequence);
        let (space, guard) = match &sequence.place {
            Place::Memory(space, guard) => (*space, guard.as_ref()),
            _ => (Space::Private, None),
        };
        if let Some(guard) = guard {
            (text, facts.bound) = (format!("{guard} ? {text} : 0"), None);
        }
        self.draft().lends_arrays |= space == Space::Private;
        self.slice(
            element,
            space,
            &format!("{}.e", sequence.text),
            &text,
            facts.bound,
        )
    }

    /// Makes an index out of range a fault, and gives the condition that it is in range.
    fn check_index(&mut self, sequence: &Node, index: &Node) -> String {
        let (len, mut at) = (self.len(sequence), index.text.clone());
        let is_counter = (sequence.facts.length).is_some_and(|it| index.facts.below.contains(&it));
        if self.dialect.opaque_indices {
            at = self.size(&format!("{at} + {}", opaque::ZERO));
        } else if is_counter {
            return "1".into();
        }
        let both = index.facts.bound.zip(len.facts.bound);
        let bounded = both
            .map(|(at, len)| self.bound(Bound::Below(at, len)))
            .is_some();
        let (known, len) = (if bounded { "PROVEN" } else { "0" }, len.text);
        let inside = self.compute(
            Type::of::<bool>(),
            &format!("{known} || {at} < {len}"),
            None,
        );
        self.line(&match self.dialect.narrow {
            true => format!("FAIL_IF_NEGATIVE({known} ? 0 : {len} - 1 - {at});"),
            false => format!("FAIL_IF(!{});", inside.text),
        });
        self.may_fault(bounded);
        inside.text
    }
}
