//! Running as one of several ranks, under `mpirun` or `srun`.
//!
//! Every rank reads the input and runs the whole command. The solvers share out their pieces through
//! [`Cluster`], and only the leader, rank 0, prints and writes.

#[cfg(feature = "mpi")]
mod mpi;

use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::process::Command;
use std::sync::OnceLock;

use anyhow::Result;
use ferrowarp::Error;
use ferrowarp::unstable::Cluster;

use crate::ending::Ending;
use crate::outputs::is_pipe;

/// What Open MPI, MPICH and Slurm call a process's rank, and the count of ranks.
const VARIABLES: [[&str; 2]; 3] = [
    ["OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"],
    ["PMI_RANK", "PMI_SIZE"],
    ["SLURM_PROCID", "SLURM_STEP_NUM_TASKS"],
];

/// This process among the others. The default is one on its own.
#[derive(Clone, Default)]
pub struct Seat {
    pub cluster: Cluster,
    /// Its number among the ranks of its machine.
    pub local_rank: usize,
    /// The other ranks that may run on its cores.
    pub rivals: usize,
}

static SEAT: OnceLock<Seat> = OnceLock::new();

impl Seat {
    /// Makes this the seat of the command that is about to run.
    pub fn take(&self) {
        SEAT.get_or_init(|| self.clone());
    }
}

pub fn seat() -> &'static Seat {
    SEAT.get_or_init(Seat::default)
}

pub fn is_leader() -> bool {
    seat().cluster.is_leader()
}

/// What a launcher says of this process.
struct Launch {
    rank: usize,
    size: usize,
    size_variable: &'static str,
}

impl Launch {
    fn of_several() -> Option<Self> {
        let number = |name| std::env::var(name).ok()?.parse().ok();
        let launch = |[rank, size]: [&'static str; 2]| {
            Some(Self { rank: number(rank)?, size: number(size)?, size_variable: size })
        };
        VARIABLES.into_iter().find_map(launch).filter(|it| it.size > 1)
    }

    /// Only rank 0 fails, or the launcher might end it before it has said why.
    fn refuse(&self, cause: &str) -> Ending {
        let Self { rank, size, size_variable } = self;
        let message = format!("this is one of {size} ranks, by {size_variable}, but {cause}");
        Ending::of(if *rank == 0 { Err(Error::Invalid(message).into()) } else { Ok(()) })
    }

    #[cfg(not(feature = "mpi"))]
    fn run(&self, _: impl FnOnce(&Seat) -> Result<()>) -> Ending {
        self.refuse("this build has no MPI; build it with --features mpi, or start one process")
    }

    #[cfg(feature = "mpi")]
    fn run(&self, program: impl FnOnce(&Seat) -> Result<()>) -> Ending {
        mpi::with_seat(|seat| {
            if seat.cluster.size() != self.size {
                return self.refuse(
                    "MPI cannot reach the others; use the mpirun of the MPI that ferrowarp was built \
                     with, or srun --mpi=pmix",
                );
            }
            let command = (env!("CARGO_PKG_VERSION"), Vec::from_iter(std::env::args_os().skip(1)));
            let outcome = require_same(&seat.cluster, command, "version or other flags")
                .map_err(Into::into)
                .and_then(|()| program(seat));
            let was_dismissed =
                matches!(&outcome, Err(it) if matches!(it.downcast_ref(), Some(Error::Dismissed)));
            let own = Ending::of(outcome);
            let all = seat.cluster.leave((!was_dismissed).then(|| own.clone()));
            let failure = |(rank, it): (usize, Option<Ending>)| it?.failure_on(rank);
            match seat.cluster.is_leader() {
                true if was_dismissed => {
                    all.into_iter().enumerate().find_map(failure).unwrap_or(own)
                }
                true => own,
                false => Ending::of(Ok(())),
            }
        })
    }
}

/// Keeps a process that a rank starts from taking itself for one.
pub fn start_alone(command: &mut Command) {
    VARIABLES.as_flattened().iter().for_each(|name| _ = command.env_remove(name));
}

/// Runs the program, alone or on each rank. Only the leader's ending is ever a failure.
pub fn run(program: impl FnOnce(&Seat) -> Result<()>) -> Ending {
    match Launch::of_several() {
        Some(launch) => launch.run(program),
        None => Ending::of(program(&Seat::default())),
    }
}

/// Ranks that read different copies of an input would merge pieces of different jobs.
pub fn require_same_file(path: &Path) -> ferrowarp::Result<()> {
    let cluster = &seat().cluster;
    if cluster.size() == 1 {
        return Ok(());
    }
    if is_pipe(path) {
        let cause = "only one rank could read a pipe; save it as a file";
        return Err(Error::Invalid(format!("{}: {cause}", path.display())));
    }
    let content = hash_of_file(path).ok();
    require_same(cluster, content, &format!("{}, or none; put it on a shared disk", path.display()))
}

fn hash_of_file(path: &Path) -> io::Result<u64> {
    let (mut file, mut hasher) =
        (BufReader::with_capacity(1 << 20, File::open(path)?), DefaultHasher::new());
    while let bytes @ [_, ..] = file.fill_buf()? {
        let len = bytes.len();
        hasher.write(bytes);
        file.consume(len);
    }
    Ok(hasher.finish())
}

/// `what` completes "another".
fn require_same(cluster: &Cluster, value: impl Hash, what: &str) -> ferrowarp::Result<()> {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    let all = cluster.exchange(hasher.finish())?;
    all.iter().position(|&it| it != all[0]).map_or(Ok(()), |rank| {
        Err(Error::Invalid(format!("unlike rank 0, rank {rank} has another {what}")))
    })
}
