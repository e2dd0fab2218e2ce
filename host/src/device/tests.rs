//! The choice of a device, and every field's solvers on one that is shared, full or failing.

use super::*;
use crate::maps::{
    Geometry, Idw, IdwOptions, Kriging, KrigingOptions, Samples, Shape, VariogramModel,
};
use crate::networks::{Generator, PathFinder, PathOptions, Recipe, Router};
use crate::unstable::workloads::lattice_grid;
use crate::{Grid, gmdh, lava, power};

fn small_card() -> Result<GpuInfo> {
    Ok(GpuInfo {
        index: 0,
        name: "a small card".into(),
        memory_bytes: 1 << 30,
        multiprocessors: 14,
        compute_capability: (7, 5),
        f64_slowdown: 32,
        problem: None,
        f32_instructions_per_second: 1e12,
    })
}

/// Work that takes the whole CPU this long, at 10¹¹ instructions a second.
fn work(seconds: f64, precision: Precision) -> Work {
    let core_seconds = seconds * rayon::current_num_threads() as f64;
    Work { core_seconds, gpu_instructions: seconds * 1e11, precision }
}

#[test]
fn a_small_job_leaves_the_driver_alone_unless_it_is_running() {
    let small = work(0.05, Precision::F32);
    assert!(!gpu_is_quicker(small, false, || panic!("the driver was started")).unwrap());
    assert!(gpu_is_quicker(small, true, small_card).unwrap());
}

#[test]
fn a_job_that_no_card_would_gain_on_leaves_the_driver_alone() {
    let even = Work { gpu_instructions: 1e13, ..work(0.5, Precision::F64) };
    assert!(!gpu_is_quicker(even, false, || panic!("the driver was started")).unwrap());
}

#[test]
fn a_card_that_is_slow_in_f64_gets_only_f32_work() {
    assert!(gpu_is_quicker(work(60.0, Precision::F32), false, small_card).unwrap());
    assert!(!gpu_is_quicker(work(60.0, Precision::F64), false, small_card).unwrap());
}

/// Each builds a solver, and gives its answers and where it ran.
type Job = fn(&Device) -> Result<(Vec<f64>, DeviceUsed)>;
const JOBS: [Job; 7] = [idw, kriging, paths, routes, lava_flow, outages, regression];

fn samples() -> Result<Samples> {
    let places = Vec::from_iter((0..300).map(f64::from).map(|it| [it.sin() * it, it.cos() * it]));
    Samples::new(
        Geometry::Planar,
        &places,
        &Vec::from_iter(places.iter().map(|[x, y]| x - y.abs())),
    )
}

fn idw(device: &Device) -> Result<(Vec<f64>, DeviceUsed)> {
    let samples = samples()?;
    let mut idw = Idw::new(device, &samples, IdwOptions::default())?;
    Ok((idw.map(&Grid::new(200, 150, samples.bounds())?)?.values, idw.device()))
}

fn kriging(device: &Device) -> Result<(Vec<f64>, DeviceUsed)> {
    let (samples, model) = (samples()?, VariogramModel::new(Shape::Spherical, 1.0, 9.0, 200.0));
    let mut kriging = Kriging::new(device, &samples, model, KrigingOptions::default())?;
    Ok((kriging.map(&Grid::new(20, 15, samples.bounds())?)?.predictions.values, kriging.device()))
}

fn recipe() -> Recipe {
    Recipe::new(500).paths(2).probability(0.02)
}

fn paths(device: &Device) -> Result<(Vec<f64>, DeviceUsed)> {
    let mut finder = PathFinder::generated(device, &recipe(), PathOptions::default())?;
    let tree = finder.tree(0)?.expect("no cost is negative");
    Ok((tree.distances().into(), finder.device()))
}

fn routes(device: &Device) -> Result<(Vec<f64>, DeviceUsed)> {
    let mut router = Router::new(device, &Generator::new(device).generate(&recipe())?)?;
    Ok((router.costs(&Vec::from_iter((0..40).map(|it| [it, 499])))?, router.device()))
}

fn lava_flow(device: &Device) -> Result<(Vec<f64>, DeviceUsed)> {
    let schedule = lava::Schedule::steady(2.0, 3600.0)?;
    let eruption = lava::Eruption::default().vent("", [205.0, 545.0], schedule).steps(60);
    let slope = lava::Terrain::plane(40, 60, 10.0, 0.1)?;
    let mut simulator = lava::Simulator::new(device, &slope, Precision::F64);
    let totals = simulator.run(&eruption)?.totals();
    Ok((vec![totals.area, totals.molten], simulator.device()))
}

fn outages(device: &Device) -> Result<(Vec<f64>, DeviceUsed)> {
    let (case, options) = (lattice_grid(40)?, power::SolverOptions::default());
    let mut solver = power::Solver::new(device, &case)?;
    let base = solver.solve(options)?.expect("the grid is sound");
    let solved = solver.solve_batch(&base, &power::Batch::branch_outages(0..30), options)?;
    let losses = solved.members.iter().filter_map(|it| Some(it.summary()?.losses));
    Ok((losses.collect(), solver.device()))
}

fn regression(device: &Device) -> Result<(Vec<f64>, DeviceUsed)> {
    let column = |it: u32| {
        Vec::from_iter(
            (0..60).map(|row| f64::from(row * row + it).sin() + f64::from(row * it).cos()),
        )
    };
    let columns = Vec::from_iter((1..=5).map(|it| (it.to_string(), column(it))));
    let features = Vec::from_iter(columns.iter().map(|(name, values)| (&**name, &values[..])));
    let data = gmdh::Dataset::new(("y", &column(9)), &features)?;
    let mut search = gmdh::Search::new(device, &data, &gmdh::SearchOptions::default().degree(2))?;
    let selection = search.run()?.expect("the target varies");
    Ok((selection.by_size.iter().map(|it| it.criterion).collect(), search.device()))
}

fn sixteen_threads_share(device: &Device, rounds: usize) {
    let answers = JOBS.map(|job| job(device).unwrap().0);
    let work = |thread: usize| {
        for turn in (thread..thread + rounds).map(|it| it % JOBS.len()) {
            assert!(JOBS[turn](device).unwrap().0 == answers[turn], "job {turn}");
        }
    };
    std::thread::scope(|scope| (0..16).for_each(|thread| _ = scope.spawn(move || work(thread))));
}

#[test]
fn sixteen_threads_share_the_cpu() {
    sixteen_threads_share(&Device::cpu(), 1);
}

#[test]
#[ignore = "needs a GPU"]
fn sixteen_threads_share_a_card() {
    sixteen_threads_share(&Device::gpu(0).unwrap(), 3 * JOBS.len());
}

#[test]
fn a_card_with_no_room_is_a_clear_error() {
    for job in JOBS {
        let fault = job(&Device::emulated(1, 64)).unwrap_err();
        assert!(
            matches!(&fault, crate::Error::Gpu { cause: it, .. } if it.contains("too little")),
            "{fault}"
        );
    }
}

/// These count or take the whole card's memory, so no other test may run beside them.
mod alone {
    use super::*;
    use crate::Error;

    #[test]
    #[ignore = "needs a GPU to itself"]
    fn a_thousand_solves_leak_no_memory() {
        let (device, gpu) = (Device::gpu(0).unwrap(), Gpu::open(0).unwrap());
        let free_after = |solves: usize| {
            JOBS.iter().cycle().take(solves).for_each(|job| _ = job(&device).unwrap());
            gpu.free_bytes().unwrap()
        };
        // The first round loads the kernels, which stay.
        assert_eq!(free_after(JOBS.len()), free_after(1000));
    }

    #[test]
    #[ignore = "needs a GPU to itself"]
    fn a_full_card_is_an_error_or_under_auto_the_cpu() {
        let (device, mut gpu) = (Device::gpu(0).unwrap(), Gpu::open(0).unwrap());
        let answers = JOBS.map(|job| job(&device).unwrap().0);
        let mut taken: Vec<Buffer<u8>> = Vec::new();
        for bytes in (9..34).rev().map(|power| 1 << power) {
            taken.extend(std::iter::from_fn(|| gpu.buffer(bytes).ok()));
        }
        for job in JOBS {
            let fault = job(&device).unwrap_err();
            assert!(
                matches!(&fault, Error::Gpu { cause: it, .. } if it.contains("memory")),
                "{fault}"
            );
        }
        // With one thread, `auto` wants a card that is running even for these.
        let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        let used = one_thread.install(|| JOBS.map(|job| job(&Device::auto()).unwrap().1));
        assert!(used.iter().all(|it| it.gpu_name().is_none()));
        assert!(
            used.iter().any(|it| it.note().is_some_and(|it| it.contains("memory"))),
            "{used:?}"
        );

        drop(taken);
        assert!(JOBS.map(|job| job(&device).unwrap().0) == answers);
    }

    #[test]
    #[ignore = "needs a GPU to itself"]
    fn a_launch_that_the_driver_refuses_leaves_the_card_usable() {
        use ferrowarp_kernels::scan::clear_counts;
        let mut gpu = Gpu::open(0).unwrap();
        let too_many = gpu.resident_blocks(&clear_counts).unwrap() + 1;
        // SAFETY: with no items, it writes nothing.
        let launched =
            unsafe { gpu.launch_together(&clear_counts, too_many, (std::ptr::null_mut(), 0)) };
        assert!(
            matches!(launched, Err(Error::Gpu { cause: it, .. }) if it.contains("failed to launch a kernel"))
        );
        assert!(idw(&Device::gpu(0).unwrap()).unwrap().1.gpu_name().is_some());
    }
}
