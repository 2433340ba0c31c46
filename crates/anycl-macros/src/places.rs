//! Writes the two copies of what reads or assigns to variables, fields and elements.

use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, ExprRange, RangeLimits, Stmt, UnOp, parse_quote, parse_quote_spanned};

use crate::body::{Body, Both, Meaning, bare, private, tracer};
use crate::composites::name_of;
use crate::signature::unsupported;

/// An expression without the references that the copies leave out.
pub fn referent(expression: &Expr) -> &Expr {
    match bare(expression) {
        Expr::Reference(it) if it.mutability.is_none() => referent(&it.expr),
        Expr::Unary(it) if matches!(it.op, UnOp::Deref(_)) => referent(&it.expr),
        other => other,
    }
}

impl Body<'_> {
    /// What a place holds now.
    pub fn read(&mut self, place: &Expr) -> Both {
        let (t, Both { host, trace, .. }) = (tracer(), self.place(place, false));
        Both::value(host, quote_spanned!(place.span()=> #t.get(#trace)))
    }

    /// A value for a parameter or a variable, whose type may be a slice where this is an array.
    pub fn argument(&mut self, argument: &Expr) -> Both {
        let is_borrowed = matches!(bare(argument), Expr::Reference(it) if it.mutability.is_none());
        if !is_borrowed
            && !matches!(
                self.meaning(argument),
                Some(Meaning::Fixed | Meaning::Mutable)
            )
        {
            return self.expression(argument);
        }
        let (span, Both { host, trace, .. }) = (argument.span(), self.place(argument, false));
        let (p, t) = (private(span), tracer());
        Both::value(
            quote_spanned!(span=> #p::Coerce::coerce(&#host)),
            quote_spanned!(span=> #t.coerce(#trace)),
        )
    }

    /// A place, without reading it. Any other expression is a place of its own.
    fn place(&mut self, place: &Expr, writes: bool) -> Both {
        let (place, t) = (referent(place), tracer());
        match place {
            Expr::Path(path) => match self.meaning(place) {
                Some(Meaning::Constant | Meaning::Closure) => self.expression(place),
                _ => Both::value(quote!(#path), quote!(#path)),
            },
            Expr::Field(field) => {
                let Both { host, trace, .. } = self.place(&field.base, writes);
                let (member, name, whole) =
                    (&field.member, name_of(&field.member), self.temporary(place));
                Both::value(
                    quote_spanned!(member.span()=> (#host).#member),
                    quote_spanned!(member.span()=> #t.field(#trace, #name, |#whole| #whole.#member)),
                )
            }
            Expr::Index(index) => {
                if let Expr::Range(range) = bare(&index.index) {
                    return self.sub_slice(&index.expr, range);
                }
                let (span, base) = (index.expr.span(), self.sequence(&index.expr, writes));
                let (p, at) = (private(span), self.expression(&index.index));
                let [a, b, c, d] = [base.host, at.host, base.trace, at.trace];
                let host = match writes {
                    true => quote_spanned!(span=> (*#p::index_mut(&mut (#a)[..], #b)?)),
                    false => quote_spanned!(span=> (*#p::index(&(#a)[..], #b)?)),
                };
                Both::value(host, quote_spanned!(span=> #t.index(#c, #d)))
            }
            other => {
                let Both { host, trace, .. } = self.expression(other);
                Both::value(quote_spanned!(other.span()=> (#host)), trace)
            }
        }
    }

    /// The place of a slice or an array. A constant one may be behind a reference.
    pub fn sequence(&mut self, place: &Expr, writes: bool) -> Both {
        let (path, t) = (referent(place), tracer());
        match self.meaning(path) {
            Some(Meaning::Constant) => Both::value(
                quote!(#path),
                quote_spanned!(path.span()=> #t.table(&#path[..])),
            ),
            _ => self.place(place, writes),
        }
    }

    /// `&sequence[..]`
    pub fn as_slice(&mut self, sequence: &Expr) -> Both {
        let (t, span, Both { host, trace, .. }) =
            (tracer(), sequence.span(), self.sequence(sequence, false));
        Both::value(
            quote_spanned!(span=> (&(#host)[..])),
            quote_spanned!(span=> #t.as_slice(#trace)),
        )
    }

    fn sub_slice(&mut self, sequence: &Expr, range: &ExprRange) -> Both {
        if range.start.is_none() && range.end.is_none() {
            return self.as_slice(sequence);
        }
        // The slice is read first, as its variable may change while the ends are computed.
        let (span, whole) = (sequence.span(), self.as_slice(sequence));
        let start = self.expression(range.start.as_deref().unwrap_or(&parse_quote!(0)));
        let end = range.end.as_ref().map(|end| match range.limits {
            RangeLimits::HalfOpen(_) => self.expression(end),
            // No slice is so long that the greatest `usize` is in range.
            RangeLimits::Closed(_) => self.expression(&parse_quote!((#end).saturating_add(1))),
        });
        let (p, t, option) = (private(span), tracer(), quote!(::core::option::Option));
        let ends = end.map(|end| [end.host, end.trace].map(|end| quote!(#option::Some(#end))));
        let [e, f] = ends.unwrap_or_else(|| [quote!(#option::None), quote!(#option::None)]);
        let [a, b, c, d] = [whole.host, start.host, whole.trace, start.trace];
        Both::value(
            quote_spanned!(span=> (#p::sub_slice(#a, #b, #e)?)),
            quote_spanned!(span=> #t.sub_slice(#c, #d, #f)),
        )
    }

    /// `place = value`
    pub fn assign(&mut self, place: &Expr, value: &Expr) -> syn::Result<Both> {
        let held = self.temporary(value);
        let parts: Vec<Stmt> = match bare(place) {
            Expr::Infer(_) => Vec::new(),
            Expr::Tuple(tuple) => (tuple.elems.iter().zip((0..).map(syn::Index::from)))
                .map(|(part, at)| parse_quote!(#part = #held.#at;))
                .collect(),
            Expr::Array(array) => (array.elems.iter().enumerate())
                .map(|(at, part)| parse_quote!(#part = #held[#at];))
                .collect(),
            Expr::Range(_) | Expr::Struct(_) | Expr::Call(_) => {
                return Err(unsupported(
                    place,
                    "assign to this pattern",
                    "assign to each part",
                ));
            }
            _ if has_computed_index(place) => return self.modify(place, value, |_, value| value),
            _ => {
                let (t, value, span) = (tracer(), self.expression(value), place.span());
                let place = self.place(place, true);
                let [a, b, c, d] = [place.host, value.host, place.trace, value.trace];
                return Ok(Both::empty(
                    quote_spanned!(span=> { #a = #b; }),
                    quote_spanned!(span=> { let #held = #d; #t.set(#c, #held) }),
                ));
            }
        };
        self.rewritten(Ok(parse_quote!({ let #held = #value; #(#parts)* })))
    }

    /// Assigns what `new` makes of a place and a value. As for Rust's numbers, the value is computed
    /// first. Each index is then computed once.
    pub fn modify(
        &mut self,
        place: &Expr,
        value: &Expr,
        new: impl FnOnce(&Expr, Expr) -> Expr,
    ) -> syn::Result<Both> {
        let (held, mut place, mut indices) = (self.temporary(value), place.clone(), Vec::new());
        self.name_indices(&mut place, &mut indices);
        let new = new(&place, parse_quote!(#held));
        let span = place.span();
        self.rewritten(Ok(
            parse_quote_spanned!(span=> { let #held = #value; #(#indices)* #place = #new; }),
        ))
    }

    fn name_indices(&mut self, place: &mut Expr, lets: &mut Vec<Stmt>) {
        *place = match referent(place).clone() {
            Expr::Field(mut field) => {
                self.name_indices(&mut field.base, lets);
                field.into()
            }
            Expr::Index(mut element) => {
                self.name_indices(&mut element.expr, lets);
                let (name, index) = (self.temporary(&element.index), &element.index);
                lets.push(parse_quote!(let #name = #index;));
                *element.index = parse_quote!(#name);
                element.into()
            }
            other => parse_quote_spanned!(other.span()=> (*#other)),
        };
    }
}

fn has_computed_index(place: &Expr) -> bool {
    match referent(place) {
        Expr::Field(field) => has_computed_index(&field.base),
        Expr::Index(it) => {
            !matches!(bare(&it.index), Expr::Path(_)) || has_computed_index(&it.expr)
        }
        _ => false,
    }
}
