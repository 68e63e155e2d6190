//! Does every choice of the memory policy give the same picture, and move the bytes as it says?

use kawara::glam::Vec3;
use kawara::gpu::{GpuError, MemoryOverrides, UploadPath, testing};
use kawara::scene::{AlphaMode, Instance, Material, Mesh};
use kawara::{Error, Gpu, GpuOptions, Picture, Renderer, Scene};

use crate::compare::assert_pixels_match;
use crate::deform::{pose, puppet};
use crate::edits::{at, textured};
use crate::stage::*;

const SIZE: [u32; 2] = [48, 48];

fn gpu_with(memory: MemoryOverrides) -> Option<Gpu> {
    testing::gpu_with(GpuOptions { memory, ..Default::default() })
}

fn gpu_on(path: UploadPath) -> Option<Gpu> {
    gpu_with(MemoryOverrides { buffers: Some(path), ..Default::default() })
}

fn ball(x: f32, rings: u32) -> Mesh {
    sphere([x, 0.2, 0.5], 0.15, rings)
}

fn next_frame(renderer: &mut Renderer) -> Picture<f32> {
    renderer.render(&from_above(), SIZE).unwrap();
    renderer.radiance().unwrap()
}

/// Whether the device has memory under this label.
fn has_allocated(gpu: &Gpu, label: &str) -> bool {
    gpu.device.generate_allocator_report().unwrap().allocations.iter().any(|allocation| allocation.name == label)
}

#[test]
fn both_upload_paths_give_one_picture_and_only_staging_copies_the_scene() {
    let (Some(direct), Some(staged)) = (gpu_on(UploadPath::Direct), gpu_on(UploadPath::Staged)) else { return };
    // On one thread, the spare vertices of the floor end the first round of uploads.
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let mut heavy = Mesh { uvs: Default::default(), ..floor([0.0; 3], 1.0) };
    heavy.positions.resize(1_500_000, Vec3::ZERO);
    let meshes = [ball(-0.6, 6), heavy, puppet(), ball(0.0, 120), ball(0.6, 9)];
    let words = meshes.iter().map(|mesh| mesh.indices.len() + 3 * mesh.positions.len()).sum::<usize>() as u64;
    let mut scene = scene_of(meshes.map(|mesh| (mesh, matte([0.8, 0.3, 0.1]))), [sun([0.4, -1.0, 0.3], 2.0)]);
    scene.instances[2] = Instance { pose: Some(pose(1.0)), ..Instance::new(2, 2, at(0.0, 0.3, -0.5)) };
    scene.instances.extend((0..2000).map(|index| Instance::new(0, 0, at(9.0 + f64::from(index), 0.0, 0.0))));

    let [in_place, copied] = [&direct, &staged].map(|gpu| {
        let settings = exact("effects.shadows=true still_frames=1");
        let mut renderer = one_thread.install(|| Renderer::new(gpu, scene.clone(), settings)).unwrap();
        renderer.settle(&from_above(), SIZE).unwrap();
        (renderer.radiance().unwrap(), gpu.buffer_uploads())
    });
    assert_pixels_match(&in_place.0, &copied.0, 0.0);
    assert!(copied.1.direct_bytes == 0 && copied.1.staged_bytes > 4 * words, "{:?}", copied.1);
    // What is left is each frame's own constants, and far less than the list of instances.
    assert!(in_place.1.direct_bytes > 4 * words && in_place.1.staged_bytes < 4096, "{:?}", in_place.1);
}

#[test]
fn what_moves_in_every_frame_is_copied_only_when_staged() {
    const COUNT: usize = 400;
    let (Some(direct), Some(staged)) = (gpu_on(UploadPath::Direct), gpu_on(UploadPath::Staged)) else { return };
    let place = |index: usize, frame: usize| [0.005 * index as f64 - 1.0, 0.6, 0.2 * frame as f64 - 0.5];
    let lights = |frame| (0..COUNT).map(move |index| point_light(place(index, frame), 0.01, Some(1.0)));
    let mut scene = scene_of([floor([0.0; 3], 1.0), ball(0.0, 3)].map(|mesh| (mesh, matte([0.5; 3]))), lights(0));
    scene.instances.extend((0..4 * COUNT).map(|index| Instance::new(1, 1, at(9.0 + index as f64, 0.0, 0.0))));

    let [in_place, copied] = [&direct, &staged].map(|gpu| {
        let mut renderer = Renderer::new(gpu, scene.clone(), exact("effects.shadows=true")).unwrap();
        renderer.render(&from_above(), SIZE).unwrap();
        let before = gpu.buffer_uploads().staged_bytes;
        // No frame waits for the one before.
        for frame in 1..=4 {
            if frame % 2 == 0 {
                renderer.move_lights(&Vec::from_iter((0..COUNT).map(|index| place(index, frame).into()))).unwrap();
            } else {
                renderer.edit_lights(|list| *list = lights(frame).collect()).unwrap();
            }
            for index in (1..4 * COUNT).step_by(100) {
                renderer.set_transform(index, at(index as f64 / 2000.0, 0.0, -0.2 * frame as f64)).unwrap();
            }
            renderer.render(&from_above(), SIZE).unwrap();
        }
        (renderer.radiance().unwrap(), gpu.buffer_uploads().staged_bytes - before)
    });
    assert_pixels_match(&in_place.0, &copied.0, 0.0);
    assert!(copied.1 > 2 * (12 + 32) * COUNT as u64 && in_place.1 < 1024, "{} and {}", copied.1, in_place.1);
}

#[test]
fn meshes_arrive_in_holes_and_in_new_room_while_frames_are_in_flight() {
    for gpu in [UploadPath::Direct, UploadPath::Staged].into_iter().filter_map(gpu_on) {
        let parts = [ball(-0.8, 12), floor([0.0; 3], 1.0)].map(|mesh| (mesh, matte([0.5; 3])));
        let scene = scene_of(parts, [sun([0.4, -1.0, 0.3], 2.0)]);
        let mut renderer = Renderer::new(&gpu, scene.clone(), exact("")).unwrap();
        let mut expected = Scene { instances: scene.instances[1..].to_vec(), ..scene };
        renderer.render(&from_above(), SIZE).unwrap();
        renderer.remove_instance(0).unwrap();
        renderer.remove_mesh(0).unwrap();
        // The first has small arrays for the hole, and large ones that outgrow the buffer.
        for (x, rings) in [(-0.4, 16), (0.0, 3), (0.4, 40), (0.8, 5)] {
            renderer.render(&from_above(), SIZE).unwrap();
            let mesh = renderer.add_mesh(ball(x, rings)).unwrap();
            renderer.add_instance(Instance::new(mesh, 0, at(0.0, 0.0, 0.0))).unwrap();
            add(&mut expected, ball(x, rings), matte([0.5; 3]));
        }
        assert_pixels_match(&next_frame(&mut renderer), &render(&gpu, &expected, &from_above(), SIZE, ""), 1e-5);
    }
}

#[test]
fn a_tiler_draws_the_same_picture_in_one_pass_with_transient_depth() {
    let open = |is_tiler| gpu_with(MemoryOverrides { transient_attachments: Some(is_tiler), ..Default::default() });
    let (Some(tiler), Some(other)) = (open(true), open(false)) else { return };
    // A net with holes, which hides part of one ball and is hidden by another.
    let net = Material { alpha: AlphaMode::Mask { cutoff: 0.5 }, ..textured(0) };
    let solid = [floor([0.0; 3], 1.0), ball(-0.5, 8), sphere([0.4, 1.0, 0.0], 0.3, 8)];
    let parts =
        solid.map(|mesh| (mesh, matte([0.8, 0.1, 0.1]))).into_iter().chain([(floor([0.0, 0.6, 0.0], 0.8), net)]);
    let mut scene = scene_of(parts, [sun([0.4, -1.0, 0.3], 2.0)]);
    scene.textures.push(texture(16, |x, y| [255, 255, 255, if (x / 4 + y / 4) % 2 == 0 { 255 } else { 0 }]));

    let draw = |gpu: &Gpu, changes: &str| {
        let settings = exact(&format!("visibility.rasterizer=hardware {changes}"));
        let mut renderer = Renderer::new(gpu, scene.clone(), settings).unwrap();
        renderer.settle(&from_above(), SIZE).unwrap();
        (next_frame(&mut renderer), ["transient_depth", "drawn_depth"].map(|label| has_allocated(gpu, label)))
    };
    let (expected, depths) = draw(&other, "");
    assert_eq!(depths, [false, true]);
    let white = expected.pixels.iter().filter(|pixel| pixel[1] > 0.5 * pixel[0]).count();
    assert!((500..800).contains(&white), "the net covers {white} pixels");
    let (picture, depths) = draw(&tiler, "");
    assert_eq!(depths, [true, false]);
    assert_pixels_match(&picture, &expected, 0.0);
    let (picture, [_, is_stored]) = draw(&tiler, "visibility.occlusion_culling=true");
    assert!(is_stored);
    assert_pixels_match(&picture, &expected, 0.0);
}

#[test]
fn a_lost_device_is_an_error_of_every_call_and_no_panic() {
    for gpu in [UploadPath::Direct, UploadPath::Staged].into_iter().filter_map(gpu_on) {
        let mut scene = scene_of([(floor([0.0; 3], 1.0), textured(0))], [sun([0.0, -1.0, 0.0], 2.0)]);
        scene.textures.push(texture(256, |x, y| [x as u8, y as u8, 0, 255]));
        let mut renderer = Renderer::new(&gpu, scene.clone(), exact("")).unwrap();
        renderer.render(&from_above(), SIZE).unwrap();
        gpu.device.destroy();
        let outcomes = [
            renderer.radiance().map(drop),
            renderer.add_mesh(ball(0.0, 9)).map(drop),
            renderer.render(&from_above(), SIZE).map(drop),
            renderer.settle(&from_above(), SIZE).map(drop),
            Renderer::new(&gpu, scene, exact("")).map(drop),
        ];
        for (call, outcome) in outcomes.into_iter().enumerate() {
            assert!(matches!(outcome, Err(Error::Gpu(GpuError::DeviceLost(_)))), "call {call}: {outcome:?}");
        }
    }
}
