//! Tables, terms and saved models.

use std::path::Path;

use super::*;
use crate::Result;
use crate::io::TableFormat;

fn with_file<T>(text: &str, read: impl FnOnce(&Path) -> T) -> T {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("in"), text).unwrap();
    read(&folder.path().join("in"))
}

fn read(text: &str, features: &[&str]) -> Result<Dataset> {
    let columns =
        features.iter().fold(crate::gmdh::Columns::target("Y"), |all, it| all.feature(it));
    with_file(text, |path| Dataset::read(path, &columns, TableFormat::default()))
}

fn search(text: &str, options: SearchOptions) -> Result<Search> {
    Search::new(&Device::cpu(), &read(text, &[])?, &options)
}

#[test]
fn text_row_names_and_missing_cells_are_left_out() {
    let text = ",a,name,none,y,b\n1,1,x,,2,?\n2,2,7,,4,1\n3,NA,z,,6,2\n\n4,4,w,,8,3\n";
    let all = read(text, &[]).unwrap();
    assert_eq!(all.features(), [("a", &[2.0, 4.0][..]), ("b", &[1.0, 3.0])]);
    assert_eq!(
        (all.rows_dropped(), all.ignored_columns()),
        (2, &["name".into(), "none".into()][..])
    );
    let chosen = read(text, &[" B "]).unwrap();
    assert_eq!((chosen.target(), chosen.ignored_columns()), (("y", &[4.0, 6.0, 8.0][..]), &[][..]));
}

#[test]
fn a_bad_table_is_refused_by_line_and_column() {
    for (text, features, words) in [
        ("a,y\n1,2\n1x,3\n2,4\n", &[][..], "line 3: \"1x\" in column \"a\""),
        ("a,y\n1,2\n2,inf\n2,4\n", &[], "line 3: \"inf\" in column \"y\""),
        ("a,y\n1,2\n1e101,3\n", &[], "line 3: \"1e101\" in column \"a\" is over"),
        ("a,y\np,2\nq,3\n", &["a"], "line 2: column \"a\" is text"),
        ("a,y\n1,\n", &[], "column \"y\" has no number"),
        ("a,a,y\n1,2,3\n", &[], "two columns are called \"a\""),
        ("a,y\n1,2\n", &["y"], "cannot be a feature too"),
        ("a,y\n1,2\n", &["a", "A"], "given twice"),
        (",a,y\n1,2,3\n", &[""], "is empty"),
    ] {
        let error = read(text, features).unwrap_err();
        assert!(error.is_bad_input() && error.to_string().contains(words), "{error}");
    }
}

#[test]
fn terms_come_in_order_and_idle_ones_are_dropped() {
    let text = "a,on,off,y\n1,1,0,2\n2,0,1,3\n4,1,0,9\n3,0,1,1\n5,0,1,7\n7,1,0,4\n";
    let options = || SearchOptions::default().degree(2).criterion(Criterion::Aic);
    let all = search(text, options()).unwrap();
    assert_eq!(all.candidates(), ["a", "on", "off", "a^2", "a*on", "a*off"]);
    assert_eq!(all.dropped_terms(), ["on^2", "on*off", "off^2"]);
    assert_eq!(all.subsets(), 56.0);

    let mut forced = search(text, options().include("ON*a").include("a^2").max_terms(3)).unwrap();
    assert_eq!(forced.subsets(), 5.0);
    let smallest = forced.run().unwrap().unwrap().by_size.remove(0).model;
    assert_eq!(smallest.terms.iter().map(Term::name).collect::<Vec<_>>(), ["a^2", "a*on"]);
    let mut collinear = search(text, options().include("on").include("off")).unwrap();
    assert_eq!(collinear.run().unwrap(), Err(NoModel::NoSubset));
    for (options, words) in [
        (options().include("on^2"), "is dropped"),
        (options().include("b"), "not among the features"),
        (options().include("a").include("on").max_terms(1), "allow only 1"),
        (options().split(Split::Every(2)), "no test rows"),
        (SearchOptions::default().split(Split::Last(f64::NAN)), "between 0 and 1"),
    ] {
        assert!(search(text, options).is_err_and(|it| it.to_string().contains(words)), "{words}");
    }
}

#[test]
fn sound_data_may_have_no_model() {
    for (text, options, want) in [
        ("a,y\n1,5\n2,5\n3,5\n", SearchOptions::default(), NoModel::TooFewRows),
        ("a,y\n1,\n,5\n", SearchOptions::default(), NoModel::TooFewRows),
        (
            "a,y\n1,1\n2,5\n3,2\n",
            SearchOptions::default().split(Split::Every(4)),
            NoModel::TooFewRows,
        ),
        ("a,y\n1,5\n1,5\n1,5\n1,5\n", SearchOptions::default(), NoModel::ConstantTarget),
        ("a,y\n1,5\n1,6\n1,7\n1,5\n", SearchOptions::default(), NoModel::NoSubset),
        ("a,y\n1,5\n1,6\n2,7\n1,5\n", SearchOptions::default(), NoModel::NoSubset),
    ] {
        assert_eq!(search(text, options).unwrap().run().unwrap(), Err(want), "{text}");
    }
}

#[test]
fn the_limit_on_subsets_is_exact_and_can_be_lifted() {
    let new = |terms, options| {
        Search::new(&Device::cpu(), &dataset(&make_table(Kind::Weak, 99, terms, 0)), &options)
    };
    assert_eq!(new(50, SearchOptions::default()).unwrap().subsets(), 2_f64.powi(50) - 1.0);
    assert!(
        new(51, SearchOptions::default())
            .is_err_and(|it| it.to_string().contains("--max-terms 25 "))
    );
    assert_eq!(
        new(51, SearchOptions::default().force(true)).unwrap().subsets(),
        2_f64.powi(51) - 1.0
    );
}

#[test]
fn a_model_is_read_back_whole_and_a_bad_one_is_refused() {
    let model = select(
        &Device::cpu(),
        &make_table(Kind::BadlyScaled, 40, 4, 7),
        &SearchOptions::default().degree(2),
    )
    .top
    .remove(0)
    .model;
    let copy = with_file("", |path| {
        model.write(OutputFile::create(path)?).and_then(|()| Model::read(path))
    });
    assert_eq!(copy.unwrap(), model);
    for (text, words) in [
        ("{\"format_version\": 2}", "format_version is 2"),
        (
            "{\"target\": \"y\",\n\"terms\": []}",
            "line 2: this is not a model: missing field `intercept`",
        ),
        (
            r#"{"target": "y", "intercept": 1, "terms": [{"factors": [], "coefficient": 1}]}"#,
            "term 1",
        ),
    ] {
        let error = with_file(text, |path| Model::read(path)).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}
