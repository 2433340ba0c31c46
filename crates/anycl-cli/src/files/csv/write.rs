//! Writing a table whose numbers read back exactly.

use std::io::{self, BufWriter, Write};

use crate::files::Scalar;
use crate::progress;

/// Writes a matrix, or a vector as one column. Its elements are `bytes` in the host's byte order.
pub fn write(
    out: impl Write,
    delimiter: u8,
    scalar: Scalar,
    shape: &[usize],
    bytes: &[u8],
) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, out);
    let (cols, size) = (shape.get(1).copied().unwrap_or(1), scalar.size());
    for (index, element) in bytes.chunks_exact(size).enumerate() {
        if index % (1 << 16) == 0 {
            progress::fraction(index * size, bytes.len());
        }
        if scalar.is_complex() {
            let (re, im) = element.split_at(size / 2);
            let [re, im] = [re, im].map(|part| real(scalar.part(), part));
            let plus = if im.starts_with('-') { "" } else { "+" };
            write!(out, "({re}{plus}{im}j)")?;
        } else {
            out.write_all(real(scalar, element).as_bytes())?;
        }
        let ends_row = (index + 1) % cols == 0;
        out.write_all(&[if ends_row { b'\n' } else { delimiter }])?;
    }
    out.flush()
}

/// The fewest digits that give the same number again. The 16-bit floats are written as f32.
fn real(scalar: Scalar, bytes: &[u8]) -> String {
    let mut wide = [0.0];
    scalar.decode(bytes, &mut wide);
    match scalar {
        Scalar::Signed(8) => bytemuck::pod_read_unaligned::<i64>(bytes).to_string(),
        Scalar::Unsigned(8) => bytemuck::pod_read_unaligned::<u64>(bytes).to_string(),
        Scalar::Float(_) if scalar.size() == 8 => format!("{:?}", wide[0]),
        Scalar::Float(_) => format!("{:?}", wide[0] as f32),
        _ => wide[0].to_string(),
    }
}
