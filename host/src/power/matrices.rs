//! The Y-bus and the Jacobian, as sparse matrices of their own.

use std::io::Write;

use ferrowarp_kernels::power::NONE;
use ferrowarp_kernels::power::admittance::{
    Entry, Line, assemble_jacobian, assemble_ybus, jacobian_at,
};
use ferrowarp_kernels::power::complex::{Block, Complex};
use ferrowarp_kernels::power::tables::{Kind, range_of};
use ferrowarp_kernels::simt::Kernel;

use super::pattern::{Pattern, each_entry};
use super::topology::Topology;
use super::{Case, NoSolution, Start};
use crate::device::{Backend, Buffer, Gpu, Span, Work};
use crate::io::OutputFile;
use crate::io::pieces::write_in_pieces;
use crate::unstable::{AssemblerVariants, BlockSize, Timed};
use crate::{Device, DeviceUsed, Error, Result};

/// The admittance matrix, in per unit.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Ybus {
    /// The number of the bus of each row and column.
    pub buses: Vec<u32>,
    /// The row and the column from 0, and the conductance and susceptance, by row and then column.
    pub entries: Vec<(u32, u32, [f64; 2])>,
}

/// The derivatives of the mismatches in per unit, by angles in radians and by magnitudes.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Jacobian {
    /// The PV buses and then the PQ buses. The first rows are their P, and the first columns their angles.
    pub angle_buses: Vec<u32>,
    /// The PQ buses. The other rows are their Q, and the other columns their magnitudes.
    pub magnitude_buses: Vec<u32>,
    /// The row and the column from 0, and the value, by row and then column.
    pub entries: Vec<(u32, u32, f64)>,
}

impl Ybus {
    /// Writes it in the Matrix Market format.
    pub fn write_matrix_market(&self, file: OutputFile) -> Result<()> {
        write(file, "complex", self.buses.len(), &self.entries, |[g, b]| format!("{g:?} {b:?}"))
    }
}

impl Jacobian {
    /// The count of its rows, and of its columns.
    pub fn size(&self) -> usize {
        self.angle_buses.len() + self.magnitude_buses.len()
    }

    /// Writes it in the Matrix Market format.
    pub fn write_matrix_market(&self, file: OutputFile) -> Result<()> {
        write(file, "real", self.size(), &self.entries, |value| format!("{value:?}"))
    }
}

fn write<T: Sync>(
    mut file: OutputFile,
    field: &str,
    size: usize,
    entries: &[(u32, u32, T)],
    spell: impl Fn(&T) -> String + Sync,
) -> Result<()> {
    const ENTRIES_A_PIECE: usize = 1 << 12;
    let line = |it: &(u32, u32, T)| format!("{} {} {}\n", it.0 + 1, it.1 + 1, spell(&it.2));
    let mut write_all = || {
        writeln!(file, "%%MatrixMarket matrix coordinate {field} general")?;
        writeln!(file, "{size} {size} {}", entries.len())?;
        write_in_pieces(&mut file, entries.len(), ENTRIES_A_PIECE, |some| {
            Ok(String::from_iter(entries[some].iter().map(line)).into())
        })
    };
    write_all().map_err(|cause| file.error(cause))?;
    file.commit()
}

/// Assembles the matrices of one case. That is so quick that `auto` always takes the CPU.
pub struct Assembler {
    topology: Topology,
    pattern: Pattern,
    backend: Backend<OnGpu>,
    threads: u32,
    /// What the Jacobian was last assembled from.
    admittances: Vec<Complex>,
    voltages: Vec<Complex>,
}

struct OnGpu {
    entries: Buffer<Entry>,
    terms: Buffer<u32>,
    lines: Buffer<Line>,
    shunts: Buffer<Complex>,
    admittances: Buffer<Complex>,
    voltages: Buffer<Complex>,
    blocks: Buffer<Block>,
}

impl Assembler {
    /// Finds where the matrices have entries.
    pub fn new(device: &Device, case: &Case) -> Result<Self> {
        let (topology, mut backend) = (Topology::new(case), Backend::new(device));
        let pattern = Pattern::new(&topology, topology.buses.clone());
        backend.choose(Work::NONE, |gpu| OnGpu::new(gpu, &pattern), |_, _| Ok(()))?;
        let (admittances, voltages) = (Vec::new(), Vec::new());
        Ok(Self {
            topology,
            pattern,
            backend,
            threads: assemble_ybus.threads,
            admittances,
            voltages,
        })
    }

    /// Where it works.
    pub fn device(&self) -> DeviceUsed {
        self.backend.used()
    }

    /// The Y-bus of the buses that are not isolated.
    pub fn ybus(&mut self) -> Result<Ybus> {
        let (values, pattern) = (self.admittances(true)?, &self.pattern);
        let entry = |(at, value): (&Entry, Complex)| (at.row, at.column, [value.re, value.im]);
        let entries = pattern.entries.iter().zip(values).map(entry).collect();
        Ok(Ybus { buses: self.numbers(0..pattern.rows.len()), entries })
    }

    /// The Jacobian at the voltages that Newton's method would start from.
    pub fn jacobian(&mut self, start: Start) -> Result<Result<Jacobian, NoSolution>> {
        if let Err(islanded) = self.topology.check_connected() {
            return Ok(Err(islanded));
        }
        let polar = self.pattern.arrange(&self.topology.start(start));
        self.voltages = polar.iter().map(|it| it.rectangular()).collect();
        self.admittances = self.admittances(false)?;
        let (blocks, pattern) = (self.blocks(true)?, &self.pattern);

        let kinds = pattern.arrange(&self.topology.kinds);
        let of_kind = |kind| (0..kinds.len()).filter(|&it| kinds[it] == kind).collect::<Vec<_>>();
        let (pv, pq) = (of_kind(Kind::PV), of_kind(Kind::PQ));
        if let Some(&bus) = pq.iter().find(|&&bus| !polar[bus].magnitude.is_normal()) {
            let number = self.numbers([bus])[0];
            return Err(Error::Invalid(format!(
                "bus {number} has a Vm of 0, where its angle has no meaning; give --flat-start"
            )));
        }
        let angles = [&pv[..], &pq[..]].concat();
        // Each unknown, and its equation, is a bus and one of its two parts.
        let unknowns = || angles.iter().map(|&bus| (bus, 0)).chain(pq.iter().map(|&bus| (bus, 1)));
        let mut positions = vec![[NONE; 2]; kinds.len()];
        (0..).zip(unknowns()).for_each(|(position, (bus, part))| positions[bus][part] = position);
        let mut entries = Vec::new();
        for (row, (bus, part)) in (0..).zip(unknowns()) {
            let first = entries.len();
            for entry in range_of(&pattern.starts, bus) {
                let (other, block) = (pattern.entries[entry].column as usize, blocks[entry]);
                let by_magnitude = block.by_magnitude.scaled(1.0 / polar[other].magnitude);
                let pairs = positions[other].into_iter().zip([block.by_angle, by_magnitude]);
                let kept = pairs.filter(|(column, _)| *column != NONE);
                entries.extend(kept.map(|(column, it)| (row, column, [it.re, it.im][part])));
            }
            entries[first..].sort_by_key(|entry| entry.1);
        }
        let (angle_buses, magnitude_buses) = (self.numbers(angles), self.numbers(pq));
        Ok(Ok(Jacobian { angle_buses, magnitude_buses, entries }))
    }

    fn numbers(&self, buses: impl IntoIterator<Item = usize>) -> Vec<u32> {
        let number =
            |bus: usize| self.topology.case.buses()[self.pattern.rows[bus] as usize].number;
        buses.into_iter().map(number).collect()
    }

    /// The values of the Y-bus. Without transfers, only the first comes back from a card.
    fn admittances(&mut self, transfers: bool) -> Result<Vec<Complex>> {
        let (pattern, count) = (&self.pattern, self.pattern.entries.len());
        let Some((gpu, it)) = self.backend.on_gpu() else { return Ok(pattern.admittances()) };
        if transfers {
            gpu.upload(&pattern.lines, &mut it.lines)?;
        }
        let args = (
            it.entries.as_ptr(),
            count,
            it.terms.as_ptr(),
            it.lines.as_ptr(),
            pattern.lines.len(),
            it.shunts.as_ptr(),
            pattern.rows.len(),
            it.admittances.as_mut_ptr(),
        );
        let kernel = Kernel { threads: self.threads, ..assemble_ybus };
        // SAFETY: the buffers have the pattern's sizes.
        unsafe { gpu.launch(&kernel, count.div_ceil(self.threads as usize), args)? };
        gpu.items(&it.admittances, if transfers { count } else { 1 })
    }

    /// The same for the Jacobian's blocks.
    fn blocks(&mut self, transfers: bool) -> Result<Vec<Block>> {
        let Self { pattern: Pattern { entries, .. }, admittances, voltages, backend, .. } = self;
        let count = entries.len();
        let Some((gpu, it)) = backend.on_gpu() else {
            return Ok(each_entry(
                count,
                #[inline(always)]
                |at| jacobian_at(at, entries, admittances, voltages),
            ));
        };
        if transfers {
            gpu.upload(voltages, &mut it.voltages)?;
        }
        let args = (
            it.entries.as_ptr(),
            it.admittances.as_ptr(),
            count,
            it.voltages.as_ptr(),
            it.voltages.len(),
            it.blocks.as_mut_ptr(),
        );
        let kernel = Kernel { threads: self.threads, ..assemble_jacobian };
        // SAFETY: the buffers have the pattern's sizes.
        unsafe { gpu.launch(&kernel, count.div_ceil(self.threads as usize), args)? };
        gpu.items(&it.blocks, if transfers { count } else { 1 })
    }
}

impl OnGpu {
    fn new(gpu: &mut Gpu, pattern: &Pattern) -> Result<Self> {
        Ok(Self {
            entries: gpu.buffer_of(&pattern.entries)?,
            terms: gpu.buffer_of(&pattern.terms)?,
            lines: gpu.buffer_of(&pattern.lines)?,
            shunts: gpu.buffer_of(&pattern.shunts)?,
            admittances: gpu.buffer(pattern.entries.len())?,
            voltages: gpu.buffer(pattern.rows.len())?,
            blocks: gpu.buffer(pattern.entries.len())?,
        })
    }
}

impl AssemblerVariants for Assembler {
    fn fill_ybus(&mut self, transfers: bool) -> Result<f64> {
        Ok(self.admittances(transfers)?[0].norm_squared())
    }

    fn fill_jacobian(&mut self, transfers: bool) -> Result<f64> {
        assert!(!self.voltages.is_empty(), "`jacobian` comes first");
        Ok(self.blocks(transfers)?[0].by_angle.norm_squared())
    }
}

impl BlockSize for Assembler {
    fn set_block_size(&mut self, threads: u32) {
        self.threads = threads;
    }
}

impl Timed for Assembler {
    fn take_spans(&mut self) -> Result<Vec<Span>> {
        self.backend.take_spans()
    }
}
