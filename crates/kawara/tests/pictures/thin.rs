//! The thin G-buffer against the full one.

use kawara::glam::Vec3;
use kawara::scene::{Light, Material};
use kawara::{Renderer, Scene};

use crate::compare::{assert_pixels_match, assert_tiles_match};
use crate::stage::{exact, floor, gpu, looking, matte, point_light, render, scene_of, sphere, sun, unlit};

const SIZE: [u32; 2] = [64, 48];

/// A ball of each kind of material under coloured lights.
fn balls(brightness: f32) -> Scene {
    let plastic = Material { specular: 1.0, roughness: 0.4, ..matte([0.8, 0.1, 0.3]) };
    let materials = [
        Material { metallic: 1.0, roughness: 0.6, ..matte([1.0, 0.7, 0.3]) },
        Material { clearcoat: 1.0, clearcoat_roughness: 0.3, ..plastic.clone() },
        plastic,
        unlit([0.2 * brightness.min(1.0); 3]),
    ];
    let balls =
        (0_u8..).zip(materials).map(|(at, material)| (sphere([f32::from(at) - 1.5, 0.4, 0.0], 0.4, 12), material));
    let lamps = [([-2.0, 2.0, 1.0], [9.0, 3.0, 1.0]), ([2.0, 1.5, -1.5], [1.0, 4.0, 9.0])].map(|(place, color)| {
        Light { intensity: Vec3::from(color) * brightness, ..point_light(place, 1.0, Some(20.0)) }
    });
    let lights = lamps.into_iter().chain([sun([0.3, -1.0, -0.4], 0.3 * brightness)]);
    scene_of(balls.chain([(floor([0.0; 3], 9.0), matte([0.3, 0.6, 0.4]))]), lights)
}

#[test]
fn it_gives_the_same_picture_and_exposure_from_half_the_bytes() {
    let (gpu, camera) = (gpu!(), looking([0.0, 2.0, 4.0], [0.0; 3]));
    for brightness in [1e-4, 1e5] {
        let mut renderer = Renderer::new(&gpu, balls(brightness), exact("")).unwrap();
        let [full, thin] = ["full", "thin"].map(|gbuffer| {
            renderer.set_settings(exact(&format!("gbuffer={gbuffer} exposure=auto"))).unwrap();
            renderer.settle(&camera, SIZE).unwrap();
            (renderer.radiance().unwrap(), renderer.exposure().unwrap(), renderer.statistics().gbuffer_bytes_per_pixel)
        });
        assert_pixels_match(&thin.0, &full.0, 0.015);
        assert!((thin.1 / full.1 - 1.0).abs() < 0.01, "exposed by {} and not {}", thin.1, full.1);
        assert_eq!((full.2, thin.2), (16, 8));
    }
}

#[test]
fn it_gives_the_same_shadows() {
    let (gpu, camera) = (gpu!(), looking([0.0, 2.0, 4.0], [0.0; 3]));
    let [full, thin] = ["full", "thin"].map(|gbuffer| {
        render(&gpu, &balls(1.0), &camera, SIZE, &format!("gbuffer={gbuffer} effects.shadows=true still_frames=32"))
    });
    assert_tiles_match(&thin, &full, 8, 0.05);
}
