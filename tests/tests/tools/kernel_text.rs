//! Kernel text is short, holds the user's names, and changes only with the loop.

use ndarray::Array2;
use offload::{Device, Kernel, kernels, with_device};

/// The same function on other lines and in another scope, with other code around its loop.
macro_rules! scaling {
    ($($unrelated:tt)*) => {
        #[offload::offload]
        pub(super) fn scale(grid: &mut ndarray::Array2<f64>, factor: f64) {
            $($unrelated)*
            #[offload(collapse = 2)]
            for row in 0..grid.nrows() {
                for column in 0..grid.ncols() {
                    grid[[row, column]] *= factor;
                }
            }
        }
    };
}

mod before {
    scaling!();
}

mod after {
    scaling! {
        let row = std::time::Instant::now();
        assert!(row.elapsed().as_secs() < u64::MAX);
    }
}

fn kernel(device: Device, scale: fn(&mut Array2<f64>, f64), shape: (usize, usize)) -> Kernel {
    let mut grid = Array2::ones(shape);
    let [only] = with_device(device, || kernels(|| scale(&mut grid, 2.0))).try_into().unwrap();
    only
}

#[test]
fn a_two_level_scaling_loop_fits_a_screen() {
    for shape in [(3, 5), (300, 500), (1024, 1024), (1001, 1001)] {
        let Kernel { name, source, .. } = kernel(Device::Cpu, before::scale, shape);
        assert_eq!(name, "scale");
        let kernel = &source[source.find("extern \"C\"").unwrap()..];
        assert!(kernel.lines().count() <= 45, "{source}");
        assert!(["grid", "row", "column", "factor"].iter().all(|name| source.contains(name)));
    }
}

#[test]
fn it_is_the_same_on_each_device_at_a_similar_size_and_after_an_edit() {
    let first = kernel(Device::Cpu, before::scale, (3, 5));
    for device in [Device::Serial, Device::Cpu, Device::Emulated] {
        assert_eq!(kernel(device, after::scale, (20, 7)), first);
    }
}

#[test]
#[offload::offload]
fn a_check_in_the_kernel_holds_no_line() {
    let (mut to, from, order) = (vec![0; 2], vec![5, 6], vec![1, 0]);
    let texts = kernels(|| {
        #[offload(name = "gather")]
        for i in 0..to.len() {
            to[i] = from[order[i]];
        }
        #[offload(name = "gather")]
        for i in 0..to.len() {
            to[i] = from[order[i]];
        }
    });
    assert_eq!(texts.len(), 1);
    assert!(!texts[0].source.contains(".rs"));
}
