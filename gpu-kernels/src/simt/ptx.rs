//! The primitives on a GPU. Their safety conditions are those of the wrappers that call them.

use core::arch::{asm, global_asm, nvptx};

use bytemuck::Pod;

#[panic_handler]
fn trap(_: &core::panic::PanicInfo) -> ! {
    // SAFETY: a trap has no condition. It ends the launch with an error.
    unsafe { nvptx::trap() }
}

// Intrinsics are convergent. The same instructions in `asm!` get copied into both arms of a branch.
unsafe extern "C" {
    #[link_name = "llvm.nvvm.barrier.cta.sync.all"]
    fn barrier(id: u32);
    #[link_name = "llvm.nvvm.shfl.sync.down.i32"]
    fn shfl_down(lanes: u32, value: u32, by: u32, last_lane: u32) -> u32;
    #[link_name = "llvm.nvvm.shfl.sync.idx.i32"]
    fn shfl_idx(lanes: u32, value: u32, lane: u32, last_lane: u32) -> u32;
    #[link_name = "llvm.nvvm.vote.ballot.sync"]
    fn vote_ballot(lanes: u32, vote: bool) -> u32;

    #[link_name = "llvm.nvvm.read.ptx.sreg.tid.x"]
    pub safe fn thread_idx() -> u32;
    #[link_name = "llvm.nvvm.read.ptx.sreg.ctaid.x"]
    pub safe fn block_idx() -> u32;
    #[link_name = "llvm.nvvm.read.ptx.sreg.ntid.x"]
    pub safe fn block_dim() -> u32;
    #[link_name = "llvm.nvvm.read.ptx.sreg.nctaid.x"]
    pub safe fn grid_dim() -> u32;
}

#[repr(C)]
struct Four(f64, f64, f64, f64);

// The C ABI would return the struct through memory.
unsafe extern "unadjusted" {
    #[link_name = "llvm.nvvm.mma.m16n8k8.row.col.f64"]
    fn mma_16x8x8(
        a0: f64,
        a1: f64,
        a2: f64,
        a3: f64,
        b0: f64,
        b1: f64,
        c0: f64,
        c1: f64,
        c2: f64,
        c3: f64,
    ) -> Four;
}

#[inline(always)]
pub fn fresh_thread_idx() -> u32 {
    let index: u32;
    // SAFETY: this only reads a register.
    unsafe { asm!("mov.u32 {}, %tid.x;", out(reg32) index, options(nomem, nostack)) };
    index
}

#[inline(always)]
pub fn prefetch(address: *const u8) {
    // SAFETY: a prefetch never faults, and changes no value.
    unsafe { asm!("prefetch.global.L2 [{}];", in(reg64) address, options(readonly, nostack)) };
}

#[inline(always)]
pub unsafe fn load_in_block<T: Pod>(address: *mut T) -> T {
    let global: u64;
    // SAFETY: the caller answers for the address, and each word has the size of a `T`.
    unsafe {
        asm!("cvta.to.global.u64 {}, {};", out(reg64) global, in(reg64) address.expose_provenance(),
            options(pure, nomem, nostack));
        if size_of::<T>() == 4 {
            let bits: u32;
            asm!("ld.relaxed.cta.global.b32 {}, [{}];", out(reg32) bits,
                in(reg64) global, options(nostack));
            core::mem::transmute_copy(&bits)
        } else {
            let bits: u64;
            asm!("ld.relaxed.cta.global.b64 {}, [{}];", out(reg64) bits,
                in(reg64) global, options(nostack));
            core::mem::transmute_copy(&bits)
        }
    }
}

#[inline(always)]
pub unsafe fn lower_if_below<T: Pod>(address: *mut T, value: T, known: T) -> T {
    use core::mem::transmute_copy;
    let global: u64;
    // SAFETY: the caller answers for the address, and each word has the size of a `T`.
    unsafe {
        asm!("cvta.to.global.u64 {}, {};", out(reg64) global, in(reg64) address.expose_provenance(),
            options(pure, nomem, nostack));
        if size_of::<T>() == 4 {
            let mut bits: u32 = transmute_copy(&known);
            asm!("{{ .reg .pred p; setp.lt.u32 p, {1}, {0}; @p atom.global.min.u32 {0}, [{2}], {1}; }}",
                inout(reg32) bits, in(reg32) transmute_copy::<T, u32>(&value), in(reg64) global,
                options(nostack));
            transmute_copy(&bits)
        } else {
            let mut bits: u64 = transmute_copy(&known);
            asm!("{{ .reg .pred p; setp.lt.u64 p, {1}, {0}; @p atom.global.min.u64 {0}, [{2}], {1}; }}",
                inout(reg64) bits, in(reg64) transmute_copy::<T, u64>(&value), in(reg64) global,
                options(nostack));
            transmute_copy(&bits)
        }
    }
}

#[inline(always)]
pub unsafe fn sync_threads() {
    // SAFETY: the whole block makes this call.
    unsafe { barrier(0) }
}

/// The blocks' additions come to 2³¹, so the last to arrive flips the counter's top bit.
#[inline(always)]
pub unsafe fn sync_grid(counter: *mut u32) {
    const FLIP: u32 = 1 << 31;
    // SAFETY: the whole grid makes this call, and all its blocks are running.
    unsafe {
        sync_threads();
        if thread_idx() == 0 {
            let share = if block_idx() == 0 { FLIP - (grid_dim() - 1) } else { 1 };
            let (before, mut now): (u32, u32);
            asm!("atom.release.gpu.add.u32 {}, [{}], {};", out(reg32) before,
                in(reg64) counter, in(reg32) share, options(nostack));
            loop {
                asm!("ld.relaxed.gpu.u32 {}, [{}];", out(reg32) now,
                    in(reg64) counter, options(nostack));
                if (before ^ now) & FLIP != 0 {
                    break;
                }
            }
            // To acquire on each turn would keep emptying the L1 cache of blocks that are still at work.
            asm!("ld.acquire.gpu.u32 {}, [{}];", out(reg32) _, in(reg64) counter, options(nostack));
        }
        sync_threads();
    }
}

#[inline(always)]
pub unsafe fn shuffle_down(value: u32, by: u32) -> u32 {
    // SAFETY: the whole warp makes this call.
    unsafe { shfl_down(u32::MAX, value, by, 31) }
}

#[inline(always)]
pub unsafe fn shuffle(value: u32, lane: u32) -> u32 {
    // SAFETY: the whole warp makes this call.
    unsafe { shfl_idx(u32::MAX, value, lane, 31) }
}

#[inline(always)]
pub unsafe fn ballot(vote: bool) -> u32 {
    // SAFETY: the whole warp makes this call.
    unsafe { vote_ballot(u32::MAX, vote) }
}

/// The instruction takes a lane's two operands as columns `t` and `t + 4`, where ours are `2t` and
/// `2t + 1`. Both sides are shuffled alike, so the sum over the columns is the same.
#[inline(always)]
pub unsafe fn mma(c: [[f64; 2]; 2], a: [[f64; 2]; 2], b: [f64; 2]) -> [[f64; 2]; 2] {
    let ([[a0, a2], [a1, a3]], [[c0, c1], [c2, c3]]) = (a, c);
    // SAFETY: the whole warp makes this call.
    let Four(d0, d1, d2, d3) = unsafe { mma_16x8x8(a0, a1, a2, a3, b[0], b[1], c0, c1, c2, c3) };
    [[d0, d1], [d2, d3]]
}

global_asm!(".extern .shared .align 16 .b8 dynamic_shared[];");

#[inline(always)]
fn shared_address(offset: u32) -> u32 {
    let base: u32;
    // SAFETY: this only takes an address.
    unsafe { asm!("mov.u32 {}, dynamic_shared;", out(reg32) base, options(pure, nomem, nostack)) };
    base + offset
}

/// The widest access that divides a `T`. Arrays start 16-byte aligned, so it is aligned too.
const fn access_bytes<T>() -> usize {
    match size_of::<T>() % 16 {
        0 => 16,
        8 => 8,
        _ => 4,
    }
}

#[inline(always)]
pub unsafe fn load_shared<T: Pod>(offset: u32) -> T {
    let mut value = T::zeroed();
    for piece in 0..size_of::<T>() / access_bytes::<T>() {
        let start = piece * access_bytes::<T>();
        let from = shared_address(offset + start as u32);
        // SAFETY: the piece lies inside `value`, and the caller answers for the shared item.
        unsafe {
            let to = (&raw mut value).byte_add(start);
            match access_bytes::<T>() {
                16 => {
                    let (low, high): (u64, u64);
                    asm!("ld.shared.v2.b64 {{{}, {}}}, [{}];", out(reg64) low, out(reg64) high,
                        in(reg32) from, options(readonly, nostack));
                    to.cast::<[u64; 2]>().write_unaligned([low, high]);
                }
                8 => {
                    let bits: u64;
                    asm!("ld.shared.b64 {}, [{}];", out(reg64) bits,
                        in(reg32) from, options(readonly, nostack));
                    to.cast::<u64>().write_unaligned(bits);
                }
                _ => {
                    let bits: u32;
                    asm!("ld.shared.b32 {}, [{}];", out(reg32) bits,
                        in(reg32) from, options(readonly, nostack));
                    to.cast::<u32>().write_unaligned(bits);
                }
            }
        }
    }
    value
}

#[inline(always)]
pub unsafe fn store_shared<T: Pod>(offset: u32, value: T) {
    for piece in 0..size_of::<T>() / access_bytes::<T>() {
        let start = piece * access_bytes::<T>();
        let to = shared_address(offset + start as u32);
        // SAFETY: the piece lies inside `value`, and the caller answers for the shared item.
        unsafe {
            let from = (&raw const value).byte_add(start);
            match access_bytes::<T>() {
                16 => {
                    let [low, high] = from.cast::<[u64; 2]>().read_unaligned();
                    asm!("st.shared.v2.b64 [{}], {{{}, {}}};", in(reg32) to,
                        in(reg64) low, in(reg64) high, options(nostack));
                }
                8 => asm!("st.shared.b64 [{}], {};", in(reg32) to,
                    in(reg64) from.cast::<u64>().read_unaligned(), options(nostack)),
                _ => asm!("st.shared.b32 [{}], {};", in(reg32) to,
                    in(reg32) from.cast::<u32>().read_unaligned(), options(nostack)),
            }
        }
    }
}

#[inline(always)]
pub unsafe fn add_shared(offset: u32, value: u32) -> u32 {
    let before: u32;
    // SAFETY: the caller answers for the shared item.
    unsafe {
        asm!("atom.shared.add.u32 {}, [{}], {};", out(reg32) before,
            in(reg32) shared_address(offset), in(reg32) value, options(nostack));
    }
    before
}

/// `1 / x` to an ulp, in three multiply-adds where a division takes about ten and a branch.
#[inline(always)]
pub fn reciprocal_f64(x: f64) -> f64 {
    use core::f64::math::mul_add;
    let rough: f64;
    // SAFETY: arithmetic on registers.
    unsafe {
        asm!("rcp.approx.ftz.f64 {}, {};", out(reg64) rough, in(reg64) x,
            options(pure, nomem, nostack));
    }
    // The estimate has 20 good bits, and this step cubes its error.
    let error = mul_add(-x, rough, 1.0);
    mul_add(rough, mul_add(error, error, error), rough)
}

/// `1 / x` to an ulp, in one instruction.
#[inline(always)]
pub fn reciprocal_f32(x: f32) -> f32 {
    let result: f32;
    // SAFETY: arithmetic on registers.
    unsafe {
        asm!("rcp.approx.ftz.f32 {}, {};", out(reg32) result, in(reg32) x,
            options(pure, nomem, nostack));
    }
    result
}

/// `1 / √x` to an ulp, in five instructions where a root and a division take about thirty.
#[inline(always)]
pub fn reciprocal_root(x: f64) -> f64 {
    use core::f64::math::mul_add;
    let rough: f64;
    // SAFETY: arithmetic on registers.
    unsafe {
        asm!("rsqrt.approx.ftz.f64 {}, {};", out(reg64) rough, in(reg64) x,
            options(pure, nomem, nostack));
    }
    // The estimate has 20 good bits, and this step cubes its error.
    let error = mul_add(-x * rough, rough, 1.0);
    mul_add(rough * error, mul_add(error, 0.375, 0.5), rough)
}
