//! R's gstat gives the same variograms, fits and estimates, under anisotropy and Matérn models too.

use super::*;

const ZINC: &str = "zinc.csv --value zinc_ppm";

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("zinc.csv", include_str!("../../data/soil_zinc.csv"));
    folder.write("gardens.csv", include_str!("../../data/gardens.csv"));
    folder
}

/// The numbers that an R expression gives, with the tables `zinc` and `gardens` at hand.
fn in_r(folder: &Folder, expression: &str) -> Vec<f64> {
    let script = format!(
        "library(gstat); zinc <- na.omit(read.csv('zinc.csv')[2:4]); gardens <- read.csv('gardens.csv')
         place <- ~ easting + northing
         cat(sprintf('%.17g', unlist({{ {expression} }})))"
    );
    folder.write("script.R", script);
    folder.stdout_of("Rscript", "script.R").split(' ').map(|it| it.parse().unwrap()).collect()
}

#[track_caller]
fn assert_same(got: &[f64], want: &[f64], tolerance: f64) {
    assert_eq!(got.len(), want.len());
    let ratios: Vec<f64> = got.iter().zip(want).map(|(got, want)| got / want).collect();
    assert_close(&ratios, &vec![1.0; want.len()], tolerance);
}

const SHAPES: [(&str, &str); 5] = [
    ("spherical", "'Sph'"),
    ("exponential", "'Exp'"),
    ("gaussian", "'Gau'"),
    ("matern32", "'Mat', kappa = 1.5"),
    ("matern52", "'Mat', kappa = 2.5"),
];

#[test]
#[ignore = "needs R's gstat"]
fn estimates_agree() {
    let folder = folder();
    for (name, shape) in SHAPES {
        let (mut got, mut calls) = (Vec::new(), Vec::new());
        for (flags, ellipse, trend, limits) in [
            ("", "c(0, 1)", "1", ""),
            ("--anisotropy 60,0.4", "c(60, 0.4)", "1", ""),
            (
                "--anisotropy -25,0.7 --drift linear",
                "c(335, 0.7)",
                "I(easting - 39e4) + I(northing - 5056e3)",
                "",
            ),
            (
                "--anisotropy 120,0.3 --neighbors 20 --radius 700",
                "c(120, 0.3)",
                "1",
                ", nmax = 20, maxdist = 700",
            ),
        ] {
            let model = format!("--model {name} --psill 4e4 --range 600 --nugget 900");
            let answer = folder.json(&format!("krige {ZINC} --at gardens.csv {model} {flags}"));
            got.extend(["predictions", "variances"].iter().flat_map(|key| numbers(&answer[key])));
            let model = format!("vgm(4e4, {shape}, range = 600, nugget = 900, anis = {ellipse})");
            calls.push(format!("krige(zinc_ppm ~ {trend}, place, zinc, gardens, {model}, debug.level = 0{limits})[3:4]"));
        }
        assert_same(&got, &in_r(&folder, &format!("list({})", calls.join(",\n"))), 1e-9);
    }
}

#[test]
#[ignore = "needs R's gstat"]
fn directional_variograms_agree() {
    let folder = folder();
    for (flags, arguments) in [
        ("--directions 0,45,90,135", "alpha = c(0, 45, 90, 135)"),
        ("--directions 20,110 --direction-tolerance 15", "alpha = c(20, 110), tol.hor = 15"),
    ] {
        let answer = folder.json(&format!("variogram {ZINC} {flags}"));
        let column = |key| {
            answer["directions"].as_array().unwrap().iter().flat_map(move |it| numbers(&it[key]))
        };
        let got: Vec<f64> = ["pairs", "distance", "gamma"].into_iter().flat_map(column).collect();
        assert_same(
            &got,
            &in_r(&folder, &format!("variogram(zinc_ppm ~ 1, place, zinc, {arguments})[1:3]")),
            1e-12,
        );
    }
}

/// gstat iterates from a guess, and stops early. So it starts from our fit, and has to find none better.
#[test]
#[ignore = "needs R's gstat"]
fn gstat_cannot_improve_on_an_anisotropic_fit() {
    let folder = folder();
    for (name, shape) in SHAPES {
        let model =
            &folder.json(&format!("variogram {ZINC} --model {name} --anisotropy 60,0.5"))["model"];
        let [nugget, psill, range] = ["nugget", "psill", "range"].map(|key| &model[key]);
        let misfits = in_r(
            &folder,
            &format!(
                "bins <- variogram(zinc_ppm ~ 1, place, zinc, alpha = c(60, 105, 150, 15))
                 ours <- vgm({psill}, {shape}, range = {range}, nugget = {nugget}, anis = c(60, 0.5))
                 misfit <- function(model) sum(sapply(seq_len(nrow(bins)), function(i) with(bins[i, ], {{
                   along <- c(sinpi(dir.hor / 180), cospi(dir.hor / 180), 0)
                   np / dist^2 * (gamma - variogramLine(model, dist_vector = dist, dir = along)$gamma)^2
                 }})))
                 scaled <- function(sill, range) {{ it <- ours; it$psill <- it$psill * sill; it$range <- it$range * range; it }}
                 sapply(list(ours, fit.variogram(bins, ours), scaled(1.001, 1), scaled(0.999, 1), scaled(1, 1.001), scaled(1, 0.999)), misfit)"
            ),
        );
        assert!(
            misfits.iter().all(|&other| other >= misfits[0] * (1.0 - 1e-9)),
            "{name}: {misfits:?}"
        );
    }
}

#[test]
#[ignore = "needs R's gstat"]
fn residuals_and_z_scores_agree() {
    let folder = folder();
    for (flags, limits) in [("", ""), ("--neighbors 20", ", nmax = 20")] {
        folder.json(&format!(
            "krige {ZINC} --psill 4e4 --range 600 --nugget 900 --cross-validate -o cv.csv {flags}"
        ));
        let ours = "read.csv('cv.csv')[c('prediction', 'variance', 'residual', 'z_score')]";
        let theirs = format!(
            "krige.cv(zinc_ppm ~ 1, place, zinc, vgm(4e4, 'Sph', 600, 900), verbose = FALSE{limits})[c(1, 2, 4, 5)]"
        );
        assert_close(&in_r(&folder, ours), &in_r(&folder, &theirs), 1e-6);
    }
}
