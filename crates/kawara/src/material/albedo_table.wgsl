// Integrates the BRDF's lobes over the hemisphere, once. Across: the square root of n·v. Down: roughness.
// Red and green multiply GGX's reflectance head on and at grazing (Karis 2013, "Real Shading in Unreal Engine 4");
// blue is the albedo of sheen.

#import material/microfacet

const SAMPLES = 1024u;

var albedo_map_out: texture_storage_2d<rgba16float, write>;

@compute @workgroup_size(8, 8)
fn integrate(@builtin(global_invocation_id) thread: vec3u) {
    let place = vec2f(thread.xy) / vec2f(textureDimensions(albedo_map_out) - 1u);
    let n_dot_v = max(place.x * place.x, 1e-3);
    let viewer = direction_at(n_dot_v, 0.0);
    let alpha = vec2(alpha_of(place.y));
    var sum = vec3(0.0);
    for (var index = 0u; index < SAMPLES; index++) {
        let u = vec2(f32(index), f32(reverseBits(index) / (0xffffffffu / SAMPLES))) / f32(SAMPLES) + 0.5 / f32(SAMPLES);
        let half = ggx_sample_normal(alpha, viewer, u);
        let light = reflect(-viewer, half);
        if light.z > 0.0 {
            let weight = ggx_anisotropic(alpha, half, viewer, light) * light.z / ggx_density(alpha, viewer, half);
            let grazing = fresnel_weight(dot(viewer, half));
            sum += weight * vec3(1.0 - grazing, grazing, 0.0);
        }
        let uniform_light = direction_at(u.x, u.y);
        sum.z += TAU * uniform_light.z * sheen(place.y, normalize(viewer + uniform_light).z, n_dot_v, uniform_light.z);
    }
    textureStore(albedo_map_out, thread.xy, vec4(sum / f32(SAMPLES), 0.0));
}
