//! Where an engine keeps its files.

use std::path::PathBuf;

use anycl_gemm::tuning::Store;
use anycl_runtime::Cache;

use crate::Result;

/// The folders that were named in place of the usual ones.
#[derive(Clone, Debug, Default)]
pub(crate) struct Folders {
    pub cache: Option<PathBuf>,
    pub data: Option<PathBuf>,
}

impl Folders {
    pub fn cache(&self) -> Cache {
        (self.cache.as_ref()).map_or_else(Cache::open_default, Cache::in_folder)
    }

    pub fn store(&self) -> Result<Store> {
        (self.data.as_ref()).map_or_else(Store::open_default, |data| Ok(Store::in_folder(data)))
    }
}
