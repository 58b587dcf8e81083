//! The statements that programs are made of.
//!
//! `$x` and `$y` are two different arrays as receivers, and `$X` and `$Y` the same as places. `$k` is
//! a number, `$i` a subscript, `$r` and `$s` are new names, and `$B` is more statements.

/// Those that only read an array.
pub(crate) const READS: &[&str] = &[
    "log.note(total(&$X));",
    "log.note(total(&$x[$i..]));",
    "log.note(ends(&$X));",
    "log.note($x[$i]);",
    "log.note($x[$x.len() - 1] + $x.len() as i64);",
    "log.see(&$X);",
    "log.see(&$x[1..3]);",
    "log.note($x.iter().sum());",
    "log.note($x.iter().any(|it| it % 50 == 0) as i64);",
    "log.note(*$x.last().unwrap() + $x.get($i).copied().unwrap_or(0));",
    "log.see(&$x.to_vec());",
    "log.note(format!(\"{:?}\", &$X).bytes().map(i64::from).sum());",
    "for value in $x.iter().take(5) { log.note(*value); }",
    "for at in 0..$x.len() { log.note($x[at]); }",
    "if let [first, .., last] = $x[..] { log.note(first - last); }",
    "match $x[$i] % 3 { 0 => log.note(total(&$X)), _ if $x[0] > 500 => log.note(1), _ => {} }",
    "{ let $r = &$x[$i]; log.note(total(&$X)); log.note(*$r); }",
    "log.note((0..3).map(|at| $x[at] + total(&$x[at..])).sum());",
    "log.note((0..2).map(|_| { let $r = &$x[1..]; $r[usize::abs_diff($i, 1).min(2)] }).sum());",
    "{ let mut $r = $x.to_vec(); stir(&mut $r, $k); let $s = $r; log.note(total(&$s) + $s[1]); }",
    "log.note(std::thread::scope(|it| it.spawn(|| hash(&$x[..])).join().unwrap()));",
    "offload::update_device(&$x[$i..]);",
];

/// Those that launch a loop on one.
pub(crate) const LOOPS: &[&str] = &[
    "stir(&mut $X, $k);",
    "stir(&mut $X, $k);",
    "stir(&mut $x[$i..], $k);",
    "stir(&mut $x[..3], $k);",
    "number(&mut $X, $k);",
    "number(&mut $x[1..4], $k);",
    "{ let $r: fn(&mut [i64], i64) = if log.coin() { stir } else { unmarked_stir }; $r(&mut $X, $k); }",
    "for chunk in $x.chunks_mut(20) { stir(chunk, $k); }",
    "(0..2).for_each(|at| stir(&mut $x[at..], $k));",
];

/// Those that write one in other ways.
pub(crate) const WRITES: &[&str] = &[
    "$x[$i] = $k;",
    "$x[$i] += $x[0] % 7;",
    "$x[1] = total(&$X) % 1009;",
    "$x[$i] = { stir(&mut $X, 2); $x[1] };",
    "$x.fill($k);",
    "$x[$i..].fill($k);",
    "offload::fill(&mut $x[$i..], $k);",
    "$x.swap(0, 3);",
    "$x.reverse();",
    "$x.sort();",
    "$x.copy_within(0..2, 1);",
    "$x.iter_mut().for_each(|it| *it = (*it + $k) % 1009);",
    "for at in 1..$x.len() { $x[at] = ($x[at] + $x[at - 1]) % 1009; }",
    "for at in 0..3 { stir(&mut $X, 1); $x[at] += 1; }",
    "while $x[0] % 4 != 0 && !log.coin() { stir(&mut $X, 1); }",
    "if let Some(first) = $x.first_mut() { *first += 1; }",
    "unmarked_stir(&mut $X, $k);",
    "offload::update_host(&mut $x[$i..]);",
    "offload::with_device(offload::Device::Cpu, || stir(&mut $X, $k));",
    "std::thread::scope(|it| _ = it.spawn(|| stir(&mut $X, $k)));",
    "{ let mut seen = 0; { let $r = Witness(&mut $X, &mut seen); stir($r.0, $k); } log.note(seen); }",
    "{ let $r: Box<dyn Fn(&mut [i64])> = Box::new(|it| stir(it, $k)); $r(&mut $X); }",
];

/// Those that write one array and read another.
pub(crate) const PAIRS: &[&str] = &[
    "mix(&mut $X, &$Y);",
    "mix(&mut $X, &$Y);",
    "mix(&mut $x[$i..], &$y[1..]);",
    "$x[..4].copy_from_slice(&$y[..4]);",
    "if $x.len() == $y.len() { $x.copy_from_slice(&$Y); }",
    "offload::copy(&mut $x[1..4], &$y[..3]);",
    "$x[$i] = $y[1];",
    "log.note(($x[..4] == $y[..4]) as i64);",
    "for (to, from) in $x.iter_mut().zip($y.iter()) { *to = (*to + from) % 1009; }",
    "{ let mut $r = vec![$k; 40]; mix(&mut $r, &$Y); mix(&mut $X, &$r); }",
];

/// Those that need a `Vec`.
pub(crate) const RESIZES: &[&str] = &[
    "$x.push($k);",
    "$x.resize(40 + 9 * $k, 3);",
    "$x.truncate(40); $x.shrink_to_fit();",
    "$x.insert(1, $k);",
    "$X = vec![$k; 64];",
    "$X = numbered(56, $k);",
    "$X = $x.clone();",
    "$X = mixed(&$X, $k);",
    "{ let $r = mixed(&$X, $k); mix(&mut $X, &$r); log.see(&mixed(&$r, 1)); $X = $r; }",
    "{ let mut $r = vec![$k; 64]; mix(&mut $r, &$X); $X = $r; }",
    "{ let $r = $x.clone(); stir(&mut $X, $k); mix(&mut $X, &$r); }",
    "{ let mut $r = std::mem::take(&mut $X); stir(&mut $r, $k); $X = $r; }",
    "log.see(&std::mem::replace(&mut $X, vec![0; 64]));",
    "{ let mut $r = $x.clone(); stir(&mut $r, 1); let $s = move || hash(&$r); log.note($s()); }",
];

/// Those that need two.
pub(crate) const EXCHANGES: &[&str] = &[
    "std::mem::swap(&mut $X, &mut $Y);",
    "std::mem::swap(&mut $X, &mut $Y);",
    "$x.clone_from(&$Y);",
    "$X = $y.clone();",
    "{ let mut $r = $y.clone(); stir(&mut $r, $k); $X = $r; }",
    "$x.extend_from_slice(&$y[..3]);",
];

/// Those on the struct `s`, the matrix `m` and the table `t` as wholes, each with its variable.
pub(crate) const WHOLES: &[(&str, &str)] = &[
    ("s", "s.step();"),
    ("s", "s.unmarked_step();"),
    ("s", "log.note(s.first());"),
    ("s", "stir(s.part(log.coin()), $k);"),
    ("s", "s.part(true)[$i] += 1;"),
    ("s", "s = s.clone();"),
    ("s", "{ let mut $r = s.clone(); $r.step(); s = $r; }"),
    (
        "s",
        "{ let mut $r = vec![s.clone(); 2]; $r[1].step(); $r[0].step(); $r.last_mut().unwrap().step(); log.note($r[0].u[1]); s = $r.remove(1); }",
    ),
    ("s", "s = Pair { u: s.v.clone(), v: vec![$k; 64] };"),
    ("s", "{ let Pair { u, v } = &mut s; mix(u, v); v[0] = u[1]; }"),
    ("s", "offload::update_host(&mut s);"),
    ("m", "stir_view(m.view_mut(), $k);"),
    ("m", "stir_view(m.slice_mut(ndarray::s![..;2, $i..]), $k);"),
    ("m", "stir_view(m.view_mut().reversed_axes(), $k);"),
    (
        "m",
        "{ let mut $r = m.slice_mut(ndarray::s![1.., ..;-3]); stir_view($r.view_mut(), $k); $r[[0, 0]] += 1; }",
    ),
    ("m", "stir(m.as_slice_mut().unwrap(), $k);"),
    ("m", "log.note(total_of_view(m.t()));"),
    ("m", "log.note(m[[$i, 2]] + m.column(1).sum());"),
    ("m", "log.note(hash(&m));"),
    ("m", "m[[1, $i]] = $k;"),
    ("m", "m.row_mut($i).fill($k);"),
    ("m", "m.fill($k);"),
    ("m", "m += 1;"),
    ("m", "{ let mut $r = m.clone(); stir_view($r.view_mut(), $k); m = $r; }"),
    ("m", "{ let mut $r = Array2::zeros((8, 8)); stir_view($r.view_mut(), $k); m.assign(&$r); }"),
    ("t", "stir_rows(&mut t, $k);"),
    ("t", "t.swap(0, 1);"),
    ("t", "{ let ($r, $s) = t.split_at_mut(1); std::mem::swap(&mut $r[0], &mut $s[0]); }"),
    ("t", "t.iter_mut().for_each(|row| stir(row, $k));"),
    ("t", "log.note(t.iter().enumerate().map(|(at, row)| total(row) + row[at % 9]).sum());"),
    ("t", "t.push(numbered(40, $k));"),
    ("t", "if t.len() > 2 { log.see(&t.remove(0)); }"),
    ("t", "for row in &mut t { stir(row, $k); }"),
    ("t", "for (at, row) in t.iter().enumerate() { log.note(total(row) + row[at % 9]); }"),
];

/// Those that hold others.
pub(crate) const BLOCKS: &[&str] = &[
    "if log.coin() { $B } else { $B }",
    "for _ in 0..3 { $B if log.coin() { continue; } $B }",
    "loop { $B if log.coin() || log.coin() || log.coin() { break; } }",
    "if $x[$i] % 2 == 0 { $B }",
];

/// Those that hold others in a closure.
pub(crate) const CLOSURES: &[&str] = &[
    "{ let mut $r = || { $B }; $r(); $r(); }",
    "twice(|| { $B });",
    "(0..2).for_each(|_| { $B });",
    "attempt(|| { $B give_up(); });",
    "offload::profile(|| { $B });",
];

/// Those in which `$r`, and `$s` if it occurs, stand for one array.
pub(crate) const ALIASES: &[&str] = &[
    "{ let $r: &mut [i64] = &mut $X; $B }",
    "{ let $r = &mut $x[1..]; $B }",
    "{ let half = $x.len() / 2; let ($r, $s) = $x.split_at_mut(half); $B }",
    "if let Some($r) = $x.get_mut(1..) { $B }",
    "{ let all = [&mut $x[..]]; for $r in all { $B } }",
];

/// The same for two arrays.
pub(crate) const CHOICES: &[&str] = &[
    "{ let $r = if log.coin() { &mut $x[..] } else { &mut $y[..] }; $B }",
    "{ let (mut $r, mut $s) = (&mut $x[..], &mut $y[..]); for _ in 0..2 { $B std::mem::swap(&mut $r, &mut $s); } }",
    "{ let (mut $r, mut $s) = (&mut $x[..], &mut $y[..]); for _ in 0..2 { $B ($r, $s) = ($s, $r); } }",
];

/// Those in which a closure takes one array as `$r`.
pub(crate) const LOANS: &[&str] = &[
    "lend(&mut $X, |$r| { $B });",
    "marked_lend(&mut $X, |$r| { $B });",
    "{ let mut run = |$r: &mut [i64]| { $B }; run(&mut $X); }",
];

/// A loop in the program's own text. Its kernel is the same wherever it stands.
pub(crate) const INLINE: &str = "{ let own = &mut $x[..]; #[offload(name = \"own\")] \
    for i in 0..own.len() { own[i] = (own[i] + 17) % 1009; } log.note(own[$i]); }";
