//! The clauses inside `#[offload(...)]`.

use super::{Errors, FieldPath, path::spelled};
use crate::ir::Reduce;
use proc_macro2::{Ident, Span, TokenStream};
use syn::{
    Attribute, Expr, LitInt, LitStr, Meta, Token,
    ext::IdentExt,
    parenthesized,
    parse::{ParseStream, Parser},
    punctuated::Punctuated,
    spanned::Spanned,
    token::Paren,
};

/// The most loops that one `collapse` can join.
const DEEPEST_COLLAPSE: usize = 8;

const CLAUSES: [&str; 24] = [
    "append",
    "async",
    "atomic",
    "block",
    "collapse",
    "copy",
    "copyin",
    "copyout",
    "create",
    "data",
    "default",
    "fast_math",
    "graph",
    "if",
    "name",
    "present",
    "reduction",
    "routine",
    "scan",
    "serial",
    "unsafe",
    "variant",
    "vector",
    "independent",
];

/// What a directive makes of the thing that it stands on.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[allow(missing_docs)]
pub enum Target {
    #[default]
    Loop,
    Data,
    Serial,
    Vector,
    Routine,
}

/// What a data clause moves. The runtime's enum has the same variants.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Motion {
    Copy,
    CopyIn,
    CopyOut,
    Create,
    Present,
}

/// One directive.
#[derive(Clone, Default)]
#[allow(missing_docs)]
pub struct Directive {
    pub target: Target,
    pub collapse: Option<(usize, Span)>,
    pub data: Vec<(Motion, Expr)>,
    pub default_present: bool,
    pub reductions: Vec<(Reduce, Expr)>,
    pub scan: Option<Expr>,
    pub atomic: Vec<Expr>,
    pub append: Vec<Expr>,
    pub independent: Vec<Expr>,
    pub condition: Option<Expr>,
    pub queue: Option<Expr>,
    pub graph: bool,
    pub block: Option<Expr>,
    pub fast_math: bool,
    pub name: Option<LitStr>,
    pub variant: Option<LitStr>,
    /// Whether an error was reported for it.
    pub faulty: bool,
    /// The keyword of each clause, as written.
    keywords: Vec<Ident>,
}

fn error(at: impl quote::ToTokens, problem: &str, help: &str) -> syn::Error {
    syn::Error::new_spanned(at, format!("{problem}\n= help: {help}"))
}

impl Directive {
    /// Whether `attribute` is a directive.
    pub fn is(attribute: &Attribute) -> bool {
        attribute.path().segments.last().is_some_and(|last| last.ident == "offload")
    }

    /// Where it says `unsafe`, if it does.
    pub fn claim(&self) -> Option<Span> {
        self.keywords.iter().find(|keyword| *keyword == "unsafe").map(Ident::span)
    }

    /// Parses the directive that `attribute` is.
    pub fn of(attribute: &Attribute, errors: &mut Errors) -> Self {
        match &attribute.meta {
            Meta::Path(_) => Self::default(),
            Meta::List(list) => Self::parse(list.tokens.clone(), errors),
            Meta::NameValue(_) => {
                errors.at(attribute, "a directive takes no value", "write `#[offload(clauses)]`");
                Self::default()
            }
        }
    }

    /// Parses a list of clauses. One that is wrong is reported and left out.
    pub fn parse(clauses: TokenStream, errors: &mut Errors) -> Self {
        let (mut directive, clean) = (Self::default(), errors.count());
        let list = |input: ParseStream| {
            while !input.is_empty() {
                let ahead = input.fork();
                match directive.clause(&ahead) {
                    Ok(()) => syn::parse::discouraged::Speculative::advance_to(input, &ahead),
                    Err(error) => {
                        errors.push(error);
                        while !input.is_empty() && !input.peek(Token![,]) {
                            input.parse::<proc_macro2::TokenTree>()?;
                        }
                    }
                }
                // As in OpenACC, the comma between clauses can be left out.
                input.parse::<Option<Token![,]>>()?;
            }
            Ok(())
        };
        if let Err(error) = list.parse2(clauses) {
            errors.push(error);
        }
        directive.check_clauses_suit_target(errors);
        directive.check_places(errors);
        directive.data.retain(|(_, place)| FieldPath::of_place(place).is_some());
        directive.faulty = errors.count() > clean;
        directive
    }

    fn clause(&mut self, input: ParseStream) -> syn::Result<()> {
        let keyword = input.call(Ident::parse_any).map_err(|found| {
            syn::Error::new(found.span(), "expected a clause, such as `collapse = 2` or `copy(a)`")
        })?;
        let word = keyword.to_string();
        let repeatable = [
            "copy",
            "copyin",
            "copyout",
            "create",
            "present",
            "reduction",
            "atomic",
            "append",
            "unsafe",
        ];
        if !repeatable.contains(&word.as_str()) && self.keywords.contains(&keyword) {
            return Err(error(&keyword, &format!("`{word}` is given twice"), "keep one"));
        }
        let mut data = |motion| {
            self.data.extend(
                arguments(input, &keyword, places)?.into_iter().map(|place| (motion, place)),
            );
            syn::Result::Ok(())
        };
        match word.as_str() {
            "copy" => data(Motion::Copy)?,
            "copyin" => data(Motion::CopyIn)?,
            "copyout" => data(Motion::CopyOut)?,
            "create" => data(Motion::Create)?,
            "present" => data(Motion::Present)?,
            "data" => self.aim(Target::Data, &keyword)?,
            "serial" => self.aim(Target::Serial, &keyword)?,
            "vector" => self.aim(Target::Vector, &keyword)?,
            "routine" => self.aim(Target::Routine, &keyword)?,
            "graph" => self.graph = true,
            "fast_math" => self.fast_math = true,
            "collapse" => self.collapse = Some(value(input, &keyword, depth)?),
            "block" => self.block = Some(value(input, &keyword, |input| input.parse())?),
            "name" => self.name = Some(value(input, &keyword, |input| input.parse())?),
            "variant" => self.variant = Some(value(input, &keyword, |input| input.parse())?),
            "if" => self.condition = Some(arguments(input, &keyword, |input| input.parse())?),
            "async" => self.queue = Some(arguments(input, &keyword, |input| input.parse())?),
            "atomic" => self.atomic.extend(arguments(input, &keyword, places)?),
            "append" => self.append.extend(arguments(input, &keyword, places)?),
            "unsafe" => self.independent.extend(arguments(input, &keyword, claim)?),
            "default" => {
                let which: Ident = arguments(input, &keyword, Ident::parse_any)?;
                if which != "present" {
                    let help = "write `default(present)`, or leave it out to have arrays copied";
                    return Err(error(&which, &format!("there is no `default({which})`"), help));
                }
                self.default_present = true;
            }
            "reduction" => {
                let (op, variables) = arguments(input, &keyword, reduction)?;
                self.reductions.extend(variables.into_iter().map(|variable| (op, variable)));
            }
            "scan" => match arguments(input, &keyword, reduction)? {
                (Reduce::Sum, mut variables) if variables.len() == 1 => self.scan = variables.pop(),
                _ => return Err(error(&keyword, "a scan sums one variable", "write `scan(+: s)`")),
            },
            _ => return Err(error(&keyword, &format!("unknown clause `{word}`"), &way_out(&word))),
        }
        self.keywords.push(keyword);
        Ok(())
    }

    fn aim(&mut self, target: Target, keyword: &Ident) -> syn::Result<()> {
        if self.target != Target::Loop {
            let help = "a directive is one of `data`, `serial`, `vector` and `routine`";
            return Err(error(keyword, &format!("`{keyword}` needs a directive of its own"), help));
        }
        self.target = target;
        Ok(())
    }

    fn check_clauses_suit_target(&self, errors: &mut Errors) {
        const MOVES: [&str; 8] =
            ["copy", "copyin", "copyout", "create", "present", "if", "async", "name"];
        let (what, own, moves): (_, &[&str], _) = match self.target {
            Target::Data => ("a data region", &["data", "graph"], true),
            Target::Serial => ("a `serial` block", &["serial", "default", "fast_math"], true),
            Target::Vector => ("a `vector` loop", &["vector", "reduction"], false),
            Target::Routine => ("a routine", &["routine"], false),
            Target::Loop => (
                "a loop",
                &[
                    "collapse",
                    "default",
                    "reduction",
                    "scan",
                    "atomic",
                    "append",
                    "unsafe",
                    "block",
                    "fast_math",
                    "variant",
                ],
                true,
            ),
        };
        for keyword in &self.keywords {
            let word = keyword.to_string();
            if !(own.contains(&word.as_str()) || moves && MOVES.contains(&word.as_str())) {
                let help = match word.as_str() {
                    "graph" => "put it on a data region: `#[offload(data, graph)]`",
                    _ => "put it on the directive of the offloaded loop",
                };
                errors.at(keyword, format!("`{word}` does not apply to {what}"), help);
            }
        }
    }

    fn check_places(&self, errors: &mut Errors) {
        let reduced = self.reductions.iter().map(|(_, place)| place).chain(&self.scan);
        let roles: Vec<&Expr> = reduced.chain(&self.atomic).chain(&self.append).collect();
        let moved = self.data.iter().map(|(_, place)| place);
        for place in roles.iter().copied().chain(&self.independent).chain(moved) {
            if FieldPath::of_place(place).is_none() {
                let help = "name a place, such as `a`, `self.u` or `a[lo..hi]`; give anything else a name with `let`";
                errors.at(place, "a clause cannot name this expression", help);
            }
        }
        for (at, place) in roles.iter().enumerate() {
            if roles[..at].iter().any(|earlier| super::path::same(earlier, place)) {
                let help = "name it once among `reduction`, `scan`, `atomic` and `append`";
                errors.at(place, format!("`{}` is named twice", spelled(place)), help);
            }
        }
    }
}

fn arguments<T>(
    input: ParseStream,
    keyword: &Ident,
    parse: impl FnOnce(ParseStream) -> syn::Result<T>,
) -> syn::Result<T> {
    if !input.peek(Paren) {
        let help = format!("write `{keyword}(...)`");
        return Err(error(
            keyword,
            &format!("`{keyword}` takes its arguments in parentheses"),
            &help,
        ));
    }
    let inside;
    let parentheses = parenthesized!(inside in input);
    let tokens: TokenStream = inside.parse()?;
    if tokens.is_empty() {
        let problem = format!("`{keyword}` is empty\n= help: fill it in, or remove it");
        return Err(syn::Error::new(parentheses.span.join(), problem));
    }
    parse.parse2(tokens)
}

/// Parses `= value`, or OpenACC's `(value)`.
fn value<T>(
    input: ParseStream,
    keyword: &Ident,
    parse: impl FnOnce(ParseStream) -> syn::Result<T>,
) -> syn::Result<T> {
    if input.peek(Paren) {
        return arguments(input, keyword, parse);
    }
    if input.parse::<Option<Token![=]>>()?.is_none() {
        return Err(error(
            keyword,
            &format!("`{keyword}` needs a value"),
            &format!("write `{keyword} = ...`"),
        ));
    }
    parse(input)
}

fn depth(input: ParseStream) -> syn::Result<(usize, Span)> {
    let span = input.span();
    match input.parse::<LitInt>().and_then(|number| number.base10_parse()) {
        Ok(depth @ 1..=DEEPEST_COLLAPSE) => Ok((depth, span)),
        _ => Err(syn::Error::new(
            span,
            format!(
                "`collapse` takes a number from 1 to {DEEPEST_COLLAPSE}\n= help: write it out, as in `collapse = 2`"
            ),
        )),
    }
}

fn places(input: ParseStream) -> syn::Result<Vec<Expr>> {
    // A parse of its own reports what is left over inside brackets, as in OpenACC's `a[0:n]`.
    let list = Punctuated::<Expr, Token![,]>::parse_terminated.parse2(input.parse()?);
    let list = list.map_err(|found| {
        let help = "name places, such as `a`, `self.u` or, for a section, `a[lo..hi]`";
        syn::Error::new(found.span(), format!("{found}\n= help: {help}"))
    })?;
    Ok(list.into_iter().collect())
}

fn claim(input: ParseStream) -> syn::Result<Vec<Expr>> {
    let keyword = input.call(Ident::parse_any)?;
    if keyword != "independent" {
        return Err(error(&keyword, "unknown claim", "the one claim is `unsafe(independent(a))`"));
    }
    arguments(input, &keyword, places)
}

fn reduction(input: ParseStream) -> syn::Result<(Reduce, Vec<Expr>)> {
    let (span, mut symbol) = (input.span(), String::new());
    while !input.is_empty() && !input.peek(Token![:]) {
        symbol += &input.parse::<proc_macro2::TokenTree>()?.to_string();
    }
    let op = match symbol.as_str() {
        "+" => Reduce::Sum,
        "*" => Reduce::Product,
        "min" => Reduce::Min,
        "max" => Reduce::Max,
        "&" | "&&" => Reduce::And,
        "|" | "||" => Reduce::Or,
        "^" => Reduce::Xor,
        _ => {
            let help = "start with one of `+`, `*`, `min`, `max`, `&`, `|`, `^`, `&&` and `||`, as in `reduction(+: sum)`";
            return Err(syn::Error::new(
                span,
                format!("unknown reduction operator\n= help: {help}"),
            ));
        }
    };
    let colon: Token![:] = input.parse()?;
    if input.is_empty() {
        return Err(syn::Error::new(colon.span(), "expected a variable after `:`"));
    }
    Ok((op, places(input)?))
}

/// What to write in place of a clause that does not exist here.
fn way_out(word: &str) -> String {
    let known = match word {
        "private" => "declare the variable with `let` inside the loop, which makes it private",
        "firstprivate" | "shared" => {
            "remove it: every launch sees the current value of what it reads"
        }
        "parallel" | "kernels" | "loop" | "gang" | "worker" | "auto" | "teams" | "distribute"
        | "target" => {
            "remove it: `#[offload]` on a `for` runs it in parallel, and `collapse = N` adds inner loops"
        }
        "seq" => "remove the directive: a loop inside an offloaded loop runs in order",
        "independent" => {
            "write `unsafe(independent(a))`, which names the array that the claim is about"
        }
        "num_gangs" | "num_workers" | "vector_length" | "tile" => {
            "write `block = 256` or `block = (32, 4)`"
        }
        "update" | "self" | "host" | "device" => {
            "call `offload::update_host` or `offload::update_device`"
        }
        "enter" | "exit" | "declare" | "delete" => {
            "use an `offload::Field`, which keeps its device copy"
        }
        "wait" => "remove it: queues are ordered for you, and `offload::wait()` waits for all",
        "host_data" | "use_device" | "deviceptr" => "call `offload::host_data`",
        "map" | "pcopy" | "pcopyin" | "pcopyout" | "pcreate" => {
            "write `copy`, `copyin`, `copyout` or `create`"
        }
        _ => "",
    };
    let nearest = CLAUSES.iter().max_by(|a, b| {
        strsim::jaro_winkler(a, &word.to_lowercase())
            .total_cmp(&strsim::jaro_winkler(b, &word.to_lowercase()))
    });
    match nearest {
        _ if !known.is_empty() => known.into(),
        Some(nearest) if strsim::jaro_winkler(nearest, &word.to_lowercase()) > 0.8 => {
            format!("did you mean `{nearest}`?")
        }
        _ => format!("the clauses are {}", CLAUSES[..CLAUSES.len() - 1].join(", ")),
    }
}
