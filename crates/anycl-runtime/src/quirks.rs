//! How drivers misbehave, kept apart from what their devices can do.

use std::cell::Cell;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::Profile;

const NVIDIA: u32 = 0x10de;
/// How the platforms' names begin, of the drivers that are known to have compilers of their own.
const PLATFORMS: [&str; 10] = [
    "AMD", "ARM", "Apple", "Clover", "Intel", "NVIDIA", "Oclgrind", "PowerVR", "QUALCOMM",
    "rusticl",
];

/// Known faults of a device's driver.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Quirks {
    /// NVIDIA's driver reports 256 for `CL_KERNEL_WORK_GROUP_SIZE` whatever the kernel allows,
    /// so only a launch shows whether a larger work-group fits.
    pub understates_work_group: bool,
    /// Mesa's llvmpipe silently ends a work-item's loops after this many rounds in all.
    pub loop_limit: Option<u32>,
    /// llvmpipe also ignores conditions that nest deeper than this, or crashes.
    pub nesting_limit: Option<u32>,
    /// It also takes `x * 0.0` and `0.0 / x` for 0, and `x + 0.0` for `x`, whatever `x` is.
    pub folds_float_zeros: bool,
    /// Oclgrind gives wrong results for the integers of odd widths that its optimiser makes.
    pub misreads_optimised_code: bool,
    /// PoCL 3.1 now and then crashes when threads build or first launch kernels at once. Release 7
    /// does not, and Oclgrind does. A driver that is not recognised may be PoCL under another name.
    pub races_in_first_calls: bool,
    /// PoCL's compiler leaves `floor`, `rint`, `exp` and others undefined for a constant that no
    /// `int` holds, NaN included, and takes a constant -0 for 0 in a minimum or maximum.
    pub misfolds_extreme_floats: bool,
    /// PoCL compiles every kernel of a program once more to give its binary. It has a cache of
    /// its own.
    pub slow_binaries: bool,
    /// PoCL makes a binary by walking the program's folder in its own cache, and crashes if a
    /// temporary file there vanishes because another process is compiling the same program. The
    /// same is assumed of a driver that is not recognised.
    pub races_for_binaries: bool,
    /// Mesa's Clover sends its compiler's statistics to the context's callback, so a report there
    /// does not mean that work was lost.
    pub reports_diagnostics: bool,
    /// Mesa's Clover on LLVM 15 aborts the process when it compiles `vload` or `vstore`.
    pub aborts_on_vload: bool,
    /// It does the same for an atomic function.
    pub aborts_on_atomics: bool,
    /// In rusticl 22.3, `clFinish` returns at once if every command has already been flushed.
    pub forgets_flushed_commands: bool,
    /// It also keeps a buffer alive for as long as it is a kernel's argument.
    pub retains_arguments: bool,
    /// Where a widened integer meets a constant, Mesa 22.3 goes back to the narrow type, wrongly:
    /// `(long)an_int > 1` is always true. In rusticl, `c ? (float)a_short : 1.0f` also gives 15360
    /// for 1, and a `char` there crashes it.
    pub misreads_widened_integers: bool,
    /// NVIDIA's driver and PoCL spend time on each argument of each launch.
    pub slow_arguments: bool,
    /// NVIDIA's driver also spends microseconds on each event. A launch needs none there, because one
    /// that is ended makes every later wait on its context fail.
    pub slow_events: bool,
}

impl Quirks {
    /// The faults of the driver that gave this profile.
    pub fn of(profile: &Profile) -> Self {
        // Mesa and PoCL drive NVIDIA's hardware too, without its driver's faults.
        let nvidia = profile.vendor_id == NVIDIA && profile.platform_name.contains("NVIDIA");
        let pocl = profile.platform_version_text.contains("PoCL");
        let clover = profile.platform_name == "Clover";
        let rusticl = profile.platform_name == "rusticl";
        let oclgrind = profile.platform_name == "Oclgrind";
        let llvmpipe = profile.name.contains("llvmpipe");
        let before_7 = profile.driver_major() < Some(7);
        let recognised = pocl
            || PLATFORMS
                .iter()
                .any(|name| profile.platform_name.starts_with(name));
        Self {
            reports_diagnostics: clover,
            understates_work_group: nvidia,
            slow_arguments: nvidia || pocl,
            slow_events: nvidia && profile.compute_capability.is_some(),
            races_for_binaries: pocl || !recognised,
            slow_binaries: pocl,
            misfolds_extreme_floats: pocl,
            aborts_on_vload: clover,
            aborts_on_atomics: clover,
            forgets_flushed_commands: rusticl,
            retains_arguments: rusticl,
            misreads_widened_integers: rusticl || llvmpipe,
            loop_limit: llvmpipe.then_some(65535),
            nesting_limit: llvmpipe.then_some(80),
            folds_float_zeros: llvmpipe,
            misreads_optimised_code: oclgrind,
            races_in_first_calls: pocl && before_7 || oclgrind || !recognised,
        }
    }

    /// The lock to hold while a kernel is built and first launched, if the driver needs one. There
    /// is one for the whole process, and a thread that holds it may ask again.
    pub fn lock_first_calls(&self) -> Option<FirstCalls> {
        static COMPILER: Mutex<()> = Mutex::new(());
        (self.races_in_first_calls && !HOLDS_COMPILER.replace(true))
            .then(|| FirstCalls(COMPILER.lock().unwrap_or_else(PoisonError::into_inner)))
    }
}

thread_local! {
    static HOLDS_COMPILER: Cell<bool> = const { Cell::new(false) };
}

/// The lock that [`Quirks::lock_first_calls`] gives.
#[derive(Debug)]
pub struct FirstCalls(#[expect(dead_code, reason = "it is only held")] MutexGuard<'static, ()>);

impl Drop for FirstCalls {
    fn drop(&mut self) {
        HOLDS_COMPILER.set(false);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn follow_the_driver_and_not_the_hardware() {
        let on = |platform: &str| {
            let platform_name = platform.to_owned();
            Quirks::of(&Profile {
                vendor_id: NVIDIA,
                platform_name,
                ..Profile::default()
            })
        };
        assert!(on("NVIDIA CUDA").understates_work_group);
        assert!(!on("rusticl").understates_work_group);
    }
}
