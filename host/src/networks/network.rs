//! The one model of a network.

use std::borrow::Cow;
use std::fmt;

use unicode_normalization::UnicodeNormalization;

use super::labels::Labels;
use super::places::is_on_globe;
use crate::error::require;
use crate::io::text::quote;
use crate::{Error, Result, limits};

/// What a column of a network's table is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// The node that an arc leaves: its tail.
    From,
    /// The node that it enters: its head.
    To,
    /// Its cost, of any sign.
    Cost,
    /// What arrives, for each unit that enters it. It is above 0.
    Gain,
    /// The most that may enter it: 0 or more, or infinity.
    Capacity,
}

impl Role {
    pub(super) const ALL: [Self; 5] =
        [Self::From, Self::To, Self::Cost, Self::Gain, Self::Capacity];
    /// The roles that are numbers, in the order of [`Arcs::values`].
    pub(super) const VALUES: [Self; 3] = [Self::Cost, Self::Capacity, Self::Gain];

    /// Its own name, and then the others that a column of it may have.
    pub(super) fn names(self) -> &'static [&'static str] {
        match self {
            Self::From => &["from", "source"],
            Self::To => &["to", "target"],
            Self::Cost => &["cost", "weight", "length"],
            Self::Gain => &["gain"],
            Self::Capacity => &["capacity"],
        }
    }

    /// Why a number cannot have this role. The words complete "the number".
    pub(super) fn fault(self, value: f64) -> Option<&'static str> {
        match self {
            Self::Capacity if value == f64::INFINITY => None,
            _ if !value.is_finite() => Some("is not a finite number"),
            Self::Cost if value.abs() > limits::MAGNITUDE => Some("is beyond the limit of ±1e300"),
            Self::Gain if value <= 0.0 => Some("is not above 0, as a gain has to be"),
            Self::Capacity if value < 0.0 => Some("is below 0, which a capacity cannot be"),
            _ => None,
        }
    }

    pub(super) fn slot(self) -> usize {
        Self::VALUES.iter().position(|&it| it == self).expect("only values have slots")
    }
}

impl fmt::Display for Role {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.names()[0])
    }
}

impl std::str::FromStr for Role {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let is_it =
            |role: &Self| role.names().iter().any(|it| it.eq_ignore_ascii_case(name.trim()));
        Self::ALL.into_iter().find(is_it).ok_or_else(|| {
            Error::Invalid(format!("{name:?} is no role; use from, to, cost, gain or capacity"))
        })
    }
}

/// Arcs, a column for each of their properties.
#[derive(Clone, Debug, Default)]
pub(super) struct Arcs {
    pub tails: Vec<u32>,
    pub heads: Vec<u32>,
    /// For each of [`Role::VALUES`], an item for each arc, or none.
    pub values: [Vec<f64>; 3],
}

impl Arcs {
    pub fn len(&self) -> usize {
        self.tails.len()
    }

    /// Adds an arc, whose values have to follow.
    pub fn push(&mut self, tail: u32, head: u32) {
        self.tails.push(tail);
        self.heads.push(head);
    }

    pub fn push_value(&mut self, role: Role, value: f64) {
        self.values[role.slot()].push(value);
    }

    /// Adds an arc's opposite, with the same values.
    pub fn push_twin(&mut self, arc: usize) {
        self.push(self.heads[arc], self.tails[arc]);
        for column in self.values.iter_mut().filter(|column| !column.is_empty()) {
            column.push(column[arc]);
        }
    }

    /// Keeps the arcs that are marked, in their order.
    pub fn retain(&mut self, is_kept: &[bool]) {
        fn retain<T>(column: &mut Vec<T>, is_kept: &[bool]) {
            let mut marks = is_kept.iter();
            column.retain(|_| marks.next() == Some(&true));
        }
        retain(&mut self.tails, is_kept);
        retain(&mut self.heads, is_kept);
        self.values.iter_mut().for_each(|column| retain(column, is_kept));
    }

    /// The tail and then the head of each arc.
    pub fn ends_mut(&mut self) -> impl Iterator<Item = &mut u32> {
        self.tails.iter_mut().zip(&mut self.heads).flat_map(<[_; 2]>::from)
    }

    pub fn append(&mut self, more: &Self) {
        self.tails.extend(&more.tails);
        self.heads.extend(&more.heads);
        self.values.iter_mut().zip(&more.values).for_each(|(column, more)| column.extend(more));
    }
}

/// Directed arcs between nodes, which are numbered from 0 and have labels.
///
/// Arcs keep the order in which they were given. Loops, and parallel and opposite arcs, stay as they are.
#[derive(Clone, Debug)]
pub struct Network {
    pub(super) labels: Labels,
    pub(super) arcs: Arcs,
    /// Which of [`Role::VALUES`] it has.
    pub(super) roles: Vec<Role>,
    pub(super) places: Option<Vec<[f64; 2]>>,
    pub(super) is_lon_lat: bool,
    pub(super) ends: Option<[u32; 2]>,
    pub(super) is_undirected: bool,
    /// The ends of the arcs that changes have closed. Places snap as if those were open.
    pub(super) closed: Arcs,
    /// How many arcs have new costs, once there have been changes.
    pub(super) repriced: Option<usize>,
}

impl Network {
    /// Arcs from `tails[i]` to `heads[i]`. Each node's label is its number.
    pub fn new(node_count: usize, tails: &[u32], heads: &[u32]) -> Result<Self> {
        require!(
            tails.len() == heads.len(),
            "there are {} tails and {} heads",
            tails.len(),
            heads.len()
        );
        check_nodes(tails.iter().chain(heads), node_count)?;
        let arcs = Arcs { tails: tails.into(), heads: heads.into(), ..Arcs::default() };
        Self::of(Labels::Counted { first: 0, count: node_count }, arcs, Vec::new())
    }

    pub(super) fn of(labels: Labels, arcs: Arcs, roles: Vec<Role>) -> Result<Self> {
        check_size(labels.len(), arcs.len())?;
        Ok(Self {
            labels,
            arcs,
            roles,
            places: None,
            is_lon_lat: false,
            ends: None,
            is_undirected: false,
            closed: Arcs::default(),
            repriced: None,
        })
    }

    /// Gives each arc a cost.
    pub fn with_costs(self, costs: &[f64]) -> Result<Self> {
        self.with_values(Role::Cost, costs)
    }

    /// Gives each arc a gain.
    pub fn with_gains(self, gains: &[f64]) -> Result<Self> {
        self.with_values(Role::Gain, gains)
    }

    /// Gives each arc a capacity.
    pub fn with_capacities(self, capacities: &[f64]) -> Result<Self> {
        self.with_values(Role::Capacity, capacities)
    }

    fn with_values(mut self, role: Role, values: &[f64]) -> Result<Self> {
        let (given, arcs) = (values.len(), self.arc_count());
        require!(given == arcs, "{given} numbers were given as the {role} of {arcs} arcs");
        for (arc, &value) in values.iter().enumerate() {
            if let Some(fault) = role.fault(value) {
                return Err(Error::Invalid(format!("the {role} of arc {arc}, {value}, {fault}")));
            }
        }
        self.arcs.values[role.slot()] = values.into();
        if !self.roles.contains(&role) {
            self.roles.push(role);
        }
        Ok(self)
    }

    /// Gives each node an x and a y on a plane, which guide A* and serve a [`Snapper`](super::Snapper).
    pub fn with_places(self, places: &[[f64; 2]]) -> Result<Self> {
        let (given, nodes) = (places.len(), self.node_count());
        require!(given == nodes, "{given} places were given for {nodes} nodes");
        require!(places.as_flattened().iter().all(|it| it.is_finite()), "a place is not finite");
        Ok(Self { places: Some(places.into()), is_lon_lat: false, ..self })
    }

    /// The same with a longitude and a latitude, in degrees.
    pub fn with_lon_lat(self, places: &[[f64; 2]]) -> Result<Self> {
        require!(places.iter().all(is_on_globe), "a place lies beyond ±360° or ±90°");
        Ok(Self { is_lon_lat: true, ..self.with_places(places)? })
    }

    /// Gives each arc an opposite twin, with the same values. The twins follow all the arcs.
    pub fn undirected(mut self) -> Result<Self> {
        check_size(self.node_count(), 2 * self.arc_count())?;
        (0..self.arc_count()).for_each(|arc| self.arcs.push_twin(arc));
        (0..self.closed.len()).for_each(|arc| self.closed.push_twin(arc));
        Ok(Self { is_undirected: true, ..self })
    }

    /// How many nodes there are.
    pub fn node_count(&self) -> usize {
        self.labels.len()
    }

    /// How many arcs there are.
    pub fn arc_count(&self) -> usize {
        self.arcs.len()
    }

    /// The node with this label. Spaces round it do not count, but all else does: `007` is not `7`.
    pub fn node(&self, label: &str) -> Result<u32> {
        // Some programs write an accent apart from its letter.
        let respelled = |form: String| self.labels.find(form.trim());
        let found = (self.labels.find(label.trim()))
            .or_else(|| respelled(label.nfc().collect()))
            .or_else(|| respelled(label.nfd().collect()));
        found.ok_or_else(|| {
            let example = self.label(0).map(|it| format!("; the first is {}", quote(&it)));
            Error::Invalid(format!(
                "no node is called {}{}",
                quote(label),
                example.unwrap_or("; the network is empty".into())
            ))
        })
    }

    /// A node's label, if there is such a node.
    pub fn label(&self, node: u32) -> Option<Cow<'_, str>> {
        ((node as usize) < self.node_count()).then(|| self.labels.get(node))
    }

    /// The node that each arc leaves.
    pub fn tails(&self) -> &[u32] {
        &self.arcs.tails
    }

    /// The node that each arc enters.
    pub fn heads(&self) -> &[u32] {
        &self.arcs.heads
    }

    /// Each arc's cost, gain or capacity, if the network has those.
    pub fn values(&self, role: Role) -> Option<&[f64]> {
        self.roles.contains(&role).then(|| &self.arcs.values[role.slot()][..])
    }

    /// Each node's coordinates, if the network has them.
    pub fn places(&self) -> Option<&[[f64; 2]]> {
        self.places.as_deref()
    }

    /// Whether the places are longitudes and latitudes.
    pub fn is_lon_lat(&self) -> bool {
        self.is_lon_lat
    }

    pub(super) fn required(&self, role: Role) -> Result<&[f64]> {
        self.values(role)
            .ok_or_else(|| Error::Invalid(format!("the network's arcs have no {role}")))
    }

    /// The source and the sink of a generated network, or of a DIMACS file that names them.
    pub fn source_and_sink(&self) -> Option<[u32; 2]> {
        self.ends
    }
}

pub(super) fn check_size(nodes: usize, arcs: usize) -> Result<()> {
    require!(nodes <= limits::NODES, "{nodes} nodes are over the limit of {}", limits::NODES);
    require!(arcs <= limits::ARCS, "{arcs} arcs are over the limit of {}", limits::ARCS);
    Ok(())
}

pub(super) fn check_nodes<'a>(
    nodes: impl IntoIterator<Item = &'a u32>,
    count: usize,
) -> Result<()> {
    nodes.into_iter().find(|&&node| node as usize >= count).map_or(Ok(()), |node| {
        Err(Error::Invalid(format!(
            "there is no node {node} among {count}, which are numbered from 0"
        )))
    })
}
