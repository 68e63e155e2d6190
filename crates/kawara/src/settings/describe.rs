//! Settings as data, for panels and manuals. It all comes from the types, their documentation and `ranges`.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use schemars::generate::SchemaSettings;
use serde_json::Value;

use super::Settings;
use super::text::leaves;

/// One setting, or one group of them.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Description {
    /// As [`Settings::set`] takes it, such as `effects.gi`.
    pub key: String,
    /// What it does.
    pub help: String,
    /// The values that it takes beside its words.
    pub kind: Kind,
    /// The words that it takes, such as `auto`.
    pub words: Vec<Word>,
}

/// A word that is a setting's value.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Word {
    /// The word.
    pub name: String,
    /// What it means; it may be empty.
    pub help: String,
}

/// The values that a setting takes beside its words.
#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    /// None of its own: it holds the settings whose keys start with its key and a dot.
    Group,
    /// None: only its words.
    Choice,
    /// `true` or `false`.
    Switch,
    /// A number.
    Number {
        /// Whether it has no fraction.
        is_whole: bool,
        /// Its limits, where they are the same on every adapter.
        range: Option<RangeInclusive<f64>>,
    },
    /// Any text, such as a path.
    Text,
    /// An array in TOML's inline form.
    List,
}

impl Settings {
    /// Every setting in the order of the type's fields, each group before what it holds.
    pub fn describe() -> &'static [Description] {
        static ALL: LazyLock<Vec<Description>> = LazyLock::new(|| {
            let generator = SchemaSettings::default().with(|schema| schema.inline_subschemas = true).into_generator();
            fields("", generator.into_root_schema_for::<Settings>().as_value())
        });
        &ALL
    }

    /// Every value under its key, as [`set`](Self::set) takes it. There are none if a path isn't Unicode.
    pub fn values(&self) -> BTreeMap<String, String> {
        // By way of text, since `to_value` widens 0.1 in single precision to 0.10000000149.
        let tree = serde_json::to_string(self).and_then(|text| serde_json::from_str(&text));
        let written = |(key, value)| match value {
            Value::Null => (key, "auto".into()),
            Value::String(word) => (key, word),
            value => (key, inline_toml(&value)),
        };
        tree.into_iter().flat_map(|tree| leaves("", tree)).map(written).collect()
    }
}

fn fields(prefix: &str, schema: &Value) -> Vec<Description> {
    let field = |(name, schema): (&String, &Value)| {
        let key = format!("{prefix}{name}");
        let mut description = Description { key, help: help(schema), kind: Kind::Choice, words: Vec::new() };
        description.admit(schema);
        // A switch that may also be `auto` is a choice of three.
        if description.kind == Kind::Switch && !description.words.is_empty() {
            description.kind = Kind::Choice;
            description.words.extend(["true", "false"].map(|name| Word { name: name.into(), help: String::new() }));
        }
        let inside = fields(&format!("{}.", description.key), schema);
        [description].into_iter().chain(inside)
    };
    schema["properties"].as_object().into_iter().flatten().flat_map(field).collect()
}

impl Description {
    /// Adds the values that a schema allows.
    fn admit(&mut self, schema: &Value) {
        let words: Vec<_> = entries(&schema["const"]).chain(entries(&schema["enum"])).collect();
        self.words
            .extend(words.iter().filter_map(|word| Some(Word { name: word.as_str()?.into(), help: help(schema) })));
        for kind in entries(&schema["type"]).filter_map(Value::as_str) {
            match kind {
                "null" => self.words.insert(0, Word { name: "auto".into(), help: String::new() }),
                "object" => self.kind = Kind::Group,
                "boolean" => self.kind = Kind::Switch,
                "array" => self.kind = Kind::List,
                "integer" | "number" => {
                    let limits = Settings::default().ranges().into_iter().find(|&(key, ..)| key == self.key);
                    let range = limits.map(|(_, _, lowest, highest)| lowest..=highest);
                    self.kind = Kind::Number { is_whole: kind == "integer", range };
                }
                _ if words.is_empty() => self.kind = Kind::Text,
                _ => {}
            }
        }
        entries(&schema["anyOf"]).chain(entries(&schema["oneOf"])).for_each(|alternative| self.admit(alternative));
    }
}

/// What a keyword that holds nothing, one value or an array of them has.
fn entries(keyword: &Value) -> impl Iterator<Item = &Value> {
    keyword.as_array().map_or(std::slice::from_ref(keyword), Vec::as_slice).iter().filter(|entry| !entry.is_null())
}

/// The documentation on one line, with links to items reduced to their names.
fn help(schema: &Value) -> String {
    let mut text = schema["description"].as_str().unwrap_or_default().replace('\n', " ");
    while let Some((before, after)) = text.split_once("](") {
        text = [before, after.split_once(')').map_or("", |(_, rest)| rest)].concat();
    }
    text.replace("[`", "`").replace("`]", "`")
}

/// TOML has no null, so a table leaves such fields out.
fn inline_toml(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", items.iter().map(inline_toml).collect::<Vec<_>>().join(", ")),
        Value::Object(table) => {
            let present = table.iter().filter(|(_, value)| !value.is_null());
            let pairs: Vec<_> = present.map(|(key, value)| format!("{key} = {}", inline_toml(value))).collect();
            format!("{{ {} }}", pairs.join(", "))
        }
        value => value.to_string(),
    }
}
