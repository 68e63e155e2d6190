//! Indexed geometry.

use glam::{Vec2, Vec3, Vec4};

/// One glTF primitive. Every attribute is either empty or as long as `positions`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Mesh {
    /// What `indices` describes.
    pub topology: Topology,
    /// Three for each triangle (anticlockwise from the front), two for each line or one for each point.
    pub indices: Vec<u32>,
    /// In metres.
    pub positions: Vec<Vec3>,
    /// Unit vectors. Without them, triangles are shaded flat.
    pub normals: Vec<Vec3>,
    /// Unit vectors, with the bitangent's sign in `w`. Without them, each triangle's own UV gradient is used.
    pub tangents: Vec<Vec4>,
    /// Sets of texture coordinates, with (0, 0) at an image's top left corner.
    pub uvs: [Vec<Vec2>; Mesh::UV_SETS],
    /// Linear colour and alpha, which multiply the base colour.
    pub colors: Vec<Vec4>,
    /// Each set gives four joints to every vertex. A vertex's weights over all sets sum to one.
    pub influences: Vec<Vec<JointInfluences>>,
    /// Offsets that [`Pose::morph_weights`](crate::Pose::morph_weights) blend in.
    pub morph_targets: Vec<MorphTarget>,
}

impl Mesh {
    /// The most vertices in a mesh, and the most triangles, lines or points: any one array fits a 128 MiB GPU binding.
    pub const MAX_ELEMENTS: usize = 1 << 22;
    /// The most sets of texture coordinates in a mesh.
    pub const UV_SETS: usize = 4;
}

/// The kind of primitive in a mesh.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Topology {
    /// A list of triangles.
    #[default]
    Triangles,
    /// A list of lines, one pixel wide.
    Lines,
    /// A list of points, one pixel each.
    Points,
}

impl Topology {
    /// How many indices make one primitive.
    pub fn corners(self) -> usize {
        match self {
            Self::Triangles => 3,
            Self::Lines => 2,
            Self::Points => 1,
        }
    }
}

/// Four of the joints that move a vertex.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct JointInfluences {
    /// Indices into [`Pose::joints`](crate::Pose::joints).
    pub joints: [u16; 4],
    /// The share of each joint.
    pub weights: [f32; 4],
}

/// Offsets to a mesh's attributes. Each is either empty or as long as the mesh's positions.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MorphTarget {
    /// Added to positions.
    pub positions: Vec<Vec3>,
    /// Added to normals.
    pub normals: Vec<Vec3>,
    /// Added to tangents.
    pub tangents: Vec<Vec3>,
}
