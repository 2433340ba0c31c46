//! `!`, `&&` and `||` on floating-point operands, which OpenCL C allows only from 1.2 on.

use std::ops::Range;

use super::Parser;
use super::types::{Shape, Ty};
use crate::Target;
use crate::files::Files;
use crate::limits::Budget;
use crate::token::{Kind, Token};

/// Plain C in which each such operand `x` has become `((x) != 0)`, or `None` if there is none.
/// That has the same truth, NaNs included, and a vector keeps its number and width of lanes. An
/// operand whose type cannot be told stays as it is, for the compiler to accept or report.
pub(crate) fn compare_floats_with_zero<'a>(
    tokens: &[Token<'a>],
    files: &Files<'a>,
    target: &Target,
    budget: &Budget,
) -> Option<Vec<Token<'a>>> {
    if !tokens.iter().any(|it| matches!(it.text, "!" | "&&" | "||")) {
        return None;
    }
    let mut parser = Parser::new(tokens, files, target, budget, true);
    parser.skim();
    if parser.float_conditions.is_empty() {
        return None;
    }
    // How many operands start, and how many end, with each of the parser's tokens.
    let mut edges = vec![(0, 0); parser.tokens.len()];
    for operand in &parser.float_conditions {
        edges[operand.start].0 += 1;
        edges[operand.end - 1].1 += 1;
    }
    let (mut out, mut edges) = (Vec::with_capacity(tokens.len()), edges.into_iter());
    for &token in tokens {
        let (starts, ends) = match token.kind {
            Kind::Directive => (0, 0),
            _ => edges.next().unwrap_or_default(),
        };
        let beside = |text| token.beside(text);
        out.extend(["(", "("].repeat(starts).into_iter().map(beside));
        out.push(token);
        out.extend([")", "!=", "0", ")"].repeat(ends).into_iter().map(beside));
    }
    Some(out)
}

impl Parser<'_, '_> {
    /// Notes that the tokens at `operand`, of type `ty`, are tested for truth.
    pub(super) fn note_condition(&mut self, ty: Ty<'_>, operand: Range<usize>) {
        if matches!(ty.shape, Shape::Number(scalar, _) if scalar.is_float()) {
            self.float_conditions.insert(operand);
        }
    }
}
