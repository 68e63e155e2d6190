// Hardware feedback: sampling lists its samples in `stream_marks` for a native pass to replay. A count comes first,
// and from word 8 on, eight words for each sample: its place, its two gradients, its map, and which axes repeat.
// After the list, each tile has a bit for each of its zones that has a sample in it.

const stream_list_words = 1u << 24u;

// Whether this is the frame's first sample in its zone. A tile has 9x9: its interior, and bands of half a texel along
// its edges, where the filter of this mip or the next reaches a neighbour. Samples in one zone need the same tiles.
fn stream_is_first_in_zone(texture: StreamTexture, position: vec2f, mip: u32) -> bool {
    let texel = stream_texel(texture, position, mip);
    let tile = stream_tile(texture, texel, mip);
    let end = min(tile.origin + (vec2u(1u) << texture.tile_shift), stream_mip_size(texture, mip));
    let from_start = vec2u(2.0 * (texel - vec2f(tile.origin)));
    let from_end = vec2u(2.0 * (vec2f(end) - texel));
    let bands = select(8u - min(from_end, vec2u(4u)), from_start, from_start < vec2u(4u));
    let zone = 9u * bands.y + bands.x;
    let word = stream_list_words + 3u * tile.index + zone / 32u;
    let bit = 1u << (zone % 32u);
    return (atomicLoad(&stream_marks[word]) & bit) == 0u && (atomicOr(&stream_marks[word], bit) & bit) == 0u;
}

// Lists the probes at both ends of a footprint, `reach` from its centre.
fn stream_feed_back(
    texture: StreamTexture, centre: vec2f, reach: vec2f, mip: u32, blends: bool, request: StreamRequest,
) {
    if request.nearness == 0u || mip >= texture.first_pinned_mip {
        return;
    }
    // Between `mip` and the next, whatever the texture unit's approximations.
    let step = bitcast<vec2u>(exp2(f32(mip) + 0.5) / vec2f(texture.size));
    let repeats = u32(texture.wrap.x == 0u) | (u32(texture.wrap.y == 0u) << 1u);
    for (var end = 0u; end < select(1u, 2u, any(reach != vec2f())); end++) {
        let position = stream_wrap(texture, centre + select(reach, -reach, end == 1u));
        if !stream_is_first_in_zone(texture, position, mip) {
            continue;
        }
        let first = 8u + 8u * atomicAdd(&stream_marks[0], 1u);
        if first >= stream_list_words {
            atomicMin(&stream_marks[0], stream_list_words / 8u - 1u);
            return;
        }
        let uv = bitcast<vec2u>(position);
        var words = array(uv.x, uv.y, step.x, 0u, 0u, step.y, stream_state.records[texture.id].feedback_map, repeats);
        for (var word = 0u; word < 8u; word++) {
            atomicStore(&stream_marks[first + word], words[word]);
        }
    }
}
