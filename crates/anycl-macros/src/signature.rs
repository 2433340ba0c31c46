//! What a marked function takes and gives.

use proc_macro2::Span;
use quote::{ToTokens, format_ident};
use syn::visit_mut::{self, VisitMut};
use syn::{
    Error, FnArg, GenericParam, Generics, Ident, Pat, ReturnType, Type, TypeParamBound,
    WherePredicate, parse_quote,
};

use crate::calls::find;

pub struct Signature {
    pub name: Ident,
    pub parameters: Vec<Parameter>,
    /// As the copies have it. A function that updates an element returns its new value there.
    pub result: Type,
    /// Whether the second parameter is the `&mut` of an element.
    pub updates: bool,
}

pub struct Parameter {
    /// Its own name, or a made-up one for any other pattern.
    pub name: Ident,
    pub pattern: Pat,
    /// The type as it was written, and as the copies have it.
    pub written: Type,
    pub ty: Type,
}

/// The error for something that is outside the subset.
pub fn unsupported(tokens: impl ToTokens, what: &str, instead: &str) -> Error {
    Error::new_spanned(tokens, format!("a kernel cannot {what}: {instead}"))
}

/// A type without the brackets that `macro_rules!` or its author put around it.
pub fn bare(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => bare(&group.elem),
        Type::Paren(paren) => bare(&paren.elem),
        other => other,
    }
}

/// The element type, if this is a reference to a slice.
pub fn slice_element(ty: &Type) -> Option<&Type> {
    match bare(ty) {
        Type::Reference(reference) => match bare(&reference.elem) {
            Type::Slice(slice) => Some(&slice.elem),
            _ => None,
        },
        _ => None,
    }
}

/// A type without references, but for those to slices. Only rustc knows what a name stands for.
pub fn erase(ty: &Type) -> syn::Result<Type> {
    let mut erased = bare(ty).clone();
    match &mut erased {
        Type::Reference(reference) if reference.mutability.is_some() => {
            let instead = "return the value, or take one element as `&mut T` after the index";
            return Err(unsupported(ty, "write through this reference", instead));
        }
        Type::Reference(reference) => match bare(&reference.elem).clone() {
            Type::Slice(mut slice) => {
                *slice.elem = erase(&slice.elem)?;
                *reference.elem = slice.into();
            }
            other => return erase(&other),
        },
        Type::Array(array) => *array.elem = erase(&array.elem)?,
        Type::Tuple(tuple) => {
            for field in &mut tuple.elems {
                *field = erase(field)?;
            }
        }
        Type::Path(path) => {
            let name = path.path.segments.last().map(|it| it.ident.to_string());
            match name.as_deref() {
                Some("Vec") => {
                    return Err(unsupported(ty, "use a `Vec`", "write `&[T]` or `[T; N]`"));
                }
                Some("str") => return Err(unsupported(ty, "use text", "pass bytes as `&[u8]`")),
                _ => {}
            }
        }
        Type::Infer(_) | Type::Macro(_) => {}
        _ => {
            let instead = "use numbers, `bool`, tuples, arrays, slices and structs";
            return Err(unsupported(ty, "use this type", instead));
        }
    }
    Ok(erased)
}

/// Calls a function on each reference in a type.
struct References<F>(F);

impl<F: FnMut(&mut syn::TypeReference)> VisitMut for References<F> {
    fn visit_type_reference_mut(&mut self, reference: &mut syn::TypeReference) {
        self.0(reference);
        visit_mut::visit_type_reference_mut(self, reference);
    }
}

/// An erased type as the traced copy has it, where nothing is really borrowed.
pub fn traced(ty: &Type) -> Type {
    let mut ty = ty.clone();
    References(|it: &mut syn::TypeReference| it.lifetime = Some(parse_quote!('static)))
        .visit_type_mut(&mut ty);
    ty
}

/// The references in a type.
pub fn references(ty: &Type) -> usize {
    let mut count = 0;
    References(|_: &mut _| count += 1).visit_type_mut(&mut ty.clone());
    count
}

impl Signature {
    /// Where it can, it adds an error to `errors` and goes on, so that callers still find their items.
    pub fn parse(signature: &syn::Signature, errors: &mut Vec<Error>) -> syn::Result<Self> {
        let syn::Signature {
            constness,
            asyncness,
            unsafety,
            abi,
            ..
        } = signature;
        let qualifiers = quote::quote!(#constness #asyncness #unsafety #abi);
        if !qualifiers.is_empty() {
            errors.push(unsupported(
                &qualifiers,
                &format!("be `{qualifiers}`"),
                "remove that",
            ));
        }
        let is_lifetime = |parameter: &_| matches!(parameter, &&GenericParam::Lifetime(_));
        if let Some(lifetime) = signature.generics.params.iter().find(is_lifetime) {
            errors.push(unsupported(lifetime, "name a lifetime", "leave it out"));
        }
        for name in unbounded(&signature.generics) {
            let instead =
                "add `anycl::Real` to compute with it, or `anycl::KernelValue` to copy it";
            errors.push(unsupported(
                name,
                "use a type with only these bounds",
                instead,
            ));
        }
        let (mut parameters, mut updates, before) = (Vec::<Parameter>::new(), false, errors.len());
        for (position, input) in signature.inputs.iter().enumerate() {
            let FnArg::Typed(input) = input else {
                let instead = "make it a free function that takes the struct";
                return Err(unsupported(input, "be a method", instead));
            };
            if let Some(attribute) = input.attrs.first() {
                errors.push(unsupported(
                    attribute,
                    "have attributes inside it",
                    "put them on it",
                ));
            }
            let own = match &*input.pat {
                Pat::Ident(name) if name.by_ref.is_none() && name.subpat.is_none() => {
                    Some(&name.ident)
                }
                _ => None,
            };
            let ty = match bare(&input.ty) {
                Type::Reference(element)
                    if element.mutability.is_some()
                        && slice_element(&input.ty).is_none()
                        && (position == 1 && own.is_some() && is_index(&parameters[0].ty))
                        && matches!(signature.output, ReturnType::Default) =>
                {
                    updates = true;
                    &element.elem
                }
                _ => &input.ty,
            };
            let made_up = || format_ident!("argument{position}", span = Span::mixed_site());
            parameters.push(Parameter {
                name: own.cloned().unwrap_or_else(made_up),
                pattern: (*input.pat).clone(),
                written: (*input.ty).clone(),
                ty: passed(ty, true, errors),
            });
        }
        let result = match &signature.output {
            ReturnType::Type(_, result) => passed(result, false, errors),
            ReturnType::Default if updates => parameters[1].ty.clone(),
            ReturnType::Default => {
                // A refused `&mut` has said what to do already.
                if errors.len() == before {
                    let instead = "return its element, or take that as `&mut T` after the index";
                    errors.push(unsupported(&signature.ident, "return nothing", instead));
                }
                parse_quote!(())
            }
        };
        Ok(Self {
            name: signature.ident.clone(),
            parameters,
            result,
            updates,
        })
    }

    /// The parameters that `f::with` binds, if an engine can run the function.
    pub fn bound(&self) -> Option<&[Parameter]> {
        let bound = self.parameters.get(1 + usize::from(self.updates)..)?;
        let is_flat = |it: &Parameter| references(slice_element(&it.ty).unwrap_or(&it.ty)) == 0;
        let suits = is_index(&self.parameters[0].ty) && references(&self.result) == 0;
        (suits && bound.iter().all(is_flat)).then_some(bound)
    }
}

impl Parameter {
    /// Whether the copies take a value where the function takes a reference to it.
    pub fn is_dereferenced(&self) -> bool {
        references(&self.written) > references(&self.ty)
    }
}

/// The type parameters whose bounds are all known to say too little for a kernel.
fn unbounded(generics: &Generics) -> impl Iterator<Item = &Ident> {
    const STANDARD: &str = "Copy Clone Default Debug Send Sync Sized PartialEq PartialOrd Ord \
        From Into Add Sub Mul Div Neg AddAssign SubAssign MulAssign DivAssign Sum";
    let is_foreign = |bound: &TypeParamBound| match bound {
        TypeParamBound::Trait(it) => it.path.segments.iter().any(|segment| {
            segment.ident == "num_traits" || find(STANDARD, &segment.ident.to_string()).is_some()
        }),
        _ => true,
    };
    let adds_nothing =
        |it: &_| matches!(it, WherePredicate::Type(it) if it.bounds.iter().all(is_foreign));
    let is_all = generics
        .where_clause
        .iter()
        .flat_map(|it| &it.predicates)
        .all(adds_nothing);
    (generics.type_params())
        .filter(move |it| is_all && it.bounds.iter().all(is_foreign))
        .map(|it| &it.ident)
}

/// The erased type of a parameter or a result. Only the former may be a reference to a value.
fn passed(ty: &Type, is_parameter: bool, errors: &mut Vec<Error>) -> Type {
    let checked = erase(ty).and_then(|erased| {
        let is_reference = matches!(bare(ty), Type::Reference(_)) && slice_element(ty).is_none();
        match references(ty) - references(&erased) > usize::from(is_parameter && is_reference) {
            true => Err(unsupported(
                ty,
                "have this reference here",
                "use the value itself",
            )),
            false => Ok(erased),
        }
    });
    checked.unwrap_or_else(|error| {
        errors.push(error);
        // The copies are only stubs now, and cannot put `impl Trait` in every place.
        if let Type::ImplTrait(_) = bare(ty) {
            parse_quote!(())
        } else {
            ty.clone()
        }
    })
}

/// Whether a type is written as `usize`, or as a tuple or an array of two or three.
fn is_index(ty: &Type) -> bool {
    let is_usize = |ty| matches!(bare(ty), Type::Path(ty) if ty.path.is_ident("usize"));
    match bare(ty) {
        Type::Tuple(it) => matches!(it.elems.len(), 2 | 3) && it.elems.iter().all(is_usize),
        Type::Array(it) => {
            is_usize(&it.elem) && matches!(&*it.len.to_token_stream().to_string(), "2" | "3")
        }
        other => is_usize(other),
    }
}
