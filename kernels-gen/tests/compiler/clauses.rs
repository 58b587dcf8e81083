//! Random tokens as a directive: it is understood or gets an error, and nothing panics.

use crate::pipeline::surroundings;
use fastrand::Rng;
use offload_kernels_gen::syntax::{Directive, Errors, lower_loop};

/// Clauses that are right, or nearly.
const CLAUSES: &str = "collapse = 2;collapse(1);copy(a, self.u);copyin(b[1..n]);copyout(*c);create(a);\
    present(a[0].0);default(present);reduction(+: s);reduction(max: t, d[0]);reduction(&&: (s));\
    scan(+: s);atomic(a);append(v);unsafe(independent(a));if(n > 0);async(1);graph;block = (32, 4);\
    fast_math;name = \"é\\n\";variant = \"\";data;serial;vector;routine;private(t);gang";

const TOKENS: &str = "a s v self Self r#if crate _ ß 0 9 1.5 1e999 0xff 7u128 99999999999999999999999999999999999999999 \
    \"text\" b\"\" c\"\" 'x' 'a , , : :: ; = == => -> + - * & && | || ^ < > ! ? # $ @ . .. ..= as mut \
    return break unsafe independent present min collapse reduction";

fn tokens(random: &mut Rng, depth: u32) -> String {
    let each = (0..random.usize(..5)).map(|_| match random.u8(..8) {
        0 if depth > 0 => format!("({})", tokens(random, depth - 1)),
        1 if depth > 0 && random.bool() => format!("[{}]", tokens(random, depth - 1)),
        1 if depth > 0 => format!("{{{}}}", tokens(random, depth - 1)),
        _ => random.choice(TOKENS.split_whitespace().collect::<Vec<_>>()).unwrap().into(),
    });
    each.collect::<Vec<_>>().join(" ")
}

fn clause(random: &mut Rng) -> String {
    let clause = random.choice(CLAUSES.split(';').collect::<Vec<_>>()).unwrap();
    let cuts: Vec<_> = clause.match_indices(['(', ')', ':', '=', '[', ']']).collect();
    let cut = random.choice(cuts).map_or(clause.len(), |(at, _)| at + random.usize(..2));
    match random.u8(..8) {
        0 => tokens(random, 3),
        1..3 => format!("{} {} {}", &clause[..cut], tokens(random, 2), &clause[cut..]),
        _ => clause.into(),
    }
}

#[test]
fn any_tokens_give_a_directive_or_an_error() {
    let nest = "for j in 0..n { for i in 0..n { a[j * n + i] += b[i]; } }";
    let nest: syn::Expr = syn::parse_str(nest).unwrap();
    let mut outcomes = [0; 2];
    for seed in crate::seeds(3000) {
        let random = &mut Rng::with_seed(seed);
        let clauses: Vec<_> = (0..random.usize(1..4)).map(|_| clause(random)).collect();
        let text = clauses.join(if random.u8(..8) == 0 { " " } else { ", " });
        let attempt = std::panic::AssertUnwindSafe(|| {
            let mut errors = Errors::default();
            let directive = Directive::parse(text.parse().unwrap(), &mut errors);
            let lowered =
                lower_loop((&nest, None), &directive, "nest".into(), &surroundings(), &mut errors);
            assert_eq!(lowered.is_some(), errors.count() == 0);
            assert_eq!(lowered.is_some(), errors.into_tokens().is_empty());
            lowered.is_some()
        });
        let lowered = std::panic::catch_unwind(attempt).unwrap_or_else(|_| panic!("{text}"));
        outcomes[usize::from(lowered)] += 1;
    }
    assert!(outcomes.iter().all(|&count| count > 300), "{outcomes:?}");
}
