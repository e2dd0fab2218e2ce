//! Kirchhoff's laws, branch by branch. It shares no code with the solver.

use nalgebra::Complex;

use crate::power::{Branch, Bus, BusKind, Case, Generator, Voltage};
use crate::testing::Random;

pub type Phasor = Complex<f64>;

pub fn phasor(Voltage { vm, va }: Voltage) -> Phasor {
    Phasor::new(vm * va.to_radians().cos(), vm * va.to_radians().sin())
}

fn index(case: &Case, number: u32) -> usize {
    case.buses().iter().position(|bus| bus.number == number).unwrap()
}

pub fn is_live(case: &Case, number: u32) -> bool {
    case.buses()[index(case, number)].kind != BusKind::Isolated
}

fn ends(case: &Case, it: &Branch) -> Option<[usize; 2]> {
    let is_in_service = it.is_on && is_live(case, it.from) && is_live(case, it.to);
    is_in_service.then(|| [index(case, it.from), index(case, it.to)])
}

/// The MVA into each end of each branch: an ideal transformer, and then a π.
pub fn flows(case: &Case, voltages: &[Phasor]) -> Vec<[Phasor; 2]> {
    let flow = |it: &Branch| {
        let [from, to] = ends(case, it)?.map(|end| voltages[end]);
        let inner = from
            / phasor(Voltage { vm: if it.ratio == 0.0 { 1.0 } else { it.ratio }, va: it.shift });
        let (through, charging) =
            ((inner - to) / Phasor::new(it.r, it.x), Phasor::new(0.0, it.b / 2.0));
        let powers =
            [inner * (inner * charging + through).conj(), to * (to * charging - through).conj()];
        Some(powers.map(|power| power * case.base_mva()))
    };
    case.branches().iter().map(|it| flow(it).unwrap_or_default()).collect()
}

/// The MVA that leave each bus through its branches and its shunt.
pub fn sent(case: &Case, voltages: &[Phasor]) -> Vec<Phasor> {
    let shunt = |(bus, voltage): (&Bus, &Phasor)| Phasor::new(bus.gs, -bus.bs) * voltage.norm_sqr();
    let mut sent: Vec<Phasor> = case.buses().iter().zip(voltages).map(shunt).collect();
    for (branch, [from, to]) in case.branches().iter().zip(flows(case, voltages)) {
        sent[index(case, branch.from)] += from;
        sent[index(case, branch.to)] += to;
    }
    sent
}

/// Whether every live bus has a path to one of type slack.
pub fn is_connected(case: &Case) -> bool {
    let is_done = |bus: &Bus| [BusKind::Slack, BusKind::Isolated].contains(&bus.kind);
    let mut reached: Vec<bool> = case.buses().iter().map(is_done).collect();
    let links: Vec<_> = case.branches().iter().filter_map(|it| ends(case, it)).collect();
    while let Some(link) = links.iter().find(|[from, to]| reached[*from] != reached[*to]) {
        link.iter().for_each(|&end| reached[end] = true);
    }
    !reached.contains(&false)
}

/// A case's tables, to be changed.
#[derive(Clone)]
pub struct Grid {
    pub buses: Vec<Bus>,
    pub generators: Vec<Generator>,
    pub branches: Vec<Branch>,
}

impl Grid {
    pub fn case(&self) -> Case {
        Case::new(50.0, self.buses.clone(), self.generators.clone(), self.branches.clone()).unwrap()
    }

    /// With one slack, the reactive limits of a random grid would soon leave none.
    pub fn with_wide_limits(mut self) -> Self {
        self.generators
            .iter_mut()
            .for_each(|it| (it.qmin, it.qmax) = (3.0 * it.qmin, 3.0 * it.qmax));
        (self.generators[0].qmin, self.generators[0].qmax) = (-500.0, 500.0);
        self
    }

    /// A light load on a random tree with more branches, and every oddity of the model.
    pub fn random(seed: u64, count: usize, slacks: usize) -> Self {
        let mut random = Random::new(seed);
        let number = |bus: usize| (bus * 37 % 1009 + 1) as u32;
        let mut grid = Self { buses: Vec::new(), generators: Vec::new(), branches: Vec::new() };
        for bus in 0..count {
            let kind = if bus < slacks {
                BusKind::Slack
            } else {
                random.pick(&[BusKind::Pq, BusKind::Pq, BusKind::Pv])
            };
            let plain = Bus::new(number(bus), kind)
                .with_load(random.between(0.0, 6.0), random.between(-1.0, 3.0));
            let (gs, bs) = (random.pick(&[0.0, 0.3]), random.pick(&[0.0, 2.0, -1.0]));
            grid.buses.push(Bus {
                gs,
                bs,
                va: 170.0 + random.between(0.0, 1.0),
                vmin: 1.002,
                vmax: 1.018,
                ..plain
            });
            let vg = random.between(1.0, 1.02);
            for unit in 0..random.below(3) + u32::from(bus < slacks) {
                let (qmin, qmax) = (random.between(-9.0, 0.0), random.between(1.0, 9.0));
                let is_on = (unit == 0 && bus < slacks) || random.below(5) > 0;
                let plain = Generator::new(number(bus), random.between(0.0, 7.0), vg);
                grid.generators.push(Generator { qg: 0.5, qmin, qmax, is_on, ..plain });
            }
        }
        let tree = (1..count).map(|bus| (random.below(bus) as usize, bus)).collect::<Vec<_>>();
        let more =
            (0..count / 2).map(|_| (random.below(count) as usize, random.below(count) as usize));
        for (index, (from, to)) in tree.into_iter().chain(more.collect::<Vec<_>>()).enumerate() {
            let plain = Branch::new(
                number(from),
                number(to),
                random.between(0.0, 0.02),
                random.between(0.02, 0.08),
            );
            grid.branches.push(Branch {
                b: random.pick(&[0.0, 0.02]),
                ratings: [random.pick(&[0.0, 8.0, 20.0]); 3],
                ratio: random.pick(&[0.0, 0.0, 0.99, 1.01]),
                shift: random.pick(&[0.0, 0.0, 0.7]),
                is_on: index + 1 < count || random.below(4) > 0,
                ..plain
            });
        }
        grid.buses.push(Bus::new(2000, BusKind::Isolated).with_load(9.0, 9.0));
        grid.generators.push(Generator::new(2000, 5.0, 1.0));
        grid.branches.insert(0, Branch::new(2000, number(0), 0.0, 0.0));
        grid.buses.rotate_left(count / 2);
        grid
    }
}
