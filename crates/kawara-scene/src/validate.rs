//! The rules that the renderer relies on.

use rayon::prelude::*;

use crate::{
    AlphaMode, Camera, Environment, Instance, Light, LightKind, Material, Mesh, Projection, Scene, SceneError,
    error::{Locate, Result, ensure, item},
};

impl Mesh {
    /// Checks sizes, attribute lengths, indices and that every number is finite.
    pub fn validate(&self) -> Result<(), SceneError> {
        check_mesh(self).map_err(SceneError::Invalid)
    }

    /// How many joints a pose needs for this mesh.
    pub fn joint_count(&self) -> usize {
        let joints = self.influences.iter().flatten().flat_map(|influences| influences.joints);
        joints.max().map_or(0, |last| usize::from(last) + 1)
    }
}

impl Instance {
    /// Checks that its indices are in `scene`, that its numbers are finite and that its pose fits its mesh, whose
    /// [`Mesh::joint_count`] is `joints_needed`.
    pub fn validate(&self, scene: &Scene, joints_needed: usize) -> Result<(), SceneError> {
        check_instance(self, scene, joints_needed).map_err(SceneError::Invalid)
    }
}

impl Material {
    /// Checks that its textures are in `scene` and that its numbers are finite.
    pub fn validate(&self, scene: &Scene) -> Result<(), SceneError> {
        check_material(self, scene).map_err(SceneError::Invalid)
    }
}

impl Light {
    /// Checks that its numbers are finite and in range.
    #[inline]
    pub fn validate(&self) -> Result<(), SceneError> {
        check_light(self).map_err(SceneError::Invalid)
    }
}

impl Environment {
    /// Checks its size, and that its texels are finite and not negative.
    pub fn validate(&self) -> Result<(), SceneError> {
        check_environment(self).map_err(SceneError::Invalid)
    }
}

impl Scene {
    /// Checks every mesh, that indices are in range, that numbers are finite and that poses fit their meshes.
    /// A loaded scene always passes.
    pub fn validate(&self) -> Result<(), SceneError> {
        check_each("meshes", &self.meshes, |mesh| check_mesh(mesh))
            .and_then(|()| self.check_all_but_meshes())
            .map_err(SceneError::Invalid)
    }

    pub(crate) fn check_all_but_meshes(&self) -> Result<()> {
        let joint_counts: Vec<_> = self.meshes.par_iter().map(|mesh| mesh.joint_count()).collect();
        let joints_needed = |instance: &Instance| joint_counts.get(instance.mesh).copied().unwrap_or(0);
        check_each("instances", &self.instances, |instance| check_instance(instance, self, joints_needed(instance)))?;
        check_each("materials", &self.materials, |material| check_material(material, self))?;
        check_each("lights", &self.lights, check_light)?;
        check_each("cameras", &self.cameras, check_camera)?;
        self.environment.as_ref().map_or(Ok(()), check_environment).at("environment")
    }
}

fn check_each<T: Sync>(name: &str, list: &[T], check: impl Fn(&T) -> Result<()> + Sync) -> Result<()> {
    let fault = list.par_iter().enumerate().find_map_first(|(index, item)| check(item).at_item(name, index).err());
    fault.map_or(Ok(()), Err)
}

/// The position of the first value that is not `good`.
pub(crate) fn first_bad<T: Copy + Sync>(values: &[T], good: impl Fn(T) -> bool + Sync) -> Option<usize> {
    // With no early exit the loop vectorises.
    let all_good = |chunk: &[T]| chunk.iter().fold(true, |all, &value| all & good(value));
    if values.par_chunks(1 << 16).all(all_good) { None } else { values.iter().position(|&value| !good(value)) }
}

pub(crate) fn check_indices(indices: &[u32], vertices: usize) -> Result<()> {
    let bad = first_bad(indices, |index| (index as usize) < vertices).map(|position| (position, indices[position]));
    let (position, index) = bad.unwrap_or_default();
    ensure!(bad.is_none(), "index {index} at position {position} is out of range: there are {vertices} vertices");
    Ok(())
}

fn check_attribute<T: bytemuck::Pod>(name: &str, values: &[T], vertices: usize) -> Result<()> {
    let length = values.len();
    ensure!(length == 0 || length == vertices, "{name} has {length} elements for {vertices} vertices");
    let bad = first_bad(bytemuck::cast_slice(values), f32::is_finite);
    ensure!(bad.is_none(), "{name}[{}] is NaN or infinite", bad.unwrap_or_default() * 4 / size_of::<T>());
    Ok(())
}

fn check_mesh(mesh: &Mesh) -> Result<()> {
    let (vertices, indices, corners) = (mesh.positions.len(), mesh.indices.len(), mesh.topology.corners());
    ensure!(indices.is_multiple_of(corners), "{indices} indices are not a multiple of {corners}");
    ensure!(
        mesh.is_within_limits(),
        "{vertices} vertices and {} primitives are past the limit of {} of each",
        indices / corners,
        Mesh::MAX_ELEMENTS
    );
    check_indices(&mesh.indices, vertices)?;
    check_attribute("positions", &mesh.positions, vertices)?;
    check_attribute("normals", &mesh.normals, vertices)?;
    check_attribute("tangents", &mesh.tangents, vertices)?;
    for (set, uvs) in mesh.uvs.iter().enumerate() {
        check_attribute(&format!("uvs[{set}]"), uvs, vertices)?;
    }
    check_attribute("colors", &mesh.colors, vertices)?;
    check_each("influences", &mesh.influences, |set| {
        ensure!(set.len() == vertices, "it has {} elements for {vertices} vertices", set.len());
        ensure!(first_bad(set, |vertex| finite(&vertex.weights)).is_none(), "a weight is NaN or infinite");
        Ok(())
    })?;
    check_each("morph_targets", &mesh.morph_targets, |target| {
        check_attribute("positions", &target.positions, vertices)?;
        check_attribute("normals", &target.normals, vertices)?;
        check_attribute("tangents", &target.tangents, vertices)
    })
}

fn finite(values: &[f32]) -> bool {
    values.iter().all(|value| value.is_finite())
}

fn check_instance(instance: &Instance, scene: &Scene, needed: usize) -> Result<()> {
    let targets = item(&scene.meshes, "meshes", instance.mesh)?.morph_targets.len();
    item(&scene.materials, "materials", instance.material)?;
    ensure!(instance.transform.as_affine3a().is_finite(), "the transform is NaN, infinite or too large");
    let Some(pose) = &instance.pose else { return Ok(()) };
    let (joints, weights) = (pose.joints.len(), pose.morph_weights.len());
    ensure!(joints == 0 || joints >= needed, "the pose has {joints} joints but the mesh uses {needed}");
    ensure!(weights == targets, "the pose has {weights} weights for {targets} morph targets");
    ensure!(
        finite(&pose.morph_weights) && pose.joints.iter().all(|joint| joint.is_finite()),
        "the pose is NaN or infinite"
    );
    Ok(())
}

fn check_material(material: &Material, scene: &Scene) -> Result<()> {
    let colors = [material.emissive, material.specular_color, material.sheen_color, material.attenuation_color];
    let factors = [
        material.metallic,
        material.roughness,
        material.normal_scale,
        material.occlusion_strength,
        if let AlphaMode::Mask { cutoff } = material.alpha { cutoff } else { 0.0 },
        material.ior,
        material.specular,
        material.clearcoat,
        material.clearcoat_roughness,
        material.clearcoat_normal_scale,
        material.sheen_roughness,
        material.transmission,
        material.thickness,
        material.anisotropy,
        material.anisotropy_rotation,
        material.iridescence,
        material.iridescence_ior,
    ];
    ensure!(material.base_color.is_finite() && finite(bytemuck::cast_slice(&colors)), "a colour is NaN or infinite");
    ensure!(finite(&factors) && finite(&material.iridescence_thickness), "a factor is NaN or infinite");
    ensure!(material.attenuation_distance > 0.0, "the attenuation distance is not above 0");
    for (slot, binding) in &material.textures {
        item(&scene.textures, "textures", binding.texture).at(format_args!("{slot:?}"))?;
        ensure!(
            binding.uv_set < Mesh::UV_SETS,
            "the {slot:?} texture uses UV set {}, but a mesh has {}",
            binding.uv_set,
            Mesh::UV_SETS
        );
        ensure!(binding.transform.is_finite(), "the {slot:?} texture's transform is NaN or infinite");
    }
    Ok(())
}

/// Inlined, since a host may have it check every light in every frame.
#[inline]
fn check_light(light: &Light) -> Result<()> {
    use glam::DVec3;
    let (position, range, aim) = match light.kind {
        LightKind::Point { position, range } => (position, range, None),
        LightKind::Spot { position, range, direction, inner_angle, outer_angle } => {
            (position, range, Some((direction, [inner_angle, outer_angle])))
        }
        LightKind::Directional { direction, angular_radius } => {
            (DVec3::ZERO, None, Some((direction, [angular_radius; 2])))
        }
    };
    let intensity = light.intensity.to_vec3a();
    ensure!(
        (intensity.cmpge(glam::Vec3A::ZERO) & intensity.cmple(glam::Vec3A::MAX)).all(),
        "the intensity is negative or not finite"
    );
    ensure!(position.as_vec3a().is_finite(), "the position is NaN or infinite");
    ensure!(range.is_none_or(|range| range > 0.0 && range <= f32::MAX), "the range is not a finite number above 0");
    if let Some((direction, angles)) = aim {
        ensure!(finite(&angles), "an angle is NaN or infinite");
        ensure!(direction.try_normalize().is_some(), "the direction is zero or not finite");
    }
    Ok(())
}

pub(crate) fn check_camera(camera: &Camera) -> Result<()> {
    ensure!(camera.position.is_finite() && camera.orientation.is_finite(), "its place is NaN or infinite");
    ensure!(finite(&[camera.near, camera.far].map(Option::unwrap_or_default)), "a clip distance is NaN or infinite");
    match camera.projection {
        Projection::Perspective { vertical_fov: angle } => {
            ensure!(
                angle > 0.0 && angle < std::f32::consts::PI,
                "a field of view of {angle} radians is not between 0 and π"
            );
        }
        Projection::Orthographic { half_height } => {
            ensure!(half_height > 0.0 && half_height.is_finite(), "a half height of {half_height} shows nothing");
        }
    }
    Ok(())
}

fn check_environment(environment: &Environment) -> Result<()> {
    let ([width, height], texels) = (environment.size, environment.texels.len());
    ensure!(
        texels > 0 && texels as u64 == u64::from(width) * u64::from(height),
        "{texels} texels are not {width}x{height}"
    );
    let bad = first_bad(bytemuck::cast_slice(&environment.texels), |value: f32| (0.0..=f32::MAX).contains(&value));
    ensure!(bad.is_none(), "texel {} is negative or not finite", bad.unwrap_or_default() / 3);
    Ok(())
}
