//! The keyboard, and the page that explains it.

use egui::{Key, KeyboardShortcut, Modifiers, RichText, Ui};
use kawara::glam::DVec3;

use super::{Interface, Request, Tab, heading, table};
use crate::view::viewer::Viewer;
use crate::viewpoint::Viewpoint;

type Action = fn(&mut Interface, &mut Viewer);

const NONE: Modifiers = Modifiers::NONE;
const COMMAND: Modifiers = Modifiers::COMMAND;

/// Those with a modifier come first, since egui lets a plain key match any.
const SHORTCUTS: [(Modifiers, Key, &str, Action); 14] = [
    (COMMAND, Key::O, "Open a file", |interface, _| interface.turn_to(Tab::Scene)),
    (COMMAND, Key::F, "Find a setting", |interface, _| interface.turn_to(Tab::Settings)),
    (COMMAND, Key::S, "Save the settings", |interface, viewer| interface.settings.save(viewer)),
    (COMMAND, Key::Q, "Quit", |interface, _| interface.request = Some(Request::Quit)),
    (NONE, Key::F, "Frame the whole scene", |_, viewer| viewer.frame_all()),
    (NONE, Key::Space, "Play or pause", |_, viewer| viewer.toggle_playing()),
    (NONE, Key::P, "Save a screenshot", |_, viewer| viewer.take_screenshot()),
    (NONE, Key::C, "Print the render command", |_, viewer| viewer.print_command()),
    (NONE, Key::B, "Show the reference beside", |_, viewer| viewer.shot.compares ^= true),
    (NONE, Key::R, "Read the scene again", |_, viewer| viewer.reload()),
    (NONE, Key::G, "Show the graphs", |interface, _| interface.turn_to(Tab::Graphs)),
    (NONE, Key::H, "Hide or show the panel", |interface, _| interface.shows_panel ^= true),
    (NONE, Key::F1, "Show this page", |interface, _| interface.turn_to(Tab::Help)),
    (NONE, Key::F11, "Fill the screen", |interface, _| interface.request = Some(Request::ToggleFullscreen)),
];

const FLIGHT: [(Key, DVec3); 6] = [
    (Key::W, DVec3::NEG_Z),
    (Key::S, DVec3::Z),
    (Key::A, DVec3::NEG_X),
    (Key::D, DVec3::X),
    (Key::Q, DVec3::NEG_Y),
    (Key::E, DVec3::Y),
];
const SHIFT_SPEED: f64 = 4.0;

const CAMERAS: [Key; 9] =
    [Key::Num1, Key::Num2, Key::Num3, Key::Num4, Key::Num5, Key::Num6, Key::Num7, Key::Num8, Key::Num9];

const STEERING: [(&str, &str); 8] = [
    ("Drag", "Orbit"),
    ("Right drag", "Look around"),
    ("Shift drag", "Pan; so does the middle button"),
    ("Wheel", "Come nearer"),
    ("Double click", "Orbit that point"),
    ("W A S D", "Fly; faster with Shift"),
    ("Q E", "Sink and rise"),
    ("1 to 9", "The scene's cameras"),
];

impl Interface {
    pub(super) fn press_keys(&mut self, ui: &Ui, viewer: &mut Viewer) {
        let (is_typing, has_focus) = (ui.ctx().text_edit_focused(), ui.memory(|memory| memory.focused().is_some()));
        let is_pressed = |modifiers, key| ui.input_mut(|input| input.consume_key(modifiers, key));
        for (modifiers, key, _, action) in SHORTCUTS {
            // Space presses the widget that has the focus.
            let is_taken = modifiers == NONE && if key == Key::Space { has_focus } else { is_typing };
            if !is_taken && is_pressed(modifiers, key) {
                // Or Ctrl+S would fly backwards where Ctrl is let go first.
                ui.input_mut(|input| input.keys_down.remove(&key));
                action(self, viewer);
            }
        }
        let cameras = viewer.shot.document.as_ref().map_or(0, |document| document.scene.cameras.len());
        if let Some(index) = CAMERAS.into_iter().take(cameras).position(|key| !is_typing && is_pressed(NONE, key)) {
            viewer.choose_viewpoint(Viewpoint::Scene(index));
        }
    }

    fn turn_to(&mut self, tab: Tab) {
        (self.shows_panel, self.tab, self.focuses_field) = (true, tab, true);
    }
}

/// The direction and speed that the held keys fly in.
pub fn flight(ui: &Ui) -> DVec3 {
    let is_typing = ui.ctx().text_edit_focused();
    ui.input(|input| {
        let held = FLIGHT.into_iter().filter(|&(key, _)| input.key_down(key) && !is_typing && !input.modifiers.command);
        let direction = held.map(|(_, direction)| direction).sum::<DVec3>().normalize_or_zero();
        direction * if input.modifiers.shift { SHIFT_SPEED } else { 1.0 }
    })
}

pub fn help(ui: &mut Ui) {
    let row = |ui: &mut Ui, keys: &str, action: &str| {
        ui.label(RichText::new(keys).strong());
        ui.add(egui::Label::new(action).wrap());
        ui.end_row();
    };
    heading(ui, "The camera");
    table(ui, "steering", |ui| STEERING.into_iter().for_each(|(keys, action)| row(ui, keys, action)));
    heading(ui, "The rest");
    table(ui, "shortcuts", |ui| {
        for (modifiers, key, action, _) in SHORTCUTS {
            row(ui, &ui.ctx().format_shortcut(&KeyboardShortcut::new(modifiers, key)), action);
        }
    });
}
