//! The types of a kernel as values, and where their scalars lie in memory.

use anycl_core::{ElementType, KernelValue, Structure};

use crate::types::Type;

/// Where a device keeps the elements of a slice. OpenCL C 1.1 has a pointer type for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Space {
    Global,
    Constant,
    Private,
}

/// A [`KernelValue`]. All but scalars are structs in OpenCL C.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Shape {
    Scalar(Type),
    Complex(Box<Self>),
    Array(Box<Self>, usize),
    Fields(Vec<(&'static str, Self)>),
    Slice(Box<Self>, Space),
}

/// One scalar of a value.
pub(crate) struct Leaf {
    pub ty: Type,
    /// What follows the value's name in OpenCL C.
    pub path: String,
    /// Its bytes from the start of the value, as OpenCL C lays that out.
    pub offset: usize,
    /// The output that takes it, and its position among that output's scalars for this value.
    pub column: usize,
    pub position: usize,
}

/// The part of a result that goes to one output: a field, or that field of each array element.
#[derive(Clone, Copy)]
pub(crate) struct Column {
    pub ty: Type,
    /// The scalars of each result.
    pub count: usize,
    /// Whether they pair up as complex numbers.
    pub complex: bool,
}

impl Column {
    /// The bytes of each result.
    pub fn bytes(self) -> usize {
        self.count * self.ty.bytes()
    }

    /// Whether a buffer of this type can hold it.
    pub fn suits(self, element: ElementType) -> bool {
        let is_bool_as_byte = (self.ty.element, element) == (ElementType::Bool, ElementType::U8);
        is_bool_as_byte
            || element.real() == self.ty.element && (self.complex || !element.is_complex())
    }
}

impl From<Structure> for Shape {
    fn from(structure: Structure) -> Self {
        let inner = |inner: Box<Structure>| Box::new(Self::from(*inner));
        match structure {
            Structure::Scalar(element) => Self::Scalar(Type::of_element(element)),
            Structure::Usize => Self::Scalar(Type::of::<usize>()),
            Structure::Isize => Self::Scalar(Type::of::<isize>()),
            Structure::Complex(part) => Self::Complex(inner(part)),
            Structure::Array(element, len) => Self::Array(inner(element), len),
            Structure::Slice(element) => Self::Slice(inner(element), Space::Global),
            Structure::Fields(all) => Self::Fields(
                all.into_iter()
                    .map(|(name, it)| (name, it.into()))
                    .collect(),
            ),
        }
    }
}

impl Shape {
    pub fn of<T: KernelValue>() -> Self {
        T::__structure().into()
    }

    /// The name and the shape of each field. Other types have none.
    pub fn fields(&self) -> Vec<(&'static str, &Self)> {
        match self {
            Self::Complex(part) => vec![("re", part), ("im", part)],
            Self::Fields(all) => all.iter().map(|(name, shape)| (*name, shape)).collect(),
            _ => Vec::new(),
        }
    }

    /// Whether it, or anything that it holds by value, passes `test`.
    pub fn holds(&self, test: fn(&Self) -> bool) -> bool {
        test(self)
            || match self {
                Self::Array(inner, _) | Self::Complex(inner) => inner.holds(test),
                Self::Fields(all) => all.iter().any(|(_, field)| field.holds(test)),
                _ => false,
            }
    }

    pub fn has_slices(&self) -> bool {
        self.holds(|it| matches!(it, Self::Slice(..)))
    }

    pub fn has_arrays(&self) -> bool {
        self.holds(|it| matches!(it, Self::Array(..)))
    }

    pub fn has_sizes(&self) -> bool {
        self.holds(|it| matches!(it, Self::Scalar(ty) if ty.is_size()))
    }

    /// Whether memory can hold it: it has no slices, and no part that C would have to pad out.
    pub fn is_storable(&self) -> bool {
        !self.holds(|it| match it {
            Self::Slice(..) | Self::Array(_, 0) => true,
            Self::Fields(all) => all.is_empty(),
            _ => false,
        })
    }

    /// The type of its widest scalar, which is also its alignment. It must be storable.
    pub fn widest(&self) -> Type {
        match self {
            Self::Scalar(ty) => *ty,
            Self::Array(inner, _) | Self::Complex(inner) | Self::Slice(inner, _) => inner.widest(),
            Self::Fields(all) => (all.iter().map(|(_, field)| field.widest()))
                .max_by_key(|ty| ty.bits)
                .unwrap_or(Type::of::<u8>()),
        }
    }

    /// Its size in OpenCL C. It must be storable.
    pub fn bytes(&self) -> usize {
        match self {
            Self::Scalar(ty) => ty.bytes(),
            Self::Array(element, len) => len * element.bytes(),
            _ => {
                let after = |end: usize, (_, field): &(_, &Self)| {
                    end.next_multiple_of(field.widest().bytes()) + field.bytes()
                };
                (self.fields().iter().fold(0, after)).next_multiple_of(self.widest().bytes())
            }
        }
    }

    /// The outputs that a result of this type fills.
    pub fn columns(&self) -> Vec<Column> {
        let repeated = |inner: &Self, times: usize, complex: bool| {
            let repeat = |it: Column| Column {
                count: it.count * times,
                complex: it.complex || complex,
                ..it
            };
            inner.columns().into_iter().map(repeat).collect()
        };
        match self {
            &Self::Scalar(ty) => vec![Column {
                ty,
                count: 1,
                complex: false,
            }],
            Self::Complex(part) => repeated(part, 2, true),
            Self::Array(element, len) => repeated(element, *len, false),
            Self::Fields(all) => all.iter().flat_map(|(_, field)| field.columns()).collect(),
            Self::Slice(..) => Vec::new(),
        }
    }

    /// Its scalars, in the order of [`KernelValue::__to_scalars`]. It must have no slices.
    pub fn leaves(&self) -> Vec<Leaf> {
        let mut leaves = Vec::new();
        self.gather(String::new(), 0, 0, &mut leaves);
        let mut counts = vec![0; self.columns().len()];
        for leaf in &mut leaves {
            leaf.position = counts[leaf.column];
            counts[leaf.column] += 1;
        }
        leaves
    }

    fn gather(&self, path: String, mut offset: usize, mut column: usize, leaves: &mut Vec<Leaf>) {
        match self {
            &Self::Scalar(ty) => leaves.push(Leaf {
                ty,
                path,
                offset,
                column,
                position: 0,
            }),
            Self::Array(element, len) => {
                for at in 0..*len {
                    let offset = offset + at * element.bytes();
                    element.gather(format!("{path}.e[{at}]"), offset, column, leaves);
                }
            }
            _ => {
                for (at, (_, field)) in self.fields().into_iter().enumerate() {
                    offset = offset.next_multiple_of(field.widest().bytes());
                    field.gather(format!("{path}.f{at}"), offset, column, leaves);
                    offset += field.bytes();
                    if let Self::Fields(_) = self {
                        column += field.columns().len();
                    }
                }
            }
        }
    }
}
