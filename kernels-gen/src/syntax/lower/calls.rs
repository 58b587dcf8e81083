//! Calls of functions. The typed copy asks rustc what each one resolves to.

use super::{Edition, Lowering, places::is_capitalised};
use crate::{
    builtins,
    ir::{self, Kind, Slot},
    syntax::{
        blamed,
        path::{Name, bare, bare_mut},
    },
    types::Scalar,
};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{Expr, ExprPath, PathArguments, ext::IdentExt};

/// Traits whose functions are built in wherever their arguments are built-in numbers.
const NUMERIC_TRAITS: [&str; 8] =
    ["Float", "From", "FromPrimitive", "Into", "NumCast", "Ord", "PrimInt", "ToPrimitive"];

pub(super) fn sibling(name: &Ident) -> Ident {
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
    pub(super) fn probe(
        &mut self,
        expr: &mut Expr,
        probe: TokenStream,
        span: Span,
    ) -> Option<Slot> {
        let types = self.source_of_conversion(expr, span);
        let (slot, name) = self.callee_slot(span);
        self.edit(Edition::Typed, expr, |call| quote_spanned!(span=> #name.probe(#call, #probe)));
        if let Some(types) = types {
            self.edit(Edition::Typed, expr, |it| quote_spanned!(span=> #types.left(#it)));
            let (runtime, probed) = (self.runtime(span), &self.questions.facts[slot]);
            self.questions.facts[slot] =
                quote_spanned!(span=> #runtime::routine_or(#types.marked(), #probed));
        }
        Some(slot)
    }

    /// If `call` is a conversion, ties its source to a slot that asks for a marked `From`.
    fn source_of_conversion(&mut self, call: &mut Expr, span: Span) -> Option<Ident> {
        let is_from =
            |path: &ExprPath| path.path.segments.last().is_some_and(|it| it.ident == "from");
        let source = match call {
            Expr::MethodCall(call) if call.method == "into" => &mut call.receiver,
            Expr::Call(call) if matches!(bare(&call.func), Expr::Path(path) if is_from(path)) => {
                call.args.first_mut()?
            }
            _ => return None,
        };
        let (runtime, types) =
            (self.runtime(span), blamed(format_args!("from{}", self.questions.facts.len()), span));
        self.questions.slots.extend(quote_spanned!(span=> let #types = #runtime::Operands::<#runtime::op::From, _, _>::NEW;));
        self.edit(Edition::Typed, source, |it| quote_spanned!(span=> #types.right(#it)));
        Some(types)
    }

    /// Takes the answer from a call that `expr` now makes to a routine's sibling.
    pub(super) fn ask_sibling(&mut self, expr: &mut Expr, span: Span) -> Option<Slot> {
        let (slot, name) = self.callee_slot(span);
        self.edit(Edition::Typed, expr, |call| quote_spanned!(span=> #name.call(#call)));
        Some(slot)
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
            (None | Some("mem"), "size_of" | "align_of") | (Some("num_traits"), "zero" | "one")
                if call.args.is_empty() =>
            {
                self.constant(expr, name, span, true)
            }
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
            (Some("num_traits" | "cast"), "cast") => {
                let (args, runtime) = (self.each(&mut call.args), self.runtime(span));
                let callee = self.probe(expr, quote_spanned!(span=> #runtime::built_in()), span);
                Kind::Call { name: "from".into(), callee, args }
            }
            (Some("cmp"), "min" | "max")
            | (Some("mem"), "swap" | "replace")
            | (None | Some("iter"), "zip")
            | (None | Some("array"), "from_fn") => {
                let args = match name.as_str() {
                    "zip" => call.args.iter_mut().map(|side| self.head(side)).collect(),
                    _ => self.arguments(name, call.args.iter_mut()),
                };
                let runtime = self.runtime(span);
                let function = Ident::new(name, span);
                // It is the standard library's only if both are one item.
                self.edit(Edition::Typed, bare_mut(&mut call.func), |it| {
                    quote_spanned!(span=> #runtime::same_item(#it, #runtime::standard::#function))
                });
                let callee = (name == "from_fn").then(|| self.tie(expr, span, "length"));
                Kind::Call { name: self.function_name(name, &args), callee, args }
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
                let mut function = quote_spanned!(span=> #companion::#sibling #generics);
                // The module's own routine of this name hides the companion of the standard function.
                if before.is_empty() && ["min", "max", "swap", "replace"].contains(&name.as_str()) {
                    let runtime = self.runtime(span);
                    function = quote_spanned!(span=> ({ use #runtime::companions::*; { use self::*; #function } }));
                }
                self.edit(
                    Edition::Typed,
                    expr,
                    |_| quote_spanned!(span=> #function(#path, #values)),
                );
                Kind::Call {
                    name: self.function_name(name, &args),
                    callee: self.ask_sibling(expr, span),
                    args,
                }
            }
        }
    }

    /// The name by which the linker tells a function of the standard library from a method.
    fn function_name(&self, name: &str, args: &[ir::Expr]) -> String {
        let is_vector =
            |arg: &ir::Expr| matches!(&arg.kind, Kind::Borrow(place, _) if self.is_vector(place));
        match name {
            "swap" if args.iter().all(is_vector) => "swap_with_slice".into(),
            "swap" | "replace" => format!("mem::{name}"),
            _ => name.into(),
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
        let callee = if name == "try_from" {
            Some(self.tie(expr, span, "converted"))
        } else if !builtins::is_built_in(name) {
            self.edit(Edition::Typed, bare_mut(&mut call.func), |_| quote!(#renamed));
            self.ask_sibling(expr, span)
        } else if owner.is_some_and(|owner| NUMERIC_TRAITS.contains(&owner)) {
            self.probe(expr, quote_spanned!(span=> #runtime::built_in()), span)
        } else if path.qself.as_ref().is_some_and(|qself| qself.position > 0) {
            self.probe(expr, quote_spanned!(span=> #renamed(#runtime::any())), span)
        } else {
            let parent = parent(path);
            let mut value = quote_spanned!(span=> #parent::__offload_value());
            // Only its argument tells which `Complex` is meant in `Complex::norm(z)`.
            if let (Some("Complex"), true, Some(first)) =
                (owner, builtins::COMPLEX.contains(&name), call.args.first_mut())
            {
                let receiver = self.receiver(first, span);
                value = quote_spanned!(span=> #runtime::same_item(#value, #receiver));
            }
            self.probe(expr, quote_spanned!(span=> #value.#sibling()), span)
        };
        Kind::Call { name: name.into(), callee, args }
    }
}
