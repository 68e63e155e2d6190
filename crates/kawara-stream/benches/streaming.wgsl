struct View {
    texture: u32,
    // 0 sweeps all of mip 0; 1 and 2 draw a floor, without and with feedback.
    kind: u32,
    size: vec2u,
}

@group(1) @binding(0) var<storage> view: View;
@group(1) @binding(1) var<storage, read_write> picture: array<u32>;

// A floor under a level camera, seen from 5 to 80 degrees off the horizon.
fn floor_uv(pixel: vec2f) -> vec2f {
    let screen = pixel / vec2f(view.size);
    let depth = 0.04 / (0.09 + screen.y);
    return vec2f(0.5 + (screen.x - 0.5) * 1.8 * depth, depth);
}

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let pixel = vec2f(id.xy) + 0.5;
    var uv = pixel / vec2f(view.size);
    var steps = mat2x2f();
    if view.kind != 0u {
        uv = floor_uv(pixel);
        steps = mat2x2f(floor_uv(pixel + vec2f(1.0, 0.0)) - uv, floor_uv(pixel + vec2f(0.0, 1.0)) - uv);
    }
    var request = stream_request(id.xy, 100.0 * uv.y);
    if view.kind == 1u {
        request = StreamRequest();
    }
    picture[id.y * view.size.x + id.x] = pack4x8unorm(stream_sample(view.texture, uv, steps[0], steps[1], request));
}
