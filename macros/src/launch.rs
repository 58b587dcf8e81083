//! The host code around an offloaded loop.

use crate::{choices, conditions, heads, hooks, quiet, region, routine, runtime};
use offload_kernels_gen::{
    ir::{self, Kind, Role},
    syntax::{
        Chain, Directive, Errors, FieldPath, LoweredLoop, Name, Surroundings, as_loop, hidden,
        in_place_of, is_chain, lower_loop, part_label,
    },
};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::{Expr, spanned::Spanned};

/// Expands a loop under its directives, of which there are several if it has variants.
pub(crate) fn expand(
    written: &Expr,
    directives: &[(Directive, Span)],
    default_name: &str,
    (around, holders): (&Surroundings, &TokenStream),
    errors: &mut Errors,
) -> Option<TokenStream> {
    conditions::refuse_undecided(written, errors);
    let chain =
        if is_chain(written) { Some(as_loop(written, &around.runtime, errors)?) } else { None };
    let (mut names, mut variants) = (Vec::new(), Vec::new());
    for (directive, span) in directives {
        match &directive.variant {
            Some(name) if !names.contains(&name.value()) => names.push(name.value()),
            None if directives.len() == 1 => {}
            _ => {
                let help = "give each a name of its own, as in `variant = \"collapsed\"`, or join their clauses in one";
                errors.between(
                    (*span, *span),
                    "directives stacked on one loop are its variants",
                    help,
                );
                return None;
            }
        }
        let name = directive.name.as_ref().map_or(default_name.into(), syn::LitStr::value);
        let lowered = lower_loop((written, chain.as_ref()), directive, name, around, errors)?;
        variants.push(launch(&lowered, chain.as_ref(), (directive, holders), around, *span));
    }
    if names.is_empty() {
        return variants.pop();
    }
    let (runtime, numbers) = (runtime(), 1..variants.len());
    let (default, others) = variants.split_first()?;
    Some(
        quote!(match #runtime::choose_variant(&[#(#names),*]) { #(#numbers => #others)* _ => #default }),
    )
}

fn numbered(name: &str, at: usize) -> Ident {
    hidden(format_args!("{name}{at}"), Span::call_site())
}

fn launch(
    lowered: &LoweredLoop,
    chain: Option<&Chain>,
    (written, holders): (&Directive, &TokenStream),
    around: &Surroundings,
    span: Span,
) -> TokenStream {
    let (runtime, quiet) = (runtime(), quiet());
    let LoweredLoop { unit, questions, hoisted, serial, directive, .. } = lowered;
    let [describe, launched, enabled, queue, block, region] =
        ["describe", "launched", "enabled", "queue", "block", "region"]
            .map(|name| hidden(name, Span::call_site()));
    let (slots, typed, description) = (
        &questions.slots,
        routine::typed_copy(questions),
        routine::description(unit, questions, &quote!(false)),
    );
    let names = |directive: &Directive, place: &Expr| {
        let mut targets = directive.reductions.iter().map(|(_, it)| it).chain(&directive.scan);
        FieldPath::exactly(place)
            .is_some_and(|path| targets.any(|it| FieldPath::exactly(it).as_ref() == Some(&path)))
    };
    let (chosen, kinds) = &lowered.choices;
    let is_chosen = |place: &Expr| {
        let mut variables = chosen.iter().flat_map(|it| &it.variables);
        matches!(place, Expr::Path(it) if variables.any(|own| it.path.get_ident().map(Name::of) == Some(Name::of(own))))
    };
    let pointers = lowered.captures.iter().enumerate().map(|(at, (place, _))| {
        let (name, runtime) = (numbered("capture", at), region::runtime_at(place.span()));
        let (stand_in, pointer) = (numbered("stand_in", at), in_place_of(&name, place.span()));
        let is_closure = FieldPath::exactly(place).is_some_and(|it| around.closures.contains(&it.to_string()));
        let kind = Ident::new(if is_closure { "closure" } else { "capture" }, place.span());
        let cast = quote_spanned!(place.span()=> let #stand_in = #runtime::Captured::at(#pointer).#kind(); let #name = #stand_in.cast(#pointer););
        if is_chosen(place) {
            quote!(let #name = #place.__offload_exclusive(); let #stand_in = #runtime::Captured::at(#name).chosen().written(); let #name = #stand_in.cast(#name);)
        } else if names(directive, place) {
            quote_spanned!(place.span()=> let #name = { use #runtime::Exclusive as _; (#place).__offload_exclusive() }; #cast let #name = #runtime::reducible(#pointer);)
        } else {
            // The borrow refuses what a raw pointer would let by, such as a field of a packed struct.
            let address = quote_spanned!(place.span()=> let #name = { let _ = &#place; &raw const #place };);
            let (room, is_only_read) = (numbered("room", at), is_only_operand(unit, at));
            let detached = quote_spanned!(place.span()=> #runtime::StackCopy::detach(#pointer, &mut #room, #is_only_read));
            quote!(#address #cast let mut #room = #runtime::StackCopy::EMPTY; let #name = unsafe { #detached };)
        }
    });
    // rustc sees a borrow end at its last use, but all iterations read through it at once.
    let subscripted = lowered.captures.iter().filter(|(_, indexed)| *indexed && chain.is_none());
    let outlive = subscripted.map(|(place, _)| quote_spanned!(place.span()=> let _ = &#place;));
    let places = lowered.captures.iter().enumerate().map(|(at, (place, _))| {
        let name = numbered("capture", at);
        let pointer = in_place_of(&quote!(&#name), place.span());
        let runtime = region::runtime_at(place.span());
        quote_spanned!(place.span()=> #runtime::Place::new(#pointer))
    });
    let (condition, chosen_queue) = region::condition_and_queue(directive);
    let shape = directive.block.as_ref().map_or(
        quote!(None),
        |shape| quote_spanned!(shape.span()=> Some(#runtime::BlockShape::extents(#shape))),
    );
    let (site, vectors) = (region::site(&unit.name, span), &directive.append);
    let (enter, exit) = if lowered.mapped.is_empty() {
        (quote!(), quote!())
    } else {
        let clauses = region::clauses(&lowered.mapped);
        (
            quote!(#quiet let #region = #runtime::Region::enter(OFFLOAD_LOOP.site(), (#clauses, #holders), #enabled, #queue, false);),
            quote!(::core::mem::drop(#region);),
        )
    };
    let paths = vectors.iter().map(|it| Some(FieldPath::exactly(it)?.to_string()));
    let mut lists =
        paths.collect::<Option<Vec<_>>>().filter(|_| chain.is_none()).unwrap_or_default();
    // The holders know the variable that gets a chain's items by an empty name.
    let collects = chain.is_some_and(
        |it| matches!(&it.written, Expr::MethodCall(call) if hooks::is_collection(call)),
    ) && vectors.len() == 1
        && lowered.mapped.is_empty();
    lists.extend(collects.then(String::new));
    let unbound = hidden("unbound", Span::call_site());
    let unbound = collects.then(|| quote!(let #unbound = #holders.unbound();));
    let options = quote!(#runtime::Options { enabled: #enabled, queue: #queue, block: #block, holders: #holders, lists: &[#(#lists),*] });
    // The user's claim is unsafe code of their own, which `forbid(unsafe_code)` must see.
    let claim = directive.claim().map(|span| quote_spanned!(span=> unsafe {}));
    let checking = hidden("checking", Span::call_site());
    let variables = lowered.captures.iter().map(|(place, _)| place);
    let variables = variables.filter(|place| names(written, place));
    // After an exit, what other iterations have written need not be the serial loop's.
    let exits = chosen.iter().filter(|it| it.key.is_none()).map(|it| &it.variables[0]);
    let own_vectors = &written.append;
    let movable =
        heads::movable_paths(if let Expr::ForLoop(nest) = serial { &nest.expr } else { serial });
    let moved = lowered.captures.iter().enumerate().filter_map(|(at, (place, _))| {
        let path = FieldPath::exactly(place)
            .filter(|it| movable.iter().any(|moved| it.contains(moved)))?;
        let (name, pointer) = (path.to_string(), numbered("capture", at));
        Some(quote!(#runtime::Checking::if_owner(#name, #pointer)))
    });
    let may_retry = chain.is_some_and(|it| it.may_retry);
    let on_cores = on_cores(lowered, directive, &launched, may_retry);
    // What may turn out to need the loop as written must come before that.
    let (attempt, on_cores) = if may_retry { (on_cores, None) } else { (None, on_cores) };
    let (prelude, declarations) = (chain.map(|it| &it.prelude), choices::declarations(chosen));
    let (value, outcomes) = (
        hidden("value", Span::call_site()),
        choices::outcomes(lowered, &quote!(#holders.hand_over_at(::core::line!());)),
    );
    let head = lowered.cores.as_ref().filter(|_| lowered.keeps_head).map(|(head, _)| {
        let (name, head) = (choices::head(), heads::for_cores(head));
        quote!(#quiet let #name = ::core::cell::LazyCell::new(|| unsafe { use #runtime::Skippable as _; ::core::iter::IntoIterator::into_iter(#head) });)
    });
    let result = match chain {
        Some(Chain { value, is_fallible: true, .. }) => {
            quote!(#runtime::chains::attempt(|| { #outcomes #value }))
        }
        _ => outcomes.into_iter().chain(chain.map(|it| it.value.clone())).collect(),
    };
    let mut run = quote!({
        #declarations
        #kinds
        #quiet
        let #describe = {
            #claim
            #slots
            #typed
            #runtime::describer(move || #description)
        };
        #(#pointers)*
        #quiet let mut #launched = {
            use #runtime::Appended as _;
            unsafe { #runtime::launch(&OFFLOAD_LOOP, #describe, &[#(#places),*], &mut [#((#vectors).__offload_appended()),*], #options) }
        };
        #attempt
        let #value = if #launched.as_written() {
            let #checking = #runtime::Checking::begin(&[#(#moved),*]);
            #[allow(clippy::needless_range_loop, clippy::manual_memcpy, clippy::explicit_counter_loop)]
            let #value = #serial;
            #quiet
            {
                use #runtime::{Appended as _, Exclusive as _};
                #(#outlive)*
                if true #(&& #exits.outcome() == 0)* { unsafe { #checking.end(&[#((#variables).__offload_exclusive().cast()),*], &mut [#((#own_vectors).__offload_appended()),*]) } }
            };
            #launched.finish();
            #value
        } else {
            #head
            #on_cores
            #launched.finish();
            #result
        };
        #exit
        #value
    });
    if let Some(Chain { value, .. }) = chain.filter(|it| it.shows_items) {
        run = quote!(if false { #value } else #run);
    }
    quote!({
        static OFFLOAD_LOOP: #runtime::Loop = #runtime::Loop::new(#site);
        let (#enabled, #queue, #block) = (#condition, #chosen_queue, ::core::option::Option::#shape);
        #enter
        #hoisted
        #prelude
        #unbound
        #run
    })
}

/// Whether a capture stands only where its value is taken, so that nothing can write it.
fn is_only_operand(unit: &ir::Unit, capture: usize) -> bool {
    use Kind::*;
    let is_own = |part: &ir::Expr| matches!(part.kind, Capture(own) if own == capture);
    let takes_place = |parent: &ir::Expr| match parent.kind {
        Binary(..) | Unary(..) | Cast(..) | Range { .. } | If(_) => false,
        Tuple(_) | Array(_) | Repeat(_) | Scratch(_) => false,
        Assign(_) | Compound(..) | Index(_) | Call { .. } => {
            parent.children().into_iter().take(1).any(is_own)
        }
        _ => parent.children().into_iter().any(is_own),
    };
    !unit.body.any(&takes_place) && !unit.clauses.reductions.iter().any(|it| it.target.any(&is_own))
}

/// The statements that run the user's body on all cores. If it `may_retry`, they move nothing, and
/// leave no result once they have met a NaN.
fn on_cores(
    lowered: &LoweredLoop,
    directive: &Directive,
    launched: &Ident,
    may_retry: bool,
) -> Option<TokenStream> {
    let (head, body) = lowered.cores.as_ref()?;
    let (runtime, quiet) = (runtime(), quiet());
    let [part, checked, results] =
        ["part", "checked", "results"].map(|name| hidden(name, Span::call_site()));
    let locals = lowered.captures.iter().enumerate().map(|(at, (place, indexed))| {
        let (span, runtime) = (place.span(), region::runtime_at(place.span()));
        let [capture, stand_in, local, view, own, apart] =
            ["capture", "stand_in", "local", "view", "own", "apart"].map(|name| numbered(name, at));
        let pointer = in_place_of(&capture, span);
        let view =
            indexed.then(|| quote_spanned!(span=> let #view = #runtime::Subscripted(#stand_in.back(#pointer.cast_mut()).cast_const()).or_copy(#local).view();));
        quote_spanned!(span=>
            let mut #own = #runtime::StackCopy::EMPTY;
            let mut #apart = #runtime::StackCopy::EMPTY;
            let #local = #stand_in.back(#runtime::nearby(#pointer, &mut #own, &mut #apart));
            #view
        )
    });
    let names = |name, count| (0..count).map(|at| numbered(name, at)).collect::<Vec<_>>();
    let scan = directive.scan.iter().map(|target| (ir::Reduce::Sum, target));
    let reduced = directive.reductions.iter().map(|(op, target)| (*op, target)).chain(scan);
    let [totals, partials, terms, joined] =
        ["total", "partial", "terms", "joined"].map(|name| names(name, reduced.clone().count()));
    let [likes, pushed] = ["like", "pushed"].map(|name| names(name, directive.append.len()));
    let (targets, vectors) = (reduced.clone().map(|(_, target)| target), &directive.append);
    // If a variable can take no reduction, these calls fail as `reducible` does, and rustc says it once.
    let calls = |function: &str, rest: &dyn Fn(usize) -> TokenStream| -> Vec<_> {
        let each = reduced.clone().enumerate().map(|(at, (op, target))| {
            let (span, op) = (target.span(), format_ident!("{op:?}"));
            let (runtime, function) = (region::runtime_at(span), Ident::new(function, span));
            let (total, rest) = (in_place_of(&totals[at], span), rest(at));
            let total =
                quote_spanned!(span=> #runtime::Captured::at(#total).capture().cast(#total));
            quote_spanned!(span=> #runtime::#function(#total, #runtime::Reduce::#op, #rest))
        });
        each.collect()
    };
    let [gatherers, scans] = ["terms_of", "scan_of"].map(|it| calls(it, &|_| quote!(&#part)));
    let starts = calls("start_partial", &|at| {
        let own = &terms[at];
        quote!(&#own)
    });
    let shares_of_part = (0..totals.len()).map(|at| {
        let [terms, partial] = [&terms[at], &partials[at]];
        let [gatherer, start, scan] = [&gatherers[at], &starts[at], &scans[at]];
        match at < directive.reductions.len() {
            true => quote!(let mut #terms = #gatherer; let mut #partial = #start;),
            false => quote!(let (mut #terms, mut #partial) = #scan;),
        }
    });
    let additions = calls("add_partials", &|at| joined[at].to_token_stream());
    let (head, spared) = if may_retry { heads::sparing(head) } else { (head.clone(), Vec::new()) };
    let head = if lowered.keeps_head && !may_retry {
        choices::spare_head()
    } else {
        heads::for_cores(&head).into_token_stream()
    };
    let unordered = hidden("unordered", Span::call_site());
    let (flag, retry) = may_retry
        .then(|| {
            (
                quote!(let #unordered = ::core::sync::atomic::AtomicBool::new(false);),
                quote!(if #unordered.into_inner() { #runtime::chains::retry(&mut #launched) } else),
            )
        })
        .unzip();
    let (chosen, shares) = (&lowered.choices.0, has_two_ranges(&lowered.unit.body));
    let ((winners, rivals), meetings) = (choices::of_part(chosen), choices::meetings(chosen));
    let body = if chosen.is_empty() {
        quote!(#body;)
    } else {
        let (declarations, position, label) =
            (choices::declarations(chosen), hidden("position", Span::call_site()), part_label());
        let exits = chosen.iter().filter(|it| it.key.is_none()).map(|it| &it.variables[0]);
        quote!(#declarations let mut #position = #part.skipped(); #label: { #body; } #(if #exits.outcome() != 0 { #part.leave() })*)
    };
    // Each edition that the runtime makes of the body needs its own copy, unless nothing is optimised.
    let inline = quote!(#[cfg_attr(not(debug_assertions), inline(always))]);
    Some(quote!(#(#runtime::chains::spare(&mut #launched, &#spared);)* if #launched.on_cores() {
        #quiet
        unsafe {
            use #runtime::{Dereferenced as _, Exclusive as _, Skippable as _};
            #(let #totals = (#targets).__offload_exclusive();)*
            #(let #likes = #runtime::empty_like(&#vectors);)*
            #flag
            let #results = #runtime::on_cores(&#launched, #head, #shares, #inline |mut #part| {
                let #checked = #part.checked();
                #(#locals)*
                #(#shares_of_part)*
                #(let mut #pushed = #likes();)*
                #body
                (#(#terms.finish(&mut #partials),)* #(#pushed,)* #winners)
            });
            #retry {
                #(let mut #joined = ::std::vec::Vec::new();)*
                for (#(#partials,)* #(#pushed,)* #rivals) in #results {
                    #meetings
                    #(#joined.push(#partials);)*
                    #((#vectors).extend(#pushed);)*
                }
                #(#additions;)*
            }
        };
    }))
}

/// Whether the two outermost loops of a nest are parallel and run over ranges.
fn has_two_ranges(nest: &ir::Expr) -> bool {
    fn body_under_range(nest: &ir::Expr) -> Option<&ir::Expr> {
        let Kind::For { role: Role::Parallel, head, body, .. } = &nest.kind else { return None };
        matches!(head.kind, Kind::Range { end: Some(_), .. }).then_some(body)
    }
    body_under_range(nest).and_then(|body| body_under_range(body.children().pop()?)).is_some()
}
