// Picks one of many lights for any point in the world, by walking down a tree and choosing each child by how much
// it might give. Conty Estevez and Kulla 2018, "Importance Sampling of Many Lights with Adaptive Tree Splitting".

#import view

const TREE_WIDTH = 4u;

// A leaf is one light, or one emissive instance.
struct LightNode {
    center: vec3f,
    // Luminous intensity, summed.
    power: f32,
    half_size: vec3f,
    // The longest range of a light in it.
    range: f32,
}

// Levels follow each other from the root's children to the leaves, each padded with dark nodes to a whole number of
// families. A node's children are at TREE_WIDTH times its place in its level.
struct LightTree {
    first_node: u32,
    first_leaf: u32,
    leaf_count: u32,
    levels: u32,
}

struct LightTrees {
    punctual: LightTree,
    emissive: LightTree,
}

var<storage> light_nodes: array<LightNode>;
// The light or instance of each leaf.
var<storage> light_leaves: array<u32>;
var<uniform> light_trees: LightTrees;

fn importance(node: LightNode, position: vec3f, normal: vec3f) -> f32 {
    let offset = node.center - position;
    let gap = length(max(abs(offset) - node.half_size, vec3(0.0)));
    let distance_squared = max(max(dot(offset, offset), dot(node.half_size, node.half_size)), 1e-12);
    let height = dot(offset, normal) + dot(node.half_size, abs(normal));
    return node.power * square(saturate(1.0 - gap / node.range))
        * saturate(height * inverseSqrt(distance_squared)) / distance_squared;
}

struct Pick {
    index: u32,
    // Zero if nothing was found that can light the point.
    odds: f32,
}

fn pick_light(tree: LightTree, position: vec3f, normal: vec3f, u: f32) -> Pick {
    let stored = position + view.eye;
    var random = u;
    var odds = f32(tree.levels > 0u);
    var place = 0u;
    var level_start = tree.first_node;
    for (var above = tree.levels; above > 0u && odds > 0.0; above--) {
        let family = level_start + place * TREE_WIDTH;
        let weights = vec4(
            importance(light_nodes[family], stored, normal),
            importance(light_nodes[family + 1u], stored, normal),
            importance(light_nodes[family + 2u], stored, normal),
            importance(light_nodes[family + 3u], stored, normal),
        );
        let ends = vec4(
            weights.x,
            weights.x + weights.y,
            weights.x + weights.y + weights.z,
            weights.x + weights.y + weights.z + weights.w,
        );
        let mark = random * ends.w;
        let child = u32(mark >= ends.x) + u32(mark >= ends.y) + u32(mark >= ends.z);
        odds *= weights[child] / max(ends.w, TINY);
        random = clamp(1.0 - (ends[child] - mark) / max(weights[child], TINY), 0.0, 0.999999);
        place = place * TREE_WIDTH + child;
        let families = ((tree.leaf_count - 1u) >> (2u * above)) + 1u;
        level_start += families * TREE_WIDTH;
    }
    return Pick(light_leaves[tree.first_leaf + select(0u, place, odds > 0.0)], odds);
}
