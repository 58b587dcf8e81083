//! `fill` and `assign` act on an array's true values, in a method that a region calls too. They, clones,
//! moves and swaps leave it on the device.
use ndarray::{Array1, Array2, ShapeBuilder, s};
use offload::{Device, DeviceData, offload, profile, with_device};

#[derive(DeviceData)]
struct Model {
    force: Vec<f64>,
    old: Array1<f64>,
    new: Array1<f64>,
}

#[offload]
impl Model {
    fn step(&mut self) {
        self.force.fill(0.0);
        #[offload]
        for i in 0..self.force.len() {
            self.force[i] += 1.0;
            self.new[i] = self.old[i] + 1.0;
        }
        self.old.slice_mut(s![1..7]).assign(&self.new.slice(s![1..7]));
    }

    fn run(&mut self) {
        #[offload(data, copy(self))]
        for _ in 0..3 {
            self.step();
        }
    }
}

const N: usize = 400;

#[offload]
fn blend(to: &mut [f64], from: &[f64]) {
    #[offload]
    for i in 1..N {
        to[i] = 0.5 * (to[i] + from[i - 1]) + 1.0;
    }
}

#[offload(data)]
fn blended(from: &[f64]) -> Vec<f64> {
    let mut to = vec![1.0; N];
    blend(&mut to, from);
    to
}

#[offload]
fn halved(from: &[f64]) -> Vec<f64> {
    #[offload]
    from.iter().map(|it| 0.5 * it).collect()
}

#[derive(Clone)]
struct Level {
    u: Vec<f64>,
    spare: Vec<f64>,
}

#[offload(data)]
impl Level {
    fn sweep(&mut self) {
        blend(&mut self.spare, &self.u);
        std::mem::swap(&mut self.u, &mut self.spare);
    }

    fn clear(&mut self) {
        self.spare.fill(0.0)
    }
}

/// No step moves anything.
#[offload]
fn stays(steps: usize) -> f64 {
    let mut levels = vec![Level { u: vec![1.0; N], spare: vec![2.0; N] }; 2];
    let (mut u, mut v, mut grid) = (vec![3.0; N], vec![4.0; N], Array2::<f64>::ones((20, 30).f()));
    let mut saved = Array2::zeros((1, 1));
    for step in 0..steps {
        levels[step % 2].sweep();
        match step % 2 {
            0 => levels[0].clear(),
            _ => v.fill(0.5),
        }
        levels.iter_mut().for_each(|level| level.sweep());
        levels.last_mut().unwrap().sweep();
        assert_eq!(levels.iter().map(|level| level.u.len()).sum::<usize>(), 2 * N);
        blend(&mut u, &levels[0].u);
        let old = u.clone();
        let mut next = vec![0.0; N];
        blend(&mut next, &old);
        blend(&mut v, &next);
        u = next;
        u = blended(&u);
        let next = halved(&u);
        v = #[offload] v.iter().zip(&next).map(|(a, b)| a - 0.25 * b).collect();
        let other = u;
        u = v;
        v = other;
        #[offload]
        for j in 0..20 {
            grid[[j, 3]] += u[j];
        }
        saved = grid.clone();
    }
    u[9] + v[7] + levels[1].u[5] + saved[[4, 3]]
}

/// Its elements move with it.
struct Inline([f64; N], #[expect(dead_code)] String);

#[offload(data)]
impl Inline {
    fn cells(&mut self) -> &mut [f64] {
        &mut self.0
    }
}

#[offload(data)]
fn moves_with_its_owner() -> [f64; 5] {
    let mut ones = vec![1.0; N];
    let [mut a, mut b] = [0.0, 10.0].map(|x| Inline([x; N], String::new()));
    blend(a.cells(), &ones);
    std::mem::swap(&mut a, &mut b);
    blend(a.cells(), &ones);
    let moved = a;
    let mut all = vec![moved, b];
    blend(all[0].cells(), &ones);
    all.swap(0, 1);

    let twos = vec![2.0; N];
    blend(&mut ones, &twos);
    let alias = &ones;
    ones = alias.clone();
    let before = ones.clone();
    blend(&mut ones, &twos);
    [all[0].0[1], all[1].0[1], before[1], ones[1], before[0]]
}

#[offload]
fn sum_of(u: &[u32], v: &[u32]) -> Vec<u32> {
    let mut sums = vec![0; u.len()];
    #[offload]
    for i in 0..u.len() {
        sums[i] = u[i] + v[i];
    }
    sums
}

/// The initialiser of an argument calls the callee too.
#[offload(data)]
fn lends_after_a_coercion() {
    use std::sync::LazyLock;
    fn table() -> Vec<u32> {
        sum_of(&[3; 1000], &[4; 1000])
    }
    static TABLE: LazyLock<Vec<u32>> = LazyLock::new(table);
    let (ones, local) = (vec![1; 1000], LazyLock::<Vec<u32>>::new(table));
    let first = sum_of(&ones, &TABLE);
    let second = sum_of(&first, &local);
    assert_eq!([TABLE[9], local[9], first[9], second[9]], [7, 7, 8, 15]);
}

pub(crate) fn main() {
    lends_after_a_coercion();
    assert_eq!(moves_with_its_owner(), [1.5, 4.75, 2.5, 3.25, 1.0]);
    let moved = [4, 8].map(|steps| {
        let expected = with_device(Device::Serial, || stays(steps));
        let counts = profile(|| assert_eq!(stays(steps), expected));
        counts.bytes_to_device() + counts.bytes_to_host()
    });
    assert!(moved[0] == moved[1] || crate::is_checked(), "{moved:?}");

    let mut model = Model { force: vec![0.0; 8], old: Array1::zeros(8), new: Array1::zeros(8) };
    model.run();
    assert_eq!((model.force[3], model.old[3]), (1.0, 3.0));
}
