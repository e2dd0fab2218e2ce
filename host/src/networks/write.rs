//! Writing a network as a table or as DIMACS.

use std::io::{self, Write};
use std::ops::Range;

use flate2::Compression;
use flate2::write::GzEncoder;
use rayon::prelude::*;

use super::format::Format;
use super::{Network, Role};
use crate::io::OutputFile;
use crate::io::csv_writer::guard;
use crate::{Error, Result};

const ARCS_PER_PIECE: usize = 1 << 16;

/// A network's file, on its way. Start it before the work, so that a bad name is found at once.
#[derive(Debug)]
pub struct NetworkWriter {
    file: OutputFile,
    layout: Layout,
    is_packed: bool,
}

#[derive(Clone, Copy, Debug)]
enum Layout {
    Table { separator: u8 },
    Dimacs { problem: &'static str, role: Role },
}

impl NetworkWriter {
    /// The name picks the format: `.csv`, `.tsv`, `.gr` or `.max`, and perhaps `.gz`.
    pub fn new(file: OutputFile) -> Result<Self> {
        let (format, is_packed) = Format::of(file.path());
        let layout = match format {
            Some(Format::Csv) => Layout::Table { separator: b',' },
            Some(Format::Tsv) => Layout::Table { separator: b'\t' },
            Some(Format::DimacsCosts) => Layout::Dimacs { problem: "sp", role: Role::Cost },
            Some(Format::DimacsCapacities) => {
                Layout::Dimacs { problem: "max", role: Role::Capacity }
            }
            _ => {
                return Err(refusal(
                    &file,
                    "its name must end in .csv, .tsv, .gr or .max, and perhaps .gz",
                ));
            }
        };
        Ok(Self { file, layout, is_packed })
    }

    /// The one value of an arc that DIMACS holds. A table holds all.
    pub fn only_value(&self) -> Option<Role> {
        match self.layout {
            Layout::Table { .. } => None,
            Layout::Dimacs { role, .. } => Some(role),
        }
    }

    /// Writes the arcs in their order. A table leaves out nodes with no arc, and DIMACS replaces the
    /// labels by numbers from 1.
    pub fn write(mut self, network: &Network) -> Result<()> {
        let roles = self.only_value().map_or(Role::VALUES.into(), |role| vec![role]);
        let columns: Vec<_> =
            roles.iter().filter_map(|&it| Some((it, network.values(it)?))).collect();
        if let (Some(role), []) = (self.only_value(), &columns[..]) {
            return Err(refusal(&self.file, &format!("the network's arcs have no {role}")));
        }
        let text = Text { network, columns, layout: self.layout };
        self.write_text(&text).map_err(|cause| self.file.error(cause))?;
        self.file.commit()
    }

    fn write_text(&mut self, text: &Text) -> io::Result<()> {
        // Each piece is a gzip member of its own, so that packing runs in parallel too.
        let pack = |bytes: Vec<u8>| {
            if !self.is_packed {
                return Ok(bytes);
            }
            let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
            encoder.write_all(&bytes).and_then(|()| encoder.finish())
        };
        self.file.write_all(&pack(text.header().into_bytes())?)?;
        let arcs = text.network.arc_count();
        let firsts: Vec<usize> = (0..arcs).step_by(ARCS_PER_PIECE).collect();
        for firsts in firsts.chunks(4 * rayon::current_num_threads()) {
            let piece = |&first: &usize| pack(text.lines(first..arcs.min(first + ARCS_PER_PIECE))?);
            for bytes in firsts.par_iter().map(piece).collect::<Vec<_>>() {
                self.file.write_all(&bytes?)?;
            }
        }
        Ok(())
    }
}

fn refusal(file: &OutputFile, cause: &str) -> Error {
    Error::Invalid(format!("cannot write {}: {cause}", file.path().display()))
}

struct Text<'a> {
    network: &'a Network,
    columns: Vec<(Role, &'a [f64])>,
    layout: Layout,
}

impl Text<'_> {
    fn header(&self) -> String {
        match self.layout {
            Layout::Table { separator } => {
                let roles =
                    [Role::From, Role::To].into_iter().chain(self.columns.iter().map(|it| it.0));
                let names: Vec<String> = roles.map(|role| role.to_string()).collect();
                names.join(&char::from(separator).to_string()) + "\n"
            }
            Layout::Dimacs { problem, role } => {
                let (nodes, arcs) = (self.network.node_count(), self.network.arc_count());
                let ends = self.network.ends().filter(|_| role == Role::Capacity);
                let ends =
                    ends.map(|[source, sink]| format!("n {} s\nn {} t\n", source + 1, sink + 1));
                format!("p {problem} {nodes} {arcs}\n{}", ends.unwrap_or_default())
            }
        }
    }

    fn lines(&self, arcs: Range<usize>) -> io::Result<Vec<u8>> {
        let (tails, heads, mut bytes) = (self.network.tails(), self.network.heads(), Vec::new());
        let Layout::Table { separator } = self.layout else {
            for arc in arcs {
                write!(bytes, "a {} {} ", tails[arc] + 1, heads[arc] + 1)?;
                write_number(&mut bytes, self.columns[0].1[arc])?;
                bytes.push(b'\n');
            }
            return Ok(bytes);
        };
        let mut table = csv::WriterBuilder::new().delimiter(separator).from_writer(Vec::new());
        for arc in arcs {
            for node in [tails[arc], heads[arc]] {
                table.write_field(guard(&self.network.labels.get(node)).as_bytes())?;
            }
            for (_, values) in &self.columns {
                bytes.clear();
                write_number(&mut bytes, values[arc])?;
                table.write_field(&bytes)?;
            }
            table.write_record(None::<&[u8]>)?;
        }
        table.into_inner().map_err(csv::IntoInnerError::into_error)
    }
}

/// Every digit, and no point in a whole number: other readers of DIMACS take none.
fn write_number(bytes: &mut Vec<u8>, number: f64) -> io::Result<()> {
    let whole = number as i64;
    if whole as f64 == number { write!(bytes, "{whole}") } else { write!(bytes, "{number:?}") }
}
