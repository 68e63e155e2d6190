// Direct light at a vertex of a path, with one shadow ray.
//
// Each kind of light offers a candidate, and one is kept by resampling (Talbot et al. 2005, "Importance Resampling
// for Global Illumination"). Emissive triangles and the environment can also be hit by rays drawn from the BRDF, and
// share with those by the power heuristic (Veach 1997).

#import environment/sampling
#import material/scatter
#import rays/light_tree
#import rays/trace
#import world/lights

// The kinds, with those that rays can hit first.
const KIND_ENVIRONMENT = 0u;
const KIND_EMISSIVE = 1u;
const KIND_PUNCTUAL = 2u;
const KIND_SUN = 3u;

struct LightKinds {
    // Emissive triangles and the environment.
    hittable: bool,
    punctual: bool,
}

struct Candidate {
    // Its illuminance is already divided by the odds of drawing it.
    incoming: Incoming,
    // Per steradian, as the heuristic sees it; HUGE for a light that no ray can hit.
    density: f32,
    angular_radius: f32,
    // NONE unless it is on an emissive triangle, whose textures are read only if it is kept.
    emitter: Primitive,
}

fn heuristic(density: f32, other_density: f32) -> f32 {
    return 1.0 / (1.0 + square(min(other_density / max(density, TINY), HUGE)));
}

fn light_candidate(light: Light, position: vec3f, odds: f32) -> Candidate {
    var incoming = incoming_light(light, position);
    incoming.illuminance *= select(0.0, 1.0 / odds, odds > 0.0);
    return Candidate(incoming, HUGE, light.angular_radius, MISS.primitive);
}

// The density of a direction to a point of an emissive triangle, once its instance has been picked.
fn density_on_instance(instance: Instance, corners: mat3x3f, direction: vec3f, distance: f32) -> f32 {
    let seen_area = 0.5 * abs(dot(cross(corners[1] - corners[0], corners[2] - corners[0]), direction));
    return distance * distance / max(seen_area * f32(instance.mesh.triangle_count), TINY);
}

// Stands in for the odds of picking an instance, which only a walk down the tree could tell. The heuristic stays
// unbiased with any value that both sides use.
fn nominal_emitter_odds() -> f32 {
    return inverseSqrt(f32(max(light_trees.emissive.leaf_count, 1u)));
}

// The density to weigh a ray against that hit `point` from this far.
fn emitter_density(point: SurfacePoint, distance: f32) -> f32 {
    let instance = instances[point.instance];
    let density = density_on_instance(instance, point.corners, point.toward_viewer, distance);
    return select(0.0, density * nominal_emitter_odds(), has_flag(instance, INSTANCE_EMITTER));
}

fn emissive_candidate(position: vec3f, normal: vec3f, pick_u: f32, u: vec2f) -> Candidate {
    let pick = pick_light(light_trees.emissive, position, normal, pick_u);
    if pick.odds == 0.0 {
        return Candidate();
    }
    let instance = instances[pick.index];
    let place = u.x * f32(instance.mesh.triangle_count);
    let triangle = min(u32(place), instance.mesh.triangle_count - 1u);
    let corners =
        place_corners(instance, load_positions(instance.mesh.positions, triangle_vertices(instance, triangle)));
    let reach = sqrt(fract(place));
    let offset = corners * vec3(1.0 - reach, reach * u.y, reach * (1.0 - u.y)) - position;
    let direction = normalize_or(offset, -normal);
    let is_front = dot(cross(corners[1] - corners[0], corners[2] - corners[0]), direction) < 0.0;
    let radiance = materials[instance.material].emissive * f32(is_front || has_flag(instance, INSTANCE_DOUBLE_SIDED));
    let density = density_on_instance(instance, corners, direction, length(offset));
    let incoming = Incoming(direction, length(offset), radiance / max(density * pick.odds, TINY));
    return Candidate(incoming, density * nominal_emitter_odds(), 0.0, Primitive(pick.index, triangle));
}

fn candidate_of(kind: u32, position: vec3f, normal: vec3f, pick_u: f32, u: vec2f) -> Candidate {
    if kind == KIND_ENVIRONMENT && environment.is_sampled != 0u {
        let direction = sample_environment(u);
        let density = environment_density(direction);
        return Candidate(
            Incoming(direction, HUGE, environment_radiance(direction) / max(density, TINY)),
            density,
            0.0,
            MISS.primitive,
        );
    }
    if kind == KIND_EMISSIVE && HAS_EMITTERS {
        return emissive_candidate(position, normal, pick_u, u);
    }
    if kind == KIND_PUNCTUAL {
        let pick = pick_light(light_trees.punctual, position, normal, pick_u);
        return light_candidate(lights[pick.index], position, pick.odds);
    }
    if kind == KIND_SUN {
        return light_candidate(light_set.sun, position, 1.0);
    }
    if kind > KIND_SUN {
        return light_candidate(lights[kind - KIND_SUN - 1u], position, 1.0);
    }
    return Candidate();
}

// What a kept emissive triangle's textures leave of its light.
fn emitter_texture(candidate: Candidate, position: vec3f, cone: Cone) -> vec3f {
    let point = surface_point(candidate.emitter, Ray(position, candidate.incoming.direction));
    let footprint = cone_footprint(cone.pixel, point, cone.width);
    var factor = sample_slot(point, materials[instances[point.instance].material], SLOT_EMISSIVE, footprint).rgb;
    if HAS_SEE_THROUGH && has_flag(instances[point.instance], INSTANCE_MASKED | INSTANCE_TRANSPARENT) {
        factor *= surface_tint(point, footprint).a;
    }
    return factor;
}

// The radiance that is reflected if the shadow ray gets through; black if there is no light to send it to.
struct LightSample {
    radiance: vec3f,
    ray: ShadowRay,
    is_environment: bool,
}

// The environment is taken to be unblocked by whatever is farther than `sky_distance`.
fn sample_direct_light(
    departure: Departure,
    brdf: Brdf,
    cone: Cone,
    wanted: LightKinds,
    sky_distance: f32,
    random: ptr<function, Random>,
) -> LightSample {
    let u = random_pair(random);
    let choices = random_pair(random);
    var keeping = choices.y;
    var kept: Candidate;
    var kept_radiance = vec3(0.0);
    var total_weight = 0.0;
    let kinds = select(KIND_PUNCTUAL, KIND_SUN + 1u + light_set.directional_count, wanted.punctual);
    for (var kind = select(KIND_PUNCTUAL, 0u, wanted.hittable); kind < kinds; kind++) {
        let candidate = candidate_of(kind, departure.position, brdf.normal, choices.x, u);
        if largest(candidate.incoming.illuminance) <= 0.0 {
            continue;
        }
        var lobes = brdf;
        if kind < KIND_PUNCTUAL {
            lobes = without_mirrors(brdf);
        }
        var radiance = candidate.incoming.illuminance * reflected(lobes, candidate.incoming.direction);
        if kind < KIND_PUNCTUAL {
            radiance *= heuristic(candidate.density, reflection_density(brdf, candidate.incoming.direction));
        }
        // The root keeps a bright light, which may well be in shadow, from starving the others.
        let weight = sqrt(luminance(radiance));
        total_weight += weight;
        if weight > 0.0 && reservoir_takes(&keeping, weight / total_weight) {
            kept = candidate;
            kept_radiance = radiance / weight;
        }
    }
    if total_weight == 0.0 {
        return LightSample();
    }
    if HAS_EMITTERS && kept.emitter.instance != NONE {
        kept_radiance *= emitter_texture(kept, departure.position, cone);
    }
    let direction = toward_disc(kept.incoming.direction, kept.angular_radius, u);
    let is_environment = kept.incoming.distance == HUGE && kept.density < HUGE;
    let distance = select(kept.incoming.distance, sky_distance, is_environment);
    return LightSample(kept_radiance * total_weight, shadow_ray_from(departure, direction, distance), is_environment);
}
