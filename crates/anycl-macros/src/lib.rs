//! Internal to anycl: the `#[kernel]` attribute and `#[derive(KernelValue)]`. Use the `anycl` crate.
//!
//! The attribute checks that a function keeps to the subset, and writes its body out twice as calls
//! into `anycl-map`: one copy computes on the host, and the other traces OpenCL C. It never guesses
//! a type or what a name refers to. Both are left to rustc, which also checks the function as it was
//! written.
//!
//! That check makes two simplifications safe:
//!
//! - Both copies leave out references, except those to slices. Nothing changes while it is
//!   borrowed, so a reference means the same as a copy.
//! - Patterns, `match` and iterators are first rewritten as `let`, `if` and `for`.
//!
//! A rewrite puts brackets around any of the user's expressions that starts a statement. Without
//! them, `if a { b } else { c } * d` would be read there as two statements.
#![forbid(unsafe_code)]

mod body;
mod brackets;
mod calls;
mod composites;
mod derive;
mod flow;
mod items;
mod iterators;
mod operators;
mod patterns;
mod places;
mod signature;

use proc_macro::TokenStream;
use quote::quote;

// The `anycl` crate documents it.
#[allow(missing_docs)]
#[proc_macro_attribute]
pub fn kernel(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let item = proc_macro2::TokenStream::from(item);
    let expansion = expand(arguments.into(), item.clone()).unwrap_or_else(|error| {
        // The item stays, so that its users report nothing.
        let error = error.into_compile_error();
        quote!(#error #[allow(dead_code)] #item)
    });
    expansion.into()
}

// The `anycl` crate documents it.
#[allow(missing_docs)]
#[proc_macro_derive(KernelValue)]
pub fn value(item: TokenStream) -> TokenStream {
    let expansion = syn::parse(item).and_then(derive::generate);
    expansion
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}

fn expand(
    arguments: proc_macro2::TokenStream,
    item: proc_macro2::TokenStream,
) -> syn::Result<proc_macro2::TokenStream> {
    let mut function = match syn::parse2(item)? {
        syn::Item::Fn(function) => function,
        other => {
            let message =
                "`#[kernel]` is for functions: a struct takes `#[derive(anycl::KernelValue)]`";
            return Err(syn::Error::new_spanned(other, message));
        }
    };
    let mut errors = Vec::new();
    if !arguments.is_empty() {
        errors.push(syn::Error::new_spanned(
            arguments,
            "`#[kernel]` takes no arguments",
        ));
    }
    brackets::restore(&mut function.block);
    items::relax_expectations(&mut function);
    let signature = signature::Signature::parse(&function.sig, &mut errors)?;
    Ok(items::generate(&function, &signature, errors))
}
