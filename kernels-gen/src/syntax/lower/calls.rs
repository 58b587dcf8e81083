//! Calls. The typed copy asks rustc what each one resolves to.

use super::{Edition, Lowering, places::is_capitalised};
use crate::{
    builtins,
    ir::{Kind, Slot},
    syntax::{
        hidden,
        path::{Name, bare, bare_mut},
    },
    types::Scalar,
};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{Expr, ExprPath, PathArguments, ext::IdentExt, parse_quote_spanned};

/// Traits whose functions are built in wherever their arguments are built-in numbers.
const NUMERIC_TRAITS: [&str; 8] =
    ["Float", "From", "FromPrimitive", "Into", "NumCast", "Ord", "PrimInt", "ToPrimitive"];

/// Whether `expr` is written as an iterator: a range, or a chain that starts at a range or array.
pub(super) fn is_iterator(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::Range(_) => true,
        Expr::MethodCall(call) => {
            let name = call.method.to_string();
            builtins::SOURCES.contains(&name.as_str())
                || !builtins::CONSUMERS.contains(&name.as_str()) && is_iterator(&call.receiver)
        }
        _ => false,
    }
}

fn sibling(name: &Ident) -> Ident {
    Ident::new(&builtins::sibling(&name.unraw().to_string()), name.span())
}

/// `path` without its last segment.
fn parent(path: &ExprPath) -> TokenStream {
    let mut parent = path.clone();
    parent.path.segments.pop();
    parent.path.segments.pop_punct();
    match &parent.qself {
        Some(qself) if qself.position == 0 => {
            let ty = &qself.ty;
            quote!(<#ty>)
        }
        _ => quote!(#parent),
    }
}

impl Lowering<'_> {
    fn callee_slot(&mut self, span: Span) -> (Slot, Ident) {
        self.slot(span, quote!(Slot), |slot| quote_spanned!(span=> #slot.callee()))
    }

    /// Keeps a call that may be built in, and beside it asks `probe`, which has no arguments.
    fn probe(&mut self, expr: &mut Expr, probe: TokenStream, span: Span) -> Option<Slot> {
        let (slot, name) = self.callee_slot(span);
        self.edit(Edition::Typed, expr, |call| quote_spanned!(span=> #name.probe(#probe, #call)));
        Some(slot)
    }

    /// Takes the answer from a call that `expr` now makes to a routine's sibling.
    fn ask_sibling(&mut self, expr: &mut Expr, span: Span) -> Option<Slot> {
        let (slot, name) = self.callee_slot(span);
        self.edit(Edition::Typed, expr, |call| quote_spanned!(span=> #name.call(#call)));
        Some(slot)
    }

    /// Lowers the arguments of a built-in. A function named as one becomes a closure that calls it.
    fn arguments<'e>(
        &mut self,
        name: &str,
        args: impl Iterator<Item = &'e mut Expr>,
    ) -> Vec<crate::ir::Expr> {
        let arity = match name {
            "fold" | "reduce" => 2,
            "map" | "for_each" | "all" | "any" | "from_fn" | "and_then" | "is_some_and" => 1,
            _ => 0,
        };
        let mut args: Vec<_> = args.collect();
        if let Some(last) = args.last_mut().filter(|_| arity > 0)
            && let Expr::Path(function) = bare(last)
            && function.path.get_ident().is_none_or(|ident| self.lookup(&Name::of(ident)).is_none())
        {
            let span = syn::spanned::Spanned::span(function);
            let names: Vec<_> = ["a", "b"][..arity]
                .iter()
                .map(|name| Ident::new(name, Span::mixed_site()))
                .collect();
            **last = parse_quote_spanned!(span=> |#(#names),*| #function(#(#names),*));
        }
        self.each(args)
    }

    pub(super) fn method(&mut self, expr: &mut Expr, span: Span) -> Kind {
        let Expr::MethodCall(call) = expr else { return Kind::Unit };
        if let Some(push) = self.push(call) {
            return push;
        }
        let name = call.method.unraw().to_string();
        let on_iterator = is_iterator(&call.receiver);
        let known = [builtins::ADAPTORS, builtins::CONSUMERS, &["filter", "into_iter"]];
        if on_iterator && !known.iter().any(|names| names.contains(&name.as_str())) {
            return self.refuse(
                &call.method,
                &format!("the iterator method `{name}`"),
                "write it as a `for` loop",
            );
        }
        // A kernel has no text, so `expect` is `unwrap` to it.
        if let ("expect", Some(Expr::Lit(_))) = (name.as_str(), call.args.first()) {
            (call.method, call.args) = (Ident::new("unwrap", span), Default::default());
            return self.method(expr, span);
        }
        let plain = (self.edition == Edition::Typed).then(|| self.without_slots(&call.receiver));
        let mut args = vec![self.expr(&mut call.receiver)];
        args.extend(self.arguments(&name, call.args.iter_mut()));
        let callee = if on_iterator || builtins::SOURCES.contains(&name.as_str()) {
            None
        } else if builtins::is_built_in(&name) {
            // The length of a shared array comes from its view, without a borrow of its elements.
            if let (Kind::Capture(at), "len") = (&args[0].kind, name.as_str())
                && self.captures[*at].indexed
            {
                let view = hidden(format_args!("view{at}"), span);
                self.edit(Edition::Cores, &mut call.receiver, |_| quote!(#view));
            }
            let (runtime, sibling) = (self.runtime(span), sibling(&call.method));
            let probe = quote_spanned!(span=> #runtime::Receiver::of(&(#plain)).peeled().peeled().value().#sibling());
            self.probe(expr, probe, span)
        } else {
            if self.edition == Edition::Typed {
                call.method = sibling(&call.method);
            }
            self.ask_sibling(expr, span)
        };
        Kind::Call { name, callee, args }
    }

    /// A second copy of a receiver for its probe. Only a routine's `self` needs another name.
    fn without_slots(&self, receiver: &Expr) -> TokenStream {
        fn renamed(tokens: TokenStream) -> TokenStream {
            use proc_macro2::{Group, TokenTree};
            let rename = |token| match token {
                TokenTree::Ident(ident) if ident == "self" => hidden("self", ident.span()).into(),
                TokenTree::Group(group) => {
                    Group::new(group.delimiter(), renamed(group.stream())).into()
                }
                other => other,
            };
            tokens.into_iter().map(rename).collect()
        }
        if self.returns.is_some() { renamed(quote!(#receiver)) } else { quote!(#receiver) }
    }

    pub(super) fn call(&mut self, expr: &mut Expr, span: Span) -> Kind {
        let Expr::Call(call) = expr else { return Kind::Unit };
        let Expr::Path(path) = bare(&call.func).clone() else {
            return self.refuse(
                &call.func,
                "a call of this expression",
                "name the closure with `let`, and call that",
            );
        };
        let names: Vec<String> =
            path.path.segments.iter().map(|part| part.ident.unraw().to_string()).collect();
        let Some((name, before)) = names.split_last() else { return Kind::Unit };
        let owner = before.last().map(String::as_str);
        if let Some(ident) = path.path.get_ident().filter(|_| path.qself.is_none()) {
            if let Some(local) = self.lookup(&Name::of(ident)) {
                return Kind::CallClosure(local, self.each(&mut call.args));
            }
            if self.around.variables.contains(&format!("{name}()")) {
                let help = "move the closure into the loop, or make it a `fn` marked `#[offload(routine)]`";
                return self.refuse(
                    ident,
                    "a closure or plain function from the code around it",
                    help,
                );
            }
        }
        let associated = path.qself.is_some()
            || owner.is_some_and(|owner| is_capitalised(owner) || Scalar::named(owner).is_some());
        let nullary = call.args.is_empty() && associated;
        match (owner, name.as_str()) {
            _ if nullary
                && (builtins::CONSTANTS.contains(&name.as_str()) || is_capitalised(name)) =>
            {
                self.constant(expr, name, span, true)
            }
            (None | Some("Option"), "Some") if call.args.len() == 1 => {
                Kind::Some(self.boxed(&mut call.args[0]))
            }
            _ if is_capitalised(name) => {
                let args = self.each(&mut call.args);
                // With braces it can only be a constructor, whatever its name suggests.
                let (members, values) =
                    ((0..args.len()).map(syn::Index::from), call.args.clone().into_iter());
                self.edit(
                    Edition::Typed,
                    expr,
                    |_| quote_spanned!(span=> #path { #(#members: #values),* }),
                );
                let fields =
                    args.into_iter().enumerate().map(|(at, arg)| (at.to_string(), arg)).collect();
                Kind::Construct {
                    ty: self.tie(expr, span, "ty"),
                    name: name.clone(),
                    fields,
                    rest: None,
                }
            }
            _ if associated => self.associated_call(expr, &path, name, owner, span),
            (_, "fetch_add") => self.fetch_add(expr, span),
            (Some("cmp"), "min" | "max")
            | (Some("mem"), "swap" | "replace")
            | (None | Some("array"), "from_fn") => {
                let args = self.arguments(name, call.args.iter_mut());
                let runtime = self.runtime(span);
                let function = Ident::new(name, span);
                // It is the standard library's only if both are one item.
                self.edit(Edition::Typed, bare_mut(&mut call.func), |it| {
                    quote_spanned!(span=> #runtime::same_item(#it, #runtime::standard::#function))
                });
                let callee = (name == "from_fn").then(|| self.tie(expr, span, "length"));
                Kind::Call {
                    name: if name == "swap" { "mem::swap".into() } else { name.clone() },
                    callee,
                    args,
                }
            }
            _ => {
                let args = self.each(&mut call.args);
                let mut companion = path.clone();
                let generics = companion
                    .path
                    .segments
                    .last_mut()
                    .map(|last| std::mem::replace(&mut last.arguments, PathArguments::None));
                let (sibling, values) =
                    (Ident::new(&builtins::sibling("call"), span), call.args.clone());
                self.edit(
                    Edition::Typed,
                    expr,
                    |_| quote_spanned!(span=> #companion::#sibling #generics(#path, #values)),
                );
                Kind::Call { name: name.clone(), callee: self.ask_sibling(expr, span), args }
            }
        }
    }

    fn associated_call(
        &mut self,
        expr: &mut Expr,
        path: &ExprPath,
        name: &str,
        owner: Option<&str>,
        span: Span,
    ) -> Kind {
        let Expr::Call(call) = expr else { return Kind::Unit };
        let args = self.each(&mut call.args);
        let mut renamed = path.clone();
        let Some(last) = renamed.path.segments.last_mut() else { return Kind::Unit };
        last.ident = sibling(&last.ident);
        let (sibling, runtime) = (last.ident.clone(), self.runtime(span));
        let callee = if !builtins::is_built_in(name) {
            self.edit(Edition::Typed, bare_mut(&mut call.func), |_| quote!(#renamed));
            self.ask_sibling(expr, span)
        } else if owner.is_some_and(|owner| NUMERIC_TRAITS.contains(&owner)) {
            self.probe(expr, quote_spanned!(span=> #runtime::built_in()), span)
        } else if path.qself.as_ref().is_some_and(|qself| qself.position > 0) {
            self.probe(expr, quote_spanned!(span=> #renamed(#runtime::any())), span)
        } else {
            let owner = parent(path);
            self.probe(expr, quote_spanned!(span=> #owner::__offload_value().#sibling()), span)
        };
        Kind::Call { name: name.into(), callee, args }
    }
}
