//! Numbers platforms as the process's own OpenCL loader does.

use std::cmp::Reverse;

use crate::{Drivers, Object, Platform, PlatformId, sys};

impl Drivers {
    /// The platforms as a program counts them: first those that its loader lists, in that order, and
    /// then the rest, with the best first.
    pub(crate) fn in_loader_order(&self, listed: &[PlatformId]) -> Vec<Platform> {
        let place = |platform: &Platform| listed.iter().position(|&id| id == platform.id);
        let has_device = |platform: &Platform| platform.devices.iter().flatten().next().is_some();
        // Many programs take the first platform, so a loader with no device at all is not heeded.
        let heeded = (self.platforms.iter()).any(|it| place(it).is_some() && has_device(it));
        let mut platforms = self.platforms.clone();
        platforms.sort_by_cached_key(|platform| {
            let place = place(platform).filter(|_| heeded);
            (place.unwrap_or(usize::MAX), Reverse(rank(platform)))
        });
        platforms
    }
}

/// The platform's GPUs, its CPUs and all its devices, by which ocl-icd sorts.
fn rank(platform: &Platform) -> [usize; 3] {
    let kinds = platform.devices.iter().flatten().map(|&id| {
        // SAFETY: the device is this platform's.
        let device = unsafe { Object::new(&platform.api, id) };
        device.scalar::<u64>(sys::CL_DEVICE_TYPE).unwrap_or(0)
    });
    let kinds: Vec<u64> = kinds.collect();
    let count = |wanted| kinds.iter().filter(|&kind| kind & wanted != 0).count();
    [sys::CL_DEVICE_TYPE_GPU, sys::CL_DEVICE_TYPE_CPU, u64::MAX].map(count)
}
