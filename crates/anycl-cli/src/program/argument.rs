//! The arguments of `anycl run`, as the user writes them.

use std::path::Path;

use anycl::Engine;
use anycl::cl::Launch;
use anycl_source::{Param, ParamKind, Scalar, Type};
use anyhow::{Context, Result, bail, ensure};

use super::held::{self, Held};
use super::numbers::{self, Numeric, with_type};
use crate::files::{Array, Format, Location, range};

pub enum Argument {
    Buffer(Box<dyn Held>),
    /// With the number of elements.
    Local(Scalar, usize),
    /// With the bytes of the lanes.
    Value(Scalar, Vec<u8>),
}

impl Argument {
    /// Reads a file's name, or `zeros:SHAPE`, `local:COUNT` or numbers. Those three and a
    /// table in text may follow `TYPE:`, and otherwise have their parameter's type.
    pub fn new(text: &str, param: Option<&Param>, engine: &Engine) -> Result<Self> {
        let typed = |(name, rest)| Some((Some(numbers::named(name)?), rest));
        let (stated, rest) = text.split_once(':').and_then(typed).unwrap_or((None, text));
        let kind = param.map(|param| &param.kind);
        let declared = match kind {
            Some(ParamKind::Pointer(Type::Number(s, _)) | ParamKind::Value(Type::Number(s, _))) => {
                Some(*s)
            }
            Some(ParamKind::Bool) => Some(Scalar::Int),
            _ => None,
        };
        let unknown = || format!("its type is not known; state one, as in f32:{rest}");
        let scalar = || stated.or(declared).with_context(unknown);
        if let Some(shape) = rest.strip_prefix("zeros:") {
            let shape: Result<_, _> = shape.split('x').map(str::parse).collect();
            let shape = shape
                .ok()
                .context("expected a shape such as 1000 or 64x48")?;
            return Self::buffer(held::zeros(engine, scalar()?, shape)?, param);
        }
        if let Some(count) = rest.strip_prefix("local:") {
            let count = count
                .parse()
                .ok()
                .context("expected a number of elements")?;
            return Ok(Self::Local(scalar()?, count));
        }
        let is_number = rest
            .split(',')
            .all(|lane| lane.trim().parse::<f64>().is_ok());
        let format = Location::new(Path::new(rest)).format;
        if let Some(Format::Text(_)) = format {
            let array = Array::open(Path::new(rest))?;
            return Self::buffer(held::load(engine, &array, scalar()?)?, param);
        }
        let takes_value = matches!(kind, Some(ParamKind::Value(_) | ParamKind::Bool));
        if stated.is_none() && (format.is_some() || !(is_number || takes_value)) {
            let array = Array::open(Path::new(text))?;
            let scalar = numbers::from_stored(array.scalar());
            return Self::buffer(held::load(engine, &array, scalar)?, param);
        }
        let scalar = scalar()?;
        let bytes = with_type!(scalar, T => lanes::<T>(rest))?;
        Ok(Self::Value(scalar, bytes))
    }

    /// Refuses an array whose numbers a kernel would take for other lanes or fields than they are.
    fn buffer(held: Box<dyn Held>, param: Option<&Param>) -> Result<Self> {
        let takes_triples = |p: &Param| matches!(p.kind, ParamKind::Pointer(Type::Number(_, 3)));
        ensure!(
            !(param.is_some_and(takes_triples) && held.shape().last() == Some(&3)),
            "a vector of 3 takes the room of 4, so the array's rows must be padded to 4"
        );
        let (bytes, size) = (held.bytes(), element_size(param).unwrap_or(1));
        ensure!(
            bytes % size == 0,
            "its {bytes} bytes are not whole elements of its parameter, which have {size} each"
        );
        Ok(Self::Buffer(held))
    }

    pub fn pass<'a>(&'a self, launch: Launch<'a>) -> Launch<'a> {
        match self {
            Self::Buffer(held) => held.pass(launch),
            Self::Local(scalar, len) => with_type!(scalar, T => launch.local::<T>(*len)),
            Self::Value(scalar, bytes) => {
                with_type!(scalar, T => launch.vector::<T>(&bytemuck::pod_collect_to_vec(bytes)))
            }
        }
    }
}

/// The bytes in each element that a parameter points to, if the source tells.
pub fn element_size(param: Option<&Param>) -> Option<usize> {
    match param?.kind {
        ParamKind::Pointer(to) => to.size().filter(|&size| size > 0),
        _ => None,
    }
}

fn lanes<T: Numeric>(text: &str) -> Result<Vec<u8>> {
    let lane = |text: &str| {
        let text = match text.trim() {
            "true" => "1",
            "false" => "0",
            number => number,
        };
        let Ok(value) = text.parse::<T>() else {
            bail!("{text:?} is not a number that {} can hold", T::NAME);
        };
        range::check_text(text, text.parse()?, value.widen(), T::NAME)?;
        Ok(value)
    };
    let values: Vec<T> = text.split(',').map(lane).collect::<Result<_>>()?;
    Ok(bytemuck::cast_slice(&values).to_vec())
}
