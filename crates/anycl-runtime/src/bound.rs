//! A launch that is set up once and queued many times.

use std::sync::Arc;

use crate::memory::Allocation;
use crate::{Arg, Kernel, Queue, Result};

/// A kernel object of its own with every argument set, its sizes, and the memory that it uses.
#[derive(Debug)]
pub struct BoundLaunch {
    kernel: Kernel,
    global: Vec<usize>,
    local: Vec<usize>,
    inputs: Vec<Arc<Allocation>>,
    /// Each is here once, in the order of their addresses, which is the order of locking.
    outputs: Vec<Arc<Allocation>>,
}

impl BoundLaunch {
    /// Makes a new instance of `kernel`, and sets its arguments.
    ///
    /// # Safety
    /// As for [`Queue::launch`], each time that it is queued. Every buffer that the kernel writes
    /// must be marked as [written](crate::Mem::written), and may then be mapped at any time.
    pub unsafe fn new(
        kernel: &Kernel,
        args: &[Arg<'_>],
        global: &[usize],
        local: &[usize],
    ) -> Result<Self> {
        let mut kernel = kernel.duplicate()?;
        // SAFETY: the caller promises that the types match.
        unsafe { kernel.set_args(args) }?;
        let memory = |written| {
            Vec::from_iter(args.iter().filter_map(|arg| match arg {
                Arg::Mem(mem) if mem.writes == written => Some(Arc::clone(mem.allocation)),
                _ => None,
            }))
        };
        // A part is locked through its parent.
        let whole = |memory: &Arc<Allocation>| Arc::clone(memory.parent.as_ref().unwrap_or(memory));
        let mut outputs = Vec::from_iter(memory(true).iter().map(whole));
        outputs.sort_by_key(Arc::as_ptr);
        outputs.dedup_by_key(|memory| Arc::as_ptr(memory));
        Ok(Self {
            kernel,
            global: global.to_vec(),
            local: local.to_vec(),
            inputs: [memory(false), memory(true)].concat(),
            outputs,
        })
    }

    /// Fails if a mapping of one of its buffers stands in its way.
    pub fn check(&self) -> Result<()> {
        self.inputs
            .iter()
            .try_for_each(|input| input.check(false))?;
        self.outputs
            .iter()
            .try_for_each(|output| output.check(true))
    }

    /// Queues it. No argument is set and nothing is allocated.
    pub fn enqueue(&self, queue: &Queue) -> Result<()> {
        self.inputs
            .iter()
            .try_for_each(|input| input.check(false))?;
        self.enqueue_holding(queue, &self.outputs)
    }

    fn enqueue_holding(&self, queue: &Queue, outputs: &[Arc<Allocation>]) -> Result<()> {
        if let Some((first, others)) = outputs.split_first() {
            let _unmapped = first.hold(true)?;
            return self.enqueue_holding(queue, others);
        }
        // SAFETY: the arguments are set and alive, no output is mapped, and the maker of this value
        // answers for the rest.
        let event =
            unsafe { queue.enqueue_kernel(&self.kernel, &self.global, Some(&self.local), false) }?;
        queue.watch(event);
        Ok(())
    }
}
