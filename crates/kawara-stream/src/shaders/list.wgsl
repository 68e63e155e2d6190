// Hardware feedback: sampling lists its samples in `stream_marks` for a native pass to replay. A count comes first,
// and from word 8 on, eight words for each sample: its place, its two gradients, its map, and which axes repeat.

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
        let first = 8u + 8u * atomicAdd(&stream_marks[0], 1u);
        let uv = bitcast<vec2u>(stream_wrap(texture, centre + select(reach, -reach, end == 1u)));
        var words = array(uv.x, uv.y, step.x, 0u, 0u, step.y, stream_state.records[texture.id].feedback_map, repeats);
        for (var word = 0u; word < 8u && first < arrayLength(&stream_marks); word++) {
            atomicStore(&stream_marks[first + word], words[word]);
        }
    }
}
