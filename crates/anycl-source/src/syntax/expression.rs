//! Operators, and the types and constant values that they give.

use super::Parser;
use super::types::{Shape, Ty};
use crate::integer::{Integer, precedence};
use crate::{Result, Scalar};

/// What is known of an expression.
#[derive(Clone, Copy)]
pub(super) struct Value<'a> {
    pub ty: Ty<'a>,
    pub constant: Option<Integer>,
}

impl<'a> From<Ty<'a>> for Value<'a> {
    fn from(ty: Ty<'a>) -> Self {
        Self { ty, constant: None }
    }
}

impl From<Integer> for Value<'_> {
    fn from(integer: Integer) -> Self {
        Self {
            ty: integer.scalar.into(),
            constant: Some(integer),
        }
    }
}

impl<'a> Value<'a> {
    /// The value after a cast.
    pub fn converted(self, ty: Ty<'a>) -> Self {
        let constant = self
            .constant
            .and_then(|Integer { value, .. }| match ty.shape {
                Shape::Bool => Some(Integer::truth(value != 0)),
                Shape::Enum(_) => Some(Integer::new(value, Scalar::Int)),
                Shape::Number(scalar, 1) if !scalar.is_float() => Some(Integer::new(value, scalar)),
                // Only these values are the same at either width.
                Shape::Address(name) if (0..=i32::MAX.into()).contains(&value) => {
                    let unsigned = matches!(name, "size_t" | "uintptr_t");
                    Some(Integer::new(value, Scalar::Long.integer(unsigned)))
                }
                _ => None,
            });
        Self { ty, constant }
    }
}

impl<'a> Parser<'a, '_> {
    pub(super) fn expression(&mut self) -> Result<Value<'a>> {
        let mut value = self.assignment()?;
        while self.eat(",") {
            value = self.assignment()?.ty.into();
        }
        Ok(value)
    }

    /// Reads an array's size or a `case` label. Where C would not take it for a constant, its
    /// value is written in its place.
    pub(super) fn constant_expression(&mut self) -> Result<Value<'a>> {
        let (start, first) = (self.out.len(), self.peek());
        let outer = std::mem::take(&mut self.used_const);
        let value = self.assignment()?;
        if let (Some(constant), true) = (value.constant, self.used_const) {
            self.out.truncate(start);
            self.emit(first, &literal(constant));
        }
        self.used_const |= outer;
        Ok(value)
    }

    pub(super) fn assignment(&mut self) -> Result<Value<'a>> {
        let left = self.binary(1)?;
        match self.peek().text {
            "?" => self.choice(left),
            "=" | "+=" | "-=" | "*=" | "/=" | "%=" | "&=" | "|=" | "^=" | "<<=" | ">>=" => {
                self.copy();
                self.nested(Self::assignment)?;
                Ok(left.ty.into())
            }
            _ => Ok(left),
        }
    }

    fn choice(&mut self, test: Value<'a>) -> Result<Value<'a>> {
        let yes = self.between(["?", ":"], |it| match it.at(":") {
            true => Ok(test),
            false => it.expression(),
        })?;
        let no = self.nested(Self::assignment)?;
        let (a, b) = (self.decayed(yes.ty), self.decayed(no.ty));
        let ty = match (test.ty.shape, a.shape, b.shape) {
            (Shape::Number(_, lanes @ 2..), Shape::Number(scalar, 1), Shape::Number(_, 1)) => {
                match a.same(b) {
                    true => Shape::Number(scalar, lanes).into(),
                    false => Ty::unknown(),
                }
            }
            _ if a.same(b) => a.unqualified(),
            (_, Shape::Pointer(target), _) if target.qualifiers.is_const => a,
            (_, _, Shape::Pointer(_)) => b,
            (_, Shape::Pointer(_), _) => a,
            _ => a.common(b),
        };
        Ok(match test.constant {
            Some(test) if test.value != 0 => yes.converted(ty),
            Some(_) => no.converted(ty),
            None => ty.into(),
        })
    }

    fn binary(&mut self, weakest: u8) -> Result<Value<'a>> {
        let start = self.next;
        let mut left = self.unary()?;
        loop {
            let op = self.peek().text;
            let closes = self.in_angles && op == ">";
            let Some(binding) = precedence(op).filter(|it| *it >= weakest && !closes) else {
                return Ok(left);
            };
            let middle = self.next;
            self.copy();
            let right = self.nested(|it| it.binary(binding + 1))?;
            if matches!(op, "&&" | "||") {
                self.note_condition(left.ty, start..middle);
                self.note_condition(right.ty, middle + 1..self.next);
            }
            left = self.operate(left, op, right);
        }
    }

    fn operate(&self, left: Value<'a>, op: &str, right: Value<'a>) -> Value<'a> {
        let (a, b) = (self.decayed(left.ty), self.decayed(right.ty));
        let is_comparison = matches!(op, "<" | ">" | "<=" | ">=" | "==" | "!=" | "&&" | "||");
        let ty = match (a.shape, b.shape) {
            (Shape::Pointer(_), _) | (_, Shape::Pointer(_)) if is_comparison => Scalar::Int.into(),
            _ if is_comparison => a.common(b).truth(),
            (Shape::Pointer(_), Shape::Pointer(_)) => Shape::Address("ptrdiff_t").into(),
            (Shape::Pointer(_), Shape::Unknown) if op == "-" => Ty::unknown(),
            (Shape::Pointer(_), _) => a.unqualified(),
            (_, Shape::Pointer(_)) => b.unqualified(),
            _ if matches!(op, "<<" | ">>") => a.promoted(),
            _ => a.common(b),
        };
        let constant = match (op, left.constant.map(|it| it.value != 0)) {
            ("&&", Some(holds @ false)) | ("||", Some(holds @ true)) => Some(Integer::truth(holds)),
            _ => (left.constant.zip(right.constant)).and_then(|(a, b)| a.binary(op, b)),
        };
        Value { ty, constant }.converted(ty)
    }

    pub(super) fn unary(&mut self) -> Result<Value<'a>> {
        let op = self.peek().text;
        match op {
            "(" if self.opens_type() => return self.cast(),
            "sizeof" | "vec_step" | "__alignof__" | "__alignof" => return self.measure(),
            "+" | "-" | "~" | "!" | "*" | "&" | "++" | "--" | "__extension__" => self.copy(),
            _ => {
                let operand = self.operand()?;
                return self.postfix(operand);
            }
        };
        let start = self.next;
        let operand = self.nested(Self::unary)?;
        if op == "!" {
            self.note_condition(operand.ty, start..self.next);
        }
        let ty = match op {
            "*" => operand.ty.target().unwrap_or(Ty::unknown()),
            "&" if matches!(operand.ty.shape, Shape::Unknown) => operand.ty,
            "&" => self.pointer_to(operand.ty)?,
            "!" => operand.ty.truth(),
            "+" | "-" | "~" => operand.ty.promoted(),
            _ => operand.ty,
        };
        let constant = operand.constant.and_then(|it| it.unary(op));
        Ok(Value { ty, constant })
    }

    /// Whether the `(` that comes next holds a type's name.
    fn opens_type(&self) -> bool {
        let [word, close, after] = [1, 2, 3].map(|it| self.ahead_by(it));
        let is_unknown = word.is_word() && self.scopes.find(word.text).is_none();
        (self.starts_type(1) && !self.starts_construction(1))
            || (is_unknown
                && close.text == ")"
                && (after.is_word() || after.kind == crate::token::Kind::Number))
    }

    /// A cast, a vector literal or a compound literal.
    fn cast(&mut self) -> Result<Value<'a>> {
        let ty = self.between(["(", ")"], Self::type_name)?;
        let is_vector = matches!(ty.shape, Shape::Number(_, 2..));
        if self.at("{") {
            self.initializer()?;
        } else if is_vector && self.at("(") && !self.opens_type() {
            self.between(["(", ")"], Self::expression)?;
        } else {
            return Ok(self.nested(Self::unary)?.converted(ty.unqualified()));
        }
        self.postfix(ty.into())
    }

    /// `sizeof` and its kin.
    fn measure(&mut self) -> Result<Value<'a>> {
        let op = self.copy().text;
        let ty = match self.at("(") && self.opens_type() {
            true => self.between(["(", ")"], Self::type_name)?,
            false => self.nested(Self::unary)?.ty,
        };
        let size_t = Shape::Address("size_t").into();
        let (number, ty) = match (op, ty.shape) {
            ("vec_step", Shape::Number(_, lanes)) => (
                Some(usize::from(lanes).next_power_of_two()),
                Scalar::Int.into(),
            ),
            ("vec_step", _) => (None, Scalar::Int.into()),
            ("sizeof", _) => (self.layout(ty).map(|(size, _)| size), size_t),
            _ => (self.layout(ty).map(|(_, align)| align), size_t),
        };
        let constant = number.map(|number| Integer::new(number as i128, Scalar::Ulong));
        Ok(Value { ty, constant }.converted(ty))
    }
}

/// An expression with the constant's type and value, with a space between each two tokens.
pub(super) fn literal(Integer { value, scalar }: Integer) -> String {
    match (scalar, value) {
        (Scalar::Int, 0..) => value.to_string(),
        (Scalar::Uint, _) => format!("{value}u"),
        (Scalar::Ulong, _) => format!("{value}ul"),
        (_, 0..) => format!("( ( {scalar} ) {value} )"),
        // The least value has no literal of its own type.
        _ => format!("( ( {scalar} ) ~ {} )", !value),
    }
}
