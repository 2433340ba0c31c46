//! One device behind an OpenCL library, and a record of what it does.

use std::cell::RefCell;
use std::ffi::CString;
use std::fmt::Debug;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::Command;
use std::ptr::NonNull;
pub use std::ptr::{null, null_mut};
use std::{env, fs};

pub use anycl_driver::sys::*;
pub use anycl_driver::types::*;
use anycl_driver::{Api, Handle, Object, Settings, Version, discover, info};
use anycl_testkit::{Driver, assert_passed, is_child, rerun};

/// Calls an OpenCL function.
macro_rules! call {
    ($cl:ident.$name:ident($($arg:expr),*)) => {{
        let call = $cl.api.$name;
        #[allow(unused_unsafe)]
        // SAFETY: tests pass live handles and valid pointers, or what OpenCL says it refuses.
        let result = unsafe { call($($arg),*) };
        result
    }};
}

/// Calls one whose last parameter is for the status.
macro_rules! make {
    ($cl:ident.$name:ident($($arg:expr),*)) => {
        anycl_driver::create(|status| call!($cl.$name($($arg,)* status)))
    };
}

/// Enqueues a command after a slice of events, and gives its own.
macro_rules! enqueue {
    ($cl:ident.$name:ident($($arg:expr),*) $(, after = $wait:expr)?) => {{
        let wait: Vec<EventId> = [$(&$wait[..],)? &[EventId::NULL][..0]].concat();
        let list = if wait.is_empty() { null() } else { wait.as_ptr() };
        let mut event = EventId::NULL;
        call!($cl.$name($($arg,)* wait.len() as u32, list, &raw mut event)).check().map(|()| event)
    }};
}

/// Links the static library that cargo built for these tests, unless that has been done.
pub fn library() -> PathBuf {
    let program = env::current_exe().unwrap();
    let files = fs::read_dir(program.with_file_name("")).unwrap().flatten();
    let is_archive = |name: &str| name.starts_with("libanycl_opencl-") && name.ends_with(".a");
    let archives = files.filter(|file| is_archive(&file.file_name().to_string_lossy()));
    let stamp = |file: &fs::DirEntry| {
        file.metadata()
            .map(|it| (it.mtime(), it.mtime_nsec()))
            .unwrap()
    };
    let archive = archives.max_by_key(stamp).expect("no static library");
    let map = fs::metadata("symbols.map").unwrap().mtime();
    let name = format!("drop-in-{}-{}-{map}", stamp(&archive).0, stamp(&archive).1);
    let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(name);
    let library = folder.join("libOpenCL.so.1");
    static LINKING: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let _alone = LINKING.lock();
    if !library.exists() {
        fs::create_dir_all(&folder).unwrap();
        let draft = folder.join(std::process::id().to_string());
        let linked = Command::new("./link")
            .arg(archive.path())
            .arg(&draft)
            .status();
        assert!(linked.unwrap().success());
        fs::rename(draft, &library).unwrap();
    }
    library
}

/// Every function of the drop-in, and its platforms.
pub fn drop_in() -> (Api, Result<Vec<PlatformId>, Status>) {
    // SAFETY: the library is ours, has OpenCL's functions, and is never unloaded.
    unsafe {
        let library = libloading::Library::new(library()).unwrap();
        let resolve =
            |name: &str, _| NonNull::new(*library.get::<*mut c_void>(name.as_bytes()).unwrap());
        let api = Api::with_version(Version::V3_1, resolve);
        let (mut platforms, mut count) = ([PlatformId::NULL; 8], 99);
        let status = (api.clGetPlatformIDs)(8, platforms.as_mut_ptr(), &raw mut count);
        assert_eq!(count == 0, status != Status::SUCCESS);
        (
            api,
            status
                .check()
                .map(|()| platforms[..count as usize].to_vec()),
        )
    }
}

/// Runs `scenario` on PoCL, and through the drop-in on each of `drivers`. All must note the same.
pub fn compare_on(drivers: &[Driver], scenario: impl Fn(&Cl)) {
    library();
    for driver in drivers {
        driver.run(|| {
            let (api, platforms) = drop_in();
            let ours = Cl {
                emulated: *driver == Driver::Mask,
                ..Cl::new(api, platforms.unwrap()[0])
            };
            let drivers = vec![Driver::Pocl.library().into()];
            let pocl = discover(&Settings {
                drivers,
                ..Settings::default()
            })
            .platforms
            .remove(0);
            let pocl = Cl::new(pocl.api, pocl.id);
            let [expected, found] = [pocl, ours].map(|cl| {
                scenario(&cl);
                cl.notes.take()
            });
            let pairs = expected
                .iter()
                .zip(&found)
                .filter(|(expected, found)| expected != found);
            let faults: String = pairs
                .map(|(a, b)| format!("PoCL:    {a}\ndrop-in: {b}\n"))
                .collect();
            assert!(faults.is_empty(), "\n{faults}");
            assert!(!found.is_empty() && found.len() == expected.len());
        });
    }
}

pub fn compare(scenario: impl Fn(&Cl)) {
    compare_on(&[Driver::Mask, Driver::Pocl], scenario);
}

/// Runs `body` through the drop-in on `driver`.
pub fn on(driver: Driver, body: impl FnOnce(&Cl)) {
    library();
    driver.run(|| {
        let (api, platforms) = drop_in();
        body(&Cl::new(api, platforms.unwrap()[0]));
    });
}

/// As [`on`], once for each of `drivers` and with more variables. It returns the children's
/// standard error, or nothing in a child.
pub fn on_each(
    drivers: &[Driver],
    variables: &[(&str, &str)],
    body: impl FnOnce(&Cl),
) -> Vec<String> {
    if is_child() {
        let (api, platforms) = drop_in();
        body(&Cl::new(api, platforms.unwrap()[0]));
        return Vec::new();
    }
    library();
    let run = |driver: &Driver| {
        let more = variables
            .iter()
            .map(|&(name, value)| (name.into(), value.into()));
        let output = rerun(driver.env().into_iter().chain(more));
        assert_passed(&output);
        String::from_utf8_lossy(&output.stderr).into_owned()
    };
    drivers.iter().map(run).collect()
}

pub struct Cl {
    pub api: Api,
    pub platform: PlatformId,
    pub device: DeviceId,
    pub context: ContextId,
    /// In order, with profiling.
    pub queue: QueueId,
    /// Whether this is the drop-in on the 1.1 test driver, in a comparison.
    pub emulated: bool,
    notes: RefCell<Vec<String>>,
}

impl Cl {
    pub fn new(api: Api, platform: PlatformId) -> Self {
        let (device, context, queue) = (DeviceId::NULL, ContextId::NULL, QueueId::NULL);
        let mut cl = Self {
            api,
            platform,
            device,
            context,
            queue,
            emulated: false,
            notes: RefCell::default(),
        };
        call!(cl.clGetDeviceIDs(
            platform,
            CL_DEVICE_TYPE_ALL,
            1,
            &raw mut cl.device,
            null_mut()
        ))
        .check()
        .unwrap();
        cl.context = cl.new_context();
        cl.queue = make!(cl.clCreateCommandQueue(cl.context, cl.device, CL_QUEUE_PROFILING_ENABLE))
            .unwrap();
        cl
    }

    /// Records something that must be the same on every library.
    pub fn note(&self, what: impl Debug, value: impl Debug) {
        self.notes.borrow_mut().push(format!("{what:?}: {value:?}"));
    }

    /// Checks a shim against the specification, where PoCL departs from that or can do more.
    #[track_caller]
    pub fn expect<T: PartialEq + Debug>(&self, found: impl FnOnce() -> T, expected: T) {
        if self.emulated {
            assert_eq!(found(), expected);
        }
    }

    pub fn about<H: Handle>(&self, id: H) -> Object<'_, H> {
        // SAFETY: tests ask only about live objects.
        unsafe { Object::new(&self.api, id) }
    }

    pub fn new_context(&self) -> ContextId {
        make!(self.clCreateContext(null(), 1, &self.device, None, null_mut())).unwrap()
    }

    pub fn buffer(&self, bytes: &[u8]) -> MemId {
        let host = bytes.as_ptr().cast_mut().cast();
        make!(self.clCreateBuffer(self.context, CL_MEM_COPY_HOST_PTR, bytes.len(), host)).unwrap()
    }

    pub fn read(&self, mem: MemId) -> Vec<u8> {
        let mut bytes = vec![0u8; self.about(mem).scalar(CL_MEM_SIZE).unwrap()];
        let (size, host) = (bytes.len(), bytes.as_mut_ptr().cast());
        enqueue!(self.clEnqueueReadBuffer(self.queue, mem, 1, 0, size, host)).unwrap();
        bytes
    }

    pub fn source(&self, text: &str) -> ProgramId {
        let text = CString::new(text).unwrap();
        make!(self.clCreateProgramWithSource(self.context, 1, &text.as_ptr(), null())).unwrap()
    }

    pub fn build(&self, program: ProgramId, options: &str) -> Result<ProgramId, Status> {
        let options = CString::new(options).unwrap();
        let status =
            call!(self.clBuildProgram(program, 0, null(), options.as_ptr(), None, null_mut()));
        status.check().map(|()| program)
    }

    #[track_caller]
    pub fn built(&self, text: &str, options: &str) -> ProgramId {
        let program = self.source(text);
        let built = self.build(program, options);
        built.unwrap_or_else(|status| panic!("{status}: {}", self.log(program)))
    }

    pub fn build_info(&self, program: ProgramId, name: u32) -> Result<Vec<u8>, Status> {
        info::list(|n, value, size| {
            call!(self.clGetProgramBuildInfo(program, self.device, name, n, value, size))
        })
    }

    pub fn log(&self, program: ProgramId) -> String {
        String::from_utf8(self.build_info(program, CL_PROGRAM_BUILD_LOG).unwrap()).unwrap()
    }

    pub fn kernel(&self, program: ProgramId, name: &str) -> Result<KernelId, Status> {
        let name = CString::new(name).unwrap();
        make!(self.clCreateKernel(program, name.as_ptr()))
    }

    pub fn set<T>(&self, kernel: KernelId, index: u32, value: T) -> Status {
        call!(self.clSetKernelArg(kernel, index, size_of::<T>(), (&raw const value).cast()))
    }

    pub fn launch(&self, kernel: KernelId) -> Result<EventId, Status> {
        enqueue!(self.clEnqueueNDRangeKernel(self.queue, kernel, 1, null(), &1, &1))
    }

    pub fn ints(&self, mem: MemId) -> Vec<i32> {
        let int = |bytes: &[u8]| i32::from_ne_bytes(bytes.try_into().unwrap());
        self.read(mem).chunks(4).map(int).collect()
    }

    /// What one work-item writes to the `count` ints of the kernel's first argument.
    pub fn run(&self, kernel: KernelId, count: usize) -> Vec<i32> {
        let out = self.buffer(&vec![0; 4 * count]);
        self.set(kernel, 0, out).check().unwrap();
        self.launch(kernel).unwrap();
        self.ints(out)
    }

    pub fn binary(&self, program: ProgramId) -> Vec<u8> {
        let mut bytes = vec![0u8; self.about(program).scalar(CL_PROGRAM_BINARY_SIZES).unwrap()];
        let mut list = bytes.as_mut_ptr();
        call!(self.clGetProgramInfo(
            program,
            CL_PROGRAM_BINARIES,
            size_of_val(&list),
            (&raw mut list).cast(),
            null_mut()
        ))
        .check()
        .unwrap();
        bytes
    }

    pub fn load(&self, binary: &[u8]) -> Result<ProgramId, Status> {
        make!(self.clCreateProgramWithBinary(
            self.context,
            1,
            &self.device,
            &binary.len(),
            &binary.as_ptr(),
            null_mut()
        ))
    }
}

/// A descriptor of a 2-D image if the depth is 1, and otherwise of a 3-D one.
pub fn shape([width, height, depth]: [usize; 3]) -> ImageDesc {
    ImageDesc {
        image_type: if depth == 1 {
            CL_MEM_OBJECT_IMAGE2D
        } else {
            CL_MEM_OBJECT_IMAGE3D
        },
        image_width: width,
        image_height: height,
        image_depth: depth,
        image_array_size: 0,
        image_row_pitch: 0,
        image_slice_pitch: 0,
        num_mip_levels: 0,
        num_samples: 0,
        buffer: null_mut(),
    }
}

pub fn format(order: u32, kind: u32) -> ImageFormat {
    ImageFormat {
        image_channel_order: order,
        image_channel_data_type: kind,
    }
}

/// Adds `STEP` as the next decimal digit of the `AtomicU32` that `data` points to.
pub unsafe extern "system" fn digit<H, const STEP: u32>(_: H, data: *mut c_void) {
    use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
    // SAFETY: tests pass one that outlives the callback.
    let digits = unsafe { &*data.cast::<AtomicU32>() };
    digits.store(10 * digits.load(SeqCst) + STEP, SeqCst);
}
