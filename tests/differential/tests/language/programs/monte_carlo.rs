//! Particle transport and an Ising model, with generators that are structs.

use offload::{DeviceCopy, offload};
use offload_differential::agree;

#[offload(routine)]
trait Rng {
    fn next(&mut self) -> u32;

    fn uniform(&mut self) -> f32 {
        (self.next() >> 8) as f32 * (1.0 / (1u32 << 24) as f32)
    }

    fn sample<D: Distribution>(&mut self, distribution: &D) -> D::Value
    where
        Self: Sized,
    {
        distribution.draw(self)
    }
}

#[offload(routine)]
trait Distribution {
    type Value;

    fn draw(&self, rng: &mut impl Rng) -> Self::Value;
}

#[derive(Clone, Copy, Debug, DeviceCopy)]
struct Lcg(u64);

#[offload(routine)]
impl Lcg {
    const MULTIPLIER: u64 = 0x5851_f42d_4c95_7f2d;

    fn new(seed: u64, stream: usize) -> Self {
        let mut rng = Lcg(seed ^ (stream as u64).wrapping_mul(Self::MULTIPLIER).rotate_left(32));
        rng.next();
        rng
    }
}

#[offload(routine)]
impl Rng for Lcg {
    fn next(&mut self) -> u32 {
        let Self(state) = self;
        *state = state.wrapping_mul(Self::MULTIPLIER).wrapping_add(1);
        (((*state >> 18) ^ *state) >> 27) as _
    }
}

#[derive(Clone, Copy, DeviceCopy)]
struct UnitDisc;

#[offload(routine)]
impl Distribution for UnitDisc {
    type Value = (f32, f32);

    fn draw(&self, rng: &mut impl Rng) -> (f32, f32) {
        loop {
            let (x, y) = (2.0 * rng.uniform() - 1.0, 2.0 * rng.uniform() - 1.0);
            if x * x + y * y < 1.0 {
                return (x, y);
            }
        }
    }
}

#[derive(Clone, Copy, Debug, DeviceCopy)]
#[repr(u8)]
enum Fate {
    Reflected,
    Absorbed { depth: f32 },
    Transmitted(u32),
}

#[offload(routine)]
fn history<R: Rng>(rng: &mut R, edges: &[f32], absorption: &[f32]) -> Fate {
    let (mut depth, mut cosine) = (0.0, 1.0);
    for collisions in 0.. {
        depth += cosine * rng.uniform();
        let Some(layer) = edges.partition_point(|&edge| edge <= depth).checked_sub(1) else {
            break;
        };
        match absorption.get(layer) {
            None => return Fate::Transmitted(collisions),
            Some(&chance) if rng.uniform() < chance => return Fate::Absorbed { depth },
            _ => (cosine, _) = rng.sample(&UnitDisc),
        }
    }
    Fate::Reflected
}

#[test]
#[offload]
fn transport() {
    agree(|| {
        let (edges, absorption) = (vec![0.0, 0.5, 1.0, 2.0], [0.1, 0.3, 0.05]);
        let (mut reflected, mut tally, mut through) = (0u64, [0u32; 8], Vec::new());
        #[offload(reduction(+: reflected, tally), append(through))]
        for particle in 0..20_000 {
            let mut rng = Lcg::new(7, particle);
            reflected += (0..4).map(|_| rng.next() % 2).skip(1).step_by(2).sum::<u32>() as u64;
            match history(&mut rng, &edges, &absorption) {
                Fate::Reflected => reflected += 1,
                Fate::Absorbed { depth } => {
                    tally[((depth * 4.0) as usize).min(tally.len() - 1)] += 1
                }
                fate @ Fate::Transmitted(5..) => through.push((particle, fate)),
                Fate::Transmitted(_) => (),
            }
        }
        (reflected, tally, through)
    });
}

#[test]
#[offload]
fn ising() {
    const L: usize = 128;
    agree(|| {
        let mut spins = vec![1i8; L * L];
        let mut rngs: Vec<Lcg> = (0..L * L).map(|site| Lcg::new(1, site)).collect();
        let chances = [1.0, 1.0, 1.0, 0.2, 0.04];
        for colour in [0, 1, 0, 1] {
            #[offload(collapse = 2)]
            for y in 0..L {
                for x in ((y + colour) % 2..L).step_by(2) {
                    let at = |x: usize, y: usize| (y % L) * L + x % L;
                    let around = [(x + 1, y), (x + L - 1, y), (x, y + 1), (x, y + L - 1)];
                    let field: i8 = around.iter().map(|&(x, y)| spins[at(x, y)]).sum();
                    let energy = spins[at(x, y)] * field;
                    if rngs[at(x, y)].uniform() < chances[(energy / 2 + 2) as usize] {
                        spins[at(x, y)] *= -1;
                    }
                }
            }
        }
        (spins, rngs)
    });
}
