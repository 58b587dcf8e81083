//! False claims of independence, most of which leave the serial result on `emulated`.

use ndarray::Array2;
use offload::{Device, Field};

#[derive(offload::DeviceData)]
struct Patch {
    cells: Vec<f32>,
}

#[offload::offload(routine)]
fn bump(count: &mut u32) {
    *count += 1;
}

programs! { "claims.rs"
    Panic ["`unsafe(independent(counts))` is false", "iterations 1 and 3", "`counts[7]`"]
    fn two_updates_of_one_element() {
        let (mut counts, bins) = (vec![0; 9], vec![0, 7, 2, 7]);
        #[offload(unsafe(independent(counts)))] // !
        for i in 0..bins.len() {
            bump(&mut counts[bins[i]]);
        }
    }

    Panic ["iterations 0 and 2", "`a[5]`"]
    fn a_read_of_what_another_iteration_stores() {
        let (mut a, from) = (Field::from(vec![1.0; 8]), [5, 6, 7]);
        #[offload(unsafe(independent(a)))] // !
        for i in 0..3 {
            a[i + 3] = if i > 2 { 0.0 } else { a[from[i]] * f64::from(u8::from(i == 0)) };
        }
    }

    Panic ["two iterations in step 2", "`grid[[2, 1]]`"]
    fn two_equal_stores_in_a_collapsed_nest() {
        let mut grid = Array2::<u8>::zeros((3, 4)).reversed_axes();
        let columns = ndarray::array![[0, 1], [2, 0], [1, 1]];
        #[offload(collapse = 2, unsafe(independent(grid)))] // !
        for row in 0..3 {
            for k in 0..2 {
                grid[[row, columns[[row, k]]]] = 0;
            }
        }
    }

    Panic ["`patches[1].cells[4]`"]
    fn in_a_table_of_arrays() {
        let mut patches = vec![Patch { cells: vec![0.0; 9] }, Patch { cells: vec![0.0; 5] }];
        let places = [(0, 4), (1, 4), (0, 8), (1, 4)];
        #[offload(unsafe(independent(patches)))] // !
        for i in 0..4 {
            let (patch, cell) = places[i];
            patches[patch].cells[cell] += 1.0;
        }
    }

    Panic ["iterations 0 and 2", "`fixed[3]`"]
    fn in_a_fixed_array_on_cpu() {
        let (mut fixed, order) = ([0u16; 4], vec![3, 1, 3]);
        offload::with_device(Device::Cpu, || {
            #[offload(unsafe(independent(fixed)))] // !
            for i in 0..3 {
                fixed[order[i]] = 1;
            }
        });
    }

    Silence []
    fn a_true_claim_on_parts_of_elements() {
        let (mut points, order) = (vec![[0.0; 3]; 2], vec![5, 0, 3, 1, 4, 2]);
        #[offload(unsafe(independent(points)))]
        for i in 0..6 {
            points[order[i] / 3][order[i] % 3] += i as f64;
        }
        assert_eq!(points, [[1.0, 3.0, 5.0], [2.0, 4.0, 0.0]]);
    }
}
