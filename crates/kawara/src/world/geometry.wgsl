// Instances and their meshes.
//
// Every instance's clusters are numbered through the whole scene. A triangle's id is its cluster's number times
// CLUSTER_TRIANGLES plus its place in the cluster, so 32 bits cover four billion instanced triangles.

#import view
#import generated/geometry
#import world/words

const INSTANCE_HIDDEN = 1u;
const INSTANCE_MIRRORED = 2u;
const INSTANCE_DOUBLE_SIDED = 4u;
// Only some of its fragments are solid.
const INSTANCE_MASKED = 8u;
// Some of its fragments are seen through. It can be masked too.
const INSTANCE_TRANSPARENT = 16u;
// Its transform keeps angles, so its clusters' normal cones hold.
const INSTANCE_CONFORMAL = 32u;
const INSTANCE_LINES = 64u;
const INSTANCE_POINTS = 128u;
// It is in the tree of emissive instances.
const INSTANCE_EMITTER = 256u;

// Word addresses; NONE for what the mesh lacks.
struct MeshAddresses {
    indices: u32,
    clusters: u32,
    positions: u32,
    previous_positions: u32,
    normals: u32,
    tangents: u32,
    uvs: array<u32, 4>,
    colors: u32,
    triangle_count: u32,
}

struct Instance {
    // The rows of an affine transform.
    transform: mat3x4f,
    previous_transform: mat3x4f,
    mesh: MeshAddresses,
    material: u32,
    flags: u32,
    first_cluster: u32,
    // The most that the transform stretches any length.
    stretch: f32,
}

struct Cluster {
    center: vec3f,
    radius: f32,
    axis: vec3f,
    cone_sine: f32,
}

// One triangle of one instance.
struct Primitive {
    instance: u32,
    triangle: u32,
}

var<storage> instances: array<Instance>;
// NONE for a number that a removed instance has left free.
var<storage> cluster_instances: array<u32>;

fn primitive_of(id: u32) -> Primitive {
    let instance = cluster_instances[id / CLUSTER_TRIANGLES];
    return Primitive(instance, id - instances[instance].first_cluster * CLUSTER_TRIANGLES);
}

fn has_flag(instance: Instance, flags: u32) -> bool {
    return (instance.flags & flags) != 0u;
}

fn shows_back(instance: Instance) -> bool {
    return has_flag(instance, INSTANCE_DOUBLE_SIDED) || view.is_light != 0u;
}

fn load_cluster(instance: Instance, cluster: u32) -> Cluster {
    let address = instance.mesh.clusters + CLUSTER_WORDS * (cluster - instance.first_cluster);
    let radius = bitcast<f32>(geometry_word(address + 3u));
    return Cluster(load_vector(address), radius, load_vector(address + 4u), bitcast<f32>(geometry_word(address + 7u)));
}

// The triangle's vertices, anticlockwise from its front as it appears in the world.
fn triangle_vertices(instance: Instance, triangle: u32) -> vec3u {
    let vertices = load_triple(instance.mesh.indices + 3u * triangle);
    return select(vertices, vertices.xzy, has_flag(instance, INSTANCE_MIRRORED));
}

fn translation(transform: mat3x4f) -> vec3f {
    return vec3(transform[0].w, transform[1].w, transform[2].w);
}

// The eye is taken from the translation first, which leaves small numbers for what is close.
fn place_point(transform: mat3x4f, eye: vec3f, point: vec3f) -> vec3f {
    return linear_part(transform) * point + (translation(transform) - eye);
}

fn place_corners(instance: Instance, corners: mat3x3f) -> mat3x3f {
    return mat3x3(
        place_point(instance.transform, view.eye, corners[0]),
        place_point(instance.transform, view.eye, corners[1]),
        place_point(instance.transform, view.eye, corners[2]),
    );
}

// The inverse transpose but for a positive factor.
fn normal_matrix(instance: Instance) -> mat3x3f {
    let turn = cofactors(linear_part(instance.transform) * (1.0 / instance.stretch));
    return turn * select(1.0, -1.0, has_flag(instance, INSTANCE_MIRRORED));
}
