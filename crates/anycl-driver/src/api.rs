//! One platform's function table.

use std::ptr::{NonNull, null_mut};

use crate::types::*;
use crate::{Fallback, Function, Object, Source, Version, info, sys};

macro_rules! api {
    ($(
        $source:literal $since:ident $fallback:ident $(($via:ident))?
        $name:ident($($arg:ident: $type:ty),* $(; $status:ident)?) -> $result:ty
        $(, $global:ident)?;
    )*) => {
        /// One platform's OpenCL functions.
        ///
        /// Each must be called as the OpenCL specification says, with this platform's handles.
        /// One that the driver lacks, or is too old for, fails with `CL_INVALID_OPERATION`.
        /// [`support`](Self::support) tells which, and [`shim`](crate::shim) has stand-ins.
        #[allow(non_snake_case)]
        #[derive(Clone, Debug)]
        pub struct Api {
            $(
                #[doc = concat!("The driver's `", stringify!($name), "`.")]
                pub $name: unsafe extern "system" fn(
                    $($arg: $type,)* $($status: *mut Status)?
                ) -> $result,
            )*
            loaded: [bool; Function::COUNT],
            version: Version,
        }

        /// What stands in the table for a function that is not loaded.
        #[allow(non_snake_case)]
        mod absent {
            use crate::types::*;
            $(pub unsafe extern "system" fn $name(
                $(_: $type,)* $($status: *mut Status)?
            ) -> $result {
                $(if !$status.is_null() {
                    // SAFETY: callers pass null or a place for the status.
                    unsafe { $status.write(Status::INVALID_OPERATION) };
                })?
                Returned::failure(Status::INVALID_OPERATION)
            })*
        }

        impl Api {
            const EMPTY: Self = Self {
                $($name: absent::$name,)*
                loaded: [false; Function::COUNT],
                version: Version::V1_0,
            };

            /// The address of a stand-in for `function` that only fails.
            pub(crate) fn absent_address(function: Function) -> *mut c_void {
                match function {
                    $(Function::$name => absent::$name as *mut c_void,)*
                }
            }

            /// # Safety
            /// `address` must be that of `function`, and stay valid for the rest of the process.
            unsafe fn set(&mut self, function: Function, address: NonNull<c_void>) {
                self.loaded[function as usize] = true;
                match function {$(
                    Function::$name => {
                        type Pointer = unsafe extern "system" fn(
                            $($type,)* $($status: *mut Status)?
                        ) -> $result;
                        // SAFETY: the caller's promise.
                        self.$name = unsafe {
                            std::mem::transmute::<NonNull<c_void>, Pointer>(address)
                        };
                    }
                )*}
            }
        }
    };
}

crate::opencl_functions!(api);

impl Api {
    /// Fills a table with the functions of OpenCL 1.0 from `resolve`, which gets each one's name
    /// and its slot in an ICD dispatch table. The error is the name of the first that is missing
    /// and that anycl cannot do without. [`for_platform`](Self::for_platform) adds the rest.
    ///
    /// # Safety
    /// An address from `resolve` must be that of the named OpenCL function, and stay valid for the
    /// rest of the process.
    pub(crate) unsafe fn load(
        resolve: impl FnMut(&str, usize) -> Option<NonNull<c_void>>,
    ) -> Result<Self, &'static str> {
        // SAFETY: the caller's promise.
        let api = unsafe { Self::with_version(Version::V1_0, resolve) };
        let needed = |function: &&Function| function.fallback() == Fallback::Needed;
        let mut needed = Function::ALL.iter().filter(needed);
        match needed.find(|&&function| !api.has(function)) {
            Some(missing) => Err(missing.name()),
            None => Ok(api),
        }
    }

    /// Fills a table with the functions of `version`, and asks `resolve` for no others.
    ///
    /// # Safety
    /// `resolve` gets a function's name and its slot in an ICD dispatch table. An address from it
    /// must be that of the function, and stay valid for the rest of the process.
    pub unsafe fn with_version(
        version: Version,
        mut resolve: impl FnMut(&str, usize) -> Option<NonNull<c_void>>,
    ) -> Self {
        let mut api = Self {
            version,
            ..Self::EMPTY
        };
        for &function in Function::ALL {
            let address = match function.source() {
                Source::Slot(slot) if function.since() <= version => resolve(function.name(), slot),
                _ => None,
            };
            if let Some(address) = address {
                // SAFETY: the caller's promise.
                unsafe { api.set(function, address) };
            }
        }
        api
    }

    /// The table for one of this library's platforms, as far as its version, its devices' versions
    /// and their extensions reach. That a name resolves proves nothing: a loader exports every
    /// name, and an old ICD's dispatch table ends early.
    ///
    /// # Safety
    /// `platform` must be this library's, and `resolve` as for [`load`](Self::load).
    pub(crate) unsafe fn for_platform(
        &self,
        platform: PlatformId,
        resolve: impl FnMut(&str, usize) -> Option<NonNull<c_void>>,
    ) -> Self {
        let devices = info::handles(DeviceId::NULL, Status::DEVICE_NOT_FOUND, |n, ids, count| {
            // SAFETY: the platform is this library's, and `handles` gives room for `n` handles.
            unsafe { (self.clGetDeviceIDs)(platform, sys::CL_DEVICE_TYPE_ALL, n, ids, count) }
        });
        let devices = devices.unwrap_or_default();
        // SAFETY: a platform and its devices last as long as their library.
        let (own, devices) = unsafe {
            let devices = devices.iter().map(|&id| Object::new(self, id));
            (Object::new(self, platform), devices.collect::<Vec<_>>())
        };
        let own_version = Version::reported(own.text(sys::CL_PLATFORM_VERSION));
        let versions: Vec<_> = (devices.iter())
            .map(|device| Version::reported(device.text(sys::CL_DEVICE_VERSION)).min(own_version))
            .collect();
        let newest = versions.iter().copied().max().unwrap_or(own_version);
        // SAFETY: the caller's promise.
        let mut api = unsafe { Self::with_version(newest, resolve) };
        api.version = versions.iter().copied().min().unwrap_or(own_version);

        let lists: Vec<String> = (devices.iter())
            .map(|device| device.text(sys::CL_DEVICE_EXTENSIONS))
            .chain([own.text(sys::CL_PLATFORM_EXTENSIONS)])
            .flatten()
            .collect();
        let listed = || lists.iter().flat_map(|list| list.split_whitespace());
        for &function in Function::ALL {
            let Source::Extension(extension) = function.source() else {
                continue;
            };
            if listed().any(|name| name == extension) {
                let name = format!("{}\0", function.name());
                // SAFETY: the name ends in NUL, and the driver answers with that function or null.
                unsafe {
                    let address = api.extension_address(platform, name.as_ptr().cast());
                    if let Some(address) = NonNull::new(address) {
                        api.set(function, address);
                    }
                }
            }
        }
        api
    }

    /// `clGetExtensionFunctionAddressForPlatform`, on any version.
    ///
    /// # Safety
    /// `platform` must be this table's, and `name` null or a C string.
    pub unsafe fn extension_address(
        &self,
        platform: PlatformId,
        name: *const c_char,
    ) -> *mut c_void {
        if name.is_null() {
            return null_mut();
        }
        // SAFETY: the caller's promise.
        unsafe {
            match self.has(Function::clGetExtensionFunctionAddressForPlatform) {
                true => (self.clGetExtensionFunctionAddressForPlatform)(platform, name),
                false => (self.clGetExtensionFunctionAddress)(name),
            }
        }
    }

    /// The newest version that the platform and every one of its devices have.
    #[inline]
    pub fn version(&self) -> Version {
        self.version
    }

    /// Whether the table holds the driver's own `function`, which suits at least one device.
    #[inline]
    pub fn has(&self, function: Function) -> bool {
        self.loaded[function as usize]
    }
}
