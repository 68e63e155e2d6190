// Writes scattered items into a list. Each patch is an item's index and then its words.

#import common/items

var<uniform> item_words: u32;
var<storage> patches: array<u32>;
var<storage, read_write> list_out: array<u32>;

@compute @workgroup_size(ITEM_GROUP)
fn scatter(@builtin(global_invocation_id) thread: vec3u) {
    let at = item_index(thread);
    let word = at % (item_words + 1u);
    if at < arrayLength(&patches) && word > 0u {
        list_out[patches[at - word] * item_words + word - 1u] = patches[at];
    }
}
