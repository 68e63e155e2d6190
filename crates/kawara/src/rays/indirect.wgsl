// Estimates the mean radiance that comes in under the matte or the glossy lobes of a pixel: from other surfaces,
// from emissive triangles and from the environment.

#import denoise/sampling
#import material/gbuffer
#import rays/cache
#import rays/workers

// For matte and for glossy light.
var<uniform> signal_rules: array<PathRules, 2>;

fn path_count() -> u32 {
    return ray_queue.length;
}

fn begin_path(item: u32, path: ptr<function, Path>, vertex: ptr<function, Vertex>) {
    let turn = turn_of(item);
    let point = visible_point(turn.pixel);
    let whole = brdf_of(load_surface(turn.pixel), point.toward_viewer);
    *vertex = Vertex(departure_from(point), matte_lobe(whole), Boundary());
    if turn.signal == GLOSSY {
        vertex.brdf = glossy_lobes(whole);
    }
    let random = random_for(turn.pixel, turn.index, select(PURPOSE_MATTE, PURPOSE_GLOSSY, turn.signal == GLOSSY));
    *path = path_from_surface(pixel_cone(turn.pixel, point), signal_rules[turn.signal - MATTE], random);
}

fn ends_at(path: ptr<function, Path>, vertex: ptr<function, Vertex>, hit: Hit) -> bool {
    return consult_cache(path, vertex, hit.distance);
}

// The open sky's light is known, so where most of it arrives, its noise can be taken out of the sample: a control
// variate, which is zero on average.
fn sky_correction(turn: Turn, path: Path) -> vec3f {
    if turn.signal != MATTE || environment.is_sampled == 0u {
        return vec3(0.0);
    }
    let known = environment_matte(load_normal(turn.pixel));
    let by_history = saturate(4.0 * luminance(turn.history.rgb) / max(luminance(known), TINY) - 0.6);
    // Any guess is unbiased that doesn't look at this sample. What is seen from outside the scene is mostly open.
    let is_seen_from_outside = distance_from_depth(load_depth(turn.pixel)) > view.scene_radius;
    return (known - path.first.open_sky) * select(f32(is_seen_from_outside), by_history, turn.has_history);
}

// How the cosine of a direction changes with the normal, relative to itself. Rays near the horizon are rare and count
// for much, so they are held back.
fn cosine_slope(packed_direction: u32, normal: vec3f) -> vec3f {
    const LOWEST_COSINE = 0.2;
    let direction = unpack_direction(packed_direction);
    let cosine = dot(direction, normal);
    return (direction - cosine * normal) / max(cosine, LOWEST_COSINE);
}

// Even light has no slope, so history can be taken away, and with it noise.
fn light_slope(turn: Turn, first: FirstRays, found: vec3f) -> vec3f {
    let normal = load_normal(turn.pixel);
    let onward = luminance(found) - first.light - select(0.0, luminance(turn.history.rgb), turn.has_history);
    return onward * cosine_slope(first.direction, normal) + first.light * cosine_slope(first.light_direction, normal);
}

fn end_path(path: Path) {
    let turn = turn_of(path.item);
    let gathered = teach_cache(path);
    let found = gathered + sky_correction(turn, path);
    if turn.signal == MATTE {
        store_slope(turn, light_slope(turn, path.first, gathered));
    }
    // The first weight is 1 on average. With history as a control variate, its spread adds no noise in even light.
    let expected = select(found / max(path.first.weight, 1.0), max(turn.history.rgb, vec3(0.0)), turn.has_history);
    let to_camera = distance_from_depth(load_depth(turn.pixel));
    let is_open = path.first.distance > path.rules.open_distance;
    let reach = select(f32(is_open), path.first.distance / (path.first.distance + to_camera), turn.signal == GLOSSY);
    store_sample(turn, vec4(found + expected * (1.0 - path.first.weight), reach));
}
