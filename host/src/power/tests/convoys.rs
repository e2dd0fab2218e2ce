//! That convoys settle members themselves. If they did not, the last resort would hide it.

use ferrowarp_kernels::power::edit::Member;
use ferrowarp_kernels::power::outcome::Status;

use crate::Device;
use crate::device::Work;
use crate::power::gpu::OnGpu;
use crate::power::model::{Model, Task};
use crate::power::part::Wanted;
use crate::power::roster::Roster;
use crate::power::{Batch, MonteCarlo, Solver, SolverOptions, cpu};
use crate::progress::Meter;
use crate::testing::on_every_device;
use crate::unstable::workloads::lattice_grid;

on_every_device!(convoys_settle_loads_and_outages_as_newton_does);

fn convoys_settle_loads_and_outages_as_newton_does(device: &Device) {
    // The top of its tree takes several runs of levels, and has rows of more than one chunk.
    let (case, options) = (lattice_grid(700).unwrap(), SolverOptions::default());
    let base = Solver::new(&Device::cpu(), &case).unwrap().solve(options).unwrap().unwrap();
    let (model, meter) = (&Model::new(&case).unwrap(), &Meter::new(None, 0));
    let (start, wanted) = (&base.as_start(model).unwrap(), Wanted { voltages: 700, breaches: 0 });
    let outages = Batch::branch_outages(case.branches_in_service().skip(40).step_by(90));
    for batch in [Batch::monte_carlo(MonteCarlo::new(3)), outages] {
        let roster = Roster::new(&batch, model, &base, false).unwrap();
        let members: Vec<Member> = (0..batch.len()).filter_map(|it| roster.member(it)).collect();
        let mut task =
            Task { rules: options.rules(model).unwrap(), start, edits: &roster.edits, shared: &[] };
        task.rules.draws = roster.draws;
        let want = cpu::solve_each(model, task, &members, wanted, meter).unwrap();

        let task = Task { shared: &cpu::factor_start(model, task), ..task };
        let got = match device.gpu_for(Work::NONE).unwrap() {
            Some(mut gpu) => {
                let (mut own, gpu) = (OnGpu::new(&mut gpu, model).unwrap(), &mut gpu);
                own.start(gpu, task).and_then(|()| own.start_convoys(gpu, model, task)).unwrap();
                own.solve_convoys(gpu, model, task, &members, wanted)
            }
            None => cpu::solve_convoys(
                model,
                (task, &cpu::Convoys::new(model, task)),
                &members,
                wanted,
                meter,
            ),
        };
        let got = got.unwrap();
        assert!(members.len() >= 3 && got.tallies == want.tallies);
        // With a wrong response to an outage, some would still get there, but slowly.
        assert!(got.outcomes.iter().all(|it| it.status == Status::SOLVED && it.iterations <= 9));
        for (got, want) in got.voltages.iter().zip(&want.voltages) {
            assert!(
                (got.magnitude - want.magnitude).abs() < 1e-7
                    && (got.degrees - want.degrees).abs() < 1e-4
            );
        }
    }
}
