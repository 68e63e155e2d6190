//! The scheduler against a model of what the GPU holds and reads.

use super::*;
use crate::layout::{Encoding, Format, Layout};
use proptest::prelude::*;
use std::collections::{BTreeSet, HashMap};

const SLOTS_PER_SLAB: u32 = 4;
const FIRST_PINNED: u32 = 5;

/// Three textures of 86 streamed tiles, in two classes.
struct Model {
    catalog: Catalog,
    scheduler: Scheduler,
    frames: Frames,
    loading: Vec<Load>,
    loads_started: usize,
    /// Whose texels each slot has.
    contents: HashMap<Slot, TileId>,
    shown: HashMap<TileId, Slot>,
    last_read: HashMap<Slot, u64>,
    failed: BTreeSet<TileId>,
}

impl Model {
    fn new(slabs: u32) -> Self {
        let layout = Layout::new([2048, 2048], Format { encoding: Encoding::Bc7, srgb: true });
        let catalog = Catalog::new(vec![layout; 3]);
        let classes = vec![Class { slots_per_slab: SLOTS_PER_SLAB, slot_bytes: 1 }; 2];
        let pool = Pool::new(classes, 80, (slabs * SLOTS_PER_SLAB).into());
        let scheduler = Scheduler::new(&catalog, [0, 0, 1].into_iter().map(|class| (class, FIRST_PINNED)), pool);
        let (contents, shown, last_read, failed) = Default::default();
        let frames = Frames::default();
        Self { catalog, scheduler, frames, loading: Vec::new(), loads_started: 0, contents, shown, last_read, failed }
    }

    fn parent(&self, tile: TileId) -> Option<TileId> {
        let (texture, index) = self.catalog.locate(tile);
        let parent = self.catalog.id(texture, self.catalog.layouts[texture].parent(index)?);
        Some(parent).filter(|&parent| self.catalog.tile(parent).1.mip < FIRST_PINNED)
    }

    /// By brute force: the tiles that show `requests` at a bias.
    fn needed(&self, requests: &[Request], bias: u32) -> BTreeSet<TileId> {
        let streamed = requests.iter().filter(|request| self.catalog.tile(request.tile).1.mip < FIRST_PINNED);
        let line = |request: &Request| std::iter::successors(Some(request.tile), |&tile| self.parent(tile));
        streamed.flat_map(|request| line(request).skip(bias as usize)).collect()
    }

    fn is_idle(&self, slot: Slot) -> bool {
        self.last_read.get(&slot).is_none_or(|&frame| frame <= self.frames.finished)
            && !self.shown.values().any(|&shown| shown == slot)
            && !self.loading.iter().any(|load| load.slot == slot)
    }

    fn apply_changes(&mut self) {
        for (tile, slot) in self.scheduler.changes.drain(..) {
            match slot {
                Some(slot) => assert_eq!(self.shown.insert(tile, slot), None),
                None => assert!(self.shown.remove(&tile).is_some()),
            }
        }
    }

    fn frame(&mut self, max_loads: u32) {
        let (releases, loads) = self.scheduler.plan(self.frames, max_loads);
        self.apply_changes();
        assert!(loads.len() <= max_loads as usize);
        for slab in releases {
            assert!((0..SLOTS_PER_SLAB).all(|index| self.is_idle(Slot { slab, index })), "a slab in use was released");
            self.contents.retain(|slot, _| slot.slab != slab);
        }
        for load in loads {
            assert!(self.is_idle(load.slot), "a slot in use was overwritten");
            assert_eq!(self.contents.remove(&load.slot), load.former);
            let is_touched = |tile| self.loading.iter().any(|other| other.tile == tile || other.former == Some(tile));
            assert!(!is_touched(load.tile) && !self.contents.values().any(|&tile| tile == load.tile));
            let has_come = |tile| self.shown.contains_key(&tile) || is_touched(tile) || self.failed.contains(&tile);
            assert!(self.parent(load.tile).is_none_or(has_come), "a child went before its parent");
            self.loading.push(load);
            self.loads_started += 1;
        }
        assert!(self.scheduler.pool.open_bytes() <= self.scheduler.pool.budget_bytes);
        self.frames.begun += 1;
        for (tile, slot) in &self.shown {
            assert_eq!(self.contents.get(slot), Some(tile), "a tile was shown with another's texels");
            self.last_read.insert(*slot, self.frames.begun);
        }
    }

    fn finish(&mut self, index: usize, succeeded: bool) {
        let load = self.loading.remove(index);
        self.contents.extend(succeeded.then_some((load.slot, load.tile)));
        self.failed.extend((!succeeded).then_some(load.tile));
        self.scheduler.finish(load, succeeded);
    }

    /// Frames with two in flight, whose loads all end within one.
    fn run(&mut self, frames: u32, requests: &[Request], is_complete: bool) {
        for _ in 0..frames {
            self.frames.finished = self.frames.finished.max(self.frames.begun.saturating_sub(1));
            self.scheduler.report(requests, is_complete);
            (0..self.loading.len()).for_each(|_| self.finish(0, true));
            self.frame(16);
        }
    }
}

#[derive(Clone, Debug)]
enum Event {
    Report(Vec<Request>, bool),
    Frame(u32),
    GpuCatchesUp,
    Finish(usize, bool),
    Cancel(usize),
    Budget(u32),
}

fn requests() -> impl Strategy<Value = Vec<Request>> {
    prop::collection::vec((0..3 * 93u32, any::<u8>()).prop_map(|(tile, score)| Request { tile, score }), 0..40)
}

fn events(success: f64) -> impl Strategy<Value = Vec<Event>> {
    let event = prop_oneof![
        4 => (requests(), any::<bool>()).prop_map(|(requests, complete)| Event::Report(requests, complete)),
        6 => (0..20u32).prop_map(Event::Frame),
        3 => Just(Event::GpuCatchesUp),
        20 => (any::<usize>(), prop::bool::weighted(success)).prop_map(|(index, good)| Event::Finish(index, good)),
        1 => any::<usize>().prop_map(Event::Cancel),
        1 => (0..20u32).prop_map(Event::Budget),
    ];
    prop::collection::vec(event, 0..300)
}

fn replay(events: Vec<Event>) -> Model {
    let mut model = Model::new(10);
    for event in events {
        match event {
            Event::Report(requests, is_complete) => model.scheduler.report(&requests, is_complete),
            Event::Frame(max_loads) => model.frame(max_loads),
            Event::GpuCatchesUp => model.frames.finished = model.frames.begun,
            Event::Finish(index, good) if !model.loading.is_empty() => model.finish(index % model.loading.len(), good),
            Event::Cancel(index) if !model.loading.is_empty() => {
                model.scheduler.cancel(model.loading.remove(index % model.loading.len()));
            }
            Event::Finish(..) | Event::Cancel(_) => {}
            Event::Budget(slabs) => model.scheduler.pool.budget_bytes = (slabs * SLOTS_PER_SLAB).into(),
        }
    }
    model
}

proptest! {
    #![proptest_config(crate::seeded(500))]

    #[test]
    fn no_order_of_events_shows_a_wrong_tile_or_breaks_the_budget(events in events(0.95)) {
        replay(events).frame(8);
    }

    #[test]
    fn after_any_history_a_still_view_settles(events in events(1.0), view in requests(), is_complete: bool) {
        let mut model = replay(events);
        model.run(120, &view, is_complete);
        let (started, bias) = (model.loads_started, model.scheduler.mip_bias());
        model.run(40, &view, is_complete);
        prop_assert_eq!((model.loads_started, model.scheduler.mip_bias()), (started, bias));
        prop_assert!(!model.scheduler.is_busy());
        prop_assert!(model.scheduler.pool.bytes() <= model.scheduler.pool.budget_bytes);
        prop_assert!(model.needed(&view, bias).iter().all(|tile| model.shown.contains_key(tile)));
    }

    #[test]
    fn after_complete_feedback_no_slot_depends_on_scores_or_timing(
        views in prop::collection::vec(requests(), 1..8),
        slabs in 4..30u32,
    ) {
        let [first, second] = [false, true].map(|is_backwards| {
            let mut model = Model::new(slabs);
            for mut view in views.iter().flat_map(|view| [view.clone(), view.clone()]) {
                if is_backwards {
                    view.reverse();
                    view.iter_mut().for_each(|request| request.score = !request.score);
                }
                model.frames.finished = model.frames.begun;
                model.scheduler.report(&view, true);
                model.frame(200);
                while let Some(last) = model.loading.len().checked_sub(1) {
                    model.finish(if is_backwards { last } else { 0 }, true);
                }
                model.scheduler.forget_arrival_order();
            }
            model.contents
        });
        prop_assert_eq!(first, second);
    }

    #[test]
    fn complete_feedback_gives_the_least_bias_that_fits(view in requests(), slabs in 0..20u32) {
        let mut model = Model::new(slabs);
        model.scheduler.report(&view, true);
        let fits = |bias| {
            let (first, second): (Vec<TileId>, _) = model.needed(&view, bias).iter().partition(|&&tile| tile < 2 * 93);
            [first, second].iter().map(|tiles| (tiles.len() as u32).div_ceil(SLOTS_PER_SLAB)).sum::<u32>() <= slabs
        };
        prop_assert_eq!(Some(model.scheduler.mip_bias()), (0..).find(|&bias| fits(bias)));
    }
}

#[test]
fn urgent_tiles_load_first_and_forgotten_ones_never() {
    let mut model = Model::new(10);
    model.scheduler.report(&[Request { tile: 0, score: 10 }, Request { tile: 93, score: 200 }], false);
    model.frame(5);
    assert_eq!(model.loading.iter().map(|load| load.tile - 93).collect::<Vec<_>>(), [85, 84, 80, 64, 0]);
    (0..STALE_REPORTS).for_each(|_| model.scheduler.report(&[], false));
    model.frame(5);
    assert_eq!(model.loads_started, 5);
}

#[test]
fn the_tile_that_was_wanted_longest_ago_goes_first() {
    let mut model = Model::new(2);
    // Tiles of mip 2, which share two ancestors; then one more line, for which one slot is lacking.
    for tile in [80, 81, 82, 83, 80, 93 + 80] {
        model.run(6, &[Request { tile, score: 0 }], true);
    }
    assert_eq!([80, 81, 82, 83, 93 + 80].map(|tile| model.shown.contains_key(&tile)), [true, false, true, true, true]);
}

#[test]
fn a_cut_frees_the_old_view_at_once_but_a_view_that_comes_in_turns_keeps_its_tiles() {
    let view = |first: TileId| [0, 1, 2, 3].map(|tile| Request { tile: first + tile, score: 0 });
    let mut model = Model::new(3);
    model.run(20, &view(0), false);
    model.run(5, &view(93), false);
    assert!(model.needed(&view(93), 0).iter().all(|tile| model.shown.contains_key(tile)));

    (0..40).for_each(|turn| model.run(1, &view(turn % 2 * 93), false));
    let started = model.loads_started;
    (0..40).for_each(|turn| model.run(1, &view(turn % 2 * 93), false));
    assert_eq!(model.loads_started, started);
}
