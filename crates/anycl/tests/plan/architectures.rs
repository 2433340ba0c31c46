//! Each GPU is recognised on its maker's driver and on Mesa's, and gets its family's defaults.

use anycl_core::ElementType::F32;
use anycl_core::Target;
use anycl_gemm::tuning::Tuning;
use anycl_runtime::Profile;

use crate::devices::{adreno, arc, desktop, gpu, h200, nvidia, phone, radeon, xeon};
use crate::{cube, plans};

#[test]
fn gpus_are_recognised_and_get_their_family_s_defaults() {
    let mesa = |maker, name| gpu(maker, "rusticl", name);
    let (large, small) = ("tiled m=128 n=128 k=8 rows=8", "tiled m=32 n=32");
    let (block, narrow) = ("blocked rows=4 cols=8", "blocked rows=4 cols=4");
    let images = "mobile rows=4 cols=8 k=4 down=16 across=8 images=2";
    let (sums_32, sums_16) = ("mobile rows=4 cols=8", "mobile rows=4 cols=4");
    #[rustfmt::skip]
    let cases = [
        (nvidia(8, 9), "nvidia-rtx", "tiled m=128 n=128 k=8 rows=16"),
        (mesa(0x10de, "NV167"), "nvidia", large),
        (radeon("gfx1201"), "amd-rdna4", large),
        (radeon("gfx1100"), "amd-rdna3", large),
        (mesa(0x1002, "AMD Radeon RX 7900 XTX (radeonsi, navi31, LLVM 15.0.7)"), "amd-rdna3", large),
        (mesa(0x1002, "AMD Radeon RX 580 Series (polaris10, LLVM 15.0.6)"), "amd-gcn", large),
        (radeon("Hawaii"), "amd", large),
        (arc(8), "intel-arc", block),
        (mesa(0x8086, "Mesa Intel(R) UHD Graphics 620 (KBL GT2)"), "intel", block),
        (gpu(0x0102_7f00, "Apple", "Apple M1 Pro"), "apple-m1", narrow),
        (gpu(0x0102_7f00, "Apple", "Apple M2 Max"), "apple", small),
        (adreno(630), "adreno-630", images),
        (adreno(640), "adreno", images),
        (mesa(0, "FD740"), "adreno", sums_32),
        (gpu(0x7212_0000, "ARM Platform", "Mali-G76 r0p0"), "mali", sums_16),
        (mesa(0, "Mali-G610 (Panfrost)"), "mali", sums_16),
        (phone(), "mali-midgard", sums_16),
        (gpu(0x1010, "PowerVR", "PowerVR Rogue GE8320"), "powervr", sums_16),
    ];
    for (profile, name, start) in cases {
        assert_eq!(profile.architecture().map(|it| it.name), Some(name));
        let first = &plans(&profile, &Tuning::default(), &cube(F32, 4096))[0];
        assert!(first.kernel.starts_with(start), "{name}: {}", first.kernel);
    }
    let processor = Profile {
        name: "AMD Ryzen 5 3400G with Radeon Vega Graphics".into(),
        ..xeon()
    };
    assert!(
        processor
            .architecture()
            .or(desktop().architecture())
            .is_none()
    );
}

#[test]
fn matrix_instructions_need_the_hardware_and_its_maker_s_driver() {
    let with = |profile, change: fn(&mut Profile)| {
        let mut profile = profile;
        change(&mut profile);
        profile
    };
    let gtx = with(nvidia(7, 5), |it| it.name = "GeForce GTX 1660".into());
    for (profile, expected) in [
        (nvidia(7, 0), ""),
        (gtx, ""),
        (nvidia(7, 5), "mma.k8"),
        (h200(), "mma.k8 mma mma.m16 wgmma"),
        (arc(8), "dpas.8"),
        (arc(16), "dpas.16"),
        (with(arc(8), |it| it.extensions.clear()), ""),
        (with(arc(8), |it| it.sub_group_sizes.clear()), ""),
        (radeon("gfx1030"), ""),
        (radeon("gfx1151"), "wmma.gfx11"),
        (radeon("gfx1200"), "wmma.gfx12"),
        (
            with(radeon("gfx1200"), |it| it.sub_group_sizes = vec![64]),
            "",
        ),
        (gpu(0x1002, "rusticl", "Radeon (radeonsi, gfx1200)"), ""),
    ] {
        let mut names = Vec::from_iter(profile.matrix_instructions().iter().map(|it| it.name));
        names.dedup();
        assert_eq!(names.join(" "), expected, "{}", profile.name);
    }
}

#[test]
fn nvidia_s_gpus_have_more_local_memory_than_they_report() {
    for (major, minor, kib) in [
        (7, 5, 48),
        (8, 0, 163),
        (8, 6, 99),
        (9, 0, 227),
        (10, 0, 227),
        (12, 0, 99),
    ] {
        assert_eq!(Target::new(&nvidia(major, minor)).local_limit(), kib << 10);
    }
}
