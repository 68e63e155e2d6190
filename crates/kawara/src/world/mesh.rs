//! A mesh in the form that shaders read: triangles in clusters, and packed attributes.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bytemuck::{Pod, Zeroable};
use glam::{Affine3A, Vec2, Vec3, Vec3Swizzles};
use half::f16;
use kawara_scene::{JointInfluences, Mesh, Topology};
use rayon::prelude::*;

use super::pool::{ABSENT, Block, GeometryPool};
use super::spatial;
use crate::Error;

/// `CLUSTER_TRIANGLES` in `world/words.wgsl`.
pub const CLUSTER_TRIANGLES: u32 = 64;
/// How far apart opposite normals count as when clustering, in widths of a cluster. More makes narrower cones
/// and larger spheres.
const NORMAL_WEIGHT: f32 = 1.0;
/// Meshes are packed and uploaded in rounds, so that a large scene is never held a second time on its way. 16 MiB keep
/// a thread busy for long enough that the wait at a round's end doesn't show.
const ROUND_WORDS_PER_THREAD: usize = 4 << 20;

/// Where a mesh's arrays are in the pool; `MeshAddresses` in `world/geometry.wgsl`.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct MeshAddresses {
    pub indices: u32,
    pub clusters: u32,
    pub positions: u32,
    /// The same as `positions` unless the pose has changed since the last frame.
    pub previous_positions: u32,
    pub normals: u32,
    pub tangents: u32,
    pub uvs: [u32; Mesh::UV_SETS],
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

/// Tells one set of triangles from every other that there has been, which an address that is used again doesn't.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct GeometryId(u64);

impl GeometryId {
    fn new() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

/// A mesh on the GPU.
pub struct StoredMesh {
    pub id: GeometryId,
    pub addresses: MeshAddresses,
    pub vertex_count: u32,
    /// How many joints a pose needs.
    pub joint_count: usize,
    /// The address of each set, and of each target's positions, normals and tangents.
    pub influence_sets: Vec<u32>,
    pub morph_targets: Vec<[u32; 3]>,
    /// Its box and its area, in its own space and at rest.
    center: Vec3,
    half_size: Vec3,
    pub area: f32,
    pub blocks: Vec<Block>,
    posed_lengths: [usize; 5],
}

/// The arrays that a deformed instance has for itself.
pub struct PosedArrays {
    pub id: GeometryId,
    pub positions: Block,
    pub previous_positions: Block,
    pub normals: Block,
    pub tangents: Block,
    pub clusters: Block,
}

impl StoredMesh {
    pub fn cluster_count(&self) -> u32 {
        self.addresses.triangle_count.div_ceil(CLUSTER_TRIANGLES)
    }

    /// Whether a pose makes any difference to it.
    pub fn deforms(&self) -> bool {
        self.cluster_count() > 0 && !(self.influence_sets.is_empty() && self.morph_targets.is_empty())
    }

    /// The centre and half the size of a box round all places where these joints can put the mesh.
    pub fn box_under(&self, joints: &[Affine3A]) -> (Vec3, Vec3) {
        if joints.is_empty() || self.influence_sets.is_empty() {
            return (self.center, self.half_size);
        }
        let (low, high) = extent(joints.iter().flat_map(|joint| {
            let (center, half_size) = (joint.transform_point3(self.center), joint.matrix3.abs() * self.half_size);
            [center - half_size, center + half_size]
        }));
        (low.midpoint(high), (high - low) / 2.0)
    }

    /// The words in each of the [`PosedArrays`] of an instance, in their order.
    pub fn posed_lengths(&self) -> [usize; 5] {
        self.posed_lengths
    }
}

impl PosedArrays {
    pub fn new([positions, previous_positions, normals, tangents, clusters]: [Block; 5]) -> Self {
        Self { id: GeometryId::new(), positions, previous_positions, normals, tangents, clusters }
    }

    pub fn free(self, pool: &mut GeometryPool) {
        pool.free(&[self.positions, self.previous_positions, self.normals, self.tangents, self.clusters]);
    }

    /// The mesh's addresses with these arrays in place of its own.
    pub fn addresses(&self, rest: MeshAddresses) -> MeshAddresses {
        MeshAddresses {
            clusters: self.clusters.address,
            positions: self.positions.address,
            previous_positions: self.positions.address,
            normals: self.normals.address,
            tangents: self.tangents.address,
            ..rest
        }
    }
}

/// Clusters and packs the meshes on all cores, and uploads them.
pub fn store(pool: &mut GeometryPool, meshes: &[Arc<Mesh>]) -> Result<Vec<StoredMesh>, Error> {
    // Room for one pose of each is found and given back, or the first pose would move the whole page.
    let deforming = meshes.iter().filter(|mesh| !(mesh.influences.is_empty() && mesh.morph_targets.is_empty()));
    let all = meshes.iter().flat_map(|mesh| lengths(mesh)).chain(deforming.flat_map(|mesh| posed_lengths(mesh)));
    let (stored, spare) = pool.store(all, |blocks, writer| {
        let (mut stored, mut blocks) = (Vec::with_capacity(meshes.len()), blocks.iter().copied());
        while stored.len() < meshes.len() {
            let round = next_round(&meshes[stored.len()..]);
            let owned: Vec<Vec<_>> =
                round.iter().map(|mesh| blocks.by_ref().take(lengths(mesh).count()).collect()).collect();
            let packed: Vec<Vec<_>> =
                round.par_iter().map(|mesh| pack(mesh).chain(pack_deformers(mesh)).collect()).collect();
            writer.write(owned.iter().flatten().zip(packed.iter().flatten().map(|array| &**array)))?;
            let parts = round.par_iter().zip(&packed).zip(owned);
            stored.par_extend(parts.map(|((mesh, arrays), blocks)| describe(mesh, arrays[0].as_chunks().0, blocks)));
        }
        Ok((stored, Vec::from_iter(blocks)))
    })?;
    pool.free(&spare);
    Ok(stored)
}

/// The first meshes, up to the one that fills a round.
fn next_round(meshes: &[Arc<Mesh>]) -> &[Arc<Mesh>] {
    let (mut words, most) = (0, ROUND_WORDS_PER_THREAD * rayon::current_num_threads());
    let last = meshes.iter().position(|mesh| {
        words += lengths(mesh).sum::<usize>();
        words >= most
    });
    last.map_or(meshes, |last| &meshes[..=last])
}

/// The words in each array that [`pack`] will give, and then in each that [`pack_deformers`] will.
fn lengths(mesh: &Mesh) -> impl Iterator<Item = usize> {
    let triangles = match mesh.topology {
        Topology::Triangles => mesh.indices.len() / 3,
        Topology::Lines => mesh.indices.len() / 2 * 2,
        Topology::Points => mesh.indices.len() * 2,
    };
    let clusters = triangles.div_ceil(CLUSTER_TRIANGLES as usize) * size_of::<Cluster>() / 4;
    let Mesh { positions, normals, tangents, colors, .. } = mesh;
    [3 * triangles, clusters, 3 * positions.len(), normals.len(), tangents.len(), 2 * colors.len()]
        .into_iter()
        .chain(mesh.uvs.iter().map(|uvs| 2 * uvs.len()))
        .chain(mesh.influences.iter().map(|set| 6 * set.len()))
        .chain(morph_offsets(mesh).map(|offsets| 3 * offsets.len()))
}

fn posed_lengths(mesh: &Mesh) -> [usize; 5] {
    let mut lengths = lengths(mesh);
    let [_, clusters, positions, normals, tangents] = [(); 5].map(|()| lengths.next().unwrap_or(0));
    [positions, positions, normals, tangents, clusters]
}

fn morph_offsets(mesh: &Mesh) -> impl Iterator<Item = &Vec<Vec3>> {
    mesh.morph_targets.iter().flat_map(|target| [&target.positions, &target.normals, &target.tangents])
}

/// `blocks` hold what [`pack`] gives, and then what [`pack_deformers`] does.
fn describe(mesh: &Mesh, triangles: &[[u32; 3]], blocks: Vec<Block>) -> StoredMesh {
    let mut addresses = blocks.iter().map(|block| block.address);
    let mut next = || addresses.next().unwrap_or(ABSENT);
    let [indices, clusters, positions, normals, tangents, colors] = [(); 6].map(|()| next());
    let (low, high) = extent(mesh.positions.iter().copied());
    StoredMesh {
        id: GeometryId::new(),
        addresses: MeshAddresses {
            indices,
            clusters,
            positions,
            previous_positions: positions,
            normals,
            tangents,
            uvs: mesh.uvs.each_ref().map(|_| next()),
            colors,
            triangle_count: triangles.len() as u32,
        },
        vertex_count: mesh.positions.len() as u32,
        joint_count: mesh.joint_count(),
        influence_sets: mesh.influences.iter().map(|_| next()).collect(),
        morph_targets: mesh.morph_targets.iter().map(|_| [(); 3].map(|()| next())).collect(),
        center: low.midpoint(high),
        half_size: (high - low) / 2.0,
        area: area(&mesh.positions, triangles),
        blocks,
        posed_lengths: posed_lengths(mesh),
    }
}

fn pack_deformers(mesh: &Mesh) -> impl Iterator<Item = Cow<'_, [u32]>> {
    let words = |vertex: &JointInfluences| {
        bytemuck::cast::<_, [u32; 2]>(vertex.joints).into_iter().chain(vertex.weights.map(f32::to_bits))
    };
    let influence_sets = mesh.influences.iter().map(move |set| set.iter().flat_map(words).collect());
    influence_sets.chain(morph_offsets(mesh).map(|offsets| bytemuck::cast_slice(offsets).into()))
}

fn pack(mesh: &Mesh) -> impl Iterator<Item = Cow<'_, [u32]>> {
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
    let arrays = [
        triangles.into_flattened().into(),
        clusters.into(),
        bytemuck::cast_slice(&mesh.positions).into(),
        mesh.normals.iter().map(|&normal| pack_direction(normal)).collect(),
        mesh.tangents.iter().map(handed).collect(),
        mesh.colors.iter().flat_map(color).collect(),
    ];
    arrays.into_iter().chain(mesh.uvs.iter().map(|uvs| bytemuck::cast_slice(uvs).into()))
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
    spatial::order(&mut keys, CLUSTER_TRIANGLES as usize, true);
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

/// Octahedral, in two signed 16-bit halves; `pack_direction` in `world/words.wgsl`.
fn pack_direction(direction: Vec3) -> u32 {
    let flat = direction.xy() / direction.abs().element_sum().max(f32::MIN_POSITIVE);
    let folded = if direction.z < 0.0 { (1.0 - Vec2::new(flat.y, flat.x).abs()) * flat.signum() } else { flat };
    bytemuck::cast((folded * 32767.0).round().to_array().map(|value| value as i16))
}
