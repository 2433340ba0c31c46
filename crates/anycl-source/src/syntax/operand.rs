//! Names, literals, C++'s casts, and what follows an operand.

use super::Parser;
use super::expression::Value;
use super::scope::Entity;
use super::types::{Qualifiers, Shape, Ty};
use crate::integer::Integer;
use crate::target::constant_type;
use crate::token::Kind;
use crate::{AddressSpace, Result, Scalar};

impl<'a> Parser<'a, '_> {
    pub(super) fn operand(&mut self) -> Result<Value<'a>> {
        let token = self.peek();
        match (token.kind, token.text) {
            (Kind::Word, _) => self.named_operand(),
            (Kind::Number, text) => {
                self.copy();
                Ok(Integer::parse(text).map_or_else(|| self.float_type(text).into(), Value::from))
            }
            (Kind::Char, text) => {
                self.copy();
                let ty = Scalar::Char.into();
                let constant = Integer::parse_char(text);
                Ok(Value { ty, constant })
            }
            (Kind::Str, _) => {
                while self.peek().kind == Kind::Str {
                    self.copy();
                }
                let letter = Ty::from(Scalar::Char).qualified(Qualifiers {
                    space: Some(AddressSpace::Constant),
                    ..Qualifiers::default()
                });
                Ok(self.derive(letter, |it| Shape::Array(it, None))?.into())
            }
            (_, "(") if self.ahead_by(1).text == "{" => {
                self.between(["(", ")"], Self::block)?;
                Ok(Ty::unknown().into())
            }
            (_, "(") => self.between(["(", ")"], Self::expression),
            (_, "[") => Err(token.unsupported("a lambda")),
            (_, "::") => Err(token.unsupported("a name with `::`")),
            _ => Err(token.unexpected("an expression")),
        }
    }

    fn float_type(&self, literal: &str) -> Ty<'a> {
        match literal.as_bytes().last() {
            Some(b'f' | b'F') => Scalar::Float.into(),
            Some(b'h' | b'H') => Scalar::Half.into(),
            Some(b'.' | b'0'..=b'9') => match self.target.extension_for(Scalar::Double) {
                Ok(_) if !self.options.has("-cl-single-precision-constant") => {
                    Scalar::Double.into()
                }
                _ => Scalar::Float.into(),
            },
            _ => Ty::unknown(),
        }
    }

    fn named_operand(&mut self) -> Result<Value<'a>> {
        let word = self.peek();
        let entity = self.scopes.find(word.text);
        match entity {
            Some(Entity::Variable(value) | Entity::Enumerator(value)) => {
                self.used_const |= matches!(entity, Some(Entity::Variable(_)));
                self.copy();
                return Ok(value);
            }
            Some(Entity::ValueArgument(value, text)) => {
                self.skip();
                self.emit(word, text);
                return Ok(value);
            }
            Some(Entity::Template(template)) => return self.template_call(template),
            _ => {}
        }
        self.refuse_keyword()?;
        match (word.text, self.ahead_by(1).text) {
            ("static_cast" | "const_cast" | "reinterpret_cast", "<") => self.named_cast(),
            _ if self.starts_construction(0) => self.functional_cast(),
            (_, "(") => self.call(entity),
            (_, "{") if self.named_type(0).is_some() => {
                Err(word.unsupported("initialisation with braces and no `=`"))
            }
            ("true" | "false", _) => {
                self.copy();
                Ok(Value::from(Integer::truth(word.text == "true")).converted(Shape::Bool.into()))
            }
            _ => {
                self.copy();
                Ok(constant_type(word.text)
                    .map_or(Ty::unknown(), Ty::from)
                    .into())
            }
        }
    }

    /// Whether something like `T(x)` starts `offset` tokens on, and not a type like `T (*)[4]`.
    pub(super) fn starts_construction(&self, offset: usize) -> bool {
        let after = [1, 2, 3].map(|it| self.ahead_by(offset + it).text);
        after[0] == "(" && after != ["(", "*", ")"] && self.named_type(offset).is_some()
    }

    /// `T(x)` becomes `((T)(x))`.
    fn functional_cast(&mut self) -> Result<Value<'a>> {
        let (word, start) = (self.peek(), self.out.len());
        let ty = self.named_type(0).unwrap_or(Ty::unknown()).unqualified();
        self.copy_type_word();
        let name = self.take_words(start);
        self.emit(word, "(");
        let value = self.construct(ty, Some(&name))?;
        self.emit(self.last_written(), ")");
        Ok(value)
    }

    /// `static_cast<T>(x)` becomes `((T)(x))`.
    fn named_cast(&mut self) -> Result<Value<'a>> {
        let word = self.skip();
        self.emit(word, "(");
        let open = self.out.len();
        let ty = self.between(["<", ">"], Self::type_name)?.unqualified();
        let close = self.out.len() - 1;
        for (index, text) in [(open, "("), (close, ")")] {
            self.out[index] = self.out[index].beside(text);
        }
        if word.text != "static_cast" && !matches!(ty.shape, Shape::Pointer(_)) {
            return Err(word.unsupported(format!("{} to anything but a pointer", word.text)));
        }
        let value = self.between(["(", ")"], Self::expression)?;
        self.emit(self.last_written(), ")");
        Ok(value.converted(ty))
    }

    /// Reads the parentheses that make a value of type `ty`, and writes a cast to `name` before
    /// them where C needs one.
    pub(super) fn construct(&mut self, ty: Ty<'a>, name: Option<&str>) -> Result<Value<'a>> {
        let (open, start) = (self.peek(), self.out.len());
        let values = self.between(["(", ")"], |it| it.list(")", Self::assignment))?;
        let is_record = matches!(ty.shape, Shape::Record(_));
        let is_vector = matches!(ty.shape, Shape::Number(_, 2..));
        let value = match (&values[..], name) {
            ([], Some(name)) => {
                self.out.truncate(start);
                let zero = if is_record { "{ 0 }" } else { "( 0 )" };
                self.emit(open, &format!("( {name} ) {zero}"));
                return Ok(Value::from(Integer::truth(false)).converted(ty));
            }
            // C has no casts to a struct. A pointer keeps its own type, and so its space.
            ([value], None) => return Ok(*value),
            ([value], _) if is_record => return Ok(*value),
            ([value], _) => value.converted(ty),
            (_, Some(_)) if is_vector => ty.into(),
            _ => return Err(open.unsupported("a call of a constructor")),
        };
        self.insert(start, &format!("( {} )", name.unwrap_or_default()));
        Ok(value)
    }

    /// Takes back the output from `start` on, but for directives, as text.
    fn take_words(&mut self, start: usize) -> String {
        let written = self.out.split_off(start);
        let (directives, words): (Vec<_>, Vec<_>) = written
            .into_iter()
            .partition(|it| it.kind == Kind::Directive);
        self.out.extend(directives);
        words.iter().map(|it| it.text).collect::<Vec<_>>().join(" ")
    }

    fn last_written(&self) -> crate::token::Token<'a> {
        self.out.last().copied().unwrap_or(self.peek()).beside("")
    }

    pub(super) fn postfix(&mut self, mut value: Value<'a>) -> Result<Value<'a>> {
        loop {
            let ty = value.ty;
            let ty = match self.peek().text {
                "[" => {
                    let index = self.between(["[", "]"], Self::expression)?;
                    match ty.shape {
                        Shape::Number(scalar, 2..) => Some(scalar.into()),
                        _ => ty.target().or(index.ty.target()),
                    }
                }
                "(" => self.call_arguments(None).map(|_| None)?,
                op @ ("." | "->") => {
                    self.copy();
                    let name = self.expect_word()?;
                    if self.at("(") {
                        return Err(name.unsupported("a member function"));
                    }
                    let whole = if op == "." { Some(ty) } else { ty.target() };
                    whole.and_then(|whole| self.member_type(whole, name.text))
                }
                "++" | "--" => {
                    self.copy();
                    Some(ty)
                }
                _ => return Ok(value),
            };
            value = ty.unwrap_or(Ty::unknown()).into();
        }
    }

    fn member_type(&self, whole: Ty<'a>, name: &str) -> Option<Ty<'a>> {
        let part = match whole.shape {
            Shape::Record(index) => *self.records[index].fields.get(name)?,
            Shape::Number(scalar, lanes @ 2..) => {
                let lanes = match name {
                    "lo" | "hi" | "even" | "odd" => lanes.div_ceil(2),
                    _ => u8::try_from(name.strip_prefix(['s', 'S']).unwrap_or(name).len()).ok()?,
                };
                Shape::Number(scalar, lanes).into()
            }
            _ => return None,
        };
        Some(part.qualified(whole.qualifiers))
    }
}
