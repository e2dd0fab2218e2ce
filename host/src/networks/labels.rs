//! What a network's nodes are called.

use std::borrow::Cow;
use std::hash::BuildHasher;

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
    pub fn push(&mut self, text: &str) -> u32 {
        self.joined += text;
        self.ends.push(self.joined.len());
        self.ends.len() as u32 - 1
    }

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

    pub fn find(&self, label: &str) -> Option<u32> {
        match small_number(label) {
            Some(number) => self.by_number.get(number)?.checked_sub(1),
            None => {
                let is_it = |&node: &u32| self.texts.get(node) == label;
                self.by_text.find(self.hasher.hash_one(label), is_it).copied()
            }
        }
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
fn small_number(label: &str) -> Option<usize> {
    if !matches!(label.as_bytes(), [b'0'] | [b'1'..=b'9', ..]) || label.len() > 7 {
        return None;
    }
    label.parse().ok()
}
