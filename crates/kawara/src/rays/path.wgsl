// The path tracer. The reference follows paths from the camera, and real time follows them from the G-buffer.
//
// `depart` chooses two rays at a vertex. Once they are cast, `take_light` and `reach` take in what they found.
// The file that imports it defines `fn ends_at(path: ptr<function, Path>, vertex: ptr<function, Vertex>, hit: Hit)
// -> bool`, which may add all the light that a vertex reflects, if it knows it.

#import rays/next_event
#import rays/path_state

// Surfaces that a path may pass through besides those it bounces off.
const MOST_REFRACTIONS = 16u;
// How fast a ray cone widens after a bounce, in radians for each unit of GGX's alpha.
const CONE_SPREAD_PER_ALPHA = 0.2;

struct Vertex {
    departure: Departure,
    brdf: Brdf,
    boundary: Boundary,
}

// It starts at a vertex, whose punctual lights are someone else's job.
fn path_from_surface(cone: Cone, rules: PathRules, random: Random) -> Path {
    var path: Path;
    path.rules = rules;
    path.random = random;
    path.throughput = vec3(1.0);
    path.cone = cone;
    path.density = HUGE;
    path.first.distance = HUGE;
    path.range = vec2(0.0, HUGE);
    path.pupil = NONE;
    return path;
}

// It sees what lies within `range`, and leaves the background to the caller.
fn path_from_camera(ray: Ray, range: vec2f, cone: Cone, rules: PathRules, random: Random) -> Path {
    var path = path_from_surface(cone, rules, random);
    path.vertices = 1u;
    path.ray = ray;
    path.range = range;
    path.culls_backs = true;
    path.is_sharp = true;
    return path;
}

fn pass_through(path: ptr<function, Path>, vertex: Vertex, odds: f32, u: vec2f) {
    // The last reflection's density stays, since its shadow rays went through the glass too.
    let departure = vertex.departure;
    let direction = sample_transmission(vertex.brdf, vertex.boundary, u);
    let side = sign(dot(direction, departure.face_normal));
    path.ray = Ray(departure.position + departure.face_normal * departure.clearance * side, direction);
    path.throughput *= vertex.brdf.transmitted / odds;
    path.cone.spread += CONE_SPREAD_PER_ALPHA * transmission_alpha(vertex.brdf, vertex.boundary).y;
    path.is_sharp &= !blurs(vertex.brdf, vertex.boundary);
    if vertex.boundary.is_volume && side < 0.0 {
        path.absorption = vertex.boundary.absorption;
        path.culls_backs = false;
    }
}

fn bounce_off(path: ptr<function, Path>, vertex: Vertex, odds: f32, choices: vec2f, u: vec2f) {
    let departure = vertex.departure;
    let scattered = sample_reflection(vertex.brdf, choices.x, u);
    path.density = reflection_density(vertex.brdf, scattered.direction);
    path.throughput *= reflected(vertex.brdf, scattered.direction) / max(path.density * odds, TINY);
    path.density = select(path.density, HUGE, scattered.is_mirrored);
    if path.bounces == 0u {
        path.first.weight = luminance(path.throughput);
    } else {
        // Russian roulette. The root lets dim paths live longer than their worth, for less noise.
        let survival = saturate(sqrt(largest(path.throughput)));
        path.throughput *= select(0.0, 1.0 / survival, choices.y < survival);
    }
    // A shading normal can send the ray into the triangle; it is folded back out, so that no light is lost.
    let sinking = min(dot(scattered.direction, departure.face_normal), 0.0);
    path.ray = ray_from(departure, scattered.direction - 2.0 * sinking * departure.face_normal);
    path.bounces++;
    path.is_sharp = false;
    path.culls_backs = false;
    path.travelled = 0.0;
    path.largest_alpha = max(path.largest_alpha, scattered.alpha);
    path.cone.spread += CONE_SPREAD_PER_ALPHA * scattered.alpha;
}

// What the path's ray brings if it gets away.
fn light_from_environment(path: Path) -> vec3f {
    let weight = heuristic(path.density, environment_density(path.ray.direction));
    return path.throughput * environment_along(path) * weight;
}

// The first frosted glass that the camera sees is lit from either side.
fn light_at(path: Path, vertex: Vertex, random: ptr<function, Random>) -> LightSample {
    let has_two_sides = path.is_sharp && blurs(vertex.brdf, vertex.boundary);
    let is_behind = has_two_sides && random_pair(random).x < 0.5;
    var departure = vertex.departure;
    var brdf = vertex.brdf;
    if is_behind {
        departure = from_far_side(departure);
        brdf = far_side(brdf, vertex.boundary);
    }
    let kinds = LightKinds(!is_behind, path.vertices > 0u);
    var light = sample_direct_light(departure, brdf, path.cone, kinds, path.rules.sky_distance, random);
    light.radiance *= select(1.0, 2.0, has_two_sides);
    return light;
}

// Chooses a vertex's shadow ray and its next ray together, so that the vertex needn't be kept while they are traced.
fn depart(path: ptr<function, Path>, vertex: Vertex) {
    var random = path.random;
    var light: LightSample;
    let may_bounce = path.bounces < path.rules.bounces;
    if may_bounce {
        light = light_at(*path, vertex, &random);
    }
    path.unshadowed = path.throughput * light.radiance;
    path.shadow_ray = light.ray;

    let choices = random_pair(&random);
    let u = random_pair(&random);
    let passing = luminance(vertex.brdf.transmitted);
    let passing_odds = passing / max(passing + luminance(matte_albedo(vertex.brdf) + glossy_albedo(vertex.brdf)), TINY);
    if HAS_LAYERS && choices.x < passing_odds && path.vertices - path.bounces <= MOST_REFRACTIONS {
        pass_through(path, vertex, passing_odds, u);
    } else if may_bounce && choices.x >= passing_odds {
        bounce_off(
            path,
            vertex,
            1.0 - passing_odds,
            vec2((choices.x - passing_odds) / (1.0 - passing_odds), choices.y),
            u,
        );
    } else {
        path.throughput = vec3(0.0);
    }
    if path.vertices == 0u {
        path.first.direction = pack_direction(path.ray.direction);
        path.first.light_direction = pack_direction(light.ray.direction);
        if environment.is_sampled != 0u {
            path.first.open_sky = path.unshadowed * f32(light.is_environment) + light_from_environment(*path);
        }
    }
    path.random = random;
    path.vertices++;
    path.range = vec2(0.0, HUGE);
}

// `passing` is the fraction of light that got along the shadow ray.
fn take_light(path: ptr<function, Path>, passing: vec3f) {
    path.radiance += path.unshadowed * passing;
    path.first.light = select(path.first.light, luminance(path.radiance), path.vertices == 1u);
    path.unshadowed = vec3(0.0);
}

// Takes in the light that a surface emits, and makes it the path's vertex. Tells whether the path goes on.
fn arrive(path: ptr<function, Path>, vertex: ptr<function, Vertex>, hit: Hit) -> bool {
    let point = surface_point(hit.primitive, path.ray);
    path.cone.width += path.cone.spread * hit.distance;
    path.travelled += hit.distance;
    var footprint = cone_footprint(path.cone.pixel, point, path.cone.width);
    footprint.colors_only = path.largest_alpha > BLURRING_ALPHA && path.rules.is_real_time != 0u;
    var surface = evaluate_material(point, footprint);
    let boundary = boundary_of(surface, point.is_back);
    if HAS_LAYERS {
        path.throughput *= exp(-path.absorption * hit.distance);
    }
    if boundary.is_volume {
        // A path that began inside the volume learns of it only on its way out.
        path.throughput *=
            exp(min(path.absorption - surface.absorption, vec3(0.0)) * hit.distance * f32(point.is_back));
        surface.base_color = tint_of_one_side(surface);
    }
    path.radiance +=
        path.throughput * surface.emissive * heuristic(path.density, emitter_density(point, path.travelled));
    if path.rules.is_real_time != 0u {
        let roughness = 0.7 * sqrt(path.largest_alpha);
        surface.roughness = max(surface.roughness, roughness);
        surface.clearcoat_roughness = max(surface.clearcoat_roughness, roughness);
    }
    *vertex = Vertex(departure_from(point), brdf_of(surface, point.toward_viewer), boundary);
    let can_go_on = path.bounces < path.rules.bounces || largest(vertex.brdf.transmitted) > 0.0;
    return !surface.unlit && !ends_at(path, vertex, hit) && can_go_on;
}

// No shadow ray shares the environment with a path that has only passed through frosted glass, so small bright parts
// of it would be fireflies. In real time they are blurred by a part of the glass's own blur.
fn environment_along(path: Path) -> vec3f {
    if HAS_LAYERS && path.rules.is_real_time != 0u && path.bounces == 0u && !path.is_sharp {
        return environment_glossy(path.ray.direction, 0.5 * sqrt(saturate(path.cone.spread / CONE_SPREAD_PER_ALPHA)));
    }
    return environment_radiance(path.ray.direction);
}

// Takes in what the onward ray found. If the path goes on, it is to depart from `vertex`.
fn reach(path: ptr<function, Path>, vertex: ptr<function, Vertex>, hit: Hit) -> bool {
    path.first.distance = select(path.first.distance, hit.distance, path.vertices == 1u);
    if hit.distance >= path.rules.sky_distance {
        path.radiance += light_from_environment(*path);
    }
    let goes_on = !is_miss(hit) && arrive(path, vertex, hit) && has_onward_ray(*path);
    path.throughput = select(vec3(0.0), path.throughput, goes_on);
    return goes_on;
}

// One bad sample would stay in the history for good. NaN fails the comparison too.
fn drop_if_not_finite(path: ptr<function, Path>) {
    path.radiance = select(vec3(0.0), path.radiance, dot(path.radiance, vec3(1.0)) < HUGE);
}
