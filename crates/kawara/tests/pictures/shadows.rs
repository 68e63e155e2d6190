//! Ray-traced shadows against geometry worked out on the CPU, on both back ends.

use std::f32::consts::PI;

use kawara::glam::{DAffine3, DVec3, Vec3};
use kawara::scene::{AlphaMode, Light, LightKind, Material, Projection, TextureBinding, TextureSlot};
use kawara::{Camera, Renderer, Scene};

use crate::compare::{assert_pixels_match, assert_tiles_match, color, mean};
use crate::stage::*;

const SHADOWS: &str = "effects.shadows=true";

/// From above, but from under whatever is higher than half a metre.
pub fn under_the_occluders() -> Camera {
    Camera { position: DVec3::Y * 0.5, ..from_above() }
}

/// A white floor under a square that faces up, so that the floor's rays meet its back.
pub fn canopy(lights: impl IntoIterator<Item = Light>) -> Scene {
    scene_of([(floor([0.0; 3], 4.0), matte([1.0; 3])), (floor([0.0, 1.0, 0.0], 0.25), matte([1.0; 3]))], lights)
}

/// What point lights give a point of the canopy's floor.
pub fn under_canopy(lights: &[Light], point: Vec3) -> Vec3 {
    let arriving = lights.iter().map(|light| {
        let LightKind::Point { position, .. } = light.kind else { unreachable!() };
        let offset = position.as_vec3() - point;
        let crossing = point + offset / offset.y;
        light.intensity * f32::from(crossing.x.abs().max(crossing.z.abs()) > 0.25) * offset.y / offset.length().powi(3)
    });
    arriving.sum::<Vec3>() / PI
}

#[test]
fn a_point_light_casts_an_exact_shadow() {
    let (gpu, lights) = (gpu!(), [point_light([0.21, 2.0, -0.13], 5.0, None)]);
    let expected = floor_picture(&under_the_occluders(), [48, 48], |point| under_canopy(&lights, point));
    for backend in backends(&gpu) {
        let picture = render(&gpu, &canopy(lights), &under_the_occluders(), [48, 48], &format!("{SHADOWS} {backend}"));
        assert_pixels_match(&picture, &expected, 0.02);
    }
}

#[test]
fn each_of_64_coloured_lights_casts_its_shadow_with_one_ray_a_pixel() {
    let (gpu, mut random) = (gpu!(), random(3));
    let lights = [(); 64].map(|()| {
        let position = [random() * 2.0 - 1.0, 2.0 + random(), random() * 2.0 - 1.0];
        Light {
            intensity: Vec3::new(1.0 + position[0], 0.5, 1.0 - position[0]),
            ..point_light(position.map(f64::from), 1.0, None)
        }
    });
    let expected = floor_picture(&under_the_occluders(), [48, 48], |point| under_canopy(&lights, point));
    for backend in backends(&gpu) {
        let mut renderer =
            Renderer::new(&gpu, canopy(lights), exact(&format!("{SHADOWS} {backend} still_frames=48"))).unwrap();
        renderer.settle(&under_the_occluders(), [48, 48]).unwrap();
        assert_tiles_match(&renderer.radiance().unwrap(), &expected, 8, 0.06);
        renderer.cut();
        renderer.count_work(&under_the_occluders(), [48, 48]).unwrap();
        assert_eq!(renderer.statistics().rays.per_pixel, Some(1.0));
    }
}

#[test]
fn unshadowed_pixels_have_no_noise() {
    let gpu = gpu!();
    let colored = |x: f64, intensity| Light { intensity, ..point_light([x, 1.0, 0.0], 1.0, Some(1.6)) };
    let lights = [colored(-0.5, Vec3::X), colored(0.5, Vec3::new(0.0, 2.0, 1.0)), sun([0.3, -1.0, 0.0], 0.2)];
    let scene = scene_of([(floor([0.0; 3], 4.0), matte([1.0; 3]))], lights);
    let [shadowed, plain] = [SHADOWS, ""].map(|changes| render(&gpu, &scene, &from_above(), [32, 32], changes));
    assert_pixels_match(&shadowed, &plain, 1e-4);
}

#[test]
fn a_wide_sun_has_the_penumbra_of_a_disc() {
    let (gpu, angular_radius) = (gpu!(), 0.4_f32);
    let light =
        Light { kind: LightKind::Directional { direction: Vec3::NEG_Y, angular_radius }, intensity: Vec3::splat(PI) };
    let scene =
        scene_of([(floor([0.0; 3], 4.0), matte([1.0; 3])), (floor([-4.0, 1.0, 0.0], 4.0), matte([1.0; 3]))], [light]);
    let expected = floor_picture(&under_the_occluders(), [32, 32], |point| {
        let edge = (point.x / angular_radius.tan()).clamp(-1.0, 1.0);
        Vec3::splat(0.5 + (edge.asin() + edge * (1.0 - edge * edge).sqrt()) / PI)
    });
    assert_tiles_match(
        &render(&gpu, &scene, &under_the_occluders(), [32, 32], &format!("{SHADOWS} still_frames=48")),
        &expected,
        8,
        0.06,
    );
}

/// A sheet at a height of one metre, with holes where [`is_hole`] says.
pub fn chequer(material: Material) -> Scene {
    let masked = Material {
        alpha: AlphaMode::Mask { cutoff: 0.5 },
        double_sided: true,
        textures: [(TextureSlot::BaseColor, TextureBinding::new(0))].into(),
        ..material
    };
    let holes = texture(256, |x, y| [255, 255, 255, if (x / 64 + y / 64) % 2 == 0 { 0 } else { 255 }]);
    Scene { textures: vec![holes], ..scene_of([(floor([0.0, 1.0, 0.0], 1.0), masked)], []) }
}

pub fn is_hole(point: Vec3) -> bool {
    ((point.x * 2.0 + 2.0) as u32 + (point.z * 2.0 + 2.0) as u32).is_multiple_of(2)
}

#[test]
fn a_masked_chequer_casts_a_chequered_shadow() {
    let gpu = gpu!();
    let mut scene = chequer(matte([1.0; 3]));
    add(&mut scene, floor([0.0; 3], 4.0), matte([1.0; 3]));
    scene.lights.push(sun([0.0, -1.0, 0.0], PI));
    let expected = floor_picture(&under_the_occluders(), [32, 32], |point| Vec3::splat(is_hole(point).into()));
    for backend in backends(&gpu) {
        assert_pixels_match(
            &render(&gpu, &scene, &under_the_occluders(), [32, 32], &format!("{SHADOWS} {backend}")),
            &expected,
            0.02,
        );
    }
}

/// A sheet of `wall` at a height of one metre, with the [`chequer`] in its plane. Either may win a tie.
pub fn walls_with_a_decal(wall: &Material, decal: &Material) -> [Scene; 2] {
    [false, true].map(|is_wall_first| {
        let mut scene = chequer(decal.clone());
        add(&mut scene, floor([0.0, 1.0, 0.0], 1.0), wall.clone());
        scene.instances.rotate_left(is_wall_first.into());
        scene
    })
}

#[test]
fn no_light_gets_through_a_wall_at_the_holes_of_a_decal() {
    let gpu = gpu!();
    for mut scene in walls_with_a_decal(&matte([1.0; 3]), &matte([1.0; 3])) {
        add(&mut scene, floor([0.0; 3], 4.0), matte([1.0; 3]));
        scene.lights.push(sun([0.0, -1.0, 0.0], PI));
        for backend in backends(&gpu) {
            let picture = render(&gpu, &scene, &under_the_occluders(), [32, 32], &format!("{SHADOWS} {backend}"));
            assert_eq!(mean(&picture), Vec3::ZERO);
        }
    }
}

#[test]
fn a_file_with_positions_only_casts_a_shadow_whatever_its_indices() {
    let (gpu, folder, lights) = (gpu!(), tempfile::tempdir().unwrap(), [point_light([0.21, 2.0, -0.13], 5.0, None)]);
    let expected = floor_picture(&under_the_occluders(), [48, 48], |point| under_canopy(&lights, point));
    let square = floor([0.0, 1.0, 0.0], 0.25);
    let corners = Vec::from_iter(square.indices.iter().map(|&index| square.positions[index as usize]));
    let data = [bytemuck::cast_slice(&corners), bytemuck::bytes_of(&[0_u16, 1, 2, 3, 4, 5]), &[0, 1, 2, 3, 4, 5]];
    std::fs::write(folder.path().join("square.bin"), data.concat()).unwrap();
    for indices in ["", r#", "indices": 1"#, r#", "indices": 2"#] {
        let path = folder.path().join("square.gltf");
        let text = r#"{
            "asset": {"version": "2.0"}, "scenes": [{"nodes": [0]}], "nodes": [{"mesh": 0}],
            "meshes": [{"primitives": [{"attributes": {"POSITION": 0} INDICES}]}],
            "buffers": [{"uri": "square.bin", "byteLength": 90}], "bufferViews": [{"buffer": 0, "byteLength": 90}],
            "accessors": [
                {"bufferView": 0, "componentType": 5126, "count": 6, "type": "VEC3", "min": [-1, 1, -1], "max": [1, 1, 1]},
                {"bufferView": 0, "byteOffset": 72, "componentType": 5123, "count": 6, "type": "SCALAR"},
                {"bufferView": 0, "byteOffset": 84, "componentType": 5121, "count": 6, "type": "SCALAR"}
            ]
        }"#;
        std::fs::write(&path, text.replace("INDICES", indices)).unwrap();
        let mut scene = Scene { lights: lights.into(), environment: None, ..Scene::load(path).unwrap() };
        add(&mut scene, floor([0.0; 3], 4.0), matte([1.0; 3]));
        for backend in backends(&gpu) {
            let changes = format!("{SHADOWS} {backend} still_frames=2");
            assert_pixels_match(&render(&gpu, &scene, &under_the_occluders(), [48, 48], &changes), &expected, 0.02);
        }
    }
}

#[test]
fn a_coarse_sphere_has_no_acne_and_a_smooth_terminator_at_any_scale() {
    let gpu = gpu!();
    for (scale, backend) in
        [1e-3, 1.0, 1e4].into_iter().flat_map(|scale| backends(&gpu).map(|backend| (scale, backend)))
    {
        let mut scene = scene_of([(sphere([0.0; 3], 0.5, 8), matte([1.0; 3]))], [sun([-1.0, -0.3, -0.1], PI)]);
        scene.instances[0].transform =
            DAffine3::from_scale(DVec3::splat(scale)) * DAffine3::from_translation(DVec3::splat(3.0));
        let camera = looking([3.0 * scale, 3.2 * scale, 4.5 * scale], [3.0 * scale; 3]);
        let [shadowed, plain] =
            [&format!("{SHADOWS} {backend}"), ""].map(|changes| render(&gpu, &scene, &camera, [64, 64], changes));
        let worst = shadowed
            .pixels
            .iter()
            .zip(&plain.pixels)
            .map(|(shadowed, plain)| plain[0] - shadowed[0])
            .fold(0.0, f32::max);
        assert!(worst < 0.05, "at a scale of {scale}, a convex shape shades itself by {worst}");
    }
}

#[test]
fn shadows_stay_in_contact_from_a_millimetre_to_ten_kilometres() {
    let gpu = gpu!();
    for (scale, backend) in [1e-3, 1e4].into_iter().flat_map(|scale| backends(&gpu).map(|backend| (scale, backend))) {
        // The sheet hovers by a five-hundredth of the scene, and the low sun carries its shadow four pixels on.
        let parts = [(floor([0.0; 3], 1.0), matte([1.0; 3])), (floor([-1.0, 0.004, 0.0], 1.0), matte([1.0; 3]))];
        let mut scene = scene_of(parts, [sun([62.5, -1.0, 0.0], 100.0)]);
        scene.instances.iter_mut().for_each(|instance| instance.transform = DAffine3::from_scale(DVec3::splat(scale)));
        let camera = Camera {
            position: DVec3::Y * scale,
            projection: Projection::Orthographic { half_height: scale as f32 },
            ..from_above()
        };
        let picture = render(&gpu, &scene, &camera, [32, 32], &format!("{SHADOWS} {backend}"));
        let dark: Vec<_> = (0..32).filter(|&x| color(&picture, x, 16).x < 0.05).collect();
        assert_eq!(dark, [16, 17, 18, 19], "at a scale of {scale}");
    }
}

#[test]
fn a_moving_shadow_leaves_no_trail() {
    let gpu = gpu!();
    let mut renderer = Renderer::new(&gpu, canopy([sun([0.0, -1.0, 0.0], PI)]), exact(SHADOWS)).unwrap();
    renderer.settle(&under_the_occluders(), [64, 64]).unwrap();
    for step in 1..=5 {
        renderer.set_transform(1, DAffine3::from_translation(DVec3::X * 0.125 * f64::from(step))).unwrap();
        renderer.render(&under_the_occluders(), [64, 64]).unwrap();
    }
    let picture = renderer.radiance().unwrap();
    // The shadow is now over columns 44 to 59; two pixels at each edge may still be soft.
    let row: Vec<_> = (0..64).map(|x| color(&picture, x, 32).x).collect();
    assert!(row[..42].iter().all(|&lit| lit > 0.97) && row[46..58].iter().all(|&lit| lit < 0.03), "{row:.2?}");
    assert!((mean(&picture).x - 15.0 / 16.0).abs() < 0.01);
}
