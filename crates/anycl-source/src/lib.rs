//! Internal to anycl, with no stable API: prepares users' OpenCL C for any compiler.
//!
//! [`prepare`] takes [`Source`]s, build [`Options`] and a description of the [`Target`] compiler.
//! It joins the sources and their includes, lowers C++ templates, rewrites OpenCL C 1.2 for a 1.1
//! compiler, and reads the kernels' signatures. No driver is called.
//!
//! ```
//! use anycl_source::{Options, ParamKind, Scalar, Source, Target, Type, prepare};
//!
//! let text = "static T twice(T x) { return 2 * x; }
//!             __kernel void NAME(__global T *x) { x[0] = twice(x[0]); }";
//! let mut options = Options::parse("-D NAME=scale -cl-std=CL1.2 -cl-mad-enable")?;
//! options.element = Some(Scalar::Float);
//! let target = Target::new((1, 1), "cl_khr_byte_addressable_store");
//!
//! let program = prepare(&[Source::new("scale.cl", text)?], &options, &target)?;
//! // Give the driver `program.text` and `program.options`, and its log to `program.mend_log`.
//! assert_eq!(program.options, "-cl-mad-enable");
//! let params = program.kernel("scale").and_then(|kernel| kernel.params.as_ref()).unwrap();
//! assert_eq!(params[0].type_name, "T*");
//! assert_eq!(params[0].kind, ParamKind::Pointer(Type::Number(Scalar::Float, 1)));
//! # Ok::<(), anycl_source::Error>(())
//! ```
//!
//! The text goes through a C preprocessor of our own. Where a condition depends on a macro that
//! only the driver's compiler knows, such as `__clang__`, it is read each way, and only what holds
//! in all of them is reported. Plain OpenCL C reaches the compiler as it was written, with its
//! includes in place; it is handed over preprocessed only where it needs more than a word changed.
//!
//! This crate checks encodings, directives, its own [`limits`] and the C++ that it lowers. Every
//! other fault in a program is left for the compiler to report.
#![forbid(unsafe_code)]

mod error;
mod files;
mod integer;
mod item;
mod join;
mod legacy;
mod lex;
pub mod limits;
mod link;
mod log;
mod options;
mod output;
mod prelude;
mod prepare;
mod preprocess;
mod scalar;
mod signature;
mod source;
mod syntax;
mod target;
mod token;
mod work_items;

pub use error::{Error, Location, Result};
pub use link::{link, needs_linking};
pub use options::Options;
pub use prepare::{Dropped, Prepared, prepare, uses_cpp};
pub use scalar::Scalar;
pub use signature::{Access, AddressSpace, Kernel, Param, ParamKind, Type};
pub use source::Source;
pub use target::Target;
pub use work_items::{Dependence, dependences};
