//! What the tracer knows of each value, and the variables that hold values.

use super::bounds::{Bound, BoundId};
use super::program::Writer;
use crate::shape::{Shape, Space};
use crate::types::{Class, Type};

/// A value, or a place that holds one.
#[derive(Clone)]
pub(super) struct Node {
    /// OpenCL C that names it.
    pub text: String,
    pub shape: Shape,
    pub place: Place,
    pub facts: Facts,
}

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Place {
    /// Part of a variable that never changes.
    Fixed,
    /// Part of a variable that may be assigned to.
    Mutable,
    /// Part of a slice. It may be read only if the guard, where there is one, is true.
    Memory(Space, Option<String>),
}

/// What holds of a value whenever its variable is in scope. A mutable variable has none.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Facts {
    pub bound: Option<BoundId>,
    /// The numbers of the slice lengths that it cannot exceed, and of those that it is below.
    pub at_most: Vec<u32>,
    pub below: Vec<u32>,
    /// The number of a slice's length.
    pub length: Option<u32>,
    /// Those of its fields or elements, or of a slice's length. Any that are missing have none.
    pub parts: Vec<Facts>,
}

impl Facts {
    pub fn bounded(bound: Option<BoundId>) -> Self {
        Self {
            bound,
            ..Self::default()
        }
    }

    pub fn of_parts(parts: Vec<Self>) -> Self {
        Self {
            parts,
            ..Self::default()
        }
    }

    pub fn part(&self, at: usize) -> Self {
        self.parts.get(at).cloned().unwrap_or_default()
    }

    /// Those that also hold in another function.
    pub fn portable(&self) -> Self {
        let parts = self.parts.iter().map(Self::portable).collect();
        Self {
            parts,
            ..Self::bounded(self.bound)
        }
    }
}

impl Node {
    /// A field or an element, which lies where this does.
    pub fn part(&self, path: &str, shape: &Shape, facts: Facts) -> Self {
        Self {
            text: format!("{}{path}", self.text),
            shape: shape.clone(),
            place: self.place.clone(),
            facts,
        }
    }
}

impl Writer {
    /// A new variable. Without a value it starts as zeros.
    pub(super) fn declare(&mut self, shape: &Shape, value: Option<&str>) -> Node {
        let (c, text) = (self.type_name(shape), format!("v{}", self.number()));
        // A slice of an array must never outlive it, so an array lasts as long as its function.
        if shape.has_arrays() {
            let zeros = self.zeros(&text, shape);
            self.draft().arrays += &zeros;
            value.inspect(|value| self.line(&format!("{text} = {value};")));
        } else {
            let line = value.map_or_else(
                || self.zeros(&text, shape),
                |it| format!("{c} {text} = {it};"),
            );
            self.line(&line);
        }
        let (shape, place, facts) = (shape.clone(), Place::Fixed, Facts::default());
        Node {
            text,
            shape,
            place,
            facts,
        }
    }

    /// Declares a variable that is all zeros.
    pub fn zeros(&mut self, name: &str, shape: &Shape) -> String {
        self.program.null_slices |= shape.has_slices();
        let c = self.type_name(shape);
        match self.dialect.by_scalars {
            true => format!(
                "{c} {name}; {}",
                by_scalars(shape, "", &|path| format!("{name}{path} = 0; "))
            ),
            false => format!("{c} {name} = {{0}}; "),
        }
    }

    /// A new scalar.
    pub(super) fn compute(&mut self, ty: Type, expression: &str, bound: Option<BoundId>) -> Node {
        let node = self.declare(&Shape::Scalar(ty), Some(expression));
        Node {
            facts: Facts::bounded(bound),
            ..node
        }
    }

    /// What a place holds now, in a new variable.
    pub(super) fn copy(&mut self, node: &Node) -> Node {
        let text = &node.text;
        match (&node.place, &node.shape) {
            (Place::Memory(_, Some(guard)), Shape::Scalar(_)) => {
                self.declare(&node.shape, Some(&format!("{guard} ? {text} : 0")))
            }
            (Place::Memory(_, guard), shape) if !matches!(shape, Shape::Scalar(_)) => {
                let (copy, guard) = (self.declare(shape, None), guard.as_deref().unwrap_or("1"));
                let assign = |path: &str| format!("{}{path} = {text}{path}; ", copy.text);
                let body = if self.dialect.by_scalars {
                    by_scalars(shape, "", &assign)
                } else {
                    assign("")
                };
                self.line(&format!("if ({guard}) {{ {body}}}"));
                copy
            }
            _ => self.declare(&node.shape, Some(text)),
        }
    }

    /// What a place holds now, in a variable that never changes.
    pub(super) fn fixed(&mut self, node: Node) -> Node {
        match node.place {
            Place::Fixed => node,
            _ => self.copy(&node),
        }
    }

    /// Assigns a fixed value to a variable of this shape.
    pub(super) fn assignment(&mut self, to: &str, shape: &Shape, value: &Node) -> String {
        self.check_same(shape, &value.shape);
        format!("{to} = {};", value.text)
    }

    /// Rust has one type for all slices, where OpenCL C has one for each address space.
    pub fn check_same(&mut self, a: &Shape, b: &Shape) {
        if a != b {
            self.refuse(
                "cannot hold slices of arguments, constants and local arrays in one variable",
            );
        }
    }

    /// Adds a bound, unless the program has it.
    pub fn bound(&mut self, bound: Bound) -> BoundId {
        *self.bound_ids.entry(bound).or_insert_with_key(|bound| {
            self.varying.push(bound.varies(&self.varying));
            self.program.bounds.push(bound.clone());
            self.program.bounds.len() - 1
        })
    }

    /// The name of a variable's type in OpenCL C, which is defined if it is new.
    pub fn type_name(&mut self, shape: &Shape) -> String {
        self.define_type(shape, self.dialect.by_scalars)
    }

    /// The same for an element in global or constant memory, which has the host's layout.
    pub fn stored(&mut self, shape: &Shape) -> String {
        self.member(shape, false)
    }

    /// The same for a member. If it `is_widened`, none of its scalars has fewer than 32 bits.
    fn member(&mut self, shape: &Shape, is_widened: bool) -> String {
        match shape {
            Shape::Scalar(ty) if is_widened && ty.bits < 32 => "int".into(),
            Shape::Scalar(ty) if ty.class == Class::Bool => "uchar".into(),
            _ => self.define_type(shape, is_widened),
        }
    }

    fn define_type(&mut self, shape: &Shape, is_widened: bool) -> String {
        let key = (shape.clone(), is_widened);
        if let Some(known) = self.types.get(&key) {
            return known.clone();
        }
        let members = match shape {
            Shape::Scalar(ty) => return self.c(*ty).into(),
            // C has no empty arrays or structs.
            Shape::Array(element, len) => {
                format!("{} e[{}];", self.member(element, is_widened), len.max(&1))
            }
            Shape::Fields(all) if all.is_empty() => "int unused;".into(),
            Shape::Slice(element, space) => {
                let (space, element) = match space {
                    Space::Global => ("__global const", self.stored(element)),
                    Space::Constant => ("__constant", self.stored(element)),
                    Space::Private => ("const", self.member(element, is_widened)),
                };
                format!("{space} {element} *e; {} len;", self.c(Type::of::<usize>()))
            }
            _ => (shape.fields().into_iter().enumerate())
                .map(|(at, (_, field))| format!("{} f{at}; ", self.member(field, is_widened)))
                .collect(),
        };
        let name = format!("type{}", self.types.len());
        self.program.helpers += &format!("typedef struct {{ {members} }} {name};\n");
        self.types.insert(key, name.clone());
        name
    }
}

/// Does `statement` for the path to each scalar and pointer of a value.
fn by_scalars(shape: &Shape, path: &str, statement: &dyn Fn(&str) -> String) -> String {
    match shape {
        Shape::Scalar(_) => statement(path),
        Shape::Slice(..) => statement(&format!("{path}.e")) + &statement(&format!("{path}.len")),
        // Each loop would use up one of the few levels that Clover can nest.
        Shape::Array(element, len @ ..=16) => (0..*len)
            .map(|at| by_scalars(element, &format!("{path}.e[{at}]"), statement))
            .collect(),
        Shape::Array(element, len) => {
            let k = format!("k{}", path.len());
            let body = by_scalars(element, &format!("{path}.e[{k}]"), statement);
            format!("for (uint {k} = 0; {k} < {len}; {k}++) {{ {body}}} ")
        }
        _ => (shape.fields().iter().enumerate())
            .map(|(at, field)| by_scalars(field.1, &format!("{path}.f{at}"), statement))
            .collect(),
    }
}
