//! A mesh in the form that shaders read: triangles in clusters, and packed attributes.

use std::borrow::Cow;

use bytemuck::{Pod, Zeroable};
use glam::{Vec2, Vec3, Vec3Swizzles};
use half::f16;
use kawara_scene::{Mesh, Topology};
use rayon::prelude::*;

use super::pool::GeometryPool;
use super::spatial;
use crate::Error;

/// `CLUSTER_TRIANGLES` in `world/geometry.wgsl`.
pub const CLUSTER_TRIANGLES: u32 = 64;
/// How far apart opposite normals count as when clustering, in widths of a cluster. More makes narrower cones
/// and larger spheres.
const NORMAL_WEIGHT: f32 = 1.0;

/// Where a mesh's arrays are in the pool; `MeshAddresses` in `world/geometry.wgsl`.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct MeshAddresses {
    pub indices: u32,
    pub clusters: u32,
    pub positions: u32,
    /// The same as `positions` unless the mesh deforms.
    pub previous_positions: u32,
    pub normals: u32,
    pub tangents: u32,
    pub uvs: [u32; 2],
    pub colors: u32,
    pub triangle_count: u32,
}

/// What culling knows of a cluster, in the mesh's space; `Cluster` in `world/geometry.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Cluster {
    center: Vec3,
    radius: f32,
    axis: Vec3,
    /// The sine of the largest angle between `axis` and a triangle's normal; 1 where some triangle always shows.
    cone_sine: f32,
}

/// A mesh on the GPU.
pub struct StoredMesh {
    pub addresses: MeshAddresses,
    /// Its box and its area, in its own space and at rest.
    pub center: Vec3,
    pub half_size: Vec3,
    pub area: f32,
}

/// Clusters and packs the meshes on all cores, and uploads them.
pub fn store(pool: &mut GeometryPool, meshes: &[std::sync::Arc<Mesh>]) -> Result<Vec<StoredMesh>, Error> {
    let packed: Vec<_> = meshes.par_iter().map(|mesh| pack(mesh)).collect();
    let arrays: Vec<&[u32]> = packed.iter().flatten().map(|array| &**array).collect();
    let addresses = pool.store(&arrays)?;
    let stored = meshes.par_iter().zip(&packed).zip(addresses.as_chunks().0).map(|((mesh, arrays), addresses)| {
        let &[indices, clusters, positions, normals, tangents, first_uvs, second_uvs, colors] = addresses;
        let addresses = MeshAddresses {
            indices,
            clusters,
            positions,
            previous_positions: positions,
            normals,
            tangents,
            uvs: [first_uvs, second_uvs],
            colors,
            triangle_count: arrays[0].len() as u32 / 3,
        };
        let (low, high) = extent(mesh.positions.iter().copied());
        let area = area(&mesh.positions, arrays[0].as_chunks().0);
        StoredMesh { addresses, center: low.midpoint(high), half_size: (high - low) / 2.0, area }
    });
    Ok(stored.collect())
}

fn pack(mesh: &Mesh) -> [Cow<'_, [u32]>; 8] {
    // A line or a point is two triangles with no area, which the rasteriser widens to a pixel.
    let triangles: Vec<[u32; 3]> = match mesh.topology {
        Topology::Triangles => cluster(&mesh.positions, mesh.indices.as_chunks().0),
        Topology::Lines => mesh.indices.as_chunks().0.iter().flat_map(|&[a, b]| [[a, b, b], [b, a, a]]).collect(),
        Topology::Points => mesh.indices.iter().flat_map(|&point| [[point; 3]; 2]).collect(),
    };
    let clusters = triangles.par_chunks(CLUSTER_TRIANGLES as usize).map(|cluster| bound(&mesh.positions, cluster));
    let handed = |tangent: &glam::Vec4| pack_direction(tangent.truncate()) & !1 | u32::from(tangent.w < 0.0);
    let color = |color: &glam::Vec4| bytemuck::cast::<_, [u32; 2]>(color.to_array().map(f16::from_f32));
    let clusters = bytemuck::cast_slice(&clusters.collect::<Vec<_>>()).to_vec();
    [
        triangles.into_flattened().into(),
        clusters.into(),
        bytemuck::cast_slice(&mesh.positions).into(),
        mesh.normals.iter().map(|&normal| pack_direction(normal)).collect(),
        mesh.tangents.iter().map(handed).collect(),
        bytemuck::cast_slice(&mesh.uvs[0]).into(),
        bytemuck::cast_slice(&mesh.uvs[1]).into(),
        mesh.colors.iter().flat_map(color).collect(),
    ]
}

/// Twice the triangle's area, along its normal.
fn area_normal([a, b, c]: [Vec3; 3]) -> Vec3 {
    (b - a).cross(c - a)
}

fn area(positions: &[Vec3], triangles: &[[u32; 3]]) -> f32 {
    triangles.iter().map(|&triangle| area_normal(corners(positions, triangle)).as_dvec3().length() / 2.0).sum::<f64>()
        as f32
}

/// The lowest and the highest corner of the box round the points.
fn extent(points: impl Iterator<Item = Vec3>) -> (Vec3, Vec3) {
    points.fold((Vec3::MAX, Vec3::MIN), |(low, high), point| (low.min(point), high.max(point)))
}

fn corners(positions: &[Vec3], triangle: [u32; 3]) -> [Vec3; 3] {
    triangle.map(|vertex| positions[vertex as usize])
}

/// Reorders triangles so that each run of `CLUSTER_TRIANGLES` lies close together and faces one way.
fn cluster(positions: &[Vec3], triangles: &[[u32; 3]]) -> Vec<[u32; 3]> {
    let cluster_width = (area(positions, triangles) / triangles.len() as f32 * CLUSTER_TRIANGLES as f32).sqrt();
    let key = |(index, &triangle): (usize, &[u32; 3])| {
        let corners = corners(positions, triangle);
        let facing = area_normal(corners).normalize_or_zero() * (NORMAL_WEIGHT * cluster_width);
        (bytemuck::cast::<_, [f32; 6]>([corners.iter().sum::<Vec3>() / 3.0, facing]), index as u32)
    };
    let mut keys: Vec<_> = triangles.par_iter().enumerate().map(key).collect();
    spatial::order(&mut keys, CLUSTER_TRIANGLES as usize);
    keys.into_iter().map(|(_, index)| triangles[index as usize]).collect()
}

fn bound(positions: &[Vec3], triangles: &[[u32; 3]]) -> Cluster {
    let points = || triangles.iter().flat_map(|&triangle| corners(positions, triangle));
    let (low, high) = extent(points());
    let center = low.midpoint(high);
    let radius = points().map(|point| point.distance_squared(center)).fold(0.0, f32::max).sqrt();
    let normal =
        |&triangle| area_normal(corners(positions, triangle)).as_dvec3().try_normalize().map(|normal| normal.as_vec3());
    let normals: Vec<Vec3> = triangles.iter().filter_map(normal).collect();
    let axis = normals.iter().sum::<Vec3>().normalize_or_zero();
    let cosine = normals.iter().map(|normal| normal.dot(axis)).reduce(f32::min).unwrap_or(0.0);
    Cluster { center, radius, axis, cone_sine: (1.0 - cosine.clamp(0.0, 1.0).powi(2)).sqrt() }
}

/// Octahedral, in two signed 16-bit halves; the inverse of `unpack_direction` in `world/geometry.wgsl`.
fn pack_direction(direction: Vec3) -> u32 {
    let flat = direction.xy() / direction.abs().element_sum().max(f32::MIN_POSITIVE);
    let folded = if direction.z < 0.0 { (1.0 - Vec2::new(flat.y, flat.x).abs()) * flat.signum() } else { flat };
    bytemuck::cast((folded * 32767.0).round().to_array().map(|value| value as i16))
}
