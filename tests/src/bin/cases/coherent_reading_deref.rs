//! A `Deref` that looks at elements sees the serial program's values, wherever rustc calls it.
use offload::{Device, offload, profile};
use std::ops::{Deref, DerefMut};

/// The cells that are in use, whose number is the first of `counts`.
struct Prefix {
    counts: Vec<usize>,
    cells: Vec<f64>,
}

impl Deref for Prefix {
    type Target = [f64];
    fn deref(&self) -> &[f64] {
        &self.cells[..self.counts[0]]
    }
}

impl DerefMut for Prefix {
    fn deref_mut(&mut self) -> &mut [f64] {
        &mut self.cells[..self.counts[0]]
    }
}

struct Foremost(Vec<f64>);

impl Deref for Foremost {
    type Target = f64;
    fn deref(&self) -> &f64 {
        &self.0[0]
    }
}

struct AroundForemost {
    inner: Foremost,
}

/// Its `Deref` looks at no element.
struct FrontBuffer {
    buffers: [Vec<f64>; 2],
    front: usize,
}

impl Deref for FrontBuffer {
    type Target = [f64];
    fn deref(&self) -> &[f64] {
        &self.buffers[self.front]
    }
}

impl DerefMut for FrontBuffer {
    fn deref_mut(&mut self) -> &mut [f64] {
        &mut self.buffers[self.front]
    }
}

#[offload]
fn raise(cells: &mut [f64]) {
    #[offload]
    for cell in cells.iter_mut() {
        *cell += 1.0;
    }
}

#[offload]
pub(crate) fn main() {
    let mut prefix = Prefix { counts: vec![10; 100], cells: vec![0.0; 100] };
    #[offload]
    for i in 0..100 {
        prefix.counts[i] += 20;
    }
    raise(&mut prefix);
    assert_eq!(prefix.cells.iter().sum::<f64>(), 30.0);

    let mut around = AroundForemost { inner: Foremost(vec![1.0; 100]) };
    raise(&mut around.inner.0);
    let seen = *around.inner;
    #[offload]
    for i in 0..100 {
        around.inner.0[i] *= 3.0;
    }
    let cells = &mut around.inner.0[..];
    raise(cells);
    let later = *around.inner;
    assert_eq!((seen, later), (2.0, 7.0));

    let mut state = FrontBuffer { buffers: [vec![0.0; 100], vec![1.0; 100]], front: 1 };
    let counted = profile(|| (0..4).for_each(|_| raise(&mut state)));
    let is_remote = !matches!(offload::device(), Device::Cpu | Device::Serial);
    assert_eq!((state[5], counted.bytes_to_host()), (5.0, if is_remote { 800 } else { 0 }));
}
