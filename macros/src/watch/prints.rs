//! Hooks in the arguments of the standard macros that assert and print.

use super::Hooks;
use proc_macro2::Ident;
use quote::{ToTokens, quote};
use syn::{Expr, Lit, Token, parse_quote, punctuated::Punctuated};

impl Hooks {
    /// Hooks what a format string prints by name, by passing that as an argument.
    fn captured(&mut self, arguments: &Punctuated<Expr, Token![,]>) -> Vec<Expr> {
        let format = arguments.iter().find_map(|argument| match argument {
            Expr::Lit(syn::ExprLit { lit: Lit::Str(format), .. }) => Some(format),
            _ => None,
        });
        let is_named = arguments.iter().any(|argument| matches!(argument, Expr::Assign(_)));
        let Some(format) = format.filter(|_| !is_named) else { return Vec::new() };
        let text = format.value().replace("{{", "");
        let mut names: Vec<_> =
            text.split('{').skip(1).filter_map(|it| it.split_once(':')).collect();
        names.sort_unstable();
        names.dedup_by_key(|(name, _)| *name);
        let hook = |(name, _): (&str, &str)| {
            let mut name = syn::parse_str::<Ident>(name).ok()?;
            name.set_span(format.span());
            let mut place: Expr = parse_quote!(#name);
            self.watches(&place).then(|| {
                self.inspected(&mut place);
                parse_quote!(#name = #place)
            })
        };
        names.into_iter().filter_map(hook).collect()
    }

    pub(super) fn assert_or_print(&mut self, call: &mut syn::Macro) {
        let name = call.path.get_ident().map(Ident::to_string).unwrap_or_default();
        let (skipped, inspected) = match &*name {
            "assert" => (0, 1),
            "assert_eq" | "assert_ne" => (0, 2),
            "print" | "println" | "eprint" | "eprintln" | "format" => (1, usize::MAX),
            "write" | "writeln" => (2, usize::MAX),
            _ => return,
        };
        let Ok(mut arguments) =
            call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated)
        else {
            return;
        };
        let (hooks, written) = (self.count, arguments.first().cloned());
        let captured = if skipped > 0 { self.captured(&arguments) } else { Vec::new() };
        for argument in arguments.iter_mut().skip(skipped).take(inspected) {
            match argument {
                Expr::Assign(named) => self.inspected(&mut named.right),
                _ => self.inspected(argument),
            }
        }
        if self.count > hooks {
            arguments.extend(captured);
            if name == "assert" && arguments.len() == 1 {
                let message =
                    quote!(::core::concat!("assertion failed: ", ::core::stringify!(#written)));
                arguments.extend([parse_quote!("{}"), Expr::Verbatim(message)]);
            }
            call.tokens = arguments.into_token_stream();
        }
    }
}
