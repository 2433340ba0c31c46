//! Reads of slices and of constant arrays. These are the only reads of memory that a function has.

use std::marker::PhantomData;

use anycl_core::{Number, Primitive};

use super::program::Writer;
use super::{Operand, Slice, Tracer, Val, opaque};
use crate::types::{Kind, Type, bits_of};

/// The name of a slice's pointer. It includes the type, so that a handle from another function
/// names a slice of the right type or nothing.
fn pointer(ty: Type, number: u32) -> String {
    format!("{}_slice{number}", ty.name)
}

impl<T: Primitive> Slice<T> {
    /// The slice as an argument.
    pub fn operand(self) -> Operand {
        let name = pointer(Type::of::<T>(), self.0);
        Operand {
            kind: Kind::Slice(Type::of::<T>()),
            text: format!("{name}, {name}_len"),
            origin: None,
        }
    }
}

impl Tracer {
    /// The next parameter of the function.
    pub fn slice<T: Number>(&self) -> Slice<T> {
        let number = self.0.borrow_mut().parameter(Kind::Slice(Type::of::<T>()));
        Slice(number, PhantomData)
    }

    /// `slice.len()`
    pub fn len<T: Number>(&self, slice: Slice<T>) -> Val<usize> {
        self.compute(&format!("{}_len", pointer(Type::of::<T>(), slice.0)))
    }

    /// `slice[index]`
    pub fn index<T: Number>(&self, slice: Slice<T>, index: Val<usize>) -> Val<T> {
        let ty = Type::of::<T>();
        let name = format!("rs_read_{}", ty.name);
        let list = self.0.borrow_mut().slice_parameters(ty, 0);
        let values = pointer(ty, 0);
        let read = |at: &str| format!("{values}[{at}]");
        (self.0.borrow_mut()).reader(&name, ty, &list, &format!("{values}_len"), read);
        self.invoke(&name, [slice.operand(), index.operand()].iter())
    }

    /// `ARRAY[index]`
    pub fn look_up<T: Primitive>(&self, array: &[T], index: Val<usize>) -> Val<T> {
        let bits = array.iter().map(|value| bits_of(*value));
        let name = self.0.borrow_mut().array(Type::of::<T>(), bits.collect());
        self.invoke(&name, [index.operand()].iter())
    }
}

impl Writer {
    /// The two parameters that stand for a slice.
    pub fn slice_parameters(&mut self, ty: Type, number: u32) -> String {
        let (c, size, name) = (self.c(ty), self.c(Type::of::<usize>()), pointer(ty, number));
        format!("__global const {c} *{name}, {size} {name}_len")
    }

    /// Adds a constant array, and gives the name of the function that reads it.
    fn array(&mut self, ty: Type, bits: Vec<u64>) -> String {
        let (held, len) = (self.dialect.held(ty), bits.len());
        let key = (ty, bits);
        let known = self.arrays.iter().position(|array| *array == key);
        let array = format!("array{}", known.unwrap_or(self.arrays.len()));
        if known.is_none() {
            // Element 0 must exist, even in an empty array.
            let values = key.1.iter().chain(&[0]).take(len.max(1));
            let values = Vec::from_iter(values.map(|&bits| self.hold(ty, bits).bits_literal(bits)));
            let (c, values) = (held.unsigned(), values.join(", "));
            self.program.text += &format!("__constant {c} {array}[] = {{{values}}};\n");
            self.arrays.push(key);
        }
        let size = self.hold(Type::of::<usize>(), len as u64);
        let read = |at: &str| held.reinterpret(&format!("{array}[{at}]"));
        let name = format!("rs_read_{array}");
        self.reader(&name, ty, "", &size.literal(len as u64), read);
        name
    }

    /// Adds a function that takes `parameters` and an index, and reads if that is below `len`.
    fn reader(
        &mut self,
        name: &str,
        ty: Type,
        parameters: &str,
        len: &str,
        read: impl Fn(&str) -> String,
    ) {
        let hide = match self.dialect.opaque_indices {
            true => format!("at += {}; ", opaque::ZERO),
            false => String::new(),
        };
        let value = match self.dialect.masked_reads {
            true => format!("inside ? {} : 0", read("at")),
            false => read("inside ? at : 0"),
        };
        let check = match self.dialect.narrow {
            true => format!("FAIL_IF_NEGATIVE({len} - 1 - at)"),
            false => "FAIL_IF(!inside)".to_owned(),
        };
        let body = format!("{hide}const bool inside = at < {len}; {check}; return {value};");
        let comma = if parameters.is_empty() { "" } else { ", " };
        let list = format!("{comma}{parameters}, {} at", self.c(Type::of::<usize>()));
        self.helper(name, ty, &list, &body);
        self.may_fault();
    }
}
