//! What the fuzz targets do with their bytes. Each reads them as a file, through the public readers.
//!
//! Formats that are told by their content share a reader. Their targets differ in their seeds.

use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use ferrowarp::Result;
use ferrowarp::gmdh::Dataset;
use ferrowarp::io::{Raster, TableFormat};
use ferrowarp::maps::{Columns, Readings, Samples};
use ferrowarp::networks::{Network, ReadOptions};
use ferrowarp::power::Case;
use ferrowarp::unstable::{Queries, Stops};

static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
    // On one thread, an input always takes the same path.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread();
    pool.build_global().expect("it is the first pool");
    tempfile::tempdir().expect("there is a temporary folder").keep()
});

fn save(name: &str, bytes: &[u8]) -> PathBuf {
    let path = FOLDER.join(name);
    fs::write(&path, bytes).expect("the folder can be written");
    path
}

/// A refusal has to blame the input, and to name the file.
fn check<T>(name: &str, outcome: Result<T>) -> Option<T> {
    outcome
        .inspect_err(|it| assert!(it.is_bad_input() && it.to_string().contains(name), "{it}"))
        .ok()
}

pub fn case(bytes: &[u8]) {
    check("case.txt", Case::read(save("case.txt", bytes), TableFormat::default()));
}

pub fn dimacs(bytes: &[u8]) {
    network("costs.gr", bytes);
    network("capacities.max", bytes);
    let placed = ReadOptions::default().coordinates(save("places.co", bytes));
    check(
        "places.co",
        Network::read(save("pair.gr", b"p sp 2 1\na 1 2 3\n"), &placed, TableFormat::default()),
    );
}

pub fn matrix_market(bytes: &[u8]) {
    network("costs.mtx", bytes);
}

fn network(name: &str, bytes: &[u8]) -> Option<Network> {
    let network = check(
        name,
        Network::read(save(name, bytes), &ReadOptions::default(), TableFormat::default()),
    )?;
    let mut ends = network.tails().iter().chain(network.heads());
    assert!(ends.all(|&node| (node as usize) < network.node_count()));
    Some(network)
}

pub fn raster(bytes: &[u8]) {
    if let Some(raster) = check("raster.dat", Raster::read(save("raster.dat", bytes))) {
        assert_eq!(raster.values().len() as u64, raster.grid().cells());
        raster.system_name();
    }
}

pub fn table(bytes: &[u8]) {
    const NAME: &str = "table.csv";
    let (file, format) = (save(NAME, bytes), TableFormat::default());
    let columns = Columns::default().value("v");
    if let Some(samples) = check(NAME, Samples::read(&file, &columns, format.clone())) {
        assert!(samples.values().iter().all(|value| value.is_finite()));
    }
    check(NAME, Readings::read(&file, &columns, "time", format.clone()));
    check(NAME, Dataset::read(&file, &ferrowarp::gmdh::Columns::target("v"), format.clone()));
    if let Some(network) = network(NAME, bytes) {
        check(NAME, Queries::read(&file, &network, format.clone()));
        check(NAME, Stops::read(&file, &network, format));
    }
}
