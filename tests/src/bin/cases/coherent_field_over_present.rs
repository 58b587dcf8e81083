//! What a loop writes through a `Field` over a present array must not be lost.
use ndarray::Array1;
use offload::{Field, offload};

#[offload]
pub(crate) fn main() {
    let mut a = Array1::<u32>::ones(3);
    #[offload(data, copy(a))]
    {
        let mut field = Field::from(a.view_mut());
        #[offload]
        for i in 0..field.len() {
            field[i] += 10;
        }
    }
    assert_eq!(a.to_vec(), [11; 3]);
}
