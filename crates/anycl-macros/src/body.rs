//! Writes the two copies of a function's blocks and variables.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Block, Expr, Ident, Lit, Local, Pat, Path, Stmt};

use crate::signature::{Signature, binding, scalar, unsupported};

/// The two copies of an expression.
#[derive(Default)]
pub struct Both {
    /// Computes the value, and leaves the function by `?` at a fault.
    pub host: TokenStream,
    /// Gives a `Val` of the same type.
    pub trace: TokenStream,
    /// The expression has no value, and `trace` fits any type, so something else must give it one.
    pub empty: bool,
}

impl Both {
    pub fn value(host: TokenStream, trace: TokenStream) -> Self {
        Self {
            host,
            trace,
            empty: false,
        }
    }

    pub fn empty(host: TokenStream, trace: TokenStream) -> Self {
        Self {
            host,
            trace,
            empty: true,
        }
    }
}

/// What a name stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Meaning {
    Variable,
    Slice,
    /// Any path that is no local.
    Constant,
}

/// The module that expansions use, named so that rustc reports errors at `span`.
pub fn private(span: Span) -> TokenStream {
    quote_spanned!(span=> ::anycl::__private)
}

/// The variable that holds the `Tracer`.
pub fn tracer() -> Ident {
    Ident::new("__tracer", Span::mixed_site())
}

/// An expression without the brackets that `macro_rules!` or its author put around it.
pub fn bare(expression: &Expr) -> &Expr {
    match expression {
        Expr::Group(group) => bare(&group.expr),
        Expr::Paren(paren) => bare(&paren.expr),
        other => other,
    }
}

pub struct Body<'a> {
    pub signature: &'a Signature,
    /// The locals in scope. A macro cannot see hygiene, so these only choose the form of a use.
    /// rustc finds the variable, and the wrong form does not compile.
    scope: Vec<(Ident, Meaning)>,
    pub errors: Vec<syn::Error>,
    /// The marked functions that it calls.
    pub callees: Vec<Path>,
}

impl<'a> Body<'a> {
    pub fn new(signature: &'a Signature) -> Self {
        let scope = signature.parameters.iter().map(|one| match one.is_slice {
            true => (one.name.unraw(), Meaning::Slice),
            false => (one.name.unraw(), Meaning::Variable),
        });
        Self {
            signature,
            scope: scope.collect(),
            errors: Vec::new(),
            callees: Vec::new(),
        }
    }

    /// What an expression names, if it is a path.
    pub fn meaning(&self, expression: &Expr) -> Option<Meaning> {
        let Expr::Path(path) = bare(expression) else {
            return None;
        };
        let name = path.path.get_ident().filter(|_| path.qself.is_none());
        let name = name.map(IdentExt::unraw);
        let mut locals = self.scope.iter().rev();
        let local = locals.find(|(local, _)| Some(local) == name.as_ref());
        Some(local.map_or(Meaning::Constant, |(_, meaning)| *meaning))
    }

    /// Writes a block in which `variable` is in scope.
    pub fn block_with(&mut self, variable: Option<&Ident>, block: &Block) -> Both {
        let outer = self.scope.len();
        (self.scope).extend(variable.map(|name| (name.unraw(), Meaning::Variable)));
        let (statements, tail) = match block.stmts.split_last() {
            Some((Stmt::Expr(tail, None), before)) => (before, Some(tail)),
            _ => (&block.stmts[..], None),
        };
        let (mut hosts, mut traces) = (TokenStream::new(), TokenStream::new());
        for statement in statements {
            let result = self.statement(statement);
            let Both { host, trace, .. } = self.recover(result);
            hosts.extend(host);
            traces.extend(trace);
        }
        let t = tracer();
        let nothing = || Both::empty(quote!(), quote!(#t.nothing()));
        let Both { host, trace, empty } = tail.map_or_else(nothing, |tail| self.expression(tail));
        self.scope.truncate(outer);
        let span = block.span();
        Both {
            host: quote_spanned!(span=> { #hosts #host }),
            trace: quote_spanned!(span=> { #traces #trace }),
            empty,
        }
    }

    pub fn block(&mut self, block: &Block) -> Both {
        self.block_with(None, block)
    }

    /// Keeps an error and goes on, so that one build reports them all.
    fn recover(&mut self, result: syn::Result<Both>) -> Both {
        result.unwrap_or_else(|error| {
            self.errors.push(error);
            Both::default()
        })
    }

    fn statement(&mut self, statement: &Stmt) -> syn::Result<Both> {
        match statement {
            Stmt::Local(local) => self.local(local),
            // A semicolon on its own.
            Stmt::Expr(Expr::Verbatim(tokens), _) if tokens.is_empty() => Ok(Both::default()),
            Stmt::Expr(expression, _) => {
                let Both { host, trace, empty } = self.expression(expression);
                let p = private(Span::call_site());
                let ty = empty.then(|| quote!(: #p::Val<()>));
                Ok(Both::empty(quote!(#host;), quote!(let _ #ty = #trace;)))
            }
            Stmt::Item(item @ syn::Item::Const(_)) => Ok(Both::empty(quote!(#item), quote!(#item))),
            Stmt::Item(item) => Err(unsupported(item, "define items other than constants")),
            Stmt::Macro(call) => Err(unsupported(&call.mac, "use macros")),
        }
    }

    fn local(&mut self, local: &Local) -> syn::Result<Both> {
        refuse_attributes(local)?;
        let (pattern, ty) = match &local.pat {
            Pat::Type(typed) => (&*typed.pat, scalar(&typed.ty)?.to_token_stream()),
            pattern => (pattern, quote_spanned!(pattern.span()=> _)),
        };
        let (name, t, span) = (binding(pattern)?, tracer(), local.pat.span());
        let (value, trace) = match &local.init {
            Some(init) if init.diverge.is_some() => {
                return Err(unsupported(local, "use `let else`"));
            }
            Some(init) => {
                let Both { host, trace, .. } = self.expression(&init.expr);
                (quote!(= #host), trace)
            }
            None => (quote!(), quote!(#t.nothing())),
        };
        (self.scope).extend(name.map(|name| (name.unraw(), Meaning::Variable)));
        Ok(Both::empty(
            quote_spanned!(span=> let #pattern: #ty #value;),
            quote_spanned!(span=> let #pattern = #t.variable::<#ty>(#trace);),
        ))
    }

    pub fn expression(&mut self, expression: &Expr) -> Both {
        let result = refuse_attributes(expression).and_then(|()| self.dispatch(expression));
        self.recover(result)
    }

    fn dispatch(&mut self, expression: &Expr) -> syn::Result<Both> {
        let refuse = |what| Err(unsupported(expression, what));
        match expression {
            Expr::Group(group) => Ok(self.expression(&group.expr)),
            Expr::Paren(paren) => Ok(self.expression(&paren.expr)),
            Expr::Block(block) if block.label.is_none() => Ok(self.block(&block.block)),
            Expr::Lit(literal) => match literal.lit {
                Lit::Int(_) | Lit::Float(_) | Lit::Bool(_) | Lit::Byte(_) => Ok(constant(literal)),
                _ => refuse("use text"),
            },
            Expr::Path(path) => match self.meaning(expression) {
                Some(Meaning::Variable) => {
                    let t = tracer();
                    Ok(Both::value(
                        quote!(#path),
                        quote_spanned!(path.span()=> #t.get(#path)),
                    ))
                }
                Some(Meaning::Slice) => {
                    refuse("do this with a slice: only index it, ask its `len` or pass it on")
                }
                _ => Ok(constant(path)),
            },
            Expr::Assign(assign) => self.assign(assign),
            Expr::Binary(binary) => self.binary(binary),
            Expr::Unary(unary) => self.unary(unary),
            Expr::Cast(cast) => self.cast(cast),
            Expr::Index(index) => self.index(index),
            Expr::Call(call) => self.call(call),
            Expr::MethodCall(call) => self.method(call),
            Expr::If(branch) => Ok(self.branch(branch)),
            Expr::ForLoop(it) => self.for_loop(it),
            Expr::While(it) => Ok(self.repeat(it.label.as_ref(), Some(&it.cond), &it.body)),
            Expr::Loop(it) => Ok(self.repeat(it.label.as_ref(), None, &it.body)),
            Expr::Break(it) if it.expr.is_some() => refuse("give `break` a value"),
            Expr::Break(it) => Ok(crate::flow::jump(it, it.label.as_ref(), "exit")),
            Expr::Continue(it) => Ok(crate::flow::jump(it, it.label.as_ref(), "skip")),
            Expr::Return(it) => self.leave(it),

            Expr::Array(_) | Expr::Repeat(_) => refuse("make an array, only index a constant one"),
            Expr::Block(_) => refuse("label a block"),
            Expr::Closure(_) => refuse("use closures"),
            Expr::Field(_) | Expr::Struct(_) | Expr::Tuple(_) => refuse("use structs or tuples"),
            Expr::Let(_) | Expr::Match(_) => refuse("match patterns"),
            Expr::Macro(_) => refuse("use macros"),
            Expr::Range(_) => refuse("use a range but in `for`"),
            Expr::Reference(_) | Expr::RawAddr(_) => refuse("take an address"),
            Expr::Unsafe(_) => refuse("use `unsafe`"),
            _ => refuse("use this kind of expression"),
        }
    }
}

/// An expression that rustc evaluates, and that reaches the device as its bits.
pub fn constant(expression: impl ToTokens) -> Both {
    let (t, span) = (tracer(), expression.span());
    Both::value(
        quote!(#expression),
        quote_spanned!(span=> #t.constant(#expression)),
    )
}

/// An attribute such as `cfg` would have to act on both copies alike.
fn refuse_attributes(code: impl ToTokens) -> syn::Result<()> {
    match code.to_token_stream().into_iter().next() {
        Some(proc_macro2::TokenTree::Punct(mark)) if mark.as_char() == '#' => {
            Err(unsupported(code, "have attributes inside it"))
        }
        _ => Ok(()),
    }
}
