//! PSS/E RAW files of revisions 32 to 35.

mod record;
mod transformer;

use hashbrown::HashMap;

use self::record::Record;
use self::transformer::Star;
use super::{Draft, Parsed, bus_kind, fault, lines};
use crate::io::text::line_at;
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
const SECTIONS: [(&str, Use); 21] = [
    ("bus", Use::Read(4, |reader, it| reader.bus(it))),
    ("load", Use::Read(6, |reader, it| reader.load(it))),
    ("fixed shunt", Use::Read(5, |reader, it| reader.fixed_shunt(it))),
    ("generator", Use::Read(3, |reader, it| reader.generator(it))),
    ("line", Use::Read(5, |reader, it| reader.line(it))),
    (SWITCHES, Use::Read(4, |reader, it| reader.switch(it))),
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
    (SUBSTATIONS, Use::Read(1, |reader, _| reader.substation())),
];

/// These two came with revision 34.
const SWITCHES: &str = "switching device";
const SUBSTATIONS: &str = "substation";
/// A file may end without its `Q` from this section on, as the rest add nothing to the grid.
const FIRST_OPTIONAL: usize = 18;

/// The fields that moved between revisions.
#[derive(Clone, Copy)]
struct Fields {
    /// The status, Pmax and Pmin of a generator.
    generator: [usize; 3],
    /// A line's first rating, and its first shunt, which the status follows.
    line: [usize; 2],
    /// A winding's impedance correction table.
    correction: usize,
    /// A switched shunt's status and MVAr.
    switched_shunt: [usize; 2],
}

const FIELDS_33: Fields =
    Fields { generator: [15, 17, 18], line: [7, 10], correction: 14, switched_shunt: [4, 10] };
const FIELDS_34: Fields = Fields { line: [8, 20], correction: 23, ..FIELDS_33 };
const FIELDS_35: Fields =
    Fields { generator: [16, 18, 19], correction: 24, switched_shunt: [5, 12], ..FIELDS_34 };

pub fn parse(text: &str) -> Parsed<Draft> {
    let mut lines = lines(text).filter(|(_, line)| !line.trim_start().starts_with("@!"));
    let header = Record::new(lines.next().unwrap_or_default());
    let revision = header.number_or(3, 0.0)?;
    let fields = match revision {
        32.0 | 33.0 => FIELDS_33,
        34.0 => FIELDS_34,
        35.0 => FIELDS_35,
        0.0 => {
            let cause =
                "this starts like PSS/E RAW, but has no revision in field 3; 32 to 35 are read";
            return fault(header.offset, cause);
        }
        other => {
            let cause =
                format!("PSS/E RAW {other} is not read; save it as a revision from 32 to 35");
            return fault(header.offset, cause);
        }
    };
    header.refuse_unless(&[(1, 0.0)], "a file of changes to another case")?;
    let mut records = lines.skip(2).map(Record::new).filter(|it| !it.fields.is_empty()).peekable();
    if revision >= 34.0 {
        // The settings of PSS/E's own solver, which some writers leave out.
        while records.next_if(|it| it.fields[0].starts_with(char::is_alphabetic)).is_some() {}
        records.next_if(Record::is_end);
    }
    let mut reader = Reader {
        records: Box::new(records),
        fields,
        draft: Draft::default(),
        rows: HashMap::new(),
        stars: Vec::new(),
        first_varying_load: None,
    };
    reader.draft.contents.base_mva = header.number_or(2, 100.0)?;
    reader.sections(revision >= 34.0, text.trim_end().len())?;
    reader.add_stars()?;
    reader.draft.contents.warnings.extend(reader.first_varying_load.map(|offset| {
        format!(
            "line {}: loads of constant current or admittance are held at the power that they take at \
             the file's voltages",
            line_at(text, offset)
        )
    }));
    Ok(reader.draft)
}

struct Reader<'a> {
    records: Box<dyn Iterator<Item = Record<'a>> + 'a>,
    fields: Fields,
    draft: Draft,
    rows: HashMap<u32, usize>,
    stars: Vec<Star>,
    first_varying_load: Option<usize>,
}

impl Reader<'_> {
    fn sections(&mut self, has_switches: bool, end: usize) -> Parsed<()> {
        for (index, (name, action)) in SECTIONS.into_iter().enumerate() {
            while has_switches || ![SWITCHES, SUBSTATIONS].contains(&name) {
                let record = match self.records.next() {
                    Some(record) if record.fields[0].eq_ignore_ascii_case("Q") => return Ok(()),
                    Some(record) => record,
                    None if index >= FIRST_OPTIONAL => return Ok(()),
                    None => return fault(end, format!("the file is cut short in its {name} data")),
                };
                match action {
                    _ if record.is_end() => break,
                    Use::Read(fewest, read) => {
                        record.check_whole(name, fewest)?;
                        read(self, record)?;
                    }
                    Use::Skip => {}
                    Use::Refuse => return record.refuse(&format!("this {name}")),
                }
            }
        }
        match self.records.find(|it| !["0", "Q", "q"].contains(&it.fields[0])) {
            Some(record) => record.refuse("a record after the last section"),
            None => Ok(()),
        }
    }

    fn bus(&mut self, it: Record) -> Parsed<()> {
        let plain = Bus::new(it.bus(1)?, bus_kind(it.offset, it.number_or(4, 1.0)?)?);
        let bus = Bus {
            base_kv: it.number_or(3, 0.0)?,
            area: it.number_or(5, 1.0)? as u32,
            zone: it.number_or(6, 1.0)? as u32,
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
        if !it.is_on(3)? {
            return Ok(());
        }
        let [p, q, ip, iq, yp, yq] = it.numbers(6)?;
        // An admittance's MVAr are positive if it is capacitive.
        bus.pd += p + bus.vm * (ip + bus.vm * yp);
        bus.qd += q + bus.vm * (iq - bus.vm * yq);
        // Revision 34 added generation behind the meter, with a status of its own.
        if it.number_or(17, 0.0)? > 0.0 {
            let [p, q] = it.numbers(15)?;
            *bus = bus.with_load(bus.pd - p, bus.qd - q);
        }
        if [ip, iq, yp, yq] != [0.0; 4] {
            self.first_varying_load.get_or_insert(it.offset);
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
        let ([status, mvar], bus) = (self.fields.switched_shunt, self.bus_in(&it, 1)?);
        if it.is_on(status)? {
            bus.bs += it.number_or(mvar, 0.0)?;
        }
        Ok(())
    }

    fn generator(&mut self, it: Record) -> Parsed<()> {
        let Bus { number, kind, .. } = *self.bus_in(&it, 1)?;
        let [status, pmax, pmin] = self.fields.generator;
        let generator = Generator {
            qg: it.number_or(4, 0.0)?,
            qmax: it.number_or(5, 9999.0)?,
            qmin: it.number_or(6, -9999.0)?,
            pmax: it.number_or(pmax, 9999.0)?,
            pmin: it.number_or(pmin, -9999.0)?,
            is_on: it.is_on(status)?,
            ..Generator::new(number, it.number_or(3, 0.0)?, it.number_or(7, 1.0)?)
        };
        if generator.is_on && kind == BusKind::Pv && it.number_or(8, 0.0)? != f64::from(number) {
            it.refuse_unless(&[(8, 0.0)], "a generator that holds another bus's voltage")?;
        }
        self.draft.add_generator(it.offset, generator);
        Ok(())
    }

    fn line(&mut self, it: Record) -> Parsed<()> {
        let [ratings, shunts] = self.fields.line;
        let branch = Branch {
            b: it.number_or(6, 0.0)?,
            ratings: it.numbers(ratings)?,
            is_on: it.is_on(shunts + 4)?,
            ..Branch::new(it.bus(1)?, it.bus(2)?, it.number_or(4, 0.0)?, it.number(5)?)
        };
        let scale = if branch.is_on { self.draft.contents.base_mva } else { 0.0 };
        for (end, shunt) in [(1, shunts), (2, shunts + 2)] {
            let bus = self.bus_in(&it, end)?;
            bus.gs += scale * it.number_or(shunt, 0.0)?;
            bus.bs += scale * it.number_or(shunt + 1, 0.0)?;
        }
        self.draft.add_branch(it.offset, branch);
        Ok(())
    }

    fn switch(&mut self, it: Record) -> Parsed<()> {
        let plain = Branch::new(it.bus(1)?, it.bus(2)?, 0.0, it.number_or(4, 1e-4)?);
        let branch = Branch { ratings: it.numbers(5)?, is_on: it.is_on(17)?, ..plain };
        self.draft.add_branch(it.offset, branch);
        Ok(())
    }

    /// Its nodes, switches and terminals. With every switch closed, they add nothing to the buses.
    fn substation(&mut self) -> Parsed<()> {
        for holds_switches in [false, true, false] {
            for record in self.records.by_ref().take_while(|it| !it.is_end()) {
                if holds_switches && !record.is_on(6)? {
                    return record.refuse("an open switch inside a substation");
                }
            }
        }
        Ok(())
    }
}
