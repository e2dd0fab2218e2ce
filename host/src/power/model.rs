//! A grid as the solver's back ends read it.

use std::sync::OnceLock;

use ferrowarp_kernels::power::complex::{Block, Complex, Polar};
use ferrowarp_kernels::power::edit::Edit;
use ferrowarp_kernels::power::member::Rules;
use ferrowarp_kernels::power::tables::{Kind, Link, Node, Packed, Tables, Unit, range};

use super::Case;
use super::pattern::{Pattern, group, places_of};
use super::symbolic::{self, Plan};
use super::topology::Topology;
use crate::Result;

pub struct Model {
    pub topology: Topology,
    /// With the buses in the order of elimination.
    pub pattern: Pattern,
    pub packed: Packed,
    /// The unit of each generator's row, or `NONE`.
    pub units: Vec<u32>,
    /// The link of each branch's row, or `NONE`.
    pub links: Vec<u32>,
    bridges: OnceLock<Vec<bool>>,
}

/// What the members of one job have in common.
#[derive(Clone, Copy)]
pub struct Task<'a> {
    pub rules: Rules,
    pub start: &'a [Polar],
    pub edits: &'a [Edit],
    /// The factors of the Jacobian at the start, if the job is thrifty.
    pub shared: &'a [Block],
}

impl Task<'_> {
    pub fn start_by_parts(&self) -> Vec<Complex> {
        self.start.iter().map(|it| it.rectangular()).collect()
    }
}

impl Model {
    pub fn new(case: &Case) -> Result<Self> {
        let topology = Topology::new(case);
        let (rows, level_starts) =
            symbolic::order(&Pattern::new(&topology, topology.buses.clone()))?;
        let pattern = Pattern::new(&topology, rows);
        let plan = Plan::new(&pattern, &level_starts);
        let (nodes, units) = nodes_and_units(&topology, &pattern);
        let tables = Tables {
            nodes: &nodes,
            units: &units,
            links: &links(&topology, &pattern),
            row_starts: &pattern.starts,
            columns: &pattern.columns(),
            admittances: &pattern.admittances(),
            levels: &plan.levels,
            upper_starts: &plan.upper_starts,
            lower_starts: &plan.lower_starts,
            slot_rows: &plan.slot_rows,
            slot_columns: &plan.slot_columns,
            slot_entries: &plan.slot_entries,
            update_slots: &plan.update_slots,
            update_starts: &plan.update_starts,
            products: &plan.products,
        };
        Ok(Self {
            packed: tables.pack(),
            units: places_of(units.iter().map(|it| it.row as usize), case.generators().len()),
            links: places_of(topology.branches.iter().copied(), case.branches().len()),
            bridges: OnceLock::new(),
            topology,
            pattern,
        })
    }

    pub fn case(&self) -> &Case {
        &self.topology.case
    }

    pub fn tables(&self) -> Tables<'_> {
        self.packed.tables()
    }

    /// Whether the loss of a link leaves some bus with no path to a slack.
    pub fn is_bridge(&self, link: u32) -> bool {
        self.bridges.get_or_init(|| self.topology.bridges())[link as usize]
    }

    /// The generators that are on at a bus, in the case's order. All go by their rows.
    pub fn generators_at(&self, bus: usize) -> impl Iterator<Item = usize> {
        let Tables { nodes, units, .. } = self.tables();
        units[range(nodes[self.pattern.places[bus] as usize].units)]
            .iter()
            .map(|it| it.row as usize)
    }

    /// There is a tally for each bus and each link.
    pub fn tally_count(&self) -> usize {
        self.pattern.rows.len() + self.pattern.lines.len()
    }
}

fn nodes_and_units(topology: &Topology, pattern: &Pattern) -> (Vec<Node>, Vec<Unit>) {
    let (case, running) = (&topology.case, &topology.generators);
    let bus_of = |&row: &usize| pattern.places[case.row_of(case.generators()[row].bus) as usize];
    let (starts, sorted) = group(running.iter().map(bus_of), pattern.rows.len());
    let node = |(&row, units): (&u32, &[u32; 2])| {
        let (it, kind) = (&case.buses()[row as usize], topology.kinds[row as usize]);
        Node {
            load: Complex::new(it.pd, it.qd),
            limits: [it.vmin, it.vmax],
            row,
            kind,
            units: *units,
        }
    };
    let unit = |row: usize| {
        let it = &case.generators()[row];
        let holds_voltage = topology.kinds[case.row_of(it.bus) as usize] != Kind::PQ;
        let participation = if holds_voltage { it.pg.max(0.0) } else { 0.0 };
        Unit {
            active: it.pg,
            reactive: it.qg,
            limits: [it.qmin, it.qmax],
            participation,
            row: row as u64,
        }
    };
    (
        pattern.rows.iter().zip(starts.array_windows()).map(node).collect(),
        sorted.into_iter().map(|it| unit(running[it as usize])).collect(),
    )
}

fn links(topology: &Topology, pattern: &Pattern) -> Vec<Link> {
    let link = |index: usize| {
        let (case, line) = (&topology.case, pattern.lines[index]);
        let rating = case.rating_of(&case.branches()[topology.branches[index]]);
        Link {
            admittances: [0, 1, 2, 3].map(|corner| line.admittance(corner)),
            ends: topology.ends[index].map(|row| pattern.places[row as usize]),
            percent_per_unit: if rating > 0.0 { 100.0 * case.base_mva() / rating } else { 0.0 },
        }
    };
    (0..pattern.lines.len()).map(link).collect()
}
