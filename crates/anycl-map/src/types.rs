//! The scalar types of a kernel, as values.

use anycl_core::{ElementType, Primitive, bf16, f16};

/// A family of types that operations treat alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Class {
    Signed,
    Unsigned,
    Float,
    /// `f16` and `bf16`, which a kernel only moves and converts. OpenCL C holds their bits.
    Half,
    Bool,
}

/// A real [`Primitive`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Type {
    pub name: &'static str,
    pub class: Class,
    pub bits: u32,
    /// The type of a buffer that holds it.
    pub element: ElementType,
}

impl Type {
    pub fn of<T: Primitive>() -> Self {
        const { assert!(!T::TYPE.is_complex(), "a complex number is not a scalar") };
        Self::named(T::NAME, T::TYPE)
    }

    /// The type of a real element, or of each part of a complex one.
    pub fn of_element(element: ElementType) -> Self {
        macro_rules! first_of {
            ($($type:ident)*) => { [$(Self::of::<$type>()),*] };
        }
        let all = first_of!(f32 f64 f16 bf16 i8 u8 i16 u16 i32 u32 i64 u64 bool);
        let found = all.into_iter().find(|ty| ty.element == element.real());
        found.expect("the list has every real type")
    }

    fn named(name: &'static str, element: ElementType) -> Self {
        use ElementType::*;
        let class = match element {
            Bool => Class::Bool,
            F16 | Bf16 => Class::Half,
            F32 | F64 => Class::Float,
            I8 | I16 | I32 | I64 => Class::Signed,
            _ => Class::Unsigned,
        };
        let bits = 8 * element.bytes() as u32;
        Self {
            name,
            class,
            bits,
            element,
        }
    }

    pub fn is_integer(self) -> bool {
        matches!(self.class, Class::Signed | Class::Unsigned)
    }

    /// The integer with these bits.
    pub fn integer(self, bits: u64) -> i128 {
        let unused = 128 - self.bits;
        match self.class {
            Class::Signed => i128::from(bits) << unused >> unused,
            _ => bits.into(),
        }
    }

    pub fn bytes(self) -> usize {
        self.bits as usize / 8
    }

    /// Whether this is `usize` or `isize`.
    pub fn is_size(self) -> bool {
        self.name.ends_with("size")
    }

    /// Whether a size of this type, given by its [`bits_of`], is one that a narrow program holds.
    pub fn fits_narrow(self, bits: u64) -> bool {
        match self.class {
            Class::Signed => i32::try_from(bits as i64).is_ok(),
            _ => i32::try_from(bits).is_ok(),
        }
    }

    /// The name in OpenCL C.
    pub fn c(self) -> &'static str {
        match (self.class, self.bits) {
            (Class::Bool, _) => "bool",
            (Class::Float, 32) => "float",
            (Class::Float, _) => "double",
            (Class::Signed, _) => &self.unsigned()[1..],
            (Class::Unsigned | Class::Half, _) => self.unsigned(),
        }
    }

    /// The unsigned type of the same width in OpenCL C.
    pub fn unsigned(self) -> &'static str {
        match self.bits {
            8 => "uchar",
            16 => "ushort",
            32 => "uint",
            _ => "ulong",
        }
    }

    /// The bits of an integer type's least and greatest values.
    pub fn limits(self) -> (u64, u64) {
        let ones = u64::MAX >> (64 - self.bits);
        match self.class {
            Class::Signed => (ones / 2 + 1, ones / 2),
            _ => (0, ones),
        }
    }

    /// OpenCL C for the value with these bits, as an unsigned constant.
    pub fn bits_literal(self, bits: u64) -> String {
        match self.bits {
            64 => format!("{bits:#x}UL"),
            _ => format!("{:#x}U", bits as u32),
        }
    }

    /// OpenCL C that reads the unsigned expression `bits` as this type.
    pub fn reinterpret(self, bits: &str) -> String {
        match self.class {
            Class::Float => format!("as_{}({bits})", self.c()),
            _ => format!("(({}){bits})", self.c()),
        }
    }

    /// OpenCL C for the value with these bits. No decimal digits stand between it and the host's.
    pub fn literal(self, bits: u64) -> String {
        self.reinterpret(&self.bits_literal(bits))
    }
}

/// The bits of `value`, extended with zeros.
pub(crate) fn bits_of<T: Primitive>(value: T) -> u64 {
    word(bytemuck::bytes_of(&value))
}

/// The bits of the value that `bytes` hold.
#[inline]
pub(crate) fn word(bytes: &[u8]) -> u64 {
    match bytes.len() {
        1 => bytes[0].into(),
        2 => bytemuck::pod_read_unaligned::<u16>(bytes).into(),
        4 => bytemuck::pod_read_unaligned::<u32>(bytes).into(),
        _ => bytemuck::pod_read_unaligned(bytes),
    }
}

/// The inverse of [`word`].
#[inline]
pub(crate) fn put_word(bytes: &mut [u8], bits: u64) {
    match bytes.len() {
        1 => bytes[0] = bits as u8,
        2 => bytes.copy_from_slice(&(bits as u16).to_ne_bytes()),
        4 => bytes.copy_from_slice(&(bits as u32).to_ne_bytes()),
        _ => bytes.copy_from_slice(&bits.to_ne_bytes()),
    }
}

/// The inverse of [`bits_of`].
#[inline]
pub(crate) fn from_bits<T: Primitive>(bits: u64) -> T {
    T::__from_scalars(&mut || bits)
}
