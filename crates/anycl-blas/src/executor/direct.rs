//! Launches the kernels of routines that need no plan.

use anycl_kernels::{Domain, Generated};

use super::{Arguments, Executor};
use crate::{ErrorKind, Result};

impl Executor {
    /// An empty list of arguments for a kernel on this type. Fails if the device lacks the type.
    pub fn arguments<'a>(&self, domain: Domain) -> Result<Arguments<'a>> {
        self.check_has(domain.scalar)?;
        Ok(Arguments::new(domain, self.target.wide()))
    }

    /// The kernel with the largest work-groups that the device takes: `most`, which must be a power
    /// of two, or a half or a quarter of it and so on. It is built if it is new.
    pub fn fit<K: Generated>(&self, most: u32, kernel: impl Fn(u32) -> K) -> Result<K> {
        let kernels = &mut self.lock().kernels;
        let mut items = 1 << self.target.max_items().clamp(1, most as usize).ilog2();
        loop {
            let spec = kernel(items);
            let is_new = kernels.known(&spec).is_none();
            let _alone = is_new.then(|| self.target.quirks.lock_first_calls());
            match kernels.get(&spec) {
                Ok(_) => return Ok(spec),
                Err(error) if items == 1 || error.kind() == ErrorKind::OutOfMemory => {
                    kernels.forget_shortages::<K>();
                    return Err(error);
                }
                Err(error) if is_new => tracing::debug!("stepping down from {spec}: {error}"),
                Err(_) => {}
            }
            items /= 2;
        }
    }

    /// Queues `groups` work-groups of a kernel, along one dimension. It is built if it is new.
    ///
    /// # Safety
    /// The arguments must be those that the kernel declares, and must keep it inside the matrices
    /// and vectors among them. What it writes must be the caller's to write.
    pub unsafe fn launch<K: Generated>(
        &self,
        kernel: K,
        groups: usize,
        arguments: &Arguments<'_>,
    ) -> Result<()> {
        self.check_reach(arguments.reach)?;
        // Many drivers count work-items in 32 bits, whatever their `size_t`.
        let total = (groups as u64).saturating_mul(kernel.items().into());
        if total > u32::MAX.into() || groups >= 1 << 31 {
            return Err(self.unsupported("cannot run more than 2^32 work-items at once"));
        }
        let kernels = &mut self.lock().kernels;
        let first = !matches!(kernels.known(&kernel), Some(Ok(built)) if built.launched);
        let _alone = first.then(|| self.target.quirks.lock_first_calls());
        let built = match kernels.get(&kernel) {
            Ok(built) => built,
            Err(error) => {
                kernels.forget_shortages::<K>();
                return Err(error);
            }
        };
        let built = match first {
            // Asking for the binary while the first launch is still being compiled crashes PoCL.
            true => {
                kernels.save(&kernel);
                kernels.get(&kernel)?
            }
            false => built,
        };
        let (list, local) = (arguments.as_slice(), [built.items]);
        // SAFETY: as the caller promises. Only this queue uses the back end's buffers.
        unsafe { (self.queue).launch(&mut built.kernel, list, &[total as usize], Some(&local)) }?;
        built.launched = true;
        Ok(())
    }
}
