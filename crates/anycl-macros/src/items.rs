//! The items that a marked function becomes.
//!
//! The function keeps its name. An empty enum of the same name holds the rest: `use` brings both
//! into scope, and unlike a module, an `impl` sees the names that the function sees.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Attribute, FnArg, GenericParam, Ident, ItemFn, Meta, Pat, parse_quote};

use crate::body::{Body, Both, private, tracer};
use crate::signature::{Parameter, Signature};

pub fn generate(function: &ItemFn, signature: &Signature) -> TokenStream {
    let mut body = Body::new(signature);
    let Both { host, trace, .. } = body.block(&function.block);
    let (errors, callees) = (body.errors, body.callees);
    // A stub keeps rustc from adding errors about what was left out.
    let stub = quote!(::core::unreachable!());
    let (host, trace) = match errors.is_empty() {
        true => (host, trace),
        false => (stub.clone(), stub),
    };
    let errors = errors.into_iter().map(syn::Error::into_compile_error);

    let (p, t) = (private(Span::call_site()), tracer());
    let Signature { name, result, .. } = signature;
    let (visibility, generics) = (&function.vis, &function.sig.generics);
    let (bounds, turbofish) = (&generics.where_clause, turbofish(function));
    let names: Vec<_> = signature.parameters.iter().map(|p| &p.name).collect();
    let host_types = signature
        .parameters
        .iter()
        .map(|p| p.by_kind(|ty| quote!(#ty), |ty| quote!(&[#ty])));
    let trace_types = (signature.parameters.iter())
        .map(|one| one.by_kind(|ty| quote!(#p::Val<#ty>), |ty| quote!(#p::Slice<#ty>)));
    let declarations = signature.parameters.iter().map(|one| {
        let span = one.ty.span();
        one.by_kind(
            |ty| quote_spanned!(span=> #t.parameter::<#ty>()),
            |ty| quote_spanned!(span=> #t.slice::<#ty>()),
        )
    });

    let copied = signature
        .parameters
        .iter()
        .filter(|p| p.is_mutable && !p.is_slice);
    let copied = copied.map(|p| &p.name);

    let ordinary = ordinary(function, signature);
    let original = original(function);
    let allowed = lints(function, &["allow"]);
    let with = signature.has_index().then(|| with(function, signature));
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
            #visibility fn __host #generics (#(mut #names: #host_types),*)
                -> ::core::result::Result<#result, #p::Fault> #bounds
            {
                ::core::result::Result::Ok(#host)
            }

            #[doc(hidden)]
            #visibility fn __trace #generics (#t: &#p::Tracer, #(#names: #trace_types),*)
                -> #p::Val<#result> #bounds
            {
                #t.call(Self::__define #turbofish, &[#(#names.operand()),*])
            }

            fn __define #generics (#t: &#p::Tracer) -> #p::Val<#result> #bounds {
                #(let #names = #declarations;)*
                #(let #copied = #t.variable(#t.get(#copied));)*
                #trace
            }
        }

        const _: () = #name::__NO_RECURSION;
    }
}

impl Parameter {
    fn by_kind(
        &self,
        scalar: impl Fn(&syn::Type) -> TokenStream,
        slice: impl Fn(&syn::Type) -> TokenStream,
    ) -> TokenStream {
        match self.is_slice {
            true => slice(&self.ty),
            false => scalar(&self.ty),
        }
    }
}

/// Passes a function's generic parameters on.
fn turbofish(function: &ItemFn) -> TokenStream {
    let (_, arguments, _) = function.sig.generics.split_for_impl();
    let turbofish = arguments.as_turbofish();
    quote!(#turbofish)
}

/// The function as Rust code calls it. It runs the host's copy, so it wraps in any build.
fn ordinary(function: &ItemFn, signature: &Signature) -> TokenStream {
    let (p, name, turbofish) = (
        private(Span::call_site()),
        &signature.name,
        turbofish(function),
    );
    let names: Vec<_> = signature.parameters.iter().map(|p| &p.name).collect();
    let mut head = function.sig.clone();
    for (input, name) in head.inputs.iter_mut().zip(&names) {
        if let FnArg::Typed(input) = input {
            *input.pat = Pat::Verbatim(quote!(#name));
        }
    }
    let is_outer = |attribute: &&Attribute| matches!(attribute.style, syn::AttrStyle::Outer);
    let (attributes, visibility) = (function.attrs.iter().filter(is_outer), &function.vis);
    quote! {
        #[allow(dead_code)]
        #(#attributes)*
        #visibility #head {
            #p::or_panic(#name::__host #turbofish(#(#names),*))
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

/// The function as it was written. It never runs, but rustc checks and lints it.
fn original(function: &ItemFn) -> TokenStream {
    let lints = lints(function, &["allow", "warn", "deny"]);
    let (mut head, block) = (function.sig.clone(), &function.block);
    head.ident = format_ident!("__original");
    quote!(#(#[#lints])* #head #block)
}

/// `f::with`, which binds every argument but the index.
fn with(function: &ItemFn, signature: &Signature) -> TokenStream {
    let (p, turbofish) = (private(Span::call_site()), turbofish(function));
    let (visibility, result) = (&function.vis, &signature.result);
    let mut generics = function.sig.generics.clone();
    generics
        .params
        .insert(0, GenericParam::Lifetime(parse_quote!('input)));
    let bounds = &generics.where_clause;

    let parameters = &signature.parameters[1..];
    let names: Vec<_> = parameters.iter().map(|one| &one.name).collect();
    let types = parameters.iter().map(|one| {
        one.by_kind(
            |ty| quote!(#ty),
            |ty| quote!(impl ::core::convert::Into<::anycl::Input<'input, #ty>>),
        )
    });
    let kinds: Vec<_> = (parameters.iter())
        .map(|one| one.by_kind(|ty| quote!(value::<#ty>), |ty| quote!(slice::<#ty>)))
        .collect();
    let positions = 0..parameters.len();
    let [held, start, out, index] =
        ["held", "start", "out", "index"].map(|name| Ident::new(name, Span::mixed_site()));
    let label = signature.name.unraw().to_string();
    quote! {
        /// Binds every argument but the index, for an engine to map or reduce.
        #visibility fn with #generics (#(#names: #types),*) -> ::anycl::Call<'input, #result> #bounds {
            #p::bind(
                #label,
                Self::__define #turbofish,
                |#held, #start, #out| {
                    #(let #names = #held[#positions].#kinds();)*
                    #p::fill(#start, #out, move |#index| Self::__host #turbofish(#index, #(#names),*))
                },
                [#(#p::Argument::#kinds(#names)),*],
            )
        }
    }
}
