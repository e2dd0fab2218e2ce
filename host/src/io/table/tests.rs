use super::*;

/// The columns `x` and `y` of a table.
fn columns(text: &str, format: TableFormat) -> Result<Vec<[Option<f64>; 2]>> {
    let source = Source { file: "t.csv".into(), origin: Origin::File, text: text.into() };
    let table = source.into_table(&format)?;
    let (x, y) = (table.require("x")?, table.require("y")?);
    let mut rows = Vec::new();
    table.for_each_row(|row| {
        rows.push([row.number(x)?, row.number(y)?]);
        Ok(())
    })?;
    Ok(rows)
}

fn message(text: &str) -> String {
    columns(text, TableFormat::default()).unwrap_err().to_string()
}

#[test]
fn every_spelling_gives_the_clean_result() {
    let preamble = "a note\n".repeat(40) + "x,y\n1.5,-2\n3,\n4,5\n";
    let details = "key,value\n".repeat(30) + "x,y,n\n1.5,-2,a\n3,,b\n4,5,c\n";
    for text in [
        "x,y\n1.5,-2\n3,\n4,5\n",
        "x,y\r\n1.5,-2\r\n\r\n3,NA\r\n4,5",
        "x,y\r1.5,-2\r3,n/a\r4,5\r",
        "X\t Y \n1.5\t-2\n3\tnull\n4\t5\n",
        "x;y\n1,5;-2\n;\n3;NaN\n4;5\n",
        "x;y\n1.5;\u{2212}2\n3;#N/A\n4;5\n",
        "\"\",\"x\",\"y\"\n\"a,\nb\",\"1.5\",-2\n\"\",3,\n\"\"\"\",+4,5e0\n",
        "Survey, spring, north field\n\nx,y\n1.5,-2\n3\n4,5\n",
        "Survey,,\n,,\nx,y,note\n1.5,-2,a\n3,,b\n4,5,\n,,\n",
        "x,y,note\n1.5,-2\n3,\n4,5\n",
        "x,y\n1.5,-2,\n3,,\n4,5,\n",
        "x,y\n1.5,-2\n3,,\n4,5,\n,,\n",
        "x,y\n1.5,-2,\n3,,\n4,5\n",
        "x,y,n\n1.5,-2,\"12 High St,\nFlat 2, Leeds, UK\"\n3,,6\" pipe\n4,5,\"a\nb\"",
        "\"x\", \"y\"\n\"1.5\", \"-2\"\n3, \"\"\n4,  \" 5\" \n",
        "sep=;\nx;y\n1,5;-2\n3;\n4;5\n",
        "# x,y\n1.5,-2\n3,nan\n4,5\n",
        "x|y\n1.5|-2\n3|\n4|5\n",
        "# made by hand, today\n   x     y\n 1.5    -2\n   3    NA\n\n   4     5  \n",
        "# my survey\n#x y\n1.5 -2\n# 7 7\n3 nan\n4 5",
        "x,y,\n1.5,-2,\n3,,\n4,5,a remark\n",
        "# x y\n1.5 -2\r\n3 nan\r\n4 5",
        "\"n\" \"x\" \"y\"\n\"a b\" 1.5 -2\n\"\" 3 NA\nc 4 5\n",
        "x,y\n１．５,2-\n3,\n４,5\n",
        "Place,Depth,\nx,y,n\n1.5,-2,a\n3,,b\n4,5,c\n",
        "Site,North,\nExported,2020,\n,,\nx,y,n\n1.5,-2,a\n3,,b\n4,5,c\n",
        &preamble,
        &details,
    ] {
        let want = [[Some(1.5), Some(-2.0)], [Some(3.0), None], [Some(4.0), Some(5.0)]];
        assert_eq!(columns(text, TableFormat::default()).unwrap(), want, "{text:?}");
    }
}

#[test]
fn a_comma_is_a_decimal_mark_only_between_semicolons_or_by_request() {
    let text = "x\ty\n1,234\t2\n";
    assert!(message(text).contains("--decimal-comma"));
    let asked = TableFormat::default().decimal_comma(true);
    for text in [text, "x y\n1,234 2,0\n"] {
        assert_eq!(columns(text, asked.clone()).unwrap(), [[Some(1.234), Some(2.0)]]);
    }
}

#[test]
fn thousands_are_read_where_a_column_or_a_flag_shows_them() {
    for (text, flag) in [
        ("x\ty\n1,234\t1\n-5,678.5\t2\n", None),
        ("x,y\n\"1,234\",1\n\"-5,678.5\",2\n", None),
        ("x;y\n1.234;1\n-5.678,5;2\n", None),
        ("x;y\n1 234;1\n-5\u{202f}678,5;2\n", None),
        ("x;y\n1'234;1\n5’678.5-;2\n", None),
        ("x\ty\n1,234\t1\n-5678.5\t2\n", Some(Thousands::Comma)),
        ("x;y\n1,234;1\n-5,678.5;2\n", Some(Thousands::Comma)),
        ("x;y\n1.234;1\n-5678,5;2\n", Some(Thousands::Point)),
        ("x\ty\n1.234\t1\n-5.678,5\t2\n", Some(Thousands::Point)),
    ] {
        let format = flag.into_iter().fold(TableFormat::default(), TableFormat::thousands);
        let want = [[Some(1234.0), Some(1.0)], [Some(-5678.5), Some(2.0)]];
        assert_eq!(columns(text, format).unwrap(), want, "{text:?}");
    }
    let with = |mark| columns("x;y\n1.234;1\n12,5;2.5\n", TableFormat::default().thousands(mark));
    assert_eq!(with(Thousands::None).unwrap()[0][0], Some(1.234));
    assert!(with(Thousands::Point).unwrap_err().to_string().contains("line 3: \"2.5\""));
}

#[test]
fn a_point_is_decimal_where_nothing_casts_doubt_on_it() {
    for text in ["x;y\n1.072;7.5\n965;2\n", "x;y\n1.072;7,5\n1.25;2\n"] {
        let rows = columns(text, TableFormat::default()).unwrap();
        assert_eq!(rows[0], [Some(1.072), Some(7.5)], "{text:?}");
    }
}

#[test]
fn errors_name_the_physical_line_and_the_cause() {
    for (text, want) in [
        ("x,y\n1,2\n3,<0.5\n", "t.csv, line 3: \"<0.5\" in column \"y\" is a bound"),
        ("x\ty\n1,234\t2\n12.5\t3\n", "give --thousands comma, or --decimal-comma"),
        (
            "x\ty\n1.234\t2\n1.234,5\t3\n",
            "line 3: \"1.234,5\" in column \"x\" is not a number; if a comma",
        ),
        ("x;y\n1,234;2\n1,234.5;3\n", "give --thousands comma"),
        ("x;y\n1.234;2\n1.234,5;3\n1.25;4\n", "give --thousands point, or --thousands none"),
        ("x;y\n12 34;2\n", "\"12 34\" in column \"x\" is not a finite number"),
        ("x,y\n1,10²\n", "has a unit"),
        ("x;y\n1;450,-\n", "\"450,-\" in column \"y\" has a unit"),
        ("x,y\n1,#DIV/0!\n", "is a formula's error"),
        (",n,x,y\n,a,1,2\n,Total,1,2\n", "line 3: the last row"),
        ("x,y,\n1,2,\n,,\nX,Y,n\n5,6,7\n5,6,7\n", "line 4: \"X\" in column \"x\""),
        ("0 1\n2 3\n", "add a first row that names them"),
        ("\"x\" \"y\"\n\"1\" 0 1\n\"2\" 2 3\n", "did R add row names?"),
        ("x,y\n1,$5\n", "has a unit"),
        ("x,y\n1,(4)\n", "write it with a minus sign"),
        ("x,y\nm,km\n1,2\n", "if this row gives units"),
        ("0,1\n2,3\n", "add a first row that names them"),
        ("x y\n1 2\n3 4\n5\n", "line 4: this row has fewer than 2 cells"),
        ("x,y\n1,2\n3,4\nx,y,n\n5,6,7\n", "line 4: the cell \"n\" lies beyond"),
        ("x,y\r\n1,2\r\n\r\n\r\n3,inf\r\n", "line 5: \"inf\""),
        ("x,y\n1,2,5\n3,4,5\n", "if the row above is the header, this one has more cells"),
        ("x,y\r1,2\r\r3,1e999\r", "line 4: \"1e999\""),
        ("title\n\nn,x,y\n\"a\nb\",1,2\nc,?,3\n", "line 6: \"?\""),
        ("x,y\n1,2\n1,2\n3,4,5\n", "line 4: the cell \"5\" lies beyond"),
        ("x,y,n\n1,2,a\n3,4,\"b\n5,6,c\n", "line 3: a quote opens"),
        ("x;y\n1.234;1\n12,5;2\n", "line 2: \"1.234\" in column \"x\" could mean two numbers"),
        ("x;y\n965;5,8\n1.072;7,5\n", "line 3: \"1.072\" in column \"x\" could mean two numbers"),
        ("x,y\n1,2\u{fffd}\n", "--encoding"),
        ("\nx,z\n1,2\n", "line 2: no column is called \"y\"; the columns are \"x\", \"z\""),
        ("n,x,y\nTotal,1,2\nb,3,4\nTOTAL,4,6\n,,\n", "line 4: the last row"),
        ("n,x,y\na,1,2\nSum,1,2\nExported today\n", "line 3: the last row"),
        ("x,y,n\n0,0,clay\n1,0,\"\n0,1,\"\n1,1,sand\n", "line 3: a quote opens"),
        ("x,y,n\n0,0,\"about\n1,0,a\n0,1,6\" pipe\n1,1,b\n2,2,c\n", "line 2: a quote opens"),
        ("x,y,y\n1,2,3\n", "two columns are called \"y\""),
        (" \n\n", "t.csv: the file is empty"),
    ] {
        assert!(message(text).contains(want), "{text:?} gave {}", message(text));
    }
}

#[test]
fn unused_cells_may_hold_anything() {
    let rows = columns("x,y,n,n\n1,2,\u{fffd},inf\n", TableFormat::default()).unwrap();
    assert_eq!(rows, [[Some(1.0), Some(2.0)]]);
}

#[test]
fn a_name_is_found_in_any_case_and_with_any_kind_of_accent() {
    let text = "Load Scale,Ko\u{308}ln,a b,a_b\n1,2,3,4\n".into();
    let source = Source { file: "t.csv".into(), origin: Origin::File, text };
    let table = source.into_table(&TableFormat::default()).unwrap();
    let found = ["load_scale", "KÖLN", "a b", "a_b"].map(|name| table.require(name).unwrap());
    assert_eq!(found, [0, 1, 2, 3]);
}

#[test]
fn a_narrow_table_keeps_its_header() {
    let decimal_comma = TableFormat::default().decimal_comma(true);
    for (text, names) in [
        ("\"\",\"scale\"\n\"1\",1.1\n\"2\",0.8\n", &["", "scale"][..]),
        ("scale\n1,1\n1,2\n", &["scale"]),
        ("branch\n3 4\n5 6\n", &["branch"]),
        ("from,to,\na,b,\na,c,urgent\nc,b,2\n", &["from", "to", ""]),
    ] {
        let source = Source { file: "t.csv".into(), origin: Origin::File, text: text.into() };
        let table = source.into_table(&decimal_comma).unwrap();
        assert_eq!(Vec::from_iter((0..table.width()).map(|it| table.name(it))), names);
    }
}
