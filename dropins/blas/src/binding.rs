//! Remembers, for each export and each library that calls it, which BLAS comes next.
//!
//! A call that finds its answer here takes no lock, so it is quick, and safe after `fork`.

use std::ffi::{CStr, c_int, c_void};
use std::iter::successors;
use std::mem::transmute;
use std::ops::Range;
use std::ptr::{NonNull, null_mut};
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};

use anycl_driver::loaded_objects;

use crate::linker;

/// It changes whenever a library may have been unloaded, and another may get its addresses.
static GENERATION: AtomicUsize = AtomicUsize::new(0);

/// The width of the integers that a function takes.
#[derive(Clone, Copy)]
pub enum Width {
    Bits32,
    #[cfg(target_pointer_width = "64")]
    Bits64,
    /// Libraries of both widths use this name. With no next BLAS, it is 32 bits.
    OfNextBlas,
}

/// What a caller would have called without this library.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Next {
    pub function: Option<NonNull<c_void>>,
    /// Whether the caller passes 64-bit integers.
    pub wide: bool,
}

/// One exported name.
pub struct Symbol {
    name: &'static CStr,
    width: Width,
    /// A list, which only grows at its head.
    bindings: AtomicPtr<Binding>,
}

struct Binding {
    callers: Range<usize>,
    next: Next,
    /// The last [`GENERATION`] in which it was found to hold.
    generation: AtomicUsize,
    older: *mut Binding,
}

impl Symbol {
    /// `name` ends in a NUL.
    pub const fn new(name: &'static str, width: Width) -> Self {
        let Ok(name) = CStr::from_bytes_with_nul(name.as_bytes()) else {
            panic!("a name has one NUL");
        };
        Self {
            name,
            width,
            bindings: AtomicPtr::new(null_mut()),
        }
    }

    /// What comes next for a call that returns to this address.
    pub fn next(&self, caller: usize) -> Next {
        let generation = GENERATION.load(Ordering::Acquire);
        let known = self.bindings().find(|it| {
            it.callers.contains(&caller) && it.generation.load(Ordering::Relaxed) == generation
        });
        known.map_or_else(|| self.bind(caller, generation), |binding| binding.next)
    }

    fn bindings(&self) -> impl Iterator<Item = &Binding> {
        // SAFETY: a binding is complete before it is listed, and is never freed.
        let follow = |binding: *mut Binding| unsafe { binding.as_ref() };
        let newest = follow(self.bindings.load(Ordering::Acquire));
        successors(newest, move |binding| follow(binding.older))
    }

    #[cold]
    fn bind(&self, caller: usize, generation: usize) -> Next {
        let objects = loaded_objects();
        let library = linker::index_of(caller, &objects);
        let function = linker::bound(self.name, library, &objects);
        let wide = match self.width {
            Width::Bits32 => false,
            #[cfg(target_pointer_width = "64")]
            Width::Bits64 => true,
            Width::OfNextBlas => function.is_some_and(linker::has_wide_integers),
        };
        let next = Next { function, wide };
        // Code that was compiled at run time is in no library.
        let callers = library.map_or(caller..caller + 1, |at| objects[at].span.clone());

        if let Some(same) = (self.bindings()).find(|it| it.callers == callers && it.next == next) {
            same.generation.store(generation, Ordering::Relaxed);
            return next;
        }
        let binding = Box::into_raw(Box::new(Binding {
            callers,
            next,
            generation: generation.into(),
            older: null_mut(),
        }));
        let _ = (self.bindings).fetch_update(Ordering::AcqRel, Ordering::Acquire, |older| {
            // SAFETY: no other thread has the binding yet.
            unsafe { (*binding).older = older };
            Some(binding)
        });
        next
    }
}

/// Stands in front of the C library's, only to learn that a caller may be gone. Keeping callers
/// loaded instead would stop programs such as R and Octave from reloading a rebuilt module.
///
/// # Safety
/// As for the C library's.
#[unsafe(no_mangle)]
unsafe extern "C" fn dlclose(handle: *mut c_void) -> c_int {
    GENERATION.fetch_add(1, Ordering::AcqRel);
    // SAFETY: as the caller promises.
    let status = unsafe { next_dlclose(handle) };
    // The library's destructors may have made calls.
    GENERATION.fetch_add(1, Ordering::AcqRel);
    status
}

/// The C library's `dlclose`.
///
/// # Safety
/// As for that function.
pub unsafe fn next_dlclose(handle: *mut c_void) -> c_int {
    type Dlclose = unsafe extern "C" fn(*mut c_void) -> c_int;
    // SAFETY: the function of this name has this signature.
    unsafe {
        let next = libc::dlsym(libc::RTLD_NEXT, c"dlclose".as_ptr());
        transmute::<*mut c_void, Option<Dlclose>>(next).map_or(-1, |next| next(handle))
    }
}
