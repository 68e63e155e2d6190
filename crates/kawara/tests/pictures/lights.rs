//! Punctual lights against glTF's formulas, and tiled culling against brute force.

use std::f32::consts::PI;

use kawara::glam::{DAffine3, DVec3, Vec3};
use kawara::scene::{Light, LightKind, Material, Projection};
use kawara::{Camera, Gpu, Renderer, Scene};

use crate::compare::{assert_pixels_match, mean};
use crate::stage::*;

const ALBEDO: [f32; 3] = [0.8, 0.5, 0.2];
/// The G-buffer's base colour has ten bits.
const ROUNDING: f32 = 0.004;

/// Radiance of the matte floor at `point`, from the text of KHR_lights_punctual.
fn floor_radiance(light: &Light, point: Vec3) -> Vec3 {
    let falloff = |position: DVec3, range: Option<f32>| {
        let offset = position.as_vec3() - point;
        let window = range.map_or(1.0, |range| (1.0 - (offset.length() / range).powi(4)).clamp(0.0, 1.0));
        window * offset.normalize().y / offset.length_squared()
    };
    let factor = match light.kind {
        LightKind::Point { position, range } => falloff(position, range),
        LightKind::Spot { position, range, direction, inner_angle, outer_angle } => {
            let cosine = direction.dot((point - position.as_vec3()).normalize());
            falloff(position, range)
                * ((cosine - outer_angle.cos()) / (inner_angle.cos() - outer_angle.cos())).clamp(0.0, 1.0).powi(2)
        }
        LightKind::Directional { direction, .. } => -direction.y,
    };
    Vec3::from(ALBEDO) / PI * light.intensity * factor
}

fn spot(position: [f64; 3], direction: Vec3, outer_angle: f32, range: Option<f32>) -> Light {
    let (position, direction, inner_angle) = (position.into(), direction.normalize(), outer_angle / 2.0);
    Light {
        kind: LightKind::Spot { position, range, direction, inner_angle, outer_angle },
        intensity: Vec3::new(9.0, 7.0, 5.0),
    }
}

fn assert_floor_follows_formula(gpu: &Gpu, lights: &[Light], size: [u32; 2], tolerance: f32) {
    let camera = looking([0.5, 3.0, 2.0], [0.0; 3]);
    let scene = scene_of([(floor([0.0; 3], 20.0), matte(ALBEDO))], lights.iter().copied());
    let expected = floor_picture(&camera, size, |point| lights.iter().map(|light| floor_radiance(light, point)).sum());
    assert_pixels_match(&render(gpu, &scene, &camera, size, ""), &expected, tolerance);
}

#[test]
fn each_kind_of_light_over_a_plane_equals_the_formula() {
    let gpu = gpu!();
    let lights = [
        point_light([0.3, 0.8, -0.2], 5.0, None),
        point_light([0.3, 0.8, -0.2], 5.0, Some(1.5)),
        spot([0.0, 1.5, 0.0], Vec3::new(0.3, -1.0, 0.1), 0.6, Some(4.0)),
        sun([1.0, -2.0, 0.5], 3.0),
        sun([-1.0, -1.0, 0.0], 0.5),
    ];
    for light in lights {
        assert_floor_follows_formula(&gpu, &[light], [64, 48], ROUNDING);
    }
    assert_floor_follows_formula(&gpu, &lights, [64, 48], ROUNDING);
}

#[test]
fn sizes_that_fill_no_whole_tile_are_right_to_the_last_pixel() {
    let gpu = gpu!();
    for size in [[1, 1], [17, 3], [3, 33], [47, 31]] {
        assert_floor_follows_formula(&gpu, &[point_light([0.0, 2.0, 0.0], 5.0, Some(30.0))], size, ROUNDING);
    }
}

#[test]
fn a_very_bright_light_ends_round_at_its_range() {
    assert_floor_follows_formula(&gpu!(), &[point_light([0.0, 0.3, 0.0], 1e7, Some(0.9))], [96, 64], ROUNDING);
}

/// Spheres at all distances on a floor, so that tiles hold gaps in depth.
fn field(lights: impl IntoIterator<Item = Light>) -> Scene {
    let glossy = Material { roughness: 0.4, specular: 1.0, ..matte(ALBEDO) };
    let spheres = (0..12)
        .map(|index| (sphere([(index % 4) as f32 * 2.0 - 3.0, 0.6, 2.0 - index as f32], 0.6, 6), glossy.clone()));
    scene_of(spheres.chain([(floor([0.0; 3], 12.0), glossy.clone())]), lights)
}

fn scattered_lights(count: usize, spread: f32) -> Vec<Light> {
    let mut random = random(count as u64);
    let light = |index: usize| {
        let position = [(random() - 0.5) * spread, 0.1 + random() * 2.0, (random() - 0.5) * spread].map(f64::from);
        let range = Some(0.3 + 2.0 * random());
        match index % 3 {
            0 => spot(position, Vec3::new(random() - 0.5, random() - 0.8, random() - 0.5), 0.1 + 1.4 * random(), range),
            _ => point_light(position, random(), range),
        }
    };
    (0..count).map(light).collect()
}

#[track_caller]
fn assert_tiled_equals_brute_force(gpu: &Gpu, scene: &Scene, camera: &Camera) {
    let draw = |changes| {
        let mut renderer = Renderer::new(gpu, scene.clone(), exact(changes)).unwrap();
        renderer.count_work(camera, [100, 60]).unwrap();
        (renderer.radiance().unwrap(), renderer.statistics().lights.contributing_per_pixel.unwrap())
    };
    let (brute_force, all_contributing) = draw("lights.culling=none");
    for (tiled, contributing) in LISTS.map(draw) {
        // The shaders round differently, which the steep edge of a narrow spot light magnifies.
        assert_pixels_match(&tiled, &brute_force, 2e-4);
        assert!((contributing - all_contributing).abs() <= 1e-4 * all_contributing, "{contributing} lights contribute");
    }
}

#[test]
fn tiled_equals_brute_force_for_any_number_of_lights() {
    let gpu = gpu!();
    let camera = looking([1.0, 2.5, 7.0], [0.0; 3]);
    for count in [31, 255, 256, 257, 4096] {
        assert_tiled_equals_brute_force(&gpu, &field(scattered_lights(count, 20.0)), &camera);
    }
    let parallel = Camera { projection: Projection::Orthographic { half_height: 3.0 }, ..camera };
    assert_tiled_equals_brute_force(&gpu, &field(scattered_lights(300, 20.0)), &parallel);
}

#[test]
fn no_light_is_dropped_when_all_share_a_tile_or_the_lists_overflow() {
    let gpu = gpu!();
    assert_tiled_equals_brute_force(&gpu, &field(scattered_lights(4096, 0.05)), &looking([1.0, 20.0, 7.0], [0.0; 3]));
    // Every tile has about three thousand, which is under half of all and more than the lists have room for.
    let near = (0..3000).map(|index| point_light([f64::from(index) * 1e-3, 3.0, 0.0], 0.1, Some(50.0)));
    let far = (0..3500).map(|_| point_light([500.0, 0.0, 0.0], 1.0, Some(1.0)));
    assert_tiled_equals_brute_force(&gpu, &field(near.chain(far)), &looking([1.0, 6.0, 4.0], [0.0; 3]));
}

#[test]
fn spot_lights_with_no_range_cost_only_where_their_cones_fall() {
    let (gpu, mut random) = (gpu!(), random(5));
    let downlight =
        |_| spot([24.0 * random() - 12.0, 2.5, 24.0 * random() - 12.0].map(f64::from), Vec3::NEG_Y, 0.2, None);
    let (scene, camera) = (field((0..2000).map(downlight)), looking([0.0, 9.0, 9.0], [0.0; 3]));
    assert_tiled_equals_brute_force(&gpu, &scene, &camera);
    for lists in LISTS {
        let mut renderer = Renderer::new(&gpu, scene.clone(), exact(lists)).unwrap();
        renderer.count_work(&camera, [320, 180]).unwrap();
        let evaluated = renderer.statistics().lights.evaluated_per_pixel.unwrap();
        assert!(evaluated < 12.0, "{evaluated} of 2,000 are evaluated");
    }
}

#[test]
fn a_direction_of_any_length_gives_the_same_light() {
    let gpu = gpu!();
    let [unit, long] = [1.0, 3.0].map(|length| {
        let direction = Vec3::new(0.6, -0.8, 0.0) * length;
        let position = DVec3::Y;
        let kinds = [
            LightKind::Directional { direction, angular_radius: 0.0 },
            LightKind::Spot { position, range: None, direction, inner_angle: 0.3, outer_angle: 0.8 },
        ];
        let lights = kinds.map(|kind| Light { kind, intensity: Vec3::ONE });
        render(&gpu, &scene_of([(floor([0.0; 3], 2.0), matte(ALBEDO))], lights), &from_above(), [16, 16], "")
    });
    assert_pixels_match(&long, &unit, ROUNDING);
}

#[test]
fn a_wide_spot_with_the_camera_behind_it_equals_brute_force() {
    let gpu = gpu!();
    for range in [Some(9.0), None] {
        let scene = field([spot([0.0, 1.5, 4.0], Vec3::new(0.0, -0.2, -1.0), 1.5, range)]);
        assert_tiled_equals_brute_force(&gpu, &scene, &looking([0.0, 1.8, 6.0], [0.0; 3]));
    }
}

#[test]
fn culling_leaves_few_lights_that_give_nothing() {
    let gpu = gpu!();
    let mut renderer = Renderer::new(&gpu, kawara::scene::demo::lights(4096, 1), exact("")).unwrap();
    let camera = looking([0.0, 9.0, 9.0], [0.0; 3]);
    renderer.count_work(&camera, [640, 360]).unwrap();
    let lights = renderer.statistics().lights;
    let (evaluated, contributing) = (lights.evaluated_per_pixel.unwrap(), lights.contributing_per_pixel.unwrap());
    assert!(contributing > 3.0 && evaluated < 1.5 * contributing, "{evaluated} evaluated for {contributing}");
}

#[test]
fn a_scene_far_from_the_origin_looks_the_same() {
    let gpu = gpu!();
    let offset = DVec3::new(4e6, -3e5, 7e6);
    let at = |offset: DVec3| {
        let mut scene = field([point_light((offset + DVec3::Y * 3.0).into(), 20.0, Some(12.0))]);
        scene.instances.iter_mut().for_each(|instance| instance.transform = DAffine3::from_translation(offset));
        let camera = looking((offset + DVec3::new(1.0, 2.5, 7.0)).into(), offset.into());
        render(&gpu, &scene, &camera, [64, 40], "")
    };
    assert_pixels_match(&at(offset), &at(DVec3::ZERO), 0.01);
}

#[test]
fn exposure_is_the_same_picture_at_any_brightness() {
    let gpu = gpu!();
    let [dim, blinding] = [0.01, 54_000.0].map(|candela| {
        let scene = field([point_light([2.0, 5.0, 3.0], candela, None)]);
        let mut renderer = Renderer::new(&gpu, scene, exact("exposure=auto")).unwrap();
        renderer.settle(&looking([1.0, 2.5, 7.0], [0.0; 3]), [64, 40]).unwrap();
        mean(&renderer.radiance().unwrap()).x * renderer.exposure().unwrap()
    });
    assert!((0.15..0.6).contains(&dim) && (blinding / dim - 1.0).abs() < 0.02, "exposed to {dim} and {blinding}");
}
