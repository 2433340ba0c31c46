//! `#[derive(KernelValue)]`

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Fields, parse_quote};

use crate::body::private;
use crate::composites::name_of;

pub fn generate(mut item: DeriveInput) -> syn::Result<TokenStream> {
    let Data::Struct(syn::DataStruct { fields, .. }) = &item.data else {
        let message = "a kernel can hold only structs: use an integer and constants for an enum";
        return Err(syn::Error::new_spanned(&item.ident, message));
    };
    let (p, name) = (private(Span::call_site()), &item.ident);
    for parameter in item.generics.type_params_mut() {
        parameter.bounds.push(parse_quote!(#p::KernelValue));
    }
    let (generics, arguments, bounds) = item.generics.split_for_impl();
    let members = Vec::from_iter(fields.members());
    let names = Vec::from_iter(members.iter().map(name_of));
    let types = Vec::from_iter(fields.iter().map(|field| &field.ty));
    let values = Vec::from_iter(
        types
            .iter()
            .map(|ty| quote_spanned!(ty.span()=> <#ty as #p::KernelValue>)),
    );

    // In a kernel, `Name(a, b)` looks like a call of a marked function, so it is given their items.
    let constructor = matches!(fields, Fields::Unnamed(_)).then(|| {
        let parts = Vec::from_iter((0..types.len()).map(|at| format_ident!("part{at}")));
        let mut visibilities = Vec::from_iter(fields.iter().map(|field| &field.vis));
        visibilities.dedup_by_key(|it| quote!(#it).to_string());
        let visibility = visibilities.first().filter(|_| visibilities.len() == 1);
        quote! {
            #[doc(hidden)]
            #[allow(dead_code, clippy::all, clippy::pedantic)]
            impl #generics #name #arguments #bounds {
                #visibility const __NO_RECURSION: () = ();

                #visibility fn __host(#(#parts: #types),*) -> ::core::result::Result<Self, #p::Fault> {
                    ::core::result::Result::Ok(Self(#(#parts),*))
                }

                #visibility fn __trace(t: &#p::Tracer, #(#parts: #p::Val<#types>),*) -> #p::Val<Self> {
                    let parts = [#((#names, #parts.untyped())),*];
                    t.compose(|| Self(#(#parts.witness()),*), &parts, t.nothing())
                }
            }
        }
    });
    Ok(quote! {
        #[automatically_derived]
        #[allow(unused_variables)]
        impl #generics #p::KernelValue for #name #arguments #bounds {
            fn __structure() -> #p::Structure {
                #p::Structure::Fields(::std::vec![#((#names, #values::__structure())),*])
            }

            #[inline]
            fn __to_scalars(&self, put: &mut impl ::core::ops::FnMut(::core::primitive::u64)) {
                #(#values::__to_scalars(&{ self.#members }, put);)*
            }

            #[inline]
            fn __from_scalars(next: &mut impl ::core::ops::FnMut() -> ::core::primitive::u64) -> Self {
                Self { #(#members: #values::__from_scalars(next)),* }
            }
        }

        #constructor
    })
}
