//! The real binary, from outside.

mod cluster;
mod commands;
mod database;
mod docs;
mod driver;
mod experiments;
mod faults;
mod files;
mod flow;
mod gdal;
mod gmdh;
mod gstat;
mod idw;
mod jobs;
mod kriging;
mod lava;
mod limits;
mod networks;
mod odd_numbers;
mod power;
mod routes;
mod series;
mod stored;
mod text;
mod workbooks;

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

const BINARY: &str = env!("CARGO_BIN_EXE_ferrowarp");

/// Values at the corners of a square, in `square.csv` of every folder.
const SQUARE: &str = "x,y,depth\n0,0,1\n10,0,2\n0,10,3\n10,10,6\n";

/// A scratch folder to run commands in. Arguments are split at spaces.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("square.csv", SQUARE);
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<_> =
            entries.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// Any GPU is hidden, so that these tests mean the same on every machine.
    fn command(&self, program: &str, arguments: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path()).env("CUDA_VISIBLE_DEVICES", "");
        command.args(arguments.split_whitespace());
        command
    }

    /// Runs ferrowarp after some shell commands, which may set limits.
    #[cfg(unix)]
    fn run_after(&self, setup: &str, arguments: &str) -> Output {
        let script = format!("{setup}; exec \"$0\" {arguments}");
        self.command("sh", "-c").args([&script, BINARY]).output().unwrap()
    }

    #[track_caller]
    fn stdout_of(&self, program: &str, arguments: &str) -> String {
        let output = self.command(program, arguments).output().unwrap();
        assert!(
            output.status.success(),
            "{arguments}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap()
    }

    /// The JSON of a run, without its time.
    #[track_caller]
    fn result(&self, arguments: &str) -> Value {
        let mut json = self.json(arguments);
        json.as_object_mut().unwrap().remove("seconds");
        json
    }

    /// Copies files from `data/`.
    fn with_data(self, names: &[&str]) -> Self {
        let data = in_repository("data");
        names.iter().for_each(|name| self.write(name, fs::read(data.join(name)).unwrap()));
        self
    }

    /// Copies the files of one of the repository's folders into a folder here.
    fn with_copy(self, from: &str, to: &str) -> Self {
        fs::create_dir_all(self.path(to)).unwrap();
        for file in fs::read_dir(in_repository(from)).unwrap().map(Result::unwrap) {
            if file.path().is_file() {
                fs::copy(file.path(), self.path(to).join(file.file_name())).unwrap();
            }
        }
        self
    }

    #[track_caller]
    fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.stdout_of(BINARY, &format!("{arguments} --json"))).unwrap()
    }

    /// Checks that a run is exit 3 with this advice, and returns its JSON.
    #[track_caller]
    fn unsolved(&self, arguments: &str, words: &str) -> Value {
        let output = self.command(BINARY, &format!("{arguments} --json")).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(3) && message.contains(words),
            "{arguments}: {message}"
        );
        serde_json::from_slice(&output.stdout).unwrap()
    }

    #[track_caller]
    fn fails(&self, arguments: &str, code: i32, words: &str) {
        assert_failed(&self.command(BINARY, arguments).output().unwrap(), code, words);
    }

    /// Checks for exit 2 with these words, and that no file has come or gone.
    #[track_caller]
    fn refuses(&self, arguments: &str, words: &str) {
        let before = self.names();
        self.fails(arguments, 2, words);
        assert_eq!(self.names(), before, "{arguments}");
    }

    /// The width, the height and the samples of a PNG.
    fn picture(&self, name: &str) -> (u32, u32, Vec<u8>) {
        let bytes = std::io::Cursor::new(fs::read(self.path(name)).unwrap());
        let mut reader = png::Decoder::new(bytes).read_info().unwrap();
        let mut samples = vec![0; reader.output_buffer_size().unwrap()];
        let frame = reader.next_frame(&mut samples).unwrap();
        (frame.width, frame.height, samples)
    }

    /// Checks that a figure has more on it than its axes.
    #[track_caller]
    fn assert_drawn_in_color(&self, name: &str) {
        let (_, _, samples) = self.picture(name);
        assert!(samples.chunks(3).filter(|pixel| pixel[0] != pixel[2]).count() > 20, "{name}");
    }
}

fn in_repository(path: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn named<'a>(list: &'a Value, name: &str) -> &'a Value {
    list.as_array().unwrap().iter().find(|it| it["name"] == name).unwrap()
}

#[track_caller]
fn assert_failed(output: &Output, code: i32, words: &str) {
    let message = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(code), "wanted {words:?}: {message}");
    assert!(message.contains(words), "{message:?} lacks {words:?}");
    assert!(output.stdout.is_empty());
}

/// The numbers in a list, or in a list of lists. `null` is NaN.
fn numbers(list: &Value) -> Vec<f64> {
    match list.as_array() {
        Some(items) => items.iter().flat_map(numbers).collect(),
        None => vec![list.as_f64().unwrap_or(f64::NAN)],
    }
}

#[track_caller]
fn assert_close(got: &[f64], want: &[f64], tolerance: f64) {
    let agree = |(a, b): (&f64, &f64)| (a - b).abs() <= tolerance || (a.is_nan() && b.is_nan());
    assert!(got.len() == want.len() && got.iter().zip(want).all(agree), "{got:?} is not {want:?}");
}
