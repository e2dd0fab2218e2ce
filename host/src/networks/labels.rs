//! What a network's nodes are called.

use std::borrow::Cow;
use std::hash::BuildHasher;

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
        let start = number.checked_sub(1).map_or(0, |before| self.ends[before as usize]);
        &self.joined[start..self.ends[number as usize]]
    }
}

/// Labels of any text, numbered in order of first appearance.
#[derive(Clone, Debug, Default)]
pub struct Names {
    texts: Texts,
    by_text: HashTable<u32>,
    hasher: DefaultHashBuilder,
    /// Most large tables number their nodes. Such a label finds its node, plus 1, in one read of
    /// memory, where hashing takes four.
    by_number: Vec<u32>,
}

impl Names {
    pub fn len(&self) -> usize {
        self.texts.ends.len()
    }

    #[inline]
    pub fn find(&self, label: &str) -> Option<u32> {
        match small_number(label) {
            Some(number) => self.by_number.get(number)?.checked_sub(1),
            None => {
                let is_it = |&node: &u32| self.texts.get(node) == label;
                self.by_text.find(self.hasher.hash_one(label), is_it).copied()
            }
        }
    }

    /// The node of each label, or `NO_NODE`.
    pub fn find_all(&self, labels: &Texts) -> Vec<u32> {
        let labels = || (0..labels.ends.len() as u32).map(|number| labels.get(number));
        let numbers: Vec<usize> =
            labels().map(|it| small_number(it).unwrap_or(usize::MAX)).collect();
        // A loop that does nothing else has many reads of a large index in flight.
        let by_number =
            |&number: &usize| self.by_number.get(number).map_or(NO_NODE, |it| it.wrapping_sub(1));
        let mut nodes: Vec<u32> = numbers.iter().map(by_number).collect();
        if !self.by_text.is_empty() {
            for ((node, label), _) in
                nodes.iter_mut().zip(labels()).zip(numbers).filter(|it| it.1 == usize::MAX)
            {
                *node = self.find(label).unwrap_or(NO_NODE);
            }
        }
        nodes
    }

    /// The node of a label, which is added if it is new.
    pub fn add(&mut self, label: &str) -> u32 {
        self.find(label).unwrap_or_else(|| {
            let Self { texts, by_text, hasher, by_number } = self;
            let node = texts.push(label);
            if let Some(number) = small_number(label) {
                by_number.resize(by_number.len().max(number + 1), 0);
                by_number[number] = node + 1;
            } else {
                let hash = |&node: &u32| hasher.hash_one(texts.get(node));
                by_text.insert_unique(hash(&node), node, hash);
            }
            node
        })
    }
}

/// A label's value, if it is a number of up to 7 digits in its one plain spelling.
#[inline]
fn small_number(label: &str) -> Option<usize> {
    let (digits @ ([b'0'] | [b'1'..=b'9', ..]), ..=7) = (label.as_bytes(), label.len()) else {
        return None;
    };
    digits.iter().try_fold(0, |number, digit| {
        digit.is_ascii_digit().then(|| 10 * number + usize::from(digit - b'0'))
    })
}
