//! Launches. Uneven work-groups, where the global size is no multiple of the local size, are
//! emulated for the programs that may expect them.

use std::collections::HashMap;
use std::slice;

use anycl_driver::shim::{self, GroupLimits, NdRange};
use anycl_driver::types::*;
use anycl_driver::{Function, Version, sys};
use anycl_source::{Dependence, Options, dependences};

use crate::Result;
use crate::building::{Build, UNIFORM_GROUPS, has_word};
use crate::driver::Driver;

/// Why uneven work-groups cannot be emulated, in words that complete the log's sentence.
type Refusal = String;

/// What each kernel of a build can observe of its launch.
pub type Dependences = std::result::Result<HashMap<String, Dependence>, Refusal>;

const NOT_PROMISED: &str = "the program was not built from source with -x clc++, or under an \
                            ANYCL_REPORT_VERSION of 2.x";

impl Driver {
    /// Whether the reported version promises uneven work-groups that the driver lacks. OpenCL 3.0
    /// made them optional again.
    pub fn promises_uneven_groups(&self) -> bool {
        self.lacks(Version::V2_0) && self.report.version.major == 2
    }

    pub unsafe fn clEnqueueNDRangeKernel(
        &'static self,
        queue: QueueId,
        kernel: KernelId,
        dimensions: u32,
        offset: *const usize,
        global: *const usize,
        local: *const usize,
        waits: u32,
        wait: *const EventId,
        event: *mut EventId,
    ) -> Result {
        // SAFETY: the arguments are the program's own, and the parts have the same work-items.
        unsafe {
            let [offsets, globals, locals] =
                [offset, global, local].map(|it| sizes(it, dimensions));
            let plan = uneven_range(offsets, globals, locals)
                .map(|range| self.plan_uneven(queue, kernel, range));
            let outcome = match plan.as_ref().and_then(|it| it.as_ref().ok()?.split_first()) {
                Some(parts) => self.emulate(
                    sys::CL_COMMAND_NDRANGE_KERNEL,
                    (waits, wait, event),
                    |wait| shim::launch_parts(&self.api, queue, kernel, parts, wait),
                ),
                // The driver may have uneven work-groups itself.
                None => (self.api.clEnqueueNDRangeKernel)(
                    queue, kernel, dimensions, offset, global, local, waits, wait, event,
                )
                .check(),
            };
            outcome.inspect_err(|&status| {
                tracing::warn!(
                    "the launch of {} with global size {globals:?} and local size {locals:?} was \
                     refused: {status}{}",
                    self.name_in_log(kernel, status),
                    match plan {
                        Some(Err(why)) =>
                            format!(". Uneven work-groups are not emulated, as {why}"),
                        _ => String::new(),
                    }
                );
            })
        }
    }

    pub unsafe fn clEnqueueTask(
        &self,
        queue: QueueId,
        kernel: KernelId,
        waits: u32,
        wait: *const EventId,
        event: *mut EventId,
    ) -> Result {
        // SAFETY: the arguments are the program's own.
        unsafe {
            let status = (self.api.clEnqueueTask)(queue, kernel, waits, wait, event);
            status.check().inspect_err(|&status| {
                let name = || self.name_in_log(kernel, status);
                tracing::warn!("the launch of {} as a task was refused: {status}", name());
            })
        }
    }

    /// # Safety
    /// The driver must have refused a launch of `kernel` with `status`.
    unsafe fn name_in_log(&self, kernel: KernelId, status: Status) -> String {
        let name = match status {
            Status::INVALID_KERNEL | Status::INVALID_COMMAND_QUEUE => Err(status),
            // SAFETY: the driver has not objected to the handle.
            _ => unsafe { self.object(kernel) }.text(sys::CL_KERNEL_FUNCTION_NAME),
        };
        name.unwrap_or_else(|_| "a kernel".to_owned())
    }

    /// Uniform launches that the kernel cannot tell from one over `range`.
    ///
    /// # Safety
    /// The queue must be live.
    #[cold]
    unsafe fn plan_uneven(
        &self,
        queue: QueueId,
        kernel: KernelId,
        range: NdRange,
    ) -> std::result::Result<Vec<NdRange>, Refusal> {
        let failed = |status| format!("a query failed: {status}");
        let program = self.program_of(kernel).ok_or(NOT_PROMISED)?;
        // SAFETY: the caller's promise, and a kernel that has a record is live.
        let (queue, object) = unsafe { (self.object(queue), self.object(kernel)) };
        let device = queue.handle(sys::CL_QUEUE_DEVICE).map_err(failed)?;
        let build = self.build_for(program, device).ok_or(NOT_PROMISED)?;
        // SAFETY: the queue keeps its device alive.
        let read = || unsafe { self.read_dependences(&build, device) };
        let all = build.dependences.get_or_init(read).as_ref()?;
        let name = object.text(sys::CL_KERNEL_FUNCTION_NAME).map_err(failed)?;
        let dependence = all.get(&name).ok_or("the kernel's source was not found")?;

        // SAFETY: as above.
        let limits = unsafe { GroupLimits::of(&self.api, kernel, device) }.map_err(failed)?;
        let items = |range: &NdRange| range.local.into_iter().fold(1, usize::saturating_mul);
        if limits.required.is_some() {
            return Err("the kernel has a reqd_work_group_size".into());
        }
        if items(&range) > limits.total {
            let most = limits.total;
            return Err(format!("a group of this kernel may have {most} work-items"));
        }
        let (parts, regrouped) = (range.split(), range.regroup());
        // Parts need global offsets, which came with OpenCL 1.1.
        let sees_parts = (dependence.on_range.as_deref())
            .or(self.lacks(Version::V1_1).then_some("get_global_id"));
        match (&dependence.on_groups, sees_parts) {
            _ if parts.len() == 1 => Ok(parts),
            // One launch costs less than several, unless its groups would be much smaller.
            (None, None) if 2 * items(&regrouped) >= items(&range) => Ok(vec![regrouped]),
            (_, None) => Ok(parts),
            (None, Some(_)) => Ok(vec![regrouped]),
            (Some(groups), Some(whole)) => Err(format!(
                "the kernel's {groups} would show other groups, and its {whole} would show a \
                 launch in parts"
            )),
        }
    }

    /// # Safety
    /// The device must be live.
    unsafe fn read_dependences(&self, build: &Build, device: DeviceId) -> Dependences {
        let is_cpp = Options::parse(&build.options).is_ok_and(|options| options.cpp);
        let prepared = (build.prepared.as_ref())
            .filter(|_| is_cpp || self.promises_uneven_groups())
            .ok_or(NOT_PROMISED)?;
        if has_word(&prepared.options, UNIFORM_GROUPS) {
            return Err(format!("the program was built with {UNIFORM_GROUPS}"));
        }
        if prepared.text.contains("get_enqueued_") {
            return Err("the program asks for the size with which it was enqueued".into());
        }
        // SAFETY: the caller's promise.
        let target = unsafe { self.target(&[device]) }.map_err(|status| status.to_string())?;
        Options::parse(&prepared.options)
            .and_then(|options| dependences(&prepared.text, &options, &target))
            .map_err(|error| format!("the source cannot be read: {error}"))
    }

    pub unsafe fn clGetKernelSuggestedLocalWorkSize(
        &self,
        queue: QueueId,
        kernel: KernelId,
        dimensions: u32,
        offset: *const usize,
        global: *const usize,
        local: *mut usize,
    ) -> Result {
        let own = if !self
            .api
            .emulates(Function::clGetKernelSuggestedLocalWorkSize)
        {
            Some(self.api.clGetKernelSuggestedLocalWorkSize)
        } else {
            (self.api.has(Function::clGetKernelSuggestedLocalWorkSizeKHR))
                .then_some(self.api.clGetKernelSuggestedLocalWorkSizeKHR)
        };
        // SAFETY: the arguments are the program's own, and `local` has room for each dimension.
        unsafe {
            if let Some(call) = own {
                return call(queue, kernel, dimensions, offset, global, local).check();
            }
            let queue = self.object(queue);
            let context: ContextId = queue.handle(sys::CL_QUEUE_CONTEXT)?;
            if context != self.object(kernel).handle(sys::CL_KERNEL_CONTEXT)? {
                return Err(Status::INVALID_CONTEXT);
            }
            if !(1..=3).contains(&dimensions) {
                return Err(Status::INVALID_WORK_DIMENSION);
            }
            let (offset, global) = (sizes(offset, dimensions), sizes(global, dimensions));
            if global.is_empty() || global.contains(&0) {
                return Err(Status::INVALID_GLOBAL_WORK_SIZE);
            }
            if overflows(offset, global) {
                return Err(Status::INVALID_GLOBAL_OFFSET);
            }
            if local.is_null() {
                return Err(Status::INVALID_VALUE);
            }
            let limits = GroupLimits::of(&self.api, kernel, queue.handle(sys::CL_QUEUE_DEVICE)?)?;
            let suggested = limits.suggest(global);
            local.copy_from(suggested.as_ptr(), suggested.len());
        }
        Ok(())
    }
}

/// An array with a size for each dimension; empty if it is null or the count is not 1, 2 or 3.
///
/// # Safety
/// `array` must be null or hold `dimensions` values for as long as the result is used.
#[inline]
unsafe fn sizes<'a>(array: *const usize, dimensions: u32) -> &'a [usize] {
    match dimensions {
        // SAFETY: the caller's promise.
        1..=3 if !array.is_null() => unsafe { slice::from_raw_parts(array, dimensions as usize) },
        _ => &[],
    }
}

fn overflows(offset: &[usize], global: &[usize]) -> bool {
    let mut pairs = offset.iter().zip(global);
    pairs.any(|(first, &count)| first.checked_add(count).is_none())
}

/// The range of a launch that has uneven work-groups and is otherwise well formed.
#[inline]
fn uneven_range(offset: &[usize], global: &[usize], local: &[usize]) -> Option<NdRange> {
    let mut pairs = global.iter().zip(local);
    let is_uneven = pairs.any(|(count, &size)| count.checked_rem(size).is_some_and(|it| it > 0));
    if !is_uneven || global.contains(&0) || local.contains(&0) || overflows(offset, global) {
        return None;
    }
    let padded = |sizes: &[usize], pad| [0, 1, 2].map(|at| sizes.get(at).copied().unwrap_or(pad));
    Some(NdRange {
        dimensions: global.len() as u32,
        offset: padded(offset, 0),
        global: padded(global, 1),
        local: padded(local, 1),
    })
}
