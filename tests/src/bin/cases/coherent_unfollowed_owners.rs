//! A slice whose owner has no hooks does not stay on the device, and closures may outlive their callers.
use offload::{Field, offload};

#[offload]
fn raise(cells: &mut [f64]) {
    #[offload]
    for i in 0..cells.len() {
        cells[i] += 1.0;
    }
}

macro_rules! declare {
    ($name:ident) => {
        let mut $name = vec![1.0; 500];
    };
}

#[offload(data)]
#[allow(non_snake_case)]
fn with_a_capital(A: &mut [f64]) -> f64 {
    let part = &mut A[1..];
    raise(part);
    A[1]
}

#[offload(data)]
pub(crate) fn main() {
    let mut field = Field::from(vec![1.0; 500]);
    let mut view = field.host_mut();
    raise(view.as_slice_mut().unwrap());
    assert_eq!(field[7], 2.0);

    let mut number = 1.0;
    let one = std::slice::from_mut(&mut number);
    raise(one);
    assert_eq!(number, 2.0);

    declare!(cells);
    let part = &mut cells[..];
    raise(part);
    assert_eq!((cells[0], with_a_capital(&mut [1.0; 500])), (2.0, 2.0));

    let (mut a, mut b) = (vec![1.0; 500], vec![2.0; 500]);
    std::thread::scope(|scope| {
        scope.spawn(|| raise(&mut a));
        scope.spawn(|| raise(&mut b));
    });
    #[offload]
    let is_large = a.iter().any(|&it| it < 0.0) || b[0] > 2.5;
    assert!(is_large && a[0] == 2.0);
}
