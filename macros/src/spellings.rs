//! Other crates' spellings of what the standard library has too. Offloaded code gets the standard one.

use crate::{closures::is_offloaded, host::attributes, sources};
use offload_kernels_gen::syntax::is_chain;
use quote::{format_ident, quote, quote_spanned};
use syn::{
    Block, Expr, ExprMethodCall, Macro, Pat, Stmt, Token, parse_quote, parse_quote_spanned,
    punctuated::Punctuated,
    spanned::Spanned,
    visit_mut::{self, VisitMut},
};

#[derive(Default)]
pub(crate) struct Spellings {
    is_offloaded: bool,
    /// Whether the code at hand is run by one iteration.
    is_in_body: bool,
    /// The macros that have been replaced since the last statement of host code.
    replaced: Vec<syn::Path>,
}

/// The arguments of a call of the macro `name` of `itertools`, if it has several.
fn sides(call: &Macro, name: &str) -> Option<Vec<Expr>> {
    call.path.segments.last().filter(|last| last.ident == name && !sources::has_macro(name))?;
    let sides = call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated).ok()?;
    (sides.len() > 1).then(|| sides.into_iter().collect())
}

/// `((a, b), c)`, or the same with `open` before each pair.
fn paired<T: quote::ToTokens>(
    open: &proc_macro2::TokenStream,
    parts: impl IntoIterator<Item = T>,
) -> proc_macro2::TokenStream {
    let parts = parts.into_iter().map(|it| quote!(#it));
    parts.reduce(|before, next| quote!(#open(#before, #next))).unwrap_or_default()
}

fn variables(count: usize) -> Vec<syn::Ident> {
    (0..count).map(|at| format_ident!("side{at}", span = proc_macro2::Span::mixed_site())).collect()
}

/// Makes the rayon chain that `call` ends a serial one, if `std` has all of its methods.
fn serialise(call: &mut ExprMethodCall) {
    const SHARED: &str = "for_each sum product count any all min max min_by max_by min_by_key max_by_key collect \
        map filter filter_map enumerate zip copied cloned rev skip take step_by";
    fn source(call: &mut ExprMethodCall) {
        let name = call.method.to_string();
        if let Some(serial) =
            name.strip_prefix("par_").or((name == "into_par_iter").then_some("into_iter"))
            && ["iter", "into_iter", "chunks", "chunks_exact", "windows"]
                .contains(&serial.trim_end_matches("_mut"))
            && sources::rival(&name).is_none()
        {
            call.method = syn::Ident::new(serial, call.method.span());
        } else if SHARED.split(' ').any(|it| it == name) {
            let others = call.args.iter_mut().filter(|_| name == "zip");
            for part in others.chain([&mut *call.receiver]) {
                if let Expr::MethodCall(inner) = part {
                    source(inner);
                }
            }
        }
    }
    if SHARED.split(' ').take_while(|it| *it != "map").any(|it| call.method == it) {
        source(call);
    }
}

impl Spellings {
    fn within(&mut self, is_marked: bool, visit: impl FnOnce(&mut Self)) {
        let outer = (self.is_offloaded, self.is_in_body);
        self.is_offloaded |= is_marked;
        visit(self);
        (self.is_offloaded, self.is_in_body) = outer;
    }

    fn replace(&mut self, expr: &mut Expr) {
        let zip = quote!(::core::iter::zip);
        match expr {
            Expr::ForLoop(nest)
                if let (Pat::Tuple(parts), Expr::Macro(call)) = (&*nest.pat, &*nest.expr)
                    && let Some(sides) =
                        sides(&call.mac, "izip").filter(|it| it.len() == parts.elems.len()) =>
            {
                self.replaced.push(call.mac.path.clone());
                let (pattern, head) = (paired(&quote!(), &parts.elems), paired(&zip, sides));
                (*nest.pat, *nest.expr) = (parse_quote!(#pattern), parse_quote!(#head));
            }
            Expr::Macro(call) if let Some(sides) = sides(&call.mac, "izip") => {
                self.replaced.push(call.mac.path.clone());
                let names = variables(sides.len());
                let (head, pattern) = (paired(&zip, sides), paired(&quote!(), &names));
                *expr = parse_quote_spanned!(call.span()=> #head.map(|#pattern| (#(#names),*)));
            }
            // Each inner range is then evaluated many times, so it must call nothing.
            Expr::Macro(call)
                if let Some(sides) = sides(&call.mac, "iproduct")
                    && sides.iter().all(|it| matches!(it, Expr::Range(_)))
                    && sides[1..].iter().all(crate::hooks::is_simple) =>
            {
                self.replaced.push(call.mac.path.clone());
                let (names, span) = (variables(sides.len()), call.span());
                let levels = sides.iter().zip(&names).rev().enumerate();
                let chain = levels.fold(quote!((#(#names),*)), |inner, (depth, (side, name))| {
                    let adaptor = if depth == 0 {
                        quote_spanned!(span=> map)
                    } else {
                        quote_spanned!(span=> flat_map)
                    };
                    quote_spanned!(span=> (#side).#adaptor(move |#name| #inner))
                });
                *expr = parse_quote!(#chain);
            }
            Expr::MethodCall(call) if self.is_in_body => serialise(call),
            // That is how `ndarray` defines it.
            Expr::MethodCall(call)
                if call.method == "map_axis"
                    && call.args.len() == 2
                    && sources::rival("map_axis").is_none() =>
            {
                let (array, axis, function, runtime) =
                    (&call.receiver, &call.args[0], &call.args[1], crate::runtime());
                let attributes = call.attrs.clone();
                *call = parse_quote_spanned!(call.method.span()=> #runtime::chains::Zip::from(#array.lanes(#axis)).map_collect(#function));
                call.attrs = attributes;
            }
            // Only a `Vec` and its kin have this `append`.
            Expr::MethodCall(call)
                if (call.method == "extend" || call.method == "par_extend")
                    && call.args.len() == 1 =>
            {
                let (items, span) = (&call.args[0], call.method.span());
                let collected = parse_quote_spanned!(span=> #items.collect::<::std::vec::Vec<_>>());
                if matches!(items, Expr::MethodCall(_)) && is_chain(&collected) {
                    (call.method, call.args[0]) =
                        (syn::Ident::new("append", span), parse_quote!(&mut #collected));
                }
            }
            _ => {}
        }
    }
}

impl VisitMut for Spellings {
    fn visit_item_mut(&mut self, _: &mut syn::Item) {}

    fn visit_block_mut(&mut self, block: &mut Block) {
        if self.is_offloaded {
            return self.within(true, |this| {
                this.is_in_body = true;
                visit_mut::visit_block_mut(this, block);
            });
        }
        let outer = std::mem::take(&mut self.replaced);
        visit_mut::visit_block_mut(self, block);
        // Their imports stay in use.
        let uses = std::mem::replace(&mut self.replaced, outer)
            .into_iter()
            .map(|path| -> Stmt { parse_quote!(const _: fn() = || _ = #path!(0..0, 0..0);) });
        block.stmts.splice(..0, uses);
    }

    fn visit_local_mut(&mut self, local: &mut syn::Local) {
        self.within(is_offloaded(&local.attrs), |this| visit_mut::visit_local_mut(this, local));
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        self.within(attributes(expr).is_some_and(|it| is_offloaded(it)), |this| {
            if this.is_offloaded {
                this.replace(expr);
                this.is_in_body |= matches!(expr, Expr::Closure(_));
            }
            visit_mut::visit_expr_mut(this, expr);
        });
    }
}
