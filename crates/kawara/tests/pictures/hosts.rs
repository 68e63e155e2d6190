//! Does the renderer work on a host's own device and target, or say what it lacks?

use kawara::glam::DAffine3;
use kawara::scene::Instance;
use kawara::wgpu::{self, Features, Limits, TextureFormat, TextureUsages};
use kawara::{Error, Gpu, Renderer, Scene};

use crate::compare::assert_pixels_match;
use crate::deform::{pose, puppet};
use crate::edits::{at, textured};
use crate::stage::*;

const SIZE: [u32; 2] = [64, 16];

/// Another device on the same adapter, whose errors are panics, as they are by default.
fn hosted(owner: &Gpu, change: impl FnOnce(&mut wgpu::DeviceDescriptor)) -> Gpu {
    let mut descriptor = Gpu::device_descriptor(&owner.adapter);
    change(&mut descriptor);
    let (device, queue) = pollster::block_on(owner.adapter.request_device(&descriptor)).unwrap();
    Gpu::from_host(owner.adapter.clone(), device, queue)
}

/// A textured floor under a row of balls, each a mesh of its own, and a puppet.
fn balls() -> Scene {
    let balls = (0..6).map(|index| (sphere([index as f32 - 3.5, 0.5, 0.0], 0.3, 80), matte([0.8, 0.3, 0.1])));
    let parts = [(floor([0.0; 3], 4.0), textured(0))].into_iter().chain(balls).chain([(puppet(), matte([0.5; 3]))]);
    let mut scene = scene_of(parts, [sun([0.2, -1.0, 1.0], 2.0), point_light([0.0, 2.0, 0.0], 3.0, None)]);
    scene.textures.push(texture(4, |_, _| [255, 255, 255, 255]));
    scene.instances[7] = Instance { pose: Some(pose(1.0)), ..Instance::new(7, 7, at(3.0, 0.5, -0.3)) };
    scene
}

#[test]
fn geometry_past_one_binding_is_drawn_deformed_and_traced() {
    const BINDING: u64 = 1 << 20;
    let owner = gpu!();
    let small = hosted(&owner, |device| device.required_limits.max_storage_buffer_binding_size = BINDING);
    let mut scene = balls();
    scene.materials[0] = matte([1.0; 3]);
    assert!(scene.meshes.iter().map(|mesh| 4 * mesh.indices.len() as u64).sum::<u64>() > BINDING * 3 / 2);
    let changes = "effects.shadows=true still_frames=1 lights.culling=none";
    let mut renderer = Renderer::new(&small, scene.clone(), exact(changes)).unwrap();
    renderer.settle(&from_above(), SIZE).unwrap();
    assert_pixels_match(&renderer.radiance().unwrap(), &render(&owner, &scene, &from_above(), SIZE, changes), 1e-4);

    assert!(matches!(renderer.add_mesh(sphere([0.0; 3], 1.0, 150)), Err(Error::TooLarge { .. })));
    let crowd = std::iter::repeat_with(|| renderer.add_instance(Instance::new(1, 0, DAffine3::IDENTITY)));
    assert!(matches!(crowd.take(1000).find_map(Result::err), Some(Error::TooManyTriangles { .. })));
}

#[test]
fn a_device_with_few_features_works_or_says_what_it_lacks() {
    let (owner, scene) = (gpu!(), balls());
    let plain = |features, limits| {
        let gpu = hosted(&owner, |device| (device.required_features, device.required_limits) = (features, limits));
        let mut settings = exact("effects.shadows=true effects.gi=true");
        settings.textures.budget_mib = Some(16);
        let mut renderer = Renderer::new(&gpu, scene.clone(), settings)?;
        renderer.settle(&from_above(), SIZE)?;
        renderer.radiance()
    };
    let needed = Features::TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES;
    let refusal = |features, limits| plain(features, limits).unwrap_err().to_string();
    assert!(refusal(Features::empty(), owner.adapter.limits()).contains("TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES"));
    let message = refusal(needed, Limits::default());
    assert!(message.contains("max_"), "{message}");
    let without = "effects.shadows=true effects.gi=true rays.backend=off visibility.rasterizer=hardware";
    let expected = render(&owner, &scene, &from_above(), SIZE, without);
    assert_pixels_match(&plain(needed, owner.adapter.limits()).unwrap(), &expected, 0.02);
}

#[test]
fn every_target_shows_the_same_colours() {
    let gpu = gpu!();
    let halves =
        [(floor([0.0, 0.0, -4.0], 4.0), unlit([0.5, 0.1, 0.02])), (floor([0.0, 0.0, 4.0], 4.0), unlit([0.2; 3]))];
    let mut renderer = Renderer::new(&gpu, scene_of(halves, []), exact("")).unwrap();
    let picture = renderer.capture(&from_above(), SIZE).unwrap();
    let target = |format: TextureFormat, usage| {
        let texture = gpu.device.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d { width: 64, height: 6, depth_or_array_layers: 1 },
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format,
            usage: usage | TextureUsages::COPY_SRC,
            view_formats: &[format.add_srgb_suffix()],
            texture_binding_view_dimension: None,
        });
        texture
            .create_view(&wgpu::TextureViewDescriptor { format: Some(format.add_srgb_suffix()), ..Default::default() })
    };
    for format in [TextureFormat::Rgba8Unorm, TextureFormat::Rgba8UnormSrgb] {
        let view = target(format, TextureUsages::RENDER_ATTACHMENT);
        renderer.present(&view).unwrap();
        let buffer = gpu.buffer_with("shown", wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::MAP_READ, &[0; 1536]);
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(256), ..Default::default() };
        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        let (source, size) = (view.texture().as_image_copy(), view.texture().size());
        encoder.copy_texture_to_buffer(source, wgpu::TexelCopyBufferInfo { buffer: &buffer, layout }, size);
        gpu.queue.submit([encoder.finish()]);
        for (index, byte) in gpu.read_buffer(&buffer).unwrap().into_iter().enumerate() {
            let expected = picture.pixel(0, if index < 768 { 0 } else { 15 })[index % 4];
            assert!(byte.abs_diff(expected) <= 1, "byte {index} of {format:?} is {byte} and not {expected}");
        }
    }
    assert!(renderer.present(&target(TextureFormat::Rgba8Unorm, TextureUsages::empty())).is_err());
    assert!(renderer.present(&target(TextureFormat::R32Uint, TextureUsages::RENDER_ATTACHMENT)).is_err());
    assert_eq!(gpu.check(), Ok(()));
}
