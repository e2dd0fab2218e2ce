//! The CUDA driver, opened at run time.
//!
//! `cust` expects to be linked against `libcuda`, and then a program cannot start without it. Instead,
//! each driver function in use is defined here, and forwards to the library if there is one. Using
//! another part of `cust` gives a link error until its functions join the list.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::sync::{LazyLock, OnceLock};

use libloading::Library;

const LIBRARY_NAME: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };

static LIBRARY: LazyLock<Option<Library>> = LazyLock::new(|| {
    // SAFETY: the driver's initialisers have no conditions.
    unsafe { Library::new(LIBRARY_NAME) }.ok()
});

type Code = c_uint;
const NO_DEVICE: Code = 100;
const NOT_FOUND: Code = 500;
const UNKNOWN: Code = 999;

thread_local! {
    /// The driver's own code for the latest failure on this thread.
    static LAST_FAILURE: Cell<Code> = const { Cell::new(UNKNOWN) };
}

/// Keeps a failure's code for [`last_failure`], and returns one that `cust` knows. It reads codes as a
/// Rust enum from 2022, so a newer one would be undefined behaviour.
fn record(code: Code) -> Code {
    if code != 0 {
        LAST_FAILURE.set(code);
    }
    match code {
        0..=8 | 100 | 101 | 200..=202 | 205..=219 | 300..=304 | 400 | 500 | 600 => code,
        700..=705 | 708..=719 | 800 | 801 => code,
        _ => UNKNOWN,
    }
}

/// Why the latest driver call on this thread failed, in words.
pub fn last_failure() -> String {
    if LIBRARY.is_none() {
        return format!("no NVIDIA driver is installed: {LIBRARY_NAME} cannot be loaded");
    }
    let code = LAST_FAILURE.get();
    let mut text = std::ptr::null();
    // SAFETY: on success the driver points `text` at a string that it never frees.
    let words = unsafe {
        match cuGetErrorString(code, &raw mut text) {
            0 => CStr::from_ptr(text).to_string_lossy(),
            _ => "the driver failed".into(),
        }
    };
    format!("{words} (CUDA error {code})")
}

macro_rules! forward {
    ($(fn $name:ident($($arg:ident: $type:ty),*);)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($arg: $type),*) -> Code {
            type Function = unsafe extern "C" fn($($type),*) -> Code;
            static FUNCTION: OnceLock<Result<Function, Code>> = OnceLock::new();
            let function = FUNCTION.get_or_init(|| {
                let library = LIBRARY.as_ref().ok_or(NO_DEVICE)?;
                // SAFETY: the signature is that of `cuda.h`, and the library is never closed.
                let symbol = unsafe { library.get::<Function>(stringify!($name)) };
                symbol.map(|symbol| *symbol).map_err(|_| NOT_FOUND)
            });
            // SAFETY: the caller meets the driver function's own conditions.
            record(function.map_or_else(|code| code, |function| unsafe { function($($arg),*) }))
        }
    )*};
}

/// A context, module, function, stream or event.
type Handle = *mut c_void;
/// An address in device memory.
type Address = u64;

forward! {
    fn cuInit(flags: c_uint);
    fn cuDriverGetVersion(version: *mut c_int);
    fn cuGetErrorString(code: Code, text: *mut *const c_char);

    fn cuDeviceGetCount(count: *mut c_int);
    fn cuDeviceGet(device: *mut c_int, ordinal: c_int);
    fn cuDeviceGetName(name: *mut c_char, len: c_int, device: c_int);
    fn cuDeviceGetAttribute(value: *mut c_int, attribute: c_uint, device: c_int);
    fn cuDeviceTotalMem_v2(bytes: *mut usize, device: c_int);
    fn cuDevicePrimaryCtxRetain(context: *mut Handle, device: c_int);
    fn cuDevicePrimaryCtxRelease_v2(device: c_int);
    fn cuCtxSetCurrent(context: Handle);
    fn cuCtxSynchronize();

    fn cuModuleLoadDataEx(
        module: *mut Handle, image: *const c_void, options: c_uint, keys: *mut c_uint,
        values: *mut *mut c_void
    );
    fn cuModuleGetFunction(function: *mut Handle, module: Handle, name: *const c_char);
    fn cuModuleUnload(module: Handle);
    fn cuFuncSetAttribute(function: Handle, attribute: c_uint, value: c_int);
    fn cuLaunchKernel(
        function: Handle, grid_x: c_uint, grid_y: c_uint, grid_z: c_uint, block_x: c_uint,
        block_y: c_uint, block_z: c_uint, shared_bytes: c_uint, stream: Handle,
        arguments: *mut *mut c_void, extra: *mut *mut c_void
    );
    fn cuLaunchCooperativeKernel(
        function: Handle, grid_x: c_uint, grid_y: c_uint, grid_z: c_uint, block_x: c_uint,
        block_y: c_uint, block_z: c_uint, shared_bytes: c_uint, stream: Handle,
        arguments: *mut *mut c_void
    );
    fn cuOccupancyMaxActiveBlocksPerMultiprocessor(
        blocks: *mut c_int, function: Handle, threads: c_int, shared_bytes: usize
    );

    fn cuMemGetInfo_v2(free: *mut usize, total: *mut usize);
    fn cuMemAlloc_v2(address: *mut Address, bytes: usize);
    fn cuMemFree_v2(address: Address);
    fn cuMemAllocHost_v2(address: *mut *mut c_void, bytes: usize);
    fn cuMemFreeHost(address: *mut c_void);
    fn cuMemcpyHtoDAsync_v2(to: Address, from: *const c_void, bytes: usize, stream: Handle);
    fn cuMemcpyDtoHAsync_v2(to: *mut c_void, from: Address, bytes: usize, stream: Handle);

    fn cuStreamCreateWithPriority(stream: *mut Handle, flags: c_uint, priority: c_int);
    fn cuStreamSynchronize(stream: Handle);
    fn cuStreamDestroy_v2(stream: Handle);
    fn cuEventCreate(event: *mut Handle, flags: c_uint);
    fn cuEventRecord(event: Handle, stream: Handle);
    fn cuEventElapsedTime(milliseconds: *mut f32, start: Handle, end: Handle);
    fn cuEventDestroy_v2(event: Handle);
}

#[test]
fn a_code_that_cust_lacks_is_hidden_from_it_and_kept_for_the_message() {
    const DEVICE_UNAVAILABLE: Code = 46;
    assert_eq!(record(DEVICE_UNAVAILABLE), UNKNOWN);
    assert_eq!(record(0), 0);
    assert_eq!(LAST_FAILURE.get(), DEVICE_UNAVAILABLE);
    assert_eq!(record(2), 2);
}
