// The path tracer. The reference follows paths from the camera, and real time follows them from the G-buffer.
//
// A path advances by one cast at a time, so that threads at different stages of different paths still trace together.
// The file that imports it defines `fn ends_at(path: ptr<function, Path>, vertex: ptr<function, Vertex>, hit: Hit)
// -> bool`, which may add all the light that a vertex reflects, if it knows it.

#import rays/next_event

// Surfaces that a path may pass through besides those it bounces off.
const MOST_REFRACTIONS = 16u;
// How fast a ray cone widens after a bounce, in radians for each unit of GGX's alpha.
const CONE_SPREAD_PER_ALPHA = 0.2;
// After a lobe wider than this, fine detail at later vertices can no longer be seen.
const BLURRING_ALPHA = 0.15;

struct PathRules {
    // 1 is direct light only.
    bounces: u32,
    // The environment shines through whatever is farther than this.
    sky_distance: f32,
    // The first surface counts as open in a direction if nothing is nearer than this.
    open_distance: f32,
    // If so, later surfaces are made as rough as the bounces before them, which turns the fireflies of caustics into
    // a slight blur. Kaplanyan and Dachsbacher 2013, "Path Space Regularization".
    is_real_time: u32,
}

struct Vertex {
    departure: Departure,
    brdf: Brdf,
    boundary: Boundary,
}

// What a path is to do next.
const STAGE_ENDED = 0u;
const STAGE_DEPART = 1u;
const STAGE_WALK = 2u;

struct Path {
    stage: u32,
    rules: PathRules,
    random: Random,
    radiance: vec3f,
    throughput: vec3f,
    cone: Cone,
    // The ray that is under way. If it is a shadow ray, it brings `unshadowed` and `ray` follows it.
    walk: Walk,
    unshadowed: vec3f,
    ray: Ray,
    // Vertices so far, and how many of them reflected.
    vertices: u32,
    bounces: u32,
    // Of the last reflection, against which the light that the ray finds is weighed; HUGE before the first.
    density: f32,
    last_reflection: vec3f,
    largest_alpha: f32,
    // The luminance of the first reflection's BRDF times cosine over density, and how far the first ray got.
    first_weight: f32,
    first_distance: f32,
    // What the two rays from the first vertex would bring from the environment, were nothing in their way.
    open_sky: vec3f,
    // Of the volume that the ray is in, per metre.
    absorption: vec3f,
    // As the rasteriser does, for as long as the path from the camera has passed only thin walls.
    culls_backs: bool,
    // Whether it has passed only clear glass since the camera, so that no shadow ray has gone its way.
    is_sharp: bool,
}

// It starts at a vertex, whose punctual lights are someone else's job.
fn path_from_surface(cone: Cone, rules: PathRules, random: Random) -> Path {
    var path: Path;
    path.stage = STAGE_DEPART;
    path.rules = rules;
    path.random = random;
    path.throughput = vec3(1.0);
    path.cone = cone;
    path.density = HUGE;
    path.first_distance = HUGE;
    return path;
}

// It sees what lies within `range`, and leaves the background to the caller.
fn path_from_camera(ray: Ray, range: vec2f, cone: Cone, rules: PathRules, random: Random) -> Path {
    var stream = random;
    let passing = random_pair(&stream).x;
    var path = path_from_surface(cone, rules, stream);
    path.stage = STAGE_WALK;
    path.vertices = 1u;
    path.ray = ray;
    path.culls_backs = true;
    path.is_sharp = true;
    path.walk = surface_walk(ray, range, true, passing);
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
    if path.bounces == 0u {
        path.first_weight = luminance(path.throughput);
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
    path.last_reflection = departure.position;
    path.largest_alpha = max(path.largest_alpha, scattered.alpha);
    path.cone.spread += CONE_SPREAD_PER_ALPHA * scattered.alpha;
}

// What the path's ray brings if it gets away.
fn light_from_environment(path: Path) -> vec3f {
    let weight = heuristic(path.density, environment_density(path.ray.direction));
    return path.throughput * environment_along(path) * weight;
}

// Sets off along `path.ray`, if that can still bring light.
fn walk_on(path: ptr<function, Path>) {
    let passing = unit_float(hash(path.random.seed ^ hash(path.random.index)));
    path.walk = surface_walk(path.ray, vec2(0.0, HUGE), path.culls_backs, passing);
    path.stage = select(STAGE_ENDED, STAGE_WALK, largest(path.throughput) > 0.0);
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
    if path.vertices == 0u && environment.is_sampled != 0u {
        path.open_sky = path.unshadowed * f32(light.is_environment) + light_from_environment(*path);
    }
    path.random = random;
    path.vertices++;
    walk_on(path);
    if largest(path.unshadowed) > 0.0 {
        path.walk = light.walk;
        path.stage = STAGE_WALK;
    }
}

// Takes in the light that a surface emits, and makes it the path's vertex. Tells whether the path goes on.
fn arrive(path: ptr<function, Path>, vertex: ptr<function, Vertex>, hit: Hit) -> bool {
    let point = surface_point(hit.primitive, path.ray);
    path.cone.width += path.cone.spread * hit.distance;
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
        path.throughput * surface.emissive * heuristic(path.density, emitter_density(point, path.last_reflection));
    if path.rules.is_real_time != 0u {
        let roughness = 0.7 * sqrt(path.largest_alpha);
        surface.roughness = max(surface.roughness, roughness);
        surface.clearcoat_roughness = max(surface.clearcoat_roughness, roughness);
    }
    *vertex = Vertex(departure_from(point), brdf_of(surface, point.toward_viewer), boundary);
    return !surface.unlit && !ends_at(path, vertex, hit);
}

// No shadow ray shares the environment with a path that has only passed through frosted glass, so small bright parts
// of it would be fireflies. In real time they are blurred by a part of the glass's own blur.
fn environment_along(path: Path) -> vec3f {
    if HAS_LAYERS && path.rules.is_real_time != 0u && path.bounces == 0u && !path.is_sharp {
        return environment_glossy(path.ray.direction, 0.5 * sqrt(saturate(path.cone.spread / CONE_SPREAD_PER_ALPHA)));
    }
    return environment_radiance(path.ray.direction);
}

// Casts one ray. If that leaves the path to depart, it is from `vertex`.
fn advance(path: ptr<function, Path>, vertex: ptr<function, Vertex>) {
    var walk = path.walk;
    var hit: Hit;
    let cone = Cone(path.cone.pixel, path.cone.width, select(path.cone.spread, 0.0, walk.is_shadow));
    let real_time_casts = select(MOST_REAL_TIME_CASTS, MOST_BLURRED_CASTS, path.largest_alpha > BLURRING_ALPHA);
    let most_casts = select(MOST_CASTS, real_time_casts, path.rules.is_real_time != 0u);
    let is_over = take_step(&walk, cone, most_casts, &hit);
    path.walk = walk;
    if !is_over {
        return;
    }
    if walk.is_shadow {
        path.radiance += path.unshadowed * walk.passing;
        walk_on(path);
        return;
    }
    path.first_distance = select(path.first_distance, hit.distance, path.vertices == 1u);
    if hit.distance >= path.rules.sky_distance {
        path.radiance += light_from_environment(*path);
    }
    path.stage = select(STAGE_ENDED, STAGE_DEPART, !is_miss(hit) && arrive(path, vertex, hit));
}

// One bad sample would stay in the history for good. NaN fails the comparison too.
fn drop_if_not_finite(path: ptr<function, Path>) {
    path.radiance = select(vec3(0.0), path.radiance, dot(path.radiance, vec3(1.0)) < HUGE);
}
