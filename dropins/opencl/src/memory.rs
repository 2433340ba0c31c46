//! Buffers and images: their newer flags, constructors and queries.

use std::sync::Arc;

use anycl_driver::shim::{self, HOST_ACCESS};
use anycl_driver::types::*;
use anycl_driver::{Function, Version, create, sys};

use crate::Result;
use crate::arguments::{Query, property_list};
use crate::driver::Driver;

pub struct Memory {
    /// The `CL_MEM_HOST_*` flag that the driver was not given, if there was one.
    hidden: u64,
    /// Whether it was made with a list of properties.
    listed: bool,
    /// The buffer that this is part of, whose record it keeps.
    parent: Option<MemId>,
    /// Lasts as long as the object, for kernels that have it as an argument.
    pub life: Arc<()>,
}

const NO_READS: u64 = sys::CL_MEM_HOST_WRITE_ONLY | sys::CL_MEM_HOST_NO_ACCESS;
const NO_WRITES: u64 = sys::CL_MEM_HOST_READ_ONLY | sys::CL_MEM_HOST_NO_ACCESS;

impl Driver {
    /// Makes an object through `call`, which gets the flags that the driver can take.
    fn create_memory(&self, flags: u64, call: impl FnOnce(u64) -> Result<MemId>) -> Result<MemId> {
        let own = shim::mem_flags(&self.api, flags)?;
        let mem = call(own)?;
        if self.tracks {
            let record = Memory {
                hidden: flags ^ own,
                listed: false,
                parent: None,
                life: Arc::default(),
            };
            self.mems.insert(mem, record);
        }
        Ok(mem)
    }

    /// Whether a shim serves `function`. A property is for the newer of a platform's devices.
    fn emulates_list(&self, function: Function, properties: &[u64]) -> bool {
        self.api.emulates(function) && !(self.api.has(function) && properties.len() > 1)
    }

    /// Makes an object through `call` if the list is empty, as no property suits an older driver.
    fn create_listed(
        &self,
        properties: &[u64],
        call: impl FnOnce() -> Result<MemId>,
    ) -> Result<MemId> {
        if properties.len() > 1 {
            return Err(Status::INVALID_PROPERTY);
        }
        let mem = call()?;
        self.mems
            .with(mem, |record| record.listed = !properties.is_empty());
        Ok(mem)
    }

    #[inline]
    fn hidden_flags(&self, mem: MemId) -> u64 {
        match self.lacks(Version::V1_2) {
            true => self.mems.with(mem, |record| record.hidden).unwrap_or(0),
            false => 0,
        }
    }

    #[inline]
    fn refuse(&self, mem: MemId, flags: u64) -> Result {
        match self.hidden_flags(mem) & flags {
            0 => Ok(()),
            _ => Err(Status::INVALID_OPERATION),
        }
    }

    /// Refuses a transfer that `mem`'s hidden flag forbids.
    #[inline(always)]
    pub fn permit(&self, function: Function, mem: MemId) -> Result {
        use Function::*;
        match function {
            clEnqueueReadBuffer | clEnqueueReadBufferRect | clEnqueueReadImage => {
                self.refuse(mem, NO_READS)
            }
            clEnqueueWriteBuffer | clEnqueueWriteBufferRect | clEnqueueWriteImage => {
                self.refuse(mem, NO_WRITES)
            }
            _ => Ok(()),
        }
    }

    /// The flags with which the driver can map `mem`, if its hidden flag allows that.
    fn map_flags(&self, mem: MemId, flags: u64) -> Result<u64> {
        let flags = shim::map_flags(&self.api, flags)?;
        let bar = |flag, forbidding| if flags & flag == 0 { 0 } else { forbidding };
        self.refuse(
            mem,
            bar(sys::CL_MAP_READ, NO_READS) | bar(sys::CL_MAP_WRITE, NO_WRITES),
        )?;
        Ok(flags)
    }

    pub unsafe fn clCreateBuffer(
        &self,
        context: ContextId,
        flags: u64,
        size: usize,
        host: *mut c_void,
    ) -> Result<MemId> {
        self.create_memory(flags, |flags| {
            // SAFETY: the arguments are the program's own.
            create(|status| unsafe {
                (self.api.clCreateBuffer)(context, flags, size, host, status)
            })
        })
    }

    pub unsafe fn clCreateBufferWithProperties(
        &self,
        context: ContextId,
        properties: *const u64,
        flags: u64,
        size: usize,
        host: *mut c_void,
    ) -> Result<MemId> {
        // SAFETY: the arguments are the program's own.
        unsafe {
            let list = property_list(properties);
            if self.emulates_list(Function::clCreateBufferWithProperties, list) {
                return self
                    .create_listed(list, || self.clCreateBuffer(context, flags, size, host));
            }
            let call = self.api.clCreateBufferWithProperties;
            self.create_memory(flags, |flags| {
                create(|status| call(context, properties, flags, size, host, status))
            })
        }
    }

    pub unsafe fn clCreateSubBuffer(
        &self,
        parent: MemId,
        flags: u64,
        kind: u32,
        region: *const c_void,
    ) -> Result<MemId> {
        let (inherited, asked) = (self.hidden_flags(parent), flags & HOST_ACCESS);
        if inherited != 0 && ![0, inherited, sys::CL_MEM_HOST_NO_ACCESS].contains(&asked) {
            return Err(Status::INVALID_VALUE);
        }
        let mem = self.create_memory(
            if asked == 0 { flags | inherited } else { flags },
            |flags| {
                // SAFETY: the arguments are the program's own.
                create(|status| unsafe {
                    (self.api.clCreateSubBuffer)(parent, flags, kind, region, status)
                })
            },
        )?;
        if self.mems.retain(parent) {
            self.mems.with(mem, |record| record.parent = Some(parent));
        }
        Ok(mem)
    }

    pub unsafe fn clCreateImage2D(
        &self,
        context: ContextId,
        flags: u64,
        format: *const ImageFormat,
        width: usize,
        height: usize,
        row: usize,
        host: *mut c_void,
    ) -> Result<MemId> {
        let call = self.api.clCreateImage2D;
        self.create_memory(flags, |flags| {
            // SAFETY: the arguments are the program's own.
            create(|status| unsafe {
                call(context, flags, format, width, height, row, host, status)
            })
        })
    }

    pub unsafe fn clCreateImage3D(
        &self,
        context: ContextId,
        flags: u64,
        format: *const ImageFormat,
        width: usize,
        height: usize,
        depth: usize,
        row: usize,
        slice: usize,
        host: *mut c_void,
    ) -> Result<MemId> {
        let call = self.api.clCreateImage3D;
        self.create_memory(flags, |flags| {
            // SAFETY: the arguments are the program's own.
            create(|status| unsafe {
                call(
                    context, flags, format, width, height, depth, row, slice, host, status,
                )
            })
        })
    }

    pub unsafe fn clCreateImage(
        &self,
        context: ContextId,
        flags: u64,
        format: *const ImageFormat,
        shape: *const ImageDesc,
        host: *mut c_void,
    ) -> Result<MemId> {
        // SAFETY: the arguments are the program's own.
        self.create_memory(flags, |flags| unsafe {
            if !self.api.emulates(Function::clCreateImage) {
                return create(|status| {
                    (self.api.clCreateImage)(context, flags, format, shape, host, status)
                });
            }
            let format = format
                .as_ref()
                .ok_or(Status::INVALID_IMAGE_FORMAT_DESCRIPTOR)?;
            let shape = shape.as_ref().ok_or(Status::INVALID_IMAGE_DESCRIPTOR)?;
            shim::create_image(&self.api, context, flags, format, shape, host)
        })
    }

    pub unsafe fn clCreateImageWithProperties(
        &self,
        context: ContextId,
        properties: *const u64,
        flags: u64,
        format: *const ImageFormat,
        shape: *const ImageDesc,
        host: *mut c_void,
    ) -> Result<MemId> {
        // SAFETY: the arguments are the program's own.
        unsafe {
            let list = property_list(properties);
            if self.emulates_list(Function::clCreateImageWithProperties, list) {
                return self.create_listed(list, || {
                    self.clCreateImage(context, flags, format, shape, host)
                });
            }
            let call = self.api.clCreateImageWithProperties;
            self.create_memory(flags, |flags| {
                create(|status| call(context, properties, flags, format, shape, host, status))
            })
        }
    }

    pub unsafe fn clCreateFromGLTexture(
        &self,
        context: ContextId,
        flags: u64,
        target: u32,
        level: i32,
        texture: u32,
    ) -> Result<MemId> {
        const GL_TEXTURE_3D: u32 = 0x806F;
        let call = match target {
            _ if !self.api.emulates(Function::clCreateFromGLTexture) => {
                self.api.clCreateFromGLTexture
            }
            GL_TEXTURE_3D => self.api.clCreateFromGLTexture3D,
            _ => self.api.clCreateFromGLTexture2D,
        };
        // SAFETY: the arguments are the program's own.
        create(|status| unsafe { call(context, flags, target, level, texture, status) })
    }

    pub unsafe fn clGetSupportedImageFormats(
        &self,
        context: ContextId,
        flags: u64,
        kind: u32,
        capacity: u32,
        formats: *mut ImageFormat,
        count: *mut u32,
    ) -> Result {
        let flags = shim::mem_flags(&self.api, flags)?;
        let newer = sys::CL_MEM_OBJECT_IMAGE2D_ARRAY..=sys::CL_MEM_OBJECT_IMAGE1D_BUFFER;
        let lacks_kind = !self.api.has(Function::clCreateImage) && newer.contains(&kind);
        let lacks_access = !self.api.has(Function::clCreatePipe)
            && self.lacks(Version::V2_0)
            && flags & sys::CL_MEM_KERNEL_READ_AND_WRITE != 0;
        // SAFETY: the arguments are the program's own.
        unsafe {
            if !lacks_kind && !lacks_access {
                return (self.api.clGetSupportedImageFormats)(
                    context, flags, kind, capacity, formats, count,
                )
                .check();
            }
            if capacity == 0 && !formats.is_null() {
                return Err(Status::INVALID_VALUE);
            }
            if !count.is_null() {
                count.write(0);
            }
        }
        Ok(())
    }

    pub unsafe fn clEnqueueMapBuffer(
        &self,
        queue: QueueId,
        mem: MemId,
        blocking: u32,
        flags: u64,
        offset: usize,
        size: usize,
        waits: u32,
        wait: *const EventId,
        event: *mut EventId,
    ) -> Result<*mut c_void> {
        let (call, flags) = (self.api.clEnqueueMapBuffer, self.map_flags(mem, flags)?);
        // SAFETY: the arguments are the program's own.
        create(|status| unsafe {
            call(
                queue, mem, blocking, flags, offset, size, waits, wait, event, status,
            )
        })
    }

    pub unsafe fn clEnqueueMapImage(
        &self,
        queue: QueueId,
        image: MemId,
        blocking: u32,
        flags: u64,
        origin: *const usize,
        region: *const usize,
        row: *mut usize,
        slice: *mut usize,
        waits: u32,
        wait: *const EventId,
        event: *mut EventId,
    ) -> Result<*mut c_void> {
        let (call, flags) = (self.api.clEnqueueMapImage, self.map_flags(image, flags)?);
        // SAFETY: the arguments are the program's own.
        create(|status| unsafe {
            call(
                queue, image, blocking, flags, origin, region, row, slice, waits, wait, event,
                status,
            )
        })
    }

    pub unsafe fn clRetainMemObject(&self, mem: MemId) -> Result {
        // SAFETY: the object is the program's own.
        unsafe { self.retain(&self.mems, mem) }
    }

    pub unsafe fn clReleaseMemObject(&self, mem: MemId) -> Result {
        if let Some(parent) = self.mems.release(mem).and_then(|record| record.parent) {
            self.mems.release(parent);
        }
        // SAFETY: the reference is the program's own.
        unsafe { self.release(mem) }
    }

    pub unsafe fn clGetMemObjectInfo(
        &self,
        mem: MemId,
        name: u32,
        size: usize,
        value: *mut c_void,
        size_out: *mut usize,
    ) -> Result {
        // SAFETY: the arguments are the program's own.
        unsafe {
            let query = Query::new(size, value, size_out);
            match name {
                sys::CL_MEM_FLAGS if self.lacks(Version::V1_2) => {
                    query.scalar(self.object(mem).scalar::<u64>(name)? | self.hidden_flags(mem))
                }
                // Before 1.2, this was also the pointer that had been copied from.
                sys::CL_MEM_HOST_PTR
                    if self.lacks(Version::V1_2)
                        && self.report.version >= Version::V1_2
                        && self.object(mem).scalar::<u64>(sys::CL_MEM_FLAGS)?
                            & sys::CL_MEM_USE_HOST_PTR
                            == 0 =>
                {
                    query.scalar(0usize)
                }
                sys::CL_MEM_USES_SVM_POINTER
                    if self.lacks(Version::V2_0) && !self.api.has(Function::clSVMAlloc) =>
                {
                    query.scalar(sys::CL_FALSE)
                }
                sys::CL_MEM_PROPERTIES if self.lacks(Version::V3_0) => {
                    let listed = self.mems.with(mem, |record| record.listed) == Some(true);
                    query.list(&[0u64][..usize::from(listed)])
                }
                _ => query.pass(&self.api, mem, name),
            }
        }
    }

    pub unsafe fn clGetImageInfo(
        &self,
        image: MemId,
        name: u32,
        size: usize,
        value: *mut c_void,
        size_out: *mut usize,
    ) -> Result {
        let newer = sys::CL_IMAGE_ARRAY_SIZE..=sys::CL_IMAGE_NUM_SAMPLES;
        // SAFETY: the arguments are the program's own.
        unsafe {
            if self.api.has(Function::clCreateImage) || !newer.contains(&name) {
                return (self.api.clGetImageInfo)(image, name, size, value, size_out).check();
            }
            if self.object(image).scalar::<u32>(sys::CL_MEM_TYPE)? == sys::CL_MEM_OBJECT_BUFFER {
                return Err(Status::INVALID_MEM_OBJECT);
            }
            let query = Query::new(size, value, size_out);
            match name {
                sys::CL_IMAGE_ARRAY_SIZE => query.scalar(0usize),
                sys::CL_IMAGE_BUFFER => query.scalar(MemId::NULL),
                _ => query.scalar(0u32),
            }
        }
    }

    pub unsafe fn clGetPipeInfo(
        &self,
        pipe: MemId,
        name: u32,
        size: usize,
        value: *mut c_void,
        size_out: *mut usize,
    ) -> Result {
        if !self.api.has(Function::clGetPipeInfo) {
            return Err(Status::INVALID_MEM_OBJECT);
        }
        // SAFETY: the arguments are the program's own.
        unsafe { (self.api.clGetPipeInfo)(pipe, name, size, value, size_out) }.check()
    }
}
