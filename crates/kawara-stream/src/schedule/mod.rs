//! Decides which tiles to load, where they go, and which to evict. It knows nothing of GPUs or files.
//!
//! ```text
//! Absent -> Loading -> Resident <-> Evicted -> Leaving -> Absent
//! ```
//!
//! An evicted tile is hidden from shaders but keeps its texels until the frames that could read it are done and its
//! slot is needed, so it comes back for free until then. Pinned tiles are the store's own and never move.

mod bias;
mod pool;
#[cfg(test)]
mod tests;

pub use pool::{Class, Pool, Slot};

use crate::catalog::{Catalog, TileId};
use crate::list::{Links, List};
use bias::{BIASES, Bias};
use std::cmp::Reverse;

/// In this many reports every pixel has given feedback. A tile that none of them names may be cancelled or evicted.
pub const STALE_REPORTS: u32 = 16;

/// A tile that a frame sampled, or would have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Request {
    pub tile: TileId,
    /// Higher loads sooner.
    pub score: u8,
}

/// A tile to read into a slot. No frame in flight reads that slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Load {
    pub tile: TileId,
    pub slot: Slot,
    pub class: usize,
    /// The tile that the slot held.
    pub former: Option<TileId>,
}

/// The newest frame that was begun, and the newest that the GPU has finished.
#[derive(Clone, Copy, Debug, Default)]
pub struct Frames {
    pub begun: u64,
    pub finished: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum State {
    Pinned,
    Absent,
    Loading,
    Resident,
    Evicted {
        last_reader: u64,
    },
    /// Its slot is being given to another tile, or released.
    Leaving,
    Failed,
}

#[derive(Clone, Copy, Debug)]
struct TileState {
    state: State,
    slot: Slot,
    /// `None` if the parent is pinned.
    parent: Option<TileId>,
    /// The newest report that wanted it.
    wanted_in: u32,
    /// The newest report that counted it, and the greatest bias at which that report needs it.
    counted_in: u32,
    height: u8,
    class: u8,
    mip: u8,
    score: u8,
    is_waiting: bool,
}

impl TileState {
    /// One that no report has named.
    fn new(is_pinned: bool, parent: Option<TileId>, class: u8, mip: u8) -> Self {
        let (state, slot) = (if is_pinned { State::Pinned } else { State::Absent }, Slot::default());
        Self { state, slot, parent, wanted_in: 0, counted_in: 0, height: 0, class, mip, score: 0, is_waiting: false }
    }
}

#[derive(Clone, Debug, Default)]
struct ClassState {
    /// From least to most recently wanted.
    resident: List,
    /// In the order of eviction.
    evicted: List,
    /// How many tiles the latest report needs at each bias.
    demand: [u32; BIASES],
    /// How many it could need at most.
    tile_count: u32,
}

#[derive(Debug)]
pub struct Scheduler {
    pub pool: Pool,
    /// What shaders are to see from the next frame on: a tile's slot, or that it has none. The caller drains it.
    pub changes: Vec<(TileId, Option<Slot>)>,
    pub loading: u32,
    pub tiles_evicted: u64,
    tiles: Vec<TileState>,
    links: Links,
    classes: Vec<ClassState>,
    /// Wanted, and not in a slot.
    waiting: Vec<TileId>,
    bias: Bias,
    report: u32,
    /// Tiles last wanted before this report are stale.
    fresh_from: u32,
}

impl Scheduler {
    /// `textures` gives the class and the first pinned mip of each texture.
    pub fn new(catalog: &Catalog, textures: impl Iterator<Item = (usize, u32)>, pool: Pool) -> Self {
        let mut tiles = Vec::with_capacity(catalog.tile_count() as usize);
        for (texture, (layout, (class, first_pinned))) in catalog.layouts.iter().zip(textures).enumerate() {
            for mip in 0..layout.mip_count() {
                tiles.extend(layout.tiles_of(mip).map(|index| {
                    let parent = layout.parent(index).filter(|_| mip + 1 < first_pinned);
                    TileState::new(
                        mip >= first_pinned,
                        parent.map(|up| catalog.id(texture, up)),
                        class as u8,
                        mip as u8,
                    )
                }));
            }
        }
        Self::over(tiles, pool)
    }

    fn over(tiles: Vec<TileState>, pool: Pool) -> Self {
        let mut classes = vec![ClassState::default(); pool.classes.len()];
        for tile in tiles.iter().filter(|tile| tile.state == State::Absent) {
            classes[usize::from(tile.class)].tile_count += 1;
        }
        Self {
            changes: Vec::new(),
            loading: 0,
            tiles_evicted: 0,
            links: Links::new(tiles.len()),
            tiles,
            classes,
            pool,
            waiting: Vec::new(),
            bias: Bias::default(),
            // No tile has been wanted for a whole cycle.
            report: STALE_REPORTS,
            fresh_from: 0,
        }
    }

    /// Starts afresh, and gives every slab back. No load or frame may be in flight, and no change undrained.
    pub fn clear(&mut self) -> Vec<u32> {
        let releases = self.pool.iter().map(|(number, _)| number).collect();
        let tenants = self.pool.iter().flat_map(|(_, slab)| slab.tenants.iter().flatten());
        let changes = tenants.map(|&tile| (tile, None)).collect();
        let forget = |tile: TileState| TileState::new(tile.state == State::Pinned, tile.parent, tile.class, tile.mip);
        let tiles = std::mem::take(&mut self.tiles).into_iter().map(forget).collect();
        let pool = Pool::new(self.pool.classes.clone(), self.pool.slabs.len() as u32, self.pool.budget_bytes);
        *self = Self { changes, tiles_evicted: self.tiles_evicted, ..Self::over(tiles, pool) };
        releases
    }

    /// Takes one frame's feedback. It is complete if it came from every pixel, and then earlier ones don't count.
    ///
    /// Scores and the order of requests depend on how the GPU's threads ran, and would decide which tile gets which
    /// slot, and so the last bits of samples. A complete report is for a picture that waits for all, and ignores both.
    pub fn report(&mut self, requests: &[Request], is_complete: bool) {
        self.report += 1;
        let oldest = if is_complete { self.report } else { self.report + 1 - STALE_REPORTS };
        self.fresh_from = self.fresh_from.max(oldest);
        let is_streamed =
            |request: &&Request| self.tiles.get(request.tile as usize).is_some_and(|tile| tile.state != State::Pinned);
        let mut requests: Vec<Request> = requests.iter().filter(is_streamed).copied().collect();
        if is_complete {
            requests.iter_mut().for_each(|request| request.score = 0);
            requests.sort_unstable_by_key(|request| request.tile);
        }

        self.classes.iter_mut().for_each(|class| class.demand = [0; BIASES]);
        requests.iter().for_each(|request| self.count(request.tile));
        self.bias.update(is_complete, |bias, percent| {
            self.pool.fits(
                self.classes.iter().map(|class| class.tile_count.min(class.demand[bias as usize] * percent / 100)),
            )
        });
        let lift = |tile| (0..self.bias.mips).try_fold(tile, |tile, _| self.tiles[tile as usize].parent);
        let lifted: Vec<_> = requests.iter().filter_map(|request| Some((lift(request.tile)?, request.score))).collect();

        // A still view names each of its tiles again within the cycle of pixels. So if many are new, the view has
        // jumped, and the old one's tiles need not be kept to the end of that cycle.
        let is_new = |&&(tile, _): &&(TileId, u8)| self.tiles[tile as usize].wanted_in + STALE_REPORTS < self.report;
        if lifted.iter().filter(is_new).count() > lifted.len() / 2 {
            self.fresh_from = self.report;
        }
        lifted.into_iter().for_each(|(tile, score)| self.want(tile, score));
    }

    /// At a bias of n, the sharp picture's tile is replaced by its nth ancestor, which needs all those above it.
    fn count(&mut self, tile: TileId) {
        let mut next = Some(tile);
        for height in 0.. {
            let Some(tile) = next.map(|tile| &mut self.tiles[tile as usize]) else { break };
            let counted = if tile.counted_in == self.report { tile.height + 1 } else { 0 };
            if counted > height {
                break;
            }
            let demand = &mut self.classes[usize::from(tile.class)].demand;
            demand[counted.into()..=height.into()].iter_mut().for_each(|tiles| *tiles += 1);
            (tile.counted_in, tile.height, next) = (self.report, height, tile.parent);
        }
    }

    /// Wants a tile and its ancestors, which are at least as urgent.
    fn want(&mut self, tile: TileId, score: u8) {
        let mut next = Some(tile);
        while let Some(id) = next {
            let tile = &mut self.tiles[id as usize];
            if tile.wanted_in == self.report && tile.score >= score {
                break;
            }
            (tile.wanted_in, tile.score, next) = (self.report, score, tile.parent);
            let class = &mut self.classes[usize::from(tile.class)];
            match tile.state {
                State::Resident => {
                    class.resident.remove(&mut self.links, id);
                    class.resident.push_back(&mut self.links, id);
                }
                State::Evicted { .. } => {
                    class.evicted.remove(&mut self.links, id);
                    self.show(id);
                }
                State::Absent | State::Leaving => self.wait_for(id),
                State::Pinned | State::Loading | State::Failed => {}
            }
        }
    }

    fn wait_for(&mut self, id: TileId) {
        if !self.is_stale(id) && !std::mem::replace(&mut self.tiles[id as usize].is_waiting, true) {
            self.waiting.push(id);
        }
    }

    fn show(&mut self, id: TileId) {
        let tile = &mut self.tiles[id as usize];
        tile.state = State::Resident;
        self.classes[usize::from(tile.class)].resident.push_back(&mut self.links, id);
        self.changes.push((id, Some(tile.slot)));
    }

    fn evict(&mut self, id: TileId, frames: Frames) {
        let tile = &mut self.tiles[id as usize];
        tile.state = State::Evicted { last_reader: frames.begun };
        let class = &mut self.classes[usize::from(tile.class)];
        class.resident.remove(&mut self.links, id);
        class.evicted.push_back(&mut self.links, id);
        self.changes.push((id, None));
        self.tiles_evicted += 1;
    }

    fn is_stale(&self, id: TileId) -> bool {
        self.tiles[id as usize].wanted_in < self.fresh_from
    }

    /// Makes room, and starts at most `max_loads`, the most urgent first. It also gives the slabs that no frame
    /// in flight reads any more, which are to be released before those loads.
    pub fn plan(&mut self, frames: Frames, max_loads: u32) -> (Vec<u32>, Vec<Load>) {
        let mut waiting = std::mem::take(&mut self.waiting);
        waiting.retain(|&id| {
            let is_wanted = !self.is_stale(id);
            self.tiles[id as usize].is_waiting = is_wanted;
            is_wanted
        });
        waiting.sort_unstable_by_key(|&id| (Reverse((self.tiles[id as usize].score, self.tiles[id as usize].mip)), id));
        let mut shortfalls = vec![0; self.classes.len()];
        waiting.iter().for_each(|&id| shortfalls[usize::from(self.tiles[id as usize].class)] += 1);
        self.waiting = waiting;

        while self.pool.open_bytes() > self.pool.budget_bytes {
            let Some((slab, _)) = self.pool.open().next_back() else { break };
            self.retire(slab, frames);
        }
        for (class, tiles) in shortfalls.into_iter().enumerate() {
            self.make_room(class, tiles, frames);
        }
        let releases = self.release(frames);

        let mut loads = Vec::new();
        let mut is_full = vec![false; self.classes.len()];
        for id in std::mem::take(&mut self.waiting) {
            let tile = self.tiles[id as usize];
            let class = usize::from(tile.class);
            let parent_waits = tile.parent.is_some_and(|parent| self.tiles[parent as usize].is_waiting);
            if tile.state == State::Absent && !parent_waits && !is_full[class] && (loads.len() as u32) < max_loads {
                let load = self.start(id, class, frames);
                is_full[class] = load.is_none();
                loads.extend(load);
            }
            self.waiting.extend(self.tiles[id as usize].is_waiting.then_some(id));
        }
        (releases, loads)
    }

    fn start(&mut self, id: TileId, class: usize, frames: Frames) -> Option<Load> {
        let mut former = None;
        let slot = self.pool.take_vacant(class).or_else(|| {
            let evicted = &mut self.classes[class].evicted;
            let oldest = evicted.front()?;
            let tile = &mut self.tiles[oldest as usize];
            matches!(tile.state, State::Evicted { last_reader } if last_reader <= frames.finished).then(|| {
                evicted.remove(&mut self.links, oldest);
                (tile.state, former) = (State::Leaving, Some(oldest));
                tile.slot
            })
        })?;
        self.pool.assign(slot, Some(id));
        let tile = &mut self.tiles[id as usize];
        (tile.state, tile.slot, tile.is_waiting) = (State::Loading, slot, false);
        self.loading += 1;
        Some(Load { tile: id, slot, class, former })
    }

    /// Evicts stale tiles until `tiles` more could have slots. Failing that, it takes a slab from another class.
    fn make_room(&mut self, class: usize, tiles: u32, frames: Frames) {
        let lacking = tiles.saturating_sub(self.pool.vacancies(class) + self.classes[class].evicted.length);
        if lacking > 0 && self.pool.room_for_slab(class).is_some() {
            return;
        }
        let oldest = self.classes[class].resident.iter(&self.links).take(lacking as usize);
        let stale: Vec<_> = oldest.take_while(|&id| self.is_stale(id)).collect();
        stale.iter().for_each(|&id| self.evict(id, frames));
        if self.pool.is_retiring() || self.pool.heir.is_some_and(|heir| heir != class) {
            return;
        }
        let is_short = stale.len() < lacking as usize;
        let donor = (0..self.classes.len()).find(|&other| is_short && other != class && self.can_spare_slab(other));
        let newest = self.pool.open().rfind(|(_, slab)| Some(slab.class) == donor).map(|(number, _)| number);
        self.pool.heir = newest.map(|_| class);
        newest.into_iter().for_each(|slab| self.retire(slab, frames));
    }

    fn can_spare_slab(&self, class: usize) -> bool {
        let ClassState { resident, evicted, .. } = &self.classes[class];
        let waiting = self.waiting.iter().filter(|&&id| usize::from(self.tiles[id as usize].class) == class).count();
        let needed = self.pool.classes[class].slots_per_slab as usize + waiting;
        let stale = resident.iter(&self.links).take_while(|&id| self.is_stale(id)).take(needed).count();
        (self.pool.vacancies(class) + evicted.length) as usize + stale >= needed
    }

    /// Hides all tiles of a slab. Those that are still wanted will load again elsewhere.
    fn retire(&mut self, number: u32, frames: Frames) {
        let Some(slab) = &mut self.pool.slabs[number as usize] else { return };
        slab.retired_after = Some(frames.begun);
        let class = slab.class;
        for id in slab.tenants.clone().into_iter().flatten() {
            if self.tiles[id as usize].state == State::Resident {
                self.evict(id, frames);
            }
            if let State::Evicted { .. } = self.tiles[id as usize].state {
                self.classes[class].evicted.remove(&mut self.links, id);
                self.tiles[id as usize].state = State::Leaving;
                self.wait_for(id);
            }
        }
    }

    fn release(&mut self, frames: Frames) -> Vec<u32> {
        let mut releases = Vec::new();
        for (number, slab) in (0..).zip(&mut self.pool.slabs) {
            let is_idle = |slab: &mut pool::Slab| {
                slab.retired_after.is_some_and(|frame| frame.max(slab.written_before) <= frames.finished)
                    && slab.tenants.iter().flatten().all(|&id| self.tiles[id as usize].state != State::Loading)
            };
            let Some(slab) = slab.take_if(is_idle) else { continue };
            slab.tenants.into_iter().flatten().for_each(|id| self.tiles[id as usize].state = State::Absent);
            releases.push(number);
        }
        releases
    }

    /// Takes the outcome of a load. A tile that failed is not tried again.
    pub fn finish(&mut self, load: Load, succeeded: bool) {
        self.loading -= 1;
        if let Some(former) = load.former {
            self.tiles[former as usize].state = State::Absent;
        }
        if !succeeded {
            self.tiles[load.tile as usize].state = State::Failed;
            self.pool.assign(load.slot, None);
        } else if self.pool.is_open(load.slot) {
            self.show(load.tile);
        } else {
            self.tiles[load.tile as usize].state = State::Leaving;
            self.wait_for(load.tile);
        }
    }

    /// Puts the tiles of the latest report in an order for eviction that doesn't depend on when each arrived.
    pub fn forget_arrival_order(&mut self) {
        for ClassState { resident, .. } in &mut self.classes {
            let is_latest = |&id: &TileId| self.tiles[id as usize].wanted_in == self.report;
            let mut latest: Vec<_> = resident.iter(&self.links).filter(is_latest).collect();
            latest.sort_unstable();
            for id in latest {
                resident.remove(&mut self.links, id);
                resident.push_back(&mut self.links, id);
            }
        }
    }

    /// Takes back a load whose slab got no memory. The tile waits for another slot.
    pub fn cancel(&mut self, load: Load) {
        self.finish(load, false);
        self.tiles[load.tile as usize].state = State::Absent;
        self.wait_for(load.tile);
    }

    pub fn mip_bias(&self) -> u32 {
        self.bias.mips
    }

    /// Tiles that are wanted and have not arrived.
    pub fn pending(&self) -> u32 {
        self.loading + self.waiting.len() as u32
    }

    /// Whether there is work that needs no further feedback to go on. Tiles that can't fit are not such work.
    pub fn is_busy(&self) -> bool {
        let will_have_slot = |&id: &TileId| self.classes[usize::from(self.tiles[id as usize].class)].evicted.length > 0;
        self.loading > 0 || self.pool.is_retiring() || self.waiting.iter().any(will_have_slot)
    }

    /// The tiles that are in a slot and still wanted.
    pub fn in_use(&self) -> impl Iterator<Item = TileId> {
        self.classes.iter().flat_map(|class| class.resident.iter(&self.links)).filter(|&id| !self.is_stale(id))
    }

    pub fn resident_bytes(&self) -> u64 {
        self.bytes(|class| class.resident.length)
    }

    /// What the latest report asked for, with no bias.
    pub fn needed_bytes(&self) -> u64 {
        self.bytes(|class| class.demand[0])
    }

    fn bytes(&self, tiles: impl Fn(&ClassState) -> u32) -> u64 {
        self.classes
            .iter()
            .zip(&self.pool.classes)
            .map(|(state, class)| u64::from(tiles(state)) * class.slot_bytes)
            .sum()
    }
}
