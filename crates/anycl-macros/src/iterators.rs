//! Rewrites iterators as counted loops, with their closures written out in place.
//!
//! An iterator starts as a length and a formula for element `k`, which most adapters only change.
//! After a `filter`, or where that would skip calls of a closure, they become statements in the loop.

use quote::quote;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{
    Expr, ExprClosure, ExprForLoop, ExprMethodCall, Ident, Label, RangeLimits, ReturnType, Stmt,
    parse_quote, parse_quote_spanned,
};

use crate::body::{Body, Meaning, bare, private};
use crate::patterns::expand_macro;
use crate::places::referent;
use crate::signature::unsupported;

/// The methods that consume an iterator.
pub const CONSUMERS: &str = "sum product count fold any all";
/// The methods that give one.
pub const ADAPTERS: &str = "iter into_iter chunks chunks_exact windows copied cloned rev step_by \
    skip take enumerate zip map filter";

struct Iterator {
    /// What comes before the loop.
    setup: Vec<Stmt>,
    /// The number of rounds, unless there is no end.
    len: Option<Expr>,
    /// The loop's counter, and the element for it.
    counter: Ident,
    element: Expr,
    /// Whether `element` calls a closure.
    has_calls: bool,
    /// Whether one of those closures may change a variable.
    has_effects: bool,
    /// What ends the loop before it computes an element.
    limits: Vec<Stmt>,
    /// What is then done, which may skip the round. `value` names the outcome.
    stages: Vec<Stmt>,
    value: Ident,
    /// The variable that first holds `element`.
    first: Ident,
    /// Whether the elements must come in this order: a stage counts them, or Rust would reverse them
    /// only after calling a closure with effects on those that are cut off.
    is_ordered: bool,
}

impl Body<'_> {
    /// A `for` over anything but a range.
    pub fn for_each(&mut self, it: &ExprForLoop) -> syn::Result<Expr> {
        let (iterator, pattern, body) = (self.iterator(&it.expr)?, &it.pat, &it.body);
        let value = iterator.value.clone();
        Ok(iterator.into_loop(
            it.label.as_ref(),
            parse_quote!(let #pattern = #value; #body;),
        ))
    }

    /// A call of one of [`CONSUMERS`].
    pub fn consume(&mut self, call: &ExprMethodCall) -> syn::Result<Expr> {
        let (mut iterator, total) = (self.iterator(&call.receiver)?, self.temporary(&call.method));
        let (value, span, name) = (
            iterator.value.clone(),
            call.method.span(),
            call.method.to_string(),
        );
        let (p, arguments) = (private(span), Vec::from_iter(&call.args));
        let (start, round): (Expr, Vec<Stmt>) = match (&*name, &arguments[..]) {
            ("sum", []) => (
                parse_quote_spanned!(span=> <_ as #p::ops::Totals>::EMPTY_SUM),
                parse_quote_spanned!(span=> #total = #total.wrapping_add(#value);),
            ),
            ("product", []) => (
                parse_quote_spanned!(span=> <_ as #p::ops::Totals>::EMPTY_PRODUCT),
                parse_quote_spanned!(span=> #total = #total.wrapping_mul(#value);),
            ),
            ("count", []) => (parse_quote!(0usize), parse_quote!(#total += 1;)),
            ("fold", &[start, function]) => {
                let next = self.apply(function, &[&total, &value])?;
                (start.clone(), parse_quote!(#total = #next;))
            }
            ("any" | "all", &[function]) => {
                let (test, is_all) = (self.apply(function, &[&value])?, name == "all");
                let round = parse_quote!(#total = #test; if #total != #is_all { break; });
                (parse_quote!(#is_all), round)
            }
            _ => return Err(wrong_arguments(call)),
        };
        let ty = call.turbofish.iter().filter_map(|it| it.args.first());
        iterator
            .setup
            .push(parse_quote!(let mut #total #(: #ty)* = #start;));
        let whole = iterator.into_loop(None, round);
        let Expr::Block(syn::ExprBlock { block, .. }) = whole else {
            unreachable!("a loop is in a block with its setup");
        };
        let statements = block.stmts;
        Ok(parse_quote!({ #(#statements)* #total }))
    }

    /// `array.map(function)`, which unlike an iterator's `map` computes every element at once.
    pub fn map_array(&mut self, call: &ExprMethodCall) -> syn::Result<Expr> {
        refuse_turbofish(call)?;
        let (array, [function]) = (&call.receiver, &Vec::from_iter(&call.args)[..]) else {
            return Err(wrong_arguments(call));
        };
        let [old, new, k, value] = [(); 4].map(|()| self.temporary(&call.method));
        let result = self.apply(function, &[&value])?;
        Ok(parse_quote_spanned!(call.method.span()=> {
            let #old = *(#array);
            let mut #new = #old.__blank();
            for #k in 0..#old.len() { let #value = #old[#k]; #new[#k] = #result; }
            #new
        }))
    }

    /// Computes a value once, before the loop.
    fn keep(&mut self, setup: &mut Vec<Stmt>, value: Expr) -> Ident {
        let name = self.temporary(&value);
        setup.push(parse_quote!(let #name = #value;));
        name
    }

    fn source(
        &mut self,
        setup: Vec<Stmt>,
        len: Option<Expr>,
        counter: Ident,
        element: Expr,
    ) -> Iterator {
        let first = self.temporary(&element);
        let mut it = Iterator {
            setup,
            len: None,
            counter,
            element,
            has_calls: false,
            has_effects: false,
            limits: Vec::new(),
            stages: Vec::new(),
            value: first.clone(),
            first,
            is_ordered: false,
        };
        self.set_len(&mut it, len);
        it
    }

    fn set_len(&mut self, it: &mut Iterator, len: Option<Expr>) {
        let name = len.map(|len| self.keep(&mut it.setup, len));
        it.len = name.map(|name| parse_quote!(#name));
    }

    /// The elements of a slice or an array, or with a `size` its chunks or windows.
    fn elements(&mut self, sequence: &Expr, size: Option<(&str, &Expr)>) -> Iterator {
        let (mut setup, k, span) = (Vec::new(), self.temporary(sequence), sequence.span());
        let all = match self.meaning(referent(sequence)) {
            Some(Meaning::Constant) => self.keep(&mut setup, parse_quote!(&(#sequence)[..])),
            _ => self.keep(&mut setup, parse_quote_spanned!(span=> *(#sequence))),
        };
        let Some((method, size)) = size else {
            let element = parse_quote_spanned!(span=> #all[#k]);
            return self.source(
                setup,
                Some(parse_quote_spanned!(span=> #all.len())),
                k,
                element,
            );
        };
        let n = self.keep(&mut setup, step(size));
        let (len, element) = match method {
            "chunks" => (
                quote!(#all.len().div_ceil(#n)),
                quote!([#k * #n..][..#n.min(#all.len() - #k * #n)]),
            ),
            "chunks_exact" => (quote!(#all.len() / #n), quote!([#k * #n..][..#n])),
            _ => (
                quote!(#all.len().saturating_sub(#n - 1)),
                quote!([#k..][..#n]),
            ),
        };
        self.source(
            setup,
            Some(parse_quote!(#len)),
            k,
            parse_quote!(&#all #element),
        )
    }

    fn iterator(&mut self, expression: &Expr) -> syn::Result<Iterator> {
        match bare(expression) {
            Expr::Range(range) => {
                let Some(start) = &range.start else {
                    return Err(unsupported(
                        range,
                        "loop over a range with no start",
                        "give it one",
                    ));
                };
                let (mut setup, k, span) = (Vec::new(), self.temporary(range), range.span());
                let a = self.keep(&mut setup, (**start).clone());
                let len = range.end.as_ref().map(|b| match range.limits {
                    RangeLimits::HalfOpen(_) => parse_quote_spanned!(span=> #a.__count(#b)),
                    RangeLimits::Closed(_) => parse_quote_spanned!(span=> #a.__count_inclusive(#b)),
                });
                let element = parse_quote_spanned!(span=> #a.__advance(#k));
                Ok(self.source(setup, len, k, element))
            }
            Expr::MethodCall(call) if !gives_sequence(call) => self.adapt(call),
            // The copies have no `&mut`, so they would lose what is written through the items.
            sequence if self.meaning(sequence) == Some(Meaning::Element) => Err(unsupported(
                sequence,
                "loop over its `&mut`",
                "index it, or read it through `iter`",
            )),
            sequence => Ok(self.elements(sequence, None)),
        }
    }

    fn adapt(&mut self, call: &ExprMethodCall) -> syn::Result<Iterator> {
        let (name, arguments) = (call.method.to_string(), Vec::from_iter(&call.args));
        match (&*name, &arguments[..]) {
            ("iter", []) => return Ok(self.elements(&call.receiver, None)),
            ("chunks" | "chunks_exact" | "windows", [size]) => {
                return Ok(self.elements(&call.receiver, Some((&name, size))));
            }
            _ if crate::calls::find(ADAPTERS, &name).is_none() => {
                let instead = match &*name {
                    "iter_mut" => "write a `for` loop that indexes",
                    _ => "write a `for` loop, with `if` and `break`",
                };
                return Err(unsupported(
                    &call.method,
                    &format!("use the method `{name}`"),
                    instead,
                ));
            }
            _ => {}
        }
        refuse_turbofish(call)?;
        let mut it = self.iterator(&call.receiver)?;
        let (len, value, k) = (
            it.len.clone(),
            it.value.clone(),
            self.temporary(&call.method),
        );
        // Whether round `k` gives element `k`, and whether rounds can be left out unseen.
        let is_direct = it.stages.is_empty();
        let can_jump = is_direct && !it.has_calls;
        match (&*name, &arguments[..]) {
            ("into_iter" | "copied" | "cloned", []) => {}
            ("rev", []) => match len.filter(|_| !it.is_ordered) {
                Some(len) => it.reindex(&k, parse_quote!(#len - 1 - #k)),
                None => {
                    let instead = "put `rev` before `map` and `filter`, on a range with an end";
                    return Err(unsupported(&call.method, "reverse this iterator", instead));
                }
            },
            ("map", [function]) => {
                let result = self.apply(function, &[&value])?;
                self.then(&mut it, result);
                it.has_calls = true;
                it.has_effects |= self.uses(function).has_state;
            }
            ("filter", [function]) => {
                let test = self.apply(function, &[&value])?;
                it.stages.push(parse_quote!(if !(#test) { continue; }));
            }
            ("enumerate", []) => {
                let position = self.position(&mut it, is_direct);
                self.then(&mut it, parse_quote!((#position, #value)));
            }
            ("step_by", [size]) => {
                let n = self.keep(&mut it.setup, step(size));
                if can_jump {
                    self.set_len(&mut it, len.map(|len| parse_quote!(#len.div_ceil(#n))));
                    it.reindex(&k, parse_quote!(#k * #n));
                } else {
                    let position = self.position(&mut it, false);
                    it.stages
                        .push(parse_quote!(if #position % #n != 0 { continue; }));
                }
            }
            ("skip", &[count]) => {
                let n = self.keep(&mut it.setup, count.clone());
                if can_jump {
                    self.set_len(
                        &mut it,
                        len.map(|len| parse_quote!(#len.saturating_sub(#n))),
                    );
                    it.reindex(&k, parse_quote!(#k + #n));
                } else {
                    let position = self.position(&mut it, false);
                    it.stages
                        .push(parse_quote!(if #position < #n { continue; }));
                }
            }
            ("take", &[count]) => {
                let n = self.keep(&mut it.setup, count.clone());
                self.limit(&mut it, Some(parse_quote!(#n)));
            }
            ("zip", [other]) => {
                let Iterator {
                    setup,
                    len,
                    counter,
                    element,
                    stages,
                    has_calls,
                    has_effects,
                    ..
                } = self.iterator(other)?;
                if !stages.is_empty() {
                    let instead = "make it the first of the two, or test both in the loop";
                    return Err(unsupported(
                        other,
                        "zip with an iterator that drops elements",
                        instead,
                    ));
                }
                it.setup.extend(setup);
                it.has_calls |= has_calls;
                it.has_effects |= has_effects;
                let position = self.limit(&mut it, len);
                self.then(
                    &mut it,
                    parse_quote!((#value, { let #counter = #position; #element })),
                );
            }
            _ => return Err(wrong_arguments(call)),
        }
        Ok(it)
    }

    /// Replaces each element by an expression of it.
    fn then(&mut self, it: &mut Iterator, new: Expr) {
        let (name, old, element) = (self.temporary(&new), &it.value, &it.element);
        if it.stages.is_empty() {
            it.element = parse_quote!({ let #old = #element; #new });
            it.first = name.clone();
        } else {
            it.stages.push(parse_quote!(let #name = #new;));
        }
        it.value = name;
    }

    /// A variable for the number of elements that came this far before the present one.
    fn position(&mut self, it: &mut Iterator, is_direct: bool) -> Ident {
        if is_direct {
            it.counter.clone()
        } else {
            self.count(it)[0].clone()
        }
    }

    /// The same by counting, and the variable that holds the count between rounds.
    fn count(&mut self, it: &mut Iterator) -> [Ident; 2] {
        let [position, count] = [(); 2].map(|()| self.temporary(&it.value));
        it.setup.push(parse_quote!(let mut #count = 0usize;));
        it.stages.extend([
            parse_quote!(let #position = #count;),
            parse_quote!(#count += 1;),
        ]);
        it.is_ordered = true;
        [position, count]
    }

    /// Ends the iterator after at most so many elements, and gives their position.
    fn limit(&mut self, it: &mut Iterator, most: Option<Expr>) -> Ident {
        if it.stages.is_empty() {
            let len = match (it.len.take(), most) {
                (Some(a), Some(b)) => Some(parse_quote!(#a.min(#b))),
                (a, b) => a.or(b),
            };
            self.set_len(it, len);
            it.is_ordered |= it.has_effects;
            return it.counter.clone();
        }
        let [position, count] = self.count(it);
        it.limits
            .extend(most.map(|most| parse_quote!(if #count >= #most { break; })));
        position
    }

    /// A call of a closure or a function. A closure is written out in place.
    fn apply(&mut self, function: &Expr, arguments: &[&Ident]) -> syn::Result<Expr> {
        let Expr::Closure(closure) = referent(function) else {
            let function = referent(function);
            return Ok(parse_quote_spanned!(function.span()=> #function(#(#arguments),*)));
        };
        self.check_closure(closure)?;
        let (patterns, body, result) = (
            closure.inputs.iter(),
            &closure.body,
            self.temporary(closure),
        );
        Ok(match &closure.output {
            ReturnType::Default => parse_quote!({ #(let #patterns = #arguments;)* (#body) }),
            ReturnType::Type(_, ty) => {
                parse_quote!({ #(let #patterns = #arguments;)* let #result: #ty = #body; #result })
            }
        })
    }

    /// Refuses a closure that would mean something else if it were written out at each call.
    pub fn check_closure(&self, closure: &ExprClosure) -> syn::Result<()> {
        let uses = self.uses(&closure.body);
        match (
            uses.leave,
            uses.variable.filter(|_| closure.capture.is_some()),
        ) {
            (Some(it), _) => Err(unsupported(
                it,
                "return from a closure",
                "use `if` and `else`",
            )),
            (_, Some(it)) => Err(unsupported(
                it,
                "move a `mut` variable into a closure",
                "remove `move`",
            )),
            _ => Ok(()),
        }
    }

    fn uses(&self, expression: &Expr) -> Uses<'_> {
        let mut uses = Uses {
            body: self,
            leave: None,
            variable: None,
            has_state: false,
        };
        uses.visit_expr_mut(&mut expression.clone());
        uses
    }
}

impl Iterator {
    /// Makes round `counter` do what round `old` did.
    fn reindex(&mut self, counter: &Ident, old: Expr) {
        let (before, element) = (
            std::mem::replace(&mut self.counter, counter.clone()),
            &self.element,
        );
        self.element = parse_quote!({ let #before = #old; #element });
    }

    fn into_loop(self, label: Option<&Label>, round: Vec<Stmt>) -> Expr {
        let Self {
            setup,
            counter,
            element,
            limits,
            stages,
            first,
            ..
        } = self;
        let len = self
            .len
            .unwrap_or_else(|| parse_quote!(::core::primitive::usize::MAX));
        parse_quote!({
            #(#setup)*
            #label for #counter in 0..#len { #(#limits)* let #first = #element; #(#stages)* #(#round)* }
            ;
        })
    }
}

/// A step or a size, which must not be 0.
fn step(size: &Expr) -> Expr {
    parse_quote_spanned!(size.span()=> ::core::primitive::usize::__step(#size))
}

fn wrong_arguments(call: &ExprMethodCall) -> syn::Error {
    let what = format!("call `{}` with these arguments", call.method);
    unsupported(&call.method, &what, "pass those that `Iterator` takes")
}

/// The rewritten loop has no place for these types, and other types might be inferred without them.
fn refuse_turbofish(call: &ExprMethodCall) -> syn::Result<()> {
    let what = format!("give types to `{}`", call.method);
    (call.turbofish.as_ref()).map_or(Ok(()), |types| {
        Err(unsupported(types, &what, "put them on the closure"))
    })
}

/// Whether a method may give an array or a slice. No variable holds an iterator, so a `map` that
/// follows neither a range nor an iterator's method is that of an array.
pub fn gives_sequence(call: &ExprMethodCall) -> bool {
    match bare(&call.receiver) {
        _ if call.method == "as_slice" || call.method == "fold" => true,
        Expr::Range(_) => false,
        Expr::MethodCall(before) if !gives_sequence(before) => false,
        _ => call.method == "map" || call.method == "clone",
    }
}

/// What the body of a closure uses.
struct Uses<'a> {
    body: &'a Body<'a>,
    /// Its first `return`, and the first outer variable in it that can change.
    leave: Option<Expr>,
    variable: Option<Expr>,
    /// Whether it has such a variable, or another closure, which may have one.
    has_state: bool,
}

impl VisitMut for Uses<'_> {
    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        match self.body.meaning(expression) {
            Some(Meaning::Mutable | Meaning::Element) => {
                self.variable.get_or_insert(expression.clone());
                self.has_state = true;
            }
            Some(Meaning::Closure) => self.has_state = true,
            _ if matches!(expression, Expr::Return(_)) => {
                self.leave.get_or_insert(expression.clone());
            }
            _ => visit_mut::visit_expr_mut(self, expression),
        }
    }

    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        if let Ok(mut expansion) = expand_macro(call) {
            self.visit_expr_mut(&mut expansion);
        }
    }
}
