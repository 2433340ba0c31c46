//! Opening an engine.

use std::path::PathBuf;

use anycl_core::Stream;
use anycl_gemm::Planner;
use anycl_gemm::tuning::{Store, Tuning};
use anycl_runtime::{Cache, Needs, Queue, Request, Target};

use crate::cl::SharedQueue;
use crate::{ElementType, Engine, Result};

/// Chooses the device of an [`Engine`].
///
/// ```
/// use anycl::{ElementType, Engine};
///
/// let engine = Engine::builder().device("gpu,native").require(ElementType::F64).build()?;
/// # Ok::<(), anycl::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct EngineBuilder {
    device: Option<String>,
    fp64: bool,
    profiling: bool,
    folders: Folders,
}

/// The folders that were named in place of the usual ones.
#[derive(Clone, Debug, Default)]
pub(crate) struct Folders {
    cache: Option<PathBuf>,
    data: Option<PathBuf>,
}

impl Folders {
    pub fn cache(&self) -> Cache {
        (self.cache.as_ref()).map_or_else(Cache::open_default, Cache::in_folder)
    }

    pub fn store(&self) -> Result<Store> {
        (self.data.as_ref()).map_or_else(Store::open_default, |data| Ok(Store::in_folder(data)))
    }
}

/// An empty path counts as none, as an empty variable does.
fn named(folder: PathBuf) -> Option<PathBuf> {
    (!folder.as_os_str().is_empty()).then_some(folder)
}

impl EngineBuilder {
    /// Names the device, in place of `ANYCL_DEVICE`: `gpu`, `cpu` (an OpenCL one), `accelerator`,
    /// `native`, an index or part of a name. A comma list is an order of preference, and nothing
    /// outside it is used.
    pub fn device(mut self, device: &str) -> Self {
        self.device = Some(device.to_owned());
        self
    }

    /// Passes over devices that cannot compute in this type.
    pub fn require(mut self, element: ElementType) -> Self {
        self.fp64 |= element.real() == ElementType::F64;
        self
    }

    /// Keeps compiled kernels in this folder, in place of `ANYCL_CACHE_DIR` or the user's cache
    /// folder. It is made when it is first written, and is safe to delete. An Android app has no
    /// cache without this.
    pub fn cache_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.folders.cache = named(folder.into());
        self
    }

    /// Keeps tuning results in this folder, in place of `ANYCL_DATA_DIR` or the user's data folder.
    /// It is made when it is first written.
    pub fn data_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.folders.data = named(folder.into());
        self
    }

    /// Has the device time each launch, for [`Event::duration`](crate::cl::Event::duration).
    pub fn profiling(mut self) -> Self {
        self.profiling = true;
        self
    }

    /// Opens an engine on a queue that other code made. The queue decides the device and whether
    /// there is profiling.
    pub fn build_on(&self, queue: SharedQueue) -> Result<Engine> {
        Ok(self.open(anycl_program::share_queue(queue), Vec::new(), None))
    }

    /// Opens the best device that fits.
    pub fn build(&self) -> Result<Engine> {
        let request = match &self.device {
            Some(text) => text.parse()?,
            None => Request::from_env()?,
        };
        let needs = Needs { fp64: self.fp64 };
        let chosen = anycl_runtime::choose_cached(&self.folders.cache(), &request, needs)?;
        let Target::OpenCl(context) = chosen.target else {
            let folders = self.folders.clone();
            return Ok(Engine::new(Planner::native(), chosen.notes, folders, None));
        };
        let queue = match self.profiling {
            true => Queue::with_profiling(&context),
            false => Queue::new(&context),
        };
        Ok(self.open(queue?, chosen.notes, Some((request, needs))))
    }

    fn open(
        &self,
        queue: Queue,
        mut notes: Vec<String>,
        order: Option<(Request, Needs)>,
    ) -> Engine {
        let folders = self.folders.clone();
        let entries = folders.store().map_or(Ok(Vec::new()), |store| store.load());
        let entries = entries.unwrap_or_else(|error| {
            notes.push(format!(
                "{error}; it is left as it is, and defaults are used"
            ));
            Vec::new()
        });
        let planner = Planner::new(Stream::open(queue, folders.cache()), Tuning::new(entries));
        Engine::new(planner, notes, folders, order)
    }
}
