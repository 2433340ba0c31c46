//! Reaches the platforms of one library.

use std::ffi::{CStr, CString, c_char, c_void};
use std::mem::transmute;
use std::ptr::NonNull;

use crate::linker::{Loaded, same_object};
use crate::{Api, Failure, PlatformId, Status, icd2, info};

type GetPlatforms = unsafe extern "system" fn(u32, *mut PlatformId, *mut u32) -> Status;
type Lookup = unsafe extern "system" fn(*const c_char) -> *mut c_void;

/// How a library's functions are reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    /// By name, as a loader or a phone's vendor library exports them. Its handles are never
    /// dereferenced.
    Exports,
    /// Through the dispatch table that each of an ICD's platform handles points to.
    Icd,
}

/// The export that marks anycl's own `libOpenCL`, which must never be taken for a driver.
const DROP_IN_MARKER: &str = "anycl_opencl_drop_in";

/// The exports through which a library of any kind is entered.
const WAYS_IN: [&str; 4] = [
    "loadOpenCLPointer",
    "clGetExtensionFunctionAddress",
    "clIcdGetPlatformIDsKHR",
    "clGetPlatformIDs",
];

/// A library that may be a driver.
pub(crate) struct Library {
    loaded: Loaded,
    /// The drop-in's marker, if this library links to `libOpenCL` and got the drop-in for it.
    drop_in: Option<NonNull<c_void>>,
    /// A Pixel wrapper's `loadOpenCLPointer`, which gives its functions in place of exports.
    wrapper: Option<Lookup>,
}

impl Library {
    pub fn new(loaded: Loaded) -> Result<Self, Failure> {
        let mut library = Self {
            drop_in: loaded.export(DROP_IN_MARKER),
            wrapper: None,
            loaded,
        };
        if library.drop_in.is_some() && library.identity().is_none() {
            return Err(Failure::DropIn);
        }
        if let Some(enable) = library.export("enableOpenCL") {
            // SAFETY: that export takes nothing and returns nothing.
            unsafe { transmute::<NonNull<c_void>, unsafe extern "C" fn()>(enable)() };
        }
        library.wrapper = library.export("loadOpenCLPointer").map(|address| {
            // SAFETY: that export has this signature.
            unsafe { transmute::<NonNull<c_void>, Lookup>(address) }
        });
        Ok(library)
    }

    /// An address that is the same under every name of this library.
    pub fn identity(&self) -> Option<NonNull<c_void>> {
        WAYS_IN.iter().find_map(|name| self.export(name))
    }

    /// Whether the library is an ICD.
    pub fn is_icd(&self) -> bool {
        self.icd_entry().is_some()
    }

    /// Whether `handle` points to the dispatch table of one of this ICD's platforms. The driver is
    /// asked only for its platforms, as any loader that opened it has done.
    ///
    /// # Safety
    /// `handle` must point to at least one word.
    pub unsafe fn dispatches(&self, handle: *mut c_void) -> bool {
        // SAFETY: the caller's promise, and an ICD's platforms start with a dispatch table.
        let table = |handle: *mut c_void| unsafe { handle.cast::<usize>().read() };
        // SAFETY: the function is `clIcdGetPlatformIDsKHR`.
        let ids = (self.icd_entry()).and_then(|list| unsafe { platform_ids(list) }.ok());
        (ids.iter().flatten()).any(|id| !id.0.is_null() && table(id.0) == table(handle))
    }

    /// An ICD's `clIcdGetPlatformIDsKHR`.
    fn icd_entry(&self) -> Option<NonNull<c_void>> {
        self.extension(c"clIcdGetPlatformIDsKHR")
            .or_else(|| self.symbol("clIcdGetPlatformIDsKHR"))
    }

    /// Lists the platforms, each with its functions. `preferred` decides only for a library that
    /// offers both ways in.
    pub fn platforms(&self, preferred: Entry) -> Result<(Entry, Vec<(PlatformId, Api)>), Failure> {
        let order = match preferred {
            Entry::Exports
                if !self.borrows_exports() && self.extension(icd2::SET_DATA).is_none() =>
            {
                [Entry::Exports, Entry::Icd]
            }
            _ => [Entry::Icd, Entry::Exports],
        };
        let mut failure = Failure::NotOpenCl;
        for entry in order {
            let platforms = match entry {
                Entry::Exports => self.exported_platforms(),
                Entry::Icd => self.icd_platforms(),
            };
            match platforms {
                Err(Failure::NotOpenCl) => {}
                // Some ICDs export a few functions by name, and the rest only in their table.
                Err(missing @ Failure::MissingFunction(_)) => failure = missing,
                other => return other.map(|platforms| (entry, platforms)),
            }
        }
        Err(failure)
    }

    /// Whether this is an ICD in which OpenCL's names lead to a loader that it links to. That
    /// loader would open every other driver as well.
    fn borrows_exports(&self) -> bool {
        let list = self
            .export("clGetPlatformIDs")
            .filter(|_| self.wrapper.is_none());
        list.is_some_and(|list| {
            let mut ways = WAYS_IN.iter().filter_map(|name| self.export(name));
            ways.any(|way| !same_object(way, list))
        })
    }

    /// An export that is not the drop-in's.
    fn export(&self, name: &str) -> Option<NonNull<c_void>> {
        let address = self.loaded.export(name)?;
        let ours = |marker| same_object(marker, address);
        (!self.drop_in.is_some_and(ours)).then_some(address)
    }

    /// An OpenCL function, by name.
    fn symbol(&self, name: &str) -> Option<NonNull<c_void>> {
        let Some(lookup) = self.wrapper else {
            return self.export(name);
        };
        let name = CString::new(name).ok()?;
        // SAFETY: the wrapper is enabled, and the name is a C string.
        NonNull::new(unsafe { lookup(name.as_ptr()) })
    }

    /// An answer of the library's `clGetExtensionFunctionAddress`.
    fn extension(&self, name: &CStr) -> Option<NonNull<c_void>> {
        let address = self.symbol("clGetExtensionFunctionAddress")?;
        // SAFETY: that export has this signature, and the name is a C string.
        NonNull::new(unsafe { transmute::<NonNull<c_void>, Lookup>(address)(name.as_ptr()) })
    }

    fn exported_platforms(&self) -> Result<Vec<(PlatformId, Api)>, Failure> {
        let list = self.symbol("clGetPlatformIDs").ok_or(Failure::NotOpenCl)?;
        // SAFETY: exports with OpenCL's names are OpenCL's functions, and are never unloaded.
        let api = unsafe { Api::load(|name, _| self.symbol(name)) };
        let api = api.map_err(|name| Failure::MissingFunction(name.into()))?;
        // SAFETY: `list` is `clGetPlatformIDs`.
        let ids = unsafe { platform_ids(list) }?;
        // SAFETY: as for `load`, and the platform is this library's.
        let table = |id| unsafe { api.for_platform(id, |name, _| self.symbol(name)) };
        Ok(ids.into_iter().map(|id| (id, table(id))).collect())
    }

    fn icd_platforms(&self) -> Result<Vec<(PlatformId, Api)>, Failure> {
        let list = self.icd_entry().ok_or(Failure::NotOpenCl)?;
        // SAFETY: `list` is `clIcdGetPlatformIDsKHR`.
        let ids = unsafe { platform_ids(list) }?;
        ids.into_iter()
            // SAFETY: the handle came from that function.
            .map(|id| Ok((id, unsafe { dispatch_table(self, id) }?)))
            .collect()
    }
}

/// # Safety
/// `function` must be `clGetPlatformIDs` or `clIcdGetPlatformIDsKHR`.
unsafe fn platform_ids(function: NonNull<c_void>) -> Result<Vec<PlatformId>, Failure> {
    // SAFETY: both functions have this signature.
    let function = unsafe { transmute::<NonNull<c_void>, GetPlatforms>(function) };
    let ids = info::handles(
        PlatformId::NULL,
        Status::PLATFORM_NOT_FOUND_KHR,
        |n, ids, count| {
            // SAFETY: `handles` gives room for `n` handles.
            unsafe { function(n, ids, count) }
        },
    );
    match ids {
        Ok(ids) if ids.is_empty() => Err(Failure::NoPlatform),
        other => other.map_err(Failure::Platforms),
    }
}

/// # Safety
/// `platform` must come from the `clIcdGetPlatformIDsKHR` of `library`.
unsafe fn dispatch_table(library: &Library, platform: PlatformId) -> Result<Api, Failure> {
    // SAFETY: `cl_khr_icd` makes the first word of a handle point to its dispatch table.
    let table = unsafe { platform.0.cast::<*const *mut c_void>().as_ref() };
    let table = *table
        .filter(|table| !table.is_null())
        .ok_or(Failure::NoPlatform)?;
    // SAFETY: `Api` asks only for the slots of the version that the platform reports.
    unsafe {
        let by_name = icd2::open(platform, |name| library.extension(name))?;
        let table = by_name.as_ref().map_or(table, |table| table.as_ptr());
        let resolve = |_: &str, slot| NonNull::new(table.add(slot).read());
        let api = Api::load(resolve).map_err(|name| Failure::MissingFunction(name.into()))?;
        Ok(api.for_platform(platform, resolve))
    }
}
