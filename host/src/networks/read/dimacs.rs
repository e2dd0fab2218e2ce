//! The formats of the DIMACS challenges: shortest paths, maximum flow, and coordinates.

use std::path::Path;

use super::ReadOptions;
use super::lines::{Line, Lines};
use crate::device::require_host_bytes;
use crate::io::text::quote;
use crate::networks::network::Arcs;
use crate::networks::places::is_on_globe;
use crate::networks::{Network, Role};
use crate::{Error, Result};

#[derive(Default)]
struct Piece {
    arcs: Arcs,
    /// Each node that is named as the source and as the sink, and where its line starts.
    ends: [Vec<(u32, usize)>; 2],
}

/// `problem` is the word that the header has to have.
pub fn read(file: &Path, options: &ReadOptions, problem: &str, role: Role) -> Result<Network> {
    options.check_fixed(file, role)?;
    let lines = Lines::read(file, options, 'c')?;
    let (header_form, arc_form) = (
        format!("p {problem} NODES ARCS"),
        format!("a FROM TO {}", role.to_string().to_uppercase()),
    );
    let mut header = lines.header(&header_form)?;
    let size = match header.rest(&header_form)? {
        ["p", word, nodes, arcs] if word == problem => header.size([nodes, arcs], &header_form)?,
        _ => return Err(header.unlike(&header_form)),
    };

    let add_line = |piece: &mut Piece, mut line: Line| {
        match line.word() {
            "a" => {
                let [tail, head, value] = line.rest(&arc_form)?;
                piece.arcs.push(line.node(tail, size.nodes)?, line.node(head, size.nodes)?);
                piece.arcs.push_value(role, line.value(value, role, options)?);
            }
            "n" if role == Role::Capacity => match line.rest("n NODE s|t")? {
                [node, "s"] => piece.ends[0].push((line.node(node, size.nodes)?, line.start())),
                [node, "t"] => piece.ends[1].push((line.node(node, size.nodes)?, line.start())),
                _ => return Err(line.unlike("n NODE s|t")),
            },
            _ => return Err(line.unlike(&arc_form)),
        }
        Ok(())
    };
    let mut whole = Piece::default();
    lines.fold_after(&header, &mut whole, add_line, |whole, piece| {
        whole.arcs.append(&piece.arcs);
        whole.ends.iter_mut().zip(piece.ends).for_each(|(named, more)| named.extend(more));
        Ok(())
    })?;
    size.check(&header, whole.arcs.len())?;
    let only =
        |named: &[(u32, usize)], name: &str| match named.iter().find(|it| it.0 != named[0].0) {
            Some(&(_, start)) => Err(lines
                .error_at(start, format!("this is a second {name}; join them by one more node"))),
            None => Ok(named.first().map(|it| it.0)),
        };
    let ends = only(&whole.ends[0], "source")?.zip(only(&whole.ends[1], "sink")?).map(Into::into);
    Ok(Network { ends, ..size.network(whole.arcs, role)? })
}

/// Gives every node its place from a `.co` file, whose ids are the nodes' labels.
pub fn read_places(file: &Path, options: &ReadOptions, network: &mut Network) -> Result<()> {
    const FORM: &str = "v NODE LON LAT";
    const UNITS_PER_DEGREE: f64 = 1e6;
    let lines = Lines::read(file, options, 'c')?;
    require_host_bytes("the nodes' places", 16.0 * network.node_count() as f64)?;
    let mut places = vec![[f64::NAN; 2]; network.node_count()];
    for mut line in lines.iter() {
        let [label, lon, lat] = match line.word() {
            "p" => continue,
            "v" => line.rest(FORM)?,
            _ => return Err(line.unlike(FORM)),
        };
        let place =
            [lon, lat].map(|it| it.parse::<i32>().map_or(f64::NAN, f64::from) / UNITS_PER_DEGREE);
        if !is_on_globe(&place) {
            return Err(line
                .error("the place is no longitude and latitude, in whole millionths of a degree"));
        }
        places[network.node(label).map_err(|cause| line.error(cause))? as usize] = place;
    }
    if let Some(node) = places.iter().position(|place| place[0].is_nan()) {
        let label = quote(&network.labels.get(node as u32));
        return Err(Error::in_file(file, format!("node {label} has no line `{FORM}`")));
    }
    (network.places, network.is_lon_lat) = (Some(places), true);
    Ok(())
}
