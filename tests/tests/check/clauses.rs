//! Clauses and updates that are wrong or missing.

use offload::{update_device, update_host};

#[derive(Clone, Copy, offload::DeviceCopy)]
struct Particle {
    alive: bool,
    mass: f64,
}

#[offload::offload(present(a))]
fn double(a: &mut [i32]) {
    for x in a.iter_mut() {
        *x *= 2;
    }
}

programs! { "clauses.rs"
    Panic ["reads `gain[3].mass`", "set to 9.0", "`update_device`", "`out[3]` is 1.0 on the device and 9.0"]
    fn a_host_write_that_a_loop_misses() {
        let (mut gain, mut out) = (vec![Particle { alive: true, mass: 1.0 }; 5], vec![0.0; 5]);
        #[offload(data, copyin(gain), copy(out))]
        {
            gain[0].alive = false;
            gain[3].mass = 9.0;
            #[offload] // !
            for i in 0..5 {
                out[i] = gain[i].mass;
            }
        }
    }

    Panic ["reads `x[700]`", "`sum` is"]
    fn a_host_write_far_below_the_tolerance_of_a_sum() {
        let (mut x, mut sum) = (vec![1.0f64; 1000], 0.0);
        #[offload(data, copyin(x))]
        {
            x[700] += 1e-9;
            #[offload(reduction(+: sum))] // !
            for i in 0..x.len() {
                sum += x[i];
            }
        }
        println!("{sum}");
    }

    Panic ["reads `dots[0]`", "`update_device`"]
    fn a_host_reset_of_a_reduction() {
        let mut dots = vec![0.25f32];
        #[offload(data, copy(dots))]
        {
            dots[0] = 0.0;
            #[offload(reduction(+: dots[0]))] // !
            for i in 0..100 {
                dots[0] += i as f32;
            }
        }
    }

    Panic ["reads `ends[0]`", "`found` gains 2 elements on the device and 4"]
    fn a_host_write_to_a_bound() {
        let (mut ends, mut found) = (vec![2usize], Vec::new());
        #[offload(data, copyin(ends))]
        {
            ends[0] = 4;
            #[offload(append(found))] // !
            for i in 0..ends[0] {
                found.push(i);
            }
        }
    }

    Panic ["the end of this region overwrites `a[2]`", "`update_device`"]
    fn a_host_write_that_the_download_undoes() {
        let mut a = vec![1; 4];
        #[offload(data, copy(a))] // !
        {
            double(&mut a);
            a[2] = 7;
        }
    }

    Panic ["`copy` reads `a[1]`"]
    fn a_host_write_that_copy_misses() {
        let (mut a, mut b) = (vec![1; 4], vec![0; 4]);
        #[offload(data, copyin(a))]
        {
            a[1] = 2;
            offload::copy(&mut b, &a); // !
        }
    }

    Panic ["`copyin` drops the results in `a`", "`a[1]` is 6 on the device and still 3"]
    fn results_in_a_copyin() {
        let mut a = vec![0, 3];
        #[offload(data, copyin(a))] // !
        double(&mut a);
    }

    Panic ["`copyin` drops the results in `rows[1]`"]
    fn a_fill_in_a_copyin() {
        let mut rows = vec![vec![0; 3]; 2];
        #[offload(data, copyin(rows))] // !
        offload::fill(&mut rows[1], 1);
    }

    Panic ["overwrites `out[[1, 2]]`, which was never written", "the host has 7"]
    fn a_copyout_with_a_gap() {
        let mut out = ndarray::Array2::from_elem((2, 3), 7);
        #[offload(collapse = 2, copyout(out))] // !
        for row in 0..2 {
            for column in 0..3 - row {
                out[[row, column]] = 0;
            }
        }
    }

    Panic ["reads `work[0]`, which was never written"]
    fn a_read_of_what_create_left() {
        let mut work = vec![5; 3];
        #[offload(data, create(work))]
        #[offload] // !
        for i in 0..3 {
            work[i] += 1;
        }
    }

    Panic ["`update_host` overwrites `a[..][1]`"]
    fn a_host_write_that_an_update_undoes() {
        let mut a = vec![1; 4];
        #[offload(data, copyin(a))]
        {
            a[3] = 0;
            update_host(&mut a[2..]); // !
        }
    }

    Warning ["`update_device` seems to undo a result", "`a[1]` is 2 on the device"]
    fn an_upload_over_results() {
        let mut a = vec![1; 4];
        #[offload(data, copy(a))]
        {
            double(&mut a);
            a[0] = 5;
            update_device(&a); // !
        }
    }
}
