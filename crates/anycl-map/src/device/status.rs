//! The words in which a launch reports faults, and who is told of them.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, Weak};
use std::thread::{self, ThreadId};

use anycl_core::{Error, ErrorKind, Executor, FaultCheck, Result, lock};
use anycl_runtime::Buffer;

/// The status of a launch in which all went well; see `entry.cl`.
pub(super) const ALL_WELL: [u32; 3] = [u32::MAX; 3];

/// A new status. It does not wait for the queue.
pub(super) fn all_well(executor: &Executor) -> Result<Buffer<u32>> {
    Ok(Buffer::holding(executor.queue().context(), &ALL_WELL)?)
}

/// What is needed to read a launch's status.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Suspects {
    pub name: &'static str,
    pub span: Range<usize>,
    /// The elements among which a fault is known to lie.
    pub part: usize,
    pub loop_limit: Option<u32>,
}

impl Suspects {
    /// The first elements among which one had a fault. It fails if the driver cut a loop short.
    pub fn find(&self, [first, whole_loops, _]: [u32; 3]) -> Result<Option<Range<usize>>> {
        if let (Some(limit), 0) = (self.loop_limit, whole_loops) {
            let why = format!("ends a work-item's loops after {limit} rounds");
            return Err(Error::new(ErrorKind::Unsupported, why));
        }
        let (first, Range { start, end }) = (first as usize, self.span.clone());
        Ok((first < end - start)
            .then(|| start + first..start + (end - start).min(first + self.part)))
    }

    /// The error for a status that is not all well, when the operands may have changed since.
    pub fn explain(&self, words: [u32; 3]) -> Error {
        let name = self.name;
        match self.find(words) {
            Err(why) => (why.clone()).reworded(format!("kernel `{name}` failed: the device {why}")),
            Ok(elements) => Error::new(
                ErrorKind::Fault,
                format!(
                    "kernel `{name}` failed for an element in {:?}; on native threads \
                     (ANYCL_DEVICE=native), the same call names the cause",
                    elements.unwrap_or(self.span.clone())
                ),
            ),
        }
    }

    pub fn check(self, executor: &Executor) -> Result<FaultCheck> {
        Ok(FaultCheck {
            status: all_well(executor)?,
            all_well: ALL_WELL,
            explain: Box::new(move |words| self.explain(words)),
        })
    }
}

/// The checks of queued calls. A thread's calls of one kind share a check, so that a long loop of
/// them costs no more than one. While it is kept here, its fault stands until that thread is told.
#[derive(Default)]
pub(super) struct Checks(Mutex<HashMap<ThreadId, HashMap<Suspects, Arc<FaultCheck>>>>);

/// Takes a thread's checks out of each list as the thread ends.
struct Owner(ThreadId, Vec<Weak<Checks>>);

impl Drop for Owner {
    fn drop(&mut self) {
        for checks in self.1.iter().filter_map(Weak::upgrade) {
            let _dropped_after_the_lock = lock(&checks.0).remove(&self.0);
        }
    }
}

thread_local! {
    static OWNER: RefCell<Owner> = RefCell::new(Owner(thread::current().id(), Vec::new()));
}

impl Checks {
    /// The checks that a thread keeps before it forgets those that no wait is to make.
    const KEPT: usize = 32;

    pub fn get(
        self: &Arc<Self>,
        executor: &Executor,
        suspects: Suspects,
    ) -> Result<Arc<FaultCheck>> {
        let register = |owner: &RefCell<Owner>| {
            let Owner(thread, lists) = &mut *owner.borrow_mut();
            lists.retain(|list| list.strong_count() > 0 && list.as_ptr() != Arc::as_ptr(self));
            lists.push(Arc::downgrade(self));
            *thread
        };
        // A thread that is ending may have lost its variables.
        let Ok(thread) = OWNER.try_with(register) else {
            return suspects.check(executor).map(Arc::new);
        };
        let mut all = lock(&self.0);
        let own = all.entry(thread).or_default();
        if let Some(check) = own.get(&suspects) {
            return Ok(Arc::clone(check));
        }
        if own.len() >= Self::KEPT {
            own.retain(|_, check| Arc::strong_count(check) > 1);
        }
        let check = Arc::new(suspects.clone().check(executor)?);
        own.insert(suspects, Arc::clone(&check));
        Ok(check)
    }
}
