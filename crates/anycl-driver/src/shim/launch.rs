//! Launches whose global size is no multiple of their local size, and the choice of a local size.

use super::Enqueued;
use crate::{Api, DeviceId, EventId, KernelId, Object, QueueId, Status, info, sys};

/// The work-items of a launch. Dimensions past `dimensions` have a size of 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NdRange {
    /// 1, 2 or 3.
    pub dimensions: u32,
    /// The first global id.
    pub offset: [usize; 3],
    /// The number of work-items.
    pub global: [usize; 3],
    /// The size of a work-group. None is zero.
    pub local: [usize; 3],
}

impl NdRange {
    /// The uniform ranges that together have the same work-groups: the whole ones, and the smaller
    /// ones at the end of each dimension. There are at most eight.
    pub fn split(self) -> Vec<Self> {
        let mut parts = vec![self];
        for at in 0..3 {
            let rest = self.global[at] % self.local[at];
            let whole = self.global[at] - rest;
            let cut = |part: Self| {
                let (mut first, mut last) = (part, part);
                first.global[at] = whole;
                last.offset[at] += whole;
                (last.global[at], last.local[at]) = (rest, rest);
                [first, last]
            };
            let halves = parts.into_iter().flat_map(cut);
            parts = halves.filter(|part| part.global[at] > 0).collect();
        }
        parts
    }

    /// The same work-items, in the largest uniform groups that are no larger than these.
    pub fn regroup(self) -> Self {
        let local = [0, 1, 2].map(|at| largest_divisor(self.global[at], self.local[at]));
        Self { local, ..self }
    }
}

fn largest_divisor(number: usize, most: usize) -> usize {
    let mut sizes = (1..=most.min(number)).rev();
    sizes.find(|size| number % size == 0).unwrap_or(1)
}

/// Launches a kernel over `first` and then over each of `others`, as one command.
///
/// # Safety
/// See the [module](super). The kernel must be safe to run over each range.
pub unsafe fn launch_parts<'a>(
    api: &'a Api,
    queue: QueueId,
    kernel: KernelId,
    (first, others): (&NdRange, &[NdRange]),
    wait: &[EventId],
) -> Result<Enqueued<'a>, Status> {
    let step = |part: NdRange| {
        // SAFETY: the caller's promise.
        move |count, list, event| unsafe {
            // OpenCL 1.0 takes no offset.
            let offset = match part.offset {
                [0, 0, 0] => std::ptr::null(),
                _ => part.offset.as_ptr(),
            };
            let (global, local) = (part.global.as_ptr(), part.local.as_ptr());
            let launch = api.clEnqueueNDRangeKernel;
            let dimensions = part.dimensions;
            launch(
                queue, kernel, dimensions, offset, global, local, count, list, event,
            )
        }
    };
    // SAFETY: each step makes an event.
    unsafe {
        let started = Enqueued::start(api, wait, step(*first))?;
        (others.iter()).try_fold(started, |steps, &part| steps.then(step(part)))
    }
}

/// What a device allows the work-groups of one kernel.
#[derive(Clone, Debug)]
pub struct GroupLimits {
    /// The kernel's `reqd_work_group_size`, if it has one.
    pub required: Option<[usize; 3]>,
    /// The most work-items in a group.
    pub total: usize,
    /// The most along each dimension.
    pub sides: Vec<usize>,
}

impl GroupLimits {
    /// Asks the driver.
    ///
    /// # Safety
    /// See the [module](super).
    pub unsafe fn of(api: &Api, kernel: KernelId, device: DeviceId) -> Result<Self, Status> {
        let ask = |name| {
            // SAFETY: the handles are live, and `info` gives valid destinations.
            info::list::<usize>(|n, value, size| unsafe {
                (api.clGetKernelWorkGroupInfo)(kernel, device, name, n, value, size)
            })
        };
        let required = <[usize; 3]>::try_from(ask(sys::CL_KERNEL_COMPILE_WORK_GROUP_SIZE)?);
        Ok(Self {
            required: required.ok().filter(|sizes| sizes[0] != 0),
            total: *ask(sys::CL_KERNEL_WORK_GROUP_SIZE)?.first().unwrap_or(&1),
            // SAFETY: the device is live.
            sides: unsafe { Object::new(api, device) }.list(sys::CL_DEVICE_MAX_WORK_ITEM_SIZES)?,
        })
    }

    /// A local size with which the kernel can be launched over `global`.
    pub fn suggest(&self, global: &[usize]) -> Vec<usize> {
        /// Larger groups seldom help, and leave fewer of them to spread over the device.
        const ENOUGH: usize = 256;

        if let Some(required) = self.required {
            let sizes = required.into_iter().chain(std::iter::repeat(1));
            return sizes.take(global.len()).collect();
        }
        let mut room = self.total.min(ENOUGH);
        let choose = |(&count, &side): (&usize, &usize)| {
            let size = largest_divisor(count, room.min(side));
            room /= size;
            size
        };
        global.iter().zip(&self.sides).map(choose).collect()
    }
}
