//! What a unit at a node is worth to a generalized flow.

use bytemuck::{Pod, Zeroable};

/// The bits of an `f64`'s fraction.
const FRACTION_BITS: u32 = 52;
const FRACTION: i128 = (1 << FRACTION_BITS) - 1;
/// The distance between two tiers, which no product of gains can bridge.
const TIER: i128 = 1 << 104;

/// What a unit is used for. Any use in a higher tier beats every use in a lower one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tier {
    /// It is of no use.
    Idle,
    /// It spares the source some of what that sends.
    Source,
    /// Some of it reaches the sink.
    Sink,
}

/// A tier, and the product of the gains on the way to the source or the sink.
///
/// It is a positive floating-point number with an `f64`'s fraction, and an exponent so wide that no
/// path overflows it. The tier is a part of the exponent, so prices compare as integers.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
pub struct Price(i128);

impl Price {
    /// That of the sink.
    pub const SINK: Self = Self(0);
    /// That of the source's supply.
    pub const SOURCE: Self = Self(-TIER);
    /// That of a node where a unit is of no use.
    pub const IDLE: Self = Self(-2 * TIER);

    /// A [`lead`](Self::lead) up to this is rounding. It is a ratio of about 1 + 1e-11.
    pub const ROUNDING: i128 = 1 << 16;

    /// The price at the tail of an arc whose head has this one. The gain is from 1e-300 to 1e300.
    #[inline(always)]
    pub fn times(self, gain: f64) -> Self {
        let change = (self.fraction() * gain).to_bits() as i64 - 1_f64.to_bits() as i64;
        if self == Self::IDLE { self } else { Self((self.0 & !FRACTION) + i128::from(change)) }
    }

    /// How far it is above another, in units of the last place. That grows with their ratio.
    #[inline(always)]
    pub fn lead(self, other: Self) -> i128 {
        self.0 - other.0
    }

    /// Whether it is above another by more than rounding.
    #[inline(always)]
    pub fn beats(self, other: Self) -> bool {
        self > other.with_rounding()
    }

    /// The greatest price that does not beat it.
    #[inline(always)]
    pub fn with_rounding(self) -> Self {
        Self(self.0 + Self::ROUNDING)
    }

    /// What a unit is used for.
    #[inline(always)]
    pub fn tier(self) -> Tier {
        match self.0 {
            bits if bits > -TIER / 2 => Tier::Sink,
            bits if bits > -TIER / 2 - TIER => Tier::Source,
            _ => Tier::Idle,
        }
    }

    /// What an amount is worth in a tier: 0, unless that is the price's own.
    pub fn worth(self, amount: f64, tier: Tier) -> f64 {
        let unit = match tier {
            Tier::Sink if self.tier() == tier => Self::SINK,
            Tier::Source if self.tier() == tier => Self::SOURCE,
            _ => return 0.0,
        };
        let exponent = (self.lead(unit) >> FRACTION_BITS).clamp(-9999, 9999);
        libm::scalbn(amount, exponent as i32) * self.fraction()
    }

    /// From 1 up to 2.
    #[inline(always)]
    fn fraction(self) -> f64 {
        f64::from_bits(1_f64.to_bits() | (self.0 & FRACTION) as u64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn along(start: Price, gains: impl Iterator<Item = f64>) -> Price {
        gains.fold(start, Price::times)
    }

    #[test]
    fn a_price_is_the_product_of_its_gains() {
        let gains = [0.9, 1e-6, 3.7, 0.123, 1e6];
        let price = along(Price::SOURCE, gains.into_iter());
        assert_eq!(price.worth(1.0, Tier::Source), gains.iter().product::<f64>());
        assert_eq!(price.worth(1.0, Tier::Sink), 0.0);
    }

    #[test]
    fn no_path_overflows_or_changes_the_tier() {
        let many = |gain: f64| core::iter::repeat_n(gain, 100_000);
        let (least, most) = (along(Price::SINK, many(1e-300)), along(Price::SOURCE, many(1e300)));
        assert_eq!((least.tier(), most.tier()), (Tier::Sink, Tier::Source));
        assert!(least.beats(most));
        assert!((along(least, many(1e300)).worth(1.0, Tier::Sink) - 1.0).abs() < 1e-10);
        assert_eq!(Price::IDLE.times(1e300), Price::IDLE);
    }
}
