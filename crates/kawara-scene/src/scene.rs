//! A scene as flat lists that refer to each other by index.

use std::{path::PathBuf, sync::Arc};

use glam::{Affine3A, DAffine3, DVec3, Vec3A};
use rayon::prelude::*;

use crate::{Camera, CameraPath, Environment, Light, Material, Mesh, Rig, Texture};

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
    /// What [`Self::animate`] and [`Self::select_variant`] work from.
    pub rig: Rig,
    /// The canonical paths of the buffers and images that the scene's file refers to and that are in use.
    pub files: Vec<PathBuf>,
}

/// One mesh with one material in one place.
#[derive(Clone, Debug, PartialEq)]
pub struct Instance {
    /// Index into [`Scene::meshes`].
    pub mesh: usize,
    /// Index into [`Scene::materials`].
    pub material: usize,
    /// From the mesh's space to the world, in double precision so that far-off scenes don't shake.
    /// A negative determinant mirrors the mesh and turns its winding round;
    /// with a zero determinant it is [not visible](Self::is_visible).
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
        boxes.reduce(Self::union)
    }

    /// The smallest box round both.
    pub fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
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
    /// A box round all visible instances as they are posed, or `None` if nothing is drawn.
    pub fn bounds(&self) -> Option<Bounds> {
        let at_rest: Vec<_> = self.meshes.par_iter().map(|mesh| local_bounds(mesh.positions.iter().copied())).collect();
        let boxes = self.instances.par_iter().filter(|instance| instance.is_visible()).filter_map(|instance| {
            let local = match &instance.pose {
                Some(pose) => local_bounds(self.meshes.get(instance.mesh)?.posed_positions(pose)),
                None => *at_rest.get(instance.mesh)?,
            };
            Bounds::of(local?.corners().map(|corner| instance.transform.transform_point3(corner)))
        });
        boxes.reduce_with(Bounds::union)
    }
}

/// As [`Bounds::of`], but in single precision, where it vectorises.
fn local_bounds(points: impl Iterator<Item = glam::Vec3>) -> Option<Bounds> {
    let empty = (Vec3A::INFINITY, Vec3A::NEG_INFINITY);
    let (min, max) = points.map(Vec3A::from).fold(empty, |(min, max), point| (min.min(point), max.max(point)));
    min.cmple(max).all().then(|| Bounds { min: min.as_dvec3(), max: max.as_dvec3() })
}
