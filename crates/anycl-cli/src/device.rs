//! Opening the device that the user asked for, and naming it in reports.

use std::fmt;

use anycl::{ElementType, Engine, EngineBuilder};
use anycl_runtime::{Device, DeviceKind, Profile, Request};
use anyhow::Result;
use serde::Serialize;

use crate::{Common, console, preflight, progress};

/// Opens a device that can compute in all of `types`, and says why if the choice fell back.
pub fn open(common: &Common, types: &[ElementType]) -> Result<Engine> {
    build(
        &types
            .iter()
            .copied()
            .fold(builder(common), EngineBuilder::require),
    )
}

/// Starts to open the device that the user asked for.
pub fn builder(common: &Common) -> EngineBuilder {
    progress::step("opening the device");
    if !common.device.as_ref().is_some_and(Request::is_native) {
        preflight::discover();
    }
    match &common.device {
        Some(request) => Engine::builder().device(&request.to_string()),
        None => Engine::builder(),
    }
}

/// Opens a device, and says why if the choice fell back.
pub fn build(builder: &EngineBuilder) -> Result<Engine> {
    let engine = builder.build()?;
    engine.notes().iter().for_each(console::note);
    progress::step("working");
    Ok(engine)
}

/// A device, as every report names it.
#[derive(Serialize)]
pub struct Identity {
    /// `None` for the native back end.
    pub index: Option<usize>,
    pub name: String,
    pub kind: &'static str,
}

impl Identity {
    /// `None` stands for the native back end.
    pub fn new(device: Option<&Device>) -> Self {
        Self::listed(device.map(|device| (device.index(), device.profile())))
    }

    /// The device with this index and profile.
    pub fn listed(device: Option<(usize, &Profile)>) -> Self {
        let (index, profile) = device.unzip();
        Self {
            index,
            name: profile
                .map_or("host threads", |profile| &profile.name)
                .into(),
            kind: match profile.map(|profile| profile.kind) {
                Some(DeviceKind::Gpu) => "gpu",
                Some(DeviceKind::Accelerator) => "accelerator",
                Some(DeviceKind::Cpu) => "cpu",
                Some(DeviceKind::Other) => "other",
                None => "native",
            },
        }
    }

    pub fn of(engine: &Engine) -> Self {
        Self::new(anycl_bench::opencl_device(engine))
    }
}

impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", console::printable(&self.name), self.kind)
    }
}
