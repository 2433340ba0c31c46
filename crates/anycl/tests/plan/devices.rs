//! Device profiles. Those in `profiles/` are recorded, by `anycl-runtime`'s `profile` example.
//! The others are made up from them, for hardware that was not at hand.

use anycl_runtime::{DeviceKind, Profile, Version};

fn recorded(text: &str) -> Profile {
    serde_json::from_str(text).unwrap()
}

pub fn h200() -> Profile {
    recorded(include_str!("profiles/h200.json"))
}

pub fn xeon() -> Profile {
    recorded(include_str!("profiles/xeon-pocl.json"))
}

pub fn llvmpipe() -> Profile {
    recorded(include_str!("profiles/llvmpipe-clover.json"))
}

/// Another NVIDIA card on the same driver.
pub fn nvidia(major: u32, minor: u32) -> Profile {
    Profile {
        name: format!("NVIDIA sm{major}{minor}"),
        compute_capability: Some(Version::new(major, minor)),
        ..h200()
    }
}

pub fn desktop() -> Profile {
    Profile {
        name: "Desktop GPU".into(),
        vendor: "Another maker".into(),
        platform_name: "Another platform".into(),
        compute_capability: None,
        local_memory: 32 << 10,
        max_work_group: 256,
        ..h200()
    }
}

/// A 32-bit phone with OpenCL 1.1.
pub fn phone() -> Profile {
    Profile {
        name: "Mali".into(),
        kind: DeviceKind::Gpu,
        address_bits: 32,
        compute_units: 4,
        global_memory: 1 << 30,
        max_allocation: 256 << 20,
        local_memory: 32 << 10,
        max_work_group: 64,
        fp64: false,
        int64: false,
        ..llvmpipe()
    }
}
