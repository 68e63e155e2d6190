// Dispatches over lists that may be longer than one row of workgroups can be.

const ITEM_ROW = 32768u;
const ITEM_GROUP = 64u;

// The item of a thread in a one-dimensional workgroup of ITEM_GROUP threads.
fn item_index(thread: vec3u) -> u32 {
    return thread.y * ITEM_ROW * ITEM_GROUP + thread.x;
}
