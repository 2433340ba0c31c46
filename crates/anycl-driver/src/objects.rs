//! The shared objects that are loaded in this process, as the dynamic linker lists them.

use std::ffi::OsString;
use std::ops::Range;
use std::path::PathBuf;

/// The program, or one of its libraries.
#[derive(Clone, Debug, Default)]
pub struct LoadedObject {
    /// The path by which it was loaded. It is empty for the program.
    pub path: PathBuf,
    /// The addresses that it occupies.
    pub span: Range<usize>,
    /// `DT_NEEDED`: the names of the libraries that it is linked to.
    pub needed: Vec<PathBuf>,
    /// `DT_RPATH`: folders that are searched before `LD_LIBRARY_PATH`.
    pub rpath: OsString,
    /// `DT_RUNPATH`: folders that are searched after it.
    pub runpath: OsString,
}

/// The objects in the order in which they were loaded, so the program is first.
#[cfg(any(target_os = "linux", target_os = "android"))]
pub fn loaded_objects() -> Vec<LoadedObject> {
    use std::ffi::{c_int, c_void};

    unsafe extern "C" fn add(info: *mut libc::dl_phdr_info, _: usize, list: *mut c_void) -> c_int {
        // SAFETY: the linker passes the record of a loaded object, and the list that it was given.
        unsafe { (*list.cast::<Vec<LoadedObject>>()).push(describe(&*info)) };
        0
    }
    let mut list: Vec<LoadedObject> = Vec::new();
    without_fork(|| {
        // SAFETY: `add` takes this list.
        unsafe { libc::dl_iterate_phdr(Some(add), (&raw mut list).cast()) };
    });
    list
}

/// Makes other threads' calls of `fork` wait. The linker holds a lock while it lists objects, and in
/// a child that was forked meanwhile, that lock would never be released.
#[cfg(any(target_os = "linux", target_os = "android"))]
fn without_fork(work: impl FnOnce()) {
    use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

    static REGISTERED: AtomicBool = AtomicBool::new(false);
    static BUSY: AtomicBool = AtomicBool::new(false);
    extern "C" fn lock() {
        while BUSY.swap(true, SeqCst) {
            std::thread::yield_now();
        }
    }
    extern "C" fn unlock() {
        BUSY.store(false, SeqCst);
    }
    if !REGISTERED.swap(true, SeqCst) {
        // SAFETY: the handlers use only the flag.
        unsafe { libc::pthread_atfork(Some(lock), Some(unlock), Some(unlock)) };
    }
    lock();
    work();
    unlock();
}

/// Objects are listed only on Linux and Android.
#[cfg(not(any(target_os = "linux", target_os = "android")))]
pub fn loaded_objects() -> Vec<LoadedObject> {
    Vec::new()
}

/// # Safety
/// `info` must come from `dl_iterate_phdr`, whose callback must still be running.
#[cfg(any(target_os = "linux", target_os = "android"))]
unsafe fn describe(info: &libc::dl_phdr_info) -> LoadedObject {
    use std::ffi::{CStr, OsStr, c_char};
    use std::os::unix::ffi::OsStrExt;

    const DT_NEEDED: usize = 1;
    const DT_STRTAB: usize = 5;
    const DT_RPATH: usize = 15;
    const DT_RUNPATH: usize = 29;

    // SAFETY: this is given only the object's name, and places in its string table.
    let text = |start| OsStr::from_bytes(unsafe { CStr::from_ptr(start) }.to_bytes()).to_owned();
    let base = info.dlpi_addr as usize;
    // SAFETY: the object has that many program headers.
    let headers = unsafe { std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()) };
    let segments = |kind| {
        let headers = headers.iter().filter(move |header| header.p_type == kind);
        headers.map(|header| {
            let start = base.wrapping_add(header.p_vaddr as usize);
            start..start + header.p_memsz as usize
        })
    };
    // Segments are listed by rising address.
    let span = segments(libc::PT_LOAD).reduce(|first, last| first.start..last.end);
    let span = span.unwrap_or_default();

    let entries = segments(libc::PT_DYNAMIC).flat_map(|at| at.step_by(size_of::<[usize; 2]>()));
    // SAFETY: the dynamic section is mapped, and holds pairs of a tag and a value.
    let entries = entries.map(|at| unsafe { *(at as *const [usize; 2]) });
    let entries: Vec<_> = entries.take_while(|&[tag, _]| tag != 0).collect();
    let values = |tag| (entries.iter().filter(move |entry| entry[0] == tag)).map(|entry| entry[1]);
    // Some linkers have added the base address to this entry, and some have not.
    let table = (values(DT_STRTAB).flat_map(|table| [table, base.wrapping_add(table)]))
        .find(|table| span.contains(table));
    let texts = |tag| values(tag).filter_map(|at| Some(text((table? + at) as *const c_char)));
    let name = (!info.dlpi_name.is_null()).then(|| text(info.dlpi_name));
    LoadedObject {
        path: name.unwrap_or_default().into(),
        needed: texts(DT_NEEDED).map(PathBuf::from).collect(),
        rpath: texts(DT_RPATH).next().unwrap_or_default(),
        runpath: texts(DT_RUNPATH).next().unwrap_or_default(),
        span,
    }
}
