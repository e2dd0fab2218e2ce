//! Paths and distances, as a table or as GeoJSON.

use anyhow::Result;
use ferrowarp::networks::{Network, Path, PathTree};
use ferrowarp::unstable::Cell;
use serde_json::json;

use super::table_or_map::{TableOrMap, feature, line};
use super::{delivery_rate, label, labels};

pub struct NodesFile<'a> {
    output: TableOrMap<'a>,
    network: &'a Network,
    /// Whether distances are losses, and come with their delivery rates.
    is_loss: bool,
}

impl<'a> NodesFile<'a> {
    pub fn new(output: TableOrMap<'a>, network: &'a Network, is_loss: bool) -> Self {
        Self { output, network, is_loss }
    }

    /// A row for each node of the walk, or one line.
    pub fn write_walk(self, walk: &Path) -> Result<()> {
        let Some(places) = self.output.geometry else {
            return self.write_table(
                walk.nodes().iter().copied().zip(walk.distances().iter().copied()),
                None,
            );
        };
        let labels = labels(self.network, walk.nodes());
        let mut properties =
            json!({ "from": labels.first(), "to": labels.last(), "cost": walk.cost() });
        if self.is_loss {
            properties["delivery_rate"] = delivery_rate(walk.cost()).into();
        }
        properties["path"] = labels.into();
        self.output.write_features([line(places, walk.nodes(), properties)].into_iter())
    }

    /// A row for each node within a cost, which may be infinite, or a point for each of those that is reached.
    pub fn write_tree(self, tree: &PathTree, max_cost: f64) -> Result<()> {
        let nodes = (0..).zip(tree.distances().iter().copied()).filter(|it| it.1 <= max_cost);
        let Some(places) = self.output.geometry else { return self.write_table(nodes, Some(tree)) };
        let (network, is_loss) = (self.network, self.is_loss);
        let point = |(node, distance): (u32, f64)| {
            let before = tree.predecessor(node).map(|it| label(network, it));
            let mut properties =
                json!({ "node": label(network, node), "cost": distance, "predecessor": before });
            if is_loss {
                properties["delivery_rate"] = delivery_rate(distance).into();
            }
            feature("Point", json!(places[node as usize]), properties)
        };
        self.output.write_features(nodes.filter(|(_, distance)| distance.is_finite()).map(point))
    }

    fn write_table(
        self,
        nodes: impl Iterator<Item = (u32, f64)>,
        tree: Option<&PathTree>,
    ) -> Result<()> {
        let Self { output, network, is_loss } = self;
        let mut header = vec!["node", "cost"];
        header.extend(tree.map(|_| "predecessor"));
        header.extend(is_loss.then_some("delivery_rate"));
        let axes = if network.is_lon_lat() { ["lon", "lat"] } else { ["x", "y"] };
        header.extend(network.places().into_iter().flat_map(|_| axes));

        let text =
            |node: Option<u32>| Cell::Text(node.map(|it| label(network, it)).unwrap_or_default());
        let row = |(node, distance): (u32, f64)| {
            let distance = if distance.is_finite() { distance } else { f64::NAN };
            let mut row = vec![text(Some(node)), Cell::Number(distance)];
            row.extend(tree.map(|tree| text(tree.predecessor(node))));
            row.extend(is_loss.then(|| Cell::Number(delivery_rate(distance))));
            row.extend(
                network.places().into_iter().flat_map(|it| it[node as usize]).map(Cell::Number),
            );
            row
        };
        output.write_rows(&header, nodes.map(row))
    }
}
