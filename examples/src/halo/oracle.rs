//! What a fill and a sum must give, worked out with no tags, and the known totals of three cases.

use super::Case;
use offload::halo::{Box3, BoxArray, Error, Patch, Ranks};
use std::array::from_fn;

/// Each case has the sum of its stored cells after a fill, and the sum and the sum of squares of its
/// valid cells after a sum.
pub(super) const KNOWN: [(Case, [i64; 3]); 3] = [
    (Case::cube(16, 8, 2, 2), [113_260_032, 193_541, 6_617_583]),
    (
        Case { size: [20, 12, 9], periodic: [true, false, true], ..Case::cube(0, 8, 2, 3) },
        [86_726_784, 182_879, 7_849_167],
    ),
    (Case { size: [4, 4, 2], ..Case::cube(0, 4, 3, 1) }, [13_200, 5598, 1_060_280]),
];

/// A stored value's place.
#[derive(Clone, Copy)]
struct Place {
    number: usize,
    is_valid: bool,
    cell: [i64; 3],
    component: usize,
}

impl Place {
    fn of<A>(patch: &Patch<A>, (component, k, j, i): (usize, usize, usize, usize)) -> Self {
        let cell = patch.cell(k, j, i);
        Self { number: patch.index, is_valid: patch.valid.contains(cell), cell, component }
    }

    /// Its value before a sum. Small integers make any order of addition exact.
    fn term(self) -> f64 {
        let [i, j, k] = self.cell;
        let mixed = 7 * self.number as i64 + i + 3 * j + 5 * k + 11 * self.component as i64;
        (1 + mixed.rem_euclid(13)) as f64
    }
}

fn set(array: &mut BoxArray<f64>, value: impl Fn(Place) -> f64) {
    for mut patch in array.host_mut() {
        for at in ndarray::indices(patch.data.dim()) {
            patch.data[at] = value(Place::of(&patch, at));
        }
    }
}

/// Adds up `term` over the stored values of every rank.
fn total(ranks: &Ranks, array: &BoxArray<f64>, term: impl Fn(Place, f64) -> i64) -> i64 {
    let own = array.host().into_iter().map(|patch| {
        patch
            .data
            .indexed_iter()
            .map(|(at, &value)| term(Place::of(&patch, at), value))
            .sum::<i64>()
    });
    ranks.gather(own.sum::<i64>() as u64).into_iter().map(|part| part as i64).sum()
}

impl Case {
    /// The valid cell that a cell coincides with.
    fn home(self, cell: [i64; 3]) -> Option<[i64; 3]> {
        let wrapped = from_fn(|axis| match self.periodic[axis] {
            true => cell[axis].rem_euclid(self.size[axis] as i64),
            false => cell[axis],
        });
        Box3::of_size(self.size).contains(wrapped).then_some(wrapped)
    }

    /// Its home's position in one global array.
    fn position(self, place: Place) -> Option<usize> {
        let ([i, j, k], [nx, ny, nz]) = (self.home(place.cell)?.map(|at| at as usize), self.size);
        Some(i + nx * (j + ny * (k + nz * place.component)))
    }

    fn filled(self, place: Place) -> f64 {
        self.position(place).map_or(-1.0, |position| (1 + position) as f64)
    }

    /// Gives each valid cell a number of its own, and the ghosts -1.
    pub fn prepare_fill(self, array: &mut BoxArray<f64>) {
        set(array, |place| if place.is_valid { self.filled(place) } else { -1.0 });
    }

    /// How many values, on all ranks, are not what a fill must leave.
    pub(super) fn misfilled(self, ranks: &Ranks, array: &BoxArray<f64>) -> i64 {
        total(ranks, array, |place, value| (value != self.filled(place)).into())
    }

    /// Runs a fill, a narrowed fill and a sum. It returns the number of wrong values, and the totals.
    pub(super) fn examine(self, ranks: &Ranks, threshold: usize) -> Result<(i64, [i64; 3]), Error> {
        let layout = self.layout(ranks)?;
        let mut array = self.array_on(&layout)?;
        self.prepare_fill(&mut array);
        array.exchange().threshold(threshold).fill()?;
        let mut wrong = self.misfilled(ranks, &array);
        let stored = total(ranks, &array, |_, value| value as i64);

        set(&mut array, |place| if place.is_valid { self.filled(place) / 3.0 } else { -1.0 / 3.0 });
        array.exchange().threshold(threshold).wire::<f32>().fill()?;
        wrong += total(ranks, &array, |place, value| {
            let is_foreign = self.home(place.cell).is_some_and(|home| {
                let mut foreign = layout.boxes().iter().filter(|(_, owner)| *owner != ranks.rank());
                foreign.any(|(valid, _)| valid.contains(home))
            });
            let exact = self.filled(place) / 3.0;
            (value != if is_foreign { f64::from(exact as f32) } else { exact }).into()
        });

        set(&mut array, Place::term);
        array.exchange().threshold(threshold).sum()?;
        let sums = self.sums();
        let of_valid = |term: &dyn Fn(Place, f64) -> i64| {
            total(ranks, &array, |place, value| if place.is_valid { term(place, value) } else { 0 })
        };
        wrong += of_valid(&|place, value| {
            (self.position(place).map(|at| sums[at]) != Some(value)).into()
        });
        let [sum, squares] = [1, 2].map(|power| of_valid(&|_, value| (value as i64).pow(power)));
        Ok((wrong, [stored, sum, squares]))
    }

    /// Adds every box's stored values into one global array.
    fn sums(self) -> Vec<f64> {
        let mut sums = vec![0.0; self.size.iter().product::<usize>() * self.components];
        let ghosts = self.ghosts as i64;
        for (number, valid) in Box3::of_size(self.size).split(self.side).enumerate() {
            let stored =
                Box3 { lo: valid.lo.map(|at| at - ghosts), hi: valid.hi.map(|at| at + ghosts) };
            for cell in stored.cells() {
                for component in 0..self.components {
                    let place = Place { number, is_valid: valid.contains(cell), cell, component };
                    self.position(place).into_iter().for_each(|at| sums[at] += place.term());
                }
            }
        }
        sums
    }
}
