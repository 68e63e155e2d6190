// Feedback: sampling marks what it wanted in `stream_marks`, two words for each tile. `rank.wgsl` collects them.
//
// The first word counts pixels. The second holds the greatest nearness; at region grain, where only the tiles of
// mip 0 are marked, the finest mip lies above that.

fn stream_mark(tile: u32, urgency: u32) {
    // Much of the screen reads the same few words, which is what feedback costs. So there is one read, and no write
    // once a tile's coverage is full, or a region's mark as high.
    let word = atomicLoad(&stream_marks[2u * tile + u32(stream_marks_regions)]);
    if select(word < stream_full_coverage, word < urgency, stream_marks_regions) {
        atomicAdd(&stream_marks[2u * tile], 1u);
        atomicMax(&stream_marks[2u * tile + 1u], urgency);
    }
}

// Marks what probes within `reach` of `centre` need of `mip`; the scheduler adds the parents. `mip` is not biased:
// from the true demand, the scheduler knows which bias fits without trying it.
fn stream_feed_back(
    texture: StreamTexture, centre: vec2f, reach: vec2f, mip: u32, blends: bool, request: StreamRequest,
) {
    if !stream_gives_feedback || request.nearness == 0u || mip >= texture.first_pinned_mip {
        return;
    }
    if stream_marks_regions {
        let region = stream_tile(texture, stream_texel(texture, stream_wrap(texture, centre), 0u), 0u);
        stream_mark(region.index, stream_region_mark(mip, request.nearness));
        return;
    }
    // The parents must hold the coarser mip's probes, whose texels are twice as wide. Along an odd side, the edges
    // of its tiles also lie up to a texel off.
    let size = stream_mip_size(texture, mip);
    let filter_reach = select(stream_bilinear_reach, 0.0, stream_has_borders);
    let margin = select(vec2f(filter_reach), 2.0 * filter_reach + vec2f(size & vec2u(1u)), blends);
    let half = abs(reach) + margin / vec2f(size);
    // The probes' bounding box is much smaller than a tile, so its corners find the tiles that it touches.
    // The first two are opposite: nearly always they agree, and the others are not needed.
    var previous = 0u;
    for (var corner = 0u; corner < 4u; corner++) {
        let uv = centre + select(-half, half, vec2((corner & 1u) == 1u, corner == 1u || corner == 2u));
        let tile = stream_tile(texture, stream_texel(texture, stream_wrap(texture, uv), mip), mip).index;
        if corner == 1u && tile == previous {
            break;
        }
        previous = tile;
        stream_mark(tile, request.nearness);
    }
}
