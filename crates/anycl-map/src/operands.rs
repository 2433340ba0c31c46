//! Checks a call's inputs and outputs, and copies those that a kernel cannot use where they are.

use std::sync::Arc;

use anycl_core::layout::Extent;
use anycl_core::{
    Buffer, ElementType, Error, ErrorKind, Layout, Result, Stream, TensorLayout, TensorRef,
};

use crate::call::{Data, Function};
use crate::domain::Domain;
use crate::input::{Elements, Strided};
use crate::shape::{Column, Shape};
use crate::types::Class;
use crate::work::{Bytes, Mode};

/// Checks that a function, its domain and the way of running it suit each other.
pub(crate) fn check_call(function: &Function, mode: Mode, domain: &Domain) -> Result<()> {
    let (name, signature) = (function.name, &function.signature);
    let refuse = |why: &str| Err(Error::invalid(format!("kernel `{name}` {why}")));
    if signature.rank != domain.rank() {
        let wanted = ["a range", "`[rows, cols]`", "`[planes, rows, cols]`"][signature.rank - 1];
        return refuse(&format!("needs {wanted} for its index"));
    }
    if domain.rank() > 1 && isize::try_from(domain.range.end).is_err() {
        return refuse(&format!("cannot count a grid of {:?}", domain.sides));
    }
    match (signature.updates, mode == Mode::Update) {
        (true, false) => return refuse("changes its element in place: run it with `update`"),
        (false, true) => return refuse("needs a `&mut` parameter after its index for `update`"),
        _ => {}
    }
    let is_passable = |shape: &Shape| match shape {
        Shape::Slice(element, _) => element.is_storable(),
        value => !value.has_slices(),
    };
    if !(signature.result.is_storable() && signature.arguments.iter().all(is_passable)) {
        return refuse("has a slice or an empty array inside an argument or in its result");
    }
    let number = match (mode, &signature.result) {
        (Mode::Map | Mode::Update, _) => return Ok(()),
        (Mode::Scatter, result) => match result.fields()[..] {
            [(_, bin), (_, number)] if *bin == Shape::of::<usize>() => number,
            _ => return refuse("must give a `usize` and a number for a scatter"),
        },
        (_, result) => result,
    };
    let why = match (mode, number) {
        (Mode::Reduce(_), Shape::Scalar(_)) => return Ok(()),
        (_, Shape::Scalar(ty)) if ty.class != Class::Half => return Ok(()),
        (_, Shape::Scalar(_)) => "gives 16-bit floats, too short for such sums: return `f32`",
        _ => "gives complex numbers, which an engine does not combine: combine each part",
    };
    Err(Error::new(
        ErrorKind::Unsupported,
        format!("kernel `{name}` {why}"),
    ))
}

/// Checks that there is an output of the right type and size for each column of the result.
pub(crate) fn check_outputs(
    function: &Function,
    mode: Mode,
    domain: &Domain,
    outputs: &[Strided<'_>],
) -> Result<()> {
    let refuse = |why| Err(Error::invalid(format!("kernel `{}` {why}", function.name)));
    let columns = function.signature.result.columns();
    let columns: &[Column] = &columns[usize::from(mode == Mode::Scatter)..];
    if columns.len() != outputs.len() {
        return refuse(format!(
            "needs {} outputs, not {}",
            columns.len(),
            outputs.len()
        ));
    }
    for (at, (column, output)) in columns.iter().zip(outputs).enumerate() {
        let name = match outputs.len() {
            1 => "its output".to_owned(),
            _ => format!("output {at}"),
        };
        let (element, shape) = (output.element, output.layout.shape());
        if !column.suits(element) {
            let ty = column.ty.element;
            return refuse(format!("gives {ty} for {name}, which holds {element}"));
        }
        let needed = domain
            .range
            .len()
            .saturating_mul(column.count / element.parts());
        let (len, sides) = (output.layout.len(), &domain.sides);
        if mode != Mode::Scatter && len != needed {
            return refuse(format!(
                "gives {needed} elements for {name}, which has {len}"
            ));
        }
        // An output of as many axes would be scrambled without a word if the sides were swapped.
        let is_grid = mode != Mode::Scatter && column.count == element.parts() && sides.len() > 1;
        if is_grid && shape.len() == sides.len() && shape != *sides {
            return refuse(format!(
                "runs over {sides:?}, but {name} has the shape {shape:?}"
            ));
        }
    }
    Ok(())
}

/// A tensor as a kernel uses it: in place, or through a copy in row-major order.
pub(crate) struct Operand<'a> {
    tensor: Strided<'a>,
    copy: Option<Buffer<u8>>,
}

impl<'a> Operand<'a> {
    /// `is_read` is false for an output that is only written. The error calls it `name`.
    pub fn new(
        stream: &Arc<Stream>,
        name: &str,
        tensor: Strided<'a>,
        is_read: bool,
    ) -> Result<Self> {
        tensor.check_owner(name, stream)?;
        if tensor.conj {
            let why = "is a conjugate view: call `conj` in the kernel instead";
            return Err(Error::invalid(format!("{name} {why}")));
        }
        let copy = (!tensor.layout.is_contiguous())
            .then(|| stream.allocate(tensor.layout.len(), tensor.element));
        let operand = Self {
            tensor,
            copy: copy.transpose()?,
        };
        if is_read {
            // SAFETY: the copy is new.
            unsafe { operand.transfer(false) }?;
        }
        Ok(operand)
    }

    pub fn bytes(&self, writes: bool) -> Bytes<'_> {
        let Some(copy) = &self.copy else {
            return self.extent();
        };
        match writes {
            // SAFETY: the copy is this operand's own.
            true => *unsafe { copy.whole().into_output() },
            false => copy.whole(),
        }
    }

    /// The bytes from its lowest element to its highest.
    pub fn extent(&self) -> Bytes<'a> {
        let (layout, size) = (&self.tensor.layout, self.tensor.element.bytes());
        let end = layout.end().expect("a tensor lies in its buffer");
        let spans = layout
            .axes
            .iter()
            .map(|it| it.size.saturating_sub(1) * it.stride.unsigned_abs());
        let start = end.saturating_sub(1 + spans.sum::<usize>());
        let row = Layout::row_major(1, (end - start) * size).offset(start * size);
        self.tensor.cast(ElementType::U8, row)
    }

    /// Queues the copy, if there is one, or the copy `back`.
    ///
    /// # Safety
    /// To copy back, the tensor must be the caller's to write.
    pub unsafe fn transfer(&self, back: bool) -> Result<()> {
        let (Some(copy), layout) = (&self.copy, &self.tensor.layout) else {
            return Ok(());
        };
        let packed = TensorLayout::contiguous(&layout.shape()).expect("it has been allocated");
        let copy = copy
            .whole()
            .cast(self.tensor.element, packed.with(&packed.axes[..]));
        let tensor = self.tensor.with(layout.with(&layout.axes[..]));
        // SAFETY: both have one stream, type and shape, and the caller answers for the tensor.
        unsafe {
            anycl_core::strided_copy(match back {
                true => [copy, tensor],
                false => [tensor, *copy.into_output()],
            })
        }
    }
}

/// The elements of a slice argument.
pub(crate) enum Slice<'a> {
    Host(&'a [u8]),
    /// A recording outlives the caller's own slices, so it gets copies of them.
    Copy(Buffer<u8>),
    Engine(Operand<'a>),
}

impl<'a> Slice<'a> {
    fn new(
        stream: &Arc<Stream>,
        name: &str,
        of: &Shape,
        elements: &'a Elements<'a>,
    ) -> Result<Self> {
        let bytes = match elements {
            Elements::Bytes(bytes) => bytes,
            Elements::Encoded(words, len) => &bytemuck::cast_slice(words)[..*len],
            Elements::Engine(tensor) => {
                check_input(name, of, tensor)?;
                return Operand::new(stream, "an input", tensor.clone(), true).map(Self::Engine);
            }
        };
        match stream.is_recording() {
            true => stream.constant(bytes).map(Self::Copy),
            false => Ok(Self::Host(bytes)),
        }
    }

    pub fn bytes(&self) -> Bytes<'_> {
        match self {
            Self::Host(bytes) => TensorRef::in_slice(bytes, Layout::row_major(1, bytes.len()))
                .expect("a slice is one row"),
            Self::Copy(copy) => copy.whole(),
            Self::Engine(operand) => operand.bytes(false),
        }
    }
}

fn check_input(name: &str, element: &Shape, tensor: &Strided<'_>) -> Result<()> {
    let (held, len) = (tensor.element, tensor.layout.len());
    let why = match element
        .columns()
        .into_iter()
        .find(|column| !column.suits(held))
    {
        Some(column) => format!(
            "reads {} from an input that holds {held}",
            column.ty.element
        ),
        None if len * held.bytes() % element.bytes() != 0 => {
            let group = element.bytes() / held.bytes();
            format!("reads groups of {group} from an input of {len} elements")
        }
        None => return Ok(()),
    };
    Err(Error::invalid(format!("kernel `{name}` {why}")))
}

/// The arguments of a call, with its slices checked and ready.
pub(crate) fn arguments<'a>(
    stream: &Arc<Stream>,
    function: &Function,
    given: &'a [Data<Elements<'a>>],
) -> Result<Vec<Data<Slice<'a>>>> {
    let ready = |(shape, data): (&Shape, &'a Data<Elements<'a>>)| match (shape, data) {
        (Shape::Slice(element, _), Data::Slice(elements, decode)) => Ok(Data::Slice(
            Slice::new(stream, function.name, element, elements)?,
            *decode,
        )),
        (Shape::Slice(..), _) | (_, Data::Slice(..)) => {
            Err(Error::invalid("a slice was given as a value"))
        }
        (_, Data::Value(bits)) => Ok(Data::Value(bits.clone())),
    };
    function
        .signature
        .arguments
        .iter()
        .zip(given)
        .map(ready)
        .collect()
}
