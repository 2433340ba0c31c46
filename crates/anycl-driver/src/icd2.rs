//! Drivers with version 2.0 of `cl_khr_icd`, whose dispatch is managed by the loader.
//!
//! Such a driver gives its functions by name, and its own dispatch table may hold only a tag. A
//! loader builds a table and hands it to the platform as "dispatch data". Every new object copies
//! that pointer into its second word, and the loader calls through it. An object that is made
//! before the platform has any dispatch data would crash the first loader that meets it, so anycl
//! supplies a table where no loader has. A loader that starts later replaces it for new objects.

use std::ffi::{CStr, CString, c_char, c_void};
use std::mem::transmute;
use std::ptr::{NonNull, null_mut};

use crate::{Api, Failure, Function, PlatformId, Source, Status};

type GetAddress = unsafe extern "system" fn(PlatformId, *const c_char) -> *mut c_void;
type SetData = unsafe extern "system" fn(PlatformId, *mut c_void) -> Status;

const GET_ADDRESS: &CStr = c"clIcdGetFunctionAddressForPlatformKHR";

/// Only a driver of this kind has this function.
pub(crate) const SET_DATA: &CStr = c"clIcdSetPlatformDispatchDataKHR";

/// `CL_ICD2_TAG_KHR`, which stands in the first slot of the driver's own table.
const TAG: usize = match usize::BITS {
    32 => 0x434C_3331,
    _ => 0x4F50_454E_434C_3331_u64 as usize,
};

/// The slots of OpenCL 3.1.
const SLOTS: usize = 150;

/// The extension functions in a dispatch table, as runs that start at these slots.
const EXTENSION_SLOTS: [(usize, &str); 4] = [
    (
        74,
        "clGetGLContextInfoKHR clGetDeviceIDsFromD3D10KHR clCreateFromD3D10BufferKHR \
         clCreateFromD3D10Texture2DKHR clCreateFromD3D10Texture3DKHR \
         clEnqueueAcquireD3D10ObjectsKHR clEnqueueReleaseD3D10ObjectsKHR",
    ),
    (
        89,
        "clCreateSubDevicesEXT clRetainDeviceEXT clReleaseDeviceEXT clCreateEventFromGLsyncKHR",
    ),
    (
        109,
        "clGetDeviceIDsFromD3D11KHR clCreateFromD3D11BufferKHR clCreateFromD3D11Texture2DKHR \
         clCreateFromD3D11Texture3DKHR clCreateFromDX9MediaSurfaceKHR \
         clEnqueueAcquireD3D11ObjectsKHR clEnqueueReleaseD3D11ObjectsKHR \
         clGetDeviceIDsFromDX9MediaAdapterKHR clEnqueueAcquireDX9MediaSurfacesKHR \
         clEnqueueReleaseDX9MediaSurfacesKHR clCreateFromEGLImageKHR \
         clEnqueueAcquireEGLObjectsKHR clEnqueueReleaseEGLObjectsKHR clCreateEventFromEGLSyncKHR",
    ),
    (136, "clGetKernelSubGroupInfoKHR"),
];

/// Each slot of a dispatch table, with its function's name.
fn slots() -> impl Iterator<Item = (usize, &'static str)> {
    let core = Function::ALL.iter().filter_map(|it| match it.source() {
        Source::Slot(slot) => Some((slot, it.name())),
        Source::Extension(_) => None,
    });
    let runs = EXTENSION_SLOTS.into_iter();
    core.chain(runs.flat_map(|(first, names)| (first..).zip(names.split(' '))))
}

/// The dispatch table of a platform of this kind, with null for each function that it lacks, or
/// `None` for an older ICD. The platform has dispatch data afterwards.
///
/// # Safety
/// `platform` must be an ICD's, with a dispatch table. `lookup` must be that ICD's
/// `clGetExtensionFunctionAddress`.
pub(crate) unsafe fn open(
    platform: PlatformId,
    lookup: impl Fn(&CStr) -> Option<NonNull<c_void>>,
) -> Result<Option<[*mut c_void; SLOTS]>, Failure> {
    let words = platform.0.cast::<*const usize>();
    // SAFETY: the caller's promise.
    if unsafe { words.read().read() } != TAG {
        return Ok(None);
    }
    let find = |name: &CStr| {
        lookup(name).ok_or_else(|| Failure::MissingFunction(name.to_string_lossy().into()))
    };
    // SAFETY: the functions with these names have these signatures.
    let (get_address, set_data) = unsafe {
        (
            transmute::<NonNull<c_void>, GetAddress>(find(GET_ADDRESS)?),
            transmute::<NonNull<c_void>, SetData>(find(SET_DATA)?),
        )
    };
    let (mut own, mut for_loaders) = ([null_mut(); SLOTS], [null_mut(); SLOTS]);
    for (slot, name) in slots() {
        let c_name = CString::new(name).expect("no function's name holds a NUL");
        // SAFETY: the platform is this driver's, and the name is a C string.
        own[slot] = unsafe { get_address(platform, c_name.as_ptr()) };
        // Loaders call through a slot without checking it.
        for_loaders[slot] = match Function::ALL.iter().find(|it| it.name() == name) {
            Some(&function) if own[slot].is_null() => Api::absent_address(function),
            _ => own[slot],
        };
    }
    // SAFETY: a tagged handle has a second word. The table is never freed, as objects keep it.
    unsafe {
        if words.add(1).read().is_null() {
            let data = Box::into_raw(Box::new(for_loaders));
            (set_data(platform, data.cast()).check()).map_err(Failure::Platforms)?;
        }
    }
    Ok(Some(own))
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_slot_has_one_name() {
        let mut slots: Vec<_> = super::slots().map(|(slot, _)| slot).collect();
        slots.sort_unstable();
        assert_eq!(slots, Vec::from_iter(0..super::SLOTS));
    }
}
