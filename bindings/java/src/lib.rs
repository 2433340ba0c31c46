//! The native methods of `org.anycl.Native`.

#[path = "../../common.rs"]
mod common;
mod convert;
mod edge;
mod handles;
#[path = "../../log.rs"]
mod log;
#[cfg(feature = "models")]
mod model;

use anycl::{DeviceInfo, Engine, Tensor};
use jni::objects::{JByteArray, JIntArray, JObject, JObjectArray, JString};

use crate::convert::{byte_array, header, read_array, strings, text};
use crate::edge::natives;

/// The fields that the constructor of `Device` reads.
fn describe(device: DeviceInfo<'_>) -> [String; 6] {
    [
        common::selector(device),
        device.name().to_owned(),
        device.vendor().unwrap_or_default().to_owned(),
        format!("{:?}", device.kind()),
        device.compute_units().to_string(),
        device.memory().unwrap_or(0).to_string(),
    ]
}

natives! {
    fn devices(env) -> JObjectArray<'a> {
        strings(env, &Vec::from_iter(anycl::devices().into_iter().flat_map(describe)))
    }

    fn open(env, device: JString<'a>, cache: JString<'a>, data: JString<'a>) -> i64 {
        let (cache, data) = (text(env, &cache)?, text(env, &data)?);
        Ok(handles::insert(common::open(&text(env, &device)?, cache.as_ref(), data.as_ref())?))
    }

    fn deviceAndNotes(env, engine: JObject<'a>) -> JObjectArray<'a> {
        let engine = handles::get::<Engine>(env, &engine)?;
        strings(env, &[&describe(engine.device()), engine.notes()].concat())
    }

    fn finish(env, engine: JObject<'a>) -> () {
        Ok(handles::get::<Engine>(env, &engine)?.finish()?)
    }

    fn close(_env, handle: i64) -> () {
        handles::remove(handle);
        Ok(())
    }

    fn tensor(env, engine: JObject<'a>, header: JIntArray<'a>, data: JObject<'a>) -> i64 {
        let engine = handles::get::<Engine>(env, &engine)?;
        let (element, shape, bytes) = read_array(env, &header, &data)?;
        Ok(handles::insert(engine.tensor_of_bytes(element, &shape, &bytes)?))
    }

    fn tensorHeader(env, tensor: JObject<'a>) -> JIntArray<'a> {
        let tensor = handles::get::<Tensor>(env, &tensor)?;
        header(env, tensor.element_type(), &tensor.shape())
    }

    fn read(env, tensor: JObject<'a>) -> JByteArray<'a> {
        let tensor = handles::get::<Tensor>(env, &tensor)?;
        byte_array(env, &tensor.bytes()?)
    }

    fn matmul(env, engine: JObject<'a>, a: JObject<'a>, b: JObject<'a>) -> i64 {
        let (a, b) = (handles::get::<Tensor>(env, &a)?, handles::get::<Tensor>(env, &b)?);
        Ok(handles::insert(handles::get::<Engine>(env, &engine)?.matmul(&*a, &*b)?))
    }
}
