// Feedback: sampling marks what it wanted in `stream_marks`, two words for each tile. `rank.wgsl` collects them.
//
// The first word counts probes. The second holds the greatest nearness; at region grain, where only the tiles of
// mip 0 are marked, the finest mip lies above that.

fn stream_mark(tile: u32, urgency: u32) {
    if atomicLoad(&stream_marks[2u * tile]) < stream_full_coverage {
        atomicAdd(&stream_marks[2u * tile], 1u);
    }
    if atomicLoad(&stream_marks[2u * tile + 1u]) < urgency {
        atomicMax(&stream_marks[2u * tile + 1u], urgency);
    }
}

fn stream_mark_tile(texture: StreamTexture, position: vec2f, mip: u32, request: StreamRequest) {
    if stream_marks_tiles && request.nearness != 0u && mip < texture.first_pinned_mip {
        let texel = stream_texel(texture, position, mip);
        if stream_has_borders {
            stream_mark(stream_tile(texture, texel, mip).index, request.nearness);
        } else {
            let straddles = stream_corner_tile(texture, texel, mip, 0u) != stream_corner_tile(texture, texel, mip, 3u);
            for (var corner = 0u; corner < select(1u, 4u, straddles); corner++) {
                stream_mark(stream_corner_tile(texture, texel, mip, corner), request.nearness);
            }
        }
    }
}

fn stream_mark_region(texture: StreamTexture, uv: vec2f, mip: u32, request: StreamRequest) {
    if stream_marks_regions && request.nearness != 0u && mip < texture.first_pinned_mip {
        let region = stream_tile(texture, stream_texel(texture, stream_wrap(texture, uv), 0u), 0u);
        stream_mark(region.index, ((31u - mip) << 8u) | request.nearness);
    }
}
