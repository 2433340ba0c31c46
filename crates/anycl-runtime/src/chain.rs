//! Links the commands of one call on a borrowed queue, so that one event stands for them all.
//!
//! The queue's owner waits for the work itself, and sees only the event that it is given. That is
//! the last launch's own event, so profiling it gives a running time. A command fails if one in its
//! wait list does, so each launch names the commands before it.

use std::sync::{Mutex, MutexGuard, PoisonError};

use anycl_driver::EventId;

/// What a borrowed queue shares with its workers.
#[derive(Debug)]
pub(crate) struct Chain {
    /// Whether the queue runs commands out of order, so that they need wait lists or barriers.
    pub out_of_order: bool,
    links: Mutex<Links>,
}

/// The commands of the call that is under way.
#[derive(Debug, Default)]
pub(crate) struct Links {
    /// Whether launches get wait lists. They need none on an in-order queue if no event is wanted.
    pub linked: bool,
    /// The list owns one reference to each.
    pub events: Vec<EventId>,
    /// How many of the events are in the wait list of a later launch.
    awaited: usize,
}

impl Chain {
    pub fn new(out_of_order: bool) -> Self {
        let links = Mutex::default();
        Self {
            out_of_order,
            links,
        }
    }

    pub fn lock(&self) -> MutexGuard<'_, Links> {
        self.links.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Links {
    /// The events that no launch waits for yet. They are the next launch's wait list.
    pub fn ends(&self) -> &[EventId] {
        match self.linked {
            true => &self.events[self.awaited..],
            false => &[],
        }
    }

    /// Records that a launch has been queued behind the [`ends`](Self::ends).
    pub fn mark_awaited(&mut self) {
        self.awaited = self.events.len();
    }

    /// Gives away the reference to each event.
    pub fn drain(&mut self) -> impl Iterator<Item = EventId> {
        self.awaited = 0;
        self.events.drain(..)
    }
}
