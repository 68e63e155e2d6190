// Rays through the scene, over either back end. The file that imports it defines `fn ray_main(item: u32)`.
//
// wgpu's any-hit shaders can't reject a hit, so a ray that meets a hole is cast again from there.

#import common/counters
#import common/random
#import generated/ray_backend
#import material/departure
#import material/surface

// Also the pipeline's payload: 16 bytes.
struct Hit {
    primitive: Primitive,
    distance: f32,
    // Whether the material may let the ray pass.
    see_through: u32,
}

const MISS = Hit(Primitive(NONE, 0u), HUGE, 0u);
// How often a ray is cast at most, and so how many holes it can pass. A frame waits for its longest ray, so real time
// gives up on dense foliage sooner, and sooner still where only blurred light is at stake.
const MOST_CASTS = 64u;
const MOST_REAL_TIME_CASTS = 24u;
const MOST_BLURRED_CASTS = 5u;

// Instance masks; `SOLID_MASK` and `SEE_THROUGH_MASK` in `structures.rs`.
const SOLID = 1u;
const SEE_THROUGH = 2u;

var scene_structure: acceleration_structure;

// Whose ray it is, and how wide: `width + spread * distance` metres.
struct Cone {
    pixel: vec2u,
    width: f32,
    spread: f32,
}

// The cone of the camera's ray through a pixel, from where it meets a surface.
fn pixel_cone(pixel: vec2u, point: SurfacePoint) -> Cone {
    let width = pixel_size(dot(point.position, view.forward));
    return Cone(pixel, width * view.texture_scale, view.pixel_spread * view.texture_scale);
}

fn is_miss(hit: Hit) -> bool {
    return hit.primitive.instance == NONE;
}

fn cast_between(ray: Ray, start: f32, end: f32, flags: u32, mask: u32, pixel: vec2u) -> Hit {
    if COUNTS {
        count(COUNTER_RAYS, pixel, 1u);
    }
    // A ray that isn't finite is undefined behaviour in every API. NaN fails these comparisons too.
    if !(start < end && dot(abs(ray.origin) + abs(ray.direction), vec3(1.0)) < HUGE) {
        return MISS;
    }
    return cast_ray(RayDesc(flags, mask, start, end, ray.origin + view.eye, ray.direction));
}

// A ray on its way through holes and glass, one cast at a time. Were it only cast again from behind each, it would miss
// a wall that a decal lies in. So after the first, one cast finds what is solid, and the rest look only in front of that.
struct Walk {
    ray: Ray,
    start: f32,
    end: f32,
    cone: Cone,
    casts: u32,
    // After so many, every surface counts as solid.
    most_casts: u32,
    // A shadow ray goes through all that isn't opaque, and any other stops at the first surface that it meets.
    is_shadow: bool,
    // Whether any hit will do at first. Only if that one lets light by are the surfaces then visited in order.
    takes_any: bool,
    // The fraction of a shadow ray's light that is left. Glass tints and absorbs it, but doesn't bend it.
    passing: vec3f,
    // Whether it passes the backs that the rasteriser would cull.
    culls_backs: bool,
    // By this, a blended surface stops the ray as often as its alpha says.
    random: f32,
    // What the next cast can hit.
    mask: u32,
    // The nearest solid surface, while `mask` is SEE_THROUGH.
    backstop: Hit,
}

fn surface_walk(ray: Ray, range: vec2f, cone: Cone, most_casts: u32, culls_backs: bool, random: f32) -> Walk {
    let mask = SOLID | SEE_THROUGH;
    return Walk(ray, range.x, range.y, cone, 0u, most_casts, false, false, vec3(1.0), culls_backs, random, mask, MISS);
}

struct ShadowRay {
    origin: vec3f,
    reach: f32,
    direction: vec3f,
}

fn shadow_walk(shadow: ShadowRay, cone: Cone, most_casts: u32) -> Walk {
    let ray = Ray(shadow.origin, shadow.direction);
    var walk = surface_walk(ray, vec2(0.0, shadow.reach), Cone(cone.pixel, cone.width, 0.0), most_casts, false, 0.0);
    walk.is_shadow = true;
    walk.takes_any = true;
    return walk;
}

// Casts once, and tells whether the walk is over.
fn take_step(walk: ptr<function, Walk>, hit: ptr<function, Hit>) -> bool {
    let cone = walk.cone;
    let mask = select(SOLID | SEE_THROUGH, walk.mask, HAS_SEE_THROUGH);
    let takes_any = walk.takes_any && mask != SEE_THROUGH;
    *hit = cast_between(
        walk.ray,
        select(walk.start, walk.start / square(DECAL_MARGIN), mask == SOLID),
        select(walk.end, min(walk.end, walk.backstop.distance * DECAL_MARGIN), HAS_SEE_THROUGH),
        select(RAY_FLAG_NONE, RAY_FLAG_TERMINATE_ON_FIRST_HIT, takes_any),
        mask,
        cone.pixel,
    );
    walk.casts++;
    if mask == SOLID && (is_miss(*hit) || !walk.is_shadow) {
        walk.backstop = *hit;
        walk.mask = SEE_THROUGH;
        walk.most_casts++;
        return false;
    }
    if mask == SEE_THROUGH && is_miss(*hit) {
        *hit = walk.backstop;
        walk.backstop = MISS;
        walk.mask = SOLID | SEE_THROUGH;
    }
    if is_miss(*hit) {
        return true;
    }
    var tint = vec4(0.0, 0.0, 0.0, 1.0);
    let is_see_through = HAS_SEE_THROUGH && hit.see_through != 0u;
    // A driver's trees differ from one build to the next, and with them which hit comes first, and whose tiles it asks for.
    if is_see_through && takes_any && view.is_repeatable != 0u {
        walk.mask = SOLID;
        return false;
    }
    if (is_see_through || walk.culls_backs) && walk.casts < walk.most_casts {
        let point = surface_point(hit.primitive, walk.ray);
        if is_see_through {
            tint = surface_tint(point, cone_footprint(cone.pixel, point, cone.width + cone.spread * hit.distance));
        }
        if HAS_LAYERS && is_see_through && walk.is_shadow && !takes_any && point.is_back {
            let material = materials[instances[point.instance].material];
            tint = vec4(tint.rgb * exp(-material.absorption * (hit.distance - walk.start)), tint.a);
        }
        tint.a *=
            f32(!walk.culls_backs || !point.is_back || has_flag(instances[point.instance], INSTANCE_DOUBLE_SIDED));
    }
    if walk.is_shadow {
        let through = walk.passing * mix(vec3(1.0), tint.rgb, tint.a);
        if largest(through) < 1e-3 {
            walk.passing = vec3(0.0);
            return true;
        }
        walk.passing = select(through, walk.passing, takes_any);
    } else {
        if walk.random < tint.a {
            return true;
        }
        walk.random = min((walk.random - tint.a) / (1.0 - tint.a), 0.9999999);
    }
    walk.start = select(hit.distance * DECAL_MARGIN + TINY, walk.start, takes_any);
    walk.mask = select(walk.mask, SOLID, is_see_through && mask != SEE_THROUGH);
    // Foliage may be given up on, since it soon stops a ray anyway. A few panes don't.
    walk.most_casts = max(walk.most_casts, select(0u, MOST_REAL_TIME_CASTS, tint.a > 0.0));
    return false;
}

// A shadow ray to a point that is `distance` away from the surface.
fn shadow_ray_from(departure: Departure, direction: vec3f, distance: f32) -> ShadowRay {
    var ray = ray_from(departure, direction);
    var reach = HUGE;
    if distance < HUGE {
        let offset = departure.position - ray.origin + direction * distance;
        ray.direction = normalize_or(offset, direction);
        // It stops short of the surface that a light may lie on.
        reach = length(offset) * 0.99998 - 4.0 * departure.clearance;
    }
    return ShadowRay(ray.origin, reach, ray.direction);
}

// A point of a directional light's disc, or the direction itself for a light with no size.
fn toward_disc(toward: vec3f, angular_radius: f32, u: vec2f) -> vec3f {
    let offset = sqrt(u.x) * tan(angular_radius) * vec2(cos(TAU * u.y), sin(TAU * u.y));
    return normalize(basis_around(toward) * vec3(offset, 1.0));
}
