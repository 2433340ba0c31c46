//! What the name of a file says about its contents.

use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Npy,
    Npz,
    Safetensors,
    /// The index of a model whose tensors are spread over several safetensors files.
    Index,
    /// A table of numbers, which is written with this delimiter.
    Text(u8),
}

impl Format {
    /// The format that the extension names, in any letter case.
    fn of(path: &Path) -> Option<Self> {
        Some(match &*path.extension()?.to_str()?.to_ascii_lowercase() {
            "npy" => Self::Npy,
            "npz" => Self::Npz,
            "safetensors" => Self::Safetensors,
            "json" => Self::Index,
            "csv" => Self::Text(b','),
            "tsv" => Self::Text(b'\t'),
            "txt" => Self::Text(b' '),
            _ => return None,
        })
    }
}

/// Where an array is, as the user writes it: `FILE`, or `FILE:NAME` if the file holds several.
pub struct Location<'a> {
    pub path: &'a Path,
    pub format: Option<Format>,
    pub name: Option<&'a str>,
}

impl<'a> Location<'a> {
    /// Splits at the colon after the extension. Paths and names may hold other colons.
    pub fn new(whole: &'a Path) -> Self {
        let text = whole.to_str().unwrap_or_default();
        let mut previous = 0;
        let split = text.match_indices(':').find_map(|(at, _)| {
            // Looking back only to the colon before keeps the search linear.
            let end = Path::new(&text[std::mem::replace(&mut previous, at)..at]);
            let holds_several = matches!(
                Format::of(end),
                Some(Format::Npz | Format::Safetensors | Format::Index)
            );
            holds_several.then(|| (Path::new(&text[..at]), Some(&text[at + 1..])))
        });
        let (path, name) = split.unwrap_or((whole, None));
        let format = Format::of(path);
        Self { path, format, name }
    }
}
