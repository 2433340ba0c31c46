//! The fields of a prototxt. Forks of Caffe add their own, so the text is read with no schema.

use std::cell::RefCell;

use anycl_core::{Error, Result};
use buffa::text::{ParseError, ParseErrorKind, TextDecoder, TokenKind, Tokenizer};

use crate::limits::Budget;
use crate::message::{ensure, quoted, unsupported};

/// One value with its name. Each element of a list is a field of its own.
pub struct Field<'a> {
    name: &'a str,
    /// The offset of the value in the text.
    pub offset: usize,
    /// The value as it is written, or the bracket that opens a block.
    raw: &'a str,
    /// What is between the brackets of a block.
    inner: Option<Vec<Field<'a>>>,
}

/// The fields at the top level of a text.
pub fn parse(text: &str) -> Result<Vec<Field<'_>>> {
    fields(&mut Tokenizer::new(text), &mut Budget::default())
}

/// The tokenizer checks the grammar, and limits the depth of this recursion.
fn fields<'a>(tokens: &mut Tokenizer<'a>, budget: &mut Budget) -> Result<Vec<Field<'a>>> {
    let (mut all, mut name) = (Vec::new(), "");
    loop {
        let token = tokens.read().map_err(syntax)?;
        let inner = match token.kind {
            TokenKind::Eof | TokenKind::MessageClose => return Ok(all),
            TokenKind::ListOpen | TokenKind::ListClose => continue,
            TokenKind::Name => {
                name = token.raw;
                continue;
            }
            TokenKind::Scalar => None,
            TokenKind::MessageOpen => Some(fields(tokens, budget)?),
        };
        // A vector has room to spare, which counts too.
        budget.structure(4 * size_of::<Field>())?;
        all.push(Field {
            name,
            offset: token.pos,
            raw: token.raw,
            inner,
        });
    }
}

fn syntax(
    ParseError {
        line, col, kind, ..
    }: ParseError,
) -> Error {
    let cause = match kind {
        ParseErrorKind::UnexpectedEof => "the file is cut short, or a bracket is not closed".into(),
        ParseErrorKind::RecursionLimitExceeded => format!(
            "blocks are nested more than {} deep, which is the limit",
            buffa::RECURSION_LIMIT
        ),
        other => format!("this is not the text of a Caffe model: {other}"),
    };
    Error::invalid(format!("line {line}, column {col}: {cause}"))
}

/// What a field can be read as.
pub trait Value<'a>: Sized {
    /// What errors call it.
    const WHAT: &'static str;

    fn of(field: &'a Field<'a>) -> Option<Self>;
}

macro_rules! scalars {
    ($($type:ty, $what:literal, $read:expr;)*) => {$(
        impl Value<'_> for $type {
            const WHAT: &'static str = $what;

            fn of(field: &Field) -> Option<Self> {
                let text = format!("x: {}", field.raw);
                let mut decoder = TextDecoder::new(&text);
                decoder.read_field_name().ok()?;
                let read: fn(&mut TextDecoder) -> Result<Self, ParseError> = $read;
                read(&mut decoder).ok()
            }
        }
    )*};
}

scalars! {
    bool, "true or false", |it| it.read_bool();
    f32, "a number", |it| it.read_f32();
    i64, "an integer", |it| it.read_i64();
    usize, "a whole number", |it| Ok(it.read_u32()? as usize);
    String, "text in quotes", |it| Ok(String::from_utf8_lossy(&it.read_bytes()?).into_owned());
}

/// The name of a constant, or its number.
pub struct Word(pub String);

impl Value<'_> for Word {
    const WHAT: &'static str = "a word";

    fn of(field: &Field) -> Option<Self> {
        let word = || String::of(field).unwrap_or_else(|| field.raw.into());
        field.inner.is_none().then(word).map(Self)
    }
}

impl<'a> Value<'a> for &'a Field<'a> {
    const WHAT: &'static str = "a value";

    fn of(field: &'a Field<'a>) -> Option<Self> {
        Some(field)
    }
}

impl<'a> Value<'a> for Block<'a> {
    const WHAT: &'static str = "a block in braces";

    fn of(field: &'a Field<'a>) -> Option<Self> {
        field.inner.as_deref().map(Self::new)
    }
}

impl<'a> Field<'a> {
    pub fn read<T: Value<'a>>(&'a self) -> Result<T> {
        T::of(self).ok_or_else(|| {
            let (name, raw) = (quoted(self.name), quoted(self.raw));
            Error::invalid(format!("{name} must be {}, not {raw}", T::WHAT))
        })
    }
}

/// Fields that forks add, and that change a result in a way that is not supported.
const CHANGE_RESULTS: &[&str] = &[
    "adaptive_pooling",
    "filter_stride",
    "fuse_relu",
    "fused_relu",
    "hole_h",
    "hole_w",
    "kstride",
    "normalize_param",
    "output_padding",
    "pad_bottom",
    "pad_left",
    "pad_mode",
    "pad_right",
    "pad_top",
    "pad_type",
    "relu",
    "relu6",
    "scale_bias",
    "temporal_stride",
];

/// The fields between a pair of braces. It notes which names are asked for.
#[derive(Default)]
pub struct Block<'a> {
    fields: &'a [Field<'a>],
    asked: RefCell<Vec<&'static str>>,
}

impl<'a> Block<'a> {
    pub fn new(fields: &'a [Field<'a>]) -> Self {
        let asked = RefCell::default();
        Self { fields, asked }
    }

    /// The values of a field that may be repeated.
    pub fn all<T: Value<'a>>(&self, name: &'static str) -> Result<Vec<T>> {
        self.asked.borrow_mut().push(name);
        let named = self.fields.iter().filter(|field| field.name == name);
        named.map(Field::read).collect()
    }

    /// Whether any of these fields is there.
    pub fn has(&self, names: &[&str]) -> bool {
        self.fields.iter().any(|field| names.contains(&field.name))
    }

    pub fn get<T: Value<'a>>(&self, name: &'static str) -> Result<Option<T>> {
        let mut values = self.all(name)?;
        ensure!(values.len() < 2, "`{name}` is given more than once");
        Ok(values.pop())
    }

    pub fn or<T: Value<'a>>(&self, name: &'static str, default: T) -> Result<T> {
        Ok(self.get(name)?.unwrap_or(default))
    }

    pub fn require<T: Value<'a>>(&self, name: &'static str) -> Result<T> {
        let missing = || Error::invalid(format!("`{name}` is missing"));
        self.get(name)?.ok_or_else(missing)
    }

    /// A count that must be at least 1.
    pub fn positive(&self, name: &'static str, default: Option<usize>) -> Result<usize> {
        let value = match default {
            Some(default) => self.or(name, default)?,
            None => self.require(name)?,
        };
        ensure!(value > 0, "`{name}` must be at least 1");
        Ok(value)
    }

    /// One of `options`, which are in the order of their numbers. An empty one marks a gap.
    pub fn choice(
        &self,
        name: &'static str,
        options: &[&'static str],
    ) -> Result<Option<&'static str>> {
        let Some(Word(word)) = self.get(name)? else {
            return Ok(None);
        };
        let numbered = options.iter().zip(0..).filter(|it| !it.0.is_empty());
        let is_meant =
            |&(&option, number): &(&&str, u32)| word == option || word.parse() == Ok(number);
        match numbered.clone().find(is_meant) {
            Some((option, _)) => Ok(Some(option)),
            None => Err(unsupported(format!(
                "`{name}` is {}, and must be one of {}",
                quoted(&word),
                Vec::from_iter(numbered.map(|it| *it.0)).join(", ")
            ))),
        }
    }

    /// Fails if a field that was never asked for would have changed the result: it is known to, or
    /// it is one letter away from a name that was asked for. The rest are for training, or are
    /// hints to some fork.
    pub fn check_rest(&self) -> Result<()> {
        let asked = self.asked.borrow();
        for field in self.fields.iter().filter(|it| !asked.contains(&it.name)) {
            let name = quoted(field.name);
            let is_off =
                bool::of(field) == Some(false) || field.inner.as_ref().is_some_and(Vec::is_empty);
            if CHANGE_RESULTS.contains(&field.name) && !is_off {
                return Err(unsupported(format!(
                    "{name} comes from a fork of Caffe, and is not supported"
                )));
            }
            // Caffe lets a layer hold the settings of another type, as in `relu_param` for PReLU.
            let is_near = |known: &&&str| {
                known.len().abs_diff(field.name.len()) < 2
                    && !field.name.ends_with("elu_param")
                    && strsim::osa_distance(known, field.name) == 1
            };
            if let Some(known) = asked.iter().find(is_near) {
                return Err(Error::invalid(format!(
                    "there is no field {name}; did you mean `{known}`?"
                )));
            }
        }
        Ok(())
    }
}
