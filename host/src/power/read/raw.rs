//! PSS/E RAW files of revisions 32 and 33.

use hashbrown::HashMap;

use super::{Draft, Parsed, bus_kind, bus_number, fault, lines, number};
use crate::power::{Branch, Bus, BusKind, Generator};

/// What is done with the records of a section.
#[derive(Clone, Copy)]
enum Use {
    /// With the fewest fields that a record has. One with fewer was cut, or has a stray `/`.
    Read(usize, fn(&mut Reader, Record) -> Parsed<()>),
    /// They have no bearing on the flow.
    Skip,
    Refuse,
}

/// In the file's order.
const SECTIONS: [(&str, Use); 19] = [
    ("bus", Use::Read(4, |reader, it| reader.bus(it))),
    ("load", Use::Read(6, |reader, it| reader.load(it))),
    ("fixed shunt", Use::Read(5, |reader, it| reader.fixed_shunt(it))),
    ("generator", Use::Read(3, |reader, it| reader.generator(it))),
    ("line", Use::Read(5, |reader, it| reader.line(it))),
    ("transformer", Use::Read(5, |reader, it| reader.transformer(it))),
    ("area", Use::Skip),
    ("two-terminal DC line", Use::Refuse),
    ("VSC DC line", Use::Refuse),
    // A transformer that uses one is refused.
    ("impedance correction", Use::Skip),
    ("multi-terminal DC line", Use::Refuse),
    ("multi-section line", Use::Skip),
    ("zone", Use::Skip),
    ("transfer", Use::Skip),
    ("owner", Use::Skip),
    ("FACTS device", Use::Refuse),
    ("switched shunt", Use::Read(4, |reader, it| reader.switched_shunt(it))),
    ("GNE device", Use::Refuse),
    ("induction machine", Use::Refuse),
];

/// A file may end without its `Q` after this many sections, as the rest are not read.
const NEEDED_SECTIONS: usize = 17;

pub fn parse(text: &str) -> Parsed<Draft> {
    let mut lines = lines(text);
    let header = Record::new(lines.next().unwrap_or_default());
    match header.number_or(3, 0.0)? {
        32.0 | 33.0 => {}
        0.0 => {
            return fault(
                0,
                "this starts like PSS/E RAW, but has no revision in field 3; 32 and 33 are read",
            );
        }
        other => return fault(0, format!("PSS/E RAW {other} is not read; save it as revision 33")),
    }
    header.refuse_unless(&[(1, 0.0)], "a file of changes to another case")?;
    let records = lines.skip(2).map(Record::new).filter(|record| !record.fields.is_empty());
    let mut reader =
        Reader { records: Box::new(records), draft: Draft::default(), rows: HashMap::new() };
    reader.draft.contents.base_mva = header.number_or(2, 100.0)?;

    for (index, (name, action)) in SECTIONS.into_iter().enumerate() {
        loop {
            let record = match reader.records.next() {
                Some(record) if record.fields[0].eq_ignore_ascii_case("Q") => {
                    return Ok(reader.draft);
                }
                Some(record) => record,
                None if index >= NEEDED_SECTIONS => return Ok(reader.draft),
                None => {
                    return fault(
                        text.trim_end().len(),
                        format!("the file is cut short in its {name} data"),
                    );
                }
            };
            match action {
                _ if record.fields[0] == "0" => break,
                Use::Read(fewest, read) => {
                    record.check_whole(name, fewest)?;
                    read(&mut reader, record)?;
                }
                Use::Skip => {}
                Use::Refuse => return record.refuse(&format!("this {name}")),
            }
        }
    }
    match reader.records.find(|it| !["0", "Q", "q"].contains(&it.fields[0])) {
        Some(record) => record.refuse("a record after the last section"),
        None => Ok(reader.draft),
    }
}

struct Reader<'a> {
    records: Box<dyn Iterator<Item = Record<'a>> + 'a>,
    draft: Draft,
    rows: HashMap<u32, usize>,
}

impl Reader<'_> {
    fn bus(&mut self, it: Record) -> Parsed<()> {
        let plain = Bus::new(it.bus(1)?, bus_kind(it.offset, it.number_or(4, 1.0)?)?);
        let bus = Bus {
            vm: it.number_or(8, 1.0)?,
            va: it.number_or(9, 0.0)?,
            vmax: it.number_or(10, plain.vmax)?,
            vmin: it.number_or(11, plain.vmin)?,
            ..plain
        };
        self.rows.insert(bus.number, self.draft.contents.buses.len());
        self.draft.add_bus(it.offset, bus);
        Ok(())
    }

    /// The bus that a field names.
    fn bus_in(&mut self, record: &Record, field: usize) -> Parsed<&mut Bus> {
        let number = record.bus(field)?;
        match self.rows.get(&number) {
            Some(&row) => Ok(&mut self.draft.contents.buses[row]),
            None => fault(record.offset, format!("bus {number} is not in the bus table")),
        }
    }

    fn load(&mut self, it: Record) -> Parsed<()> {
        let bus = self.bus_in(&it, 1)?;
        if it.is_on(3)? {
            let others = [8, 9, 10, 11].map(|field| (field, 0.0));
            it.refuse_unless(&others, "a load of constant current or admittance")?;
            *bus = bus.with_load(bus.pd + it.number_or(6, 0.0)?, bus.qd + it.number_or(7, 0.0)?);
        }
        Ok(())
    }

    fn fixed_shunt(&mut self, it: Record) -> Parsed<()> {
        let bus = self.bus_in(&it, 1)?;
        if it.is_on(3)? {
            bus.gs += it.number_or(4, 0.0)?;
            bus.bs += it.number_or(5, 0.0)?;
        }
        Ok(())
    }

    fn switched_shunt(&mut self, it: Record) -> Parsed<()> {
        let bus = self.bus_in(&it, 1)?;
        if it.is_on(4)? {
            bus.bs += it.number_or(10, 0.0)?;
        }
        Ok(())
    }

    fn generator(&mut self, it: Record) -> Parsed<()> {
        let Bus { number, kind, .. } = *self.bus_in(&it, 1)?;
        let generator = Generator {
            qg: it.number_or(4, 0.0)?,
            qmax: it.number_or(5, 9999.0)?,
            qmin: it.number_or(6, -9999.0)?,
            is_on: it.is_on(15)?,
            ..Generator::new(number, it.number_or(3, 0.0)?, it.number_or(7, 1.0)?)
        };
        if generator.is_on && kind == BusKind::Pv && it.number_or(8, 0.0)? != f64::from(number) {
            it.refuse_unless(&[(8, 0.0)], "a generator that holds another bus's voltage")?;
        }
        self.draft.add_generator(it.offset, generator);
        Ok(())
    }

    fn line(&mut self, it: Record) -> Parsed<()> {
        let branch = Branch {
            b: it.number_or(6, 0.0)?,
            rating: it.number_or(7, 0.0)?,
            is_on: it.is_on(14)?,
            ..Branch::new(it.bus(1)?, it.bus(2)?, it.number_or(4, 0.0)?, it.number(5)?)
        };
        let scale = if branch.is_on { self.draft.contents.base_mva } else { 0.0 };
        for (end, shunt) in [(1, 10), (2, 12)] {
            let bus = self.bus_in(&it, end)?;
            bus.gs += scale * it.number_or(shunt, 0.0)?;
            bus.bs += scale * it.number_or(shunt + 1, 0.0)?;
        }
        self.draft.add_branch(it.offset, branch);
        Ok(())
    }

    fn transformer(&mut self, it: Record) -> Parsed<()> {
        it.refuse_unless(&[(3, 0.0)], "a transformer with three windings")?;
        it.refuse_unless(&[(5, 1.0), (6, 1.0), (7, 1.0)], "a code CW, CZ or CM other than 1")?;
        it.refuse_unless(&[(8, 0.0), (9, 0.0)], "a magnetising admittance")?;
        let [Some(impedance), Some(first), Some(second)] = [(); 3].map(|()| self.records.next())
        else {
            return fault(it.offset, "the file is cut short in this transformer");
        };
        first.refuse_unless(&[(14, 0.0)], "an impedance correction table")?;
        let ratio = first.number_or(1, 1.0)? / second.number_or(1, 1.0)?;
        if ratio == 0.0 {
            return fault(first.offset, "the winding's ratio is 0");
        }
        let branch = Branch {
            ratio,
            shift: first.number_or(3, 0.0)?,
            rating: first.number_or(4, 0.0)?,
            is_on: it.is_on(12)?,
            ..Branch::new(
                it.bus(1)?,
                it.bus(2)?,
                impedance.number_or(1, 0.0)?,
                impedance.number(2)?,
            )
        };
        self.draft.add_branch(it.offset, branch);
        Ok(())
    }
}

/// One line. Its fields count from 1.
struct Record<'a> {
    offset: usize,
    fields: Vec<&'a str>,
    has_open_quote: bool,
}

impl<'a> Record<'a> {
    /// Fields part at commas, or at blanks on a line with no comma. `/` starts a comment.
    fn new((offset, line): (usize, &'a str)) -> Self {
        let line = split_outside_quotes(line, |it| it == '/').0[0];
        let (mut fields, has_open_quote) = split_outside_quotes(line, |it| it == ',');
        if fields.len() == 1 {
            fields = split_outside_quotes(line, char::is_whitespace).0;
            fields.retain(|it| !it.is_empty());
        }
        Self { offset, fields, has_open_quote }
    }

    fn check_whole(&self, name: &str, fewest: usize) -> Parsed<()> {
        match self.fields.len() {
            _ if self.has_open_quote => fault(self.offset, "a quote is not closed"),
            count if count < fewest => fault(
                self.offset,
                format!("this {name} ends after field {count}, and needs {fewest}"),
            ),
            _ => Ok(()),
        }
    }

    fn number(&self, field: usize) -> Parsed<f64> {
        let text = self.fields.get(field - 1).unwrap_or(&"");
        number(self.offset, text, || format!("field {field}"))
    }

    fn number_or(&self, field: usize, default: f64) -> Parsed<f64> {
        match self.fields.get(field - 1) {
            None | Some(&"") => Ok(default),
            Some(_) => self.number(field),
        }
    }

    /// A minus sign only marks the metered end.
    fn bus(&self, field: usize) -> Parsed<u32> {
        bus_number(self.offset, self.number(field)?.abs())
    }

    fn is_on(&self, field: usize) -> Parsed<bool> {
        Ok(self.number_or(field, 1.0)? > 0.0)
    }

    /// Refuses what the record holds, unless these fields have these values, which are their defaults.
    fn refuse_unless(&self, defaults: &[(usize, f64)], what: &str) -> Parsed<()> {
        for &(field, default) in defaults {
            if self.number_or(field, default)? != default {
                return self.refuse(&format!("{what} (field {field})"));
            }
        }
        Ok(())
    }

    fn refuse<T>(&self, what: &str) -> Parsed<T> {
        fault(self.offset, format!("{what} is not modelled, so the answer would be wrong"))
    }
}

/// The trimmed parts of a line, and whether it ends inside a quote. A quote opens only at the start of a
/// word and closes only at the end of one, so `'St. John's'` is one name.
fn split_outside_quotes(line: &str, is_mark: fn(char) -> bool) -> (Vec<&str>, bool) {
    let is_edge =
        |next: Option<char>| next.is_none_or(|it| it.is_whitespace() || ",/".contains(it));
    let (mut parts, mut start, mut quote) = (Vec::new(), 0, None);
    for (at, mark) in line.char_indices() {
        let after = at + mark.len_utf8();
        match quote {
            Some(open) if open == mark && is_edge(line[after..].chars().next()) => quote = None,
            None if "'\"".contains(mark) && is_edge(line[..at].chars().next_back()) => {
                quote = Some(mark)
            }
            None if is_mark(mark) => {
                parts.push(line[std::mem::replace(&mut start, after)..at].trim())
            }
            _ => {}
        }
    }
    parts.push(line[start..].trim());
    (parts, quote.is_some())
}
