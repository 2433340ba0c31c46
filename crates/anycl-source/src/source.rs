//! Named pieces of source, and their decoding.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use bumpalo::Bump;

use crate::lex::lex;
use crate::{Error, Location, Result, limits};

/// What messages call a source without a name.
pub(crate) const UNNAMED: &str = "<program>";

/// A piece of a program: text with `\n` at the end of every line, and a name for messages.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    name: String,
    text: String,
    path: Option<PathBuf>,
}

impl Source {
    /// Takes a string. Its includes are looked for in the include folders and then in the current
    /// folder. With an empty name, a lone source that needs no change gets no `#line` either.
    pub fn new(name: &str, text: &str) -> Result<Self> {
        let name = if name.is_empty() { UNNAMED } else { name };
        check_size(name, text.len())?;
        // C programs often count the terminator, and DOS editors leave a Ctrl-Z.
        let text = text.strip_suffix(['\0', '\x1a']).unwrap_or(text);
        let mut text = text.replace("\r\n", "\n").replace('\r', "\n");
        // Files that were concatenated have a byte-order mark each.
        if text.contains('\u{feff}') {
            let rest = text.trim_start_matches('\u{feff}');
            text = rest.replace("\n\u{feff}", "\n");
        }
        if let Some(at) = text.find('\0') {
            let message = "there is a NUL character, as in UTF-16 without a byte-order mark; \
                           save the file as UTF-8";
            return Err(invalid(name, &text[..at], message));
        }
        if !text.ends_with('\n') {
            text.push('\n');
        }
        // A last backslash must not join the next source's first line to this one.
        if text[..text.len() - 1]
            .trim_end_matches([' ', '\t'])
            .ends_with('\\')
        {
            text.push('\n');
        }
        Ok(Self {
            name: name.to_owned(),
            text,
            path: None,
        })
    }

    /// Decodes UTF-8, or UTF-16 with a byte-order mark. Only comments may hold other bytes.
    pub fn from_bytes(name: &str, bytes: &[u8]) -> Result<Self> {
        let shown = if name.is_empty() { UNNAMED } else { name };
        check_size(shown, bytes.len())?;
        let (text, encoding, has_stray_bytes) = encoding_rs::UTF_8.decode(bytes);
        let mut source = Self::new(name, &text)?;
        if has_stray_bytes {
            // In Shift JIS and GBK a character can end in a backslash's byte, which must not make
            // the next line part of a comment.
            source.text = source.text.replace("\u{fffd}\\\n", "\u{fffd}\n");
            let arena = Bump::new();
            let tokens = lex(&arena, &source.text, shown)?.tokens;
            if let Some(token) = tokens.iter().find(|it| it.text.contains('\u{fffd}')) {
                return Err(token.invalid(format!(
                    "this line has bytes that are not {} outside a comment; save the file as UTF-8",
                    encoding.name()
                )));
            }
        }
        Ok(source)
    }

    /// Reads and decodes a file. Its includes are looked for beside it first.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let mut bytes = Vec::new();
        let most = limits::SOURCE.most as u64 + 1;
        File::open(path)
            .and_then(|file| file.take(most).read_to_end(&mut bytes))
            .map_err(|error| Error::Read {
                path: path.to_owned(),
                reason: error.to_string(),
            })?;
        Ok(Self {
            path: Some(path.to_owned()),
            ..Self::from_bytes(&path.to_string_lossy(), &bytes)?
        })
    }

    /// The name in messages.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The decoded text.
    pub fn text(&self) -> &str {
        &self.text
    }

    pub(crate) fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }
}

fn check_size(name: &str, bytes: usize) -> Result<()> {
    if bytes <= limits::SOURCE.most {
        return Ok(());
    }
    Err(Error::Limit {
        at: end_of(name, ""),
        limit: limits::SOURCE,
    })
}

fn invalid(name: &str, before: &str, message: &str) -> Error {
    Error::Invalid {
        at: end_of(name, before),
        message: message.to_owned(),
    }
}

fn end_of(name: &str, text: &str) -> Location {
    Location {
        file: name.to_owned(),
        line: 1 + text.matches('\n').count() as u32,
    }
}
