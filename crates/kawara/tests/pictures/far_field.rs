//! Thousands of lights with no range, against the sum over all of them.

use kawara::glam::{DVec3, Vec3};
use kawara::scene::{Light, LightKind, Material};
use kawara::{Camera, Renderer, Scene};

use crate::compare::{assert_pixels_match, assert_tiles_match, mean};
use crate::stage::*;

const SIZE: [u32; 2] = [96, 56];

/// Lamps as Blender exports them, of many colours and strengths, over a square of 100 metres.
fn lamps(count: usize) -> Vec<Light> {
    let mut random = random(7);
    let lamp = |_| {
        let position = [100.0 * random() - 50.0, 2.0 + 2.0 * random(), 100.0 * random() - 50.0].map(f64::from);
        let intensity = 54_000.0 * (0.2 + random()) * Vec3::new(1.0, 0.4 + 0.6 * random(), random());
        Light { intensity, ..point_light(position, 1.0, None) }
    };
    (0..count).map(lamp).collect()
}

/// The [`lamps`] as spot lights, each put and aimed by `place`, which also has a random direction to use.
fn spots(count: usize, [inner_angle, outer_angle]: [f32; 2], place: fn(DVec3, Vec3) -> (DVec3, Vec3)) -> Vec<Light> {
    let mut random = random(3);
    let spot = |lamp: Light| {
        let LightKind::Point { position, range } = lamp.kind else { unreachable!() };
        let (height, around) = (2.0 * random() - 1.0, std::f32::consts::TAU * random());
        let any = (kawara::glam::Vec2::from_angle(around) * (1.0 - height * height).sqrt()).extend(height);
        let (position, direction) = place(position, any);
        Light { kind: LightKind::Spot { position, range, direction, inner_angle, outer_angle }, ..lamp }
    };
    lamps(count).into_iter().map(spot).collect()
}

/// The wall and the ball face the far lamps, which give them most of their light.
fn yard(lights: Vec<Light>) -> Scene {
    let wall = quad(Vec3::new(-6.0, 0.75, -8.0), Vec3::X * 8.0, Vec3::Y * 0.75);
    let shapes = [floor([0.0; 3], 60.0), wall, sphere([2.0, 0.8, 0.0], 0.8, 8)];
    scene_of(shapes.map(|shape| (shape, matte([0.6; 3]))), lights)
}

fn camera() -> Camera {
    looking([0.0, 1.7, 7.0], [0.0; 3])
}

#[test]
fn thousands_are_as_bright_as_their_exact_sum_for_a_twentieth_of_the_work() {
    let gpu = gpu!();
    let draw = |changes| {
        let mut renderer = Renderer::new(&gpu, yard(lamps(8192)), exact(changes)).unwrap();
        renderer.count_work(&camera(), SIZE).unwrap();
        (renderer.radiance().unwrap(), renderer.statistics().lights.evaluated_per_pixel.unwrap())
    };
    let (all, _) = draw("lights.culling=none");
    for (grouped, evaluated) in LISTS.map(draw) {
        assert!((mean(&grouped) / mean(&all)).abs_diff_eq(Vec3::ONE, 0.02));
        assert_tiles_match(&grouped, &all, 8, 0.04);
        assert_pixels_match(&grouped, &all, 0.05);
        assert!(evaluated < 400.0, "{evaluated} lights a pixel");
    }
}

#[test]
fn thousands_of_spot_lights_are_too_however_they_are_aimed() {
    let gpu = gpu!();
    // The cones that glTF and Blender give by default, and a floodlight's.
    let (soft, sharp, wide) = ([0.0, 0.785], [0.334, 0.393], [1.2, 1.5]);
    // With the most lights that a pixel may evaluate, and the worst that a tile may be off.
    let cases = [
        ("any way, wide", spots(8192, wide, |at, any| (at, any)), 350.0, 0.04),
        ("any way, soft", spots(8192, soft, |at, any| (at, any)), 350.0, 0.04),
        ("any way, sharp", spots(8192, sharp, |at, any| (at, any)), 200.0, 0.11),
        ("down", spots(8192, wide, |at, _| (at, Vec3::NEG_Y)), 450.0, 0.04),
        ("down from high up", spots(8192, soft, |at, _| (at + 30.0 * DVec3::Y, Vec3::NEG_Y)), 300.0, 0.04),
        ("the same, sharp", spots(8192, sharp, |at, _| (at + 30.0 * DVec3::Y, Vec3::NEG_Y)), 100.0, 0.09),
        ("at one point", spots(8192, sharp, |at, _| (at, -at.as_vec3().normalize())), 2000.0, 0.04),
        ("down from one rig", spots(2048, sharp, |at, _| (0.03 * at + 10.0 * DVec3::Y, Vec3::NEG_Y)), 40.0, 0.04),
        ("any way from one rig", spots(2048, soft, |at, any| (0.03 * at + 6.0 * DVec3::Y, any)), 150.0, 0.04),
    ];
    for ((name, lights, most, worst), lists) in cases.into_iter().zip(LISTS.into_iter().cycle()) {
        let [(grouped, evaluated, _), (all, _, reaching)] = [lists, "lights.culling=none"].map(|changes| {
            let mut renderer = Renderer::new(&gpu, yard(lights.clone()), exact(changes)).unwrap();
            renderer.count_work(&camera(), SIZE).unwrap();
            let counts = renderer.statistics().lights;
            (renderer.radiance().unwrap(), counts.evaluated_per_pixel.unwrap(), counts.contributing_per_pixel.unwrap())
        });
        println!("{name}: {evaluated:.0} lights a pixel for {reaching:.0}; brightness {}", mean(&grouped) / mean(&all));
        assert!((mean(&grouped) / mean(&all)).abs_diff_eq(Vec3::ONE, 0.025));
        assert_tiles_match(&grouped, &all, 8, worst);
        assert!(evaluated < most);
    }
}

#[test]
fn their_highlights_keep_their_light_at_grazing_angles() {
    let (gpu, mut scene) = (gpu!(), yard(lamps(2048)));
    scene.materials.fill(Material { roughness: 0.5, specular: 1.0, ..matte([0.6; 3]) });
    let [grouped, all] =
        ["tiled", "none"].map(|culling| render(&gpu, &scene, &camera(), SIZE, &format!("lights.culling={culling}")));
    assert!((mean(&grouped) / mean(&all)).abs_diff_eq(Vec3::ONE, 0.03));
    assert_tiles_match(&grouped, &all, 8, 0.12);
}

#[test]
fn a_few_stay_exact() {
    let gpu = gpu!();
    let [tiled, all] = ["tiled", "none"]
        .map(|culling| render(&gpu, &yard(lamps(256)), &camera(), SIZE, &format!("lights.culling={culling}")));
    assert_pixels_match(&tiled, &all, 1e-5);
}

#[test]
fn groups_follow_lights_that_are_moved_added_and_given_a_range() {
    let gpu = gpu!();
    let lights = [lamps(600), spots(1100, [0.5, 1.0], |at, any| (at, any))].concat();
    let mut renderer = Renderer::new(&gpu, yard(lights), exact("")).unwrap();
    renderer.render(&camera(), SIZE).unwrap();
    let edits: [fn(&mut Renderer); 9] = [
        |renderer| renderer.set_light(5, point_light([0.0, 0.5, 2.0], 1e5, None)).unwrap(),
        |renderer| _ = renderer.add_light(point_light([-2.0, 0.5, 1.0], 1e5, Some(3.0))).unwrap(),
        |renderer| renderer.set_light(5, point_light([1.0, 0.5, 2.0], 1e5, Some(2.0))).unwrap(),
        |renderer| renderer.set_light(700, spots(1, [0.2, 0.4], |_, _| (DVec3::Y, Vec3::NEG_Y))[0]).unwrap(),
        |renderer| renderer.set_light(1, sun([1.0, -1.0, 0.0], 1e5)).unwrap(),
        |renderer| _ = renderer.add_light(sun([-1.0, -1.0, 0.0], 2e5)).unwrap(),
        |renderer| {
            let place = |light: &Light| match light.kind {
                LightKind::Point { position, .. } | LightKind::Spot { position, .. } => position + DVec3::X,
                LightKind::Directional { .. } => DVec3::ZERO,
            };
            renderer.move_lights(&Vec::from_iter(renderer.scene().lights.iter().map(place))).unwrap();
            renderer.set_light(9, point_light([0.0, 0.5, 3.0], 1e5, None)).unwrap();
        },
        |renderer| renderer.edit_lights(|lights| lights.rotate_left(333)).unwrap(),
        |renderer| renderer.edit_lights(|lights| lights.truncate(100)).unwrap(),
    ];
    for edit in edits {
        edit(&mut renderer);
        renderer.render(&camera(), SIZE).unwrap();
        let all = render(&gpu, renderer.scene(), &camera(), SIZE, "lights.culling=none");
        assert_tiles_match(&renderer.radiance().unwrap(), &all, 8, 0.04);
    }
}

#[test]
fn they_do_not_light_a_closed_room_from_outside() {
    let gpu = gpu!();
    let is_outside =
        |light: &Light| matches!(light.kind, LightKind::Point { position, .. } if position.length() > 10.0);
    let spots = spots(1100, [0.3, 0.5], |at, any| (at + 10.0 * at.normalize(), any));
    let outside = lamps(1024).into_iter().filter(is_outside).chain(spots);
    let room = Material { double_sided: true, ..matte([0.6; 3]) };
    let scene = scene_of([(sphere([0.0; 3], 9.0, 6), room.clone()), (floor([0.0; 3], 20.0), room)], outside);
    let [open, closed] = ["", "effects.shadows=true still_frames=2"]
        .map(|changes| mean(&render(&gpu, &scene, &camera(), [32, 20], changes)).x);
    assert!(open > 0.0 && closed < 1e-4 * open, "{closed} of {open} gets in");
}

#[test]
fn shadow_rays_find_distant_lights_in_proportion() {
    let gpu = gpu!();
    let draw = |lights| {
        render(&gpu, &yard(lamps(512)), &camera(), [48, 32], &format!("{lights} effects.shadows=true still_frames=16"))
    };
    let all = draw("lights.culling=none");
    LISTS.map(draw).iter().for_each(|grouped| assert_tiles_match(grouped, &all, 16, 0.08));
}
