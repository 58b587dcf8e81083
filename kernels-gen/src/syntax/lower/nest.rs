//! The outer loops of an offloaded nest, and the clauses of its directive.

use super::{
    Edition, ExitKind, Lowering, Questions, Surroundings,
    choices::{self, Choice},
    heads::{hoist, hoist_inner},
    outermost_captures,
    updates::Roles,
};
use crate::{
    builtins::Effect,
    ir::{self, Kind, Reduce, Reduction, Role},
    syntax::{
        Chain, Directive, Errors, FieldPath, Motion, WithoutDirectives, chains, extremes, hidden,
        path::{bare, bare_mut, root_of, spelled},
        rules,
    },
};
use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{Expr, ExprForLoop, Stmt, spanned::Spanned};

/// A loop or `serial` block, and the code that the macro puts around it.
///
/// `cores` uses these hidden names, which the macro declares: `part`, `checked`, and, each with a
/// number, `local` and `view` for a capture, `partial` and `terms` for a reduction and `pushed` for an append.
pub struct LoweredLoop {
    /// The IR.
    pub unit: ir::Unit,
    /// What the runtime needs to know from rustc.
    pub questions: Questions,
    /// Evaluates the parts of the outermost head that are host code.
    pub hoisted: TokenStream,
    /// The loop or chain as written, but for `hoisted` and the directives inside it.
    pub serial: Expr,
    /// The directive, with the clauses that a chain implies and without those that have become choices.
    pub directive: Directive,
    /// The code that the host runs for one iteration, and the slots that this needs.
    pub choices: (Vec<Choice>, TokenStream),
    /// Whether host code after the loop uses its head, as the hidden name `head`.
    pub keeps_head: bool,
    /// The label and the pattern of the outermost loop.
    pub outermost: Option<(Option<syn::Label>, syn::Pat)>,
    /// The places that it captures, and whether each is subscripted directly.
    pub captures: Vec<(Expr, bool)>,
    /// The head of the outermost loop, and the loop over one part of it.
    pub cores: Option<(Expr, Expr)>,
    /// The data clauses that need a region around the launch.
    pub mapped: Vec<(Motion, Expr)>,
}

impl Lowering<'_> {
    fn parallel(
        &mut self,
        nest: &mut ExprForLoop,
        level: usize,
        collapse: (usize, Span),
    ) -> ir::Expr {
        let written = nest.expr.clone();
        let head = Box::new(self.head(&mut nest.expr));
        if head.any(
            &|part| matches!(&part.kind, Kind::Call { method: Some(it), callee: None, .. } if it.may(&[Effect::Streams])),
        ) {
            self.errors.at(
                &written,
                "the iterations of this head cannot be counted beforehand", "skip iterations with `continue`, and join loops with `collapse`",
            );
        }
        let part = hidden("part", nest.for_token.span);
        match level {
            0 => self.edit(Edition::Cores, &mut nest.expr, |_| quote!(#part.items())),
            1 if matches!(head.kind, Kind::Range { end: Some(_), .. }) => {
                self.edit(Edition::Cores, &mut nest.expr, |range| quote!(#part.share(#range)))
            }
            _ => self.count_in_cores(&mut nest.expr, &head),
        }
        let innermost = level + 1 == collapse.0;
        let kind =
            self.with_exit(nest.label.as_ref(), ExitKind::Parallel { innermost }, |this, label| {
                let first = this.unit.locals.len();
                let pattern = this.loop_pattern(&mut nest.pat, &head);
                if level == 0 {
                    (this.choices.is_in_loop, this.choices.item) =
                        (true, first..this.unit.locals.len());
                }
                let body = if innermost {
                    this.block(&mut nest.body, None)
                } else {
                    this.between(&mut nest.body, level, collapse)
                };
                Kind::For { label, role: Role::Parallel, pattern, head, body: Box::new(body) }
            });
        if level > 0 {
            self.bound_by_guard(nest, &kind, level == 1);
        } else if !self.choices.all.is_empty() && self.edition == Edition::Cores {
            let position = choices::position();
            nest.body.stmts.insert(
                0,
                Stmt::Expr(Expr::Verbatim(quote!(#position += 1)), Some(Default::default())),
            );
        }
        if collapse.0 == 1 {
            self.add_lanes(nest, &kind);
        } else if level + 2 == collapse.0 {
            self.add_tiles(nest, &kind);
        }
        self.add_terms(nest, &kind, level as u8, innermost);
        self.node(kind, nest.for_token.span)
    }

    /// Lowers the body of a loop that is collapsed with the one inside it.
    fn between(
        &mut self,
        body: &mut syn::Block,
        level: usize,
        collapse: (usize, Span),
    ) -> ir::Expr {
        let is_loop = |statement: &Stmt| matches!(statement, Stmt::Expr(expr, _) if matches!(bare(expr), Expr::ForLoop(_)));
        let Some(at) = body.stmts.iter().rposition(is_loop) else {
            let problem = format!(
                "`collapse = {}` needs that many nested `for` loops, and this nest has {}",
                collapse.0,
                level + 1
            );
            self.errors.between(
                (collapse.1, collapse.1),
                problem,
                format!("write `collapse = {}`", level + 1),
            );
            return ir::Expr::default();
        };
        for (_, stray) in body.stmts.iter().enumerate().filter(|(other, statement)| match statement
        {
            Stmt::Local(local) => {
                *other > at || local.init.as_ref().is_some_and(|init| init.diverge.is_some())
            }
            Stmt::Item(_) => false,
            _ => *other != at,
        }) {
            let help = "move it into the innermost loop or a loop of its own, or lower `collapse`";
            self.errors.at(
                stray,
                "only `let`s can stand between the loops that `collapse` joins",
                help,
            );
        }
        let outer = self.enter_items(&body.stmts);
        let mut statements = self.statements(&mut body.stmts[..at]);
        if let Stmt::Expr(inner, _) = &mut body.stmts[at]
            && let Expr::ForLoop(inner) = bare_mut(inner)
        {
            if let Some(directive) = inner.attrs.iter().find(|attribute| Directive::is(attribute)) {
                self.errors.at(
                    directive,
                    "this loop is already part of the collapsed nest",
                    "remove its directive, or lower `collapse`",
                );
            }
            statements.push(self.parallel(inner, level + 1, collapse));
        }
        self.items.truncate(outer);
        self.node(Kind::Block(None, statements), collapse.1)
    }

    /// Adds the fact that the slot's method `test` gives about the type of `expr`.
    fn claim(&mut self, mut expr: Expr, test: &str) -> ir::Slot {
        let slot = self.tie(&mut expr, Span::call_site(), test);
        self.questions.typed.extend(quote!(#expr;));
        slot
    }

    /// Lowers the whole nest with its clauses, and edits `copy`.
    fn nest(&mut self, copy: &mut Expr, directive: &Directive) {
        let paths =
            |places: &[Expr]| places.iter().filter_map(FieldPath::of_place).collect::<Vec<_>>();
        let scan = directive.scan.iter().map(|variable| (Reduce::Sum, variable, true));
        let reduced: Vec<_> = directive
            .reductions
            .iter()
            .map(|(op, variable)| (*op, variable, false))
            .chain(scan)
            .collect();
        self.roles = Roles {
            reduced: reduced.iter().map(|(_, variable, _)| (*variable).clone()).collect(),
            atomic: paths(&directive.atomic),
            appended: paths(&directive.append),
        };
        for (op, variable, scan) in reduced {
            let (name, target) = self.reduction_target(variable);
            self.unit.clauses.reductions.push(Reduction { name, op, scan, target });
        }
        // These clauses only mark what the body does, so nothing else would find a misspelt name.
        for root in directive.atomic.iter().chain(&directive.independent).map(root_of) {
            self.questions.typed.extend(quote!(let _ = &#root;));
        }
        for vector in &directive.append {
            let span = vector.span();
            let (slot, name) = self.slot(
                span,
                quote!(Slot),
                |slot| quote_spanned!(span=> #slot.captured().capture().element()),
            );
            self.questions
                .typed
                .extend(quote_spanned!(span=> let _ = #name.tie((#vector).remove(0));));
            self.unit.clauses.appends.push((spelled(vector), slot));
        }
        self.unit.body = match &mut *copy {
            Expr::ForLoop(nest) => {
                self.parallel(nest, 0, directive.collapse.unwrap_or((1, Span::call_site())))
            }
            block => self.with_exit(None, ExitKind::Parallel { innermost: false }, |this, _| {
                this.expr(block)
            }),
        };
        self.questions.typed.extend(quote!(#copy;));
    }
}

/// Lowers a `for` loop, a `serial` block or the `chain` that `written` is, or reports why it cannot run on a device.
pub fn lower_loop(
    (written, chain): (&Expr, Option<&Chain>),
    directive: &Directive,
    name: String,
    around: &Surroundings,
    errors: &mut Errors,
) -> Option<LoweredLoop> {
    let (mut serial, mut hoisted, mut directive) = (written.clone(), Vec::new(), directive.clone());
    let mut device = match (chain, &mut serial) {
        (Some(chain), _) => {
            (serial, hoisted) = (chain.written.clone(), chain.hoisted.clone());
            directive.reductions.extend(chain.reductions.iter().cloned());
            directive.append.extend(chain.appended.clone());
            chain.nest.clone()
        }
        (None, Expr::ForLoop(nest)) => {
            hoist(&mut nest.expr, &mut hoisted);
            let mut nest = match directive.collapse {
                None | Some((1, _)) => {
                    chains::with_filters_inside(nest, &around.runtime).unwrap_or(nest.clone())
                }
                _ => nest.clone(),
            };
            hoist_inner(&mut nest, directive.collapse.map_or(0, |it| it.0 - 1), &mut hoisted);
            Expr::ForLoop(nest)
        }
        _ => serial.clone(),
    };
    extremes::as_choices(&mut device, &mut directive.reductions, chain.is_some());
    let (clean, directive) = (errors.count(), &directive);
    let mut typed = Lowering::new(around, errors, Edition::Typed);
    typed.nest(&mut device.clone(), directive);
    let mut claims: Vec<_> = chain
        .iter()
        .flat_map(|it| &it.claimed)
        .map(|it| typed.claim(it.clone(), "known_library"))
        .collect();
    let keeps_head = typed.choices.all.iter().flat_map(|it| &it.outcomes).any(|it| it.needs_item)
        || chain.is_some_and(|it| it.needs_head);
    if let (true, Expr::ForLoop(ExprForLoop { expr, .. })) = (keeps_head, &device) {
        claims.push(typed.claim(
            syn::parse_quote!(::core::iter::IntoIterator::into_iter(#expr)),
            "owning_nothing",
        ));
    }
    let (questions, found, choices) = (typed.questions, typed.captures, typed.choices);

    let mut repeated = Errors::default();
    let mut cores = Lowering::new(around, &mut repeated, Edition::Cores);
    cores.captures = outermost_captures(&found);
    let mut copy = device.clone();
    cores.nest(&mut copy, directive);

    let (mut unit, captures) = (cores.unit, cores.captures);
    unit.name = name;
    let clauses = &mut unit.clauses;
    clauses.captures = captures.iter().map(|capture| capture.path.to_string()).collect();
    clauses.claims.extend(claims);
    clauses.host_reads = super::host_code::host_reads(&choices.all, &device);
    clauses.is_fold = chain.is_some_and(|it| !it.reductions.is_empty());
    clauses.default_present = directive.default_present;
    clauses.fast_math = directive.fast_math;
    clauses.independent = directive
        .independent
        .iter()
        .filter_map(FieldPath::of_place)
        .map(|path| path.to_string())
        .collect();
    clauses.atomic = directive
        .atomic
        .iter()
        .filter_map(FieldPath::of_place)
        .map(|path| path.to_string())
        .collect();
    let mut mapped = Vec::new();
    for (motion, place) in &directive.data {
        let related = |path: &FieldPath| {
            captures.iter().any(|it| it.path.contains(path) || path.contains(&it.path))
        };
        match FieldPath::exactly(place).filter(related) {
            Some(path) if *motion == Motion::Present => clauses.present.push(path.to_string()),
            _ => mapped.push((*motion, place.clone())),
        }
    }
    // The clause that was left out may be the very one that the rules would ask for.
    if !directive.faulty {
        rules::check_loop(&unit, &cores.sources, errors.count() == clean, errors);
    }
    if directive.faulty || errors.count() > clean {
        return None;
    }
    syn::visit_mut::VisitMut::visit_expr_mut(&mut WithoutDirectives, &mut serial);
    let (names, values): (Vec<_>, Vec<_>) = hoisted.into_iter().unzip();
    Some(LoweredLoop {
        unit,
        questions,
        hoisted: quote!(#(#[allow(unused_mut)] let mut #names = #values;)*),
        directive: directive.clone(),
        keeps_head,
        choices: (choices.all, choices.slots),
        outermost: if let Expr::ForLoop(nest) = &device {
            Some((nest.label.clone(), (*nest.pat).clone()))
        } else {
            None
        },
        cores: match &device {
            Expr::ForLoop(nest) => Some(((*nest.expr).clone(), copy)),
            _ => None,
        },
        serial,
        captures: captures.into_iter().map(|capture| (capture.place, capture.indexed)).collect(),
        mapped,
    })
}
