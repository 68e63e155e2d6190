// The path tracer. The reference follows paths from the camera, and real time follows them from the G-buffer.
//
// The file that imports it defines `fn known_radiance(path: Path, hit: Hit, rules: PathRules) -> vec4f`: all the light
// that leaves the hit along the path's ray, if its alpha is above zero.

#import rays/next_event

// Surfaces that a path may pass through besides those it bounces off.
const MOST_REFRACTIONS = 16u;
// How fast a ray cone widens after a bounce, in radians for each unit of GGX's alpha.
const CONE_SPREAD_PER_ALPHA = 0.2;

struct PathRules {
    // 1 is direct light only.
    bounces: u32,
    // The environment shines through whatever is farther than this.
    sky_distance: f32,
    // The first surface counts as open in a direction if nothing is nearer than this.
    open_distance: f32,
    // Whether later surfaces are made as rough as the bounces before them, which turns the fireflies of caustics
    // into a slight blur. Kaplanyan and Dachsbacher 2013, "Path Space Regularization".
    smooths_caustics: u32,
}

struct Vertex {
    departure: Departure,
    brdf: Brdf,
    boundary: Boundary,
}

struct Path {
    radiance: vec3f,
    throughput: vec3f,
    ray: Ray,
    cone: Cone,
    bounces: u32,
    // Of the last reflection, against which the light that the ray finds is weighed; HUGE before the first.
    density: f32,
    last_reflection: vec3f,
    largest_alpha: f32,
    // The first reflection's BRDF times cosine over density, and whether its ray got away.
    first_weight: vec3f,
    is_open: bool,
    // Whether the camera's ray met anything.
    is_covered: bool,
    // Of the volume that the ray is in, per metre.
    absorption: vec3f,
    // As the rasteriser does, for as long as the path from the camera has passed only thin walls.
    culls_backs: bool,
}

fn start_path(ray: Ray, cone: Cone) -> Path {
    return Path(vec3(0.0), vec3(1.0), ray, cone, 0u, HUGE, ray.origin, 0.0, vec3(0.0), true, false, vec3(0.0), false);
}

// Sets the path's next ray. Tells whether there is one.
fn scatter(path: ptr<function, Path>, vertex: Vertex, rules: PathRules, choices: vec2f, u: vec2f) -> bool {
    let brdf = vertex.brdf;
    let departure = vertex.departure;
    let passing = luminance(brdf.transmitted);
    let passing_odds = passing / max(passing + luminance(matte_albedo(brdf) + glossy_albedo(brdf)), TINY);
    if HAS_LAYERS && choices.x < passing_odds {
        // The last reflection's density stays, since its shadow rays went through the glass too.
        let direction = sample_transmission(brdf, vertex.boundary, u);
        let side = sign(dot(direction, departure.face_normal));
        path.ray = Ray(departure.position + departure.face_normal * departure.clearance * side, direction);
        path.throughput *= brdf.transmitted / passing_odds;
        path.cone.spread += CONE_SPREAD_PER_ALPHA * transmission_alpha(brdf, vertex.boundary).y;
        if vertex.boundary.is_volume && side < 0.0 {
            path.absorption = vertex.boundary.absorption;
            path.culls_backs = false;
        }
        return true;
    }
    if path.bounces == rules.bounces {
        return false;
    }

    let scattered = sample_reflection(brdf, (choices.x - passing_odds) / (1.0 - passing_odds), u);
    path.density = reflection_density(brdf, scattered.direction);
    let weight = reflected(brdf, scattered.direction) / max(path.density * (1.0 - passing_odds), TINY);
    path.throughput *= weight;
    if path.bounces == 0u {
        path.first_weight = weight;
    } else {
        // Russian roulette. The root lets dim paths live longer than their worth, for less noise.
        let survival = saturate(sqrt(largest(path.throughput)));
        path.throughput *= select(0.0, 1.0 / survival, choices.y < survival);
    }
    // A shading normal can send the ray into the triangle; it is folded back out, so that no light is lost.
    let sinking = min(dot(scattered.direction, departure.face_normal), 0.0);
    path.ray = ray_from(departure, scattered.direction - 2.0 * sinking * departure.face_normal);
    path.bounces++;
    path.culls_backs = false;
    path.last_reflection = departure.position;
    path.largest_alpha = max(path.largest_alpha, scattered.alpha);
    path.cone.spread += CONE_SPREAD_PER_ALPHA * scattered.alpha;
    return largest(path.throughput) > 0.0;
}

// Takes in the light that a surface emits, and makes it the path's vertex. Tells whether the path goes on.
fn arrive(path: ptr<function, Path>, vertex: ptr<function, Vertex>, hit: Hit, rules: PathRules) -> bool {
    let point = surface_point(hit.primitive, path.ray);
    path.cone.width += path.cone.spread * hit.distance;
    var footprint = cone_footprint(path.cone.pixel, point, path.cone.width);
    footprint.coarse = !SHARP_TEXTURES;
    var surface = evaluate_material(point, footprint);
    let boundary = boundary_of(surface, point.is_back);
    if boundary.is_volume {
        // A path that began inside the volume learns of it only on its way out.
        path.throughput *= exp(min(path.absorption - surface.absorption, vec3(0.0)) * hit.distance * f32(point.is_back));
        surface.base_color = tint_of_one_side(surface);
    }
    path.radiance += path.throughput * surface.emissive * heuristic(path.density, emitter_density(point, path.last_reflection));
    if rules.smooths_caustics != 0u {
        let roughness = 0.7 * sqrt(path.largest_alpha);
        surface.roughness = max(surface.roughness, roughness);
        surface.clearcoat_roughness = max(surface.clearcoat_roughness, roughness);
    }
    *vertex = Vertex(departure_from(point), brdf_of(surface, point.toward_viewer), boundary);
    return !surface.unlit;
}

// From the camera, the path starts with its ray, between the distances in `range`. Otherwise it starts at `start`,
// whose punctual lights are someone else's job. Constant: SHARP_TEXTURES, whether hits filter as well as pixels do.
fn follow_path(path: ptr<function, Path>, start: Vertex, from_camera: bool, range: vec2f, rules: PathRules, random: ptr<function, Random>) {
    var vertex = start;
    path.culls_backs |= from_camera;
    for (var step = 0u; step <= rules.bounces + MOST_REFRACTIONS; step++) {
        let is_camera_ray = from_camera && step == 0u;
        let choices = random_pair(random);
        if !is_camera_ray {
            if path.bounces < rules.bounces {
                let light = sample_direct_light(vertex.departure, vertex.brdf, path.cone, step > 0u, rules.sky_distance, random);
                path.radiance += path.throughput * light;
            }
            if !scatter(path, vertex, rules, choices, random_pair(random)) {
                break;
            }
        }

        let passing = unit_float(hash(bitcast<u32>(choices.x) ^ random.seed));
        let reach = select(vec2(0.0, HUGE), range, is_camera_ray);
        let hit = trace_surface(path.ray, reach, path.cone, select(passing, choices.x, is_camera_ray), path.culls_backs);
        if step == 0u {
            path.is_open = hit.distance > rules.open_distance;
            path.is_covered = !is_miss(hit);
        }
        if is_camera_ray && is_miss(hit) {
            break;
        }
        if hit.distance >= rules.sky_distance {
            let weight = heuristic(path.density, environment_density(path.ray.direction));
            path.radiance += path.throughput * environment_radiance(path.ray.direction) * weight;
        }
        if is_miss(hit) {
            break;
        }
        if HAS_LAYERS {
            path.throughput *= exp(-path.absorption * hit.distance);
        }
        let known = known_radiance(*path, hit, rules);
        path.radiance += path.throughput * known.rgb;
        if known.a > 0.0 || !arrive(path, &vertex, hit, rules) {
            break;
        }
    }
    // One bad sample would stay in the history for good. NaN fails the comparison too.
    path.radiance = select(vec3(0.0), path.radiance, dot(path.radiance, vec3(1.0)) < HUGE);
}
