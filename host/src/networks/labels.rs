//! What a network's nodes are called.

use std::borrow::Cow;
use std::hash::BuildHasher;
use std::ops::Range;

use ferrowarp_kernels::networks::NO_NODE;
use hashbrown::{DefaultHashBuilder, HashTable};

#[derive(Clone, Debug)]
pub enum Labels {
    /// The numbers from `first` on.
    Counted {
        first: u32,
        count: usize,
    },
    /// OpenStreetMap's numbers, in order.
    Sorted(Vec<i64>),
    Named(Names),
}

impl Labels {
    pub fn len(&self) -> usize {
        match self {
            Self::Counted { count, .. } => *count,
            Self::Sorted(ids) => ids.len(),
            Self::Named(names) => names.len(),
        }
    }

    pub fn get(&self, node: u32) -> Cow<'_, str> {
        match self {
            Self::Counted { first, .. } => (first + node).to_string().into(),
            Self::Sorted(ids) => ids[node as usize].to_string().into(),
            Self::Named(names) => names.texts.get(node).into(),
        }
    }

    pub fn find(&self, label: &str) -> Option<u32> {
        let node = match self {
            Self::Counted { first, count } => {
                label.parse::<u32>().ok()?.checked_sub(*first).filter(|&it| (it as usize) < *count)
            }
            Self::Sorted(ids) => ids.binary_search(&label.parse().ok()?).ok().map(|it| it as u32),
            Self::Named(names) => names.find(label),
        };
        // `007` parses as 7, but is another label.
        node.filter(|&node| self.get(node) == label)
    }
}

/// Many short texts in one allocation.
#[derive(Clone, Debug, Default)]
pub struct Texts {
    joined: String,
    ends: Vec<usize>,
}

impl Texts {
    /// Adds a text, and returns its number.
    #[inline]
    pub fn push(&mut self, text: &str) -> u32 {
        self.joined += text;
        self.ends.push(self.joined.len());
        self.ends.len() as u32 - 1
    }

    #[inline]
    pub fn get(&self, number: u32) -> &str {
        &self.joined[self.span(number)]
    }

    fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.ends.len() as u32).map(|number| self.get(number))
    }

    #[inline]
    fn span(&self, number: u32) -> Range<usize> {
        number.checked_sub(1).map_or(0, |before| self.ends[before as usize])
            ..self.ends[number as usize]
    }
}

/// Labels of any text, numbered in order of first appearance.
#[derive(Clone, Debug, Default)]
pub struct Names {
    texts: Texts,
    by_text: HashTable<Entry>,
    hasher: DefaultHashBuilder,
    /// Most large tables number their nodes. Such a label finds its node, plus 1, in one read of
    /// memory, where hashing takes four.
    by_number: Vec<u32>,
}

/// With the hash at hand, neither a probe nor the table's growth has to fetch a text.
#[derive(Clone, Copy, Debug)]
struct Entry {
    node: u32,
    hash: u32,
}

/// What a label is filed under.
#[derive(Clone, Copy)]
enum Key {
    Number(u32),
    Hash(u32),
}

impl Names {
    pub fn len(&self) -> usize {
        self.texts.ends.len()
    }

    #[inline]
    pub fn find(&self, label: &str) -> Option<u32> {
        self.find_by(self.key(label), |node| self.texts.get(node) == label)
    }

    /// The node of each label, or `NO_NODE`. A large index is out of the caches, so each step is a
    /// short loop over all the labels, which keeps many reads in flight.
    pub fn find_all(&self, labels: &Texts) -> Vec<u32> {
        let keys: Vec<Key> = labels.iter().map(|label| self.key(label)).collect();
        let guess = |&key: &Key| self.find_by(key, |_| true).unwrap_or(NO_NODE);
        let mut nodes: Vec<u32> = keys.iter().map(guess).collect();
        let is_doubtful = |&at: &usize| matches!(keys[at], Key::Hash(_)) && nodes[at] != NO_NODE;
        let doubtful: Vec<usize> = (0..keys.len()).filter(is_doubtful).collect();
        let spans: Vec<_> = doubtful.iter().map(|&at| self.texts.span(nodes[at])).collect();
        let texts: Vec<&str> = spans.into_iter().map(|span| &self.texts.joined[span]).collect();
        for (at, text) in doubtful.into_iter().zip(texts) {
            let label = labels.get(at as u32);
            if text != label {
                nodes[at] = self.find(label).unwrap_or(NO_NODE);
            }
        }
        nodes
    }

    /// The node of a label, which is added if it is new.
    pub fn add(&mut self, label: &str) -> u32 {
        let key = self.key(label);
        self.find_by(key, |node| self.texts.get(node) == label).unwrap_or_else(|| {
            let node = self.texts.push(label);
            match key {
                Key::Number(number) => {
                    self.by_number.resize(self.by_number.len().max(number as usize + 1), 0);
                    self.by_number[number as usize] = node + 1;
                }
                Key::Hash(hash) => {
                    self.by_text
                        .insert_unique(widen(hash), Entry { node, hash }, |it| widen(it.hash));
                }
            }
            node
        })
    }

    #[inline]
    fn key(&self, label: &str) -> Key {
        // Tests have few hashes, so that many labels share one.
        const MASK: u32 = if cfg!(test) { 7 } else { u32::MAX };
        small_number(label)
            .map_or_else(|| Key::Hash(self.hasher.hash_one(label) as u32 & MASK), Key::Number)
    }

    /// `is_it` chooses among the nodes that have the key's hash.
    #[inline]
    fn find_by(&self, key: Key, is_it: impl Fn(u32) -> bool) -> Option<u32> {
        match key {
            Key::Number(number) => self.by_number.get(number as usize)?.checked_sub(1),
            Key::Hash(hash) => {
                Some(self.by_text.find(widen(hash), |it| it.hash == hash && is_it(it.node))?.node)
            }
        }
    }
}

/// The table uses both the low and the high end of a hash.
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

/// A label's value, if it is a number of up to 7 digits in its one plain spelling.
#[inline]
fn small_number(label: &str) -> Option<u32> {
    let (digits @ ([b'0'] | [b'1'..=b'9', ..]), ..=7) = (label.as_bytes(), label.len()) else {
        return None;
    };
    digits.iter().try_fold(0, |number, digit| {
        digit.is_ascii_digit().then(|| 10 * number + u32::from(digit - b'0'))
    })
}
