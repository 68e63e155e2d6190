// The lit opaque surfaces, as refracted and reflected rays find them again on the screen.

#import visibility/buffer

var radiance: texture_2d<f32>;

// In pixels; off the screen for what is behind the camera.
fn screen_point(position: vec3f) -> vec2f {
    let projected = view.screen_from_world * vec4(position, 1.0);
    return select(vec2(-1.0), projected.xy / projected.w, projected.z > view.near);
}

// Filters those of the four pixels round a point whose surfaces lie between two distances. Alpha is their weight.
fn radiance_between(point: vec2f, near: f32, far: f32) -> vec4f {
    var sum = vec4(0.0);
    for (var corner = 0u; corner < 4u; corner++) {
        let center = floor(point - 0.5) + vec2f(vec2(corner % 2u, corner / 2u)) + 0.5;
        if all(center > vec2(0.0)) && all(center < vec2f(view.size)) {
            let depth = visible_depth(vec2u(center));
            let weights = 1.0 - abs(center - point);
            if depth > 0.0 && distance_from_depth(depth) >= near && distance_from_depth(depth) <= far {
                sum += vec4(textureLoad(radiance, vec2u(center), 0).rgb, 1.0) * weights.x * weights.y;
            }
        }
    }
    return vec4(sum.rgb / max(sum.a, TINY), sum.a);
}
