//! Device profiles. Those in `profiles/` are recorded, by `anycl-runtime`'s `profile` example.
//! The others are made up from them, for hardware that was not at hand.

use anycl_runtime::{DeviceKind, ImageLimits, Profile, Version};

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
        vendor_id: 0,
        platform_name: "Another platform".into(),
        compute_capability: None,
        local_memory: 32 << 10,
        max_work_group: 256,
        ..h200()
    }
}

/// A GPU with the maker's number and the names that its driver gives it.
pub fn gpu(vendor_id: u32, platform: &str, name: &str) -> Profile {
    Profile {
        name: name.into(),
        vendor_id,
        platform_name: platform.into(),
        dedicated_local_memory: platform != "rusticl",
        local_memory: 64 << 10,
        fp16: true,
        ..desktop()
    }
}

/// A Radeon on ROCm, which names it as its compiler does.
pub fn radeon(chip: &str) -> Profile {
    gpu(0x1002, "AMD Accelerated Parallel Processing", chip)
}

/// An Intel GPU with matrix units, whose smallest sub-groups have this size.
pub fn arc(lanes: u32) -> Profile {
    Profile {
        extensions: vec!["cl_intel_subgroup_matrix_multiply_accumulate".into()],
        sub_group_sizes: vec![lanes, 32],
        fp64: false,
        ..gpu(
            0x8086,
            "Intel(R) OpenCL Graphics",
            "Intel(R) Arc(TM) Graphics",
        )
    }
}

/// Qualcomm's driver gives the model in the version alone.
pub fn adreno(model: u32) -> Profile {
    Profile {
        device_version_text: format!("OpenCL 2.0 Adreno(TM) {model}"),
        local_memory: 32 << 10,
        max_allocation: 1 << 30,
        images: Some(ImageLimits {
            width: 1 << 14,
            height: 1 << 14,
            buffer: 1 << 27,
        }),
        ..gpu(0x5143, "QUALCOMM Snapdragon(TM)", "QUALCOMM Adreno(TM)")
    }
}

/// A 32-bit phone with OpenCL 1.1.
pub fn phone() -> Profile {
    Profile {
        name: "Mali-T860".into(),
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
