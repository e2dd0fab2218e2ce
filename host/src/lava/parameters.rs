//! The physics of a flow.

use std::fmt;
use std::str::FromStr;

use ferrowarp_kernels::lava::cell::Rule;
use ferrowarp_kernels::simt::math::Real;
use serde::{Deserialize, Serialize};

use crate::error::require;
use crate::io::text::quote;
use crate::limits::LAVA_MAGNITUDE;
use crate::{Error, Result};

/// Which automaton moves the lava.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Model {
    /// The basic SCIARA, with four neighbours.
    #[default]
    Basic,
    /// SCIARA-fv2, with eight.
    Fv2,
}

/// A [`Model`] in a file. A snapshot holds its place in this list, so add only at the end.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Model", rename_all = "lowercase")]
pub(super) enum StoredModel {
    Basic,
    Fv2,
}

impl Model {
    /// As a scenario spells it.
    pub fn name(self) -> &'static str {
        if self == Self::Fv2 { "fv2" } else { "basic" }
    }

    fn has(self, parameter: Parameter) -> bool {
        match parameter {
            TimeStep | VentTemperature | SolidTemperature | Cooling => true,
            MiddleTemperature | VentAdherence | MiddleAdherence | SolidAdherence | Relaxation => {
                self == Self::Basic
            }
            VentRelaxation | SolidRelaxation | VentCriticalHeight | SolidCriticalHeight | Delta => {
                self == Self::Fv2
            }
        }
    }

    /// The thickness that holds lava back, at a vent and at the solidus.
    pub(super) fn stiffnesses(self) -> [Parameter; 2] {
        match self {
            Self::Basic => [VentAdherence, SolidAdherence],
            Self::Fv2 => [VentCriticalHeight, SolidCriticalHeight],
        }
    }

    pub(super) fn check(self, parameter: Parameter) -> Result<()> {
        let own = KEYS.iter().filter(|it| self.has(it.0)).map(|it| it.1);
        require!(
            self.has(parameter),
            "{parameter} is not a parameter of model = \"{}\"; those are {}",
            self.name(),
            own.collect::<Vec<_>>().join(", ")
        );
        Ok(())
    }
}

/// One number of a model. It prints and parses as its key in a scenario.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Parameter {
    /// `dt`: the seconds in a step. It sets how fast lava moves, so it is physics too.
    TimeStep,
    /// `t_vent`: the temperature of fresh lava.
    VentTemperature,
    /// `t_int`: where the law of adherence bends. By default it lies midway.
    MiddleTemperature,
    /// `t_sol`: the temperature at which lava turns to rock.
    SolidTemperature,
    /// `a_vent`: the thickness of fresh lava that does not flow.
    VentAdherence,
    /// `a_int`: the same at `t_int`. By default the law does not bend.
    MiddleAdherence,
    /// `a_sol`: the same at `t_sol`.
    SolidAdherence,
    /// `cooling`: what a second adds to 1/T³ in lava 1 m thick.
    Cooling,
    /// `relaxation`: the share of the way to a common level that lava goes in a step.
    Relaxation,
    /// `r_vent`: for fv2, that share in fresh lava.
    VentRelaxation,
    /// `r_sol`: the same at `t_sol`.
    SolidRelaxation,
    /// `hc_vent`: for fv2, the thickness that fresh lava needs to flow on level ground.
    VentCriticalHeight,
    /// `hc_sol`: the same at `t_sol`.
    SolidCriticalHeight,
    /// `delta`: for fv2, the factor of radiation that gives `cooling`, unless that is set.
    Delta,
}

use Parameter::*;

/// In the order of the variants.
const KEYS: [(Parameter, &str); 14] = [
    (TimeStep, "dt"),
    (VentTemperature, "t_vent"),
    (MiddleTemperature, "t_int"),
    (SolidTemperature, "t_sol"),
    (VentAdherence, "a_vent"),
    (MiddleAdherence, "a_int"),
    (SolidAdherence, "a_sol"),
    (Cooling, "cooling"),
    (Relaxation, "relaxation"),
    (VentRelaxation, "r_vent"),
    (SolidRelaxation, "r_sol"),
    (VentCriticalHeight, "hc_vent"),
    (SolidCriticalHeight, "hc_sol"),
    (Delta, "delta"),
];

impl Parameter {
    /// Whether its default is worked out from the others.
    pub(super) fn follows_others(self) -> bool {
        matches!(self, MiddleTemperature | MiddleAdherence)
    }

    /// Checks a value by itself.
    pub(super) fn check(self, value: f64) -> Result<()> {
        let (is_sound, range) = match self {
            Cooling => ((0.0..=1.0).contains(&value), "from 0 to 1"),
            Relaxation | VentRelaxation | SolidRelaxation => {
                (value > 0.0 && value <= 1.0, "above 0, and at most 1")
            }
            _ => (value > 0.0 && value <= LAVA_MAGNITUDE, "above 0, and at most 1e7"),
        };
        require!(is_sound, "{self} must be {range}, not {value:?}");
        Ok(())
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(KEYS[*self as usize].1)
    }
}

impl FromStr for Parameter {
    type Err = Error;

    fn from_str(key: &str) -> Result<Self> {
        KEYS.iter().find(|it| it.1 == key).map(|it| it.0).ok_or_else(|| {
            let keys = KEYS.map(|it| it.1).join(", ");
            Error::Invalid(format!("{} is not a parameter; they are {keys}", quote(key)))
        })
    }
}

/// A [`Model`], and a value for each of its parameters. The basic model's defaults fit Etna's flow of
/// 2001, at cells of 10 m, and those of fv2 its flow of 2006.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Parameters {
    model: Model,
    values: [Option<f64>; KEYS.len()],
}

impl Parameters {
    /// A model's defaults.
    pub fn of(model: Model) -> Self {
        Self { model, ..Self::default() }
    }

    /// The same, with one value set. A run checks them all.
    pub fn with(mut self, parameter: Parameter, value: f64) -> Self {
        self.values[parameter as usize] = Some(value);
        self
    }

    /// Which model they are for.
    pub fn model(&self) -> Model {
        self.model
    }

    /// The parameters that a run uses.
    pub fn in_use(&self) -> impl Iterator<Item = Parameter> {
        let unused = if self.cooling_parameter() == Cooling { Delta } else { Cooling };
        KEYS.into_iter().map(|it| it.0).filter(move |&it| self.model.has(it) && it != unused)
    }

    pub(super) fn cooling_parameter(&self) -> Parameter {
        if self.model == Model::Fv2 && !self.is_set(Cooling) { Delta } else { Cooling }
    }

    /// The value that was set, or else the default.
    pub fn get(&self, parameter: Parameter) -> f64 {
        self.values[parameter as usize].unwrap_or_else(|| match parameter {
            TimeStep if self.model == Model::Fv2 => 120.0,
            TimeStep => 30.0,
            VentTemperature => 1360.0,
            MiddleTemperature => self.get(VentTemperature).midpoint(self.get(SolidTemperature)),
            SolidTemperature => 1143.0,
            VentAdherence => 1.0,
            MiddleAdherence => {
                let [vent, middle, solid] = self.temperatures();
                let ratio = self.get(VentAdherence) / self.get(SolidAdherence);
                self.get(SolidAdherence) * libm::pow(ratio, (middle - solid) / (vent - solid))
            }
            SolidAdherence => 12.0,
            Cooling => 5e-15,
            Relaxation => 1.0,
            VentRelaxation => 0.95,
            SolidRelaxation => 0.5,
            VentCriticalHeight => 1.5,
            SolidCriticalHeight => 40.0,
            Delta => 2.8,
        })
    }

    pub(super) fn is_set(&self, parameter: Parameter) -> bool {
        self.values[parameter as usize].is_some()
    }

    fn temperatures(&self) -> [f64; 3] {
        [VentTemperature, MiddleTemperature, SolidTemperature].map(|it| self.get(it))
    }

    pub(super) fn check_one_cooling(&self) -> Result<()> {
        require!(
            !(self.is_set(Cooling) && self.is_set(Delta)),
            "give either cooling or delta, not both"
        );
        Ok(())
    }

    pub(super) fn check(&self) -> Result<()> {
        for (parameter, _) in KEYS.into_iter().filter(|it| self.is_set(it.0)) {
            self.model.check(parameter).and(parameter.check(self.get(parameter)))?;
        }
        self.check_one_cooling()?;
        let [vent, middle, solid] = self.temperatures();
        require!(
            solid < middle && middle < vent,
            "the temperatures must be in kelvin, with t_sol < t_int < t_vent, but they are {solid}, \
             {middle} and {vent}"
        );
        Ok(())
    }

    /// What a second adds to 1/T³ in lava 1 m thick.
    fn cooling(&self, cell_size: f64) -> f64 {
        /// 3εσ / (ρ·c_v), with the emissivity, density and specific heat of SCIARA-fv2's lava.
        const RADIATION: f64 = 3.0 * 0.9 * 5.68e-8 / (2600.0 * 1150.0);
        match self.cooling_parameter() {
            Delta => RADIATION * self.get(Delta) / (cell_size * cell_size),
            _ => self.get(Cooling),
        }
    }

    /// The rule with no initial lava. `libm` gives the same bits on every system, which the standard
    /// library does not promise.
    pub(super) fn rule<R: Real>(&self, cell_size: f64) -> Rule<R> {
        let ([vent, middle, solid], log) = (self.temperatures(), |it| libm::log2(self.get(it)));
        let ([at_vent, at_solid], is_fv2) =
            (self.model.stiffnesses().map(log), self.model == Model::Fv2);
        let at_middle = if is_fv2 { at_vent.midpoint(at_solid) } else { log(MiddleAdherence) };
        let slopes =
            [(at_middle - at_solid) / (middle - solid), (at_vent - at_middle) / (vent - middle)];
        Rule {
            knee: R::of(middle - solid),
            log_adherence: R::of(at_middle),
            slopes: slopes.map(R::of),
            relaxation: R::of(self.get(if is_fv2 { SolidRelaxation } else { Relaxation })),
            relaxation_slope: R::of((log(VentRelaxation) - log(SolidRelaxation)) / (vent - solid)),
            per_cell: R::of(1.0 / cell_size),
            solidus: R::of(solid),
            vent_warmth: R::of(vent - solid),
            cooling: R::of(self.cooling(cell_size) * self.get(TimeStep)),
            initial_thickness: R::of(0.0),
            initial_warmth: R::of(0.0),
        }
    }
}
