//! Writes the two copies of tuples, arrays and structs.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Expr, ExprArray, ExprRepeat, ExprStruct, ExprTuple, Member};

use crate::body::{Body, Both, gate, private, tracer};

/// The name by which the tracer knows a field.
pub fn name_of(member: &Member) -> String {
    match member {
        Member::Named(name) => name.unraw().to_string(),
        Member::Unnamed(at) => at.index.to_string(),
    }
}

impl Body<'_> {
    pub fn tuple(&mut self, tuple: &ExprTuple) -> Both {
        let parts = tuple
            .elems
            .iter()
            .enumerate()
            .map(|(at, part)| (at.to_string(), part));
        self.compose(
            parts.collect(),
            None,
            tuple.span(),
            |parts, _| quote!((#(#parts,)*)),
        )
    }

    pub fn array(&mut self, array: &ExprArray) -> Both {
        let parts = array.elems.iter().map(|part| (String::new(), part));
        self.compose(
            parts.collect(),
            None,
            array.span(),
            |parts, _| quote!([#(#parts),*]),
        )
    }

    pub fn structure(&mut self, literal: &ExprStruct) -> Both {
        let parts = literal
            .fields
            .iter()
            .map(|it| (name_of(&it.member), &it.expr));
        let (path, base) = (&literal.path, literal.rest.as_deref());
        self.compose(parts.collect(), base, literal.span(), |parts, base| {
            let (members, base) = (literal.fields.iter().map(|it| &it.member), base.into_iter());
            quote_spanned!(literal.span()=> #path { #(#members: #parts,)* #(..#base)* })
        })
    }

    pub fn repeated(&mut self, array: &ExprRepeat) -> Both {
        let Both { host, trace, .. } = self.expression(&array.expr);
        let (t, len, held) = (tracer(), &array.len, self.temporary(array));
        Both::value(
            quote_spanned!(array.span()=> [#host; #len]),
            quote_spanned! {array.span()=>
                { let #held = #trace; #t.repeated(|| [#held.witness(); #len], #held) }
            },
        )
    }

    /// `literal` writes the expression that puts the parts and the base together.
    fn compose(
        &mut self,
        parts: Vec<(String, &Expr)>,
        base: Option<&Expr>,
        span: Span,
        literal: impl Fn(&[TokenStream], Option<&TokenStream>) -> TokenStream,
    ) -> Both {
        let all = Vec::from_iter(parts.iter().map(|part| part.1).chain(base));
        let held = Vec::from_iter(all.iter().map(|part| self.temporary(part)));
        let (hosts, traces): (Vec<_>, Vec<_>) = all
            .iter()
            .map(|part| self.expression(part))
            .map(|it| (it.host, it.trace))
            .unzip();
        let witnesses = Vec::from_iter(held.iter().map(|held| quote!(#held.witness())));
        let [host, witness] =
            [hosts, witnesses].map(|it| literal(&it[..parts.len()], it.get(parts.len())));
        let (g, t, names) = (gate(), tracer(), parts.iter().map(|part| &part.0));
        let p = private(span);
        let base = held.get(parts.len()).map_or(
            quote_spanned!(span=> #p::Val::NOTHING),
            |held| quote!(#held),
        );
        Both::value(
            quote_spanned!(span=> #g.pass(#host)),
            quote_spanned! {span=> {
                #(let #held = #traces;)*
                #t.compose(|| #witness, &[#((#names, #held.untyped())),*], #base)
            }},
        )
    }
}
