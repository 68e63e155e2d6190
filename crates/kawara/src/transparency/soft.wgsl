// Light that rays found under broad lobes. It is noisy but varies slowly, so it is kept apart from its albedo to be
// filtered.

#import common/math

// What a pixel's soft light falls on: the sum of its layers' albedos, and the place of the one that counts most.
struct Receiver {
    albedo: vec3f,
    normal: vec3f,
    // Zero where there is none.
    distance: f32,
}

fn pack_receiver(receiver: Receiver) -> vec4u {
    let normal = pack2x16snorm(octahedral_encode(receiver.normal));
    let albedo = vec2(pack2x16float(receiver.albedo.rg), bitcast<u32>(receiver.albedo.b));
    return vec4(albedo, normal, bitcast<u32>(receiver.distance));
}

fn unpack_receiver(words: vec4u) -> Receiver {
    let albedo = vec3(unpack2x16float(words.x), bitcast<f32>(words.y));
    return Receiver(albedo, octahedral_decode(unpack2x16snorm(words.z)), bitcast<f32>(words.w));
}
