//! The models as `docs/lava.md` states them, on a whole grid, with the standard library's functions.

pub struct Physics {
    pub dt: f64,
    /// At the solidus, the middle point and the vent.
    pub temperatures: [f64; 3],
    /// Or fv2's critical heights, which have no middle point.
    pub adherences: [f64; 3],
    pub cooling: f64,
    /// At the solidus and the vent. The basic model has only the first.
    pub relaxations: [f64; 2],
}

pub struct Vent {
    pub cell: usize,
    pub start: f64,
    pub interval: f64,
    pub rates: Vec<f64>,
}

pub struct Oracle {
    width: usize,
    area: f64,
    is_fv2: bool,
    ground: Vec<f64>,
    is_interior: Vec<bool>,
    pub molten: Vec<f64>,
    pub temperature: Vec<f64>,
    pub solid: Vec<f64>,
    pub arrival: Vec<Option<f64>>,
    pub lost: f64,
    pub steps: u32,
}

pub const THRESHOLD: f64 = 0.05;

impl Physics {
    fn adherence(&self, kelvin: f64) -> f64 {
        let side = usize::from(kelvin > self.temperatures[1]);
        let (t, a) = (&self.temperatures[side..], &self.adherences[side..]);
        a[0] * (a[1] / a[0]).powf((kelvin - t[0]) / (t[1] - t[0]))
    }
}

/// Averages, drops those above the average, and repeats.
fn level(mobile: f64, mut tops: Vec<f64>) -> f64 {
    loop {
        let (count, mean) = (tops.len(), (mobile + tops.iter().sum::<f64>()) / tops.len() as f64);
        tops.retain(|&top| top <= mean);
        if tops.len() == count {
            return mean;
        }
    }
}

fn neighbors(at: usize, width: usize, has_corners: bool) -> Vec<usize> {
    let (north, south) = (at - width, at + width);
    let all = [north, at - 1, at + 1, south, north - 1, north + 1, south - 1, south + 1];
    all[..if has_corners { 8 } else { 4 }].into()
}

impl Oracle {
    pub fn new(
        ground: &[f64],
        width: usize,
        cell: f64,
        (thickness, kelvin): (f64, f64),
        is_fv2: bool,
    ) -> Self {
        let cells = ground.len();
        let is_inside =
            |at: usize| at >= width && at < cells - width && (1..width - 1).contains(&(at % width));
        let has_all = |at: usize| {
            neighbors(at, width, is_fv2).iter().chain([&at]).all(|&it| !ground[it].is_nan())
        };
        let is_interior: Vec<bool> = (0..cells).map(|at| is_inside(at) && has_all(at)).collect();
        let molten: Vec<f64> =
            is_interior.iter().map(|&it| if it { thickness } else { 0.0 }).collect();
        Self {
            width,
            area: cell * cell,
            is_fv2,
            ground: ground.into(),
            is_interior,
            arrival: molten.iter().map(|&it| (it > THRESHOLD).then_some(0.0)).collect(),
            molten,
            temperature: vec![kelvin; cells],
            solid: vec![0.0; cells],
            lost: 0.0,
            steps: 0,
        }
    }

    pub fn is_interior(&self, cell: usize) -> bool {
        self.is_interior[cell]
    }

    pub fn raise(&mut self, rises: impl Iterator<Item = f64>) {
        self.ground.iter_mut().zip(rises).for_each(|(ground, rise)| *ground += rise);
    }

    /// Each neighbour, and what a molten cell sends it.
    fn outflows(&self, physics: &Physics, at: usize) -> Vec<(usize, f64)> {
        let (z, h, others) =
            (self.ground[at], self.molten[at], neighbors(at, self.width, self.is_fv2));
        let top = |(side, &it): (usize, &usize)| match side {
            0..4 => self.ground[it] + self.molten[it],
            _ => z - (z - self.ground[it]) / 2_f64.sqrt() + self.molten[it],
        };
        let tops: Vec<f64> = others.iter().enumerate().map(top).collect();
        let flows: Vec<f64> = if self.is_fv2 {
            let [t_sol, _, t_vent] = physics.temperatures;
            let law = |cold: f64, hot: f64| {
                cold * (hot / cold).powf((self.temperature[at] - t_sol) / (t_vent - t_sol))
            };
            let critical = law(physics.adherences[0], physics.adherences[2]);
            let relaxation = law(physics.relaxations[0], physics.relaxations[1]).min(1.0);
            let level =
                level(h, tops.iter().copied().filter(|&it| it < z + h).chain([z]).collect());
            let yields = |top: f64| h > critical * ((z + h - top) / self.area.sqrt()).atan().cos();
            tops.iter()
                .map(|&top| f64::from(yields(top)) * relaxation * (level - top).max(0.0))
                .collect()
        } else {
            let adherence = physics.adherence(self.temperature[at]);
            if h <= adherence {
                return Vec::new();
            }
            let level = level(h - adherence, [&tops[..], &[z + adherence]].concat());
            tops.iter().map(|top| physics.relaxations[0] * (level - top).max(0.0)).collect()
        };
        others.into_iter().zip(flows).collect()
    }

    pub fn step(&mut self, physics: &Physics, vents: &[Vent]) {
        let (from, to) =
            (f64::from(self.steps) * physics.dt, f64::from(self.steps + 1) * physics.dt);
        for Vent { cell, start, interval, rates } in vents {
            let until = |time: f64| -> f64 {
                let held =
                    |index: usize| (time - start - index as f64 * interval).clamp(0.0, *interval);
                rates.iter().enumerate().map(|(index, rate)| rate * held(index)).sum()
            };
            let (depth, h) = ((until(to) - until(from)) / self.area, self.molten[*cell]);
            if self.is_fv2 {
                if *start <= to && from < start + interval * rates.len() as f64 {
                    let rate = rates.get(((to - start) / interval) as usize).unwrap_or(&0.0);
                    self.molten[*cell] += rate * physics.dt / self.area;
                    self.temperature[*cell] = physics.temperatures[2];
                }
            } else if depth > 0.0 {
                self.temperature[*cell] =
                    (h * self.temperature[*cell] + depth * physics.temperatures[2]) / (h + depth);
                self.molten[*cell] += depth;
            }
        }

        let mut molten = self.molten.clone();
        let mut heat: Vec<f64> = molten.iter().zip(&self.temperature).map(|(h, t)| h * t).collect();
        for at in (0..molten.len()).filter(|&it| self.molten[it] > 0.0) {
            for (neighbor, flow) in self.outflows(physics, at) {
                for (cell, flow) in [(at, -flow), (neighbor, flow)] {
                    molten[cell] += flow;
                    heat[cell] += flow * self.temperature[at];
                }
            }
        }

        self.molten = molten;
        for (at, heat) in heat.into_iter().enumerate() {
            let h = self.molten[at];
            if !self.is_interior[at] {
                self.lost += std::mem::take(&mut self.molten[at]) * self.area;
            } else if h > 0.0 {
                self.temperature[at] =
                    ((heat / h).powi(-3) + physics.cooling * physics.dt / h).cbrt().recip();
                if self.temperature[at] <= physics.temperatures[0] {
                    self.ground[at] += h;
                    self.solid[at] += std::mem::take(&mut self.molten[at]);
                }
                if self.molten[at] + self.solid[at] > THRESHOLD {
                    self.arrival[at].get_or_insert(to);
                }
            }
        }
        self.steps += 1;
    }
}
