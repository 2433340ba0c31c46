//! Writes the two copies of operators, casts and indexing.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{
    BinOp, Expr, ExprAssign, ExprBinary, ExprCast, ExprIndex, ExprUnary, Ident, Lit, Stmt, UnOp,
};

use crate::body::{Body, Both, Meaning, bare, constant, private, tracer};
use crate::signature::{scalar, unsupported};

/// The operations that may fault.
const FALLIBLE: [&str; 6] = [
    "div",
    "rem",
    "clamp",
    "div_ceil",
    "div_euclid",
    "rem_euclid",
];

/// A row of `anycl-map`'s table of operations. `ty` is the type that has it, if that is given.
pub fn operation(name: &str, ty: Option<TokenStream>, span: Span, operands: Vec<Both>) -> Both {
    let (p, t, row) = (private(span), tracer(), Ident::new(name, span));
    let ty = ty.unwrap_or_else(|| quote_spanned!(span=> _));
    let hosts = operands.iter().map(|operand| &operand.host);
    let traces = operands.iter().map(|operand| &operand.trace);
    let row = match name {
        "from" => quote_spanned!(span=> #row<_>),
        _ => quote!(#row),
    };
    let check = FALLIBLE.contains(&name).then(|| quote_spanned!(span=> ?));
    Both::value(
        quote_spanned!(span=> <#ty as #p::ops::#row>::host(#(#hosts),*) #check),
        quote_spanned!(span=> <#ty as #p::ops::#row>::trace(#t, #(#traces),*)),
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
        "add" Add AddAssign, "sub" Sub SubAssign, "mul" Mul MulAssign, "div" Div DivAssign,
        "rem" Rem RemAssign, "shl" Shl ShlAssign, "shr" Shr ShrAssign,
        "bitand" BitAnd BitAndAssign, "bitor" BitOr BitOrAssign, "bitxor" BitXor BitXorAssign,
        "eq" Eq, "ne" Ne, "lt" Lt, "le" Le, "gt" Gt, "ge" Ge,
    }
}

/// The literal under any signs, and whether a block lies on the way to it. Such a literal takes
/// its type from a cast around it.
fn literal_within(expression: &Expr) -> Option<(&Lit, bool)> {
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
        let Some((name, assigns)) = meaning(binary.op) else {
            return Err(unsupported(binary.op, "use this operator"));
        };
        if let "shl" | "shr" = name {
            right = operation("amount", None, binary.right.span(), vec![right]);
        }
        if !assigns {
            return Ok(operation(name, None, span, vec![left, right]));
        }
        // For numbers, Rust evaluates the right side of `+=` before it reads the variable.
        let held = Ident::new("right", Span::mixed_site().located_at(binary.right.span()));
        let operands = vec![left, Both::value(quote!(#held), quote!(#held))];
        let result = operation(name, None, span, operands);
        let Both { host, trace, .. } = self.store(&binary.left, result)?;
        let (right_host, right_trace) = (right.host, right.trace);
        Ok(Both::empty(
            quote!({ let #held = #right_host; #host }),
            quote!({ let #held = #right_trace; #trace }),
        ))
    }

    pub fn assign(&mut self, assign: &ExprAssign) -> syn::Result<Both> {
        let value = self.expression(&assign.right);
        self.store(&assign.left, value)
    }

    fn store(&self, place: &Expr, Both { host, trace, .. }: Both) -> syn::Result<Both> {
        if self.meaning(place) != Some(Meaning::Variable) {
            return Err(unsupported(place, "assign to anything but a variable"));
        }
        let (t, place) = (tracer(), bare(place));
        Ok(Both::empty(
            quote_spanned!(place.span()=> { #place = #host; }),
            quote_spanned!(place.span()=> #t.set(#place, #trace)),
        ))
    }

    pub fn unary(&mut self, unary: &ExprUnary) -> syn::Result<Both> {
        let name = match unary.op {
            // `-128i8` is in range only as a whole.
            UnOp::Neg(_) if matches!(bare(&unary.expr), Expr::Lit(_)) => {
                return Ok(constant(unary));
            }
            UnOp::Neg(_) => "neg",
            UnOp::Not(_) => "not",
            _ => return Err(unsupported(unary, "dereference")),
        };
        let operand = self.expression(&unary.expr);
        Ok(operation(name, None, unary.op.span(), vec![operand]))
    }

    pub fn cast(&mut self, cast: &ExprCast) -> syn::Result<Both> {
        let (ty, span) = (scalar(&cast.ty)?, cast.as_token.span);
        match literal_within(&cast.expr) {
            Some((literal @ (Lit::Int(_) | Lit::Float(_)), true))
                if literal.suffix().is_empty() =>
            {
                let what = "cast a block that ends in a literal with no suffix";
                return Err(unsupported(literal, what));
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

    pub fn index(&mut self, index: &ExprIndex) -> syn::Result<Both> {
        let (base, span) = (bare(&index.expr), index.expr.span());
        let (p, t) = (private(span), tracer());
        let Both { host, trace, .. } = self.expression(&index.index);
        match self.meaning(base) {
            Some(Meaning::Slice) => Ok(Both::value(
                quote_spanned!(span=> #p::index(#base, #host)?),
                quote_spanned!(span=> #t.index(#base, #trace)),
            )),
            Some(Meaning::Constant) => Ok(Both::value(
                quote_spanned!(span=> #p::index(&#base, #host)?),
                quote_spanned!(span=> #t.look_up(&#base, #trace)),
            )),
            _ => Err(unsupported(
                base,
                "index anything but a slice parameter or a constant array",
            )),
        }
    }
}
