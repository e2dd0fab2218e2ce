//! Jobs that several processes share: numbered pieces of work, and an ordered merge.
//!
//! Every process, or *rank*, runs the same program on the same input. In each round a rank works out
//! one piece, and the pieces are then merged in their order. Nothing is scheduled: piece `i` is that of
//! rank `i % size`. A solver cuts its job so that the cuts change no bit of the result.
//!
//! Each exchange starts with a word from every rank, and a rank that ends, for whatever reason, says so
//! with that word. So none waits for ever on one that has failed.

#[cfg(test)]
pub mod testing;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Result};

/// The word of a rank that has ended.
const ENDED: u64 = u64::MAX;

/// What carries bytes between ranks. All ranks make the same calls in the same order.
pub trait Transport: Send + Sync {
    /// This rank's number, and the count of ranks.
    fn place(&self) -> [usize; 2];

    /// The word of each rank.
    fn all_gather(&self, word: u64) -> Vec<u64>;

    /// Copies the bytes of one rank over those of all the others.
    fn broadcast(&self, from: usize, bytes: &mut [u8]);

    /// The same for rank 0 alone. Only those two ranks call it.
    fn send_to_leader(&self, from: usize, bytes: &mut [u8]);
}

/// What can pass between ranks.
pub trait Message: Serialize + DeserializeOwned {}

impl<T: Serialize + DeserializeOwned> Message for T {}

/// The ranks that share each job. The default is one process on its own.
#[derive(Clone, Default)]
pub struct Cluster(Option<Arc<Ranks>>);

struct Ranks {
    transport: Box<dyn Transport>,
    /// Whether any has ended.
    is_broken: AtomicBool,
}

impl fmt::Debug for Cluster {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "rank {} of {}", self.rank(), self.size())
    }
}

impl Cluster {
    /// Each rank has to [`leave`](Self::leave) it.
    pub fn new(transport: impl Transport + 'static) -> Self {
        let is_shared = transport.place()[1] > 1;
        let ranks = Ranks { transport: Box::new(transport), is_broken: false.into() };
        Self(is_shared.then(|| Arc::new(ranks)))
    }

    /// This rank's number, from 0.
    pub fn rank(&self) -> usize {
        self.0.as_ref().map_or(0, |it| it.transport.place()[0])
    }

    /// The count of ranks.
    pub fn size(&self) -> usize {
        self.0.as_ref().map_or(1, |it| it.transport.place()[1])
    }

    /// Whether this is rank 0, which gets the results.
    pub fn is_leader(&self) -> bool {
        self.rank() == 0
    }

    /// Ends a job on the ranks that do not get its result.
    pub(crate) fn dismiss_helpers(&self) -> Result<()> {
        if self.is_leader() { Ok(()) } else { Err(Error::Dismissed) }
    }

    /// About how many of some steps fall to one rank.
    pub(crate) fn share_of(&self, steps: usize) -> u64 {
        steps.div_ceil(self.size()) as u64
    }

    /// The length, up to `most`, that cuts `count` items into as many pieces for each rank.
    pub(crate) fn piece_len(&self, count: usize, most: usize) -> usize {
        let pieces = count.div_ceil(most).max(1).next_multiple_of(self.size());
        if self.size() == 1 { most.min(count) } else { count.div_ceil(pieces) }.max(1)
    }

    /// Works out some pieces, and merges them in order on the leader.
    pub(crate) fn gather<T: Message, E: From<Error>>(
        &self,
        pieces: usize,
        work: impl FnMut(usize) -> Result<T>,
        merge: impl FnMut(usize, T) -> Result<(), E>,
    ) -> Result<(), E> {
        self.spread(pieces, false, work, merge)
    }

    /// A piece from each rank, for every rank.
    pub fn exchange<T: Message>(&self, own: T) -> Result<Vec<T>> {
        let (mut own, mut all) = (Some(own), Vec::new());
        let work = |_| Ok(own.take().expect("there is one round"));
        let merge = |_, piece| -> Result<()> {
            all.push(piece);
            Ok(())
        };
        self.spread(self.size(), true, work, merge).map(|()| all)
    }

    /// This rank's hand of `count` items. Neighbours tend to cost alike, so they go to different ranks.
    pub(crate) fn hand(&self, count: usize) -> Vec<usize> {
        (0..count).filter(|&item| self.holder(item) == self.rank()).collect()
    }

    /// Each round of dealing starts one rank on. Otherwise a rank might get whole columns of a hazard
    /// map's vents, which cost alike.
    fn holder(&self, item: usize) -> usize {
        (item + item / self.size()) % self.size()
    }

    /// Has each rank answer for the items of its hand, and gives every rank all the answers.
    pub(crate) fn deal<T: Message>(
        &self,
        count: usize,
        work: impl FnOnce(&[usize]) -> Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        let hands = self.exchange(work(&self.hand(count))?)?;
        let mut hands: Vec<_> = hands.into_iter().map(Vec::into_iter).collect();
        let answer = |item| hands[self.holder(item)].next().expect("each item has its answer");
        Ok((0..count).map(answer).collect())
    }

    /// Ends this rank's part, however far the others have come. It returns the last words of all.
    pub fn leave<T: Message>(&self, last_words: T) -> Vec<T> {
        if let Some(ranks) = &self.0 {
            if !ranks.is_broken.load(Relaxed) {
                ranks.transport.all_gather(ENDED);
            }
            ranks.is_broken.store(false, Relaxed);
        }
        self.exchange(last_words).expect("all ranks have come to their end")
    }

    fn spread<T: Message, E: From<Error>>(
        &self,
        pieces: usize,
        is_for_all: bool,
        mut work: impl FnMut(usize) -> Result<T>,
        mut merge: impl FnMut(usize, T) -> Result<(), E>,
    ) -> Result<(), E> {
        let Some(ranks) = &self.0 else {
            return (0..pieces).try_for_each(|piece| merge(piece, work(piece)?));
        };
        let [rank, size] = ranks.transport.place();
        let merges = is_for_all || rank == 0;
        for first in (0..pieces).step_by(size) {
            ranks.check_whole()?;
            let mut own = (first + rank < pieces).then(|| work(first + rank)).transpose()?;
            let mut sent = own.as_ref().filter(|_| is_for_all || rank > 0).map_or(Vec::new(), pack);
            let lengths = ranks.lengths(sent.len())?;

            // After a failed merge the round still has to end, since the others are in it.
            let mut merged = Ok(());
            for from in (0..size.min(pieces - first)).filter(|&from| merges || from == rank) {
                let mut received = vec![0; if from == rank { 0 } else { lengths[from] as usize }];
                let bytes = if from == rank { &mut sent } else { &mut received };
                if is_for_all {
                    ranks.transport.broadcast(from, bytes);
                } else if from > 0 {
                    ranks.transport.send_to_leader(from, bytes);
                }
                if merges && merged.is_ok() {
                    let piece = own.take_if(|_| from == rank).unwrap_or_else(|| unpack(bytes));
                    merged = merge(first + from, piece);
                }
            }
            merged?;
        }
        Ok(())
    }
}

impl Ranks {
    fn check_whole(&self) -> Result<()> {
        if self.is_broken.load(Relaxed) { Err(Error::Dismissed) } else { Ok(()) }
    }

    /// What each rank is about to send.
    fn lengths(&self, own: usize) -> Result<Vec<u64>> {
        let lengths = self.transport.all_gather(own as u64);
        self.is_broken.store(lengths.contains(&ENDED), Relaxed);
        self.check_whole().map(|()| lengths)
    }
}

fn pack(piece: &impl Serialize) -> Vec<u8> {
    postcard::to_allocvec(piece).expect("memory takes any piece")
}

fn unpack<T: DeserializeOwned>(bytes: &[u8]) -> T {
    postcard::from_bytes(bytes).expect("all ranks run one program")
}

/// For `#[serde(with)]`: a list of plain data goes as its bytes, in one copy.
pub mod plain {
    use bytemuck::Pod;
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<T: Pod, S: Serializer>(items: &[T], out: S) -> Result<S::Ok, S::Error> {
        out.serialize_bytes(bytemuck::cast_slice(items))
    }

    pub fn deserialize<'a, T: Pod, D: Deserializer<'a>>(input: D) -> Result<Vec<T>, D::Error> {
        <&[u8]>::deserialize(input).map(bytemuck::pod_collect_to_vec)
    }
}

/// Such a list on its own.
#[derive(Clone, Default, Serialize, serde::Deserialize)]
#[serde(bound = "T: bytemuck::Pod")]
pub struct Plain<T>(#[serde(with = "plain")] pub Vec<T>);
