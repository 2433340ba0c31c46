//! One platform, and what the shims know about its objects.

use std::hash::Hash;

use anycl_driver::types::*;
use anycl_driver::{Api, Counted, Function, Handle, Object, Report, Version};

use crate::Result;
use crate::commands::Command;
use crate::destructor::Destructors;
use crate::kernel::Kernel;
use crate::ledger::Ledger;
use crate::memory::Memory;
use crate::program::Program;
use crate::router::Router;

pub struct Driver {
    pub api: Api,
    pub platform: PlatformId,
    pub report: Report,
    /// Whether every object needs a record, because of what the driver lacks.
    pub tracks: bool,
    /// The properties that each was made with, if the driver may have been given others.
    pub contexts: Ledger<ContextId, Vec<isize>>,
    pub destructors: Destructors,
    /// The properties that each was made with.
    pub queues: Ledger<QueueId, Vec<u64>>,
    pub samplers: Ledger<SamplerId, Sampler>,
    pub mems: Ledger<MemId, Memory>,
    pub programs: Ledger<ProgramId, Program>,
    pub kernels: Ledger<KernelId, Kernel>,
    /// Only those of emulated commands.
    pub events: Ledger<EventId, Command>,
}

#[derive(Default)]
pub struct Sampler {
    pub properties: Vec<u64>,
    /// Lasts as long as the sampler, for kernels that have it as an argument.
    pub life: std::sync::Arc<()>,
}

impl Driver {
    pub fn new(api: Api, platform: PlatformId, report: Report) -> Self {
        let needs_records = [
            Function::clGetKernelArgInfo,
            Function::clCloneKernel,
            Function::clSetProgramReleaseCallback,
            Function::clSetContextDestructorCallback,
        ];
        Self {
            tracks: needs_records.iter().any(|&call| api.emulates(call)),
            api,
            platform,
            report,
            contexts: Ledger::default(),
            destructors: Destructors::default(),
            queues: Ledger::default(),
            samplers: Ledger::default(),
            mems: Ledger::default(),
            programs: Ledger::default(),
            kernels: Ledger::default(),
            events: Ledger::default(),
        }
    }

    /// Whether the platform, or one of its devices, is older than `version`.
    #[inline]
    pub fn lacks(&self, version: Version) -> bool {
        self.api.version() < version
    }

    /// # Safety
    /// `id` must be null, or one of this driver's handles that outlives the result.
    pub unsafe fn object<H: Handle>(&self, id: H) -> Object<'_, H> {
        // SAFETY: the caller's promise.
        unsafe { Object::new(&self.api, id) }
    }

    /// `clRetain*`, for an object that may have a record in `ledger`.
    ///
    /// # Safety
    /// As for that function.
    #[inline]
    pub unsafe fn retain<H: Counted + Hash, T>(&self, ledger: &Ledger<H, T>, id: H) -> Result {
        // SAFETY: the caller's promise.
        unsafe { id.retain(&self.api) }.check()?;
        ledger.retain(id);
        self.destructors.retain(id);
        Ok(())
    }

    /// `clRelease*`, for an object whose record has been seen to.
    ///
    /// # Safety
    /// As for that function.
    #[inline]
    pub unsafe fn release(&self, id: impl Counted) -> Result {
        let context = self.destructors.release(id);
        // SAFETY: the caller's promise.
        let status = unsafe { id.release(&self.api) };
        self.leave_context(context);
        status.check()
    }

    /// Runs a call that makes several objects, tells the router of them, and returns them.
    ///
    /// # Safety
    /// `call` must fill `objects`, unless that is null, and store their number through its
    /// argument. `count` must be null or valid for writes.
    pub unsafe fn create_several<H: Handle>(
        &self,
        capacity: u32,
        objects: *mut H,
        count: *mut u32,
        call: impl FnOnce(*mut u32) -> Status,
    ) -> Result<&[H]> {
        let mut made = 0;
        let count = if count.is_null() {
            &raw mut made
        } else {
            count
        };
        call(count).check()?;
        if objects.is_null() {
            return Ok(&[]);
        }
        // SAFETY: the caller's promise.
        unsafe {
            let made = std::slice::from_raw_parts(objects, capacity.min(count.read()) as usize);
            made.iter()
                .for_each(|object| Router::get().note(object.raw(), self));
            Ok(made)
        }
    }
}
