//! Models as files in folders.

use std::fs;
use std::path::{Path, PathBuf};

use anycl_graph::{onnx, read};
use prost::Message;

use crate::build::{external, of_weights};
use crate::{caffe, refused};

fn write(folder: &Path, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
    let path = folder.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, bytes).unwrap();
    path
}

fn naming(location: &str) -> Vec<u8> {
    of_weights([external(location, 2, 3)]).encode_to_vec()
}

#[test]
fn external_weights_must_lie_in_the_models_folder() {
    let root = tempfile::tempdir().unwrap();
    let outside = write(root.path(), "outside", "abcdefg");
    write(root.path(), "model/sub/data", "abcdefg");
    write(root.path(), "model/short", "abcd");
    let with = |location| read(&write(root.path(), "model/m.onnx", naming(location)), None);
    for location in ["sub/data", "./sub/data", "sub\\data"] {
        assert_eq!(with(location).unwrap().constants["w"].bytes(), b"cde");
    }
    for location in ["../outside", "..\\outside", outside.to_str().unwrap()] {
        refused(
            with(location),
            &["m.onnx", "`w`", "must lie in the model's folder"],
        );
    }
    refused(with("absent"), &["`absent`", "missing"]);
    refused(with("short"), &["`short`", "cut short"]);
    refused(with("sub"), &["a folder"]);
    refused(
        onnx::from_bytes(&naming("data")),
        &["`data`", "from its path"],
    );
}

#[test]
#[cfg(unix)]
fn links_may_lead_only_to_where_the_model_is() {
    use std::os::unix::fs::symlink;
    let root = tempfile::tempdir().unwrap();
    let at = |name| root.path().join(name);
    write(root.path(), "outside/data", "abcdefg");
    write(root.path(), "blobs/1", naming("data"));
    write(root.path(), "blobs/2", "abcdefg");
    // This is how the Hugging Face cache stores a model.
    let plain = write(root.path(), "snapshots/a/plain.onnx", naming("data"));
    symlink("../../blobs/1", at("snapshots/a/m.onnx")).unwrap();
    symlink("../../blobs/2", at("snapshots/a/data")).unwrap();
    let graph = read(&at("snapshots/a/m.onnx"), None).unwrap();
    assert_eq!(graph.constants["w"].bytes(), b"cde");
    refused(read(&plain, None), &["leads out"]);
    symlink("../../outside", at("snapshots/a/sub")).unwrap();
    write(root.path(), "blobs/1", naming("sub/data"));
    refused(read(&at("snapshots/a/m.onnx"), None), &["leads out"]);
    // A link to the model alone finds the weights beside its target.
    symlink(
        write(root.path(), "outside/m.onnx", naming("data")),
        at("link.onnx"),
    )
    .unwrap();
    assert_eq!(
        read(&at("link.onnx"), None).unwrap().constants,
        graph.constants
    );
}

#[test]
#[cfg(unix)]
fn weights_may_be_in_the_store_that_a_hugging_face_cache_shares() {
    use std::os::unix::fs::symlink;
    let root = tempfile::tempdir().unwrap();
    let at = |name| root.path().join(name);
    write(root.path(), "blobs/ab/ab1", "abcdefg");
    write(root.path(), "repo/blobs/1", naming("data"));
    fs::create_dir_all(at("repo/snapshots/a/onnx")).unwrap();
    symlink("../../blobs/ab/ab1", at("repo/blobs/2")).unwrap();
    symlink("../../../blobs/2", at("repo/snapshots/a/onnx/data")).unwrap();
    let model = at("repo/snapshots/a/onnx/m.onnx");
    symlink("../../../blobs/1", &model).unwrap();
    refused(read(&model, None), &["leads out"]);
    write(root.path(), "blobs/.huggingface-shared-blobs", "1");
    assert_eq!(read(&model, None).unwrap().constants["w"].bytes(), b"cde");
}

#[test]
fn each_caffe_file_finds_the_other() {
    let root = tempfile::tempdir().unwrap();
    let text = write(root.path(), "net.v1.PROTOTXT", caffe::NET);
    let other = write(root.path(), "other.caffemodel", caffe::weights(false));
    refused(
        read(&text, None),
        &["`conv`", "net.v1.caffemodel is missing"],
    );
    refused(read(&other, None), &["other.caffemodel", ".prototxt"]);
    refused(
        read(&text, Some(Path::new("absent"))),
        &["the weights file absent"],
    );
    refused(
        read(Path::new("m.onnx"), Some(&other)),
        &["only a Caffe model"],
    );
    let beside = write(root.path(), "net.v1.CaffeModel", caffe::weights(false));
    let renamed = write(root.path(), "deploy.txt", caffe::NET);
    for (path, weights) in [(&text, None), (&beside, None), (&renamed, Some(&*other))] {
        assert_eq!(read(path, weights).unwrap().nodes.len(), 5);
    }
}

#[test]
fn foreign_files_are_named() {
    let root = tempfile::tempdir().unwrap();
    let text = write(root.path(), "net.prototxt", caffe::NET);
    for (bytes, what) in [
        (&b"PK\x03\x04\0\0\x08\x08archive/data.pkl"[..], "PyTorch"),
        (b"\x80\x02\x8a\x0al\xfc\x9cF", "pickle"),
        (b"\x02\0\0\0\0\0\0\0{}", "safetensors"),
        (b"GGUF\x03\0\0\0", "GGUF"),
        (b"\x1c\0\0\0TFL3\x14\0", "TensorFlow Lite"),
        (
            b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n",
            "git lfs pull",
        ),
        (b"\n\n<!DOCTYPE html>\n<html>", "HTML"),
        (b"", "empty"),
    ] {
        for name in ["m.onnx", "m.bin", "m.prototxt"] {
            refused(read(&write(root.path(), name, bytes), None), &[name, what]);
        }
        let weights = write(root.path(), "w.caffemodel", bytes);
        refused(read(&text, Some(&weights)), &["w.caffemodel", what]);
    }
    refused(read(root.path(), None), &["a folder"]);
}

#[test]
fn a_file_that_is_cut_anywhere_is_refused() {
    let model = crate::onnx::everything();
    let bytes = onnx::to_bytes(&crate::build::read(&model).unwrap()).unwrap();
    for len in 1..bytes.len() {
        refused(onnx::from_bytes(&bytes[..len]), &["cut short"]);
    }
    let weights = caffe::weights(false);
    for len in 1..weights.len() {
        let graph = anycl_graph::caffe::from_bytes(caffe::NET.as_bytes(), &weights[..len]);
        refused(graph, &["cut short"]);
    }
}
