//! Do nodes put meshes, lights and cameras where they belong?

use std::f64::consts::FRAC_1_SQRT_2;

use kawara_scene::{
    LightKind, LoadOptions, Projection,
    glam::{DVec3, Vec3},
};
use serde_json::{Value, json};

use crate::{Gltf, assert_fails, assert_near, load_bytes, world_corners};

const QUARTER_TURN_ABOUT_Y: [f64; 4] = [0.0, FRAC_1_SQRT_2, 0.0, FRAC_1_SQRT_2];

#[test]
fn transforms_compose_in_double_precision() {
    let mut file =
        Gltf::square().with("nodes/0", json!({"mesh": 0, "scale": [-2, 3, 1], "rotation": QUARTER_TURN_ABOUT_Y}));
    file.add_root(json!({"children": [0], "matrix": [1, 0, 0, 0, 1, 1, 0, 0, 0, 0, 1, 0, 6_378_137.001, 0, 0, 1]}));
    let scene = file.load();
    assert_eq!(scene.instances.len(), 1, "a node that is both a root and a child is drawn once");
    assert_near(world_corners(&scene)[2], [6_378_140.001, 3.0, 2.0]);
    assert!(scene.instances[0].transform.matrix3.determinant() < 0.0);
}

#[test]
fn a_deep_chain_needs_no_stack() {
    let mut file = Gltf::square();
    (0..50_000).for_each(|child| _ = file.push("nodes", json!({"children": [child], "translation": [1, 0, 0]})));
    assert_near(file.with("scenes/0/nodes", json!([50_000])).load().bounds().unwrap().min, [50_000.0, 0.0, 0.0]);
}

#[test]
fn zero_scale_draws_nothing_but_a_flattened_mesh_stays() {
    let scaled = |scale: [u8; 3]| Gltf::square().with("nodes/0/scale", json!(scale)).load();
    assert!(scaled([0, 0, 0]).instances.is_empty() && scaled([1, 0, 0]).instances.is_empty());
    let flat = scaled([1, 1, 0]);
    assert!(flat.instances[0].transform.as_affine3a().inverse().is_finite());
    assert_eq!(world_corners(&flat), world_corners(&Gltf::square().load()));
}

#[test]
fn a_scene_is_chosen_by_the_file_or_by_name_or_index() {
    let mut file = Gltf::square().with("scene", json!(1));
    let node = file.push("nodes", json!({"mesh": 0, "translation": [5, 0, 0]}));
    file.push("scenes", json!({"name": "moved", "nodes": [node]}));
    let left_edge = |scene: Option<&str>| {
        let options = LoadOptions { scene: scene.map(String::from), ..LoadOptions::default() };
        load_bytes(&file.glb(), &options).map(|scene| scene.bounds().unwrap().min.x)
    };
    assert_eq!([None, Some("0"), Some("moved")].map(left_edge), [Ok(5.0), Ok(0.0), Ok(5.0)]);
    assert_fails(left_edge(Some("2")), r#"there is no scene "2"; choose from 0, 1 "moved""#);
    assert_eq!(file.with("scenes", Value::Null).load().instances.len(), 2);
    assert_eq!(Gltf::empty().load().bounds(), None);
}

#[test]
fn instancing_applies_inside_the_node() {
    let mut file = Gltf::square().with("nodes/0/scale", json!([2, 2, 2]));
    let attributes = json!({
        "TRANSLATION": file.accessor(&[[0.0_f32; 3], [10.0, 0.0, 0.0]]),
        "ROTATION": file.accessor(&[[0, 0, 0, 127], [0_i8, 0, 90, 90]]),
        "SCALE": file.accessor(&[[1.0_f32; 3], [3.0; 3]]),
    });
    let corners = world_corners(&file.with("nodes/0/extensions/EXT_mesh_gpu_instancing/attributes", attributes).load());
    assert_near(corners[1], [2.0, 0.0, 0.0]);
    assert_near(corners[7], [20.0, 6.0, 0.0]);
}

#[test]
fn an_invisible_node_hides_its_descendants() {
    let mut file = Gltf::square();
    file.add_root(json!({"children": [0], "extensions": {"KHR_node_visibility": {"visible": false}}}));
    assert!(file.load().instances.is_empty());
}

#[test]
fn lights_and_cameras_ignore_scale() {
    let spot =
        json!({"type": "spot", "color": [1, 0.5, 0], "intensity": 8, "range": 0, "spot": {"outerConeAngle": 0.5}});
    let mut file = Gltf::square().with("extensions/KHR_lights_punctual/lights", json!([spot]));
    file.push(
        "cameras",
        json!({"name": "lens", "type": "orthographic", "orthographic": {"ymag": 2, "znear": 0, "zfar": 9}}),
    );
    file.push("cameras", json!({"type": "perspective", "perspective": {"yfov": 0.5, "znear": 0.25}}));
    file.add_root(json!({"camera": 1}));
    file.add_root(json!({
        "name": "rig", "translation": [1, 2, 3], "rotation": QUARTER_TURN_ABOUT_Y, "scale": [-4, 5, 6],
        "camera": 0, "extensions": {"KHR_lights_punctual": {"light": 0}},
    }));
    let scene = file.load();

    let LightKind::Spot { position, range, direction, inner_angle, outer_angle } = scene.lights[0].kind else {
        panic!()
    };
    assert_eq!((position, range, inner_angle, outer_angle), (DVec3::new(1.0, 2.0, 3.0), None, 0.0, 0.5));
    assert_near(direction, DVec3::NEG_X);
    assert_eq!(scene.lights[0].intensity, Vec3::new(8.0, 4.0, 0.0));

    let [rig, other] = &scene.cameras[..] else { panic!() };
    assert_eq!(
        (rig.projection, rig.near, rig.far),
        (Projection::Orthographic { half_height: 2.0 }, Some(0.0), Some(9.0))
    );
    assert_eq!(
        (other.projection, other.near, other.far),
        (Projection::Perspective { vertical_fov: 0.5 }, Some(0.25), None)
    );
    assert_near(rig.orientation * DVec3::new(0.0, 1.0, -2.0), [-2.0, 1.0, 0.0]);
    assert_eq!(["rig", "lens", "1"].map(|wanted| scene.find_camera(wanted)), [Ok(0), Ok(0), Ok(1)]);
    assert_fails(scene.find_camera("top"), r#"there is no camera "top"; choose from 0 "rig", 1"#);
}
