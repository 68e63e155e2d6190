// Stretches the picture over a host's target. It stands alone, outside the frame's graph.

// Whether the target takes linear values, as sRGB and floating-point formats do.
override DECODES: bool;

@group(0) @binding(0) var picture: texture_2d<f32>;
@group(0) @binding(1) var bilinear: sampler;

struct Corner {
    @builtin(position) position: vec4f,
    @location(0) uv: vec2f,
}

@vertex
fn vertex(@builtin(vertex_index) index: u32) -> Corner {
    let uv = 2.0 * vec2f(vec2(index & 1u, index >> 1u));
    return Corner(vec4(2.0 * uv.x - 1.0, 1.0 - 2.0 * uv.y, 0.0, 1.0), uv);
}

@fragment
fn fragment(corner: Corner) -> @location(0) vec4f {
    let texel = textureSampleLevel(picture, bilinear, corner.uv, 0.0);
    if !DECODES {
        return texel;
    }
    let curve = pow((texel.rgb + 0.055) / 1.055, vec3(2.4));
    return vec4(select(curve, texel.rgb / 12.92, texel.rgb <= vec3(0.04045)), texel.a);
}
