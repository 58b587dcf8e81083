//! A solver as a struct with methods: its arrays stay on the device from one method to the next,
//! and a method that is not marked still sees and changes the true values.
use offload::{Device, offload};

const N: usize = 1 << 16;

struct Wave {
    height: Vec<i64>,
    speed: Vec<i64>,
    log: Vec<i64>,
}

#[offload(data)]
impl Wave {
    fn kick(&mut self) {
        #[offload]
        for i in 0..self.speed.len() {
            self.speed[i] += 1;
        }
    }

    fn drift(&mut self) {
        #[offload]
        for i in 0..self.height.len() {
            self.height[i] += self.speed[i];
        }
    }

    fn step(&mut self) {
        self.kick();
        self.drift();
    }

    fn run(&mut self) {
        for step in 1..=100 {
            self.step();
            if step == 50 {
                self.record_and_halt();
            }
        }
    }
}

impl Wave {
    fn record_and_halt(&mut self) {
        self.log.push(self.height[N - 1]);
        self.speed.fill(0);
    }
}

pub(crate) fn main() {
    let mut wave = Wave { height: vec![0; N], speed: vec![0; N], log: Vec::new() };
    let profile = offload::profile(|| wave.run());
    assert_eq!(wave.log, [1275]);
    assert_eq!((wave.height, wave.speed), (vec![2550; N], vec![50; N]));
    if matches!(offload::device(), Device::Emulated | Device::Cuda(_)) {
        // Both arrays go up and come down twice: around the unmarked call, and at the two ends.
        let moved = (profile.bytes_to_device() + profile.bytes_to_host()) as usize;
        assert!(moved < 9 * N * 8, "{moved} bytes moved");
    }
}
