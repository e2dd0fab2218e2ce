//! Every experiment: what it asks, where its paper asked it, and what that paper found.

use super::findings::{Claim, MARGIN, Measured, Verdict};
use super::power::Matrix;
use super::{Experiment, database, geomagnetic, gmdh, lava, maps};
use super::{networks, pollution, power, routes, speed};
use crate::report::rounded;

macro_rules! thesis {
    ($part:literal) => {
        Some(concat!("Spridon's thesis, ", $part, ", on a Core i7-10750H and a GeForce RTX 2060"))
    };
}

macro_rules! tran {
    ($part:literal) => {
        Some(concat!("Tran and others, ", $part, ", on Opteron 2220s and a GeForce 8800 GTS"))
    };
}

macro_rules! filippone {
    ($part:literal) => {
        Some(concat!("Filippone and others, ", $part, ", on a Core i7 and a Tesla C1060"))
    };
}

macro_rules! ybus_paper {
    ($part:literal) => {
        Some(concat!("The Y-bus paper, ", $part, ", on a Core i7-4500U and a GeForce GT 745M"))
    };
}

pub const EXPERIMENTS: &[Experiment] = &[
    Experiment {
        name: "generate",
        question: "From what size does a GPU pay, for making a random network?",
        paper: thesis!("section 2.4"),
        data: None,
        needs_gpu: false,
        run: |settings, report| networks::generate(settings).run(settings, report),
        claims: &[
            ("A GPU does not pay under 50 nodes.", |it| it.gpu_does_not_pay(&["10"])),
            ("It pays for large networks: 19 times at 10,000 nodes.", |it| it.gpu_pays(&["10000"])),
        ],
    },
    Experiment {
        name: "min-loss-dijkstra",
        question: "How fast is a minimum-loss search of a dense network, by two rules for its frontier?",
        paper: thesis!("section 3.4"),
        data: None,
        needs_gpu: false,
        run: |settings, report| networks::min_loss_dijkstra(settings).run(settings, report),
        claims: &[
            ("A GPU pays for large networks: 390 times at 40,000 nodes.", |it| {
                it.gpu_pays(&["thesis-40000"])
            }),
            ("Its gain grows with the network.", |it| {
                it.gpu_gains_more("thesis-40000", "thesis-2000")
            }),
        ],
    },
    Experiment {
        name: "min-loss-bellman-ford",
        question: "How does Bellman-Ford's time grow with a network's size and density?",
        paper: thesis!("section 3.4"),
        data: None,
        needs_gpu: false,
        run: |settings, report| networks::min_loss_bellman_ford(settings).run(settings, report),
        claims: &[
            ("A GPU pays for large networks: 5.8 times at 10,000 nodes.", |it| {
                it.gpu_pays(&["10000-at-0.24"])
            }),
            ("Its time grows more slowly with density than the CPU's.", |it| {
                it.gpu_gains_more("5000-at-0.9", "5000-at-0.01")
            }),
        ],
    },
    Experiment {
        name: "generalized-flow",
        question: "How long does the greatest flow through a dense network with losses take?",
        paper: thesis!("section 4.3"),
        data: None,
        needs_gpu: false,
        run: |settings, report| networks::generalized_flow(settings).run(settings, report),
        claims: &[(
            "A GPU pays at every size from 2,000 to 25,000 nodes: 2.7 to 5.7 times.",
            |it| it.gpu_pays(&["2000", "5000", "10000", "15000", "20000", "25000"]),
        )],
    },
    Experiment {
        name: "route-lattice",
        question: "What does a GPU gain on a long, thin network, such as a city's roads?",
        paper: tran!("Figure 6"),
        data: None,
        needs_gpu: false,
        run: |settings, report| networks::route_lattice(settings).run(settings, report),
        claims: &[(
            "A GPU pays for its search of a lattice, which is Bellman-Ford's: 2 times.",
            |it| it.gpu_pays(&["bellman-ford-1000"]),
        )],
    },
    Experiment {
        name: "route-all-pairs",
        question: "For all pairs, at what size and density do min-plus products beat a search from each node?",
        paper: tran!("Table 2"),
        data: None,
        needs_gpu: false,
        run: |settings, report| routes::all_pairs(settings).run(settings, report),
        claims: &[
            ("A GPU should pay for repeated squaring: 30 times, as for a plain product.", |it| {
                it.gpu_pays(&["squaring-8192-at-1"])
            }),
            ("Past 20,000 nodes a matrix is impractical, and searches are the way.", |it| {
                it.is_slower(it.best_column(), "floyd-warshall-24576-at-1", "search-24576-at-1")
            }),
        ],
    },
    Experiment {
        name: "route-database",
        question: "For a network in MySQL, how fast are a client, loadable functions and a stored procedure?",
        paper: Some("Tran and others, on MySQL. They give no times"),
        data: Some(&[database::ROME]),
        needs_gpu: false,
        run: database::run,
        claims: &[(
            "The procedure is slow, and the others are quick once they have a copy.",
            |it| {
                it.settings.database.ok_or("--database")?;
                let slower_than = |way| it.is_slower("query_seconds", "procedure", way);
                both(slower_than("client"), slower_than("functions"))
            },
        )],
    },
    Experiment {
        name: "pollution-idw",
        question: "From what size does a GPU pay, for a pollution map of four stations?",
        paper: thesis!("Table 5.1"),
        data: Some(&[maps::STATIONS]),
        needs_gpu: false,
        run: |settings, report| maps::pollution_idw(settings)?.run(settings, report),
        claims: &[
            ("A GPU does not pay for maps of 150×100 and 300×200.", |it| {
                it.gpu_does_not_pay(&["150x100", "300x200"])
            }),
            ("It pays for large maps: 19 times at 4800×3200.", |it| it.gpu_pays(&["4800x3200"])),
        ],
    },
    Experiment {
        name: "pollution-study",
        question: "How does a city's air differ from January to May, and on weekends?",
        paper: Some(
            "Spridon's thesis, section 5.3, on Brașov in 2020. It gives maps, but no figures",
        ),
        data: Some(&[pollution::READINGS]),
        needs_gpu: false,
        run: pollution::run,
        claims: &[(
            "All four pollutants are lower in May, under lockdown, than in January.",
            air_clears,
        )],
    },
    Experiment {
        name: "geomagnetic",
        question: "How much closer than IDW is kriging on a magnetic survey, and how much slower?",
        paper: thesis!("section 5.5"),
        data: Some(&[geomagnetic::SURVEY]),
        needs_gpu: false,
        run: geomagnetic::run,
        claims: &[
            ("Kriging is closer: its median error is 2.9 to 3.7 µT, and IDW's 4.5 to 4.9.", |it| {
                error_is_less(it, "kriging-800", "idw-800")
            }),
            ("Errors fall as the grid gets finer, from 400×400 to 1600×1600.", |it| {
                both(
                    error_is_less(it, "idw-1600", "idw-400"),
                    error_is_less(it, "kriging-1600", "kriging-400"),
                )
            }),
            ("Kriging is slower.", |it| it.is_slower(it.best_column(), "kriging-800", "idw-800")),
            ("A GPU gains more for IDW: 104 times at 1600×1600, and 10 for kriging.", |it| {
                it.gpu_gains_more("idw-1600", "kriging-1600")
            }),
        ],
    },
    Experiment {
        name: "lava-scaling",
        question: "How does a lava flow's time grow with its grid, and with the lava on it?",
        paper: filippone!("Table 1"),
        data: Some(&[lava::ETNA]),
        needs_gpu: false,
        run: |settings, report| lava::scaling(settings)?.run(settings, report),
        claims: &[
            ("A GPU pays: 63 times on Etna, and 121 to 154 on planes of 512² to 4096².", |it| {
                it.gpu_pays(&["volcano", "dense-512", "dense-1024", "dense-2048", "dense-4096"])
            }),
            ("It gains more on a large plane than on a real flow.", |it| {
                it.gpu_gains_more("dense-4096", "volcano")
            }),
        ],
    },
    Experiment {
        name: "lava-memory",
        question: "What does a lava flow gain from a GPU's shared memory?",
        paper: filippone!("section 5"),
        data: None,
        needs_gpu: true,
        run: lava::memory,
        claims: &[("Shared memory pays: up to 1.5 times.", |it| {
            it.gpu_pays(&["dense-512", "dense-1024", "dense-2048", "dense-4096"])
        })],
    },
    Experiment {
        name: "lava-precision",
        question: "Is f32 enough for a lava flow?",
        paper: filippone!("section 5"),
        data: Some(&[lava::ETNA]),
        needs_gpu: false,
        run: lava::precision,
        claims: &[
            ("After 15,000 steps, f32 covers the same area but for a few cells.", |it| {
                let percent = it.value("15000", "covered_by_one_percent")?;
                let figures = format!("{}% are covered by one run only", rounded(percent, 2));
                Ok((percent < 1.0, figures + ", and under 1% counts as few"))
            }),
            ("At most 4% of the cells differ in their third digit.", |it| {
                let percent = it.value("15000", "over_thousandth_percent")?;
                Ok((percent <= 4.0, format!("{}% do", rounded(percent, 2))))
            }),
        ],
    },
    Experiment {
        name: "ybus",
        question: "From what size does a GPU pay, for a power grid's admittance matrix?",
        paper: ybus_paper!("Table I"),
        data: Some(&power::CASES),
        needs_gpu: false,
        run: |settings, report| Matrix::Ybus.study(settings)?.run(settings, report),
        claims: MATRIX_CLAIMS,
    },
    Experiment {
        name: "jacobian",
        question: "From what size does a GPU pay, for the Jacobian of a power flow?",
        paper: ybus_paper!("Table II"),
        data: Some(&power::CASES),
        needs_gpu: false,
        run: |settings, report| Matrix::Jacobian.study(settings)?.run(settings, report),
        claims: MATRIX_CLAIMS,
    },
    Experiment {
        name: "block-size",
        question: "How many threads should a GPU's block have, for a power flow?",
        paper: ybus_paper!("section VII"),
        data: Some(&[power::POLISH]),
        needs_gpu: true,
        run: power::block_size,
        claims: &[
            ("For the Y-bus, blocks of 1,024 threads are slower than those of 64.", |it| {
                it.with_gpu()?.is_slower("ybus_seconds", "1024", "64")
            }),
            ("For the Jacobian they are alike.", |it| {
                let (ratio, figures) =
                    it.with_gpu()?.time_ratio("jacobian_seconds", ["1024", "64"])?;
                Ok((ratio.max(ratio.recip()) < MARGIN, figures))
            }),
        ],
    },
    Experiment {
        name: "gmdh-balance",
        question: "How evenly does the paper's scheme share out a regression's subsets, and how long do they take?",
        paper: Some("The GMDH paper, section 3. It gives the scheme, but no measurement"),
        data: None,
        needs_gpu: false,
        run: gmdh::balance,
        claims: &[("Its scheme loads all workers evenly.", loads_are_even)],
    },
    Experiment {
        name: "speed",
        question: "How long do the named workloads take?",
        paper: None,
        data: Some(&[]),
        needs_gpu: false,
        run: speed::run,
        claims: &[],
    },
];

const MATRIX_CLAIMS: &[Claim] = &[
    ("A GPU does not pay for 14 buses.", |it| it.gpu_does_not_pay(&["14"])),
    ("It pays for 118, 300 and 2,383 buses.", |it| it.gpu_pays(&["118", "300", "2383"])),
    ("Its gain grows with the grid.", |it| it.gpu_gains_more("2383", "118")),
];

fn both(first: Verdict, second: Verdict) -> Verdict {
    let (first, second) = (first?, second?);
    Ok((first.0 && second.0, format!("{}; {}", first.1, second.1)))
}

fn air_clears(measured: &Measured) -> Verdict {
    measured
        .settings
        .data
        .ok_or("real readings from --data, since the stand-in has a season built in")?;
    let (mut all_fall, mut changes) = (true, Vec::new());
    for (name, _) in pollution::POLLUTANTS {
        let ratio =
            measured.value(name, "map_means/may")? / measured.value(name, "map_means/january")?;
        all_fall &= ratio < 1.0;
        changes.push(format!("{name} {:+.0}%", 100.0 * (ratio - 1.0)));
    }
    Ok((all_fall, format!("the changes are {}", changes.join(", "))))
}

/// Errors do not vary from run to run as times do, so a twentieth counts.
fn error_is_less(measured: &Measured, row: &str, other: &str) -> Verdict {
    let error = |row| measured.value(row, "median_abs_error");
    let (less, more) = (error(row)?, error(other)?);
    let [first, second] = [less, more].map(|it| rounded(it, 3));
    let figures = format!("it is {first} for {row} and {second} for {other}, in the input's unit");
    Ok((less < 0.95 * more, figures))
}

fn loads_are_even(measured: &Measured) -> Verdict {
    let most_over_mean = |split: &str| {
        let loads = measured.json["loads"][split].as_array().map_or(&[][..], Vec::as_slice);
        let loads: Vec<f64> = loads.iter().filter_map(|it| it.as_f64()).collect();
        loads.iter().copied().fold(0.0, f64::max) * loads.len() as f64 / loads.iter().sum::<f64>()
    };
    let [even, counter] = ["even_split", "binary_counter"].map(most_over_mean);
    let figures = format!(
        "the busiest has {} times the mean, and under a binary counter {}",
        rounded(even, 4),
        rounded(counter, 3)
    );
    Ok((even < MARGIN, figures))
}
