//! The types of parameters, as C, C++ and Rust spell them.

use crate::constants::type_name;
use crate::functions::Interface;

#[derive(Clone, Copy, PartialEq)]
pub enum Type {
    Size,
    Int,
    Uint,
    Double,
    /// One of CLBlast's enumerations.
    Enum(&'static str),
    /// OpenCL's handle of this name.
    Handle(&'static str),
    /// A number of the type with this letter, and which of a template's parameters names it.
    Number(char, usize),
    Pointer(&'static Type),
    Reference(&'static Type),
    Const(&'static Type),
    /// `std::string`.
    Text,
    /// `std::unordered_map<std::string, size_t>`.
    Map,
}

/// The names of a template's parameters.
pub const TEMPLATE: [&str; 2] = ["T", "U"];

impl Type {
    /// A pointer to values that are only read.
    pub fn array(self) -> Self {
        Self::Pointer(Box::leak(Box::new(Self::Const(Box::leak(Box::new(self))))))
    }

    /// How a header spells it.
    pub fn declared(self, interface: Interface) -> String {
        let of_letter = |letter, names: [&str; 5]| names[position(letter)].to_owned();
        match (self, interface) {
            (Self::Size, _) => "size_t".into(),
            (Self::Int, _) => "int".into(),
            (Self::Uint, _) => "cl_uint".into(),
            (Self::Double, _) => "double".into(),
            (Self::Enum(name), _) => type_name(name, interface),
            (Self::Handle(name), _) => name.into(),
            (Self::Number(_, parameter), Interface::Cpp) => TEMPLATE[parameter].into(),
            (Self::Number(letter, _), _) => of_letter(
                letter,
                ["float", "double", "cl_float2", "cl_double2", "cl_half"],
            ),
            (Self::Pointer(to), _) => format!("{}*", to.declared(interface)),
            (Self::Reference(to), _) => format!("{}&", to.declared(interface)),
            (Self::Const(of), _) => format!("const {}", of.declared(interface)),
            (Self::Text, _) => "std::string".into(),
            (Self::Map, _) => "std::unordered_map<std::string, size_t>".into(),
        }
    }

    /// The Rust type that is passed in the same way.
    pub fn rust(self, interface: Interface) -> String {
        match self {
            Self::Size => "usize".into(),
            Self::Int | Self::Enum(_) => "c_int".into(),
            Self::Uint => "u32".into(),
            Self::Double => "f64".into(),
            Self::Handle(_) => "Handle".into(),
            Self::Number(letter, _) => {
                let names = match interface {
                    Interface::Cpp => ["f32", "f64", "Complex32", "Complex64", "u16"],
                    _ => ["f32", "f64", "Float2", "Double2", "u16"],
                };
                names[position(letter)].into()
            }
            Self::Pointer(Self::Const(to)) | Self::Reference(Self::Const(to)) => {
                format!("*const {}", to.rust(interface))
            }
            Self::Pointer(to) | Self::Reference(to) => format!("*mut {}", to.rust(interface)),
            Self::Const(of) => of.rust(interface),
            // These come only by reference, and are never looked into.
            Self::Text | Self::Map => "c_void".into(),
        }
    }
}

fn position(letter: char) -> usize {
    "SDCZH".find(letter).expect("a type letter")
}

/// The type of the elements in a routine's buffers.
pub fn element(letter: char) -> &'static str {
    ["f32", "f64", "Complex32", "Complex64", "f16"][position(letter)]
}

/// The letter of the real type beneath this one.
pub fn real(letter: char) -> char {
    ['S', 'D', 'S', 'D', 'H'][position(letter)]
}
