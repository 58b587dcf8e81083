//! Finds the closures of unmarked functions that only hand their arguments on to a marked one.
//!
//! Both functions must stand at the top level of one file, so that the name can mean nothing else.

use offload_kernels_gen::syntax::mentions;
use proc_macro2::Ident;
use quote::ToTokens;
use syn::{
    Expr, ExprClosure, Item, ItemFn, Pat, Token, ext::IdentExt, punctuated::Punctuated,
    visit::Visit,
};

/// The standard macros, which make no closure that their arguments do not show.
const PLAIN_MACROS: &str =
    "assert assert_eq assert_ne eprint eprintln format panic print println vec";

/// A closure whose body is one call of a function by its name.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Forwarder {
    /// The function that it stands in.
    pub within: String,
    target: String,
    pub arity: usize,
    /// How many different closures of that function have as many parameters.
    pub alike: usize,
    /// For each argument, the parameter that it is, if it is one.
    pub order: Vec<Option<usize>>,
}

/// The function that a closure calls, and the order of its arguments.
type Forwarded = (String, Vec<Option<usize>>);

/// That of a closure in which nothing else runs.
fn forwarded(closure: &ExprClosure) -> Option<Forwarded> {
    fn name(pattern: &Pat) -> Option<Option<&Ident>> {
        match pattern {
            Pat::Type(it) => name(&it.pat),
            Pat::Ident(it) if it.by_ref.is_none() && it.subpat.is_none() => Some(Some(&it.ident)),
            other => matches!(other, Pat::Wild(_)).then_some(None),
        }
    }
    let parameters: Vec<_> = closure.inputs.iter().map(name).collect::<Option<_>>()?;
    let mut body = &*closure.body;
    if let Expr::Block(it) = body
        && let [syn::Stmt::Expr(only, _)] = &it.block.stmts[..]
    {
        body = only;
    }
    let Expr::Call(call) = body else { return None };
    let Expr::Path(target) = &*call.func else { return None };
    let position = |word: &Ident| parameters.iter().position(|it| *it == Some(word));
    let order = call.args.iter().map(|argument| match argument {
        Expr::Path(it) => Some(it.path.get_ident().and_then(position)),
        Expr::Reference(it) if let Expr::Path(path) = &*it.expr => {
            path.path.get_ident().and_then(position).is_none().then_some(None)
        }
        other => matches!(other, Expr::Lit(_)).then_some(None),
    });
    let is_conditional = mentions(closure.to_token_stream(), &|it| it == "cfg" || it == "async");
    (!is_conditional)
        .then_some((target.path.get_ident()?.to_string(), order.collect::<Option<_>>()?))
}

#[derive(Default)]
struct Survey {
    /// The different closures, each by its arity and what it forwards.
    closures: Vec<(usize, Option<Forwarded>)>,
    /// The names that the function gives a meaning of its own.
    bound: Vec<String>,
    /// Whether it may have closures or names that cannot be seen.
    is_opaque: bool,
}

impl Visit<'_> for Survey {
    fn visit_expr_closure(&mut self, closure: &ExprClosure) {
        let own = (closure.inputs.len(), forwarded(closure));
        if !self.closures.contains(&own) {
            self.closures.push(own);
        }
        syn::visit::visit_expr_closure(self, closure);
    }

    fn visit_pat_ident(&mut self, pattern: &syn::PatIdent) {
        self.bound.push(pattern.ident.unraw().to_string());
        syn::visit::visit_pat_ident(self, pattern);
    }

    fn visit_item(&mut self, item: &Item) {
        match item {
            Item::Const(it) => self.bound.push(it.ident.unraw().to_string()),
            _ => self.is_opaque = true,
        }
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        let is_plain = |name: &&str| call.path.is_ident(name) && !super::has_macro(name);
        self.is_opaque |= !PLAIN_MACROS.split(' ').any(|name| is_plain(&name));
        match call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated) {
            Ok(arguments) => arguments.iter().for_each(|it| self.visit_expr(it)),
            Err(_) => self.is_opaque |= call.tokens.to_string().contains(['|', '!']),
        }
    }
}

fn within(function: &ItemFn) -> Vec<Forwarder> {
    let mut survey = Survey::default();
    survey.visit_item_fn(function);
    let is_inert = |it: &syn::Attribute| {
        ["doc", "test", "inline", "allow", "expect"].iter().any(|name| it.path().is_ident(name))
    };
    let Survey { closures, bound, is_opaque } = &survey;
    let each = closures.iter().filter_map(|(arity, forwarded)| {
        let (target, order) = forwarded.clone()?;
        let alike = closures.iter().filter(|it| it.0 == *arity);
        // The target tells the runtime which of them has run.
        let namesakes = alike.clone().filter(|it| it.1.as_ref().is_some_and(|it| it.0 == target));
        let (within, alike) = (function.sig.ident.to_string(), alike.count());
        (namesakes.count() == 1 && !bound.contains(&target)).then_some(Forwarder {
            within,
            target,
            arity: *arity,
            alike,
            order,
        })
    });
    if *is_opaque || !function.attrs.iter().all(is_inert) { Vec::new() } else { each.collect() }
}

/// The functions at the top level of a file, each by its name and line, and the forwarders in them.
#[derive(Default)]
pub(super) struct File {
    lines: Vec<(String, usize)>,
    forwarders: Vec<Forwarder>,
}

impl File {
    pub(super) fn of(text: &str) -> Self {
        let items = syn::parse_file(text).map(|it| it.items).unwrap_or_default();
        let functions: Vec<_> = items
            .iter()
            .filter_map(|it| if let Item::Fn(it) = it { Some(it) } else { None })
            .collect();
        let is_alone = |own: &&&ItemFn| {
            functions.iter().filter(|it| it.sig.ident == own.sig.ident).count() == 1
        };
        let alone = || functions.iter().filter(is_alone);
        // A name that is declared again, as in an inner module, might be that one.
        let line = |name: String| {
            let declares = |line: &&str| {
                let words = super::files::words(line);
                words.zip(super::files::words(line).skip(1)).any(|it| it == ("fn", &*name))
            };
            let lines = Vec::from_iter((1..).zip(text.lines()).filter(|it| declares(&it.1)));
            if let [(line, _)] = lines[..] { Some((name, line)) } else { None }
        };
        let forwarders = Vec::from_iter(alone().flat_map(|it| within(it)));
        let targets = alone().map(|it| it.sig.ident.to_string());
        let targets = targets.filter(|name| forwarders.iter().any(|it| it.target == *name));
        Self { lines: targets.filter_map(line).collect(), forwarders }
    }

    /// Those that call the function that is declared by this name on this line.
    pub(super) fn forwarders_to(&self, name: String, line: usize) -> Vec<Forwarder> {
        let own = self.forwarders.iter().filter(|it| it.target == name).cloned().collect();
        if self.lines.contains(&(name, line)) { own } else { Vec::new() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn orders(body: &str) -> Vec<(usize, Vec<Option<usize>>)> {
        let file = File::of(&format!("fn step() {{}}\nfn main() {{ {body} }}"));
        file.forwarders_to("step".into(), 1).into_iter().map(|it| (it.alike, it.order)).collect()
    }

    #[test]
    fn only_a_closure_that_does_nothing_else_forwards() {
        assert_eq!(orders("run(|a, _, b| step(b, &c, a))"), [(1, vec![Some(2), None, Some(0)])]);
        assert_eq!(orders("run(|a| step(a)); run(|a| a[0])"), [(2, vec![Some(0)])]);
        for body in [
            "run(|a| step(a, a[0]))",
            "run(|a| { step(a); look(a) })",
            "let step = other; run(|a| step(a))",
            "let r#step = other; run(|a| step(a))",
            "use other::*; run(|a| step(a))",
            "own!(); run(|a| step(a))",
            "run(|a, b| step(a, b)); run(|a, b| step(b, a))",
        ] {
            assert_eq!(orders(body), [], "{body}");
        }
    }
}
