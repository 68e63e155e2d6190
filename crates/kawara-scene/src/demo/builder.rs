//! Short ways to fill a scene.

use std::sync::Arc;

use glam::{Affine3A, Vec3};

use super::shape::Shape;
use crate::{
    CameraPath, GeneratedImage, ImageSource, Instance, Light, LightKind, Material, Scene, Texture, TextureBinding,
    Wrap, camera_path::Shot,
};

/// A scene under construction. Meshes and materials are known by their indices in it.
#[derive(Default)]
pub struct Builder {
    scene: Scene,
}

impl Builder {
    pub fn mesh(&mut self, shape: Shape) -> usize {
        self.scene.meshes.push(Arc::new(shape.into()));
        self.scene.meshes.len() - 1
    }

    pub fn material(&mut self, material: Material) -> usize {
        self.scene.materials.push(material);
        self.scene.materials.len() - 1
    }

    pub fn texture(&mut self, name: String, image: impl GeneratedImage + 'static, wrap: Wrap) -> TextureBinding {
        let source = ImageSource::Generated(Arc::new(image));
        self.scene.textures.push(Texture { name, source, wrap: [wrap; 2], nearest: false });
        TextureBinding::new(self.scene.textures.len() - 1)
    }

    /// Draws a mesh once more.
    pub fn place(&mut self, mesh: usize, material: usize, transform: Affine3A) {
        self.scene.instances.push(Instance::new(mesh, material, transform.as_daffine3()));
    }

    /// Draws a shape where it is.
    pub fn add(&mut self, shape: Shape, material: usize) {
        let mesh = self.mesh(shape);
        self.place(mesh, material, Affine3A::IDENTITY);
    }

    /// `intensity` is in candela and `range` in metres.
    pub fn point_light(&mut self, position: Vec3, intensity: Vec3, range: f32) {
        let kind = LightKind::Point { position: position.as_dvec3(), range: Some(range) };
        self.scene.lights.push(Light { kind, intensity });
    }

    /// The scene, with a path through `shots` and a camera at the start of each.
    pub fn finish(self, shots: Vec<Shot>) -> Scene {
        let path = CameraPath::new(shots);
        let cameras = path.cuts().map(|seconds| path.at(seconds)).collect();
        Scene { cameras, camera_path: Some(path), ..self.scene }
    }
}

/// An untextured material of a linear colour.
pub fn plain(name: &str, color: [f32; 3], metallic: f32, roughness: f32) -> Material {
    Material {
        name: name.into(),
        base_color: Vec3::from(color).extend(1.0),
        metallic,
        roughness,
        ..Material::default()
    }
}

/// A camera move through `eyes` while looking through `targets`.
pub fn shot(seconds: f64, fov_degrees: f32, eyes: &[[f32; 3]], targets: &[[f32; 3]]) -> Shot {
    let points = |points: &[[f32; 3]]| points.iter().map(|&point| Vec3::from(point).as_dvec3()).collect();
    Shot { seconds, vertical_fov: fov_degrees.to_radians(), eyes: points(eyes), targets: points(targets) }
}
