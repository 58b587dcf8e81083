//! Host code that reads what only the device has.

use ndarray::Array1;
use offload::update_host;

#[offload::offload(present(a))]
fn double(a: &mut [f64]) {
    for x in a.iter_mut() {
        *x *= 2.0;
    }
}

fn total(a: &[f64]) -> f64 {
    a.iter().sum()
}

/// Defines tests in which `$read` follows a loop that doubles `$a`, of which the first two elements
/// have been fetched.
macro_rules! after_a_loop {
    ($($verdict:ident $words:tt fn $name:ident($a:ident) { $($read:tt)* })*) => {
        programs! { "host_reads.rs" $($verdict $words fn $name() {
            let mut $a = vec![1.5f64; 4];
            #[offload(data, copy($a))]
            {
                double(&mut $a);
                update_host(&mut $a[..2]);
                $($read)*
            }
        })*}
    };
}

after_a_loop! {
    Panic ["host code reads a stale value", "`u[k + 1]` is 3.0 on the device and still 1.5", "`update_host`"]
    fn an_element(u) {
        for k in 0..3 {
            std::hint::black_box(u[k] + u[k + 1]); // !
        }
    }

    Panic ["`u[2]`"]
    fn an_update(u) {
        u[2] += 1.0; // !
    }

    Panic ["`u[3]`"]
    fn a_method_of_an_element(u) {
        while u[3].abs() > 5.0 {} // !
    }

    Panic ["`u[2]`"]
    fn an_iterator(u) {
        std::hint::black_box(u.iter().sum::<f64>()); // !
    }

    Panic ["`u[2]`"]
    fn a_loop(u) {
        for _ in &u {} // !
    }

    Panic ["`u[1..][1]`"]
    fn a_comparison(u) {
        assert_eq!(u[1..], [3.0; 3]); // !
    }

    Panic ["`u[3]`"]
    fn a_closure(u) {
        assert!((0..4).all(|i| i < 3 || u[3] > 0.0)); // !
    }

    Panic ["`u[i]`"]
    fn a_collection(u) {
        let _squares: Vec<_> = (0..4).map(|i| u[i] * u[i]).collect(); // !
    }

    Silence []
    fn only_what_is_fresh(u) {
        assert_eq!((u[0], u.iter().take(2).sum::<f64>(), total(&u[..2]), u.len()), (3.0, 6.0, 6.0, 4));
        // The very value that the device has.
        u[2] = 3.0;
        assert!(u[2] == 3.0 && u[..3] == [3.0; 3]);
    }
}

programs! { "host_reads.rs"
    Panic ["`u[0]`"]
    fn a_name_in_a_format() {
        let mut u = vec![1.0];
        #[offload(data, copy(u))]
        {
            double(&mut u);
            println!("{u:?}"); // !
        }
    }

    Panic ["`u[0]`"]
    fn a_sum_of_ndarray() {
        let mut u = Array1::from(vec![1.0]);
        #[offload(data, copy(u))]
        {
            double(u.as_slice_mut().unwrap());
            assert!(u.sum() > 0.0); // !
        }
    }

    Warning ["`u` is lent to host code", "`u[0]` is 2.0 on the device"]
    fn a_plain_function() {
        let mut u = vec![1.0];
        #[offload(data, copy(u))]
        {
            double(&mut u);
            println!("{}", total(&u)); // !
        }
    }
}
