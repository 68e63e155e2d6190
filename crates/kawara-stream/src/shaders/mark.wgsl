// Feedback: sampling marks what it wanted in `stream_marks`, two words for each tile. `rank.wgsl` collects them.
//
// The first word counts pixels. The second holds the greatest nearness; at region grain, where only the tiles of
// mip 0 are marked, the finest mip lies above that.

fn stream_mark(tile: u32, urgency: u32) {
    // Nearly always both are high enough already, and reads of one address don't queue up as writes do.
    let words = vec2u(atomicLoad(&stream_marks[2u * tile]), atomicLoad(&stream_marks[2u * tile + 1u]));
    if words.x < stream_full_coverage {
        atomicAdd(&stream_marks[2u * tile], 1u);
    }
    if words.y < urgency {
        atomicMax(&stream_marks[2u * tile + 1u], urgency);
    }
}

// Marks what probes within `reach` of `centre` need of the mips from `mips.x` to `mips.y`.
// These are not biased: from the true demand, the scheduler knows which bias fits without trying it.
fn stream_feed_back(texture: StreamTexture, centre: vec2f, reach: vec2f, mips: vec2u, request: StreamRequest) {
    if !stream_gives_feedback || request.nearness == 0u || mips.x >= texture.first_pinned_mip {
        return;
    }
    if stream_marks_regions {
        let region = stream_tile(texture, stream_texel(texture, stream_wrap(texture, centre), 0u), 0u);
        stream_mark(region.index, ((31u - mips.x) << 8u) | request.nearness);
        return;
    }
    for (var mip = mips.x; mip <= min(mips.y, texture.first_pinned_mip - 1u); mip++) {
        // The probes' bounding box is much smaller than a tile, so its corners find all tiles that it touches.
        // The first two are opposite: nearly always they agree, and the others are not needed.
        let half = reach + select(stream_bilinear_reach, 0.0, stream_has_borders) / vec2f(stream_mip_size(texture, mip));
        var first = 0u;
        for (var corner = 0u; corner < 4u; corner++) {
            let uv = centre + select(-half, half, vec2((corner & 1u) == 1u, corner == 1u || corner == 2u));
            let tile = stream_tile(texture, stream_texel(texture, stream_wrap(texture, uv), mip), mip).index;
            if corner == 1u && tile == first {
                break;
            }
            first = tile;
            stream_mark(tile, request.nearness);
        }
    }
}
