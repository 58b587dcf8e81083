//! The closure parameters of one function, and what it does with each.

use crate::{closures::is_offloaded, host::attributes};
use offload_kernels_gen::syntax::mentions;
use proc_macro2::Ident;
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
    /// Whether its bounds may let the function clone what the closure owns.
    may_be_cloned: bool,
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
        let gives_no_clone = |bound: &&TypeParamBound| match bound {
            TypeParamBound::Trait(it) => it.path.segments.last().is_some_and(|last| {
                ["Fn", "Send", "Sync", "Copy", "Sized"].iter().any(|name| last.ident == name)
            }),
            _ => true,
        };
        // A type of the `impl` has its other bounds there.
        let is_own = |ty: &String| signature.generics.type_params().any(|it| it.ident == ty);
        let may_be_cloned = !bounds.iter().all(gives_no_clone) || !ty.iter().all(is_own);
        Some(Parameter { name: name.ident.clone(), position, arity, is_static, may_be_cloned, ty })
    });
    each.collect()
}

/// What a function does with a closure parameter.
pub(super) struct Taken {
    pub position: usize,
    pub arity: usize,
    /// Whether a closure of another type, which borrows the one that is meant, fits too.
    pub takes_stand_in: bool,
    pub may_be_cloned: bool,
    pub is_offloaded: bool,
    /// The functions that it is handed on to, each with its position there.
    pub handed_to: Vec<(String, usize)>,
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

/// Those of a function, unless its result may borrow from the temporaries of a call.
pub(super) fn taken_by(function: &mut ImplItemFn) -> Vec<Taken> {
    let (inputs, result) = (&function.sig.inputs, function.sig.output.to_token_stream());
    let may_borrow =
        result.to_string().contains(['&', '\'']) || mentions(result.clone(), &|it| it == "impl");
    if may_borrow || function.sig.asyncness.is_some() {
        return Vec::new();
    }
    // Clauses on the function itself stand for a directive on its loop.
    let clauses = function.attrs.iter().filter(|it| it.meta.require_list().is_ok());
    let clauses: Vec<_> = clauses.cloned().collect();
    let types = Vec::from_iter(inputs.iter().map(ToTokens::to_token_stream).chain([result]));
    let each = closure_parameters(&function.sig).into_iter().map(|parameter| {
        let Parameter { name, position, arity, is_static, may_be_cloned, ty } = parameter;
        let is_shared = ty.is_some_and(|ty| {
            types.iter().filter(|&it| mentions(it.clone(), &|word| *word == ty)).count() > 1
        });
        let takes_stand_in = !is_static && !is_shared;
        let mut taken = Taken {
            position,
            arity,
            takes_stand_in,
            may_be_cloned,
            is_offloaded: false,
            handed_to: Vec::new(),
        };
        let mut uses = Uses(&name, &mut taken);
        uses.offloads(&clauses, &function.block);
        uses.visit_block_mut(&mut function.block);
        taken
    });
    each.collect()
}
