//! Saves the panel's settings into a TOML file.

use std::io::ErrorKind;
use std::path::Path;

use kawara::settings::Kind;
use kawara::{Cause, Settings};
use toml_edit::{DocumentMut, Item, Value};

/// Writes only the values that the file doesn't give already, so that its comments and layout stay. A file that
/// isn't one of settings is left alone.
pub fn save(settings: &Settings, path: &Path) -> Result<(), kawara::Error> {
    let old = match std::fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(String::new()),
        read => read,
    };
    let new = old.map_err(Cause::from).and_then(|old| edited(&old, settings));
    let new = new.map_err(|cause| kawara::Error::File { path: path.into(), cause })?;
    crate::files::write_text(path, &new)
}

fn edited(text: &str, settings: &Settings) -> Result<String, Cause> {
    let (old, new) = (Settings::from_toml(text)?.values(), settings.values());
    let mut document: DocumentMut = text.parse()?;
    for setting in Settings::describe() {
        let Some(value) = new.get(&setting.key).filter(|&value| old.get(&setting.key) != Some(value)) else { continue };
        let literal = value.parse::<Value>().ok().filter(|_| setting.kind != Kind::Text);
        let mut value = literal.unwrap_or_else(|| value.into());
        let mut place = document.as_item_mut();
        for name in setting.key.split('.') {
            if place.is_none() {
                *place = toml_edit::table();
            }
            place = place.get_mut(name).ok_or_else(|| format!("what holds `{}` is not a table", setting.key))?;
        }
        if let Some(old) = place.as_value() {
            *value.decor_mut() = old.decor().clone();
        }
        *place = Item::Value(value);
    }
    Ok(document.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn saved_settings_read_back_and_comments_stay() {
        let old = "# For the laptop.\naa = \"none\" # Sharper.\neffects.gi = false\n\n[textures]\nbudget_mib = 64\n";
        let mut settings = Settings::default();
        let changes = [
            ("effects.gi", "false"),
            ("effects.ao", "false"),
            ("exposure", "0.1"),
            ("textures.cache_dir", "2024"),
            ("memory.adapters", "[{ vendor_id = 4318, tiles = \"staged\" }]"),
        ];
        changes.iter().for_each(|(key, value)| settings.set(key, value).unwrap());
        let new = edited(old, &settings).unwrap();
        assert_eq!(Settings::from_toml(&new).unwrap(), settings, "{new}");
        assert!(new.starts_with("# For the laptop.\naa = \"taa\" # Sharper.\n"), "{new}");
        assert!(new.contains("exposure = 0.1\n") && !new.contains("tonemap"), "{new}");
    }

    #[test]
    fn another_kind_of_file_is_not_overwritten() {
        let folder = tempfile::tempdir().unwrap();
        let (path, text) = (folder.path().join("Cargo.toml"), "[package]\nname = \"game\"\n");
        std::fs::write(&path, text).unwrap();
        assert!(save(&Settings::default(), &path).unwrap_err().to_string().contains("package.name"));
        assert_eq!(std::fs::read_to_string(path).unwrap(), text);
    }
}
