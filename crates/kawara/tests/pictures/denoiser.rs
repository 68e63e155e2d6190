//! Does the denoiser keep the detail that formulas say is there?

use std::f32::consts::PI;

use kawara::glam::{DVec3, Vec3};
use kawara::scene::{Environment, Light, LightKind, Mesh};
use kawara::{Camera, Gpu, Picture, Renderer, Scene};

use crate::compare::{assert_tiles_match, color};
use crate::materials::panorama;
use crate::shadows::{canopy, under_the_occluders};
use crate::stage::*;

const SIDE: u32 = 64;

#[test]
fn grooves_one_pixel_wide_show_in_indirect_light_after_four_frames() {
    const TILT: f32 = 0.12;
    let gpu = gpu!();
    let strip = |column: u32| {
        let center = Vec3::X * ((2 * column + 1) as f32 / SIDE as f32 - 1.0);
        let normal = Vec3::new(if column.is_multiple_of(2) { TILT } else { -TILT }, 1.0, 0.0).normalize();
        (Mesh { normals: vec![normal; 4], ..quad(center, Vec3::X / SIDE as f32, Vec3::NEG_Z) }, matte([1.0; 3]))
    };
    let environment = Some(panorama(16, |direction| Vec3::splat(1.0 + 0.9 * direction.x)));
    let scene = Scene { environment, ..scene_of((0..SIDE).map(strip), []) };
    let picture = render(&gpu, &scene, &from_above(), [SIDE; 2], "effects.gi=true still_frames=4");
    // Under a sky of 1 + a·direction, a white surface gives 1 + ⅔ a·normal.
    let expected = 2.0 * (2.0 / 3.0) * 0.9 * TILT;
    for top in (0..SIDE).step_by(16) {
        let pairs = (top..top + 16).flat_map(|y| (0..SIDE).step_by(2).map(move |x| (x, y)));
        let contrast = pairs.map(|(x, y)| color(&picture, x, y).x - color(&picture, x + 1, y).x).sum::<f32>() / 512.0;
        assert!((contrast / expected - 1.0).abs() < 0.25, "{contrast} and not {expected}, from row {top}");
    }
}

/// The canopy's shadow under a sun straight above and an even sky, after a pan that never stops on whole pixels.
fn after_a_pan(gpu: &Gpu, angular_radius: f32) -> Picture<f32> {
    let sun =
        Light { kind: LightKind::Directional { direction: Vec3::NEG_Y, angular_radius }, intensity: Vec3::splat(PI) };
    let scene = Scene { environment: Some(Environment::uniform(Vec3::ONE)), ..canopy([sun]) };
    let mut renderer = Renderer::new(gpu, scene, exact("effects.shadows=true")).unwrap();
    for frames_left in (0..48).rev() {
        let shift = DVec3::new(0.37, 0.0, 0.21) * f64::from(frames_left) * 2.0 / f64::from(SIDE);
        let camera = Camera { position: under_the_occluders().position + shift, ..from_above() };
        renderer.render(&camera, [SIDE; 2]).unwrap();
    }
    renderer.radiance().unwrap()
}

#[test]
fn in_motion_a_hard_shadow_stays_hard_and_a_soft_one_keeps_its_profile() {
    let gpu = gpu!();
    for (angular_radius, tile, tolerance) in [(0.002f32, 1, 0.01), (0.15, 4, 0.06)] {
        // The share of the sun's disc that the canopy leaves, over a spiral of points.
        let expected = floor_picture(&under_the_occluders(), [SIDE; 2], |point| {
            let is_lit = |index: &u32| {
                let (radius, turn) = (((*index as f32 + 0.5) / 512.0).sqrt(), 2.399_963 * *index as f32);
                let crossing = point + angular_radius.tan() * radius * Vec3::new(turn.cos(), 0.0, turn.sin());
                crossing.x.abs().max(crossing.z.abs()) > 0.25
            };
            Vec3::splat(1.0 + (0..512).filter(is_lit).count() as f32 / 512.0)
        });
        assert_tiles_match(&after_a_pan(&gpu, angular_radius), &expected, tile, tolerance);
    }
}
