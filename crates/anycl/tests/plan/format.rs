//! Every release reads a tuning file of format 1, whole.
//!
//! The fixture is never edited. It holds each family, parameter, value, class, type and mode of
//! the first release, with and without the optional fields. Its speeds are made up.

use std::fs;

use anycl_gemm::tuning::{Entry, Store};
use serde_json::Value;

const FIXTURE: &str = include_str!("format-1.json");

fn with_fixture(body: impl FnOnce(&Store, Vec<Entry>)) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("tuning.json"), FIXTURE).unwrap();
    let store = Store::in_folder(folder.path());
    body(&store, store.load().unwrap());
}

#[test]
fn each_field_and_parameter_keeps_its_value() {
    let file: Value = serde_json::from_str(FIXTURE).unwrap();
    let written = file["entries"].as_array().unwrap();
    with_fixture(|_, entries| {
        assert_eq!(entries.len(), written.len());
        for (entry, written) in entries.iter().zip(written) {
            let read = serde_json::to_value(entry).unwrap();
            for (field, value) in written.as_object().unwrap() {
                assert!(field == "setting" || read[field] == *value, "{written}");
            }
            let mut words = written["setting"].as_str().unwrap().split(' ');
            assert_eq!(words.next(), Some(entry.setting.params.name()));
            let space = entry.setting.space().into_iter();
            let kept = Vec::from_iter(space.map(|(name, value, _)| format!("{name}={value}")));
            assert!(words.all(|word| kept.contains(&word.into())), "{written}");
        }
    });
}

/// The file starts with a pair for each family: one leaves out all that it may, and the other
/// spells out the defaults.
#[test]
fn what_is_left_out_keeps_its_default() {
    with_fixture(|_, entries| {
        for pair in entries.chunks(2).take(6) {
            assert_eq!(pair[0].setting, pair[1].setting);
            assert_eq!(pair[0].math, anycl_kernels::Math::Exact);
            assert_eq!((&pair[0].family, &pair[0].transposes), (&None, &None));
        }
    });
}

#[test]
fn saving_to_it_loses_nothing() {
    with_fixture(|store, mut entries| {
        let mut new = entries[0].clone();
        new.device = "Another".into();
        store.save(new.clone()).unwrap();
        entries.push(new);
        assert_eq!(store.load().unwrap(), entries);
    });
}
