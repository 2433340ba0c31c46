//! A launch's arguments, and whether each suits its parameter.

use std::fmt;

use anycl_core::Number;
use anycl_runtime::{Arg, Mem, Part};
use anycl_source::{AddressSpace, Param, ParamKind, Scalar, Type};

/// Rust's names for OpenCL C's number types.
const NAMES: [(&str, Scalar); 11] = [
    ("i8", Scalar::Char),
    ("u8", Scalar::Uchar),
    ("i16", Scalar::Short),
    ("u16", Scalar::Ushort),
    ("i32", Scalar::Int),
    ("u32", Scalar::Uint),
    ("i64", Scalar::Long),
    ("u64", Scalar::Ulong),
    ("f16", Scalar::Half),
    ("f32", Scalar::Float),
    ("f64", Scalar::Double),
];

/// OpenCL C's type for a Rust one. It has none for `bf16`.
pub(crate) fn scalar_of<T: Number>() -> Option<Scalar> {
    named(T::NAME)
}

fn named(name: &str) -> Option<Scalar> {
    Some(NAMES.iter().find(|(known, _)| *known == name)?.1)
}

/// One argument. Types are given by their names in Rust.
pub(crate) enum Argument<'a> {
    Buffer(&'static str, Mem<'a>),
    Part(&'static str, Part),
    Image(Mem<'a>),
    /// With its size in bytes.
    Local(&'static str, usize),
    /// With its number of lanes.
    Value(&'static str, usize, Vec<u8>),
    Bytes(&'a [u8]),
}

impl Argument<'_> {
    /// The argument as the driver takes it, unless it does not suit `param`.
    pub fn pass(&self, param: Option<&Param>) -> Option<Arg<'_>> {
        let arg = match self {
            Self::Buffer(_, mem) | Self::Image(mem) => Arg::Mem(*mem),
            Self::Part(_, part) => Arg::Mem(part.mem()),
            Self::Local(_, bytes) => Arg::Local(*bytes),
            Self::Value(_, _, bytes) => Arg::Bytes(bytes),
            Self::Bytes(bytes) => Arg::Bytes(bytes),
        };
        let Some(param) = param else { return Some(arg) };
        let local = param.space == AddressSpace::Local;
        let suits = match (&param.kind, self) {
            (ParamKind::Unknown, _) => true,
            (ParamKind::Pointer(to), Self::Buffer(name, _) | Self::Part(name, _)) => {
                !local && points_to(*to, name)
            }
            (ParamKind::Pointer(to), Self::Local(name, _)) => local && points_to(*to, name),
            (ParamKind::Image(kind), Self::Image(_)) => kind == "image2d_t",
            (&ParamKind::Value(Type::Number(scalar, lanes)), Self::Value(name, given, bytes)) => {
                usize::from(lanes) == *given && (holds(scalar, name) || fits(scalar, name, bytes))
            }
            (ParamKind::Value(Type::Struct(_)), Self::Value(..)) => false,
            (ParamKind::Value(_), Self::Value(..)) => true,
            (ParamKind::Value(of), Self::Bytes(bytes)) => {
                of.size().is_none_or(|size| size == bytes.len())
            }
            (ParamKind::Bool, Self::Value(name, 1, bytes)) if name.starts_with(['i', 'u']) => {
                let set = bytes.iter().any(|&byte| byte != 0);
                return Some(Arg::Bytes(if set { &[1] } else { &[0] }));
            }
            _ => false,
        };
        suits.then_some(arg)
    }
}

/// Kernels keep 16-bit floats in `ushort` where the device has no type for them.
fn holds(scalar: Scalar, name: &str) -> bool {
    named(name) == Some(scalar) || (scalar == Scalar::Ushort && matches!(name, "f16" | "bf16"))
}

/// Any buffer may hold structs, or stand for `void`. Complex numbers are pairs of their parts.
fn points_to(target: Type, name: &str) -> bool {
    let name = name.trim_start_matches("Complex<").trim_end_matches('>');
    match target {
        Type::Number(scalar, _) => holds(scalar, name),
        _ => true,
    }
}

/// Whether integers differ from `scalar` only in sign, and mean the same in both.
fn fits(scalar: Scalar, name: &str, bytes: &[u8]) -> bool {
    let size = scalar.size();
    let twin = named(name).is_some_and(|given| !given.is_float() && given.size() == size);
    let top = if cfg!(target_endian = "little") {
        size - 1
    } else {
        0
    };
    twin && !scalar.is_float() && bytes.chunks(size).all(|lane| lane[top] < 0x80)
}

impl fmt::Display for Argument<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Buffer(name, _) | Self::Part(name, _) => write!(f, "a buffer of {name}"),
            Self::Image(_) => f.write_str("a 2-D image"),
            Self::Local(name, _) => write!(f, "local memory for {name}"),
            Self::Value(name, 1, _) => write!(f, "this {name} value"),
            Self::Value(name, lanes, _) => write!(f, "this vector of {lanes} {name}"),
            Self::Bytes(bytes) => write!(f, "{} bytes", bytes.len()),
        }
    }
}

/// What a parameter takes, in the words that describe an [`Argument`].
pub(crate) fn wanted(param: &Param) -> String {
    let rust = |scalar| (NAMES.iter().find(|pair| pair.1 == scalar)).map_or("", |pair| pair.0);
    let place = match param.space {
        AddressSpace::Local => "local memory for",
        _ => "a buffer of",
    };
    match &param.kind {
        ParamKind::Pointer(Type::Number(scalar, _)) => format!("{place} {}", rust(*scalar)),
        ParamKind::Pointer(_) => format!("{place} any type"),
        ParamKind::Value(Type::Number(scalar, 1)) => format!("one {}", rust(*scalar)),
        ParamKind::Value(Type::Number(scalar, n)) => format!("a vector of {n} {}", rust(*scalar)),
        ParamKind::Value(Type::Struct(Some(size))) => format!("{size} bytes"),
        ParamKind::Value(_) => "the bytes of a value".into(),
        ParamKind::Bool => "an integer for a bool".into(),
        ParamKind::Sampler => "a sampler (declare a constant one in the source instead)".into(),
        _ => format!("an {}", param.type_name),
    }
}
