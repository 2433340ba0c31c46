//! What the routines of level 1 share: their checks, and the shape of their work-groups.

use std::sync::Arc;

use anycl_core::{
    ElementType, Error, Executor, Kernel, Result, Stream, Style, TensorRef, VectorRef, flag,
};
use anycl_kernels::Generated;
use anycl_kernels::level1::{ElementwiseKernel, Lanes};

/// The work-items in a group, where a group has several and the device allows as many.
const ITEMS: u32 = 256;

/// Fails unless x, y and z, or as many as there are, are the stream's and of one length.
pub(super) fn check_vectors(stream: &Stream, vectors: &[VectorRef<'_>]) -> Result<()> {
    check_lengths(stream, vectors.iter().map(|x| (x.places(), x.layout.len)))
}

/// As [`check_vectors`], for any part of each vector's buffer with the vector's length.
pub(super) fn check_lengths<'a>(
    stream: &Stream,
    vectors: impl Iterator<Item = (TensorRef<'a>, usize)>,
) -> Result<()> {
    let mut first = None;
    for (name, (buffer, len)) in ["x", "y", "z"].into_iter().zip(vectors) {
        let (element, wanted) = *first.get_or_insert((buffer.element, len));
        assert_eq!(buffer.element, element);
        buffer.check(name, stream)?;
        if len != wanted {
            return Err(Error::invalid(format!(
                "x has {wanted} elements, but {name} has {len}"
            )));
        }
    }
    Ok(())
}

/// Fails unless a short vector, such as the numbers of a rotation, is the stream's and this long.
pub(super) fn check_len(
    stream: &Stream,
    (name, len): (&str, usize),
    of: &VectorRef<'_>,
) -> Result<()> {
    of.check(name, stream)?;
    match of.layout.len {
        found if found == len => Ok(()),
        found => Err(Error::invalid(format!(
            "{name} has {found} elements, not {len}"
        ))),
    }
}

/// The kernel whose work-groups suit the device. `aligned` says whether all buffers start so.
pub(super) fn fit<K: Generated>(
    executor: &Executor,
    element: ElementType,
    aligned: bool,
    spec: impl Fn(Lanes) -> K,
) -> Result<(K, Arc<Kernel>)> {
    executor.check_has(element)?;
    let (target, domain) = (executor.target(), element.domain());
    let solo = target.style == Style::Cpu && !target.profile.dedicated_local_memory;
    let (wide, aligned) = (target.wide(), aligned && !solo);
    let most = match target.profile.local_memory {
        _ if solo => 1,
        32768.. => ITEMS,
        // A transpose stages up to 16 elements of 16 bytes for each item, and some padding.
        bytes => 1 << (bytes / 512).max(1).ilog2(),
    };
    let lanes = |items| Lanes {
        domain,
        wide,
        solo,
        items,
        aligned,
    };
    executor.fit(most, |items| spec(lanes(items)), |_| Ok(()))
}

/// The flag for an output that is only written, and is too large to stay in the caches.
pub(super) fn stream_flag(executor: &Executor, element: ElementType, elements: usize) -> i32 {
    let cached = (executor.target().profile.global_cache / 2).max(4 << 20);
    let bytes = elements as u64 * element.bytes() as u64;
    flag(bytes > cached, ElementwiseKernel::STREAM)
}

/// The type of a kernel on these elements. One that only `moves_bits` needs no `f64` to move one.
pub(super) fn carrier(element: ElementType, moves_bits: bool) -> ElementType {
    match element {
        ElementType::F16 if moves_bits => ElementType::Bf16,
        ElementType::F64 if moves_bits => ElementType::Complex32,
        other => other,
    }
}

/// A kernel's lowest flags, which say what is read as its conjugate.
pub(super) fn conjugates(vectors: &[VectorRef<'_>]) -> i32 {
    (vectors.iter().rev()).fold(0, |flags, vector| flags << 1 | i32::from(vector.conj))
}
