//! Writing a network as a table or as DIMACS.

use std::io::{self, Write};
use std::ops::Range;

use flate2::Compression;
use flate2::write::GzEncoder;

use super::format::Format;
use super::labels::{Labels, Texts};
use super::{Network, Role};
use crate::io::OutputFile;
use crate::io::csv_writer::guard;
use crate::io::pieces::write_in_pieces;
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
    /// The name picks the format: `.csv`, `.tsv`, `.txt`, `.gr` or `.max`, and perhaps `.gz`.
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
                    "its name must end in .csv, .tsv, .txt, .gr or .max, and perhaps .gz",
                ));
            }
        };
        Ok(Self { file, layout, is_packed })
    }

    /// The one value of an arc that DIMACS holds. A table holds all.
    #[doc(hidden)]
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
        let written =
            Text::new(network, columns, self.layout).and_then(|text| self.write_text(&text));
        written.map_err(|cause| self.file.error(cause))?;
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
        write_in_pieces(&mut self.file, arcs, ARCS_PER_PIECE, |some| pack(text.lines(some)?))
    }
}

fn refusal(file: &OutputFile, cause: &str) -> Error {
    Error::Invalid(format!("cannot write {}: {cause}", file.path().display()))
}

struct Text<'a> {
    network: &'a Network,
    columns: Vec<(Role, &'a [f64])>,
    layout: Layout,
    cells: NodeCells,
}

/// How each node is written.
enum NodeCells {
    NumberedFrom(u32),
    Quoted(Texts),
}

impl<'a> Text<'a> {
    fn new(
        network: &'a Network,
        columns: Vec<(Role, &'a [f64])>,
        layout: Layout,
    ) -> io::Result<Self> {
        let cells = match (layout, &network.labels) {
            (Layout::Dimacs { .. }, _) => NodeCells::NumberedFrom(1),
            (_, &Labels::Counted { first, .. }) => NodeCells::NumberedFrom(first),
            (Layout::Table { separator }, labels) => {
                let (mut cells, mut style) = (Texts::default(), csv::WriterBuilder::new());
                style.delimiter(separator).buffer_capacity(64);
                for node in 0..labels.len() as u32 {
                    let mut row = Vec::new();
                    style.from_writer(&mut row).write_record([&*guard(&labels.get(node))])?;
                    cells.push(String::from_utf8_lossy(&row).trim_end());
                }
                NodeCells::Quoted(cells)
            }
        };
        Ok(Self { network, columns, layout, cells })
    }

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
                let ends = self.network.source_and_sink().filter(|_| role == Role::Capacity);
                let ends =
                    ends.map(|[source, sink]| format!("n {} s\nn {} t\n", source + 1, sink + 1));
                format!("p {problem} {nodes} {arcs}\n{}", ends.unwrap_or_default())
            }
        }
    }

    fn lines(&self, arcs: Range<usize>) -> io::Result<Vec<u8>> {
        let (prefix, separator) = match self.layout {
            Layout::Table { separator } => ("", separator),
            Layout::Dimacs { .. } => ("a ", b' '),
        };
        let (mut bytes, mut digits) = (Vec::new(), itoa::Buffer::new());
        for arc in arcs {
            bytes.extend(prefix.as_bytes());
            for node in [self.network.tails()[arc], self.network.heads()[arc]] {
                let cell = match &self.cells {
                    NodeCells::NumberedFrom(first) => digits.format(first + node),
                    NodeCells::Quoted(cells) => cells.get(node),
                };
                bytes.extend(cell.as_bytes());
                bytes.push(separator);
            }
            for (_, values) in &self.columns {
                // Every digit, and no point in a whole number: other readers of DIMACS take none.
                match values[arc] {
                    whole if whole as i64 as f64 == whole => {
                        bytes.extend(digits.format(whole as i64).as_bytes())
                    }
                    other => write!(bytes, "{other:?}")?,
                }
                bytes.push(separator);
            }
            bytes.pop();
            bytes.push(b'\n');
        }
        Ok(bytes)
    }
}
