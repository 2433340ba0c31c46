//! Opening an engine.

use std::path::PathBuf;
use std::sync::Arc;

use anycl_core::Stream;
use anycl_gemm::Planner;
use anycl_gemm::tuning::Tuning;
use anycl_map::Mapper;
use anycl_runtime::{Needs, Queue, Request, Target};

use crate::cl::SharedQueue;
use crate::folders::Folders;
use crate::{ElementType, Engine, Result};

/// The request that chose a device, along which Rust kernels fall back.
type Order = Option<(Request, Needs)>;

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

impl Engine {
    /// Opens the device that `ANYCL_DEVICE` names, or else the best one: a GPU, an accelerator, an
    /// OpenCL CPU device or native threads.
    pub fn best() -> Result<Self> {
        Self::builder().build()
    }

    /// Starts to choose a device.
    pub fn builder() -> EngineBuilder {
        EngineBuilder::default()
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
            return Ok(self.engine(Planner::native(), chosen.notes, None));
        };
        let queue = match self.profiling {
            true => Queue::with_profiling(&context),
            false => Queue::new(&context),
        };
        Ok(self.open(queue?, chosen.notes, Some((request, needs))))
    }

    fn open(&self, queue: Queue, mut notes: Vec<String>, order: Order) -> Engine {
        let entries = (self.folders.store()).map_or(Ok(Vec::new()), |store| store.load());
        let entries = entries.unwrap_or_else(|error| {
            notes.push(format!(
                "{error}; it is left as it is, and defaults are used"
            ));
            Vec::new()
        });
        let stream = Stream::open(queue, self.folders.cache());
        self.engine(Planner::new(stream, Tuning::new(entries)), notes, order)
    }

    fn engine(&self, planner: Planner, notes: Vec<String>, order: Order) -> Engine {
        Engine {
            mapper: Arc::new(Mapper::new(Arc::clone(&planner), order)),
            planner,
            notes: notes.into(),
            folders: self.folders.clone().into(),
        }
    }
}
