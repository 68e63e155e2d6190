// Rays through the scene, over either back end. The file that imports it defines `fn ray_main(item: u32)`.
//
// wgpu's any-hit shaders can't reject a hit, so a ray that meets a hole is cast again from there.

#import common/counters
#import common/random
#import generated/ray_backend
#import material/surface

// Also the pipeline's payload: 16 bytes.
struct Hit {
    primitive: Primitive,
    distance: f32,
    // Whether the material may let the ray pass.
    see_through: u32,
}

const MISS = Hit(Primitive(NONE, 0u), HUGE, 0u);
// A ray that has passed this many surfaces stops at the next.
const MOST_SURFACES_PASSED = 64u;

var scene_structure: acceleration_structure;

// Whose ray it is, and how wide: `width + spread * distance` metres.
struct Cone {
    pixel: vec2u,
    width: f32,
    spread: f32,
}

fn is_miss(hit: Hit) -> bool {
    return hit.primitive.instance == NONE;
}

fn cast_between(ray: Ray, start: f32, end: f32, flags: u32, pixel: vec2u) -> Hit {
    if COUNTS {
        count(COUNTER_RAYS, pixel, 1u);
    }
    // A ray that isn't finite is undefined behaviour in every API. NaN fails these comparisons too.
    if !(start < end && dot(abs(ray.origin) + abs(ray.direction), vec3(1.0)) < HUGE) {
        return MISS;
    }
    return cast_ray(RayDesc(flags, 0xffu, start, end, ray.origin + view.eye, ray.direction));
}

fn just_past(hit: Hit) -> f32 {
    return hit.distance * 1.000004 + TINY;
}

fn tint_at(point: SurfacePoint, cone: Cone, distance: f32) -> vec4f {
    return surface_tint(point, cone_footprint(cone.pixel, point, cone.width + cone.spread * distance));
}

// The nearest surface. A blended one stops the ray as often as its alpha says, by the random number `u`.
// A camera's ray passes the backs that the rasteriser would cull.
fn trace_surface(ray: Ray, range: vec2f, cone: Cone, u: f32, culls_backs: bool) -> Hit {
    var start = range.x;
    var random = u;
    var hit: Hit;
    for (var passed = 0u; passed <= MOST_SURFACES_PASSED; passed++) {
        hit = cast_between(ray, start, range.y, RAY_FLAG_NONE, cone.pixel);
        if is_miss(hit) || !((HAS_SEE_THROUGH && hit.see_through != 0u) || culls_backs) {
            break;
        }
        let point = surface_point(hit.primitive, ray);
        var stops = f32(!culls_backs || !point.is_back || has_flag(instances[point.instance], INSTANCE_DOUBLE_SIDED));
        if HAS_SEE_THROUGH && hit.see_through != 0u {
            stops *= tint_at(point, cone, hit.distance).a;
        }
        if random < stops {
            break;
        }
        random = (random - stops) / (1.0 - stops);
        start = just_past(hit);
    }
    return hit;
}

// The fraction of light that gets along a ray. Glass tints it and doesn't bend it.
fn transmittance(ray: Ray, distance: f32, cone: Cone) -> vec3f {
    var passing = vec3(1.0);
    var start = 0.0;
    // Any hit will do at first. Only if that one lets light by are the surfaces visited in order.
    for (var passed = 0u; passed <= MOST_SURFACES_PASSED; passed++) {
        let hit = cast_between(ray, start, distance, select(RAY_FLAG_NONE, RAY_FLAG_TERMINATE_ON_FIRST_HIT, passed == 0u), cone.pixel);
        if is_miss(hit) {
            return passing;
        }
        if !HAS_SEE_THROUGH || hit.see_through == 0u {
            break;
        }
        let tint = tint_at(surface_point(hit.primitive, ray), cone, hit.distance);
        let through = passing * mix(vec3(1.0), tint.rgb, tint.a);
        if largest(through) < 1e-3 {
            break;
        }
        if passed > 0u {
            passing = through;
            start = just_past(hit);
        }
    }
    return vec3(0.0);
}

// Where rays start from a surface.
struct Departure {
    position: vec3f,
    face_normal: vec3f,
    // How far off the triangle a ray must start to be sure of missing it, in metres.
    clearance: f32,
    // A step back along the ray that came. In a corner it keeps the start on this side of the other wall too.
    retreat: vec3f,
    // From the flat triangle up to the curved surface that its vertex normals describe.
    bulge: vec3f,
}

fn departure_from(point: SurfacePoint) -> Departure {
    // Rounding grows with every number that goes into the position, in the mesh's space and in the world, but only
    // its part along the normal matters. Van Antwerpen 2023, "Solving Self-Intersection Artifacts in DirectX Raytracing".
    let origin = translation(instances[point.instance].transform);
    let corners = max(abs(point.corners[0]), max(abs(point.corners[1]), abs(point.corners[2])));
    let magnitudes = corners + abs(view.eye) + abs(origin);
    let clearance = 2e-6 * dot(magnitudes, abs(point.face_normal)) + 2.5e-7 * largest(magnitudes);

    // Hanika 2021, "Hacking the Shadow Terminator".
    let normals = vertex_normals(point);
    let below = vec3(
        dot(point.corners[0] - point.position, normals[0]),
        dot(point.corners[1] - point.position, normals[1]),
        dot(point.corners[2] - point.position, normals[2]),
    );
    let bulge = normals * (max(below, vec3(0.0)) * point.weights);
    return Departure(point.position, point.face_normal, clearance, point.toward_viewer * (4.0 * clearance), bulge);
}

// Only rays that graze the triangle start from the bulge, so that contact shadows stay in contact.
fn ray_from(departure: Departure, direction: vec3f) -> Ray {
    let grazing = saturate(2.0 - 5.0 * dot(departure.face_normal, direction));
    let offset = departure.face_normal * departure.clearance + departure.retreat + departure.bulge * grazing;
    return Ray(departure.position + offset, direction);
}

// The transmittance to a point that is `distance` away from the surface.
fn transmittance_to(departure: Departure, direction: vec3f, distance: f32, cone: Cone) -> vec3f {
    var ray = ray_from(departure, direction);
    var reach = HUGE;
    if distance < HUGE {
        let offset = departure.position - ray.origin + direction * distance;
        ray.direction = normalize_or(offset, direction);
        // It stops short of the surface that a light may lie on.
        reach = length(offset) * 0.99998 - 4.0 * departure.clearance;
    }
    return transmittance(ray, reach, cone);
}

// A point of a directional light's disc, or the direction itself for a light with no size.
fn toward_disc(toward: vec3f, angular_radius: f32, u: vec2f) -> vec3f {
    let offset = sqrt(u.x) * tan(angular_radius) * vec2(cos(TAU * u.y), sin(TAU * u.y));
    return normalize(basis_around(toward) * vec3(offset, 1.0));
}
