//! The model as `docs/lava.md` states it, on a whole grid, with the standard library's functions.

pub struct Physics {
    pub dt: f64,
    /// At the solidus, the middle point and the vent.
    pub temperatures: [f64; 3],
    pub adherences: [f64; 3],
    pub cooling: f64,
    pub relaxation: f64,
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

impl Oracle {
    pub fn new(ground: &[f64], width: usize, cell: f64, (thickness, kelvin): (f64, f64)) -> Self {
        let cells = ground.len();
        let is_inside =
            |at: usize| at >= width && at < cells - width && (1..width - 1).contains(&(at % width));
        let has_all = |at: usize| {
            [at, at - width, at - 1, at + 1, at + width].iter().all(|&it| !ground[it].is_nan())
        };
        let is_interior: Vec<bool> = (0..cells).map(|at| is_inside(at) && has_all(at)).collect();
        let molten: Vec<f64> =
            is_interior.iter().map(|&it| if it { thickness } else { 0.0 }).collect();
        Self {
            width,
            area: cell * cell,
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
            if depth > 0.0 {
                self.temperature[*cell] =
                    (h * self.temperature[*cell] + depth * physics.temperatures[2]) / (h + depth);
                self.molten[*cell] += depth;
            }
        }

        let mut molten = self.molten.clone();
        let mut heat: Vec<f64> = molten.iter().zip(&self.temperature).map(|(h, t)| h * t).collect();
        for at in 0..molten.len() {
            let adherence = physics.adherence(self.temperature[at]);
            if self.molten[at] > adherence {
                let neighbors = [at - self.width, at - 1, at + 1, at + self.width];
                let top = |it: usize| self.ground[it] + self.molten[it];
                let tops =
                    neighbors.map(top).into_iter().chain([self.ground[at] + adherence]).collect();
                let level = level(self.molten[at] - adherence, tops);
                for neighbor in neighbors {
                    let flow = physics.relaxation * (level - top(neighbor)).max(0.0);
                    for (cell, flow) in [(at, -flow), (neighbor, flow)] {
                        molten[cell] += flow;
                        heat[cell] += flow * self.temperature[at];
                    }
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
