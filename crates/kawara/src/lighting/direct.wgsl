// Sums the lights of a pixel's tile exactly, and picks one of them for a shadow ray.
// Constant: CULLED, whether `cull.wgsl` has run. Without it every light is visited.

#import lighting/lobes
#import lighting/tiles
#import material/brdf

var<storage> bin_masks: array<u32>;
var<storage> tile_lists: array<vec2u>;
var<storage> tile_entries: array<u32>;

struct DirectLight {
    // Before shadows.
    radiance: vec3f,
    // Drawn in proportion to its share of the luminance; NONE if no light arrives.
    picked: u32,
    // What is left of the random number that decides it.
    random: f32,
    evaluated: u32,
    contributing: u32,
    // The same light by lobe, for a thin G-buffer.
    lobes: mat3x3f,
}

fn add_light(sum: ptr<function, DirectLight>, index: u32, position: vec3f, brdf: Brdf, picks: bool) {
    sum.evaluated++;
    let incoming = incoming_light(lights[index], position);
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
        sum.picked = select(sum.picked, index, reservoir_takes(&random, luminance(radiance) / max(luminance(sum.radiance), TINY)));
        sum.random = random;
    }
}

fn sum_lights(pixel: vec2u, position: vec3f, brdf: Brdf, picks: bool, random: f32) -> DirectLight {
    var sum = DirectLight(vec3(0.0), NONE, random, 0u, 0u, mat3x3f());
    var list = vec2(NONE, 0u);
    if CULLED {
        list = tile_lists[tile_index(pixel / TILE)];
    }
    let block = 1u << block_in_tile(pixel);
    for (var index = 0u; index < list.y; index++) {
        let entry = tile_entries[list.x + index];
        if (entry & block) != 0u {
            add_light(&sum, entry >> ENTRY_BLOCK_BITS, position, brdf, picks);
        }
    }
    if list.x == NONE {
        for (var word = 0u; word < tiling.words; word++) {
            var mask = NONE >> (32u - min(light_set.count - 32u * word, 32u));
            if CULLED {
                mask = bin_masks[bin_index(pixel / TILE) * tiling.words + word];
            }
            for (; mask != 0u; mask &= mask - 1u) {
                add_light(&sum, 32u * word + firstTrailingBit(mask), position, brdf, picks);
            }
        }
    }
    return sum;
}
