//! Device memory that calls take turns at.

use std::sync::{Mutex, TryLockError};

use anycl_runtime::{Buffer, Context, Mem};

use crate::Result;

/// One buffer that grows to the largest need so far.
#[derive(Default)]
pub(crate) struct Scratch(Option<Buffer<u8>>);

impl Scratch {
    /// Makes room for `needed` bytes, without waiting for the work that uses the old buffer.
    ///
    /// That work keeps the old one alive. So the size at least doubles, up to `limit`, and a run of
    /// growing calls holds no more than a few times its last need.
    pub fn reserve(&mut self, context: &Context, needed: usize, limit: u64) -> Result<()> {
        let held = self.0.as_ref().map_or(0, Buffer::len);
        if needed > held {
            self.0 = None;
            let roomy = held.saturating_mul(2).min(limit as usize);
            let buffer = (roomy > needed).then(|| Buffer::new(context, roomy).ok());
            self.0 = Some(match buffer.flatten() {
                Some(buffer) => buffer,
                None => Buffer::new(context, needed)?,
            });
        }
        Ok(())
    }

    /// Frees the buffer if it exceeds `limit` bytes, and gives the bytes that remain. One that is
    /// locked is left alone, and counts as 0.
    pub fn trim(scratch: &Mutex<Self>, limit: usize) -> usize {
        let mut scratch = match scratch.try_lock() {
            Ok(scratch) => scratch,
            Err(TryLockError::Poisoned(scratch)) => scratch.into_inner(),
            Err(TryLockError::WouldBlock) => return 0,
        };
        scratch.0.take_if(|buffer| buffer.len() > limit);
        scratch.0.as_ref().map_or(0, Buffer::len)
    }

    /// The buffer, once room is reserved.
    pub fn mem(&self) -> Mem<'_> {
        self.0.as_ref().expect("its size is stated first").mem()
    }

    /// The same, for transfers.
    pub fn buffer(&mut self) -> &mut Buffer<u8> {
        self.0.as_mut().expect("its size is stated first")
    }
}
