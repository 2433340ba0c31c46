//! Internal to anycl: the `#[kernel]` attribute. Use the `anycl` crate.
//!
//! The attribute checks that a function keeps to the subset, and writes its body out twice as calls
//! into `anycl-map`: one copy computes on the host, and the other traces OpenCL C. It never guesses
//! a type or what a name refers to. Both are left to rustc.
#![forbid(unsafe_code)]

mod body;
mod brackets;
mod calls;
mod flow;
mod items;
mod operators;
mod signature;

use proc_macro::TokenStream;
use quote::quote;

// The `anycl` crate documents it.
#[allow(missing_docs)]
#[proc_macro_attribute]
pub fn kernel(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let item = proc_macro2::TokenStream::from(item);
    let expansion = expand(arguments.into(), item.clone()).unwrap_or_else(|error| {
        // The function stays, so that its callers report nothing.
        let error = error.into_compile_error();
        quote!(#error #[allow(dead_code)] #item)
    });
    expansion.into()
}

fn expand(
    arguments: proc_macro2::TokenStream,
    item: proc_macro2::TokenStream,
) -> syn::Result<proc_macro2::TokenStream> {
    if !arguments.is_empty() {
        let message = "`#[kernel]` takes no arguments";
        return Err(syn::Error::new_spanned(arguments, message));
    }
    let mut function = match syn::parse2(item)? {
        syn::Item::Fn(function) => function,
        other => {
            let message = "`#[kernel]` is for functions";
            return Err(syn::Error::new_spanned(other, message));
        }
    };
    brackets::restore(&mut function.block);
    items::relax_expectations(&mut function);
    let signature = signature::Signature::parse(&function.sig)?;
    Ok(items::generate(&function, &signature))
}
