//! What the tests of every field share.

use rand_core::{Rng, SeedableRng};
use rand_xorshift::XorShiftRng;

pub struct Random(XorShiftRng);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(XorShiftRng::seed_from_u64(seed))
    }

    pub fn between(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * f64::from(self.0.next_u32()) / 2f64.powi(32)
    }

    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.0.next_u32() as usize % items.len()]
    }

    pub fn below(&mut self, count: usize) -> u32 {
        self.0.next_u32() % count as u32
    }
}

macro_rules! on_every_device {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            use crate::Device;

            #[test]
            fn cpu() {
                super::$test(&Device::cpu());
            }

            #[test]
            fn emulator() {
                super::$test(&Device::emulated(17, usize::MAX));
            }

            #[test]
            #[ignore = "needs a GPU"]
            fn gpu() {
                super::$test(&Device::gpu(0).unwrap());
            }

            #[test]
            #[cfg(feature = "cuda")]
            #[ignore = "needs a GPU"]
            fn as_t4() {
                super::$test(&Device::as_t4());
            }
        }
    )*};
}
pub(crate) use on_every_device;
