//! Single numbers borrowed from buffers.

use std::fmt;
use std::marker::PhantomData;

use anycl_kernels::Domain;

use crate::buffer::Storage;
use crate::raw::{Place, Raw, RawVector};
use crate::{Backend, Buffer, Error, Number, Result, VectorLayout};

/// One element of a buffer that an operation writes, such as a dot product. It is in no other view.
pub struct ScalarMut<'a, T: Number> {
    backend: &'a Backend,
    place: Place<'a>,
    index: usize,
    element: PhantomData<&'a mut T>,
}

// SAFETY: it stands for a `&mut T`, or for device memory that only the back end's queue uses.
unsafe impl<T: Number> Send for ScalarMut<'_, T> {}
// SAFETY: nothing is reached through a shared reference.
unsafe impl<T: Number> Sync for ScalarMut<'_, T> {}

impl<'a, T: Number> ScalarMut<'a, T> {
    /// As a vector of one element, of a type that has the size of `T`.
    pub(crate) fn erase(self, domain: Domain) -> RawVector<'a> {
        assert_eq!(domain.bytes() as usize, size_of::<T>());
        let layout = VectorLayout::new(1).offset(self.index);
        Raw::new(self.backend, self.place, domain, layout)
    }
}

impl<T: Number> fmt::Debug for ScalarMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ScalarMut<{}>(element {})", T::NAME, self.index)
    }
}

impl<T: Number> Buffer<T> {
    /// One element, to write. Fails unless it exists.
    pub fn scalar_mut(&mut self, index: usize) -> Result<ScalarMut<'_, T>> {
        let [scalar] = self.scalars_mut([index])?;
        Ok(scalar)
    }

    /// Several elements, to write. Fails also if one is named twice.
    pub fn scalars_mut<const N: usize>(
        &mut self,
        indices: [usize; N],
    ) -> Result<[ScalarMut<'_, T>; N]> {
        for (at, &index) in indices.iter().enumerate() {
            self.range(index, 1)?;
            if indices[..at].contains(&index) {
                return Err(Error::invalid(format!("element {index} is named twice")));
            }
        }
        let place = match &mut self.storage {
            Storage::Host(host) => Place::Host(host.as_mut_ptr().cast()),
            Storage::Device(buffer) => Place::Device(buffer.mem().written(true)),
        };
        let (backend, element) = (&self.backend, PhantomData);
        Ok(indices.map(|index| ScalarMut {
            backend,
            place,
            index,
            element,
        }))
    }
}
