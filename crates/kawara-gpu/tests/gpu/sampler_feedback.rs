//! Does the hardware's feedback name the regions and mips that the samples fall in?

use kawara_gpu::{FeedbackKind, Gpu, GpuError, SamplerFeedback, testing};
use wgpu::BufferUsages as Usages;
use wgpu::TextureFormat::Bc7RgbaUnorm;

use crate::support::{compute_pipeline, descriptor, dispatch};

/// Eight regions across and down.
const SIDE: u32 = 2048;

/// A sample at the centre of a region of mip 0, between `mip` and the next.
fn sample(texture: u32, [x, y]: [u32; 2], mip: u32, repeat: u32) -> [u32; 8] {
    let step = (mip as f32 + 0.5).exp2() / SIDE as f32;
    let [u, v, step, zero] = [(x as f32 + 0.5) / 8.0, (y as f32 + 0.5) / 8.0, step, 0.0].map(f32::to_bits);
    [u, v, step, zero, zero, step, texture, repeat]
}

/// The regions of `mip` of a decoded map whose value isn't `empty`, with their values.
fn marked(gpu: &Gpu, decoded: &wgpu::Texture, mip: u32, empty: u32) -> Vec<([u32; 2], u32)> {
    let source = "
        @group(0) @binding(0) var map: texture_2d<u32>;
        @group(0) @binding(1) var<storage, read_write> values: array<u32>;
        @compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) size: vec3u) {
            values[id.y * size.x + id.x] = textureLoad(map, id.xy, 0).r;
        }";
    let side = 8 >> mip;
    let values = gpu.buffer_with("values", Usages::STORAGE | Usages::COPY_SRC, &vec![0; 4 * (side * side) as usize]);
    let view = decoded.create_view(&wgpu::TextureViewDescriptor { base_mip_level: mip, ..Default::default() });
    let resources = [wgpu::BindingResource::TextureView(&view), values.as_entire_binding()];
    dispatch(gpu, &compute_pipeline(gpu, source), resources, [side; 2]);
    let values: Vec<u32> = bytemuck::pod_collect_to_vec(&gpu.read_buffer(&values).unwrap());
    (0..)
        .zip(values)
        .filter(|&(_, value)| value != empty)
        .map(|(index, value)| ([index % side, index / side], value))
        .collect()
}

fn list(gpu: &Gpu, count: u32, samples: &[[u32; 8]]) -> wgpu::Buffer {
    gpu.buffer_with("samples", Usages::STORAGE, bytemuck::cast_slice(&[&[[count; 8]], samples].concat()))
}

/// Feedback for two textures, with samples written and the first map decoded. Other back ends must refuse.
fn written(kind: FeedbackKind) -> Option<(Gpu, SamplerFeedback)> {
    let gpu = testing::gpu()?;
    if gpu.description().backend != "dx12" {
        assert!(matches!(SamplerFeedback::new(&gpu, &[], kind, 1), Err(GpuError::Unsupported(_))));
        return None;
    }
    if !gpu.description().native.sampler_feedback {
        testing::skip("no sampler feedback");
        return None;
    }
    let textures = [(); 2].map(|()| gpu.reserved_texture(&descriptor(Bc7RgbaUnorm, [SIDE, SIDE, 1], 12)).unwrap());
    let mut feedback = SamplerFeedback::new(&gpu, &textures, kind, 1).unwrap();
    let samples = [
        sample(0, [5, 2], 0, 0),
        // U repeats into column 1.
        sample(0, [9, 0], 0, 1),
        sample(1, [6, 3], 1, 3),
        sample(2, [4, 4], 0, 0),
    ];
    // The count is past the buffer's end, as it is after an overflow.
    assert_eq!(feedback.update(&list(&gpu, 1000, &samples), 1), Ok(vec![0]));
    Some((gpu, feedback))
}

#[test]
fn min_mip_maps_keep_their_feedback_until_decoded() {
    let Some((gpu, mut feedback)) = written(FeedbackKind::MinMip) else { return };
    let maps = feedback.maps().to_vec();
    assert_eq!(maps[0].region_size, [256, 256]);
    assert_eq!(marked(&gpu, &maps[0].decoded, 0, 255).into_iter().filter(|&(_, mip)| mip == 0).count(), 2);
    assert!([([1, 0], 0), ([5, 2], 0)].iter().all(|mark| marked(&gpu, &maps[0].decoded, 0, 255).contains(mark)));

    assert_eq!(feedback.update(&list(&gpu, 0, &[sample(0, [0, 0], 0, 0)]), 5), Ok(vec![1, 0]));
    assert_eq!(marked(&gpu, &maps[0].decoded, 0, 255), []);
    let second = marked(&gpu, &maps[1].decoded, 0, 255);
    assert!(second.contains(&([6, 3], 1)), "{second:?}");
    assert!(second.iter().all(|&([x, y], mip)| mip > 0 && [x >> mip, y >> mip] == [6 >> mip, 3 >> mip]), "{second:?}");
}

#[test]
fn mip_region_used_maps_name_exactly_the_tiles_of_both_mips() {
    let Some((gpu, mut feedback)) = written(FeedbackKind::MipRegionUsed) else { return };
    assert_eq!(feedback.update(&list(&gpu, 0, &[]), 1), Ok(vec![1]));
    let used = |texture: usize, mip| -> Vec<_> {
        marked(&gpu, &feedback.maps()[texture].decoded, mip, 0).into_iter().map(|(region, _)| region).collect()
    };
    assert_eq!([0, 1, 2].map(|mip| used(0, mip)), [vec![[1, 0], [5, 2]], vec![[0, 0], [2, 1]], vec![]]);
    assert_eq!([0, 1, 2].map(|mip| used(1, mip)), [vec![], vec![[3, 1]], vec![[1, 0]]]);
}
