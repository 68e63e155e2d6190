//! A scene as flat lists that refer to each other by index.

use std::sync::Arc;

use glam::{Affine3A, DAffine3, DVec3};

use crate::{Camera, CameraPath, Environment, Light, Material, Mesh, Texture};

/// Everything that can be drawn, in world space.
#[derive(Clone, Debug, Default)]
pub struct Scene {
    /// Geometry, shared by instances.
    pub meshes: Vec<Arc<Mesh>>,
    /// Materials, shared by instances.
    pub materials: Vec<Material>,
    /// Images with their samplers, shared by materials.
    pub textures: Vec<Texture>,
    /// What is drawn, and where.
    pub instances: Vec<Instance>,
    /// Point, spot and directional lights.
    pub lights: Vec<Light>,
    /// The scene's own viewpoints; the first is the default.
    pub cameras: Vec<Camera>,
    /// A flight through the scene, for benchmarks and films. The demo scenes have one.
    pub camera_path: Option<CameraPath>,
    /// Light from infinitely far away, and the background. `None` is black.
    pub environment: Option<Environment>,
}

/// One mesh with one material in one place.
#[derive(Clone, Debug, PartialEq)]
pub struct Instance {
    /// Index into [`Scene::meshes`].
    pub mesh: usize,
    /// Index into [`Scene::materials`].
    pub material: usize,
    /// From the mesh's space to the world, in double precision so that far-off scenes don't shake.
    /// A negative determinant mirrors the mesh and turns its winding round.
    pub transform: DAffine3,
    /// How the mesh is deformed, if it has joints or morph targets.
    pub pose: Option<Pose>,
}

impl Instance {
    /// An instance that is not deformed.
    pub fn new(mesh: usize, material: usize, transform: DAffine3) -> Self {
        Self { mesh, material, transform, pose: None }
    }
}

/// The deformation of one instance. Morph targets apply first, then joints, then [`Instance::transform`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pose {
    /// For each joint, from the bind pose to the mesh's space. Empty without a skin.
    pub joints: Vec<Affine3A>,
    /// One weight for each of [`Mesh::morph_targets`].
    pub morph_weights: Vec<f32>,
}

/// An axis-aligned box.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    /// The corner with the smallest coordinates.
    pub min: DVec3,
    /// The corner with the largest coordinates.
    pub max: DVec3,
}

impl Bounds {
    /// The smallest box round the points, or `None` if there are none.
    pub fn of(points: impl IntoIterator<Item = DVec3>) -> Option<Self> {
        let boxes = points.into_iter().map(|point| Self { min: point, max: point });
        boxes.reduce(|a, b| Self { min: a.min.min(b.min), max: a.max.max(b.max) })
    }

    /// The eight corners.
    pub fn corners(self) -> [DVec3; 8] {
        std::array::from_fn(|corner| {
            DVec3::select(glam::BVec3::new(corner & 1 != 0, corner & 2 != 0, corner & 4 != 0), self.max, self.min)
        })
    }

    /// The middle of the box.
    pub fn center(self) -> DVec3 {
        self.min.midpoint(self.max)
    }

    /// The radius of the sphere through the corners.
    pub fn radius(self) -> f64 {
        self.min.distance(self.max) / 2.0
    }
}

impl Scene {
    /// A box round all instances, or `None` if nothing is drawn.
    pub fn bounds(&self) -> Option<Bounds> {
        let of_meshes: Vec<_> =
            self.meshes.iter().map(|mesh| Bounds::of(mesh.positions.iter().map(|point| point.as_dvec3()))).collect();
        Bounds::of(self.instances.iter().flat_map(|instance| {
            let corners = of_meshes[instance.mesh].into_iter().flat_map(Bounds::corners);
            corners.map(|corner| instance.transform.transform_point3(corner))
        }))
    }
}
