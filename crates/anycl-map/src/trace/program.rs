//! The text of a program, function by function.

use std::collections::{HashMap, HashSet};

use super::{Origin, Tracer, narrow, opaque};
use crate::types::{Class, Kind, Type};

/// The operations that are one instruction on vectors.
const PLAIN: &str = "add sub mul neg abs min max not bitand bitor bitxor eq ne lt le gt ge";

/// The ways in which OpenCL C differs between devices and launches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Dialect {
    /// `usize` and `isize` have 32 bits where the host's have 64. See [`narrow`].
    pub narrow: bool,
    /// A read out of range is skipped, which a CPU does with a mask. Otherwise it reads element 0,
    /// which needs no branch.
    pub masked_reads: bool,
    /// The compiler is kept from reasoning about indices, because the driver may end loops early.
    pub opaque_indices: bool,
    /// The compiler is kept from seeing that an integer came from a narrower type.
    pub opaque_widening: bool,
    /// The compiler is kept from seeing that a float operand is a constant.
    pub opaque_floats: bool,
    /// The same, but only for the few constants that it folds wrongly. Needs clang.
    pub opaque_extremes: bool,
    /// `f16` is converted without `vload_half` and `vstore_half`.
    pub own_halves: bool,
    /// The entry point may use `atomic_min`.
    pub atomics: bool,
    /// The device has vectors of 16 floats, which its compiler uses only when told to.
    pub wide_vectors: bool,
}

impl Dialect {
    /// The type as the device holds it.
    pub fn held(self, ty: Type) -> Type {
        match self.narrow && ty.is_size() {
            true => Type { bits: 32, ..ty },
            false => ty,
        }
    }
}

/// A marked function that has been written.
#[derive(Clone, Debug)]
pub(crate) struct Function {
    pub name: String,
    pub parameters: Vec<Kind>,
    /// How deep its conditions and loops may nest, with those of what it calls.
    pub depth: u32,
}

/// Functions in OpenCL C, with what they need of a device.
#[derive(Debug, Default)]
pub(crate) struct Program {
    pub text: String,
    pub fp64: bool,
    pub int64: bool,
    /// It does something that a narrow dialect cannot, and must not run.
    pub needs_wide: bool,
    /// It has a loop, or an operation that is not one of [`PLAIN`].
    pub intricate: bool,
    /// Each operation that it uses, with the name of its type.
    pub operations: Vec<(String, &'static str)>,
    /// What the outermost function first divides its index by. It takes the quotient and remainder
    /// as `row` and `column`, which its caller finds far more cheaply than by dividing.
    pub width: Option<Origin>,
}

/// The address of a function's traced copy, and its result.
type Key = (usize, Type);

/// A function that is being written.
#[derive(Default)]
pub(super) struct Draft {
    parameters: Vec<Kind>,
    pub body: String,
    numbers: u32,
    /// How many things so far may have failed.
    pub faults: usize,
    /// The loops that are open, from the outside in.
    pub loops: Vec<u32>,
    /// The conditions and loops that are open. A driver without jumps nests whatever follows one,
    /// so each `break` and `continue` counts until its loop ends.
    pub open: u32,
    /// Each `return` so far, which counts until the function ends.
    pub returns: u32,
    depth: u32,
}

impl Draft {
    /// Notes something of this depth at the present place.
    pub fn reach(&mut self, depth: u32) {
        self.depth = self.depth.max(self.open + self.returns + depth);
    }
}

pub(super) struct Writer {
    pub dialect: Dialect,
    pub program: Program,
    /// The bits of each constant array.
    pub arrays: Vec<(Type, Vec<u64>)>,
    helpers: HashSet<String>,
    /// `None` until the function ends.
    functions: HashMap<Key, Option<Function>>,
    /// Each has called the next. The first is only a place for stray lines.
    drafts: Vec<Draft>,
}

impl Tracer {
    pub(crate) fn into_program(self) -> Program {
        self.0.into_inner().program
    }
}

impl Writer {
    pub fn new(dialect: Dialect) -> Self {
        Self {
            dialect,
            program: Program::default(),
            arrays: Vec::new(),
            helpers: HashSet::new(),
            functions: HashMap::new(),
            drafts: vec![Draft::default()],
        }
    }

    pub fn draft(&mut self) -> &mut Draft {
        self.drafts.last_mut().expect("the first draft stays")
    }

    /// A number that nothing else in the function has.
    pub fn number(&mut self) -> u32 {
        self.draft().numbers += 1;
        self.draft().numbers - 1
    }

    pub fn line(&mut self, line: &str) {
        self.draft().body.extend([line, "\n"]);
    }

    /// Whether the function being written is the one that a kernel's entry point calls.
    pub fn is_outermost(&self) -> bool {
        self.drafts.len() == 2
    }

    pub fn may_fault(&mut self) {
        self.draft().faults += 1;
    }

    /// The name of a type that the program uses.
    pub fn c(&mut self, ty: Type) -> &'static str {
        let held = self.dialect.held(ty);
        match (held.class, held.bits) {
            (Class::Float, 64) => self.program.fp64 = true,
            (_, 64) => self.program.int64 = true,
            _ => {}
        }
        held.c()
    }

    /// The type in which the device holds a constant.
    pub fn hold(&mut self, ty: Type, bits: u64) -> Type {
        let held = self.dialect.held(ty);
        self.program.needs_wide |= held != ty && !ty.fits_narrow(bits);
        held
    }

    /// Parameters come before anything else, so each one's number is its position.
    pub fn parameter(&mut self, kind: Kind) -> u32 {
        let number = self.number();
        let parameters = &mut self.draft().parameters;
        assert_eq!(number as usize, parameters.len(), "a late parameter");
        parameters.push(kind);
        number
    }

    /// Starts a function, or gives it if it has been written.
    pub fn begin(&mut self, key: Key) -> Option<Function> {
        if let Some(known) = self.functions.get(&key) {
            return Some(known.clone().expect("a kernel cannot call itself"));
        }
        self.functions.insert(key, None);
        self.drafts.push(Draft::default());
        None
    }

    pub fn end(&mut self, key: Key, result: &str) -> Function {
        let takes_place = self.is_outermost();
        let draft = self.drafts.pop().expect("a function was begun");
        let name = format!("function{}", self.functions.values().flatten().count());
        let mut list = String::new();
        for (number, kind) in (0..).zip(&draft.parameters) {
            list += &match *kind {
                Kind::Value(ty) => format!(", {} v{number}", self.c(ty)),
                Kind::Slice(ty) => format!(", {}", self.slice_parameters(ty, number)),
            };
        }
        if takes_place {
            list += ", uint row, uint column";
        }
        let body = format!("\n{}return {result};\n", draft.body);
        self.helper(&name, key.1, &list, &body);
        let function = Function {
            name,
            parameters: draft.parameters,
            depth: draft.depth,
        };
        self.functions.insert(key, Some(function.clone()));
        function
    }

    /// Adds a function whose parameters follow `bad`, unless one has the name.
    pub fn helper(&mut self, name: &str, result: Type, parameters: &str, body: &str) {
        if self.helpers.insert(name.to_owned()) {
            let c = self.c(result);
            self.program.text += &format!("INLINE {c} {name}(int *bad{parameters}) {{ {body} }}\n");
        }
    }

    /// Adds a function of scalars. Its body must mean the same if C has already promoted them.
    pub fn scalar_helper<'a>(
        &mut self,
        name: &str,
        result: Type,
        parameters: impl IntoIterator<Item = (&'a str, Type)>,
        body: &str,
    ) {
        let (mut list, mut start) = (String::new(), String::new());
        for (name, ty) in parameters {
            let mut c = self.c(ty);
            match ty.class {
                Class::Signed | Class::Unsigned if self.dialect.opaque_widening && ty.bits < 32 => {
                    c = "int";
                    start += &opaque::promoted(name);
                }
                Class::Float if self.dialect.opaque_floats => start += &opaque::float(name, ty),
                _ => {}
            }
            list += &format!(", {c} {name}");
        }
        self.helper(name, result, &list, &(start + body));
    }

    /// Adds a row of the table of operations, and gives its function's name.
    pub fn operation<'a>(
        &mut self,
        name: &str,
        ty: Type,
        body: &str,
        parameters: impl Iterator<Item = (&'a str, Type)>,
        result: Type,
    ) -> String {
        let held = self.dialect.held(ty);
        let mut body = body.to_owned();
        let is_plain = PLAIN.split(' ').any(|plain| plain == name);
        self.program.intricate |= !is_plain;
        self.program.operations.push((name.to_owned(), ty.name));
        let parameters = Vec::from_iter(parameters);
        for &(operand, ty) in &parameters {
            if self.dialect.opaque_extremes && ty.class == Class::Float && !is_plain {
                body.insert_str(0, &opaque::beyond_int(operand, ty));
            }
        }
        if held != ty {
            match narrow::overflow(name, ty.class) {
                Some(narrow::NEVER) => {}
                Some(test) => body = format!("FAIL_IF_NEGATIVE({test}); {body}"),
                None => self.program.needs_wide = true,
            }
        }
        if body.contains("FAIL_IF") {
            self.may_fault();
        }
        let wide = Type {
            bits: held.bits.max(32),
            ..held
        };
        let (min, max) = held.limits();
        let body = body
            .replace("$T", held.c())
            .replace("$U", held.unsigned())
            .replace("$W", wide.unsigned())
            .replace("$BITS", &held.bits.to_string())
            .replace("$MIN", &held.literal(min))
            .replace("$MAX", &held.literal(max));
        let name = format!("rs_{name}_{}", ty.name);
        self.scalar_helper(&name, result, parameters, &body);
        name
    }
}
