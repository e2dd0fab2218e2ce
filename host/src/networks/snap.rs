//! From a place to the node that stands for it.

use std::borrow::Cow;
use std::cmp::Reverse;

use ferrowarp_kernels::space::tree::{Node, Tree};
use ferrowarp_kernels::space::{Sample, Target};

use super::Network;
use super::components::StrongParts;
use super::graph::Graph;
use super::places::{Ground, is_on_globe};
use crate::error::require;
use crate::{Error, Result, limits, tree};

/// Finds the nearest node of a network's largest strongly connected part. So there is a route between
/// any two places, where the nearest node of all might be the end of a one-way street.
pub struct Snapper {
    ground: Ground,
    /// These two are in the order of the tree's leaves.
    samples: Vec<Sample>,
    candidates: Vec<(u32, [f64; 2])>,
    tree: Vec<Node>,
}

/// The node for a place.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Snap {
    /// The nearest, or the first of those that tie.
    pub node: u32,
    /// How far it is from the place: in metres on the globe, and else in the places' own unit.
    pub distance: f64,
}

impl Snapper {
    /// The network needs places, and two nodes that reach each other. Of two parts that are equally large, the one with the first node counts.
    pub fn new(network: &Network) -> Result<Self> {
        let places = network.places().filter(|it| !it.is_empty()).ok_or_else(|| {
            Error::Invalid(
                "the nodes have no coordinates; give --coordinates, or use their labels".into(),
            )
        })?;
        // A place that a closure cuts off must have no route, rather than one from elsewhere.
        let with_closed = |open, closed: &[u32]| match closed {
            [] => Cow::Borrowed(open),
            _ => Cow::Owned([open, closed].concat()),
        };
        let tails = with_closed(network.tails(), &network.closed.tails);
        let heads = with_closed(network.heads(), &network.closed.heads);
        let parts = StrongParts::new(&Graph::new(places.len(), &tails, &heads, |_| ()));
        let largest = parts
            .members()
            .min_by_key(|nodes| (Reverse(nodes.len()), nodes.iter().min()))
            .unwrap_or_default();
        require!(
            largest.len() > 1 || places.len() == 1,
            "no two nodes reach each other, so all places would snap to one; give --undirected, or use labels"
        );

        let ground = Ground::new(places, network.is_lon_lat());
        let sample =
            |node: u32| Sample { position: ground.position(places[node as usize]), value: 0.0 };
        let mut ranked: Vec<_> = largest.iter().map(|&node| (sample(node), node)).collect();
        let tree = tree::build(&mut ranked);
        let (samples, candidates) = ranked
            .into_iter()
            .map(|(sample, node)| (sample, (node, places[node as usize])))
            .unzip();
        Ok(Self { ground, samples, candidates, tree })
    }

    /// How many nodes it chooses among.
    pub fn node_count(&self) -> usize {
        self.candidates.len()
    }

    /// The node for a longitude and a latitude, or for an x and a y if the network has those.
    pub fn snap(&self, place: [f64; 2]) -> Result<Snap> {
        let [x, y] = place;
        match self.ground {
            Ground::Globe => {
                require!(is_on_globe(&place), "{x}, {y} is no longitude and latitude, in degrees");
            }
            Ground::Plane(_) => {
                require!(
                    x.abs() + y.abs() <= limits::MAGNITUDE,
                    "{x:e}, {y:e} is no place on a plane"
                );
            }
        }
        let target = Target { position: self.ground.position(place), place, left_out: u32::MAX };
        let (mut least_gap, mut nearest) = (f64::INFINITY, self.candidates[0]);
        Tree { samples: &self.samples, nodes: &self.tree }.search(
            target,
            least_gap,
            |index, gap| {
                if gap < least_gap || self.candidates[index].0 < nearest.0 {
                    (least_gap, nearest) = (gap, self.candidates[index]);
                }
                least_gap
            },
        );
        Ok(Snap { node: nearest.0, distance: self.ground.distance(place, nearest.1) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Random;

    #[test]
    fn a_place_gets_the_nearest_node_of_the_largest_part() {
        let random = &mut Random::new(1);
        for is_lon_lat in [false, true] {
            // A ring of the odd nodes, from which one-way arcs lead to the even ones.
            let (tails, heads): (Vec<u32>, Vec<u32>) =
                (1..400).step_by(2).flat_map(|it| [(it, (it + 2) % 400), (it, it - 1)]).unzip();
            let mut place = || [random.between(170.0, 190.0), random.between(60.0, 70.0)];
            let places: Vec<_> = (0..400).map(|_| place()).collect();
            let bare = Network::new(400, &tails, &heads).unwrap();
            let network =
                if is_lon_lat { bare.with_lon_lat(&places) } else { bare.with_places(&places) };
            let snapper = Snapper::new(&network.unwrap()).unwrap();
            for [x, y] in (0..200).map(|_| place()) {
                let by_cosines = |[lon, lat]: [f64; 2]| {
                    let [a, b, turn] = [lat, y, lon - x].map(f64::to_radians);
                    6_371_009.0 * (a.sin() * b.sin() + a.cos() * b.cos() * turn.cos()).acos()
                };
                let distance = |node: u32| match places[node as usize] {
                    place if is_lon_lat => by_cosines(place),
                    [a, b] => ((a - x).powi(2) + (b - y).powi(2)).sqrt(),
                };
                let want = (1..400)
                    .step_by(2)
                    .min_by(|&a, &b| distance(a).total_cmp(&distance(b)))
                    .unwrap();
                let got = snapper.snap([if is_lon_lat { x - 360.0 } else { x }, y]).unwrap();
                assert_eq!(got.node, want);
                assert!((got.distance / distance(want) - 1.0).abs() < 1e-6);
            }
            assert!(snapper.snap([f64::NAN, 0.0]).is_err());
            assert_eq!(snapper.snap([0.0, 91.0]).is_err(), is_lon_lat);
        }
    }

    #[test]
    fn ties_go_to_the_first_node_and_part() {
        let network = Network::new(4, &[3, 1, 2, 0], &[1, 3, 0, 2]).unwrap();
        assert!(Snapper::new(&network).is_err());
        let network = network.with_places(&[[4.0, 0.0], [1.0, 0.0], [-4.0, 0.0], [0.0, 1.0]]);
        let snap = Snapper::new(&network.unwrap()).unwrap().snap([0.0, 3.0]).unwrap();
        assert_eq!(snap, Snap { node: 0, distance: 5.0 });
        let river = Network::new(2, &[0], &[1]).unwrap().with_places(&[[0.0; 2], [1.0; 2]]);
        assert!(Snapper::new(&river.unwrap()).is_err());
    }
}
