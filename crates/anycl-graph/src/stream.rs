//! Feeds a file to prost piece by piece, so that the whole of it is never in memory.

use std::io::Read;

use anycl_core::{Error, Result, host_zeros};
use bytes::{Buf, Bytes};

use crate::message::{unreadable, unsupported};

const PIECE: usize = 64 << 10;

/// A reader of known length as a [`Buf`].
///
/// A `Buf` cannot fail. So after a failure this one gives zeros, which end any decoding, and
/// [`Stream::check`] tells the cause.
pub struct Stream<'a> {
    reader: &'a mut dyn Read,
    piece: Vec<u8>,
    /// How much of the piece has been used.
    used: usize,
    /// The bytes after the piece.
    unread: usize,
    failure: Option<Error>,
}

impl<'a> Stream<'a> {
    pub fn new(reader: &'a mut dyn Read, len: u64) -> Result<Self> {
        let too_large = |_| unsupported("the file is too large for a 32-bit program");
        let mut stream = Self {
            reader,
            piece: Vec::new(),
            used: 0,
            unread: len.try_into().map_err(too_large)?,
            failure: None,
        };
        stream.refill();
        Ok(stream)
    }

    /// Fails if the file could not be read, or memory ran out.
    pub fn check(&mut self) -> Result<()> {
        self.failure.take().map_or(Ok(()), Err)
    }

    fn read(&mut self, target: &mut [u8]) {
        self.unread -= target.len();
        if self.failure.is_none() {
            self.failure = self.reader.read_exact(target).map_err(unreadable).err();
        }
        if self.failure.is_some() {
            target.fill(0);
        }
    }

    fn refill(&mut self) {
        let mut piece = std::mem::take(&mut self.piece);
        piece.resize(self.unread.min(PIECE), 0);
        self.read(&mut piece);
        (self.piece, self.used) = (piece, 0);
    }

    /// Moves the next bytes into `target`. Those after the current piece go there directly.
    pub fn fill(&mut self, target: &mut [u8]) {
        let (near, far) = target.split_at_mut(target.len().min(self.chunk().len()));
        near.copy_from_slice(&self.chunk()[..near.len()]);
        self.read(far);
        self.advance(near.len());
    }
}

impl Buf for Stream<'_> {
    fn remaining(&self) -> usize {
        self.piece.len() - self.used + self.unread
    }

    fn chunk(&self) -> &[u8] {
        &self.piece[self.used..]
    }

    fn advance(&mut self, mut count: usize) {
        while count >= self.piece.len() - self.used && self.unread > 0 {
            count -= self.piece.len() - self.used;
            self.refill();
        }
        self.used += count;
    }

    /// Each field of bytes gets an allocation of its own, which is freed with it.
    fn copy_to_bytes(&mut self, len: usize) -> Bytes {
        match host_zeros(len) {
            Ok(mut bytes) => {
                self.fill(&mut bytes);
                bytes.into()
            }
            Err(error) => {
                self.failure = Some(error);
                self.advance(len);
                Bytes::new()
            }
        }
    }
}
