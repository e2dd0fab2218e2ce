//! Stamps, periods, and mean maps against one plain map for each stamp.

use super::*;
use crate::maps::testing::{AREAS, assert_close, centers, distance};
use crate::maps::{Idw, IdwOptions};
use crate::testing::{Random, on_every_device};
use crate::{Device, Grid};

fn stamp(text: &str) -> Stamp {
    text.parse().unwrap()
}

#[test]
fn stamps_are_read_as_people_write_them() {
    for text in [
        "2016-03-01",
        "01.03.2016",
        "1.3.2016 0:00",
        "2016/03/01 00:00:00",
        "2016-03-01T00:00:00.000Z",
        "2016-03-01 00:00+02:00",
        "2016-03-01T00:00:00-0500",
        "2016-03-01 00:00:00 UTC",
        "29.02.2016 24:00",
        "1 Mar 2016",
        "01-MAR-2016 00:00",
        "March 1, 2016, 12:00 a.m.",
        "2016-03-01 12:00:00 AM EET",
        "2016.03.01",
        "20160301",
        "2016022924",
    ] {
        assert_eq!(stamp(text), stamp("2016-03-01T00:00"), "{text}");
    }
    for text in [
        "2015-02-29",
        "31.04.2016",
        "2016-13-01",
        "2016-03-01 24:01",
        "2016-03-01 10:60",
        "2016-03-300",
    ] {
        assert!(text.parse::<Stamp>().unwrap_err().to_string().contains("impossible"), "{text}");
    }
    for text in [
        "2016-03-01 1:00 PM+02:00",
        "2016-03-01-05:00",
        "2016-Ma-01",
        "2016-03-01 10",
        "2016-03",
        "2016-03-01T",
    ] {
        assert!(text.parse::<Stamp>().unwrap_err().to_string().contains("not a time"), "{text}");
    }
}

#[test]
fn a_date_that_could_mean_two_days_needs_its_form() {
    for (text, form, flag) in [
        ("03/04/2020 1:30 PM", DateForm::DayFirst, "--dates dmy"),
        ("4-3-2020 13:30", DateForm::MonthFirst, "--dates mdy"),
        ("03.04.20 13:30", DateForm::DayFirst, "--dates dmy"),
        ("03-Apr-20 13:30", DateForm::DayFirst, "--dates dmy"),
        ("20/04/03 13:30", DateForm::YearFirst, "ymd"),
        ("43924,5624999", DateForm::Serial, "--dates serial"),
    ] {
        assert_eq!(dates::parse(text, Some(form)), Ok(stamp("2020-04-03 13:30")), "{text}");
        assert!(dates::parse(text, None).unwrap_err().contains(flag), "{text}");
    }
    assert_eq!(stamp("04/04/2020 12:15 PM"), stamp("2020-04-04 12:15"));
}

#[test]
fn readings_fall_into_periods_with_each_station_counted_alike() {
    let rows = [
        ("2016-02-01 05:30", 0.0, 8.0),
        ("2016-01-31 23:00", 1.0, 10.0),
        ("2016-01-31 23:00", 0.0, 1.0),
        ("2016-01-31 23:00", 0.0, 3.0),
        ("2016-01-26 00:00", 0.0, 4.0),
        ("2016-01-27 00:00", 2.0, f64::NAN),
    ];
    let (places, stamps) = (rows.map(|row| [row.1, 0.0]), rows.map(|row| stamp(row.0)));
    let readings =
        Readings::new(Geometry::Planar, &places, &stamps, &rows.map(|row| row.2)).unwrap();
    let stations = readings.stations();
    assert_eq!((stations.places().len(), stations.skipped(), stations.merged()), (2, 1, 1));
    for (aggregate, want) in [
        (Aggregate::Hour, "2016-01-26T00:1 2016-01-31T23:1 2016-02-01T05:1"),
        (Aggregate::Day, "2016-01-26:1 2016-01-31:1 2016-02-01:1"),
        (Aggregate::Month, "2016-01:2 2016-02:1"),
        (Aggregate::Weekday, "Monday:1 Tuesday:1 Sunday:1"),
        (Aggregate::Workweek, "weekdays:2 weekend:1"),
    ] {
        let labels: Vec<_> = readings
            .periods(aggregate)
            .iter()
            .map(|it| format!("{}:{}", it.label(), it.stamp_count()))
            .collect();
        assert_eq!(labels.join(" "), want);
    }
    let spans = [Aggregate::Hour, Aggregate::Day, Aggregate::Month].map(|aggregate| {
        let periods = readings.periods(aggregate);
        periods[periods.len() - 1].steps_after(&periods[0])
    });
    assert_eq!(spans, [6 * 24 + 5, 6, 1]);
    let january = &readings.periods(Aggregate::Month)[0];
    let records = readings.records(Aggregate::Month, None).unwrap();
    let counts = Vec::from_iter(
        records.iter().filter(|it| it.period == january.label()).map(|it| it.readings),
    );
    assert_eq!((january.stations().values(), &counts[..]), (&[3.0, 10.0][..], &[2, 1][..]));
    assert_eq!(january.mean_of_stations(), 6.5);
}

fn a_period_is_the_mean_of_its_maps(device: &Device) {
    let mut random = Random::new(1);
    for (round, (geometry, area)) in AREAS.into_iter().enumerate() {
        let stations = random.places([2, 5, 12, 7, 40, 9][round], area.into());
        let reading = |random: &mut Random| {
            if random.between(0.0, 1.0) < 0.25 { f64::NAN } else { random.between(-5.0, 90.0) }
        };
        let hours: Vec<Vec<f64>> =
            (0..14).map(|_| stations.iter().map(|_| reading(&mut random)).collect()).collect();
        let stamps: Vec<_> = (0..14)
            .flat_map(|hour| vec![stamp(&format!("2020-05-05 {hour}:00")); stations.len()])
            .collect();
        let readings =
            Readings::new(geometry, &stations.repeat(14), &stamps, &hours.concat()).unwrap();

        let span = distance(geometry, [area[0], area[1]], [area[0], area[3]]);
        let (power, neighbors, radius) = (
            [2.0, 3.0, 1.5][round % 3],
            (round == 2).then_some(3),
            (round == 3).then_some(span / 3.0),
        );
        let one_map = |place: [f64; 2], values: &Vec<f64>| {
            let all = stations
                .iter()
                .map(|&it| distance(geometry, it, place))
                .zip(values.iter().copied());
            let mut used: Vec<_> = all
                .filter(|(far, value)| !value.is_nan() && *far <= radius.unwrap_or(f64::INFINITY))
                .collect();
            used.sort_by(|a, b| a.0.total_cmp(&b.0));
            used.truncate(neighbors.unwrap_or(usize::MAX));
            let sum = |term: fn(f64) -> f64| {
                used.iter().map(|(far, value)| term(*value) / far.powf(power)).sum::<f64>()
            };
            used.first()
                .map(|&(far, value)| if far == 0.0 { value } else { sum(|it| it) / sum(|_| 1.0) })
        };
        let oracle = |&place: &[f64; 2]| {
            let found: Vec<f64> =
                hours.iter().filter_map(|values| one_map(place, values)).collect();
            found.iter().sum::<f64>() / found.len() as f64
        };

        let options = IdwOptions::default().power(power).neighbors(neighbors).radius(radius);
        let mut idw =
            Idw::for_period(device, &readings.periods(Aggregate::Day)[0], options).unwrap();
        let grid = Grid::new(35, 9, area).unwrap();
        assert_close(
            &idw.map(&grid).unwrap().values,
            &centers(&grid).iter().map(oracle).collect::<Vec<_>>(),
            1e-9,
            "cells",
        );
        assert_close(
            &idw.at(&stations).unwrap(),
            &stations.iter().map(oracle).collect::<Vec<_>>(),
            1e-9,
            "stations",
        );
    }
}

on_every_device!(a_period_is_the_mean_of_its_maps);

#[test]
fn coverage_and_exceedances_go_by_the_calendar() {
    // From Thursday 27 February 2020 on, one station has each hour of six days, and one two of every six.
    let hours =
        (0..144).map(|it| (0.0, it)).chain((0..144).filter(|it| it % 6 < 2).map(|it| (1.0, it)));
    let stamp = |hour: usize| {
        let day = ["02-27", "02-28", "02-29", "03-01", "03-02", "03-03"][hour / 24];
        format!("2020-{day} {}:00", hour % 24).parse::<Stamp>().unwrap()
    };
    let (places, stamps, values): (Vec<_>, Vec<_>, Vec<_>) =
        hours.map(|(x, it)| ([x, 0.0], stamp(it), it as f64)).collect();
    let readings = Readings::new(Geometry::Planar, &places, &stamps, &values).unwrap();
    assert_eq!(readings.interval(0), Some(3600.0));
    for (aggregate, label, want) in [
        (Aggregate::Year, "2020", 144.0 / 8784.0),
        (Aggregate::Month, "2020-02", 3.0 / 29.0),
        (Aggregate::All, "all", 1.0),
        (Aggregate::Weekday, "Monday", 1.0),
        (Aggregate::Workweek, "weekdays", 1.0),
    ] {
        let records = readings.records(aggregate, None).unwrap();
        assert_eq!((&*records[0].period, records[0].coverage), (label, want));
        assert!((records[1].coverage - want / 3.0).abs() < 1e-15);
    }
    let counts = |limit| {
        Vec::from_iter(
            readings
                .records(Aggregate::All, Some(limit))
                .unwrap()
                .iter()
                .flat_map(|it| it.exceedances),
        )
    };
    assert_eq!(counts(Limit::new(99.0)), [44, 14]);
    assert_eq!(counts(Limit::new(83.0).of_daily_means(0.0)), [3, 2]);
    assert_eq!(counts(Limit::new(83.0).of_daily_means(0.75)), [3, 0]);

    let periods = readings.with_coverage(Aggregate::Month, 0.1).unwrap().periods(Aggregate::Month);
    assert_eq!((periods.len(), periods[0].station_numbers()), (1, &[0][..]));
    assert!(readings.with_coverage(Aggregate::Year, 0.75).is_none());
    assert!(readings.records(Aggregate::Hour, Some(Limit::new(83.0).of_daily_means(0.0))).is_err());
}

#[test]
fn stamps_can_move_to_the_end_after_the_first_station_is_left_out() {
    let stamps = [1, 1, 2, 3].map(|day| format!("2020-01-0{day}").parse().unwrap());
    let places = [[0.0, 0.0], [1.0, 1.0], [1.0, 1.0], [1.0, 1.0]];
    let readings = Readings::new(Geometry::Planar, &places, &stamps, &[1.0; 4]).unwrap();
    let kept = readings.with_coverage(Aggregate::All, 0.75).unwrap().stamped_at_end();
    let records = kept.records(Aggregate::All, None).unwrap();
    assert_eq!(Vec::from_iter(records.iter().map(|it| (it.station, it.coverage))), [(1, 1.0)]);
}

#[test]
fn a_lone_date_may_show_its_own_order() {
    let stamp = |text: &str| text.parse::<Stamp>().ok();
    assert_eq!(
        [stamp("15/03/2016"), stamp("03/15/2016")],
        [Some("2016-03-15".parse().unwrap()); 2]
    );
    assert_eq!([stamp("04/03/2016"), stamp("15/15/2016")], [None; 2]);
}
