//! The widgets: a panel at the side, a bar at the bottom, and the picture in what is left.

mod graphs;
mod keys;
mod picture;
mod scene;
mod settings;

use std::path::Path;

use egui::{Align, CentralPanel, Color32, Layout, Panel, RichText, ScrollArea, TextureId, Ui, vec2};

use super::viewer::Viewer;
use crate::viewpoint::Viewpoint;

/// The red of a fired tile.
const ACCENT: Color32 = Color32::from_rgb(168, 78, 52);
const PANEL_WIDTH: f32 = 300.0;
const BAR_HEIGHT: f32 = 26.0;
/// Where the panel offers to save settings if no `--config` names a file.
const DEFAULT_SETTINGS_FILE: &str = "kawara.toml";

/// What the interface asks of the window.
pub enum Request {
    ToggleFullscreen,
    Quit,
}

#[derive(Clone, Copy, PartialEq)]
enum Tab {
    Scene,
    Settings,
    Graphs,
    Help,
}

pub struct Interface {
    pub request: Option<Request>,
    shows_panel: bool,
    tab: Tab,
    /// Set when a key has asked for the tab's first text field.
    focuses_field: bool,
    path_to_open: String,
    settings: settings::Form,
    /// Where real time ends and the reference begins, from 0 to 1 across the picture.
    divider: f32,
    /// egui's clock in the last frame, if something was playing.
    played_until: Option<f64>,
}

pub fn context() -> egui::Context {
    let context = egui::Context::default();
    context.set_theme(egui::Theme::Dark);
    context.all_styles_mut(|style| {
        style.spacing.item_spacing = vec2(8.0, 5.0);
        style.visuals.selection.bg_fill = ACCENT;
        style.visuals.selection.stroke.color = Color32::WHITE;
        style.visuals.widgets.noninteractive.fg_stroke.color = Color32::from_gray(190);
        style.visuals.slider_trailing_fill = true;
        style.visuals.text_cursor.blink = false;
    });
    context
}

/// The texture of the picture (0) or of the reference beside it (1).
pub fn picture_id(index: usize) -> TextureId {
    TextureId::User(index as u64)
}

impl Interface {
    pub fn new(settings_file: Option<&Path>) -> Self {
        Self {
            request: None,
            shows_panel: true,
            tab: Tab::Scene,
            focuses_field: false,
            path_to_open: String::new(),
            settings: settings::Form::new(settings_file.unwrap_or(DEFAULT_SETTINGS_FILE.as_ref())),
            divider: 0.5,
            played_until: None,
        }
    }

    pub fn show(&mut self, ui: &mut Ui, viewer: &mut Viewer) {
        let now = ui.input(|input| input.time);
        viewer.advance(self.played_until.map_or(0.0, |last| now - last));
        self.played_until = viewer.is_playing.then_some(now);
        self.press_keys(ui, viewer);
        viewer.draws_always = self.shows_panel && self.tab == Tab::Graphs;
        if self.shows_panel {
            Panel::bottom("status").exact_size(BAR_HEIGHT).show(ui, |ui| ui.horizontal(|ui| status(ui, viewer)));
            let widest = (ui.available_width() * 0.6).max(1.0);
            let panel = Panel::right("panel").default_size(PANEL_WIDTH).size_range(widest.min(240.0)..=widest);
            panel.show(ui, |ui| self.panel(ui, viewer));
            if viewer.shot.duration().is_some() {
                Panel::bottom("timeline")
                    .exact_size(BAR_HEIGHT)
                    .show(ui, |ui| ui.horizontal(|ui| timeline(ui, viewer)));
            }
        }
        CentralPanel::no_frame().show(ui, |ui| picture::show(ui, viewer, &mut self.divider));
    }

    fn panel(&mut self, ui: &mut Ui, viewer: &mut Viewer) {
        ui.add_space(6.0);
        ui.horizontal(|ui| {
            let tabs =
                [(Tab::Scene, "Scene"), (Tab::Settings, "Settings"), (Tab::Graphs, "Graphs"), (Tab::Help, "Keys")];
            for (tab, name) in tabs {
                ui.selectable_value(&mut self.tab, tab, name);
            }
        });
        ui.separator();
        let focuses = std::mem::take(&mut self.focuses_field);
        if self.tab == Tab::Settings {
            return self.settings.show(ui, viewer, focuses);
        }
        ScrollArea::vertical().id_salt(self.tab as u8).auto_shrink(false).show(ui, |ui| match self.tab {
            Tab::Scene => scene::show(ui, viewer, &mut self.path_to_open, focuses),
            Tab::Graphs => graphs::show(ui, &viewer.pacing.samples),
            Tab::Help | Tab::Settings => keys::help(ui),
        });
    }
}

fn status(ui: &mut Ui, viewer: &Viewer) {
    let Some(last) = viewer.pacing.samples.back() else { return };
    let ([width, height], textures) = (last.size, &last.statistics.textures);
    ui.label(RichText::new(format!("{:6.1} ms", last.milliseconds)).monospace());
    ui.label(format!("{width}×{height}"));
    if viewer.shot.traces_reference() {
        ui.label(format!("{} of {} samples", viewer.pacing.still_frames, viewer.shot.settings.reference.samples));
    }
    if textures.tiles_pending > 0 {
        ui.label(format!("{} tiles to come", textures.tiles_pending));
    } else if viewer.is_resting() {
        ui.weak("at rest");
    }
    ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
        ui.add(egui::Label::new(RichText::new(&last.statistics.adapter).weak()).truncate());
    });
}

fn timeline(ui: &mut Ui, viewer: &mut Viewer) {
    let (duration, mut seconds) = (viewer.shot.duration().unwrap_or_default(), viewer.shot.seconds.unwrap_or_default());
    let button = egui::Button::new(if viewer.is_playing { "Pause" } else { "Play" }).min_size(vec2(52.0, 0.0));
    if ui.add(button).on_hover_text("Space").clicked() {
        viewer.toggle_playing();
    }
    ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
        let what = if viewer.shot.viewpoint == Viewpoint::Path { "the camera's path" } else { "the animation" };
        ui.label(RichText::new(format!("{seconds:6.2} / {duration:.2} s")).monospace()).on_hover_text(what);
        ui.spacing_mut().slider_width = ui.available_width().max(1.0);
        let slider = egui::Slider::new(&mut seconds, 0.0..=duration).show_value(false);
        if ui.add(slider.clamping(egui::SliderClamping::Edits)).changed() {
            viewer.is_playing = false;
            viewer.seek(seconds);
        }
    });
}

/// Without the marks that set off code in documentation and messages.
fn plain(text: &str) -> String {
    text.replace('`', "")
}

fn heading(ui: &mut Ui, text: &str) {
    ui.add_space(8.0);
    ui.label(RichText::new(text).strong());
}

/// Two columns, of names and of what they name.
fn table(ui: &mut Ui, id: &str, rows: impl FnOnce(&mut Ui)) {
    egui::Grid::new(id).num_columns(2).min_col_width(84.0).show(ui, rows);
}

/// A list that drops down. It gives the index of what the user has just chosen.
fn choose<'a>(
    ui: &mut Ui,
    id: &str,
    chosen: &str,
    choices: impl IntoIterator<Item = (impl AsRef<str>, &'a str)>,
) -> Option<usize> {
    let mut picked = None;
    let list = egui::ComboBox::from_id_salt(id).selected_text(chosen).width(ui.available_width()).height(480.0);
    list.truncate().show_ui(ui, |ui| {
        for (index, (name, help)) in choices.into_iter().enumerate() {
            let entry = ui.selectable_label(name.as_ref() == chosen, name.as_ref());
            if if help.is_empty() { entry } else { entry.on_hover_text(plain(help)) }.clicked() {
                picked = Some(index);
            }
        }
    });
    picked
}

/// A line of text. It says whether the user has just pressed Enter in it.
fn text_field(ui: &mut Ui, text: &mut String, hint: &str, focuses: bool) -> bool {
    let field = ui.add(egui::TextEdit::singleline(text).hint_text(hint).desired_width(f32::INFINITY));
    if focuses {
        field.request_focus();
    }
    field.lost_focus() && ui.input(|input| input.key_pressed(egui::Key::Enter))
}
