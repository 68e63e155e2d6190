// Zeroes a short buffer.

#import common/items

var<storage, read_write> words_out: array<u32>;

@compute @workgroup_size(ITEM_GROUP)
fn clear(@builtin(global_invocation_id) thread: vec3u) {
    if thread.x < arrayLength(&words_out) {
        words_out[thread.x] = 0u;
    }
}
