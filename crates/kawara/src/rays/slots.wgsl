// Where paths wait between the steps of a wave. A slot is a column of 16 rows, so that neighbouring threads touch
// neighbouring words, and rows that a path has no use for are left alone. As an array of `Path`, shading takes twice
// as long.

#import rays/path_state
#import rays/wave

var<storage, read_write> wave_slots: array<vec4u>;

const ROW_UNSHADOWED = 14u;
const ROW_HIT = 15u;

fn store_words(slot: u32, row: u32, words: vec4u) {
    wave_slots[row * wave.slots + slot] = words;
}

fn load_words(slot: u32, row: u32) -> vec4u {
    return wave_slots[row * wave.slots + slot];
}

fn store_row(slot: u32, row: u32, vector: vec3f, number: f32) {
    store_words(slot, row, bitcast<vec4u>(vec4(vector, number)));
}

fn load_row(slot: u32, row: u32) -> vec4f {
    return bitcast<vec4f>(load_words(slot, row));
}

fn store_path(slot: u32, path: Path) {
    let flags = u32(path.culls_backs) | u32(path.is_sharp) << 1u | path.rules.is_real_time << 2u
        | u32(has_shadow_ray(path)) << 3u;
    let counts = flags | path.vertices << 5u | path.bounces << 14u | path.rules.bounces << 23u;
    let first = path.first;
    let pixel = path.cone.pixel.x | path.cone.pixel.y << 16u;
    store_words(slot, 0u, vec4(counts, pixel, path.random.index, path.random.seed));
    store_words(slot, 1u, vec4(path.item, path.pupil, first.direction, first.light_direction));
    store_row(slot, 2u, path.ray.origin, path.range.x);
    store_row(slot, 3u, path.ray.direction, path.range.y);
    store_row(slot, 4u, vec3(path.cone.width, path.cone.spread, path.largest_alpha), path.density);
    store_row(slot, 5u, path.throughput, path.rules.sky_distance);
    store_row(slot, 6u, path.radiance, path.travelled);
    store_row(slot, 7u, vec3(first.distance, first.weight, first.light), path.rules.open_distance);
    store_row(slot, 8u, first.open_sky, 0.0);
    if HAS_LAYERS {
        store_row(slot, 9u, path.absorption, 0.0);
    }
    if path.pupil != NONE {
        store_row(slot, 10u, path.banked, 0.0);
        store_row(slot, 11u, path.share, 0.0);
    }
    if has_shadow_ray(path) {
        store_row(slot, 12u, path.shadow_ray.origin, path.shadow_ray.reach);
        store_row(slot, 13u, path.shadow_ray.direction, 0.0);
        store_row(slot, ROW_UNSHADOWED, path.unshadowed, 0.0);
    }
}

fn load_path(slot: u32) -> Path {
    let words = load_words(slot, 0u);
    let ids = load_words(slot, 1u);
    let origin = load_row(slot, 2u);
    let direction = load_row(slot, 3u);
    let lobe = load_row(slot, 4u);
    let throughput = load_row(slot, 5u);
    let radiance = load_row(slot, 6u);
    let first = load_row(slot, 7u);
    var path: Path;
    path.item = ids.x;
    path.pupil = ids.y;
    path.rules = PathRules(words.x >> 23u, throughput.w, first.w, extractBits(words.x, 2u, 1u));
    path.random = Random(words.z, words.w);
    path.radiance = radiance.rgb;
    path.cone = Cone(vec2(words.y & 0xffffu, words.y >> 16u), lobe.x, lobe.y);
    path.ray = Ray(origin.xyz, direction.xyz);
    path.range = vec2(origin.w, direction.w);
    path.throughput = throughput.rgb;
    path.vertices = extractBits(words.x, 5u, 9u);
    path.bounces = extractBits(words.x, 14u, 9u);
    path.density = lobe.w;
    path.travelled = radiance.w;
    path.largest_alpha = lobe.z;
    path.culls_backs = (words.x & 1u) != 0u;
    path.is_sharp = (words.x & 2u) != 0u;
    path.first = FirstRays(ids.z, ids.w, first.x, first.y, first.z, load_row(slot, 8u).rgb);
    if HAS_LAYERS {
        path.absorption = load_row(slot, 9u).rgb;
    }
    if path.pupil != NONE {
        path.banked = load_row(slot, 10u).rgb;
        path.share = load_row(slot, 11u).rgb;
    }
    if (words.x & 8u) != 0u {
        let shadow_origin = load_row(slot, 12u);
        path.shadow_ray = ShadowRay(shadow_origin.xyz, shadow_origin.w, load_row(slot, 13u).xyz);
        path.unshadowed = load_row(slot, ROW_UNSHADOWED).rgb;
    }
    return path;
}

fn store_hit(slot: u32, hit: Hit) {
    store_words(slot, ROW_HIT, vec4(hit.primitive.instance, hit.primitive.triangle, bitcast<u32>(hit.distance), 0u));
}

fn load_hit(slot: u32) -> Hit {
    let words = load_words(slot, ROW_HIT);
    return Hit(Primitive(words.x, words.y), bitcast<f32>(words.z), 0u);
}

// Leaves of the shadow ray's light what got through.
fn store_passing(slot: u32, passing: vec3f) {
    store_row(slot, ROW_UNSHADOWED, load_row(slot, ROW_UNSHADOWED).rgb * passing, 0.0);
}
