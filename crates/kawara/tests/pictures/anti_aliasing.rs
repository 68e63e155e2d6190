//! Anti-aliasing and upscaling against supersampled pictures.

use kawara::glam::{DAffine3, DVec3, Vec3, Vec4};
use kawara::scene::Material;
use kawara::{Camera, Gpu, Picture, Renderer, Scene};

use crate::compare::{assert_pixels_match, assert_tiles_match, color, mean};
use crate::stage::{exact, floor, from_above, gpu, looking, matte, quad, render, scene_of, sphere, unlit};

const SIDE: u32 = 64;
const SIZE: [u32; 2] = [SIDE; 2];
/// The side of a pixel under [`from_above`].
const PIXEL: f64 = 2.0 / SIDE as f64;

/// Light bars at seven angles on a dark floor.
fn slanted_bars() -> Scene {
    let bars = [4.0_f32, 29.0, 41.0, 73.0, 99.0, 131.0, 166.0].into_iter().enumerate().map(|(index, degrees)| {
        let (sine, cosine) = degrees.to_radians().sin_cos();
        let (along, across) = (Vec3::new(cosine, 0.0, -sine), Vec3::new(-sine, 0.0, -cosine));
        let center = Vec3::Y * 0.001 * (index + 1) as f32 + across * if index % 2 == 0 { 0.55 } else { -0.43 };
        (quad(center, along * 3.0, across * 0.07), unlit([0.9, 0.8, 0.6]))
    });
    scene_of(bars.chain([(floor([0.0; 3], 9.0), unlit([0.05, 0.1, 0.15]))]), [])
}

fn picture_of(pixel: impl Fn(u32, u32) -> Vec4) -> Picture<f32> {
    Picture { size: SIZE, pixels: (0..SIDE * SIDE).map(|index| pixel(index % SIDE, index / SIDE).to_array()).collect() }
}

/// The mean of 8x8 samples in each pixel.
fn supersampled(gpu: &Gpu, scene: &Scene, camera: &Camera, changes: &str) -> Picture<f32> {
    let fine = render(gpu, scene, camera, [8 * SIDE; 2], changes);
    picture_of(|x, y| (0..64).map(|at| Vec4::from(fine.pixel(8 * x + at % 8, 8 * y + at / 8))).sum::<Vec4>() / 64.0)
}

/// The peak signal-to-noise ratio in dB, for a peak of 1.
fn decibels(actual: &Picture<f32>, expected: &Picture<f32>) -> f32 {
    let pairs = actual.pixels.iter().zip(&expected.pixels);
    let squares: f32 = pairs.map(|(a, b)| Vec3::from_slice(a).distance_squared(Vec3::from_slice(b))).sum();
    -10.0 * (squares / (3 * actual.pixels.len()) as f32).log10()
}

fn panned(pixels: f64) -> Camera {
    Camera { position: from_above().position + DVec3::new(0.8, 0.0, 0.6) * pixels * PIXEL, ..from_above() }
}

/// The last of 32 live frames of a pan that ends at [`from_above`].
fn after_pan(renderer: &mut Renderer, pixels_a_frame: f64) -> Picture<f32> {
    for frames_left in (0..32).rev() {
        renderer.render(&panned(f64::from(frames_left) * pixels_a_frame), SIZE).unwrap();
    }
    renderer.radiance().unwrap()
}

#[test]
fn every_method_gains_on_slanted_edges() {
    let (gpu, scene, camera) = (gpu!(), slanted_bars(), from_above());
    let truth = supersampled(&gpu, &scene, &camera, "");
    let aliased = decibels(&render(&gpu, &scene, &camera, SIZE, ""), &truth);
    for (method, least) in [("aa=fxaa", 3.0), ("aa=smaa", 5.0), ("aa=taa still_frames=16", 12.0)] {
        let gain = decibels(&render(&gpu, &scene, &camera, SIZE, method), &truth) - aliased;
        println!("{method}: {gain:.1} dB over {aliased:.1}");
        assert!(gain >= least, "{method} gains {gain} dB");
    }
    let mut renderer = Renderer::new(&gpu, scene, exact("aa=taa")).unwrap();
    for speed in [0.1, 0.7, 3.3] {
        renderer.cut();
        let gain = decibels(&after_pan(&mut renderer, speed), &truth) - aliased;
        println!("aa=taa at {speed} pixels a frame: {gain:.1} dB");
        assert!(gain >= 4.0, "at {speed} pixels a frame TAA gains {gain} dB");
    }
}

#[test]
fn half_scale_beats_bilinear_enlargement() {
    let (gpu, scene, camera) = (gpu!(), slanted_bars(), from_above());
    let truth = supersampled(&gpu, &scene, &camera, "");
    // The small picture is itself anti-aliased, which makes it the harder one to beat.
    let small = render(&gpu, &scene, &camera, [SIDE / 2; 2], "aa=taa still_frames=16");
    let bilinear = picture_of(|x, y| {
        let taps = |at: u32| [(at / 2, 0.75), ((at / 2 + 2 * (at % 2)).clamp(1, SIDE / 2) - 1, 0.25)];
        let row = |y| taps(x).map(|(x, weight)| Vec4::from(small.pixel(x, y)) * weight).into_iter().sum::<Vec4>();
        taps(y).map(|(y, weight)| row(y) * weight).into_iter().sum()
    });
    let enlarged = decibels(&bilinear, &truth);
    let settled = decibels(&render(&gpu, &scene, &camera, SIZE, "aa=taa scale=0.5 still_frames=16"), &truth);
    let mut renderer = Renderer::new(&gpu, scene, exact("aa=taa scale=0.5")).unwrap();
    let moving = decibels(&after_pan(&mut renderer, 0.7), &truth);
    println!("bilinear {enlarged:.1} dB, settled {settled:.1}, moving {moving:.1}");
    assert!(settled >= enlarged + 3.0 && moving > enlarged, "{settled} and {moving} dB against {enlarged}");
}

/// Clamping or weighting by brightness would lose most of a bright wire's light.
#[test]
fn a_still_keeps_the_light_and_coverage_of_things_thinner_than_a_pixel() {
    let gpu = gpu!();
    let (along, across) = (Vec3::new(0.8, 0.0, -0.6), Vec3::new(-0.6, 0.0, -0.8));
    let wire = quad(Vec3::ZERO, along * 0.9, across * 0.1 * PIXEL as f32);
    let scene = scene_of([(wire, Material { emissive: Vec3::splat(5e4), ..matte([0.0; 3]) })], []);
    let coverage = 1.8 * 0.2 * PIXEL as f32 / 4.0;
    for scale in [1.0, 0.7, 0.5] {
        let changes = format!("aa=taa transparent=true still_frames=64 scale={scale}");
        let still = render(&gpu, &scene, &from_above(), SIZE, &changes);
        let light = mean(&still).x / (5e4 * coverage);
        assert!((light - 1.0).abs() < 0.03, "{light} of the light at scale {scale}");
        assert!(still.pixels.iter().all(|pixel| (pixel[0] / 5e4 - pixel[3]).abs() < 1e-4));
    }
}

#[test]
fn flat_areas_keep_their_values_under_every_method_and_scale() {
    let gpu = gpu!();
    let scene = scene_of([(floor([0.0; 3], 9.0), unlit([0.3, 0.6, 0.9]))], []);
    let mut renderer = Renderer::new(&gpu, scene.clone(), exact("")).unwrap();
    let flat = render(&gpu, &scene, &from_above(), [13, 7], "");
    for method in ["taa", "smaa", "fxaa", "external", "none"] {
        for scale in [1.0, 0.6] {
            renderer.set_settings(exact(&format!("aa={method} scale={scale} still_frames=4"))).unwrap();
            renderer.settle(&from_above(), [13, 7]).unwrap();
            assert_eq!(renderer.radiance().unwrap(), flat, "{method} at scale {scale}");
            renderer.render(&panned(0.3), [13, 7]).unwrap();
            assert_pixels_match(&renderer.radiance().unwrap(), &flat, 1e-5);
        }
    }
}

/// The bars' edges give clamping a wide range, in which a ghost could hide.
#[test]
fn a_moving_thing_leaves_no_ghost() {
    let gpu = gpu!();
    let mut scene = slanted_bars();
    let truth = supersampled(&gpu, &scene, &from_above(), "");
    let tile = scene_of([(floor([-0.6, 1.0, 0.0], 0.3), unlit([0.5, 0.0, 0.0]))], []);
    let mover = scene.instances.len();
    scene.meshes.extend(tile.meshes);
    scene.materials.extend(tile.materials);
    scene.instances.push(kawara::scene::Instance::new(mover, mover, DAffine3::IDENTITY));
    let mut renderer = Renderer::new(&gpu, scene, exact("aa=taa")).unwrap();
    for frame in 0..=24 {
        renderer.set_transform(mover, DAffine3::from_translation(DVec3::X * 1.6 * PIXEL * f64::from(frame))).unwrap();
        renderer.render(&from_above(), SIZE).unwrap();
    }
    // Any mix of the bars and the floor lies on one line through colours, and the tile far from it.
    let redness = |color: Vec3| color.x - 0.05 - (color.y - 0.1) * 0.85 / 0.7;
    let picture = renderer.radiance().unwrap();
    assert!(redness(color(&picture, 51, 32)) > 0.5, "the tile is at columns 41.6 to 60.8");
    for (x, y) in (0..40).flat_map(|x| (0..SIDE).map(move |y| (x, y))) {
        let ghost = redness(color(&picture, x, y)) - redness(color(&truth, x, y));
        assert!(ghost.abs() < 0.02, "a ghost of {ghost} at {x}, {y}");
    }
}

/// Three frames in four miss the wire, and clamping alone would wipe it out in each of those.
#[test]
fn a_wire_stays_steady_while_the_scene_changes_elsewhere() {
    let gpu = gpu!();
    let wire = quad(Vec3::new(0.0, 1.0, 0.5 * PIXEL as f32), Vec3::X, Vec3::NEG_Z * 0.125 * PIXEL as f32);
    let parts = [(floor([0.0, 1.0, 0.8], 0.1), 0.5), (wire, 1.0), (floor([0.0; 3], 9.0), 0.0)];
    let scene = scene_of(parts.map(|(mesh, grey)| (mesh, unlit([grey; 3]))), []);
    let mut renderer = Renderer::new(&gpu, scene, exact("aa=taa")).unwrap();
    for frame in 0..48 {
        renderer.set_transform(0, DAffine3::from_translation(DVec3::X * 0.01 * f64::from(frame))).unwrap();
        renderer.render(&from_above(), SIZE).unwrap();
        let picture = renderer.radiance().unwrap();
        let light: f32 = (30..35).map(|y| color(&picture, 32, y).x).sum();
        assert!(frame < 24 || (0.12..0.38).contains(&light), "the wire is {light} and not 0.25 in frame {frame}");
    }
}

#[test]
fn a_live_picture_converges_once_the_camera_rests() {
    let (gpu, scene) = (gpu!(), slanted_bars());
    let truth = supersampled(&gpu, &scene, &from_above(), "");
    let mut renderer = Renderer::new(&gpu, scene, exact("aa=taa")).unwrap();
    after_pan(&mut renderer, 1.3);
    after_pan(&mut renderer, 0.0);
    assert_tiles_match(&after_pan(&mut renderer, 0.0), &truth, 4, 0.05);
}

#[test]
fn dynamic_resolution_keeps_its_textures_and_history_and_leaves_stills_alone() {
    let gpu = gpu!();
    for rasterizer in ["auto", "hardware"] {
        assert_resolution_falls(&gpu, &format!("aa=taa still_frames=16 visibility.rasterizer={rasterizer}"));
    }
}

fn assert_resolution_falls(gpu: &kawara::Gpu, changes: &str) {
    let still = render(gpu, &slanted_bars(), &from_above(), SIZE, changes);
    // No adapter is this fast, so the scale falls as far as it can.
    let mut renderer = Renderer::new(gpu, slanted_bars(), exact(&format!("{changes} target_ms=0.000001"))).unwrap();
    let first = renderer.render(&from_above(), SIZE).unwrap().samples.clone();
    assert_eq!((first.size, first.is_cut), (SIZE, true));
    let mut last = first.clone();
    for _ in 0..24 {
        gpu.wait().unwrap();
        last = renderer.render(&from_above(), SIZE).unwrap().samples.clone();
        assert!(!last.is_cut && last.color == first.color && last.depth == first.depth);
    }
    assert_eq!(last.size, [SIDE / 2; 2]);
    assert!(decibels(&renderer.radiance().unwrap(), &still) > 26.0);
    renderer.settle(&from_above(), SIZE).unwrap();
    assert_eq!(renderer.radiance().unwrap(), still);
}

/// A host that trusts `jitter` must find each sample where a camera moved by that much has it.
#[test]
fn a_host_gets_jittered_frames_with_their_jitter() {
    let (gpu, scene) = (gpu!(), slanted_bars());
    let mut renderer = Renderer::new(&gpu, scene.clone(), exact("aa=external")).unwrap();
    renderer.render(&from_above(), SIZE).unwrap();
    let jitter = renderer.render(&from_above(), SIZE).unwrap().samples.jitter.as_dvec2();
    assert!(jitter.abs().min_element() > 0.1);
    let position = from_above().position + DVec3::new(jitter.x, 0.0, jitter.y) * PIXEL;
    let moved = render(&gpu, &scene, &Camera { position, ..from_above() }, SIZE, "");
    assert!(decibels(&renderer.radiance().unwrap(), &moved) > 33.0);
}

#[test]
fn a_jump_of_the_camera_leaves_no_outline_behind() {
    let (gpu, size) = (gpu!(), [48, 48]);
    let scene = scene_of([(sphere([0.0; 3], 1.0, 12), unlit([0.1, 0.3, 1.0]))], []);
    let mut renderer = Renderer::new(&gpu, scene, exact("aa=taa")).unwrap();
    for (distance, frames) in [(3.0, 12), (12.0, 40)] {
        (0..frames).for_each(|_| _ = renderer.render(&looking([0.0, 0.0, distance], [0.0; 3]), size).unwrap());
    }
    // The sphere now spans ten pixels in the middle.
    let picture = renderer.radiance().unwrap();
    let beside = (0..48).flat_map(|y| (0..16).map(move |x| (x, y)));
    let brightest = beside.map(|(x, y)| picture.pixel(x, y)[2]).fold(0.0, f32::max);
    assert!(brightest < 1e-3, "{brightest}");
}
