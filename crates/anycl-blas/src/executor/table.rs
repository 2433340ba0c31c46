//! Carries a batch's table to the device, a page for each launch.

use anycl_kernels::{Domain, Scalar, TableKernel};
use anycl_runtime::{Arg, Mem};

use super::Executor;
use crate::Result;

/// NVIDIA's driver takes 4352 bytes of arguments.
const MOST_WORDS: usize = 1008;

impl Executor {
    /// The words that a table of `words` takes, in whole pages.
    pub fn table_room(&self, words: usize) -> usize {
        words.next_multiple_of(self.page_words())
    }

    /// Queues a write of `words` to the start of a buffer.
    ///
    /// # Safety
    /// `to` must be the caller's to write, and have their [`table_room`](Self::table_room).
    pub unsafe fn write_table(&self, to: Mem<'_>, words: impl Iterator<Item = u32>) -> Result<()> {
        let (mut words, mut page) = (words.peekable(), [0; MOST_WORDS]);
        let (page, mut number) = (&mut page[..self.page_words()], 0);
        let bytes = size_of_val(page);
        while words.peek().is_some() {
            (page.iter_mut().zip(&mut words)).for_each(|(to, word)| *to = word);
            let mut arguments = self.arguments(Domain::real(Scalar::F32))?;
            arguments.push(Arg::Mem(to)).int(number);
            arguments.push(Arg::Bytes(bytemuck::cast_slice(page)));
            // SAFETY: these are the kernel's arguments, and the caller answers for the page's place.
            unsafe { self.launch(TableKernel { bytes }, 1, &arguments) }?;
            number += 1;
        }
        Ok(())
    }

    /// A page leaves room for the other arguments in the 256 or 1024 bytes that OpenCL promises.
    fn page_words(&self) -> usize {
        match (self.target.nvidia, self.target.profile.embedded) {
            (Some(_), _) => MOST_WORDS,
            (None, true) => 48,
            (None, false) => 240,
        }
    }
}
