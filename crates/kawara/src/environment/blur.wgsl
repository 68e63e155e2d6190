// Convolves the environment with GGX lobes seen head on, and with the cosine.

#import environment/environment
#import material/microfacet

const SAMPLES = 128u;
const GOLDEN_RATIO = 1.618034;
// The mip of 32x16 texels, which is fine enough for the cosine and small enough to sum whole.
const MATTE_MIP = 3u;

var source_map: texture_2d<f32>;
var environment_blurred_map_out: texture_storage_2d_array<rgba16float, write>;

// Each sample reads the mip whose texels are as large as its share of the lobe: Křivánek and Colbert 2008, "Real-time
// Shading with Filtered Importance Sampling". Like `sum_matte`, it gives the total weight in alpha.
fn sum_glossy(direction: vec3f, roughness: f32) -> vec4f {
    let frame = basis_around(direction);
    let alpha = vec2(alpha_of(roughness));
    let texel_solid_angle = square(PI / f32(textureDimensions(source_map).y));
    let normal = vec3(0.0, 0.0, 1.0);
    var sum = vec4(0.0);
    for (var index = 0u; index < SAMPLES; index++) {
        let u = vec2((f32(index) + 0.5) / f32(SAMPLES), fract(f32(index) * GOLDEN_RATIO));
        let half = ggx_sample_normal(alpha, normal, u);
        let light = reflect(-normal, half);
        let mip = 0.5 * log2(1.0 / (f32(SAMPLES) * ggx_density(alpha, normal, half) * texel_solid_angle));
        let radiance = textureSampleLevel(source_map, environment_sampler, equirectangular_uv(frame * light), mip).rgb;
        sum += saturate(light.z) * vec4(radiance, 1.0);
    }
    return sum;
}

fn sum_matte(normal: vec3f) -> vec4f {
    let size = textureDimensions(source_map, MATTE_MIP);
    var sum = vec4(0.0);
    for (var row = 0u; row < size.y; row++) {
        for (var column = 0u; column < size.x; column++) {
            let light = equirectangular_direction((vec2f(vec2(column, row)) + 0.5) / vec2f(size));
            let weight = saturate(dot(normal, light)) * length(light.xz);
            sum += weight * vec4(textureLoad(source_map, vec2(column, row), MATTE_MIP).rgb, 1.0);
        }
    }
    return sum;
}

@compute @workgroup_size(8, 8)
fn blur(@builtin(global_invocation_id) thread: vec3u) {
    let uv = (vec2f(thread.xy) + 0.5) / vec2f(textureDimensions(environment_blurred_map_out));
    var sum: vec4f;
    if thread.z < ROUGH_LAYERS {
        sum = sum_glossy(equirectangular_direction(uv), f32(thread.z + 1u) / f32(ROUGH_LAYERS));
    } else {
        sum = sum_matte(equirectangular_direction(uv));
    }
    textureStore(environment_blurred_map_out, thread.xy, thread.z, sum / sum.a);
}
