//! Where lava may go, over many eruptions that might happen.

mod sums;

use self::sums::{Runs, Sums};
use super::eruption::title;
use super::run::Run;
use super::{Eruption, Model, Schedule, Simulator, Terrain};
use crate::device::require_host_bytes;
use crate::error::require;
use crate::io::Raster;
use crate::limits::{HAZARD_SITES, MAGNITUDE};
use crate::progress::Meter;
use crate::{Bounds, Error, Result};

/// Sites at which a vent may open, and classes of eruption. Each pair of them is one run, whose
/// weight is the product of theirs.
#[derive(Clone, Debug, Default)]
pub struct Hazard {
    sites: Vec<([f64; 2], f64)>,
    classes: Vec<(Schedule, f64)>,
}

impl Hazard {
    /// Adds a site, which has to be on an interior cell.
    pub fn site(mut self, place: [f64; 2], weight: f64) -> Self {
        self.sites.push((place, weight));
        self
    }

    /// As [`Eruption::volume_error`], for the classes.
    #[doc(hidden)]
    pub fn volume_error(&self, base: &Eruption) -> f64 {
        self.classes.iter().map(|it| it.0.volume_error(base.parameters)).fold(0.0, f64::max)
    }

    /// Adds a site of weight 1 in the middle of each square of this side, from the north-west corner
    /// of `bounds` on. Those on or beside a cell with no data are left out, even at a corner.
    pub fn lattice(
        mut self,
        terrain: &Terrain,
        spacing: f64,
        bounds: impl Into<Bounds>,
    ) -> Result<Self> {
        let bounds = bounds.into();
        require!(spacing > 0.0, "spacing must be above 0, not {spacing:?}");
        require!(
            bounds.width() > 0.0 && bounds.height() > 0.0,
            "bounds must be [xmin, ymin, xmax, ymax], with each minimum below its maximum"
        );
        let [across, down] =
            [bounds.width(), bounds.height()].map(|side| (side / spacing).round().max(1.0));
        require!(
            across * down <= HAZARD_SITES as f64,
            "the lattice has over {HAZARD_SITES} sites; raise its spacing"
        );
        // A side that is under half the spacing still gets a site, in its middle.
        let offsets = |count: f64, side: f64| {
            (0..count as usize)
                .map(move |it| (it as f64 + 0.5) * spacing)
                .map(move |it| if it > side { side / 2.0 } else { it })
        };
        let places = offsets(down, bounds.height()).flat_map(|y| {
            offsets(across, bounds.width()).map(move |x| [bounds.west + x, bounds.north - y])
        });
        let is_interior = |&place: &_| {
            terrain.grid().cell_at(place).is_some_and(|it| terrain.is_interior(it, Model::Fv2))
        };
        let before = self.sites.len();
        self.sites.extend(places.filter(is_interior).map(|place| (place, 1.0)));
        require!(
            self.sites.len() > before,
            "no site of the lattice is on the terrain; check its bounds and spacing"
        );
        Ok(self)
    }

    /// Multiplies the weight of each site so far by a raster's value there, or by 0 if it has none.
    /// The raster may be on any grid in the terrain's coordinates.
    pub fn weighted_by(mut self, probability: &Raster) -> Result<Self> {
        for ([x, y], weight) in &mut self.sites {
            let factor = probability.at([*x, *y]).unwrap_or(0.0);
            if !is_weight(factor) {
                return Err(probability.error(format!(
                    "its value at ({x}, {y}) is {factor}, which is no probability"
                )));
            }
            *weight *= factor;
        }
        match self.sites.iter().any(|(_, weight)| *weight != 0.0) {
            true => Ok(self),
            false => Err(probability
                .error("it is above 0 at no site; is it in the terrain's coordinates?".into())),
        }
    }

    /// Adds a class of eruption.
    pub fn class(mut self, schedule: Schedule, weight: f64) -> Self {
        self.classes.push((schedule, weight));
        self
    }

    /// The places of the sites that will be run: those with a weight.
    pub fn site_places(&self) -> Vec<[f64; 2]> {
        self.sites.iter().filter(|(_, weight)| *weight > 0.0).map(|(place, _)| *place).collect()
    }

    /// The count of classes that will be run.
    pub fn class_count(&self) -> usize {
        self.classes.iter().filter(|(_, weight)| *weight > 0.0).count()
    }
}

pub(super) fn is_weight(weight: f64) -> bool {
    (0.0..=MAGNITUDE).contains(&weight)
}

/// Those of some items that have a weight, each with its share of the whole.
fn shares<'a, T>(kind: &str, items: &'a [(T, f64)]) -> Result<Vec<(&'a T, f64)>> {
    if let Some(index) = items.iter().position(|(_, weight)| !is_weight(*weight)) {
        let (name, weight) = (title(kind, "", index), items[index].1);
        return Err(Error::Invalid(format!(
            "the weight of {name} must be 0 or more, not {weight:?}"
        )));
    }
    let total: f64 = items.iter().map(|(_, weight)| weight).sum();
    require!(total > 0.0, "a hazard map needs a {kind} with a weight above 0");
    Ok(items.iter().filter(|it| it.1 > 0.0).map(|(item, weight)| (item, weight / total)).collect())
}

/// Three values for each cell of a terrain, row by row. They are NaN where it has no data.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct HazardMap {
    /// The weighted share of the runs that end with the cell covered.
    pub probability: Raster,
    /// The fewest seconds in which any run covers it, or NaN if none does.
    pub arrival: Raster,
    /// The greatest thickness that any run ends with.
    pub thickness: Raster,
    /// The count of runs.
    pub runs: usize,
    /// Those that `max_steps` cut short. They count as they stood then.
    pub unfinished_runs: usize,
    /// Whether any run ended with molten lava, which might have gone further.
    pub has_molten_lava: bool,
    /// Whether any run lost lava at the terrain's edge, or at that of a hole in its data.
    pub has_lost_lava: bool,
}

impl Simulator {
    /// Runs each class from each site. `base` gives the physics, the threshold and when to stop; its
    /// own vents are not used.
    pub fn hazard(&mut self, base: &Eruption, hazard: &Hazard) -> Result<HazardMap> {
        let (terrain, cells) = (&self.terrain, self.terrain.grid().cells() as usize);
        let (sites, classes) = (shares("site", &hazard.sites)?, shares("class", &hazard.classes)?);
        for (index, (place, _)) in hazard.sites.iter().enumerate() {
            terrain.vent_cell(&title("site", "", index), *place, base.parameters.model())?;
        }
        require_host_bytes("a hazard map of this terrain", 48.0 * cells as f64)?;

        // Runs of a class come together, since they last about as long.
        let count = sites.len() * classes.len();
        let pair = |run: usize| (sites[run % sites.len()], classes[run / sites.len()]);
        let base = Eruption { vents: Vec::new(), vent_grid: None, ..base.clone() };
        let source = |run: usize| {
            let ((place, _), (schedule, _)) = pair(run);
            Run::new(&base.clone().vent("", *place, schedule.clone()), terrain)
        };
        let samples: Vec<Run> =
            (0..count).step_by(sites.len()).map(source).collect::<Result<_>>()?;
        self.engine.choose(&samples, count, 1)?;

        let Self { engine, listener, cluster, .. } = self;
        let work = |_| {
            let hand = cluster.hand(count);
            let mut runs = Runs::new(&base, hand.iter().map(|&run| pair(run).0.1 * pair(run).1.1));
            let meter = Meter::new(listener.as_ref(), 0);
            engine.run_many(hand.len(), &|run| source(hand[run]), &mut runs, meter)?;
            Ok(runs.sums)
        };
        let mut sums = Sums::default();
        cluster.gather(cluster.size(), work, |_, more| -> Result<()> {
            sums.add(more);
            Ok(())
        })?;
        cluster.dismiss_helpers()?;
        Ok(sums.into_map(terrain))
    }
}
