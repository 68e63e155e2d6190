// Feedback: sampling marks what it wanted in `stream_marks`, two words for each tile. `rank.wgsl` collects them.
//
// The first word counts probes. The second holds the greatest nearness; at region grain, where only the tiles of
// mip 0 are marked, the finest mip lies above that.

// Counting stops here, which spares a tile that fills the screen thousands of atomic writes to one address.
const stream_full_coverage = 255u;

fn stream_mark(tile: u32, coverage: u32, urgency: u32) {
    if atomicLoad(&stream_marks[2u * tile]) < stream_full_coverage {
        atomicAdd(&stream_marks[2u * tile], coverage);
    }
    if atomicLoad(&stream_marks[2u * tile + 1u]) < urgency {
        atomicMax(&stream_marks[2u * tile + 1u], urgency);
    }
}

fn stream_mark_tile(texture: StreamTexture, position: vec2f, mip: u32, request: StreamRequest) {
    if stream_marks_tiles && request.nearness != 0u {
        stream_mark(stream_tile(texture, stream_texel(texture, position, mip), mip).index, 1u, request.nearness);
    }
}

fn stream_mark_region(texture: StreamTexture, uv: vec2f, mip: u32, request: StreamRequest) {
    if stream_marks_regions && request.nearness != 0u {
        let region = stream_tile(texture, stream_texel(texture, stream_wrap(texture, uv), 0u), 0u);
        stream_mark(region.index, 1u, ((31u - mip) << 8u) | request.nearness);
    }
}
