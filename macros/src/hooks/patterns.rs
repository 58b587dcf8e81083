//! Bindings, and the places that they are new names for.

use super::{
    Hooks, Mention,
    places::{Mode, Name, bare, is_place, name_of},
    sinks::Sink,
    table::{Borrows, Effect, Origin, PlaceId, Step, Use, VariableId},
};
use crate::sources;
use proc_macro2::Ident;
use quote::quote;
use syn::{Expr, Member, Pat, Type, ext::IdentExt, visit::Visit};

/// A place that a value may be a borrow of, without a look at its elements.
#[derive(Clone, Copy)]
pub(super) struct Flow {
    pub place: PlaceId,
    /// `Value` if the value is the place itself, and `Receiver` if it is an item of one taken by value.
    pub mode: Mode,
    /// Whether the value leads to all of the place.
    pub is_whole: bool,
    /// Whether it was made without any temporary.
    pub is_lasting: bool,
}

/// Where a value comes from.
#[derive(Clone, Default)]
pub(super) struct Flows {
    pub list: Vec<Flow>,
    /// Whether it may come from elsewhere too.
    pub has_other: bool,
    pub is_closure: bool,
    /// Whether it is a place that is only matched, and has had no hook yet.
    pub is_matched: bool,
    /// The call whose very result it is.
    pub call: Option<usize>,
}

impl Flows {
    pub(super) fn other() -> Self {
        Self { has_other: true, ..Self::default() }
    }

    pub(super) fn of(place: Option<PlaceId>, mode: Mode) -> Self {
        let list = Vec::from_iter(place.map(|place| Flow {
            place,
            mode,
            is_whole: true,
            is_lasting: false,
        }));
        Self { has_other: list.is_empty(), list, ..Self::default() }
    }

    pub(super) fn or(mut self, other: Self) -> Self {
        self.list.extend(other.list);
        Self {
            list: self.list,
            has_other: self.has_other || other.has_other || other.is_closure,
            ..Self::default()
        }
    }

    /// Those of a value that holds this one, or is made from it.
    pub(super) fn wrapped(mut self) -> Self {
        self.list.iter_mut().for_each(|flow| flow.is_whole = false);
        Self::default().or(self)
    }

    pub(super) fn origins(&self, is_part: bool) -> Vec<Origin> {
        let aliases = self.list.iter().map(|&Flow { place, mode, is_whole, is_lasting }| {
            let own = match mode {
                Mode::Value => Borrows::IfPlace,
                Mode::Receiver(_) => Borrows::IfParent,
                Mode::Shared | Mode::Unique => Borrows::Always,
            };
            Origin::Alias {
                place,
                borrows: if is_part { Borrows::IfVariable } else { own },
                is_whole,
                is_lasting,
            }
        });
        let rest = if self.is_closure { Origin::Closure } else { Origin::Other };
        aliases.chain((self.has_other || self.list.is_empty()).then_some(rest)).collect()
    }
}

/// What a pattern holds.
#[derive(Default)]
pub(super) struct Survey {
    pub bindings: Vec<syn::PatIdent>,
    /// How many of its parts may look at the elements of an array, or bind it to a name that is not followed.
    slices: usize,
    /// Whether a name with a capital can be a constant. If the pattern cannot fail, none that has a value can.
    can_fail: bool,
}

impl Survey {
    /// That of a pattern that cannot fail.
    pub(super) fn of(pattern: &Pat) -> Self {
        Self::of_any(pattern, false)
    }

    fn of_any(pattern: &Pat, can_fail: bool) -> Self {
        let mut survey = Self { can_fail, ..Self::default() };
        survey.visit_pat(pattern);
        survey
    }

    /// Whether a pattern can make a mutable borrow of what it is matched against.
    pub(super) fn borrows_mutably(pattern: &Pat) -> bool {
        Self::of(pattern).bindings.iter().any(|it| it.by_ref.is_some() && it.mutability.is_some())
    }
}

fn may_be_constant(name: &syn::PatIdent) -> bool {
    name.ident.unraw().to_string().starts_with(char::is_uppercase)
        && name.subpat.is_none()
        && name.by_ref.is_none()
        && name.mutability.is_none()
}

impl Visit<'_> for Survey {
    fn visit_pat(&mut self, pattern: &Pat) {
        match pattern {
            Pat::Ident(it) if it.ident == "None" || it.ident == "PhantomData" => {}
            Pat::Ident(it) if self.can_fail && may_be_constant(it) => self.slices += 1,
            Pat::Path(it) if let Some(last) = it.path.segments.last() => {
                let name = last.ident.to_string();
                self.slices += usize::from(
                    !name.contains(char::is_lowercase) && name.len() > 1
                        || sources::has_constant(&name),
                );
            }
            Pat::Or(_) => self.can_fail = true,
            Pat::Ident(it) => {
                let is_new = self.bindings.iter().all(|known| known.ident != it.ident);
                self.bindings.extend(is_new.then(|| it.clone()));
            }
            Pat::Slice(_)
            | Pat::Macro(_)
            | Pat::Lit(syn::PatLit { lit: syn::Lit::ByteStr(_), .. }) => self.slices += 1,
            _ => {}
        }
        syn::visit::visit_pat(self, pattern);
    }

    fn visit_expr(&mut self, _: &Expr) {}
}

/// The names in a function's patterns that a [`Survey`] may take for constants.
pub(super) fn capitals(signature: &syn::Signature, body: &syn::Block) -> Vec<Ident> {
    struct Capitals(Vec<Ident>);
    impl Visit<'_> for Capitals {
        fn visit_pat_ident(&mut self, it: &syn::PatIdent) {
            if it.ident != "None" && it.ident.to_string().starts_with(char::is_uppercase) {
                self.0.push(it.ident.clone());
            }
            syn::visit::visit_pat_ident(self, it);
        }
    }
    let mut found = Capitals(Vec::new());
    found.visit_signature(signature);
    found.visit_block(body);
    found.0
}

/// A pattern without its type and parentheses, and that type.
pub(super) fn untyped(pattern: &Pat) -> (&Pat, Option<&Type>) {
    match pattern {
        Pat::Type(typed) => (untyped(&typed.pat).0, Some(&typed.ty)),
        Pat::Paren(inner) => untyped(&inner.pat),
        _ => (pattern, None),
    }
}

/// Whether a pattern is one name for the whole value.
pub(super) fn is_name(pattern: &Pat) -> bool {
    matches!(untyped(pattern).0, Pat::Ident(syn::PatIdent { by_ref: None, subpat: None, .. }))
        && Survey::of(pattern).bindings.len() == 1
}

pub(super) fn is_number_type(ty: &Type) -> bool {
    const NUMBERS: &str = "f32 f64 i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize bool char";
    match ty {
        Type::Path(it) => {
            it.path.get_ident().is_some_and(|name| NUMBERS.split(' ').any(|it| name == it))
        }
        Type::Tuple(it) => it.elems.iter().all(is_number_type),
        Type::Group(it) => is_number_type(&it.elem),
        _ => false,
    }
}

/// A value that is about to be bound.
pub(super) struct Bound {
    pub flows: Flows,
    pub sources: Vec<Mention>,
    /// Whether the syntax shows that it is a number.
    pub is_number: bool,
    /// Whether it is the result of an operator.
    pub is_late: bool,
    /// Where hooks go that must run before it is matched.
    pub before: Sink,
}

/// Whether it gives one name to the value itself.
pub(super) fn is_by_value(pattern: &Pat) -> bool {
    matches!(untyped(pattern).0, Pat::Ident(it) if it.by_ref.is_none() && it.subpat.is_none())
}

impl Hooks {
    /// Whether the syntax shows that a value is a number, or a range of them.
    pub(super) fn is_number_value(&self, expr: &Expr) -> bool {
        match bare(expr) {
            Expr::Lit(it) => !matches!(it.lit, syn::Lit::ByteStr(_)),
            Expr::Cast(it) => is_number_type(&it.ty),
            Expr::Unary(it) => self.is_number_value(&it.expr),
            Expr::Binary(it) => self.is_number_value(&it.left) && self.is_number_value(&it.right),
            other => name_of(other).is_some_and(|name| self.is_number(name)),
        }
    }

    /// Visits a value that some patterns are matched against.
    pub(super) fn scrutinee<'p>(
        &mut self,
        expr: &mut Expr,
        patterns: impl IntoIterator<Item = &'p Pat>,
    ) -> Bound {
        let is_written = patterns.into_iter().any(Survey::borrows_mutably);
        let mode = if is_written { Mode::Unique } else { Mode::Receiver(Effect::Numeric) };
        let (first, is_number) = (self.log.mentions.len(), self.is_number_value(expr));
        let is_late = matches!(bare(expr), Expr::Binary(_) | Expr::Unary(_));
        let flows = if is_place(expr) && !self.is_flat && !self.has_attributes(expr) {
            Flows { is_matched: true, ..Flows::of(self.place(expr, mode), Mode::Value) }
        } else if is_place(expr) {
            (self.operand(expr, mode), Flows::other()).1
        } else {
            self.flow(expr)
        };
        Bound {
            flows,
            sources: self.log.mentions[first..].to_vec(),
            is_number,
            is_late,
            before: self.context().cursor,
        }
    }

    /// Visits the value of a `let` that gives it one name.
    pub(super) fn initialiser(&mut self, expr: &mut Expr) -> Bound {
        let (first, is_number) = (self.log.mentions.len(), self.is_number_value(expr));
        let (is_late, flows) =
            (matches!(bare(expr), Expr::Binary(_) | Expr::Unary(_)), self.flow(expr));
        Bound {
            flows,
            sources: self.log.mentions[first..].to_vec(),
            is_number,
            is_late,
            before: self.context().cursor,
        }
    }

    /// Notes that a variable may hold a borrow of these.
    pub(super) fn add_sources(&mut self, variable: VariableId, sources: &[Mention]) {
        self.table.variables[variable].borrows_unfollowed |= self.log.borrows_unfollowed;
        for &Mention { place, .. } in sources {
            if !self.table.variables[variable].sources.contains(&place) {
                self.table.variables[variable].sources.push(place);
            }
        }
        let own = Mention { place: self.table.variables[variable].place, is_unique: true };
        self.link(&[sources, &[own]].concat());
    }

    /// Links all that has been mentioned from a position in the log on.
    pub(super) fn link_since(&mut self, first: usize) {
        let mentions = self.log.mentions[first..].to_vec();
        for mention in mentions.iter().filter(|it| it.is_unique && self.log.names_hidden) {
            self.table.root(mention.place).may_keep_hidden = true;
        }
        self.link(&mentions);
    }

    /// Notes that each of these may now hold a borrow of any other.
    pub(super) fn link(&mut self, mentions: &[Mention]) {
        let mut places: Vec<_> = mentions.iter().map(|it| it.place).collect();
        places.sort_unstable();
        places.dedup();
        let variables: Vec<_> = places.iter().map(|&place| self.table.variable_of(place)).collect();
        if variables.iter().all(|&variable| variable == variables[0]) {
            return;
        }
        let unique =
            mentions.iter().filter(|it| it.is_unique).map(|it| self.table.variable_of(it.place));
        let mut unique: Vec<_> = unique.collect();
        unique.extend(
            variables.iter().flat_map(|&it| self.table.variables[it].unique_sources.clone()),
        );
        unique.sort_unstable();
        unique.dedup();
        for &variable in &variables {
            let known = &mut self.table.variables[variable].unique_sources;
            let new: Vec<_> = unique
                .iter()
                .filter(|&it| *it != variable && !known.contains(it))
                .copied()
                .collect();
            known.extend(new);
        }
        if !self.table.links.contains(&places) {
            self.table.links.push(places);
        }
    }

    /// The place that a binding of a struct's field is a name for.
    fn field_flows(&mut self, pattern: &Pat, name: &Ident, flows: &Flows) -> Option<Flows> {
        let (Pat::Struct(fields), &[flow]) = (pattern, &flows.list[..]) else { return None };
        let is_it = |it: &&syn::FieldPat| matches!(&*it.pat, Pat::Ident(it) if it.ident == *name && it.subpat.is_none());
        let Member::Named(field) = &fields.fields.iter().find(is_it)?.member else { return None };
        flow.is_whole.then(|| {
            let place = self.table.shared_place(Step::Field(flow.place, field.unraw().to_string()));
            Flows { list: vec![Flow { place, ..flow }], ..flows.clone() }
        })
    }

    /// Brings the names of a pattern into scope, and returns their variables. `binding` follows it.
    /// A pattern that cannot fail is no variant of an enum.
    pub(super) fn bind(
        &mut self,
        pattern: &Pat,
        value: &Bound,
        binding: Sink,
        cannot_fail: bool,
    ) -> Vec<VariableId> {
        let (survey, (inner, ty)) = (Survey::of_any(pattern, !cannot_fail), untyped(pattern));
        let is_whole = is_name(pattern) && !survey.bindings.is_empty();
        let inspection = match (inner, survey.slices) {
            _ if is_whole => value.flows.is_matched.then_some(Use::Bind),
            (Pat::Slice(_), 1) => Some(Use::ITERATE),
            (Pat::Path(_), _) => {
                Some(Use::Each([Effect::Read, Effect::None, Effect::None, Effect::None]))
            }
            (_, slices) => (slices > 0).then_some(Use::WRITE),
        };
        for flow in &value.flows.list {
            self.table.root(flow.place).is_held = true;
            if value.flows.is_matched && !survey.bindings.is_empty() {
                self.may_take(flow.place, None);
            }
            if let Some(how) = inspection {
                let hook = self.touch_with(
                    flow.place,
                    how,
                    quote::ToTokens::to_token_stream(&self.handle),
                );
                self.sinks.push(value.before, hook);
            }
        }
        let mut variables = Vec::new();
        for name in survey.bindings {
            if self.is_flat || value.is_number || ty.is_some_and(is_number_type) {
                self.scope.push((Name(name.ident), None));
                continue;
            }
            let id = self.add_variable(&name.ident, self.body().number);
            let field = (cannot_fail && !is_whole)
                .then(|| self.field_flows(inner, &name.ident, &value.flows))
                .flatten();
            let flows = field.unwrap_or_else(|| {
                if is_whole { value.flows.clone() } else { value.flows.clone().wrapped() }
            });
            let is_borrowed_part =
                !is_whole && flows.list.iter().any(|it| self.table.root(it.place).is_reference);
            let variable = &mut self.table.variables[id];
            (variable.origins, variable.is_mutable) =
                (flows.origins(!is_whole), name.mutability.is_some());
            variable.is_reference = matches!(ty, Some(Type::Reference(_)))
                || is_borrowed_part
                || flows.list.iter().any(|it| it.mode != Mode::Value && it.is_whole);
            variable.binding = Some((binding, self.cfgs.clone()));
            let place = variable.place;
            self.table.places[place].has_known_head =
                is_whole && ty.is_some_and(|ty| !matches!(ty, Type::Infer(_)));
            self.table.places[place].is_late = value.is_late;
            for flow in flows.list.iter().filter(|_| !is_whole) {
                let (own, handle) = (self.table.named(place), self.handle.clone());
                let was_read = self.table.root(flow.place).is_read;
                let hook = self.touch_with(
                    flow.place,
                    Use::WRITE,
                    quote!(#handle.unless(#own.is_borrow() || #own.is_plain())),
                );
                self.table.root(flow.place).is_read = was_read;
                self.sinks.push(value.before, hook);
            }
            self.add_sources(id, &value.sources);
            self.scope.push((Name(name.ident), Some(id)));
            variables.push(id);
        }
        variables
    }
}
