// Dispatches over lists that may be longer than one row of workgroups can be.

const ITEM_ROW = 32768u;
const ITEM_GROUP = 64u;

// The item of a thread in a one-dimensional workgroup of ITEM_GROUP threads.
fn item_index(thread: vec3u) -> u32 {
    return thread.y * ITEM_ROW * ITEM_GROUP + thread.x;
}

// Reorders `count` items so that each run of them is spread over the whole list. A software adapter gives each core one
// run of workgroups, and dear ones tend to be neighbours: near triangles, or the rows of lights at a horizon.
fn interleaved(item: u32, count: u32) -> u32 {
    const STRIDE = 8u;
    let whole = count / STRIDE;
    return select(item, item % max(whole, 1u) * STRIDE + item / max(whole, 1u), item < whole * STRIDE);
}
