//! The physics of a flow.

use std::fmt;
use std::str::FromStr;

use ferrowarp_kernels::lava::cell::Rule;
use ferrowarp_kernels::simt::math::Real;

use crate::error::require;
use crate::io::text::quote;
use crate::limits::LAVA_MAGNITUDE;
use crate::{Error, Result};

/// One number of the model. It prints and parses as its key in a scenario.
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
}

use Parameter::*;

/// In the order of the variants.
const KEYS: [(Parameter, &str); 9] = [
    (TimeStep, "dt"),
    (VentTemperature, "t_vent"),
    (MiddleTemperature, "t_int"),
    (SolidTemperature, "t_sol"),
    (VentAdherence, "a_vent"),
    (MiddleAdherence, "a_int"),
    (SolidAdherence, "a_sol"),
    (Cooling, "cooling"),
    (Relaxation, "relaxation"),
];

impl Parameter {
    /// Every parameter.
    pub fn all() -> impl Iterator<Item = Self> {
        KEYS.into_iter().map(|(parameter, _)| parameter)
    }

    /// Whether its default is worked out from the others.
    pub(super) fn follows_others(self) -> bool {
        matches!(self, MiddleTemperature | MiddleAdherence)
    }

    /// Checks a value by itself.
    pub(super) fn check(self, value: f64) -> Result<()> {
        let (is_sound, range) = match self {
            Cooling => ((0.0..=1.0).contains(&value), "from 0 to 1"),
            Relaxation => (value > 0.0 && value <= 1.0, "above 0, and at most 1"),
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

/// A value for each [`Parameter`]. The defaults fit Etna's flow of 2001, at cells of 10 m.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Parameters([Option<f64>; KEYS.len()]);

impl Parameters {
    /// The same, with one value set. A run checks them all.
    pub fn with(mut self, parameter: Parameter, value: f64) -> Self {
        self.0[parameter as usize] = Some(value);
        self
    }

    /// The value that was set, or else the default.
    pub fn get(&self, parameter: Parameter) -> f64 {
        self.0[parameter as usize].unwrap_or_else(|| match parameter {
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
        })
    }

    pub(super) fn is_set(&self, parameter: Parameter) -> bool {
        self.0[parameter as usize].is_some()
    }

    fn temperatures(&self) -> [f64; 3] {
        [VentTemperature, MiddleTemperature, SolidTemperature].map(|it| self.get(it))
    }

    pub(super) fn check(&self) -> Result<()> {
        Parameter::all()
            .zip(self.0)
            .try_for_each(|(it, set)| set.map_or(Ok(()), |value| it.check(value)))?;
        let [vent, middle, solid] = self.temperatures();
        require!(
            solid < middle && middle < vent,
            "the temperatures must be in kelvin, with t_sol < t_int < t_vent, but they are {solid}, \
             {middle} and {vent}"
        );
        Ok(())
    }

    /// `libm` gives the same bits on every system, which the standard library does not promise.
    pub(super) fn rule<R: Real>(
        &self,
        initial_thickness: f64,
        initial_temperature: f64,
    ) -> Rule<R> {
        let [vent, middle, solid] = self.temperatures();
        let [at_vent, at_middle, at_solid] =
            [VentAdherence, MiddleAdherence, SolidAdherence].map(|it| libm::log2(self.get(it)));
        let slopes =
            [(at_middle - at_solid) / (middle - solid), (at_vent - at_middle) / (vent - middle)];
        Rule {
            knee: R::of(middle - solid),
            log_adherence: R::of(at_middle),
            slopes: slopes.map(R::of),
            relaxation: R::of(self.get(Relaxation)),
            solidus: R::of(solid),
            vent_warmth: R::of(vent - solid),
            cooling: R::of(self.get(Cooling) * self.get(TimeStep)),
            initial_thickness: R::of(initial_thickness),
            initial_warmth: R::of(initial_temperature - solid),
        }
    }
}
