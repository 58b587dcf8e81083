//! Macro calls. Those that format or build a `Vec` are looked into; any other may do anything with the
//! variables that it names.

use super::{
    Hooks,
    places::{Mode, bare},
    sinks::Arguments,
    table::Effect,
};
use proc_macro2::{Ident, Literal, TokenStream};
use quote::{ToTokens, quote};
use syn::{Expr, Macro, Token, parse::ParseStream, parse_quote};

/// Macros that format their arguments, by how many come before those. Theirs are evaluated at once.
const EAGER: [(&str, usize); 3] = [
    ("print println eprint eprintln format format_args panic unreachable todo unimplemented", 0),
    ("write writeln", 1),
    ("vec", usize::MAX),
];

/// The same for macros that may not evaluate what they format.
const LAZY: [(&str, usize); 3] = [
    ("assert", 1),
    ("assert_eq assert_ne", 2),
    (
        "debug_assert debug_assert_eq debug_assert_ne ensure bail anyhow trace debug info warn error s",
        0,
    ),
];

/// Its name, unless the program has a macro of its own that is so called.
fn name(call: &Macro) -> String {
    let name = call.path.segments.last().map(|it| it.ident.to_string());
    name.filter(|it| !crate::sources::has_macro(it)).unwrap_or_default()
}

/// The variables that a format string may print or take a width from.
pub(super) fn captured_names(literal: &Literal) -> Vec<Ident> {
    let text = literal.to_string();
    let fields = text.split('{').skip(1).filter_map(|it| it.split_once('}'));
    let words = fields.flat_map(|(field, _)| field.split(|it| !unicode_ident::is_xid_continue(it)));
    let starts_name = |letter| letter == '_' || unicode_ident::is_xid_start(letter);
    words
        .filter(|it| it.starts_with(starts_name))
        .map(|it| Ident::new(it, literal.span()))
        .collect()
}

/// Expressions, each with the comma or semicolon after it.
fn list(input: ParseStream) -> syn::Result<Vec<(Expr, TokenStream)>> {
    let mut all = Vec::new();
    while !input.is_empty() {
        let (expr, after) = (
            input.parse()?,
            match () {
                () if input.is_empty() => quote!(),
                () if input.peek(Token![;]) => input.parse::<Token![;]>()?.into_token_stream(),
                () => input.parse::<Token![,]>()?.into_token_stream(),
            },
        );
        all.push((expr, after));
    }
    Ok(all)
}

/// Whether it is `vec![x; n]`.
pub(super) fn is_repeated_vec(expr: &Expr) -> bool {
    let Expr::Macro(syn::ExprMacro { mac, .. }) = expr else { return false };
    let parts = mac.parse_body_with(list).unwrap_or_default();
    name(mac) == "vec" && matches!(&parts[..], [(_, after), _] if after.to_string() == ";")
}

impl Hooks {
    /// Visits something that is formatted, or a format string.
    fn formatted(&mut self, argument: &mut Expr) {
        match argument {
            Expr::Assign(named) => self.operand(&mut named.right, Mode::Shared),
            _ => self.operand(argument, Mode::Shared),
        }
    }

    fn captures(&mut self, format: &Expr) {
        if let Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(format), .. }) = bare(format) {
            for name in captured_names(&format.token()) {
                // It may be the name of an argument, and then the variable is not used here.
                if let Some(place) = self.variable(&name).map(|it| self.table.variables[it].place) {
                    self.mention(place, false);
                    self.touch(place, super::table::Use::READ);
                }
            }
        }
    }

    /// Visits a macro call, and says whether it is one that is understood.
    pub(super) fn macro_call(&mut self, call: &mut Macro) -> bool {
        let name = name(call);
        let find = |all: &[(&str, usize)]| {
            all.iter().find(|it| it.0.split(' ').any(|it| it == name)).map(|it| it.1)
        };
        if name == "matches"
            && let Ok((mut value, rest)) = call.parse_body_with(|input: ParseStream| {
                Ok((input.parse::<Expr>()?, input.parse::<TokenStream>()?))
            })
        {
            self.flatly(&std::mem::replace(&mut value, Expr::PLACEHOLDER), |this, it| {
                this.operand(it, Mode::Receiver(Effect::Numeric))
            });
            self.touch_all(&rest);
            return true;
        }
        let known =
            find(&EAGER).map(|first| (first, false)).or(find(&LAZY).map(|first| (first, true)));
        let Some(((first, is_lazy), mut parsed)) = known.zip(call.parse_body_with(list).ok())
        else {
            let tokens = &call.tokens;
            self.touch_all(&quote!(!#tokens));
            return false;
        };
        let (writer, condition) = (
            parsed.first().map(|it| it.0.clone()),
            parsed.first().map(|it| it.0.to_token_stream()),
        );
        let outer = self.handle.clone();
        if name.starts_with("debug_assert") {
            self.handle = super::own_name("handle", self.sinks.open(&[]).number());
            let inner = &self.handle;
            self.declare(quote!(let #inner = #outer.unless(!::core::cfg!(debug_assertions));));
        }
        for (at, (argument, _)) in parsed.iter_mut().enumerate() {
            match &*name {
                _ if at >= first && is_lazy => self.flatly(argument, Self::formatted),
                "write" | "writeln" if at == 0 => self.operand(argument, Mode::Unique),
                "vec" | "assert" => self.value(argument),
                _ => self.formatted(argument),
            }
        }
        parsed.iter().filter(|_| name != "vec").for_each(|(argument, _)| self.captures(argument));
        self.handle = outer;
        if let Some(writer) =
            writer.filter(|it| name.starts_with("write") && super::places::is_place(it))
        {
            // An argument may have brought it to a device again.
            self.flatly(&writer, |this, it| this.operand(it, Mode::Unique));
        }
        if !self.is_flat {
            let message: Expr =
                parse_quote!(::core::concat!("assertion failed: ", ::core::stringify!(#condition)));
            let addition = if name == "assert" && parsed.len() == 1 {
                quote!("{}", #message)
            } else {
                quote!()
            };
            self.sinks.keep(call, Arguments { written: call.tokens.clone(), parsed, addition });
        }
        true
    }
}
