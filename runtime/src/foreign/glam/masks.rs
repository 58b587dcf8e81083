//! What comparisons of glam's vectors give.

use glam::{BVec2, BVec3, BVec4};
use std::ops::{BitAnd, BitOr, Not};

macro_rules! masks {
    ($($mask:ident { x $($part:ident)+ })*) => {
        device_copy!($([] $mask;)*);

        crate::remote! {$(
            #[derive(Default, PartialEq)]
            struct $mask { x: bool, $($part: bool),+ }

            impl $mask {
                fn new(x: bool, $($part: bool),+) -> Self;
                fn any(self) -> bool { self.x $(|| self.$part)+ }
                fn all(self) -> bool { self.x $(&& self.$part)+ }
            }

            impl BitAnd for $mask {
                type Output = Self;
                fn bitand(self, other: Self) -> Self { Self::new(self.x & other.x, $(self.$part & other.$part),+) }
            }

            impl BitOr for $mask {
                type Output = Self;
                fn bitor(self, other: Self) -> Self { Self::new(self.x | other.x, $(self.$part | other.$part),+) }
            }

            impl Not for $mask {
                type Output = Self;
                fn not(self) -> Self { Self::new(!self.x, $(!self.$part),+) }
            }
        )*}
    };
}

masks!(BVec2 { x y } BVec3 { x y z } BVec4 { x y z w });
