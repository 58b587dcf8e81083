//! Stores through a list of indices, which a launch checks for repeats.

use ndarray::{Array1, Array2, s};
use offload::{Device, Field, kernels, offload, with_device};
use offload_differential::agree;

/// 50 different numbers below 101.
fn cells() -> impl Iterator<Item = usize> {
    (0..50).map(|at| at * 37 % 101)
}

#[offload]
fn spread(nodes: &mut [f64], order: &mut Array2<usize>, list: &[i32]) {
    #[offload]
    for i in 0..list.len() {
        for k in 0..5 {
            nodes[5 * list[i] as usize + k] += (i + k) as f64;
        }
    }
    #[offload(collapse = 2)]
    for (i, cell) in list.iter().rev().enumerate() {
        for k in 0..2 {
            let row = *cell as usize;
            order[[row, k]] = i + k;
        }
    }
}

#[test]
fn a_list_that_repeats_gives_the_serial_result_too() {
    let mut list: Vec<i32> = cells().map(|it| it as i32).collect();
    let distinct = list.clone();
    list[49] = list[3];
    agree(|| {
        [&distinct, &list].map(|list| {
            let (mut nodes, mut order) = (vec![1.0; 505], Array2::zeros((101, 2)));
            spread(&mut nodes, &mut order, list);
            (nodes, order)
        })
    });
}

#[offload]
#[test]
fn a_list_can_be_a_strided_view_and_count_from_one() {
    agree(|| {
        let both = Array1::from_iter(cells().flat_map(|it| [it as u8 + 1, 0]));
        let (list, mut out) = (both.slice(s![..;2]), vec![0; 101]);
        #[offload]
        for &cell in list.iter() {
            out[cell as usize - 1] = cell;
        }
        out
    });
}

#[offload]
fn double(values: &mut Field<u32, ndarray::Ix1>, list: &Field<usize, ndarray::Ix1>) {
    #[offload]
    for &cell in list.iter() {
        values[cell] *= 2;
    }
}

#[offload]
#[test]
fn a_list_is_checked_again_only_when_it_has_changed() {
    with_device(Device::Emulated, || {
        let (mut values, mut list) =
            (Field::from(vec![1; 101]), Field::from(Vec::from_iter(cells())));
        let mut launches = |list: &_| kernels(|| double(&mut values, list)).len();
        assert_eq!([launches(&list), launches(&list)], [2, 1]);
        #[offload]
        for cell in list.iter_mut() {
            *cell = 0;
        }
        list.slice_mut(s![3..]).iter_mut().zip(1..).for_each(|(cell, own)| *cell = own);
        launches(&list);
        assert_eq!(values[0], 1 << 5);
    });
}

#[offload]
#[test]
fn a_change_on_either_side_is_seen() {
    agree(|| {
        let (mut values, mut list) = (vec![1u32; 101], Vec::from_iter(cells()));
        for round in 0..5 {
            #[offload]
            for (at, &cell) in list.iter().enumerate() {
                values[cell] = 3 * values[cell] + at as u32;
            }
            match round {
                1 => list[7] = list[40],
                2 => list[7] = 1,
                _ =>
                {
                    #[offload]
                    for cell in list.iter_mut() {
                        *cell = if round == 3 { *cell / 8 } else { *cell };
                    }
                }
            }
        }
        values
    });
}
