//! The tab for what is looked at, and from where.

use egui::Ui;
use indicatif::{HumanBytes, HumanCount};

use super::{choose, heading, settings, table, text_field};
use crate::view::shot::Document;
use crate::view::viewer::Viewer;
use crate::viewpoint::Viewpoint;

const DEMOS: [&str; 2] = ["demo:courtyard", "demo:lights"];

pub fn show(ui: &mut Ui, viewer: &mut Viewer, path_to_open: &mut String, focuses: bool) {
    if text_field(ui, path_to_open, "Drop a file on the window, or type its path", focuses) && !path_to_open.is_empty()
    {
        viewer.open(std::mem::take(path_to_open).into());
    }
    ui.horizontal(|ui| {
        DEMOS.into_iter().filter(|demo| ui.small_button(*demo).clicked()).for_each(|demo| viewer.open(demo.into()));
    });
    let Some(document) = viewer.shot.document.clone() else { return };

    heading(ui, "View");
    table(ui, "view", |ui| {
        camera(ui, viewer, &document);
        settings::rows(ui, viewer, &[("show", "Show"), ("exposure", "Exposure")]);
    });
    ui.checkbox(&mut viewer.shot.compares, "Reference beside real time").on_hover_text("B");
    ui.horizontal_wrapped(|ui| {
        let buttons: [(_, _, fn(&mut Viewer)); _] = [
            ("Frame all", "F", Viewer::frame_all),
            ("Screenshot", "P: saves the picture in the current folder", Viewer::take_screenshot),
            ("Command", "C: prints the command that renders this view", Viewer::print_command),
        ];
        for (name, help, action) in buttons {
            if ui.button(name).on_hover_text(help).clicked() {
                action(viewer);
            }
        }
    });

    heading(ui, "Scene");
    table(ui, "scene", |ui| {
        let (animations, variants) = (document.scene.animations(), document.scene.variants());
        let names = animations.iter().map(|animation| animation.name.as_str());
        if let Some(animation) = choose_or_none(ui, "Animation", "Rest pose", names, viewer.shot.animation) {
            viewer.choose_animation(animation);
        }
        let chosen = viewer.shot.variant.as_ref();
        let chosen = chosen.and_then(|name| variants.iter().position(|known| known == name).or(name.parse().ok()));
        if let Some(variant) = choose_or_none(ui, "Variant", "Default", variants.iter().map(String::as_str), chosen) {
            viewer.shot.variant = variant.map(|index| variants[index].clone());
        }
        environment(ui, viewer);
        settings::rows(ui, viewer, &[("environment.rotation", "  rotation"), ("environment.intensity", "  intensity")]);
    });
    if let Some(sample) = viewer.pacing.samples.back() {
        let statistics = &sample.statistics;
        let (triangles, lights) = (HumanCount(statistics.triangles), HumanCount(statistics.lights.count as u64));
        ui.add_space(8.0);
        ui.weak(format!("Triangles: {triangles}   Lights: {lights}"));
        ui.weak(format!("Textures: {}", HumanBytes(statistics.textures.virtual_bytes)));
    }
    ui.add_space(8.0);
    ui.weak("Drag to orbit, scroll to come nearer, and fly with W A S D. F1 lists the keys.");
}

/// A file's things may have no names, or the same one.
fn numbered(index: usize, name: &str) -> String {
    format!("{}  {name}", index + 1)
}

fn camera(ui: &mut Ui, viewer: &mut Viewer, document: &Document) {
    let cameras = document.scene.cameras.iter().enumerate();
    let mut choices: Vec<_> =
        cameras.map(|(index, camera)| (numbered(index, &camera.name), Viewpoint::Scene(index))).collect();
    choices.extend(document.scene.camera_path.iter().map(|_| ("Tour".into(), Viewpoint::Path)));
    if !choices.is_empty() {
        let chosen = choices.iter().find(|(_, viewpoint)| *viewpoint == viewer.shot.viewpoint);
        ui.label("Camera");
        let names = choices.iter().map(|(name, _)| (name, ""));
        if let Some(index) = choose(ui, "camera", chosen.map_or("Free", |(name, _)| name), names) {
            viewer.choose_viewpoint(choices[index].1.clone());
        }
        ui.end_row();
    }
    let Some(gaze) = viewer.gaze() else { return };
    let mut degrees = gaze.fov.to_degrees();
    ui.label("Field of view");
    let slider = egui::Slider::new(&mut degrees, 5.0..=140.0).clamping(egui::SliderClamping::Edits);
    if ui.add(slider.suffix("°").max_decimals(0)).changed() {
        viewer.shot.fov = Some(degrees.to_radians());
        viewer.pacing.stir();
    }
    ui.end_row();
}

fn environment(ui: &mut Ui, viewer: &mut Viewer) {
    const CHOICES: [(&str, &str); 3] =
        [("The scene's", ""), ("sky", "The built-in sky. Drop an .hdr or .exr file for another."), ("none", "")];
    let name = viewer.shot.backdrop.as_ref().and_then(|backdrop| backdrop.name.file_name());
    let name = name.map_or(CHOICES[0].0.into(), |name| name.to_string_lossy().into_owned());
    ui.label("Environment");
    match choose(ui, "environment", &name, CHOICES) {
        Some(0) => {
            viewer.backdrops.clear();
            viewer.shot.backdrop = None;
        }
        Some(index) => viewer.backdrops.open(CHOICES[index].0.into()),
        None => {}
    }
    ui.end_row();
}

/// A row that chooses one of `names` or none, if there are any. It gives what the user has just chosen.
fn choose_or_none<'a>(
    ui: &mut Ui,
    label: &str,
    none: &str,
    names: impl Iterator<Item = &'a str>,
    chosen: Option<usize>,
) -> Option<Option<usize>> {
    let names = names.enumerate().map(|(index, name)| numbered(index, name));
    let names: Vec<_> = [none.into()].into_iter().chain(names).collect();
    if names.len() == 1 {
        return None;
    }
    ui.label(label);
    let current = chosen.and_then(|index| names.get(index + 1)).unwrap_or(&names[0]);
    let picked = choose(ui, label, current, names.iter().map(|name| (name, "")));
    ui.end_row();
    picked.map(|index| index.checked_sub(1))
}
