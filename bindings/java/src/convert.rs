//! Copies strings and arrays between Java and Rust.
//!
//! An array crosses as a header and its data. The header is an `int[]` of the type's number and then
//! the shape. The data is a `byte[]` or a direct `ByteBuffer`.

use std::slice;

use anycl::{ElementType, Error, ErrorKind};
use jni::JNIEnv;
use jni::objects::{JByteArray, JByteBuffer, JIntArray, JObject, JObjectArray, JString};

use crate::common::{element_type, type_number};
use crate::edge::Result;

fn int(size: usize) -> Result<i32> {
    let message = || format!("a size of {size} is more than Java's arrays can have");
    Ok(size
        .try_into()
        .map_err(|_| Error::new(ErrorKind::OutOfMemory, message()))?)
}

pub fn text(env: &mut JNIEnv<'_>, string: &JString<'_>) -> Result<String> {
    Ok(env.get_string(string)?.into())
}

pub fn strings<'a>(env: &mut JNIEnv<'a>, texts: &[String]) -> Result<JObjectArray<'a>> {
    let array = env.new_object_array(int(texts.len())?, "java/lang/String", JObject::null())?;
    for (index, text) in (0..).zip(texts) {
        env.set_object_array_element(&array, index, env.auto_local(env.new_string(text)?))?;
    }
    Ok(array)
}

pub fn byte_array<'a>(env: &JNIEnv<'a>, bytes: &[u8]) -> Result<JByteArray<'a>> {
    int(bytes.len())?;
    Ok(env.byte_array_from_slice(bytes)?)
}

pub fn header<'a>(
    env: &JNIEnv<'a>,
    element: ElementType,
    shape: &[usize],
) -> Result<JIntArray<'a>> {
    let mut numbers = vec![type_number(Some(element))];
    for &size in shape {
        numbers.push(int(size)?);
    }
    let array = env.new_int_array(int(numbers.len())?)?;
    env.set_int_array_region(&array, 0, &numbers)?;
    Ok(array)
}

/// A copy of a `byte[]`, or of a whole direct buffer.
pub fn read_bytes(env: &JNIEnv<'_>, data: &JObject<'_>, is_direct: bool) -> Result<Vec<u8>> {
    if !is_direct {
        return Ok(env.convert_byte_array(<&JByteArray>::from(data))?);
    }
    let buffer = <&JByteBuffer>::from(data);
    Ok(match env.get_direct_buffer_capacity(buffer)? {
        0 => Vec::new(),
        len => {
            // SAFETY: the buffer has that many bytes, and the reference keeps it alive.
            unsafe { slice::from_raw_parts(env.get_direct_buffer_address(buffer)?, len) }.to_vec()
        }
    })
}

/// The type, shape and bytes of an array. Java negates the type's number if the data is direct.
pub fn read_array(
    env: &JNIEnv<'_>,
    header: &JIntArray<'_>,
    data: &JObject<'_>,
) -> Result<(ElementType, Vec<usize>, Vec<u8>)> {
    let mut numbers = vec![0; env.get_array_length(header)? as usize];
    env.get_int_array_region(header, 0, &mut numbers)?;
    let shape = numbers[1..].iter().map(|&size| size as usize).collect();
    Ok((
        element_type(numbers[0].abs())?,
        shape,
        read_bytes(env, data, numbers[0] < 0)?,
    ))
}
