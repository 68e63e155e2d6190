//! The parts of glTF's JSON that the importer reads. Indices are not checked here.

use std::collections::BTreeMap;

use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;

use crate::animation::Interpolation;

/// Declares JSON objects with camel-case keys. A key is required unless it is an `Option` or has a default.
macro_rules! objects {
    ($($(#[$outer:meta])* $name:ident { $($(#[$inner:meta])* $field:ident: $kind:ty),* $(,)? })*) => {$(
        #[derive(Debug, Deserialize)]
        #[serde(rename_all = "camelCase", expecting = "an object")]
        $(#[$outer])*
        pub(super) struct $name { $($(#[$inner])* pub $field: $kind),* }
    )*};
}

/// From an attribute's name to its accessor.
pub(super) type Attributes = BTreeMap<String, usize>;

objects! {
    #[derive(Default)]
    #[serde(default)]
    Document {
        asset: Option<Asset>,
        extensions_used: Vec<String>,
        extensions_required: Vec<String>,
        scene: Option<usize>,
        scenes: Vec<Scene>,
        nodes: Vec<Node>,
        meshes: Vec<Mesh>,
        skins: Vec<Skin>,
        cameras: Vec<Camera>,
        animations: Vec<Animation>,
        materials: Vec<Value>,
        textures: Vec<Texture>,
        images: Vec<Image>,
        samplers: Vec<Sampler>,
        accessors: Vec<Accessor>,
        buffer_views: Vec<BufferView>,
        buffers: Vec<Buffer>,
        extensions: DocumentExtensions,
    }
    Asset { version: String, min_version: Option<String> }
    #[derive(Default)]
    #[serde(default)]
    DocumentExtensions {
        #[serde(rename = "KHR_lights_punctual")] lights: Lights,
        #[serde(rename = "KHR_materials_variants")] variants: Variants,
    }
    #[derive(Default)]
    Lights { #[serde(default)] lights: Vec<Light> }
    Light {
        #[serde(rename = "type")] kind: LightKind,
        color: Option<[f32; 3]>,
        intensity: Option<f32>,
        range: Option<f32>,
        #[serde(default)] spot: Spot,
    }
    #[derive(Default)]
    Spot { inner_cone_angle: Option<f32>, outer_cone_angle: Option<f32> }
    #[derive(Default)]
    Variants { #[serde(default)] variants: Vec<Variant> }
    Variant { #[serde(default)] name: String }

    Scene { #[serde(default)] name: String, #[serde(default)] nodes: Vec<usize> }
    Node {
        #[serde(default)] name: String,
        #[serde(default)] children: Vec<usize>,
        matrix: Option<Box<[f64; 16]>>,
        translation: Option<[f64; 3]>,
        rotation: Option<[f64; 4]>,
        scale: Option<[f64; 3]>,
        mesh: Option<usize>,
        skin: Option<usize>,
        camera: Option<usize>,
        weights: Option<Vec<f32>>,
        #[serde(default)] extensions: NodeExtensions,
    }
    #[derive(Default)]
    NodeExtensions {
        #[serde(rename = "KHR_lights_punctual")] light: Option<NodeLight>,
        #[serde(rename = "EXT_mesh_gpu_instancing")] instancing: Option<Instancing>,
        #[serde(rename = "KHR_node_visibility")] visibility: Option<Visibility>,
    }
    NodeLight { light: usize }
    Instancing { attributes: Attributes }
    Visibility { visible: Option<bool> }
    Skin { joints: Vec<usize>, inverse_bind_matrices: Option<usize> }
    Camera {
        #[serde(default)] name: String,
        #[serde(default, rename = "type")] kind: String,
        perspective: Option<Perspective>,
        orthographic: Option<Orthographic>,
    }
    Perspective { yfov: f32, znear: Option<f32>, zfar: Option<f32> }
    Orthographic { ymag: f32, znear: Option<f32>, zfar: Option<f32> }

    Mesh { #[serde(default)] primitives: Box<[Primitive]>, #[serde(default)] weights: Vec<f32> }
    Primitive {
        attributes: Attributes,
        indices: Option<usize>,
        material: Option<usize>,
        mode: Option<u32>,
        #[serde(default)] targets: Vec<Attributes>,
        #[serde(default)] extensions: PrimitiveExtensions,
    }
    #[derive(Default)]
    PrimitiveExtensions {
        #[serde(rename = "KHR_draco_mesh_compression")] draco: Option<Box<Draco>>,
        #[serde(default, rename = "KHR_materials_variants")] variants: Mappings,
    }
    #[derive(PartialEq, Eq, Hash)]
    Draco { buffer_view: usize, attributes: BTreeMap<String, u32> }
    #[derive(Default)]
    Mappings { #[serde(default)] mappings: Vec<Mapping> }
    Mapping { material: usize, variants: Vec<usize> }

    Animation {
        #[serde(default)] name: String,
        #[serde(default)] channels: Vec<Channel>,
        #[serde(default)] samplers: Vec<AnimationSampler>,
    }
    Channel { sampler: usize, target: Target }
    Target { node: Option<usize>, path: String, extensions: Option<IgnoredAny> }
    AnimationSampler { input: usize, output: usize, #[serde(default)] interpolation: Interpolation }

    TextureInfo { index: usize, #[serde(default)] tex_coord: usize, #[serde(default)] extensions: TextureInfoExtensions }
    #[derive(Default)]
    TextureInfoExtensions { #[serde(default, rename = "KHR_texture_transform")] transform: TextureTransform }
    #[derive(Default)]
    #[serde(default)]
    TextureTransform { offset: [f32; 2], rotation: f32, scale: Option<[f32; 2]>, tex_coord: Option<usize> }
    Texture { source: Option<usize>, sampler: Option<usize>, #[serde(default)] extensions: TextureExtensions }
    #[derive(Default)]
    #[serde(default)]
    TextureExtensions {
        #[serde(rename = "EXT_texture_webp")] webp: Source,
        #[serde(rename = "MSFT_texture_dds")] dds: Source,
        #[serde(rename = "KHR_texture_basisu")] basis: Source,
    }
    #[derive(Default)]
    Source { source: Option<usize> }
    Image { uri: Option<String>, buffer_view: Option<usize> }
    Sampler { mag_filter: Option<u32>, wrap_s: Option<u32>, wrap_t: Option<u32> }

    Accessor {
        buffer_view: Option<usize>,
        #[serde(default)] byte_offset: usize,
        component_type: u32,
        #[serde(default)] normalized: bool,
        count: usize,
        #[serde(rename = "type")] shape: Shape,
        sparse: Option<Box<Sparse>>,
    }
    Sparse { count: usize, indices: SparseIndices, values: SparseValues }
    SparseIndices { buffer_view: usize, #[serde(default)] byte_offset: usize, component_type: u32 }
    SparseValues { buffer_view: usize, #[serde(default)] byte_offset: usize }
    BufferView {
        buffer: usize,
        #[serde(default)] byte_offset: usize,
        byte_length: usize,
        #[serde(default)] byte_stride: usize,
        #[serde(default)] extensions: BufferViewExtensions,
    }
    #[derive(Default)]
    BufferViewExtensions {
        #[serde(rename = "KHR_meshopt_compression")] meshopt: Option<Box<Meshopt>>,
        #[serde(rename = "EXT_meshopt_compression")] older_meshopt: Option<Box<Meshopt>>,
    }
    Meshopt {
        buffer: usize,
        #[serde(default)] byte_offset: usize,
        byte_length: usize,
        byte_stride: usize,
        count: usize,
        mode: MeshoptMode,
        #[serde(default)] filter: MeshoptFilter,
    }
    Buffer { uri: Option<String>, #[serde(default)] byte_length: usize }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum LightKind {
    Point,
    Spot,
    Directional,
}

/// An accessor's `type`. The discriminant is the number of components, for the shapes that are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub(super) enum Shape {
    Scalar = 1,
    Vec2 = 2,
    Vec3 = 3,
    Vec4 = 4,
    Mat2,
    Mat3,
    Mat4 = 16,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub(super) enum MeshoptMode {
    Attributes,
    Triangles,
    Indices,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub(super) enum MeshoptFilter {
    #[default]
    None,
    Octahedral,
    Quaternion,
    Exponential,
    Color,
}
