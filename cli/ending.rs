//! How the program ends: its exit code, and what it says on standard error.

use std::io::{self, Write};
use std::process::ExitCode;

use serde::{Deserialize, Serialize};

use crate::report::Unsolved;

#[derive(Clone, Serialize, Deserialize)]
pub struct Ending {
    code: u8,
    message: Option<String>,
}

impl Ending {
    pub fn of(outcome: anyhow::Result<()>) -> Self {
        let quiet = |code| Self { code, message: None };
        let Err(error) = outcome else { return quiet(0) };
        if error.downcast_ref().is_some_and(|it: &io::Error| it.kind() == io::ErrorKind::BrokenPipe)
        {
            return quiet(0);
        }
        if let Some(usage) = error.downcast_ref::<clap::Error>() {
            // It may be the help, which goes to standard output.
            let _ = usage.print();
            return quiet(usage.exit_code() as u8);
        }
        let code =
            match (error.downcast_ref::<ferrowarp::Error>(), error.downcast_ref::<Unsolved>()) {
                (Some(error), _) if error.is_bad_input() => 2,
                (_, Some(unsolved)) => unsolved.exit_code(),
                _ => 1,
            };
        Self { code, message: Some(format!("{error:#}")) }
    }

    /// If it is a failure, the same as the leader reports it.
    #[cfg(feature = "mpi")]
    pub fn failure_on(self, rank: usize) -> Option<Self> {
        Some(Self { message: Some(format!("rank {rank}: {}", self.message?)), ..self })
    }

    pub fn announce(self) -> ExitCode {
        // With standard error gone too, the exit code is all that is left to tell.
        self.message.iter().for_each(|message| _ = writeln!(io::stderr(), "ferrowarp: {message}"));
        self.code.into()
    }
}
