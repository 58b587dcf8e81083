//! Lennard-Jones particles, with cells and neighbour lists that are built on the device.

use geometry::Vec3;
use offload::{DeviceCopy, DeviceData, offload};
use offload_differential::agree;

const MOST_NEIGHBOURS: usize = 32;

#[derive(Clone, Copy, Debug, DeviceCopy)]
struct Atom {
    position: Vec3,
    velocity: Vec3,
    species: u8,
}

#[derive(Clone, Copy, DeviceCopy)]
struct Cube {
    side: f64,
    cells: i32,
}

#[offload(routine)]
impl Cube {
    fn nearest_image(&self, apart: Vec3) -> Vec3 {
        apart.map(|d| d - self.side * (d / self.side).round())
    }

    fn cell_of(&self, at: Vec3) -> [i32; 3] {
        [at.x, at.y, at.z].map(|x| (x / self.side * self.cells as f64).floor() as i32)
    }

    fn index(&self, cell: [i32; 3]) -> usize {
        cell.iter().fold(0, |flat, c| flat * self.cells + c.rem_euclid(self.cells)) as usize
    }
}

#[derive(DeviceData)]
struct Neighbours {
    counts: Vec<u32>,
    lists: Vec<u32>,
}

#[offload(routine)]
impl Neighbours {
    fn of(&self, atom: usize) -> impl Iterator<Item = usize> {
        let list = &self.lists[atom * MOST_NEIGHBOURS..];
        list.iter().take(self.counts[atom] as usize).map(|&other| other as usize)
    }
}

#[offload]
fn find_neighbours(atoms: &[Atom], cube: Cube, found: &mut Neighbours) {
    let cells = cube.cells.pow(3) as usize;
    let (mut counts, mut starts) = (vec![0u32; cells], vec![0u32; cells + 1]);
    let (mut sorted, mut total) = (vec![0u32; atoms.len()], 0);
    #[offload(atomic(counts))]
    for atom in atoms {
        counts[cube.index(cube.cell_of(atom.position))] += 1;
    }
    #[offload(scan(+: total))]
    for cell in 0..cells {
        total += counts[cell];
        starts[cell + 1] = total;
        counts[cell] = 0;
    }
    #[offload(atomic(counts), unsafe(independent(sorted)))]
    for (i, Atom { position, .. }) in atoms.iter().enumerate() {
        let cell = cube.index(cube.cell_of(*position));
        sorted[(starts[cell] + offload::fetch_add(&mut counts[cell], 1)) as usize] = i as u32;
    }
    #[offload]
    for i in 0..atoms.len() {
        let [cx, cy, cz] = cube.cell_of(atoms[i].position);
        let list = &mut found.lists[i * MOST_NEIGHBOURS..(i + 1) * MOST_NEIGHBOURS];
        let mut count = 0;
        for offset in 0..27 {
            let cell =
                cube.index([cx + offset % 3 - 1, cy + offset / 3 % 3 - 1, cz + offset / 9 - 1]);
            for &j in &sorted[starts[cell] as usize..starts[cell + 1] as usize] {
                let apart = cube.nearest_image(atoms[j as usize].position - atoms[i].position);
                if j as usize == i || apart.dot(apart) > 2.0 {
                    continue;
                }
                assert!(count < list.len(), "atom {i} has too many neighbours");
                let mut at = count;
                while at > 0 && list[at - 1] > j {
                    list[at] = list[at - 1];
                    at -= 1;
                }
                list[at] = j;
                count += 1;
            }
        }
        found.counts[i] = count as u32;
    }
}

#[test]
#[offload]
fn lennard_jones() {
    agree(|| {
        let (cube, epsilon, dt) = (Cube { side: 11.0, cells: 7 }, [[1.0, 0.5], [0.5, 2.0]], 0.004);
        let jitter = crate::inputs::reals(1000);
        let site = |i: usize| Vec3::new((i % 10) as f64, (i / 10 % 10) as f64, (i / 100) as f64);
        let atom = |i: usize| Atom {
            position: site(i) * 1.1 + Vec3::new(jitter[i] / 999.0, 0.0, 0.0),
            velocity: Vec3::ZERO,
            species: (i % 2) as u8,
        };
        let mut atoms: Vec<Atom> = (0..1000).map(atom).collect();
        let mut forces = vec![Vec3::ZERO; 1000];
        let mut near = Neighbours { counts: vec![0; 1000], lists: vec![0; 1000 * MOST_NEIGHBOURS] };
        #[offload(data, copy(atoms), create(near, forces))]
        for _ in 0..2 {
            find_neighbours(&atoms, cube, &mut near);
            #[offload]
            for (i, force) in forces.iter_mut().enumerate() {
                let own = atoms[i];
                *force = near.of(i).fold(Vec3::default(), |sum, j| {
                    let apart = cube.nearest_image(own.position - atoms[j].position);
                    let inverse = 1.0 / apart.dot(apart);
                    let depth = epsilon[own.species as usize][usize::from(atoms[j].species)];
                    sum + apart * (24.0 * depth * inverse.powi(4) * (2.0 * inverse.powi(3) - 1.0))
                });
            }
            #[offload]
            for (Atom { position, velocity, .. }, &force) in atoms.iter_mut().zip(&forces) {
                *velocity += dt * force;
                *position += *velocity * dt;
            }
        }
        atoms
    });
}
