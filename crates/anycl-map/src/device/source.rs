//! A whole program: the traced functions, and the kernel that calls them.

use std::fmt::Write;

use anycl_runtime::{DeviceKind, Profile};

use crate::call::Job;
use crate::reduction::{LANES, Reduction, total_type};
use crate::trace::{Dialect, Program, Tracer};
use crate::types::{Kind, Type};

/// The name of the kernel in `entry.cl`.
pub(super) const ENTRY: &str = "anycl_kernel";

const POCL: &str = "Portable Computing Language";

/// How a launch shares its elements out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Style {
    /// Neighbouring work-items take neighbouring elements.
    Parallel,
    /// Each work-group is one work-item, which loops over its elements. PoCL vectorises that loop,
    /// checks and all, since the atomic function that reports a fault comes after it.
    Serial,
}

impl Style {
    pub(super) fn of(profile: &Profile) -> Self {
        match profile.kind == DeviceKind::Cpu && profile.platform_name == POCL {
            true => Self::Serial,
            false => Self::Parallel,
        }
    }
}

/// One of the programs that a function gives.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Variant {
    pub function: (usize, Type),
    pub reduction: Option<Reduction>,
    pub narrow: bool,
    pub style: Style,
}

pub(super) struct Source {
    pub program: Program,
    /// What the function takes after its index.
    pub parameters: Vec<Kind>,
    /// How deep its conditions and loops may nest.
    pub depth: u32,
    /// The statements in the traced functions, and whether any of them is a loop.
    pub statements: usize,
    pub loops: bool,
}

/// The type in which a scalar is passed. A kernel cannot take a `bool`.
pub(super) fn passed_as(held: Type) -> Type {
    match held.bits {
        ..32 => Type::of::<u32>(),
        _ => held,
    }
}

pub(super) fn write(job: &Job<'_>, variant: Variant, dialect: Dialect) -> Source {
    let tracer = Tracer::new(dialect);
    let function = (job.define)(&tracer);
    let Some((&index, parameters)) = function.parameters.split_first() else {
        panic!("a kernel takes its index first");
    };
    let size = Type::of::<usize>();
    assert_eq!(index, Kind::Value(size), "a kernel takes its index first");

    let (mut declared, mut passed) = (String::new(), String::new());
    for (n, parameter) in parameters.iter().enumerate() {
        let (declaration, argument) = match *parameter {
            Kind::Value(ty) => (
                format!(", const {} p{n}", passed_as(dialect.held(ty)).c()),
                format!(", p{n}"),
            ),
            Kind::Slice(ty) => (
                format!(
                    ", __global const {} *restrict p{n}, const size_type n{n}",
                    ty.c()
                ),
                format!(", p{n}, n{n}"),
            ),
        };
        declared += &declaration;
        passed += &argument;
    }

    let (mut total, mut element) = (
        job.result(),
        format!("{}(bad, i{passed}, row, column)", function.name),
    );
    let mut defines = Vec::new();
    if let Some(reduction) = variant.reduction {
        total = total_type(job.result());
        element = tracer.conversion(job.result(), total, &element);
        defines.extend([
            ("COMBINE", reduction.trace(&tracer, total)),
            ("START", total.literal(reduction.start(total))),
            ("LANES", LANES.to_string()),
        ]);
    }
    let mut program = tracer.into_program();
    let (statements, loops) = (
        program.text.matches(';').count(),
        program.text.contains("for ("),
    );
    // A stencil is bound by its checks. Elsewhere the compiler knows better what pays.
    let is_stencil =
        program.width.is_some() && !(program.intricate || program.int64 || program.fp64);
    defines.extend([
        ("total_t", total.c().to_owned()),
        ("size_type", dialect.held(size).c().to_owned()),
        ("PARAMETERS", declared),
        ("ELEMENT(i)", element),
        (
            "SERIAL",
            u8::from(variant.style == Style::Serial).to_string(),
        ),
        ("ROWS", u8::from(program.width.is_some()).to_string()),
        (
            "WIDEST_VECTORS",
            u8::from(dialect.wide_vectors && is_stencil).to_string(),
        ),
        ("ATOMICS", u8::from(dialect.atomics).to_string()),
        ("LIMITS_LOOPS", u8::from(dialect.opaque_indices).to_string()),
    ]);

    let mut text = String::new();
    if program.fp64 {
        text += "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n";
    }
    for (name, value) in defines {
        writeln!(text, "#define {name} {value}").expect("a string has room");
    }
    program.text = text + include_str!("head.cl") + &program.text + include_str!("entry.cl");
    Source {
        program,
        parameters: parameters.to_vec(),
        depth: function.depth,
        statements,
        loops,
    }
}
