//! Every variant, mode and precision of the response matrix, on the devices that need no GPU.

use offload::{Device, with_device};
use offload_examples::x_irredux::{Band, Input, Mode, Real, Size, Variant, direct_sum, response};

const MODES: [Mode; 4] = [Mode::UpperOnly, Mode::Static, Mode::Whole, Mode::Split];

fn serial_is_the_direct_sum<T: Real>(size: Size) {
    let frequencies: Vec<_> = (0..size.frequencies).collect();
    for mode in MODES {
        let x = with_device(Device::Serial, || response(&Input::<T>::new(size, mode), Variant::V1));
        let exact = direct_sum(size, mode, &frequencies);
        let allowed = T::TOLERANCE * exact.iter().map(|z| z.norm()).fold(0.0, f64::max);
        assert_eq!(x.dim(), exact.dim());
        for (found, exact) in x.iter().zip(&exact) {
            let error = (found.re.into() - exact.re).hypot(found.im.into() - exact.im);
            assert!(error <= allowed, "{mode:?} is off by {error:e}");
        }
    }
}

fn variants_have_the_serial_bits<T: Real>(device: Device) {
    for mode in MODES {
        let input = Input::<T>::new(Size::SMALL, mode);
        let serial = with_device(Device::Serial, || response(&input, Variant::V1));
        for variant in Variant::ALL {
            let x = with_device(device, || response(&input, variant));
            assert!(x == serial, "{variant:?} differs in the mode {mode:?}");
        }
    }
}

#[test]
fn every_mode_gives_the_direct_sum() {
    for size in [Size::SMALL, Size { n: 1, frequencies: 1, poles: 1, transitions: 1 }] {
        serial_is_the_direct_sum::<f32>(size);
        serial_is_the_direct_sum::<f64>(size);
    }
}

#[test]
fn variants_agree_on_serial() {
    variants_have_the_serial_bits::<f32>(Device::Serial);
    variants_have_the_serial_bits::<f64>(Device::Serial);
}

#[test]
fn variants_agree_on_cpu() {
    variants_have_the_serial_bits::<f32>(Device::Cpu);
    variants_have_the_serial_bits::<f64>(Device::Cpu);
}

#[test]
fn variants_agree_on_emulated() {
    variants_have_the_serial_bits::<f32>(Device::Emulated);
    variants_have_the_serial_bits::<f64>(Device::Emulated);
}

#[test]
fn assembled_bands_are_the_whole_matrix() {
    let sum = |mode| response(&Input::<f32>::new(Size::SMALL, mode), Variant::V1);
    assert!(with_device(Device::Cpu, || sum(Mode::Split) == sum(Mode::Whole)));
}

#[test]
fn bands_share_the_triangle() {
    let rows = |processes| -> Vec<_> {
        Band::split(55, processes).iter().map(|band| band.first..=band.last_row).collect()
    };
    assert_eq!(rows(1), [1..=55]);
    assert_eq!(rows(2), [1..=17, 18..=55]);
    assert_eq!(rows(4), [1..=8, 9..=18, 19..=31, 32..=55]);
}

#[test]
fn kernels_of_each_variant() {
    let input = Input::<f32>::new(Size::SMALL, Mode::Whole);
    for variant in Variant::ALL {
        let kernels =
            with_device(Device::Cpu, || offload::kernels(|| _ = response(&input, variant)));
        let sources: Vec<_> = kernels.iter().map(|kernel| kernel.source.as_str()).collect();
        insta::assert_snapshot!(format!("{variant:?}"), sources.join("\n"));
    }
}
