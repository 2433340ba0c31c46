//! The native methods for models.

use anycl::{Array, Engine, Model, Tensor};
use jni::objects::{JIntArray, JLongArray, JObject, JObjectArray, JString};

use crate::common::models::{check_count, load, named, parse, sizes};
use crate::common::type_number;
use crate::convert::{byte_array, header, read_array, read_bytes, strings, text};
use crate::edge::natives;
use crate::handles;

natives! {
    fn load(env, engine: JObject<'a>, half: u8, path: JString<'a>, weights: JString<'a>) -> i64 {
        let engine = handles::get::<Engine>(env, &engine)?;
        let (path, weights) = (text(env, &path)?, text(env, &weights)?);
        Ok(handles::insert(load(&engine, half != 0, path.as_ref(), weights.as_ref())?))
    }

    fn parse(env, engine: JObject<'a>, half: u8, model: JObject<'a>, is_direct: u8, weights: JObject<'a>) -> i64 {
        let engine = handles::get::<Engine>(env, &engine)?;
        let model = read_bytes(env, &model, is_direct != 0)?;
        let weights = (!weights.is_null()).then(|| read_bytes(env, &weights, false)).transpose()?;
        Ok(handles::insert(parse(&engine, half != 0, &model, weights.as_deref())?))
    }

    fn ports(env, model: JObject<'a>, outputs: u8) -> JObjectArray<'a> {
        let model = handles::get::<Model>(env, &model)?;
        let mut fields = Vec::new();
        for port in if outputs != 0 { model.outputs() } else { model.inputs() } {
            let shape = sizes(port).map(|sizes| Vec::from_iter(sizes.iter().map(i64::to_string)));
            let shape = shape.map_or("?".to_owned(), |sizes| sizes.join(" "));
            fields.extend([port.name.to_string(), type_number(port.element_type).to_string(), shape]);
        }
        strings(env, &fields)
    }

    fn run(env, model: JObject<'a>, inputs: JObjectArray<'a>, outputs: JObjectArray<'a>) -> () {
        let (model, count) = (handles::get::<Model>(env, &model)?, env.get_array_length(&inputs)? / 2);
        check_count(model.inputs(), count as usize, "inputs")?;
        let mut arrays = Vec::new();
        for at in (0..2 * count).step_by(2) {
            let header = JIntArray::from(env.get_object_array_element(&inputs, at)?);
            let data = env.get_object_array_element(&inputs, at + 1)?;
            let (header, data) = (env.auto_local(header), env.auto_local(data));
            let (element, shape, bytes) = read_array(env, &header, &data)?;
            arrays.push(Array::from_bytes(element, &shape, bytes)?);
        }
        for (at, array) in (0..).step_by(2).zip(model.run(named(&model, arrays))?.iter()) {
            let header = env.auto_local(header(env, array.element_type(), array.shape())?);
            env.set_object_array_element(&outputs, at, header)?;
            let data = env.auto_local(byte_array(env, array.bytes())?);
            env.set_object_array_element(&outputs, at + 1, data)?;
        }
        Ok(())
    }

    fn runOnDevice(env, model: JObject<'a>, inputs: JObjectArray<'a>, outputs: JLongArray<'a>) -> () {
        let model = handles::get::<Model>(env, &model)?;
        let count = env.get_array_length(&inputs)?;
        check_count(model.inputs(), count as usize, "inputs")?;
        let mut tensors = Vec::new();
        for at in 0..count {
            let tensor = env.get_object_array_element(&inputs, at)?;
            let tensor = env.auto_local(tensor);
            tensors.push(Tensor::clone(&*handles::get(env, &tensor)?));
        }
        let results = model.run_on_device(named(&model, tensors))?;
        let numbers = Vec::from_iter(results.into_vec().into_iter().map(handles::insert));
        Ok(env.set_long_array_region(&outputs, 0, &numbers)?)
    }
}
