//! Writes the two copies of calls.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, ExprCall, ExprMethodCall, ExprPath, PathArguments, RangeLimits, parse_quote};

use crate::body::{Body, Both, Meaning, bare, constant, gate, private, tracer};
use crate::iterators::{ADAPTERS, CONSUMERS, gives_sequence};
use crate::operators::{literal_within, operation};
use crate::signature::unsupported;

/// The methods, each of which is the row of that name in `anycl-map`'s table of operations.
const METHODS: &str = "min max clamp abs signum rem_euclid \
    pow div_euclid div_ceil wrapping_neg saturating_add saturating_sub abs_diff count_ones \
    leading_zeros trailing_zeros rotate_left rotate_right \
    floor ceil round round_ties_even trunc fract copysign mul_add recip sqrt cbrt hypot powf powi \
    exp exp2 exp_m1 ln log log2 log10 ln_1p sin cos tan asin acos atan atan2 sinh cosh tanh \
    to_degrees to_radians is_nan is_finite is_infinite is_sign_negative is_sign_positive to_bits \
    to_f32 to_f64 erf rsqrt conj inv norm_sqr norm arg scale unscale";
/// The methods that Rust's own floats lack.
const ONLY_OF_REAL: &str = "erf rsqrt";
/// The rows that only rewritten iterators use, with `__` in front.
const INTERNAL: &str = "count count_inclusive advance step";
/// The rows of operators that are also methods, with `wrapping_` in front.
const WRAPPING: &str = "add sub mul shl shr";
/// The rows that are associated functions.
const CONSTRUCTORS: &str = "from from_bits from_f32 from_f64";
pub const NUMBERS: &str = "i8 u8 i16 u16 i32 u32 i64 u64 isize usize f16 bf16 f32 f64";

pub fn find(list: &'static str, name: &str) -> Option<&'static str> {
    list.split_whitespace().find(|item| *item == name)
}

/// The row of a method.
fn row(method: &str) -> Option<&'static str> {
    (find(METHODS, method))
        .or_else(|| find(WRAPPING, method.strip_prefix("wrapping_")?))
        .or_else(|| find(INTERNAL, method.strip_prefix("__")?))
}

/// The type and the function of a path such as `f32::max`, `<f32>::max` or `T::from_f32`. A path
/// through a trait has no type. Marked functions are in modules, whose names are in lower case.
fn associated(function: &ExprPath) -> Option<(Option<TokenStream>, String)> {
    let mut owner = function.path.clone();
    let name = owner.segments.pop()?.into_value().ident.to_string();
    owner.segments.pop_punct();
    if let Some(qself) = &function.qself {
        return Some((Some(qself.ty.to_token_stream()), name));
    }
    let last = owner.segments.last()?.ident.to_string();
    let is_type = last.starts_with(char::is_uppercase)
        || find(NUMBERS, &last).or(find(CONSTRUCTORS, &name)).is_some();
    // Any other `Real` may be the user's own alias.
    let is_trait = matches!(
        (&*last, &*name),
        ("From", "from") | ("Real", "erf" | "rsqrt")
    );
    is_type.then(|| ((!is_trait).then(|| owner.to_token_stream()), name))
}

/// What to write in place of a method that kernels lack.
fn instead_of(method: &str) -> &'static str {
    match method {
        "min" | "max" | "min_by" | "max_by" | "reduce" => {
            "use `fold`, as in `fold(f32::MIN, f32::max)`"
        }
        "get" | "first" | "last" | "get_unchecked" => {
            "index with `x[i]`, after a test of `x.len()`"
        }
        "unwrap" | "unwrap_or" | "expect" => "use `if` or `fold` in place of an `Option`",
        "for_each" | "find" | "position" | "collect" | "iter_mut" | "swap" | "fill" => {
            "write a `for` loop that indexes"
        }
        _ if method.starts_with("checked_") => "test the operands with `if`",
        _ if find(ADAPTERS, method).is_some() => {
            "end the chain here with `sum` or `fold`, or use it in `for`"
        }
        _ => "write it as a function marked `#[kernel]`",
    }
}

impl Body<'_> {
    pub fn method(&mut self, call: &ExprMethodCall) -> syn::Result<Both> {
        let (name, span, t) = (call.method.to_string(), call.method.span(), tracer());
        let (receiver, arguments) = (&*call.receiver, Vec::from_iter(&call.args));
        let [a, b] = [(); 2].map(|()| self.temporary(call.method.clone()));
        let simpler = match (&*name, bare(receiver), &arguments[..]) {
            ("len" | "is_empty", ..) if self.meaning(receiver) == Some(Meaning::Constant) => {
                return Ok(constant(call));
            }
            ("len", Expr::Range(_), []) => parse_quote!(#receiver.count()),
            ("len", _, []) => {
                let Both { host, trace, .. } = self.sequence(receiver, false);
                let trace = quote_spanned!(span=> #t.len(#trace));
                return Ok(Both::value(quote_spanned!(span=> (#host).len()), trace));
            }
            ("is_empty", _, []) => parse_quote!(#receiver.len() == 0),
            ("as_slice", _, []) => return Ok(self.as_slice(receiver)),
            ("map", ..) if gives_sequence(call) => self.map_array(call)?,
            ("__blank", _, []) => {
                let (p, Both { host, trace, .. }) = (private(span), self.read(receiver));
                let trace = quote_spanned!(span=> #t.blank(#trace));
                return Ok(Both::value(
                    quote_spanned!(span=> #p::ops::blank(#host)),
                    trace,
                ));
            }
            ("clone", _, []) => return Ok(self.read(receiver)),
            ("into", _, []) => return Ok(operation("from", None, span, vec![self.read(receiver)])),
            ("sin_cos", _, []) => parse_quote!({ let #a = *#receiver; (#a.sin(), #a.cos()) }),
            ("contains", Expr::Range(range), [value]) => match (&range.start, &range.end) {
                (Some(start), Some(end)) => {
                    let (c, is_closed) = (
                        self.temporary(value),
                        matches!(range.limits, RangeLimits::Closed(_)),
                    );
                    let below = if is_closed { quote!(<=) } else { quote!(<) };
                    parse_quote!({ let #a = #start; let #b = #end; let #c = #value; (#a <= #c) & (#c #below #b) })
                }
                _ => {
                    return Err(unsupported(
                        range,
                        "test an open range",
                        "compare with its one end",
                    ));
                }
            },
            _ if find(CONSUMERS, &name).is_some() => self.consume(call)?,
            _ => {
                // An iterator's own `min` and `max` give an `Option`.
                let is_of_iterator = arguments.is_empty() && find("min max", &name).is_some();
                let Some(row) = row(&name).filter(|_| !is_of_iterator) else {
                    let culprit = first_lacking(call);
                    let what = format!("use the method `{culprit}` here");
                    return Err(unsupported(
                        culprit,
                        &what,
                        instead_of(&culprit.to_string()),
                    ));
                };
                let mut operands = vec![self.read(receiver)];
                operands.extend(arguments.iter().map(|one| self.expression(one)));
                self.needs_real |= find(ONLY_OF_REAL, row).is_some();
                return Ok(operation(row, None, span, operands));
            }
        };
        Ok(self.expression(&simpler))
    }

    /// A call of a function that belongs to a type.
    fn call_in_type(
        &mut self,
        call: &ExprCall,
        ty: Option<TokenStream>,
        name: &str,
    ) -> syn::Result<Both> {
        let (function, span, arguments) =
            (&call.func, call.func.span(), Vec::from_iter(&call.args));
        let is_known = |one| {
            literal_within(one).is_some_and(|it| !it.1)
                || self.meaning(one) == Some(Meaning::Constant)
        };
        match (name, &arguments[..]) {
            ("zero" | "one" | "i", []) => return Ok(constant(call)),
            // The device then needs no f64.
            ("from_f64", [one]) if is_known(one) => return Ok(constant(call)),
            ("new" | "from_polar", [_, _]) => {}
            _ if find(CONSTRUCTORS, name).or(row(name)).is_some() => {}
            _ => {
                let instead = "write a struct literal, or a free function marked `#[kernel]`";
                return Err(unsupported(
                    function,
                    "call this function of a type",
                    instead,
                ));
            }
        }
        self.needs_real |= find(ONLY_OF_REAL, name).is_some();
        let operands = arguments.iter().map(|one| self.expression(one)).collect();
        if let "new" | "from_polar" = name {
            // `Complex` may lack its parameter, which only a path in an expression can leave out.
            let (p, Both { host, trace, .. }) =
                (private(span), operation(name, None, span, operands));
            return Ok(Both::value(
                quote_spanned!(span=> #p::ops::made_by(#function, #host)),
                quote_spanned!(span=> #p::ops::traced_by(#function, #trace)),
            ));
        }
        Ok(operation(row(name).unwrap_or(name), ty, span, operands))
    }

    pub fn call(&mut self, call: &ExprCall) -> syn::Result<Both> {
        let Expr::Path(function) = bare(&call.func) else {
            return Err(unsupported(
                &call.func,
                "call this",
                "name it with `let`, or mark a function",
            ));
        };
        if let Some((ty, name)) = associated(function) {
            return self.call_in_type(call, ty, &name);
        }
        let (mut path, span) = (function.path.clone(), function.span());
        let names = Vec::from_iter(path.segments.iter().map(|it| it.ident.to_string()));
        match Vec::from_iter(names.iter().map(String::as_str))[..] {
            ["std" | "core", "cmp", name @ ("min" | "max")]
                if path.segments[2].arguments.is_none() =>
            {
                return self.call_in_type(call, None, name);
            }
            ["std" | "core", "array" | "cmp" | "iter" | "mem", _] => {
                let instead = "write it out with loops and assignments";
                return Err(unsupported(function, "call this function", instead));
            }
            _ => {}
        }
        let is_closure = self.meaning(&call.func) == Some(Meaning::Closure);
        if path.is_ident(&self.signature.name) && !is_closure {
            return Err(unsupported(call, "call itself", "write a loop"));
        }
        if ["Some", "Ok", "Err"].iter().any(|name| path.is_ident(name)) {
            return Err(unsupported(
                call,
                "use `Option` or `Result`",
                "use a tuple with a `bool`",
            ));
        }
        let (hosts, traces): (Vec<_>, Vec<_>) = (call.args.iter())
            // A closure's parameters may have no types yet, which leaves nothing to convert to.
            .map(|one| {
                if is_closure {
                    self.expression(one)
                } else {
                    self.argument(one)
                }
            })
            .map(|one| (one.host, one.trace))
            .unzip();
        if is_closure {
            let trace = quote_spanned!(span=> #path(#(#traces),*));
            return Ok(Both::value(
                quote_spanned!(span=> #path(#(#hosts),*)?),
                trace,
            ));
        }
        let last = path.segments.last_mut().expect("a path has a segment");
        let generics = std::mem::replace(&mut last.arguments, PathArguments::None);
        let (g, t) = (gate(), tracer());
        self.callees.push(path.clone());
        Ok(Both::value(
            quote_spanned!(span=> #g.pass(#path::__host #generics(#(#hosts),*)?)),
            quote_spanned!(span=> #path::__trace #generics(#t, #(#traces),*)),
        ))
    }
}

/// The method of a chain that makes the `Option` which a later one unwraps, or else the last.
fn first_lacking(call: &ExprMethodCall) -> &syn::Ident {
    let unwraps = find("unwrap unwrap_or expect copied", &call.method.to_string()).is_some();
    match bare(&call.receiver) {
        Expr::MethodCall(before) if unwraps => first_lacking(before),
        _ => &call.method,
    }
}
