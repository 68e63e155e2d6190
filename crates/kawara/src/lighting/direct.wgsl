// Sums the lights of a pixel's tile exactly, and picks one of them for a shadow ray.
// Constant: CULLED, whether `cull.wgsl` has run. Without it every light is visited.

#import lighting/lobes
#import lighting/tiles
#import material/brdf
#import world/far_field

var<storage> bin_masks: array<u32>;
var<storage> light_lists: array<vec2u>;
var<storage> list_entries: array<u32>;

struct DirectLight {
    // Before shadows.
    radiance: vec3f,
    // Drawn in proportion to its share of the luminance; NONE if no light arrives. See `picked_light`.
    picked: u32,
    // What is left of the random number that decides it.
    random: f32,
    evaluated: u32,
    contributing: u32,
    // The same light by lobe, for a thin G-buffer.
    lobes: mat3x3f,
}

fn no_light(random: f32) -> DirectLight {
    return DirectLight(vec3(0.0), NONE, random, 0u, 0u, mat3x3f());
}

fn add_light(sum: ptr<function, DirectLight>, index: u32, position: vec3f, surface: Brdf, picks: bool) {
    sum.evaluated++;
    var incoming = incoming_listed_light(index, position);
    var brdf = surface;
    if HAS_FAR_FIELD {
        let spread = highlight_spread(index, incoming, brdf.toward_viewer);
        brdf.alpha = min(sqrt(brdf.alpha * brdf.alpha + spread), vec2(1.0));
        incoming = shared_light(index, position, incoming);
    }
    if largest(incoming.illuminance) <= 0.0 || dot(incoming.direction, brdf.normal) <= 0.0 {
        return;
    }
    let radiance = incoming.illuminance * reflected(brdf, incoming.direction);
    sum.radiance += radiance;
    sum.contributing++;
    if THIN {
        sum.lobes += reflected_by_lobe(brdf, incoming.direction, incoming.illuminance);
    }
    if picks {
        var random = sum.random;
        sum.picked = select(
            sum.picked,
            index,
            reservoir_takes(&random, luminance(radiance) / max(luminance(sum.radiance), TINY)),
        );
        sum.random = random;
    }
}

// A walk over the lights that may reach a pixel: its tile's list, or else its bin's mask.
struct LightCursor {
    // Entries of the list, or words of the mask.
    next: u32,
    end: u32,
    has_list: bool,
    // What is left of the mask's current word, and the light of that word's lowest bit.
    bits: u32,
    first_light: u32,
    // The bit of an entry that stands for the pixel's block.
    block: u32,
}

fn bin_cursor(pixel: vec2u) -> LightCursor {
    let masks = select(0u, bin_index(pixel / TILE) * tiling.words, CULLED);
    return LightCursor(masks, masks + tiling.words, false, 0u, NONE - 31u, 1u);
}

fn tile_cursor(pixel: vec2u) -> LightCursor {
    if CULLED {
        let list = light_lists[tile_index(pixel / TILE)];
        if list.x != NONE {
            return LightCursor(list.x, list.x + list.y, true, 0u, 0u, 1u << block_in_tile(pixel));
        }
    }
    return bin_cursor(pixel);
}

// As in a tile's list; NONE after the last.
fn next_entry(cursor: ptr<function, LightCursor>) -> u32 {
    if CULLED && cursor.has_list {
        cursor.next++;
        return select(NONE, list_entries[cursor.next - 1u], cursor.next <= cursor.end);
    }
    while cursor.bits == 0u && cursor.next < cursor.end {
        cursor.first_light += 32u;
        cursor.bits = NONE >> (32u - min(light_set.count - cursor.first_light, 32u));
        if CULLED {
            cursor.bits = bin_masks[cursor.next];
        }
        cursor.next++;
    }
    let light = select(NONE, cursor.first_light + firstTrailingBit(cursor.bits), cursor.bits != 0u);
    cursor.bits &= cursor.bits - 1u;
    return light << ENTRY_BLOCK_BITS | (NONE >> (32u - ENTRY_BLOCK_BITS));
}

fn sum_lights(start: LightCursor, position: vec3f, brdf: Brdf, picks: bool, random: f32) -> DirectLight {
    var sum = no_light(random);
    var cursor = start;
    var upcoming = next_entry(&cursor);
    while upcoming != NONE {
        // The next entry is on its way from memory while this one is shaded.
        let entry = upcoming;
        upcoming = next_entry(&cursor);
        if (entry & start.block) != 0u {
            add_light(&sum, entry >> ENTRY_BLOCK_BITS, position, brdf, picks);
        }
    }
    return sum;
}

// The light to send a shadow ray to, which is never a stand-in; or NONE.
fn picked_light(sum: DirectLight, position: vec3f, normal: vec3f) -> u32 {
    if HAS_FAR_FIELD && sum.picked != NONE {
        return member_of(sum.picked, position, normal, sum.random);
    }
    return sum.picked;
}
