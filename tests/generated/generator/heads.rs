//! The parallel loops, and the elements that follow their indices.
//!
//! `i` is always an index. No index is more than its extent: `n`, or `p`, `q` and `r`. `w` is the
//! distance between flat rows, and `s` an offset.

#[derive(Clone, Copy)]
pub(crate) struct Head {
    /// The call that makes `out`.
    pub(crate) out: &'static str,
    pub(crate) collapse: usize,
    /// The loops past the collapsed ones run in order.
    pub(crate) loops: &'static str,
    /// The element that an iteration owns.
    pub(crate) place: &'static str,
    /// How many of `i`, `j` and `k` subscripts can follow.
    pub(crate) indices: usize,
    /// How many cells it takes to have one parallel iteration. It is zero if there are never many.
    pub(crate) growth: usize,
}

const LINE: &str = "out_line(n)";
const SHIFTED: &str = "out_line(n + s)";
const ROWS: &str = "out_line(p * w + s)";
const PLANE: &str = "out_plane()";
const CUBE: &str = "out_cube()";

const fn head(
    (indices, collapse): (usize, usize),
    out: &'static str,
    loops: &'static str,
    place: &'static str,
) -> Head {
    Head { out, collapse, loops, place, indices, growth: 1 }
}

const fn sparse(growth: usize, loops: &'static str, place: &'static str) -> Head {
    Head { growth, ..head((1, 1), LINE, loops, place) }
}

pub(crate) const LINES: &[Head] = &[
    head((1, 1), LINE, "for i in 0..n {", "out[i]"),
    head((1, 1), SHIFTED, "for i in 0..n {", "out[i + s]"),
    head((1, 1), LINE, "for i in s..n {", "out[i]"),
    head((1, 1), SHIFTED, "for i in 1..=n - 1 {", "out[s + i]"),
    head((1, 1), LINE, "for i in 0..out.len() {", "out[i]"),
    head((1, 1), LINE, "for i in 1..n {", "out[i - 1]"),
    head((1, 1), LINE, "for i in (0..n).rev() {", "out[n - 1 - i]"),
    head((1, 1), LINE, "for signed in -3..n as i32 - 3 { let i = (signed + 3) as usize;", "out[i]"),
    head((1, 1), LINE, "for (i, cell) in out.iter_mut().enumerate() {", "*cell"),
    head((1, 1), SHIFTED, "for (cell, i) in out.iter_mut().skip(s).zip(0usize..) {", "*cell"),
    head((1, 1), LINE, "for (cell, i) in out.iter_mut().rev().zip(1..n) {", "*cell"),
    // The last byte has no successor, and only a build that checks overflow minds that.
    sparse(
        0,
        "for (cell, byte) in out.iter_mut().take(BYTES).zip(0u8..) { let i = byte as usize;",
        "*cell",
    ),
    sparse(3, "for i in (2..n).step_by(3) {", "out[i]"),
    sparse(2, "for i in 0..n / 2 {", "out[2 * i + 1]"),
    sparse(3, "for (i, run) in out.chunks_mut(3).enumerate() { for j in 0..run.len() {", "run[j]"),
    sparse(2, "for i in 0..n / 2 { let own = &mut out[2 * i..][..2];", "own[flags[i] as usize]"),
];

/// Rectangles, of which both loops are parallel.
pub(crate) const BOXES: &[Head] = &[
    head((2, 2), LINE, "for i in 0..p { for j in 0..q {", "out[i * q + j]"),
    head((2, 2), ROWS, "for i in 0..p { for j in 0..q {", "out[i * w + j + s]"),
    head((2, 2), ROWS, "for i in 1..p - 1 { for j in 1..q - 1 {", "out[i * w + j]"),
    head((2, 2), LINE, "for i in 0..p { for j in 0..q {", "out[j * p + i]"),
    head((2, 2), PLANE, "for i in 0..p { for j in 0..q {", "out[[i, j]]"),
    head((2, 2), PLANE, "for j in 0..q { for i in (0..p).rev() {", "out[(i, j)]"),
    head((2, 2), PLANE, "for i in 1..p - 1 { for j in 1..q - 1 {", "out[[i, j]]"),
];

pub(crate) const PLANES: &[Head] = &[
    head(
        (2, 2),
        LINE,
        "for i in 0..p { for j in 0..q.min(starts[i + 1] - starts[i]) {",
        "out[j * p + i]",
    ),
    head(
        (2, 2),
        PLANE,
        "for i in 0..p { let from = starts[i]; for j in 0..starts[i + 1] - from {",
        "out[[i, j]]",
    ),
    head((2, 2), PLANE, "for i in 0..p.min(q) { for j in 0..=i {", "out[[i, j]]"),
    head((2, 2), ROWS, "for i in 0..p { for j in i..q {", "out[i * w + j + s]"),
    Head {
        growth: 2,
        ..head((2, 2), PLANE, "for i in 0..p { for j in (i % 2..q).step_by(2) {", "out[[i, j]]")
    },
    head(
        (2, 1),
        PLANE,
        "for j in 0..q { for i in 1..p { out[[i, j]] = out[[i - 1, j]];",
        "out[[i, j]]",
    ),
    head((2, 1), ROWS, "for j in 0..q { for i in 0..p {", "out[i * w + j]"),
    head((2, 1), PLANE, "for ((i, j), cell) in out.indexed_iter_mut() {", "*cell"),
    head(
        (2, 1),
        PLANE,
        "for (i, mut row) in out.outer_iter_mut().enumerate() { for j in 0..q {",
        "row[j]",
    ),
];

pub(crate) const CUBES: &[Head] = &[
    head((3, 3), CUBE, "for i in 0..p { for j in 0..q { for k in 0..r {", "out[[i, j, k]]"),
    head((3, 3), CUBE, "for k in 1..r { for i in 0..p { for j in 1..=q - 1 {", "out[[i, j, k]]"),
    head((3, 3), CUBE, "for k in 0..r { for i in 0..p { for j in i..q {", "out[[i, j, k]]"),
    head((3, 2), CUBE, "for i in 0..p { for j in 0..q { for k in 0..r {", "out[[i, j, k]]"),
    head(
        (3, 3),
        "out_line(n * r + s)",
        "for i in 0..p { for j in 0..q { for k in 0..r {",
        "out[(i * q + j) * r + k + s]",
    ),
];

/// Rows that a `vector` loop shares.
pub(crate) const ROW: Head = head((1, 1), ROWS, "for i in 0..p {", "out[i * w + s]");

/// The elements of inputs that follow one, two and three indices. Each list is an array or two,
/// so that a body with few loads reads neighbours.
pub(crate) const LOADS: [&[&[&str]]; 3] = [
    &[
        &["line_T[i]", "other_T[i]"],
        &["line_T[i]", "line_T[i + 1]", "other_T[i + s]"],
        &["line_T[i + s]", "line_T[2 * i]", "line_T[2 * i + 1]"],
        &["line_T[i]", "other_T[shuffled[i]]"],
        &["quads_T[i][0]", "quads_T[i][1]", "quads_T[i][3]", "line_T[i]"],
    ],
    &[
        &["line_T[i * w + j]", "other_T[i * w + j + s]", "line_T[i * q + j]"],
        &["line_T[i * w + j]", "line_T[(i + 1) * w + j]", "line_T[(i + 2) * w + j + 1]"],
        &["line_T[i]", "other_T[j]", "line_T[j * p + i]"],
        &[
            "plane_T[[i, j]]",
            "plane_T[[i + 1, j]]",
            "plane_T[[i, j + 1]]",
            "plane_T[[i + 1, j + 2]]",
        ],
        &["plane_T[[i, j]]", "turned_T[[j, i]]"],
        &["line_T[i * w + j]", "other_T[shuffled[i * q + j]]", "quads_T[i * q + j][2]"],
    ],
    &[
        &[
            "cube_T[[i, j, k]]",
            "cube_T[[i + 1, j, k]]",
            "cube_T[[i, j + 1, k]]",
            "cube_T[[i, j, k + 1]]",
        ],
        &["cube_T[[i, j, k]]", "plane_T[[i, j]]", "line_T[j * r + k]"],
        &["line_T[(i * q + j) * r + k]", "other_T[j * r + k]", "other_T[i * r + k]"],
    ],
];
