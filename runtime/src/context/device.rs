//! Which device a thread's loops run on.

use super::Context;
use crate::{
    driver::{gpu_count, set_default_gpu},
    env::{is_checked, setting},
};
use std::{cell::Cell, fmt, str::FromStr, sync::OnceLock};

/// Where offloaded loops run.
///
/// It parses from, and prints as, the values of `OFFLOAD_DEVICE`.
///
/// ```
/// use offload::Device;
///
/// assert_eq!("cuda:1".parse(), Ok(Device::Cuda(1)));
/// assert_eq!(Device::Emulated.to_string(), "emulated");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Device {
    /// The NVIDIA GPU with this number.
    Cuda(usize),
    /// All cores, in host memory.
    Cpu,
    /// The loop exactly as written.
    Serial,
    /// The generated kernels, run on the CPU in memory of their own.
    Emulated,
}

impl fmt::Display for Device {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Cuda(ordinal) => out.pad(&format!("cuda:{ordinal}")),
            Self::Cpu => out.pad("cpu"),
            Self::Serial => out.pad("serial"),
            Self::Emulated => out.pad("emulated"),
        }
    }
}

impl FromStr for Device {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let name = text.trim().to_ascii_lowercase();
        let device = match name.split_once(':') {
            Some((kind, ordinal)) if kind.trim() == "cuda" => {
                ordinal.trim().parse().ok().map(Self::Cuda)
            }
            _ => match name.as_str() {
                "cuda" => Some(Self::Cuda(0)),
                "cpu" => Some(Self::Cpu),
                "serial" => Some(Self::Serial),
                "emulated" => Some(Self::Emulated),
                _ => None,
            },
        };
        device.ok_or_else(|| {
            format!("{text:?} is not a device; use `cuda`, `cuda:N`, `cpu`, `serial` or `emulated`")
        })
    }
}

thread_local! {
    static CHOSEN: Cell<Option<&'static Context>> = const { Cell::new(None) };
}

impl Context {
    /// The context of this thread's device.
    #[inline]
    pub(crate) fn current() -> &'static Self {
        CHOSEN.get().unwrap_or_else(choose_default)
    }

    /// Whether this thread's loops are known to run in host memory. It opens no device.
    #[inline]
    pub(crate) fn is_host_chosen() -> bool {
        let default = || DEFAULT.get()?.as_ref().ok().copied();
        CHOSEN.get().or_else(default).is_some_and(|context| context.driver.is_none())
    }
}

static DEFAULT: OnceLock<Result<&'static Context, String>> = OnceLock::new();

/// This process's number among those of its job on this host.
static LOCAL_RANK: OnceLock<usize> = OnceLock::new();

/// Makes the processes on one host take its GPUs in turn. The first call counts.
#[cfg(feature = "mpi")]
pub(crate) fn set_local_rank(rank: usize) {
    if LOCAL_RANK.set(rank).is_ok()
        && let Some(Ok(Context { device: used @ Device::Cuda(_), .. })) = DEFAULT.get()
        && let Ok(due) = default_device(&asked_device(), rank, gpu_count)
        && due != *used
    {
        eprintln!(
            "offload: warning: this rank stays on `{used}`, which it used before `Ranks::mpi` chose \
             `{due}`; call `Ranks::mpi` first"
        );
    }
}

#[cold]
fn choose_default() -> &'static Context {
    let context = default_context().unwrap_or_else(|reason| panic!("offload: {reason}"));
    CHOSEN.set(Some(context));
    context
}

fn default_context() -> Result<&'static Context, String> {
    DEFAULT.get_or_init(open_default).clone()
}

fn asked_device() -> String {
    setting("OFFLOAD_DEVICE").unwrap_or_default().to_string_lossy().into_owned()
}

/// The device to try. Unless a GPU is asked for by its number, the local rank chooses it.
fn default_device(
    asked: &str,
    local_rank: usize,
    gpus: impl FnOnce() -> usize,
) -> Result<Device, String> {
    if asked.is_empty() || asked.eq_ignore_ascii_case("cuda") {
        return Ok(Device::Cuda(if local_rank == 0 { 0 } else { local_rank % gpus().max(1) }));
    }
    asked.parse()
}

fn open_default() -> Result<&'static Context, String> {
    let (asked, local_rank) = (asked_device(), LOCAL_RANK.get().copied().unwrap_or(0));
    // The checks need a device with memory of its own.
    let host = if is_checked() { Device::Emulated } else { Device::Cpu };
    let device = match default_device(&asked, local_rank, gpu_count)
        .map_err(|why| format!("OFFLOAD_DEVICE: {why}"))?
    {
        Device::Cpu => host,
        device => device,
    };
    if let Device::Cuda(ordinal) = device {
        set_default_gpu(ordinal);
    }
    let opened = Context::open(device).or_else(|unavailable| {
        if !asked.is_empty() {
            return Err(unavailable);
        }
        if unavailable.has_gpu {
            eprintln!(
                "offload: warning: running on `{host}`, because {unavailable}. OFFLOAD_DEVICE=cpu \
                 silences this warning"
            );
        }
        Context::open(host)
    });
    opened.map_err(|unavailable| {
        let is_for_check = is_checked() && (asked.is_empty() || device == host);
        let variable = if is_for_check { "OFFLOAD_CHECK" } else { "OFFLOAD_DEVICE" };
        format!("{variable}: {unavailable}")
    })
}

/// The device that this thread's loops run on.
///
/// That is the one given to [`with_device`], or else the one that `OFFLOAD_DEVICE` names, or else
/// the first GPU, or else [`Device::Cpu`]. If there is a GPU that cannot be used, a warning says why.
///
/// ```
/// println!("running on {}", offload::device());
/// ```
///
/// # Panics
///
/// If `OFFLOAD_DEVICE` names a device that is unknown or missing.
pub fn device() -> Device {
    Context::current().device
}

/// As [`device`], but a device that is unknown or missing is an error, which says what to do.
///
/// ```
/// match offload::try_device() {
///     Ok(device) => println!("running on {device}"),
///     Err(reason) => eprintln!("error: {reason}"),
/// }
/// ```
pub fn try_device() -> Result<Device, String> {
    Ok(CHOSEN.get().map_or_else(default_context, Ok)?.device)
}

/// Runs `run` with `device` as this thread's device.
///
/// A loop whose arrays are present on another device still runs there.
///
/// ```
/// use offload::{Device, device, with_device};
///
/// assert_eq!(with_device(Device::Serial, device), Device::Serial);
/// ```
///
/// # Panics
///
/// If the device is missing. The message says what to install.
pub fn with_device<R>(device: Device, run: impl FnOnce() -> R) -> R {
    with_context(Context::of(device), run)
}

pub(crate) fn with_context<R>(context: &'static Context, run: impl FnOnce() -> R) -> R {
    struct Restore(Option<&'static Context>);

    impl Drop for Restore {
        fn drop(&mut self) {
            CHOSEN.set(self.0);
        }
    }

    let _restore = Restore(CHOSEN.replace(Some(context)));
    run()
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::panic::catch_unwind;

    #[test]
    fn names_parse_as_people_type_them() {
        assert_eq!("CUDA ".parse(), Ok(Device::Cuda(0)));
        assert_eq!(" cuda: 3".parse(), Ok(Device::Cuda(3)));
        assert_eq!("Serial\n".parse(), Ok(Device::Serial));
        for wrong in ["gpu", "cuda:", "cuda:-1", "cpu:0"] {
            assert!(wrong.parse::<Device>().unwrap_err().contains("`emulated`"));
        }
    }

    #[test]
    fn ranks_take_the_gpus_in_turn_unless_one_is_named() {
        let of_rank_5 = |asked, gpus| default_device(asked, 5, || gpus).unwrap();
        assert_eq!([of_rank_5("", 4), of_rank_5("CUDA", 8)], [Device::Cuda(1), Device::Cuda(5)]);
        assert_eq!([of_rank_5("cuda:0", 4), of_rank_5("", 0)], [Device::Cuda(0); 2]);
        assert_eq!(of_rank_5("cpu", 4), Device::Cpu);
    }

    #[test]
    fn the_device_is_restored_after_a_panic() {
        with_device(Device::Serial, || {
            assert!(catch_unwind(|| with_device(Device::Cpu, || panic!("inside"))).is_err());
            assert_eq!(device(), Device::Serial);
        });
    }

    #[test]
    fn a_missing_device_is_named() {
        let payload = catch_unwind(|| with_device(Device::Cuda(1000), || ())).unwrap_err();
        assert!(payload.downcast_ref::<String>().unwrap().contains("cuda:1000"));
    }
}
