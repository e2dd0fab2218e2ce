//! A CUDA driver that computes nothing, and fails as `MOCK_FAULT` says. Its test builds it.
#![allow(non_snake_case)]

use std::ffi::c_char;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

static HAS_LAUNCHED: AtomicBool = AtomicBool::new(false);

fn has(fault: &str) -> bool {
    std::env::var("MOCK_FAULT").is_ok_and(|it| it == fault)
}

fn code_if(fault: &str, code: u32) -> u32 {
    if has(fault) { code } else { 0 }
}

fn give<T>(place: &mut T, value: T) -> u32 {
    *place = value;
    0
}

/// Each takes only the leading arguments that it uses, which C's convention allows.
macro_rules! export {
    ($($name:ident($($argument:tt: $type:ty),*) => $code:expr;)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name($($argument: $type),*) -> u32 {
            $code
        }
    )*};
}

export! {
    cuInit() => code_if("no card", 100);
    cuDriverGetVersion(version: &mut i32) => give(version, if has("old driver") { 11_020 } else { 12_000 });
    cuGetErrorString(_: u32, text: &mut *const c_char) => give(text, c"the mock failed".as_ptr());
    cuDeviceGetCount(count: &mut i32) => give(count, 1);
    cuDeviceGet(device: &mut i32) => give(device, 0);
    cuDeviceGetName(name: &mut [u8; 5]) => give(name, *b"Mock\0");
    cuDeviceGetAttribute(value: &mut i32, which: u32) => give(value, attribute(which));
    cuDeviceTotalMem_v2(bytes: &mut usize) => give(bytes, 15 << 30);
    cuDevicePrimaryCtxRetain(context: &mut usize) => give(context, 1);
    cuCtxSetCurrent() => 0;
    cuCtxSynchronize() => 0;
    cuMemFree_v2() => 0;
    cuMemFreeHost() => 0;
    cuStreamDestroy_v2() => 0;
    cuModuleLoadDataEx(module: &mut usize) => if has("new ptx") { 222 } else { give(module, 1) };
    cuModuleGetFunction(function: &mut usize) => give(function, 1);
    cuFuncSetAttribute() => 0;
    cuMemGetInfo_v2(free: &mut usize) => give(free, if has("full") || has("brimful") { 0 } else { 15 << 30 });
    cuMemAlloc_v2(address: &mut u64) => give(address, 1 << 20) + code_if("full", 2);
    cuMemAllocHost_v2(address: &mut *mut u8, bytes: usize) => give(address, vec![0; bytes].leak().as_mut_ptr());
    cuMemcpyHtoDAsync_v2() => 0;
    cuMemcpyDtoHAsync_v2() => 0;
    cuStreamCreateWithPriority(stream: &mut usize) => give(stream, 1) + code_if("brimful", 400);
    cuStreamSynchronize() => if HAS_LAUNCHED.load(Relaxed) { code_if("kernel", 719) } else { 0 };
    cuLaunchKernel() => {
        HAS_LAUNCHED.store(true, Relaxed);
        code_if("launch", 701)
    };
}

fn attribute(which: u32) -> i32 {
    const KILOHERTZ: u32 = 13;
    const MULTIPROCESSORS: u32 = 16;
    const MAJOR: u32 = 75;
    const MINOR: u32 = 76;
    match which {
        KILOHERTZ => 1_500_000,
        MULTIPROCESSORS => 40,
        MAJOR if has("old card") => 6,
        MAJOR => 7,
        MINOR => 5,
        _ => 32,
    }
}
