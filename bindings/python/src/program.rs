//! Users' OpenCL C.

use std::ops::Range;

use anycl::cl::{Launch, SharedBuffer};
use anycl::{Array, Buffer, ElementType, Error, Number, Result, Value};
use anycl_source::{Param, ParamKind, Type};
use pyo3::prelude::*;

use crate::call::{Held, call};
use crate::engine::{Engine, value};
use crate::host::{named, with_numbers};

/// OpenCL C that is built for a device.
#[pyclass(frozen, module = "anycl._native")]
pub struct Program(Held<(anycl::cl::Program, anycl::Engine)>);

#[pymethods]
impl Program {
    #[new]
    fn new(py: Python<'_>, engine: &Engine, source: &str, options: &str) -> PyResult<Self> {
        call(py, || {
            let builder = engine.0.program().source("source", source).options(options);
            Ok(Self(
                (builder.build()?, anycl::Engine::clone(&engine.0)).into(),
            ))
        })
    }

    #[getter]
    fn log(&self) -> &str {
        self.0.0.log()
    }

    fn kernel(&self, py: Python<'_>, name: &str) -> PyResult<Kernel> {
        let (program, engine) = &*self.0;
        call(py, || {
            Ok(Kernel((program.kernel(name)?, engine.clone()).into()))
        })
    }
}

/// An argument as Python gave it.
enum Given {
    /// A tensor for a pointer, or an array that holds a number or the lanes of a vector.
    Value(Value),
    Local(ElementType, usize),
}

impl Given {
    fn element(&self) -> ElementType {
        match self {
            Self::Value(Value::Tensor(tensor)) => tensor.element_type(),
            Self::Value(Value::Array(array)) => array.element_type(),
            Self::Local(element, _) => *element,
        }
    }
}

/// An argument with its type, as a launch borrows it.
enum Typed<T: Number> {
    Buffer(Buffer<T>, Option<Range<usize>>),
    Lanes(Vec<T>),
    Local(usize),
}

trait Argument {
    fn add_to<'a>(&'a self, launch: Launch<'a>) -> Launch<'a>;
}

impl<T: Number> Argument for Typed<T> {
    fn add_to<'a>(&'a self, launch: Launch<'a>) -> Launch<'a> {
        match self {
            Self::Buffer(buffer, None) => launch.buffer(buffer),
            Self::Buffer(buffer, Some(range)) => launch.sub_buffer(buffer, range.clone()),
            Self::Lanes(lanes) => launch.vector(lanes),
            Self::Local(len) => launch.local::<T>(*len),
        }
    }
}

fn typed<T: Number>(engine: &anycl::Engine, given: &Given) -> Result<Box<dyn Argument>> {
    let lanes = |array: &Array| bytemuck::pod_collect_to_vec(array.bytes());
    Ok(Box::new(match given {
        Given::Local(_, len) => Typed::<T>::Local(*len),
        Given::Value(Value::Array(array)) => Typed::Lanes(lanes(array)),
        Given::Value(Value::Tensor(tensor)) => {
            let (elements, start) = (tensor.borrow(), tensor.layout().offset);
            elements.check_owner("an array", engine.planner())?;
            if !tensor.is_contiguous() {
                let why = "a kernel takes only row-major arrays with no gaps: pass a copy()";
                return Err(Error::invalid(why));
            }
            // SAFETY: the tensor keeps its memory alive, and is used on the same queue.
            let buffer = unsafe { SharedBuffer::new(elements.mem().raw()) };
            let range = (start > 0 && !tensor.is_empty()).then(|| start..start + tensor.len());
            Typed::Buffer(engine.share(buffer)?, range)
        }
    }))
}

/// A kernel of a program.
#[pyclass(frozen, module = "anycl._native")]
pub struct Kernel(Held<(anycl::cl::Kernel, anycl::Engine)>);

#[pymethods]
impl Kernel {
    /// OpenCL C's name for the type of each parameter that is a number or a vector.
    #[getter]
    fn numbers(&self) -> Vec<Option<&'static str>> {
        let number = |param: &Param| match param.kind {
            ParamKind::Value(Type::Number(scalar, _)) => Some(scalar.name()),
            _ => None,
        };
        let params = anycl_program::params(&self.0.0).unwrap_or_default();
        params.iter().map(number).collect()
    }

    /// Queues the kernel. Local memory is a pair of a length and a type's name.
    fn launch(
        &self,
        py: Python<'_>,
        global_size: Vec<usize>,
        local_size: Option<Vec<usize>>,
        arguments: Vec<Bound<'_, PyAny>>,
    ) -> PyResult<()> {
        let given = |argument: &Bound<'_, PyAny>| match argument.extract::<(usize, String)>() {
            Ok((len, element)) => Ok(Given::Local(named(&element)?, len)),
            Err(_) => value(argument).map(Given::Value),
        };
        let arguments = arguments.iter().map(given).collect::<PyResult<Vec<_>>>()?;
        let (kernel, engine) = &*self.0;
        call(py, || {
            let typed = arguments.iter().map(|given| {
                macro_rules! typed {
                    ($($variant:ident $type:ty = $name:literal,)*) => {
                        match given.element() {
                            $(ElementType::$variant => typed::<$type>(engine, given),)*
                            _ => typed::<u8>(engine, given),
                        }
                    };
                }
                with_numbers!(typed)
            });
            let typed = typed.collect::<Result<Vec<_>>>()?;
            let mut launch = kernel.launch(&global_size);
            if let Some(size) = &local_size {
                launch = launch.work_group(size);
            }
            let launch = typed.iter().fold(launch, |launch, it| it.add_to(launch));
            // SAFETY: the kernel's author answers for what it does, as the manual says.
            unsafe { launch.run() }.map(drop)
        })
    }
}
