//! Graphs of the last frames.

use std::collections::VecDeque;

use egui::{Align2, Color32, FontId, Rect, RichText, Sense, Ui, vec2};
use indicatif::HumanBytes;

use super::{ACCENT, heading};
use crate::view::pacing::{HISTORY, Sample};

const HEIGHT: f32 = 84.0;
const FAINT: Color32 = Color32::from_gray(70);

/// One frame's bar, from the bottom up.
type Stack = Vec<(f64, Color32)>;

pub fn show(ui: &mut Ui, samples: &VecDeque<Sample>) {
    let Some(last) = samples.back() else { return };
    let textures = &last.statistics.textures;

    heading(
        ui,
        &format!("Tile memory: {} of {}", HumanBytes(textures.resident_bytes), HumanBytes(textures.budget_bytes)),
    );
    let memory = |sample: &Sample| {
        let textures = &sample.statistics.textures;
        let spare = textures.pool_bytes.saturating_sub(textures.resident_bytes);
        vec![(textures.resident_bytes as f64, ACCENT), (spare as f64, FAINT)]
    };
    graph(ui, samples, memory, textures.budget_bytes as f64, 0.5, |bytes| HumanBytes(bytes as u64).to_string());
    ui.weak(format!("Pool {}; the view needs {}", HumanBytes(textures.pool_bytes), HumanBytes(textures.needed_bytes)));

    heading(ui, &format!("Tiles a second: {:.0}", last.tiles_per_second));
    graph(ui, samples, |sample| vec![(sample.tiles_per_second, ACCENT)], 10.0, 0.5, |tiles| format!("{tiles:.0}"));

    heading(ui, &format!("Frame: {:.2} ms", last.milliseconds));
    let passes = |sample: &Sample| {
        let passes = &sample.statistics.passes;
        let rest = sample.milliseconds - passes.iter().map(|(_, milliseconds)| milliseconds).sum::<f64>();
        passes.iter().map(|&(name, milliseconds)| (milliseconds, color(name))).chain([(rest.max(0.0), FAINT)]).collect()
    };
    // A frame that compiled shaders would flatten all the others.
    let mut times: Vec<_> = samples.iter().map(|sample| sample.milliseconds).collect();
    times.sort_by(f64::total_cmp);
    let ceiling = 3.0 * times[(times.len() - 1) / 2];
    let capped = |sample: &Sample| {
        let stack: Stack = passes(sample);
        let scale = (ceiling / sample.milliseconds).min(1.0);
        stack.into_iter().map(|(milliseconds, color)| (milliseconds * scale, color)).collect()
    };
    graph(ui, samples, capped, 1.0, 1.0, |milliseconds| format!("{milliseconds:.1} ms"));
    egui::Grid::new("passes").spacing(vec2(8.0, 0.0)).min_row_height(15.0).min_col_width(0.0).show(ui, |ui| {
        let names = last.statistics.passes.iter().map(|&(name, _)| name).chain(["CPU and waiting"]);
        for (name, (milliseconds, color)) in names.zip::<Stack>(passes(last)) {
            let (swatch, _) = ui.allocate_exact_size(vec2(9.0, 9.0), Sense::hover());
            ui.painter().rect_filled(swatch, 2.0, color);
            ui.label(RichText::new(format!("{milliseconds:8.2}")).monospace());
            ui.label(name);
            ui.end_row();
        }
    });
}

/// Stacked bars, newest on the right. The top is at `least_top` unless a bar is higher.
fn graph(
    ui: &mut Ui,
    samples: &VecDeque<Sample>,
    stack: impl Fn(&Sample) -> Stack,
    least_top: f64,
    height_share: f32,
    label: impl Fn(f64) -> String,
) {
    let (rect, _) = ui.allocate_exact_size(vec2(ui.available_width(), HEIGHT * height_share), Sense::hover());
    let stacks: Vec<_> = samples.iter().rev().map(stack).collect();
    let totals = stacks.iter().map(|stack| stack.iter().map(|(value, _)| value).sum::<f64>());
    let top = totals.fold(least_top.max(1.0), f64::max);
    ui.painter().rect_filled(rect, 2.0, ui.visuals().extreme_bg_color);
    let (mut bars, width) = (egui::Mesh::default(), rect.width() / HISTORY as f32);
    for (age, stack) in stacks.into_iter().enumerate() {
        let (right, mut bottom) = (rect.right() - age as f32 * width, rect.bottom());
        for (value, color) in stack {
            let height = (value / top) as f32 * rect.height();
            bars.add_colored_rect(Rect::from_x_y_ranges(right - width..=right, bottom - height..=bottom), color);
            bottom -= height;
        }
    }
    ui.painter().add(bars);
    let corner = rect.left_top() + vec2(4.0, 2.0);
    ui.painter().text(corner, Align2::LEFT_TOP, label(top), FontId::proportional(11.0), Color32::WHITE);
}

/// A pass keeps its colour whichever others run.
fn color(pass: &str) -> Color32 {
    let hash = pass.bytes().fold(0u32, |hash, byte| hash.wrapping_add(byte.into()).wrapping_mul(0x9e37_79b1));
    let unit = |shift: u32| f32::from((hash >> shift) as u8) / 255.0;
    egui::ecolor::Hsva::new(unit(24), 0.6 + 0.35 * unit(16), 0.35 + 0.45 * unit(8), 1.0).into()
}
