//! Keeps drivers from changing how the program that hosts them handles signals and floats.

#[cfg(target_os = "linux")]
mod division;
#[cfg(target_os = "linux")]
mod signals;

/// The signal handlers and this thread's floating-point environment, which are put back on drop.
///
/// Drivers and their compilers install handlers of their own. PoCL, for one, takes SIGUSR1 and
/// makes every integer division by zero in the process go on with a wrong value.
pub struct HostState {
    #[cfg(target_os = "linux")]
    _signals: signals::Saved,
    _floats: FloatEnvironment,
}

impl HostState {
    /// Saves the state before a driver is loaded and lists its devices.
    pub fn before_loading() -> Self {
        Self::save(true)
    }

    /// Saves it before a call in which a driver may start threads or a compiler.
    pub fn before_call() -> Self {
        Self::save(false)
    }

    fn save(_loading: bool) -> Self {
        Self {
            #[cfg(target_os = "linux")]
            _signals: signals::Saved::new(_loading),
            _floats: FloatEnvironment::hold(),
        }
    }
}

/// Lets kernels on a CPU device divide an integer by zero, which OpenCL says is no exception.
///
/// PoCL's SIGFPE handler sees to that, and [`HostState`] has removed it. After this call it gets the
/// signals of the driver's own threads, and those of all other threads are handled as before.
pub fn allow_division_by_zero_in_kernels() {
    #[cfg(target_os = "linux")]
    division::install();
}

/// This thread's floating-point traps, modes and flags, which are put back on drop.
///
/// Until then no operation traps, here or in a thread that this one starts.
pub struct FloatEnvironment {
    /// Room for the `fenv_t` of any system. The pointer keeps the value on its thread.
    _saved: ([u128; 16], std::marker::PhantomData<*const ()>),
}

#[cfg(unix)]
unsafe extern "C" {
    fn feholdexcept(saved: *mut std::ffi::c_void) -> std::ffi::c_int;
    fn fesetenv(saved: *const std::ffi::c_void) -> std::ffi::c_int;
}

impl FloatEnvironment {
    /// Saves the environment, and turns the traps off. It does nothing on Windows.
    pub fn hold() -> Self {
        #[cfg_attr(not(unix), allow(unused_mut))]
        let mut held = Self {
            _saved: Default::default(),
        };
        // SAFETY: there is room for an `fenv_t`.
        #[cfg(unix)]
        unsafe {
            feholdexcept(held._saved.0.as_mut_ptr().cast())
        };
        held
    }
}

impl Drop for FloatEnvironment {
    fn drop(&mut self) {
        // SAFETY: `feholdexcept` wrote it.
        #[cfg(unix)]
        unsafe {
            fesetenv(self._saved.0.as_ptr().cast())
        };
    }
}
