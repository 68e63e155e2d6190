//! From radiance to a picture: exposure, tone mapping, and views of the frame's inner values.

use bytemuck::{Pod, Zeroable};

use crate::bloom;
use crate::graph::Graph;
use crate::material::RADIANCE;
use crate::settings::{Auto, Settings, Show};
use crate::view::View;

/// The values in it are sRGB-encoded already.
pub const PICTURE_FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8Unorm;
/// `BINS` in `exposure.wgsl`.
const HISTOGRAM_BINS: u64 = 128;
/// About how many pixels vote along the picture's shorter side.
const VOTERS_ACROSS: u32 = 128;

/// `Metering` in `exposure.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Metering {
    stride: u32,
    adaptation: f32,
}

/// Gives `exposure`. An automatic one moves by `adaptation`, from 0 to 1, towards what suits the shaded `color`.
pub fn expose(
    graph: &mut Graph,
    view: &View,
    settings: &Settings,
    color: &wgpu::TextureView,
    adaptation: f32,
) -> wgpu::Buffer {
    let exposure = graph.resources.buffer("exposure", 4);
    if let Auto::Value(factor) = settings.exposure {
        graph.gpu.upload(&exposure, 0, bytemuck::bytes_of(&factor));
        return exposure;
    }
    graph.pass("exposure");
    let histogram = graph.resources.buffer("histogram", 4 * HISTOGRAM_BINS);
    graph.clear(&histogram);
    let stride = (view.size[0].min(view.size[1]) / VOTERS_ACROSS).max(1);
    graph.uniform("metering", &Metering { stride, adaptation });
    graph.compute("display/exposure", "vote").bind("color", color).pixels(view.size.map(|side| side.div_ceil(stride)));
    graph.compute("display/exposure", "adapt").items(1);
    exposure
}

/// Gives the picture of `color`, with bloom.
pub fn tone_map(graph: &mut Graph, view: &View, settings: &Settings, color: &wgpu::TextureView) -> wgpu::TextureView {
    let glow = match settings.bloom > 0.0 {
        true => (&bloom::spread(graph, view, color)).into(),
        false => graph.resources.declared_or_black("glow_map"),
    };
    graph.pass("tone_map");
    let picture = graph.resources.texture("picture", PICTURE_FORMAT, view.output_size);
    graph
        .compute("display/tone_map", "tone_map")
        .constant("CURVE", settings.tonemap as u32)
        .uniform("bloom", &settings.bloom)
        .bind("glow_map", glow)
        .bind("color", color)
        .pixels(view.output_size);
    picture
}

/// Gives the values that `show` names, and the picture of them.
pub fn inspect(graph: &mut Graph, view: &View, show: Show) -> (wgpu::TextureView, wgpu::TextureView) {
    graph.pass("inspect");
    let values = graph.resources.texture("inspected", RADIANCE, view.output_size);
    let picture = graph.resources.texture("picture", PICTURE_FORMAT, view.output_size);
    graph.compute("display/inspect", "inspect").constant("SHOWN", show as u32).pixels(view.output_size);
    (values, picture)
}
