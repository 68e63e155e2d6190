//! A plain wgpu program, on its own device, that zooms into a picture too large for any GPU texture.
//!
//!     cargo run --release -p kawara-stream --example huge_image -- [IMAGE]
//!
//! With no image it makes one of 32,768 by 16,384 texels. The last frame is saved as `huge_image.png`.

use kawara_stream::{FrameHints, Gpu, Options, Source, Streamer, TextureDescription, Usage, Wrap};
use std::sync::Arc;

const SIDE: u32 = 512;
const ZOOM_FRAMES: u32 = 120;

const SHADER: &str = "
@group(1) @binding(0) var<uniform> pixel_size: f32;
@group(1) @binding(1) var<storage, read_write> picture: array<u32>;

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let step = pixel_size * vec2f(1.0, 2.0);
    let uv = vec2f(0.61, 0.43) + (vec2f(id.xy) - 255.5) * step;
    let color = stream_sample(0u, uv, vec2f(step.x, 0.0), vec2f(0.0, step.y), stream_request(id.xy, 1.0));
    picture[id.y * 512u + id.x] = pack4x8unorm(vec4f(pow(color.rgb, vec3f(1.0 / 2.2)), 1.0));
}";

/// Squares within squares, down to single texels.
fn squares() -> Source {
    let fill = |origin: [u32; 2], size: [u32; 2], texels: &mut [[u8; 4]]| {
        for (index, texel) in (0..).zip(texels) {
            let pattern = (origin[0] + index % size[0]) ^ (origin[1] + index / size[0]);
            *texel = [pattern as u8, (pattern >> 3) as u8, (pattern >> 7) as u8, 255];
        }
    };
    Source::Generated { key: "squares".into(), size: [32768, 16384], fill: Arc::new(fill) }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let instance = wgpu::Instance::default();
    let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
    let required_features = adapter.features() & wgpu::Features::TEXTURE_COMPRESSION_BC;
    let descriptor = wgpu::DeviceDescriptor { required_features, ..Default::default() };
    let (device, queue) = pollster::block_on(adapter.request_device(&descriptor))?;

    let gpu = Gpu::from_host(adapter, device.clone(), queue.clone());
    let image = TextureDescription {
        name: "the image".into(),
        source: std::env::args_os().nth(1).map_or_else(squares, |path| Source::File(path.into())),
        usage: Usage::Color { alpha_cutoff: None },
        wrap: [Wrap::Clamp; 2],
        nearest: false,
    };
    let mut streamer = Streamer::new(&gpu, &Options { budget_mib: Some(8), ..Default::default() }, &[image], &|_| {})?;

    let entry = |binding, ty| wgpu::BindGroupLayoutEntry {
        binding,
        visibility: wgpu::ShaderStages::COMPUTE,
        ty: wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None },
        count: None,
    };
    let entries =
        &[entry(0, wgpu::BufferBindingType::Uniform), entry(1, wgpu::BufferBindingType::Storage { read_only: false })];
    let layout = &device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries });
    let bind_group_layouts = &[Some(streamer.bind_group_layout()), Some(layout)];
    let source = wgpu::ShaderSource::Wgsl((streamer.shader_source(0) + SHADER).into());
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: Some(
            &device
                .create_pipeline_layout(&wgpu::PipelineLayoutDescriptor { bind_group_layouts, ..Default::default() }),
        ),
        module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    });
    let buffer = |size, usage| {
        device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false })
    };
    let pixel_size = buffer(4, wgpu::BufferUsages::UNIFORM | wgpu::BufferUsages::COPY_DST);
    let picture = buffer((4 * SIDE * SIDE).into(), wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC);
    let entries = &[(0, &pixel_size), (1, &picture)]
        .map(|(binding, buffer)| wgpu::BindGroupEntry { binding, resource: buffer.as_entire_binding() });
    let group = device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries });

    let mut frame = 0;
    while frame <= ZOOM_FRAMES || !streamer.is_settled() {
        if frame <= ZOOM_FRAMES {
            let size = 0.5f32.powf(9.0 + frame as f32 / 20.0);
            queue.write_buffer(&pixel_size, 0, &size.to_ne_bytes());
            streamer.unsettle();
        }
        let mut encoder = device.create_command_encoder(&Default::default());
        streamer.begin_frame(&mut encoder, FrameHints::default())?;
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, streamer.bind_group(), &[]);
        pass.set_bind_group(1, &group, &[]);
        pass.dispatch_workgroups(SIDE / 8, SIDE / 8, 1);
        drop(pass);
        streamer.end_frame(&mut encoder);
        queue.submit([encoder.finish()]);
        // A window's swap chain would set the pace.
        gpu.wait()?;
        frame += 1;
    }

    image::save_buffer("huge_image.png", &gpu.read_buffer(&picture)?, SIDE, SIDE, image::ColorType::Rgba8)?;
    println!("{frame} frames\n{:#?}", streamer.statistics());
    Ok(())
}
