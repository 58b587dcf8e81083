//! Casts saturate or truncate as in Rust, also inside a subscript; a bare literal beside
//! an `f32` is an `f32`; and the numeric methods keep Rust's corner cases.
use offload::offload;

#[offload(routine)]
fn to_integers(v: f64) -> (u8, i16, i32, u32, i64, u64) {
    (v as u8, v as i16, v as i32, v as u32, v as i64, v as u64)
}

#[offload(routine)]
fn corners(v: f64) -> [f64; 5] {
    [v.signum(), v.round(), v % 2.0, v.rem_euclid(2.0), v.fract()]
}

#[offload]
pub(crate) fn main() {
    let x = [
        f64::NAN,
        f64::INFINITY,
        -1e30,
        -1.9,
        300.7,
        3e9,
        1e19,
        0.0,
        -0.0,
        -2.5,
    ];
    let mut ints = vec![to_integers(1.0); x.len()];
    let mut floats = vec![[0.0; 5]; x.len()];
    #[offload]
    for i in 0..x.len() {
        ints[i] = to_integers(x[i]);
        floats[i] = corners(x[i]);
    }
    assert_eq!(ints, x.map(to_integers));
    assert_eq!((ints[0].4, ints[3].3, ints[4].0), (0, 0, 255));
    let bits = |row: [f64; 5]| row.map(|v| (!v.is_nan()).then_some(v.to_bits()));
    assert!((0..x.len()).all(|i| bits(floats[i]) == bits(corners(x[i]))));
    assert_eq!(
        (floats[7][0], floats[8][0], floats[9][1]),
        (1.0, -1.0, -3.0)
    );

    let table: Vec<i64> = (0..1000).collect();
    let tiny: f64 = 1.0 / (1u64 << 30) as f64;
    let mut out = vec![(0i64, 0u64, 0f32, false, 0f64); 1000];
    #[offload]
    for i in 0..1000usize {
        let v = i as f32;
        let tenth = 0.1;
        let fused = (1.0 + tiny).mul_add(1.0 - tiny, -1.0);
        let same = v / 10.0 == tenth;
        out[i] = (
            table[i as u8 as usize],
            i as i8 as u64,
            v * 0.1 + 0.7,
            same,
            fused,
        );
    }
    for (i, &got) in out.iter().enumerate() {
        let (low, scaled) = (i as i64 % 256, i as f32 * 0.1f32 + 0.7f32);
        assert_eq!(got, (low, i as i8 as u64, scaled, i == 1, -tiny * tiny));
    }
}
