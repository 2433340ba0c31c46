//! Recognises the files that people mistake for models.

use anycl_core::Error;

/// How many of a file's first bytes [`explain`] looks at.
pub const HEAD: usize = 256;

const EXPORT: &str = "; export the model to ONNX";
const UNPACK: &str = "; unpack it first";
const WEIGHTS: &str = ", which holds weights and no graph; export the model to ONNX";
const PAGE: &str = ", which a failed download often leaves; download the file itself";

/// Where a signature lies, its bytes, what it marks, and what to do about that.
#[rustfmt::skip]
const SIGNATURES: &[(usize, &[u8], &str, &str)] = &[
    (0, b"version https://git-lfs", "a Git LFS pointer", "; fetch the file with `git lfs pull`"),
    (0, b"PK\x03\x04", "a zip archive, as PyTorch's .pt and Keras's files are", EXPORT),
    (0, b"\x80\x02", "a Python pickle, as PyTorch's older .pt files are", EXPORT),
    (0, b"\x80\x04\x95", "a Python pickle", EXPORT),
    (0, b"\x80\x05\x95", "a Python pickle", EXPORT),
    (0, b"GGUF", "a GGUF file", EXPORT),
    (4, b"TFL3", "a TensorFlow Lite model", "; convert it to ONNX"),
    (4, b"ORTM", "a model in ONNX Runtime's own format", "; use the .onnx file that it came from"),
    (0, b"\x89HDF", "an HDF5 file", EXPORT),
    (0, b"\x93NUMPY", "a NumPy array", ", not a model"),
    (0, b"\x89PNG", "a PNG picture", ", not a model"),
    (0, b"\xff\xd8\xff", "a JPEG picture", ", not a model"),
    (0, b"\x1f\x8b", "compressed with gzip", UNPACK),
    (5, b"\0\0\0{", "a safetensors file", WEIGHTS),
];

/// The error for a file with these first bytes that could not be read as a model: what the file is,
/// if that can be told, and else `error`.
pub fn explain(head: &[u8], error: Error) -> Error {
    let head = &head[..head.len().min(HEAD)];
    let text = encoding_rs::UTF_8.decode(head).0.to_ascii_lowercase();
    let starts = |start| text.trim_start().starts_with(start);
    let signed = |at: usize, bytes| head.get(at..).is_some_and(|rest| rest.starts_with(bytes));
    let message = match SIGNATURES.iter().find(|it| signed(it.0, it.1)) {
        Some((.., what, advice)) => format!("this is {what}{advice}"),
        None if head.is_empty() => "the file is empty".into(),
        None if starts("<!doctype") || starts("<html") => format!("this is an HTML page{PAGE}"),
        None if starts("<?xml") => "this is an XML file, not a model that anycl reads".into(),
        None if starts("{") && text.contains("\":") => {
            "this is a JSON file, not a model that anycl reads".into()
        }
        None => return error,
    };
    Error::invalid(message)
}
