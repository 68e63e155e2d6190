// Morphs and skins vertices as `Mesh::posed` does, then bounds the clusters again.
//
// One dispatch serves all instances: each has a run of workgroups, and a workgroup searches for its instance.

#import common/items
#import generated/writable_geometry
#import world/words

struct Deformation {
    // Of its vertices, and of its clusters.
    first_groups: vec2u,
    vertex_count: u32,
    triangle_count: u32,
    // The addresses of positions, normals and tangents.
    rest: vec3u,
    indices: u32,
    posed: vec3u,
    previous_positions: u32,
    // Ranges of `pose_rows`, as first and count. A joint is the three rows of its matrix.
    joints: vec2u,
    // A row is the address of a set of influences, which has six words for each vertex: four joints and four weights.
    influence_sets: vec2u,
    // A row is a target's addresses, in the order of `rest`, and its weight.
    morph_targets: vec2u,
    clusters: u32,
}

var<storage> deformations: array<Deformation>;
var<storage> pose_rows: array<vec4u>;
var<uniform> deformation_count: u32;

const VERTICES = 0u;
const CLUSTERS = 1u;

fn deformation_of(group: u32, kind: u32) -> Deformation {
    var first = 0u;
    for (var step = 1u << firstLeadingBit(deformation_count); step > 0u; step >>= 1u) {
        if first + step < deformation_count && deformations[first + step].first_groups[kind] <= group {
            first += step;
        }
    }
    return deformations[first];
}

fn store_vector(address: u32, vector: vec3f) {
    let words = bitcast<vec3u>(vector);
    set_geometry_word(address, words.x);
    set_geometry_word(address + 1u, words.y);
    set_geometry_word(address + 2u, words.z);
}

// What morphing adds to the position, the normal and the tangent, as columns.
fn morph_offsets(deformation: Deformation, vertex: u32) -> mat3x3f {
    var offsets = mat3x3f();
    for (var index = 0u; index < deformation.morph_targets.y; index++) {
        let morph = pose_rows[deformation.morph_targets.x + index];
        let weight = bitcast<f32>(morph.w);
        offsets += mat3x3(offset_at(morph.x, vertex), offset_at(morph.y, vertex), offset_at(morph.z, vertex)) * weight;
    }
    return offsets;
}

fn offset_at(address: u32, vertex: u32) -> vec3f {
    if address == NONE {
        return vec3(0.0);
    }
    return load_vector(address + 3u * vertex);
}

// The rows of the weighted sum of the vertex's joints.
fn skin_matrix(deformation: Deformation, vertex: u32) -> mat3x4f {
    if deformation.influence_sets.y == 0u {
        return mat3x4(1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0);
    }
    var sum = mat3x4f();
    for (var index = 0u; index < deformation.influence_sets.y; index++) {
        let address = pose_rows[deformation.influence_sets.x + index].x + 6u * vertex;
        for (var place = 0u; place < 4u; place++) {
            let joint = extractBits(geometry_word(address + place / 2u), 16u * (place % 2u), 16u);
            let weight = bitcast<f32>(geometry_word(address + 2u + place));
            if weight != 0.0 && 3u * joint < deformation.joints.y {
                let row = deformation.joints.x + 3u * joint;
                sum += mat3x4(joint_row(row), joint_row(row + 1u), joint_row(row + 2u)) * weight;
            }
        }
    }
    return sum;
}

fn joint_row(row: u32) -> vec4f {
    return bitcast<vec4f>(pose_rows[row]);
}

@compute @workgroup_size(ITEM_GROUP)
fn pose_vertices(@builtin(global_invocation_id) thread: vec3u) {
    let item = item_index(thread);
    let deformation = deformation_of(item / ITEM_GROUP, VERTICES);
    let vertex = item - deformation.first_groups[VERTICES] * ITEM_GROUP;
    if vertex >= deformation.vertex_count {
        return;
    }
    let offsets = morph_offsets(deformation, vertex);
    let skin = skin_matrix(deformation, vertex);
    let linear = linear_part(skin);

    let position = vec4(load_vector(deformation.rest.x + 3u * vertex) + offsets[0], 1.0) * skin;
    let address = deformation.posed.x + 3u * vertex;
    store_vector(deformation.previous_positions + 3u * vertex, load_vector(address));
    // Refitting a structure round a position that has overflowed is undefined.
    store_vector(address, select(vec3(0.0), position, abs(position) < vec3(HUGE)));

    if deformation.rest.y != NONE {
        let rest = unpack_direction(geometry_word(deformation.rest.y + vertex));
        let normal = cofactors(linear) * (rest + offsets[1]) * select(1.0, -1.0, determinant(linear) < 0.0);
        set_geometry_word(deformation.posed.y + vertex, pack_direction(normalize_or(normal, rest)));
    }
    if deformation.rest.z != NONE {
        // The lowest bit is the handedness.
        let word = geometry_word(deformation.rest.z + vertex);
        let rest = unpack_direction(word);
        let tangent = pack_direction(normalize_or(linear * (rest + offsets[2]), rest));
        set_geometry_word(deformation.posed.z + vertex, insertBits(tangent, word, 0u, 1u));
    }
}

struct Extent {
    low: vec3f,
    high: vec3f,
    sum: vec3f,
}

var<workgroup> extents: array<Extent, CLUSTER_TRIANGLES>;

fn gather(thread: u32, own: Extent) -> Extent {
    workgroupBarrier();
    extents[thread] = own;
    for (var half = CLUSTER_TRIANGLES / 2u; half > 0u; half /= 2u) {
        workgroupBarrier();
        if thread < half {
            let a = extents[thread];
            let b = extents[thread + half];
            extents[thread] = Extent(min(a.low, b.low), max(a.high, b.high), a.sum + b.sum);
        }
    }
    workgroupBarrier();
    return extents[0];
}

// A workgroup for each cluster; the twin of `bound` in `world/mesh.rs`.
@compute @workgroup_size(CLUSTER_TRIANGLES)
fn bound_clusters(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
    let group = workgroup.y * ITEM_ROW + workgroup.x;
    let deformation = deformation_of(group, CLUSTERS);
    let cluster = group - deformation.first_groups[CLUSTERS];
    if cluster * CLUSTER_TRIANGLES >= deformation.triangle_count {
        return;
    }
    let triangle = min(cluster * CLUSTER_TRIANGLES + thread, deformation.triangle_count - 1u);
    let corners = load_positions(deformation.posed.x, load_triple(deformation.indices + 3u * triangle));
    let normal = normalize_or(cross(corners[1] - corners[0], corners[2] - corners[0]), vec3(0.0));
    let low = min(corners[0], min(corners[1], corners[2]));
    let box = gather(thread, Extent(low, max(corners[0], max(corners[1], corners[2])), normal));

    let center = 0.5 * (box.low + box.high);
    let axis = normalize_or(box.sum, vec3(0.0));
    // A triangle with no area never shows, so it doesn't widen the cone.
    let cosine = select(dot(normal, axis), 1.0, all(normal == vec3(0.0)));
    let distances = vec3(distance(corners[0], center), distance(corners[1], center), distance(corners[2], center));
    let spread = gather(thread, Extent(vec3(cosine), distances, vec3(0.0)));
    if thread == 0u {
        let address = deformation.clusters + CLUSTER_WORDS * cluster;
        store_vector(address, center);
        set_geometry_word(address + 3u, bitcast<u32>(largest(spread.high)));
        store_vector(address + 4u, axis);
        set_geometry_word(address + 7u, bitcast<u32>(sqrt(1.0 - square(saturate(spread.low.x)))));
    }
}
