//! Calls of the rows of the [table of operations](crate::ops).

use anycl_core::Primitive;

use super::bounds::{Bound, FOLLOWED};
use super::node::Node;
use super::{Tracer, Untyped, Val, Writer, narrow, opaque};
use crate::shape::Shape;
use crate::types::{Class, Type};

/// The operations that are one instruction on vectors.
const PLAIN: &str = "add sub mul neg abs min max not bitand bitor bitxor eq ne lt le gt ge";

/// An operand, with its name in the row and its type.
pub(crate) struct Operand(&'static str, Type, Untyped);

impl<T: Primitive> Val<T> {
    pub(crate) fn named(self, name: &'static str) -> Operand {
        Operand(name, Type::of::<T>(), self.0)
    }
}

impl Tracer {
    /// A row of the table for the type `T`.
    pub(crate) fn operate<T: Primitive, R: Primitive>(
        &self,
        name: &'static str,
        body: &str,
        operands: &[Operand],
    ) -> Val<R> {
        let writer = &mut *self.writer();
        let node = writer.operate(name, [Type::of::<T>(), Type::of::<R>()], body, operands);
        writer.keep(node)
    }
}

impl Writer {
    /// A value that must be a scalar of its static type.
    pub(super) fn scalar<T: Primitive>(&mut self, value: Val<T>) -> Node {
        self.operand(&value.named(""))
    }

    fn operand(&mut self, &Operand(_, ty, value): &Operand) -> Node {
        let shape = Shape::Scalar(ty);
        let node = (self.find(value)).unwrap_or_else(|| self.declare(&shape, None));
        assert!(node.shape == shape, "an operand is not of its type");
        self.fixed(node)
    }

    fn operate(
        &mut self,
        name: &'static str,
        [ty, result]: [Type; 2],
        body: &str,
        operands: &[Operand],
    ) -> Node {
        let nodes = Vec::from_iter(operands.iter().map(|operand| self.operand(operand)));
        if let Some(part) = self.part_of_index(name, &nodes) {
            return part;
        }
        let parameters = operands.iter().map(|operand| (operand.0, operand.1));
        let (function, is_checked) = self.operation(name, ty, body, parameters, result);
        let is_followed = FOLLOWED.split_whitespace().any(|followed| followed == name);
        let shortcut = self.shortcut(name, ty, &nodes);
        let name = Some(name).filter(|_| is_followed);
        let mut node = self.invoke(&function, name, result, &nodes, is_checked);
        if let Some(shortcut) = shortcut {
            let expression = format!("{shortcut} : {}", node.text);
            node = self.compute(result, &expression, node.facts.bound);
        }
        if is_checked && node.facts.bound.is_none() && self.dialect.narrow {
            // These fail alike in any width. A signed division does not, at `i32::MIN / -1`.
            let fails_alike = match name {
                Some("div" | "rem") => ty.class == Class::Unsigned,
                _ => matches!(name, Some("clamp" | "step")),
            };
            self.program.may_outgrow |= (ty.is_size() || result.is_size()) && !fails_alike;
        }
        if name == Some("min") {
            node.facts.at_most = nodes.into_iter().flat_map(|it| it.facts.at_most).collect();
        }
        node
    }

    /// The start of a `?:` that gives an operation's result where [tests](Bound::Test) decide it.
    /// That turns the inside of a stencil or a clamped filter into plain reads of neighbours.
    fn shortcut(&mut self, name: &'static str, ty: Type, operands: &[Node]) -> Option<String> {
        let bounds: Vec<_> = operands
            .iter()
            .map(|it| it.facts.bound)
            .collect::<Option<_>>()?;
        if !bounds.iter().any(|&it| self.varying[it]) {
            return None;
        }
        let zero = self.bound(Bound::Constant(0));
        // The macro is 1 or 0 where the outcome is known, and -1 elsewhere.
        let mut test = |name, a, b| format!("OUTCOME{}", self.bound(Bound::Test(name, a, b)));
        let (x, y) = (&operands[0].text, &operands.get(1)?.text);
        Some(match (name, &bounds[..]) {
            ("eq" | "ne" | "lt" | "le" | "gt" | "ge", &[a, b]) => {
                format!("{0} >= 0 ? {0}", test(name, a, b))
            }
            ("min", &[a, b]) => format!(
                "{} > 0 ? {x} : {} > 0 ? {y}",
                test("le", a, b),
                test("le", b, a)
            ),
            ("max", &[a, b]) => format!(
                "{} > 0 ? {x} : {} > 0 ? {y}",
                test("le", b, a),
                test("le", a, b)
            ),
            ("clamp", &[a, b, c]) => {
                format!("{} > 0 && {} > 0 ? {x}", test("le", b, a), test("le", a, c))
            }
            ("rem" | "rem_euclid", &[a, b]) => {
                format!(
                    "{} > 0 && {} > 0 ? {x}",
                    test("le", zero, a),
                    test("lt", a, b)
                )
            }
            ("saturating_sub", &[a, b]) if ty.class == Class::Unsigned => {
                format!("{} > 0 ? {x} - {y}", test("le", b, a))
            }
            _ => return None,
        })
    }

    /// Calls a function of scalars. It has bounds if it is a `followed` one and all operands do.
    pub(super) fn invoke(
        &mut self,
        function: &str,
        followed: Option<&'static str>,
        result: Type,
        operands: &[Node],
        is_checked: bool,
    ) -> Node {
        let bounds: Option<Vec<_>> = operands.iter().map(|it| it.facts.bound).collect();
        let bound = (followed.zip(bounds).filter(|_| result.is_integer()))
            .map(|(name, operands)| self.bound(Bound::Operation(name, result, operands)));
        if is_checked {
            self.may_fault(bound.is_some());
        }
        let flag = if bound.is_some() {
            "UNLESS_PROVEN"
        } else {
            "bad"
        };
        let list = String::from_iter(operands.iter().map(|it| format!(", {}", it.text)));
        self.compute(result, &format!("{function}({flag}{list})"), bound)
    }

    /// `index / width` or `index % width`, if that is what an operation is.
    fn part_of_index(&mut self, name: &str, operands: &[Node]) -> Option<Node> {
        let (part, axis, index, width) = match (name, operands) {
            ("div", [a, b]) => ("row", 1, a, b),
            ("rem", [a, b]) => ("column", 2, a, b),
            _ => return None,
        };
        let (size, divisor) = (Type::of::<usize>(), width.facts.bound?);
        let [index, origin] = [index.facts.bound?, divisor].map(|it| &self.program.bounds[it]);
        let is_known = matches!(origin, Bound::Argument(..) | Bound::Constant(_));
        if !(self.dialect.rows && *index == Bound::Index && is_known) {
            return None;
        }
        if self.program.width.get_or_insert(origin.clone()) != origin {
            return None;
        }
        self.bound(Bound::Operation("step", size, vec![divisor]));
        self.line(&format!("FAIL_IF(!PROVEN && {} == 0);", width.text));
        self.may_fault(true);
        let bound = self.bound(Bound::Coordinate(axis));
        Some(self.compute(size, part, Some(bound)))
    }

    /// Adds a row of the table of operations, and gives its function's name and whether it can fail.
    pub(crate) fn operation<'a>(
        &mut self,
        name: &str,
        ty: Type,
        body: &str,
        parameters: impl Iterator<Item = (&'a str, Type)>,
        result: Type,
    ) -> (String, bool) {
        let held = self.dialect.held(ty);
        let mut body = body.to_owned();
        let is_plain = PLAIN.split(' ').any(|plain| plain == name);
        self.program.intricate |= !is_plain;
        self.program.operations.push((name.to_owned(), ty.name));
        let parameters = Vec::from_iter(parameters);
        for &(operand, ty) in &parameters {
            if self.dialect.opaque_extremes && ty.class == Class::Float && !is_plain {
                body.insert_str(0, &opaque::beyond_int(operand, ty));
            }
        }
        if held != ty {
            match narrow::overflow(name, ty.class) {
                Some(narrow::NEVER) => {}
                Some(test) => body = format!("FAIL_IF_NEGATIVE({test}); {body}"),
                None => self.program.needs_wide = true,
            }
        }
        let is_checked = body.contains("FAIL_IF");
        let size = self.dialect.held(Type::of::<usize>());
        let most = if self.dialect.narrow {
            i32::MAX as u64
        } else {
            size.limits().1
        };
        let wide = Type {
            bits: held.bits.max(32),
            ..held
        };
        let (min, max) = held.limits();
        let body = body
            .replace("$SIZE_MAX", &size.literal(most))
            .replace("$SIZE", size.c())
            .replace("$T", held.c())
            .replace("$U", held.unsigned())
            .replace("$W", wide.unsigned())
            .replace("$BITS", &held.bits.to_string())
            .replace("$MIN", &held.literal(min))
            .replace("$MAX", &held.literal(max));
        let name = format!("rs_{name}_{}", ty.name);
        self.scalar_helper(&name, result, parameters, &body);
        (name, is_checked)
    }
}
