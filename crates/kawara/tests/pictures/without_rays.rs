//! Shadow maps and screen-space occlusion, against formulas and against the ray-traced picture.

use std::f32::consts::PI;

use kawara::glam::{DAffine3, DVec3, Vec3};
use kawara::scene::{AlphaMode, Environment, Light, LightKind, Material};
use kawara::{Camera, Picture, Renderer, Scene};

use crate::compare::{assert_pixels_match, assert_tiles_match, color, mean};
use crate::shadows::{canopy, chequer, is_hole, under_canopy, under_the_occluders};
use crate::stage::*;

const MAPS: &str = "effects.shadows=true rays.backend=off";
const RAYS: &str = "effects.shadows=true still_frames=16";
const WHITE: [f32; 3] = [1.0; 3];

/// Asserts that each pixel lies within what the expected one and its neighbours span, since a map's edges are soft.
#[track_caller]
fn assert_matches_but_for_edges(actual: &Picture<f32>, expected: &Picture<f32>, tolerance: f32) {
    let [width, height] = actual.size;
    let slack = tolerance * mean(expected).max_element();
    for (x, y) in (1..height - 1).flat_map(|y| (1..width - 1).map(move |x| (x, y))) {
        let around = (0..9).map(|index| color(expected, x + index % 3 - 1, y + index / 3 - 1));
        let (low, high) = around.fold((Vec3::MAX, Vec3::MIN), |(low, high), near| (low.min(near), high.max(near)));
        let found = color(actual, x, y);
        let is_within = found.cmpge(low - slack).all() && found.cmple(high + slack).all();
        assert!(is_within, "pixel {x},{y} is {found}, not from {low} to {high}");
    }
}

#[test]
fn point_lights_cast_the_shadows_of_back_faces_through_every_face_of_their_cubes() {
    let gpu = gpu!();
    let colored = |position, intensity| Light { intensity, ..point_light(position, 1.0, None) };
    let lights = [colored([0.21, 2.0, -0.13], Vec3::X), colored([-2.0, 3.0, 0.4], Vec3::new(0.0, 4.0, 2.0))];
    let expected = floor_picture(&under_the_occluders(), [32, 32], |point| under_canopy(&lights, point));
    for gbuffer in ["full", "thin"] {
        let changes = format!("{MAPS} shadow_maps.size=1024 gbuffer={gbuffer}");
        let picture = render(&gpu, &canopy(lights), &under_the_occluders(), [32, 32], &changes);
        assert_matches_but_for_edges(&picture, &expected, 0.04);
    }
    // Balls all round a light, inside a larger one.
    let axes = Vec3::AXES.into_iter().flat_map(|axis| [axis, -axis]).chain([Vec3::splat(-0.6)]);
    let balls = axes.map(|axis| (sphere(axis.into(), 0.3, 8), matte(WHITE)));
    let shell = (sphere([0.0; 3], 3.0, 8), Material { double_sided: true, ..matte(WHITE) });
    let scene = scene_of(balls.chain([shell]), [point_light([0.0; 3], 9.0, None)]);
    for eye in [[1.5; 3], [-1.5; 3]] {
        let camera = Camera::look_at(eye.into(), DVec3::ZERO, 1.9);
        let [mapped, traced] = [MAPS, RAYS].map(|changes| render(&gpu, &scene, &camera, [48, 48], changes));
        assert_tiles_match(&mapped, &traced, 8, 0.15);
    }
}

#[test]
fn narrow_and_wide_spot_lights_cast_what_rays_do() {
    let gpu = gpu!();
    for (direction, outer_angle) in [(Vec3::new(0.1, -1.0, 0.0), 0.5), (Vec3::new(1.0, -0.6, 0.2), 1.5)] {
        let (position, direction) = (DVec3::new(0.2, 2.0, 0.1), direction.normalize());
        let kind = LightKind::Spot { position, range: Some(9.0), direction, inner_angle: 0.3, outer_angle };
        let scene = canopy([Light { kind, intensity: Vec3::ONE }]);
        let [mapped, traced] =
            [MAPS, RAYS].map(|changes| render(&gpu, &scene, &under_the_occluders(), [32, 32], changes));
        assert_matches_but_for_edges(&mapped, &traced, 0.02);
    }
}

#[test]
fn a_lamp_far_from_the_scene_casts_a_sharp_shadow() {
    let (gpu, lights) = (gpu!(), [point_light([30.0, 200.0, -20.0], 1e5, None)]);
    let expected = floor_picture(&under_the_occluders(), [32, 32], |point| under_canopy(&lights, point));
    let picture = render(&gpu, &canopy(lights), &under_the_occluders(), [32, 32], MAPS);
    assert_matches_but_for_edges(&picture, &expected, 0.15);
}

#[test]
fn a_masked_chequer_casts_a_chequered_shadow_on_opaque_and_transparent_floors() {
    let gpu = gpu!();
    let veil = Material { alpha: AlphaMode::Blend, base_color: Vec3::ONE.extend(0.5), ..matte(WHITE) };
    for (material, coverage) in [(matte(WHITE), 1.0), (veil, 0.5)] {
        let mut scene = chequer(matte(WHITE));
        add(&mut scene, floor([0.0; 3], 2.0), material);
        scene.lights.push(sun([0.0, -1.0, 0.0], PI));
        let expected =
            floor_picture(&under_the_occluders(), [32, 32], |point| Vec3::splat(coverage * f32::from(is_hole(point))));
        assert_matches_but_for_edges(&render(&gpu, &scene, &under_the_occluders(), [32, 32], MAPS), &expected, 0.02);
    }
}

/// A coarse ball that rests on a floor.
fn still_life(scale: f64, floor_half_side: f32, light: Light) -> Scene {
    let shapes = [floor([0.0; 3], floor_half_side), sphere([0.0, 0.5, 0.0], 0.5, 8)];
    let mut scene = scene_of(shapes.map(|shape| (shape, matte(WHITE))), [light]);
    scene.instances.iter_mut().for_each(|instance| instance.transform = DAffine3::from_scale(DVec3::splat(scale)));
    scene
}

#[test]
fn there_is_no_acne_and_no_gap_from_a_millimetre_to_ten_kilometres() {
    let gpu = gpu!();
    // The last is a ball at one's feet on a plain of ten kilometres.
    for (scale, floor_half_side) in [(2e-4, 2.5), (1.0, 2.5), (2e3, 2.5), (1.0, 5e3)] {
        let lamp = point_light([3.0 * scale, 1.5 * scale, 0.5 * scale], (9.0 * scale * scale) as f32, None);
        for light in [sun([-1.0, -0.25, -0.2], PI), lamp] {
            let scene = still_life(scale, floor_half_side, light);
            let camera = looking([0.0, 1.5 * scale, 2.5 * scale], [-0.3 * scale, 0.2 * scale, 0.0]);
            let [mapped, traced] = [&format!("{MAPS} shadow_maps.size=1536"), "effects.shadows=true still_frames=2"]
                .map(|changes| render(&gpu, &scene, &camera, [40, 40], changes));
            assert_matches_but_for_edges(&mapped, &traced, 0.15);
        }
    }
}

#[test]
fn the_suns_shadow_holds_still_while_the_camera_moves() {
    let gpu = gpu!();
    let scene = still_life(1.0, 14.0, sun([-1.0, -1.0, -0.3], PI));
    let mut renderer = Renderer::new(&gpu, scene, exact(&format!("{MAPS} shadow_maps.size=96"))).unwrap();
    // A step of whole pixels, but not of whole texels, shows the same points of the floor.
    let after = |pixels: u32| {
        let position = DVec3::new(-f64::from(pixels) / 24.0, 5.0, 0.0);
        renderer.render(&Camera { position, ..from_above() }, [48, 48]).unwrap();
        let picture = renderer.radiance().unwrap();
        let kept = (0..32 * 48).map(|index| picture.pixel(index % 32 + pixels, index / 32));
        Picture { size: [32, 48], pixels: kept.collect() }
    };
    let [first, second, third] = [0, 1, 3].map(after);
    assert!(first.pixels.iter().any(|pixel| pixel[0] < 0.01));
    assert_pixels_match(&second, &first, 0.01);
    assert_pixels_match(&third, &first, 0.01);
}

#[test]
fn kept_maps_follow_lights_and_surfaces_that_move() {
    let gpu = gpu!();
    let scene = canopy([point_light([0.2, 2.0, 0.0], 5.0, None), sun([0.3, -1.0, 0.0], 1.0)]);
    let mut renderer = Renderer::new(&gpu, scene, exact(MAPS)).unwrap();
    renderer.render(&under_the_occluders(), [32, 32]).unwrap();
    let edits: [fn(&mut Renderer); 4] = [
        |_| (),
        |renderer| renderer.set_light(0, point_light([-0.4, 2.0, 0.3], 5.0, None)).unwrap(),
        |renderer| renderer.set_light(1, sun([0.0, -1.0, 0.4], 1.0)).unwrap(),
        |renderer| renderer.set_transform(1, DAffine3::from_translation(DVec3::X * 0.3)).unwrap(),
    ];
    for edit in edits {
        edit(&mut renderer);
        renderer.render(&under_the_occluders(), [32, 32]).unwrap();
        let afresh = render(&gpu, renderer.scene(), &under_the_occluders(), [32, 32], MAPS);
        assert_pixels_match(&renderer.radiance().unwrap(), &afresh, 0.01);
    }
}

#[test]
fn maps_go_to_the_light_that_matters_most_and_change_hands_gradually() {
    let gpu = gpu!();
    let lamp = |intensity| Light { intensity, ..point_light([0.0, 2.0, 0.0], 1.0, None) };
    let scene = canopy([lamp(Vec3::X), lamp(Vec3::Y)]);
    let mut renderer = Renderer::new(&gpu, scene, exact(&format!("{MAPS} shadow_maps.lights=1"))).unwrap();
    // The shares of the red and the green light that reach the middle of the shadow.
    let mut arriving = |red: f32| {
        renderer.set_light(0, lamp(Vec3::X * red)).unwrap();
        renderer.render(&under_the_occluders(), [9, 9]).unwrap();
        (color(&renderer.radiance().unwrap(), 4, 4) * 4.0 * PI / Vec3::new(red, 1.0, 1.0)).truncate()
    };
    // At 5 the red light is brighter than the green, but not by enough to take its place.
    for red in [1.0, 5.0, 1.0, 5.0] {
        assert!(arriving(red).abs_diff_eq([1.0, 0.0].into(), 0.01));
    }
    let frames: Vec<_> = (0..18).map(|_| arriving(50.0)).collect();
    assert!(frames.windows(2).all(|pair| pair[0].abs_diff_eq(pair[1], 0.13)), "{frames:?}");
    assert!(frames[17].abs_diff_eq([0.0, 1.0].into(), 0.01), "{frames:?}");
}

#[test]
fn occlusion_in_a_corner_is_what_rays_find_and_a_flat_floor_has_none() {
    let gpu = gpu!();
    let sky = Some(Environment::uniform(Vec3::ONE));
    let mut scene = Scene { environment: sky, ..scene_of([(floor([0.0; 3], 8.0), matte(WHITE))], []) };
    let camera = looking([0.0, 2.0, 3.0], [0.0, 0.1, 0.0]);
    let occlusion = "effects.ao=true effects.ao_distance=0.6";
    let on_screen = |scene: &Scene| render(&gpu, scene, &camera, [64, 64], &format!("{occlusion} rays.backend=off"));
    assert_pixels_match(&on_screen(&scene), &render(&gpu, &scene, &camera, [64, 64], ""), 0.005);

    add(&mut scene, quad(Vec3::Y * 4.0, Vec3::X * 8.0, Vec3::Y * 4.0), matte(WHITE));
    let picture = on_screen(&scene);
    // At its foot, a wall hides half of the sky.
    let darkest = (0..64).map(|y| color(&picture, 32, y).x).fold(1.0, f32::min);
    assert!((0.45..0.65).contains(&darkest), "the corner has {darkest}");
    assert_tiles_match(
        &picture,
        &render(&gpu, &scene, &camera, [64, 64], &format!("{occlusion} still_frames=32")),
        8,
        0.15,
    );
}

#[test]
fn what_can_not_be_honoured_is_an_error_that_leaves_the_renderer_working() {
    let gpu = gpu!();
    let lamps = (0..16).map(|index| point_light([f64::from(index), 1.0, 0.0], 1.0, None));
    let scene = scene_of([(floor([0.0; 3], 2.0), matte([0.5; 3]))], lamps.chain([sun([0.0, -1.0, 0.0], 1.0)]));
    let without_rays = |changes: &str| exact(&format!("rays.backend=off effects.shadows=true {changes}"));
    let mut renderer = Renderer::new(&gpu, scene, without_rays("")).unwrap();
    let before = renderer.capture(&from_above(), [16, 16]).unwrap();

    let error = renderer.set_settings(without_rays("show=shadows")).unwrap_err().to_string();
    assert!(error.contains("`show`") && error.contains("`rays.backend`"), "{error}");
    // These maps take 3.9 GB.
    if gpu.device.limits().max_storage_buffer_binding_size < 3 << 30 {
        renderer.set_settings(without_rays("shadow_maps.size=8192 shadow_maps.lights=16")).unwrap();
        let error = renderer.render(&from_above(), [16, 16]).unwrap_err().to_string();
        assert!(error.contains("`shadow_maps.size` is 8192"), "{error}");
    }
    renderer.set_settings(without_rays("")).unwrap();
    assert_eq!(renderer.capture(&from_above(), [16, 16]).unwrap().pixels, before.pixels);
}

#[test]
fn tiles_that_arrive_during_failed_frames_show_afterwards() {
    let gpu = gpu!();
    if gpu.device.limits().max_storage_buffer_binding_size >= 3 << 30 {
        return kawara::gpu::testing::skip(format_args!("no shadow map is too large for this adapter"));
    }
    let lamps = (0..16).map(|index| point_light([f64::from(index), 1.0, 0.0], 1.0, None));
    let mut scene =
        scene_of([(floor([0.0; 3], 1.0), crate::edits::textured(0))], lamps.chain([sun([0.0, -1.0, 0.0], 1.0)]));
    scene.textures.push(texture(512, |x, y| [(x / 2 % 2 * 255) as u8, (y / 2 % 2 * 255) as u8, 0, 255]));
    let (plain, size) = ("rays.backend=off", [256; 2]);
    let mut renderer = Renderer::new(&gpu, scene.clone(), exact(plain)).unwrap();
    renderer.render(&from_above(), size).unwrap();
    renderer
        .set_settings(exact("rays.backend=off effects.shadows=true shadow_maps.size=8192 shadow_maps.lights=16"))
        .unwrap();
    let render_until = |renderer: &mut Renderer, works: bool, is_done: fn(&mut Renderer) -> bool| {
        let start = std::time::Instant::now();
        while !is_done(renderer) {
            assert_eq!(renderer.render(&from_above(), size).is_ok(), works);
            assert!(start.elapsed().as_secs() < 300, "streaming is stuck");
            gpu.wait().unwrap();
        }
    };
    render_until(&mut renderer, false, |renderer| renderer.statistics().textures.tiles_loaded > 0);
    renderer.set_settings(exact(plain)).unwrap();
    renderer.render(&from_above(), size).unwrap();
    render_until(&mut renderer, true, |renderer| renderer.textures_are_settled());
    assert_pixels_match(&renderer.radiance().unwrap(), &render(&gpu, &scene, &from_above(), size, plain), 1e-4);
}
