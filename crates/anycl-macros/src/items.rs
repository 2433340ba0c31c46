//! The items that a marked function becomes.
//!
//! The function keeps its name. An empty enum of the same name holds the rest: `use` brings both
//! into scope, and unlike a module, an `impl` sees the names that the function sees.
//!
//! rustc checks the function as it was written, then the traced copy, and then all else. A gate
//! before each of the later two keeps it quiet once an earlier one has failed.

use std::collections::HashSet;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{
    Attribute, FnArg, GenericParam, Generics, Ident, ItemFn, Meta, Pat, Type, TypeParamBound,
    WherePredicate, parse_quote,
};

use crate::body::{Body, Both, gate, private, tracer};
use crate::calls::{NUMBERS, find};
use crate::signature::{Parameter, Signature, bare, slice_element, traced};

/// Bounds that `f32` is known to meet.
const BOUNDS_OF_F32: &str =
    "Real Element Field Number Primitive KernelValue Copy Clone Default PartialEq PartialOrd";

pub fn generate(
    function: &ItemFn,
    signature: &Signature,
    mut errors: Vec<syn::Error>,
) -> TokenStream {
    let (p, g, t) = (private(Span::call_site()), gate(), tracer());
    let Signature {
        name,
        result,
        parameters,
        ..
    } = signature;
    let (visibility, generics) = (&function.vis, &function.sig.generics);
    let (bounds, turbofish) = (&generics.where_clause, turbofish(generics));
    let names = Vec::from_iter(parameters.iter().map(|one| &one.name));
    let types = Vec::from_iter(parameters.iter().map(|one| &one.ty));
    let (traced_types, traced_result) = (types.iter().copied().map(traced), traced(result));
    let declarations = types.iter().map(|ty| {
        let traced = traced(ty);
        quote_spanned!(ty.span()=> #t.parameter::<#traced>())
    });
    let [after_original, after_trace] =
        ["__original", "__definition"].map(|it| open_gate(function, it));

    let mut body = Body::new(signature);
    let Both { host, trace, .. } = body.function(&function.block);
    errors.append(&mut body.errors);
    // A rewritten expression may be there twice, and so may its error.
    let mut seen = HashSet::new();
    errors.retain(|error| seen.insert((error.to_string(), format!("{:?}", error.span()))));
    let (ordinary, original, [host, call, definition], callees) = match errors.is_empty() {
        true => (
            ordinary(function, signature, &after_trace),
            original(function, signature, body.needs_real),
            [
                quote!(#after_trace #(let #names = #g.pass(#names);)* ::core::result::Result::Ok(#g.pass(#host))),
                quote!(#after_trace #g.pass(#t).call(Self::__definition #turbofish(), &[#(#names.untyped()),*])),
                quote!(|#t| { #after_original let #t = #g.pass(#t); #(let #names = #declarations;)* #trace }),
            ],
            body.callees,
        ),
        // The function stays as it is, and stubs keep rustc from adding errors at its callers.
        false => {
            let stubs = [(); 3].map(|()| quote!(loop {}));
            (
                quote!(#[allow(dead_code)] #function),
                quote!(),
                stubs,
                Vec::new(),
            )
        }
    };
    let with = match signature.bound() {
        Some(bound) => with(
            function,
            signature,
            bound,
            errors.is_empty().then_some(&after_trace),
        ),
        None => refusing_with(function, errors.is_empty()),
    };
    let errors = errors.into_iter().map(syn::Error::into_compile_error);

    let allowed = lints(function, &["allow"]);
    let about = format!("The kernel that [`{0}`](fn@{0}) is.", name.unraw());
    let hidden = function.attrs.iter().filter(|attribute| {
        let is_doc = attribute.path().is_ident("doc");
        is_doc && attribute.meta.require_list().is_ok()
    });
    let callees = callees
        .iter()
        .map(|path| quote_spanned!(path.span()=> #path::__NO_RECURSION;));
    let no_recursion =
        quote_spanned!(name.span()=> #visibility const __NO_RECURSION: () = { #(#callees)* };);
    quote! {
        #(#errors)*
        #ordinary

        #[doc = #about]
        #(#hidden)*
        #[allow(dead_code, non_camel_case_types, clippy::all, clippy::pedantic)]
        #visibility enum #name {}

        #[allow(dead_code, clippy::all, clippy::pedantic)]
        impl #name {
            #original
        }

        #[allow(unused, non_snake_case, clippy::all, clippy::pedantic, clippy::nursery)]
        #(#[#allowed])*
        impl #name {
            #with

            // OpenCL has no recursion. It makes a cycle of these, which rustc refuses.
            #[doc(hidden)]
            #no_recursion

            #[doc(hidden)]
            #[inline]
            #visibility fn __host #generics (#(#names: #types),*)
                -> ::core::result::Result<#result, #p::Fault> #bounds
            {
                #host
            }

            #[doc(hidden)]
            #visibility fn __trace #generics (#t: &#p::Tracer, #(#names: #p::Val<#traced_types>),*)
                -> #p::Val<#traced_result> #bounds
            {
                #call
            }

            const fn __definition #generics () -> fn(&#p::Tracer) -> #p::Val<#traced_result> #bounds {
                #definition
            }
        }

        const _: () = #name::__NO_RECURSION;
    }
}

/// Passes a function's generic parameters on.
fn turbofish(generics: &Generics) -> TokenStream {
    let (_, arguments, _) = generics.split_for_impl();
    let turbofish = arguments.as_turbofish();
    quote!(#turbofish)
}

/// Binds the gate that opens if the `const fn` called `earlier` compiles.
fn open_gate(function: &ItemFn, earlier: &str) -> TokenStream {
    let (p, g, name) = (private(Span::call_site()), gate(), &function.sig.ident);
    let earlier = Ident::new(earlier, Span::call_site());
    let check = example_arguments(&function.sig.generics)
        .map(|all| quote!(#name::#earlier::<#(#all),*>();));
    quote!(let #g = <[(); { #check 0 }] as #p::Gate>::OPEN;)
}

/// Generic arguments that are sure to meet their bounds. A constant cannot use the real ones.
fn example_arguments(generics: &Generics) -> Option<Vec<TokenStream>> {
    let is_met = |bound: &TypeParamBound| match bound {
        TypeParamBound::Trait(it) => it.path.segments.last().is_some_and(|name| {
            name.arguments.is_none() && find(BOUNDS_OF_F32, &name.ident.to_string()).is_some()
        }),
        _ => true,
    };
    let holds = |it: &_| matches!(it, WherePredicate::Type(it) if it.bounds.iter().all(is_met));
    if !generics
        .where_clause
        .iter()
        .flat_map(|it| &it.predicates)
        .all(holds)
    {
        return None;
    }
    let example = |parameter: &GenericParam| match parameter {
        GenericParam::Type(it) => it
            .bounds
            .iter()
            .all(is_met)
            .then(|| quote!(::core::primitive::f32)),
        GenericParam::Const(it) => match bare(&it.ty).to_token_stream().to_string().as_str() {
            "bool" => Some(quote!(true)),
            ty => find(NUMBERS, ty).map(|_| quote!(1)),
        },
        GenericParam::Lifetime(_) => None,
    };
    generics.params.iter().map(example).collect()
}

/// The function as Rust code calls it. It runs the host's copy, so it wraps in any build.
fn ordinary(function: &ItemFn, signature: &Signature, open_gate: &TokenStream) -> TokenStream {
    let (p, g, name) = (private(Span::call_site()), gate(), &signature.name);
    let (mut head, turbofish) = (function.sig.clone(), turbofish(&function.sig.generics));
    for (input, Parameter { name, .. }) in head.inputs.iter_mut().zip(&signature.parameters) {
        if let FnArg::Typed(input) = input {
            *input.pat = Pat::Verbatim(quote!(#name));
        }
    }
    let arguments = signature
        .parameters
        .iter()
        .map(|one @ Parameter { name, .. }| {
            if one.is_dereferenced() {
                quote!(*#g.pass(&*#name))
            } else {
                quote!(#name)
            }
        });
    let mut result = quote!(#p::or_panic(#name::__host #turbofish(#(#arguments),*)));
    if signature.updates {
        let element = &signature.parameters[1].name;
        result = quote!(*#element = #result;);
    }
    let is_outer = |attribute: &&Attribute| matches!(attribute.style, syn::AttrStyle::Outer);
    let (attributes, visibility) = (function.attrs.iter().filter(is_outer), &function.vis);
    quote! {
        #[allow(dead_code)]
        #(#attributes)*
        #visibility #head {
            #open_gate
            #result
        }
    }
}

/// Makes each `expect` an `allow`. A lint fires in some of a function's copies, never in all.
pub fn relax_expectations(function: &mut ItemFn) {
    for attribute in &mut function.attrs {
        match &mut attribute.meta {
            Meta::List(list) if list.path.is_ident("expect") => list.path = parse_quote!(allow),
            _ => {}
        }
    }
}

/// The function's attributes that set lints to one of `levels`.
fn lints<'a>(function: &'a ItemFn, levels: &'a [&str]) -> impl Iterator<Item = &'a Meta> {
    let attributes = function.attrs.iter().map(|attribute| &attribute.meta);
    attributes.filter(|meta| levels.iter().any(|level| meta.path().is_ident(level)))
}

/// The function as it was written. It never runs, but rustc checks and lints it. A type in its
/// signature that kernels lack is reported here, once, and not at each use.
fn original(function: &ItemFn, signature: &Signature, needs_real: bool) -> TokenStream {
    let (p, lints) = (
        private(Span::call_site()),
        lints(function, &["allow", "warn", "deny"]),
    );
    let (
        syn::Signature {
            generics,
            inputs,
            output,
            ..
        },
        block,
    ) = (&function.sig, &function.block);
    let (patterns, types): (Vec<_>, Vec<_>) = (inputs.iter())
        .filter_map(|input| match input {
            FnArg::Typed(input) => Some((&input.pat, &input.ty)),
            FnArg::Receiver(_) => None,
        })
        .unzip();
    let (bounds, mut seen) = (&generics.where_clause, HashSet::new());
    let checks = (signature.parameters.iter().map(|one| &one.ty))
        .chain([&signature.result])
        .map(|ty| traced(slice_element(ty).unwrap_or(ty)))
        .filter(|ty| seen.insert(ty.to_token_stream().to_string()))
        .map(|ty| quote!(#p::check_type::<#ty>();));
    let real = needs_real.then(|| quote!(#[allow(unused_imports)] use #p::Real as _;));
    quote! {
        #(#[#lints])*
        #[allow(unstable_name_collisions)]
        const fn __original #generics () #bounds {
            #real
            #(#checks)*
            let _: fn(#(#types),*) #output = |#(#patterns),*| #block;
        }
    }
}

/// The `f::with` of a function that no engine can run. A call of it is an error that `explains` why,
/// unless the function has an error of its own.
fn refusing_with(function: &ItemFn, explains: bool) -> TokenStream {
    let (p, visibility) = (private(Span::call_site()), &function.vis);
    let parameters = function
        .sig
        .inputs
        .iter()
        .skip(1)
        .map(|_| quote!(_: impl ::core::marker::Sized));
    let bound = explains.then(|| quote!(where &'input (): #p::Runnable));
    quote! {
        #[doc(hidden)]
        #visibility fn with<'input, T>(#(#parameters),*) -> ::anycl::Call<'input, T> #bound {
            loop {}
        }
    }
}

/// `f::with`, which binds the parameters after the index. Without a gate it is only a stub.
fn with(
    function: &ItemFn,
    signature: &Signature,
    parameters: &[Parameter],
    open_gate: Option<&TokenStream>,
) -> TokenStream {
    let (g, turbofish) = (gate(), turbofish(&function.sig.generics));
    let (
        visibility,
        Signature {
            result, updates, ..
        },
    ) = (&function.vis, signature);
    let mut generics = function.sig.generics.clone();
    if open_gate.is_none() {
        // The bound that implies this may be the very thing that is missing.
        (generics.type_params_mut()).for_each(|it| it.bounds.push(parse_quote!('input)));
    }
    generics
        .params
        .insert(0, GenericParam::Lifetime(parse_quote!('input)));
    let bounds = &generics.where_clause;

    let [held, batch, index, old] =
        ["held", "batch", "index", "old"].map(|name| Ident::new(name, Span::mixed_site()));
    let (mut types, mut arguments, mut on_host) = (Vec::new(), Vec::new(), Vec::new());
    for (
        at,
        one @ Parameter {
            name, ty, written, ..
        },
    ) in parameters.iter().enumerate()
    {
        if let Some(element) = slice_element(ty) {
            let arrays = matches!(bare(element), Type::Array(_)).then(|| quote!(, true));
            let into = quote!(::core::convert::Into::<::anycl::Input<'input, #element #arrays>>);
            types.push(quote!(impl #into));
            arguments.push(quote!(#g.slice(#into::into(#name))));
            on_host.push(quote!(#g.host_slice::<#element>(&#held[#at])));
        } else {
            let star = one.is_dereferenced().then(|| quote!(*));
            types.push(quote!(#written));
            arguments.push(quote!(#g.value(#star #g.pass(#name))));
            on_host.push(quote!(#g.host_value::<#ty>(&#held[#at])));
        }
    }
    let (label, index_type) = (
        signature.name.unraw().to_string(),
        &signature.parameters[0].ty,
    );
    let names = Vec::from_iter(parameters.iter().map(|one| &one.name));
    let (method, own) = match updates {
        true => (quote!(update), quote!(#index, #old)),
        false => (quote!(fill), quote!(#index)),
    };
    let body = open_gate.map_or(quote!(loop {}), |open_gate| {
        quote! {
            #open_gate
            #g.bind::<#index_type, _>(
                #label,
                #updates,
                Self::__definition #turbofish(),
                |#held, #batch| {
                    #open_gate
                    #(let #names = #on_host;)*
                    #g.#method(#batch, move |#own| Self::__host #turbofish(#own, #(#names),*))
                },
                [#(#arguments),*],
            )
        }
    });
    quote! {
        /// Binds the arguments after the index, for an engine to run the function.
        #visibility fn with #generics (#(#names: #types),*) -> ::anycl::Call<'input, #result> #bounds {
            #body
        }
    }
}
