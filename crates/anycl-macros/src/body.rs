//! Writes the two copies of a function's blocks and variables.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;
use syn::{Block, Expr, Ident, Lit, Local, Pat, Path, Stmt, parse_quote};

use crate::signature::{Signature, erase, slice_element, traced, unsupported};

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
    /// A variable that is not `mut`.
    Fixed,
    Mutable,
    /// The `&mut` of the element that the function updates.
    Element,
    Closure,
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

/// The variable that holds the open gate, through which each value enters the host's copy.
pub fn gate() -> Ident {
    Ident::new("__gate", Span::mixed_site())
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
    pub scope: Vec<(Ident, Meaning)>,
    temporaries: usize,
    pub errors: Vec<syn::Error>,
    /// The marked functions that it calls.
    pub callees: Vec<Path>,
    /// Whether it uses a method that floats have only through `Real`.
    pub needs_real: bool,
}

/// An attribute such as `cfg` would have to act on both copies alike.
impl VisitMut for Body<'_> {
    fn visit_attribute_mut(&mut self, attribute: &mut syn::Attribute) {
        let instead = "put them on the function";
        (self.errors).push(unsupported(attribute, "have attributes inside it", instead));
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}

impl<'a> Body<'a> {
    pub fn new(signature: &'a Signature) -> Self {
        let (scope, errors, callees) = Default::default();
        Self {
            signature,
            scope,
            temporaries: 0,
            errors,
            callees,
            needs_real: false,
        }
    }

    /// Writes the function. Each parameter is in a variable of its name, which is not `mut`.
    pub fn function(&mut self, block: &Block) -> Both {
        self.visit_block_mut(&mut block.clone());
        let (signature, mut start) = (self.signature, Vec::new());
        for (position, parameter) in signature.parameters.iter().enumerate() {
            let (name, pattern) = (&parameter.name, &parameter.pattern);
            self.scope.push((name.unraw(), Meaning::Fixed));
            start.push(self.statement(&match signature.updates && position == 1 {
                true => parse_quote!(let mut #name = #name;),
                false => parse_quote!(let #pattern = #name;),
            }));
            if signature.updates && position == 1 {
                self.scope.push((name.unraw(), Meaning::Element));
            }
        }
        let element = signature.parameters.get(1).filter(|_| signature.updates);
        let rest = match element.map(|element| &element.name) {
            Some(name) => self.block(&parse_quote!({ #block; *#name })),
            None => self.block(block),
        };
        sequence(start, rest, block.span())
    }

    /// A name that no other variable has.
    pub fn temporary(&mut self, place: impl Spanned) -> Ident {
        self.temporaries += 1;
        let span = Span::mixed_site().located_at(place.span());
        format_ident!("__value{}", self.temporaries, span = span)
    }

    /// What an expression names, if it is a path.
    pub fn meaning(&self, expression: &Expr) -> Option<Meaning> {
        let Expr::Path(path) = bare(expression) else {
            return None;
        };
        let name = path.path.get_ident().filter(|_| path.qself.is_none());
        Some(name.map_or(Meaning::Constant, |name| self.meaning_of(name)))
    }

    pub fn meaning_of(&self, name: &Ident) -> Meaning {
        let (name, mut locals) = (name.unraw(), self.scope.iter().rev());
        locals
            .find(|(local, _)| *local == name)
            .map_or(Meaning::Constant, |local| local.1)
    }

    pub fn block(&mut self, block: &Block) -> Both {
        let outer = self.scope.len();
        let (statements, tail) = match block.stmts.split_last() {
            Some((Stmt::Expr(tail, None), before)) => (before, Some(tail.clone())),
            Some((Stmt::Macro(last), before)) if last.semi_token.is_none() => {
                (before, Some(Expr::Macro(parse_quote!(#last))))
            }
            _ => (&block.stmts[..], None),
        };
        let statements = statements.iter().map(|it| self.statement(it)).collect();
        let tail = tail.map_or_else(nothing, |tail| self.expression(&tail));
        self.scope.truncate(outer);
        sequence(statements, tail, block.span())
    }

    /// Keeps an error and goes on, so that one build reports them all.
    pub fn recover(&mut self, result: syn::Result<Both>) -> Both {
        result.unwrap_or_else(|error| {
            self.errors.push(error);
            Both::default()
        })
    }

    fn statement(&mut self, statement: &Stmt) -> Both {
        let result = match statement {
            Stmt::Local(local) => self.local(local),
            // A semicolon on its own.
            Stmt::Expr(Expr::Verbatim(tokens), _) if tokens.is_empty() => Ok(Both::default()),
            Stmt::Expr(expression, _) => {
                let Both { host, trace, empty } = self.expression(expression);
                let p = private(Span::call_site());
                let ty = empty.then(|| quote!(: #p::Val<()>));
                Ok(Both::empty(quote!(#host;), quote!(let _ #ty = #trace;)))
            }
            Stmt::Item(item @ (syn::Item::Const(_) | syn::Item::Use(_))) => {
                Ok(Both::empty(quote!(#item), quote!(#item)))
            }
            Stmt::Item(item) => Err(unsupported(
                item,
                "define items other than constants",
                "move it outside",
            )),
            Stmt::Macro(syn::StmtMacro { mac, .. }) => Ok(self.statement(&parse_quote!((#mac);))),
        };
        self.recover(result)
    }

    fn local(&mut self, local: &Local) -> syn::Result<Both> {
        let (pattern, ty) = match &local.pat {
            Pat::Type(typed) => (&*typed.pat, Some(&*typed.ty)),
            pattern => (pattern, None),
        };
        let has_else = local
            .init
            .as_ref()
            .is_some_and(|init| init.diverge.is_some());
        let (name, is_mutable) = match pattern {
            Pat::Wild(_) if !has_else => (None, false),
            Pat::Ident(it) if it.by_ref.is_none() && it.subpat.is_none() && !has_else => (
                Some(&it.ident),
                it.mutability.is_some() || local.init.is_none(),
            ),
            _ => {
                let simpler = self.simple_lets(local)?;
                let (hosts, traces): (TokenStream, TokenStream) = simpler
                    .iter()
                    .map(|it| self.statement(it))
                    .map(|it| (it.host, it.trace))
                    .unzip();
                return Ok(Both::empty(hosts, traces));
            }
        };
        let (t, span, value) = (
            tracer(),
            local.pat.span(),
            local.init.as_ref().map(|it| &*it.expr),
        );
        if let (Some(name), Some(Expr::Closure(closure))) = (name, value.map(bare)) {
            let closure = match ty {
                Some(ty) => Err(unsupported(
                    ty,
                    "give a closure a type",
                    "give one to each parameter",
                )),
                None => self.named_closure(closure),
            };
            self.scope.push((name.unraw(), Meaning::Closure));
            let Both { host, trace, .. } = closure?;
            return Ok(Both::empty(
                quote!(let #pattern = #host;),
                quote!(let #pattern = #trace;),
            ));
        }
        let value = value.map(|value| match (bare(value), ty.and_then(slice_element)) {
            // An array may become a slice here.
            (Expr::Reference(reference), Some(_)) => self.as_slice(&reference.expr),
            (_, Some(_)) => self.argument(value),
            _ => self.expression(value),
        });
        let meaning = if is_mutable {
            Meaning::Mutable
        } else {
            Meaning::Fixed
        };
        self.scope.extend(name.map(|name| (name.unraw(), meaning)));

        let ty = ty.map_or_else(|| Ok(syn::parse_quote_spanned!(span=> _)), erase)?;
        let (host, trace) = value.map_or((quote!(), quote!(#t.nothing())), |it| {
            let host = it.host;
            (quote!(= #host), it.trace)
        });
        let (method, traced) = (
            Ident::new(["bind", "variable"][usize::from(is_mutable)], span),
            traced(&ty),
        );
        Ok(Both::empty(
            quote_spanned!(span=> let #pattern: #ty #host;),
            quote_spanned!(span=> let #pattern = #t.#method::<#traced>(#trace);),
        ))
    }

    pub fn expression(&mut self, expression: &Expr) -> Both {
        let result = self.dispatch(expression);
        self.recover(result)
    }

    /// Writes what an expression has been rewritten as.
    pub fn rewritten(&mut self, simpler: syn::Result<Expr>) -> syn::Result<Both> {
        Ok(self.expression(&simpler?))
    }

    fn dispatch(&mut self, expression: &Expr) -> syn::Result<Both> {
        let refuse = |what, instead| Err(unsupported(expression, what, instead));
        match expression {
            Expr::Group(group) => Ok(self.expression(&group.expr)),
            Expr::Paren(paren) => Ok(self.expression(&paren.expr)),
            Expr::Block(block) if block.label.is_none() => Ok(self.block(&block.block)),
            Expr::Lit(literal) => match literal.lit {
                Lit::Int(_) | Lit::Float(_) | Lit::Bool(_) | Lit::Byte(_) => Ok(constant(literal)),
                _ => refuse("use text", "use numbers, or bytes such as `b'a'`"),
            },
            Expr::Path(path) => match self.meaning(expression) {
                Some(Meaning::Element) => refuse("copy its `&mut`", "write `*` before it"),
                Some(Meaning::Closure) => refuse("pass a closure on", "call it here"),
                Some(Meaning::Constant) => Ok(constant(path)),
                _ => Ok(self.read(expression)),
            },
            Expr::Reference(it) if it.mutability.is_none() => Ok(self.read(&it.expr)),
            Expr::Field(_) | Expr::Index(_) => Ok(self.read(expression)),
            Expr::Assign(assign) => self.assign(&assign.left, &assign.right),
            Expr::Binary(binary) => self.binary(binary),
            Expr::Unary(unary) => Ok(self.unary(unary)),
            Expr::Cast(cast) => self.cast(cast),
            Expr::Call(call) => self.call(call),
            Expr::MethodCall(call) => self.method(call),
            Expr::Macro(call) => self.rewritten(crate::patterns::expand_macro(&call.mac)),
            Expr::Tuple(tuple) if tuple.elems.is_empty() => Ok(Both {
                host: quote!(()),
                ..nothing()
            }),
            Expr::Tuple(tuple) => Ok(self.tuple(tuple)),
            Expr::Array(array) => Ok(self.array(array)),
            Expr::Repeat(array) => Ok(self.repeated(array)),
            Expr::Struct(literal) => Ok(self.structure(literal)),
            Expr::If(branch) => self.branch(branch),
            Expr::Match(it) => {
                let simpler = self.match_as_ifs(&it.expr, &it.arms);
                self.rewritten(simpler)
            }
            Expr::ForLoop(it) => self.for_loop(it),
            Expr::While(it) => Ok(self.repeat(it.label.as_ref(), Some(&it.cond), &it.body)),
            Expr::Loop(it) => Ok(self.repeat(it.label.as_ref(), None, &it.body)),
            Expr::Break(it) if it.expr.is_some() => {
                refuse("give `break` a value", "set a variable, and then `break`")
            }
            Expr::Break(it) => Ok(crate::flow::jump(it, it.label.as_ref(), "exit")),
            Expr::Continue(it) => Ok(crate::flow::jump(it, it.label.as_ref(), "skip")),
            Expr::Return(it) => self.leave(it),

            Expr::Block(_) => refuse(
                "label a block",
                "use `if`, or a marked function with `return`",
            ),
            Expr::Closure(_) => refuse("use a closure here", "name it with `let`, and call that"),
            Expr::Let(_) => refuse(
                "use `let` in this condition",
                "use `match` or a lone `if let`",
            ),
            Expr::Range(_) => refuse("keep a range", "write it where it is used"),
            Expr::Reference(_) | Expr::RawAddr(_) => refuse(
                "lend a variable to be changed",
                "pass its value, and assign the result",
            ),
            Expr::Unsafe(_) => refuse(
                "use `unsafe`",
                "index as usual, and needless checks are left out",
            ),
            _ => refuse(
                "use this kind of expression",
                "compute it outside, and pass it in",
            ),
        }
    }
}

fn nothing() -> Both {
    let t = tracer();
    Both::empty(quote!(), quote!(#t.nothing()))
}

/// A block of statements and a last expression.
fn sequence(statements: Vec<Both>, Both { host, trace, empty }: Both, span: Span) -> Both {
    let hosts = statements.iter().map(|it| &it.host);
    let traces = statements.iter().map(|it| &it.trace);
    Both {
        host: quote_spanned!(span=> { #(#hosts)* #host }),
        trace: quote_spanned!(span=> { #(#traces)* #trace }),
        empty,
    }
}

/// An expression that rustc evaluates, and that reaches the device as its bits.
pub fn constant(expression: impl ToTokens) -> Both {
    let (g, t, span) = (gate(), tracer(), expression.span());
    Both::value(
        quote_spanned!(span=> #g.pass(#expression)),
        quote_spanned!(span=> #t.constant(#expression)),
    )
}
