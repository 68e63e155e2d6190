//! Are mistakes in scenes built in code caught?

use std::sync::Arc;

use kawara_scene::{
    Environment, Light, LightKind, Mesh, Pose, Scene, TextureBinding, TextureSlot, demo,
    glam::{DVec3, Vec3},
};

use crate::{animation::skinned, assert_fails};

fn mesh(scene: &mut Scene) -> &mut Mesh {
    Arc::make_mut(&mut scene.meshes[0])
}

fn pose(scene: &mut Scene) -> &mut Pose {
    scene.instances[0].pose.as_mut().unwrap()
}

#[test]
fn each_mistake_is_named() {
    const LIGHT: Light =
        Light { kind: LightKind::Point { position: DVec3::ZERO, range: Some(0.0) }, intensity: Vec3::ONE };
    type Mistake = fn(&mut Scene);
    let mistakes: [(Mistake, &str); 14] = [
        (|scene| mesh(scene).indices[4] = 4, "meshes[0]: index 4 at position 4 is out of range"),
        (|scene| mesh(scene).indices.push(0), "7 indices are not a multiple of 3"),
        (|scene| mesh(scene).normals.truncate(3), "normals has 3 elements for 4 vertices"),
        (|scene| mesh(scene).uvs[0][2].y = f32::INFINITY, "uvs[0][2] is NaN or infinite"),
        (|scene| mesh(scene).influences[1].clear(), "influences[1]: it has 0 elements"),
        (|scene| mesh(scene).positions = vec![Vec3::ZERO; Mesh::MAX_ELEMENTS + 1], "past the limit of 4194304"),
        (|scene| scene.instances[0].mesh = 1, "instances[0]: meshes[1] is out of range"),
        (|scene| scene.instances[0].transform.translation.x = f64::NAN, "the transform is NaN"),
        (|scene| pose(scene).joints.truncate(299), "the pose has 299 joints but the mesh uses 300"),
        (|scene| pose(scene).morph_weights.push(1.0), "1 weights for 0 morph targets"),
        (|scene| scene.materials[0].roughness = f32::NAN, "materials[0]: a factor is NaN"),
        (
            |scene| _ = scene.materials[0].textures.insert(TextureSlot::Normal, TextureBinding::new(0)),
            "Normal: textures[0]",
        ),
        (|scene| scene.lights.push(LIGHT), "lights[0]: the range"),
        (|scene| scene.environment = Some(Environment::uniform(Vec3::NEG_X)), "environment: texel 0 is negative"),
    ];
    let valid = skinned().load();
    for (mistake, expected) in mistakes {
        let mut scene = valid.clone();
        mistake(&mut scene);
        assert_fails(scene.validate(), expected);
    }
}

#[test]
fn the_demo_scenes_are_valid() {
    for scene in [demo::courtyard(), demo::lights(16, 1), demo::terrain(4, 256)] {
        assert_eq!(scene.validate(), Ok(()));
    }
}
