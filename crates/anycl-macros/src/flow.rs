//! Writes the two copies of branches, loops, jumps and closures.

use proc_macro2::Span;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{
    Block, Expr, ExprClosure, ExprForLoop, ExprIf, ExprLet, ExprRange, ExprReturn, Ident, Label,
    Lifetime, Pat, RangeLimits, ReturnType, parse_quote,
};

use crate::body::{Body, Both, Meaning, bare, gate, private, tracer};
use crate::signature::{Parameter, erase, traced, unsupported};

/// The variable that holds a traced loop: the innermost, or the one with a label. That one has the
/// label's hygiene, so rustc finds the same loop in both copies.
fn handle(label: Option<&Lifetime>) -> Ident {
    match label {
        Some(label) => format_ident!("__loop_{}", label.ident.unraw(), span = label.ident.span()),
        None => Ident::new("__loop", Span::mixed_site()),
    }
}

/// The pattern that binds a traced loop's handles.
fn handles(label: Option<&Label>) -> proc_macro2::TokenStream {
    let (innermost, named) = (handle(None), label.map(|label| handle(Some(&label.name))));
    let named = named.into_iter();
    quote!(#innermost #(@ #named)*)
}

/// `break` or `continue`, which the tracer calls `method`.
pub fn jump(host: impl ToTokens, label: Option<&Lifetime>, method: &str) -> Both {
    let (t, target, method) = (tracer(), handle(label), Ident::new(method, host.span()));
    Both::empty(quote!(#host), quote!(#t.#method(#target)))
}

impl Body<'_> {
    pub fn branch(&mut self, branch: &ExprIf) -> syn::Result<Both> {
        if let Expr::Let(ExprLet { pat, expr, .. }) = bare(&branch.cond) {
            let (yes, no) = (
                &branch.then_branch,
                branch.else_branch.iter().map(|no| &no.1),
            );
            let arms = [parse_quote!(#pat => #yes), parse_quote!(_ => { #(#no)* })];
            let simpler = self.match_as_ifs(expr, &arms);
            return self.rewritten(simpler);
        }
        let (t, span) = (tracer(), branch.if_token.span);
        let (condition, yes) = (
            self.expression(&branch.cond),
            self.block(&branch.then_branch),
        );
        let no = match &branch.else_branch {
            Some((_, no)) => self.expression(no),
            None => Both::empty(quote!(), quote!(#t.nothing())),
        };
        let [c, y, n] = [&condition, &yes, &no].map(|part| &part.host);
        let host = quote_spanned!(span=> if (#c) #y else { #n });
        let [c, y, n] = [&condition, &yes, &no].map(|part| &part.trace);
        Ok(Both {
            host,
            trace: quote_spanned!(span=> #t.branch(#c, || #y, || #n)),
            empty: yes.empty && no.empty,
        })
    }

    /// `while`, or `loop` if there is no condition.
    pub fn repeat(
        &mut self,
        label: Option<&Label>,
        condition: Option<&Expr>,
        body: &Block,
    ) -> Both {
        let (t, this, handles) = (tracer(), handle(None), handles(label));
        let condition = condition.map(|condition| self.expression(condition));
        let Both { host, trace, .. } = self.block(body);
        match condition {
            Some(Both {
                host: test,
                trace: traced,
                ..
            }) => Both::empty(
                quote!(#label while (#test) #host),
                quote!(#t.repeat(|#handles| #t.branch(#traced, || #trace, || #t.exit(#this)))),
            ),
            None => Both::empty(
                quote!(#label loop #host),
                quote!(#t.repeat(|#handles| #trace)),
            ),
        }
    }

    pub fn for_loop(&mut self, it: &ExprForLoop) -> syn::Result<Both> {
        let Expr::Range(
            range @ ExprRange {
                start: Some(start),
                end: Some(end),
                limits,
                ..
            },
        ) = bare(&it.expr)
        else {
            let simpler = self.for_each(it);
            return self.rewritten(simpler);
        };
        let (start, end) = (self.expression(start), self.expression(end));
        let (counter, pattern, body) = (self.temporary(&it.pat), &it.pat, &it.body);
        self.scope.push((counter.clone(), Meaning::Fixed));
        let Both { host, trace, .. } =
            self.block(&parse_quote!({ let #pattern = #counter; #body }));
        self.scope.pop();

        let (t, label, handles) = (tracer(), &it.label, handles(it.label.as_ref()));
        let inclusive = matches!(limits, RangeLimits::Closed(_));
        let [a, b, c, d] = [start.host, end.host, start.trace, end.trace];
        Ok(Both::empty(
            quote_spanned!(range.span()=> #label for #counter in (#a) #limits (#b) #host),
            quote_spanned!(range.span()=> #t.range([#c, #d], #inclusive, |#handles, #counter| #trace)),
        ))
    }

    pub fn leave(&mut self, it: &ExprReturn) -> syn::Result<Both> {
        let signature = self.signature;
        let Both { host, trace, .. } =
            match signature.parameters.get(1).filter(|_| signature.updates) {
                Some(Parameter { name, .. }) if self.meaning_of(name) != Meaning::Element => {
                    let what = format!("return while another `{name}` hides its element");
                    return Err(unsupported(it, &what, "give that variable another name"));
                }
                Some(Parameter { name, .. }) => {
                    let last = it.expr.iter();
                    self.expression(&parse_quote!({ #((#last);)* *#name }))
                }
                // The signature has been refused, or rustc reports the missing value.
                None => it
                    .expr
                    .as_ref()
                    .map(|value| self.expression(value))
                    .unwrap_or_default(),
            };
        let (g, t, result, span) = (gate(), tracer(), traced(&signature.result), it.span());
        Ok(Both::empty(
            quote_spanned!(span=> return ::core::result::Result::Ok(#g.pass(#host))),
            quote_spanned!(span=> #t.leave::<#result, _>(#trace)),
        ))
    }

    /// A closure that `let` names. The tracer writes it out at each call.
    pub fn named_closure(&mut self, closure: &ExprClosure) -> syn::Result<Both> {
        self.check_closure(closure)?;
        let (p, outer, body) = (private(closure.span()), self.scope.len(), &closure.body);
        let (mut names, mut patterns, mut types) = (Vec::new(), Vec::new(), Vec::new());
        for input in &closure.inputs {
            let (pattern, ty) = match input {
                Pat::Type(typed) => (&*typed.pat, erase(&typed.ty)?),
                pattern => (pattern, parse_quote!(_)),
            };
            names.push(self.temporary(input));
            patterns.push(pattern);
            types.push(ty);
        }
        self.scope
            .extend(names.iter().map(|name| (name.clone(), Meaning::Fixed)));
        let Both { host, trace, empty } =
            self.block(&parse_quote!({ #(let #patterns = #names;)* (#body) }));
        self.scope.truncate(outer);
        let result = match &closure.output {
            ReturnType::Type(_, ty) => erase(ty)?,
            ReturnType::Default if empty => parse_quote!(()),
            ReturnType::Default => parse_quote!(_),
        };
        let (outcome, given) = (quote!(::core::result::Result), traced(&result));
        let traced = types.iter().map(traced);
        Ok(Both::value(
            quote!(|#(#names: #types),*| -> #outcome<#result, #p::Fault> { #outcome::Ok(#host) }),
            quote!(|#(#names: #p::Val<#traced>),*| -> #p::Val<#given> #trace),
        ))
    }
}
