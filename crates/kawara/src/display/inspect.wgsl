// Shows one of the frame's inner values in place of the picture. Constant: SHOWN, in the order of `Show`.

#import common/random
#import denoise/filtered
#import material/gbuffer
#import world/lights

const SHOW_ALBEDO = 1;
const SHOW_NORMAL = 2;
const SHOW_DEPTH = 3;
const SHOW_ROUGHNESS = 4;
const SHOW_METALLIC = 5;
const SHOW_OCCLUSION = 6;
const SHOW_MOTION = 7;
const SHOW_CLUSTERS = 8;
const SHOW_LIGHTS = 9;
const SHOW_MIPS = 10;
const SHOW_POOL = 11;
// From here on: the three signals, and then the same before the spatial filter.
const SHOW_SIGNALS = 12;

var motion: texture_2d<f32>;
var direct_light: texture_2d<f32>;
var signal_means: texture_2d_array<f32>;
var inspected_out: texture_storage_2d<rgba32float, write>;
var picture_out: texture_storage_2d<rgba8unorm, write>;
var<storage> exposure: f32;

// The value itself, and a colour for it that is ready for the screen.
struct Inspected {
    value: vec3f,
    shown: vec3f,
}

fn as_color(value: vec3f) -> Inspected {
    return Inspected(value, srgb_from_linear(saturate(value)));
}

fn as_number(value: f32) -> Inspected {
    return Inspected(vec3(value), vec3(value));
}

// Black, blue, green, yellow, red.
fn heat(amount: f32) -> vec3f {
    let x = 4.0 * amount;
    return saturate(vec3(x - 2.0, min(x - 1.0, 4.0 - x), min(x, 2.0 - x)));
}

fn mip_color(pixel: vec2u) -> vec3f {
    let point = visible_point(pixel);
    let material = materials[instances[point.instance].material];
    if material.texture_count == 0u {
        return vec3(0.2);
    }
    let binding = material_textures[material.first_texture];
    let place = texture_place(point, binding, pixel_footprint(pixel, point));
    return stream_debug_mip(binding.texture, place[0], place[1], place[2]);
}

fn ray_effect(pixel: vec2u) -> Inspected {
    const SIGNAL = u32(max(SHOWN - SHOW_SIGNALS, 0) % 3);
    if !has_signal(SIGNAL) {
        return Inspected();
    }
    let noisy = textureLoad(signal_means, pixel, signals.layers[SIGNAL], 0);
    let value = select(load_denoised(pixel, SIGNAL), noisy, SHOWN >= SHOW_SIGNALS + 3);
    if SIGNAL != SHADOWS {
        return Inspected(value.rgb, as_color(value.rgb * exposure).shown);
    }
    let sun = f32(largest(light_set.sun.intensity) > 0.0);
    return as_color(mix(value.rgb, value.aaa, sun / (sun + f32(light_set.count > 0u))));
}

fn inspect_surface(pixel: vec2u) -> Inspected {
    let surface = load_surface(pixel);
    let distance = distance_from_depth(load_depth(pixel));
    let shift = vec3(textureLoad(motion, pixel, 0).xy, 0.0);
    switch SHOWN {
        case SHOW_ALBEDO { return as_color(surface.base_color); }
        case SHOW_NORMAL { return Inspected(surface.normal, 0.5 + 0.5 * surface.normal); }
        case SHOW_DEPTH { return Inspected(vec3(distance), vec3(1.0 / (1.0 + distance / view.scene_radius))); }
        case SHOW_ROUGHNESS { return as_number(surface.roughness); }
        case SHOW_METALLIC { return as_number(surface.metallic); }
        case SHOW_OCCLUSION { return as_number(surface.occlusion); }
        case SHOW_MOTION { return Inspected(shift, 0.5 + shift / 32.0); }
        case SHOW_CLUSTERS { return as_color(unpack4x8unorm(hash(1u + visible_id(pixel) / CLUSTER_TRIANGLES)).rgb); }
        case SHOW_LIGHTS {
            let count = select(0.0, textureLoad(direct_light, pixel, 0).a, light_set.count > 0u);
            // Red is 255 lights or more.
            return Inspected(vec3(count), heat(log2(1.0 + count) / 8.0));
        }
        case SHOW_MIPS { return as_color(mip_color(pixel)); }
        default { return ray_effect(pixel); }
    }
}

@compute @workgroup_size(8, 8)
fn inspect(@builtin(global_invocation_id) thread: vec3u) {
    if any(thread.xy >= view.output_size) {
        return;
    }
    let place = (vec2f(thread.xy) + 0.5) / vec2f(view.output_size);
    let pixel = vec2u(place * vec2f(view.size));
    var inspected = Inspected();
    var coverage = 1.0;
    if SHOWN == SHOW_POOL {
        inspected = as_color(stream_debug_pool(place));
    } else if load_depth(pixel) > 0.0 {
        inspected = inspect_surface(pixel);
    } else {
        coverage = f32(view.transparent_background == 0u);
    }
    textureStore(inspected_out, thread.xy, vec4(inspected.value, coverage));
    textureStore(picture_out, thread.xy, vec4(inspected.shown, coverage));
}
