//! Fills in the templates. Rust does the tile arithmetic; templates loop and substitute.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use minijinja::{Environment, UndefinedBehavior, Value, context};

use crate::{Domain, Form, Invalid, Scalar, Source, ptx};

macro_rules! templates {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../templates/", $name)))),*] };
}

static TEMPLATES: LazyLock<Result<Environment<'static>, minijinja::Error>> = LazyLock::new(|| {
    let mut env = Environment::new();
    env.set_trim_blocks(true);
    env.set_lstrip_blocks(true);
    env.set_keep_trailing_newline(true);
    env.set_undefined_behavior(UndefinedBehavior::Strict);
    env.add_global("mark", ptx::MARK);
    env.add_function("suffix", suffix);
    env.add_function("part", part);
    env.add_function("grid", grid);
    env.add_function("operands", operands);
    for (name, text) in templates!(
        "grid.cl",
        "types.cl",
        "field.cl",
        "gemm.cl",
        "curves.cl",
        "epilogue.cl",
        "finish.cl",
        "window.cl",
        "patches.cl",
        "prefetch.cl",
        "packed.cl",
        "tiled.cl",
        "blocked.cl",
        "mobile.cl",
        "gemv.cl",
        "gemv_solo.cl",
        "coop.cl",
        "matrix_units.cl",
        "mma.cl",
        "hopper.cl",
        "wgmma.cl",
        "reduce.cl",
        "copy.cl",
        "image.cl",
        "strided.cl",
        "level1/lanes.cl",
        "nn/attention.cl",
        "vload.cl"
    ) {
        env.add_template(name, text)?;
    }
    Ok(env)
});

/// The ending of a type's or a function's name for vectors of this width.
fn suffix(width: u32) -> String {
    if width == 1 {
        String::new()
    } else {
        width.to_string()
    }
}

/// The selector of one component of a vector of this width.
fn part(width: u32, index: u32) -> String {
    if width == 1 {
        String::new()
    } else {
        format!(".s{index:x}")
    }
}

/// The names of a grid of variables, such as `v0_0`, `v0_1` and so on.
fn grid(name: &str, rows: Vec<u32>, cols: Vec<u32>) -> Vec<String> {
    let row = |i| cols.iter().map(move |j| format!("{name}{i}_{j}"));
    rows.into_iter().flat_map(row).collect()
}

/// A PTX list of `count` inline-assembly operands, starting at `first`.
fn operands(first: u32, count: u32) -> String {
    let names: Vec<_> = (first..first + count)
        .map(|index| format!("%{index}"))
        .collect();
    format!("{{{}}}", names.join(", "))
}

fn broken(error: &minijinja::Error) -> Invalid {
    Invalid(format!("{error:#}"))
}

fn templates() -> Result<&'static Environment<'static>, Invalid> {
    TEMPLATES.as_ref().map_err(broken)
}

fn plain(text: String, entry: &'static str) -> Source {
    let ptx = None;
    Source { text, entry, ptx }
}

pub(crate) fn kernel(
    template: &str,
    entry: &'static str,
    values: Value,
) -> Result<Source, Invalid> {
    let text = (templates()?.get_template(template)).and_then(|template| template.render(values));
    Ok(plain(text.map_err(|error| broken(&error))?, entry))
}

/// Renders a template of a routine's own, which may include `field.cl` and `types.cl`. They get
/// accessors for single elements and for vectors of these widths.
pub(crate) fn routine(
    template: &str,
    entry: &'static str,
    (domain, wide): (Domain, bool),
    widths: &[u32],
    values: Value,
) -> Result<Source, Invalid> {
    let widths: BTreeSet<u32> = widths.iter().copied().chain([1, domain.parts()]).collect();
    let Domain { scalar, complex } = domain;
    let values = context! { input => scalar, output => scalar, complex, wide, widths, ..values };
    let text = templates()?.render_str(template, values);
    Ok(plain(text.map_err(|error| broken(&error))?, entry))
}

/// Renders a network operator, with the accessors for these input and output types.
pub(crate) fn operator(
    template: &str,
    entry: &'static str,
    [input, output]: [Scalar; 2],
    widths: &[u32],
    values: Value,
) -> Result<Source, Invalid> {
    let widths: BTreeSet<u32> = widths.iter().copied().chain([1]).collect();
    let text = templates()?.render_str(template, context! { input, output, widths, ..values });
    Ok(plain(text.map_err(|error| broken(&error))?, entry))
}

/// Renders a GEMM family, with the accessors for scalars and for vectors of these widths.
pub(crate) fn gemm(
    template: &str,
    form: &Form,
    widths: &[u32],
    values: Value,
) -> Result<Source, Invalid> {
    let widths: BTreeSet<u32> = widths.iter().copied().chain([1]).collect();
    let Form {
        input,
        output,
        curve,
        wide,
        ..
    } = *form;
    kernel(
        template,
        "anycl_gemm",
        context! { form, input, output, curve, wide, widths, ..values },
    )
}
