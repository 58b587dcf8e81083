//! An enum with fields and no `repr` is a setting that a loop can match and compare. A diffusion step
//! gives known values for each kind of wall.

use crate::launched;
use offload::offload;

#[derive(Clone, Copy, PartialEq)]
#[derive(offload::DeviceCopy)]
enum Wall {
    Open,
    Mirror,
    Held(f64),
}

#[offload]
fn spread(next: &mut [f64], heat: &[f64], wall: Wall) {
    #[offload]
    for i in 0..next.len() {
        let outside = match wall {
            Wall::Held(value) => value,
            _ if wall == Wall::Mirror => heat[i],
            _ => 0.0,
        };
        let left = if i == 0 { outside } else { heat[i - 1] };
        let right = if i + 1 == heat.len() { outside } else { heat[i + 1] };
        next[i] = 0.5 * heat[i] + 0.25 * (left + right);
    }
}

pub(crate) fn main() {
    let known =
        [(Wall::Open, 4.0, 11.0), (Wall::Mirror, 5.0, 15.0), (Wall::Held(40.0), 14.0, 21.0)];
    for (wall, first, last) in known {
        let mut next = [0.0; 4];
        launched(|| spread(&mut next, &[4.0, 8.0, 12.0, 16.0], wall));
        assert_eq!(next, [first, 8.0, 12.0, last]);
    }
}
