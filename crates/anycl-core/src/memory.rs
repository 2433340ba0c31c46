//! Untyped memory on the host or on a device, and who is using it.

use std::sync::{Arc, Mutex, Weak};

use anycl_runtime::{self as runtime, Context, Queue, Status};

use crate::{ElementType, Error, ErrorKind, Number, Result, lock};

/// The bytes behind a buffer, a tensor or a workspace. A recording may keep them alive.
pub(crate) struct Memory {
    this: Weak<Self>,
    pub storage: Storage,
    pub bytes: usize,
}

pub(crate) enum Storage {
    Host(HostMemory),
    Device(runtime::Buffer<u8>),
}

pub(crate) struct HostMemory {
    /// Words are aligned for every element type. They are reached only through `start`.
    _words: Vec<u64>,
    pub start: *mut u8,
    /// The readers and the writers for each kind of [`User`].
    users: Mutex<[[usize; 2]; 2]>,
}

// SAFETY: the pointer is followed only in `unsafe` code, by those who hold `Claims` on the memory.
unsafe impl Send for HostMemory {}
// SAFETY: as for `Send`.
unsafe impl Sync for HostMemory {}

/// A vector of zeros, or an error if the host has no room for it.
pub fn host_zeros<T: Number>(len: usize) -> Result<Vec<T>> {
    bytemuck::try_zeroed_vec(len).map_err(|()| no_room(len, T::TYPE))
}

fn no_room(len: usize, element: ElementType) -> Error {
    let message = format!("the host has no room for {len} elements of {element}");
    Error::new(ErrorKind::OutOfMemory, message)
}

impl Memory {
    /// Room for `len` elements: zeros on the host, or any values in a device's context.
    pub fn new(context: Option<&Context>, len: usize, element: ElementType) -> Result<Arc<Self>> {
        let bytes = len.saturating_mul(element.bytes());
        if let Some(context) = context {
            return Ok(Self::of_device(runtime::Buffer::new(context, bytes)?));
        }
        let mut words = host_zeros::<u64>(bytes.div_ceil(8)).map_err(|_| no_room(len, element))?;
        let host = HostMemory {
            start: words.as_mut_ptr().cast(),
            _words: words,
            users: Mutex::default(),
        };
        Ok(Self::over(Storage::Host(host), bytes))
    }

    pub fn of_device(buffer: runtime::Buffer<u8>) -> Arc<Self> {
        let bytes = buffer.len();
        Self::over(Storage::Device(buffer), bytes)
    }

    fn over(storage: Storage, bytes: usize) -> Arc<Self> {
        Arc::new_cyclic(|this| Self {
            this: this.clone(),
            storage,
            bytes,
        })
    }

    /// Memory of at least `needed` bytes: `old` if that is enough.
    ///
    /// Queued work keeps the old memory alive. So the size at least doubles, up to `limit`, and a
    /// run of growing calls holds no more than a few times its last need.
    pub fn grown(
        old: Option<Arc<Self>>,
        context: Option<&Context>,
        [needed, limit]: [usize; 2],
    ) -> Result<Arc<Self>> {
        let held = old.as_ref().map_or(0, |old| old.bytes);
        if let Some(old) = old.filter(|_| held >= needed) {
            return Ok(old);
        }
        let new = |bytes| Self::new(context, bytes, ElementType::U8);
        match held.saturating_mul(2).min(limit) {
            roomy if roomy > needed => new(roomy).or_else(|_| new(needed)),
            _ => new(needed),
        }
    }

    /// Another owner of this memory.
    pub fn share(&self) -> Arc<Self> {
        self.this.upgrade().expect("borrowed memory has an owner")
    }

    pub fn device(&self) -> Option<&runtime::Buffer<u8>> {
        match &self.storage {
            Storage::Device(buffer) => Some(buffer),
            Storage::Host(_) => None,
        }
    }
}

/// Memory that an operation uses, and whether it writes it.
#[derive(Clone, Copy, Default)]
pub struct Access<'a> {
    /// `None` for the caller's own slices.
    pub(crate) memory: Option<&'a Memory>,
    pub(crate) writes: bool,
}

/// Rust's borrows keep calls apart from each other, but they do not know of recordings.
#[derive(Clone, Copy)]
pub(crate) enum User {
    Call,
    Replay,
}

/// The right to use some memory, which keeps replays apart from each other and from calls.
///
/// A claim fails and never waits, because a thread that waits for rayon may run another call. On a
/// device the queue does the ordering, and only a mapping can stand in the way.
pub(crate) struct Claim<'a>(Access<'a>, User);

impl<'a> Claim<'a> {
    pub fn new(access: Access<'a>, user: User) -> Result<Self> {
        match access.memory.map(|memory| &memory.storage) {
            None => {}
            Some(Storage::Device(buffer)) => buffer.mem().written(access.writes).check()?,
            Some(Storage::Host(host)) => {
                let users = &mut *lock(&host.users);
                let rivals = match user {
                    User::Call => &users[User::Replay as usize..],
                    User::Replay => &users[..],
                };
                let clashes =
                    |&[readers, writers]: &[usize; 2]| writers > 0 || access.writes && readers > 0;
                if rivals.iter().any(clashes) {
                    return Err(Error::invalid(
                        "a buffer of a recording cannot be mapped or used elsewhere during a replay",
                    ));
                }
                users[user as usize][usize::from(access.writes)] += 1;
            }
        }
        Ok(Self(access, user))
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        let Self(access, user) = *self;
        if let Some(Storage::Host(host)) = access.memory.map(|memory| &memory.storage) {
            lock(&host.users)[user as usize][usize::from(access.writes)] -= 1;
        }
    }
}

/// Memory that the host sees as a slice.
pub struct Mapping<'a>(Mapped<'a>);

enum Mapped<'a> {
    Host(&'a [u8]),
    HostMut(&'a mut [u8]),
    Device(runtime::Mapped<'a, u8>),
    DeviceMut(runtime::MappedMut<'a, u8>),
}

impl<'a> Mapping<'a> {
    /// # Safety
    /// The bytes must be the caller's to read for `'a`, or with `writes` the caller's alone.
    pub(crate) unsafe fn of_host(start: *mut u8, bytes: usize, writes: bool) -> Self {
        let slice = std::ptr::slice_from_raw_parts_mut(start, bytes);
        // SAFETY: as the caller promises.
        Self(unsafe {
            match writes {
                true => Mapped::HostMut(&mut *slice),
                false => Mapped::Host(&*slice),
            }
        })
    }

    pub(crate) fn of_device(
        queue: &'a Queue,
        buffer: &runtime::Buffer<u8>,
        (element, writes): (ElementType, bool),
    ) -> runtime::Result<Self> {
        let mapping = Self(match writes {
            true => Mapped::DeviceMut(queue.map_mut(buffer)?),
            false => Mapped::Device(queue.map(buffer)?),
        });
        let bytes = mapping.slice::<u8>();
        if !bytes.is_empty() && bytes.as_ptr().addr() % element.real().bytes() != 0 {
            let (device, why) = (queue.context().device(), "it gave a bad address");
            return Err(device.error("clEnqueueMapBuffer", why, Status::MAP_FAILURE));
        }
        Ok(mapping)
    }

    /// The elements, which must be of this type or smaller.
    #[inline]
    pub fn slice<T: Number>(&self) -> &[T] {
        let bytes: &[u8] = match &self.0 {
            Mapped::Host(bytes) => bytes,
            Mapped::HostMut(bytes) => bytes,
            Mapped::Device(bytes) => bytes,
            Mapped::DeviceMut(bytes) => bytes,
        };
        match bytes {
            [] => &[],
            _ => bytemuck::cast_slice(bytes),
        }
    }

    /// As [`slice`](Self::slice), for memory that was mapped to be written.
    #[inline]
    pub fn slice_mut<T: Number>(&mut self) -> &mut [T] {
        let bytes: &mut [u8] = match &mut self.0 {
            Mapped::HostMut(bytes) => bytes,
            Mapped::DeviceMut(bytes) => bytes,
            _ => panic!("the memory was mapped only to be read"),
        };
        match bytes {
            [] => &mut [],
            _ => bytemuck::cast_slice_mut(bytes),
        }
    }
}
