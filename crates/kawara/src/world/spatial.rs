//! Orders things so that neighbours in the list are neighbours in space.

/// Below this many items, another thread costs more than it saves.
const PARALLEL_ITEMS: usize = 1 << 14;

/// Sorts `items` into the leaves of a k-d tree over their keys. Every aligned run of `leaf` times a power of two
/// items is one node, so the tree needs no pointers, and every leaf but the last is full.
pub fn order<const AXES: usize>(items: &mut [([f32; AXES], u32)], leaf: usize) {
    if items.len() <= leaf {
        return;
    }
    let (mut low, mut high) = ([f32::MAX; AXES], [f32::MIN; AXES]);
    for (key, _) in &*items {
        low = std::array::from_fn(|axis| low[axis].min(key[axis]));
        high = std::array::from_fn(|axis| high[axis].max(key[axis]));
    }
    let widest = (0..AXES).max_by(|&a, &b| (high[a] - low[a]).total_cmp(&(high[b] - low[b]))).unwrap_or(0);
    let split = items.len().div_ceil(leaf).next_power_of_two() / 2 * leaf;
    items.select_nth_unstable_by(split, |a, b| a.0[widest].total_cmp(&b.0[widest]));
    let (first, second) = items.split_at_mut(split);
    if second.len() > PARALLEL_ITEMS {
        rayon::join(|| order(first, leaf), || order(second, leaf));
    } else {
        order(first, leaf);
        order(second, leaf);
    }
}
