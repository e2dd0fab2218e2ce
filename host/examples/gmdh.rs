//! Finds the best quadratic regression for a column, and saves it.
//!
//!     cargo run --release -p ferrowarp --example gmdh -- data/bricks.csv strength_mpa model.json

use ferrowarp::Device;
use ferrowarp::gmdh::{Columns, Criterion, Dataset, Search, SearchOptions};
use ferrowarp::io::{OutputFile, TableFormat};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, file, target, output] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("give a table, its target column, and a name for the model".into());
    };
    let output = OutputFile::create(output)?;
    let data = Dataset::read(file, &Columns::target(target), TableFormat::default())?;
    let options = SearchOptions::default().degree(2).max_terms(6).criterion(Criterion::Bic);
    let mut search = Search::new(&Device::auto(), &data, &options)?;

    let selection = search.run()??;
    for fit in &selection.by_size {
        let terms: Vec<String> = fit.model.terms.iter().map(|term| term.name()).collect();
        println!("BIC {:8.2}: {}", fit.criterion, terms.join(", "));
    }
    selection.best().model.write(output)?;
    println!("The best of {} subsets, on {}", search.subsets(), search.device());
    Ok(())
}
