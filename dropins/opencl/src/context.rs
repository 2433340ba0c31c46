//! Contexts, queues and samplers.

use anycl_driver::types::*;
use anycl_driver::{Function, Version, create, shim, sys};

use crate::Result;
use crate::arguments::{Query, property_list};
use crate::driver::{Driver, Sampler};

impl Driver {
    /// Makes a context through `call`, which gets the properties that the driver can take.
    ///
    /// # Safety
    /// `properties` must be null or a list that ends in zero.
    pub unsafe fn create_context(
        &self,
        properties: *const isize,
        call: impl FnOnce(*const isize, *mut Status) -> ContextId,
    ) -> Result<ContextId> {
        // SAFETY: the caller's promise.
        let given = unsafe { property_list(properties) };
        // This only tells the driver that it may do less.
        let (hints, others): (Vec<_>, Vec<_>) = given
            .chunks_exact(2)
            .partition(|pair| pair[0] == sys::CL_CONTEXT_INTEROP_USER_SYNC);
        let context = match hints[..] {
            _ if hints.is_empty() || !self.lacks(Version::V1_2) => {
                create(|status| call(properties, status))
            }
            [&[_, 0 | 1]] => {
                create(|status| call([others.concat(), vec![0]].concat().as_ptr(), status))
            }
            _ => Err(Status::INVALID_PROPERTY),
        }?;
        if given.is_empty() || !hints.is_empty() {
            self.contexts.insert(context, given.to_vec());
        }
        if self.api.emulates(Function::clSetContextDestructorCallback) {
            self.destructors.held.insert(context, Vec::new());
        }
        Ok(context)
    }

    pub unsafe fn clRetainContext(&self, context: ContextId) -> Result {
        // SAFETY: the context is the program's own.
        unsafe { self.retain(&self.destructors.held, context) }?;
        self.contexts.retain(context);
        Ok(())
    }

    pub unsafe fn clGetContextInfo(
        &self,
        context: ContextId,
        name: u32,
        size: usize,
        value: *mut c_void,
        size_out: *mut usize,
    ) -> Result {
        let given = || self.contexts.with(context, |list| list.clone());
        // SAFETY: the arguments are the program's own.
        unsafe {
            let query = Query::new(size, value, size_out);
            match (name == sys::CL_CONTEXT_PROPERTIES).then(given) {
                Some(Some(list)) => query.list(&list),
                _ => query.pass(&self.api, context, name),
            }
        }
    }

    pub unsafe fn clReleaseContext(&'static self, context: ContextId) -> Result {
        self.contexts.release(context);
        // SAFETY: the reference is the program's own.
        unsafe { self.release_context(context) }
    }

    pub unsafe fn clCreateCommandQueueWithProperties(
        &self,
        context: ContextId,
        device: DeviceId,
        properties: *const u64,
    ) -> Result<QueueId> {
        // SAFETY: the arguments are the program's own.
        let properties = unsafe { property_list(properties) };
        // SAFETY: as above.
        let queue = unsafe { shim::create_queue(&self.api, context, device, properties) }?;
        if self.lacks(Version::V3_0) {
            self.queues.insert(queue, properties.to_vec());
        }
        Ok(queue)
    }

    pub unsafe fn clRetainCommandQueue(&self, queue: QueueId) -> Result {
        // SAFETY: the queue is the program's own.
        unsafe { self.retain(&self.queues, queue) }
    }

    pub unsafe fn clReleaseCommandQueue(&'static self, queue: QueueId) -> Result {
        self.queues.release(queue);
        // SAFETY: the reference is the program's own.
        unsafe {
            self.count_pending_commands(queue);
            self.release(queue)
        }
    }

    pub unsafe fn clFinish(&self, queue: QueueId) -> Result {
        // SAFETY: the queue is the program's own.
        let status = unsafe { (self.api.clFinish)(queue) };
        self.bury_contexts();
        status.check()
    }

    pub unsafe fn clGetCommandQueueInfo(
        &self,
        queue: QueueId,
        name: u32,
        size: usize,
        value: *mut c_void,
        size_out: *mut usize,
    ) -> Result {
        // SAFETY: the arguments are the program's own.
        unsafe {
            let query = Query::new(size, value, size_out);
            match name {
                sys::CL_QUEUE_SIZE
                    if !self.api.has(Function::clCreateCommandQueueWithProperties) =>
                {
                    Err(Status::INVALID_COMMAND_QUEUE)
                }
                sys::CL_QUEUE_DEVICE_DEFAULT
                    if !self.api.has(Function::clSetDefaultDeviceCommandQueue) =>
                {
                    query.scalar(QueueId::NULL)
                }
                sys::CL_QUEUE_PROPERTIES_ARRAY if self.lacks(Version::V3_0) => query.list(
                    &self
                        .queues
                        .with(queue, |list| list.clone())
                        .unwrap_or_default(),
                ),
                _ => query.pass(&self.api, queue, name),
            }
        }
    }

    pub unsafe fn clCreateSampler(
        &self,
        context: ContextId,
        normalized: u32,
        addressing: u32,
        filter: u32,
    ) -> Result<SamplerId> {
        // SAFETY: the arguments are the program's own.
        let made = create(|status| unsafe {
            (self.api.clCreateSampler)(context, normalized, addressing, filter, status)
        });
        made.inspect(|&sampler| self.record_sampler(sampler, &[]))
    }

    pub unsafe fn clCreateSamplerWithProperties(
        &self,
        context: ContextId,
        properties: *const u64,
    ) -> Result<SamplerId> {
        // SAFETY: the arguments are the program's own.
        unsafe {
            let properties = property_list(properties);
            shim::create_sampler(&self.api, context, properties)
                .inspect(|&sampler| self.record_sampler(sampler, properties))
        }
    }

    fn record_sampler(&self, sampler: SamplerId, properties: &[u64]) {
        if self.tracks {
            let properties = properties.to_vec();
            self.samplers.insert(
                sampler,
                Sampler {
                    properties,
                    ..Sampler::default()
                },
            );
        }
    }

    pub unsafe fn clRetainSampler(&self, sampler: SamplerId) -> Result {
        // SAFETY: the sampler is the program's own.
        unsafe { self.retain(&self.samplers, sampler) }
    }

    pub unsafe fn clReleaseSampler(&self, sampler: SamplerId) -> Result {
        self.samplers.release(sampler);
        // SAFETY: the reference is the program's own.
        unsafe { self.release(sampler) }
    }

    pub unsafe fn clGetSamplerInfo(
        &self,
        sampler: SamplerId,
        name: u32,
        size: usize,
        value: *mut c_void,
        size_out: *mut usize,
    ) -> Result {
        // SAFETY: the arguments are the program's own.
        unsafe {
            let query = Query::new(size, value, size_out);
            if name == sys::CL_SAMPLER_PROPERTIES && self.lacks(Version::V3_0) {
                let list = self
                    .samplers
                    .with(sampler, |record| record.properties.clone());
                return query.list(&list.unwrap_or_default());
            }
            query.pass(&self.api, sampler, name)
        }
    }
}
