//! Declaring a kernel.

/// A kernel that takes the tuple `Args`. Launching it with other arguments does not compile:
///
/// ```compile_fail,E0308
/// use ferrowarp_kernels::summary::{Summary, merge_summaries};
/// let parts: *const Summary = std::ptr::null();
/// (merge_summaries.addresses)(&(parts, 1.0_f32, parts.cast_mut()));
/// ```
///
/// With the declared types it does:
///
/// ```
/// use ferrowarp_kernels::summary::{Summary, merge_summaries};
/// let parts: *const Summary = std::ptr::null();
/// (merge_summaries.addresses)(&(parts, 1_usize, parts.cast_mut()));
/// ```
#[cfg(not(target_arch = "nvptx64"))]
pub struct Kernel<Args> {
    /// The name of its PTX entry.
    pub name: &'static str,
    /// The entry of [`MODULES`](crate::MODULES) that holds it.
    pub module: &'static str,
    /// Threads in each block: a whole number of warps. Over 256, the kernel needs a limit on its registers.
    pub threads: u32,
    /// Shared memory that each block needs. Over 48 KiB, only some cards have it.
    pub shared_bytes: u32,
    /// The address of each argument, as the driver wants them.
    pub addresses: fn(&Args) -> Vec<*mut core::ffi::c_void>,
    /// What one thread runs. Only the emulator calls it.
    #[cfg(feature = "emulator")]
    pub body: unsafe fn(Args),
}

/// Declares a kernel: a PTX entry on the GPU, and a [`Kernel`] of the same name on the CPU.
///
/// Call it with parentheses, since rustfmt skips a macro in braces. Pass each pointer as an argument
/// of its own: one inside a struct gives generic loads in place of `ld.global`.
macro_rules! kernel {
    (
        $(#[doc = $doc:literal])*
        #[launch(module = $module:literal, threads = $threads:expr, shared_bytes = $shared:expr)]
        $visibility:vis unsafe fn $name:ident($($arg:ident: $type:ty),* $(,)?) $body:block
    ) => {
        $(#[doc = $doc])*
        #[cfg(all(target_arch = "nvptx64", ptx_module = $module))]
        #[unsafe(no_mangle)]
        $visibility unsafe extern "ptx-kernel" fn $name($($arg: $type),*) $body

        $(#[doc = $doc])*
        #[cfg(not(target_arch = "nvptx64"))]
        #[allow(non_upper_case_globals, clippy::type_complexity)]
        $visibility static $name: $crate::simt::Kernel<($($type,)*)> = {
            // Compiled without the emulator too, so that every build type-checks every kernel.
            #[cfg_attr(not(feature = "emulator"), allow(dead_code))]
            unsafe fn body(($($arg,)*): ($($type,)*)) $body

            assert!(($threads as usize).is_multiple_of($crate::simt::warp::WARP_SIZE));
            // A larger block fails to launch if the driver gives each thread all its 255 registers.
            assert!($threads <= 256);
            // A kernel that can use more is told by the host how much its card has.
            assert!($shared as usize <= 48 * 1024);
            $crate::simt::Kernel {
                name: stringify!($name),
                module: $module,
                threads: $threads as u32,
                shared_bytes: $shared as u32,
                addresses: |($($arg,)*)| vec![$(core::ptr::from_ref($arg).cast_mut().cast()),*],
                #[cfg(feature = "emulator")]
                body,
            }
        };
    };
}
pub(crate) use kernel;

/// Repeats a block for each listed value.
///
/// An array stays in registers only while every index into it is a constant, and the compiler gives
/// up unrolling a `for` loop with a long body. The index is a `const`, so `if const { … }` can drop a
/// copy before any code is made for it.
macro_rules! unroll {
    ($index:ident in [$($value:expr),*] $body:block) => {
        $(
        // The first or the last copy often has a test or a range that is trivial.
        #[allow(clippy::absurd_extreme_comparisons, clippy::reversed_empty_ranges)]
        {
            #[allow(non_upper_case_globals)]
            const $index: usize = $value;
            $body
        })*
    };
}
pub(crate) use unroll;

/// Replaces each item of an array, in a plain loop. `map` takes a closure that may not be inlined,
/// which costs a GPU its registers and a CPU its SIMD lanes.
macro_rules! for_each {
    ($item:ident in $array:ident => $new:expr) => {
        for slot in &mut $array {
            let $item = *slot;
            *slot = $new;
        }
    };
}
pub(crate) use for_each;
