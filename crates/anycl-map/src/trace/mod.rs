//! Writes OpenCL C as the traced copy of a function runs.
//!
//! That copy runs once, takes both arms of each `if`, and goes round each loop once. Every value
//! gets a variable of its own, so C's order of evaluation never matters, and no name from the Rust
//! source reaches the text.
//!
//! A fault makes `*bad` negative, and the work-item goes on with some harmless value, which keeps branches
//! out of straight code. No loop starts another round after that.

mod convert;
mod flow;
mod memory;
mod narrow;
mod opaque;
mod program;

use std::cell::RefCell;
use std::marker::PhantomData;

use anycl_core::Primitive;

use crate::types::{Class, Kind, Type, bits_of};
pub use flow::Loop;
use program::Writer;
pub(crate) use program::{Dialect, Function, Program};

/// A value that the device computes, or else no value: `()` or `!`.
pub struct Val<T> {
    /// The number of its variable, and its type.
    slot: Option<(u32, Type)>,
    origin: Option<Origin>,
    of: PhantomData<fn() -> T>,
}

/// A variable.
pub struct Var<T>(Val<T>);

/// How the host can know a value before a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    /// By its position among the parameters.
    Parameter(usize),
    /// By its bits.
    Constant(u64),
}

/// A slice parameter.
pub struct Slice<T>(u32, PhantomData<fn() -> T>);

macro_rules! handles {
    ($($handle:ident)*) => {$(
        impl<T> Clone for $handle<T> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<T> Copy for $handle<T> {}
    )*};
}

handles!(Val Var Slice);

/// An argument of a call, without its static type.
pub struct Operand {
    kind: Kind,
    text: String,
    origin: Option<Origin>,
}

impl<T> Val<T> {
    const NOTHING: Self = Self::new(None);

    const fn new(slot: Option<(u32, Type)>) -> Self {
        Self {
            slot,
            origin: None,
            of: PhantomData,
        }
    }

    fn with_origin(self, origin: Option<Origin>) -> Self {
        Self { origin, ..self }
    }

    /// Its variable. What follows a `return` may use a value that there is not, and never runs.
    fn text(self) -> String {
        self.slot
            .map_or("0".into(), |(number, _)| format!("v{number}"))
    }
}

impl<T: Primitive> Val<T> {
    /// The value as an argument.
    pub fn operand(self) -> Operand {
        Operand {
            kind: Kind::Value(Type::of::<T>()),
            text: self.text(),
            origin: self.origin,
        }
    }
}

/// Takes down what a function does.
pub struct Tracer(RefCell<Writer>);

impl Tracer {
    pub(crate) fn new(dialect: Dialect) -> Self {
        Self(RefCell::new(Writer::new(dialect)))
    }

    /// A new value, computed here.
    fn compute<T: Primitive>(&self, expression: &str) -> Val<T> {
        let (writer, ty) = (&mut *self.0.borrow_mut(), Type::of::<T>());
        let (c, number) = (writer.c(ty), writer.number());
        writer.line(&format!("{c} v{number} = {expression};"));
        Val::new(Some((number, ty)))
    }

    /// The value of something that has none, such as a block that ends in a semicolon.
    pub fn nothing<T>(&self) -> Val<T> {
        Val::NOTHING
    }

    /// A literal or a constant.
    pub fn constant<T: Primitive>(&self, value: T) -> Val<T> {
        let (ty, bits) = (Type::of::<T>(), bits_of(value));
        let held = self.0.borrow_mut().hold(ty, bits);
        let constant = self.compute(&held.literal(bits));
        let writer = &mut *self.0.borrow_mut();
        let is_negative_zero = ty.class == Class::Float && bits == 1 << (ty.bits - 1);
        if writer.dialect.opaque_extremes && is_negative_zero {
            writer.line(&opaque::float(&constant.text(), ty));
        }
        constant.with_origin(Some(Origin::Constant(bits)))
    }

    /// The next parameter of the function, which must not be assigned to.
    pub fn parameter<T: Primitive>(&self) -> Var<T> {
        let ty = Type::of::<T>();
        let number = self.0.borrow_mut().parameter(Kind::Value(ty));
        Var(Val::new(Some((number, ty))).with_origin(Some(Origin::Parameter(number as usize))))
    }

    /// `let x = value;`
    pub fn variable<T: Primitive>(&self, value: Val<T>) -> Var<T> {
        Var(self.compute(&value.text()))
    }

    /// What a variable holds now.
    pub fn get<T: Primitive>(&self, Var(variable): Var<T>) -> Val<T> {
        self.compute(&variable.text()).with_origin(variable.origin)
    }

    /// `x = value`
    pub fn set<T: Primitive, Any>(&self, Var(variable): Var<T>, value: Val<T>) -> Val<Any> {
        assert!(variable.origin.is_none(), "an assignment to a parameter");
        let line = format!("{} = {};", variable.text(), value.text());
        self.0.borrow_mut().line(&line);
        Val::NOTHING
    }

    /// A call of the marked function whose traced copy is `define`.
    pub fn call<R: Primitive>(&self, define: fn(&Self) -> Val<R>, operands: &[Operand]) -> Val<R> {
        let function = self.define(define);
        let kinds = operands.iter().map(|operand| &operand.kind);
        assert!(
            kinds.eq(&function.parameters),
            "the arguments of a call do not match its function"
        );
        self.0.borrow_mut().may_fault();
        self.0.borrow_mut().draft().reach(function.depth);
        self.invoke(&function.name, operands.iter())
    }

    /// Writes a function, unless that has been done.
    pub(crate) fn define<R: Primitive>(&self, define: fn(&Self) -> Val<R>) -> Function {
        let key = (define as usize, Type::of::<R>());
        if let Some(function) = self.0.borrow_mut().begin(key) {
            return function;
        }
        let result = define(self).text();
        self.0.borrow_mut().end(key, &result)
    }

    /// A row of the [table](crate::ops) for the type `T`.
    pub(crate) fn operate<T: Primitive, R: Primitive>(
        &self,
        name: &str,
        body: &str,
        operands: &[(&str, Operand)],
    ) -> Val<R> {
        if let Some(part) = self.part_of_index(name, operands) {
            return self.compute(&part);
        }
        let parameters = operands.iter().map(|(name, operand)| match operand.kind {
            Kind::Value(ty) | Kind::Slice(ty) => (*name, ty),
        });
        let (ty, result) = (Type::of::<T>(), Type::of::<R>());
        let name = (self.0.borrow_mut()).operation(name, ty, body, parameters, result);
        self.invoke(&name, operands.iter().map(|(_, operand)| operand))
    }

    /// OpenCL C for `index / width` or `index % width`, if that is what an operation is.
    fn part_of_index(&self, name: &str, operands: &[(&str, Operand)]) -> Option<String> {
        let (part, index, width) = match (name, operands) {
            ("div", [(_, a), (_, b)]) => ("row", a, b),
            ("rem", [(_, a), (_, b)]) => ("column", a, b),
            _ => return None,
        };
        let (writer, first) = (&mut *self.0.borrow_mut(), Some(Origin::Parameter(0)));
        let suits = writer.dialect.narrow && writer.is_outermost() && index.origin == first;
        let origin = width.origin.filter(|_| suits && width.origin != first)?;
        if *writer.program.width.get_or_insert(origin) != origin {
            return None;
        }
        writer.may_fault();
        Some(format!("(FAIL_IF({} == 0), {part})", width.text))
    }

    /// Adds a row of the table for a kernel's entry point, and gives its function's name.
    pub(crate) fn binary_operation(&self, name: &str, ty: Type, body: &str) -> String {
        let parameters = [("a", ty), ("b", ty)].into_iter();
        (self.0.borrow_mut()).operation(name, ty, body, parameters, ty)
    }

    fn invoke<'a, R: Primitive>(
        &self,
        function: &str,
        operands: impl Iterator<Item = &'a Operand>,
    ) -> Val<R> {
        let list = operands.fold("bad".to_owned(), |list, one| list + ", " + &one.text);
        self.compute(&format!("{function}({list})"))
    }
}
