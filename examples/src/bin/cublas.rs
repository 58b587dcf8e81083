//! Power iteration, in which offloaded loops and cuBLAS take turns on the same arrays.
//!
//! Nothing waits between the turns: `host_data` gives cuBLAS a stream that the runtime orders after
//! the loops before the call, and before those after it, even across queues.

use anyhow::{Context, Result, ensure};
use libloading::Library;
use offload::{Device, host_data, offload};
use std::{ffi::c_void, ptr};

const N: usize = 4096;
const STEPS: usize = 50;

type Handle = *mut c_void;
type Create = unsafe extern "C" fn(*mut Handle) -> i32;
type Destroy = unsafe extern "C" fn(Handle) -> i32;
type SetStream = unsafe extern "C" fn(Handle, *mut c_void) -> i32;
#[rustfmt::skip]
type Gemv = unsafe extern "C" fn(
    Handle, i32, i32, i32, *const f64, *const f64, i32, *const f64, i32, *const f64, *mut f64, i32,
) -> i32;

/// cuBLAS, loaded at run time so that this builds without CUDA.
struct Blas {
    handle: Handle,
    library: Library,
}

impl Blas {
    fn load() -> Result<Self> {
        // SAFETY: the library's initialisers are NVIDIA's, and that is the function's signature.
        unsafe {
            let library =
                Library::new("libcublas.so.13").or_else(|_| Library::new("libcublas.so.12"));
            let library =
                library.context("cuBLAS was not found; add its folder to LD_LIBRARY_PATH")?;
            let mut handle = ptr::null_mut();
            let status = library.get::<Create>("cublasCreate_v2")?(&mut handle);
            ensure!(status == 0, "cublasCreate gave status {status}");
            Ok(Self { handle, library })
        }
    }

    /// Queues `y = a x`, for present arrays and a square matrix stored by columns.
    #[offload(data)]
    fn multiply(&self, y: &mut [f64], a: &mut [f64], x: &mut [f64]) -> Result<()> {
        ensure!(x.len() == y.len() && a.len() == x.len() * y.len(), "the sizes do not match");
        let (handle, n) = (self.handle, i32::try_from(x.len())?);
        // SAFETY: those are the functions' signatures, and the device's arrays have these sizes.
        let statuses = unsafe {
            let set_stream = self.library.get::<SetStream>("cublasSetStream_v2")?;
            let gemv = self.library.get::<Gemv>("cublasDgemv_v2")?;
            host_data(a, |a| {
                host_data(x, |x| {
                    host_data(y, |y| {
                        let (a, x, stream) =
                            (a.as_ptr(), x.as_ptr(), set_stream(handle, y.stream()));
                        [stream, gemv(handle, 0, n, n, &1.0, a, n, x, 1, &0.0, y.as_ptr(), 1)]
                    })
                })
            })
        };
        ensure!(statuses == [0; 2], "cuBLAS gave the statuses {statuses:?}");
        Ok(())
    }
}

impl Drop for Blas {
    fn drop(&mut self) {
        // SAFETY: that is the function's signature, and the handle is not used again.
        unsafe { _ = self.library.get::<Destroy>("cublasDestroy_v2").map(|it| it(self.handle)) }
    }
}

/// The greatest eigenvalue of the matrix `min(row, column)`, counting from 1.
#[offload]
fn greatest_eigenvalue() -> Result<f64> {
    let (mut a, mut x, mut y) = (vec![0.0; N * N], vec![1.0; N], vec![0.0; N]);
    #[offload(data, create(a), copy(x, y))]
    {
        // By now the GPU's context is current, and cuBLAS will use it.
        let blas = Blas::load()?;
        #[offload(collapse = 2, async(1))]
        for column in 0..N {
            for row in 0..N {
                a[column * N + row] = (row.min(column) + 1) as f64;
            }
        }
        for step in 0..STEPS {
            blas.multiply(&mut y, &mut a, &mut x)?;
            #[offload(async(1 + step % 2))]
            for i in 0..N {
                x[i] = y[i] / y[N - 1];
            }
        }
    }
    Ok(y[N - 1])
}

fn main() -> Result<()> {
    let device = offload::device();
    ensure!(matches!(device, Device::Cuda(_)), "cuBLAS needs a GPU, and the device is `{device}`");
    let found = greatest_eigenvalue()?;
    let exact = 0.25 / (std::f64::consts::PI / (4 * N + 2) as f64).sin().powi(2);
    println!("the greatest eigenvalue is {found:.6}, and by its formula {exact:.6}");
    ensure!((found / exact - 1.0).abs() < 1e-12, "they differ");
    Ok(())
}
