//! The table that describes a function to the runtime. `runtime/src/data/frame/function.rs` says what
//! each part means.

use super::{runtime, sinks::Sink, slot};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::Attribute;

pub(super) type PlaceId = usize;
pub(super) type VariableId = usize;

/// The `body` of a variable that belongs to code with another table.
pub(super) const CAPTURED: usize = u16::MAX as usize;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Effect {
    None,
    Read,
    Copy,
    Numeric,
    Reorder,
    Write,
}

impl ToTokens for Effect {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let (runtime, name) = (runtime(), format_ident!("{self:?}"));
        tokens.extend(quote!(#runtime::Effect::#name));
    }
}

/// The effects of a use on flat sequences, tables, `ndarray` arrays and all else.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Use {
    Each([Effect; 4]),
    /// A write to what is not a reference or a view.
    Bind,
}

impl Use {
    pub(super) const READ: Self = Self::all(Effect::Read);
    pub(super) const WRITE: Self = Self::all(Effect::Write);
    /// That of a `for` over it, or of a slice pattern.
    pub(super) const ITERATE: Self =
        Self::Each([Effect::Write, Effect::None, Effect::Write, Effect::Write]);

    pub(super) const fn all(effect: Effect) -> Self {
        Self::Each([effect; 4])
    }
}

impl ToTokens for Use {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let runtime = runtime();
        tokens.extend(match *self {
            Self::READ => quote!(#runtime::Use::READ),
            Self::WRITE => quote!(#runtime::Use::WRITE),
            Self::Bind => quote!(#runtime::Use::BIND),
            Self::Each(effects) => quote!(#runtime::Use::of(#(#effects),*)),
        });
    }
}

#[derive(Clone, PartialEq)]
pub(super) enum Step {
    Variable(VariableId),
    Field(PlaceId, String),
    Deref(PlaceId),
    Subscript(PlaceId),
    Result(PlaceId, usize),
    /// A value that only its type is asked of.
    Value,
}

pub(super) struct Place {
    pub step: Step,
    pub variable: Option<VariableId>,
    /// The `#[cfg]`s under which its slot is tied to its type, if it is.
    pub tie: Option<Vec<Attribute>>,
    /// Whether generated code names its slot, and whether a hook uses it.
    pub is_named: bool,
    pub is_hooked: bool,
    /// Whether rustc surely knows the outermost part of its type by the end of the function.
    pub has_known_head: bool,
    /// Whether that may depend on the default type of a number, which rustc applies only afterwards.
    pub is_late: bool,
    /// An earlier place whose slot it shares.
    pub like: Option<PlaceId>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Borrows {
    Always,
    IfPlace,
    IfParent,
    IfVariable,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Origin {
    Parameter(usize, bool),
    Alias { place: PlaceId, borrows: Borrows, is_whole: bool, is_lasting: bool },
    Closure,
    Other,
}

pub(super) struct Variable {
    pub name: Ident,
    pub place: PlaceId,
    pub body: usize,
    pub origins: Vec<Origin>,
    pub sources: Vec<PlaceId>,
    /// Where the statements after its binding go, and the `#[cfg]`s around that.
    pub binding: Option<(Sink, Vec<Attribute>)>,
    /// Whether its slot is tied where it is used, as it may not exist where it seems to be bound.
    pub is_tied_at_use: bool,
    pub is_mutable: bool,
    /// Whether its declaration shows that it is a reference.
    pub is_reference: bool,
    /// Whether it is mentioned at all, and whether in a way that lets it hold a resident.
    pub is_used: bool,
    pub is_held: bool,
    /// Whether host code may look at its elements.
    pub is_read: bool,
    /// Whether a callee may have made it point elsewhere.
    pub is_reseated: bool,
    /// Whether the function borrows it, or calls a method on it.
    pub is_borrowed: bool,
    /// Whether it may borrow from a name that is not followed.
    pub borrows_unfollowed: bool,
    /// Whether a statement may have stored in it a borrow of a variable that is not followed.
    pub may_keep_hidden: bool,
    /// The variables that it may hold a mutable borrow of.
    pub unique_sources: Vec<VariableId>,
    /// The condition under which its first value is blank.
    pub blank: Option<TokenStream>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Argument {
    Other,
    Closure,
    Shared(PlaceId),
    Unique(PlaceId),
    Bare(PlaceId),
}

impl Argument {
    /// Its place, and what code that is not marked may do with that.
    pub(super) fn used(self) -> Option<(PlaceId, Use)> {
        match self {
            Self::Shared(place) => Some((place, Use::READ)),
            Self::Unique(place) | Self::Bare(place) => Some((place, Use::WRITE)),
            Self::Other | Self::Closure => None,
        }
    }
}

pub(super) struct Call {
    pub line: u32,
    pub method: String,
    pub effects: Use,
    pub arguments: Vec<Argument>,
    pub is_followed: bool,
    /// The variable that takes its result.
    pub result: Option<PlaceId>,
}

#[derive(Default)]
pub(super) struct Table {
    pub variables: Vec<Variable>,
    pub places: Vec<Place>,
    pub calls: Vec<Call>,
    pub links: Vec<Vec<PlaceId>>,
    /// Each closure, a place that it may take by value, and the call whose receiver that is.
    pub takes: Vec<(usize, PlaceId, Option<usize>)>,
    pub closures: usize,
    /// Whether it is that of a closure, whose types rustc may still be inferring at its end.
    pub is_of_closure: bool,
    pub returns_view: bool,
    pub has_directives: bool,
    /// The name that profiles know the function by.
    pub name: String,
}

impl Table {
    pub(super) fn add_place(&mut self, step: Step) -> PlaceId {
        let variable = match step {
            Step::Variable(variable) => Some(variable),
            Step::Field(of, _) | Step::Deref(of) | Step::Subscript(of) | Step::Result(of, _) => {
                self.places[of].variable
            }
            Step::Value => None,
        };
        let has_known_head = matches!(step, Step::Field(..));
        let (is_named, is_hooked, is_late) = (false, false, false);
        self.places.push(Place {
            step,
            variable,
            tie: None,
            is_named,
            is_hooked,
            has_known_head,
            is_late,
            like: None,
        });
        self.places.len() - 1
    }

    /// A place that many expressions can mean.
    pub(super) fn shared_place(&mut self, step: Step) -> PlaceId {
        self.places.iter().position(|it| it.step == step).unwrap_or_else(|| self.add_place(step))
    }

    pub(super) fn add_variable(&mut self, name: &Ident, body: usize) -> VariableId {
        let place = self.add_place(Step::Variable(self.variables.len()));
        self.variables.push(Variable {
            name: name.clone(),
            place,
            body,
            origins: Vec::new(),
            sources: Vec::new(),
            binding: None,
            is_tied_at_use: false,
            is_mutable: false,
            is_reference: false,
            is_used: false,
            is_held: false,
            is_read: false,
            is_reseated: false,
            is_borrowed: false,
            borrows_unfollowed: false,
            may_keep_hidden: false,
            unique_sources: Vec::new(),
            blank: None,
        });
        self.variables.len() - 1
    }

    pub(super) fn variable_of(&self, place: PlaceId) -> VariableId {
        self.places[place].variable.expect("only a place in a variable is used")
    }

    pub(super) fn root(&mut self, place: PlaceId) -> &mut Variable {
        let variable = self.variable_of(place);
        &mut self.variables[variable]
    }

    /// The longest path of fields that a place starts with.
    pub(super) fn prefix(&self, place: PlaceId) -> PlaceId {
        match self.places[place].step {
            Step::Subscript(of) | Step::Result(of, _) => self.prefix(of),
            Step::Field(of, _) | Step::Deref(of) if self.prefix(of) != of => self.prefix(of),
            _ => place,
        }
    }

    /// The slot of a place, for generated code to name.
    pub(super) fn named(&mut self, place: PlaceId) -> Ident {
        self.places[place].is_named = true;
        if self.places[place].variable.is_some() {
            self.root(place).is_used = true;
        }
        slot(place)
    }

    /// The slot of a place that a hook uses so.
    pub(super) fn hooked(&mut self, place: PlaceId, how: Use) -> Ident {
        self.places[place].is_hooked = true;
        self.root(place).is_read |= !matches!(how, Use::Bind | Use::Each([Effect::None, ..]));
        self.named(place)
    }

    /// Whether a variable may be another name for a part of an earlier one.
    pub(super) fn is_alias_of(&self, variable: VariableId, of: VariableId) -> bool {
        let mut names = vec![of];
        for (id, other) in self.variables.iter().enumerate().take(variable + 1).skip(of + 1) {
            let is_alias = |origin: &Origin| matches!(*origin, Origin::Alias { place, .. } if names.contains(&self.variable_of(place)));
            if other.origins.iter().any(is_alias) {
                names.push(id);
            }
        }
        names.contains(&variable)
    }

    /// Whether host code may look at the elements of a variable, under any name.
    pub(super) fn is_read(&self, variable: VariableId) -> bool {
        self.variables
            .iter()
            .enumerate()
            .any(|(id, it)| it.is_read && self.is_alias_of(id, variable))
    }

    /// The value of the runtime's `Function`, and the statics that it needs.
    pub(super) fn tokens(&self, entry: &str, parameters: &[&str], span: Span) -> TokenStream {
        let (runtime, returns_view) = (runtime(), self.returns_view);
        let site = crate::region::site(&self.name, span);
        let (entry, parameters) =
            (format_ident!("{entry}"), parameters.iter().map(|it| format_ident!("{it}")));
        let variables = self.variables.iter().map(|it| {
            let (place, body, sources) = (short(it.place), short(it.body), it.sources.iter().map(|&it| short(it)));
            let (origins, is_reseated) = (it.origins.iter().map(origin), it.is_reseated);
            let Variable { is_borrowed, borrows_unfollowed, may_keep_hidden, .. } = it;
            quote!(Variable { place: #place, body: #body, origins: &[#(#origins),*], sources: &[#(#sources),*], is_reseated: #is_reseated, is_borrowed: #is_borrowed, borrows_unfollowed: #borrows_unfollowed, may_keep_hidden: #may_keep_hidden })
        });
        let places = self.places.iter().map(|place| match &place.step {
            &Step::Variable(variable) => tuple("Step::Variable", &[variable]),
            Step::Field(of, name) => {
                let of = short(*of);
                quote!(Step::Field(#of, #name))
            }
            &Step::Deref(of) => tuple("Step::Deref", &[of]),
            &Step::Subscript(of) => tuple("Step::Subscript", &[of]),
            &Step::Result(of, call) => tuple("Step::Result", &[of, call]),
            Step::Value => tuple("Step::Variable", &[0]),
        });
        let count = self.calls.len();
        let calls =
            self.calls.iter().map(|Call { line, method, effects, arguments, is_followed, result }| {
                let arguments = arguments.iter().map(|argument| match *argument {
                    Argument::Other => quote!(Argument::Other),
                    Argument::Closure => quote!(Argument::Closure),
                    Argument::Shared(place) => tuple("Argument::Shared", &[place]),
                    Argument::Unique(place) => tuple("Argument::Unique", &[place]),
                    Argument::Bare(place) => tuple("Argument::Bare", &[place]),
                });
                let result = result.filter(|&it| self.variables[self.variable_of(it)].is_held).map(short).into_iter();
                quote!(Call::new(#line, #method, #effects, &[#(#arguments),*], #is_followed)#(.stored_in(#result))*)
            });
        let links = self.links.iter().map(|link| {
            let link = link.iter().map(|&it| short(it));
            quote!(&[#(#link),*])
        });
        let takes = self.takes.iter().map(|&(body, place, call)| {
            let (body, place, call) = (short(body), short(place), optional(call));
            quote!(Take { body: #body, place: #place, call: #call })
        });
        let (unfollowed, overlaid) =
            (crate::sources::unfollowed_types(), crate::sources::overlaid_types());
        quote!({
            use #runtime::{Argument, Borrows, Call, Entry, Function, Link, Origin, Parameter, Step, Take, Variable};
            static CALLS: [Call; #count] = [#(#calls),*];
            Function {
                site: #site,
                entry: Entry::#entry,
                returns_view: #returns_view,
                parameters: &[#(Parameter::#parameters),*],
                variables: &[#(#variables),*],
                places: &[#(#places),*],
                calls: &CALLS,
                links: &[#(#links),*],
                takes: &[#(#takes),*],
                unfollowed: &[#(#unfollowed),*],
                overlaid: &[#(#overlaid),*],
            }
        })
    }
}

/// A number as the runtime's table holds it.
pub(super) fn short(number: usize) -> u16 {
    number as u16
}

pub(super) fn optional(number: Option<usize>) -> TokenStream {
    let value = number.map(short).map_or(quote!(None), |it| quote!(Some(#it)));
    quote!(::core::option::Option::#value)
}

fn tuple(path: &str, numbers: &[usize]) -> TokenStream {
    let (names, numbers) =
        (path.split("::").map(|it| format_ident!("{it}")), numbers.iter().map(|&it| short(it)));
    quote!(#(#names)::*(#(#numbers),*))
}

fn origin(origin: &Origin) -> TokenStream {
    match *origin {
        Origin::Parameter(position, is_whole) => {
            let position = short(position);
            quote!(Origin::Parameter(#position, #is_whole))
        }
        Origin::Alias { place, borrows, is_whole, is_lasting } => {
            let (place, borrows) = (short(place), format_ident!("{borrows:?}"));
            quote!(Origin::Alias(#place, Link { borrows: Borrows::#borrows, is_whole: #is_whole, is_lasting: #is_lasting }))
        }
        Origin::Closure => quote!(Origin::Closure),
        Origin::Other => quote!(Origin::Other),
    }
}
