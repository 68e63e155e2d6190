//! Do skins and morph targets look, cast shadows and move as the same meshes do when posed on the CPU?

use std::sync::Arc;

use kawara::glam::{Affine3A, DAffine3, DVec3, Quat, Vec2, Vec3};
use kawara::scene::{Instance, JointInfluences, Material, Mesh, MorphTarget, Pose, TextureBinding, TextureSlot};
use kawara::{Camera, Picture, Renderer, Scene};

use crate::compare::{assert_pixels_match, color};
use crate::stage::*;

const SIZE: [u32; 2] = [64, 48];
const JOINTS: u16 = 300;

/// A ball with two sets of influences over more joints than a byte counts, and two morph targets. Its bind pose is
/// far off screen.
pub fn puppet() -> Mesh {
    let mut mesh = sphere([100.0, 0.0, 0.0], 0.3, 12);
    let influences = |first: u16, weights: [f32; 4]| {
        let vertex = |normal: &Vec3| {
            let lowest = first + ((normal.y + 1.0) * 145.0) as u16;
            JointInfluences { joints: [0, 1, 2, 3].map(|next| lowest + next), weights }
        };
        mesh.normals.iter().map(vertex).collect()
    };
    mesh.influences = vec![influences(0, [0.1, 0.2, 0.0, 0.1]), influences(4, [0.3, 0.1, 0.1, 0.1])];
    let offsets = |offset: fn(Vec3) -> Vec3| mesh.normals.iter().map(|&normal| offset(normal)).collect::<Vec<_>>();
    mesh.morph_targets = vec![
        MorphTarget { positions: offsets(|normal| Vec3::X * 0.2 * normal.x), ..Default::default() },
        MorphTarget {
            positions: offsets(|normal| Vec3::Z * 0.1 * normal.y),
            normals: offsets(|normal| Vec3::Y * -0.4 * normal.z),
            tangents: offsets(|_| Vec3::Y * 0.7),
        },
    ];
    let tangent = |normal: &Vec3| normal.cross(Vec3::Y).normalize_or(Vec3::X).extend(normal.x.signum());
    mesh.tangents = mesh.normals.iter().map(tangent).collect();
    mesh.uvs[0] = vec![Vec2::ZERO; mesh.positions.len()];
    mesh
}

/// Brings the [`puppet`] to the origin, twisted and unevenly scaled.
pub fn pose(time: f32) -> Pose {
    let joint = |joint: u16| {
        let turn = Quat::from_rotation_y(time * (2.0 + f32::from(joint) / f32::from(JOINTS)));
        Affine3A::from_scale_rotation_translation(Vec3::new(1.0, 0.7, 1.2), turn, Vec3::Z * 0.4 * time.sin())
            * Affine3A::from_translation(Vec3::X * -100.0)
    };
    Pose { joints: (0..JOINTS).map(joint).collect(), morph_weights: vec![time.cos(), 0.8] }
}

/// Three puppets over a floor: one skinned, one mirrored too, and one only morphed.
fn troupe() -> Scene {
    let mut bumpy = matte([0.8, 0.5, 0.3]);
    bumpy.textures.insert(TextureSlot::Normal, TextureBinding::new(0));
    let mut scene =
        scene_of([(floor([0.0; 3], 3.0), matte([0.7; 3])), (puppet(), bumpy)], [sun([-0.5, -1.0, 0.3], 3.0)]);
    scene.textures.push(texture(4, |_, _| [180, 170, 230, 255]));
    let placed = |x, transform, pose| Instance {
        pose: Some(pose),
        ..Instance::new(1, 1, DAffine3::from_translation(DVec3::new(x, 0.7, 0.0)) * transform)
    };
    scene.instances[1] = placed(-1.1, DAffine3::IDENTITY, pose(0.0));
    scene.instances.extend([
        placed(0.0, DAffine3::from_scale(DVec3::new(-1.0, 1.0, 1.0)), pose(0.5)),
        placed(-98.9, DAffine3::IDENTITY, Pose { joints: Vec::new(), ..pose(0.0) }),
    ]);
    scene
}

/// The same scene with every pose baked into a mesh.
fn baked(scene: &Scene) -> Scene {
    let mut scene = scene.clone();
    for instance in &mut scene.instances {
        if let Some(pose) = instance.pose.take() {
            scene.meshes.push(Arc::new(scene.meshes[instance.mesh].posed(&pose)));
            instance.mesh = scene.meshes.len() - 1;
        }
    }
    scene
}

#[test]
fn normals_and_tangents_follow_the_pose() {
    let (gpu, scene, camera) = (gpu!(), troupe(), looking([0.0, 2.0, 3.0], [0.0, 0.6, 0.0]));
    let [actual, expected] = [&scene, &baked(&scene)].map(|scene| render(&gpu, scene, &camera, SIZE, "show=normal"));
    let pairs = actual.pixels.iter().zip(&expected.pixels).map(|(a, b)| (Vec3::from_slice(a), Vec3::from_slice(b)));
    assert!(pairs.clone().filter(|(_, normal)| normal.x.abs() > 0.1).count() > 200, "the puppets are out of sight");
    assert!(pairs.map(|(actual, expected)| actual.distance(expected)).all(|distance| distance < 0.01));
}

/// Rounding may take a pixel or two across a shadow's edge.
fn pixels_apart(a: &Picture<f32>, b: &Picture<f32>) -> usize {
    a.pixels.iter().zip(&b.pixels).filter(|(a, b)| (a[0] - b[0]).abs() > 0.1).count()
}

/// The reference has no history, so each of its frames shows the structures just as they were refitted.
#[test]
fn shadows_follow_the_pose_and_a_frame_alone_equals_one_of_a_sequence() {
    let (gpu, camera) = (gpu!(), looking([0.0, 3.5, 2.0], [0.0; 3]));
    let mut scene = troupe();
    scene.materials[1].textures.clear();
    for backend in backends(&gpu) {
        let reference = format!("{backend} mode=reference reference.samples=1 reference.bounces=1");
        let mut renderer = Renderer::new(&gpu, scene.clone(), exact(&reference)).unwrap();
        renderer.settle(&camera, SIZE).unwrap();
        let first = renderer.radiance().unwrap();
        for frame in 1..=70 {
            renderer.set_pose(1, pose(0.015 * frame as f32)).unwrap();
            renderer.set_pose(2, pose(0.5 - 0.02 * frame as f32)).unwrap();
            renderer.render(&camera, SIZE).unwrap();
        }
        let refitted = renderer.radiance().unwrap();
        assert!(pixels_apart(&refitted, &first) > 50, "the puppets hardly move");
        assert!(pixels_apart(&refitted, &render(&gpu, &baked(renderer.scene()), &camera, SIZE, &reference)) <= 2);

        let works = |renderer: &mut Renderer| {
            let passes = renderer.statistics().passes;
            ["deform", "acceleration_structures"].map(|pass| passes.iter().any(|&(name, _)| name == pass))
        };
        assert_eq!(works(&mut renderer), [true; 2]);
        renderer.set_pose(1, renderer.scene().instances[1].pose.clone().unwrap()).unwrap();
        renderer.render(&camera, SIZE).unwrap();
        gpu.wait().unwrap();
        assert_eq!(works(&mut renderer), [false; 2]);

        let real_time = format!("{backend} effects.shadows=true still_frames=1");
        renderer.set_settings(exact(&real_time)).unwrap();
        renderer.settle(&camera, SIZE).unwrap();
        let in_sequence = renderer.radiance().unwrap();
        assert!(in_sequence == render(&gpu, renderer.scene(), &camera, SIZE, &real_time));
        assert!(pixels_apart(&in_sequence, &render(&gpu, &baked(renderer.scene()), &camera, SIZE, &real_time)) <= 2);
    }
}

#[test]
fn files_play_and_go_back_to_rest() {
    let (gpu, Some(assets)) = (gpu!(), kawara::gpu::testing::assets()) else { return };
    for name in ["Fox", "AnimatedMorphCube"] {
        let scene = kawara::open_scene(assets.join(format!("gltf/{name}/glTF-Binary/{name}.glb"))).unwrap();
        let camera = kawara::default_camera(&scene, SIZE);
        let mut renderer = Renderer::new(&gpu, scene, exact("show=depth")).unwrap();
        let picture = |renderer: &mut Renderer| {
            renderer.render(&camera, SIZE).unwrap();
            renderer.radiance().unwrap()
        };
        let at_rest = picture(&mut renderer);
        renderer.animate(0, 1.0).unwrap();
        let posed = picture(&mut renderer);
        assert!(posed != at_rest);
        assert_pixels_match(&posed, &render(&gpu, &baked(renderer.scene()), &camera, SIZE, "show=depth"), 1e-4);
        renderer.rest_pose().unwrap();
        assert!(picture(&mut renderer) == at_rest);
    }
}

#[test]
fn a_variant_equals_the_scene_loaded_with_it() {
    let (gpu, Some(assets)) = (gpu!(), kawara::gpu::testing::assets()) else { return };
    let mut scene = kawara::open_scene(assets.join("gltf/GlamVelvetSofa/glTF/GlamVelvetSofa.gltf")).unwrap();
    scene.materials.iter_mut().for_each(|material| material.textures.clear());
    let camera = kawara::default_camera(&scene, SIZE);
    let mut renderer = Renderer::new(&gpu, scene.clone(), exact("show=albedo")).unwrap();
    let before = renderer.capture(&camera, SIZE).unwrap();
    assert!(renderer.select_variant("no such variant").is_err());
    renderer.select_variant("2").unwrap();
    assert!(renderer.capture(&camera, SIZE).unwrap() != before);
    scene.select_variant("2").unwrap();
    assert!(renderer.radiance().unwrap() == render(&gpu, &scene, &camera, SIZE, "show=albedo"));
}

/// From above, a metre is 16 pixels to the right or down, so each kind of motion has a known vector.
#[test]
fn motion_vectors_cover_the_camera_rigid_motion_and_deformation() {
    let gpu = gpu!();
    let mut sheet = floor([0.0; 3], 2.0);
    sheet.influences = vec![vec![JointInfluences { joints: [0; 4], weights: [1.0, 0.0, 0.0, 0.0] }; 4]];
    let stretch = sheet.positions.iter().map(|position| Vec3::X * position.x).collect();
    sheet.morph_targets = vec![MorphTarget { positions: stretch, ..Default::default() }];
    let pose = |down: f32, stretch| Pose {
        joints: vec![Affine3A::from_translation(Vec3::Z * down)],
        morph_weights: vec![stretch],
    };
    let mut scene = scene_of([(sheet, Material::default())], []);
    scene.instances[0].pose = Some(pose(0.25, 0.0));
    let mut renderer = Renderer::new(&gpu, scene, exact("show=motion")).unwrap();
    let expect = |renderer: &mut Renderer, camera: &Camera, motion: &dyn Fn(f32) -> [f32; 2]| {
        renderer.render(camera, [32; 2]).unwrap();
        let picture: Picture<f32> = renderer.radiance().unwrap();
        for (x, y) in (0..32 * 32).map(|index| (index % 32, index / 32)) {
            let (actual, expected) = (color(&picture, x, y).truncate(), Vec2::from(motion(x as f32 - 15.5)));
            assert!(actual.distance(expected) < 0.02, "{x},{y} moved by {actual} and not {expected}");
        }
    };
    let mut camera = from_above();
    expect(&mut renderer, &camera, &|_| [0.0, 0.0]);
    renderer.set_pose(0, pose(0.25, 0.25)).unwrap();
    expect(&mut renderer, &camera, &|x| [x / 1.25 - x, 0.0]);
    expect(&mut renderer, &camera, &|_| [0.0, 0.0]);
    camera.position.x += 0.125;
    expect(&mut renderer, &camera, &|_| [2.0, 0.0]);
    renderer.set_transform(0, DAffine3::from_translation(DVec3::X * 0.25)).unwrap();
    expect(&mut renderer, &camera, &|_| [-4.0, 0.0]);
    // Of two poses in one frame, only the last is ever seen.
    renderer.set_pose(0, pose(9.0, 0.25)).unwrap();
    renderer.set_pose(0, pose(-0.25, 0.25)).unwrap();
    renderer.set_transform(0, DAffine3::IDENTITY).unwrap();
    camera.position.z += 0.125;
    expect(&mut renderer, &camera, &|_| [4.0, 10.0]);
    expect(&mut renderer, &camera, &|_| [0.0, 0.0]);
}
