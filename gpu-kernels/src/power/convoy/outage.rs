//! How a member that has lost a link still uses the case's Y-bus and factors.
//!
//! The link stays in the Y-bus, and its two ends inject what flows into it. Its loss takes a 4×4
//! matrix Δ from the Jacobian J. Let Z be the four columns of J⁻¹ at its ends: the *responses*. By
//! Woodbury's identity, a step x from J then lacks Z (I − Δ Z)⁻¹ Δ x, where Δ reads the ends' rows.

use bytemuck::{Pod, Zeroable};

use crate::power::admittance::derivatives;
use crate::power::complex::{Block, Complex};
use crate::power::tables::Link;

/// A 4×4 matrix, by the two ends.
type Square = [[Block; 2]; 2];

/// What a member keeps about its lost link.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(super) struct Outage {
    /// (I − Δ Z)⁻¹ Δ.
    gain: Square,
    /// What the ends inject of their own.
    pub scheduled: [Complex; 2],
}

impl Outage {
    /// `voltages` are those at which J was factored, and `responses` has the ends' rows of Z.
    #[inline(always)]
    pub fn new(
        link: &Link,
        voltages: [Complex; 2],
        responses: Square,
        scheduled: [Complex; 2],
    ) -> Self {
        let flows = link.flows(voltages);
        let lost = square(|row, column| {
            let own_power = if row == column { flows[row] } else { Complex::ZERO };
            let admittance = link.admittances[2 * row + column];
            derivatives(admittance, [voltages[row], voltages[column]], own_power)
        });
        let [[a, b], [c, d]] = square(|row, column| {
            let product =
                lost[row][1].times(responses[1][column], lost[row][0] * responses[0][column]);
            (if row == column { Block::ONE } else { Block::ZERO }) - product
        });
        // With no pivoting. If that fails, so does the member, and it is solved alone.
        let first = a.inverse();
        let multiple = c * first;
        let second = (d - multiple * b).inverse();
        let gain = square(|row, column| {
            let lower = second * (lost[1][column] - multiple * lost[0][column]);
            if row == 1 { lower } else { first * (lost[0][column] - b * lower) }
        });
        Self { gain, scheduled }
    }

    /// How much of each end's two responses a step lacks, given its rows at the ends.
    #[inline(always)]
    pub fn amounts(&self, [from, to]: [Complex; 2]) -> [Complex; 2] {
        let at = |[a, b]: [Block; 2]| b.apply(to, a.apply(from, Complex::ZERO));
        [at(self.gain[0]), at(self.gain[1])]
    }
}

#[inline(always)]
pub(super) fn square(block: impl Fn(usize, usize) -> Block) -> Square {
    [[block(0, 0), block(0, 1)], [block(1, 0), block(1, 1)]]
}
