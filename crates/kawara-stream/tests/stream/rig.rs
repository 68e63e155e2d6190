//! A compute shader that samples wherever a test says, and textures to sample.

use bytemuck::{Pod, Zeroable};
use kawara_stream::{FrameHints, Gpu, Options, Source, Store, Streamer, TextureDescription, Usage, Wrap};
use std::sync::Arc;
use tempfile::TempDir;

pub const COLOR: Usage = Usage::Color { alpha_cutoff: None };
pub const EVERY_PIXEL: FrameHints = FrameHints { moving_fast: false, every_pixel: true };

/// Pixels are numbered along rows of this length.
pub const WIDTH: u32 = 64;

/// It lacks its last brace.
const SHADER: &str = "
struct Pixel { uv: vec2f, dx: vec2f, dy: vec2f, texture: u32, footprint: f32 }
@group(0) @binding(0) var<storage> pixels: array<Pixel>;
@group(0) @binding(1) var<storage, read_write> values: array<vec4f>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&pixels) {
        return;
    }
    let pixel = pixels[id.x];
    let request = stream_request(vec2u(id.x % 64u, id.x / 64u), 1.0);
    if pixel.footprint > 0.0 {
        values[id.x] = stream_sample_coarse(pixel.texture, pixel.uv, pixel.footprint, request);
    } else {
        values[id.x] = stream_sample(pixel.texture, pixel.uv, pixel.dx, pixel.dy, request);
    }
";

/// The default is a magnified sample of mip 0.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Pixel {
    pub uv: [f32; 2],
    pub dx: [f32; 2],
    pub dy: [f32; 2],
    pub texture: u32,
    /// If not 0, the pixel is a ray's hit.
    pub footprint: f32,
}

pub type Picture = Vec<[f32; 4]>;

pub struct Rig {
    pub gpu: Gpu,
    pub streamer: Streamer,
    pipeline: wgpu::ComputePipeline,
}

impl Rig {
    pub fn new(gpu: &Gpu, options: &Options, textures: &[TextureDescription]) -> Self {
        Self::with_epilogue(gpu, options, textures, "")
    }

    /// The shader runs the statements of `epilogue` after it has sampled its `pixel`.
    pub fn with_epilogue(gpu: &Gpu, options: &Options, textures: &[TextureDescription], epilogue: &str) -> Self {
        let streamer = Streamer::new(gpu, options, textures, &|_| {}).unwrap();
        let buffer = |binding, read_only| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: wgpu::BindingType::Buffer {
                ty: wgpu::BufferBindingType::Storage { read_only },
                has_dynamic_offset: false,
                min_binding_size: None,
            },
            count: None,
        };
        let entries = &[buffer(0, true), buffer(1, false)];
        let own = gpu.device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries });
        let bind_group_layouts = &[Some(&own), Some(streamer.bind_group_layout())];
        let layout = wgpu::PipelineLayoutDescriptor { bind_group_layouts, ..Default::default() };
        let source = wgpu::ShaderSource::Wgsl((streamer.shader_source(1) + SHADER + epilogue + "}").into());
        let pipeline = gpu.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: Some(&gpu.device.create_pipeline_layout(&layout)),
            module: &gpu.device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        gpu.check().unwrap();
        Self { gpu: gpu.clone(), streamer, pipeline }
    }

    pub fn frame(&mut self, pixels: &[Pixel], hints: FrameHints) -> Picture {
        let usage = wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC;
        let input = self.gpu.buffer_with("pixels", usage, bytemuck::cast_slice(pixels));
        let output = self.gpu.buffer_with("values", usage, &vec![0; 16 * pixels.len()]);
        let entries = [(0, &input), (1, &output)]
            .map(|(binding, buffer)| wgpu::BindGroupEntry { binding, resource: buffer.as_entire_binding() });
        let layout = &self.pipeline.get_bind_group_layout(0);
        let group =
            self.gpu.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries });

        let mut encoder = self.gpu.device.create_command_encoder(&Default::default());
        self.streamer.begin_frame(&mut encoder, hints).unwrap();
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.set_bind_group(1, self.streamer.bind_group(), &[]);
        pass.dispatch_workgroups((pixels.len() as u32).div_ceil(64), 1, 1);
        drop(pass);
        self.streamer.end_frame(&mut encoder);
        self.gpu.queue.submit([encoder.finish()]);
        bytemuck::pod_collect_to_vec(&self.gpu.read_buffer(&output).unwrap())
    }

    /// As an offline renderer does it: one frame finds the tiles, and the next shows them.
    pub fn settle(&mut self, pixels: &[Pixel]) -> Picture {
        self.streamer.unsettle();
        self.frame(pixels, EVERY_PIXEL);
        self.streamer.flush().unwrap();
        let picture = self.frame(pixels, EVERY_PIXEL);
        self.streamer.flush().unwrap();
        assert!(self.streamer.is_settled());
        picture
    }

    /// As a viewer does it, never waiting for a tile. `check` sees every frame.
    pub fn play_until_settled(&mut self, pixels: &[Pixel], mut check: impl FnMut(&Self, &Picture)) -> Picture {
        self.streamer.unsettle();
        for _ in 0..20_000 {
            let picture = self.frame(pixels, FrameHints::default());
            check(self, &picture);
            if self.streamer.is_settled() {
                return picture;
            }
        }
        panic!("never settled: {:?}", self.streamer.statistics());
    }
}

/// A cache folder of the test's own, and default options that use it.
pub fn scratch() -> (TempDir, Options) {
    let folder = TempDir::new().unwrap();
    let options = Options { cache_dir: Some(folder.path().join("cache")), ..Default::default() };
    (folder, options)
}

/// The stores that stream on this device.
pub fn streaming_stores(gpu: &Gpu) -> Vec<Store> {
    if gpu.reserved_tile_size(wgpu::TextureFormat::Bc7RgbaUnorm).is_none() {
        kawara_gpu::testing::skip("no reserved textures");
        return vec![Store::Atlas];
    }
    vec![Store::Atlas, Store::Reserved]
}

pub fn resident(gpu: &Gpu, options: &Options, textures: &[TextureDescription]) -> Rig {
    Rig::new(gpu, &Options { store: Store::Resident, ..options.clone() }, textures)
}

pub fn describe(name: &str, source: Source, usage: Usage) -> TextureDescription {
    TextureDescription { name: name.into(), source, usage, wrap: [Wrap::Repeat; 2], nearest: false }
}

pub fn generated(
    key: &str,
    size: [u32; 2],
    usage: Usage,
    texel: impl Fn(u32, u32) -> [u8; 4] + Send + Sync + 'static,
) -> TextureDescription {
    let fill = move |origin: [u32; 2], extent: [u32; 2], texels: &mut [[u8; 4]]| {
        assert!(origin[0] + extent[0] <= size[0] && origin[1] + extent[1] <= size[1]);
        for (index, value) in (0..).zip(texels) {
            *value = texel(origin[0] + index % extent[0], origin[1] + index / extent[0]);
        }
    };
    describe(key, Source::Generated { key: key.into(), size, fill: Arc::new(fill) }, usage)
}

pub fn hash(x: u32, y: u32) -> u32 {
    let mixed = (x.wrapping_mul(0x9e37_79b9) ^ y.wrapping_mul(0x85eb_ca6b)).wrapping_add(0x2545_f491);
    let mixed = (mixed ^ mixed >> 15).wrapping_mul(0x2c1b_3c6d);
    mixed ^ mixed >> 13
}

/// Detail at every scale, with edges that don't meet. No texel is dark, so black is a fault.
pub fn patchwork(x: u32, y: u32) -> [u8; 4] {
    let grain = (hash(x, y) & 31) as u8 + (hash(x / 5, y / 7) & 31) as u8;
    let [red, green, blue, _] = hash(x / 44, y / 36).to_le_bytes().map(|value| 80 + value % 100 + grain);
    [red, green, blue, 255]
}

/// `rows` of pixels over the given part of UV space, whose footprints are `step` wide.
pub fn grid(texture: u32, rows: u32, [from, to]: [f32; 2], step: f32) -> Vec<Pixel> {
    let along = |index: u32, count: u32| from + (to - from) * (index as f32 + 0.37) / count as f32;
    let uv = |index: u32| [along(index % WIDTH, WIDTH), along(index / WIDTH, rows)];
    (0..rows * WIDTH)
        .map(|index| Pixel { uv: uv(index), dx: [step, 0.0], dy: [0.0, step], texture, footprint: 0.0 })
        .collect()
}

/// The centre of every texel of a mip.
pub fn texel_centres(texture: u32, size: [u32; 2], mip: u32) -> Vec<Pixel> {
    let [width, height] = size.map(|side| (side >> mip).max(1));
    let footprint = (1 << mip) as f32 / (size[0] as f32 * size[1] as f32).sqrt();
    let uv = |index| [((index % width) as f32 + 0.5) / width as f32, ((index / width) as f32 + 0.5) / height as f32];
    (0..width * height).map(|index| Pixel { uv: uv(index), texture, footprint, ..Default::default() }).collect()
}

/// The greatest difference in any channel of any pixel.
pub fn worst(a: &Picture, b: &Picture) -> f32 {
    assert_eq!(a.len(), b.len());
    a.as_flattened().iter().zip(b.as_flattened()).map(|(a, b)| (a - b).abs()).max_by(f32::total_cmp).unwrap()
}

pub fn to_values(texel: [u8; 4]) -> [f32; 4] {
    texel.map(|value| f32::from(value) / 255.0)
}

/// Linear colours as sRGB.
pub fn encoded(picture: Picture) -> Picture {
    let encode = |value: f32| if value <= 0.003_130_8 { value * 12.92 } else { 1.055 * value.powf(1.0 / 2.4) - 0.055 };
    picture.into_iter().map(|[red, green, blue, alpha]| [encode(red), encode(green), encode(blue), alpha]).collect()
}

/// Of red, green and blue, in dB.
pub fn psnr(a: &Picture, b: &Picture) -> f64 {
    assert_eq!(a.len(), b.len());
    let squares = a.iter().zip(b).flat_map(|(a, b)| (0..3).map(|channel| f64::from(a[channel] - b[channel]).powi(2)));
    -10.0 * (squares.sum::<f64>() / (3 * a.len()) as f64).log10()
}
