//! The reference against Mitsuba 3 and formulas, and real time against the reference, on both back ends.

use std::f32::consts::PI;
use std::path::Path;

use kawara::glam::{DVec3, Vec3};
use kawara::scene::{AlphaMode, Environment, Material, TextureBinding, TextureSlot};
use kawara::{Camera, Picture, Renderer, Scene};

use crate::compare::{assert_pixels_match, assert_tiles_match, color, mean};
use crate::materials::furnace;
use crate::shadows::{chequer, is_hole, under_the_occluders, walls_with_a_decal};
use crate::stage::*;

const EFFECTS: &str = "effects.shadows=true effects.ao=true effects.reflections=true effects.gi=true";
const ROOM_SIZE: [u32; 2] = [48, 48];

/// A room of `fixtures/rooms.py`, and Mitsuba's picture of it.
fn room(name: &str) -> (Scene, Picture<f32>) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name);
    let texels = Environment::load(path.with_extension("exr")).unwrap().texels;
    let pixels = texels.iter().map(|texel| texel.extend(1.0).to_array()).collect();
    (Scene::load(path.with_extension("gltf")).unwrap(), Picture { size: ROOM_SIZE, pixels })
}

fn mirror() -> Material {
    Material { roughness: 0.0, ..Default::default() }
}

#[test]
fn the_reference_equals_mitsuba() {
    let gpu = gpu!();
    for (name, backend) in ["room_points", "room_panel"].into_iter().zip(backends(&gpu)) {
        let (scene, mitsuba) = room(name);
        let picture = render(
            &gpu,
            &scene,
            &scene.cameras[0],
            ROOM_SIZE,
            &format!("mode=reference reference.samples=640 aa=taa {backend}"),
        );
        assert_tiles_match(&picture, &mitsuba, 8, 0.025);
    }
}

#[test]
fn real_time_settles_near_the_reference() {
    let gpu = gpu!();
    for name in ["room_points", "room_panel"] {
        let (scene, mitsuba) = room(name);
        let picture = render(&gpu, &scene, &scene.cameras[0], ROOM_SIZE, &format!("{EFFECTS} aa=taa still_frames=64"));
        assert_tiles_match(&picture, &mitsuba, 8, 0.1);
    }
}

#[test]
fn a_pipeline_and_inline_queries_give_the_same_picture_every_time() {
    let (gpu, (mut scene, _)) = (gpu!(), room("room_points"));
    add(&mut scene, sphere([0.4, 0.4, -0.3], 0.4, 8), Material { roughness: 0.3, ..mirror() });
    let [inline, pipeline, again] = [0, 1, 0].map(|backend| {
        render(
            &gpu,
            &scene,
            &scene.cameras[0],
            ROOM_SIZE,
            &format!("{EFFECTS} still_frames=20 {}", backends(&gpu)[backend]),
        )
    });
    assert_tiles_match(&pipeline, &inline, 4, 0.02);
    assert!(inline == again);
}

#[test]
fn paths_come_out_the_same_however_many_of_their_rays_go_in_waves() {
    let (gpu, (mut scene, _)) = (gpu!(), room("room_panel"));
    add(&mut scene, sphere([0.4, 0.4, -0.3], 0.4, 8), mirror());
    let camera = scene.cameras[0].clone();
    // Two paths for each of so many pixels are more than there are slots. A still picture takes them in two batches,
    // and a live frame as slots come free.
    let size = [400, 340];
    let [inline, pipeline] = backends(&gpu);
    let [alone, in_waves, again] = [(0, pipeline), (3, inline), (3, inline)].map(|(waves, backend)| {
        let settings = exact(&format!("{EFFECTS} {backend} still_frames=1 rays.bounces=5 rays.waves={waves}"));
        let mut renderer = Renderer::new(&gpu, scene.clone(), settings).unwrap();
        renderer.render(&camera, size).unwrap();
        let live = renderer.radiance().unwrap();
        renderer.settle(&camera, size).unwrap();
        [live, renderer.radiance().unwrap()]
    });
    (0..2).for_each(|kind| assert_tiles_match(&in_waves[kind], &alone[kind], 20, 0.01));
    assert!(again[1] == in_waves[1]);
}

#[test]
fn rays_find_no_more_light_in_a_furnace_than_is_there() {
    let gpu = gpu!();
    let even = Picture { size: [32, 32], pixels: vec![[2.0, 2.0, 2.0, 1.0]; 32 * 32] };
    for changes in [&format!("{EFFECTS} still_frames=32"), "mode=reference reference.samples=128 reference.bounces=32"]
    {
        assert_tiles_match(&render(&gpu, &furnace(), &from_above(), [32, 32], changes), &even, 8, 0.025);
    }
}

#[test]
fn one_bounce_is_direct_light_from_any_number_of_lights() {
    let (gpu, mut random) = (gpu!(), random(9));
    let lights = [(); 300].map(|()| {
        point_light([random() * 6.0 - 3.0, 0.3 + random(), random() * 6.0 - 3.0].map(f64::from), random(), Some(1.5))
    });
    let scene = scene_of(
        [(floor([0.0; 3], 4.0), matte([0.8; 3]))],
        lights.into_iter().chain([sun([1.0, -1.0, 0.0], 2.0), sun([0.0, -1.0, 1.0], 1.0)]),
    );
    let [reference, summed] = ["mode=reference reference.bounces=1", ""]
        .map(|changes| render(&gpu, &scene, &from_above(), [24, 24], changes));
    assert_tiles_match(&reference, &summed, 4, 0.03);
}

#[test]
fn a_ceiling_blocks_its_share_of_the_sky_once() {
    let gpu = gpu!();
    let parts = [(floor([0.0; 3], 1.0), matte([1.0; 3])), (floor([0.0, 1.0, 0.0], 1.0), matte([0.0; 3]))];
    let scene = Scene { environment: Some(Environment::uniform(Vec3::ONE)), ..scene_of(parts, []) };
    // The form factor from a point to a parallel rectangle with a corner straight above it, one metre up.
    let corner = |a: f32, b: f32| {
        [(a, b), (b, a)].map(|(a, b)| a / a.hypot(1.0) * (b / a.hypot(1.0)).atan()).iter().sum::<f32>() / (2.0 * PI)
    };
    let expected = floor_picture(&under_the_occluders(), [32, 32], |point| {
        let quarters = [1.0 - point.x, 1.0 + point.x].map(|a| corner(a, 1.0 - point.z) + corner(a, 1.0 + point.z));
        Vec3::splat(1.0 - quarters[0] - quarters[1])
    });
    for effects in ["effects.ao=true", "effects.gi=true", "effects.ao=true effects.gi=true"] {
        let picture = render(
            &gpu,
            &scene,
            &under_the_occluders(),
            [32, 32],
            &format!("{effects} effects.ao_distance=9 still_frames=48"),
        );
        assert_tiles_match(&picture, &expected, 8, 0.05);
    }
    let short_range = render(&gpu, &scene, &under_the_occluders(), [32, 32], "effects.ao=true effects.ao_distance=0.9");
    assert!(short_range.pixels.iter().all(|pixel| (pixel[0] - 1.0).abs() < 0.005));
}

#[test]
fn a_single_sided_panel_lights_only_what_is_in_front() {
    let gpu = gpu!();
    let glowing = Material { emissive: Vec3::splat(50.0), ..matte([0.0; 3]) };
    let scene = scene_of(
        [(floor([0.0; 3], 1.0), matte([1.0; 3])), (quad(Vec3::Y * 0.8, Vec3::NEG_Z * 0.2, Vec3::Y * 0.2), glowing)],
        [],
    );
    let picture = render(&gpu, &scene, &under_the_occluders(), [32, 32], "effects.shadows=true");
    assert!(color(&picture, 24, 16).x > 0.5 && color(&picture, 4, 16).x < 0.005);
}

#[test]
fn a_mirror_shows_a_masked_chequer() {
    let gpu = gpu!();
    let mut scene = chequer(unlit([1.0, 0.0, 0.0]));
    add(&mut scene, floor([0.0; 3], 4.0), mirror());
    scene.environment = Some(Environment::uniform(Vec3::Z));
    let expected =
        floor_picture(&under_the_occluders(), [16, 16], |point| if is_hole(point) { Vec3::Z } else { Vec3::X });
    for backend in backends(&gpu) {
        let picture =
            render(&gpu, &scene, &under_the_occluders(), [16, 16], &format!("effects.reflections=true {backend}"));
        assert_tiles_match(&picture, &expected, 4, 0.25);
    }
}

#[test]
fn a_mirror_shows_the_wall_in_the_holes_of_a_decal() {
    let (gpu, red) = (gpu!(), Material { double_sided: true, ..unlit([1.0, 0.0, 0.0]) });
    let expected = floor_picture(&under_the_occluders(), [16, 16], |_| Vec3::X);
    for mut scene in walls_with_a_decal(&red, &red) {
        add(&mut scene, floor([0.0; 3], 4.0), mirror());
        scene.environment = Some(Environment::uniform(Vec3::Z));
        for changes in backends(&gpu).map(|backend| format!("effects.reflections=true still_frames=2 {backend}")) {
            assert_pixels_match(&render(&gpu, &scene, &under_the_occluders(), [16, 16], &changes), &expected, 0.02);
        }
    }
}

#[test]
fn light_that_came_through_many_panes_bounces_on() {
    let gpu = gpu!();
    let pane = Material { alpha: AlphaMode::Blend, base_color: Vec3::ZERO.extend(0.1), ..matte([0.0; 3]) };
    // The sun reaches the floor through six panes, and the wall only by way of the floor.
    let panes = (0..6).map(|pane| floor([0.0, 9.0 + pane as f32, 0.0], 4.0));
    let solid = [floor([0.0; 3], 2.0), quad(Vec3::Y, Vec3::X * 2.0, Vec3::Y)].map(|mesh| (mesh, matte([0.8; 3])));
    let scene = scene_of(solid.into_iter().chain(panes.map(|mesh| (mesh, pane.clone()))), [sun([0.0, -1.0, 0.0], PI)]);
    let camera = looking([0.0, 1.0, 2.0], [0.0, 1.0, 0.0]);
    let [real_time, reference] = [&format!("{EFFECTS} still_frames=32"), "mode=reference reference.samples=128"]
        .map(|changes| render(&gpu, &scene, &camera, [32, 32], changes));
    assert_tiles_match(&real_time, &reference, 16, 0.1);
}

#[test]
fn a_mirror_is_sharp_however_far_away_the_thing_that_it_shows() {
    let gpu = gpu!();
    // The edge of a lamp 100 m up, which the narrowest lobe of a highlight would spread over half a metre.
    let glowing = Material { emissive: Vec3::ONE, double_sided: true, ..matte([0.0; 3]) };
    let scene = scene_of([(floor([0.0; 3], 4.0), mirror()), (floor([2.0, 100.0, 0.0], 2.0), glowing)], []);
    let expected = floor_picture(&from_above(), [32, 32], |point| Vec3::splat(f32::from(point.x > 0.0)));
    for changes in ["effects.reflections=true still_frames=8", "mode=reference reference.samples=8"] {
        assert_pixels_match(&render(&gpu, &scene, &from_above(), [32, 32], changes), &expected, 0.02);
    }
}

#[test]
fn a_texture_seen_only_in_a_mirror_streams_in_at_the_footprint_of_the_ray() {
    let gpu = gpu!();
    let painted = Material {
        double_sided: true,
        textures: [(TextureSlot::BaseColor, TextureBinding::new(0))].into(),
        ..unlit([1.0; 3])
    };
    let stripes = texture(2048, |x, _| [if x / 16 % 2 == 0 { 255 } else { 0 }, 128, 0, 255]);
    let scene = Scene {
        textures: vec![stripes],
        ..scene_of([(floor([0.0; 3], 4.0), mirror()), (floor([0.0, 0.01, 0.0], 1.0), painted)], [])
    };
    let camera = Camera { position: DVec3::Y * 0.005, ..from_above() };
    let mut renderer = Renderer::new(&gpu, scene, exact("effects.reflections=true still_frames=2")).unwrap();
    renderer.settle(&camera, [512, 512]).unwrap();
    // Each stripe is four pixels wide, which the pinned mips could not show.
    let picture = renderer.radiance().unwrap();
    assert!((1..512).step_by(8).all(|x| color(&picture, x, 200).x > 0.8 && color(&picture, x + 4, 200).x < 0.2));
    let textures = renderer.statistics().textures;
    assert!(textures.tiles_loaded > 0 && textures.resident_bytes < textures.virtual_bytes / 2, "{textures:?}");
}

#[test]
fn a_still_view_does_not_crawl_and_a_light_switched_off_is_gone_at_once() {
    let (gpu, (scene, _)) = (gpu!(), room("room_points"));
    let camera = scene.cameras[0].clone();
    let mut remaining = scene.clone();
    remaining.lights.remove(0);
    for backend in backends(&gpu) {
        let changes = format!("{EFFECTS} {backend} still_frames=48");
        let mut renderer = Renderer::new(&gpu, scene.clone(), exact(&changes)).unwrap();
        renderer.settle(&camera, ROOM_SIZE).unwrap();
        let before = renderer.radiance().unwrap();
        renderer.render(&camera, ROOM_SIZE).unwrap();
        assert_tiles_match(&renderer.radiance().unwrap(), &before, 4, 0.04);

        renderer.edit_lights(|lights| lights[0].intensity = Vec3::ZERO).unwrap();
        (0..4).for_each(|_| _ = renderer.render(&camera, ROOM_SIZE).unwrap());
        assert_tiles_match(
            &renderer.radiance().unwrap(),
            &render(&gpu, &remaining, &camera, ROOM_SIZE, &changes),
            16,
            0.12,
        );
    }
}

#[test]
fn the_one_lamp_in_view_is_gone_at_once_however_bright_the_rest() {
    let (gpu, (mut scene, _)) = (gpu!(), room("room_points"));
    scene.lights = vec![scene.lights[0], point_light([50.0, 0.0, 0.0], 1e5, Some(1.0))];
    let camera = scene.cameras[0].clone();
    let mut renderer = Renderer::new(&gpu, scene, exact(EFFECTS)).unwrap();
    renderer.settle(&camera, ROOM_SIZE).unwrap();
    assert!(mean(&renderer.radiance().unwrap()).x > 0.01);
    renderer.remove_light(0).unwrap();
    renderer.render(&camera, ROOM_SIZE).unwrap();
    assert_eq!(mean(&renderer.radiance().unwrap()), Vec3::ZERO);
}

#[test]
fn a_faint_flicker_leaves_the_rest_of_the_picture_steady() {
    let (gpu, (mut scene, _)) = (gpu!(), room("room_panel"));
    let (camera, diode) = (scene.cameras[0].clone(), scene.materials.len());
    let glowing = |level: f32| Material { emissive: Vec3::splat(level), ..matte([0.0; 3]) };
    add(&mut scene, sphere([0.0, 0.1, 0.0], 0.005, 4), glowing(1.0));
    let candle = scene.lights.len();
    scene.lights.push(point_light([0.0, 0.5, 0.0], 1e-4, None));
    let mut renderer = Renderer::new(&gpu, scene, exact(EFFECTS)).unwrap();
    let mut next_frame = |frame: u32| {
        let level = 1.0 + (frame % 2) as f32;
        renderer.set_material(diode, glowing(level)).unwrap();
        renderer.set_light(candle, point_light([0.0, 0.5, 0.0], 1e-4 * level, None)).unwrap();
        renderer.render(&camera, ROOM_SIZE).unwrap();
        renderer.radiance().unwrap()
    };
    let frames = Vec::from_iter((0..32).map(&mut next_frame));
    assert_tiles_match(&frames[31], &frames[30], 4, 0.06);
}

#[test]
fn the_light_of_a_lamp_that_is_taken_away_does_not_linger() {
    let (gpu, (scene, _)) = (gpu!(), room("room_panel"));
    let (camera, panel) = (scene.cameras[0].clone(), scene.instances.len() - 1);
    let mut renderer = Renderer::new(&gpu, scene, exact(EFFECTS)).unwrap();
    renderer.settle(&camera, ROOM_SIZE).unwrap();
    renderer.remove_instance(panel).unwrap();
    let mut after = |frames: u32| {
        (0..frames).for_each(|_| _ = renderer.render(&camera, ROOM_SIZE).unwrap());
        mean(&renderer.radiance().unwrap()).x
    };
    let [first, soon, later] = [1, 24, 96].map(&mut after);
    assert!(soon < 0.3 * first && later < 0.06 * first, "{first} fell to {soon} and {later}");
}

#[test]
fn the_radiance_cache_saves_rays_and_keeps_the_light() {
    let (gpu, (scene, _)) = (gpu!(), room("room_points"));
    let (camera, size) = (scene.cameras[0].clone(), [160, 160]);
    let [cached, traced] = [true, false].map(|caches| {
        let settings = exact(&format!("effects.gi=true rays.adaptive=false still_frames=20 rays.cache={caches}"));
        let mut renderer = Renderer::new(&gpu, scene.clone(), settings).unwrap();
        renderer.settle(&camera, size).unwrap();
        renderer.count_work(&camera, size).unwrap();
        (renderer.radiance().unwrap(), renderer.statistics().rays.per_pixel.unwrap())
    });
    assert_tiles_match(&cached.0, &traced.0, 16, 0.06);
    assert!(cached.1 < 0.7 * traced.1, "{} rays a pixel against {}", cached.1, traced.1);
}

#[test]
fn the_radiance_cache_keeps_sunlight_on_its_side_of_a_curtain() {
    let gpu = gpu!();
    // The sun lights the floor up to a black curtain. The left wall sees only the floor that is in its shadow.
    let parts = [
        (floor([0.0; 3], 3.0), matte([0.8; 3])),
        (quad(Vec3::Y * 4.0, Vec3::Z * 9.0, Vec3::Y * 4.0), matte([0.0; 3])),
        (quad(Vec3::new(-3.0, 1.0, 0.0), Vec3::NEG_Z * 3.0, Vec3::Y), matte([0.8; 3])),
        (quad(Vec3::new(3.0, 0.5, 0.0), Vec3::Z * 3.0, Vec3::Y * 0.5), matte([0.8; 3])),
    ];
    let scene = scene_of(parts, [sun([-1.0, -1.0, 0.0], 10.0)]);
    let camera = looking([0.0, 1.0, 10.0], [0.0, 1.0, 0.0]);
    let picture = render(&gpu, &scene, &camera, [96, 64], "effects.shadows=true effects.gi=true still_frames=24");
    let brightest = |columns: std::ops::Range<u32>| {
        columns.flat_map(|x| (0..64).map(move |y| (x, y))).map(|(x, y)| color(&picture, x, y).x).fold(0.0, f32::max)
    };
    assert!(brightest(0..30) < 1e-4 * brightest(66..96), "{} beside {}", brightest(0..30), brightest(66..96));
}

#[test]
fn no_light_leaks_into_a_closed_room() {
    let (gpu, (mut scene, _)) = (gpu!(), room("room_points"));
    scene.lights = vec![sun([0.3, -1.0, 0.2], 1e5), point_light([1.001, 1.0, 0.0], 1e4, None)];
    scene.environment = Some(Environment::uniform(Vec3::splat(1e4)));
    let picture = render(&gpu, &scene, &scene.cameras[0], ROOM_SIZE, EFFECTS);
    assert!(picture.pixels.iter().all(|pixel| pixel[..3] == [0.0; 3]), "the mean is {}", mean(&picture));
}

#[test]
fn a_few_frames_of_noisy_light_leave_no_specks() {
    const SIDE: u32 = 128;
    let (gpu, mut random) = (gpu!(), random(4));
    // Rays find these lamps only now and then, since they shine on a ceiling that the floor sees.
    let lamp = |_| point_light([8.0 * random() - 4.0, 5.7, 8.0 * random() - 4.0].map(f64::from), 1.0, Some(1.5));
    let ceiling = quad(Vec3::Y * 6.0, Vec3::X * 20.0, Vec3::Z * 20.0);
    let scene = scene_of([floor([0.0; 3], 2.0), ceiling].map(|shape| (shape, matte([0.5; 3]))), (0..24).map(lamp));
    let picture = render(&gpu, &scene, &from_above(), [SIDE; 2], "effects.gi=true still_frames=16");
    // The true light is smooth, so no pixel should stand out from the four beside it.
    let at = |x: u32, y: u32| picture.pixels[(y * SIDE + x) as usize][1];
    let excess = |(x, y)| at(x, y) / (0.25 * (at(x - 1, y) + at(x + 1, y) + at(x, y - 1) + at(x, y + 1)));
    let worst = (1..SIDE - 1).flat_map(|y| (1..SIDE - 1).map(move |x| (x, y))).map(excess).fold(0.0, f32::max);
    assert!(worst < 1.35, "a pixel is {worst} times as bright as those beside it");
}
