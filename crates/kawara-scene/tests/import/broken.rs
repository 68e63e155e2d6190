//! Does each broken file get one message with the file, the place and the cause?

use kawara_scene::{LoadOptions, Scene};
use serde_json::{Value, json};

use crate::{Gltf, animation::skinned, assert_fails, load_bytes};

#[track_caller]
fn assert_refused(bytes: &[u8], expected: &str) {
    let result = load_bytes(bytes, &LoadOptions::default());
    assert_fails(result.clone(), "scene.glb: ");
    assert_fails(result, expected);
}

#[test]
fn files_that_are_not_gltf_2() {
    let cases: [(&[u8], &str); 9] = [
        (b"", "the file is empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "Git LFS pointer"),
        (b"<!DOCTYPE html>", "not a glTF file"),
        (br#"{"name": "a package"}"#, "not glTF"),
        (br#"{"asset": {"version": "1.0"}, "meshes": {}}"#, "glTF 1"),
        (b"glTF\x01\0\0\0\x0c\0\0\0", "glTF 1"),
        (br#"{"asset": {"version": "3.0"}}"#, r#"version "3.0" is not supported"#),
        (br#"{"asset": {"vers"#, "the JSON is cut short"),
        (b"{\n\"nodes\": [{\"scale\": [NaN]}]}", r#"at line 2 column 22, which reads "NaN]}]}""#),
    ];
    cases.into_iter().for_each(|(bytes, expected)| assert_refused(bytes, expected));
    let folder = tempfile::tempdir().unwrap();
    assert_fails(Scene::load(folder.path()), "this is a folder");
    assert_fails(Scene::load(folder.path().join("absent.glb")), "absent.glb: ");
}

#[test]
fn a_glb_cut_anywhere() {
    let whole = Gltf::square().glb();
    (4..whole.len()).for_each(|length| assert_refused(&whole[..length], "cut short"));
}

#[test]
fn one_wrong_value() {
    let implicit = json!({"componentType": 5126, "count": 4_000_000_000_u32, "type": "VEC3"});
    for (path, value, expected) in [
        ("extensionsRequired", json!(["VENDOR_magic"]), r#"extensionsRequired: not supported: "VENDOR_magic""#),
        ("asset/minVersion", json!("2.1"), r#"needs glTF "2.1""#),
        ("scene", json!(3), "scene: scenes[3] is out of range: there are 1"),
        ("scenes/0/nodes", json!([7]), "scenes[0]: nodes[7] is out of range"),
        ("nodes/0/children", json!([0]), "nodes[0]: it is its own ancestor"),
        (
            "nodes",
            json!([{"children": [1]}, {"children": [2]}, {"children": [1]}]),
            "nodes[2].children: nodes[1] is already",
        ),
        ("nodes/0/mesh", json!(1), "nodes[0]: meshes[1] is out of range"),
        ("nodes/0/mesh", json!(-1), "nodes[0].mesh: invalid value: integer `-1`"),
        ("nodes/0/camera", json!(0), "nodes[0]: cameras[0] is out of range"),
        ("nodes/0/translation", json!([0, null, 0]), "nodes[0].translation[1]: invalid type: null, expected a number"),
        ("nodes/0/scale", json!([1e300, 1, 1]), "nodes[0]: its transform is too large"),
        ("meshes/0/primitives/0/mode", json!(7), "meshes[0].primitives[0]: 7 is not a primitive mode"),
        ("meshes/0/primitives/0/material", json!(4), "meshes[0].primitives[0]: materials[4] is out of range"),
        ("meshes/0/primitives/0/attributes/NORMAL", json!(2), "NORMAL > accessors[2]: its type is VEC2 where VEC3"),
        ("accessors/1/count", json!(3), "NORMAL: accessors[1] has 3 elements for 4 vertices"),
        ("accessors/0/count", json!(5), "POSITION > accessors[0]: a count of 5 at offset 0 needs 60 bytes"),
        ("accessors/0/count", json!(u64::MAX), "but bufferViews[0] has 48"),
        ("accessors/0/byteOffset", json!(u64::MAX), "but bufferViews[0] has 48"),
        ("accessors/0", implicit, "past the limit of 16777216"),
        ("accessors/0/componentType", json!(5130), "5130 is not a componentType"),
        ("bufferViews/0/byteLength", json!(9999), "bufferViews[0]: 9999 bytes at offset 0 don't fit"),
        ("bufferViews/0/byteStride", json!(4), "overlap"),
        ("buffers/0/uri", json!("data:;base64,@@@@"), "buffers[0]: the data URI is not valid base64"),
        ("images/0/uri", json!("a/".repeat(3000)), "images[0]: a URI of 6000 bytes is past the limit"),
        ("materials/0/alphaMode", json!("GLASS"), r#"materials[0] > alphaMode: "GLASS" is not"#),
        (
            "materials/0/pbrMetallicRoughness/metallicFactor",
            json!("1"),
            "pbrMetallicRoughness.metallicFactor: invalid type",
        ),
        ("textures/0/source", json!(2), "baseColorTexture > textures[0]: images[2] is out of range"),
    ] {
        assert_refused(&Gltf::textured("data:,x").with(path, value).glb(), expected);
    }
}

#[test]
fn wrong_binary_data() {
    let mut file = Gltf::square();
    file.primitive()["indices"] = file.scalars(&[0_u16, 1, 4]).into();
    assert_refused(&file.glb(), "indices: index 4 at position 2 is out of range: there are 4 vertices");
    file.set_attribute("POSITION", &[[0.0; 3], [0.0, f32::NAN, 0.0], [0.0; 3], [0.0; 3]]);
    assert_refused(&file.glb(), "POSITION > accessors[5]: element 1 is NaN or infinite");

    let mut file = skinned();
    file.set_attribute("JOINTS_0", &[[300_u16; 4]; 4]);
    assert_refused(&file.glb(), "nodes[0]: joint 300 of meshes[0] is out of range: its skin has 300");

    for (path, times, expected) in [
        (
            "translation",
            &[1.0, 0.0, 2.0, 3.0][..],
            "animations[0].channels[0] > input: the times in accessors[4] go back",
        ),
        ("translation", &[0.0], "4 output values don't match 1"),
        ("Translation", &[0.0; 4], r#"the path "Translation" is not"#),
    ] {
        let mut file = Gltf::square();
        file.add_clip(0, path, "LINEAR", times, 0);
        assert_refused(&file.glb(), expected);
    }
}

#[test]
fn a_small_file_that_claims_a_huge_scene() {
    let mut file = Gltf::square();
    let copies = file.push("accessors", json!({"componentType": 5126, "count": 16_000_000, "type": "VEC3"}));
    let mut file = file.with("nodes/0/extensions/EXT_mesh_gpu_instancing/attributes/TRANSLATION", json!(copies));
    assert_refused(&file.glb(), "the limit for a file of its size");
    let primitives = Value::Array(vec![file.primitive().clone(); 2]);
    assert_refused(&file.with("meshes/0/primitives", primitives).glb(), "32000000 instances are past the limit");

    let packed = json!({"buffer": 0, "byteLength": 48, "byteStride": 12, "count": 1_u64 << 40, "mode": "ATTRIBUTES"});
    let file = Gltf::square().with("bufferViews/0/extensions/EXT_meshopt_compression", packed);
    assert_refused(&file.glb(), "the limit for a file of its size");
}
