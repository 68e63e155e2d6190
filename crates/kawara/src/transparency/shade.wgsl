// Lights a pixel's layers from front to back. Constants: AMBIENT, and those that say which rays there are.
// The file that imports it defines TRACES and `fn trace_layer(layer: LitLayer, unblocked: Arriving) -> Arriving`.

#import lighting/ambient
#import lighting/direct
#import material/departure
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
    is_far_side: bool,
    // Radiance from all lights but the sun, before shadows.
    direct: vec3f,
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

fn layer_departure(layer: LitLayer) -> Departure {
    let departure = departure_from(layer.point);
    if layer.is_far_side {
        return from_far_side(departure);
    }
    return departure;
}

// Whether what shows through it is anything but the same pixel of the layers behind.
fn bends(brdf: Brdf, boundary: Boundary) -> bool {
    return blurs(brdf, boundary) || (boundary.is_volume && largest(brdf.transmitted) > 0.0);
}

// Light under a lobe that is many pixels wide can be blurred by a few without loss.
fn softness(alpha: f32, distance: f32) -> f32 {
    return smoothstep(2.0, 10.0, (alpha - 2.0 * SMALLEST_ALPHA) * distance / pixel_size(distance));
}

fn unblocked(brdf: Brdf, occlusion: f32) -> Arriving {
    var arriving = Arriving(vec3(1.0), vec3(1.0), vec3(0.0), vec3(0.0), vec3(0.0));
    if AMBIENT {
        arriving.matte = environment_matte(brdf.normal) * occlusion;
        arriving.glossy = ambient_glossy(brdf) * occlusion / max(glossy_albedo(brdf), vec3(1e-6));
    }
    return arriving;
}

// The picked light stands for all of them in brightness, but its shadow takes away its own colour. This is the
// difference, which is noise that adds up to little, and so goes with the soft light.
fn shadow_color(layer: LitLayer) -> vec3f {
    let incoming = incoming_light(lights[layer.picked], layer.point.position);
    let own = incoming.illuminance * reflected(layer.brdf, incoming.direction);
    return layer.direct - own / max(luminance(own), TINY) * luminance(layer.direct);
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
    // What shows through their glass, and whether refraction has moved that already.
    backdrop: vec3f,
    is_displaced: bool,
    // What the last layer with rays found, and how much of the pixel has borrowed it since.
    arriving: Arriving,
    borrowed: f32,
}

// Adds what a layer reflects, and what it refracts if rays followed that. `weight` is how much of it shows.
fn add_light_on(sheets: ptr<function, Sheets>, layer: LitLayer, weight: vec3f) {
    let arriving = sheets.arriving;
    let brdf = layer.brdf;
    let sun = light_set.sun.intensity * reflected(brdf, -light_set.sun.direction);
    sheets.sharp += weight * (sun * arriving.sun + layer.direct * arriving.picked);
    if layer.picked != NONE {
        sheets.soft += weight * (1.0 - arriving.picked) * shadow_color(layer);
    }

    let refracting = brdf.transmitted * f32(TRACES_GLASS && bends(brdf, layer.boundary));
    let albedos = mat3x3(matte_albedo(brdf), glossy_albedo(brdf), refracting);
    let light = mat3x3(albedos[0] * arriving.matte, albedos[1] * arriving.glossy, albedos[2] * arriving.refracted);
    let distance = dot(layer.point.position, view.forward);
    let blur = transmission_alpha(brdf, layer.boundary).y;
    let glass_softness = vec2(softness(alpha_of(sharpest_roughness(brdf)), distance), softness(blur, distance));
    let soft = vec3(f32(TRACES_MATTE), f32(TRACES_GLASS) * glass_softness);
    sheets.sharp += weight * (light * (1.0 - soft));
    sheets.soft += weight * (light * soft);

    // The least albedo lets the colour of a shadow on a mirror be filtered too.
    let albedo = weight * max(albedos * soft, vec3(1e-3));
    sheets.receiver.albedo += albedo;
    if luminance(albedo) > sheets.strongest_receiver {
        sheets.strongest_receiver = luminance(albedo);
        sheets.receiver.normal = brdf.normal;
        sheets.receiver.distance = distance;
    }
}

// `place` says where the surface is; its BRDF and light are filled in here.
fn add_surface(sheets: ptr<function, Sheets>, place: LitLayer, untinted: Surface) {
    var surface = untinted;
    let weight = sheets.passing * surface.alpha;
    sheets.sharp += weight * surface.emissive;
    sheets.passing -= weight;
    sheets.uncovered *= 1.0 - surface.alpha;
    if surface.unlit {
        return;
    }
    let boundary = place.boundary;
    if TRACES_GLASS && boundary.is_volume {
        surface.base_color = tint_of_one_side(surface);
    }
    var brdf = brdf_of(surface, place.point.toward_viewer);
    let way_inside = way_through_slab(brdf, boundary, surface.thickness);
    if !TRACES_GLASS {
        brdf.transmitted *= exp(-surface.absorption * way_inside);
    }

    let is_bent = bends(brdf, boundary);
    sheets.borrowed += largest(weight);
    let borrows = TRACES && place.index >= TRACED_LAYERS && sheets.borrowed < BORROWED_SHARE && !is_bent;
    var random = random_for(place.pixel, view.frame, PURPOSE_LAYERS);
    random.seed += place.index;
    // One loop, so that lights and rays are compiled once.
    for (var side = u32(!blurs(brdf, boundary) || sheets.is_displaced); side < 2u; side++) {
        var layer = place;
        layer.is_far_side = side == 0u;
        layer.brdf = brdf;
        if layer.is_far_side {
            layer.brdf = far_side(brdf, boundary);
        }
        let position = layer.point.position;
        let direct = sum_lights(tile_cursor(layer.pixel), position, layer.brdf, SHADOWS, random_pair(&random).x);
        layer.direct = direct.radiance;
        layer.picked = picked_light(direct, position, layer.brdf.normal);
        if !borrows || sheets.strongest_receiver == 0.0 {
            sheets.arriving = trace_layer(layer, unblocked(layer.brdf, surface.occlusion));
            sheets.borrowed = 0.0;
        }
        add_light_on(sheets, layer, weight);
    }

    if !is_bent || !TRACES_GLASS {
        sheets.passing += weight * brdf.transmitted;
    }
    if is_bent && !TRACES_GLASS && !sheets.is_displaced {
        sheets.backdrop = refract_on_screen(place.pixel, place.point, brdf, boundary, way_inside, sheets.backdrop);
        sheets.is_displaced = true;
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
    var sheets = Sheets();
    sheets.passing = vec3(1.0);
    sheets.uncovered = 1.0;
    sheets.receiver.normal = view.forward;
    // Glass shows the environment even where the background is left out.
    sheets.backdrop = select(environment_with_sun(normalize(pixel_ray(pixel).direction)), opaque.rgb, opaque.a > 0.0);
    var density_left = f32(stack.density);
    for (var index = 0u; index < stack.length && largest(sheets.passing) > FAINTEST; index++) {
        let point = layer_point(pixel, layers[stack.first + index]);
        var surface = evaluate_material(point, pixel_footprint(pixel, point));
        // Without rays, a volume's front stands for all of it.
        let boundary = boundary_of(surface, point.is_back && TRACES_GLASS);
        if !TRACES_GLASS && boundary.is_volume && point.is_back && sheets.is_displaced {
            continue;
        }
        density_left -= f32(density_of(surface.alpha, surface.base_color * surface.transmission));
        if index + 1u == stack.length && stack.density > 0u {
            // The last layer that found room stands in for all that didn't.
            surface.alpha = 1.0 - (1.0 - surface.alpha) * exp2(-max(density_left, 0.0) / DENSITY_STEPS);
        }
        add_surface(&sheets, LitLayer(pixel, index, point, Brdf(), boundary, false, vec3(0.0), NONE), surface);
    }

    let through_glass = max(sheets.passing - sheets.uncovered, vec3(0.0)) * sheets.backdrop;
    let color = vec4(sheets.sharp + through_glass, 1.0 - sheets.uncovered) + opaque * sheets.uncovered;
    let mean = textureLoad(layered_out, pixel);
    let share = 1.0 / f32(min(frames_alike, LONGEST_MEAN) + 1u);
    textureStore(layered_out, pixel, select(mean + (color - mean) * share, color, frames_alike == 0u));
    textureStore(soft_samples_out, pixel, vec4(sheets.soft, 0.0));
    textureStore(soft_receivers_out, pixel, pack_receiver(sheets.receiver));
}
