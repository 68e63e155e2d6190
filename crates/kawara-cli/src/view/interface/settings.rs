//! A widget for every setting, made from its description.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::Path;

use egui::{RichText, Ui};
use kawara::Settings;
use kawara::settings::{DemoSettings, Description, Kind};

use super::{choose, plain, table, text_field};
use crate::view::settings_file;
use crate::view::viewer::Viewer;

/// A number with a range no wider than this gets a slider.
const WIDEST_SLIDER: f64 = 16.0;

pub struct Form {
    search: String,
    file: String,
    /// The sizes that the demo scene was made with.
    demo: Option<DemoSettings>,
}

/// The present and the default values.
struct Values([BTreeMap<String, String>; 2]);

impl Values {
    fn of(viewer: &Viewer) -> Self {
        Self([viewer.shot.settings.values(), Settings::default().values()])
    }
}

impl Form {
    pub fn new(file: &Path) -> Self {
        Self { search: String::new(), file: file.to_string_lossy().into_owned(), demo: None }
    }

    pub fn save(&self, viewer: &mut Viewer) {
        let saved = settings_file::save(&viewer.shot.settings, self.file.as_ref());
        viewer.report(saved.map(|()| format!("Saved {}", self.file)));
    }

    pub fn show(&mut self, ui: &mut Ui, viewer: &mut Viewer, focuses: bool) {
        let demo = *self.demo.get_or_insert(viewer.shot.settings.demo);
        egui::Panel::bottom("settings file").frame(egui::Frame::NONE).show(ui, |ui| self.file_row(ui, viewer));
        text_field(ui, &mut self.search, "Find a setting", focuses);
        egui::ScrollArea::vertical().id_salt("settings").auto_shrink(false).show(ui, |ui| self.list(ui, viewer));

        // Not for each number that a drag or typing passes.
        let is_editing = ui.input(|input| input.pointer.any_down()) || ui.ctx().text_edit_focused();
        if viewer.shot.settings.demo != demo && !is_editing {
            self.demo = None;
            if viewer
                .shot
                .document
                .as_ref()
                .is_some_and(|document| document.name.to_string_lossy().starts_with("demo:"))
            {
                viewer.reload();
            }
        }
    }

    fn file_row(&mut self, ui: &mut Ui, viewer: &mut Viewer) {
        ui.add_space(6.0);
        ui.horizontal(|ui| {
            if ui.button("Save").on_hover_text("Writes these settings into the file, for --config").clicked() {
                self.save(viewer);
            }
            if ui.button("Load").clicked() {
                viewer.load_settings(self.file.as_ref());
            }
            if ui.button("Reset").on_hover_text("Returns every setting to its default").clicked() {
                viewer.shot.settings = Settings::default();
            }
            text_field(ui, &mut self.file, "A .toml file", false);
        });
        ui.add_space(2.0);
    }

    fn list(&self, ui: &mut Ui, viewer: &mut Viewer) {
        let (values, search) = (Values::of(viewer), self.search.trim().to_lowercase());
        let (groups, settings): (Vec<_>, Vec<_>) = Settings::describe().iter().partition(|one| one.kind == Kind::Group);
        if !search.is_empty() {
            let (named, others): (Vec<_>, Vec<_>) = settings.into_iter().partition(|one| one.key.contains(&search));
            let found =
                named.into_iter().chain(others.into_iter().filter(|one| one.help.to_lowercase().contains(&search)));
            return table(ui, "found", |ui| found.for_each(|setting| row(ui, viewer, &values, setting, &setting.key)));
        }
        let mut members = |ui: &mut Ui, group: &str| {
            table(ui, group, |ui| {
                for setting in &settings {
                    let (holder, name) = setting.key.rsplit_once('.').unwrap_or(("", &setting.key));
                    if holder == group {
                        row(ui, viewer, &values, setting, name);
                    }
                }
            });
        };
        members(ui, "");
        for group in groups {
            let header = egui::CollapsingHeader::new(RichText::new(&group.key).strong());
            header.default_open(group.key == "effects").show(ui, |ui| {
                ui.weak(&group.help);
                members(ui, &group.key);
            });
        }
    }
}

/// Rows of a [`table`] for the settings with these keys, under these names.
pub fn rows(ui: &mut Ui, viewer: &mut Viewer, names: &[(&str, &str)]) {
    let values = Values::of(viewer);
    for (key, name) in names {
        if let Some(setting) = Settings::describe().iter().find(|setting| setting.key == *key) {
            row(ui, viewer, &values, setting, name);
        }
    }
}

fn row(ui: &mut Ui, viewer: &mut Viewer, Values(values): &Values, setting: &Description, name: &str) {
    let [Some(value), Some(default)] = values.each_ref().map(|values| values.get(&setting.key)) else { return };
    let name =
        if value == default { RichText::new(name) } else { RichText::new(name).color(ui.visuals().warn_fg_color) };
    let label = ui.add(egui::Label::new(name).selectable(false).sense(egui::Sense::CLICK));
    let help = || format!("{}\n\n{} is {default} by default; a double click restores that.", setting.help, setting.key);
    let restored = label.on_hover_ui(|ui| _ = ui.label(plain(&help()))).double_clicked().then(|| default.clone());
    let edited = ui
        .push_id(&setting.key, |ui| {
            ui.horizontal(|ui| editor(ui, setting, value, viewer.automatic(&setting.key))).inner
        })
        .inner;
    if let Some(value) = edited.or(restored) {
        viewer.set(&setting.key, &value);
    }
    ui.end_row();
}

/// The value that the user has just given.
fn editor(ui: &mut Ui, setting: &Description, value: &str, automatic: Option<f64>) -> Option<String> {
    match &setting.kind {
        Kind::Switch => {
            let mut is_on = value == "true";
            ui.checkbox(&mut is_on, "").changed().then(|| is_on.to_string())
        }
        Kind::Choice | Kind::Group => {
            let words = setting.words.iter().map(|word| (&word.name, word.help.as_str()));
            choose(ui, "words", value, words).map(|index| setting.words[index].name.clone())
        }
        Kind::Number { is_whole, range } => number(ui, setting, value, automatic, *is_whole, range.clone()),
        Kind::Text | Kind::List => {
            // What is being typed is kept apart, since half of it is no value.
            let id = ui.scope_id().with("typed");
            let mut text = ui.data_mut(|data| data.remove_temp(id)).unwrap_or_else(|| value.to_owned());
            let field = ui.add(egui::TextEdit::singleline(&mut text).desired_width(f32::INFINITY));
            if field.has_focus() {
                ui.data_mut(|data| data.insert_temp(id, text.clone()));
            }
            (field.lost_focus() && text != value).then_some(text)
        }
    }
}

fn number(
    ui: &mut Ui,
    setting: &Description,
    value: &str,
    automatic: Option<f64>,
    is_whole: bool,
    range: Option<RangeInclusive<f64>>,
) -> Option<String> {
    /// What a number starts from when it stops being automatic, if nothing better is known: large enough for a budget or a count.
    const FIRST: [f64; 2] = [1.0, 256.0];
    let range = range.unwrap_or(if is_whole { 0.0..=u32::MAX.into() } else { f64::MIN..=f64::MAX });
    for word in &setting.words {
        if ui
            .selectable_label(value == word.name, &word.name)
            .on_hover_text("Click to switch between this and a number")
            .clicked()
        {
            let first = automatic.unwrap_or(FIRST[usize::from(is_whole)]).clamp(*range.start(), *range.end());
            return Some(if value == word.name { first.to_string() } else { word.name.clone() });
        }
    }
    let mut number: f64 = value.parse().ok()?;
    let decimals = if is_whole { 0 } else { 14 };
    let response = if range.end() - range.start() <= WIDEST_SLIDER {
        ui.spacing_mut().slider_width = (ui.available_width() - 64.0).max(30.0);
        let slider = egui::Slider::new(&mut number, range).clamping(egui::SliderClamping::Edits);
        ui.add(if is_whole { slider.integer() } else { slider })
    } else {
        // What can be negative is an offset, and moves evenly. What can't is a size, and moves in proportion.
        let least = if is_whole {
            0.05
        } else if *range.start() == 0.0 {
            0.01
        } else {
            0.0
        };
        let speed = if *range.start() < 0.0 { 0.5 } else { (number * 0.01).max(least) };
        let drag = egui::DragValue::new(&mut number).range(range).clamp_existing_to_range(false);
        ui.add(drag.speed(speed).max_decimals(decimals).update_while_editing(false))
    };
    response.changed().then(|| if is_whole { number.round().to_string() } else { (number as f32).to_string() })
}
