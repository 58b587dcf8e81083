//! Syntax whose meaning is easy to get nearly right: scopes, attributes, patterns, captures, open
//! ranges, the operands of macros and the order of evaluation.
//!
//! The templates are written as those of `operations` are.

use crate::{Form, Generator, Variable, expressions::is_float};

const SCOPES: &[&str] = &[
    "[K as T, { const K: u8 = 9; K as T }, K as T, $][i % 4]",
    "[{ let early = K as T; const K: u8 = 7; early }, K as T, $][i % 3]",
    "({ const K: u8 = 3; if ? { const K: u8 = 4; K as T } else { K as T } })",
    "[{ use offload_generated::routines::elsewhere::K; K as T }, K as T, $][i % 3]",
    "({ let one = $; let two = { let one = [one, $][i % 2]; one }; if ? { one } else { two } })",
    "({ let late; if ? { late = $; } else { late = $; } late })",
];

const ATTRIBUTES: &[&str] = &[
    "({ let one = $; #[cfg(any())] let one = $; one })",
    "({ #[cfg(all())] let one = $; #[cfg(not(all()))] let one = $; one })",
    "({ let mut one = $; #[cfg(any())] exchange($, &mut one); one })",
    "(match i % 3 { #[cfg(any())] 0 => $, 0 | 1 => $, _ => $ })",
    "[#[cfg(any())] $, $, #[cfg(all())] $, $][i % 2]",
    "first_if(?, #[cfg(any())] $, $, $)",
    "Pair { #[cfg(any())] first: $, tag: 1, second: $, #[cfg(all())] first: $ }.first",
    "(if cfg!(any()) { $ } else { $ })",
];

const PATTERNS: &[&str] = &[
    "(match ($, $) { (one, _) | (_, one) if one > 2 as T => one, _ => $ })",
    "(match [$, $, $] { [one, ..] | [_, one, _] | [.., one] if one < 3 as T => one, [.., two] => two })",
    "(match (?.then_some($), Some($)) { (Some(one), _) | (_, Some(one)) if one as u8 % 2 == 1 => one, _ => $ })",
    "(match (($, $), $) { ((one, _) | (_, one), two) if one > two => one, (_, two) => two })",
    "({ let mut tries = 0u8; match (i % 2, i % 3) { (0, _) | (_, 0) if { tries += 1; ? } => $, _ => tries as T } })",
    "(matches!((L, L), (one, _) | (_, one) if one > 1 as T) as u8 as T)",
    "(match $ as i8 { ..-100 | 100.. => $, one @ (-3..0 | 2..=8) => one as T, _ => $ })",
    "(if let Some(one) = ?.then_some($) && one > 1 as T { one } else { $ })",
];

const CAPTURES: &[&str] = &[
    "({ let mut one = $; let old = move || one; one = $; if ? { old() } else { one } })",
    "({ let mut two = [$, $]; let old = move |at: usize| two[at]; two[i % 2] = $; old(i / 2 % 2) })",
    "({ let mut one = $; let mut swap = |new: T| exchange(new, &mut one); [swap($), swap($), one][i % 3] })",
    "({ let mut one = $; let olds = (0..2).map(move |_| one); one = $; olds.last().unwrap_or(one) })",
];

const OPEN_RANGES: &[&str] = &[
    "line_T[i..][..3].iter().zip(252u8..).map(|(&it, at)| if at == 254 { it } else { at as T }).last().unwrap_or($)",
    "(124i8..).take(i % 4).last().map_or($, |at| at as T)",
    "(i..).step_by(2).zip(&line_T[..=2]).map(|(at, _)| line_T[at]).last().unwrap_or($)",
];

const ORDER: &[&str] = &[
    "({ let (mut at, mut two) = (0usize, [$, $]); two[at] = { at += 1; $ }; two[i % 2] })",
    "({ let (mut at, mut two) = (0usize, [$, $]); two[at] MIX= { at += 1; $ }; two[i % 2] })",
    "({ let mut one = $; one MIX= exchange($, &mut one); one })",
    "({ let mut one = $; first_if(?, one, exchange($, &mut one)) })",
    "({ let mut one = $; [one, exchange($, &mut one), one][i % 3] })",
    "({ let mut one = $; Pair { second: exchange($, &mut one), tag: 0, first: one }.first })",
    "({ let (mut one, mut two) = ($, $); (one, two) = (two, one); if ? { one } else { two } })",
    "({ let mut one = $; let holds = ? || { one = $; ? } && { one = $; true }; if holds { one } else { $ } })",
    "({ let mut one = $; let _ = ?.then_some(exchange($, &mut one)); one })",
];

/// `+=` on a `Complex` is a method call, which finds its place first.
const FLOAT_ORDER: &str = "({ let (mut at, mut two) = (0usize, [Complex::new($, 1.0); 2]); \
    two[at] += { at += 1; Complex::new($, 2.0) }; two[i % 2].re })";

/// What a `macro_rules` is given for an operand. Each would come apart without its invisible group.
const INTEGER_OPERANDS: &[&str] = &["3T + 4", "9T - 2", "!5T", "1T << 2", "300u16 as T"];
const SIGNED_OPERANDS: &[&str] = &["-2T", "-7T", "-T::MAX"];
const FLOAT_OPERANDS: &[&str] = &["-2.5T", "-0.0T", "-4T", "1.5T - 4.0", "3u8 as T"];

impl Generator {
    pub(crate) fn subtle_expr(&mut self, ty: &'static str, depth: usize) -> String {
        let kind = self.random.pick(&[SCOPES, ATTRIBUTES, PATTERNS, CAPTURES, OPEN_RANGES, ORDER]);
        let template = match self.random.pick(kind) {
            _ if is_float(ty) && self.one_in(20) => FLOAT_ORDER,
            template => template,
        };
        self.fill(template, ty, depth)
    }

    /// A statement that `#[cfg]` keeps or removes.
    pub(crate) fn configured(&mut self, depth: usize) -> String {
        let (is_kept, ty) = (self.one_in(3), self.ty());
        let write = |this: &mut Self| match this.one_in(2) {
            true => this.declaration(ty),
            false => this.block(depth) + ";",
        };
        match is_kept {
            true => format!("#[cfg(all())] {}", write(self)),
            false => format!("#[cfg(any())] {}", self.scoped(write)),
        }
    }

    /// Writes the body of a `move` closure, which has its own copies of the variables around it.
    pub(crate) fn moved(&mut self, write: impl FnOnce(&mut Self) -> String) -> String {
        let copy = |it: &Variable| {
            let form = if it.form == Form::Vector { Form::OutOfReach } else { it.form };
            Variable { form, mutable: false, ..it.clone() }
        };
        let copies = self.scope.iter().map(copy).collect();
        let outer = std::mem::replace(&mut self.scope, copies);
        let text = self.enclosed(write);
        self.scope = outer;
        text
    }

    /// A constant that reaches the loop as an operand of the macro that [`Self::in_macro`] writes.
    pub(crate) fn macro_operand(&mut self, ty: &'static str) -> String {
        let operands = match ty.as_bytes()[0] {
            b'f' => FLOAT_OPERANDS,
            b'i' if !self.one_in(3) => SIGNED_OPERANDS,
            _ => INTEGER_OPERANDS,
        };
        let operand = self.one_of(operands, ty, 0);
        self.macro_operands.push(operand);
        format!("$e{}", self.macro_operands.len() - 1)
    }

    /// `function`, made by a `macro_rules` if it has any operands of one.
    pub(crate) fn in_macro(&self, function: String) -> String {
        if self.macro_operands.is_empty() {
            return function;
        }
        let names = Vec::from_iter((0..self.macro_operands.len()).map(|at| format!("$e{at}:expr")));
        let (names, operands) = (names.join(", "), self.macro_operands.join(", "));
        format!("macro_rules! make {{ ({names}) => {{\n{function}\n}} }}\nmake!({operands});")
    }
}
