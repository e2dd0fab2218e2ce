//! GraphML, as OSMnx, NetworkX, igraph, Gephi and yEd write it.

mod elements;

use std::borrow::Cow;
use std::path::Path;

use self::elements::{Element, Fault, Step};
use super::{ReadOptions, parse_value};
use crate::error::require;
use crate::io::text::{self, quote};
use crate::networks::labels::{Labels, Names, Texts};
use crate::networks::network::Arcs;
use crate::networks::places::is_on_globe;
use crate::networks::{Network, Role};
use crate::{Error, Result};

pub fn read(file: &Path, options: &ReadOptions) -> Result<Network> {
    require!(
        options.named(Role::From).or(options.named(Role::To)).is_none(),
        "an edge's ends are its source and target, so --columns cannot name from or to"
    );
    let text = options.format.read_text(file)?;
    let at_line = |(offset, cause): Fault| text::error_at(file, &text, offset, cause);
    let mut document = Document::default();
    elements::walk(&text, |step| match step {
        Step::Enter(element) => document.enter(element, options),
        Step::Leave(element) => document.leave(element, options),
    })
    .map_err(at_line)?;
    let Some(values) = document.values.take() else {
        return Err(Error::in_file(file, "it has no <graph>, so it is not GraphML"));
    };
    document.number_ends().map_err(at_line)?;
    document.relabel().map_err(at_line)?;

    let Document { keys, names, arcs, places, .. } = document;
    let complete = |pair: usize| places.iter().map(|it| it[pair]).collect::<Option<Vec<_>>>();
    // A projected graph of OSMnx keeps its nodes' degrees too, and GeoJSON wants those. Without its
    // key `crs`, x and y may as well be those of a drawing.
    let (places, is_geographic) = match complete(0) {
        None => (complete(1), keys.iter().any(|key| key.name == "crs")),
        degrees => (degrees, true),
    };
    let is_lon_lat = is_geographic && places.as_ref().is_some_and(|it| it.iter().all(is_on_globe));
    let roles = values.into_iter().map(|(role, _)| role).collect();
    Ok(Network { places, is_lon_lat, ..Network::of(Labels::Named(names), arcs, roles)? })
}

/// Names the node that follows all those named so far.
fn add_new(names: &mut Names, node: usize, name: &str) -> Result<(), String> {
    let is_new = names.add(text::check_decoded(name)?) as usize == node;
    is_new.then_some(()).ok_or_else(|| format!("an earlier node is called {} too", quote(name)))
}

struct Key {
    id: String,
    /// `node`, `edge` or `all`.
    domain: String,
    name: String,
    default: Option<String>,
}

/// The keys of one name. NetworkX declares one for each type that the values have.
#[derive(Default)]
struct Property {
    ids: Vec<String>,
    default: Option<String>,
}

impl Property {
    /// The property of the first of these names that there is, in any letter case.
    fn find(keys: &[Key], domain: &str, names: &[&str]) -> Option<Self> {
        let keys = || keys.iter().filter(|key| key.domain == domain || key.domain == "all");
        let spelling = names.iter().find_map(|&name| {
            let exact = keys().find(|key| key.name == name);
            exact.or_else(|| keys().find(|key| key.name.to_lowercase() == name.to_lowercase()))
        })?;
        let own = || keys().filter(|key| key.name == spelling.name);
        Some(Self {
            ids: own().map(|key| key.id.clone()).collect(),
            default: own().find_map(|key| key.default.clone()),
        })
    }

    /// Its text for an element, and where that is.
    fn of<'a>(&'a self, element: &'a Element) -> Option<(usize, Cow<'a, str>)> {
        let own = element.data.iter().find(|data| self.ids.contains(&data.key));
        own.map(|data| (data.start, data.text()))
            .or_else(|| Some((element.start, self.default.as_deref()?.into())))
    }
}

/// What has been read so far.
#[derive(Default)]
struct Document {
    keys: Vec<Key>,
    /// These three are known once the graph starts.
    values: Option<Vec<(Role, Property)>>,
    coordinates: [[Property; 2]; 2],
    label_key: Option<Property>,
    /// For each graph that is open: whether its edges are directed unless they say otherwise.
    is_directed: Vec<bool>,
    names: Names,
    /// With a key for them: each node's number, where it starts, and its label.
    labels: Vec<(u32, usize, String)>,
    /// For each node, its `lon` and `lat`, and its `x` and `y`.
    places: Vec<[Option<[f64; 2]>; 2]>,
    /// An edge may come before its nodes, so until the end the arcs' ends are numbers in `ends`.
    arcs: Arcs,
    ends: Texts,
    edge_starts: Vec<usize>,
}

impl Document {
    fn enter(&mut self, element: &Element, options: &ReadOptions) -> Result<(), Fault> {
        let refuse = |cause: &str| Err((element.start, cause.into()));
        match element.name() {
            "hyperedge" => return refuse("a network has no hyperedges; turn it into edges"),
            "graph" => {
                if self.values.is_none() {
                    self.choose_keys(options).or_else(|cause| refuse(&cause))?;
                } else if self.is_directed.is_empty() {
                    return refuse("a second graph starts here; save each in a file of its own");
                }
                self.is_directed
                    .push(element.attribute("edgedefault")?.as_deref() != Some("undirected"));
            }
            "node" if self.is_directed.is_empty() => {
                return refuse("this node lies outside the graph");
            }
            "node" => {
                add_new(&mut self.names, self.places.len(), &element.required("id")?)
                    .or_else(|cause| refuse(&cause))?;
                self.places.push([None; 2]);
            }
            _ => {}
        }
        Ok(())
    }

    fn leave(&mut self, element: &Element, options: &ReadOptions) -> Result<(), Fault> {
        match element.name() {
            "key" => self.keys.push(Key {
                id: element.required("id")?,
                domain: element.attribute("for")?.unwrap_or("all".into()),
                name: element.attribute("attr.name")?.map_or_else(|| element.required("id"), Ok)?,
                default: element.data.first().map(|data| data.text().into()),
            }),
            "graph" => drop(self.is_directed.pop()),
            "node" => self.complete_node(element)?,
            "edge" => self.add_edge(element, options)?,
            _ => {}
        }
        Ok(())
    }

    fn choose_keys(&mut self, options: &ReadOptions) -> Result<(), String> {
        let mut values = Vec::new();
        for role in options.wanted() {
            match Property::find(&self.keys, "edge", &options.names(role)) {
                Some(property) => values.push((role, property)),
                None if options.needs(role) => {
                    let (missing, keys) = (options.missing(role, "edge key"), self.keys_of("edge"));
                    return Err(format!("{missing}; the edge keys are [{keys}]"));
                }
                None => {}
            }
        }
        self.values = Some(values);
        if let Some(name) = &options.label_key {
            let missing = || {
                format!(
                    "no node key is called {name:?}; the node keys are [{}]",
                    self.keys_of("node")
                )
            };
            self.label_key = Some(Property::find(&self.keys, "node", &[name]).ok_or_else(missing)?);
        }
        let find = |name| Property::find(&self.keys, "node", &[name]).unwrap_or_default();
        self.coordinates = [["lon", "lat"], ["x", "y"]].map(|pair| pair.map(find));
        Ok(())
    }

    fn keys_of(&self, domain: &str) -> String {
        let keys = self.keys.iter().filter(|key| key.domain == domain);
        keys.map(|key| quote(&key.name)).collect::<Vec<_>>().join(", ")
    }

    fn complete_node(&mut self, element: &Element) -> Result<(), Fault> {
        let node = self.names.add(&element.required("id")?);
        let number =
            |it: &Property| it.of(element)?.1.parse().ok().filter(|it: &f64| it.is_finite());
        self.places[node as usize] =
            self.coordinates.each_ref().map(|[x, y]| Some([number(x)?, number(y)?]));
        if let Some(key) = &self.label_key {
            let label = key.of(element).map(|it| it.1).unwrap_or_default();
            self.labels.push((node, element.start, label.trim().into()));
        }
        Ok(())
    }

    fn add_edge(&mut self, edge: &Element, options: &ReadOptions) -> Result<(), Fault> {
        let (Some(values), Some(&by_default)) = (&self.values, self.is_directed.last()) else {
            return Err((edge.start, "this edge lies outside the graph".into()));
        };
        let (source, target) = (edge.required("source")?, edge.required("target")?);
        self.arcs.push(self.ends.push(&source), self.ends.push(&target));
        self.edge_starts.push(edge.start);
        for &(role, ref property) in values {
            let value = match property.of(edge).filter(|(_, text)| !text.is_empty()) {
                Some((start, text)) => {
                    parse_value(text.trim(), role, options).map_err(|cause| (start, cause))?
                }
                None if role == Role::Capacity => f64::INFINITY,
                None => return Err((edge.start, format!("this edge has no {role}"))),
            };
            self.arcs.push_value(role, value);
        }
        if !edge.attribute("directed")?.map_or(by_default, |it| it == "true" || it == "1") {
            self.arcs.push_twin(self.arcs.len() - 1);
        }
        Ok(())
    }

    /// Puts the labels in place of the ids, once the edges have no more use for those.
    fn relabel(&mut self) -> Result<(), Fault> {
        if self.label_key.is_none() {
            return Ok(());
        }
        // A node that holds a graph ends after that graph's nodes.
        self.labels.sort_unstable();
        self.names = Names::default();
        for &(node, start, ref label) in &self.labels {
            if label.is_empty() {
                return Err((start, "this node has no label".into()));
            }
            add_new(&mut self.names, node as usize, label).map_err(|cause| (start, cause))?;
        }
        Ok(())
    }

    fn number_ends(&mut self) -> Result<(), Fault> {
        for end in self.arcs.ends_mut() {
            let (label, start) = (self.ends.get(*end), self.edge_starts[*end as usize / 2]);
            let unknown =
                || (start, format!("this edge ends at {}, which is no <node>", quote(label)));
            *end = self.names.find(label).ok_or_else(unknown)?;
        }
        Ok(())
    }
}
