//! The one place where programs are built, saved to disk and remembered.

use std::any::{Any, TypeId};
use std::hash::Hash;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use anycl_kernels::{Generated, PtxEdit, Source};
use anycl_runtime::{self as runtime, Cache, Context, Key, Quirks};
use foldhash::HashMap;

use crate::{Error, ErrorKind, Result, lock};

/// The kernels of one context and device, and whatever else is worth working out only once.
///
/// No lock is held during a build, so it delays only the calls that need the same kernel.
pub struct KernelCache {
    context: Context,
    quirks: Quirks,
    disk: Cache,
    /// A [`Shelf`] for each pair of a key type and a value type.
    shelves: Mutex<HashMap<TypeId, Box<dyn Any + Send>>>,
    /// Counts the calls of [`forget_shortages`](Self::forget_shortages).
    epoch: AtomicU64,
}

type Shelf<K, V> = HashMap<K, Entry<V>>;
/// A result, and the epoch in which it was reached.
type Entry<V> = Arc<OnceLock<(Result<V>, u64)>>;

/// What a program is built from.
#[derive(Clone, Copy)]
pub struct ProgramSource<'a> {
    /// OpenCL C.
    pub text: &'a str,
    /// The compiler's options.
    pub options: &'a str,
    /// An edit that the binary needs before it is run.
    pub ptx: Option<PtxEdit>,
    /// See [`Generated::SLOW_TO_BUILD`].
    pub slow_to_build: bool,
}

impl<'a> ProgramSource<'a> {
    /// Warnings about generated code help nobody, and some drivers print them.
    pub const QUIET: &'static str = "-w";

    /// A small program with no edit.
    pub fn new(text: &'a str, options: &'a str) -> Self {
        let (ptx, slow_to_build) = (None, false);
        Self {
            text,
            options,
            ptx,
            slow_to_build,
        }
    }
}

/// A built program.
pub struct Program {
    /// The driver's object.
    pub handle: runtime::Program,
    /// What the compiler said.
    pub log: String,
    /// Where its binary belongs, until it is there.
    unsaved: Mutex<Option<(Cache, Key)>>,
}

/// A kernel that any thread may launch.
pub struct Kernel {
    /// OpenCL keeps arguments in this object, so it is locked while a launch is queued.
    pub(crate) handle: Mutex<runtime::Kernel>,
    pub(crate) launched: AtomicBool,
    /// The program that it belongs to.
    pub program: Arc<Program>,
    /// The work-items in a work-group, unless each launch chooses them.
    pub items: usize,
}

impl KernelCache {
    pub(crate) fn new(context: &Context, disk: Cache) -> Self {
        Self {
            context: context.clone(),
            quirks: Quirks::of(context.device().profile()),
            disk,
            shelves: Mutex::default(),
            epoch: AtomicU64::new(0),
        }
    }

    /// The store on disk.
    pub fn disk(&self) -> &Cache {
        &self.disk
    }

    /// The result that `make` gave when this key was first asked for. Other threads that ask
    /// meanwhile wait for it.
    pub fn once<K, V>(&self, key: K, make: impl FnOnce() -> Result<V>) -> Result<V>
    where
        K: Eq + Hash + Send + 'static,
        V: Clone + Send + Sync + 'static,
    {
        let epoch = self.epoch.load(Relaxed);
        let entry = self.entry(key, |entry: &mut Entry<V>| {
            if matches!(entry.get(), Some((Err(why), old)) if why.is_shortage() && *old != epoch) {
                *entry = Entry::default();
            }
            Arc::clone(entry)
        });
        entry.get_or_init(|| (make(), epoch)).0.clone()
    }

    /// Makes [`once`](Self::once) give this error for a key whose value has proved useless.
    pub fn condemn<K, V>(&self, key: K, why: Error)
    where
        K: Eq + Hash + Send + 'static,
        V: Send + Sync + 'static,
    {
        let verdict = (Err(why), self.epoch.load(Relaxed));
        self.entry(key, |entry: &mut Entry<V>| {
            *entry = Arc::new(verdict.into())
        });
    }

    /// Has everything that failed for want of memory or resources tried again. A shortage may pass,
    /// so it is worth remembering only while something else serves in its place.
    pub fn forget_shortages(&self) {
        self.epoch.fetch_add(1, Relaxed);
    }

    fn entry<K, V, R>(&self, key: K, look: impl FnOnce(&mut Entry<V>) -> R) -> R
    where
        K: Eq + Hash + Send + 'static,
        V: Send + Sync + 'static,
    {
        let mut shelves = lock(&self.shelves);
        let shelf = (shelves.entry(TypeId::of::<Shelf<K, V>>()))
            .or_insert_with(|| Box::new(Shelf::<K, V>::default()))
            .downcast_mut::<Shelf<K, V>>()
            .expect("a shelf is kept under its type");
        look(shelf.entry(key).or_default())
    }

    /// A generated kernel, which is built if it is new.
    pub fn kernel<K: Generated>(&self, spec: &K) -> Result<Arc<Kernel>> {
        self.once(spec.clone(), || {
            let Source { text, entry, ptx } = self.source(spec)?;
            let source = ProgramSource {
                ptx,
                slow_to_build: K::SLOW_TO_BUILD,
                ..ProgramSource::new(&text, ProgramSource::QUIET)
            };
            let (program, handle) = self.build(source, spec, |program| program.kernel(entry))?;
            let (mut items, allowed) = (spec.items() as usize, handle.max_work_group().max(1));
            if items > allowed && !self.quirks.understates_work_group {
                if !spec.takes_smaller_groups() {
                    return Err(broken(format!(
                        "it needs {items} work-items in a group, and once built it allows {allowed}"
                    )));
                }
                items = 1 << allowed.ilog2();
            }
            if !K::SLOW_TO_BUILD {
                program.save();
            }
            Ok(Arc::new(Kernel::new(program, handle, items)))
        })
    }

    /// The key on disk for `what` is known of these kernels. Any change to their text changes it.
    pub(crate) fn key(&self, what: &str, specs: &[impl Generated]) -> Result<Key> {
        let sources: Result<Vec<_>> = specs.iter().map(|spec| self.source(spec)).collect();
        let parts = [what, &format!("{:?}", sources?)];
        Ok(Key::new(self.context.device().profile(), &parts))
    }

    fn source(&self, spec: &impl Generated) -> Result<Source> {
        let source = spec.source().map_err(broken)?;
        match self.quirks.aborts_on_vload {
            true => source.without_vload().map_err(broken),
            false => Ok(source),
        }
    }

    /// Loads a program from disk, or else compiles it, and gives what `open` makes of it. A binary
    /// on which `open` fails is compiled again. `name` is for the log.
    pub fn build<R>(
        &self,
        source: ProgramSource<'_>,
        name: &dyn std::fmt::Display,
        open: impl Fn(&runtime::Program) -> runtime::Result<R>,
    ) -> runtime::Result<(Arc<Program>, R)> {
        let (text, options, ptx) = (source.text, source.options, source.ptx);
        let context = &self.context;
        let parts = ["program", options, &format!("{ptx:?}"), text];
        let key = Key::new(context.device().profile(), &parts);
        let program = |handle, log, unsaved| {
            let unsaved = Mutex::new(unsaved);
            Arc::new(Program {
                handle,
                log,
                unsaved,
            })
        };
        let _alone = self.quirks.lock_first_calls();
        let load = |entry: Vec<u8>| {
            let end = entry.iter().position(|&byte| byte == 0)?;
            let handle = runtime::Program::from_binary(context, &entry[end + 1..], options)
                .inspect_err(|error| tracing::debug!("a cached program does not load: {error}"))
                .ok()?;
            let (opened, log) = (open(&handle).ok()?, String::from_utf8_lossy(&entry[..end]));
            Some((program(handle, log.into_owned(), None), opened))
        };
        if let Some(loaded) = self.disk.get(&key).and_then(load) {
            return Ok(loaded);
        }
        tracing::info!("building {name}");
        let worthwhile = source.slow_to_build || !self.quirks.slow_binaries;
        let saves = worthwhile && self.disk.folder().is_some();
        let mut handle = match saves {
            true => runtime::Program::build_for_binary(context, text, options),
            false => runtime::Program::build(context, text, options),
        }?;
        let log = handle.log();
        if let Some(edit) = ptx {
            let binary = edit.apply(&handle.binary()?);
            let binary = binary.map_err(|why| runtime::Error::Invalid(why.0))?;
            handle = runtime::Program::from_binary(context, &binary, options)?;
        }
        let opened = open(&handle)?;
        let unsaved = saves.then(|| (self.disk.clone(), key));
        Ok((program(handle, log, unsaved), opened))
    }
}

/// The error for a kernel that cannot be used.
pub(crate) fn broken(reason: impl ToString) -> Error {
    Error::new(ErrorKind::Driver, reason.to_string())
}

impl Program {
    /// Puts the log and the binary on disk, unless they are there.
    ///
    /// Call it once a kernel has been made, because some drivers finish compiling only then. No
    /// launch of it may be running: asking for the binary during a first launch crashes PoCL.
    pub fn save(&self) {
        // The lock is held throughout, so that no other thread gets to a launch meanwhile.
        let mut unsaved = lock(&self.unsaved);
        let Some((disk, key)) = unsaved.take() else {
            return;
        };
        match self.handle.binary() {
            Ok(binary) => disk.put(&key, &[self.log.as_bytes(), &[0], &binary].concat()),
            Err(error) => tracing::debug!("a program is not cached: {error}"),
        }
    }
}

impl Kernel {
    /// A kernel of `program`, with work-groups of `items`.
    pub fn new(program: Arc<Program>, handle: runtime::Kernel, items: usize) -> Self {
        Self {
            handle: Mutex::new(handle),
            launched: AtomicBool::new(false),
            program,
            items,
        }
    }
}
