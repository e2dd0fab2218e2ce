//! ferrowarp's GPU kernels, and the arithmetic that they share with the CPU back end.
//!
//! This crate is built twice. `cargo xtask ptx` compiles it for the GPU, without `std`, into the
//! files in `ptx/`. An ordinary build compiles it for the CPU, where each kernel becomes a typed
//! handle to launch. It is an inner part of `ferrowarp`, with no stable interface.

#![cfg_attr(target_arch = "nvptx64", no_std)]
#![cfg_attr(
    target_arch = "nvptx64",
    feature(
        abi_ptx,
        abi_unadjusted,
        asm_experimental_arch,
        core_float_math,
        link_llvm_intrinsics,
        stdarch_nvptx
    ),
    // A module is built with only its own kernels, which leaves the helpers of the others unused.
    allow(internal_features, dead_code, unused_imports)
)]

pub mod elementary;
pub mod gmdh;
pub mod lava;
pub mod maps;
pub mod networks;
pub mod power;
pub mod random;
pub mod scan;
pub mod simt;
pub mod space;
pub mod summary;

/// The PTX of each module, by the name that its kernels declare.
#[cfg(not(target_arch = "nvptx64"))]
pub static MODULES: &[(&str, &str)] = &[
    ("common", include_str!("../ptx/common.ptx")),
    ("convoys", include_str!("../ptx/convoys.ptx")),
    ("flow", include_str!("../ptx/flow.ptx")),
    ("generate", include_str!("../ptx/generate.ptx")),
    ("gmdh", include_str!("../ptx/gmdh.ptx")),
    ("idw", include_str!("../ptx/idw.ptx")),
    ("kriging", include_str!("../ptx/kriging.ptx")),
    ("kriging_sm90", include_str!("../ptx/kriging_sm90.ptx")),
    ("lava", include_str!("../ptx/lava.ptx")),
    ("lava_fv2", include_str!("../ptx/lava_fv2.ptx")),
    ("lava_plain", include_str!("../ptx/lava_plain.ptx")),
    ("min_plus", include_str!("../ptx/min_plus.ptx")),
    ("paths", include_str!("../ptx/paths.ptx")),
    ("power", include_str!("../ptx/power.ptx")),
    ("routes", include_str!("../ptx/routes.ptx")),
    ("variogram", include_str!("../ptx/variogram.ptx")),
    ("ybus", include_str!("../ptx/ybus.ptx")),
];
