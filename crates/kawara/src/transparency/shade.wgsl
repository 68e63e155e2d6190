// Lights a pixel's layers from front to back. Constants: AMBIENT; and TRACES_GLASS, whether rays follow what glass
// bends. The file that imports it defines `fn trace_layer(layer: LitLayer, arriving: ptr<function, Arriving>)`.

#import lighting/ambient
#import lighting/direct
#import material/scatter
#import transparency/layers
#import transparency/refract
#import transparency/soft

// Layers that show less than this are left out.
const FAINTEST = 1e-4;
// So many layers get rays of their own. Those behind borrow the light of the last that did, until they add up to
// BORROWED_SHARE of the pixel, which bounds the rays for a stack of any depth.
const TRACED_LAYERS = 4u;
const BORROWED_SHARE = 0.125;
// The most frames in the mean of a still picture.
const LONGEST_MEAN = 255u;

// How many frames before this one saw exactly the same layers.
var<uniform> frames_alike: u32;
// The pixel with its layers but without their soft light: radiance times coverage, and coverage.
var layered_out: texture_storage_2d<rgba32float, read_write>;
var soft_samples_out: texture_storage_2d<rgba32float, write>;
var soft_receivers_out: texture_storage_2d<rgba32uint, write>;

struct LitLayer {
    pixel: vec2u,
    index: u32,
    point: SurfacePoint,
    brdf: Brdf,
    boundary: Boundary,
    // Whether what shows through it is bent or blurred.
    bends: bool,
    // The light to send a shadow ray to, or NONE.
    picked: u32,
}

struct Arriving {
    // The fractions that get by of the sun, and of the picked light.
    sun: vec3f,
    picked: vec3f,
    // Mean radiance under each lobe.
    matte: vec3f,
    glossy: vec3f,
    refracted: vec3f,
}

// Light under lobes of this roughness can be blurred a little without loss.
fn softness(roughness: f32) -> f32 {
    return smoothstep(0.15, 0.35, roughness);
}

fn unblocked(brdf: Brdf, occlusion: f32) -> Arriving {
    var arriving = Arriving(vec3(1.0), vec3(1.0), vec3(0.0), vec3(0.0), vec3(0.0));
    if AMBIENT {
        arriving.matte = environment_matte(brdf.normal) * occlusion;
        arriving.glossy = ambient_glossy(brdf) * occlusion / max(glossy_albedo(brdf), vec3(1e-6));
    }
    return arriving;
}

// The picked light stands for all of them in brightness, but takes away its own colour. This is the difference.
fn shadow_color(layer: LitLayer, sum: vec3f) -> vec3f {
    let incoming = incoming_light(lights[layer.picked], layer.point.position);
    let own = incoming.illuminance * reflected(layer.brdf, incoming.direction);
    return sum - own / max(luminance(own), TINY) * luminance(sum);
}

// The layers in front of the one being lit.
struct Sheets {
    sharp: vec3f,
    soft: vec3f,
    receiver: Receiver,
    strongest_receiver: f32,
    // What they leave of the light behind them, and the part of that which passed no surface at all.
    passing: vec3f,
    uncovered: f32,
}

// Adds what a layer reflects, and what it refracts if rays followed that. `weight` is how much of it shows.
fn add_layer(sheets: ptr<function, Sheets>, layer: LitLayer, direct: vec3f, arriving: Arriving, weight: vec3f) {
    let brdf = layer.brdf;
    let sun = light_set.sun.intensity * reflected(brdf, -light_set.sun.direction);
    sheets.sharp += weight * (sun * arriving.sun + direct * arriving.picked);
    if layer.picked != NONE {
        sheets.soft += weight * (1.0 - arriving.picked) * shadow_color(layer, direct);
    }

    let refracting = brdf.transmitted * f32(TRACES_GLASS && layer.bends);
    let albedos = mat3x3(matte_albedo(brdf), glossy_albedo(brdf), refracting);
    let light = mat3x3(albedos[0] * arriving.matte, albedos[1] * arriving.glossy, albedos[2] * arriving.refracted);
    let coated = select(brdf.roughness, min(brdf.roughness, brdf.clearcoat_roughness), brdf.clearcoat > 0.0);
    let blur = sqrt(transmission_alpha(brdf, layer.boundary).y);
    let soft = vec3(f32(TRACES_MATTE), f32(TRACES_GLASS) * vec2(softness(coated), softness(blur)));
    sheets.sharp += weight * (light * (1.0 - soft));
    sheets.soft += weight * (light * soft);

    // The least albedo lets the colour of a shadow on a mirror be filtered too.
    let albedo = weight * max(albedos * soft, vec3(1e-3));
    sheets.receiver.albedo += albedo;
    if luminance(albedo) > sheets.strongest_receiver {
        sheets.strongest_receiver = luminance(albedo);
        sheets.receiver.normal = brdf.normal;
        sheets.receiver.distance = dot(layer.point.position, view.forward);
    }
}

fn shade_layers(pixel: vec2u) {
    if outside_view(pixel) {
        return;
    }
    let stack = stack_at(pixel);
    if stack.length == 0u {
        textureStore(soft_receivers_out, pixel, vec4(0u));
        return;
    }
    let opaque = textureLoad(radiance, pixel, 0);
    // Glass shows the environment even where the background is left out.
    var backdrop = select(environment_with_sun(normalize(pixel_ray(pixel).direction)), opaque.rgb, opaque.a > 0.0);
    var is_displaced = false;
    var sheets = Sheets(vec3(0.0), vec3(0.0), Receiver(vec3(0.0), view.forward, 0.0), 0.0, vec3(1.0), 1.0);
    var random = random_for(pixel, view.frame, PURPOSE_LAYERS);
    var arriving: Arriving;
    var borrowed = 0.0;
    var density_left = f32(stack.density);
    for (var index = 0u; index < stack.length && largest(sheets.passing) > FAINTEST; index++) {
        let point = layer_point(pixel, layers[stack.first + index]);
        var surface = evaluate_material(point, pixel_footprint(pixel, point));
        let boundary = boundary_of(surface, point.is_back && TRACES_GLASS);
        if !TRACES_GLASS && boundary.is_volume && point.is_back && is_displaced {
            continue;
        }
        density_left -= f32(density_of(surface.alpha, surface.base_color * surface.transmission));
        if index + 1u == stack.length && stack.density > 0u {
            // The last layer that found room stands in for all that didn't.
            surface.alpha = 1.0 - (1.0 - surface.alpha) * exp2(-max(density_left, 0.0) / DENSITY_STEPS);
        }
        let weight = sheets.passing * surface.alpha;
        sheets.sharp += weight * surface.emissive;
        sheets.passing -= weight;
        sheets.uncovered *= 1.0 - surface.alpha;
        if surface.unlit {
            continue;
        }

        if TRACES_GLASS && boundary.is_volume {
            surface.base_color = tint_of_one_side(surface);
        }
        let brdf = brdf_of(surface, point.toward_viewer);
        let is_blurred = transmission_alpha(brdf, boundary).x > 2.0 * SMALLEST_ALPHA;
        let bends = HAS_LAYERS && largest(brdf.transmitted) > 0.0 && (boundary.is_volume || is_blurred);
        let direct = sum_lights(pixel, point.position, brdf, SHADOWS, random_pair(&random).x);
        let layer = LitLayer(pixel, index, point, brdf, boundary, bends, direct.picked);
        borrowed += largest(weight);
        if !TRACES || index < TRACED_LAYERS || borrowed >= BORROWED_SHARE || bends || sheets.strongest_receiver == 0.0 {
            arriving = unblocked(brdf, surface.occlusion);
            trace_layer(layer, &arriving);
            borrowed = 0.0;
        }
        add_layer(&sheets, layer, direct.radiance, arriving, weight);

        if !bends {
            sheets.passing += weight * brdf.transmitted;
        } else if !TRACES_GLASS {
            let inside = way_through_slab(brdf, boundary, surface.thickness);
            sheets.passing += weight * brdf.transmitted * exp(-surface.absorption * inside);
            if !is_displaced {
                backdrop = refract_on_screen(pixel, point, brdf, boundary, inside, backdrop);
                is_displaced = true;
            }
        }
    }

    let through_glass = max(sheets.passing - sheets.uncovered, vec3(0.0)) * backdrop;
    let color = vec4(sheets.sharp + through_glass, 1.0 - sheets.uncovered) + opaque * sheets.uncovered;
    let mean = textureLoad(layered_out, pixel);
    let share = 1.0 / f32(min(frames_alike, LONGEST_MEAN) + 1u);
    textureStore(layered_out, pixel, select(mean + (color - mean) * share, color, frames_alike == 0u));
    textureStore(soft_samples_out, pixel, vec4(sheets.soft, 0.0));
    textureStore(soft_receivers_out, pixel, pack_receiver(sheets.receiver));
}
