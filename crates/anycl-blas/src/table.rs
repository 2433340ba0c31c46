//! Carries a batch's table to the device, a page for each launch.

use anycl_core::{Arguments, ElementType, Error, Executor, Result, Target, TensorRef};
use anycl_kernels::TableKernel;
use anycl_runtime::Arg;

/// NVIDIA's driver takes 4352 bytes of arguments.
const MOST_WORDS: usize = 1008;

/// The greatest of an operand's offsets. Fails unless there is one for each of `count` items.
pub(crate) fn furthest(name: &str, count: usize, offsets: &[usize]) -> Result<Option<usize>> {
    let why = |len| format!("there are {count} alphas, but {name} has {len} offsets");
    match offsets.len() {
        len if len == count => Ok(offsets.iter().copied().max()),
        len => Err(Error::invalid(why(len))),
    }
}

/// The words that a table of `words` takes, in whole pages.
pub(crate) fn room(executor: &Executor, words: usize) -> usize {
    words.next_multiple_of(page_words(executor.target()))
}

/// Queues a write of `words` to the start of a buffer.
///
/// # Safety
/// The buffer must be the caller's to write, and have their [`room`].
pub(crate) unsafe fn write(
    executor: &Executor,
    to: TensorRef<'_>,
    words: impl Iterator<Item = u32>,
) -> Result<()> {
    let (mut words, mut page) = (words.peekable(), [0; MOST_WORDS]);
    let (page, mut number) = (&mut page[..page_words(executor.target())], 0);
    let bytes = size_of_val(page);
    let (_, kernel) = executor.fit(1, |_| TableKernel { bytes }, |_| Ok(()))?;
    while words.peek().is_some() {
        (page.iter_mut().zip(&mut words)).for_each(|(to, word)| *to = word);
        let mut arguments = Arguments::new(executor, ElementType::F32);
        arguments.push(Arg::Mem(to.mem())).int(number);
        arguments.push(Arg::Bytes(bytemuck::cast_slice(page)));
        // SAFETY: these are the kernel's arguments, and the caller answers for the page's place.
        unsafe { arguments.launch(&kernel, 1, 0.0) }?;
        number += 1;
    }
    Ok(())
}

/// A page leaves room for the other arguments in the 256 or 1024 bytes that OpenCL promises.
fn page_words(target: &Target) -> usize {
    match (target.nvidia, target.profile.embedded) {
        (Some(_), _) => MOST_WORDS,
        (None, true) => 48,
        (None, false) => 240,
    }
}
