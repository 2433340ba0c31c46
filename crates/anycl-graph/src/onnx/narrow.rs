//! Constants of the types of 8 bits or fewer that anycl lacks. They are widened, which is exact,
//! and only operators whose results cannot tell the difference may read them.

use anycl_core::{Result, f16, host_zeros};
use foldhash::HashMap;

use super::types;
use crate::message::{at, quoted, unsupported};
use crate::{Array, Attribute, Graph, Name, Node};

/// How the bits of a narrow type are to be read.
#[derive(Clone, Copy)]
pub enum Narrow {
    Signed(u32),
    Unsigned(u32),
    /// The bits of the exponent and of the fraction, the bias, and the special values.
    Float(u32, u32, i32, Specials),
}

#[derive(Clone, Copy)]
pub enum Specials {
    Absent,
    /// The largest exponent marks infinities and NaNs.
    Ieee,
    /// The largest magnitude is NaN.
    NanAtTop,
    /// What would be negative zero is NaN.
    NanAtZero,
}

impl Narrow {
    pub fn of(data_type: i32) -> Option<Self> {
        Some(match types::name(data_type)? {
            "int4" => Self::Signed(4),
            "int2" => Self::Signed(2),
            "uint4" => Self::Unsigned(4),
            "uint2" => Self::Unsigned(2),
            "float8e4m3fn" => Self::Float(4, 3, 7, Specials::NanAtTop),
            "float8e4m3fnuz" => Self::Float(4, 3, 8, Specials::NanAtZero),
            "float8e5m2" => Self::Float(5, 2, 15, Specials::Ieee),
            "float8e5m2fnuz" => Self::Float(5, 2, 16, Specials::NanAtZero),
            "float4e2m1" => Self::Float(2, 1, 1, Specials::Absent),
            _ => return None,
        })
    }

    pub fn bits(self) -> u32 {
        match self {
            Self::Signed(bits) | Self::Unsigned(bits) => bits,
            Self::Float(exponent, fraction, ..) => 1 + exponent + fraction,
        }
    }

    /// Unpacks `len` elements, of which the first is in the low bits of the first byte.
    pub fn widen(self, shape: &[usize], len: usize, packed: &[u8]) -> Result<Array> {
        fn all<T: anycl_core::Number>(
            (shape, len, packed, bits): (&[usize], usize, &[u8], u32),
            value: impl Fn(u8) -> T,
        ) -> Result<Array> {
            let table = Vec::from_iter((0..=u8::MAX >> (8 - bits)).map(value));
            let mut values = host_zeros(len)?;
            for (values, &byte) in values.chunks_mut(8 / bits as usize).zip(packed) {
                for (value, at) in values.iter_mut().zip(0..) {
                    *value = table[usize::from(byte >> (at * bits)) % table.len()];
                }
            }
            Array::new(shape, values)
        }
        let source = (shape, len, packed, self.bits());
        match self {
            Self::Unsigned(_) => all(source, |code| code),
            Self::Signed(bits) => all(source, |code| (code << (8 - bits)) as i8 >> (8 - bits)),
            Self::Float(exponent_bits, fraction_bits, bias, specials) => all(source, |code| {
                let sign = 1 << (exponent_bits + fraction_bits);
                let magnitude = i32::from(code) % sign;
                let one = 1 << fraction_bits;
                let (exponent, fraction) = (magnitude / one, magnitude % one);
                let unit = 2f32.powi(exponent.max(1) - bias - fraction_bits as i32);
                let value = match specials {
                    Specials::Ieee if magnitude == sign - one => f32::INFINITY,
                    Specials::Ieee if magnitude > sign - one => f32::NAN,
                    Specials::NanAtTop if magnitude == sign - 1 => f32::NAN,
                    Specials::NanAtZero if i32::from(code) == sign => f32::NAN,
                    _ => (fraction + one * exponent.min(1)) as f32 * unit,
                };
                f16::from_f32(if magnitude == code.into() {
                    value
                } else {
                    -value
                })
            }),
        }
    }

    fn may_be_read_by(self, node: &Node, input: usize) -> bool {
        let is_integer = !matches!(self, Self::Float(..));
        match (&*node.domain, &*node.op, input) {
            ("", "Cast" | "CastLike" | "Shape" | "Size", 0) => true,
            ("", "DequantizeLinear", 0 | 2) => is_integer,
            _ => false,
        }
    }
}

/// Refuses every other use of the constants in `lacking`, which gives their types in the file.
pub fn check_uses(graph: &Graph, lacking: &HashMap<Name, i32>) -> Result<()> {
    let refusal = |name: &str, data_type| {
        let (name, kind) = (quoted(name), types::name(data_type).unwrap_or("unknown"));
        unsupported(format!(
            "the constant {name} has the type {kind}, which is not supported here"
        ))
    };
    for node in &graph.nodes {
        for (input, name) in node.inputs.iter().enumerate() {
            let found = name.as_ref().and_then(|name| lacking.get_key_value(name));
            let Some((name, &data_type)) = found else {
                continue;
            };
            if !Narrow::of(data_type).is_some_and(|it| it.may_be_read_by(node, input)) {
                return Err(node.blame(refusal(name, data_type)));
            }
        }
        for attribute in node.attributes.values() {
            if let Attribute::Graph(graph) = attribute {
                check_uses(graph, lacking).map_err(|error| node.blame(error))?;
            }
        }
    }
    let mut outputs = graph.outputs.iter();
    match outputs.find_map(|port| lacking.get_key_value(&port.name)) {
        Some((name, &data_type)) => Err(at("an output", refusal(name, data_type))),
        None => Ok(()),
    }
}
