//! Tables in `.xlsx` workbooks.

use std::io::{Cursor, Write};

use serde_json::json;
use zip::write::SimpleFileOptions;

use super::*;

/// A cell: a number, `=` and a formula, `d` and a date's number, `t` and a duration's, or text,
/// which a backtick forces. `=0` is a formula as XlsxWriter saves it.
fn cell(place: &str, content: &str) -> String {
    let number = |prefix| content.strip_prefix(prefix).filter(|it| it.parse::<f64>().is_ok());
    let styled =
        ["", "d", "t"].into_iter().enumerate().find_map(|(style, it)| Some((style, number(it)?)));
    match (styled, content.strip_prefix('=')) {
        (_, Some("0")) => format!(r#"<c r="{place}"><f>1+1</f><v>0</v></c>"#),
        (Some((style, number)), _) => format!(r#"<c r="{place}" s="{style}"><v>{number}</v></c>"#),
        (_, Some(formula)) => format!(r#"<c r="{place}"><f>{formula}</f><v></v></c>"#),
        _ => format!(
            r#"<c r="{place}" t="inlineStr"><is><t>{}</t></is></c>"#,
            content.trim_start_matches('`')
        ),
    }
}

/// Each sheet has `/` between its rows and `|` between its cells, and starts at B1. A cell `^` is
/// merged with the one above, in the first column.
fn workbook(sheets: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let mut add = |name: &str, content: &str| {
        archive.start_file(name, SimpleFileOptions::default()).unwrap();
        archive.write_all(content.as_bytes()).unwrap();
    };
    let (mut list, mut links) = (String::new(), String::new());
    for (id, (name, rows)) in (1..).zip(sheets) {
        let row = |(number, cells): (u32, &str)| {
            let cells = ('B'..).zip(cells.split('|')).filter(|it| !["", "^"].contains(&it.1));
            let cells = cells.map(|(column, content)| cell(&format!("{column}{number}"), content));
            format!(r#"<row r="{number}">{}</row>"#, String::from_iter(cells))
        };
        let merged = (1..).zip(rows.split('/')).filter(|it| it.1.starts_with('^'));
        let merged = String::from_iter(
            merged.map(|(it, _)| format!(r#"<mergeCell ref="B{}:B{it}"/>"#, it - 1)),
        );
        let rows = String::from_iter((1..).zip(rows.split('/')).map(row));
        add(
            &format!("xl/worksheets/{id}.xml"),
            &format!(
                "<worksheet><sheetData>{rows}</sheetData><mergeCells>{merged}</mergeCells></worksheet>"
            ),
        );
        list += &format!(r#"<sheet name="{name}" sheetId="{id}" r:id="r{id}"/>"#);
        links += &format!(
            r#"<Relationship Id="r{id}" Type="{KINDS}/worksheet" Target="worksheets/{id}.xml"/>"#
        );
    }
    let root =
        format!(r#"<Relationship Id="r" Type="{KINDS}/officeDocument" Target="xl/workbook.xml"/>"#);
    add("_rels/.rels", &format!("<Relationships>{root}</Relationships>"));
    add(
        "xl/workbook.xml",
        &format!(
            r#"<workbook xmlns:r="{KINDS}"><sheets>{list}</sheets><calcPr fullCalcOnLoad="1"/></workbook>"#
        ),
    );
    add("xl/_rels/workbook.xml.rels", &format!("<Relationships>{links}</Relationships>"));
    let styles = String::from_iter([0, 22, 46].map(|it| format!(r#"<xf numFmtId="{it}"/>"#)));
    add("xl/styles.xml", &format!("<styleSheet><cellXfs>{styles}</cellXfs></styleSheet>"));
    archive.finish().unwrap().into_inner()
}

const KINDS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";

#[test]
fn a_sheet_gives_the_result_of_its_csv() {
    let folder = Folder::new();
    let sheet = "Survey//Site|North/x|y|depth/0|0|1/10|0|2||a stray note//0|10|3/10|10|6";
    folder.write("book.xlsx", workbook(&[("Empty", ""), ("Depths", sheet)]));
    let job = "--size 3x3 --print-grid";
    assert_eq!(
        folder.result(&format!("idw book.xlsx {job}")),
        folder.result(&format!("idw square.csv {job}"))
    );
}

#[test]
fn each_table_of_a_command_can_have_its_own_sheet() {
    let folder = Folder::new();
    let arcs = "from|to|cost/1|a\"\tb|1.234/a\"\tb|3|2,5";
    folder
        .write("net.xlsx", workbook(&[("Arcs", arcs), ("Trips", "from|to/1|3"), ("Ends", "3/1")]));
    let flags = "--sheet arcs --thousands none --decimal-comma";
    let routes = folder.json(&format!("route net.xlsx --queries net.xlsx#Trips {flags}"));
    assert_close(&numbers(&routes["costs"]), &[3.734], 1e-12);
    let matrix = folder.json(&format!("matrix net.xlsx#Arcs --sources net.xlsx#Ends {flags}"));
    assert_eq!(matrix["sources"], json!(["3", "1"]));
    folder.refuses(
        "matrix net.xlsx",
        r#"it has the sheets "Arcs", "Trips", "Ends"; pick one with --sheet"#,
    );
    folder.refuses("matrix net.xlsx --sheet roads", r#"no sheet is called "roads""#);
}

#[test]
fn a_merged_cell_counts_in_each_of_its_rows_and_only_text_has_thousands() {
    let folder = Folder::new();
    folder.write(
        "net.xlsx",
        workbook(&[("A", "from|to|cost/a|b|1.234/^|c|`1.234/b|d|0.5/^|e|`0,5")]),
    );
    let json = folder.json("matrix net.xlsx --thousands point");
    assert_close(&numbers(&json["costs"][0]), &[0.0, 1.234, 1234.0, 1.734, 1.734], 1e-12);
}

#[test]
fn a_time_that_has_drifted_stays_in_its_hour() {
    let folder = Folder::new();
    folder.write(
        "air.xlsx",
        workbook(&[("A", "x|y|t|v/0|0|d43831.99999999|1/1|1|d43832.5416666|2")]),
    );
    let json = folder.json("idw air.xlsx --size 1x1 --time t --aggregate hour");
    assert_eq!([0, 1].map(|it| &json["periods"][it]["period"]), ["2020-01-02T00", "2020-01-02T13"]);
}

#[test]
fn what_a_sheet_cannot_give_is_refused_at_its_row() {
    let folder = Folder::new();
    for (sheet, words) in [
        ("from|to|cost/a\nb|c|1//c|d|far", "book.xlsx, line 4: \"far\""),
        ("from|to|cost/a|b|t0.0625", "line 2: \"1h 30m\""),
        ("from|to|cost/a|b|=1+1", "a formula in row 2 has no saved value"),
        ("from|to|cost/a|b|=0", "a formula in row 2 has no saved value"),
        ("", "the file is empty"),
    ] {
        folder.write("book.xlsx", workbook(&[("A", sheet)]));
        folder.refuses("matrix book.xlsx", words);
    }
    for bytes in [&workbook(&[("A", "x")])[..200], b"\xd0\xcf\x11\xe0 an old workbook"] {
        folder.write("book.xlsx", bytes);
        folder.refuses("matrix book.xlsx", "save it as .xlsx");
    }
}
