//! The material pass: from triangle ids to the G-buffer. The folder's shaders also hold the material function and
//! the BRDF that every other pass shares.

use wgpu::TextureFormat as Format;

use crate::graph::Graph;
use crate::settings::GBuffer;
use crate::view::View;

/// The layout is drawn in `gbuffer.wgsl`.
const GBUFFER: [(&str, Format); 3] =
    [("depth", Format::R32Float), ("gbuffer_normal", Format::R32Uint), ("gbuffer_material", Format::Rg32Uint)];
const MOTION: Format = Format::Rgba16Float;
/// Single precision, since scenes are lit with anything from a thousandth of a lux to the sun's hundred thousand.
pub const RADIANCE: Format = Format::Rgba32Float;
const ALBEDO_TABLE_SIZE: [u32; 2] = [32, 32];

fn kept_textures(gbuffer: GBuffer) -> &'static [(&'static str, Format)] {
    &GBUFFER[..if gbuffer == GBuffer::Thin { 2 } else { 3 }]
}

pub fn gbuffer_bytes_per_pixel(gbuffer: GBuffer) -> u32 {
    kept_textures(gbuffer).iter().filter_map(|(_, format)| format.block_copy_size(None)).sum()
}

pub fn motion_bytes_per_pixel() -> u32 {
    MOTION.block_copy_size(None).unwrap_or(0)
}

/// Leaves the G-buffer and `motion`, and gives `radiance` with emitted light and the background in it.
pub fn resolve(graph: &mut Graph, view: &View, gbuffer: GBuffer) -> wgpu::TextureView {
    graph.pass("materials");
    graph.resources.texture("albedo_map", Format::Rgba16Float, ALBEDO_TABLE_SIZE);
    if graph.resources.is_new("albedo_map") {
        graph.compute("material/albedo_table", "integrate").pixels(ALBEDO_TABLE_SIZE);
    }
    graph.generate("generated/gbuffer", &format!("const THIN = {};", gbuffer == GBuffer::Thin));
    for texture @ (name, format) in GBUFFER {
        let size = if kept_textures(gbuffer).contains(&texture) { view.capacity } else { [1, 1] };
        graph.resources.texture(name, format, size);
    }
    graph.resources.texture("motion", MOTION, view.capacity);
    graph.compute("material/resolve", "resolve").pixels(view.size);
    graph.resources.texture("radiance", RADIANCE, view.capacity)
}
