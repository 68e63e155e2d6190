//! Do clips, skins and morph targets follow the specification's formulas?

use std::f32::consts::FRAC_1_SQRT_2;

use kawara_scene::{
    Bounds, JointInfluences, LightKind, Mesh, MorphTarget, Pose, Scene,
    glam::{Affine3A, DVec3, Mat4, Vec3},
};
use serde_json::json;

use crate::{Gltf, assert_fails, assert_near, world_corners};

fn animated<const WIDTH: usize>(path: &str, interpolation: &str, values: &[[f32; WIDTH]]) -> Gltf {
    let mut file = Gltf::square();
    let output = file.accessor(values);
    file.add_clip(0, path, interpolation, &[1.0, 3.0], output);
    file
}

/// Where the square's corner at (1, 0, 0) is.
fn corner_at(scene: &mut Scene, seconds: f64) -> DVec3 {
    scene.animate(0, seconds);
    world_corners(scene)[1]
}

#[test]
fn step_and_linear_keys_hold_outside_the_clip() {
    let times = [9.0, -1.0, 1.0, 1.5, 3.0, f64::INFINITY, f64::NAN];
    for (interpolation, between) in [("STEP", 2.0), ("LINEAR", 3.0)] {
        let mut scene = animated("translation", interpolation, &[[0.0, 2.0, 0.0], [0.0, 6.0, 0.0]]).load();
        assert_eq!(times.map(|seconds| corner_at(&mut scene, seconds).y), [6.0, 2.0, 2.0, between, 6.0, 6.0, 2.0]);
        assert_eq!(scene.animations()[0].duration, 3.0);
    }
}

#[test]
fn a_spline_reproduces_a_cubic() {
    // y = t³, whose slope is 3t².
    let keys = [99.0, 1.0, 3.0, 27.0, 27.0, 99.0].map(|y| [0.0, y, 0.0]);
    let mut scene = animated("translation", "CUBICSPLINE", &keys).load();
    for seconds in [0.0, 1.0, 1.3, 2.0, 2.9, 4.0_f64] {
        assert_near(corner_at(&mut scene, seconds), [1.0, seconds.clamp(1.0, 3.0).powi(3), 0.0]);
    }
}

#[test]
fn rotation_takes_the_short_way_at_an_even_speed() {
    let mut scene =
        animated("rotation", "LINEAR", &[[0.0, 0.0, 0.0, 1.0], [0.0, 0.0, -FRAC_1_SQRT_2, -FRAC_1_SQRT_2]]).load();
    let (sine, cosine) = 22.5_f64.to_radians().sin_cos();
    assert_near(corner_at(&mut scene, 1.5), [cosine, sine, 0.0]);
}

#[test]
fn a_node_can_grow_from_nothing() {
    let mut scene = animated("scale", "LINEAR", &[[0.0; 3], [2.0; 3]]).with("nodes/0/scale", json!([0, 0, 0])).load();
    assert!(!scene.instances[0].is_visible() && scene.bounds().is_none());
    assert_near(corner_at(&mut scene, 2.0), DVec3::X);
}

#[test]
fn children_follow_and_each_clip_starts_from_rest() {
    let mut file = animated("translation", "LINEAR", &[[0.0; 3], [0.0, 0.0, 8.0]])
        .with("extensions/KHR_lights_punctual/lights", json!([{"type": "point"}]))
        .with("cameras", json!([{"perspective": {"yfov": 1}}]))
        .with("nodes/0/children", json!([1]));
    file.push(
        "nodes",
        json!({"translation": [1, 0, 0], "camera": 0, "extensions": {"KHR_lights_punctual": {"light": 0}}}),
    );
    let scales = file.accessor(&[[2.0_f32; 3]]);
    file.add_clip(0, "scale", "LINEAR", &[0.0], scales);
    let (rest, mut scene) = (file.load(), file.load());

    for (clip, position) in [("translation", DVec3::new(1.0, 0.0, 4.0)), ("1", DVec3::new(2.0, 0.0, 0.0))] {
        scene.animate(scene.find_animation(clip).unwrap(), 2.0);
        assert_eq!(scene.cameras[0].position, position);
        assert_eq!(scene.lights[0].kind, LightKind::Point { position, range: None });
    }
    assert_fails(scene.find_animation("walk"), r#"choose from 0 "translation", 1 "scale""#);
    scene.rest_pose();
    assert_eq!((scene.instances, scene.lights, scene.cameras), (rest.instances, rest.lights, rest.cameras));
}

#[test]
fn morph_weights_come_from_the_clip_then_the_node_then_the_mesh() {
    let mut file = Gltf::square().with("meshes/0/weights", json!([1, 0]));
    file.primitive()["targets"] = json!([
        {"POSITION": file.accessor(&[[0.0_f32, 1.0, 0.0]; 4])},
        {"POSITION": file.accessor(&[[0.0_f32, 0.0, 1.0]; 4])},
    ]);
    assert_near(file.load().bounds().unwrap().min, DVec3::Y);
    let weights = file.scalars(&[0_u8, 0, 255, 51]);
    file.add_clip(0, "weights", "LINEAR", &[0.0, 1.0], weights);
    let mut scene = file.with("nodes/0/weights", json!([0, -2])).load();
    assert_near(scene.bounds().unwrap().min, [0.0, 0.0, -2.0]);
    assert_near(corner_at(&mut scene, 0.5), [1.0, 0.5, 0.1]);
}

/// The square, shared evenly by 8 of 300 joints that hang from node 1; joint `i` is `i` above its bind pose.
pub fn skinned() -> Gltf {
    let mut file = Gltf::square().with("nodes/0", json!({"mesh": 0, "skin": 0, "translation": [77, 0, 0]}));
    let joints = Vec::from_iter(2..302);
    file.add_root(json!({"children": joints, "translation": [1e7, 0, 0]}));
    (0..300).for_each(|joint| _ = file.push("nodes", json!({"translation": [0, joint, 5]})));
    let matrices = file.accessor(&[Mat4::from_translation(Vec3::new(0.0, 0.0, -5.0)).to_cols_array(); 300]);
    file.push("skins", json!({"joints": joints, "inverseBindMatrices": matrices}));
    file.set_attribute("JOINTS_0", &[[0_u8, 1, 2, 3]; 4]);
    file.set_attribute("JOINTS_1", &[[296_u16, 297, 298, 299]; 4]);
    file.set_attribute("WEIGHTS_0", &[[0.2_f32; 4]; 4]);
    file.set_attribute("WEIGHTS_1", &[[51_u8; 4]; 4]);
    file
}

#[test]
fn a_skin_goes_where_its_joints_put_it() {
    let mut file = skinned();
    let output = file.accessor(&[[0.0_f32, 0.0, 5.0], [8.0, 0.0, 5.0]]);
    file.add_clip(2, "translation", "LINEAR", &[0.0, 1.0], output);
    let mut scene = file.load();
    assert_near(world_corners(&scene)[1], [1e7 + 1.0, 149.5, 0.0]);
    assert_near(corner_at(&mut scene, 0.25), [1e7 + 1.25, 149.5, 0.0]);
    assert_eq!(scene.bounds(), Bounds::of(world_corners(&scene)));
}

#[test]
fn a_mirrored_skeleton_turns_the_winding_round() {
    let scene = skinned().with("nodes/1/scale", json!([1, -1, 1])).load();
    assert!(scene.instances[0].transform.matrix3.determinant() < 0.0);
    assert_near(world_corners(&scene)[2], [1e7 + 1.0, -150.5, 0.0]);
}

#[test]
fn joints_without_weight_are_ignored() {
    let mut file = skinned();
    file.set_attribute("JOINTS_1", &[[u16::MAX; 4]; 4]);
    file.set_attribute("WEIGHTS_1", &[[0_u8; 4]; 4]);
    assert_near(world_corners(&file.load())[0], [1e7, 1.5, 0.0]);
}

#[test]
fn posed_normals_stay_perpendicular() {
    let mesh = Mesh {
        positions: vec![Vec3::X],
        normals: vec![Vec3::X],
        tangents: vec![Vec3::Y.extend(-1.0)],
        influences: vec![vec![JointInfluences { joints: [0; 4], weights: [1.0, 0.0, 0.0, 0.0] }]],
        morph_targets: vec![MorphTarget { positions: vec![Vec3::Y], normals: vec![Vec3::Y], tangents: vec![-Vec3::X] }],
        ..Mesh::default()
    };
    let posed =
        mesh.posed(&Pose { joints: vec![Affine3A::from_scale(Vec3::new(3.0, 4.0, 1.0))], morph_weights: vec![1.0] });
    assert_near(posed.positions[0], [3.0, 4.0, 0.0]);
    assert_near(posed.normals[0], [0.8, 0.6, 0.0]);
    assert_near(posed.tangents[0].truncate(), [-0.6, 0.8, 0.0]);
    let collapsed = mesh.posed(&Pose { joints: vec![Affine3A::ZERO], morph_weights: vec![0.0] });
    assert_eq!((collapsed.normals, collapsed.tangents), (mesh.normals, mesh.tangents));
}
