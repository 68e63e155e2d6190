//! The loop that joins the parts: feedback, scheduler, loader, store and page table.

use crate::bindings::{Bindings, Program, buffer};
use crate::feedback::{Collector, Phase};
use crate::hardware::Replay;
use crate::library::{Library, Purpose};
use crate::loader::{self, Arrival, Loader};
use crate::schedule::{Frames, Request, Scheduler};
use crate::store::{self, TileStore};
use crate::system_cache::SystemCache;
use crate::tables::Tables;
use crate::{Error, Feedback, FrameHints, Options, Progress, Statistics, TextureDescription, budget};
use kawara_gpu::{Gpu, GpuError, TileUploader};
use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

/// A 4K frame makes a few thousand requests. Any beyond these wait for the next frame.
const QUEUE_CAPACITY: u32 = 1 << 15;

/// How many tiles [`Streamer::flush`] keeps on their way, which bounds its staging memory.
const FLUSH_TILES: u32 = 768;

/// Virtual textures on one device.
///
/// Each frame is one submission: [`begin_frame`](Self::begin_frame), the passes that sample with
/// [`bind_group`](Self::bind_group), then [`end_frame`](Self::end_frame). Neither waits for the disk or the GPU.
#[derive(Debug)]
pub struct Streamer {
    gpu: Gpu,
    options: Options,
    library: Arc<Library>,
    loader: Loader,
    tools: Arc<Tools>,
    scheduler: Scheduler,
    store: Box<dyn TileStore>,
    tables: Tables,
    /// What sampling writes its feedback to.
    marks: wgpu::Buffer,
    replay: Option<Replay>,
    /// A frame has ended that `replay` has yet to see.
    awaits_replay: bool,
    /// `None` if every tile is pinned.
    collector: Option<Collector>,
    bindings: Bindings,
    group: wgpu::BindGroup,
    frames: Frames,
    phase: Phase,
    /// A batch that has arrived and was too large for what was left of a frame's uploads.
    held_back: Option<Arrival>,
    /// The first frame whose feedback counts towards being settled, and the pixels that have been heard from since.
    quiet: (u64, u64),
    pinned_bytes: u64,
    /// The caller's own limit, within the pool's size at the start.
    limit_bytes: u64,
    ceiling_bytes: u64,
    other_use: budget::OtherUse,
    /// The figures that are counted here. The rest are filled in on request.
    counted: Statistics,
    /// After a failure of the device, the scheduler no longer knows what is where.
    fault: Option<GpuError>,
    /// Why a tile failed, until [`Self::flush`] has told it.
    failure: Option<Error>,
}

/// What is slow to make, and serves any list of textures.
#[derive(Debug)]
struct Tools {
    uploader: TileUploader,
    publishing: OnceLock<Program<1>>,
    ranking: OnceLock<Program<4>>,
}

impl Streamer {
    /// Opens `textures`, whose indices are their ids in shaders. It bakes those that the cache lacks, and loads the
    /// coarsest mips of all, so that the first frame has a whole picture.
    pub fn new(
        gpu: &Gpu,
        options: &Options,
        textures: &[TextureDescription],
        progress: &(dyn Fn(Progress) + Sync),
    ) -> Result<Self, Error> {
        let options = options.resolve(gpu)?;
        let ceiling_bytes = budget::ceiling(gpu, options.budget_mib)?;
        let library = Library::open(gpu, &options, None, Purpose::Use, textures, progress)?;
        let tools = Tools { uploader: TileUploader::new(gpu), publishing: OnceLock::new(), ranking: OnceLock::new() };
        Self::over(gpu, options, Arc::new(library), Arc::new(tools), ceiling_bytes)
    }

    /// A streamer that holds only the pinned tiles of `library`.
    fn over(
        gpu: &Gpu,
        options: Options,
        library: Arc<Library>,
        tools: Arc<Tools>,
        ceiling_bytes: u64,
    ) -> Result<Self, Error> {
        let (catalog, uploader) = (&library.catalog, &tools.uploader);
        let mut opened = store::open(&options, gpu, uploader, &library, ceiling_bytes)?;
        loader::load_now(gpu, &library, uploader, &opened.pinned)?;

        let streams = opened.pinned.len() < catalog.tile_count() as usize;
        if !streams {
            uploader.trim();
        }
        let mut pages = vec![0; catalog.tile_count().max(1) as usize];
        opened.pinned.iter().for_each(|&(tile, _, word)| pages[tile as usize] = word);
        let first_pinned_mips = opened.textures.iter().map(|&(_, mip)| mip);
        let publishing = streams.then(|| tools.publishing.get_or_init(|| Tables::program(&gpu.device)));
        let mut tables = Tables::new(gpu, &library, first_pinned_mips, &pages, options.ranking, publishing);
        let usage = wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_DST;
        let marks = buffer(&gpu.device, "tile marks", 8 * pages.len() as u64, usage);
        let ranking = streams.then(|| tools.ranking.get_or_init(|| Collector::program(&gpu.device)));
        let collector = ranking
            .map(|ranking| Collector::new(&gpu.device, ranking, &tables.state, &marks, options.grain, QUEUE_CAPACITY));
        let replay = (streams && options.feedback == Feedback::Hardware)
            .then(|| Replay::new(gpu, catalog, opened.reserved, options.grain, [&tables.state, &marks]))
            .transpose()?;
        let marks = replay.as_ref().map_or(marks, |replay| replay.samples.clone());
        let bindings = Bindings::new(&gpu.device, opened.images);
        let views = opened.store.take_views().unwrap_or_default();
        tables.set_images(gpu, &views);
        let virtual_bytes = catalog.layouts.iter().map(|layout| layout.bytes()).sum();
        let streamer = Self {
            gpu: gpu.clone(),
            loader: Loader::new(gpu, &library, uploader, streams)?,
            scheduler: Scheduler::new(catalog, opened.textures.into_iter(), opened.pool),
            awaits_replay: false,
            group: bindings.group(&gpu.device, [&tables.state, &tables.pages, &marks], &views),
            store: opened.store,
            frames: Frames::default(),
            phase: Phase::default(),
            held_back: None,
            quiet: (0, 0),
            pinned_bytes: opened.pinned_bytes,
            counted: Statistics { store: options.store, virtual_bytes, ..Default::default() },
            fault: None,
            failure: None,
            options,
            library,
            tools,
            tables,
            marks,
            collector,
            replay,
            bindings,
            limit_bytes: ceiling_bytes,
            ceiling_bytes,
            other_use: Default::default(),
        };
        gpu.check()?;
        Ok(streamer)
    }

    /// The WGSL of `stream_sample` and its fellows, with their bindings in `group`.
    /// It may open with an `enable` directive, so it goes before all other declarations.
    pub fn shader_source(&self, group: u32) -> String {
        self.bindings.shader_source(group, &self.options, self.library.catalog.layouts.is_empty())
    }

    /// The layout of [`Self::bind_group`].
    pub fn bind_group_layout(&self) -> &wgpu::BindGroupLayout {
        &self.bindings.layout
    }

    /// The group to bind. Fetch it anew after each [`Self::begin_frame`].
    pub fn bind_group(&self) -> &wgpu::BindGroup {
        &self.group
    }

    /// Shows the tiles that have arrived, and starts on those that feedback has asked for.
    ///
    /// Call it before any pass that samples, and submit `encoder` before the next call. Only a failure of the device is
    /// an error: a coarser mip stands in for a tile that can't be had.
    pub fn begin_frame(&mut self, encoder: &mut wgpu::CommandEncoder, hints: FrameHints) -> Result<(), Error> {
        if self.collector.is_some() {
            self.unless_faulty(Self::advance)?;
        }
        self.frames.begun += 1;
        self.phase = match &self.replay {
            Some(replay) => Phase::new(replay.rounds, FrameHints { every_pixel: false, ..hints }),
            None => Phase::new(self.frames.begun, hints),
        };
        if let Some(views) = self.store.take_views() {
            self.tables.set_images(&self.gpu, &views);
            let buffers = [&self.tables.state, &self.tables.pages, &self.marks];
            self.group = self.bindings.group(&self.gpu.device, buffers, &views);
        }
        self.tables.publish(&self.gpu, encoder, self.phase, self.scheduler.mip_bias());
        Ok(())
    }

    /// Sends the frame's feedback on its way. Call it after the last pass that samples.
    pub fn end_frame(&mut self, encoder: &mut wgpu::CommandEncoder) {
        self.awaits_replay = self.replay.is_some();
        if let Some(collector) = self.collector.as_mut().filter(|_| !self.awaits_replay) {
            collector.collect(encoder, self.frames.begun, self.phase);
        }
    }

    /// Waits for the feedback of the submitted frames and loads all that it asks for, for the next frame to show.
    ///
    /// With [`FrameHints::every_pixel`], what is then resident doesn't depend on timing. Unlike a frame, it fails if a
    /// tile can't be had.
    pub fn flush(&mut self) -> Result<(), Error> {
        self.unless_faulty(Self::drain)?;
        self.failure.take().map_or(Ok(()), Err)
    }

    /// Adds, removes or replaces textures between frames, and waits for the GPU. Those that stay are as sharp in the
    /// next frame as they were, whatever their new ids. If a new one can't be opened, nothing changes.
    /// An image that is in use or was [prepared](Self::prepare) is read again only if its file's size or time is new.
    ///
    /// In the atlas store, pipelines stay valid unless there were or are no textures. In the others, make them anew
    /// from [`Self::shader_source`] and [`Self::bind_group_layout`].
    pub fn set_textures(
        &mut self,
        textures: &[TextureDescription],
        progress: &(dyn Fn(Progress) + Sync),
    ) -> Result<(), Error> {
        let library = Arc::new(self.open_library(Purpose::Use, textures, progress)?);
        let new = Self::over(&self.gpu, self.options.clone(), library, self.tools.clone(), self.ceiling_bytes)?;
        // Textures that differ only in how they are sampled have one identity.
        let mut ids: HashMap<_, Vec<_>> = HashMap::new();
        (0..textures.len()).for_each(|texture| ids.entry(new.library.identity(texture)).or_default().push(texture));
        let mut requests = Vec::new();
        for (texture, index) in self.scheduler.in_use().map(|tile| self.library.catalog.locate(tile)) {
            let heirs = ids.get(&self.library.identity(texture)).into_iter().flatten();
            requests.extend(heirs.map(|&heir| Request { tile: new.library.catalog.id(heir, index), score: 0 }));
        }
        // The old pool goes before the new one fills, so that the two never exceed the budget together.
        *self = Self { limit_bytes: self.limit_bytes, other_use: self.other_use, ..new };
        self.scheduler.report(&requests, true);
        self.flush()
    }

    /// Bakes those of `textures` that [`Self::set_textures`] would have to, and fails if one can't be opened.
    pub fn prepare(&self, textures: &[TextureDescription], progress: &(dyn Fn(Progress) + Sync)) -> Result<(), Error> {
        self.open_library(Purpose::Preparation, textures, progress).map(drop)
    }

    /// Forgets all feedback and all tiles but the pinned ones, so that what follows doesn't depend on earlier frames.
    /// Pipelines stay valid.
    pub fn clear(&mut self) -> Result<(), Error> {
        if self.collector.is_some() && (self.frames.begun > 0 || self.scheduler.pool.bytes() > 0) {
            self.unless_faulty(Self::empty)?;
        }
        Ok(())
    }

    /// Says that the view has changed, so that the feedback of frames begun so far no longer counts as settled.
    pub fn unsettle(&mut self) {
        self.quiet = (self.frames.begun + 1, 0);
    }

    /// Whether the last frames were as sharp as they will get: every pixel has given feedback since the last
    /// [`unsettle`](Self::unsettle) and the last change of tiles, and nothing is on its way.
    pub fn is_settled(&self) -> bool {
        self.collector.is_none() || (self.quiet.1 == u64::MAX && !self.scheduler.is_busy())
    }

    /// Lowers the budget, or raises it again as far as it was at the start. Memory goes back within a few frames.
    /// Pinned mips stay, whatever this says.
    pub fn set_budget_mib(&mut self, mib: u32) {
        self.limit_bytes = self.ceiling_bytes.min(u64::from(mib) << 20);
    }

    /// What is held, and what has been done.
    pub fn statistics(&self) -> Statistics {
        let kept = self.loader.kept.as_deref();
        Statistics {
            system_cache_bytes: kept.map_or(0, SystemCache::bytes),
            tiles_from_system_cache: kept.map_or(0, SystemCache::hits),
            resident_bytes: self.pinned_bytes + self.scheduler.resident_bytes(),
            pool_bytes: self.pinned_bytes + self.scheduler.pool.bytes(),
            budget_bytes: self.pinned_bytes + self.scheduler.pool.budget_bytes,
            needed_bytes: self.pinned_bytes + self.scheduler.needed_bytes(),
            tiles_evicted: self.scheduler.tiles_evicted,
            tiles_pending: self.scheduler.pending().into(),
            mip_bias: self.scheduler.mip_bias(),
            ..self.counted.clone()
        }
    }

    fn open_library(
        &self,
        purpose: Purpose,
        textures: &[TextureDescription],
        progress: &(dyn Fn(Progress) + Sync),
    ) -> Result<Library, Error> {
        Library::open(&self.gpu, &self.options, Some(&self.library), purpose, textures, progress)
    }

    fn unless_faulty(&mut self, step: fn(&mut Self) -> Result<(), GpuError>) -> Result<(), GpuError> {
        self.fault = self.fault.take().or_else(|| step(self).err());
        self.fault.clone().map_or(Ok(()), Err)
    }

    /// One turn of the loop, which never waits.
    fn advance(&mut self) -> Result<(), GpuError> {
        self.replay(false)?;
        self.gpu.poll()?;
        self.follow_budgets();
        self.read_feedback();
        self.submit_arrivals(self.options.uploads_per_frame)?;
        // A load takes up to two frames, so twice a frame's share keeps them all full.
        self.start_loads(self.options.uploads_per_frame.saturating_mul(2))
    }

    /// Turns the loop until nothing is on its way.
    fn drain(&mut self) -> Result<(), GpuError> {
        self.replay(true)?;
        self.gpu.wait()?;
        self.follow_budgets();
        self.read_feedback();
        self.start_loads(FLUSH_TILES)?;
        while self.scheduler.loading > 0 {
            self.await_arrival()?;
            self.start_loads(FLUSH_TILES)?;
        }
        self.scheduler.forget_arrival_order();
        Ok(())
    }

    /// Waits for a load that has been started, and submits all that have arrived.
    fn await_arrival(&mut self) -> Result<(), GpuError> {
        if self.held_back.is_none() {
            self.held_back = self.loader.arrival(true)?;
        }
        self.submit_arrivals(u32::MAX)?;
        self.gpu.poll()
    }

    /// Releases the whole pool. Tiles that stayed would decide where later ones go, and so the last bits of samples.
    fn empty(&mut self) -> Result<(), GpuError> {
        while self.scheduler.loading > 0 {
            self.await_arrival()?;
        }
        if let Some(collector) = &mut self.collector {
            self.replay.iter_mut().try_for_each(|replay| replay.clear(&self.gpu, collector))?;
            collector.clear(&self.gpu)?;
        }
        self.note_changes();
        let releases = self.scheduler.clear();
        self.note_changes();
        (self.frames, self.quiet, self.awaits_replay, self.failure) = Default::default();
        releases.into_iter().for_each(|slab| self.store.release(slab));
        self.loader.unmap(self.store.take_unmaps(&self.library.catalog, false));
        Ok(())
    }

    fn replay(&mut self, finish_round: bool) -> Result<(), GpuError> {
        match (std::mem::take(&mut self.awaits_replay), &mut self.replay, &mut self.collector) {
            (true, Some(replay), Some(collector)) => {
                replay.run(&self.gpu, collector, (self.frames.begun, self.phase), finish_round)
            }
            _ => Ok(()),
        }
    }

    fn follow_budgets(&mut self) {
        let held = self.pinned_bytes + self.scheduler.pool.bytes();
        let available = self.gpu.budgets().first().map(|&budget| self.other_use.leaves(budget, held, Instant::now()));
        let allowed = available.unwrap_or(u64::MAX).min(self.limit_bytes);
        self.scheduler.pool.budget_bytes = allowed.saturating_sub(self.pinned_bytes);
        if allowed < held {
            self.tools.uploader.trim();
        }
        if let Some(kept) = &self.loader.kept {
            kept.set_limit(budget::system_cache(&self.gpu, self.options.system_cache_mib));
        }
    }

    fn read_feedback(&mut self) {
        while let Some(report) = self.collector.as_mut().and_then(Collector::next_report) {
            self.frames.finished = report.frame;
            let bias = self.scheduler.mip_bias();
            self.scheduler.report(&report.requests, report.pixels == u64::MAX);
            self.counted.peak_needed_bytes = self.counted.peak_needed_bytes.max(self.statistics().needed_bytes);
            if self.scheduler.mip_bias() != bias {
                self.unsettle();
            }
            if report.frame >= self.quiet.0 {
                self.quiet.1 |= report.pixels;
            }
        }
    }

    /// Submits the batches that have arrived, up to `max_tiles`.
    fn submit_arrivals(&mut self, max_tiles: u32) -> Result<(), GpuError> {
        let (mut batches, mut tiles) = (Vec::new(), 0);
        while let Some(arrival) =
            self.held_back.take().map_or_else(|| self.loader.arrival(false), |held| Ok(Some(held)))?
        {
            tiles += arrival.loads.len() as u32;
            if tiles > max_tiles {
                self.held_back = Some(arrival);
                break;
            }
            batches.push(arrival.sent);
            for (load, failure) in arrival.loads {
                self.scheduler.pool.note_write(load.slot, self.frames.begun + 1);
                self.scheduler.finish(load, failure.is_none());
                self.counted.tiles_loaded += u64::from(failure.is_none());
                self.counted.tiles_failed += u64::from(failure.is_some());
                if let Some(failure) = failure.filter(|_| self.failure.is_none()) {
                    tracing::warn!("{failure}; showing a coarser mip");
                    self.failure = Some(failure);
                }
            }
        }
        self.tools.uploader.submit(batches)
    }

    /// Starts loads until `max_loading` are on their way.
    fn start_loads(&mut self, max_loading: u32) -> Result<(), GpuError> {
        // A slot's word must be worked out while its slab is still there.
        self.note_changes();
        let (releases, loads) = self.scheduler.plan(self.frames, max_loading.saturating_sub(self.scheduler.loading));
        self.note_changes();
        releases.into_iter().for_each(|slab| self.store.release(slab));
        let catalog = &self.library.catalog;
        let mut placed = Vec::with_capacity(loads.len());
        for load in loads {
            match self.store.place(catalog, load) {
                Ok(placement) => placed.push((load, placement)),
                // A budget is only an estimate. The pool makes do with less than it tried for.
                Err(GpuError::OutOfMemory) => {
                    self.limit_bytes = self.limit_bytes.min(self.pinned_bytes + self.scheduler.pool.bytes() - 1);
                    self.scheduler.cancel(load);
                }
                Err(error) => return Err(error),
            }
        }
        // Offline frames never have time, so that what is mapped doesn't depend on how long anything took.
        let has_time = self.scheduler.loading == 0 && self.phase.period > 1 && !self.loader.is_unmapping();
        self.loader.unmap(self.store.take_unmaps(catalog, has_time));
        self.loader.start(placed, self.options.uploads_per_frame);
        Ok(())
    }

    fn note_changes(&mut self) {
        if !self.scheduler.changes.is_empty() {
            self.unsettle();
        }
        for (tile, slot) in self.scheduler.changes.drain(..) {
            self.tables.set_page(tile, slot.map_or(0, |slot| self.store.page(slot)));
        }
    }
}
