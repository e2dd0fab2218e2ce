mod raw;

use super::*;

const MATPOWER: &str = "function mpc = two
mpc.version = '2';
mpc.baseMVA = 50;
mpc.bus = [
  7 3 0 0 0 0 1 1.02 5 110 1 1.1 0.9;
  3 1 40 10 1 6 1 0.98 -2 110 1 1.1 0.9;
];
mpc.gen = [7 30 4 60 -20 1.02 100 1 99 0];
mpc.branch = [
  7 3 0.01 0.1 0.02 90 0 0 0 0 1;
  7 3 0.002 0.2 0 70 0 0 0.95 3 1;
];
";

const RAW: &str = "0, 50.0, 33, 0, 0, 60 / the same grid

a title
7,'A/B, \"C\"',110,3,1,1,1,1.02,5
3,'St. John's',110,1,1,1,1,0.98,-2,1.1,0.9
0 / loads
3,'1',1,1,1,30,10,0,0,0,0
3,'2',,,,10
3,'3',0,1,1,99,99,5
0 / fixed shunts
3,'1',1,0.5,2
0 / generators
7,'1',30,4,60,-20,1.02,0,100,0,0.3,0,0.1,1.05,1
0 / lines
7,-3,'1',0.01,0.1,0.02,90,0,0,0,0,0.01,0.02,1
0 / transformers
7,3,0,'1',1,1,1,0,0,2,'T',1
0,0.2,100
1.9,0,3,70,0,0,1,3,1.1,0.9,1.1,0.9,33,0
2,0
0 / areas
1,0,0,1,'area'
0 / two-terminal
0\n0\n0\n0\n0\n0\n0\n0 / FACTS
0 / switched shunts
3,1,0,1,1.05,0.95,0,100,'',3,1,3
3,1,0,0,1.05,0.95,0,100,'',8,1,8
0
Q
";

fn cdf() -> String {
    let card = |fields: &[(usize, &str)]| {
        let line = fields.iter().fold(String::new(), |line, (last, field)| {
            format!("{line}{field:>width$}", width = last - line.chars().count())
        });
        line + "\n"
    };
    let slack =
        [(4, "7"), (12, "Örebro"), (26, "3"), (33, "1.0200"), (40, "5"), (67, "30"), (75, "4")];
    let load = [
        (4, "3"),
        (26, "0"),
        (33, ".98"),
        (40, "-2"),
        (49, "45"),
        (59, "11"),
        (67, "5"),
        (75, "1"),
    ];
    [
        card(&[(9, "01/01/00"), (37, "50.0")]),
        "BUS DATA FOLLOWS   2 ITEMS\n".into(),
        card(&[&slack[..], &[(83, "110"), (90, "1.02"), (98, "60"), (106, "-20")]].concat()),
        card(&[&load[..], &[(83, "110"), (114, ".02"), (122, ".12")]].concat()),
        "-999\nBRANCH DATA FOLLOWS\n".into(),
        card(&[(4, "7"), (9, "3"), (29, ".01"), (40, ".1"), (50, ".02"), (55, "90")]),
        card(&[(4, "7"), (9, "3"), (29, ".002"), (40, ".2"), (55, "70"), (82, ".95"), (90, "3")]),
        "-999\nEND OF DATA\n".into(),
    ]
    .concat()
}

fn read(text: &str) -> Case {
    parse(Path::new("case"), text).unwrap()
}

#[track_caller]
fn assert_same(got: &str, want: &str) {
    let tables = |it: Case| {
        // CDF has no limits on MW.
        let unlimited = |it: &Generator| Generator { pmin: 0.0, pmax: 0.0, ..*it };
        let generators: Vec<_> = it.generators().iter().map(unlimited).collect();
        (it.base_mva(), it.buses().to_vec(), generators, it.branches().to_vec())
    };
    assert_eq!(tables(read(got)), tables(read(want)));
}

#[track_caller]
fn assert_refused(text: &str, words: &str) {
    let message = parse(Path::new("case"), text).unwrap_err().to_string();
    assert!(message.contains(words), "{message:?} lacks {words:?}");
}

#[test]
fn all_formats_give_one_grid_with_any_line_end() {
    let case = read(MATPOWER);
    let load = Bus {
        base_kv: 110.0,
        gs: 1.0,
        bs: 6.0,
        vm: 0.98,
        va: -2.0,
        ..Bus::new(3, BusKind::Pq).with_load(40.0, 10.0)
    };
    assert_eq!((case.base_mva(), case.buses()[1]), (50.0, load));
    assert_eq!(
        case.generators(),
        [Generator {
            qg: 4.0,
            qmin: -20.0,
            qmax: 60.0,
            pmin: 0.0,
            pmax: 99.0,
            ..Generator::new(7, 30.0, 1.02)
        }]
    );
    assert_eq!(
        case.branches()[1],
        Branch {
            ratio: 0.95,
            shift: 3.0,
            ratings: [70.0, 0.0, 0.0],
            ..Branch::new(7, 3, 0.002, 0.2)
        }
    );
    for end in ["\n", "\r\n", "\r", "  \n"] {
        assert_same(&MATPOWER.replace('\n', end), MATPOWER);
        assert_same(&cdf().replace('\n', end), MATPOWER);
        assert_same(&RAW.replace('\n', end), &MATPOWER.replace("0.002", "0"));
    }
}

/// The load of the second bus, after some more statements.
fn load_after(statements: &str) -> [f64; 2] {
    let bus = read(&format!("{MATPOWER}define_constants;\n{statements}")).buses()[1];
    [bus.pd, bus.qd]
}

#[test]
fn expressions_follow_matlab() {
    for (cells, want) in [
        ("1 -2", [1.0, -2.0]),
        ("1 - 2 +3", [-1.0, 3.0]),
        ("1- 2, 1-2", [-1.0, -1.0]),
        ("-2^2 2^-1", [-4.0, 0.5]),
        ("2^3^2 12/sqrt(4)*2", [64.0, 12.0]),
        ("1./4 (1 -3)", [0.25, -2.0]),
        ("PD (QD)", [3.0, 4.0]),
        ("1.e1 ... 'and %\n .5E+1", [10.0, 5.0]),
        ("abs(cos(pi)) - -1 mpc.bus(2, PD)/mpc.baseMVA", [2.0, 0.8]),
        ("3 *2 % ] 9\n", [6.0, 6.0]),
    ] {
        assert_eq!(load_after(&format!("mpc.bus(2, [PD, QD]) = [{cells}];")), want, "{cells}");
    }
}

#[test]
fn statements_run_in_order() {
    for (statements, want) in [
        ("mpc.bus(:, [PD QD]) = mpc.bus(:, [QD PD]) / 10", [1.0, 4.0]),
        ("mpc.bus(:, QD) = mpc.bus(:, PD) .* mpc.bus(:, BS) - 1", [40.0, 239.0]),
        ("old = mpc.bus; mpc.bus(2, PD) = 0, mpc.bus(2, QD) = old(2, PD)", [0.0, 40.0]),
        (
            "[~, b, c, d, e, f, g, h, i, j, k, l] = idx_gen; mpc.bus(b, [3; 4]) = [k; l]",
            [22.0, 23.0],
        ),
        ("[a b c d e f g h i j k l] = idx_brch; mpc.bus(2, PD) = l", [14.0, 10.0]),
        ("%{\n%{\n%}\nmpc.bus(2, PD) = 0\n%}\n%{ no block\nmpc.bus(2, QD) = 0", [40.0, 0.0]),
        (
            "if 0\n for k = x(end)', y.end = 'end'; end % end\n end\n if 2, mpc.bus(2, QD) = 1; end",
            [40.0, 1.0],
        ),
        ("if 1\n return\n end\n mpc.bus(2, PD) = 0", [40.0, 10.0]),
        ("mpc.a.b = {'it''s % ]', 2; \"x\", {}}; mpc.names = ['a'; 'b'];\nend\n", [40.0, 10.0]),
    ] {
        assert_eq!(load_after(statements), want, "{statements}");
    }
    assert!(read(&format!("{MATPOWER}mpc.dcline = [];")).warnings().is_empty());
    assert!(read(&format!("{MATPOWER}mpc.dcline = [7 3 1];")).warnings()[0].contains("line 13"));
}

#[test]
fn what_cannot_be_evaluated_is_refused_with_its_line() {
    let (nested, growing) =
        ("(".repeat(100_000), format!("a = [{}]; b = a(a, a); c = b(b, b)", "1 ".repeat(300)));
    for (statement, words) in [
        ("for k = 1:3", "cannot evaluate"),
        ("disp(1)", "cannot evaluate"),
        ("mpc = scale_load(2, mpc)", "cannot evaluate"),
        ("if 0, else, mpc.baseMVA = 1; end", "cannot evaluate"),
        ("if 1, else, mpc.baseMVA = 1; end", "cannot evaluate"),
        ("end, mpc.baseMVA = 1", "cannot evaluate"),
        ("if 0", "this `if` has no `end`"),
        ("if 1", "this `if` has no `end`"),
        ("x = find(1)", "`find` is no known"),
        ("x = mpc.bus'", "expected the end of the statement"),
        ("x = mpc.bus * mpc.bus", "cannot work out 2×13 * 2×13"),
        ("x = [1 2", "this bracket has no closing"),
        ("x = [1.2.3]", "expected a blank"),
        ("x = 'é", "a string has no closing"),
        ("mpc.bus(:, 3:4) = 1", "expected an index"),
        ("mpc.bus(3, 1) = 1", "there is no row 3"),
        ("mpc.bus(:, 3) = [1 2 3]", "cannot put 1×3"),
        ("mpc.bus(1, :) = []", "cannot put 0×0"),
        (&format!("x = {nested}"), "brackets are nested"),
        (&growing, "the statements work on over"),
    ] {
        assert_refused(&format!("{MATPOWER}{statement}"), &format!("line 13: {words}"));
    }
}

#[test]
fn faults_in_the_tables_name_their_lines() {
    let (cdf, with_pv) = (cdf(), RAW.replace("110,3", "110,2"));
    for (text, old, new, words) in [
        (MATPOWER, "1.02 5 110", "1.02 110", "line 5: this row has 12 cells"),
        (MATPOWER, "3 1 40", "7 1 40", "line 6: bus 7 is listed twice"),
        (MATPOWER, "3 1 40", "3 5 40", "line 6: the bus has the type 5"),
        (MATPOWER, "3 1 40", "3 1 NaN", "line 6: Pd is NaN"),
        (MATPOWER, "[7 30", "[7.5 30", "line 8: 7.5 is no bus number"),
        (MATPOWER, " 100 1 99 0", "", "line 8: `gen` has 6 columns"),
        (MATPOWER, "7 3 0.002", "7 4 0.002", "line 11: the branch ends at bus 4"),
        (MATPOWER, "0.01 0.1", "0 0", "line 10: the branch from bus 7 to bus 3 has r = 0"),
        (MATPOWER, "'2'", "'1'", "line 2: the case is not of version 2"),
        (MATPOWER, "'2'", "1", "line 2: the case is not of version 2"),
        (RAW, "3,'1',1,1,1,30", "3,'1,1,1,1,30", "line 7: a quote is not closed"),
        (RAW, "3,'1',1,1,1,30", "3,L/1,1,1,1,30", "line 7: this load ends after field 2"),
        (&cdf, "Örebro", "Örebro2", "line 3: a whole number should end in column 26"),
        (&cdf, "01/01/00", "01/01/2000", "line 1: the base MVA runs over"),
        (&cdf, "45        11", "45\n", "line 4: this line ends before column 50"),
        (MATPOWER, "= 50", "= 0", "the base MVA is 0"),
        (RAW, "33", "36", "line 1: PSS/E RAW 36 is not read"),
        (RAW, "3,'2'", "4,'2'", "line 8: bus 4 is not in"),
        (&with_pv, "1.02,0,100", "1.02,3,100", "line 13: a generator that holds another"),
        (RAW, "0.01,0.1,", "0.01,x,", "line 15: \"x\" in field 5"),
        (RAW, "'1',1,1,1,0,0", "'1',1,4,1,0,0", "line 17: the code CZ is 4"),
        (RAW, "'1',1,1,1,0,0", "'1',1,1,2,9e6,0.01", "line 17: the no-load loss is more"),
        (RAW, "33,0\n2", "33,4\n2", "line 19: an impedance correction"),
        (RAW, "two-terminal\n", "\n'DC',1,5\n", "line 24: this two-terminal DC line"),
        (RAW, "FACTS\n", "\n'F',3\n", "line 32: this FACTS device"),
        (RAW, "0\nQ\n", "", "cut short in its switched shunt data"),
        (&cdf, ".002", "O.02", "line 8: \"O.02\" in columns 20 to 29"),
        (&cdf, "-999\nEND OF DATA", "", "line 6: this section has no closing"),
    ] {
        assert!(text.contains(old), "{old}");
        assert_refused(&text.replacen(old, new, 1), words);
    }
    for (text, words) in
        [("", "no `bus`"), ("MATLAB 5.0 MAT-file", ".mat"), (" {\"_module\"", "pandapower")]
    {
        assert_refused(text, words);
    }
}

#[test]
fn no_cut_or_changed_byte_causes_a_panic() {
    let program =
        format!("{MATPOWER}if 0, 'a''b', end\nmpc.bus(:, [3 4]) = -mpc.bus(:, [3 4]) ./ 2; % é\n");
    let mut refused = 0;
    for text in [&program, RAW, &raw::utility(35), &cdf()] {
        for (at, old) in text.char_indices() {
            for new in ["", "é", "'", "\n", "-", ".", "[", "%{"] {
                let changed = [&text[..at], new, &text[at + old.len_utf8()..]].concat();
                refused += usize::from(parse(Path::new("case"), &changed).is_err());
                refused +=
                    usize::from(parse(Path::new("case"), &changed[..at + new.len()]).is_err());
            }
        }
    }
    assert!(refused > 10_000);
}

#[test]
fn likely_slips_get_a_warning() {
    assert!(read(MATPOWER).warnings().is_empty());
    let slips = MATPOWER.replace("60 -20 1.02", "-20 60 0").replace("7 3 0.002", "3 3 0.002");
    let want = [
        "line 8: Vg is not above 0",
        "line 8: Qmin is above Qmax",
        "line 11: the branch joins a bus to itself",
    ];
    assert_eq!(read(&slips).warnings(), want);
}

#[test]
fn a_solved_case_is_written_with_all_that_it_had() {
    use crate::power::{Solver, SolverOptions};
    let extras = "\nmpc.gencost = [\n\t2\t0\t0\t2\t1e-7\tInf;\n];\n\nmpc.bus_name = {'it''s'; \"b\"};\n\nmpc.a.note = 'x''y';\n";
    let text =
        MATPOWER.replace("100 1 99 0]", "80 1 99 5 0 0 0 0 0 0 7]").replace(" 1;", " 1 -30 30;");
    let (case, folder) = (read(&(text + extras)), tempfile::tempdir().unwrap());
    let solve = |case: &Case| {
        let mut solver = Solver::new(&crate::Device::cpu(), case).unwrap();
        solver.solve(SolverOptions::default()).unwrap().unwrap()
    };
    let (solution, path) = (solve(&case), folder.path().join("solved.m"));
    solution.write_matpower(crate::io::OutputFile::create(&path).unwrap(), &case).unwrap();
    let written = std::fs::read_to_string(&path).unwrap();
    assert!(
        written.ends_with(extras) && written.contains("\t80\t1\t99\t5\t0\t0\t0\t0\t0\t0\t7\t0"),
        "{written}"
    );
    let again = read(&written);
    assert_eq!(
        (again.branches(), &again.unused().angles[..]),
        (case.branches(), &[[-30.0, 30.0]; 2][..])
    );
    assert_eq!((solve(&again).iterations, again.generators()[0].pg), (0, solution.generators[0].p));
}
