//! Orders things so that neighbours in the list are neighbours in space.

use std::sync::{Arc, OnceLock};

use glam::Vec3;

/// Below this many items, another thread costs more than it saves.
const PARALLEL_ITEMS: usize = 1 << 14;

/// Sorts `items` into the leaves of a k-d tree over their keys. Every aligned run of `leaf` times a power of two
/// items is one node, so the tree needs no pointers, and every leaf but the last is full.
pub fn order<const AXES: usize>(items: &mut [([f32; AXES], u32)], leaf: usize, is_parallel: bool) {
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
    if is_parallel && second.len() > PARALLEL_ITEMS {
        rayon::join(|| order(first, leaf, true), || order(second, leaf, true));
    } else {
        // Just above a power of two, `first` is nearly everything.
        order(first, leaf, is_parallel);
        order(second, leaf, is_parallel);
    }
}

/// Items in each leaf of an [`Order`].
const LEAF: usize = 4;
/// So many leaves tell how far all have drifted apart.
const SAMPLED_LEAVES: usize = 128;
/// Leaves that have grown by the first factor are sorted again on the side, and by the second at once.
const GROWTH_BEFORE_SORTING: [f32; 2] = [1.5, 4.0];
/// A few strays may escape the sample, so a sort also starts after so many changes.
const CHANGES_BEFORE_SORTING: u32 = 256;
/// A sort on the side takes effect this many changes later, however quick it is, so that pictures can be repeated.
const SORTING_CHANGES: u32 = 4;

/// The [`order`] of moving items, kept up at a cost that doesn't grow with their number. Any order is correct for a
/// tree whose bounds follow its items; a stale one only makes those larger.
#[derive(Default)]
pub struct Order {
    items: Vec<u32>,
    /// Items beyond these were added at the end.
    sorted_count: usize,
    size_when_sorted: f32,
    /// Since the last sort began.
    changes: u32,
    pending: Option<Arc<Sort>>,
}

/// Whichever thread asks first does the work, and another waits for it.
struct Sort {
    keys: Vec<([f32; 3], u32)>,
    result: OnceLock<(Vec<u32>, f32)>,
}

impl Sort {
    /// The order, and the size of its leaves. A sort on the side must not use rayon, whose thread may be the one that waits.
    fn result(&self, is_parallel: bool) -> &(Vec<u32>, f32) {
        self.result.get_or_init(|| {
            let mut keys = self.keys.clone();
            order(&mut keys, LEAF, is_parallel);
            let items: Vec<_> = keys.into_iter().map(|(_, item)| item).collect();
            let size = sampled_size(&items, |item| self.keys[item].0.into());
            (items, size)
        })
    }
}

impl Order {
    pub fn items(&self) -> &[u32] {
        &self.items
    }

    /// Takes in a list of `count` items that has changed, and tells whether the order has.
    pub fn follow(&mut self, count: usize, position: impl Fn(usize) -> Vec3) -> bool {
        let start = || {
            let keys = (0..count).map(|item| (position(item).to_array(), item as u32)).collect();
            Arc::new(Sort { keys, result: OnceLock::new() })
        };
        let old_count = self.items.len();
        self.changes += 1;
        let is_far_off = count < old_count || count - self.sorted_count > self.sorted_count / 8;
        let size = if is_far_off { f32::MAX } else { sampled_size(&self.items[..self.sorted_count], &position) };
        let [has_drifted, is_scattered] = GROWTH_BEFORE_SORTING.map(|growth| size > growth * self.size_when_sorted);
        let finished = if is_far_off || is_scattered {
            (self.pending, self.changes) = (None, 0);
            Some(start())
        } else if self.pending.is_none() && count > LEAF && (has_drifted || self.changes >= CHANGES_BEFORE_SORTING) {
            let sort = start();
            (self.pending, self.changes) = (Some(sort.clone()), 0);
            // If the thread can't start, the sort is done when it is due.
            _ = std::thread::Builder::new().name("kawara sort".into()).spawn(move || _ = sort.result(false));
            None
        } else {
            self.pending.take_if(|_| self.changes >= SORTING_CHANGES)
        };
        if let Some(sort) = &finished {
            (self.items, self.size_when_sorted) = sort.result(true).clone();
            self.sorted_count = self.items.len();
        }
        self.items.extend(self.items.len() as u32..count as u32);
        finished.is_some() || count != old_count
    }
}

/// The summed sides of the boxes round some evenly spaced leaves.
fn sampled_size(items: &[u32], position: impl Fn(usize) -> Vec3) -> f32 {
    let size = |leaf: &[u32]| {
        let corners = leaf.iter().map(|&item| position(item as usize));
        let (low, high) = corners.fold((Vec3::MAX, Vec3::MIN), |(low, high), at| (low.min(at), high.max(at)));
        (high - low).element_sum()
    };
    items.chunks(LEAF).step_by(items.len().div_ceil(LEAF * SAMPLED_LEAVES).max(1)).map(size).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each item drifts its own way through a square of 100.
    fn drifting(frame: usize, speed: f32) -> impl Fn(usize) -> Vec3 {
        move |item| {
            let noise = |salt: f64| ((item as f64 * salt).sin() * 43_758.5).rem_euclid(1.0) as f32;
            let step = speed * frame as f32 * glam::Vec2::from_angle(6.3 * noise(3.7));
            (100.0 * glam::vec2(noise(12.9), noise(78.2)) + step).extend(0.0)
        }
    }

    #[test]
    fn leaves_stay_small_as_items_drift_jump_come_and_go() {
        let size = |order: &Order, position: &dyn Fn(usize) -> Vec3| -> f32 {
            order.items().chunks(LEAF).map(|leaf| sampled_size(leaf, position)).sum()
        };
        let (mut order, mut sorts) = (Order::default(), 0);
        for frame in 0..60 {
            let (count, speed) = (if frame < 50 { 4000 } else { 3000 + frame }, if frame < 40 { 0.1 } else { 5.0 });
            let (position, mut fresh) = (drifting(frame, speed), Order::default());
            sorts += usize::from(order.follow(count, &position) && frame < 40);
            fresh.follow(count, &position);
            assert!(frame > 50 || size(&order, &position) < 2.0 * size(&fresh, &position), "frame {frame}");
            let mut items = order.items().to_vec();
            items.sort_unstable();
            assert!(items.into_iter().eq(0..count as u32));
        }
        assert!((2..8).contains(&sorts), "{sorts} sorts");
    }
}
