//! The baseline: one call of the CUDA driver for each copy, or `memcpy` where there is no GPU.

use anyhow::{Context, Result, ensure};
use libloading::Library;
use ndarray::Ix1;
use offload::{Device, Field, host_data};

/// `cuMemcpy`, which tells host addresses from device addresses by itself.
type Copy = unsafe extern "C" fn(to: *mut f64, from: *const f64, bytes: usize) -> i32;
type Synchronize = unsafe extern "C" fn() -> i32;
type MemoryInfo = unsafe extern "C" fn(free: *mut usize, total: *mut usize) -> i32;

/// The driver, with its context current on this thread, if the device is a GPU.
fn driver() -> Result<Option<Library>> {
    if !matches!(offload::device(), Device::Cuda(_)) {
        return Ok(None);
    }
    host_data(&mut Field::<u8, _>::zeros(1), |_| ());
    // SAFETY: the runtime has loaded and initialised this library already.
    Ok(Some(unsafe { Library::new("libcuda.so.1") }.context("the CUDA driver")?))
}

/// The GPU's free memory in bytes, if there is one.
pub(super) fn free_on_gpu() -> Result<Option<usize>> {
    let (Some(driver), mut free, mut total) = (driver()?, 0, 0) else { return Ok(None) };
    // SAFETY: that is the function's signature.
    let status = unsafe { driver.get::<MemoryInfo>("cuMemGetInfo_v2")?(&mut free, &mut total) };
    ensure!(status == 0, "cuMemGetInfo gave error {status}");
    Ok(Some(free))
}

/// A buffer on the device, and one in ordinary or pinned host memory.
pub(super) struct Bare {
    host: Field<f64, Ix1>,
    device: Field<f64, Ix1>,
    driver: Option<(Copy, Synchronize, Library)>,
}

impl Bare {
    pub(super) fn new(len: usize, is_pinned: bool) -> Result<Self> {
        let host = Field::from(vec![1.0; len]);
        let driver = match driver()? {
            // SAFETY: those are the functions' signatures, and the library is kept with them.
            Some(it) => Some(unsafe { (*it.get("cuMemcpy")?, *it.get("cuCtxSynchronize")?, it) }),
            None => None,
        };
        let device = Field::zeros(len);
        Ok(Self { host: if is_pinned { host.pinned() } else { host }, device, driver })
    }

    /// Moves this many bytes, a whole buffer at a time.
    fn copy(&mut self, mut bytes: usize, upload: bool) {
        let host = self.host.host_mut().as_mut_ptr();
        host_data(&mut self.device, |device| {
            offload::wait();
            let (to, from) = if upload { (device.as_ptr(), host) } else { (host, device.as_ptr()) };
            while bytes > 0 {
                let piece = bytes.min(8 * device.len());
                // SAFETY: both buffers are ours and this long, and without a GPU both are host memory.
                unsafe {
                    match &self.driver {
                        Some((copy, synchronize, _)) => {
                            assert_eq!([copy(to, from, piece), synchronize()], [0; 2]);
                        }
                        None => to.copy_from(from, piece / 8),
                    }
                }
                bytes -= piece;
            }
        });
    }

    pub(super) fn upload(&mut self, bytes: usize) {
        self.copy(bytes, true);
    }

    pub(super) fn download(&mut self, bytes: usize) {
        self.copy(bytes, false);
    }
}
