//! `#[offload(routine)]`: the function stays as it is, and gains a hidden sibling that describes it.

pub(crate) mod hiding;
mod operators;
mod signatures;
mod subscripts;
mod traits;

pub(crate) use operators::BINARY;
pub(crate) use signatures::{mentions, of_method, result, with_named_types};
pub(crate) use traits::unique;

use crate::{conditions, host::holds_directive, profile, quiet, runtime, runtime_crate};
use offload_kernels_gen::{
    builtins, ir,
    syntax::{
        Directive, Errors, Questions, Surroundings, WithoutDirectives, hidden, lower_routine,
    },
};
use proc_macro2::{Ident, Literal, Span, TokenStream};
use quote::{ToTokens, quote};
use signatures::has_built_in_name;
use syn::{
    Attribute, Block, FnArg, ImplItem, Item, Signature, Visibility, ext::IdentExt, parse_quote,
    visit_mut::VisitMut,
};

/// The body of a closure that gives a unit's `Description`, once its typed copy has been declared.
pub(crate) fn description(
    unit: &ir::Unit,
    questions: &Questions,
    is_hidden: &TokenStream,
) -> TokenStream {
    let (runtime, ir, profile) =
        (runtime(), Literal::byte_string(&unit.encode()), profile::current());
    let (facts, description) = (&questions.facts, hidden("description", Span::call_site()));
    quote!({
        use #runtime::probes::*;
        let mut #description = #runtime::Description {
            ir: #ir,
            file: ::core::file!(),
            profile: #profile,
            facts: ::std::vec::Vec::new(),
            is_hidden: #is_hidden,
        };
        { let #description = &mut #description; #(#facts)* }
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
pub(crate) fn describer(
    signature: &Signature,
    body: &mut Block,
    is_hidden: &TokenStream,
    errors: &mut Errors,
) -> TokenStream {
    let around = Surroundings { runtime: runtime(), ..Default::default() };
    let clean = errors.count();
    if let Some(keyword) = signature.asyncness {
        errors.at(keyword, "a routine cannot be `async`", "remove the keyword");
    }
    conditions::refuse_undecided(body, errors);
    let (unit, questions) = lower_routine(signature, body, &around, errors);
    WithoutDirectives.visit_block_mut(body);
    let runtime = runtime();
    if errors.count() > clean {
        return quote!(|| #runtime::any());
    }
    let (slots, typed, description) =
        (&questions.slots, typed_copy(&questions), description(&unit, &questions, is_hidden));
    quote!(|| { #slots #typed #description })
}

/// What a sibling answers.
pub(crate) enum Answer {
    /// Nothing yet: it is declared in a trait.
    Open,
    /// A routine, with its describer.
    Routine(TokenStream),
    /// A method of a trait object.
    Dynamic,
    /// A method that only the host can call.
    ForHost,
    /// Whatever this code gives.
    Given(TokenStream),
}

/// The answer for a method with a body. One that takes or gives text is left to the host, so that
/// a trait or an `impl` can be marked whole.
fn answer(
    signature: &Signature,
    body: &mut Block,
    is_hidden: &TokenStream,
    errors: &mut Errors,
) -> Answer {
    let (inputs, output) = (&signature.inputs, &signature.output);
    if mentions(quote!(#inputs #output), &|it| it == "String" || it == "str" || it == "Formatter")
        && !mentions(quote!(#output), &|it| it == "impl")
    {
        // One whose errors are string literals can be a routine all the same.
        let mut refusals = Errors::default();
        if quote!(#output).to_string().ends_with("'static str >")
            && !mentions(quote!(#inputs), &|it| it == "str" || it == "String")
        {
            let described = describer(signature, body, is_hidden, &mut refusals);
            if refusals.count() == 0 {
                return Answer::Routine(described);
            }
        }
        return Answer::ForHost;
    }
    Answer::Routine(describer(signature, body, is_hidden, errors))
}

/// The sibling of a method or associated function. If it `declares` that, it stands in a trait.
pub(crate) fn sibling(
    signature: &Signature,
    visibility: &Visibility,
    answer: Answer,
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
    let takes_self = match signature.receiver() {
        Some(_) if matches!(answer, Answer::Dynamic) => quote!(()),
        Some(it) if matches!(*it.ty, syn::Type::Reference(_)) => {
            quote!(#runtime::ByReference<Self>)
        }
        Some(_) => quote!(#runtime::ByValue<Self>),
        None => quote!(()),
    };
    // Only a call of the real function tells what its `impl Trait` is.
    let (real, is_opaque) = (&signature.ident, mentions(result.clone(), &|it| it == "impl"));
    let is_built_in = has_built_in_name(real);
    let giving = (is_opaque && !is_built_in).then(|| quote!(.giving(Self::#real(#(#arguments),*))));
    let mut body = match answer {
        Answer::Open => None,
        Answer::ForHost => Some(quote!(#runtime::Probed::for_host())),
        Answer::Routine(describer) => Some(quote!(#runtime::Probed::routine(#describer) #giving)),
        Answer::Given(code) => Some(code),
        Answer::Dynamic => Some(quote!(#runtime::Probed::dynamic(|| #name))),
    };
    // A name that a built-in has too is probed without arguments, beside the real call.
    let mut awaited = None;
    if is_built_in {
        (sibling.inputs, sibling.unsafety) = (parse_quote!(&self), None);
        awaited = signatures::awaited(signature, is_opaque);
        if is_opaque {
            sibling.generics.params.push(parse_quote!(OffloadResult));
            result = quote!(OffloadResult);
        }
        if awaited.is_some() {
            body = body.map(|body| quote!(#runtime::Awaiting::arguments({ #body })));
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
    let probed = quote!(#runtime::Probed<#result, impl #runtime::Callee, #takes_self>);
    sibling.output = match awaited {
        Some(wanted) => parse_quote!(-> #runtime::Awaiting<#wanted, #probed>),
        None => parse_quote!(-> #probed),
    };
    let body = body.map_or(quote!(;), |body| quote!({ #body }));
    quote!(#[doc(hidden)] #quiet #visibility #sibling #body)
}

/// The sibling of a function that stands in an `impl`.
fn member(
    function: &mut syn::ImplItemFn,
    is_hidden: &TokenStream,
    errors: &mut Errors,
) -> TokenStream {
    function.attrs.retain(|attribute| !Directive::is(attribute));
    let signature = of_method(&function.sig);
    let answer = answer(&signature, &mut function.block, is_hidden, errors);
    let conditions = function.attrs.iter().filter(|attribute| attribute.path().is_ident("cfg"));
    let sibling = sibling(&signature, &function.vis, answer, false);
    quote!(#(#conditions)* #sibling)
}

/// The sibling of a function that stands in an inherent `impl`.
pub(crate) fn of_member(function: &mut syn::ImplItemFn, errors: &mut Errors) -> TokenStream {
    member(function, &quote!(false), errors)
}

/// A free function's companion: a type of the same name, so that one `use` imports both.
///
/// `identity` is a `PhantomData` of a type that has the path of the function.
pub(crate) fn companion(
    function: &mut syn::ItemFn,
    identity: TokenStream,
    errors: &mut Errors,
) -> TokenStream {
    let (runtime, quiet, signature) = (runtime(), quiet(), with_named_types(&function.sig));
    let describer = describer(&signature, &mut function.block, &quote!(false), errors);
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
    let function = match signature.unsafety {
        Some(_) => quote!(impl ::core::marker::Sized),
        None => quote!(impl FnOnce(#(#types),*) -> #result),
    };
    quote! {
        #[doc(hidden)] #quiet
        #visibility enum #name {}

        #[doc(hidden)] #quiet
        impl #name {
            #visibility fn #sibling #generics(#called: #function, #(_: #types),*)
                -> #runtime::Probed<#result, impl #runtime::Callee> #bounds
            {
                #runtime::Probed::function(#identity, &#called, #describer)
            }
        }
    }
}

/// Marks what can be a routine in a module. What has a directive already, or is host code, stays as it is.
fn mark_module(items: &mut [Item], traits: &mut Vec<Ident>) {
    let is_free = |attributes: &[Attribute]| {
        !attributes.iter().any(|it| Directive::is(it) || it.path().is_ident("test"))
    };
    let is_routine = |signature: &Signature, body: &Block| {
        let mut errors = Errors::default();
        describer(&with_named_types(signature), &mut body.clone(), &quote!(false), &mut errors);
        errors.count() == 0
    };
    traits.extend(
        items.iter().filter_map(|item| {
            if let Item::Trait(it) = item { Some(it.ident.clone()) } else { None }
        }),
    );
    let krate = runtime_crate();
    let directive: Attribute = parse_quote!(#[#krate::offload(routine)]);
    for item in items {
        match item {
            Item::Fn(it) if is_free(&it.attrs) && is_routine(&it.sig, &it.block) => {
                it.attrs.push(directive.clone())
            }
            Item::Trait(it) if is_free(&it.attrs) => it.attrs.push(directive.clone()),
            Item::Mod(syn::ItemMod { attrs, content: Some((_, items)), .. }) if is_free(attrs) => {
                mark_module(items, traits)
            }
            Item::Impl(it) if !is_free(&it.attrs) => {}
            Item::Impl(block) if let Some((_, path, _)) = &block.trait_ => {
                let is_own = path.segments.last().is_some_and(|last| traits.contains(&last.ident));
                let are_routines = block
                    .items
                    .iter()
                    .all(|it| !matches!(it, ImplItem::Fn(it) if !is_routine(&it.sig, &it.block)));
                if is_own
                    || operators::is_standard(block)
                        && are_routines
                        && !holds_directive(block.to_token_stream())
                {
                    block.attrs.push(directive.clone());
                }
            }
            Item::Impl(block) => {
                let siblings = block.items.iter_mut().filter_map(|item| match item {
                    ImplItem::Fn(it) if is_free(&it.attrs) && is_routine(&it.sig, &it.block) => {
                        Some(of_member(it, &mut Errors::default()))
                    }
                    _ => None,
                });
                let siblings = siblings.collect();
                block.items.push(ImplItem::Verbatim(siblings));
            }
            _ => {}
        }
    }
}

/// Adds siblings to `item`, and returns what stands beside it.
pub(crate) fn expand(item: &mut Item, errors: &mut Errors) -> TokenStream {
    match item {
        Item::Fn(function)
            if mentions(function.sig.to_token_stream(), &|it| it == "self" || it == "Self") =>
        {
            let signature = of_method(&function.sig);
            let describer = describer(&signature, &mut function.block, &quote!(false), errors);
            return sibling(&signature, &function.vis, Answer::Routine(describer), false);
        }
        Item::Fn(function) => {
            return companion(function, quote!(::core::marker::PhantomData::<Self>), errors);
        }
        Item::Impl(block) if operators::is_standard(block) => {
            return operators::expand(block, errors);
        }
        Item::Impl(block) if block.trait_.is_some() => return traits::implement(block, errors),
        Item::Impl(block) => {
            let siblings = block.items.iter_mut().filter_map(|item| match item {
                ImplItem::Fn(function) => Some(of_member(function, errors)),
                _ => None,
            });
            let siblings = siblings.collect();
            block.items.push(ImplItem::Verbatim(siblings));
        }
        Item::Trait(declaration) => return traits::declare(declaration, errors),
        Item::Mod(syn::ItemMod { content: Some((_, items)), .. }) => {
            mark_module(items, &mut Vec::new())
        }
        _ => {}
    }
    quote!()
}
