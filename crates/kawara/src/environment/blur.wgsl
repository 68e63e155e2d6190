// Convolves the environment with GGX lobes seen head on, and with the cosine. Each sample reads the mip whose texels
// are as large as its share of the lobe: Křivánek and Colbert 2008, "Real-time Shading with Filtered Importance
// Sampling".

#import environment/environment
#import material/microfacet

const SAMPLES = 128u;
const GOLDEN_RATIO = 1.618034;

var source_map: texture_2d<f32>;
var environment_blurred_map_out: texture_storage_2d_array<rgba16float, write>;

@compute @workgroup_size(8, 8)
fn blur(@builtin(global_invocation_id) thread: vec3u) {
    let uv = (vec2f(thread.xy) + 0.5) / vec2f(textureDimensions(environment_blurred_map_out));
    let frame = basis_around(equirectangular_direction(uv));
    let alpha = vec2(alpha_of(f32(thread.z + 1u) / f32(ROUGH_LAYERS)));
    let texel_solid_angle = square(PI / f32(textureDimensions(source_map).y));
    let normal = vec3(0.0, 0.0, 1.0);
    var sum = vec4(0.0);
    for (var index = 0u; index < SAMPLES; index++) {
        let u = vec2((f32(index) + 0.5) / f32(SAMPLES), fract(f32(index) * GOLDEN_RATIO));
        var light = cosine_direction(u);
        var density = light.z / PI;
        var weight = 1.0;
        if thread.z < ROUGH_LAYERS {
            let half = ggx_sample_normal(alpha, normal, u);
            light = reflect(-normal, half);
            density = ggx_density(alpha, normal, half);
            weight = saturate(light.z);
        }
        let mip = 0.5 * log2(1.0 / (f32(SAMPLES) * density * texel_solid_angle));
        sum += weight * vec4(
            textureSampleLevel(source_map, environment_sampler, equirectangular_uv(frame * light), mip).rgb,
            1.0,
        );
    }
    textureStore(environment_blurred_map_out, thread.xy, thread.z, sum / sum.a);
}
