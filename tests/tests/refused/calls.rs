use offload::offload;

fn halve(v: f64) -> f64 {
    v / 2.0
}

#[derive(Clone, Copy, offload::DeviceCopy)]
struct Point(f64);

impl Point {
    fn at(x: f64) -> Self {
        Self(x)
    }

    fn length(self) -> f64 {
        self.0
    }

    fn abs(self) -> f64 {
        self.0
    }
}

impl std::ops::Add for Point {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

#[offload]
fn function(a: &mut [f64]) {
    #[offload]
    for i in 0..100 {
        a[i] = halve(a[i]); //~ halve
    }
}

#[offload]
fn methods(a: &mut [f64], points: &mut [Point]) {
    #[offload]
    for i in 0..100 {
        a[i] = points[i].length(); //~ offload_routine //~ neither the built-in
        a[i] = points[i].abs(); //~ offload_routine
        points[i] = Point::at(a[i]); //~ offload_routine
        a[i] = (&mut points[i]).length(); //~ neither built in nor a routine
    }
}

#[offload]
fn operator(points: &mut [Point]) {
    #[offload]
    for i in 0..100 {
        points[i] = points[i] + points[i]; //~ #[offload(routine)]
    }
}

#[offload]
fn of_the_standard_library(rows: &mut [[u32; 4]]) {
    #[offload]
    for i in 0..100 {
        rows[i].select_nth_unstable(1); //~ offload_routine
    }
}

#[offload(routine)]
impl Point {
    fn get<const AT: usize>(self) -> f64 {
        self.0 + AT as f64
    }
}

#[offload]
fn shown_by_a_turbofish_alone(a: &mut [f64], point: Point) {
    #[offload]
    for i in 0..100 {
        a[i] = point.get::<1>(); //~ give the routine another name
    }
}

fn main() {}
