//! What all of glam's vectors have, whatever their numbers are.

/// Describes `$vector`, whose `$part`s are `$number`s and have the subscripts `$at`.
macro_rules! vector {
    ($(#[$layout:meta])? $vector:ident[$number:ident; $len:tt] { $($part:ident $at:tt)+ }) => {
        device_copy!([] $vector;);

        impl crate::cpu::Viewable for $vector {
            type View = <[$number; $len] as crate::cpu::Viewable>::View;

            #[inline(always)]
            unsafe fn view(this: *const Self) -> Self::View {
                // SAFETY: the vector is live, and starts with its numbers in their order.
                unsafe { <[$number; $len]>::view(this.cast()) }
            }
        }

        crate::remote! {
            #[derive(Default, PartialEq)]
            $(#[$layout])?
            struct $vector { $($part: $number),+ }

            impl $vector {
                fn new($($part: $number),+) -> Self;
                fn splat(value: $number) -> Self { Self::new($({ let $part = value; $part }),+) }
                fn from_array(parts: [$number; $len]) -> Self { Self::new($(parts[$at]),+) }
                fn from_slice(parts: &[$number]) -> Self { Self::new($(parts[$at]),+) }
                fn to_array(&self) -> [$number; $len] { [$(self.$part),+] }
                fn write_to_slice(self, parts: &mut [$number]) { $(parts[$at] = self.$part;)+ }
                fn map(self, change: impl Fn($number) -> $number) -> Self { Self::new($(change(self.$part)),+) }
                fn with_x(mut self, x: $number) -> Self { self.x = x; self }
                fn with_y(mut self, y: $number) -> Self { self.y = y; self }
                fn length_squared(self) -> $number { self.dot(self) }
                fn min(self, other: Self) -> Self {
                    Self::new($(if self.$part < other.$part { self.$part } else { other.$part }),+)
                }
                fn max(self, other: Self) -> Self {
                    Self::new($(if self.$part > other.$part { self.$part } else { other.$part }),+)
                }
                fn clamp(self, low: Self, high: Self) -> Self { self.max(low).min(high) }
                fn min_position(self) -> usize {
                    let mut best = (0, self.x);
                    $(if self.$part < best.1 { best = ($at, self.$part); })+
                    best.0
                }
                fn max_position(self) -> usize {
                    let mut best = (0, self.x);
                    $(if self.$part > best.1 { best = ($at, self.$part); })+
                    best.0
                }
            }

            impl Index<usize> for $vector {
                type Output = $number;
                fn index(&self, at: usize) -> &$number {
                    match at { $($at => &self.$part,)+ _ => panic!("index out of bounds") }
                }
            }

            impl IndexMut<usize> for $vector {
                fn index_mut(&mut self, at: usize) -> &mut $number {
                    match at { $($at => &mut self.$part,)+ _ => panic!("index out of bounds") }
                }
            }

            impl Sum for $vector {
                fn sum(terms: impl Iterator<Item = Self>) -> Self { terms.fold(Self::ZERO, |sum, it| sum + it) }
            }

            impl<'a> Sum<&'a Self> for $vector {
                fn sum(terms: impl Iterator<Item = &'a Self>) -> Self { terms.fold(Self::ZERO, |sum, it| sum + *it) }
            }

            impl Product for $vector {
                fn product(factors: impl Iterator<Item = Self>) -> Self { factors.fold(Self::ONE, |all, it| all * it) }
            }

            impl From<[$number; $len]> for $vector {
                fn from(parts: [$number; $len]) -> Self { Self::from_array(parts) }
            }

            impl From<$vector> for [$number; $len] {
                fn from(vector: $vector) -> Self { vector.to_array() }
            }

            impl From<($(for_each!($part, $number)),+)> for $vector {
                fn from(($($part),+): ($(for_each!($part, $number)),+)) -> Self { Self::new($($part),+) }
            }

            impl From<$vector> for ($(for_each!($part, $number)),+) {
                fn from(vector: $vector) -> Self { ($(vector.$part),+) }
            }
        }

        operator!($vector, $number, Add add [+] $($part)+);
        operator!($vector, $number, Sub sub [-] $($part)+);
        operator!($vector, $number, Mul mul [*] $($part)+);
        operator!($vector, $number, Div div [/] $($part)+);
    };
}

/// The type `$number`, once for each `$part`.
macro_rules! for_each {
    ($part:ident, $number:ident) => {
        $number
    };
}

/// An operator that works part by part, with a number on either side too.
macro_rules! operator {
    ($vector:ident, $number:ident, $name:ident $method:ident [$sign:tt] $($part:ident)+) => {
        crate::remote! {
            impl $name for $vector {
                type Output = Self;
                fn $method(self, other: Self) -> Self { Self::new($(self.$part $sign other.$part),+) }
            }

            impl $name<$number> for $vector {
                type Output = Self;
                fn $method(self, other: $number) -> Self { Self::new($(self.$part $sign other),+) }
            }

            impl $name<$vector> for $number {
                type Output = $vector;
                fn $method(self, other: $vector) -> $vector { $vector::new($(self $sign other.$part),+) }
            }
        }
    };
}

/// What vectors of signed numbers have.
macro_rules! signed {
    ($vector:ident, $number:ident, $($part:ident)+) => {
        crate::remote! {
            impl $vector {
                fn abs(self) -> Self { Self::new($(self.$part.abs()),+) }
                fn signum(self) -> Self { Self::new($(self.$part.signum()),+) }
                fn distance_squared(self, other: Self) -> $number { (self - other).length_squared() }
                fn div_euclid(self, other: Self) -> Self { Self::new($(self.$part.div_euclid(other.$part)),+) }
                fn rem_euclid(self, other: Self) -> Self { Self::new($(self.$part.rem_euclid(other.$part)),+) }
            }

            impl Neg for $vector {
                type Output = Self;
                fn neg(self) -> Self { Self::new($(-self.$part),+) }
            }
        }
    };
}

/// What depends on the number of parts, and is the same without SIMD and with it.
macro_rules! dimensional {
    (2 $vector:ident, $number:ident $(, extends to $wider:ident)?) => {
        crate::remote! {
            impl $vector {
                fn dot(self, other: Self) -> $number { self.x * other.x + self.y * other.y }
                fn yx(self) -> Self { Self::new(self.y, self.x) }
                $(fn extend(self, z: $number) -> $wider { $wider::new(self.x, self.y, z) })?
            }
        }
    };
    (3 $vector:ident, $number:ident, truncates to $narrower:ident $(, extends to $wider:ident)?) => {
        crate::remote! {
            impl $vector {
                fn dot(self, other: Self) -> $number { self.x * other.x + self.y * other.y + self.z * other.z }
                fn cross(self, other: Self) -> Self {
                    Self::new(
                        self.y * other.z - self.z * other.y,
                        self.z * other.x - self.x * other.z,
                        self.x * other.y - self.y * other.x,
                    )
                }
                fn with_z(self, z: $number) -> Self { Self::new(self.x, self.y, z) }
                fn truncate(self) -> $narrower { $narrower::new(self.x, self.y) }
                fn xy(self) -> $narrower { $narrower::new(self.x, self.y) }
                fn xz(self) -> $narrower { $narrower::new(self.x, self.z) }
                fn yz(self) -> $narrower { $narrower::new(self.y, self.z) }
                fn yzx(self) -> Self { Self::new(self.y, self.z, self.x) }
                fn zxy(self) -> Self { Self::new(self.z, self.x, self.y) }
                $(fn extend(self, w: $number) -> $wider { $wider::new(self.x, self.y, self.z, w) })?
            }
        }
    };
}

/// What a vector that never uses SIMD computes in the plain order. Its parts are listed twice
/// from left to right, and then from right to left.
macro_rules! plain {
    ($vector:ident, $number:ident, $mask:ident, [$($part:ident)+], [x $($later:ident)+], [$last:ident $($rest:ident)+]) => {
        crate::remote! {
            impl $vector {
                fn element_sum(self) -> $number { self.x $(+ self.$later)+ }
                fn element_product(self) -> $number { self.x $(* self.$later)+ }
                fn min_element(self) -> $number {
                    let least = self.$last;
                    $(let least = if self.$rest < least { self.$rest } else { least };)+
                    least
                }
                fn max_element(self) -> $number {
                    let most = self.$last;
                    $(let most = if self.$rest > most { self.$rest } else { most };)+
                    most
                }
                fn select(mask: $mask, then: Self, otherwise: Self) -> Self {
                    Self::new($(if mask.$part { then.$part } else { otherwise.$part }),+)
                }
                fn cmpeq(self, other: Self) -> $mask { $mask::new($(self.$part == other.$part),+) }
                fn cmpne(self, other: Self) -> $mask { $mask::new($(self.$part != other.$part),+) }
                fn cmplt(self, other: Self) -> $mask { $mask::new($(self.$part < other.$part),+) }
                fn cmple(self, other: Self) -> $mask { $mask::new($(self.$part <= other.$part),+) }
                fn cmpgt(self, other: Self) -> $mask { $mask::new($(self.$part > other.$part),+) }
                fn cmpge(self, other: Self) -> $mask { $mask::new($(self.$part >= other.$part),+) }
            }
        }

        operator!($vector, $number, Rem rem [%] $($part)+);
    };
}

/// Methods that cast each part.
macro_rules! casts {
    ($($vector:ident $parts:tt: $($method:ident $to:ident $number:ident),+;)*) => {
        $($(casts!($vector $parts $method $to $number);)+)*
    };
    ($vector:ident [$($part:ident)+] $method:ident $to:ident $number:ident) => {
        crate::remote!(impl $vector { fn $method(&self) -> $to { $to::new($(self.$part as $number),+) } });
    };
}
