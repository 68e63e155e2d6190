// The forms that geometry has in the pool. The file that imports it also imports a `geometry_word`.

#import common/math

const CLUSTER_TRIANGLES = 64u;
// A centre, a radius, an axis and a sine.
const CLUSTER_WORDS = 8u;

fn load_pair(address: u32) -> vec2u {
    return vec2(geometry_word(address), geometry_word(address + 1u));
}

fn load_triple(address: u32) -> vec3u {
    return vec3(load_pair(address), geometry_word(address + 2u));
}

fn load_vector(address: u32) -> vec3f {
    return bitcast<vec3f>(load_triple(address));
}

// The three positions as columns, in the mesh's space.
fn load_positions(address: u32, vertices: vec3u) -> mat3x3f {
    let at = address + 3u * vertices;
    return mat3x3(load_vector(at.x), load_vector(at.y), load_vector(at.z));
}

fn pack_direction(direction: vec3f) -> u32 {
    return pack2x16snorm(octahedral_encode(direction));
}

fn unpack_direction(word: u32) -> vec3f {
    return octahedral_decode(unpack2x16snorm(word));
}

// Of an affine transform that is stored as its rows.
fn linear_part(transform: mat3x4f) -> mat3x3f {
    return transpose(mat3x3(transform[0].xyz, transform[1].xyz, transform[2].xyz));
}

// The inverse transpose times the determinant, which exists for a flattened matrix too.
fn cofactors(m: mat3x3f) -> mat3x3f {
    return mat3x3(cross(m[1], m[2]), cross(m[2], m[0]), cross(m[0], m[1]));
}
