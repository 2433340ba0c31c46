//! A whole program: the traced functions, and the kernel that calls them.

use std::sync::Arc;

use anycl_runtime::{DeviceKind, Profile};

use crate::call::Signature;
use crate::reduction::{LANES, Reduction, total_type};
use crate::shape::{Leaf, Shape};
use crate::trace::bounds::{Bound, BoundId};
use crate::trace::{Dialect, Function, Program, Tracer, Writer};
use crate::types::Type;
use crate::work::{Mode, Work};

/// The bins that one work-item of a serial merge takes.
pub(super) const MERGE_RUN: usize = 128;
/// The bytes of values that a kernel takes. OpenCL promises 1024 for all of its arguments.
const MAX_VALUE_BYTES: usize = 768;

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

/// What decides how a function is traced.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Key {
    pub signature: Arc<Signature>,
    pub mode: Mode,
    pub dialect: Dialect,
    pub style: Style,
    /// Whether a scatter adds straight into its bins, with atomic functions.
    pub is_atomic: bool,
}

impl Key {
    /// Whether each work-item takes a chunk of its own, and further passes follow.
    pub fn has_chunks(&self) -> bool {
        matches!(self.mode, Mode::Scatter | Mode::Scan) && !self.is_atomic
    }
}

/// Where the checks that have bounds are known not to fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Proof {
    Nowhere,
    /// In a box that the kernel is given.
    Inside,
    Everywhere,
}

/// Some [tests](Bound::Test), each with its outcome.
pub(super) type Outcomes = Vec<(BoundId, bool)>;

/// What decides which program is made of a traced function.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Variant {
    pub proof: Proof,
    /// What the proved version takes for granted.
    pub outcomes: Outcomes,
    /// Whether a serial loop runs across rows, as they are too short to fill vectors.
    pub short_rows: bool,
}

/// A traced function, with all that its variants share.
pub(super) struct Source {
    pub key: Key,
    pub program: Program,
    /// How deep its conditions and loops may nest.
    pub depth: u32,
    /// The statements in the traced functions, and whether any of them is a loop.
    pub statements: usize,
    pub loops: bool,
    /// The kernel's parameters that depend on the function.
    parameters: String,
    defines: Vec<(&'static str, String)>,
}

/// The type in which a scalar is passed. A kernel cannot take a `bool`.
pub(super) fn passed_as(held: Type) -> Type {
    match held.bits {
        ..32 => Type::of::<u32>(),
        _ => held,
    }
}

/// The parts of the kernel's text that name its arguments and outputs.
struct Entry<'a> {
    writer: &'a mut Writer,
    parameters: String,
    prologue: String,
    defines: Vec<(&'static str, String)>,
}

impl Entry<'_> {
    fn size(&mut self) -> &'static str {
        self.writer.c(Type::of::<usize>())
    }

    /// A pointer and an offset from it. Memory holds sizes as the host does.
    fn buffer(&mut self, name: &str, qualifier: &str, ty: Type) {
        let (c, size) = (
            self.writer
                .stored(&Shape::Scalar(Type::of_element(ty.element))),
            self.size(),
        );
        self.parameters +=
            &format!(", __global {qualifier} {c} *restrict {name}, const {size} {name}_offset");
        self.prologue += &format!("{name} += {name}_offset; ");
    }

    /// Makes the variable `a{n}` from the parameters of an argument, and gives its value's bytes.
    fn argument(&mut self, n: usize, shape: &Shape) -> usize {
        let c = self.writer.type_name(shape);
        if let Shape::Slice(element, _) = shape {
            self.buffer(&format!("p{n}"), "const", element.widest());
            self.writer.program.needs_wide |= element.has_sizes();
            let (element, size) = (self.writer.stored(element), self.size());
            self.parameters += &format!(", const {size} n{n}");
            self.prologue +=
                &format!("const {c} a{n} = {{(__global const {element} *)p{n}, n{n}}}; ");
            return 0;
        }
        self.prologue += &self.writer.zeros(&format!("a{n}"), shape);
        let mut bytes = 0;
        for (at, Leaf { ty, path, .. }) in shape.leaves().into_iter().enumerate() {
            let held = self.writer.dialect.held(ty);
            let passed = passed_as(held);
            self.parameters += &format!(", const {} p{n}_{at}", passed.c());
            self.prologue += &format!("a{n}{path} = ({})p{n}_{at}; ", held.c());
            bytes += passed.bytes();
        }
        bytes
    }

    /// Defines `ELEMENT`, which declares `value`, and `STORE`.
    fn element(&mut self, signature: &Signature, function: &Function) {
        let (result, columns) = (
            self.writer.type_name(&function.result),
            function.result.columns(),
        );
        let (mut load, mut store) = (format!("{result} old; "), String::new());
        for Leaf {
            ty,
            path,
            column,
            position,
            ..
        } in function.result.leaves()
        {
            let place = format!(
                "out{column}[(size_t)(at) * {} + {position}]",
                columns[column].count
            );
            let c = self.writer.c(ty);
            load += &format!("old{path} = ({c}){place}; ");
            store += &format!("{place} = ({c})value{path}; ");
        }
        let (load, old) = if signature.updates {
            (&*load, ", old")
        } else {
            ("", "")
        };
        let coordinates = ["i", "row, column", "plane, row, column"][signature.rank - 1];
        let index = self.writer.type_name(&signature.index);
        let arguments =
            String::from_iter((0..signature.arguments.len()).map(|n| format!(", a{n}")));
        let element = format!(
            "const {index} index = {{{coordinates}}}; {load}\
             const {result} value = version({})(bad, row, column, index{old}{arguments})",
            function.name
        );
        self.defines
            .extend([("ELEMENT(version, at)", element), ("STORE(at)", store)]);
    }

    /// Declares the outputs, and defines what combining results needs.
    fn outputs(&mut self, key: &Key, number: Type) {
        let (by, total) = match key.mode {
            Mode::Map | Mode::Update => {
                for (at, column) in key.signature.result.columns().into_iter().enumerate() {
                    self.buffer(&format!("out{at}"), "", column.ty);
                }
                return;
            }
            Mode::Reduce(by) => (by, total_type(number)),
            Mode::Scatter | Mode::Scan => (Reduction::Sum, number),
        };
        self.buffer("out0", "", total);
        if key.mode == Mode::Scatter {
            self.parameters += ", const size_type bins";
        }
        if key.has_chunks() {
            self.parameters += ", __global total_t *restrict totals";
        }
        if key.is_atomic {
            self.defines.retain(|define| define.0 != "STORE(at)");
            let add = "FAIL_IF(value.f0 >= bins); if (value.f0 < bins) \
                atomic_add(out0 + value.f0, value.f1)";
            self.defines.push(("STORE(at)", add.into()));
        }
        let widen = match total == number {
            true => "value".to_owned(),
            false => format!("{}(bad, value)", self.writer.conversion(number, total).0),
        };
        self.defines.extend([
            ("total_t", total.c().to_owned()),
            ("COMBINE", by.trace(self.writer, total)),
            ("WIDEN(value)", widen),
            ("START", total.literal(by.start(total))),
            ("LANES", LANES.to_string()),
            ("RUN_LENGTH", MERGE_RUN.to_string()),
        ]);
    }
}

impl Source {
    pub fn trace(work: &Work<'_>, key: Key) -> Self {
        let (tracer, signature) = (Tracer::new(key.dialect), &key.signature);
        let Signature {
            index,
            updates,
            arguments,
            result,
            ..
        } = &**signature;
        let function = tracer.define_kernel(&work.function.definition, index, *updates, arguments);
        assert!(
            function.result == *result,
            "a kernel gives the type that it says"
        );

        let mut writer = tracer.writer();
        let (parameters, prologue, defines) = Default::default();
        let mut entry = Entry {
            writer: &mut writer,
            parameters,
            prologue,
            defines,
        };
        entry.element(signature, &function);
        entry.outputs(&key, work.number());
        let bytes: usize = (arguments.iter().enumerate())
            .map(|(n, it)| entry.argument(n, it))
            .sum();
        let size = entry.size().to_owned();
        let Entry {
            parameters,
            prologue,
            mut defines,
            ..
        } = entry;
        defines.extend([("PROLOGUE", prologue), ("size_type", size)]);
        if bytes > MAX_VALUE_BYTES {
            writer.refuse("cannot take so many values as arguments: pass long arrays as slices");
        }
        writer.program.needs_wide |= *updates && result.has_sizes();
        writer.program.other_checks |= key.mode == Mode::Scatter;
        drop(writer);

        let program = tracer.into_program();
        Self {
            depth: function.depth,
            statements: program.functions.matches(';').count(),
            loops: program.functions.contains("for ("),
            key,
            program,
            parameters,
            defines,
        }
    }

    /// Whether the entry point finds a row and a column for each index.
    pub fn has_rows(&self) -> bool {
        self.key.signature.rank > 1 || self.program.width.is_some()
    }

    pub fn text(&self, variant: &Variant) -> String {
        let (Self { key, program, .. }, dialect) = (self, self.key.dialect);
        // A stencil is bound by its checks. Elsewhere the compiler knows better what pays.
        let is_stencil = self.has_rows() && !(program.intricate || program.fp64);
        let (has_planes, is_mixed) = (key.signature.rank == 3, variant.proof == Proof::Inside);
        let flags = [
            ("SERIAL", key.style == Style::Serial),
            ("REDUCE", matches!(key.mode, Mode::Reduce(_))),
            ("SCATTER", key.has_chunks() && key.mode == Mode::Scatter),
            ("SCAN", key.mode == Mode::Scan),
            ("ROWS", self.has_rows()),
            ("PLANES", has_planes),
            ("SHORT_ROWS", variant.short_rows),
            ("MIXED", is_mixed),
            ("SKIPS_READS", dialect.masked_reads || program.null_slices),
            ("WIDEST_VECTORS", dialect.wide_vectors && is_stencil),
            ("OPTIMISES", dialect.optimises),
            ("ATOMICS", dialect.atomics),
            ("LIMITS_LOOPS", dialect.opaque_indices),
        ];
        let more = [
            (has_planes, "height height_magic height_shift"),
            (is_mixed, "from0 to0 from1 to1 from2 to2"),
        ];
        let more = more.iter().filter(|it| it.0).flat_map(|it| it.1.split(' '));
        let parameters = String::from_iter(more.map(|name| format!(", const uint {name}")));

        let mut text = format!("#define PARAMETERS {parameters}{}\n", self.parameters);
        if program.fp64 {
            text += "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n";
        }
        text.extend(flags.map(|(name, is_set)| format!("#define {name} {}\n", u8::from(is_set))));
        text.extend(
            self.defines
                .iter()
                .map(|(name, value)| format!("#define {name} {value}\n")),
        );
        text.extend([include_str!("head.cl"), &program.helpers]);
        let versions = [
            ("CHECKED", 0, "bad", Proof::Everywhere),
            ("PROVED", 1, "&ignored", Proof::Nowhere),
        ];
        for (name, proven, flag, _) in versions.into_iter().filter(|it| it.3 != variant.proof) {
            for (at, bound) in program.bounds.iter().enumerate() {
                if let Bound::Test(..) = bound {
                    let known = variant.outcomes.iter().find(|it| proven == 1 && it.0 == at);
                    let outcome = known.map_or(-1, |it| i32::from(it.1));
                    text += &format!("#undef OUTCOME{at}\n#define OUTCOME{at} {outcome}\n");
                }
            }
            text += &format!(
                "#undef VERSION\n#undef PROVEN\n#undef UNLESS_PROVEN\n#define VERSION {name}\n\
                 #define PROVEN {proven}\n#define UNLESS_PROVEN {flag}\n{}",
                program.functions
            );
        }
        text += include_str!("entry.cl");
        if key.has_chunks() {
            text += include_str!("sums.cl");
        }
        text
    }
}
