// Ends paths early with the light that other paths found at the same place. Constant: CACHES, whether it does.
//
// Where a cell knows too little, the path goes on and teaches it. So the first frame is plain path tracing and is
// already right, and the cache only ever takes away rays and noise.

#import rays/cells
#import rays/path

// The share of the paths through a cell that go on to teach it is this over its samples, but at least SMALLEST_SHARE.
const TEACHING_SAMPLES = 2.0;
const SMALLEST_SHARE = 1.0 / 32.0;
// Cells hold light over albedo, so that textures stay sharp. A surface that is darker than this in any colour
// would teach them nothing of it, and is left out.
const SMALLEST_ALBEDO = 1e-4;
// Once the cache has had some frames to fill, a path ends at this bounce with whatever the cell knows, which spares the
// frame a few very long paths. If it knows nothing, only a path that carries little light ends.
const NEGLIGIBLE_WEIGHT = 0.08;
const LAST_BOUNCE = 3u;
const FRAMES_TO_FILL = 16u;

// Frames since the cache was emptied.
var<uniform> cache_age: u32;

// Rays share a cell only if they come from the same octant, which keeps apart those from either side of a curtain,
// and if they are about as near to the sun's highlight.
fn outlook_of(vertex: Vertex) -> u32 {
    let toward_viewer = vertex.brdf.toward_viewer;
    let normal = vertex.departure.face_normal;
    let sun = light_set.sun;
    let highlight = dot(normalize_or(toward_viewer - sun.direction, -normal), normal);
    let is_sunny = largest(sun.intensity) > 0.0 && dot(sun.direction, normal) < 0.0;
    let ring = u32(is_sunny) * (u32(highlight > 0.75) + u32(highlight > 0.92));
    return dot(vec4(vec3u(toward_viewer > vec3(0.0)), ring), vec4(1u, 2u, 4u, 8u));
}

// Tells whether the path ends here. `distance` is how far it has come from its last vertex.
fn consult_cache(path: ptr<function, Path>, vertex: ptr<function, Vertex>, distance: f32) -> bool {
    let position = vertex.departure.position;
    // The cells must not show. This also keeps them out of corners, where they could reach through a wall.
    let blur = distance * min(2.0 * path.largest_alpha, 1.0);
    let is_last = path.bounces >= LAST_BOUNCE && path.largest_alpha > BLURRING_ALPHA && cache_age >= FRAMES_TO_FILL;
    let is_blurred = is_last || blur > ldexp(1.0, cell_level(position));
    let albedo = matte_albedo(vertex.brdf) + glossy_albedo(vertex.brdf);
    if !CACHES || !is_blurred || largest(vertex.brdf.transmitted) > 0.0 || any(albedo < vec3(SMALLEST_ALBEDO)) {
        return false;
    }
    let may_teach = path.pupil == NONE && path.bounces < LAST_BOUNCE;
    let slot = find_cell(position, vertex.departure.face_normal, outlook_of(*vertex), may_teach);
    let weight = path.throughput * albedo;
    let gives_up = is_last && largest(weight) < NEGLIGIBLE_WEIGHT;
    if slot == NONE {
        return gives_up;
    }
    // A path that may not teach leaves no trace, or it would matter whether the cell was added just before it came.
    if may_teach {
        atomicStore(&cache_cells[slot].idle, 0u);
    }
    let known = cache_cells[slot].mean;
    let is_trusted = known.w >= TRUSTED_SAMPLES || gives_up || (is_last && known.w > 0.0);
    path.radiance += weight * known.rgb * f32(is_trusted);
    let chance = unit_float(hash(path.random.seed + hash(path.random.index + 1u)));
    if !may_teach || (is_trusted && chance >= max(TEACHING_SAMPLES / known.w, SMALLEST_SHARE)) {
        return is_trusted;
    }
    path.pupil = slot;
    path.banked = path.radiance;
    path.share = weight * f32(!is_trusted);
    path.radiance = vec3(0.0);
    path.throughput = 1.0 / albedo;
    return false;
}

// Hands what an ended path found to its pupil, and gives the light for its pixel.
fn teach_cache(path: Path) -> vec3f {
    if !CACHES || path.pupil == NONE {
        return path.radiance;
    }
    add_to_cell(path.pupil, path.radiance);
    return select(vec3(0.0), path.banked + path.share * path.radiance, dot(path.banked + path.share, vec3(1.0)) < HUGE);
}
