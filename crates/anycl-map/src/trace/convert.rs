//! Conversions between types, as `as` defines them.

use anycl_core::Primitive;

use super::node::Node;
use super::program::{Dialect, Writer};
use super::{Tracer, Val, opaque};
use crate::types::{Class, Type, bits_of};

const FROM_F16: &str = "return vload_half(0, (const half *)&a);";
const TO_F16: &str = "ushort r; vstore_half_rte(a, 0, (half *)&r); return r;";

/// Subnormal numbers go through normal floats, since a device may flush others to zero.
const OWN_FROM_F16: &str = "const uint size = a & 0x7fffU; \
    const uint normal = (size << 13) + (size < 0x7c00U ? 0x38000000U : 0x70000000U); \
    return as_float((a & 0x8000U) << 16 | (size < 0x400U ? as_uint(size * 0x1p-24f) : normal));";
const OWN_TO_F16: &str = "const uint bits = as_uint(a), size = bits & 0x7fffffffU; \
    const uint small = as_uint(as_float(size) + 0.5f) - 0x3f000000U; \
    const uint normal = (size - 0x37fff001U + (size >> 13 & 1)) >> 13; \
    return (bits >> 16 & 0x8000U) | (size > 0x7f800000U ? 0x7e00U \
        : size >= 0x477ff000U ? 0x7c00U : size < 0x38800000U ? small : normal);";

const FROM_BF16: &str = "return as_float((uint)a << 16);";
const TO_BF16: &str = "const uint bits = as_uint(a); \
    return ((bits & 0x7fffffffU) > 0x7f800000U ? bits | 0x400000U \
        : bits + 0x7fffU + (bits >> 16 & 1)) >> 16;";

impl Tracer {
    pub(crate) fn convert<A: Primitive, B: Primitive>(&self, value: Val<A>) -> Val<B> {
        let writer = &mut *self.writer();
        let value = writer.scalar(value);
        let node = writer.convert(Type::of::<A>(), Type::of::<B>(), value);
        writer.keep(node)
    }
}

impl Writer {
    fn convert(&mut self, from: Type, to: Type, value: Node) -> Node {
        let float = Type::of::<f32>();
        if from == to {
            return value;
        }
        if [from.class, to.class].contains(&Class::Half) && from != float && to != float {
            let between = self.convert(from, float, value);
            return self.convert(float, to, between);
        }
        let (function, is_checked) = self.conversion(from, to);
        let node = self.invoke(&function, Some("as"), to, &[value], is_checked);
        self.program.may_outgrow |= is_checked && node.facts.bound.is_none();
        node
    }

    /// Adds a conversion, and gives its function's name and whether it can fail.
    pub(crate) fn conversion(&mut self, from: Type, to: Type) -> (String, bool) {
        let body = body(self.dialect, from, to);
        let name = format!("rs_{}_as_{}", from.name, to.name);
        self.scalar_helper(&name, to, [("a", from)], &body);
        (name, body.contains("FAIL_IF"))
    }
}

fn body(dialect: Dialect, from: Type, to: Type) -> String {
    let (a, r) = (dialect.held(from), dialect.held(to));
    match (from.name, to.name, from.class, to.class) {
        ("f16", ..) if dialect.own_halves => OWN_FROM_F16.into(),
        ("f16", ..) => FROM_F16.into(),
        ("bf16", ..) => FROM_BF16.into(),
        (_, "f16", ..) if dialect.own_halves => OWN_TO_F16.into(),
        (_, "f16", ..) => TO_F16.into(),
        (_, "bf16", ..) => TO_BF16.into(),
        (.., Class::Float, Class::Signed | Class::Unsigned) => saturate(a, r, r != to),
        (.., Class::Signed | Class::Unsigned, Class::Signed | Class::Unsigned)
            if dialect.opaque_widening && a.bits < 64 && r.bits == 64 =>
        {
            format!("return a + (long){};", opaque::ZERO)
        }
        _ if r != to && a.bits < 32 && a.class != Class::Signed => "return a;".into(),
        _ if r != to => format!(
            "const int r = a; FAIL_IF((({})r != a) | ((r < 0) != (a < 0)) | (r < {})); return r;",
            a.c(),
            if r.class == Class::Signed {
                "INT_MIN"
            } else {
                "0"
            },
        ),
        _ => "return a;".into(),
    }
}

/// A float as an integer. Drivers' own saturating conversions disagree about NaN.
fn saturate(from: Type, to: Type, narrowed: bool) -> String {
    let float = |value: f64| match from.bits {
        32 => from.literal(bits_of(value as f32)),
        _ => from.literal(bits_of(value)),
    };
    let signed = to.class == Class::Signed;
    let end = (1u128 << (to.bits - u32::from(signed))) as f64;
    let (low, high) = (float(if signed { -end } else { 0.0 }), float(end));
    let (min, max) = to.limits();
    let overflow = match narrowed {
        true => format!("FAIL_IF(fabs(a) >= {}); ", float(f64::from(1u32 << 31))),
        false => String::new(),
    };
    format!(
        "{overflow}const {c} r = ({c})((a > {low}) & (a < {high}) ? a : 0); \
         return a >= {high} ? {} : a <= {low} ? {} : r;",
        to.literal(max),
        to.literal(min),
        c = to.c(),
    )
}
