//! `new` for matrices of up to 6 × 6, which takes the entries row by row.

use super::Entry;
use nalgebra::{ArrayStorage, SMatrix};

macro_rules! matrices {
    ($($rows:tt $columns:tt $([$($entry:ident)+])+;)*) => {
        crate::remote! {$(
            impl<T: Entry> SMatrix<T, $rows, $columns> {
                fn new($($($entry: T),+),+) -> Self {
                    SMatrix::<T, $columns, $rows>::from_array_storage(ArrayStorage([$([$($entry),+]),+])).transpose()
                }
            }
        )*}
    };
}

// `sized.rs` has the vectors of 2 to 4 and the square matrices of those sizes.
matrices! {
    1 1 [m11];
    1 2 [m11 m12];
    1 3 [m11 m12 m13];
    1 4 [m11 m12 m13 m14];
    1 5 [m11 m12 m13 m14 m15];
    1 6 [m11 m12 m13 m14 m15 m16];
    2 3 [m11 m12 m13] [m21 m22 m23];
    2 4 [m11 m12 m13 m14] [m21 m22 m23 m24];
    2 5 [m11 m12 m13 m14 m15] [m21 m22 m23 m24 m25];
    2 6 [m11 m12 m13 m14 m15 m16] [m21 m22 m23 m24 m25 m26];
    3 2 [m11 m12] [m21 m22] [m31 m32];
    3 4 [m11 m12 m13 m14] [m21 m22 m23 m24] [m31 m32 m33 m34];
    3 5 [m11 m12 m13 m14 m15] [m21 m22 m23 m24 m25] [m31 m32 m33 m34 m35];
    3 6 [m11 m12 m13 m14 m15 m16] [m21 m22 m23 m24 m25 m26] [m31 m32 m33 m34 m35 m36];
    4 2 [m11 m12] [m21 m22] [m31 m32] [m41 m42];
    4 3 [m11 m12 m13] [m21 m22 m23] [m31 m32 m33] [m41 m42 m43];
    4 5 [m11 m12 m13 m14 m15] [m21 m22 m23 m24 m25] [m31 m32 m33 m34 m35] [m41 m42 m43 m44 m45];
    4 6 [m11 m12 m13 m14 m15 m16] [m21 m22 m23 m24 m25 m26] [m31 m32 m33 m34 m35 m36]
        [m41 m42 m43 m44 m45 m46];
    5 1 [m11] [m21] [m31] [m41] [m51];
    5 2 [m11 m12] [m21 m22] [m31 m32] [m41 m42] [m51 m52];
    5 3 [m11 m12 m13] [m21 m22 m23] [m31 m32 m33] [m41 m42 m43] [m51 m52 m53];
    5 4 [m11 m12 m13 m14] [m21 m22 m23 m24] [m31 m32 m33 m34] [m41 m42 m43 m44] [m51 m52 m53 m54];
    5 5 [m11 m12 m13 m14 m15] [m21 m22 m23 m24 m25] [m31 m32 m33 m34 m35]
        [m41 m42 m43 m44 m45] [m51 m52 m53 m54 m55];
    5 6 [m11 m12 m13 m14 m15 m16] [m21 m22 m23 m24 m25 m26] [m31 m32 m33 m34 m35 m36]
        [m41 m42 m43 m44 m45 m46] [m51 m52 m53 m54 m55 m56];
    6 1 [m11] [m21] [m31] [m41] [m51] [m61];
    6 2 [m11 m12] [m21 m22] [m31 m32] [m41 m42] [m51 m52] [m61 m62];
    6 3 [m11 m12 m13] [m21 m22 m23] [m31 m32 m33] [m41 m42 m43] [m51 m52 m53] [m61 m62 m63];
    6 4 [m11 m12 m13 m14] [m21 m22 m23 m24] [m31 m32 m33 m34]
        [m41 m42 m43 m44] [m51 m52 m53 m54] [m61 m62 m63 m64];
    6 5 [m11 m12 m13 m14 m15] [m21 m22 m23 m24 m25] [m31 m32 m33 m34 m35]
        [m41 m42 m43 m44 m45] [m51 m52 m53 m54 m55] [m61 m62 m63 m64 m65];
    6 6 [m11 m12 m13 m14 m15 m16] [m21 m22 m23 m24 m25 m26] [m31 m32 m33 m34 m35 m36]
        [m41 m42 m43 m44 m45 m46] [m51 m52 m53 m54 m55 m56] [m61 m62 m63 m64 m65 m66];
}
