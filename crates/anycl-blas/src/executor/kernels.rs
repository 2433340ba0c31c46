//! Builds kernels, or loads them from the cache on disk.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::collections::hash_map::Entry;

use anycl_kernels::{Generated, Invalid, KernelSpec, Source};
use anycl_runtime::{Cache, Context, Kernel, Key, Program, Quirks};

use crate::{Error, ErrorKind, Result};

/// Warnings about generated code help nobody, and some drivers print them.
const OPTIONS: &str = "-w";

pub(super) struct Kernels {
    context: Context,
    pub cache: Cache,
    /// A [`Shelf`] for each type of [`Generated`].
    shelves: HashMap<TypeId, Box<dyn Any + Send>>,
}

/// Kernels, and why those that failed did.
type Shelf<K> = HashMap<K, Result<Built>>;

pub(super) struct Built {
    pub kernel: Kernel,
    /// The size of its work-groups.
    pub items: usize,
    /// Whether it has been launched outside a plan.
    pub launched: bool,
    /// A program that the cache does not have yet.
    unsaved: Option<(Key, Program)>,
}

impl Kernels {
    pub fn new(context: &Context, cache: Cache) -> Self {
        Self {
            context: context.clone(),
            cache,
            shelves: HashMap::new(),
        }
    }

    /// The key under which `what` is kept for these kernels. Any change to their text changes it.
    pub fn key(&self, what: &str, kernels: &[KernelSpec]) -> Result<Key> {
        let sources: Result<Vec<Source>> = kernels
            .iter()
            .map(|spec| source(&self.context, spec))
            .collect();
        Ok(key(&self.context, what, &sources?))
    }

    /// What came of building a kernel, if that was tried.
    pub fn known<K: Generated>(&self, spec: &K) -> Option<&Result<Built>> {
        let shelf = self.shelves.get(&TypeId::of::<K>())?;
        shelf.downcast_ref::<Shelf<K>>()?.get(spec)
    }

    /// A kernel, which is built if it is new.
    pub fn get<K: Generated>(&mut self, spec: &K) -> Result<&mut Built> {
        let shelf = (self.shelves.entry(TypeId::of::<K>()))
            .or_insert_with(|| Box::new(Shelf::<K>::new()))
            .downcast_mut::<Shelf<K>>();
        let built = match shelf.expect("it is kept under its type").entry(*spec) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                // A routine's small kernel is not worth a second build for the sake of its binary.
                let slow = Quirks::of(self.context.device().profile()).slow_binaries;
                let cache = match slow && TypeId::of::<K>() != TypeId::of::<KernelSpec>() {
                    true => &Cache::disabled(),
                    false => &self.cache,
                };
                match load_or_build(&self.context, cache, spec) {
                    // That says nothing about the kernel.
                    Err(error) if error.kind() == ErrorKind::OutOfMemory => return Err(error),
                    built => entry.insert(built),
                }
            }
        };
        built.as_mut().map_err(|error| error.clone())
    }

    /// Has the kernels that a shortage kept from being built tried again.
    pub fn forget_shortages<K: Generated>(&mut self) {
        let shelf = self.shelves.get_mut(&TypeId::of::<K>());
        if let Some(shelf) = shelf.and_then(|shelf| shelf.downcast_mut::<Shelf<K>>()) {
            shelf.retain(|_, built| !built.as_ref().is_err_and(Error::is_shortage));
        }
    }

    /// Puts a launched kernel's binary in the cache.
    pub fn save(&mut self, spec: &impl Generated) {
        if let Some((key, program)) = self.get(spec).ok().and_then(|built| built.unsaved.take()) {
            program.keep(&self.cache, &key);
        }
    }
}

fn failure(reason: Invalid) -> Error {
    Error::new(ErrorKind::Driver, reason.0)
}

fn source(context: &Context, spec: &impl Generated) -> Result<Source> {
    let source = spec.source().map_err(failure)?;
    match Quirks::of(context.device().profile()).aborts_on_vload {
        true => source.without_vload().map_err(failure),
        false => Ok(source),
    }
}

fn key(context: &Context, what: &str, sources: &[Source]) -> Key {
    let edits = format!("{:?}", Vec::from_iter(sources.iter().map(|s| s.ptx)));
    let mut parts = vec![what, OPTIONS, &edits];
    parts.extend(sources.iter().map(|source| source.text.as_str()));
    Key::new(context.device().profile(), &parts)
}

fn load_or_build(context: &Context, cache: &Cache, spec: &impl Generated) -> Result<Built> {
    let source = source(context, spec)?;
    let key = key(context, "binary", std::slice::from_ref(&source));
    let kept = Program::kept(context, cache, &key, OPTIONS);
    let (kernel, unsaved) = match kept.and_then(|program| program.kernel(source.entry).ok()) {
        Some(kernel) => (kernel, None),
        None => {
            tracing::info!("building {spec}");
            let mut program = match cache.folder() {
                Some(_) => Program::build_for_binary(context, &source.text, OPTIONS),
                None => Program::build(context, &source.text, OPTIONS),
            }?;
            if let Some(edit) = source.ptx {
                let binary = edit.apply(&program.binary()?).map_err(failure)?;
                program = Program::from_binary(context, &binary, OPTIONS)?;
            }
            (
                program.kernel(source.entry)?,
                cache.folder().map(|_| (key, program)),
            )
        }
    };
    let mut items = spec.items() as usize;
    let allowed = kernel.max_work_group().max(1);
    if items > allowed && !Quirks::of(context.device().profile()).understates_work_group {
        if !spec.takes_smaller_groups() {
            return Err(failure(Invalid(format!(
                "it needs {items} work-items in a group, and once built it allows {allowed}"
            ))));
        }
        items = 1 << allowed.ilog2();
    }
    Ok(Built {
        kernel,
        items,
        launched: false,
        unsaved,
    })
}
