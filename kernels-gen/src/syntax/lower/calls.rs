//! Calls of functions. The typed copy asks rustc what each one resolves to.

use super::{Edition, Lowering, places::is_capitalised};
use crate::{
    builtins::{self, Effect, Method, Owner},
    ir::{self, Kind, Slot},
    syntax::path::{Name, bare, bare_mut},
    types::Scalar,
};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{Expr, ExprPath, PathArguments, ext::IdentExt};

/// Traits whose functions may be built in. They have no value to probe, so only the function's own
/// path can tell.
const TRAITS: [&str; 17] = [
    "AsPrimitive",
    "Bounded",
    "Clone",
    "Default",
    "Float",
    "FloatConst",
    "From",
    "FromPrimitive",
    "Into",
    "NumCast",
    "One",
    "Ord",
    "PartialOrd",
    "PrimInt",
    "ToPrimitive",
    "TryFrom",
    "Zero",
];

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

/// The operator that a function such as `Add::add` is, and code that builds only if `path` is that function.
pub(in crate::syntax) fn operator_function(
    path: &ExprPath,
    owner: &str,
    name: &str,
) -> Option<(TokenStream, TokenStream)> {
    let symbols = [("Add", quote!(+)), ("Sub", quote!(-)), ("Mul", quote!(*)), ("Div", quote!(/))];
    let (_, symbol) = symbols
        .into_iter()
        .find(|it| it.0 == owner && owner.to_lowercase() == name && path.qself.is_none())?;
    let [owner, name] = [owner, name].map(|it| Ident::new(it, Span::call_site()));
    Some((
        symbol,
        quote!(let _ = [<u8 as ::core::ops::#owner<u8>>::#name; 0].into_iter().chain([#path]);),
    ))
}

/// The free function of the standard library that kernels have by this name.
fn standard(name: &str) -> Option<Method> {
    Some(match name {
        "swap" => Method::MemSwap,
        "replace" => Method::MemReplace,
        "take" => Method::MemTake,
        "eq" => Method::PtrEq,
        "from_fn" => Method::FromFn,
        "once" => Method::Once,
        "repeat" => Method::Repeat,
        "repeat_n" => Method::RepeatN,
        "repeat_with" => Method::RepeatWith,
        "successors" => Method::Successors,
        _ => Method::named(name)
            .filter(|it| matches!(it, Method::Min | Method::Max | Method::Zip))?,
    })
}

/// Whether the free function `name` in these modules belongs to the standard library.
fn is_of_std(modules: &[String], name: &str) -> bool {
    const SOURCES: &str = "chain empty from_fn once_with";
    match modules {
        [only] => only == "iter" && SOURCES.split(' ').any(|it| it == name),
        [first, ..] => ["std", "core", "alloc"].contains(&first.as_str()),
        [] => false,
    }
}

/// The crate that a path through `module` leads to, if a feature of the runtime describes its functions.
fn described_crate(module: &str) -> Option<&str> {
    match module {
        "glam" | "libm" | "nalgebra" => Some(module),
        "na" => Some("nalgebra"),
        _ => None,
    }
}

/// Whether the runtime may have a companion for a function that `use` has brought in as `name`.
fn may_be_imported(name: &str) -> bool {
    const OF_LIBM: &str = "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc \
        exp exp10 exp2 expm1 fabs floor fma fmax fmin fmod hypot lgamma log log10 log1p log2 pow rint \
        round sin sincos sinh sqrt tan tanh tgamma trunc";
    const OTHERS: &str = "min max swap replace center clamp distance distance_squared vec2 vec3 vec3a vec4 \
        dvec2 dvec3 dvec4 ivec2 ivec3 uvec2 uvec3 once repeat repeat_with successors";
    OF_LIBM.split(' ').any(|it| matches!(name.strip_prefix(it), Some("" | "f")))
        || OTHERS.split(' ').any(|it| it == name)
}

impl Lowering<'_> {
    pub(super) fn callee_slot(&mut self, span: Span) -> (Slot, Ident) {
        self.slot(span, quote!(Slot), |slot| quote_spanned!(span=> #slot.callee()))
    }

    /// Ties the arguments of a call with a built-in's name, and gives the call that tells its probe their types.
    pub(super) fn given<'e>(
        &mut self,
        written: impl IntoIterator<Item = &'e mut Expr>,
        lowered: &[ir::Expr],
        span: Span,
    ) -> TokenStream {
        let mut all = quote_spanned!(span=> ());
        for (argument, lowered) in written.into_iter().zip(lowered) {
            // rustc does not infer a closure's parameters through a call.
            if lowered.any(&|it| matches!(it.kind, Kind::Closure(..)))
                && matches!(
                    lowered.kind,
                    Kind::Closure(..) | Kind::Moved(_) | Kind::Borrow(..) | Kind::Block(..)
                )
            {
                all = quote_spanned!(span=> ((), #all));
                continue;
            }
            let slot = self.declare_slot(span, quote!(Slot));
            self.edit(Edition::Typed, argument, |it| quote_spanned!(span=> #slot.tie(#it)));
            all = quote_spanned!(span=> (#slot, #all));
        }
        quote_spanned!(span=> .given(#all))
    }

    /// Keeps a call that may be the built-in `method`, and beside it asks `probe`, which has no arguments.
    pub(super) fn probe(
        &mut self,
        expr: &mut Expr,
        method: Option<Method>,
        probe: TokenStream,
        span: Span,
    ) -> Slot {
        let (runtime, name) = (self.runtime(span), self.declare_slot(span, quote!(Slot)));
        let answer =
            Ident::new(if method == Some(Method::Collect) { "collecting" } else { "callee" }, span);
        let mut fact = quote_spanned!(span=> #name.#answer());
        if method.is_none_or(|it| {
            it.may(&[Effect::Converts, Effect::Constant])
                || matches!(it, Method::Sum | Method::Product)
        }) {
            fact = quote_spanned!(span=> #runtime::giving(#fact, #name.result().ty()));
        }
        let types = matches!(method, Some(Method::From | Method::Into)).then(|| {
            self.declare_slot(span, quote_spanned!(span=> Operands::<#runtime::op::From, _, _>))
        });
        let source = match expr {
            Expr::MethodCall(call) => Some(&mut *call.receiver),
            Expr::Call(call) => call.args.first_mut(),
            _ => None,
        };
        if let (Some(types), Some(source)) = (&types, source) {
            self.edit(Edition::Typed, source, |it| quote_spanned!(span=> #types.right(#it)));
        }
        if let Expr::Call(call) = expr {
            let item = self.declare_slot(span, quote!(Slot));
            let check = if call.args.is_empty() { quote!(evaluated) } else { quote!(trusted) };
            self.edit(Edition::Typed, &mut call.func, |it| quote_spanned!(span=> #item.tie(#it)));
            fact = quote_spanned!(span=> #item.#check(#fact));
        }
        self.edit(Edition::Typed, expr, |call| quote_spanned!(span=> #name.probe(#call, #probe)));
        if let Some(types) = types {
            self.edit(Edition::Typed, expr, |it| quote_spanned!(span=> #types.left(#it)));
            fact = quote_spanned!(span=> #runtime::conversion(#types.marked(), #fact));
        }
        self.fact(fact)
    }

    /// A call of a function that only its own path can prove to be built in.
    fn by_path(&mut self, expr: &mut Expr, name: &str, method: Option<Method>, span: Span) -> Kind {
        let Expr::Call(call) = expr else { return Kind::Unit };
        let (args, runtime) = (self.each(&mut call.args), self.runtime(span));
        let callee =
            Some(self.probe(expr, method, quote_spanned!(span=> #runtime::built_in()), span));
        Kind::Call { name: name.into(), method, callee, args }
    }

    /// Takes the answer from a call that `expr` now makes to a routine's sibling.
    fn ask_sibling(&mut self, expr: &mut Expr, span: Span) -> Option<Slot> {
        let (slot, name) = self.callee_slot(span);
        self.edit(Edition::Typed, expr, |call| quote_spanned!(span=> #name.call(#call, ())));
        Some(slot)
    }

    pub(super) fn call(&mut self, expr: &mut Expr, span: Span) -> Kind {
        let Expr::Call(call) = expr else { return Kind::Unit };
        let Expr::Path(path) = bare(&call.func).clone() else {
            if !matches!(bare(&call.func), Expr::Closure(_)) {
                return self.refuse(
                    &call.func,
                    "a call of this expression",
                    "name the closure with `let`, and call that",
                );
            }
            let (name, closure, args) =
                (Ident::new("called", Span::mixed_site()), bare(&call.func), &call.args);
            *expr = syn::parse_quote_spanned!(span=> ({ let mut #name = #closure; #name(#args) }));
            return self.expr(expr).kind;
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
                let help = "mark a `fn` with `#[offload(routine)]`; define a closure by a `let` without `mut`, or in the loop";
                return self.refuse(
                    ident,
                    "a plain function or changing closure from the code around it",
                    help,
                );
            }
            if self.around.variables.contains(&format!("{name}(..)")) {
                return self.outer_call(name, call);
            }
        }
        let associated = path.qself.is_some()
            || owner.is_some_and(|owner| {
                is_capitalised(owner)
                    || Scalar::named(owner).is_some()
                    || ["f16", "bf16", "i128", "u128"].contains(&owner)
            });
        let nullary = call.args.is_empty() && associated;
        match (owner, name.as_str()) {
            (Some(owner), _)
                if let Some((symbol, proof)) = operator_function(&path, owner, name)
                    && call.args.len() == 2 =>
            {
                let (first, second) = (&call.args[0], &call.args[1]);
                self.questions.typed.extend(self.among_items(proof));
                *expr = syn::parse_quote_spanned!(span=> ((#first) #symbol (#second)));
                self.expr(expr).kind
            }
            (Some("Neg"), "neg") if path.qself.is_none() && call.args.len() == 1 => {
                let proof =
                    quote!(let _ = [<i8 as ::core::ops::Neg>::neg; 0].into_iter().chain([#path]););
                self.questions.typed.extend(self.among_items(proof));
                let operand = &call.args[0];
                *expr = syn::parse_quote_spanned!(span=> (-(#operand)));
                self.expr(expr).kind
            }
            (None | Some("mem"), "size_of" | "align_of") | (Some("num_traits"), "zero" | "one")
                if call.args.is_empty() =>
            {
                self.by_path(expr, name, None, span)
            }
            (Some("Array" | "Array1" | "Array2" | "Array3"), "zeros") if call.args.len() == 1 => {
                self.new_array(expr, span)
            }
            (Some("Vec"), "new" | "with_capacity") => self.new_vector(expr, name, span),
            // Such as `T::PI()`.
            _ if nullary && is_capitalised(name) => self.by_path(expr, name, None, span),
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
                self.construct(expr, &path.path, fields, None)
            }
            _ if associated => self.associated_call(expr, &path, name, owner, span),
            (_, "fetch_add") => self.fetch_add(expr, span),
            (Some("num_traits" | "cast"), "cast") => {
                self.by_path(expr, name, Some(Method::From), span)
            }
            (Some("cmp"), "min" | "max")
            | (Some("mem"), "swap" | "replace" | "take")
            | (Some("ptr"), "eq")
            | (Some("iter"), "once" | "repeat" | "repeat_n" | "repeat_with" | "successors")
            | (None | Some("iter"), "zip")
            | (None | Some("array"), "from_fn") => {
                let args = match name.as_str() {
                    "zip" => call.args.iter_mut().map(|side| self.head(side)).collect(),
                    _ => self.arguments(standard(name), call.args.iter_mut()),
                };
                let runtime = self.runtime(span);
                let function = Ident::new(name, span);
                // It is the standard library's only if both are one item.
                self.edit(Edition::Typed, bare_mut(&mut call.func), |it| {
                    quote_spanned!(span=> #runtime::same_item(#it, #runtime::standard::#function))
                });
                let callee = match name.as_str() {
                    "from_fn" => Some(self.tie(expr, span, "length")),
                    "eq" => Some(self.tie(&mut call.func, span, "named")),
                    _ => None,
                };
                Kind::Call { name: name.clone(), method: self.function(name, &args), callee, args }
            }
            _ if is_of_std(before, name) => {
                let help = "write what it does in the loop, or in a routine";
                self.refuse(&path, &format!("the function `{}`", names.join("::")), help)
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
                let runtime = self.runtime(span);
                if let Some(home) = owner.and_then(described_crate) {
                    let (home, name) = (Ident::new(home, span), Ident::new(name, span));
                    function =
                        quote_spanned!(span=> #runtime::crates::#home::#name::#sibling #generics);
                } else if before.is_empty() && may_be_imported(name) {
                    function = quote_spanned!(span=> ({ use #runtime::companions::*; { use self::*; #function } }));
                }
                self.edit(
                    Edition::Typed,
                    expr,
                    |_| quote_spanned!(span=> #function(#path, #values)),
                );
                Kind::Call {
                    name: name.clone(),
                    method: self.function(name, &args),
                    callee: self.ask_sibling(expr, span),
                    args,
                }
            }
        }
    }

    /// The built-in that a free function is, if it is the standard library's.
    fn function(&self, name: &str, args: &[ir::Expr]) -> Option<Method> {
        let is_vector =
            |arg: &ir::Expr| matches!(&arg.kind, Kind::Borrow(place, _) if self.is_vector(place));
        match standard(name)? {
            Method::MemSwap if args.iter().all(is_vector) => Some(Method::SwapVectors),
            other => Some(other),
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
        let method = Method::named(name);
        let is_of_trait = owner.is_some_and(|owner| TRAITS.contains(&owner));
        if method.is_some() && is_of_trait {
            return self.by_path(expr, name, method, span);
        }
        let Expr::Call(call) = expr else { return Kind::Unit };
        let args = self.each(&mut call.args);
        let mut renamed = path.clone();
        let Some(last) = renamed.path.segments.last_mut() else { return Kind::Unit };
        last.ident = sibling(&last.ident);
        if method.is_none() {
            self.explain_if_unmarked(&last.ident);
        }
        let (sibling, runtime) = (last.ident.clone(), self.runtime(span));
        let callee = if method.is_none() {
            self.edit(Edition::Typed, bare_mut(&mut call.func), |_| quote!(#renamed));
            self.ask_sibling(expr, span)
        } else if path.qself.as_ref().is_some_and(|qself| qself.position > 0) {
            let given = self.given(&mut call.args, &args, span);
            Some(self.probe(
                expr,
                method,
                quote_spanned!(span=> #renamed(#runtime::any()) #given),
                span,
            ))
        } else {
            let parent = parent(path);
            let mut value = quote_spanned!(span=> #parent::__offload_value());
            // Only its argument tells which `Complex` is meant in `Complex::norm(z)`.
            let is_method = |it: Method| {
                it.belongs_to(Owner::Complex)
                    && !matches!(it, Method::New | Method::Cis | Method::From | Method::FromPolar)
            };
            if let (Some("Complex"), true, Some(first)) =
                (owner, method.is_some_and(is_method), call.args.first_mut())
            {
                let receiver = self.receiver(first, span);
                value = quote_spanned!(span=> #runtime::same_item(#value, *#receiver.peeled().peeled().subject()));
            }
            let given = self.given(&mut call.args, &args, span);
            Some(self.probe(expr, method, quote_spanned!(span=> #value.#sibling() #given), span))
        };
        Kind::Call { name: name.into(), method, callee, args }
    }
}
