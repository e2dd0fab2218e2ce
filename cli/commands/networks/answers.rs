//! What `route` has found for its queries.

use std::rc::Rc;

use anyhow::Result;
use ferrowarp::io::OutputFile;
use ferrowarp::networks::{Network, Router, Routes};
use ferrowarp::unstable::Queries;
use serde_json::Value;

use super::loads::Loads;
use super::pairs::cost_text;
use super::{abridged, label, labels, places};
use crate::plots;
use crate::report::{Report, count};

/// The queries and what was found for them.
pub struct Answers {
    pub network: Network,
    pub queries: Queries,
    pub pairs: Vec<[u32; 2]>,
    pub costs: Vec<f64>,
    routes: Option<Routes>,
    pub loads: Option<Loads>,
}

impl Answers {
    /// Routes take far more memory than their costs or their loads, so they are kept only if they must be.
    pub fn find(
        router: &mut Router,
        network: Network,
        queries: Queries,
        has_routes: bool,
        mut loads: Option<Loads>,
    ) -> Result<Self> {
        let pairs = queries.pairs();
        let routes = has_routes.then(|| router.routes(&pairs)).transpose()?;
        let costs = match (&routes, &mut loads) {
            (Some(routes), loads) => {
                if let Some(loads) = loads {
                    (0..pairs.len())
                        .for_each(|it| loads.add(it, routes.arcs(it).unwrap_or_default()));
                }
                routes.costs().into()
            }
            (None, Some(loads)) => {
                let mut costs = vec![0.0; pairs.len()];
                router.for_each_route(&pairs, |query, cost, arcs| {
                    costs[query] = cost;
                    loads.add(query, arcs);
                    anyhow::Ok(())
                })?;
                costs
            }
            (None, None) => router.costs(&pairs)?,
        };
        Ok(Self { network, queries, pairs, costs, routes, loads })
    }

    /// The nodes of a query's route, if it has one and they were kept.
    pub fn nodes(&self, query: usize) -> Option<Vec<u32>> {
        let heads = self
            .routes
            .as_ref()?
            .arcs(query)?
            .iter()
            .map(|&arc| self.network.heads()[arc as usize]);
        Some([self.pairs[query][0]].into_iter().chain(heads).collect())
    }

    pub fn path(&self, query: usize) -> Option<Vec<String>> {
        Some(labels(&self.network, &self.nodes(query)?))
    }

    fn ends_text(&self, query: usize) -> String {
        let [from, to] = self.pairs[query].map(|node| label(&self.network, node));
        format!("{from} to {to}")
    }

    pub fn report(self: &Rc<Self>, report: &mut Report, prints_paths: bool) {
        // A path may be long, so it comes last.
        let line = |cost: &str, route: &str| vec![format!("{cost:>12}  {route}")];
        let row = |query: usize| {
            let path = prints_paths.then(|| self.path(query)).flatten();
            line(
                &cost_text(self.costs[query]),
                &path.map_or_else(|| self.ends_text(query), |it| abridged(&it)),
            )
        };
        let queries = self.pairs.len();
        report.say_first_rows(line("cost", "route"), (0..queries).map(row));
        report.add_numbers("costs", self.costs.clone());
        if prints_paths {
            let all = Rc::clone(self);
            report.add_objects("paths", queries, move |query| all.path(query).into());
        }
        for (end, noun, stops) in places::snapped_ends(&self.queries) {
            let [nodes_key, distances_key] = places::keys(end).map(|key| key + "s");
            let (all, nodes) = (Rc::clone(self), stops.nodes().to_vec());
            report.add_objects(nodes_key, queries, move |query| {
                label(&all.network, nodes[query]).into()
            });
            places::report_many(report, &self.network, stops, noun, distances_key);
        }
    }

    /// What a table of answers adds to a query, in the order of [`routes_file::added_columns`].
    pub fn added_values(&self, query: usize, has_path: bool) -> Vec<Value> {
        let mut values = Vec::new();
        for (.., stops) in places::snapped_ends(&self.queries) {
            let distance = stops.snap_distances().map(|it| it[query]);
            values.extend([label(&self.network, stops.nodes()[query]).into(), distance.into()]);
        }
        values.push(self.costs[query].into());
        values.extend(has_path.then(|| self.path(query).into()));
        values
    }

    pub fn draw(&self, file: OutputFile) -> Result<()> {
        if let Some(loads) = self.loads.as_ref().filter(|_| self.pairs.len() > plots::MOST_ROUTES) {
            let found = count(self.costs.iter().filter(|cost| cost.is_finite()).count(), "route");
            let title = format!("The load on each road, from {found}");
            let unit = if loads.has_demands() { "demand" } else { "routes" };
            return plots::loads(file, &title, &self.network, unit, |arc| loads.on(arc));
        }
        let named = |query: usize| {
            let nodes = self.nodes(query);
            let cost = nodes.as_ref().map_or("no route".into(), |_| cost_text(self.costs[query]));
            (format!("{}: {cost}", self.ends_text(query)), nodes.unwrap_or_default())
        };
        let routes: Vec<_> = (0..self.pairs.len()).map(named).collect();
        plots::routes(
            file,
            "The cheapest route for each query, with its cost",
            &self.network,
            &routes,
        )
    }
}
