//! Damaged cache entries, registrations, versions and requests.

use std::fs;
use std::path::Path;

use anycl_runtime::{
    Cache, Failure, Key, Outcome, Profile, Request, Settings, System, Version, discover_with,
};
use anycl_testkit::fuzz;

#[test]
fn cache_entries() {
    fuzz::capped(|fuzzer| {
        let (cache, key) = (
            Cache::in_folder(fuzzer.folder()),
            Key::new(&Profile::default(), &[]),
        );
        cache.put(&key, b"a compiled kernel");
        let path = fs::read_dir(fuzzer.folder())
            .unwrap()
            .next()
            .unwrap()
            .unwrap()
            .path();
        let sound = fs::read(&path).unwrap();
        fuzzer.run(("cache entries", 3000), &[&sound], "kernel", |bytes| {
            fuzz::overwrite(&path, bytes);
            let found = cache.get(&key);
            assert_eq!(
                found.as_deref(),
                (bytes == sound).then_some(&b"a compiled kernel"[..])
            );
            found.is_some()
        });
        // Even a cache that may be larger than the memory allowed here reads none of it.
        fuzz::vast_file(&path, &sound);
        assert_eq!(
            fuzz::quickly(|| Cache::at(fuzzer.folder(), 8 << 30).get(&key)),
            None
        );
    });
}

/// What comes of the one registration in a made-up system, which has no libraries.
fn registered(root: &Path) -> (String, Failure) {
    let system = System {
        root: Some(root.into()),
        ..System::default()
    };
    let icd_vendors = Some("/toy.icd".into());
    let mut found = discover_with(&Settings {
        icd_vendors,
        system,
        ..Settings::default()
    });
    let attempt = found.attempts.pop().unwrap();
    match attempt.outcome {
        Outcome::Failed(failure) if found.attempts.is_empty() => (attempt.path, failure),
        other => panic!("{other:?}"),
    }
}

#[test]
fn icd_files() {
    fuzz::capped(|fuzzer| {
        let (root, samples) = (
            fuzzer.folder(),
            ["/opt/toy/libtoy.so.1\n", " libtoy.so\r\nmore"],
        );
        let file = root.join("toy.icd");
        fuzzer.run((".icd files", 3000), &samples, "/ .so", |bytes| {
            fuzz::overwrite(&file, bytes);
            let (name, Failure::NotLoaded(_)) = registered(&root) else {
                return false;
            };
            // A name that was cut short could be another library's.
            let text = String::from_utf8_lossy(bytes);
            let mut lines = text.trim_start_matches('\u{feff}').lines();
            assert!(lines.any(|line| line.trim() == name), "{name:?}");
            true
        });
        fuzz::vast_file(&file, b"libtoy.so");
        let (_, failure) = fuzz::quickly(|| registered(&root));
        assert!(failure.to_string().contains("over 4096 bytes"), "{failure}");
        // As an editor on Windows saves it.
        fs::write(&file, b"\xef\xbb\xbflibtoy.so\r\ncaf\xe9").unwrap();
        assert_eq!(registered(&root).0, "libtoy.so");
    });
}

#[test]
fn versions_and_requests() {
    fuzz::capped(|fuzzer| {
        let samples = [
            "OpenCL 1.2 AMD-APP (1016.4)",
            "OpenCL C 3.0 ",
            "OpenCL 10.12",
        ];
        fuzzer.run_text(("versions", 10_000), &samples, "C OpenCL 1.1", |text| {
            let Some(version) = Version::parse(text) else {
                return false;
            };
            let first = text
                .split(|c: char| !c.is_ascii_digit())
                .find(|x| !x.is_empty());
            assert_eq!(first.unwrap().parse(), Ok(version.major));
            true
        });
        let samples = ["gpu, cpu ,native", "ACCELERATOR,12,4090,Mali G78"];
        fuzzer.run_text(
            ("device requests", 10_000),
            &samples,
            "gpu native 7",
            |text| {
                let Ok(request) = text.parse::<Request>() else {
                    return false;
                };
                assert_eq!(request.to_string().parse(), Ok(request));
                true
            },
        );
    });
}
