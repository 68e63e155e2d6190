//! glTF import, animation, validation and generated scenes, through the public interface.

mod animation;
mod assets;
mod broken;
mod compression;
mod demos;
mod environment;
mod files;
mod geometry;
mod materials;
mod mutation;
mod nodes;
mod sky;
mod tangents;
mod validation;
mod writer;

use std::path::{Path, PathBuf};

use kawara_scene::{
    LoadOptions, Mesh, Scene, SceneError,
    glam::{DVec3, Vec3},
};
use serde_json::{Value, json};
use writer::Gltf;

impl Gltf {
    /// One node with one square. Its accessors and views are, in order: positions, normals, UVs and indices.
    fn square() -> Self {
        let mut file = Self::empty();
        let primitive = file.grid(1);
        file.push("meshes", json!({"primitives": [primitive]}));
        file.push("nodes", json!({"mesh": 0}));
        file.push("scenes", json!({"nodes": [0]}));
        file
    }

    /// The square with a base colour texture at `uri`.
    fn textured(uri: &str) -> Self {
        let mut file =
            Self::square().with_material(json!({"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}));
        file.json["images"][0]["uri"] = json!(uri);
        file
    }

    /// Gives the first primitive a material, and the file a texture with an embedded image.
    fn with_material(mut self, material: Value) -> Self {
        self.primitive()["material"] = self.push("materials", material).into();
        let image = self.push("images", json!({"uri": "data:image/png;base64,AAEC"}));
        self.push("textures", json!({"source": image}));
        self
    }

    /// Sets the value at a path such as `nodes/0/scale`, making objects on the way.
    fn with(mut self, path: &str, value: Value) -> Self {
        *path.split('/').fold(&mut self.json, |json, key| match key.parse::<usize>() {
            Ok(index) => &mut json[index],
            Err(_) => &mut json[key],
        }) = value;
        self
    }

    fn primitive(&mut self) -> &mut Value {
        &mut self.json["meshes"][0]["primitives"][0]
    }

    fn set_attribute<T: writer::Number, const WIDTH: usize>(&mut self, name: &str, elements: &[[T; WIDTH]]) -> usize {
        let accessor = self.accessor(elements);
        self.primitive()["attributes"][name] = accessor.into();
        accessor
    }

    fn add_root(&mut self, node: Value) -> usize {
        let index = self.push("nodes", node);
        self.json["scenes"][0]["nodes"].as_array_mut().unwrap().push(index.into());
        index
    }

    /// Adds a clip of one channel.
    fn add_clip(&mut self, node: usize, path: &str, interpolation: &str, times: &[f32], output: usize) {
        let sampler = json!({"input": self.scalars(times), "output": output, "interpolation": interpolation});
        let channel = json!({"sampler": 0, "target": {"node": node, "path": path}});
        self.push("animations", json!({"name": path, "samplers": [sampler], "channels": [channel]}));
    }

    fn load(&self) -> Scene {
        load_bytes(&self.glb(), &LoadOptions::default()).unwrap_or_else(|error| panic!("{error}"))
    }

    fn mesh(&self) -> Mesh {
        (*self.load().meshes[0]).clone()
    }
}

/// Whatever loads must also be valid.
fn load_bytes(bytes: &[u8], options: &LoadOptions) -> Result<Scene, SceneError> {
    let folder = tempfile::tempdir().unwrap();
    Scene::load_with(write(folder.path(), "scene.glb", bytes), options).inspect(|scene| scene.validate().unwrap())
}

fn write(folder: &Path, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
    let path = folder.join(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(&path, bytes).unwrap();
    path
}

/// Every corner of every primitive, posed and in the world.
fn world_corners(scene: &Scene) -> Vec<DVec3> {
    let corners = scene.instances.iter().flat_map(|instance| {
        let mesh = scene.meshes[instance.mesh].posed(&instance.pose.clone().unwrap_or_default());
        by_corner(&mesh, &mesh.positions)
            .into_iter()
            .map(|point: Vec3| instance.transform.transform_point3(point.into()))
    });
    corners.collect()
}

fn by_corner<T: Copy>(mesh: &Mesh, attribute: &[T]) -> Vec<T> {
    mesh.indices.iter().map(|&vertex| attribute[vertex as usize]).collect()
}

#[track_caller]
fn assert_near(found: impl Into<DVec3>, expected: impl Into<DVec3>) {
    let (found, expected) = (found.into(), expected.into());
    assert!(found.abs_diff_eq(expected, 1e-5), "{found} is not {expected}");
}

#[track_caller]
fn assert_fails<T>(result: Result<T, SceneError>, expected: &str) {
    let Err(error) = result else { panic!("no error about {expected:?}") };
    assert!(error.to_string().contains(expected), "{:?} lacks {expected:?}", error.to_string());
}
