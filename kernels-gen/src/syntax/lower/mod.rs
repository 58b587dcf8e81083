//! Lowers a loop or routine to the IR, and on the same walk edits a copy of its syntax.
//!
//! The first walk makes the *typed copy*: code that never runs, in which rustc infers the answers
//! to our questions. A loop's second walk makes the copy that runs on all cores. Both come from
//! the walk that numbers the facts and resolves the names, so the three cannot disagree.

mod calls;
mod choices;
mod closures;
mod control;
mod exchanges;
mod exits;
mod expressions;
mod groups;
mod guards;
mod heads;
mod host_code;
mod lanes;
mod macros;
mod methods;
mod nest;
mod patterns;
mod places;
mod proofs;
mod stretches;
mod updates;
mod variants;
mod vectors;

pub(super) use calls::operator_function;
pub use choices::{Choice, Outcome};
pub use closures::{LoweredClosure, lower_closure};
pub(super) use exits::is_failure;
pub use exits::part_label;
pub(super) use expressions::operator;
pub use heads::host_parts;
pub(super) use heads::{hoist, is_iterator, is_zip, lift};
pub use nest::{LoweredLoop, lower_loop};

use super::{Errors, FieldPath, blamed, hidden, path::Name, rules::Source};
use crate::ir::{self, Binding, Kind, Label, Local, Passing, Slot};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use std::collections::{HashMap, HashSet, VecDeque};
use syn::{Expr, FnArg, ReturnType, Type, visit_mut::VisitMut};

/// How deep expressions and blocks can nest. Every pass recurses, so this bounds their stacks.
const DEEPEST_NESTING: usize = 128;

/// What lowering needs to know of the code around a unit.
#[derive(Default)]
pub struct Surroundings {
    /// The path of the runtime's hidden module.
    pub runtime: TokenStream,
    /// The variables that the enclosing function binds, which are no constants whatever their case.
    pub variables: HashSet<String>,
    /// The plain names that it uses and nowhere binds, and that a `const` of the program has.
    pub constants: HashSet<Name>,
    /// Those of its parameters that are declared as an `Fn`.
    pub closures: HashSet<String>,
}

/// The questions to rustc, as code.
#[derive(Default)]
pub struct Questions {
    /// Declares the slots.
    pub slots: TokenStream,
    /// The typed copy, which ties the slots to types.
    pub typed: TokenStream,
    /// For each slot number, the code that adds its fact to the hidden variable `description`.
    pub facts: Vec<TokenStream>,
}

#[derive(Clone, Copy, PartialEq)]
enum Edition {
    Typed,
    Cores,
}

/// A loop or block that `break` or `continue` can name.
struct Exit {
    name: Option<String>,
    label: Label,
    kind: ExitKind,
}

#[derive(Clone, Copy, PartialEq)]
enum ExitKind {
    Block,
    Sequential,
    /// A parallel or `vector` loop, which can be continued if it is the innermost of its nest.
    Parallel {
        innermost: bool,
    },
    /// Nothing outside a closure can be named inside it.
    Closure,
}

/// Something from outside the loop that it uses.
#[derive(Clone)]
struct Capture {
    path: FieldPath,
    place: Expr,
    /// Whether it is subscripted directly.
    indexed: bool,
}

/// The captures that lie in no other. Those that do are reached through that one.
fn outermost_captures(found: &[Capture]) -> Vec<Capture> {
    let is_inside = |capture: &Capture| {
        found.iter().any(|outer| outer.path != capture.path && outer.path.contains(&capture.path))
    };
    found.iter().filter(|capture| !is_inside(capture)).cloned().collect()
}

struct Lowering<'a> {
    around: &'a Surroundings,
    errors: &'a mut Errors,
    edition: Edition,
    unit: ir::Unit,
    sources: Vec<Source>,
    questions: Questions,
    scope: Vec<(Name, Local)>,
    /// How each local is spelt.
    idents: Vec<Ident>,
    /// The locals that are surely built-in numbers, whose operators need no question.
    numbers: HashSet<Local>,
    /// The locals that own a private vector.
    vectors: HashSet<Local>,
    /// The places whose type has been asked for, each with its slot.
    bases: HashMap<places::Kindred, Slot>,
    /// The `const`, `use` and `type` items of each enclosing block that has any.
    items: Vec<TokenStream>,
    /// The names that have been proved to be the standard library's, outside any such block.
    proved: HashSet<String>,
    /// The facts that name the variants of the pattern that is being lowered, in their order.
    variants: VecDeque<Slot>,
    /// The slot of the type that the innermost closure returns, once a `?` has asked for it.
    closure_result: Option<(Slot, Ident)>,
    /// The first local of the `|` pattern that is being lowered, whose cases bind the same ones.
    first_case: Option<Local>,
    exits: Vec<Exit>,
    labels: usize,
    slots: usize,
    depth: usize,
    /// A routine's return type; a loop has none.
    returns: Option<TokenStream>,
    captures: Vec<Capture>,
    roles: updates::Roles,
    choices: choices::Choices,
}

impl<'a> Lowering<'a> {
    fn new(around: &'a Surroundings, errors: &'a mut Errors, edition: Edition) -> Self {
        Self {
            around,
            errors,
            edition,
            unit: ir::Unit::default(),
            sources: Vec::new(),
            questions: Questions::default(),
            scope: Vec::new(),
            idents: Vec::new(),
            numbers: HashSet::new(),
            vectors: HashSet::new(),
            bases: HashMap::new(),
            items: Vec::new(),
            proved: HashSet::new(),
            variants: VecDeque::new(),
            closure_result: None,
            first_case: None,
            exits: Vec::new(),
            labels: 0,
            slots: 0,
            depth: 0,
            returns: None,
            captures: Vec::new(),
            roles: updates::Roles::default(),
            choices: choices::Choices::default(),
        }
    }

    fn position(&mut self, spans: (Span, Span)) -> usize {
        self.sources.push(Source { spans, spelling: String::new() });
        self.unit.bases.push(None);
        self.unit.lines.push(spans.0.start().line as u32);
        self.sources.len() - 1
    }

    fn node(&mut self, kind: Kind, span: Span) -> ir::Expr {
        ir::Expr { kind, at: self.position((span, span)) }
    }

    fn refuse(&mut self, tokens: impl ToTokens, what: &str, help: &str) -> Kind {
        let place = if self.returns.is_some() { "a routine" } else { "an offloaded loop" };
        self.errors.at(tokens, format!("{what} cannot be used in {place}"), help);
        Kind::Unit
    }

    fn runtime(&self, span: Span) -> TokenStream {
        super::respanned(self.around.runtime.clone(), span)
    }

    /// `code`, which stands elsewhere, with the items that are in scope here.
    fn among_items(&self, code: TokenStream) -> TokenStream {
        self.items.iter().rev().fold(code, |code, items| quote!({ #items #code }))
    }

    /// Adds a fact that needs no slot.
    fn fact(&mut self, fact: TokenStream) -> Slot {
        let (runtime, fact, description) = (
            &self.around.runtime,
            self.among_items(fact),
            hidden("description", Span::call_site()),
        );
        self.questions.facts.push(quote!(#runtime::add_fact(#description, #fact);));
        self.questions.facts.len() - 1
    }

    /// Declares a slot of the runtime's type `kind`, and adds the fact that `answer` makes of it.
    fn slot(
        &mut self,
        span: Span,
        kind: TokenStream,
        answer: impl FnOnce(&Ident) -> TokenStream,
    ) -> (Slot, Ident) {
        let name = self.declare_slot(span, kind);
        (self.fact(answer(&name)), name)
    }

    /// Declares a slot of the runtime's type `kind`.
    fn declare_slot(&mut self, span: Span, kind: TokenStream) -> Ident {
        self.slots += 1;
        let (name, runtime) = (blamed(self.slots, span), self.runtime(span));
        self.questions.slots.extend(quote_spanned!(span=> let #name = #runtime::#kind::NEW;));
        name
    }

    /// Passes `expr` through a new slot in the typed copy; its method `answer` gives the fact.
    fn tie(&mut self, expr: &mut Expr, span: Span, answer: &str) -> Slot {
        let answer = Ident::new(answer, span);
        let (slot, name) =
            self.slot(span, quote!(Slot), |name| quote_spanned!(span=> #name.#answer()));
        self.edit(Edition::Typed, expr, |expr| quote_spanned!(span=> #name.tie(#expr)));
        slot
    }

    /// Replaces `expr` in one edition. The replacement must bind as tightly as a call.
    fn edit(&self, edition: Edition, expr: &mut Expr, with: impl FnOnce(&Expr) -> TokenStream) {
        if self.edition == edition {
            *expr = Expr::Verbatim(with(expr));
        }
    }

    fn declare(&mut self, ident: &Ident, mutable: bool) -> Local {
        let name = Name::of(ident);
        self.unit.locals.push(Binding { name: name.text.clone(), mutable });
        self.idents.push(ident.clone());
        self.scope.push((name, self.unit.locals.len() - 1));
        self.unit.locals.len() - 1
    }

    fn lookup(&self, name: &Name) -> Option<Local> {
        self.scope.iter().rev().find(|(known, _)| known == name).map(|&(_, local)| local)
    }

    fn scoped<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.scope.len();
        let result = lower(self);
        self.scope.truncate(outer);
        result
    }
}

fn passing(ty: &Type) -> Passing {
    match ty {
        Type::Reference(reference) if reference.mutability.is_some() => Passing::Mutable,
        Type::Reference(_) => Passing::Shared,
        Type::Group(inner) => passing(&inner.elem),
        Type::Paren(inner) => passing(&inner.elem),
        _ => Passing::Value,
    }
}

/// Leaves each `impl Trait` to inference, so that a `let` can have the type.
struct Inferred;

impl VisitMut for Inferred {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        match ty {
            Type::ImplTrait(_) => *ty = syn::parse_quote!(_),
            _ => syn::visit_mut::visit_type_mut(self, ty),
        }
    }
}

/// Lowers a routine. The typed copy declares the parameters itself, so it captures nothing.
pub fn lower_routine(
    signature: &syn::Signature,
    body: &syn::Block,
    around: &Surroundings,
    errors: &mut Errors,
) -> (ir::Unit, Questions) {
    let mut lowering = Lowering::new(around, errors, Edition::Typed);
    let returns = match &signature.output {
        ReturnType::Default => quote!(()),
        ReturnType::Type(_, ty) => {
            let mut ty = ty.clone();
            Inferred.visit_type_mut(&mut ty);
            ty.to_token_stream()
        }
    };
    lowering.returns = Some(returns.clone());
    let runtime = &around.runtime;
    let mut typed = TokenStream::new();
    for input in &signature.inputs {
        let (pattern, ty) = match input {
            FnArg::Receiver(receiver) => {
                let mutable = receiver.mutability.filter(|_| receiver.reference.is_none());
                let local = lowering.declare(&receiver.self_token.into(), mutable.is_some());
                let (name, ty) = (hidden("self", receiver.self_token.span), &receiver.ty);
                typed.extend(quote!(let #mutable #name: #ty = #runtime::any();));
                (ir::Pat::Bind(local, Passing::Value, Box::new(ir::Pat::Wild)), ty)
            }
            FnArg::Typed(parameter) => {
                let (mut written, ty) = ((*parameter.pat).clone(), &parameter.ty);
                let pattern = lowering.pattern(&mut written, false);
                lowering.note_number(&pattern, ty);
                typed.extend(quote!(let #written: #ty = #runtime::any();));
                (pattern, ty)
            }
        };
        lowering.unit.parameters.push((pattern, passing(ty)));
    }
    let mut body = body.clone();
    lowering.unit.body = lowering.block(&mut body, None);
    lowering.unit.name = signature.ident.to_string();
    let is_own = |it: &ir::Expr| matches!(&it.kind, ir::Kind::Call { name, method: None, .. } if signature.ident == name);
    if lowering.unit.body.any(&is_own) && !super::mentions(returns.clone(), &|it| it == "_") {
        let (fact, slot) = lowering.slot(signature.ident.span(), quote!(Slot), |slot| {
        quote!(#runtime::Fact::BuiltIn { result: #slot.made().ty(), owner: ::core::option::Option::None })
    });
        typed.extend(quote!(let _: #returns = #slot.tie(#runtime::any());));
        lowering.unit.result = Some(fact);
    }
    lowering.questions.typed.extend(quote!(#typed let _: #returns = #body;));
    super::rules::check_routine(&lowering.unit, &lowering.sources, lowering.errors);
    (lowering.unit, lowering.questions)
}
