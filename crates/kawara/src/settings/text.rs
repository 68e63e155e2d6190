//! Settings as text: TOML files and `KEY=VALUE`.

use std::path::Path;

use serde_json::Value;

use super::Settings;
use crate::Error;

impl Settings {
    /// Reads a TOML file. What it leaves out keeps its default.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let text = std::fs::read_to_string(path).map_err(|error| Error::file(path, error))?;
        Self::from_toml(&text).map_err(|error| Error::file(path, error))
    }

    /// Reads the text of a TOML file.
    pub fn from_toml(text: &str) -> Result<Self, Error> {
        let table: Value = toml::from_str(text).map_err(|error| Error::Setting(error.to_string().trim_end().into()))?;
        let mut settings = Self::default();
        leaves("", table).into_iter().try_for_each(|(key, value)| settings.put(&key, value))?;
        Ok(settings)
    }

    /// Sets one value by its dotted key, such as `effects.gi` to `false`. Words need no quotes.
    pub fn set(&mut self, key: &str, value: &str) -> Result<(), Error> {
        let (key, word) = (key.trim(), Value::from(value.trim()));
        // Rust's parser takes `.5` and `2.`, which TOML's doesn't.
        let literal = toml::de::ValueDeserializer::parse(value.trim())
            .ok()
            .and_then(|value| serde::Deserialize::deserialize(value).ok());
        match literal.or_else(|| value.trim().parse::<f64>().ok().map(Value::from)) {
            // A folder may be called 2024.
            Some(literal) => self.put(key, literal).or_else(|error| self.put(key, word).map_err(|_| error)),
            None => self.put(key, word),
        }
    }

    fn put(&mut self, key: &str, value: Value) -> Result<(), Error> {
        let invalid = |error: serde_json::Error| Error::Setting(format!("`{key}`: {error}"));
        let mut tree = serde_json::to_value(&*self).map_err(invalid)?;
        let place =
            key.split('.').try_fold(&mut tree, |table, name| table.get_mut(name)).filter(|place| !place.is_object());
        let Some(place) = place else { return Err(unknown_key(key, tree)) };
        // A value that may be left unset can be unset again.
        let is_optional = |default: Value| key.split('.').fold(&default, |table, name| &table[name]).is_null();
        *place = if value == "auto" && serde_json::to_value(Self::default()).is_ok_and(is_optional) {
            Value::Null
        } else {
            value
        };
        let settings: Self = serde_json::from_value(tree).map_err(invalid)?;
        settings.validate()?;
        *self = settings;
        Ok(())
    }
}

/// Every value under its dotted key.
pub(super) fn leaves(key: &str, value: Value) -> Vec<(String, Value)> {
    let Value::Object(table) = value else { return vec![(key.to_owned(), value)] };
    let child_key = |name: String| if key.is_empty() { name } else { format!("{key}.{name}") };
    table.into_iter().flat_map(|(name, value)| leaves(&child_key(name), value)).collect()
}

fn unknown_key(key: &str, tree: Value) -> Error {
    // `shadows` is nearer to `effects.shadows` than its spelling says.
    let likeness = |known: &str| {
        let parts = known.split('.').map(|part| 0.9 * strsim::normalized_damerau_levenshtein(key, part));
        parts.fold(strsim::normalized_damerau_levenshtein(key, known), f64::max)
    };
    let nearest =
        leaves("", tree).into_iter().map(|(known, _)| known).max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    Error::Setting(format!("there is no setting `{key}`; the nearest is `{}`", nearest.unwrap_or_default()))
}
