// Has a light tree's boxes follow its leaves. Each workgroup takes 64 nodes of one level, and the 21 above them.

#import common/items
#import rays/light_tree
#import world/lights

const REFIT_LEVELS = 4u;

struct RefitStep {
    // Of its lowest level; the leaves are at 0.
    height: u32,
    is_emissive: u32,
}

var<uniform> refitted_tree: LightTree;
var<uniform> refit_step: RefitStep;
var<storage> emitter_nodes: array<LightNode>;
var<storage, read_write> light_nodes_out: array<LightNode>;

fn nodes_at(height: u32) -> u32 {
    return ((refitted_tree.leaf_count - 1u) >> (2u * height)) + 1u;
}

fn first_node_at(height: u32) -> u32 {
    var first = refitted_tree.first_node;
    for (var above = height + 1u; above < refitted_tree.levels; above++) {
        first += nodes_at(above + 1u) * TREE_WIDTH;
    }
    return first;
}

fn leaf_node(place: u32) -> LightNode {
    if refit_step.is_emissive != 0u {
        return emitter_nodes[place];
    }
    let light = lights[light_leaves[refitted_tree.first_leaf + place]];
    return LightNode(light.position, luminance(light.intensity), vec3(0.0), light_range(light));
}

fn parent_node(height: u32, place: u32) -> LightNode {
    let children = first_node_at(height - 1u);
    var node = light_nodes_out[children + place * TREE_WIDTH];
    var low = node.center - node.half_size;
    var high = node.center + node.half_size;
    for (var at = place * TREE_WIDTH + 1u; at < min((place + 1u) * TREE_WIDTH, nodes_at(height - 1u)); at++) {
        let child = light_nodes_out[children + at];
        low = min(low, child.center - child.half_size);
        high = max(high, child.center + child.half_size);
        node.power += child.power;
        node.range = max(node.range, child.range);
    }
    return LightNode(0.5 * low + 0.5 * high, node.power, 0.5 * high - 0.5 * low, node.range);
}

@compute @workgroup_size(ITEM_GROUP)
fn refit(@builtin(global_invocation_id) thread: vec3u, @builtin(local_invocation_index) local: u32) {
    for (var step = 0u; step < REFIT_LEVELS; step++) {
        let height = refit_step.height + step;
        let width = ITEM_GROUP >> (2u * step);
        let place = item_index(thread) / ITEM_GROUP * width + local;
        if local < width && height < refitted_tree.levels && place < nodes_at(height + 1u) * TREE_WIDTH {
            var node = LightNode(vec3(0.0), 0.0, vec3(0.0), 1.0);
            if place < nodes_at(height) && height == 0u {
                node = leaf_node(place);
            } else if place < nodes_at(height) {
                node = parent_node(height, place);
            }
            light_nodes_out[first_node_at(height) + place] = node;
        }
        storageBarrier();
    }
}
