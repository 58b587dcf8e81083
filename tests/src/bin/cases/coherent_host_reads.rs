//! Host code in a region reads what the loops wrote, with no `update_host`.
use offload::offload;

#[offload]
fn double(u: &mut [f64]) {
    #[offload]
    for x in u.iter_mut() {
        *x *= 2.0;
    }
}

fn total(u: &[f64]) -> f64 {
    u.iter().sum()
}

/// A marked function whose host code reads an array that it was only lent.
#[offload]
fn first_and_total(u: &[f64]) -> (f64, f64) {
    let mut sum = 0.0;
    #[offload(reduction(+: sum))]
    for i in 0..u.len() {
        sum += u[i];
    }
    (u[0], sum)
}

/// A closure that lends only numbers has its hooks run before it, those of its own names included.
#[offload]
fn through_a_name_in_a_closure(at: usize) -> f64 {
    let (mut cells, twice) = (vec![0.0; 500], usize::saturating_mul);
    #[offload]
    for cell in &mut cells {
        *cell += 1.0;
    }
    let each = (0..3).map(|_| {
        let name = &cells;
        name[twice(at, 2)]
    });
    each.sum()
}

#[offload]
pub(crate) fn main() {
    assert_eq!(through_a_name_in_a_closure(3), 3.0);
    let mut u = vec![1.0; 1000];
    let mut history = Vec::new();
    #[offload(data, copy(u))]
    {
        double(&mut u);
        assert_eq!(u[17], 2.0);
        double(&mut u);
        assert_eq!(u.iter().fold(0.0, |top: f64, &x| top.max(x)), 4.0);
        double(&mut u);
        assert_eq!(total(&u), 8000.0);
        double(&mut u);
        assert_eq!(format!("{:?}", &u[..2]), "[16.0, 16.0]");
        double(&mut u);
        history.push(u.clone());
        double(&mut u);
        assert_eq!(first_and_total(&u), (64.0, 64000.0));
        while u[999] < 1000.0 {
            double(&mut u);
            assert!(history.len() < 10, "the loop's condition never sees the new value");
            history.push(Vec::new());
        }
    }
    assert_eq!(history[0], vec![32.0; 1000]);
    assert_eq!(u, vec![1024.0; 1000]);
}
