//! Tells which of several drivers made a handle. Drivers are known here by their index.
//!
//! The first word of an ICD's handle points to its dispatch table. Any other library's handle need
//! not be an address, so those that no table identifies are remembered as they are made.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{PoisonError, RwLock};

use anycl_driver::types::c_void;
use anycl_driver::{Entry, Platform};
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Owners {
    /// Each driver's dispatch table, if it has one that tells its handles from a non-ICD's.
    tables: Vec<Option<usize>>,
    /// Whether each driver is an ICD.
    is_icd: Vec<bool>,
    /// The first driver that is no ICD. It owns what is neither identified nor remembered.
    opaque: Option<usize>,
    /// The owner of a handle, and the handle's first word if that is an ICD.
    noted: RwLock<FxHashMap<usize, (usize, Option<usize>)>>,
    /// Whether the program can make objects that the drop-in never sees being made.
    vendor_calls: AtomicBool,
}

impl Owners {
    pub fn new(platforms: &[Platform]) -> Self {
        let is_icd: Vec<bool> = platforms.iter().map(|it| it.entry == Entry::Icd).collect();
        // A library that wraps an ICD may hand out that ICD's own objects.
        let wrappers =
            (platforms.iter()).filter(|it| it.entry != Entry::Icd && is_icd.contains(&true));
        let devices = wrappers.flat_map(|it| it.devices.iter().flatten());
        let wrapped: Vec<usize> = devices.filter_map(|device| peek(device.0)).collect();
        let table = |platform: &Platform| {
            // SAFETY: the handle is an ICD's.
            let table =
                (platform.entry == Entry::Icd).then(|| unsafe { first_word(platform.id.0) });
            table.filter(|table| !wrapped.contains(table))
        };
        Self {
            tables: platforms.iter().map(table).collect(),
            opaque: is_icd.iter().position(|is_icd| !is_icd),
            is_icd,
            ..Self::default()
        }
    }

    /// Notes that the program has been given one of a vendor's own functions.
    pub fn expect_unseen_objects(&self) {
        (self.vendor_calls).store(self.is_icd.contains(&true), Ordering::Release);
    }

    /// # Safety
    /// `handle` must be live.
    #[inline]
    pub unsafe fn find(&self, handle: *mut c_void) -> usize {
        let word = match self.opaque {
            // SAFETY: every driver is an ICD.
            None => Some(unsafe { first_word(handle) }),
            Some(_) if self.vendor_calls.load(Ordering::Acquire) => peek(handle),
            Some(_) => None,
        };
        let has_table = |&index: &usize| word.is_some() && self.tables[index] == word;
        let mut by_table = (0..self.tables.len()).filter(has_table);
        let first = by_table.next();
        if let (Some(only), None) = (first, by_table.next()) {
            return only;
        }
        // The address may have gone to another driver's object since it was noted.
        let noted = self.noted.read().unwrap_or_else(PoisonError::into_inner);
        let noted = noted.get(&handle.addr()).filter(|(_, then)| match then {
            Some(_) => word.is_none() || *then == word,
            None => first.is_none(),
        });
        (noted.map(|(owner, _)| *owner).or(first).or(self.opaque)).unwrap_or(0)
    }

    /// Remembers that `owner` made `handle`, where nothing else would tell.
    ///
    /// # Safety
    /// `handle` must be live.
    #[inline]
    pub unsafe fn note(&self, handle: *mut c_void, owner: usize) {
        // SAFETY: the caller's promise, and only an ICD's handle is read.
        unsafe {
            if self.find(handle) != owner || self.opaque.is_some() && self.is_icd[owner] {
                let word = self.is_icd[owner].then(|| first_word(handle));
                let mut noted = self.noted.write().unwrap_or_else(PoisonError::into_inner);
                noted.insert(handle.addr(), (owner, word));
            }
        }
    }
}

/// # Safety
/// `handle` must be a live one of an ICD's.
#[inline]
unsafe fn first_word(handle: *mut c_void) -> usize {
    // SAFETY: `cl_khr_icd` makes the first word of a handle point to its dispatch table.
    unsafe { handle.cast::<usize>().read() }
}

/// The word at `handle`, if that is an address. The kernel reads it, so a bad one does no harm.
#[cold]
fn peek(handle: *mut c_void) -> Option<usize> {
    use std::io::{Read, Seek, SeekFrom};

    let mut memory = std::fs::File::open("/proc/self/mem").ok()?;
    memory.seek(SeekFrom::Start(handle.addr() as u64)).ok()?;
    let mut word = [0; size_of::<usize>()];
    memory.read_exact(&mut word).ok()?;
    Some(usize::from_ne_bytes(word))
}
