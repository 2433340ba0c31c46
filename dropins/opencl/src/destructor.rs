//! `clSetContextDestructorCallback` for drivers that lack it.
//!
//! The drop-in keeps the last reference to a context that has callbacks, until nothing else uses
//! that context. Drivers differ in whether their reference count includes the context's queues,
//! buffers and other objects, so those are counted here as well.

use std::sync::atomic::{AtomicBool, Ordering, fence};
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use anycl_driver::types::*;
use anycl_driver::{Function, Handle, Owned, shim, sys};
use rustc_hash::FxHashMap;

use crate::Result;
use crate::arguments::Notice;
use crate::driver::Driver;
use crate::ledger::{Ledger, lock};

type Notices = Vec<Notice<ContextId>>;

type Dying = Vec<(Owned<'static, ContextId>, Notices)>;

#[derive(Default)]
pub struct Destructors {
    /// The callbacks of each context that the program holds.
    pub held: Ledger<ContextId, Notices>,
    /// The context of each object that the program holds, under its [`key`].
    objects: Ledger<(i32, usize), ContextId>,
    /// For each context that has any, the number of those objects and of released queues that are
    /// still at work.
    users: Mutex<FxHashMap<ContextId, usize>>,
    /// Contexts that the program has let go, but that its other objects may still use.
    dying: Mutex<Dying>,
    any_dying: AtomicBool,
    /// Asks whoever has `dying` locked to look at it again.
    look_again: AtomicBool,
}

/// A handle with its kind, since a driver may number each kind from 1.
fn key<H: Handle>(id: H) -> (i32, usize) {
    (H::INVALID.0, id.raw().addr())
}

impl Destructors {
    #[inline]
    pub fn retain(&self, id: impl Handle) {
        self.objects.retain(key(id));
    }

    /// With an object's last release, gives its context for [`Driver::leave_context`].
    #[inline]
    pub fn release(&self, id: impl Handle) -> Option<ContextId> {
        self.objects.release(key(id))
    }

    fn add_user(&self, context: ContextId) {
        *lock(&self.users).entry(context).or_default() += 1;
    }

    fn has_users(&self, context: ContextId) -> bool {
        lock(&self.users).contains_key(&context)
    }
}

impl Driver {
    /// Counts a new object as a user of its context, for which the query `name` asks.
    ///
    /// # Safety
    /// The object must be null or live.
    #[inline]
    pub unsafe fn enter_context(&self, id: impl Handle, name: u32) {
        if self.api.emulates(Function::clSetContextDestructorCallback) {
            // SAFETY: the caller's promise.
            if let Ok(context) = unsafe { self.object(id) }.handle(name) {
                self.destructors.add_user(context);
                self.destructors.objects.insert(key(id), context);
            }
        }
    }

    /// Notes that a user of `context` has gone, if one has, and calls the callbacks that are due.
    #[inline]
    pub fn leave_context(&self, context: Option<ContextId>) {
        if let Some(context) = context {
            let mut users = lock(&self.destructors.users);
            match users.get_mut(&context) {
                Some(count @ 2..) => *count -= 1,
                _ => drop(users.remove(&context)),
            }
        }
        self.bury_contexts();
    }

    /// Before a queue's last release, counts its unfinished commands as a user of its context. That
    /// is needed only if the driver does not count the queue.
    ///
    /// # Safety
    /// The queue must be live.
    pub unsafe fn count_pending_commands(&'static self, queue: QueueId) {
        type Pending = (&'static Driver, ContextId, Owned<'static, EventId>);

        unsafe extern "system" fn finished(_: EventId, _: i32, data: *mut c_void) {
            // SAFETY: this is the box made below, and a driver calls back once.
            let (driver, context, marker) = *unsafe { Box::from_raw(data.cast::<Pending>()) };
            drop(marker);
            driver.leave_context(Some(context));
        }

        let Destructors { objects, held, .. } = &self.destructors;
        let context = objects.with(key(queue), |context| *context);
        let Some(context) = context.filter(|_| objects.count(key(queue)) == Some(1)) else {
            return;
        };
        // SAFETY: the queue is live and keeps its context alive, and `finished` runs once.
        unsafe {
            let count = self
                .object(context)
                .scalar::<u32>(sys::CL_CONTEXT_REFERENCE_COUNT);
            if count.is_ok_and(|count| count as usize > held.count(context).unwrap_or(1)) {
                return;
            }
            let Ok(marker) = shim::marker(&self.api, queue, &[]) else {
                return;
            };
            self.destructors.add_user(context);
            let event = marker.last.id();
            let data = Box::into_raw(Box::<Pending>::new((self, context, marker.last))).cast();
            let status =
                (self.api.clSetEventCallback)(event, sys::CL_COMPLETE, Some(finished), data);
            if status != Status::SUCCESS {
                finished(event, sys::CL_COMPLETE, data);
            }
        }
    }

    fn is_dying(&self, context: ContextId) -> bool {
        self.with_dying(|list| list.iter().any(|(dying, _)| dying.id() == context))
    }

    /// Gives up one of the program's references to a context.
    ///
    /// # Safety
    /// As for `clReleaseContext`.
    pub unsafe fn release_context(&'static self, context: ContextId) -> Result {
        let Some(notices) = self
            .destructors
            .held
            .release(context)
            .filter(|list| !list.is_empty())
        else {
            // SAFETY: the reference is the program's own.
            return unsafe { self.release(context) };
        };
        // SAFETY: as above.
        self.watch(unsafe { Owned::adopt(&self.api, context) }, notices);
        // A driver's threads drop their references shortly after `clFinish` returns, and the
        // program may make no further call in which to look again.
        for pause in [0, 1, 2, 4, 8, 16] {
            std::thread::sleep(Duration::from_millis(pause));
            self.bury_contexts();
            if !self.is_dying(context) || self.destructors.has_users(context) {
                break;
            }
        }
        Ok(())
    }

    pub unsafe fn clSetContextDestructorCallback(
        &'static self,
        context: ContextId,
        callback: Callback<ContextId>,
        user_data: *mut c_void,
    ) -> Result {
        // SAFETY: the arguments are the program's own.
        unsafe {
            if !self.api.emulates(Function::clSetContextDestructorCallback) {
                return (self.api.clSetContextDestructorCallback)(context, callback, user_data)
                    .check();
            }
            let mut notices = vec![Notice::new(callback, user_data)?.ok_or(Status::INVALID_VALUE)?];
            if self
                .destructors
                .held
                .with(context, |held| held.append(&mut notices))
                .is_none()
            {
                self.watch(Owned::retain(&self.api, context)?, notices);
            }
        }
        Ok(())
    }

    fn watch(&self, context: Owned<'static, ContextId>, notices: Notices) {
        let _surplus = self.with_dying(|dying| {
            self.destructors.any_dying.store(true, Ordering::Release);
            match dying
                .iter_mut()
                .find(|(known, _)| known.id() == context.id())
            {
                Some((_, known)) => {
                    known.extend(notices);
                    Some(context)
                }
                None => {
                    dying.push((context, notices));
                    None
                }
            }
        });
    }

    fn with_dying<R>(&self, action: impl FnOnce(&mut Dying) -> R) -> R {
        let result = action(&mut lock(&self.destructors.dying));
        self.look_while_asked();
        result
    }

    /// Destroys each dying context that nothing uses any more, and then calls its callbacks.
    #[inline]
    pub fn bury_contexts(&self) {
        if self.destructors.any_dying.load(Ordering::Acquire) {
            self.destructors.look_again.store(true, Ordering::SeqCst);
            self.look_while_asked();
        }
    }

    /// A driver's callback may get here with a lock for which another thread's query is waiting.
    /// So this never waits for the list: its holder comes here too, once it has let go.
    #[cold]
    fn look_while_asked(&self) {
        loop {
            // Either the holder sees the request, or the asker sees the lock free.
            fence(Ordering::SeqCst);
            if !self.destructors.look_again.load(Ordering::SeqCst) {
                return;
            }
            let Ok(dying) = self.destructors.dying.try_lock() else {
                return;
            };
            self.destructors.look_again.swap(false, Ordering::SeqCst);
            self.bury_unused(dying);
        }
    }

    fn bury_unused(&self, mut dying: MutexGuard<Dying>) {
        let is_used = |(context, _): &(Owned<ContextId>, _)| {
            let count = context.scalar::<u32>(sys::CL_CONTEXT_REFERENCE_COUNT);
            self.destructors.has_users(context.id()) || count.is_ok_and(|count| count > 1)
        };
        let unused: Vec<_>;
        (*dying, unused) = std::mem::take(&mut *dying).into_iter().partition(is_used);
        self.destructors
            .any_dying
            .store(!dying.is_empty(), Ordering::Release);
        drop(dying);
        for (context, notices) in unused {
            let id = context.id();
            drop(context);
            notices.into_iter().rev().for_each(|notice| notice.give(id));
        }
    }
}
