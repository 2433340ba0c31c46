//! The list of devices.

use anycl::{DeviceKind, ElementType, devices};
use anycl_testkit::Faulty;

use crate::open;

#[test]
fn each_device_is_listed_with_its_properties_and_opens_by_its_index() {
    let driver = (Faulty::new().discrete_gpu().hide_fp64().name("Toy"))
        .versions("OpenCL 1.1 X", "OpenCL 1.1 X", "OpenCL C 1.1")
        .driver_version("4.2")
        .max_allocation(1 << 27)
        .device_u32(0x1002, 7);
    driver.beside_pocl().run(|| {
        let all = devices();
        let kinds = Vec::from_iter(all.iter().map(|device| device.kind()));
        assert_eq!(
            kinds,
            [DeviceKind::Gpu, DeviceKind::Cpu, DeviceKind::Native]
        );
        for device in &all {
            let engine = open(&device.index().map_or("native".into(), |at| at.to_string()));
            assert_eq!(engine.device().name(), device.name());
            let is_toy = device.name() == "Toy";
            assert_eq!(device.supports(ElementType::Complex64), !is_toy);
            assert_eq!(device.shares_host_memory(), !is_toy);
            assert!(device.supports(ElementType::F16) && device.compute_units() > 0);
        }
        let (toy, native) = (all[0], all[2]);
        assert_eq!(
            (toy.platform(), toy.driver_version()),
            (Some("Faulty"), Some("4.2"))
        );
        assert_eq!(
            (toy.opencl_c_version(), toy.compute_units()),
            (Some((1, 1)), 7)
        );
        assert_eq!(toy.max_allocation(), Some(1 << 27));
        assert!(toy.memory() >= toy.max_allocation() && toy.vendor().is_some());
        assert_eq!(
            (native.index(), native.memory(), native.vendor()),
            (None, None, None)
        );
    });
}
