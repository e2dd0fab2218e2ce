//! Several ranks against one process. Most of these need `--features mpi`, and Open MPI's `mpirun`.

use super::*;

#[test]
#[cfg(not(feature = "mpi"))]
fn a_build_with_no_mpi_refuses_to_be_one_of_several_ranks() {
    let folder = Folder::new();
    for [rank, size] in
        [["OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"], ["SLURM_PROCID", "SLURM_STEP_NUM_TASKS"]]
    {
        let run = |place: [&str; 2]| {
            let mut command = folder.command(BINARY, "idw square.csv --size 2x2 -o map.asc");
            command.env(rank, place[0]).env(size, place[1]).output().unwrap()
        };
        let _ = fs::remove_file(folder.path("map.asc"));
        assert_failed(&run(["0", "2"]), 2, "--features mpi");
        let other = run(["1", "2"]);
        assert!(other.stdout.is_empty() && other.stderr.is_empty());
        assert_eq!(folder.names(), ["square.csv"]);
        assert!(run(["0", "1"]).status.success());
    }
}

#[cfg(feature = "mpi")]
pub mod mpirun {
    use std::collections::BTreeMap;
    use std::process::Stdio;

    use super::*;

    const JOBS: [&str; 17] = [
        "gmdh bricks.csv --target strength_mpa --degree 2 --top 5 -o out/model.json --checkpoint out/so-far",
        "hazard volcano.toml --steps 300 -o out/hazard",
        "calibrate volcano.toml --steps 200 --compare volcano_flow.asc.gz --population 5 --generations 2 -o out/fit.toml",
        "contingency valley.m --branches all --generators all --solve-islands --distributed-slack -o out/outages --voltages out/voltages.csv",
        "powerflow valley.m --monte-carlo 100 --spread 0.5 -o out/risks",
        "route town.graphml.gz --queries trips.csv --print-paths -o out/routes.geojson --loads out/loads.csv",
        "route town.osm.pbf --cost time --speeds town_speeds.csv --changes town_works.csv --queries town_demand.csv --loads out/loads.csv",
        "gmdh flats.csv --target rent --categorical district --holdout 0.2 --seed 4 -o out/model.json",
        "matrix town.graphml.gz --sources depots.csv --algorithm search -o out/costs.csv",
        "matrix town.graphml.gz --targets depots.csv --algorithm search -o out/costs.npy",
        "matrix canals.csv --algorithm floyd-warshall",
        "idw soil_zinc.csv --value zinc_ppm --size 91x53 -o out/zinc.png",
        "krige soil_zinc.csv --value zinc_ppm --size 23x17 --transform log -o out/zinc.tif --variance-output out/variance.asc",
        "krige soil_zinc.csv --value zinc_ppm --transform log --neighbors 9 --cross-validate -o out/cv.csv",
        "idw air_no2.csv --time date --aggregate workweek --exceed 25 --min-coverage 0.9 --size 31x20 -o out/no2.tif",
        "idw air_no2.csv --time date --aggregate workweek --at depots.csv -o out/no2.csv",
        "path canals.csv --from Reservoir -o out/tree.csv",
    ];

    /// Each rank runs some shell commands, which know it as `$RANK`, and then ferrowarp.
    pub fn launch(folder: &Folder, ranks: usize, setup: &str, arguments: &str) -> Command {
        let flags =
            format!("-n {ranks} --quiet --oversubscribe --allow-run-as-root --timeout 120 sh -c");
        let mut command = folder.command("mpirun", &flags);
        let script = format!("RANK=$OMPI_COMM_WORLD_RANK; {setup}; exec \"$0\" {arguments}");
        command.args([&script, BINARY]).stdin(Stdio::null());
        command
    }

    /// The JSON but for its time, and the bytes of each file in `out`.
    fn results(folder: &Folder, mut command: Command) -> (Value, BTreeMap<PathBuf, Vec<u8>>) {
        fs::create_dir(folder.path("out")).unwrap();
        let output = command.output().unwrap();
        assert_eq!(
            (output.status.code(), String::from_utf8(output.stderr).unwrap()),
            (Some(0), "".into())
        );
        let mut json: Value = serde_json::from_slice(&output.stdout).unwrap();
        json["seconds"].take().as_f64().unwrap();
        let paths =
            walkdir::WalkDir::new(folder.path("out")).into_iter().map(|it| it.unwrap().into_path());
        let files =
            paths.filter(|it| it.is_file()).map(|it| (it.clone(), fs::read(it).unwrap())).collect();
        fs::remove_dir_all(folder.path("out")).unwrap();
        (json, files)
    }

    #[test]
    #[ignore = "needs mpirun"]
    fn any_count_of_ranks_gives_what_one_process_does() {
        let folder = Folder::new();
        for file in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/data")).unwrap().flatten() {
            fs::copy(file.path(), folder.0.path().join(file.file_name())).unwrap();
        }
        for job in JOBS.map(|job| format!("{job} --device cpu --json")) {
            let alone = results(&folder, folder.command(BINARY, &job));
            assert_eq!(alone.1.is_empty(), !job.contains("out/"), "{job}");
            for ranks in 1..=3 {
                assert!(
                    results(&folder, launch(&folder, ranks, ":", &job)) == alone,
                    "{ranks} of {job}"
                );
            }
        }
    }

    #[test]
    #[ignore = "needs mpirun"]
    fn only_rank_0_needs_the_outputs_folder() {
        let folder = Folder::new();
        let apart = "mkdir $RANK; cp square.csv $RANK; cd $RANK; [ $RANK = 1 ] || mkdir out";
        let output =
            launch(&folder, 2, apart, "idw square.csv --size 9x9 -o out/map.asc").output().unwrap();
        assert_eq!(String::from_utf8(output.stdout).unwrap().matches("on 2 ranks").count(), 1);
        assert!(folder.path("0/out/map.asc").exists());
        assert_eq!(fs::read_dir(folder.path("1")).unwrap().count(), 1);
    }

    #[test]
    #[ignore = "needs mpirun"]
    fn a_failure_on_any_rank_gives_one_message() {
        let folder = Folder::new();
        folder.write("bad.csv", "x,y,depth\n0,0,1\n1,1,deep\n");
        folder.write("map.asc", "old");
        fs::create_dir(folder.path("other")).unwrap();
        folder.write("other/square.csv", SQUARE.replace('6', "7"));
        let before = folder.names();
        for (setup, job, code, words) in [
            (":", "idw bad.csv --value depth --size 9x9", 2, "bad.csv, line 3"),
            (":", "idw /dev/stdin --size 9x9", 2, "could read a pipe"),
            (":", "idw square.csv --sighs 9x9", 2, "unexpected argument"),
            (":", "idw square.csv --size 900000x90000 -o none/map.asc", 2, "no folder none"),
            (":", "idw square.csv --size 9x9 --device gpu", 1, "cannot use --device gpu"),
            (
                "[ $RANK != 2 ] || cd other",
                "idw square.csv --size 9x9",
                2,
                "rank 2 has another square.csv",
            ),
            (
                ":",
                "idw square.csv --size 9x9 --power 1$RANK",
                2,
                "rank 1 has another version or other flags",
            ),
            (
                "trap '' XFSZ; ulimit -f 40000",
                "idw square.csv --size 3000x3000 -o map.asc",
                1,
                "cannot write map.asc",
            ),
        ] {
            let output = launch(&folder, 3, setup, job).output().unwrap();
            assert_failed(&output, code, words);
            assert_eq!(
                String::from_utf8(output.stderr).unwrap().matches(words).count(),
                1,
                "{job}"
            );
            assert_eq!((folder.names(), folder.read("map.asc")), (before.clone(), "old".into()));
        }
    }

    #[test]
    #[ignore = "needs mpirun"]
    fn a_job_with_no_answer_is_exit_3_on_any_rank() {
        let folder = Folder::new();
        folder.write("roads.csv", "from,to,cost\na,b,1\nc,d,-2\nd,c,1\n");
        let output =
            launch(&folder, 3, ":", "matrix roads.csv --algorithm search --json").output().unwrap();
        let json: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!((output.status.code(), &json["pair"][0]), (Some(3), &"c".into()));
    }

    #[test]
    #[ignore = "needs mpirun"]
    fn a_rank_that_dies_ends_the_job_and_leaves_the_old_file() {
        for victim in [0, 2] {
            let folder = Folder::new();
            folder.write("map.png", "old");
            let endless = "idw square.csv --size 300000x300000 --plot map.png";
            let mut command = launch(&folder, 3, "echo $$ >pid$RANK", endless);
            let mut job = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
            let has_draft = || folder.names().iter().any(|name| name.ends_with(".part"));
            while !has_draft() {
                assert!(job.try_wait().unwrap().is_none());
                std::thread::yield_now();
            }
            let kill = format!("kill -KILL {}", folder.read(&format!("pid{victim}")));
            assert!(folder.command("sh", "-c").arg(kill).status().unwrap().success());
            let output = job.wait_with_output().unwrap();
            assert_eq!((output.status.code(), output.stdout), (Some(137), vec![]));
            // Only the leader can take its hidden draft away.
            assert_eq!((folder.read("map.png"), has_draft()), ("old".into(), victim == 0));
        }
    }
}
