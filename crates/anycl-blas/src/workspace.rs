//! Memory in which a routine keeps what lies between its steps.

use std::cell::Cell;
use std::sync::MutexGuard;

use anycl_kernels::Domain;

use crate::buffer::host_zeros;
use crate::executor::Scratch;
use crate::raw::{Place, Raw};
use crate::{Backend, Layout, Result};

/// What a routine should keep within on native threads.
const HOST_LIMIT: usize = 64 << 20;

thread_local! {
    /// The memory of this thread's last routine on native threads.
    static SPARE: Cell<Vec<u64>> = const { Cell::new(Vec::new()) };
}

/// A back end's workspace, which one routine holds while it queues its steps. The queue runs in
/// order, so the next routine need not wait for them. It starts with any values in it.
pub(crate) struct Workspace<'a> {
    backend: &'a Backend,
    room: Room<'a>,
    bytes: usize,
}

enum Room<'a> {
    /// The pointer is to the vector's elements, which views write.
    Host(Vec<u64>, *mut u8),
    Device(MutexGuard<'a, Scratch>),
}

impl Backend {
    /// The bytes of workspace that a routine should keep within, by working in panels.
    pub(crate) fn workspace_limit(&self) -> usize {
        let limit = self.executor().map(|x| x.target().scratch_limit());
        limit.map_or(HOST_LIMIT, |bytes| bytes as usize)
    }

    /// Takes the workspace, with room for `bytes`. Products may run while it is held, since they
    /// have scratch memory of their own, but taking it twice never returns.
    pub(crate) fn workspace(&self, bytes: usize) -> Result<Workspace<'_>> {
        let room = match self.executor() {
            Some(executor) => Room::Device(executor.workspace(bytes.max(1))?),
            None => {
                let mut words = SPARE.try_with(Cell::take).unwrap_or_default();
                if words.len() * 8 < bytes {
                    words = host_zeros(bytes.div_ceil(8))?;
                }
                let start = words.as_mut_ptr().cast();
                Room::Host(words, start)
            }
        };
        Ok(Workspace {
            backend: self,
            room,
            bytes,
        })
    }
}

impl Workspace<'_> {
    /// A matrix in it. For a vector, pass its places and then [`Raw::with`] its layout.
    pub fn matrix(&self, domain: Domain, layout: Layout) -> Raw<'_> {
        let len = self.bytes / domain.bytes() as usize;
        layout.check(len).expect("a routine states its need");
        let place = match &self.room {
            Room::Host(_, start) => Place::Host(*start),
            Room::Device(scratch) => Place::Device(scratch.mem()),
        };
        Raw::new(self.backend, place, domain, layout)
    }
}

impl Drop for Workspace<'_> {
    fn drop(&mut self) {
        if let Room::Host(words, _) = &mut self.room {
            let words = std::mem::take(words);
            // A thread that is ending has no further use for it.
            let _ = SPARE.try_with(|spare| spare.set(words));
        }
    }
}
