//! Where the dynamic linker would find a library. Nothing is loaded to find that out.

use std::ffi::{CStr, OsStr};
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::{LoadedObject, Settings, is_bare, loaded_objects};

const LOADER: &str = "libOpenCL.so.1";

impl Settings {
    /// The files that a library's name may lead to, in the linker's order of preference.
    pub fn locate(&self, name: &Path) -> Vec<PathBuf> {
        let mut files = vec![name.to_owned()];
        if is_bare(name) {
            files = Vec::from_iter(self.library_folders().iter().map(|at| at.join(name)));
            let after_library_path = self.library_path.len();
            files.splice(after_library_path..after_library_path, in_cache(name));
        }
        files.retain(|file| file.is_file());
        files
    }

    /// The files that this process would try for its OpenCL loader, in order. One of them may be
    /// anycl's drop-in, which hides the rest.
    pub(crate) fn own_loaders(&self) -> Vec<PathBuf> {
        let objects = loaded_objects();
        let Some(program) = objects.first() else {
            return Vec::new();
        };
        let linked = objects.iter().find_map(|object| {
            let name = object.needed.iter().find(|name| is_loader(name))?;
            Some((object, name.as_path()))
        });
        let (client, name) = linked.unwrap_or((program, Path::new(LOADER)));

        let mut folders = Vec::new();
        if client.runpath.is_empty() {
            folders.extend(run_path(client, &client.rpath));
            folders.extend(run_path(program, &program.rpath));
        }
        folders.extend_from_slice(&self.library_path);
        folders.extend(run_path(client, &client.runpath));
        let files = folders.iter().map(|folder| folder.join(name));
        let files = files.filter(|file| file.is_file());
        files.chain(self.locate(name)).collect()
    }
}

/// Python's wheels bring a loader under a name such as `libOpenCL-a5a9c2e2.so.1`.
fn is_loader(path: &Path) -> bool {
    (path.file_name()).is_some_and(|name| name.to_string_lossy().starts_with("libOpenCL"))
}

/// Whether an OpenCL loader, or the drop-in, is in this process.
pub(crate) fn has_loader() -> bool {
    loaded_objects().iter().any(|it| is_loader(&it.path))
}

/// The folder of `.icd` files of the conda environment in whose `bin` or `lib` this file is.
pub fn conda_vendors(file: &Path) -> Option<PathBuf> {
    let file = fs::canonicalize(file).ok()?;
    let prefix = file.ancestors().nth(2)?;
    vendors_under(prefix).filter(|_| prefix.join("conda-meta").is_dir())
}

/// The folder of `.icd` files under a prefix, if it has one that is not empty.
pub(crate) fn vendors_under(prefix: &Path) -> Option<PathBuf> {
    let folder = prefix.join("etc/OpenCL/vendors");
    let is_visible = |entry: fs::DirEntry| !entry.file_name().to_string_lossy().starts_with('.');
    let mut entries = fs::read_dir(&folder).ok()?.flatten();
    entries.any(is_visible).then_some(folder)
}

/// The folders in one of an object's lists, where `$ORIGIN` stands for the object's own.
fn run_path(object: &LoadedObject, list: &OsStr) -> Vec<PathBuf> {
    let file = match object.path.as_os_str().is_empty() {
        true => env::current_exe().unwrap_or_default(),
        false => object.path.clone(),
    };
    let expand = |folder: PathBuf| {
        let mut rests = ["$ORIGIN", "${ORIGIN}"].iter();
        let rest = rests.find_map(|origin| folder.strip_prefix(origin).ok());
        rest.map_or(folder.clone(), |rest| file.with_file_name("").join(rest))
    };
    let folders = env::split_paths(list).filter(|folder| !folder.as_os_str().is_empty());
    folders.map(expand).collect()
}

/// The files with this name that `ldconfig` has registered.
fn in_cache(name: &Path) -> Vec<PathBuf> {
    const MAGIC: &[u8] = b"glibc-ld.so.cache1.1";
    const HEADER_BYTES: usize = 48;
    const ENTRY_BYTES: usize = 24;

    let bytes = fs::read("/etc/ld.so.cache").unwrap_or_default();
    // A table in an older format may come first.
    let start = bytes.windows(MAGIC.len()).position(|at| at == MAGIC);
    let table = start.map_or(&[][..], |start| &bytes[start..]);
    let word = |at: usize| Some(u32::from_ne_bytes(*table.get(at..)?.first_chunk()?) as usize);
    let text = |at| {
        let text = CStr::from_bytes_until_nul(table.get(word(at)?..)?);
        text.ok()?.to_str().ok()
    };
    // An entry has a word of flags, and then the offsets of the name and of the path.
    let entries = (HEADER_BYTES..table.len()).step_by(ENTRY_BYTES);
    (entries.take(word(MAGIC.len()).unwrap_or(0)))
        .filter(|entry| text(entry + 4).is_some_and(|key| name.as_os_str() == key))
        .filter_map(|entry| text(entry + 8).map(PathBuf::from))
        .collect()
}
