//! The choice of a device, as a pure function of profiles.

use std::cmp::Reverse;

use crate::request::Wish;
use crate::{DeviceKind, Profile, Request};

/// What the work needs of a device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Needs {
    /// It computes in `double`.
    pub fp64: bool,
}

/// The end of a selection.
#[derive(Debug, PartialEq)]
pub(crate) enum Pick<T> {
    /// A device's index, and what opening it gave.
    Device(usize, T),
    Native,
    /// Nothing that was asked for can be used.
    Nothing,
}

/// Takes the first device that `request` allows and `open` accepts, best first. Also returns why
/// each wish and device ahead of it was passed over.
pub(crate) fn select<T>(
    profiles: &[&Profile],
    request: &Request,
    needs: Needs,
    mut open: impl FnMut(usize) -> Result<T, String>,
) -> (Pick<T>, Vec<String>) {
    const AUTOMATIC: &[Wish] = &[
        Wish::Kind(DeviceKind::Gpu),
        Wish::Kind(DeviceKind::Accelerator),
        Wish::Kind(DeviceKind::Cpu),
        Wish::Native,
    ];
    if request.is_automatic() && profiles.is_empty() {
        return (Pick::Native, vec!["no OpenCL device was found".to_owned()]);
    }
    let find = |test: &dyn Fn(usize, &Profile) -> bool| -> Vec<usize> {
        (0..profiles.len())
            .filter(|&index| test(index, profiles[index]))
            .collect()
    };
    let wishes = if request.is_automatic() {
        AUTOMATIC
    } else {
        &request.wishes
    };
    let (mut reasons, mut rejected) = (Vec::new(), Vec::new());
    for wish in wishes {
        let (mut matching, absence) = match wish {
            Wish::Native => return (Pick::Native, reasons),
            Wish::Kind(kind) => (
                find(&|_, profile| profile.kind == *kind),
                match kind {
                    DeviceKind::Cpu => "no OpenCL CPU driver was found".to_owned(),
                    _ => format!("no {kind} driver was found"),
                },
            ),
            Wish::Index(wanted) => (
                find(&|index, _| index == *wanted),
                format!("there is no device {wanted}"),
            ),
            Wish::OneOf(indices) => (
                find(&|index, _| indices.contains(&index)),
                "the default platform has no device".to_owned(),
            ),
            Wish::Name(part) => (
                find(&|_, profile| is_named(profile, part)),
                format!("no device has {part:?} in its name"),
            ),
        };
        // Of the devices that nobody asked for, only a GPU is missed.
        let missed = !request.is_automatic() || *wish == Wish::Kind(DeviceKind::Gpu);
        if matching.is_empty() && missed {
            reasons.push(absence);
        }
        matching.retain(|index| !rejected.contains(index));
        // A GPU that two drivers offer comes first on its maker's, and next on the other.
        matching.sort_by_cached_key(|&index| {
            let profile = profiles[index];
            let twins = profiles.iter().filter(|other| profile.stands_in_for(other));
            let behind = twins.map(|twin| (rank(twin), true)).max();
            behind.unwrap_or((rank(profile), false))
        });
        share_out(&mut matching, profiles, needs, request.rank);
        for index in matching {
            let profile = profiles[index];
            match shortcoming(profile, needs).map_or_else(|| open(index), |why| Err(why.into())) {
                Ok(opened) => return (Pick::Device(index, opened), reasons),
                Err(why) => reasons.push(format!("device {index} ({}) {why}", profile.name)),
            }
            rejected.push(index);
        }
    }
    (Pick::Nothing, reasons)
}

/// Among the usable devices that are like the best one, gives its place to the one whose turn it is.
fn share_out(sorted: &mut [usize], profiles: &[&Profile], needs: Needs, turn: usize) {
    let sort = |at: usize| {
        let profile = profiles[sorted[at]];
        (&profile.platform_name, profile.kind, profile.unified_memory)
    };
    let usable = |&at: &usize| shortcoming(profiles[sorted[at]], needs).is_none();
    let mut places: Vec<usize> = (0..sorted.len()).filter(usable).collect();
    if let Some(&best) = places.first() {
        places.retain(|&at| sort(at) == sort(best));
        sorted.swap(best, places[turn % places.len()]);
    }
}

fn is_named(profile: &Profile, part: &str) -> bool {
    let part = part.to_lowercase();
    [&profile.name, &profile.platform_name]
        .iter()
        .any(|name| name.to_lowercase().contains(&part))
}

/// Smaller is better; a stable sort leaves ties in the order of discovery.
fn rank(profile: &Profile) -> impl Ord + use<> {
    let integrated = profile.kind == DeviceKind::Cpu || profile.unified_memory;
    // Mesa's software GPU and the Oclgrind simulator are far slower than a driver made for CPUs.
    let emulated = ["llvmpipe", "Oclgrind"]
        .iter()
        .any(|name| profile.name.starts_with(name));
    (
        profile.kind,
        integrated,
        emulated,
        Reverse(profile.compute_units),
    )
}

fn shortcoming(profile: &Profile, needs: Needs) -> Option<&'static str> {
    if !profile.available {
        Some("is not available")
    } else if !profile.compiler {
        Some("has no compiler")
    } else if needs.fp64 && !profile.fp64 {
        Some("has no double precision")
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use DeviceKind::{Accelerator, Cpu, Gpu, Other};

    fn device(name: &str, kind: DeviceKind) -> Profile {
        let name = name.to_owned();
        Profile {
            name,
            kind,
            available: true,
            compiler: true,
            ..Profile::default()
        }
    }

    /// The name of what is picked, and the reasons. Devices named `broken` do not open.
    fn pick(profiles: &[Profile], request: &str, needs: Needs) -> (String, Vec<String>) {
        let open = |index: usize| match profiles[index].name.as_str() {
            "broken" => Err("will not open".to_owned()),
            name => Ok(name.to_owned()),
        };
        let profiles: Vec<_> = profiles.iter().collect();
        match select(&profiles, &request.parse().unwrap(), needs, open) {
            (Pick::Device(_, name), reasons) => (name, reasons),
            (Pick::Native, reasons) => ("native".to_owned(), reasons),
            (Pick::Nothing, reasons) => ("nothing".to_owned(), reasons),
        }
    }

    #[track_caller]
    fn check(profiles: &[Profile], request: &str, name: &str, reasons: &[&str]) {
        let picked = pick(profiles, request, Needs::default());
        assert_eq!(picked.0, name);
        assert_eq!(picked.1, reasons);
    }

    #[test]
    fn ranks_from_discrete_gpu_down_to_native() {
        let mut profiles = vec![
            device("custom", Other),
            Profile {
                compute_units: 8,
                ..device("llvmpipe", Cpu)
            },
            device("cpu", Cpu),
            device("accelerator", Accelerator),
            Profile {
                unified_memory: true,
                compute_units: 96,
                ..device("integrated", Gpu)
            },
            Profile {
                compute_units: 20,
                ..device("small", Gpu)
            },
            Profile {
                compute_units: 80,
                ..device("large", Gpu)
            },
        ];
        while profiles.len() > 1 {
            let picked = pick(&profiles, "", Needs::default()).0;
            assert_eq!(picked, profiles.pop().unwrap().name);
        }
        check(&profiles, "", "native", &["no GPU driver was found"]);
        check(&profiles, "0", "custom", &[]);
        check(&[], "", "native", &["no OpenCL device was found"]);
    }

    #[test]
    fn a_gpu_is_taken_from_its_maker_s_driver_before_mesa() {
        let radeon = |name, platform: &str, compute_units, unified_memory| Profile {
            vendor_id: 0x1002,
            platform_name: platform.into(),
            compute_units,
            unified_memory,
            ..device(name, Gpu)
        };
        let (rocm, mesa) = (
            "AMD Accelerated Parallel Processing",
            "Radeon (radeonsi, navi31)",
        );
        let mut profiles = [
            radeon("gfx1036", rocm, 1, true),
            radeon(mesa, "rusticl", 96, false),
            radeon("gfx1100", rocm, 48, false),
        ];
        check(&profiles, "", "gfx1100", &[]);
        // An integrated GPU on the maker's driver is not the same GPU.
        check(&profiles[..2], "", mesa, &[]);
        profiles[2].available = false;
        check(
            &profiles,
            "",
            mesa,
            &["device 2 (gfx1100) is not available"],
        );
    }

    #[test]
    fn ranks_take_turns_at_the_usable_devices_that_are_like_the_best() {
        let mut profiles = ["X1", "off", "integrated", "X2", "Y1"].map(|name| device(name, Gpu));
        profiles[1].available = false;
        profiles[2].unified_memory = true;
        let taken = |request: &str| {
            [0, 1, 2, 3].map(|rank| {
                let request = request.parse::<Request>().unwrap().for_rank(rank);
                select(&profiles.each_ref(), &request, Needs::default(), |_| Ok(())).0
            })
        };
        for (request, indices) in [("", [0, 3, 4, 0]), ("x", [0, 3, 0, 3]), ("4,0", [4; 4])] {
            assert_eq!(taken(request), indices.map(|index| Pick::Device(index, ())));
        }
    }

    #[test]
    fn a_working_gpu_needs_no_explanation() {
        let profiles = [
            device("broken", Cpu),
            device("first", Gpu),
            device("second", Gpu),
        ];
        check(&profiles, "", "first", &[]);
    }

    #[test]
    fn says_why_each_better_device_was_passed_over() {
        let profiles = [
            Profile {
                available: false,
                ..device("off", Gpu)
            },
            Profile {
                compiler: false,
                ..device("mute", Gpu)
            },
            Profile {
                fp64: true,
                ..device("broken", Gpu)
            },
            device("single", Gpu),
            Profile {
                fp64: true,
                ..device("cpu", Cpu)
            },
        ];
        let reasons = [
            "device 0 (off) is not available",
            "device 1 (mute) has no compiler",
            "device 2 (broken) will not open",
            "device 3 (single) has no double precision",
        ];
        check(&profiles, "", "single", &reasons[..3]);
        let (name, given) = pick(&profiles, "", Needs { fp64: true });
        assert_eq!(name, "cpu");
        assert_eq!(given, reasons);
    }

    #[test]
    fn finds_devices_by_kind_index_and_name() {
        let profiles = [
            Profile {
                platform_name: "Portable".into(),
                ..device("AMD EPYC", Cpu)
            },
            device("GeForce RTX 4090", Gpu),
            device("AMD Radeon", Gpu),
        ];
        for (request, index) in [
            ("cpu", 0),
            ("2", 2),
            ("4090", 1),
            ("amd", 2),
            ("portable", 0),
        ] {
            check(&profiles, request, &profiles[index].name, &[]);
        }
        check(&profiles, "native,gpu", "native", &[]);
    }

    #[test]
    fn a_named_device_falls_back_only_along_its_list() {
        let profiles = [device("broken", Accelerator), device("cpu", Cpu)];
        check(&profiles, "gpu", "nothing", &["no GPU driver was found"]);
        check(
            &profiles,
            "0,accelerator",
            "nothing",
            &["device 0 (broken) will not open"],
        );
        let reasons = ["there is no device 7", "no device has \"Mali\" in its name"];
        check(&profiles, "7,Mali,cpu", "cpu", &reasons);
        check(
            &[],
            "cpu,native",
            "native",
            &["no OpenCL CPU driver was found"],
        );
    }
}
