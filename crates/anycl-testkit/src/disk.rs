//! Builds and steers the library in `disk.c`.

use std::path::Path;

use crate::Env;
use crate::compile::library;

/// What is wrong with the disk under a folder.
#[derive(Clone, Copy, Debug)]
pub enum Disk {
    /// Each process can write this many bytes, and then gets `ENOSPC`.
    Room(u64),
    /// Any change gets `EROFS`.
    ReadOnly,
}

impl Disk {
    /// The variables under which a Rust program finds `folder` so. It must name the folder by its
    /// real path.
    pub fn env(self, folder: &Path) -> Env {
        let shown = |path: &Path| path.display().to_string();
        let library = library("disk", include_str!("disk.c"), &[]);
        let mut variables = vec![
            ("LD_PRELOAD".to_owned(), shown(&library)),
            ("DISK_FOLDER".to_owned(), shown(folder)),
        ];
        if let Self::Room(bytes) = self {
            variables.push(("DISK_ROOM".to_owned(), bytes.to_string()));
        }
        variables
    }
}
