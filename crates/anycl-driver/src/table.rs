//! The one table of OpenCL's functions.

/// Calls the macro `$generate` with a row for each function of OpenCL 3.1, and for each extension
/// function that loaders export or that a shim needs. Its types are in [`types`](crate::types).
///
/// A row holds, in order:
///
/// - the function's slot in an ICD's dispatch table, or the extension that provides it;
/// - the version that added it, which is also its symbol version;
/// - what happens on a driver that lacks it, as a [`Fallback`](crate::Fallback);
/// - its signature, where `; status` stands for a last parameter `status: *mut Status`;
/// - `global`, if its first parameter is no handle.
#[macro_export]
macro_rules! opencl_functions { ($generate:ident) => { $generate! {
    0 V1_0 Fails clGetPlatformIDs(capacity: u32, platforms: *mut PlatformId,
        count: *mut u32) -> Status, global;
    1 V1_0 Needed clGetPlatformInfo(platform: PlatformId, name: u32, size: usize,
        value: *mut c_void, size_out: *mut usize) -> Status;
    2 V1_0 Needed clGetDeviceIDs(platform: PlatformId, kind: u64, capacity: u32,
        devices: *mut DeviceId, count: *mut u32) -> Status;
    3 V1_0 Needed clGetDeviceInfo(device: DeviceId, name: u32, size: usize, value: *mut c_void,
        size_out: *mut usize) -> Status;
    4 V1_0 Needed clCreateContext(properties: *const isize, count: u32, devices: *const DeviceId,
        callback: Option<ContextCallback>, user_data: *mut c_void; status) -> ContextId, global;
    5 V1_0 Fails clCreateContextFromType(properties: *const isize, kind: u64,
        callback: Option<ContextCallback>, user_data: *mut c_void; status) -> ContextId, global;
    6 V1_0 Fails clRetainContext(context: ContextId) -> Status;
    7 V1_0 Needed clReleaseContext(context: ContextId) -> Status;
    8 V1_0 Fails clGetContextInfo(context: ContextId, name: u32, size: usize, value: *mut c_void,
        size_out: *mut usize) -> Status;
    9 V1_0 Needed clCreateCommandQueue(context: ContextId, device: DeviceId,
        properties: u64; status) -> QueueId;
    10 V1_0 Fails clRetainCommandQueue(queue: QueueId) -> Status;
    11 V1_0 Needed clReleaseCommandQueue(queue: QueueId) -> Status;
    12 V1_0 Fails clGetCommandQueueInfo(queue: QueueId, name: u32, size: usize, value: *mut c_void,
        size_out: *mut usize) -> Status;
    13 V1_0 Fails clSetCommandQueueProperty(queue: QueueId, properties: u64, enable: u32,
        old: *mut u64) -> Status;
    14 V1_0 Needed clCreateBuffer(context: ContextId, flags: u64, size: usize,
        host: *mut c_void; status) -> MemId;
    15 V1_0 Fails clCreateImage2D(context: ContextId, flags: u64, format: *const ImageFormat,
        width: usize, height: usize, row_pitch: usize, host: *mut c_void; status) -> MemId;
    16 V1_0 Fails clCreateImage3D(context: ContextId, flags: u64, format: *const ImageFormat,
        width: usize, height: usize, depth: usize, row_pitch: usize, slice_pitch: usize,
        host: *mut c_void; status) -> MemId;
    17 V1_0 Fails clRetainMemObject(mem: MemId) -> Status;
    18 V1_0 Needed clReleaseMemObject(mem: MemId) -> Status;
    19 V1_0 Fails clGetSupportedImageFormats(context: ContextId, flags: u64, kind: u32,
        capacity: u32, formats: *mut ImageFormat, count: *mut u32) -> Status;
    20 V1_0 Fails clGetMemObjectInfo(mem: MemId, name: u32, size: usize, value: *mut c_void,
        size_out: *mut usize) -> Status;
    21 V1_0 Fails clGetImageInfo(image: MemId, name: u32, size: usize, value: *mut c_void,
        size_out: *mut usize) -> Status;
    22 V1_0 Fails clCreateSampler(context: ContextId, normalized: u32, addressing: u32,
        filter: u32; status) -> SamplerId;
    23 V1_0 Fails clRetainSampler(sampler: SamplerId) -> Status;
    24 V1_0 Fails clReleaseSampler(sampler: SamplerId) -> Status;
    25 V1_0 Fails clGetSamplerInfo(sampler: SamplerId, name: u32, size: usize, value: *mut c_void,
        size_out: *mut usize) -> Status;
    26 V1_0 Needed clCreateProgramWithSource(context: ContextId, count: u32,
        strings: *const *const c_char, lengths: *const usize; status) -> ProgramId;
    27 V1_0 Needed clCreateProgramWithBinary(context: ContextId, count: u32,
        devices: *const DeviceId, lengths: *const usize, binaries: *const *const u8,
        binary_status: *mut Status; status) -> ProgramId;
    28 V1_0 Fails clRetainProgram(program: ProgramId) -> Status;
    29 V1_0 Needed clReleaseProgram(program: ProgramId) -> Status;
    30 V1_0 Needed clBuildProgram(program: ProgramId, count: u32, devices: *const DeviceId,
        options: *const c_char, callback: Callback<ProgramId>, user_data: *mut c_void) -> Status;
    31 V1_0 Fails clUnloadCompiler() -> Status, global;
    32 V1_0 Needed clGetProgramInfo(program: ProgramId, name: u32, size: usize, value: *mut c_void,
        size_out: *mut usize) -> Status;
    33 V1_0 Needed clGetProgramBuildInfo(program: ProgramId, device: DeviceId, name: u32,
        size: usize, value: *mut c_void, size_out: *mut usize) -> Status;
    34 V1_0 Needed clCreateKernel(program: ProgramId, name: *const c_char; status) -> KernelId;
    35 V1_0 Fails clCreateKernelsInProgram(program: ProgramId, capacity: u32,
        kernels: *mut KernelId, count: *mut u32) -> Status;
    36 V1_0 Fails clRetainKernel(kernel: KernelId) -> Status;
    37 V1_0 Needed clReleaseKernel(kernel: KernelId) -> Status;
    38 V1_0 Needed clSetKernelArg(kernel: KernelId, index: u32, size: usize,
        value: *const c_void) -> Status;
    39 V1_0 Needed clGetKernelInfo(kernel: KernelId, name: u32, size: usize, value: *mut c_void,
        size_out: *mut usize) -> Status;
    40 V1_0 Needed clGetKernelWorkGroupInfo(kernel: KernelId, device: DeviceId, name: u32,
        size: usize, value: *mut c_void, size_out: *mut usize) -> Status;
    41 V1_0 Needed clWaitForEvents(count: u32, events: *const EventId) -> Status, global;
    42 V1_0 Fails clGetEventInfo(event: EventId, name: u32, size: usize, value: *mut c_void,
        size_out: *mut usize) -> Status;
    43 V1_0 Fails clRetainEvent(event: EventId) -> Status;
    44 V1_0 Needed clReleaseEvent(event: EventId) -> Status;
    45 V1_0 Needed clGetEventProfilingInfo(event: EventId, name: u32, size: usize,
        value: *mut c_void, size_out: *mut usize) -> Status;
    46 V1_0 Needed clFlush(queue: QueueId) -> Status;
    47 V1_0 Needed clFinish(queue: QueueId) -> Status;
    48 V1_0 Needed clEnqueueReadBuffer(queue: QueueId, mem: MemId, blocking: u32, offset: usize,
        size: usize, host: *mut c_void, wait_count: u32, wait_list: *const EventId,
        event: *mut EventId) -> Status;
    49 V1_0 Needed clEnqueueWriteBuffer(queue: QueueId, mem: MemId, blocking: u32, offset: usize,
        size: usize, host: *const c_void, wait_count: u32, wait_list: *const EventId,
        event: *mut EventId) -> Status;
    50 V1_0 Fails clEnqueueCopyBuffer(queue: QueueId, from: MemId, to: MemId, from_offset: usize,
        to_offset: usize, size: usize, wait_count: u32, wait_list: *const EventId,
        event: *mut EventId) -> Status;
    51 V1_0 Fails clEnqueueReadImage(queue: QueueId, image: MemId, blocking: u32,
        origin: *const usize, region: *const usize, row_pitch: usize, slice_pitch: usize,
        host: *mut c_void, wait_count: u32, wait_list: *const EventId,
        event: *mut EventId) -> Status;
    52 V1_0 Fails clEnqueueWriteImage(queue: QueueId, image: MemId, blocking: u32,
        origin: *const usize, region: *const usize, row_pitch: usize, slice_pitch: usize,
        host: *const c_void, wait_count: u32, wait_list: *const EventId,
        event: *mut EventId) -> Status;
    53 V1_0 Fails clEnqueueCopyImage(queue: QueueId, from: MemId, to: MemId,
        from_origin: *const usize, to_origin: *const usize, region: *const usize, wait_count: u32,
        wait_list: *const EventId, event: *mut EventId) -> Status;
    54 V1_0 Fails clEnqueueCopyImageToBuffer(queue: QueueId, from: MemId, to: MemId,
        origin: *const usize, region: *const usize, offset: usize, wait_count: u32,
        wait_list: *const EventId, event: *mut EventId) -> Status;
    55 V1_0 Fails clEnqueueCopyBufferToImage(queue: QueueId, from: MemId, to: MemId, offset: usize,
        origin: *const usize, region: *const usize, wait_count: u32, wait_list: *const EventId,
        event: *mut EventId) -> Status;
    56 V1_0 Needed clEnqueueMapBuffer(queue: QueueId, mem: MemId, blocking: u32, flags: u64,
        offset: usize, size: usize, wait_count: u32, wait_list: *const EventId,
        event: *mut EventId; status) -> *mut c_void;
    57 V1_0 Fails clEnqueueMapImage(queue: QueueId, image: MemId, blocking: u32, flags: u64,
        origin: *const usize, region: *const usize, row_pitch: *mut usize, slice_pitch: *mut usize,
        wait_count: u32, wait_list: *const EventId, event: *mut EventId; status) -> *mut c_void;
    58 V1_0 Needed clEnqueueUnmapMemObject(queue: QueueId, mem: MemId, host: *mut c_void,
        wait_count: u32, wait_list: *const EventId, event: *mut EventId) -> Status;
    59 V1_0 Needed clEnqueueNDRangeKernel(queue: QueueId, kernel: KernelId, dimensions: u32,
        offset: *const usize, global: *const usize, local: *const usize, wait_count: u32,
        wait_list: *const EventId, event: *mut EventId) -> Status;
    60 V1_0 Fails clEnqueueTask(queue: QueueId, kernel: KernelId, wait_count: u32,
        wait_list: *const EventId, event: *mut EventId) -> Status;
    61 V1_0 Fails clEnqueueNativeKernel(queue: QueueId, function: NativeKernel, args: *mut c_void,
        size: usize, count: u32, mems: *const MemId, places: *const *const c_void, wait_count: u32,
        wait_list: *const EventId, event: *mut EventId) -> Status;
    62 V1_0 Fails clEnqueueMarker(queue: QueueId, event: *mut EventId) -> Status;
    63 V1_0 Fails clEnqueueWaitForEvents(queue: QueueId, count: u32,
        events: *const EventId) -> Status;
    64 V1_0 Fails clEnqueueBarrier(queue: QueueId) -> Status;
    65 V1_0 Fails clGetExtensionFunctionAddress(name: *const c_char) -> *mut c_void, global;
    66 V1_0 Fails clCreateFromGLBuffer(context: ContextId, flags: u64,
        buffer: u32; status) -> MemId;
    67 V1_0 Fails clCreateFromGLTexture2D(context: ContextId, flags: u64, target: u32, level: i32,
        texture: u32; status) -> MemId;
    68 V1_0 Fails clCreateFromGLTexture3D(context: ContextId, flags: u64, target: u32, level: i32,
        texture: u32; status) -> MemId;
    69 V1_0 Fails clCreateFromGLRenderbuffer(context: ContextId, flags: u64,
        buffer: u32; status) -> MemId;
    70 V1_0 Fails clGetGLObjectInfo(mem: MemId, kind: *mut u32, name: *mut u32) -> Status;
    71 V1_0 Fails clGetGLTextureInfo(mem: MemId, name: u32, size: usize, value: *mut c_void,
        size_out: *mut usize) -> Status;
    72 V1_0 Fails clEnqueueAcquireGLObjects(queue: QueueId, count: u32, mems: *const MemId,
        wait_count: u32, wait_list: *const EventId, event: *mut EventId) -> Status;
    73 V1_0 Fails clEnqueueReleaseGLObjects(queue: QueueId, count: u32, mems: *const MemId,
        wait_count: u32, wait_list: *const EventId, event: *mut EventId) -> Status;

    81 V1_1 Fails clSetEventCallback(event: EventId, state: i32, callback: EventCallback,
        user_data: *mut c_void) -> Status;
    82 V1_1 Fails clCreateSubBuffer(mem: MemId, flags: u64, kind: u32,
        region: *const c_void; status) -> MemId;
    83 V1_1 Fails clSetMemObjectDestructorCallback(mem: MemId, callback: Callback<MemId>,
        user_data: *mut c_void) -> Status;
    84 V1_1 Fails clCreateUserEvent(context: ContextId; status) -> EventId;
    85 V1_1 Fails clSetUserEventStatus(event: EventId, state: i32) -> Status;
    86 V1_1 Fails clEnqueueReadBufferRect(queue: QueueId, mem: MemId, blocking: u32,
        origin: *const usize, host_origin: *const usize, region: *const usize, row_pitch: usize,
        slice_pitch: usize, host_row_pitch: usize, host_slice_pitch: usize, host: *mut c_void,
        wait_count: u32, wait_list: *const EventId, event: *mut EventId) -> Status;
    87 V1_1 Fails clEnqueueWriteBufferRect(queue: QueueId, mem: MemId, blocking: u32,
        origin: *const usize, host_origin: *const usize, region: *const usize, row_pitch: usize,
        slice_pitch: usize, host_row_pitch: usize, host_slice_pitch: usize, host: *const c_void,
        wait_count: u32, wait_list: *const EventId, event: *mut EventId) -> Status;
    88 V1_1 Fails clEnqueueCopyBufferRect(queue: QueueId, from: MemId, to: MemId,
        from_origin: *const usize, to_origin: *const usize, region: *const usize,
        from_row_pitch: usize, from_slice_pitch: usize, to_row_pitch: usize, to_slice_pitch: usize,
        wait_count: u32, wait_list: *const EventId, event: *mut EventId) -> Status;

    93 V1_2 Via(clCreateSubDevicesEXT) clCreateSubDevices(device: DeviceId,
        properties: *const isize, capacity: u32, devices: *mut DeviceId, count: *mut u32) -> Status;
    94 V1_2 Shim clRetainDevice(device: DeviceId) -> Status;
    95 V1_2 Shim clReleaseDevice(device: DeviceId) -> Status;
    96 V1_2 Shim clCreateImage(context: ContextId, flags: u64, format: *const ImageFormat,
        shape: *const ImageDesc, host: *mut c_void; status) -> MemId;
    97 V1_2 Fails clCreateProgramWithBuiltInKernels(context: ContextId, count: u32,
        devices: *const DeviceId, names: *const c_char; status) -> ProgramId;
    98 V1_2 Shim clCompileProgram(program: ProgramId, count: u32, devices: *const DeviceId,
        options: *const c_char, header_count: u32, headers: *const ProgramId,
        header_names: *const *const c_char, callback: Callback<ProgramId>,
        user_data: *mut c_void) -> Status;
    99 V1_2 Shim clLinkProgram(context: ContextId, count: u32, devices: *const DeviceId,
        options: *const c_char, input_count: u32, inputs: *const ProgramId,
        callback: Callback<ProgramId>, user_data: *mut c_void; status) -> ProgramId;
    100 V1_2 Shim clUnloadPlatformCompiler(platform: PlatformId) -> Status;
    101 V1_2 Shim clGetKernelArgInfo(kernel: KernelId, index: u32, name: u32, size: usize,
        value: *mut c_void, size_out: *mut usize) -> Status;
    102 V1_2 Shim clEnqueueFillBuffer(queue: QueueId, mem: MemId, pattern: *const c_void,
        pattern_size: usize, offset: usize, size: usize, wait_count: u32, wait_list: *const EventId,
        event: *mut EventId) -> Status;
    103 V1_2 Shim clEnqueueFillImage(queue: QueueId, image: MemId, color: *const c_void,
        origin: *const usize, region: *const usize, wait_count: u32, wait_list: *const EventId,
        event: *mut EventId) -> Status;
    104 V1_2 Shim clEnqueueMigrateMemObjects(queue: QueueId, count: u32, mems: *const MemId,
        flags: u64, wait_count: u32, wait_list: *const EventId, event: *mut EventId) -> Status;
    105 V1_2 Shim clEnqueueMarkerWithWaitList(queue: QueueId, wait_count: u32,
        wait_list: *const EventId, event: *mut EventId) -> Status;
    106 V1_2 Shim clEnqueueBarrierWithWaitList(queue: QueueId, wait_count: u32,
        wait_list: *const EventId, event: *mut EventId) -> Status;
    107 V1_2 Shim clGetExtensionFunctionAddressForPlatform(platform: PlatformId,
        name: *const c_char) -> *mut c_void;
    108 V1_2 Via(clCreateFromGLTexture2D) clCreateFromGLTexture(context: ContextId, flags: u64,
        target: u32, level: i32, texture: u32; status) -> MemId;

    123 V2_0 Shim clCreateCommandQueueWithProperties(context: ContextId, device: DeviceId,
        properties: *const u64; status) -> QueueId;
    124 V2_0 Fails clCreatePipe(context: ContextId, flags: u64, packet_size: u32, packets: u32,
        properties: *const isize; status) -> MemId;
    125 V2_0 Fails clGetPipeInfo(pipe: MemId, name: u32, size: usize, value: *mut c_void,
        size_out: *mut usize) -> Status;
    126 V2_0 Fails clSVMAlloc(context: ContextId, flags: u64, size: usize,
        alignment: u32) -> *mut c_void;
    127 V2_0 Fails clSVMFree(context: ContextId, pointer: *mut c_void) -> ();
    128 V2_0 Fails clEnqueueSVMFree(queue: QueueId, count: u32, pointers: *mut *mut c_void,
        callback: FreeCallback, user_data: *mut c_void, wait_count: u32, wait_list: *const EventId,
        event: *mut EventId) -> Status;
    129 V2_0 Fails clEnqueueSVMMemcpy(queue: QueueId, blocking: u32, to: *mut c_void,
        from: *const c_void, size: usize, wait_count: u32, wait_list: *const EventId,
        event: *mut EventId) -> Status;
    130 V2_0 Fails clEnqueueSVMMemFill(queue: QueueId, pointer: *mut c_void, pattern: *const c_void,
        pattern_size: usize, size: usize, wait_count: u32, wait_list: *const EventId,
        event: *mut EventId) -> Status;
    131 V2_0 Fails clEnqueueSVMMap(queue: QueueId, blocking: u32, flags: u64, pointer: *mut c_void,
        size: usize, wait_count: u32, wait_list: *const EventId, event: *mut EventId) -> Status;
    132 V2_0 Fails clEnqueueSVMUnmap(queue: QueueId, pointer: *mut c_void, wait_count: u32,
        wait_list: *const EventId, event: *mut EventId) -> Status;
    133 V2_0 Shim clCreateSamplerWithProperties(context: ContextId,
        properties: *const u64; status) -> SamplerId;
    134 V2_0 Fails clSetKernelArgSVMPointer(kernel: KernelId, index: u32,
        pointer: *const c_void) -> Status;
    135 V2_0 Fails clSetKernelExecInfo(kernel: KernelId, name: u32, size: usize,
        value: *const c_void) -> Status;

    137 V2_1 Shim clCloneKernel(kernel: KernelId; status) -> KernelId;
    138 V2_1 Via(clCreateProgramWithILKHR) clCreateProgramWithIL(context: ContextId,
        il: *const c_void, size: usize; status) -> ProgramId;
    139 V2_1 Fails clEnqueueSVMMigrateMem(queue: QueueId, count: u32,
        pointers: *const *const c_void, sizes: *const usize, flags: u64, wait_count: u32,
        wait_list: *const EventId, event: *mut EventId) -> Status;
    140 V2_1 Fails clGetDeviceAndHostTimer(device: DeviceId, device_time: *mut u64,
        host_time: *mut u64) -> Status;
    141 V2_1 Fails clGetHostTimer(device: DeviceId, host_time: *mut u64) -> Status;
    142 V2_1 Via(clGetKernelSubGroupInfoKHR) clGetKernelSubGroupInfo(kernel: KernelId,
        device: DeviceId, name: u32, input_size: usize, input: *const c_void, size: usize,
        value: *mut c_void, size_out: *mut usize) -> Status;
    143 V2_1 Fails clSetDefaultDeviceCommandQueue(context: ContextId, device: DeviceId,
        queue: QueueId) -> Status;

    144 V2_2 Shim clSetProgramReleaseCallback(program: ProgramId, callback: Callback<ProgramId>,
        user_data: *mut c_void) -> Status;
    145 V2_2 Fails clSetProgramSpecializationConstant(program: ProgramId, id: u32, size: usize,
        value: *const c_void) -> Status;

    146 V3_0 Shim clCreateBufferWithProperties(context: ContextId, properties: *const u64,
        flags: u64, size: usize, host: *mut c_void; status) -> MemId;
    147 V3_0 Shim clCreateImageWithProperties(context: ContextId, properties: *const u64,
        flags: u64, format: *const ImageFormat, shape: *const ImageDesc,
        host: *mut c_void; status) -> MemId;
    148 V3_0 Shim clSetContextDestructorCallback(context: ContextId, callback: Callback<ContextId>,
        user_data: *mut c_void) -> Status;

    149 V3_1 Shim clGetKernelSuggestedLocalWorkSize(queue: QueueId, kernel: KernelId,
        dimensions: u32, offset: *const usize, global: *const usize, local: *mut usize) -> Status;

    "cl_khr_gl_sharing" V1_0 Fails clGetGLContextInfoKHR(properties: *const isize, name: u32,
        size: usize, value: *mut c_void, size_out: *mut usize) -> Status, global;
    "cl_khr_gl_event" V1_1 Fails clCreateEventFromGLsyncKHR(context: ContextId,
        sync: *mut c_void; status) -> EventId;
    "cl_khr_egl_image" V1_0 Fails clCreateFromEGLImageKHR(context: ContextId, display: *mut c_void,
        image: *mut c_void, flags: u64, properties: *const isize; status) -> MemId;
    "cl_khr_egl_image" V1_0 Fails clEnqueueAcquireEGLObjectsKHR(queue: QueueId, count: u32,
        mems: *const MemId, wait_count: u32, wait_list: *const EventId,
        event: *mut EventId) -> Status;
    "cl_khr_egl_image" V1_0 Fails clEnqueueReleaseEGLObjectsKHR(queue: QueueId, count: u32,
        mems: *const MemId, wait_count: u32, wait_list: *const EventId,
        event: *mut EventId) -> Status;
    "cl_khr_egl_event" V1_0 Fails clCreateEventFromEGLSyncKHR(context: ContextId, sync: *mut c_void,
        display: *mut c_void; status) -> EventId;
    "cl_ext_device_fission" V1_1 Fails clCreateSubDevicesEXT(device: DeviceId,
        properties: *const u64, capacity: u32, devices: *mut DeviceId, count: *mut u32) -> Status;
    "cl_ext_device_fission" V1_1 Fails clRetainDeviceEXT(device: DeviceId) -> Status;
    "cl_ext_device_fission" V1_1 Fails clReleaseDeviceEXT(device: DeviceId) -> Status;
    "cl_khr_subgroups" V2_0 Fails clGetKernelSubGroupInfoKHR(kernel: KernelId, device: DeviceId,
        name: u32, input_size: usize, input: *const c_void, size: usize, value: *mut c_void,
        size_out: *mut usize) -> Status;
    "cl_khr_il_program" V1_2 Fails clCreateProgramWithILKHR(context: ContextId, il: *const c_void,
        size: usize; status) -> ProgramId;
    "cl_khr_suggested_local_work_size" V1_0 Fails clGetKernelSuggestedLocalWorkSizeKHR(
        queue: QueueId, kernel: KernelId, dimensions: u32, offset: *const usize,
        global: *const usize, local: *mut usize) -> Status;
}}}
