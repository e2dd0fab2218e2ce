//! The IEEE common data format, whose fields are fixed columns.

use super::{Draft, Parsed, bus_number, fault, lines, number};
use crate::power::{Branch, Bus, BusKind, Generator};

const BUSES: &str = "BUS DATA FOLLOWS";
const BRANCHES: &str = "BRANCH DATA FOLLOWS";

pub fn is_cdf(text: &str) -> bool {
    cards(text).take(5).any(|card| card.starts_with(BUSES))
}

pub fn parse(text: &str) -> Parsed<Draft> {
    let (mut cards, mut draft) = (cards(text), Draft::default());
    if let Some(title) = cards.next() {
        if [31, 38].iter().any(|&column| matches!(title.at(column), '0'..='9' | '.')) {
            return fault(title.offset, "the base MVA runs over its columns, 32 to 37");
        }
        draft.contents.base_mva = title.number(32, 37)?;
    }
    section(&mut cards, BUSES, |card| add_bus(&mut draft, card))?;
    section(&mut cards, BRANCHES, |card| add_branch(&mut draft, card))?;
    Ok(draft)
}

fn cards(text: &str) -> impl Iterator<Item = Card<'_>> {
    let lines = lines(text).filter(|(_, line)| !line.trim().is_empty());
    lines.map(|(offset, text)| Card { offset, text })
}

fn section<'a>(
    cards: &mut impl Iterator<Item = Card<'a>>,
    title: &str,
    mut add: impl FnMut(Card) -> Parsed<()>,
) -> Parsed<()> {
    let first = cards.next();
    let Some(heading) = first.filter(|card| card.starts_with(title)) else {
        return fault(first.map(|it| it.offset), format!("{title} should come next"));
    };
    for card in cards {
        if card.starts_with("-999") {
            return Ok(());
        }
        add(card)?;
    }
    fault(heading.offset, "this section has no closing -999; is the file cut short?")
}

fn add_bus(draft: &mut Draft, card: Card) -> Parsed<()> {
    card.check_layout(&[4, 26], 50)?;
    let kind = match card.number(25, 26)? {
        0.0 | 1.0 => BusKind::Pq,
        2.0 => BusKind::Pv,
        3.0 => BusKind::Slack,
        other => return fault(card.offset, format!("the bus has the type {other}, not 0 to 3")),
    };
    let (number, base_mva) = (card.bus(1, 4)?, draft.contents.base_mva);
    let mut bus = Bus {
        base_kv: card.number(77, 83)?,
        vm: card.number(28, 33)?,
        va: card.number(34, 40)?,
        gs: card.number(107, 114)? * base_mva,
        bs: card.number(115, 122)? * base_mva,
        ..Bus::new(number, kind).with_load(card.number(41, 49)?, card.number(50, 59)?)
    };
    let (pg, qg) = (card.number(60, 67)?, card.number(68, 75)?);
    if kind == BusKind::Pq {
        bus = bus.with_load(bus.pd - pg, bus.qd - qg);
    } else {
        let (vg, qmax, qmin) = (card.number(85, 90)?, card.number(91, 98)?, card.number(99, 106)?);
        draft.add_generator(
            card.offset,
            Generator { qg, qmin, qmax, ..Generator::new(number, pg, vg) },
        );
    }
    draft.add_bus(card.offset, bus);
    Ok(())
}

fn add_branch(draft: &mut Draft, card: Card) -> Parsed<()> {
    card.check_layout(&[4, 9], 30)?;
    let branch = Branch {
        b: card.number(41, 50)?,
        ratings: [card.number(51, 55)?, card.number(57, 61)?, card.number(63, 67)?],
        ratio: card.number(77, 82)?,
        shift: card.number(84, 90)?,
        ..Branch::new(card.bus(1, 4)?, card.bus(6, 9)?, card.number(20, 29)?, card.number(30, 40)?)
    };
    draft.add_branch(card.offset, branch);
    Ok(())
}

#[derive(Clone, Copy)]
struct Card<'a> {
    offset: usize,
    text: &'a str,
}

impl Card<'_> {
    fn starts_with(&self, words: &str) -> bool {
        self.text.trim_start().get(..words.len()).is_some_and(|it| it.eq_ignore_ascii_case(words))
    }

    fn at(&self, column: usize) -> char {
        self.text.chars().nth(column - 1).unwrap_or(' ')
    }

    /// Checks that whole numbers end in these columns, and that the line gets as far as `reach`. A line that
    /// is shifted or cut would else be read as other numbers.
    fn check_layout(&self, ends: &[usize], reach: usize) -> Parsed<()> {
        let text = self.text.trim_end();
        let is_off =
            |end: &&usize| !self.at(**end).is_ascii_digit() || self.at(**end + 1).is_ascii_digit();
        let cause = match ends.iter().find(is_off) {
            _ if text.contains('\t') => {
                "this line has a tab, so its columns cannot be counted".into()
            }
            Some(end) => format!("a whole number should end in column {end}; is the line shifted?"),
            None if text.chars().count() < reach => format!("this line ends before column {reach}"),
            None => return Ok(()),
        };
        fault(self.offset, cause)
    }

    /// The number in these columns, from 1. A blank is 0, as in Fortran.
    fn number(&self, first: usize, last: usize) -> Parsed<f64> {
        let field: String = self.text.chars().take(last).skip(first - 1).collect();
        match field.trim() {
            "" => Ok(0.0),
            field => number(self.offset, field, || format!("columns {first} to {last}")),
        }
    }

    fn bus(&self, first: usize, last: usize) -> Parsed<u32> {
        bus_number(self.offset, self.number(first, last)?)
    }
}
