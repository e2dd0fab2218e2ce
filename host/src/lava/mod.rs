//! Lava flows over a terrain, by the SCIARA cellular automata. Units are m, s and K.
//!
//! A [`Simulator`] is built for a [`Terrain`]. It turns an [`Eruption`] into a [`Flow`], many possible
//! eruptions into a [`HazardMap`], and a mapped flow into the [`Parameters`] that fit it best. A
//! [`Scenario`] has all those inputs from a file.
//!
//! ```
//! use ferrowarp::lava::{Eruption, Schedule, Simulator, Terrain};
//! use ferrowarp::{Device, Precision};
//!
//! let slope = Terrain::plane(40, 60, 10.0, 0.1)?;
//! let an_hour = Schedule::steady(2.0, 3600.0)?;
//! let eruption = Eruption::default().vent("main", [205.0, 545.0], an_hour).steps(200);
//! let flow = Simulator::new(&Device::auto(), &slope, Precision::F64).run(&eruption)?;
//! let totals = flow.totals();
//! assert!((totals.molten + totals.solid - 7200.0).abs() < 1e-6);
//! assert!(flow.at([205.0, 505.0]).is_some_and(|cell| cell.thickness > 1.0));
//! # Ok::<(), ferrowarp::Error>(())
//! ```

mod barrier;
mod calibrate;
mod engine;
mod eruption;
mod flow;
mod footprint;
mod hazard;
mod outline;
mod parameters;
mod patch;
pub(crate) mod plain;
mod run;
mod scenario;
mod schedule;
mod simulator;
mod snapshot;
mod terrain;
mod terrain_faults;
#[cfg(test)]
mod tests;

pub use barrier::Barrier;
pub use calibrate::{Calibration, CalibrationOptions};
pub use eruption::Eruption;
pub use flow::{Flow, Spot, Totals};
pub use footprint::{Footprint, Overlap};
pub use hazard::{Hazard, HazardMap};
pub use parameters::{Model, Parameter, Parameters};
pub use scenario::Scenario;
pub use schedule::Schedule;
pub use simulator::Simulator;
pub use snapshot::Snapshot;
pub use terrain::Terrain;
