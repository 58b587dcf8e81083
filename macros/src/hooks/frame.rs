//! What stands around a function's body: its table, its slots and its frame.

use super::{
    Body, Hooks, Log, line_of,
    methods::Sequel,
    own_name,
    patterns::{Survey, capitals, is_name},
    places::Name,
    runtime,
    sinks::{self, Sink, Sinks, take, verbatim},
    slot,
    table::{CAPTURED, Origin, Step, Table, short},
};
use crate::quiet;
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::{
    Block, Expr, ExprClosure, FnArg, Pat, ReturnType, Signature, Stmt, Type, ext::IdentExt,
    parse_quote, visit_mut::VisitMut,
};

/// What is known of where a function stands.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Position {
    /// It has a directive of its own, or is in a module.
    Anywhere,
    /// It is in an `impl` that has no trait and no generics.
    PlainImpl,
    /// It is in another `impl`, in a trait or in a function.
    Elsewhere,
}

/// The static that holds the table.
pub(super) fn function() -> Ident {
    format_ident!("__OFFLOAD_FUNCTION")
}

/// The variable that holds the kinds of its places.
pub(super) fn kinds() -> Ident {
    own_name("kinds", 0)
}

fn has_word(tokens: &impl ToTokens, words: &[&str]) -> bool {
    let text = tokens.to_token_stream().to_string();
    text.split(|it: char| !it.is_alphanumeric() && it != '_').any(|word| words.contains(&word))
}

/// Whether a type is made of references with the lifetime of `self`.
fn is_view_type(ty: &Type) -> bool {
    match ty {
        Type::Reference(it) => it.lifetime.is_none(),
        Type::Tuple(it) => !it.elems.is_empty() && it.elems.iter().all(is_view_type),
        Type::Path(it) if it.path.segments.len() == 1 && it.path.segments[0].ident == "Option" => {
            let syn::PathArguments::AngleBracketed(all) = &it.path.segments[0].arguments else {
                return false;
            };
            all.args
                .iter()
                .all(|it| matches!(it, syn::GenericArgument::Type(ty) if is_view_type(ty)))
        }
        _ => false,
    }
}

impl Hooks {
    fn new(table: Table, may_return_closure: bool) -> Self {
        let handle = own_name("function", 0);
        Self {
            table,
            sinks: Sinks::default(),
            scope: Vec::new(),
            contexts: Vec::new(),
            bodies: vec![Body { number: 0, handle: handle.clone(), may_return_closure }],
            handle,
            log: Log::default(),
            cfgs: Vec::new(),
            is_flat: false,
            is_operand: false,
            is_tail: true,
            is_discarded: false,
            may_be_kept: false,
            named_lifetimes: 0,
            capitals: Vec::new(),
            last_mentions: Default::default(),
            handles: Vec::new(),
            macro_names: Vec::new(),
            statement_names: Vec::new(),
            collected: None,
            is_statement: false,
            is_used_up: false,
        }
    }

    pub(super) fn add_variable(&mut self, name: &Ident, body: usize) -> usize {
        self.handles.push(self.handle.clone());
        self.table.add_variable(name, body)
    }

    /// Adds what follows the binding of each variable that has turned out to be used.
    fn finish_variables(&mut self) {
        let quiet = quiet();
        for id in 0..self.table.variables.len() {
            let variable = &self.table.variables[id];
            let Some((sink, cfgs)) = variable.binding.clone().filter(|_| variable.is_used) else {
                continue;
            };
            let (name, place, body) = (variable.name.clone(), variable.place, variable.body);
            let is_parameter = matches!(variable.origins.first(), Some(Origin::Parameter(..)));
            let (is_held, blank, is_tied) =
                (variable.is_held, variable.blank.clone(), variable.is_tied_at_use);
            let handle =
                if body == 0 { own_name("function", 0) } else { own_name("closure", body) };
            let slot = self.table.named(place);
            if !is_tied {
                self.sinks.declare(sink, quote!(#quiet if false { loop {} #slot.tie(&#name); }));
                self.table.places[place].tie = Some(cfgs);
            }
            if is_parameter {
                self.expose(id, sink, &handle);
            } else if is_held {
                let (handle, end, id) = (self.handles[id].clone(), own_name("end", id), short(id));
                self.sinks.declare(sink, quote!(let #end = #slot.scope(#handle, #id);));
                if let Some(blank) = blank {
                    let place = short(place);
                    let made = quote!(let #end = #slot.elements(&#name); unsafe { #slot.made_blank(#handle, #place, #end) });
                    self.sinks.push(sink, quote!(if #handle.is_on() && #blank { #made }));
                }
            }
        }
    }

    /// Lets a parameter escape if a hook may store results in what it points to.
    fn expose(&mut self, parameter: usize, sink: Sink, handle: &Ident) {
        // What a call returns has no known type, and lies in its receiver, which has a hook too.
        let places = self.table.places.iter().enumerate();
        let places = places.filter(|(_, it)| it.is_hooked && !matches!(it.step, Step::Result(..)));
        let own = places.filter(|(_, it)| {
            it.variable.is_some_and(|variable| self.table.is_alias_of(variable, parameter))
        });
        let slots: Vec<_> = own.map(|(place, _)| slot(place)).collect();
        let name = &self.table.variables[parameter].name;
        if !slots.is_empty() {
            self.sinks.push(
                sink,
                quote!(#handle.unless(!(#(#slots.may_hold_elements())||*)).expose(&#name)),
            );
        }
    }

    /// Whether the frame is needed at all.
    fn has_hooks(&self) -> bool {
        self.table.has_directives
            || self.table.closures > 0
            || self.table.places.iter().any(|it| it.is_named)
    }

    /// `body` with the slots and the frame before it, and the questions about types after it.
    fn framed(&mut self, body: Block, is_optional: bool) -> Vec<Stmt> {
        let (runtime, quiet, mut slots, mut answers) = (runtime(), quiet(), Vec::new(), Vec::new());
        for (id, place) in self.table.places.iter().enumerate().filter(|(_, it)| it.is_named) {
            let (like, slot) = (place.like.map(slot), slot(id));
            if let Some(like) = like {
                slots.push(quote!(let #slot = #like;));
                continue;
            }
            if place.tie.as_ref().is_none_or(|cfgs| !cfgs.is_empty()) {
                slots.push(
                    quote!(let #slot = #runtime::Slot::<#runtime::Untied, #runtime::Untied>::NEW;),
                );
            }
            let Some(cfgs) = &place.tie else { continue };
            let is_closure = self.table.is_of_closure;
            if place.has_known_head || !is_closure && !place.is_late {
                let settled = if is_closure { quote!(()) } else { quote!(#runtime::Settled) };
                slots.push(quote!(#(#cfgs)* let #slot = #runtime::Slot::<_, _>::NEW;));
                answers.push(
                    quote!(#(#cfgs)* #slot.answer(#slot.ask::<#settled>().peel().classify());),
                );
            } else {
                slots.push(
                    quote!(#(#cfgs)* let #slot = #runtime::Slot::<_, #runtime::Unasked>::NEW;),
                );
            }
        }
        let each =
            self.table.places.iter().enumerate().map(|(id, place)| match (slot(id), &place.step) {
                (slot, step) if place.is_named && *step != Step::Value => quote!(#slot.kind()),
                _ => quote!(#runtime::Kind::unknown),
            });
        let hooked = self
            .table
            .places
            .iter()
            .enumerate()
            .filter(|(_, it)| it.is_hooked)
            .map(|(id, _)| slot(id));
        let is_needless =
            if is_optional { quote!(true #(&& #hooked.is_plain())*) } else { quote!(false) };
        let (frame, handle, function, kinds) =
            (own_name("frame", 0), own_name("function", 0), function(), kinds());
        let (count, unless) =
            (self.table.places.len(), is_optional.then(|| quote!(.unless(#is_needless))));
        let prologue = quote! {
            #(#slots)*
            let #kinds: [fn() -> #runtime::Kind; #count] = [#(#each),*];
            let #frame = if #is_needless { ::core::option::Option::None } else { #runtime::Frame::enter(&#function, &#kinds) };
            let #handle = #runtime::Handle::of(&#frame)#unless;
        };
        let mut choice: syn::ExprIf = parse_quote!(if true {
        } else {
        });
        choice.then_branch = body;
        if let Some((_, otherwise)) = &mut choice.else_branch {
            **otherwise = sinks::block(vec![verbatim(
                quote!(#quiet { loop {} #(#answers)* } #quiet loop {}),
            )]);
        }
        vec![verbatim(prologue), Stmt::Expr(Expr::If(choice), None)]
    }

    /// How the runtime's table describes a parameter.
    fn parameter(&self, position: usize, pattern: &Pat, ty: &Type) -> &'static str {
        let is_own = |it: &super::table::Variable| {
            it.body == 0 && it.origins.first() == Some(&Origin::Parameter(position, true))
        };
        let is_read =
            self.table.variables.iter().position(is_own).is_some_and(|it| self.table.is_read(it));
        match ty {
            _ if !is_name(pattern) && !Survey::of(pattern).bindings.is_empty() => "Destructured",
            Type::Reference(it) if it.mutability.is_none() && is_read => {
                if matches!(*it.elem, Type::Slice(_) | Type::Array(_)) {
                    "ReadElements"
                } else {
                    "Read"
                }
            }
            Type::Reference(_) => "Reference",
            _ => "Value",
        }
    }
}

/// Makes a function known to its callers.
fn registration(signature: &Signature, position: Position) -> TokenStream {
    let (runtime, function, name) = (runtime(), function(), &signature.ident);
    let is_generic = signature.generics.lifetimes().count() < signature.generics.params.len();
    let has_address = position == Position::Anywhere
        && !is_generic
        && !has_word(&signature.inputs, &["self", "Self", "impl"]);
    // It may be an associated function. Its name then means the stand-in, or some other function.
    let address = has_address.then(|| {
        quote!(Some({
            mod stand_in { pub(super) fn #name() {} }
            use stand_in::*;
            { use self::*; (#runtime::Callee::of(&#name), #name as *const ()) }
        }))
    });
    let address = address.unwrap_or(quote!(None));
    let quiet = quiet();
    let forwarders = crate::sources::forwarders_to(name).into_iter().map(|it| {
        let (within, arity, alike) = (it.within, it.arity, it.alike);
        let order = it.order.into_iter().map(|at| at.map_or(quote!(None), |at| quote!(Some(#at))));
        quote!(#runtime::submit!(#runtime::Forwarder {
            target: &#function,
            within: (::core::module_path!(), #within),
            arity: #arity,
            alike: #alike,
            order: &[#(::core::option::Option::#order),*],
        });)
    });
    quote! {
        fn __offload_inner() {}
        #quiet
        const _: () = {
            #runtime::submit!(#runtime::Marked {
                function: &#function,
                inner_path: || ::core::any::type_name_of_val(&__offload_inner),
                address: || ::core::option::Option::#address,
            });
            #(#forwarders)*
        };
    }
}

/// Adds the hooks to a function whose directives are still in place.
pub(crate) fn add_hooks(signature: &Signature, body: &mut Block, position: Position) {
    // A future can be forgotten or moved to another thread, so nothing can be left in its care.
    if signature.constness.is_some() || signature.asyncness.is_some() {
        return;
    }
    let result = if let ReturnType::Type(_, ty) = &signature.output { Some(&**ty) } else { None };
    let returns_view = signature.receiver().is_some_and(|it| it.reference.is_some())
        && result.is_some_and(is_view_type);
    let may_return_closure = result
        .is_some_and(|it| has_word(it, &["impl", "dyn"]) || quote!(#it).to_string().contains('\''));
    let (name, inputs) = (signature.ident.unraw().to_string(), &signature.inputs);
    let mut hooks =
        Hooks::new(Table { name, returns_view, ..Table::default() }, may_return_closure);
    let names_lifetime = |it: &&FnArg| quote!(#it).to_string().replace("'_", "").contains('\'');
    hooks.named_lifetimes = inputs.iter().filter(names_lifetime).count();
    hooks.capitals = capitals(signature, body);
    hooks.last_mentions = super::escapes::last_mentions(quote!(#body));
    let parameters: Vec<_> = signature
        .inputs
        .iter()
        .map(|input| match input {
            FnArg::Receiver(it) => {
                let (mutability, name) =
                    (it.mutability.filter(|_| it.reference.is_none()), Ident::from(it.self_token));
                let pattern = syn::PatIdent {
                    attrs: Vec::new(),
                    by_ref: None,
                    mutability,
                    ident: name,
                    subpat: None,
                };
                syn::PatType {
                    attrs: it.attrs.clone(),
                    pat: Box::new(Pat::Ident(pattern)),
                    colon_token: Default::default(),
                    ty: it.ty.clone(),
                }
            }
            FnArg::Typed(it) => it.clone(),
        })
        .collect();
    let (is_certain, binding) = (
        parameters.iter().all(|it| !it.attrs.iter().any(super::statements::is_cfg)),
        hooks.sinks.open(&[]),
    );
    if !is_certain {
        return;
    }
    let patterns: Vec<_> = parameters.iter().cloned().map(Pat::Type).collect();
    let line = line_of(&signature.ident);
    let mut hooked = body.clone();
    super::arrivals::name_result(&mut hooked, result);
    hooks.in_context(line, |this| {
        this.bind_parameters(patterns.iter(), binding);
        this.table.places.iter_mut().for_each(|place| place.has_known_head = true);
        if returns_view {
            let mut value = sinks::block(std::mem::take(&mut hooked.stmts));
            let (start, ()) = this.in_context(line, |this| {
                this.returned(|this, sequel| this.result(&mut value, sequel))
            });
            hooked.stmts =
                vec![Sinks::statement(binding), Sinks::statement(start), Stmt::Expr(value, None)];
        } else {
            this.block(&mut hooked, Some(binding), Sequel::Unknown);
        }
    });
    let takes_arrays = hooks
        .table
        .variables
        .iter()
        .any(|it| it.body == 0 && matches!(it.origins.first(), Some(Origin::Parameter(..))));
    if hooks.table.places.len() >= CAPTURED || !takes_arrays && !hooks.has_hooks() {
        return;
    }
    hooks.finish_variables();
    hooks.sinks.visit_block_mut(&mut hooked);
    let is_plain = position == Position::PlainImpl
        && signature.generics.params.is_empty()
        && !has_word(&signature.inputs, &["impl"]);
    let is_optional =
        !hooks.has_hooks() || is_plain && !hooks.table.has_directives && hooks.table.closures == 0;
    let described: Vec<_> = parameters
        .iter()
        .enumerate()
        .map(|(at, it)| hooks.parameter(at, &it.pat, &it.ty))
        .collect();
    let table = hooks.table.tokens(
        if is_optional { "IfNeeded" } else { "Always" },
        &described,
        signature.ident.span(),
    );
    let (runtime, function, quiet) = (runtime(), function(), quiet());
    let registration = takes_arrays.then(|| registration(signature, position));
    let items =
        verbatim(quote!(#quiet static #function: #runtime::Function = #table; #registration));
    if hooks.has_hooks() {
        *body = Block { brace_token: Default::default(), stmts: hooks.framed(hooked, is_optional) };
    }
    body.stmts.insert(0, items);
}

/// Makes a closure a marked function of its own. What it captures of `outer` is its own while it runs.
pub(super) fn add_closure_hooks(closure: &mut ExprClosure, outer: &Hooks) {
    let mut hooks = Hooks::new(
        Table { name: outer.table.name.clone(), is_of_closure: true, ..Table::default() },
        true,
    );
    hooks.macro_names.clone_from(&outer.macro_names);
    hooks.capitals.clone_from(&outer.capitals);
    for (Name(name), variable) in &outer.scope {
        let own = variable.map(|_| hooks.add_variable(name, CAPTURED));
        if let Some(own) = own.map(|own| &mut hooks.table.variables[own]) {
            (own.origins, own.is_tied_at_use) = (vec![Origin::Other], true);
        }
        hooks.scope.push((Name(name.clone()), own));
    }
    let (binding, span) =
        (hooks.sinks.open(&[]), Span::call_site().located_at(closure.or1_token.span));
    let mut body: Block = parse_quote!({});
    body.stmts.push(Stmt::Expr(take(&mut closure.body), None));
    hooks.in_context(line_of(&closure.or1_token), |this| {
        this.bind_parameters(closure.inputs.iter(), binding);
        this.block(&mut body, Some(binding), Sequel::Unknown);
    });
    hooks.finish_variables();
    hooks.sinks.visit_block_mut(&mut body);
    let (runtime, function, quiet, table) =
        (runtime(), function(), quiet(), hooks.table.tokens("Closure", &[], span));
    let mut statements =
        vec![verbatim(quote!(#quiet static #function: #runtime::Function = #table;))];
    statements.extend(hooks.framed(body, false));
    *closure.body = sinks::block(statements);
}
