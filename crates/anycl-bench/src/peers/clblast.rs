//! CLBlast, on the same OpenCL device as anycl.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr;

use anycl::{ElementType, f16};
use anycl_runtime::{Buffer, Context, Device, Queue};

use super::Library;
use super::shared_library::{ROW_MAJOR, SharedLibrary, check, transpose_code};
use crate::contestant::{Contestant, RawOperands};
use crate::error::Result;
use crate::{Arithmetic, Error, Shape, Transposes};

const NAMES: &[&str] = &[
    "libclblast.so.1",
    "libclblast.so",
    "libclblast.dylib",
    "clblast.dll",
];
const NO_DOUBLE_PRECISION: c_int = -2044;
const NO_HALF_PRECISION: c_int = -2045;

/// The best `Xgemm` parameters that CLBlast's own tuner found on an H200 at 2048³, in f32 and f64.
const TUNED_FOR_NVIDIA: [(&CStr, [usize; 2]); 16] = [
    (c"GEMMK", [0, 0]),
    (c"KREG", [1, 1]),
    (c"KWG", [32, 16]),
    (c"KWI", [2, 2]),
    (c"MDIMA", [8, 16]),
    (c"MDIMC", [32, 16]),
    (c"MWG", [128, 128]),
    (c"NDIMB", [16, 32]),
    (c"NDIMC", [8, 16]),
    (c"NWG", [128, 128]),
    (c"SA", [1, 1]),
    (c"SB", [1, 1]),
    (c"STRM", [1, 1]),
    (c"STRN", [1, 1]),
    (c"VWM", [2, 1]),
    (c"VWN", [2, 2]),
];

pub(super) type Handle = *mut c_void;
type Gemm<T> = unsafe extern "C" fn(
    layout: c_int,
    transpose_a: c_int,
    transpose_b: c_int,
    m: usize,
    n: usize,
    k: usize,
    alpha: T,
    a: Handle,
    a_offset: usize,
    lda: usize,
    b: Handle,
    b_offset: usize,
    ldb: usize,
    beta: T,
    c: Handle,
    c_offset: usize,
    ldc: usize,
    queue: *mut Handle,
    event: *mut Handle,
) -> c_int;
type OverrideParameters = unsafe extern "C" fn(
    device: Handle,
    kernel: *const c_char,
    precision: c_int,
    count: usize,
    names: *const *const c_char,
    values: *const usize,
) -> c_int;

pub(crate) struct Clblast {
    pub(super) queue: Queue,
    library: SharedLibrary,
    tuned: bool,
    hgemm: Gemm<u16>,
    sgemm: Gemm<f32>,
    dgemm: Gemm<f64>,
    override_parameters: OverrideParameters,
    clear_cache: unsafe extern "C" fn() -> c_int,
}

impl Clblast {
    pub fn open(device: &Device) -> Result<Self> {
        let library = SharedLibrary::open(NAMES)?;
        let queue = Queue::new(&Context::new(device)?)?;
        // SAFETY: the types are those of clblast_c.h.
        unsafe {
            Ok(Self {
                queue,
                tuned: false,
                hgemm: library.function("CLBlastHgemm")?,
                sgemm: library.function("CLBlastSgemm")?,
                dgemm: library.function("CLBlastDgemm")?,
                override_parameters: library.function("CLBlastOverrideParameters")?,
                clear_cache: library.function("CLBlastClearCache")?,
                library,
            })
        }
    }

    /// Replaces the stock parameters on this device for the rest of the process.
    pub fn tuned(mut self) -> Result<Self> {
        let names = TUNED_FOR_NVIDIA.map(|(name, _)| name.as_ptr());
        for (column, bits) in [32, 64].into_iter().enumerate() {
            let values = TUNED_FOR_NVIDIA.map(|(_, values)| values[column]);
            // SAFETY: the device is alive, and both arrays have the stated length.
            let status = unsafe {
                (self.override_parameters)(
                    self.queue.context().device().raw(),
                    c"Xgemm".as_ptr(),
                    bits,
                    names.len(),
                    names.as_ptr(),
                    values.as_ptr(),
                )
            };
            check("CLBlastOverrideParameters", status)?;
        }
        self.tuned = true;
        Ok(self)
    }

    /// The function whose name follows `CLBlast`. In `name`, `?` stands for the letter of the type,
    /// and `*` for the letters of a routine with a real result, such as `Sc`.
    ///
    /// # Safety
    /// `F` must be its function pointer type.
    pub(super) unsafe fn typed<F: Copy>(
        &self,
        element: ElementType,
        complex: bool,
        name: &str,
    ) -> Result<F> {
        let (letter, letters) = match (element, complex) {
            (ElementType::F16, _) => ("H", "H"),
            (ElementType::F32, false) => ("S", "S"),
            (ElementType::F64, false) => ("D", "D"),
            (ElementType::F32, true) => ("C", "Sc"),
            (ElementType::F64, true) => ("Z", "Dz"),
            _ => return Err(Error::Unsupported(element)),
        };
        let name = name.replace('?', letter).replace('*', letters);
        // SAFETY: as the caller promises.
        unsafe { self.library.function(&format!("CLBlast{name}")) }
    }

    pub(super) fn check(call: &'static str, element: ElementType, status: c_int) -> Result<()> {
        match status {
            NO_HALF_PRECISION | NO_DOUBLE_PRECISION => Err(Error::Unsupported(element)),
            _ => check(call, status),
        }
    }

    pub(super) fn upload(&self, bytes: &[u8]) -> Result<Buffer<u8>> {
        let buffer = Buffer::new(self.queue.context(), bytes.len())?;
        self.queue.write(&buffer, 0, bytes)?;
        Ok(buffer)
    }
}

impl Drop for Clblast {
    fn drop(&mut self) {
        // Otherwise CLBlast releases its programs at exit, when the driver may be gone.
        // SAFETY: the call has no arguments, and every product has finished.
        unsafe { (self.clear_cache)() };
    }
}

impl Library for Clblast {
    fn enter<'a>(&'a self, operands: RawOperands<'a>) -> Result<Box<dyn Contestant + 'a>> {
        let context = self.queue.context();
        Ok(Box::new(Entrant {
            library: self,
            operands,
            a: self.upload(operands.a)?,
            b: self.upload(operands.b)?,
            c: Buffer::new(context, operands.c_size)?,
        }))
    }
}

struct Entrant<'a> {
    library: &'a Clblast,
    operands: RawOperands<'a>,
    a: Buffer<u8>,
    b: Buffer<u8>,
    c: Buffer<u8>,
}

impl Entrant<'_> {
    fn enqueue<T: Default>(&self, gemm: Gemm<T>, one: T, transposes: Transposes) -> c_int {
        let Shape { m, n, k } = self.operands.shape;
        let (lda, ldb) = transposes.leading(self.operands.shape);
        // SAFETY: the buffers and the queue are alive in one context, CLBlast checks the buffers'
        // sizes, and the event is optional.
        unsafe {
            gemm(
                ROW_MAJOR,
                transpose_code(transposes.a),
                transpose_code(transposes.b),
                m,
                n,
                k,
                one,
                self.a.mem().raw(),
                0,
                lda,
                self.b.mem().raw(),
                0,
                ldb,
                T::default(),
                self.c.mem().raw(),
                0,
                n,
                &mut self.library.queue.raw(),
                ptr::null_mut(),
            )
        }
    }
}

impl Contestant for Entrant<'_> {
    fn multiply(&mut self, transposes: Transposes) -> Result<()> {
        let (library, element) = (self.library, self.operands.element);
        let status = match element {
            ElementType::F16 if !library.tuned => {
                self.enqueue(library.hgemm, f16::ONE.to_bits(), transposes)
            }
            ElementType::F32 => self.enqueue(library.sgemm, 1.0, transposes),
            ElementType::F64 => self.enqueue(library.dgemm, 1.0, transposes),
            _ => return Err(Error::Unsupported(element)),
        };
        Clblast::check("CLBlast's GEMM", element, status)?;
        Ok(library.queue.finish()?)
    }

    fn write_c(&mut self, bytes: &[u8]) -> Result<()> {
        Ok(self.library.queue.write(&self.c, 0, bytes)?)
    }

    fn read_c(&mut self, bytes: &mut [u8]) -> Result<()> {
        Ok(self.library.queue.read(&self.c, 0, bytes)?)
    }

    fn arithmetic(&self, element: ElementType) -> Arithmetic {
        // CLBlast sums f16 in f16.
        Arithmetic::throughout(element)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clblast_accepts_the_tuned_parameters() {
        let device = anycl_runtime::discover().devices.first();
        let stock = Clblast::open(device.expect("an OpenCL driver is installed")).unwrap();
        stock.tuned().unwrap();
    }
}
