//! Writes OpenCL C as the traced copy of a function runs.
//!
//! That copy runs once, takes both arms of each `if`, and goes round each loop once. Every value
//! gets a variable of its own, so C's order of evaluation never matters, and no name from the Rust
//! source reaches the text.
//!
//! A fault makes `*bad` negative, and the work-item goes on with some harmless value, which keeps
//! branches out of straight code. No loop starts another round after that.

pub(crate) mod bounds;
mod composite;
mod convert;
mod flow;
mod function;
mod memory;
mod narrow;
mod node;
mod opaque;
mod operation;
mod program;

use std::cell::{RefCell, RefMut};
use std::marker::PhantomData;

use anycl_core::KernelValue;

use crate::shape::{Shape, Space};
pub use flow::Loop;
pub(crate) use function::{Definition, Function};
pub use memory::Coerce;
use node::{Node, Place};
pub(crate) use program::{Dialect, Program, Writer};

/// A value that the device computes, or a place that holds one, or else nothing: `()` or `!`.
pub struct Val<T>(Untyped, PhantomData<fn() -> T>);

/// A [`Val`] without its static type. Safety rests only on what the tracer itself knows of it.
#[derive(Clone, Copy)]
pub struct Untyped(Option<usize>);

impl<T> Clone for Val<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Val<T> {}

impl<T> Val<T> {
    /// No value.
    pub const NOTHING: Self = Self(Untyped(None), PhantomData);

    /// The same value without its type.
    pub fn untyped(self) -> Untyped {
        self.0
    }

    /// Stands for the value in a closure that only shows rustc a type, and is never called.
    pub fn witness(self) -> T {
        unreachable!("a traced value is not known to the host")
    }
}

/// Takes down what a function does.
pub struct Tracer(RefCell<Writer>);

impl Writer {
    fn keep<T>(&mut self, node: Node) -> Val<T> {
        self.nodes.push(node);
        Val(Untyped(Some(self.nodes.len() - 1)), PhantomData)
    }

    fn find(&self, Untyped(at): Untyped) -> Option<Node> {
        at.map(|at| self.nodes[at].clone())
    }

    /// What follows a `return` may use a value that there is not, and never runs.
    fn node<T: KernelValue>(&mut self, value: Val<T>) -> Node {
        (self.find(value.0)).unwrap_or_else(|| self.declare(&Shape::of::<T>(), None))
    }
}

impl Tracer {
    pub(crate) fn new(dialect: Dialect) -> Self {
        Self(RefCell::new(Writer::new(dialect)))
    }

    pub(crate) fn writer(&self) -> RefMut<'_, Writer> {
        self.0.borrow_mut()
    }

    pub(crate) fn into_program(self) -> Program {
        self.0.into_inner().program
    }

    /// The value of something that has none, such as a block that ends in a semicolon.
    pub fn nothing<T>(&self) -> Val<T> {
        Val::NOTHING
    }

    /// `let x = value;`
    pub fn bind<T>(&self, value: Val<T>) -> Val<T> {
        value
    }

    /// `let mut x = value;`
    pub fn variable<T: KernelValue>(&self, value: Val<T>) -> Val<T> {
        let writer = &mut *self.writer();
        let value = writer.node(value);
        let (copy, place) = (writer.copy(&value), Place::Mutable);
        writer.keep(Node { place, ..copy })
    }

    /// What a place holds now.
    pub fn get<T>(&self, place: Val<T>) -> Val<T> {
        let writer = &mut *self.writer();
        let Some(node) = writer.find(place.0) else {
            return place;
        };
        // Arguments and constants never change, so only the parts of them that are used are read.
        let is_lasting = matches!(
            node.place,
            Place::Memory(Space::Global | Space::Constant, _)
        );
        if node.place == Place::Fixed || is_lasting && node.shape.has_arrays() {
            return place;
        }
        let copy = writer.copy(&node);
        writer.keep(copy)
    }

    /// `place = value`
    pub fn set<T, Any>(&self, place: Val<T>, value: Val<T>) -> Val<Any> {
        let writer = &mut *self.writer();
        if let (Some(place), Some(value)) = (writer.find(place.0), writer.find(value.0)) {
            assert!(
                place.place == Place::Mutable,
                "an assignment to what cannot change"
            );
            let value = writer.fixed(value);
            let line = writer.assignment(&place.text, &place.shape, &value);
            writer.line(&line);
        }
        Val::NOTHING
    }
}
