//! Rewrites patterns as tests and plain `let`s, and `match` as `if`.

use syn::parse::ParseStream;
use syn::spanned::Spanned;
use syn::{
    Arm, Expr, Ident, Local, Pat, RangeLimits, Stmt, Token, parse_quote, parse_quote_spanned,
};

use crate::body::{Body, Meaning};
use crate::signature::unsupported;

/// What a pattern asks of a value, and the variables that it binds.
#[derive(Default)]
struct Parts {
    tests: Vec<Expr>,
    lets: Vec<Stmt>,
}

impl Parts {
    fn test(&self) -> Expr {
        match &self.tests[..] {
            [] => parse_quote!(true),
            tests => parse_quote!(#((#tests))&&*),
        }
    }
}

impl Body<'_> {
    /// A `let` with any pattern, as those that each bind one name.
    pub fn simple_lets(&mut self, local: &Local) -> syn::Result<Vec<Stmt>> {
        let Some(init) = &local.init else {
            return Err(unsupported(
                &local.pat,
                "declare a pattern with no value",
                "declare each name",
            ));
        };
        let (held, value, mut parts) = (self.temporary(&local.pat), &init.expr, Parts::default());
        let (pattern, ty) = match &local.pat {
            Pat::Type(typed) => (&*typed.pat, vec![&typed.ty]),
            pattern => (pattern, Vec::new()),
        };
        let mut all = vec![parse_quote!(let #held #(: #ty)* = #value;)];
        self.destructure(
            pattern,
            &parse_quote!(#held),
            init.diverge.is_some(),
            &mut parts,
        )?;
        if let Some((_, otherwise)) = &init.diverge {
            let test = parts.test();
            all.push(parse_quote!(if !(#test) { #otherwise; }));
        }
        all.extend(parts.lets);
        Ok(all)
    }

    pub fn match_as_ifs(&mut self, value: &Expr, arms: &[Arm]) -> syn::Result<Expr> {
        let (held, mut cases) = (self.temporary(value), Vec::new());
        for arm in arms {
            let mut alternatives = Vec::new();
            for pattern in alternatives_of(&arm.pat) {
                let mut parts = Parts::default();
                self.destructure(pattern, &parse_quote!(#held), true, &mut parts)?;
                alternatives.push(parts);
            }
            // Alternatives that bind names each get a copy of the arm.
            if alternatives.iter().all(|parts| parts.lets.is_empty()) {
                alternatives = vec![Parts {
                    tests: vec![any_of(&alternatives)],
                    lets: Vec::new(),
                }];
            }
            for mut parts in alternatives {
                let (lets, body) = (&parts.lets, &arm.body);
                (parts.tests).extend(
                    arm.guard
                        .iter()
                        .map(|(_, it)| parse_quote!({ #(#lets)* (#it) })),
                );
                let block: Expr = parse_quote!({ #(#lets)* (#body) });
                cases.push((parts.test(), block));
            }
        }
        // rustc has checked that some arm matches, so the last test only helps to infer types.
        let Some((test, last)) = cases.pop() else {
            return Err(unsupported(value, "match with no arms", "add one"));
        };
        let (tests, blocks): (Vec<_>, Vec<_>) = cases.into_iter().unzip();
        Ok(
            parse_quote!({ let #held = #value; #(if #tests #blocks else)* { let _ = #test; #last } }),
        )
    }

    /// A name in a pattern that may fail is a constant if it looks like one. If that is wrong, the
    /// copies do not compile: they either use a name that nothing binds, or `let` a constant.
    fn is_constant(&self, name: &Ident) -> bool {
        name.to_string().starts_with(char::is_uppercase)
            && self.meaning_of(name) == Meaning::Constant
    }

    fn destructure(
        &self,
        pattern: &Pat,
        value: &Expr,
        may_fail: bool,
        parts: &mut Parts,
    ) -> syn::Result<()> {
        let mut inner = |pattern, value: Expr| self.destructure(pattern, &value, may_fail, parts);
        match pattern {
            Pat::Wild(_) | Pat::Rest(_) => {}
            Pat::Paren(it) => inner(&it.pat, value.clone())?,
            Pat::Reference(it) => inner(&it.pat, value.clone())?,
            Pat::Ident(it) if it.by_ref.is_some() && it.mutability.is_some() => {
                return Err(unsupported(
                    pattern,
                    "bind by `ref mut`",
                    "assign to the field itself",
                ));
            }
            Pat::Ident(it) if may_fail && it.subpat.is_none() && self.is_constant(&it.ident) => {
                parts
                    .tests
                    .push(parse_quote_spanned!(it.span()=> #value == #it));
            }
            Pat::Ident(it) => {
                if let Some((_, subpattern)) = &it.subpat {
                    if let Pat::Rest(_) = **subpattern {
                        return Err(unsupported(
                            pattern,
                            "bind the rest",
                            "take a sub-slice such as `&x[1..]`",
                        ));
                    }
                    inner(subpattern, value.clone())?;
                }
                let (mutability, name) = (it.mutability, &it.ident);
                parts
                    .lets
                    .push(parse_quote!(let #mutability #name = #value;));
            }
            Pat::Lit(_) | Pat::Path(_) => parts
                .tests
                .push(parse_quote_spanned!(pattern.span()=> #value == #pattern)),
            Pat::Range(range) => {
                parts.tests.extend(
                    range
                        .start
                        .iter()
                        .map(|start| parse_quote!(#value >= #start)),
                );
                parts
                    .tests
                    .extend(range.end.iter().map(|end| match range.limits {
                        RangeLimits::HalfOpen(_) => parse_quote!(#value < #end),
                        RangeLimits::Closed(_) => parse_quote!(#value <= #end),
                    }));
            }
            Pat::Tuple(syn::PatTuple { elems, .. })
            | Pat::TupleStruct(syn::PatTupleStruct { elems, .. }) => {
                if let Some(rest) = elems
                    .iter()
                    .rev()
                    .skip(1)
                    .find(|it| matches!(it, Pat::Rest(_)))
                {
                    return Err(unsupported(
                        rest,
                        "skip fields before the last",
                        "write `_` for each",
                    ));
                }
                for (part, at) in elems.iter().zip((0..).map(syn::Index::from)) {
                    inner(part, parse_quote!(#value.#at))?;
                }
            }
            Pat::Struct(it) => {
                for syn::FieldPat { member, pat, .. } in &it.fields {
                    inner(pat, parse_quote!(#value.#member))?;
                }
            }
            Pat::Slice(it) => {
                let (all, rest) = (
                    it.elems.len(),
                    it.elems.iter().position(|it| matches!(it, Pat::Rest(_))),
                );
                parts.tests.push(match rest {
                    Some(_) => parse_quote!(#value.len() >= #all - 1),
                    None => parse_quote!(#value.len() == #all),
                });
                for (at, part) in it.elems.iter().enumerate() {
                    let element = match rest.is_some_and(|rest| at > rest) {
                        true => parse_quote!(#value[#value.len() - (#all - #at)]),
                        false => parse_quote!(#value[#at]),
                    };
                    self.destructure(part, &element, may_fail, parts)?;
                }
            }
            Pat::Or(it) => {
                let mut all = Vec::from_iter(it.cases.iter().map(|_| Parts::default()));
                for (case, parts) in it.cases.iter().zip(&mut all) {
                    self.destructure(case, value, true, parts)?;
                }
                if all.iter().any(|parts| !parts.lets.is_empty()) {
                    let instead = "put the `|` between whole patterns of a `match`";
                    return Err(unsupported(
                        pattern,
                        "bind names in these alternatives",
                        instead,
                    ));
                }
                parts.tests.push(any_of(&all));
            }
            _ => {
                let message = "a kernel cannot use this pattern: use literals, ranges and names";
                return Err(syn::Error::new(pattern.span(), message));
            }
        }
        Ok(())
    }
}

/// Writes `matches!`, the one macro that a kernel may use, as a `match`.
pub fn expand_macro(call: &syn::Macro) -> syn::Result<Expr> {
    if call
        .path
        .segments
        .last()
        .is_none_or(|name| name.ident != "matches")
    {
        let instead = "write the code out, and check or print outside the kernel";
        return Err(unsupported(
            call,
            "use macros other than `matches!`",
            instead,
        ));
    }
    call.parse_body_with(|input: ParseStream<'_>| {
        let (value, _): (Expr, Token![,]) = (input.parse()?, input.parse()?);
        let pattern = Pat::parse_multi_with_leading_vert(input)?;
        let guard = input
            .parse::<Option<Token![if]>>()?
            .map(|_| input.parse::<Expr>());
        let guard = guard.transpose()?.into_iter();
        input.parse::<Option<Token![,]>>()?;
        let value = quote::quote_spanned!(value.span()=> (#value));
        Ok(parse_quote!(match #value { #pattern #(if #guard)* => true, _ => false }))
    })
}

fn alternatives_of(pattern: &Pat) -> Vec<&Pat> {
    match pattern {
        Pat::Or(all) => all.cases.iter().collect(),
        one => vec![one],
    }
}

fn any_of(alternatives: &[Parts]) -> Expr {
    let tests = alternatives.iter().map(Parts::test);
    parse_quote!(#((#tests))||*)
}
