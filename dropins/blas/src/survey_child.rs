//! What this library does when it is run as a program: it chooses a device and times it.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;

use anycl_core::{Result, Stream};
use anycl_gemm::Planner;
use anycl_gemm::tuning::Tuning;
use anycl_runtime::{
    Cache, Device, DeviceKind, Failure, Needs, Outcome, Queue, Request, Settings, Target,
    choose_among, discover_watched, local_rank,
};

use crate::measure;
use crate::survey::{News, Survey, Surveyed};

/// The entry point, which `build.rs` names. On x86, a function expects the stack as a call leaves it.
#[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
#[unsafe(naked)]
#[unsafe(no_mangle)]
extern "C" fn anycl_blas_survey() -> ! {
    #[cfg(target_arch = "x86")]
    std::arch::naked_asm!("and esp, -16; call {}", sym main);
    #[cfg(target_arch = "x86_64")]
    std::arch::naked_asm!("and rsp, -16; call {}", sym main);
}

#[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
#[unsafe(no_mangle)]
extern "C" fn anycl_blas_survey() -> ! {
    main()
}

extern "C" fn main() -> ! {
    // A driver that hangs must not outlive the program, and one that crashes needs no core file.
    // SAFETY: both calls take only numbers, and a limit that outlives the call.
    unsafe {
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong);
        libc::setrlimit(libc::RLIMIT_CORE, &std::mem::zeroed());
    }
    let survey = survey().unwrap_or_else(|error| Survey {
        notes: vec![format!("no device is used: {error}")],
        ..Survey::default()
    });
    tell(&News::Done(survey));
    // SAFETY: it ends the process. Drivers' exit handlers are left out, since some hang.
    unsafe { libc::_exit(0) }
}

/// If the parent cannot hear, it has gone.
fn tell(news: &News) {
    let socket = io::stdin().as_fd().try_clone_to_owned().map(File::from);
    if let (Ok(mut socket), Ok(line)) = (socket, serde_json::to_string(news)) {
        let _ = writeln!(socket, "{line}");
    }
}

fn survey() -> Result<Survey> {
    let (mut request, settings) = (Request::from_env()?, Settings::from_env());
    let found = discover_watched(&settings, &mut |library| {
        tell(&News::Entering(library.into()));
    });
    tell(&News::Measuring);
    if request.is_automatic() && found.preferred.is_empty() {
        request = "gpu,accelerator,native".parse()?;
    }
    let (cache, request) = (Cache::open_default(), request.for_rank(local_rank()));
    let chosen = choose_among(&found, &cache, &request, Needs::default())?;

    let is_cpu = |device: &Device| device.profile().kind == DeviceKind::Cpu;
    let has_failed_before = found.attempts.iter().any(|attempt| {
        let is_avoided = matches!(attempt.outcome, Outcome::Failed(Failure::Avoided(_)));
        is_avoided && settings.avoid.is_empty()
    });
    let mut survey = Survey {
        device: None,
        notes: chosen.notes,
        lasting: !has_failed_before,
    };
    let Target::OpenCl(context) = chosen.target else {
        // A GPU that could not be opened may be free later.
        survey.lasting &= found.devices.iter().all(is_cpu);
        return Ok(survey);
    };
    let (device, name) = (context.device(), &context.device().profile().name);
    if is_cpu(device) {
        let note = format!("it does not pay to offload to {name}, which is the host");
        survey.notes.push(note);
        return Ok(survey);
    }
    let planner = Planner::new(
        Stream::open(Queue::new(&context)?, cache),
        Tuning::open_default(),
    );
    let single = measure::rates::<f32>(&planner)?;
    let double = (device.profile().fp64).then(|| measure::rates::<f64>(&planner));
    let is_alike = |it: &&Device| it.driver() == device.driver() && it.profile().name == *name;
    let earlier = &found.devices[..device.index()];
    survey.device = Some(Surveyed {
        index: device.index(),
        driver: device.driver().into(),
        name: name.clone(),
        place: earlier.iter().filter(is_alike).count(),
        rates: [Some(single), double.transpose()?],
    });
    Ok(survey)
}
