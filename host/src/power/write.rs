//! A solved case as a MATPOWER file.

use std::io::{self, Write};

use super::{Branch, BranchFlow, Bus, BusKind, Case, Generator, Power, Solution};
use crate::Result;
use crate::error::require;
use crate::io::OutputFile;

/// What a MATPOWER file has that the flow does not use, so that writing the case loses none of it.
#[derive(Clone, Debug, Default)]
pub struct Unused {
    /// For each generator: its base MVA, and its columns from the eleventh on.
    pub generators: Vec<(f64, Vec<f64>)>,
    /// For each branch, the limits on its angle.
    pub angles: Vec<[f64; 2]>,
    /// The other fields, such as `gencost`, each with its value as MATLAB spells it.
    pub fields: Vec<(String, String)>,
}

/// The columns of `gen` that are data, and not results of an optimal power flow.
pub const GENERATOR_COLUMNS: usize = 21;

impl Solution {
    /// Writes its case in MATPOWER's format, with these voltages, outputs, flows and kinds of bus.
    pub fn write_matpower(&self, mut file: OutputFile, case: &Case) -> Result<()> {
        let sizes = [case.buses().len(), case.generators().len(), case.branches().len()];
        require!(
            sizes == [self.buses.len(), self.generators.len(), self.branches.len()],
            "the solution is not one of this case"
        );
        self.write_text(case, &mut file).map_err(|cause| file.error(cause))?;
        file.commit()
    }

    fn write_text(&self, case: &Case, file: &mut OutputFile) -> io::Result<()> {
        let name = function_name(&file.path().file_stem().unwrap_or_default().to_string_lossy());
        writeln!(file, "function mpc = {name}\n% A power flow that ferrowarp has solved.")?;
        writeln!(file, "mpc.version = '2';\nmpc.baseMVA = {};", spell(case.base_mva()))?;
        let buses = (0..self.buses.len()).map(|it| self.bus_row(case, it));
        writeln!(file, "\n% bus type Pd Qd Gs Bs area Vm Va baseKV zone Vmax Vmin")?;
        writeln!(file, "mpc.bus = {};", matrix(buses))?;
        let generators = (0..self.generators.len()).map(|it| self.generator_row(case, it));
        writeln!(file, "\n% bus Pg Qg Qmax Qmin Vg mBase status Pmax Pmin ...")?;
        writeln!(file, "mpc.gen = {};", matrix(generators))?;
        let branches = (0..self.branches.len()).map(|it| self.branch_row(case, it));
        writeln!(
            file,
            "\n% from to r x b rateA rateB rateC ratio shift status angmin angmax Pf Qf Pt Qt"
        )?;
        writeln!(file, "mpc.branch = {};", matrix(branches))?;
        (case.unused().fields.iter())
            .try_for_each(|(name, it)| writeln!(file, "\nmpc.{name} = {it};"))
    }

    fn bus_row(&self, case: &Case, index: usize) -> Vec<f64> {
        let Bus { number, kind, pd, qd, gs, bs, vm, va, vmin, vmax, base_kv, area, zone } =
            case.buses()[index];
        let state = self.buses[index];
        // A PV bus whose generators are off stays one, for when they are turned on.
        let changed = state.filter(|it| it.is_switched || it.kind == BusKind::Slack);
        let code = match changed.map_or(kind, |it| it.kind) {
            BusKind::Pq => 1.0,
            BusKind::Pv => 2.0,
            BusKind::Slack => 3.0,
            BusKind::Isolated => 4.0,
        };
        let [vm, va] = state.map_or([vm, va], |it| [it.voltage.vm, it.voltage.va]);
        vec![
            number.into(),
            code,
            pd,
            qd,
            gs,
            bs,
            area.into(),
            vm,
            va,
            base_kv,
            zone.into(),
            vmax,
            vmin,
        ]
    }

    fn generator_row(&self, case: &Case, index: usize) -> Vec<f64> {
        let Generator { bus, pg, qg, qmin, qmax, vg, pmin, pmax, is_on } = case.generators()[index];
        let runs = is_on && self.buses[case.row_of(bus) as usize].is_some();
        let Power { p, q } = if runs { self.generators[index] } else { Power { p: pg, q: qg } };
        let unused = case.unused().generators.get(index);
        let base = unused.map_or(case.base_mva(), |it| it.0);
        let mut row = vec![bus.into(), p, q, qmax, qmin, vg, base, is_on.into(), pmax, pmin];
        row.extend(unused.iter().flat_map(|it| &it.1));
        row.resize(GENERATOR_COLUMNS, 0.0);
        row
    }

    fn branch_row(&self, case: &Case, index: usize) -> Vec<f64> {
        let Branch { from, to, r, x, b, ratings, ratio, shift, is_on } = case.branches()[index];
        let angles = case.unused().angles.get(index).unwrap_or(&[-360.0, 360.0]);
        let BranchFlow { from: sent, to: back, .. } = self.branches[index];
        let flows = [sent.p, sent.q, back.p, back.q];
        [
            &[from.into(), to.into(), r, x, b][..],
            &ratings,
            &[ratio, shift, is_on.into()],
            angles,
            &flows,
        ]
        .concat()
    }
}

/// MATLAB calls a function by its file's name, but needs a valid one inside too.
fn function_name(stem: &str) -> String {
    const KEYWORDS: &str = "break case catch classdef continue else elseif end for function global \
        if otherwise parfor persistent return spmd switch try while";
    let is_valid = stem.starts_with(|it: char| it.is_ascii_alphabetic())
        && !KEYWORDS.split(' ').any(|it| it == stem)
        && stem.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
    if is_valid { stem } else { "solved" }.into()
}

/// With every digit that it needs.
fn spell(value: f64) -> String {
    format!("{:?}", value + 0.0).trim_end_matches(".0").replace("inf", "Inf")
}

pub fn matrix(rows: impl Iterator<Item = impl AsRef<[f64]>>) -> String {
    let line =
        |row: &[f64]| row.iter().map(|&it| format!("\t{}", spell(it))).collect::<String>() + ";\n";
    format!("[\n{}]", rows.map(|it| line(it.as_ref())).collect::<String>())
}

#[test]
fn the_function_has_a_name_that_matlab_takes() {
    assert_eq!(
        ["today_2", "case", "2nd", "a-b"].map(function_name),
        ["today_2", "solved", "solved", "solved"]
    );
}
