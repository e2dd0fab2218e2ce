//! Moves 20,000 vehicles through a city, and gives each a new route at every tick, as jams come and go.
//!
//!     cargo run --release -p ferrowarp --features cuda --example traffic -- [SIDE [TICKS]]

use std::time::Instant;

use ferrowarp::Device;
use ferrowarp::networks::{Network, Router};

const VEHICLES: u32 = 20_000;
/// The vehicles that double the time along a street, if they enter it in one tick.
const CAPACITY: f64 = 4.0;

/// A square of two-way streets, and the seconds that each takes when it is empty. Every eighth is quick.
fn city(side: u32) -> ferrowarp::Result<(Network, Vec<f64>)> {
    let (mut tails, mut heads, mut seconds) = (Vec::new(), Vec::new(), Vec::new());
    for (line, step) in (0..side).flat_map(|line| (1..side).map(move |step| (line, step))) {
        let (across, down) = (line * side + step, step * side + line);
        tails.extend([across - 1, across, down - side, down]);
        heads.extend([across, across - 1, down, down - side]);
        seconds.extend([if line % 8 == 0 { 6.0 } else { 12.0 }; 4]);
    }
    Ok((Network::new(side.pow(2) as usize, &tails, &heads)?.with_costs(&seconds)?, seconds))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let argument =
        |index, default| std::env::args().nth(index).map_or(Ok(default), |it| it.parse());
    let (side, ticks): (u32, u32) = (argument(1, 100)?.clamp(2, 2000), argument(2, 20)?);
    let (streets, free_seconds) = city(side)?;
    let mut router = Router::new(&Device::auto(), &streets)?;

    // Each vehicle is a query: where it is, and where it is going.
    let scattered =
        |number: u32| (number.wrapping_mul(2_654_435_761).rotate_left(13) ^ number) % side.pow(2);
    let mut vehicles: Vec<[u32; 2]> =
        (0..VEHICLES).map(|it| [scattered(2 * it), scattered(2 * it + 1)]).collect();
    let mut loads = vec![0_u32; streets.arc_count()];
    for tick in 1..=ticks {
        vehicles.retain(|[at, to]| at != to);
        if vehicles.is_empty() {
            break;
        }
        let (start, mut seconds_left, mut new_loads) = (Instant::now(), 0.0, vec![0; loads.len()]);
        let queries = vehicles.clone();
        router.for_each_route(&queries, |vehicle, seconds, arcs| {
            if let Some(&next) = arcs.first() {
                vehicles[vehicle][0] = streets.heads()[next as usize];
                new_loads[next as usize] += 1;
                seconds_left += seconds;
            }
            Ok::<_, ferrowarp::Error>(())
        })?;

        // Only the streets whose load has changed are sent to the device.
        let changed = (0..loads.len()).filter(|&arc| new_loads[arc] != loads[arc]);
        let jammed = |arc: usize| {
            (arc as u32, free_seconds[arc] * (1.0 + f64::from(new_loads[arc]) / CAPACITY))
        };
        router.set_costs(&changed.map(jammed).collect::<Vec<_>>())?;
        loads = new_loads;
        println!(
            "tick {tick}: {} vehicles have {:.0} s to go on average; rerouted in {:.1?} on {}",
            vehicles.len(),
            seconds_left / vehicles.len() as f64,
            start.elapsed(),
            router.device()
        );
    }
    Ok(())
}
