//! The functions that give a closure parameter to an offloaded loop, by themselves or through others.

use crate::{closures::is_offloaded, host::attributes};
use offload_kernels_gen::syntax::mentions;
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::{
    Attribute, Expr, FnArg, ImplItemFn, Pat, PathArguments, Signature, Type, TypeParamBound,
    WherePredicate,
    visit_mut::{self, VisitMut},
};

/// A parameter that is declared as an `Fn`, or as a reference to one.
pub(crate) struct Parameter {
    pub name: Ident,
    /// Its place among the parameters, not counting `self`.
    position: usize,
    /// How many arguments it takes.
    arity: usize,
    /// Whether the closure must be `'static`.
    is_static: bool,
    /// The name of its type, unless that is an `impl`.
    ty: Option<String>,
}

/// Those of a function.
pub(crate) fn closure_parameters(signature: &Signature) -> Vec<Parameter> {
    fn bounds<'a>(ty: &'a Type, signature: &'a Signature) -> Vec<&'a TypeParamBound> {
        match ty {
            Type::Reference(it) if it.mutability.is_none() => bounds(&it.elem, signature),
            Type::Paren(syn::TypeParen { elem, .. }) | Type::Group(syn::TypeGroup { elem, .. }) => {
                bounds(elem, signature)
            }
            Type::ImplTrait(it) => it.bounds.iter().collect(),
            Type::Path(path) => {
                let declared =
                    signature.generics.type_params().filter(|it| path.path.is_ident(&it.ident));
                let predicates =
                    signature.generics.where_clause.iter().flat_map(|it| &it.predicates);
                let added = predicates.filter_map(|it| match it {
                    WherePredicate::Type(it) if matches!(&it.bounded_ty, Type::Path(own) if own.path.get_ident().is_some_and(|name| path.path.is_ident(name))) => Some(&it.bounds),
                    _ => None,
                });
                declared.map(|it| &it.bounds).chain(added).flatten().collect()
            }
            _ => Vec::new(),
        }
    }
    let typed = signature
        .inputs
        .iter()
        .filter_map(|it| if let FnArg::Typed(it) = it { Some(it) } else { None });
    let each = typed.enumerate().filter_map(|(position, parameter)| {
        let (Pat::Ident(name), bounds) = (&*parameter.pat, bounds(&parameter.ty, signature)) else {
            return None;
        };
        let arity = bounds.iter().find_map(|bound| match bound {
            TypeParamBound::Trait(it) => match it.path.segments.last()? {
                syn::PathSegment { ident, arguments: PathArguments::Parenthesized(list) }
                    if ident == "Fn" =>
                {
                    Some(list.inputs.len())
                }
                _ => None,
            },
            _ => None,
        })?;
        let is_static = bounds.iter().any(|it| matches!(it, TypeParamBound::Lifetime(_)));
        let ty = parameter.ty.to_token_stream().to_string();
        let ty = (!ty.contains("impl ")).then(|| ty.rsplit(' ').next().unwrap_or_default().into());
        Some(Parameter { name: name.ident.clone(), position, arity, is_static, ty })
    });
    each.collect()
}

/// A closure parameter of some function in the program.
pub(super) struct Taken {
    pub function: String,
    position: usize,
    arity: usize,
    /// Whether a closure that borrows from its caller fits, and is done with when the function returns.
    can_borrow: bool,
    pub is_offloaded: bool,
    /// The functions that it is handed on to, each with its position there.
    handed_to: Vec<(String, usize)>,
}

/// Finds what a function does with one parameter.
struct Uses<'a>(&'a Ident, &'a mut Taken);

impl Uses<'_> {
    fn offloads(&mut self, attributes: &[Attribute], code: &impl ToTokens) {
        self.1.is_offloaded |=
            is_offloaded(attributes) && mentions(code.to_token_stream(), &|it| it == self.0);
    }
}

impl VisitMut for Uses<'_> {
    fn visit_local_mut(&mut self, local: &mut syn::Local) {
        self.offloads(&local.attrs, local);
        visit_mut::visit_local_mut(self, local);
    }

    fn visit_stmt_macro_mut(&mut self, call: &mut syn::StmtMacro) {
        self.offloads(&call.attrs, call);
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let own = attributes(expr).cloned().unwrap_or_default();
        self.offloads(&own, expr);
        if let Some((callee, arguments)) = crate::offers::callee(expr) {
            let is_it =
                |argument: &Expr| self.0 == quote!(#argument).to_string().trim_start_matches("& ");
            let positions = arguments.iter().enumerate().filter(|it| is_it(it.1));
            self.1.handed_to.extend(positions.map(|(at, _)| (callee.clone(), at)));
        }
        visit_mut::visit_expr_mut(self, expr);
    }
}

/// The closure parameters of the function that `tokens` are.
pub(super) fn taken_by(tokens: TokenStream) -> Vec<Taken> {
    let Ok(mut function) = syn::parse2::<ImplItemFn>(tokens) else { return Vec::new() };
    let result = function.sig.output.to_token_stream();
    // Clauses on the function itself stand for a directive on its loop.
    let clauses = function
        .attrs
        .iter()
        .filter(|it| it.meta.require_list().is_ok())
        .cloned()
        .collect::<Vec<_>>();
    let may_keep =
        result.to_string().contains(['&', '\'']) || mentions(result.clone(), &|it| it == "impl");
    let each = closure_parameters(&function.sig).into_iter().map(
        |Parameter { name, position, arity, is_static, ty }| {
            let may_keep =
                may_keep || ty.is_some_and(|ty| mentions(result.clone(), &|it| *it == ty));
            let mut taken = Taken {
                function: function.sig.ident.to_string(),
                position,
                arity,
                can_borrow: !is_static && !may_keep && function.sig.asyncness.is_none(),
                is_offloaded: false,
                handed_to: Vec::new(),
            };
            let mut uses = Uses(&name, &mut taken);
            uses.offloads(&clauses, &function.block);
            uses.visit_block_mut(&mut function.block);
            taken
        },
    );
    each.collect()
}

/// Marks the parameters that reach a loop through other functions.
pub(super) fn spread(all: &mut [Taken]) {
    let reaches = |all: &[Taken], own: &Taken| {
        let is_next = |it: &Taken| {
            it.is_offloaded && own.handed_to.contains(&(it.function.clone(), it.position))
        };
        !own.is_offloaded && all.iter().any(is_next)
    };
    while let Some(at) = all.iter().position(|it| reaches(all, it)) {
        all[at].is_offloaded = true;
    }
}

/// What the functions of one name do with the closure at one position.
pub(crate) struct Wanted {
    pub arity: usize,
    /// Whether all of them give it to a loop.
    pub is_sure: bool,
}

pub(super) fn wanted(all: &[Taken], function: &str, position: usize) -> Option<Wanted> {
    let mut alike = all.iter().filter(|it| it.function == function && it.position == position);
    let arity = alike.clone().find(|it| it.is_offloaded)?.arity;
    let is_sure = alike.clone().all(|it| it.is_offloaded && it.arity == arity);
    alike.all(|it| it.can_borrow).then_some(Wanted { arity, is_sure })
}
