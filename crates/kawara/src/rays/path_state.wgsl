// All that is known of a path between two vertices.

#import rays/trace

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

// What the denoiser needs to know of the two rays from a path's first vertex.
struct FirstRays {
    // Packed.
    direction: u32,
    light_direction: u32,
    // How far the onward ray got, and the luminance of its BRDF times cosine over density.
    distance: f32,
    weight: f32,
    // The luminance that the shadow ray brought.
    light: f32,
    // What both would bring from the environment, were nothing in their way.
    open_sky: vec3f,
}

struct Path {
    // Whom it is for, in its effect's own numbering.
    item: u32,
    rules: PathRules,
    random: Random,
    radiance: vec3f,
    cone: Cone,
    // The onward ray, which sees what lies within `range`. There is none if `throughput` is black.
    ray: Ray,
    range: vec2f,
    throughput: vec3f,
    // There is none if `unshadowed`, which it would bring, is black.
    shadow_ray: ShadowRay,
    unshadowed: vec3f,
    // Vertices so far, and how many of them reflected.
    vertices: u32,
    bounces: u32,
    // Of the last reflection, against which the light that the ray finds is weighed; HUGE where no shadow ray
    // could have found it.
    density: f32,
    // Metres since the last reflection.
    travelled: f32,
    largest_alpha: f32,
    // Of the volume that the ray is in, per metre.
    absorption: vec3f,
    // As the rasteriser does, for as long as the path from the camera has passed only thin walls.
    culls_backs: bool,
    // Whether it has passed only clear glass since the camera, so that no shadow ray has gone its way.
    is_sharp: bool,
    first: FirstRays,
    // Once it teaches the cache's cell `pupil`, it gathers that cell's light, and the pixel gets `banked` plus `share`
    // of that.
    pupil: u32,
    banked: vec3f,
    share: vec3f,
}

fn has_shadow_ray(path: Path) -> bool {
    return largest(path.unshadowed) > 0.0;
}

fn has_onward_ray(path: Path) -> bool {
    return largest(path.throughput) > 0.0;
}

fn is_under_way(path: Path) -> bool {
    return has_shadow_ray(path) || has_onward_ray(path);
}

fn walk_of(path: Path, is_shadow: bool) -> Walk {
    let real_time_casts = select(MOST_REAL_TIME_CASTS, MOST_BLURRED_CASTS, path.largest_alpha > BLURRING_ALPHA);
    let most_casts = select(MOST_CASTS, real_time_casts, path.rules.is_real_time != 0u);
    if is_shadow {
        return shadow_walk(path.shadow_ray, path.cone, most_casts);
    }
    let random = unit_float(hash(path.random.seed ^ hash(path.random.index)));
    return surface_walk(path.ray, path.range, path.cone, most_casts, path.culls_backs, random);
}
