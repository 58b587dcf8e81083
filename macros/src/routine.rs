//! `#[offload(routine)]`: the function stays as it is, and gains a hidden sibling that describes it.

use crate::{quiet, runtime};
use offload_kernels_gen::{
    builtins, ir,
    syntax::{
        Directive, Errors, Questions, Surroundings, WithoutDirectives, hidden, lower_routine,
        spelled,
    },
};
use proc_macro2::{Ident, Literal, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use std::mem::take;
use syn::{
    Block, FnArg, GenericArgument, GenericParam, ImplItem, Item, ItemImpl, PathArguments,
    ReturnType, Signature, Token, TraitItem, Type, TypeParamBound, Visibility, WherePredicate,
    ext::IdentExt, parse_quote, punctuated::Punctuated, visit_mut::VisitMut,
};

const OPERATORS: [&str; 23] = [
    "Add",
    "Sub",
    "Mul",
    "Div",
    "Rem",
    "BitAnd",
    "BitOr",
    "BitXor",
    "Shl",
    "Shr",
    "Neg",
    "Not",
    "PartialEq",
    "AddAssign",
    "SubAssign",
    "MulAssign",
    "DivAssign",
    "RemAssign",
    "BitAndAssign",
    "BitOrAssign",
    "BitXorAssign",
    "ShlAssign",
    "ShrAssign",
];

/// Traits of the standard library whose calls no probe can follow.
const UNDESCRIBED: [&str; 9] = [
    "Deref",
    "DerefMut",
    "Into",
    "IntoIterator",
    "Iterator",
    "Ord",
    "PartialOrd",
    "Product",
    "Sum",
];

/// The body of a closure that gives a unit's `Description`, once its typed copy has been declared.
pub(crate) fn description(unit: &ir::Unit, questions: &Questions) -> TokenStream {
    let (runtime, ir) = (runtime(), Literal::byte_string(&unit.encode()));
    let Questions { items, facts, .. } = questions;
    let description = hidden("description", Span::call_site());
    quote!({
        #items
        let mut #description = #runtime::Description {
            ir: #ir,
            file: ::core::file!(),
            debug: ::core::cfg!(debug_assertions),
            facts: ::std::vec::Vec::new(),
        };
        #(#runtime::add_fact(&mut #description, #facts);)*
        #description
    })
}

/// The typed copy. Being unreachable, it is type-checked but neither borrow-checked nor compiled.
pub(crate) fn typed_copy(questions: &Questions) -> TokenStream {
    let (runtime, typed) = (runtime(), &questions.typed);
    quote!(if false {
        use #runtime::probes::*;
        #runtime::never();
        #typed
    })
}

/// A closure that captures nothing and describes the routine. It takes the directives out of `body`.
fn describer(signature: &Signature, body: &mut Block, errors: &mut Errors) -> TokenStream {
    let around = Surroundings { runtime: runtime(), variables: Default::default() };
    let clean = errors.count();
    if let Some(keyword) =
        signature.asyncness.map(|it| it.span).or(signature.unsafety.map(|it| it.span))
    {
        errors.between(
            (keyword, keyword),
            "a routine cannot be `async` or `unsafe`",
            "remove the keyword",
        );
    }
    let (unit, questions) = lower_routine(signature, body, &around, errors);
    WithoutDirectives.visit_block_mut(body);
    let runtime = runtime();
    if errors.count() > clean {
        return quote!(|| #runtime::any());
    }
    let (slots, typed, description) =
        (&questions.slots, typed_copy(&questions), description(&unit, &questions));
    quote!(|| { #slots #typed #description })
}

/// The signature with each `impl Trait` parameter given a name, so that a `let` can have its type.
fn with_named_types(signature: &Signature) -> Signature {
    struct Namer(Vec<GenericParam>);
    impl VisitMut for Namer {
        fn visit_type_mut(&mut self, ty: &mut Type) {
            syn::visit_mut::visit_type_mut(self, ty);
            if let Type::ImplTrait(anonymous) = ty {
                let (name, bounds) =
                    (quote::format_ident!("OffloadParameter{}", self.0.len()), &anonymous.bounds);
                self.0.push(parse_quote!(#name: #bounds));
                *ty = parse_quote!(#name);
            }
        }
    }
    let (mut signature, mut namer) = (signature.clone(), Namer(Vec::new()));
    signature.inputs.iter_mut().for_each(|input| namer.visit_fn_arg_mut(input));
    signature.generics.params.extend(namer.0);
    signature
}

/// The signature with a function pointer for each closure, whose type no description depends on.
fn without_closure_types(signature: &Signature) -> Signature {
    struct Pointers(Vec<(Type, Type)>);
    impl VisitMut for Pointers {
        fn visit_type_mut(&mut self, ty: &mut Type) {
            match self.0.iter().find(|(name, _)| spelled(name) == spelled(ty)) {
                Some((_, pointer)) => *ty = pointer.clone(),
                None => syn::visit_mut::visit_type_mut(self, ty),
            }
        }
    }
    let (mut signature, mut pointers) = (with_named_types(signature), Pointers(Vec::new()));
    let mut is_closure = |ty: Type, bounds: &Punctuated<TypeParamBound, Token![+]>| {
        let call = bounds.iter().find_map(|bound| match bound {
            TypeParamBound::Trait(it)
                if let PathArguments::Parenthesized(call) = &it.path.segments.last()?.arguments =>
            {
                Some(call)
            }
            _ => None,
        });
        pointers.0.extend(call.map(|call| (ty, parse_quote!(fn #call))));
        call.is_some()
    };
    let generics = &mut signature.generics;
    for parameter in generics.type_params() {
        let name = &parameter.ident;
        is_closure(parse_quote!(#name), &parameter.bounds);
    }
    if let Some(clause) = &mut generics.where_clause {
        clause.predicates = take(&mut clause.predicates).into_iter().filter(|it| !matches!(it, WherePredicate::Type(it) if is_closure(it.bounded_ty.clone(), &it.bounds))).collect();
    }
    let is_replaced = |it: &GenericParam| matches!(it, GenericParam::Type(it) if pointers.0.iter().any(|(name, _)| it.ident == spelled(name)));
    generics.params =
        take(&mut generics.params).into_iter().filter(|it| !is_replaced(it)).collect();
    pointers.visit_signature_mut(&mut signature);
    signature
}

/// The signature from which a method's sibling and typed copy are made.
fn of_method(signature: &Signature) -> Signature {
    match builtins::is_built_in(&signature.ident.unraw().to_string()) {
        true => without_closure_types(signature),
        false => with_named_types(signature),
    }
}

fn mentions(tokens: TokenStream, wanted: &dyn Fn(&Ident) -> bool) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Ident(ident) => wanted(&ident),
        TokenTree::Group(group) => mentions(group.stream(), wanted),
        _ => false,
    })
}

fn result(signature: &Signature) -> TokenStream {
    match &signature.output {
        ReturnType::Default => quote!(()),
        ReturnType::Type(_, ty) => ty.to_token_stream(),
    }
}

/// The sibling of a method or associated function, whose body is `describer` if it has one.
fn sibling(
    signature: &Signature,
    visibility: &Visibility,
    describer: Option<TokenStream>,
    declares: bool,
) -> TokenStream {
    let (runtime, quiet, name) = (runtime(), quiet(), signature.ident.unraw().to_string());
    let (mut sibling, mut result) = (signature.clone(), result(signature));
    (sibling.ident, sibling.constness, sibling.abi) =
        (Ident::new(&builtins::sibling(&name), signature.ident.span()), None, None);
    let mut arguments: Vec<_> =
        signature.receiver().map(|it| it.self_token.to_token_stream()).into_iter().collect();
    for (at, input) in sibling.inputs.iter_mut().enumerate() {
        match input {
            FnArg::Typed(parameter) => {
                let name = hidden(at, signature.ident.span());
                *parameter.pat = parse_quote!(#name);
                arguments.push(quote!(#name));
            }
            FnArg::Receiver(receiver) if receiver.reference.is_none() => receiver.mutability = None,
            FnArg::Receiver(_) => {}
        }
    }
    // Only a call of the real function tells what its `impl Trait` is.
    let (real, is_opaque) = (&signature.ident, mentions(result.clone(), &|it| it == "impl"));
    let is_built_in = builtins::is_built_in(&name);
    let giving = (is_opaque && !is_built_in).then(|| quote!(.giving(Self::#real(#(#arguments),*))));
    let mut body = describer.map(|describer| quote!(#runtime::Probed::routine(#describer) #giving));
    // A name that a built-in has too is probed without arguments, beside the real call.
    if is_built_in {
        sibling.inputs = parse_quote!(&self);
        let types = signature.generics.type_params().map(|it| &it.ident);
        let mut parameters = types.chain(signature.generics.const_params().map(|it| &it.ident));
        if !parameters
            .all(|parameter| !is_opaque && mentions(result.clone(), &|it| it == parameter))
        {
            (sibling.generics, result) = (parse_quote!(<OffloadResult>), quote!(OffloadResult));
            body = body.map(|_| quote!(#runtime::Probed::generic_with_built_in_name()));
        } else if is_opaque {
            sibling.generics.params.push(parse_quote!(OffloadResult));
            result = quote!(OffloadResult);
        }
    }
    if declares {
        // This keeps the trait usable as `dyn`.
        sibling
            .generics
            .make_where_clause()
            .predicates
            .push(parse_quote!(Self: ::core::marker::Sized));
    }
    sibling.output = parse_quote!(-> #runtime::Probed<#result, impl #runtime::Callee>);
    let body = body.map_or(quote!(;), |body| quote!({ #body }));
    quote!(#[doc(hidden)] #quiet #visibility #sibling #body)
}

/// The sibling of a function that stands in an `impl`.
pub(crate) fn of_member(function: &mut syn::ImplItemFn, errors: &mut Errors) -> TokenStream {
    function.attrs.retain(|attribute| !Directive::is(attribute));
    let signature = of_method(&function.sig);
    let describer = describer(&signature, &mut function.block, errors);
    let conditions = function.attrs.iter().filter(|attribute| attribute.path().is_ident("cfg"));
    let sibling = sibling(&signature, &function.vis, Some(describer), false);
    quote!(#(#conditions)* #sibling)
}

/// A free function's companion: a type of the same name, so that one `use` imports both.
fn companion(function: &mut syn::ItemFn, errors: &mut Errors) -> TokenStream {
    let (runtime, quiet, signature) = (runtime(), quiet(), with_named_types(&function.sig));
    let describer = describer(&signature, &mut function.block, errors);
    let (name, visibility, result) = (&signature.ident, &function.vis, result(&signature));
    let (generics, bounds) = (&signature.generics, &signature.generics.where_clause);
    let types = signature.inputs.iter().filter_map(|input| match input {
        FnArg::Typed(parameter) => Some(&parameter.ty),
        FnArg::Receiver(_) => None,
    });
    let (types, called) = (types.collect::<Vec<_>>(), hidden("called", name.span()));
    let sibling = Ident::new(&builtins::sibling("call"), name.span());
    // An `impl Trait` is whatever the function that is handed in gives.
    let (mut generics, mut result) = (generics.clone(), result);
    if mentions(result.clone(), &|it| it == "impl") {
        generics.params.push(parse_quote!(OffloadResult));
        result = quote!(OffloadResult);
    }
    quote! {
        #[doc(hidden)] #quiet
        #visibility enum #name {}

        #[doc(hidden)] #quiet
        impl #name {
            #visibility fn #sibling #generics(#called: impl FnOnce(#(#types),*) -> #result, #(_: #types),*)
                -> #runtime::Probed<#result, impl #runtime::Callee> #bounds
            {
                #runtime::Probed::function(::core::marker::PhantomData::<Self>, &#called, #describer)
            }
        }
    }
}

/// The impl of the hidden trait that an operator asks for.
fn operator(block: &mut ItemImpl, named: &syn::PathSegment, errors: &mut Errors) -> TokenStream {
    let (runtime, quiet, op) = (runtime(), quiet(), &named.ident);
    let right = match &named.arguments {
        PathArguments::AngleBracketed(given) => {
            given.args.iter().find_map(|argument| match argument {
                GenericArgument::Type(ty) => Some(ty.to_token_stream()),
                _ => None,
            })
        }
        _ => None,
    };
    let right = right.unwrap_or(if op == "Neg" || op == "Not" { quote!(()) } else { quote!(Self) });
    let (mut output, mut described) = (quote!(()), None);

    for item in &mut block.items {
        match item {
            ImplItem::Type(associated) => output = associated.ty.to_token_stream(),
            ImplItem::Fn(function) if function.sig.ident != "ne" => {
                let mut signature = function.sig.clone();
                if op == "Index" || op == "IndexMut" {
                    signature.output =
                        parse_quote!(-> &<Self as ::core::ops::Index<#right>>::Output);
                }
                described = Some(describer(&signature, &mut function.block, errors));
            }
            _ => {}
        }
    }
    let (generics, bounds, left) = (&block.generics, &block.generics.where_clause, &block.self_ty);
    if op == "Index" || op == "IndexMut" {
        let marked = quote::format_ident!("Marked{op}");
        let view = (op == "Index").then(|| quote! {
            #quiet
            impl #generics #runtime::Viewable for #left #bounds {
                type View = #runtime::Own<Self>;
                unsafe fn view(this: *const Self) -> Self::View { unsafe { #runtime::Own::new(this) } }
            }
        });
        return quote! {
            #view
            #quiet
            impl #generics #runtime::#marked for #left #bounds {
                fn routine() -> (fn() -> #runtime::Description, #runtime::types::Ty) {
                    (#runtime::describer(#described), <#right as #runtime::Described>::ty())
                }
            }
        };
    }
    let described = described.into_iter();
    quote! {#(
        #quiet
        impl #generics #runtime::Operator<#runtime::op::#op, #right> for #left #bounds {
            type Output = #output;

            fn fact() -> #runtime::Fact {
                #runtime::Fact::Routine(#runtime::describer(#described))
            }
        }
    )*}
}

/// Adds siblings to `item`, and returns what stands beside it.
pub(crate) fn expand(item: &mut Item, errors: &mut Errors) -> TokenStream {
    // An impl that is not marked lacks this, so it cannot pass off a default method as its own.
    let mark = quote!(fn this_impl_needs_the_offload_routine_attribute());
    match item {
        Item::Fn(function)
            if mentions(function.sig.to_token_stream(), &|it| it == "self" || it == "Self") =>
        {
            let signature = of_method(&function.sig);
            let describer = describer(&signature, &mut function.block, errors);
            return sibling(&signature, &function.vis, Some(describer), false);
        }
        Item::Fn(function) => return companion(function, errors),
        Item::Impl(block) => {
            let implemented =
                block.trait_.as_ref().and_then(|(_, path, _)| path.segments.last().cloned());
            match &implemented {
                Some(named)
                    if OPERATORS
                        .iter()
                        .chain(&["From", "Index", "IndexMut"])
                        .any(|op| named.ident == op) =>
                {
                    return operator(block, named, errors);
                }
                // The host evaluates these, so they need no description.
                Some(named)
                    if ["Default", "Zero", "One"].iter().any(|name| named.ident == name) =>
                {
                    return quote!();
                }
                Some(named) if UNDESCRIBED.iter().any(|name| named.ident == name) => {
                    let problem = format!("an impl of `{}` cannot be a routine", named.ident);
                    errors.at(
                        named,
                        problem,
                        "give the type a method of its own, and call that in loops",
                    );
                    return quote!();
                }
                _ => {}
            }
            let siblings = block.items.iter_mut().filter_map(|item| match item {
                ImplItem::Fn(function) => Some(of_member(function, errors)),
                _ => None,
            });
            let mut siblings: TokenStream = siblings.collect();
            siblings.extend(implemented.map(|_| quote!(#mark {})));
            block.items.push(ImplItem::Verbatim(siblings));
        }
        Item::Trait(declaration) => {
            let siblings = declaration.items.iter_mut().filter_map(|item| {
                let TraitItem::Fn(function) = item else { return None };
                let signature = of_method(&function.sig);
                let describer =
                    function.default.as_mut().map(|body| describer(&signature, body, errors));
                Some(sibling(&signature, &Visibility::Inherited, describer, true))
            });
            let siblings: TokenStream = siblings.collect();
            declaration.items.push(TraitItem::Verbatim(
                quote!(#siblings #[doc(hidden)] #mark where Self: ::core::marker::Sized;),
            ));
        }
        _ => {}
    }
    quote!()
}
