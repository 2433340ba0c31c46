//! Operands in `.safetensors` files.

use serde_json::{Value, json};

use crate::bad_files::Refusals;
use crate::sandbox::Sandbox;

fn with_header(header: &Value, data: &[u8]) -> Vec<u8> {
    let header = header.to_string();
    let length = (header.len() as u64).to_le_bytes();
    [&length, header.as_bytes(), data].concat()
}

/// A file of tensors, each with its name, type, shape and bytes.
pub fn file(tensors: &[(&str, &str, &[usize], &[u8])]) -> Vec<u8> {
    let (mut header, mut data) = (
        json!({"__metadata__": {"format": "pt", "step": 7}}),
        Vec::new(),
    );
    for &(name, dtype, shape, bytes) in tensors {
        let offsets = [data.len(), data.len() + bytes.len()];
        header[name] = json!({"dtype": dtype, "shape": shape, "data_offsets": offsets});
        data.extend(bytes);
    }
    with_header(&header, &data)
}

/// `[[1, 2, 3], [4, 5, 6]]` in several types, and the vector `[1, 0, -1]`.
fn model() -> Vec<u8> {
    let values = [1f32, 2.0, 3.0, 4.0, 5.0, 6.0];
    let single = values.map(f32::to_le_bytes).concat();
    let half = values.map(|x| anycl::f16::from_f32(x).to_le_bytes());
    let brain = values.map(|x| anycl::bf16::from_f32(x).to_le_bytes());
    file(&[
        ("signs:0", "I8", &[3], &[1, 0, 255]),
        ("layer.0.weight", "F32", &[2, 3], &single),
        ("half", "F16", &[2, 3], &half.concat()),
        ("brain", "BF16", &[2, 3], &brain.concat()),
        ("byte", "F8_E4M3FNUZ", &[2, 2], &[0; 4]),
    ])
}

#[test]
fn tensors_multiply_with_each_other_and_with_npy_files() {
    let sandbox = Sandbox::native();
    sandbox.write("m.safetensors", model());
    sandbox.write("one.safetensors", file(&[("x", "U8", &[2], &[1, 2])]));
    for (b, element) in [
        ("half", "f32"),
        ("brain", "bf16"),
        ("layer.0.weight", "f32"),
    ] {
        let operands = format!("m.safetensors:brain m.safetensors:{b}");
        let report = sandbox.json(&format!("gemm {operands} --transpose nt -o {b}.npy"));
        assert_eq!(report["type"], element);
    }
    sandbox.json("gemm m.safetensors:half m.safetensors:signs:0 -o signs.npy");
    sandbox.json("gemm half.npy one.safetensors -o mixed.npy");
    sandbox.numpy(
        "
def expect(name, values, dtype):
    np.testing.assert_array_equal(np.load(name + '.npy'), np.array(values, dtype), strict=True)
for name in 'half', 'brain', 'layer.0.weight':
    expect(name, [[14, 32], [32, 77]], 'f4')
expect('signs', [-2, -2], 'f2')
expect('mixed', [78, 186], 'f4')",
    );
}

#[test]
fn an_index_leads_to_the_shard_of_a_tensor() {
    let refusals = Refusals::new();
    let sandbox = &refusals.sandbox;
    let pair = [1f32, 2.0, 0.0, -1.0].map(f32::to_le_bytes).concat();
    sandbox.write("m/1.safetensors", model());
    sandbox.write("m/2.safetensors", file(&[("z", "C64", &[2], &pair)]));
    let shards = json!({"half": "1.safetensors", "z": "2.safetensors", "gone": "3.safetensors",
        "far": "../good.npy"});
    let index = "m/model.SafeTensors.index.JSON";
    let text = json!({"metadata": {"total_size": 1}, "weight_map": shards});
    sandbox.write(index, format!("\u{feff}{text:#}"));
    sandbox.json(&format!(
        "gemm {index}:z {index}:half -o z.npy --device native"
    ));
    sandbox.numpy("assert np.load('z.npy').tolist() == [1 - 2j, 2 - 1j, 3]");
    refusals.check(&format!("{index}:halt"), "are:\n  half");
    refusals.check(&format!("{index}:gone"), "m/3.safetensors: No such file");
    refusals.check(&format!("{index}:far"), "outside its folder");
}

#[test]
fn a_wrong_name_gets_suggestions() {
    let refusals = Refusals::new();
    refusals.sandbox.write("m.safetensors", model());
    refusals.check("m.safetensors", "name one of its 5 tensors");
    refusals.check("m.safetensors:0.weight", "are:\n  layer.0.weight");
    refusals.check("m.safetensors:byte", "unsupported type F8_E4M3FNUZ");
}

#[test]
fn damaged_files_are_refused() {
    let refusals = Refusals::new();
    let whole = model();
    let lie = |shape: [u64; 2], end: u64| {
        let tensor = json!({"dtype": "F16", "shape": shape, "data_offsets": [0, end]});
        with_header(&json!({ "half": tensor }), &[0; 8])
    };
    for (bytes, cause) in [
        (whole[..5].to_vec(), "truncated"),
        (whole[..30].to_vec(), "truncated"),
        (whole[..whole.len() - 1].to_vec(), "truncated"),
        ([[0xff; 8], [0; 8]].concat(), "the header claims"),
        (lie([2, 3], 8), "damaged header"),
        (lie([1 << 40, 1 << 40], 8), "damaged header"),
        (lie([1 << 20, 1 << 20], 1 << 41), "truncated"),
        (with_header(&json!([]), &[]), "damaged header"),
        (with_header(&json!({}), &[]), "no tensors"),
    ] {
        refusals.sandbox.write("bad.safetensors", bytes);
        refusals.check("bad.safetensors:half", cause);
    }
}
