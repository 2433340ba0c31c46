//! Choosing one of the named arrays in a file.

use anyhow::{Result, bail};

use crate::console::printable;

const SUGGESTIONS: usize = 5;

/// The index of `wanted` in `names`. A file with only one needs no name. Messages call each a `noun`.
pub(super) fn choose(names: &[&str], wanted: Option<&str>, noun: &str) -> Result<usize> {
    match (wanted, names.len()) {
        (_, 0) => bail!("the file holds no {noun}s"),
        (None, 1) => Ok(0),
        (None, count) => bail!(
            "name one of its {count} {noun}s after a colon, such as:{}",
            list(names)
        ),
        (Some(wanted), _) => match names.iter().position(|&name| name == wanted) {
            Some(index) => Ok(index),
            None => bail!(
                "no {noun} is named {wanted:?}; the nearest names are:{}",
                list(&nearest_first(names, wanted))
            ),
        },
    }
}

/// Names that contain `wanted` come first, since a prefix or suffix is often left out.
fn nearest_first<'a>(names: &[&'a str], wanted: &str) -> Vec<&'a str> {
    let mut names = names.to_vec();
    names.sort_by_cached_key(|name| (!name.contains(wanted), strsim::levenshtein(name, wanted)));
    names
}

fn list(names: &[&str]) -> String {
    let lines = names.iter().take(SUGGESTIONS);
    lines.fold(String::new(), |text, name| text + "\n  " + &printable(name))
}
