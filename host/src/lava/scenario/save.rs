//! Writing a scenario with other parameters.

use std::path::Path;

use toml::{Table, Value};

use super::{FORMAT_VERSION, Scenario};
use crate::io::OutputFile;
use crate::lava::Parameters;
use crate::{Error, Result};

impl Scenario {
    /// Writes this scenario with other parameters, under a comment. The files that it names are found
    /// from its new place. Its own comments are left out.
    pub fn write_with(
        &self,
        file: OutputFile,
        parameters: &Parameters,
        comment: &str,
    ) -> Result<()> {
        let mut keys = Table::from_iter([("format_version".into(), FORMAT_VERSION.into())]);
        keys.extend(self.source.parse::<Table>()?);
        if let Some(steps) = self.eruption.steps {
            keys.insert("steps".into(), steps.into());
        }
        if parameters.model() != self.keys.model {
            keys.insert("model".into(), parameters.model().name().into());
        }
        keys.remove("params");
        self.move_names(&mut keys, &["dem"], file.path())?;
        if let Some(Value::Table(hazard)) = keys.get_mut("hazard") {
            self.move_names(hazard, &["vents", "probability", "classes"], file.path())?;
        }
        let comment: String = comment
            .lines()
            .map(|line| format!("# {}\n", line.replace(char::is_control, " ")))
            .collect();
        // A default that follows from other parameters has to go on following them. TOML's own
        // writer would spell out every zero of the cooling.
        let stated =
            parameters.in_use().filter(|&it| parameters.is_set(it) || !it.follows_others());
        let stated: String =
            stated.map(|it| format!("{it} = {:?}\n", parameters.get(it))).collect();
        let (tables, values): (Table, Table) =
            keys.into_iter().partition(|(_, it)| it.is_table() || it.get(0).is_some());
        file.commit_bytes(format!("{comment}{values}\n[params]\n{stated}\n{tables}").as_bytes())
    }

    fn move_names(&self, table: &mut Table, keys: &[&str], destination: &Path) -> Result<()> {
        for key in keys {
            let Some(Value::String(name)) = table.get_mut(*key) else { continue };
            if Path::new(name).is_relative() {
                *name = seen_from(destination, &self.source.beside(Path::new(name))).ok_or_else(
                    || {
                        Error::Invalid(format!(
                            "cannot name {name:?} from {}",
                            destination.display()
                        ))
                    },
                )?;
            }
        }
        Ok(())
    }
}

/// The path to `target` from the folder of `file`. Links are followed first, or `..` would go astray.
fn seen_from(file: &Path, target: &Path) -> Option<String> {
    let folder_of = |path: &Path| {
        let folder = std::path::absolute(path).ok()?.parent()?.to_owned();
        Some(folder.canonicalize().unwrap_or(folder))
    };
    let way = pathdiff::diff_paths(folder_of(target)?, folder_of(file)?)?;
    way.join(target.file_name()?).into_os_string().into_string().ok()
}
