//! The glow round bright things: light above white is moved from its pixel to a pyramid of ever wider blurs.
//!
//! Jimenez 2014, "Next Generation Post Processing in Call of Duty: Advanced Warfare".

use crate::graph::Graph;
use crate::view::View;

/// Each has half the sides of the one before, and the first half the picture's.
const LEVELS: [&str; 11] = [
    "bloom_1", "bloom_2", "bloom_3", "bloom_4", "bloom_5", "bloom_6", "bloom_7", "bloom_8", "bloom_9", "bloom_10",
    "bloom_11",
];
/// The shorter sides of the levels that make up the glow. So it looks the same in a picture of any size.
const SIDES: std::ops::RangeInclusive<u32> = 8..=300;

/// Gives the blur of what `scattered` in `scatter.wgsl` takes from `color`. Needs `exposure`.
pub fn spread(graph: &mut Graph, view: &View, color: &wgpu::TextureView) -> wgpu::TextureView {
    graph.pass("bloom");
    let shorter = |[width, height]: [u32; 2]| width.min(height);
    let mut size = view.output_size;
    let mut levels: Vec<(wgpu::TextureView, [u32; 2])> = Vec::new();
    for name in LEVELS {
        size = size.map(|side| side.div_ceil(2));
        let level = graph.resources.texture(name, wgpu::TextureFormat::Rgba16Float, size);
        let step = match levels.pop_if(|(_, size)| shorter(*size) > *SIDES.end()).or_else(|| levels.last().cloned()) {
            Some((finer, _)) => graph.compute("bloom/pyramid", "reduce").bind("source_map", &finer),
            None => graph.compute("bloom/pyramid", "extract").bind("color", color),
        };
        step.bind("level_out", &level).pixels(size);
        levels.push((level, size));
        if shorter(size) / 2 < *SIDES.start() {
            break;
        }
    }
    for [(finer, size), (coarser, _)] in levels.array_windows().rev() {
        graph.compute("bloom/pyramid", "expand").bind("source_map", coarser).bind("level_out", finer).pixels(*size);
    }
    levels.swap_remove(0).0
}
