// Lights the layers with rays. Constants say which: SHADOWS, TRACES_MATTE, and TRACES_GLASS for both reflection and
// refraction.

#import rays/cache
#import rays/direct_shadows
#import rays/follow
#import transparency/shade

const TRACES = true;

const LOBE_MATTE = 0u;
const LOBE_GLOSSY = 1u;
const LOBE_REFRACTED = 2u;
// A surface looks much the same along two rays whose cosine is above this, and from anywhere if it is matte.
const ALIKE_COSINE = 0.95;
// A pixel's paths run one after another and the frame waits for the longest, so a faint reflection gets few bounces.
const FAINT_REFLECTION = 0.15;
const FAINT_BOUNCES = 3u;

var<uniform> matte_rules: PathRules;
var<uniform> glossy_rules: PathRules;

// A path that reaches a surface which the camera sees ends there, with that surface's denoised light. Elsewhere the
// radiance cache may end it.
fn ends_at(path: ptr<function, Path>, vertex: ptr<function, Vertex>, hit: Hit) -> bool {
    let known = radiance_on_screen(*path, *vertex, hit);
    path.radiance += path.throughput * known.rgb;
    return known.a > 0.0 || consult_cache(path, vertex, hit.distance);
}

// All the light that leaves the hit along the path's ray, if alpha is above zero.
fn radiance_on_screen(path: Path, vertex: Vertex, hit: Hit) -> vec4f {
    let position = vertex.departure.position;
    let on_screen = screen_point(position);
    let pixel = vec2u(on_screen);
    // The path has its share of emitted light already, and the screen has all of it.
    let is_shared = has_flag(instances[hit.primitive.instance], INSTANCE_EMITTER);
    if is_shared || path.bounces == path.rules.bounces || any(on_screen < vec2(0.0)) || outside_view(pixel) {
        return vec4(0.0);
    }
    if visible_depth(pixel) == 0.0 || primitive_of(visible_id(pixel)).instance != hit.primitive.instance {
        return vec4(0.0);
    }
    let brdf = vertex.brdf;
    let is_matte = brdf.roughness > 0.5 && luminance(glossy_albedo(brdf)) < 0.15 && brdf.clearcoat == 0.0;
    let toward_camera = -normalize(pixel_ray(pixel).direction);
    let facing = dot(vertex.departure.face_normal, toward_camera);
    let is_alike = is_matte || dot(toward_camera, brdf.toward_viewer) > ALIKE_COSINE;
    if facing <= 0.0 || !is_alike || largest(brdf.transmitted) > 0.0 {
        return vec4(0.0);
    }
    let distance = dot(position, view.forward);
    let slack = 2.0 * pixel_size(distance) / max(facing, 0.1);
    return radiance_between(on_screen, distance - slack, distance + slack);
}

fn lobe_of(brdf: Brdf, lobe: u32) -> Brdf {
    switch lobe {
        case LOBE_MATTE { return matte_lobe(brdf); }
        case LOBE_GLOSSY { return glossy_lobes(brdf); }
        default { return transmitted_lobe(brdf); }
    }
}

fn rules_for(brdf: Brdf, lobe: u32) -> PathRules {
    if lobe == LOBE_MATTE {
        return matte_rules;
    }
    var rules = glossy_rules;
    if lobe == LOBE_GLOSSY && largest(glossy_albedo(brdf)) < FAINT_REFLECTION {
        rules.bounces = min(rules.bounces, FAINT_BOUNCES);
    }
    return rules;
}

fn with_lobe(before: Arriving, lobe: u32, found: vec3f, normal: vec3f) -> Arriving {
    var arriving = before;
    if lobe == LOBE_MATTE && !TRACES_GLASS && AMBIENT {
        arriving.glossy *= saturate(luminance(found) / max(luminance(environment_matte(normal)), TINY));
    }
    arriving.matte = select(arriving.matte, found, lobe == LOBE_MATTE);
    arriving.glossy = select(arriving.glossy, found, lobe == LOBE_GLOSSY);
    arriving.refracted = select(arriving.refracted, found, lobe == LOBE_REFRACTED);
    return arriving;
}

// A path for each of a layer's lobes.
struct Jobs {
    vertex: Vertex,
    cone: Cone,
    random: Random,
    // A bit for each lobe that is still to come.
    wanted: u32,
    lobe: u32,
    arriving: Arriving,
}

fn next_path(jobs: ptr<function, Jobs>, path: ptr<function, Path>, vertex: ptr<function, Vertex>) -> bool {
    let brdf = jobs.vertex.brdf;
    if jobs.lobe != NONE {
        drop_if_not_finite(path);
        jobs.arriving = with_lobe(jobs.arriving, jobs.lobe, teach_cache(*path), brdf.normal);
    }
    if jobs.wanted == 0u {
        return false;
    }
    let lobe = firstTrailingBit(jobs.wanted);
    jobs.lobe = lobe;
    jobs.wanted &= jobs.wanted - 1u;
    *vertex = Vertex(jobs.vertex.departure, lobe_of(brdf, lobe), jobs.vertex.boundary);
    let random = Random(jobs.random.index, hash(jobs.random.seed + lobe));
    *path = path_from_surface(jobs.cone, rules_for(brdf, lobe), random);
    path.culls_backs = true;
    path.is_sharp = !blurs(brdf, jobs.vertex.boundary);
    return true;
}

fn trace_layer(layer: LitLayer, unblocked: Arriving) -> Arriving {
    var arriving = unblocked;
    let departure = layer_departure(layer);
    let cone = pixel_cone(layer.pixel, layer.point);
    var first = random_for(layer.pixel, view.frame, PURPOSE_LAYER_RAYS);
    first.seed = hash(first.seed + layer.index);
    if SHADOWS {
        let faces_sun = dot(light_set.sun.direction, layer.brdf.normal) < 0.0;
        let passing = trace_direct_shadows(departure, cone, faces_sun, layer.picked, random_pair(&first));
        arriving.sun = passing.of_sun;
        arriving.picked = passing.of_picked;
    }

    let wanted = u32(TRACES_MATTE && largest(matte_albedo(layer.brdf)) > 0.0) << LOBE_MATTE
        | u32(TRACES_GLASS && largest(glossy_albedo(layer.brdf)) > 0.0) << LOBE_GLOSSY
        | u32(TRACES_GLASS && bends(layer.brdf, layer.boundary)) << LOBE_REFRACTED;
    var jobs = Jobs(Vertex(departure, layer.brdf, layer.boundary), cone, first, wanted, NONE, arriving);
    if TRACES_MATTE || TRACES_GLASS {
        follow_paths(&jobs);
    }
    return jobs.arriving;
}

fn ray_main(item: u32) {
    shade_layers(pixel_of_item(item));
}
