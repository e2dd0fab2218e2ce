//! What utilities' RAW files have, against values that are worked out by hand.

use super::{assert_refused, assert_same, read};
use crate::power::BusKind;

const TWO_WINDINGS: &str = "2,3,0,'1',1,1,1,0.0004,-0.0003,2,'T',1\n0.006,0.008,100";

/// One grid, as each revision spells it.
pub fn utility(revision: u32) -> String {
    let from = |first: u32, text: &'static str| if revision >= first { text } else { "" };
    let (name, rates, node) =
        (from(34, "'a name',"), from(34, "0,0,0,0,0,0,0,0,0,"), from(35, "0,"));
    let winding = |start: &str| format!("{start},70,80,90,{rates}1,2,{node}1.1,0.9,1.1,0.9,33,0");
    let load = if revision >= 34 { "14,7,0,0,0,0,1,1,0,4,2,1" } else { "10,5" };
    let switch = match revision {
        33 => "1,2,'S',0,1e-4,0,5,6,7\n0".into(),
        _ => format!("0\n1,2,'S',1e-4,5,6,7,{rates}1,1,1,2,'breaker'\n0"),
    };
    [
        &format!("{}0,100,{revision},0,0,50\n\n", from(34, "@!IC,SBASE,REV\n")),
        from(34, "GENERAL, THRSHZ=0.0001\nRATING, 1, \"A\", \"B\"\n0 / buses\n@! I,'NAME'"),
        "1,'a',220,3\n2,'b',220,1,4,5,1,1.25\n3,'c',110,1\n12,'d',20,1\n0",
        &format!("2,'1',1,1,1,1,2,4,8,16,32\n3,'1',1,1,1,{load}\n0\n0"),
        &format!("1,'1',30,4,60,-20,1.02,0,{node}100,0,0.3,0,0,1,1,100,75,5\n0"),
        &format!("1,2,'1',0.01,0.1,0.02,{name}90,95,99,{rates}0.01,0,0,0,1"),
        &switch,
        &format!("{TWO_WINDINGS}\n{}\n1,0", winding("1.05,0,0")),
        "2,3,12,'1',2,2,1,0,0,2,'T3',3\n0,0.25,200,0,0.125,50,0,0.25,100,1.01,-3",
        &["231,220,0", "110,110,30", "19,20,0"].map(winding).join("\n"),
        &"0\n".repeat(11),
        &format!("3,{}1,0,1,1.05,0.95,0,{node}100,'',3\n0\n0\n0", from(35, "'1',")),
        from(
            34,
            "1,'yard',0,0,0\n1,'n',1,1\n2,'m',1,1\n0\n1,2,'1','s',2,1,1\n0\n1,2,'M','1'\n0\n0",
        ),
        "Q\n",
    ]
    .join("\n")
}

#[track_caller]
fn assert_near(got: &[f64], want: &[f64]) {
    assert!(got.iter().zip(want).all(|(a, b)| (a - b).abs() < 1e-12), "{got:?} is not {want:?}");
}

#[test]
fn every_revision_gives_one_grid() {
    let case = read(&utility(35));
    [33, 34].into_iter().for_each(|revision| assert_same(&utility(revision), &utility(35)));
    let [first, second, third, _, star] = case.buses().try_into().unwrap();
    assert_near(&[second.pd, second.qd], &[1.0 + 5.0 + 25.0, 2.0 + 10.0 - 50.0]);
    assert_eq!([first.gs, third.pd, third.qd, third.bs], [1.0, 10.0, 5.0, 3.0]);
    assert_eq!(
        (star.number, star.kind, star.vm, star.va, star.zone),
        (101, BusKind::Pq, 1.01, -3.0, 5)
    );
    assert_eq!([case.generators()[0].pmin, case.generators()[0].pmax], [5.0, 75.0]);
    assert!(case.warnings()[0].starts_with("line 14: loads of constant current"));

    let legs: Vec<_> = case.branches()[3..]
        .iter()
        .map(|it| (it.from, it.to, it.x, it.ratio, it.shift, it.is_on))
        .collect();
    let want = [
        (2, 101, 0.0625, 1.05, 0.0, true),
        (3, 101, 0.0625, 1.0, 30.0, true),
        (12, 101, 0.1875, 0.95, 0.0, false),
    ];
    assert_eq!(legs, want);
    assert_eq!([0, 1, 5].map(|it| case.branches()[it].ratings[1]), [95.0, 6.0, 80.0]);
    assert_refused(&utility(35).replace("'s',2,1", "'s',2,0"), "an open switch inside");
    assert_refused(&utility(34).replace("33,0\n1,0", "33,2\n1,0"), "impedance correction");
}

#[test]
fn a_star_with_no_usable_voltage_starts_behind_its_shortest_leg() {
    for impedances in ["0,0.25,200,0,0.25,50,0,0.4,100", "0,0.25,200,0,0.25,50,0,0.375,100,1.01,-3"]
    {
        let text = utility(35).replace("0,0.25,200,0,0.125,50,0,0.25,100,1.01,-3", impedances);
        assert_near(&[read(&text).buses()[4].vm], &[1.25 / 1.05]);
    }
}

#[test]
fn a_ratio_of_0_is_the_nominal_one() {
    assert_same(
        &utility(33).replace("1.05,0,0", "0,0,0"),
        &utility(33).replace("1.05,0,0", "1,0,0"),
    );
}

#[test]
fn every_code_gives_one_transformer() {
    // A winding of 200 kV and 50 MVA has a base impedance of 800 ohms, and the bus one of 484.
    let own = 484.0 / 800.0;
    let impedances = [
        "0.006,0.008,50".into(),
        format!("{},{},50", 0.006 * own, 0.008 * own),
        format!("{},{},50", 0.006 * own * 50e6, 0.01 * own),
    ];
    let magnetising =
        ["0.0004,-0.0003".into(), format!("{},{}", 0.0004 / own * 50e6, 0.0005 / own)];
    for (cw, [first, second]) in
        (1..).zip([["1.05", "1,0"], ["231", "110,0"], ["1.155", "1.1,100"]])
    {
        for (cz, impedance) in (1..).zip(&impedances) {
            for (cm, shunt) in (1..).zip::<&[String]>(&magnetising) {
                let lines =
                    format!("2,3,0,'1',{cw},{cz},{cm},{shunt},2,'T',1\n{impedance}\n{first},200");
                let text = utility(33).replace(&format!("{TWO_WINDINGS}\n1.05,0"), &lines);
                let case = read(&text.replace("33,0\n1,0", &format!("33,0\n{second}")));
                let (branch, bus) = (case.branches()[2], case.buses()[1]);
                assert_near(
                    &[branch.r, branch.x, branch.ratio, bus.gs, bus.bs],
                    &[0.006, 0.008, 1.05, 0.04, -0.03],
                );
            }
        }
    }
}
