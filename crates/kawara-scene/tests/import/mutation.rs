//! Does a damaged scene always give either an error or a valid scene? `PROPTEST_CASES` sets how many are tried.

use kawara_scene::LoadOptions;
use proptest::{
    collection::vec,
    prelude::*,
    sample::Index,
    test_runner::{Config, RngSeed, TestRunner},
};
use serde_json::{Value, json};

use crate::{Gltf, compression::compressed_square, load_bytes, materials::full_material, world_corners};

/// A small scene that uses most of the format.
fn rich_scene() -> Gltf {
    let mut file = Gltf::square()
        .with_material(json!({"normalTexture": {"index": 0, "texCoord": 0}}))
        .with("nodes/0", json!({"mesh": 0, "skin": 0, "weights": [0.5]}))
        .with("cameras", json!([{"type": "perspective", "perspective": {"yfov": 1, "znear": 0.1, "zfar": 9}}]))
        .with("extensions/KHR_lights_punctual/lights", json!([{"type": "spot", "range": 2, "intensity": 3}]))
        .with("extensions/KHR_materials_variants/variants", json!([{"name": "only"}]));
    let matrices = file.accessor(&[kawara_scene::glam::Mat4::IDENTITY.to_cols_array(); 2]);
    file.push("skins", json!({"joints": [1, 2], "inverseBindMatrices": matrices}));
    file.add_root(json!({"children": [2], "scale": [1, 2, 3], "rotation": [0, 0, 0, 1], "camera": 0}));
    let instancing = json!({"attributes": {"TRANSLATION": 0, "SCALE": 0}});
    let extensions = json!({"KHR_lights_punctual": {"light": 0}, "EXT_mesh_gpu_instancing": instancing});
    file.push("nodes", json!({"mesh": 0, "extensions": extensions}));
    file.set_attribute("JOINTS_0", &[[0_u8, 1, 0, 0]; 4]);
    let weights = file.set_attribute("WEIGHTS_0", &[[0.5_f32, 0.5, 0.0, 0.0]; 4]);
    let sparse = json!({"count": 2, "indices": {"bufferView": 3, "componentType": 5125}, "values": {"bufferView": 1}});
    let offsets = file.push("accessors", json!({"componentType": 5126, "count": 4, "type": "VEC3", "sparse": sparse}));
    file.primitive()["targets"] = json!([{"POSITION": offsets, "NORMAL": 1}]);
    file.primitive()["mode"] = json!(5);
    file.primitive()["extensions"] =
        json!({"KHR_materials_variants": {"mappings": [{"material": 0, "variants": [0]}]}});
    file.add_clip(1, "rotation", "LINEAR", &[0.0, 1.0, 1.0, 2.0], weights);
    file.add_clip(0, "weights", "CUBICSPLINE", &[0.0, 1.0], 3);
    file
}

/// The JSON pointer of every value below the root.
fn pointers(value: &Value, path: &str) -> Vec<String> {
    let children: Vec<_> = match value {
        Value::Object(object) => object.iter().map(|(key, child)| (format!("{path}/{key}"), child)).collect(),
        Value::Array(array) => {
            array.iter().enumerate().map(|(index, child)| (format!("{path}/{index}"), child)).collect()
        }
        _ => Vec::new(),
    };
    children.into_iter().flat_map(|(path, child)| pointers(child, &path).into_iter().chain([path])).collect()
}

fn awkward_value() -> impl Strategy<Value = Value> {
    let awkward =
        json!([null, -1, 0.5, 255, 65_536, 5121, 5126, u32::MAX, u64::MAX, 1e-30, 3e38, 1e300, "", "VEC4", [], {}]);
    prop_oneof![(0..13).prop_map(Value::from), proptest::sample::select(awkward.as_array().unwrap().clone())]
}

fn exercise(bytes: &[u8]) {
    let Ok(mut scene) = load_bytes(bytes, &LoadOptions::default()) else { return };
    _ = scene.select_variant("0");
    for animation in 0..=scene.animations().len() {
        scene.animate(animation, 0.7);
        assert_eq!(scene.bounds().is_none(), !scene.instances.iter().any(|instance| instance.is_visible()));
        assert!(world_corners(&scene).len() >= scene.instances.len());
    }
}

/// Changes values in the JSON, then bytes in the buffer, then bytes anywhere.
pub fn damage(original: &Gltf) {
    original.load();
    let pointers = pointers(&original.json, "");
    let run = |test: &dyn Fn(Vec<(Index, Value, u8)>)| {
        let config = Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() };
        let changes = vec((any::<Index>(), awkward_value(), any::<u8>()), 1..4);
        let result = TestRunner::new(config).run(&changes, |changes| {
            test(changes);
            Ok(())
        });
        result.unwrap();
    };
    let overwrite = |bytes: &mut [u8], changes: Vec<(Index, Value, u8)>| {
        changes.into_iter().for_each(|(place, _, byte)| *place.get_mut(bytes) = byte);
    };
    run(&|changes| {
        let mut file = original.clone();
        for (place, value, _) in changes {
            if let Some(old) = file.json.pointer_mut(place.get::<String>(&pointers)) {
                *old = value;
            }
        }
        exercise(&file.glb());
    });
    run(&|changes| {
        let mut file = original.clone();
        overwrite(&mut file.binary, changes);
        exercise(&file.glb());
    });
    run(&|changes| {
        let mut bytes = original.glb();
        overwrite(&mut bytes, changes);
        exercise(&bytes);
    });
}

#[test]
fn a_damaged_plain_scene() {
    damage(&rich_scene());
    damage(&Gltf::square().with_material(full_material()));
}

#[test]
fn a_damaged_meshopt_scene() {
    damage(&compressed_square("TRIANGLES"));
    damage(&compressed_square("INDICES"));
}
