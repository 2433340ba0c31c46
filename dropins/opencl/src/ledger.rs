//! What the shims remember about drivers' objects.

use std::hash::Hash;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashMap;

/// Locks a mutex whose data stays whole even if a holder panicked.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Records, each kept while the program holds a reference to its object. They are counted here,
/// because drivers differ in what their own counts include.
///
/// A record must go before the driver is told of the release, since its handle may then be reused.
/// No driver may be called from a closure given to [`with`](Self::with): it could call back.
pub struct Ledger<H, T> {
    records: Mutex<FxHashMap<H, (usize, T)>>,
    /// Spares the lock where no shim is in use.
    in_use: AtomicBool,
}

impl<H, T> Default for Ledger<H, T> {
    fn default() -> Self {
        Self {
            records: Mutex::default(),
            in_use: AtomicBool::new(false),
        }
    }
}

impl<H: Hash + Eq, T> Ledger<H, T> {
    #[inline]
    fn open(&self) -> Option<MutexGuard<'_, FxHashMap<H, (usize, T)>>> {
        (self.in_use.load(Ordering::Acquire)).then(|| lock(&self.records))
    }

    /// Starts the record of a new object, with one reference.
    pub fn insert(&self, id: H, record: T) {
        let mut records = lock(&self.records);
        let _stale = records.insert(id, (1, record));
        self.in_use.store(true, Ordering::Release);
        drop(records);
    }

    /// Reads or changes an object's record, if it has one.
    #[inline]
    pub fn with<R>(&self, id: H, action: impl FnOnce(&mut T) -> R) -> Option<R> {
        self.open()?.get_mut(&id).map(|(_, record)| action(record))
    }

    /// The number of references to an object, if it has a record.
    pub fn count(&self, id: H) -> Option<usize> {
        self.open()?.get(&id).map(|(count, _)| *count)
    }

    /// Counts a reference, and tells whether the object has a record.
    #[inline]
    pub fn retain(&self, id: H) -> bool {
        let Some(mut records) = self.open() else {
            return false;
        };
        records.get_mut(&id).map(|(count, _)| *count += 1).is_some()
    }

    /// Counts a release, and gives up the record with the last one.
    #[inline]
    pub fn release(&self, id: H) -> Option<T> {
        let mut records = self.open()?;
        let (count, _) = records.get_mut(&id)?;
        *count -= 1;
        if *count > 0 {
            return None;
        }
        let (_, record) = records.remove(&id)?;
        self.in_use.store(!records.is_empty(), Ordering::Release);
        Some(record)
    }
}
