//! Blended and transmissive surfaces.

use std::f32::consts::PI;

use kawara::glam::{Vec3, Vec4};
use kawara::scene::{AlphaMode, Environment, Material, Mesh, TextureBinding, TextureSlot};
use kawara::{Picture, Renderer, Scene};

use crate::compare::{assert_pixels_match, assert_tiles_match, color, mean, without_glints};
use crate::materials::{flat, panorama};
use crate::stage::*;

const EFFECTS: &str = "effects.shadows=true effects.reflections=true effects.gi=true";

fn blended(material: Material, alpha: f32) -> Material {
    Material { alpha: AlphaMode::Blend, base_color: material.base_color.with_w(alpha), ..material }
}

fn glass(color: [f32; 3], roughness: f32, thickness: f32) -> Material {
    Material { transmission: 1.0, specular: 1.0, roughness, thickness, ..matte(color) }
}

/// Unlit sheets over the whole view from above, each as its colour and alpha, from the top down.
fn sheets(colors: &[Vec4]) -> Scene {
    // The scene's order is neither front to back nor back to front.
    let mut parts: Vec<_> = colors.iter().enumerate().collect();
    parts.sort_by_key(|(index, _)| index * 7 % 11);
    let sheet = |(index, color): (usize, &Vec4)| {
        (floor([0.0, -0.01 * index as f32, 0.0], 2.0), blended(unlit(color.truncate().into()), color.w))
    };
    scene_of(parts.into_iter().map(sheet), [])
}

/// Porter and Duff's "over", from the front to the back.
fn over(colors: &[Vec4]) -> Vec4 {
    colors.iter().fold(Vec4::ZERO, |sum, color| sum + color.with_w(1.0) * color.w * (1.0 - sum.w))
}

#[test]
fn dozens_of_layers_blend_in_order_and_alpha_is_their_coverage() {
    let (gpu, mut random) = (gpu!(), random(1));
    let colors: Vec<_> = (0..48).map(|_| Vec4::new(random(), random(), random(), 0.01 + 0.08 * random())).collect();
    let picture = render(&gpu, &sheets(&colors), &from_above(), [19, 13], "transparent=true");
    assert!(picture.pixels.iter().all(|&pixel| Vec4::from(pixel).abs_diff_eq(over(&colors), 1e-4)));
}

#[test]
fn layers_without_room_keep_their_coverage_and_the_nearest_their_colours() {
    let gpu = gpu!();
    let colors: Vec<_> =
        (0..150).map(|index| Vec4::new(f32::from(index < 40), f32::from(index >= 40), 0.5, 0.012)).collect();
    let [first, second] = [(); 2].map(|()| render(&gpu, &sheets(&colors), &from_above(), [9, 9], "transparent=true"));
    assert_eq!(first.pixels, second.pixels);
    assert!(first.pixels.iter().all(|&pixel| Vec4::from(pixel).abs_diff_eq(over(&colors), 0.005)));
}

#[test]
fn sheets_that_cross_or_coincide_are_ordered_at_each_pixel() {
    let gpu = gpu!();
    let [red, green, blue] = [Vec3::X, Vec3::Y, Vec3::Z].map(|color| color.extend(0.6));
    let sloping = quad(Vec3::ZERO, Vec3::new(2.0, 1.0, 0.0), Vec3::NEG_Z * 2.0);
    let parts = [(floor([0.0; 3], 2.0), red), (sloping, green), (floor([0.0; 3], 2.0), blue)];
    let parts = parts.map(|(mesh, color)| (mesh, blended(unlit(color.truncate().into()), color.w)));
    let scene = scene_of(parts.into_iter().chain([(floor([0.0, -0.25, 0.0], 2.0), unlit([1.0; 3]))]), []);
    let expected = floor_picture(&from_above(), [32, 32], |point| {
        let order = match point.x {
            ..-0.5 => &[blue, red, Vec4::ONE][..],
            ..0.0 => &[blue, red, green, Vec4::ONE],
            _ => &[green, blue, red, Vec4::ONE],
        };
        over(order).truncate()
    });
    for rasterizer in ["compute", "hardware"] {
        let picture = render(&gpu, &scene, &from_above(), [32, 32], &format!("visibility.rasterizer={rasterizer}"));
        assert_pixels_match(&picture, &expected, 1e-4);
    }
}

#[test]
fn a_layer_is_lit_like_an_opaque_surface_by_lights_that_reach_nothing_else() {
    let (gpu, mut random) = (gpu!(), random(2));
    let lights: Vec<_> = (0..200)
        .map(|_| point_light([2.0 * random() - 1.0, 3.1, 2.0 * random() - 1.0].map(f64::from), 1.0, Some(0.4)))
        .collect();
    let paint = Material { roughness: 0.4, specular: 1.0, ..matte([0.8, 0.5, 0.2]) };
    let [opaque, half] = [paint.clone(), blended(paint, 0.5)].map(|material| {
        let parts = [(floor([0.0, 3.0, 0.0], 2.0), material), (floor([0.0; 3], 2.0), matte([1.0; 3]))];
        render(&gpu, &scene_of(parts, lights.clone()), &from_above(), [50, 37], "")
    });
    let doubled = Picture { pixels: half.pixels.iter().map(|pixel| pixel.map(|value| 2.0 * value)).collect(), ..half };
    assert_pixels_match(&doubled, &opaque, 0.02);
}

#[test]
fn blending_with_opaque_alpha_changes_nothing() {
    let gpu = gpu!();
    let [opaque, exported] = [AlphaMode::Opaque, AlphaMode::Blend].map(|alpha| {
        let textures = [(TextureSlot::BaseColor, TextureBinding::new(0))].into();
        let material = Material { alpha, textures, ..matte([1.0; 3]) };
        let parts = [floor([0.0; 3], 2.0), sphere([0.0, 0.5, 0.0], 0.4, 8)].map(|mesh| (mesh, material.clone()));
        let textures = vec![texture(16, |x, y| [40 + 13 * x as u8, 40 + 13 * y as u8, 90, 255])];
        let scene = Scene { textures, ..scene_of(parts, [sun([1.0, -1.0, 0.0], 3.0)]) };
        render(&gpu, &scene, &from_above(), [24, 24], "effects.shadows=true effects.gi=true still_frames=4")
    });
    assert_pixels_match(&exported, &opaque, 0.01);
}

#[test]
fn a_layer_takes_shadows_and_casts_them() {
    let gpu = gpu!();
    // The sun comes from the left at 45 degrees, past a roof that is out of view.
    let roof = (floor([-3.0, 3.0, 2.0], 1.99), matte([0.0; 3]));
    let sheet = (floor([0.0, 1.0, 0.0], 9.0), blended(matte([1.0, 0.0, 0.0]), 0.25));
    let ground = (floor([0.0; 3], 9.0), matte([0.0, 1.0, 0.0]));
    let scene = scene_of([roof, sheet, ground], [sun([1.0, -1.0, 0.0], PI * 2.0_f32.sqrt())]);
    let picture = render(&gpu, &scene, &from_above(), [64, 64], "effects.shadows=true still_frames=1");
    assert!(color(&picture, 32, 2).abs_diff_eq(Vec3::new(0.25, 0.75 * 0.75, 0.0), 0.005), "{}", color(&picture, 32, 2));
    assert!(color(&picture, 32, 61).abs_diff_eq(Vec3::ZERO, 0.005), "{}", color(&picture, 32, 61));
}

#[test]
fn clear_glass_vanishes_in_a_white_furnace() {
    let gpu = gpu!();
    let kinds = [(0.0, 0.0), (0.5, 0.0), (0.0, 1.0), (0.5, 1.0)].into_iter().enumerate();
    let spheres = kinds.map(|(index, (roughness, thickness))| {
        let center = [(index % 2) as f32 - 0.5, 0.0, (index / 2) as f32 - 0.5];
        (sphere(center, 0.45, 16), glass([1.0; 3], roughness, thickness))
    });
    let scene = Scene { environment: Some(Environment::uniform(Vec3::ONE)), ..scene_of(spheres, []) };
    for changes in ["", EFFECTS, "mode=reference reference.samples=32"] {
        assert_tiles_match(
            &render(&gpu, &scene, &from_above(), [32, 32], changes),
            &flat([32, 32], Vec3::ONE),
            8,
            0.03,
        );
    }
}

/// The top and the bottom of a wide slab.
fn slab(top: f32, thickness: f32, material: &Material) -> [(Mesh, Material); 2] {
    let bottom = quad(Vec3::Y * (top - thickness), Vec3::X * 20.0, Vec3::Z * 20.0);
    [floor([0.0, top, 0.0], 20.0), bottom].map(|mesh| (mesh, material.clone()))
}

#[test]
fn a_slab_shifts_by_snells_law_and_absorbs_by_beers() {
    let gpu = gpu!();
    let (attenuation_color, thickness) = (Vec3::new(0.8, 0.5, 1.0), 0.5);
    let material = Material {
        specular: 0.0,
        attenuation_color,
        attenuation_distance: 0.5,
        ..glass([1.0, 1.0, 0.6], 0.0, thickness)
    };
    // The ground's brightness tells where it is seen.
    let ramp = |point: Vec3| 0.5 + 0.1 * point.z;
    let mut ground = floor([0.0; 3], 4.0);
    ground.colors = ground.positions.iter().map(|&point| Vec3::splat(ramp(point)).extend(1.0)).collect();
    let scene = scene_of(slab(1.0, thickness, &material).into_iter().chain([(ground, unlit([1.0; 3]))]), []);
    let camera = kawara::Camera { projection: from_above().projection, ..looking([0.0, 5.0, 5.0], [0.0; 3]) };
    let inside = ((PI / 4.0).sin() / 1.5).asin();
    let expected = floor_picture(&camera, [24, 24], |point| {
        let passed = attenuation_color.powf(thickness / inside.cos() / 0.5) * Vec3::new(1.0, 1.0, 0.6);
        passed * ramp(point + Vec3::Z * thickness * (1.0 - inside.tan()))
    });
    for changes in ["", "effects.reflections=true still_frames=2", "mode=reference reference.samples=4"] {
        let mut picture = render(&gpu, &scene, &camera, [24, 24], changes);
        // The screen doesn't hold what the last rows see.
        picture.pixels[24 * 20..].copy_from_slice(&expected.pixels[24 * 20..]);
        assert_pixels_match(&picture, &expected, 0.01);
    }
}

#[test]
fn glass_and_veils_agree_with_the_reference() {
    let gpu = gpu!();
    let wine = Material {
        attenuation_color: Vec3::new(0.9, 0.3, 0.3),
        attenuation_distance: 0.5,
        ..glass([1.0; 3], 0.0, 0.7)
    };
    let materials = [
        wine,
        glass([0.7, 1.0, 0.8], 0.4, 0.7),
        glass([0.6, 0.7, 1.0], 0.3, 0.0),
        blended(matte([0.9, 0.7, 0.2]), 0.5),
    ];
    let spheres = materials.into_iter().enumerate().map(|(index, material)| {
        (sphere([(index % 2) as f32 - 0.5, 0.45, (index / 2) as f32 - 0.5], 0.4, 16), material)
    });
    let ground = [(-2.0, [0.8, 0.8, 0.8]), (2.0, [0.2, 0.3, 0.5])]
        .map(|(x, albedo)| (floor([x + 0.4, 0.0, 0.0], 2.0), matte(albedo)));
    let scene = Scene {
        environment: Some(panorama(16, |direction| 0.6 + 0.4 * direction)),
        ..scene_of(spheres.chain(ground), [sun([0.5, -1.0, 0.2], 2.0)])
    };
    let camera = looking([0.0, 2.6, 1.6], [0.0, 0.3, 0.0]);
    let [actual, expected] = [EFFECTS, "mode=reference reference.samples=96"]
        .map(|changes| without_glints(render(&gpu, &scene, &camera, [48, 48], changes), 1.5));
    assert_tiles_match(&actual, &expected, 8, 0.1);
}

#[test]
fn a_scene_of_nothing_but_glass_can_be_inspected_and_metered() {
    let gpu = gpu!();
    let scene = scene_of([(floor([0.0; 3], 2.0), blended(matte([0.2, 0.4, 0.8]), 0.3))], [sun([0.0, -1.0, 0.0], 9e4)]);
    for (show, expected) in [("albedo", Vec3::new(0.2, 0.4, 0.8)), ("normal", Vec3::Y), ("depth", Vec3::splat(5.0))] {
        let shown = mean(&render(&gpu, &scene, &from_above(), [8, 8], &format!("show={show}")));
        assert!(shown.abs_diff_eq(expected, 0.003), "{show} is {shown}");
    }
    let [veil, solid] = [0.3, 1.0].map(|alpha| {
        let mut scene = scene.clone();
        scene.materials[0].base_color.w = alpha;
        let mut renderer = Renderer::new(&gpu, scene, exact("exposure=auto transparent=true")).unwrap();
        renderer.capture(&from_above(), [8, 8]).unwrap().pixel(4, 4)
    });
    assert!((0..3).all(|channel| veil[channel].abs_diff(solid[channel]) <= 1), "{veil:?} and {solid:?}");
    assert!(veil[3].abs_diff(77) <= 1);
}

#[test]
fn frosted_glass_glows_with_a_light_behind_it() {
    let gpu = gpu!();
    let (tint, light, alpha) = (Vec3::new(1.0, 0.6, 0.3), Vec3::new(0.2, -1.0, 0.1), 0.36_f32);
    let pane = (floor([0.0; 3], 2.0), Material { specular: 0.0, ..glass(tint.into(), alpha.sqrt(), 0.0) });
    let scene = scene_of([pane], [point_light(light.as_dvec3().into(), 2.0, None)]);
    // The BTDF of KHR_materials_transmission, for a viewer straight above.
    let expected = floor_picture(&from_above(), [16, 16], |point| {
        let mirrored = ((light - point) * Vec3::new(1.0, -1.0, 1.0)).normalize();
        let half = (mirrored + Vec3::Y).normalize();
        let distribution = alpha * alpha / (PI * (half.y * half.y * (alpha * alpha - 1.0) + 1.0).powi(2));
        let visibility = 0.5 / (mirrored.y + (alpha * alpha + (1.0 - alpha * alpha) * mirrored.y.powi(2)).sqrt());
        tint * distribution * visibility * mirrored.y * 2.0 / light.distance_squared(point)
    });
    let pipeline = format!("{EFFECTS} {} still_frames=2", backends(&gpu)[1]);
    for changes in ["", &pipeline, "mode=reference reference.samples=16"] {
        assert_pixels_match(&render(&gpu, &scene, &from_above(), [16, 16], changes), &expected, 0.01);
    }
}

#[test]
fn frosted_glass_makes_no_fireflies_of_small_bright_parts_of_the_environment() {
    let (gpu, mut random) = (gpu!(), random(9));
    let pane = (floor([0.0; 3], 2.0), Material { specular: 0.0, ..glass([1.0; 3], 0.6, 0.0) });
    let texels = (0..128 * 64).map(|_| Vec3::splat(if random() < 0.01 { 100.0 } else { 0.1 })).collect();
    let scene = Scene { environment: Some(Environment { size: [128, 64], texels }), ..scene_of([pane], []) };
    let picture = render(&gpu, &scene, &from_above(), [32, 32], &format!("{EFFECTS} still_frames=2"));
    let reference = render(&gpu, &scene, &from_above(), [8, 8], "mode=reference reference.samples=512");
    // Every pixel looks the same way, and so has the same answer. With no blur, one is seven times too bright.
    let worst = picture.pixels.iter().map(|pixel| (pixel[1] / mean(&reference).y - 1.0).abs()).fold(0.0, f32::max);
    assert!(worst < 1.5, "a pixel is off by {worst}");
}

#[test]
fn the_colour_of_clear_texels_does_not_tint_a_distant_blended_texture() {
    let gpu = gpu!();
    let chequer = texture(256, |x, y| if (x + y) % 2 == 0 { [255, 0, 0, 255] } else { [0, 255, 0, 0] });
    let textures = [(TextureSlot::BaseColor, TextureBinding::new(0))].into();
    let card = (floor([0.0; 3], 1.0), Material { textures, ..blended(unlit([1.0; 3]), 1.0) });
    let scene = Scene { textures: vec![chequer], ..scene_of([card], []) };
    let color = mean(&render(&gpu, &scene, &from_above(), [16, 16], ""));
    assert!(color.abs_diff_eq(Vec3::new(0.5, 0.0, 0.0), 0.02), "{color}");
}

#[test]
fn a_thicket_of_cards_with_solid_soft_and_clear_parts_equals_the_reference() {
    let (gpu, mut random) = (gpu!(), random(3));
    let leaf = texture(64, |x, y| {
        let radius = (x as f32 - 31.5).hypot(y as f32 - 31.5);
        [255, 255, 255, (255.0 * (20.0 - radius) / 12.0) as u8]
    });
    let cards = (0..40).map(|_| {
        let mut vector = || Vec3::new(random(), random(), random());
        let (center, tilt, color) = (1.6 * vector() - 0.8, 0.5 * vector() - 0.25, 0.2 + 0.8 * vector());
        let textures = [(TextureSlot::BaseColor, TextureBinding::new(0))].into();
        (quad(center, Vec3::X + tilt, Vec3::NEG_Z + tilt), Material { textures, ..blended(unlit(color.into()), 1.0) })
    });
    let scene = Scene { textures: vec![leaf], ..scene_of(cards, []) };
    let expected = render(&gpu, &scene, &from_above(), [40, 40], "mode=reference reference.samples=256");
    for rasterizer in ["compute", "hardware"] {
        let picture = render(&gpu, &scene, &from_above(), [40, 40], &format!("visibility.rasterizer={rasterizer}"));
        assert_tiles_match(&picture, &expected, 4, 0.05);
    }
}

#[test]
fn more_layers_than_all_pixels_have_room_for_degrade_alike_everywhere() {
    let colors: Vec<_> =
        (0..48).map(|index| Vec4::new(f32::from(index < 20), 0.3, f32::from(index >= 20), 0.04)).collect();
    let picture = render(&gpu!(), &sheets(&colors), &from_above(), [300, 300], "transparent=true");
    assert!(picture.pixels.iter().all(|&pixel| Vec4::from(pixel).abs_diff_eq(over(&colors), 0.002)));
}
