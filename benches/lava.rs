//! The lava field's kernels, run by the real solver. On a GPU they are timed by its own clock.

mod harness;

use criterion::Throughput;
use ferrowarp::lava::{Eruption, Simulator};
use ferrowarp::unstable::{LavaVariants, workloads};
use ferrowarp::{Device, Precision, Result};

use harness::{Group, measure};

const KERNELS: &[&str] = &["advance_"];

fn main() -> Result<()> {
    harness::run(&[("sciara-dense", dense), ("sciara-flows", flows)])
}

/// The rate is that of the bytes that a step must move: three reads and two writes for each cell.
fn dense(group: &mut Group, device: &Device) -> Result<()> {
    const STEPS: u32 = 20;
    // A smaller grid would stay in a card's cache.
    let (terrain, eruption) = workloads::dense_lava(2048)?;
    let eruption = eruption.steps(STEPS);
    for (name, precision, bytes) in [("f64", Precision::F64, 40), ("f32", Precision::F32, 20)] {
        let mut simulator = Simulator::new(device, &terrain, precision);
        check(&mut simulator, Simulator::new(&Device::cpu(), &terrain, precision), &eruption)?;
        group.throughput(Throughput::BytesDecimal(
            terrain.grid().cells() * bytes * u64::from(STEPS),
        ));
        let name = format!("{}-{name}", terrain.grid().width());
        measure(group, &name, &mut simulator, KERNELS, |it| it.volume(&eruption).map(drop))?;
    }
    Ok(())
}

/// The rate is that of steps, in one run and over all the runs of a hazard map.
fn flows(group: &mut Group, device: &Device) -> Result<()> {
    const STEPS: u32 = 2000;
    let (terrain, eruption) = workloads::flank_eruption()?;
    let (eruption, mut simulator) =
        (eruption.steps(STEPS), Simulator::new(device, &terrain, Precision::F64));
    check(&mut simulator, Simulator::new(&Device::cpu(), &terrain, Precision::F64), &eruption)?;
    group.throughput(Throughput::Elements(STEPS.into()));
    measure(group, "one", &mut simulator, KERNELS, |it| it.volume(&eruption).map(drop))?;

    // On a CPU, ten of these maps would take minutes.
    if simulator.device().gpu_name().is_some() {
        let hazard = workloads::sites_around(&terrain, &eruption)?;
        group
            .throughput(Throughput::Elements(u64::from(STEPS) * hazard.site_places().len() as u64));
        measure(group, "1024", &mut simulator, KERNELS, |it| {
            it.hazard(&eruption, &hazard).map(drop)
        })?;
    }
    Ok(())
}

fn check(timed: &mut Simulator, mut on_cpu: Simulator, eruption: &Eruption) -> Result<()> {
    let totals = timed.run(eruption)?.totals();
    assert!(((totals.molten + totals.solid + totals.lost) / totals.emitted - 1.0).abs() < 1e-5);
    assert_eq!(totals, on_cpu.run(eruption)?.totals());
    Ok(())
}
