//! What the right side of a `||` reduction changes must be as in the serial loop, which skips it
//! after the first hit.
use offload::offload;

#[offload(routine)]
fn halve(x: &mut u32) -> bool {
    *x /= 2;
    *x > 0
}

#[offload]
fn run() {
    let (mut a, mut any) = (vec![8u32; 200_000], false);
    #[offload(reduction(||: any))]
    for i in 0..a.len() {
        let mut x = a[i];
        any = any || halve(&mut x);
        a[i] = x;
    }
    assert_eq!((any, a.iter().filter(|&&x| x == 4).count()), (true, 1));
}

pub(crate) fn main() {
    crate::refused_at_launch("side effect", run);
}
