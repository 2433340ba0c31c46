//! One launch of a kernel.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use anycl_core::{Buffer, Error, Number, Result, Stream};
use anycl_runtime as runtime;

use crate::argument::{Argument, wanted};
use crate::work_group::Sizes;
use crate::{Event, Image, Kernel, check_count, opencl, params};

/// The sizes and arguments of a launch. Any fault in them is reported by [`run`](Self::run), which
/// counts arguments from 0.
#[must_use = "nothing happens until `run` is called"]
pub struct Launch<'a> {
    kernel: &'a Kernel,
    sizes: Sizes,
    arguments: Vec<Result<Argument<'a>>>,
}

impl Kernel {
    /// Starts a launch over one to three `global` sizes. Give it each argument in order, and then
    /// [`run`](Launch::run) it.
    pub fn launch(&self, global: &[usize]) -> Launch<'_> {
        let sizes = Sizes {
            global: global.to_vec(),
            ..Sizes::default()
        };
        Launch {
            kernel: self,
            sizes,
            arguments: Vec::with_capacity(self.arg_count),
        }
    }
}

impl<'a> Launch<'a> {
    /// Sets the size of a work-group. Without this, it is the one that the kernel requires, or else
    /// one that suits the device and divides the global sizes.
    pub fn work_group(mut self, size: &[usize]) -> Self {
        self.sizes.group = Some(size.to_vec());
        self
    }

    /// Lets the global sizes grow to whole work-groups, which can then be large whatever the sizes.
    /// The kernel must ignore the extra work-items.
    pub fn round_up(mut self) -> Self {
        self.sizes.round_up = true;
        self
    }

    /// Passes a buffer for a `__global` or `__constant` pointer to `T` or to vectors of it.
    pub fn buffer<T: Number>(self, buffer: &'a Buffer<T>) -> Self {
        let memory = self.memory(buffer);
        self.push(memory.map(|memory| Argument::Buffer(T::NAME, memory.mem())))
    }

    /// Passes a range of a buffer. Its start must be aligned as the device asks, often to 128 bytes.
    pub fn sub_buffer<T: Number>(self, buffer: &'a Buffer<T>, range: Range<usize>) -> Self {
        let memory = self.memory(buffer);
        let part =
            memory.and_then(|memory| Ok(memory.cast::<T>().part(range.start, range.len())?));
        self.push(part.map(|part| Argument::Part(T::NAME, part)))
    }

    /// Passes an image for an `image2d_t`.
    pub fn image<T: Number>(self, image: &'a Image<T>) -> Self {
        let mem = image.mem_for(self.stream());
        self.push(mem.map(Argument::Image))
    }

    /// Sets aside `len` elements in each work-group for a `__local` pointer.
    pub fn local<T: Number>(self, len: usize) -> Self {
        self.push(match len.saturating_mul(size_of::<T>()) {
            0 => Err(Error::invalid("local memory cannot be empty")),
            bytes => Ok(Argument::Local(T::NAME, bytes)),
        })
    }

    /// Passes a number. An integer may differ from its parameter in sign if both can hold it. A C++
    /// `bool` takes any integer.
    pub fn value<T: Number>(self, value: T) -> Self {
        self.vector(&[value])
    }

    /// Passes the lanes of a vector, such as four `f32` for a `float4`.
    pub fn vector<T: Number>(self, lanes: &[T]) -> Self {
        let mut bytes = bytemuck::cast_slice(lanes).to_vec();
        if lanes.len() == 3 {
            bytes.resize(4 * size_of::<T>(), 0);
        }
        self.push(Ok(Argument::Value(T::NAME, lanes.len(), bytes)))
    }

    /// Passes a struct, or any other value, as its bytes.
    pub fn bytes(self, bytes: &'a [u8]) -> Self {
        self.push(Ok(Argument::Bytes(bytes)))
    }

    /// Checks the launch and queues it. If a global size is 0, no work-item runs.
    ///
    /// # Safety
    /// The kernel must stay inside its buffers and images, and no buffer that it writes may be
    /// mapped, in a replay either. Where a parameter's type depends on a macro that only the
    /// driver's compiler knows, it is not checked, and a number must not be passed for a pointer.
    pub unsafe fn run(self) -> Result<Event> {
        let (kernel, stream) = (self.kernel, self.stream());
        let args = self.checked()?;
        let settled = kernel.limits.settle(&self.sizes);
        let [global, group] = settled.map_err(|why| self.fault(why))?;
        if global.contains(&0) {
            return crate::marker(stream);
        }
        let (kernel, arguments) = (&kernel.built, &args[..]);
        let launch = anycl_core::Launch {
            kernel,
            global: &global,
            local: &group,
            arguments,
        };
        // SAFETY: the arguments have the declared types, and the caller answers for the rest.
        let event = unsafe { opencl(stream)?.submit(launch, true) }?;
        Ok(Event::new(stream, event))
    }

    fn checked(&self) -> Result<Vec<runtime::Arg<'_>>> {
        let (params, given) = (params(self.kernel), self.arguments.len());
        check_count(self.kernel, given)?;
        let (mut args, mut local) = (Vec::with_capacity(given), 0u64);
        for (index, argument) in self.arguments.iter().enumerate() {
            let param = params.map(|params| &params[index]);
            let place = || match param {
                Some(param) => format!("argument {index} ({} {})", param.type_name, param.name),
                None => format!("argument {index}"),
            };
            let argument = (argument.as_ref())
                .map_err(|why| self.fault(format!("cannot take {}: {why}", place())))?;
            args.push(argument.pass(param).ok_or_else(|| {
                let wanted = param.map(wanted).unwrap_or_default();
                self.fault(format!("takes {wanted} as {}, not {argument}", place()))
            })?);
            if let Argument::Local(_, bytes) = argument {
                local = local.saturating_add(*bytes as u64);
                if local > self.kernel.local_room {
                    return Err(self.fault(format!(
                        "has room for {} bytes of local memory, and {} brings it to {local}",
                        self.kernel.local_room,
                        place()
                    )));
                }
            }
        }
        Ok(args)
    }

    fn stream(&self) -> &'a Arc<Stream> {
        &self.kernel.program.0.stream
    }

    fn memory<T: Number>(&self, buffer: &'a Buffer<T>) -> Result<&'a runtime::Buffer<u8>> {
        buffer.whole().check_owner("the buffer", self.stream())?;
        Ok((buffer.whole().device_buffer()).expect("a program's stream has a device"))
    }

    fn push(mut self, argument: Result<Argument<'a>>) -> Self {
        self.arguments.push(argument);
        self
    }

    fn fault(&self, why: String) -> Error {
        Error::invalid(format!("the kernel {} {why}", self.kernel.name))
    }
}

impl fmt::Debug for Launch<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Launch({}, {:?})", self.kernel.name, self.sizes.global)
    }
}
