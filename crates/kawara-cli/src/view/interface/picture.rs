//! The picture, the pointer over it, and what is said on top of it.

use std::time::Duration;

use egui::{
    Align2, Area, Color32, CursorIcon, FontId, Frame, Id, PointerButton, Rect, Response, Sense, Ui, pos2, vec2,
};
use kawara::glam::{DVec2, DVec3};

use super::{ACCENT, keys, picture_id};
use crate::view::navigation::Motion;
use crate::view::viewer::Viewer;

/// An error stays until it is dismissed.
const NOTICE_TIME: Duration = Duration::from_secs(6);
/// The logarithm of how much nearer a point of scrolling brings the camera.
const ZOOM_RATE: f32 = 0.003;
/// After a stall, one frame's flight is no longer than this many seconds.
const LONGEST_STEP: f32 = 0.1;
const WHOLE: Rect = Rect::from_min_max(pos2(0.0, 0.0), pos2(1.0, 1.0));

pub fn show(ui: &mut Ui, viewer: &mut Viewer, divider: &mut f32) {
    // On whole pixels, or the picture would be blurred.
    let rect = egui::emath::GuiRounding::round_to_pixels(ui.available_rect_before_wrap(), ui.pixels_per_point());
    let pixels = [rect.width(), rect.height()].map(|side| (side * ui.pixels_per_point()).round().max(1.0) as u32);
    if std::mem::replace(&mut viewer.pixels, pixels) != pixels {
        viewer.pacing.stir();
    }
    let response = ui.interact(rect, Id::unique("picture"), Sense::CLICK | Sense::DRAG);
    steer(ui, &response, viewer);

    ui.painter().rect_filled(rect, 0.0, Color32::from_gray(16));
    if let Some(shot) = viewer.shown() {
        ui.painter().image(picture_id(0), rect, WHOLE, Color32::WHITE);
        if shot.compares {
            compare(ui, rect, divider);
        }
    }
    if ui.input(|input| !input.raw.hovered_files.is_empty()) {
        ui.painter().rect_filled(rect, 0.0, Color32::from_black_alpha(160));
        let text = "Drop a scene, an environment or a settings file";
        ui.painter().text(rect.center(), Align2::CENTER_CENTER, text, FontId::proportional(20.0), Color32::WHITE);
    }
    progress(ui, rect, viewer);
    notice(ui, rect, viewer);
}

fn steer(ui: &Ui, response: &Response, viewer: &mut Viewer) {
    let rect = response.rect;
    let mut motion = Motion::default();
    let drag = response.drag_delta() / rect.height().max(1.0);
    let drag = DVec2::new(drag.x.into(), drag.y.into());
    if response.dragged_by(PointerButton::Middle) || ui.input(|input| input.modifiers.shift) {
        motion.pan = drag;
    } else if response.dragged_by(PointerButton::Secondary) {
        motion.look = drag;
    } else {
        motion.orbit = drag;
    }
    if response.hovered() {
        motion.zoom = ui.input(|input| input.smooth_scroll_delta().y * ZOOM_RATE + input.zoom_delta().ln()).into();
    }
    motion.flight = keys::flight(ui) * f64::from(ui.input(|input| input.stable_dt).min(LONGEST_STEP));
    if motion.flight != DVec3::ZERO {
        ui.ctx().request_repaint();
    }
    if motion != Motion::default() {
        viewer.steer(motion);
    }
    if let Some(pointer) = response.interact_pointer_pos().filter(|_| response.double_clicked()) {
        viewer.focus(((pointer - rect.min) / rect.size()).into());
    }
}

/// The reference, to the right of a line that can be dragged.
fn compare(ui: &Ui, rect: Rect, divider: &mut f32) {
    let x = egui::lerp(rect.x_range(), *divider);
    ui.painter().with_clip_rect(rect.with_min_x(x)).rect_filled(rect, 0.0, Color32::from_gray(16));
    ui.painter().with_clip_rect(rect.with_min_x(x)).image(picture_id(1), rect, WHOLE, Color32::WHITE);
    ui.painter().vline(x, rect.y_range(), (2.0, Color32::WHITE));
    for (text, anchor, offset) in [("Real time", Align2::RIGHT_TOP, -12.0), ("Reference", Align2::LEFT_TOP, 12.0)] {
        let words = ui.painter().layout_no_wrap(text.into(), FontId::proportional(14.0), Color32::WHITE);
        let place = anchor.anchor_size(pos2(x + offset, rect.top() + 12.0), words.size());
        ui.painter().rect_filled(place.expand(4.0), 3.0, Color32::from_black_alpha(160));
        ui.painter().galley(place.min, words, Color32::WHITE);
    }
    let grip = Rect::from_x_y_ranges(x - 6.0..=x + 6.0, rect.y_range());
    let grip = ui.interact(grip, Id::unique("divider"), Sense::DRAG).on_hover_cursor(CursorIcon::ResizeHorizontal);
    if let Some(pointer) = grip.interact_pointer_pos() {
        *divider = ((pointer.x - rect.left()) / rect.width()).clamp(0.02, 0.98);
    }
}

fn progress(ui: &Ui, rect: Rect, viewer: &Viewer) {
    let Some((task, share)) = viewer.work() else { return };
    let place = if viewer.shown().is_some() { rect.center_top() + vec2(0.0, 44.0) } else { rect.center() };
    Area::new(Id::unique("progress")).pivot(Align2::CENTER_CENTER).fixed_pos(place).interactable(false).show(
        ui.ctx(),
        |ui| {
            Frame::popup(ui.style()).inner_margin(10.0).show(ui, |ui| {
                ui.set_width(200.0);
                ui.vertical_centered(|ui| ui.label(format!("{task}…")));
                if let Some(share) = share {
                    ui.add(egui::ProgressBar::new(share).fill(ACCENT).desired_height(6.0));
                }
            });
        },
    );
}

fn notice(ui: &Ui, rect: Rect, viewer: &mut Viewer) {
    viewer.notice.take_if(|notice| !notice.is_error && notice.since.elapsed() >= NOTICE_TIME);
    let Some(notice) = &viewer.notice else { return };
    if !notice.is_error {
        ui.ctx().request_repaint_after(NOTICE_TIME.saturating_sub(notice.since.elapsed()));
    }
    // A new id for each, since an area remembers its width.
    let area = Area::new(Id::unique(("notice", notice.since))).pivot(Align2::CENTER_BOTTOM);
    let is_dismissed = area.fixed_pos(rect.center_bottom() - vec2(0.0, 16.0)).show(ui.ctx(), |ui| {
        let mut frame = Frame::popup(ui.style()).inner_margin(10.0);
        if notice.is_error {
            frame.stroke.color = ui.visuals().error_fg_color;
        }
        let shown = frame.show(ui, |ui| {
            ui.set_max_width((rect.width() - 60.0).clamp(80.0, 640.0));
            ui.add(egui::Label::new(egui::RichText::new(&notice.text).strong()).wrap());
            notice.is_error && ui.button("Dismiss").clicked()
        });
        shown.inner
    });
    if is_dismissed.inner || ui.input(|input| input.key_pressed(egui::Key::Escape)) {
        viewer.notice = None;
    }
}
