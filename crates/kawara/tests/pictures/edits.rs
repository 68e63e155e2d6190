//! Does an edited scene look like the same scene built at once, and does a bad edit fail and change nothing?

use kawara::glam::{DAffine3, DVec3, Vec3};
use kawara::scene::{Environment, ImageSource, Instance, Material, Mesh, Pose, Texture, TextureBinding, TextureSlot};
use kawara::{Error, Picture, Renderer, Scene};

use crate::compare::assert_pixels_match;
use crate::deform::{pose, puppet};
use crate::stage::*;

const SIZE: [u32; 2] = [32, 32];

pub fn at(x: f64, y: f64, z: f64) -> DAffine3 {
    DAffine3::from_translation(DVec3::new(x, y, z))
}

pub fn textured(texture: usize) -> Material {
    Material { textures: [(TextureSlot::BaseColor, TextureBinding::new(texture))].into(), ..matte([1.0; 3]) }
}

/// The next real-time frame, with no cut that could hide a stale upload.
fn next_frame(renderer: &mut Renderer) -> Picture<f32> {
    renderer.render(&from_above(), SIZE).unwrap();
    renderer.radiance().unwrap()
}

#[test]
fn a_scene_built_by_edits_equals_one_built_at_once() {
    let gpu = gpu!();
    let mut renderer = Renderer::new(&gpu, Scene::default(), exact("")).unwrap();
    next_frame(&mut renderer);
    let grey = renderer.add_texture(texture(4, |_, _| [99, 99, 99, 255]));
    let materials = [textured(grey), matte([0.1; 3]), unlit([1.0; 3])].map(|new| renderer.add_material(new).unwrap());
    let meshes = [floor([0.0; 3], 1.0), sphere([0.0; 3], 0.1, 4), puppet()].map(|new| renderer.add_mesh(new).unwrap());
    let instances = [0, 1, 2].map(|part| Instance::new(meshes[part], materials[part], at(0.0, 0.0, 0.0)));
    let instances = instances.map(|instance| renderer.add_instance(instance).unwrap());
    renderer.set_pose(instances[2], pose(0.0)).unwrap();
    let lights =
        [point_light([0.0, 1.0, 0.0], 9.0, None), sun([0.0, -1.0, 0.0], 9.0), point_light([0.0; 3], 1.0, None)];
    let lights = lights.map(|light| renderer.add_light(light).unwrap());
    renderer.set_environment(Some(Environment::uniform(Vec3::X))).unwrap();
    next_frame(&mut renderer);

    let (green, ball, lamp) =
        (texture(4, |_, _| [0, 200, 0, 255]), sphere([0.0; 3], 0.3, 9), point_light([-0.5, 0.5, 0.5], 1.0, Some(2.0)));
    renderer.set_texture(grey, green.clone()).unwrap();
    renderer.set_mesh(meshes[1], ball.clone()).unwrap();
    renderer.set_material(materials[1], matte([0.9, 0.2, 0.2])).unwrap();
    renderer.set_transform(instances[1], at(0.5, 0.3, -0.5)).unwrap();
    renderer.remove_instance(instances[2]).unwrap();
    renderer.remove_mesh(meshes[2]).unwrap();
    renderer.remove_material(materials[2]).unwrap();
    renderer.set_environment(Some(Environment::uniform(Vec3::splat(0.2)))).unwrap();
    renderer.remove_light(lights[0]).unwrap();
    renderer.set_light(lights[1], sun([1.0, -1.0, 0.0], 1.0)).unwrap();
    renderer.set_light(lights[2], lamp).unwrap();

    let parts = [(floor([0.0; 3], 1.0), textured(0)), (ball, matte([0.9, 0.2, 0.2]))];
    let mut whole = scene_of(parts, [lamp, sun([1.0, -1.0, 0.0], 1.0)]);
    (whole.textures, whole.environment) = (vec![green], Some(Environment::uniform(Vec3::splat(0.2))));
    whole.instances[1].transform = at(0.5, 0.3, -0.5);
    assert_pixels_match(&next_frame(&mut renderer), &render(&gpu, &whole, &from_above(), SIZE, ""), 1e-3);
    let statistics = renderer.statistics();
    assert_eq!((statistics.lights.count, statistics.triangles), (2, 2 + 4 * 9 * 9));
}

#[test]
fn scattered_moves_among_many_instances_all_arrive() {
    let gpu = gpu!();
    let mut scene = scene_of([(floor([0.0; 3], 0.03), matte([0.5; 3]))], [sun([0.0, -1.0, 0.0], 1.0)]);
    let place = |index: usize, y| at((index % 32) as f64 / 16.0 - 0.97, y, (index / 32) as f64 / 16.0 - 0.97);
    scene.instances = (0..1024).map(|index| Instance::new(0, 0, place(index, 0.0))).collect();
    let mut renderer = Renderer::new(&gpu, scene, exact("show=depth")).unwrap();
    next_frame(&mut renderer);
    (0..1024).step_by(41).for_each(|index| renderer.set_transform(index, place(index, 2.0)).unwrap());
    let depths = next_frame(&mut renderer);
    for (index, depth) in depths.pixels.iter().enumerate() {
        assert!((depth[0] - if index % 41 == 0 { 3.0 } else { 5.0 }).abs() < 1e-3, "instance {index} is at {depth:?}");
    }
}

#[test]
fn bad_edits_fail_and_change_nothing() {
    let gpu = gpu!();
    let parts = [(floor([0.0; 3], 1.0), textured(0)), (puppet(), matte([0.5; 3]))];
    let mut scene = scene_of(parts, [sun([0.0, -1.0, 0.0], 1.0)]);
    scene.textures.push(texture(4, |_, _| [200, 99, 0, 255]));
    scene.instances[1].pose = Some(pose(0.0));
    let mut renderer = Renderer::new(&gpu, scene, exact("")).unwrap();
    let missing = Texture { source: ImageSource::File("no such file.png".into()), ..texture(1, |_, _| [0; 4]) };
    let unreadable = renderer.add_texture(missing.clone());
    let removed = renderer.add_instance(Instance::new(0, 0, at(0.0, 1.0, 0.0))).unwrap();
    renderer.remove_instance(removed).unwrap();
    let before = next_frame(&mut renderer);

    let not_found = [
        renderer.set_transform(removed, DAffine3::IDENTITY),
        renderer.remove_instance(removed),
        renderer.set_pose(usize::MAX, Pose::default()),
        renderer.add_instance(Instance::new(7, 0, DAffine3::IDENTITY)).map(drop),
        renderer.set_instance(0, Instance::new(0, 7, DAffine3::IDENTITY)),
        renderer.set_mesh(7, Mesh::default()),
        renderer.add_material(textured(7)).map(drop),
        renderer.remove_texture(7),
        renderer.remove_light(7),
        renderer.animate(0, 0.0),
    ];
    let in_use = [renderer.remove_mesh(0), renderer.remove_material(0), renderer.remove_texture(0)];
    let invalid = [
        renderer.set_transform(0, at(f64::NAN, 0.0, 0.0)),
        renderer.set_pose(1, pose(f32::NAN)),
        renderer.set_pose(1, Pose { joints: pose(0.0).joints[..9].to_vec(), ..pose(0.0) }),
        renderer.set_mesh(1, floor([0.0; 3], 1.0)),
        renderer.add_mesh(Mesh { indices: vec![0, 1, 2], ..Default::default() }).map(drop),
        renderer.set_material(0, matte([f32::NAN; 3])),
        renderer.add_light(point_light([0.0; 3], f32::INFINITY, None)).map(drop),
        renderer.edit_lights(|lights| lights[0].intensity.x = -1.0),
        renderer.set_environment(Some(Environment::uniform(Vec3::NAN))),
    ];
    let misplaced = [renderer.move_lights(&[]), renderer.move_lights(&[DVec3::NAN])];
    assert!(misplaced.iter().all(|result| matches!(result, Err(Error::Argument(_)))), "{misplaced:?}");
    let unread = [renderer.set_material(0, textured(unreadable)), renderer.set_texture(0, missing)];
    assert!(not_found.iter().all(|result| matches!(result, Err(Error::NotFound { .. }))), "{not_found:?}");
    assert!(in_use.iter().all(|result| matches!(result, Err(Error::InUse { .. }))), "{in_use:?}");
    assert!(invalid.iter().all(|result| matches!(result, Err(Error::Scene(_)))), "{invalid:?}");
    assert!(unread.iter().all(|result| matches!(result, Err(Error::Textures(_)))), "{unread:?}");
    assert!(next_frame(&mut renderer) == before);
    renderer.scene().validate().unwrap();
}

#[test]
fn picking_finds_the_instance_and_the_point() {
    let gpu = gpu!();
    let glass = Material { transmission: 1.0, ..matte([0.5; 3]) };
    let parts = [(floor([0.0; 3], 2.0), matte([0.5; 3])), (floor([0.0, 1.0, 0.0], 0.5), glass)];
    let mut renderer = Renderer::new(&gpu, scene_of(parts, []), exact("show=depth")).unwrap();
    assert!(renderer.pick([0, 0]).is_err());
    let (camera, size) = (looking([0.0, 3.0, 4.0], [0.0, 1.0, 0.0]), [41, 31]);
    renderer.render(&camera, size).unwrap();
    // The answer is about the picture, whatever has happened to the scene since.
    renderer.remove_instance(1).unwrap();
    for (pixel, instance, height) in [([21, 15], 1, 1.0), ([11, 25], 0, 0.0)] {
        let (hit, (origin, direction)) =
            (renderer.pick(pixel).unwrap().unwrap(), pixel_ray(&camera, size, pixel[0], pixel[1]));
        assert_eq!(hit.instance, instance);
        assert!(hit.position.distance(origin + direction * (height - origin.y) / direction.y) < 1e-3, "{hit:?}");
    }
    assert_eq!(renderer.pick([0, 0]).unwrap(), None);
    assert!(renderer.pick([41, 0]).is_err());
}

#[test]
fn a_texture_can_be_added_where_the_cache_can_not_be_written() {
    let (gpu, not_a_folder) = (gpu!(), tempfile::NamedTempFile::new().unwrap());
    let mut settings = exact("");
    settings.textures.cache_dir = Some(not_a_folder.path().into());
    let mut renderer = Renderer::new(&gpu, scene_of([(floor([0.0; 3], 1.0), unlit([1.0; 3]))], []), settings).unwrap();
    let red = renderer.add_texture(texture(300, |_, _| [255, 0, 0, 255]));
    renderer.set_material(0, Material { unlit: true, ..textured(red) }).unwrap();
    renderer.settle(&from_above(), [8, 8]).unwrap();
    assert!(crate::compare::mean(&renderer.radiance().unwrap()).abs_diff_eq(Vec3::X, 0.01));
}

#[test]
fn paths_find_lights_wherever_they_have_moved() {
    let gpu = gpu!();
    // Enough for a tree of two steps of refitting, with a ragged end on every level.
    let places = |shift: f64| {
        let mut random = random(5);
        let mut coordinate = move || f64::from(2.0 * random() - 1.0);
        Vec::from_iter((0..1111).map(|_| DVec3::new(coordinate() + shift, 0.2, coordinate() + shift * coordinate())))
    };
    let lamps = |shift| Vec::from_iter(places(shift).into_iter().map(|at| point_light(at.into(), 1.0, Some(0.5))));
    let scene = scene_of([(floor([0.0; 3], 1.0), matte([0.5; 3]))], lamps(-0.5));
    let mut renderer = Renderer::new(&gpu, scene, exact("mode=reference reference.bounces=1")).unwrap();
    let edits: [&dyn Fn(&mut Renderer) -> _; 4] = [
        &|renderer| renderer.move_lights(&places(-0.45)),
        &|renderer| renderer.edit_lights(|lights| *lights = lamps(0.3)),
        &|renderer| renderer.set_light(7, point_light([-0.7, 0.3, 0.7], 50.0, None)),
        &|renderer| renderer.add_light(point_light([-0.7, 0.3, -0.7], 50.0, Some(1.0))).map(drop),
    ];
    for edit in edits {
        next_frame(&mut renderer);
        edit(&mut renderer).unwrap();
        (0..31).for_each(|_| _ = renderer.render(&from_above(), SIZE).unwrap());
        let summed = render(&gpu, renderer.scene(), &from_above(), SIZE, "");
        crate::compare::assert_tiles_match(&next_frame(&mut renderer), &summed, 8, 0.1);
    }
}
