//! Subscripts that come from a list which a parallel loop walks. A launch checks that none repeats.

use crate::{
    builtins::Method,
    ir::{Binary, Expr, Kind, Local, Passing, Pat, Unit},
};

/// What the outermost loop of a nest takes from lists.
#[derive(Default)]
pub(super) struct Lists {
    /// The variables that hold an item, or a multiple of one plus what is no data.
    items: Vec<Local>,
    /// The variable that counts, with the captures whose every element it reaches.
    counter: Option<(Local, Vec<usize>)>,
}

fn bound(pattern: &Pat) -> Option<Local> {
    match pattern {
        Pat::Bind(local, Passing::Value, _) => Some(*local),
        Pat::Deref(inner) => bound(inner),
        _ => None,
    }
}

impl Lists {
    /// Notes what `pattern` takes from the outermost `head`.
    pub(super) fn walk(&mut self, unit: &Unit, pattern: &Pat, head: &Expr) {
        match (head.as_call(), pattern, &head.kind) {
            (Some((Method::Enumerate, [from])), Pat::Items(None, parts, None), _)
                if parts.len() == 2 =>
            {
                self.walk(unit, &parts[1], from)
            }
            (Some((Method::Zip, sides)), Pat::Items(None, parts, None), _) => {
                parts.iter().zip(sides).for_each(|(part, side)| self.walk(unit, part, side))
            }
            (Some((Method::Map | Method::Enumerate | Method::Zip, _)), ..) => {}
            (Some((_, [from, ..])), ..) => self.walk(unit, pattern, from),
            // `list.len()` has been moved out of the head, into a variable that is named after it.
            (_, _, Kind::Range { end: Some(end), .. }) if let Kind::Capture(end) = end.kind => {
                let names = &unit.clauses.captures;
                let is_measured = |at: &usize| names[*at].replace('.', "_") + "_len" == names[end];
                self.counter =
                    bound(pattern).map(|it| (it, (0..names.len()).filter(is_measured).collect()));
            }
            (_, _, Kind::Range { .. }) => {}
            _ => self.items.extend(bound(pattern)),
        }
    }

    /// Notes a `let`. `is_data` says whether an expression holds a value from an array.
    pub(super) fn define(&mut self, pattern: &Pat, value: &Expr, is_data: &dyn Fn(&Expr) -> bool) {
        if self.holds_item(value, is_data) {
            self.items.extend(bound(pattern));
        }
    }

    /// Whether `expr` is an item of a list, or a multiple of one plus what is no data.
    pub(super) fn holds_item(&self, expr: &Expr, is_data: &dyn Fn(&Expr) -> bool) -> bool {
        match &expr.kind {
            Kind::Local(local) => self.items.contains(local),
            Kind::Deref(inner) | Kind::Cast(inner, _) => self.holds_item(inner, is_data),
            Kind::Binary(Binary::Add | Binary::Sub | Binary::Mul, parts, _) => {
                (0..2).any(|at| self.holds_item(&parts[at], is_data) && !is_data(&parts[1 - at]))
            }
            Kind::Index(parts) => matches!(
                (&parts[0].kind, &parts[1].kind, &self.counter),
                (Kind::Capture(list), Kind::Local(at), Some((counter, lists)))
                    if at == counter && lists.contains(list)
            ),
            _ => false,
        }
    }
}

/// Whether an assignment counts, as in `bins[key] += 1`, which is of no use unless keys repeat.
pub(super) fn is_count(assignment: &Expr) -> bool {
    matches!(&assignment.kind, Kind::Compound(Binary::Add, parts, _) if matches!(parts[1].kind, Kind::Integer(1, _)))
}
