//! Do published models load, and do their compressed forms equal the plain ones?

use std::path::{Path, PathBuf};

use kawara_gpu::testing::assets;
use kawara_scene::{Environment, Scene, glam::DVec3};
use serde_json::Value;

use crate::{Gltf, mutation::damage, world_corners};

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

#[test]
fn every_model_and_environment_loads() {
    let Some(assets) = assets() else { return };
    let mut models = 0;
    for path in files_under(&assets) {
        match path.extension().and_then(|extension| extension.to_str()) {
            Some("gltf" | "glb") => {
                let mut scene = Scene::load(&path).unwrap();
                for animation in 0..=scene.animations().len() {
                    scene.animate(animation, 0.4);
                    scene.validate().unwrap();
                }
                assert!(scene.bounds().is_some_and(|bounds| bounds.radius() > 0.0), "{}", path.display());
                models += 1;
            }
            Some("hdr") => {
                let environment = Environment::load(&path).unwrap();
                assert_eq!(environment.size[0], 2 * environment.size[1]);
                Scene { environment: Some(environment), ..Scene::default() }.validate().unwrap();
            }
            _ => {}
        }
    }
    assert!(models > 0);
}

/// Each triangle's centre, and that point moved along its normal, which tells the winding. Encoders reorder both
/// triangles and their corners.
fn triangles(scene: &Scene) -> Vec<[DVec3; 2]> {
    let summary = |&[a, b, c]: &[DVec3; 3]| {
        let (centre, perimeter) = ((a + b + c) / 3.0, a.distance(b) + b.distance(c) + c.distance(a));
        [centre, centre + (b - a).cross(c - a) / perimeter]
    };
    world_corners(scene).as_chunks().0.iter().map(summary).collect()
}

#[test]
fn compressed_models_equal_plain_ones_at_rest_and_in_motion() {
    let Some(assets) = assets() else { return };
    for (model, plain, compressed) in [
        ("Box", "glTF-Binary/Box.glb", "glTF-Draco/Box.gltf"),
        ("RiggedSimple", "glTF/RiggedSimple.gltf", "glTF-Draco/RiggedSimple.gltf"),
        ("Fox", "glTF/Fox.gltf", "glTF-Meshopt/Fox.glb"),
        ("Fox", "glTF-Binary/Fox.glb", "glTF-WebP/Fox.glb"),
        ("AnimatedMorphCube", "glTF-Binary/AnimatedMorphCube.glb", "glTF-Quantized/AnimatedMorphCube.gltf"),
    ] {
        let mut scenes =
            [plain, compressed].map(|file| Scene::load(assets.join("gltf").join(model).join(file)).unwrap());
        let tolerance = 0.003 * scenes[0].bounds().unwrap().radius();
        for animation in 0..=scenes[0].animations().len() {
            scenes.iter_mut().for_each(|scene| scene.animate(animation, 0.6));
            let [expected, found] = scenes.each_ref().map(triangles);
            assert_eq!(found.len(), expected.len());
            for [centre, tip] in expected {
                let distances = found.iter().map(|other| other[0].distance(centre).max(other[1].distance(tip)));
                let nearest = distances.fold(f64::INFINITY, f64::min);
                assert!(nearest < tolerance, "{compressed}, clip {animation}: off by {nearest}");
            }
        }
    }
}

/// A `.gltf` file with one external buffer.
fn read(path: &Path) -> Gltf {
    let json: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let binary = std::fs::read(path.with_file_name(json["buffers"][0]["uri"].as_str().unwrap())).unwrap();
    Gltf { json, binary }.with("buffers/0/uri", Value::Null)
}

#[test]
fn a_damaged_draco_scene() {
    let Some(assets) = assets() else { return };
    damage(&read(&assets.join("gltf/Box/glTF-Draco/Box.gltf")));
    damage(&read(&assets.join("gltf/RiggedSimple/glTF-Draco/RiggedSimple.gltf")));
}
