//! `std::num::Wrapping`.

use crate::DeviceCopy;
use num_traits::{
    PrimInt, WrappingAdd, WrappingMul, WrappingNeg, WrappingShl, WrappingShr, WrappingSub,
};
use std::{cmp::Ordering, num::Wrapping, ops::*};

device_copy!([T: DeviceCopy] Wrapping<T>;);

/// Whether `divisor` is -1, the only one by which a quotient can overflow.
#[crate::offload(routine)]
fn is_minus_one<T: PrimInt>(divisor: T) -> bool {
    divisor < T::zero() && divisor == !T::zero()
}

macro_rules! wrapping {
    ($($operator:ident $method:ident [$($bounds:tt)*] |$left:ident, $right:ident| $result:expr;)*) => {
        crate::remote! {$(
            impl<T: $($bounds)* + 'static> $operator for Wrapping<T> where Wrapping<T>: $operator<Output = Wrapping<T>> {
                type Output = Self;
                fn $method(self, other: Self) -> Self {
                    let ($left, $right) = (self.0, other.0);
                    Wrapping($result)
                }
            }
        )*}
    };
}

wrapping! {
    Add add [PrimInt + WrappingAdd] |a, b| a.wrapping_add(&b);
    Sub sub [PrimInt + WrappingSub] |a, b| a.wrapping_sub(&b);
    Mul mul [PrimInt + WrappingMul] |a, b| a.wrapping_mul(&b);
    Div div [PrimInt + WrappingNeg] |a, b| if is_minus_one(b) { a.wrapping_neg() } else { a / b };
    Rem rem [PrimInt] |a, b| if is_minus_one(b) { T::zero() } else { a % b };
    BitAnd bitand [PrimInt] |a, b| a & b;
    BitOr bitor [PrimInt] |a, b| a | b;
    BitXor bitxor [PrimInt] |a, b| a ^ b;
}

crate::remote! {
    #[derive(PartialEq, Default)]
    struct Wrapping<T>(T);

    impl<T: PrimInt + WrappingShl + 'static> Shl<usize> for Wrapping<T> where Wrapping<T>: Shl<usize, Output = Wrapping<T>> {
        type Output = Self;
        fn shl(self, count: usize) -> Self { Wrapping(self.0.wrapping_shl(count as u32)) }
    }

    impl<T: PrimInt + WrappingShr + 'static> Shr<usize> for Wrapping<T> where Wrapping<T>: Shr<usize, Output = Wrapping<T>> {
        type Output = Self;
        fn shr(self, count: usize) -> Self { Wrapping(self.0.wrapping_shr(count as u32)) }
    }

    impl<T: PrimInt + WrappingNeg + 'static> Neg for Wrapping<T> where Wrapping<T>: Neg<Output = Wrapping<T>> {
        type Output = Self;
        fn neg(self) -> Self { Wrapping(self.0.wrapping_neg()) }
    }

    impl<T: PrimInt + 'static> Not for Wrapping<T> where Wrapping<T>: Not<Output = Wrapping<T>> {
        type Output = Self;
        fn not(self) -> Self { Wrapping(!self.0) }
    }

    impl<T: PrimInt + 'static> PartialOrd for Wrapping<T> {
        fn partial_cmp(&self, other: &Self) -> Option<Ordering> { self.0.partial_cmp(&other.0) }
    }
}

/// `std` has `+=` and its kin with a plain number, but no `+`. These traits stand in for such operators,
/// as an assigning one is described by its plain form.
mod with_numbers {
    use num_traits::{PrimInt, WrappingAdd, WrappingMul, WrappingSub};
    use std::num::Wrapping;

    macro_rules! with_number {
        ($($operator:ident $method:ident [$($bounds:tt)*] |$left:ident, $right:ident| $result:expr;)*) => {$(
            trait $operator<T>: Sized {
                fn $method(self, _: T) -> Self { unreachable!("only its signature is used") }
            }

            impl<T> $operator<T> for Wrapping<T> {}

            crate::remote! {
                impl<T: $($bounds)* + 'static> $operator<T> for Wrapping<T> {
                    type Output = Self;
                    fn $method(self, $right: T) -> Self {
                        let $left = self.0;
                        Wrapping($result)
                    }
                }
            }
        )*};
    }

    with_number! {
        Add add [PrimInt + WrappingAdd] |a, b| a.wrapping_add(&b);
        Sub sub [PrimInt + WrappingSub] |a, b| a.wrapping_sub(&b);
        Mul mul [PrimInt + WrappingMul] |a, b| a.wrapping_mul(&b);
        BitAnd bitand [PrimInt] |a, b| a & b;
        BitOr bitor [PrimInt] |a, b| a | b;
        BitXor bitxor [PrimInt] |a, b| a ^ b;
    }
}
