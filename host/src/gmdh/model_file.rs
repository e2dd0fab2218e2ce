//! A model in a file. It has types of its own, so that the public ones can change and it does not.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Category, Model, Term};
use crate::error::require;
use crate::io::{OutputFile, json};
use crate::{Error, Result};

const FORMAT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Stored {
    target: String,
    intercept: f64,
    terms: Vec<StoredTerm>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    categories: Vec<StoredCategory>,
}

#[derive(Serialize, Deserialize)]
struct StoredTerm {
    factors: Vec<String>,
    coefficient: f64,
}

#[derive(Serialize, Deserialize)]
struct StoredCategory {
    column: String,
    levels: Vec<String>,
}

impl Stored {
    fn of(Model { target, intercept, terms, categories }: Model) -> Self {
        let term = |Term { factors, coefficient }| StoredTerm { factors, coefficient };
        let category = |Category { column, levels }| StoredCategory { column, levels };
        let terms = terms.into_iter().map(term).collect();
        Self {
            target,
            intercept,
            terms,
            categories: categories.into_iter().map(category).collect(),
        }
    }

    fn into_model(self) -> Model {
        let Self { target, intercept, terms, categories } = self;
        let term = |StoredTerm { factors, coefficient }| Term { factors, coefficient };
        let category = |StoredCategory { column, levels }| Category { column, levels };
        let terms = terms.into_iter().map(term).collect();
        Model {
            target,
            intercept,
            terms,
            categories: categories.into_iter().map(category).collect(),
        }
    }
}

impl Model {
    /// Reads a file that [`write`](Self::write) wrote. Keys that it does not know are ignored.
    pub fn read(file: impl AsRef<Path>) -> Result<Self> {
        let model = json::read::<Stored>(file.as_ref(), "a model", FORMAT_VERSION)?.into_model();
        let is_blank = |it: &Term| it.factors.is_empty() || it.factors.iter().any(String::is_empty);
        match model.terms.iter().position(is_blank) {
            Some(at) => {
                Err(Error::in_file(file.as_ref(), format!("term {} lacks a factor", at + 1)))
            }
            None => Ok(model),
        }
    }

    /// Refuses a coefficient that has overflowed, as it can between columns of 1e100 and 1e-300.
    #[doc(hidden)]
    pub fn check(&self) -> Result<()> {
        require!(
            self.terms.iter().map(|it| it.coefficient).chain([self.intercept]).all(f64::is_finite),
            "the model has a coefficient too large to store; give the columns units that are closer"
        );
        Ok(())
    }

    /// Writes it as JSON, with all its digits.
    pub fn write(&self, file: OutputFile) -> Result<()> {
        self.check()?;
        json::write(file, &Stored::of(self.clone()), FORMAT_VERSION)
    }
}
