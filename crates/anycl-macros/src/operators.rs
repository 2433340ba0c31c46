//! Writes the two copies of operators and casts.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{BinOp, Expr, ExprBinary, ExprCast, ExprUnary, Ident, Lit, Stmt, UnOp};

use crate::body::{Body, Both, Meaning, bare, constant, private, tracer};
use crate::calls::find;
use crate::signature::unsupported;

/// The operations that may fault.
const FALLIBLE: &str = "over rem clamp div_ceil div_euclid rem_euclid count count_inclusive step";

/// A row of `anycl-map`'s table of operations. `ty` is the type that has it, if that is given.
pub fn operation(name: &str, ty: Option<TokenStream>, span: Span, operands: Vec<Both>) -> Both {
    let (p, t, row) = (private(span), tracer(), Ident::new(name, span));
    let ty = ty.unwrap_or_else(|| quote_spanned!(span=> _));
    let hosts = operands.iter().map(|operand| &operand.host);
    let traces = operands.iter().map(|operand| &operand.trace);
    // Some traits also name the types of an operand and of the result.
    let other = match name {
        "from" => quote_spanned!(span=> <_>),
        "plus" | "minus" | "times" | "over" | "new" | "from_polar" => quote_spanned!(span=> <_, _>),
        _ => quote!(),
    };
    let check = find(FALLIBLE, name).map(|_| quote_spanned!(span=> ?));
    Both::value(
        quote_spanned!(span=> <#ty as #p::ops::#row #other>::host(#(#hosts),*) #check),
        quote_spanned!(span=> <#ty as #p::ops::#row #other>::trace(#t, #(#traces),*)),
    )
}

/// The operation of a binary operator, and whether it assigns its result.
fn meaning(operator: BinOp) -> Option<(&'static str, bool)> {
    macro_rules! table {
        ($($name:literal $plain:ident $($assigning:ident)?,)*) => {
            match operator {
                $(
                    BinOp::$plain(_) => Some(($name, false)),
                    $(BinOp::$assigning(_) => Some(($name, true)),)?
                )*
                _ => None,
            }
        };
    }
    table! {
        "plus" Add AddAssign, "minus" Sub SubAssign, "times" Mul MulAssign, "over" Div DivAssign,
        "rem" Rem RemAssign, "shl" Shl ShlAssign, "shr" Shr ShrAssign,
        "bitand" BitAnd BitAndAssign, "bitor" BitOr BitOrAssign, "bitxor" BitXor BitXorAssign,
        "eq" Eq, "ne" Ne, "lt" Lt, "le" Le, "gt" Gt, "ge" Ge,
    }
}

/// The literal under any signs, and whether a block lies on the way to it. Such a literal takes
/// its type from a cast around it.
pub fn literal_within(expression: &Expr) -> Option<(&Lit, bool)> {
    match bare(expression) {
        Expr::Lit(literal) => Some((&literal.lit, false)),
        Expr::Unary(unary) if !matches!(unary.op, UnOp::Deref(_)) => literal_within(&unary.expr),
        Expr::Block(block) => match block.block.stmts.last()? {
            Stmt::Expr(tail, None) => Some((literal_within(tail)?.0, true)),
            _ => None,
        },
        _ => None,
    }
}

impl Body<'_> {
    pub fn binary(&mut self, binary: &ExprBinary) -> syn::Result<Both> {
        let (t, span) = (tracer(), binary.op.span());
        if let Some((_, true)) = meaning(binary.op) {
            // The plain operator is the same without its last `=`.
            let mut tokens = Vec::from_iter(binary.op.to_token_stream());
            tokens.pop();
            let op = syn::parse2(tokens.into_iter().collect())?;
            return self.modify(&binary.left, &binary.right, |place, right| {
                let (attrs, left, right) = (Vec::new(), place.clone().into(), right.into());
                ExprBinary {
                    attrs,
                    left,
                    op,
                    right,
                }
                .into()
            });
        }
        let (left, mut right) = (
            self.expression(&binary.left),
            self.expression(&binary.right),
        );
        if let BinOp::And(_) | BinOp::Or(_) = binary.op {
            let (operator, [a, b]) = (binary.op, [&left.host, &right.host]);
            let [yes, no] = match operator {
                BinOp::And(_) => [right.trace, quote!(#t.constant(false))],
                _ => [quote!(#t.constant(true)), right.trace],
            };
            let condition = left.trace;
            return Ok(Both::value(
                quote_spanned!(span=> ((#a) #operator (#b))),
                quote_spanned!(span=> #t.branch::<::core::primitive::bool>(#condition, || #yes, || #no)),
            ));
        }
        let Some((name, _)) = meaning(binary.op) else {
            return Err(unsupported(binary.op, "use this operator", "use a method"));
        };
        if let "shl" | "shr" = name {
            right = operation("amount", None, binary.right.span(), vec![right]);
        }
        Ok(operation(name, None, span, vec![left, right]))
    }

    pub fn unary(&mut self, unary: &ExprUnary) -> Both {
        let name = match unary.op {
            // `-128i8` is in range only as a whole.
            UnOp::Neg(_) if matches!(bare(&unary.expr), Expr::Lit(_)) => return constant(unary),
            UnOp::Neg(_) => "neg",
            UnOp::Not(_) => "not",
            _ => return self.read(&unary.expr),
        };
        let operand = self.expression(&unary.expr);
        operation(name, None, unary.op.span(), vec![operand])
    }

    pub fn cast(&mut self, cast: &ExprCast) -> syn::Result<Both> {
        let (ty, span) = (&cast.ty, cast.as_token.span);
        match literal_within(&cast.expr) {
            Some((literal @ (Lit::Int(_) | Lit::Float(_)), true))
                if literal.suffix().is_empty() =>
            {
                let what = "cast a block that ends in a literal with no suffix";
                return Err(unsupported(literal, what, "give the literal its type"));
            }
            Some((_, false)) => return Ok(constant(cast)),
            // `f64::consts::PI as f32` then needs no f64 of the device.
            _ if self.meaning(&cast.expr) == Some(Meaning::Constant) => return Ok(constant(cast)),
            _ => {}
        }
        let (p, t) = (private(span), tracer());
        let Both { host, trace, .. } = self.expression(&cast.expr);
        Ok(Both::value(
            quote_spanned!(span=> (<_ as #p::ops::cast>::operand(#host) as #ty)),
            quote_spanned!(span=> <_ as #p::ops::cast>::trace::<#ty>(#t, #trace)),
        ))
    }
}
