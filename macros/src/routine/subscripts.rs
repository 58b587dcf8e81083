//! A marked `Index` in the form that all cores can run at once: it goes through raw pointers, and
//! so borrows no array whole.

use crate::runtime;
use offload_kernels_gen::syntax::hidden;
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{
    Block, Expr, FnArg, Generics, ImplItemFn, Stmt, Token, parse_quote,
    punctuated::Punctuated,
    visit_mut::{self, VisitMut},
};

/// Whether `place` is `self` with fields and subscripts after it.
fn is_in_self(place: &Expr) -> bool {
    match place {
        Expr::Path(it) => it.path.is_ident("self"),
        Expr::Field(it) => is_in_self(&it.base),
        Expr::Index(it) => is_in_self(&it.expr),
        Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Group(syn::ExprGroup { expr, .. }) => {
            is_in_self(expr)
        }
        Expr::Unary(it) => matches!(it.op, syn::UnOp::Deref(_)) && is_in_self(&it.expr),
        _ => false,
    }
}

/// Makes `block` give an address in the place of its `&self.part`, if it ends in one.
fn give_address(block: &mut Block) -> Option<()> {
    let Stmt::Expr(last, None) = block.stmts.last_mut()? else { return None };
    let Expr::Reference(syn::ExprReference { expr: place, .. }) = &*last else { return None };
    is_in_self(place).then_some(())?;
    *last = parse_quote!((&raw const #place).cast_mut());
    Some(())
}

struct RawPlaces {
    this: Ident,
    checked: Ident,
    /// The places that are subscripted, as they are spelt.
    arrays: Vec<String>,
    /// Whether it has understood all of the body.
    is_whole: bool,
}

impl VisitMut for RawPlaces {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let (runtime, this, checked) = (runtime(), self.this.clone(), self.checked.clone());
        let spelt = |place: &Expr| place.to_token_stream().to_string();
        let is_raw = match &*expr {
            Expr::Index(it) if is_in_self(&it.expr) => {
                self.arrays.push(spelt(&it.expr));
                true
            }
            Expr::MethodCall(it) => {
                it.method == "len" && self.arrays.contains(&spelt(&it.receiver))
            }
            _ => false,
        };
        visit_mut::visit_expr_mut(self, expr);
        let view = |array: &Expr| quote!(#runtime::Subscripted(&raw const #array).view());
        match expr {
            Expr::Path(it) if it.path.is_ident("self") => *expr = parse_quote!((*#this)),
            Expr::Index(it) if is_raw => {
                let (view, subscript) = (view(&it.expr), &it.index);
                *expr = parse_quote!((*#runtime::At::at(#view, #subscript, #checked)));
            }
            Expr::MethodCall(it) if is_raw => *it.receiver = Expr::Verbatim(view(&it.receiver)),
            Expr::Return(_) => self.is_whole = false,
            _ => {}
        }
    }

    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        match call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated) {
            Ok(mut args) => {
                args.iter_mut().for_each(|arg| self.visit_expr_mut(arg));
                call.tokens = args.into_token_stream();
            }
            Err(_) => self.is_whole = false,
        }
    }

    fn visit_lit_str_mut(&mut self, text: &mut syn::LitStr) {
        self.is_whole &= !text.value().contains("{self");
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}

    fn visit_attribute_mut(&mut self, _: &mut syn::Attribute) {
        self.is_whole = false;
    }
}

/// The `locate` of `RawIndex` for the function `index`, unless its body is of another form.
pub(super) fn raw_index(index: &ImplItemFn, generics: &Generics) -> Option<TokenStream> {
    // What only a bound makes subscriptable has no view.
    let bounds = &generics.where_clause;
    let bounds = quote!(#generics #bounds).to_string();
    (!bounds.contains("Index") && !bounds.contains("Deref")).then_some(())?;
    let Some(FnArg::Typed(subscript)) = index.sig.inputs.last() else { return None };
    let [this, checked] = ["this", "checked"].map(|name| hidden(name, Span::call_site()));
    let (mut body, runtime) = (index.block.clone(), runtime());
    give_address(&mut body)?;
    let mut places = RawPlaces { this, checked, arrays: Vec::new(), is_whole: true };
    // A length may be asked for before its array is first subscripted.
    places.visit_block_mut(&mut body.clone());
    places.visit_block_mut(&mut body);
    let RawPlaces { this, checked, is_whole, .. } = places;
    is_whole.then(|| {
        quote! {
            #[inline(always)]
            unsafe fn locate(#this: *const Self, #subscript, #checked: bool) -> *mut Self::Output {
                use #runtime::Dereferenced as _;
                unsafe { #body }
            }
        }
    })
}
