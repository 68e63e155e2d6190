//! Materials, textures and image-based light.

use std::f32::consts::PI;

use kawara::glam::{Affine2, DAffine3, DVec3, Vec2, Vec3, Vec4};
use kawara::scene::{AlphaMode, Environment, Material, Mesh, TextureBinding, TextureSlot};
use kawara::{Picture, Scene};

use crate::compare::{assert_pixels_match, assert_tiles_match, color, mean};
use crate::stage::*;

pub fn flat(size: [u32; 2], radiance: Vec3) -> Picture<f32> {
    Picture { size, pixels: vec![radiance.extend(1.0).to_array(); (size[0] * size[1]) as usize] }
}

/// A floor that fills the view from above, with one texture.
fn textured_floor(material: Material, slot: TextureSlot, texture: kawara::scene::Texture) -> Scene {
    let material = Material { textures: [(slot, TextureBinding::new(0))].into(), ..material };
    Scene { textures: vec![texture], ..scene_of([(floor([0.0; 3], 1.0), material)], []) }
}

/// White spheres of many materials in even light.
pub fn furnace() -> Scene {
    let kinds =
        [0.0, 0.5, 1.0].into_iter().flat_map(|metallic| [0.0, 0.3, 0.6, 1.0].map(|roughness| (metallic, roughness)));
    let spheres = kinds.enumerate().map(|(index, (metallic, roughness))| {
        let center = [(index % 4) as f32 * 0.5 - 0.75, 0.0, (index / 4) as f32 * 0.6 - 0.6];
        (sphere(center, 0.23, 12), Material { metallic, roughness, ..Default::default() })
    });
    Scene { environment: Some(Environment::uniform(Vec3::splat(2.0))), ..scene_of(spheres, []) }
}

#[test]
fn a_white_furnace_neither_gains_nor_loses() {
    let picture = render(&gpu!(), &furnace(), &from_above(), [64, 64], "");
    assert_pixels_match(&picture, &flat([64, 64], Vec3::splat(2.0)), 0.005);
}

#[test]
fn the_highlight_equals_the_gltf_formula() {
    let (gpu, roughness) = (gpu!(), 0.4_f32);
    let (camera, toward_light) = (looking([0.0, 2.0, 2.0], [0.0; 3]), Vec3::new(0.1, 1.0, -1.0).normalize());
    let tint = Vec3::new(1.0, 0.5, 2.0);
    for (specular_color, specular) in [(Vec3::ONE, 1.0), (tint, 0.6)] {
        let black = Material { roughness, specular, specular_color, ..matte([0.0; 3]) };
        let scene = scene_of([(floor([0.0; 3], 20.0), black)], [sun((-toward_light).into(), 1.0)]);
        let expected = floor_picture(&camera, [48, 48], |point| {
            let toward_viewer = (camera.position.as_vec3() - point).normalize();
            let (half, alpha_squared) = ((toward_viewer + toward_light).normalize(), roughness.powi(4));
            let distribution = alpha_squared / (PI * (half.y * half.y * (alpha_squared - 1.0) + 1.0).powi(2));
            let length = |cosine: f32| (alpha_squared + (1.0 - alpha_squared) * cosine * cosine).sqrt();
            let visibility =
                0.5 / (toward_light.y * length(toward_viewer.y) + toward_viewer.y * length(toward_light.y));
            let fresnel = (0.04 * specular_color).lerp(Vec3::ONE, (1.0 - half.dot(toward_light)).powi(5));
            specular * fresnel * distribution * visibility * toward_light.y
        });
        assert_pixels_match(&render(&gpu, &scene, &camera, [48, 48], ""), &expected, 0.015);
    }
}

#[test]
fn unlit_is_its_base_colour_and_emission_is_not_clamped() {
    let gpu = gpu!();
    let glowing = Material { emissive: Vec3::new(1e5, 300.0, 0.5), ..matte([0.0; 3]) };
    for (material, expected) in
        [(unlit([0.2, 0.4, 0.9]), Vec3::new(0.2, 0.4, 0.9)), (glowing.clone(), glowing.emissive)]
    {
        let scene = scene_of([(floor([0.0; 3], 2.0), material)], [sun([0.0, -1.0, 0.0], 7.0)]);
        let picture = render(&gpu, &scene, &from_above(), [8, 8], "");
        assert!(picture.pixels.iter().all(|pixel| pixel[..3] == expected.to_array()), "{:?}", picture.pixel(0, 0));
    }
}

/// An environment whose radiance is a function of the direction.
pub fn panorama(height: u32, radiance: impl Fn(Vec3) -> Vec3) -> Environment {
    let texel = |index: u32| {
        let (u, v) = (
            ((index % (2 * height)) as f32 + 0.5) / (2 * height) as f32,
            ((index / (2 * height)) as f32 + 0.5) / height as f32,
        );
        let (around, polar) = (2.0 * PI * (u - 0.5), PI * v);
        radiance(Vec3::new(around.cos() * polar.sin(), polar.cos(), around.sin() * polar.sin()))
    };
    Environment { size: [2 * height, height], texels: (0..2 * height * height).map(texel).collect() }
}

#[test]
fn the_environment_shows_and_lights_from_the_right_directions() {
    let gpu = gpu!();
    // Light that is linear in the direction gives a matte surface two thirds of the slope along its normal.
    let environment = Some(panorama(64, |direction| direction + 1.0));
    let scene = Scene { environment, ..scene_of([(sphere([0.0; 3], 1.0, 48), matte([1.0; 3]))], []) };
    let (camera, size) = (looking([2.0, 1.5, 3.0], [0.0; 3]), [48, 48]);
    let [picture, normals] = ["", "show=normal"].map(|changes| render(&gpu, &scene, &camera, size, changes));
    let expected = (0..48 * 48).map(|index| match color(&normals, index % 48, index / 48) {
        Vec3::ZERO => pixel_ray(&camera, size, index % 48, index / 48).1.as_vec3() + 1.0,
        normal => normal * (2.0 / 3.0) + 1.0,
    });
    assert_pixels_match(
        &picture,
        &Picture { size, pixels: expected.map(|color| color.extend(1.0).to_array()).collect() },
        0.03,
    );
}

#[test]
fn a_sun_in_the_environment_keeps_its_energy_and_turns_with_it() {
    let gpu = gpu!();
    let toward = Vec3::new(0.8, 0.6, 0.0);
    let environment =
        panorama(256, |direction| Vec3::splat(if direction.angle_between(toward) < 0.03 { 2000.0 } else { 0.5 }));
    let solid_angle = |index: usize| (PI / 256.0).powi(2) * (PI * ((index / 512) as f32 + 0.5) / 256.0).sin();
    let lux: f32 =
        environment.texels.iter().enumerate().map(|(index, texel)| (texel.x - 0.5) * solid_angle(index)).sum();
    // A quarter turn anticlockwise takes +X to -Z, which this wall faces.
    let wall = quad(Vec3::ZERO, Vec3::NEG_X * 9.0, Vec3::Y * 9.0);
    let scene = Scene { environment: Some(environment), ..scene_of([(wall, matte([1.0; 3]))], []) };
    let picture = render(
        &gpu,
        &scene,
        &looking([0.0, 0.0, -2.0], [0.0; 3]),
        [8, 8],
        "environment.rotation=90 environment.intensity=2",
    );
    assert_pixels_match(&picture, &flat([8, 8], Vec3::splat(2.0 * (0.5 + lux * toward.x / PI))), 0.015);
}

#[test]
fn each_of_the_five_textures_reaches_its_value() {
    let gpu = gpu!();
    let srgb = |byte: f32| ((byte / 255.0 + 0.055) / 1.055).powf(2.4);
    let decoded = Vec3::new(srgb(200.0), srgb(100.0), srgb(60.0));
    let tilt = Vec2::new(200.0, 100.0) / 127.5 - 1.0;
    let cases = [
        (TextureSlot::BaseColor, "albedo", decoded),
        (TextureSlot::Emissive, "color", decoded),
        (TextureSlot::MetallicRoughness, "roughness", Vec3::splat(100.0 / 255.0)),
        (TextureSlot::MetallicRoughness, "metallic", Vec3::splat(60.0 / 255.0)),
        (TextureSlot::Occlusion, "occlusion", Vec3::splat(200.0 / 255.0)),
        // Up the image is -Z on this floor.
        (TextureSlot::Normal, "normal", Vec3::new(tilt.x, (1.0 - tilt.length_squared()).sqrt(), -tilt.y)),
    ];
    for (slot, show, expected) in cases {
        let blue = if slot == TextureSlot::Normal { (127.5 + 127.5 * expected.y) as u8 } else { 60 };
        let scene = textured_floor(
            Material { emissive: Vec3::ONE, ..Default::default() },
            slot,
            texture(16, |_, _| [200, 100, blue, 255]),
        );
        assert_pixels_match(
            &render(&gpu, &scene, &from_above(), [8, 8], &format!("show={show}")),
            &flat([8, 8], expected),
            0.03,
        );
    }
}

#[test]
fn a_normal_map_points_the_same_way_with_tangents_mirrored_and_from_behind() {
    let gpu = gpu!();
    let bumpy = Material { double_sided: true, ..matte([1.0; 3]) };
    let plain = textured_floor(bumpy, TextureSlot::Normal, texture(16, |_, _| [180, 160, 239, 255]));
    let mut with_tangents = plain.clone();
    let tangents =
        Mesh { normals: vec![Vec3::Y; 4], tangents: vec![Vec4::new(1.0, 0.0, 0.0, 1.0); 4], ..floor([0.0; 3], 1.0) };
    with_tangents.meshes[0] = tangents.into();
    let normal = |scene: &Scene, scale: DVec3| {
        let mut scene = scene.clone();
        scene.instances[0].transform = DAffine3::from_scale(scale);
        mean(&render(&gpu, &scene, &from_above(), [4, 4], "show=normal"))
    };
    let upright = normal(&plain, DVec3::ONE);
    for scene in [&plain, &with_tangents] {
        // Turned over, the surface shows its back, whose normal is the opposite of the front's.
        let cases = [
            (DVec3::ONE, 1.0),
            (DVec3::new(-1.0, 1.0, 1.0), 1.0),
            (DVec3::new(1.0, -1.0, -1.0), -1.0),
            (DVec3::new(1.0, -1.0, 1.0), -1.0),
        ];
        for (scale, side) in cases {
            let actual = normal(scene, scale);
            assert!(
                actual.abs_diff_eq(upright * scale.as_vec3() * side, 0.005),
                "{actual} under {scale}, from {upright}"
            );
        }
    }
}

#[test]
fn a_mask_has_holes_where_its_alpha_is_low() {
    let gpu = gpu!();
    let masked = Material { alpha: AlphaMode::Mask { cutoff: 0.5 }, ..unlit([1.0; 3]) };
    let scene = textured_floor(
        masked,
        TextureSlot::BaseColor,
        texture(64, |x, y| [255, 255, 255, if (x / 16 + y / 32) % 2 == 0 { 255 } else { 0 }]),
    );
    let expected = floor_picture(&from_above(), [32, 32], |point| {
        Vec3::splat(f32::from(((point.x * 2.0 + 2.0) as u32 + (point.z + 1.0) as u32).is_multiple_of(2)))
    });
    for rasterizer in ["compute", "hardware"] {
        assert_pixels_match(
            &render(&gpu, &scene, &from_above(), [32, 32], &format!("visibility.rasterizer={rasterizer}")),
            &expected,
            0.02,
        );
    }
}

#[test]
fn uv_sets_and_transforms_equal_the_same_coordinates_baked() {
    let gpu = gpu!();
    let transform = Affine2::from_scale_angle_translation(Vec2::new(1.5, 0.7), 0.4, Vec2::new(0.2, -0.3));
    let last_uvs = vec![Vec2::new(0.1, 0.9), Vec2::new(0.8, 1.1), Vec2::new(0.9, 0.2), Vec2::new(0.2, 0.0)];
    let mut baked = textured_floor(
        unlit([1.0; 3]),
        TextureSlot::BaseColor,
        texture(64, |x, y| [4 * x as u8, 4 * y as u8, 99, 255]),
    );
    let mut transformed = baked.clone();
    std::sync::Arc::make_mut(&mut baked.meshes[0]).uvs[0] =
        last_uvs.iter().map(|&uv| transform.transform_point2(uv)).collect();
    std::sync::Arc::make_mut(&mut transformed.meshes[0]).uvs[3] = last_uvs;
    transformed.materials[0]
        .textures
        .insert(TextureSlot::BaseColor, TextureBinding { texture: 0, uv_set: 3, transform });
    let [actual, expected] = [transformed, baked].map(|scene| render(&gpu, &scene, &from_above(), [32, 32], ""));
    assert_pixels_match(&actual, &expected, 0.02);
}

#[test]
fn streamed_textures_equal_resident_ones() {
    let gpu = gpu!();
    let waves = texture(1024, |x, y| {
        [(x * 7 % 256) as u8, (128.0 + 100.0 * (y as f32 / 9.0).sin()) as u8, ((x / 128 + y / 128) * 30) as u8, 255]
    });
    let scene = textured_floor(unlit([1.0; 3]), TextureSlot::BaseColor, waves);
    let camera = looking([0.1, 0.06, 0.8], [0.0, 0.0, 0.55]);
    let [atlas, resident] =
        ["atlas", "resident"].map(|store| render(&gpu, &scene, &camera, [128, 96], &format!("textures.store={store}")));
    assert_tiles_match(&atlas, &resident, 4, 0.03);
}

#[test]
fn mapped_bumps_with_no_tangents_are_lit_like_modelled_ones() {
    const SIDE: u32 = 64;
    let gpu = gpu!();
    let height = |point: Vec2| 0.1 * (PI * point.x).sin() * (PI * point.y).cos();
    let slope = |point: Vec2, axis: Vec2| (height(point + 1e-3 * axis) - height(point - 1e-3 * axis)) / 2e-3;
    let place = |x: f32, y: f32| Vec2::new(x, y) * 2.0 / SIDE as f32 - 1.0;
    let map = texture(SIDE, |x, y| {
        let point = place(x as f32 + 0.5, y as f32 + 0.5);
        // Green points up the image, against its rows.
        let normal = Vec3::new(-slope(point, Vec2::X), slope(point, Vec2::Y), 1.0).normalize();
        (normal.extend(1.0) * 127.5 + 128.0).to_array().map(|value| value as u8)
    });
    let corners = (0..(SIDE + 1).pow(2)).map(|index| place((index % (SIDE + 1)) as f32, (index / (SIDE + 1)) as f32));
    let squares = (0..SIDE * SIDE).map(|index| index + index / SIDE);
    let relief = Mesh {
        positions: corners.map(|point| Vec3::new(point.x, height(point), point.y)).collect(),
        indices: squares.flat_map(|first| [0, SIDE + 1, 1, 1, SIDE + 1, SIDE + 2].map(|step| first + step)).collect(),
        ..Default::default()
    };
    let scenes = [textured_floor(matte([1.0; 3]), TextureSlot::Normal, map), scene_of([(relief, matte([1.0; 3]))], [])];
    let [mapped, modelled] = scenes.map(|scene| {
        render(&gpu, &Scene { lights: vec![sun([1.0, -1.5, 0.6], 3.0)], ..scene }, &from_above(), [SIDE; 2], "")
    });
    assert_tiles_match(&mapped, &modelled, 2, 0.03);
}
