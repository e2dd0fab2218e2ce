//! The only module that names the `mpi` crate.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::mem::ManuallyDrop;
use std::time::{Duration, Instant};

use ferrowarp::unstable::{Cluster, Transport};
use mpi::Threading;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives, Destination, Root, Source};

use super::Seat;

/// MPI counts the bytes of a message in 31 bits.
const MESSAGE_BYTES: usize = 1 << 30;
/// A rank that has waited this long starts to sleep, and leaves its core to those that still work.
const LONG_WAIT: Duration = Duration::from_millis(20);

/// Starts MPI for a program, and ends it afterwards.
pub fn with_seat<T>(program: impl FnOnce(&Seat) -> T) -> T {
    let (universe, _) =
        mpi::initialize_with_threading(Threading::Serialized).expect("it starts once");
    // Ending MPI waits for all ranks. After a panic it is left running, so the launcher ends them.
    let universe = ManuallyDrop::new(universe);
    let outcome = program(&find_seat());
    drop(ManuallyDrop::into_inner(universe));
    outcome
}

fn find_seat() -> Seat {
    let machine = SimpleCommunicator::world().split_shared(0);
    // A launcher may bind a rank to a core, to a socket or to nothing.
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let cores = status.lines().find(|line| line.starts_with("Cpus_allowed:"));
    let own = BuildHasherDefault::<DefaultHasher>::default().hash_one(cores);
    let rivals = all_gather(&machine, own).into_iter().filter(|&it| it == own).count() - 1;
    Seat { cluster: Cluster::new(World), local_rank: machine.rank() as usize, rivals }
}

fn all_gather(ranks: &SimpleCommunicator, word: u64) -> Vec<u64> {
    let (mut words, start) = (vec![0; ranks.size() as usize], Instant::now());
    mpi::request::scope(|scope| {
        let mut request = ranks.immediate_all_gather_into(scope, &word, &mut words[..]);
        while let Err(pending) = request.test() {
            request = pending;
            match start.elapsed() > LONG_WAIT {
                true => std::thread::sleep(LONG_WAIT / 100),
                false => std::thread::yield_now(),
            }
        }
    });
    words
}

struct World;

impl Transport for World {
    fn place(&self) -> [usize; 2] {
        let world = SimpleCommunicator::world();
        [world.rank(), world.size()].map(|it| it as usize)
    }

    fn all_gather(&self, word: u64) -> Vec<u64> {
        all_gather(&SimpleCommunicator::world(), word)
    }

    fn broadcast(&self, from: usize, bytes: &mut [u8]) {
        let world = SimpleCommunicator::world();
        for part in bytes.chunks_mut(MESSAGE_BYTES) {
            world.process_at_rank(from as i32).broadcast_into(part);
        }
    }

    fn send_to_leader(&self, from: usize, bytes: &mut [u8]) {
        let world = SimpleCommunicator::world();
        for part in bytes.chunks_mut(MESSAGE_BYTES) {
            match world.rank() {
                0 => _ = world.process_at_rank(from as i32).receive_into(part),
                _ => world.process_at_rank(0).send(part),
            }
        }
    }
}
