//! Devices and engines.

use std::ffi::c_char;
use std::sync::LazyLock;

use anycl::{DeviceInfo, DeviceKind, Engine};

use crate::common;
use crate::pointers::{Storage, create, free, lend, one, path, place, text};
use crate::status::{anycl_status, edge};

/// The kind of a device.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum anycl_device_kind {
    ANYCL_DEVICE_OTHER = 0,
    ANYCL_DEVICE_GPU = 1,
    ANYCL_DEVICE_ACCELERATOR = 2,
    /// The host's processor, through an OpenCL driver.
    ANYCL_DEVICE_CPU = 3,
    /// The host's threads, with no driver.
    ANYCL_DEVICE_NATIVE = 4,
}

/// A device that an engine can run on.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct anycl_device {
    /// What to give to `anycl_engine_open` for this device.
    selector: *const c_char,
    name: *const c_char,
    /// It is empty for native threads.
    vendor: *const c_char,
    kind: anycl_device_kind,
    /// Its compute units, or the host's threads.
    compute_units: u32,
    /// Its memory in bytes, or 0 for native threads.
    memory: u64,
}

// SAFETY: its strings are never written.
unsafe impl Send for anycl_device {}
// SAFETY: the same.
unsafe impl Sync for anycl_device {}

fn describe(device: DeviceInfo<'_>, storage: &mut Storage) -> anycl_device {
    use anycl_device_kind::*;
    anycl_device {
        selector: storage.text(&common::selector(device)),
        name: storage.text(device.name()),
        vendor: storage.text(device.vendor().unwrap_or_default()),
        kind: match device.kind() {
            DeviceKind::Gpu => ANYCL_DEVICE_GPU,
            DeviceKind::Accelerator => ANYCL_DEVICE_ACCELERATOR,
            DeviceKind::Cpu => ANYCL_DEVICE_CPU,
            DeviceKind::Native => ANYCL_DEVICE_NATIVE,
            _ => ANYCL_DEVICE_OTHER,
        },
        compute_units: device.compute_units() as u32,
        memory: device.memory().unwrap_or(0),
    }
}

/// A device and its queue.
pub struct anycl_engine {
    pub engine: Engine,
    device: anycl_device,
    notes: Vec<*const c_char>,
    _storage: Storage,
}

/// Lists every OpenCL device, and then native threads. The list lasts as long as the program.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anycl_devices(
    result: *mut *const anycl_device,
    count: *mut usize,
) -> anycl_status {
    static DEVICES: LazyLock<(Vec<anycl_device>, Storage)> = LazyLock::new(|| {
        let (devices, mut storage) = (anycl::devices().into_iter(), Storage::default());
        (
            devices
                .map(|device| describe(device, &mut storage))
                .collect(),
            storage,
        )
    });
    // SAFETY: the pointers are as the header asks.
    edge(|| unsafe { lend(&DEVICES.0, result, count) })
}

/// Opens the best device that fits. Each string may be null or empty, for its default.
///
/// `device` is "gpu", "cpu", "accelerator", "native", a selector, part of a name, or a comma list of
/// those in order of preference. Compiled kernels are kept in `cache_dir`, and tuning results are
/// read from `data_dir`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anycl_engine_open(
    device: *const c_char,
    cache_dir: *const c_char,
    data_dir: *const c_char,
    result: *mut *mut anycl_engine,
) -> anycl_status {
    // SAFETY: the pointers are as the header asks.
    edge(|| unsafe {
        create(result, || {
            let engine = common::open(text(device)?, path(cache_dir)?, path(data_dir)?)?;
            let mut storage = Storage::default();
            Ok(anycl_engine {
                device: describe(engine.device(), &mut storage),
                notes: engine
                    .notes()
                    .iter()
                    .map(|note| storage.text(note))
                    .collect(),
                engine,
                _storage: storage,
            })
        })
    })
}

/// Describes the engine's device. The strings last as long as `engine`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anycl_engine_device(
    engine: *const anycl_engine,
    result: *mut anycl_device,
) -> anycl_status {
    // SAFETY: the pointers are as the header asks.
    edge(|| unsafe {
        place(result, "result")?.write(one(engine, "engine")?.device);
        Ok(())
    })
}

/// Lists what a user should know about the opening, such as why a better device was passed over. The
/// list lasts as long as `engine`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anycl_engine_notes(
    engine: *const anycl_engine,
    result: *mut *const *const c_char,
    count: *mut usize,
) -> anycl_status {
    // SAFETY: the pointers are as the header asks.
    edge(|| unsafe { lend(&one(engine, "engine")?.notes, result, count) })
}

/// Waits for everything that is queued.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anycl_engine_finish(engine: *const anycl_engine) -> anycl_status {
    // SAFETY: the pointer is as the header asks.
    edge(|| unsafe { one(engine, "engine") }?.engine.finish())
}

/// Frees an engine. Its tensors and models stay usable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anycl_engine_free(engine: *mut anycl_engine) {
    // SAFETY: the pointer is as the header asks.
    unsafe { free(engine) }
}
