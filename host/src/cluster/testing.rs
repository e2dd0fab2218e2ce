//! A cluster of threads, so that every solver's merge is tested with no MPI, and in the emulator too.

use std::fmt::Debug;
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, Sender, channel};

use super::{Cluster, Transport};
use crate::{Device, Error, Result};

/// A channel to each rank, and one from each.
struct Channels {
    rank: usize,
    to: Vec<Sender<Vec<u8>>>,
    from: Mutex<Vec<Receiver<Vec<u8>>>>,
}

impl Channels {
    fn send(&self, to: usize, bytes: &[u8]) {
        self.to[to].send(bytes.into()).unwrap();
    }

    fn receive(&self, from: usize, bytes: &mut [u8]) {
        bytes.copy_from_slice(&self.from.lock().unwrap()[from].recv().unwrap());
    }
}

impl Transport for Channels {
    fn place(&self) -> [usize; 2] {
        [self.rank, self.to.len()]
    }

    fn all_gather(&self, word: u64) -> Vec<u64> {
        let mut words = vec![word; self.to.len()];
        (0..)
            .zip(&mut words)
            .for_each(|(from, it)| self.broadcast(from, bytemuck::bytes_of_mut(it)));
        words
    }

    fn broadcast(&self, from: usize, bytes: &mut [u8]) {
        match from == self.rank {
            true => (0..self.to.len()).filter(|&to| to != from).for_each(|to| self.send(to, bytes)),
            false => self.receive(from, bytes),
        }
    }

    fn send_to_leader(&self, from: usize, bytes: &mut [u8]) {
        if from == self.rank { self.send(0, bytes) } else { self.receive(from, bytes) }
    }
}

/// What a program gives on each of so many ranks.
pub fn on_ranks<T: Send>(size: usize, program: impl Fn(&Cluster) -> T + Sync) -> Vec<T> {
    let mut senders: Vec<Vec<_>> = vec![Vec::new(); size];
    let mut connect = |from: usize| {
        let (sender, receiver) = channel();
        senders[from].push(sender);
        receiver
    };
    let receivers: Vec<Vec<_>> = (0..size).map(|_| (0..size).map(&mut connect).collect()).collect();
    let run = |(rank, (to, from)): (usize, (_, Vec<_>))| {
        let cluster = Cluster::new(Channels { rank, to, from: from.into() });
        let outcome = program(&cluster);
        assert_eq!(cluster.leave(rank), Vec::from_iter(0..size));
        outcome
    };
    std::thread::scope(|scope| {
        let ranks = senders.into_iter().zip(receivers).enumerate();
        let threads: Vec<_> = ranks.map(|it| scope.spawn(|| run(it))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

/// Checks that a job gives on 2, 3 and 7 ranks what it gives alone. `Debug` shows every bit but a NaN's.
#[track_caller]
pub fn assert_same_on_ranks<T: Debug>(device: &Device, job: impl Fn(&Device) -> Result<T> + Sync) {
    let text = |device: &Device| job(device).map(|result| format!("{result:?}"));
    let alone = text(device).unwrap();
    for size in [2, 3, 7] {
        let outcomes = on_ranks(size, |cluster| text(&device.clone().in_cluster(cluster)));
        for (rank, outcome) in outcomes.into_iter().enumerate() {
            let is_dismissed = rank > 0 && matches!(outcome, Err(Error::Dismissed));
            assert!(is_dismissed || outcome.unwrap() == alone, "rank {rank} of {size} differs");
        }
    }
}

/// The pieces that a rank works out, and those that it merges.
fn squares(
    cluster: &Cluster,
    count: usize,
    [bad_work, bad_merge]: [usize; 2],
) -> Result<[Vec<usize>; 2]> {
    let (mut worked, mut merged) = (Vec::new(), Vec::new());
    let fail_if = |is_bad| if is_bad { Err(Error::Cancelled) } else { Ok(()) };
    let work = |piece| {
        worked.push(piece);
        fail_if(piece == bad_work).map(|()| piece * piece)
    };
    cluster.gather(count, work, |piece, square| {
        merged.push(square);
        fail_if(piece == bad_merge)
    })?;
    Ok([worked, merged])
}

#[test]
fn each_piece_is_worked_out_once_and_merged_in_order() {
    for (size, count) in (1..5).flat_map(|size| [0, 1, 3, 8].map(|count| (size, count))) {
        let want: Vec<usize> = (0..count).map(|it| it * it).collect();
        let ranks = on_ranks(size, |cluster| squares(cluster, count, [count; 2]).unwrap());
        for (rank, [worked, merged]) in ranks.into_iter().enumerate() {
            assert_eq!(worked, Vec::from_iter((rank..count).step_by(size)));
            assert_eq!(merged, if rank == 0 { &want[..] } else { &[] });
        }
        let square = |hand: &[usize]| Ok(hand.iter().map(|it| it * it).collect());
        assert_eq!(
            on_ranks(size, |cluster| cluster.deal(count, square).unwrap()),
            vec![want; size]
        );
    }
}

#[test]
fn a_failure_anywhere_ends_every_rank() {
    for piece in 0..9 {
        for (bad, culprit) in [([piece, 99], piece % 3), ([99, piece], 0)] {
            // A job after a failed one has to end too.
            let program = |cluster: &Cluster| match squares(cluster, 12, bad) {
                Err(Error::Dismissed) => squares(cluster, 12, [99; 2]),
                outcome => outcome,
            };
            for (rank, outcome) in on_ranks(3, program).into_iter().enumerate() {
                let want = if rank == culprit { Error::Cancelled } else { Error::Dismissed };
                assert_eq!(outcome.unwrap_err().to_string(), want.to_string());
            }
        }
    }
}
