//! The manual says what the program does.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use kawara::Settings;
use kawara::settings::{Description, Kind};

use crate::workshop::Workshop;

/// All of `docs/settings.md` after this line is generated.
const MARK: &str = "<!-- The rest comes from the `Settings` type: KAWARA_UPDATE_DOCS=1 scripts/test manual -->\n";

fn page(name: &str) -> (PathBuf, String) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs").join(name);
    let text = std::fs::read_to_string(&path).unwrap().replace("\r\n", "\n");
    (path, text)
}

fn values(setting: &Description) -> String {
    let number = |number: f64| {
        if number == 0.0 || (1e-3..1e9).contains(&number.abs()) { format!("{number}") } else { format!("{number:e}") }
    };
    let other = match &setting.kind {
        Kind::Group | Kind::Choice => None,
        Kind::Switch => Some("`true`, `false`".into()),
        Kind::Number { range: Some(range), .. } => {
            Some(format!("{} to {}", number(*range.start()), number(*range.end())))
        }
        Kind::Number { is_whole, .. } => Some(if *is_whole { "a whole number" } else { "a number" }.into()),
        Kind::Text => Some("text".into()),
        Kind::List => Some("an array".into()),
    };
    setting.words.iter().map(|word| format!("`{}`", word.name)).chain(other).collect::<Vec<_>>().join(", ")
}

fn tables() -> Result<String, std::fmt::Error> {
    let (mut text, defaults) = (String::new(), Settings::default().values());
    let (groups, settings): (Vec<_>, Vec<_>) = Settings::describe().iter().partition(|one| one.kind == Kind::Group);
    for group in [None].into_iter().chain(groups.into_iter().map(Some)) {
        match group {
            Some(group) => writeln!(text, "\n## `[{}]`\n\n{}", group.key, group.help)?,
            None => writeln!(text, "\n## The picture")?,
        }
        writeln!(text, "\n| Key | Default | Values | Meaning |\n|---|---|---|---|")?;
        let holder = group.map(|group| group.key.as_str());
        for setting in settings.iter().filter(|one| one.key.rsplit_once('.').map(|(holder, _)| holder) == holder) {
            let Description { key, help, words, .. } = setting;
            write!(text, "| `{key}` | `{}` | {} | {help}", defaults[key], values(setting))?;
            for word in words.iter().filter(|word| !word.help.is_empty()) {
                write!(text, "<br>`{}`: {}", word.name, word.help)?;
            }
            writeln!(text, " |")?;
        }
    }
    Ok(text)
}

#[test]
fn the_page_of_settings_is_current() {
    let (path, text) = page("settings.md");
    let (introduction, _) = text.split_once(MARK).unwrap();
    let current = [introduction, MARK, &tables().unwrap()].concat();
    if std::env::var_os("KAWARA_UPDATE_DOCS").is_some() {
        return std::fs::write(path, current).unwrap();
    }
    assert!(text == current, "docs/settings.md is out of date; run this test again with KAWARA_UPDATE_DOCS=1");
}

#[test]
fn every_setting_is_described_and_takes_what_its_description_offers() {
    let defaults = Settings::default().values();
    let settings: Vec<_> = Settings::describe().iter().filter(|setting| setting.kind != Kind::Group).collect();
    assert_eq!(settings.len(), defaults.len());
    for setting in settings {
        assert!(!setting.help.is_empty() && !values(setting).is_empty(), "{setting:?}");
        let mut offered: Vec<_> = setting.words.iter().map(|word| word.name.clone()).collect();
        offered.push(defaults[&setting.key].clone());
        if let Kind::Number { range: Some(range), .. } = &setting.kind {
            offered.extend([range.start(), range.end()].map(f64::to_string));
        }
        for value in offered {
            let mut changed = Settings::default();
            changed.set(&setting.key, &value).unwrap();
            let read = &changed.values()[&setting.key];
            assert!(
                *read == value || read.parse::<f64>().is_ok_and(|read| value.parse() == Ok(read)),
                "{value}: {read}"
            );
        }
    }
}

#[test]
fn the_page_of_the_command_line_has_every_option() {
    let (workshop, (_, text)) = (Workshop::new(), page("command-line.md"));
    for verb in ["view", "render", "bake", "bench", "info"] {
        let help = workshop.run(&format!("help {verb}"));
        for option in help.split_whitespace().filter(|word| word.starts_with("--") && *word != "--help") {
            assert!(text.contains(option), "{option} of {verb} is not in docs/command-line.md");
        }
    }
}
