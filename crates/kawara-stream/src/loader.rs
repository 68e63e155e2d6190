//! The threads that read tiles and carry them to the GPU.

use crate::catalog::TileId;
use crate::library::Library;
use crate::schedule::Load;
use crate::store::Placement;
use crate::system_cache::SystemCache;
use crate::{Error, lock};
use kawara_gpu::{Gpu, GpuError, ReservedTexture, SentBatch, TileAddress, TileUploader};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Mutex, OnceLock, mpsc};
use std::thread::{self, JoinHandle};

/// A disk needs several reads at once to reach its speed, however few the cores.
const THREADS: std::ops::RangeInclusive<usize> = 4..=12;

/// So many tiles share one transfer. They fill two chunks of staging memory.
const BATCH_TILES: usize = 24;

/// A call to map sparse tiles has a high fixed cost, and such calls run one at a time.
const MAPPED_BATCH_TILES: usize = 64;

/// A batch that waits to be submitted.
#[derive(Debug)]
pub struct Arrival {
    pub sent: SentBatch,
    /// Each with the reason why it failed, if it did.
    pub loads: Vec<(Load, Option<Error>)>,
}

/// Is set when some tiles have been unmapped and their batch has arrived, or that has failed.
type Unmapped = Arc<OnceLock<()>>;

enum Work {
    Load(Vec<(Load, Placement)>),
    Unmap(Vec<(ReservedTexture, TileAddress)>, Unmapped),
}

/// Threads take jobs in order, so the unmapping that one waits for is always under way.
struct Job {
    work: Work,
    after: Unmapped,
}

impl Job {
    fn run(&self, library: &Library, uploader: &TileUploader, kept: Option<&SystemCache>) -> Result<Arrival, GpuError> {
        let (batch, loads) = match &self.work {
            Work::Load(loads) => {
                let tiles = loads.iter().map(|(load, placement)| (load.tile, placement));
                let (batch, failures) = library.upload(uploader, kept, tiles)?;
                (batch, loads.iter().map(|&(load, _)| load).zip(failures).collect())
            }
            Work::Unmap(tiles, _) => {
                let mut batch = uploader.batch();
                tiles.iter().try_for_each(|(texture, address)| batch.unmap(texture, *address))?;
                (batch, Vec::new())
            }
        };
        self.after.wait();
        Ok(Arrival { sent: batch.send()?, loads })
    }
}

#[derive(Debug)]
pub struct Loader {
    /// `None` where the memory policy wants no second cache.
    pub kept: Option<Arc<SystemCache>>,
    /// `None` tells the threads to end.
    jobs: Option<mpsc::Sender<Job>>,
    /// For the last tiles that were to be unmapped.
    unmapped: Unmapped,
    /// The mutex only makes the loader `Sync`.
    arrivals: Mutex<mpsc::Receiver<thread::Result<Result<Arrival, GpuError>>>>,
    threads: Vec<JoinHandle<()>>,
}

fn thread_count() -> usize {
    thread::available_parallelism().map_or(1, usize::from).clamp(*THREADS.start(), *THREADS.end())
}

impl Loader {
    /// With nothing to stream it starts no threads.
    pub fn new(gpu: &Gpu, library: &Arc<Library>, uploader: &TileUploader, streams: bool) -> Result<Self, Error> {
        let keeps = streams && gpu.policy().system_tile_cache;
        let kept = keeps.then(|| Arc::new(SystemCache::new(library.catalog.tile_count())));
        let (jobs, queue) = mpsc::channel::<Job>();
        let (arrive, arrivals) = mpsc::channel();
        let queue = Arc::new(Mutex::new(queue));
        let spawn = |_| {
            let (library, uploader, queue, arrive) = (library.clone(), uploader.clone(), queue.clone(), arrive.clone());
            let (kept, next) = (kept.clone(), move || lock(&queue).recv().ok());
            thread::Builder::new().name("kawara tiles".into()).spawn(move || {
                while let Some(job) = next() {
                    // A repair runs the caller's own `Fill`. If that panics, the caller must not wait for ever.
                    _ = arrive.send(catch_unwind(AssertUnwindSafe(|| job.run(&library, &uploader, kept.as_deref()))));
                    if let Work::Unmap(_, unmapped) = job.work {
                        _ = unmapped.set(());
                    }
                }
            })
        };
        let threads = (0..if streams { thread_count() } else { 0 }).map(spawn).collect::<Result<_, _>>();
        Ok(Self {
            kept,
            jobs: Some(jobs),
            unmapped: Arc::new(().into()),
            arrivals: Mutex::new(arrivals),
            threads: threads.map_err(Error::Thread)?,
        })
    }

    /// Starts loads, the first ones first, in batches of no more than `max_batch`.
    pub fn start(&self, loads: Vec<(Load, Placement)>, max_batch: u32) {
        let maps = loads.first().is_some_and(|(_, placement)| placement.map.is_some());
        let batch_tiles = if maps { MAPPED_BATCH_TILES } else { BATCH_TILES }.min(max_batch as usize);
        let mut loads = loads.into_iter().peekable();
        while loads.peek().is_some() {
            let mut batch: Vec<_> = loads.by_ref().take(batch_tiles).collect();
            // Tiles of one pack come together, and in the order of the file.
            batch.sort_unstable_by_key(|(load, _)| load.tile);
            self.send(Work::Load(batch));
        }
    }

    /// Starts to unmap tiles, which takes effect before all that is started later. It arrives as a batch with no loads.
    pub fn unmap(&mut self, tiles: Vec<(ReservedTexture, TileAddress)>) {
        if !tiles.is_empty() {
            let unmapped = Unmapped::default();
            self.send(Work::Unmap(tiles, unmapped.clone()));
            self.unmapped = unmapped;
        }
    }

    pub fn is_unmapping(&self) -> bool {
        self.unmapped.get().is_none()
    }

    fn send(&self, work: Work) {
        let job = Job { work, after: self.unmapped.clone() };
        _ = self.jobs.as_ref().map(|jobs| jobs.send(job));
    }

    /// A batch that has arrived. To `wait` for one, one must have been started.
    pub fn arrival(&self, wait: bool) -> Result<Option<Arrival>, GpuError> {
        let arrivals = lock(&self.arrivals);
        let received = if wait { arrivals.recv().ok() } else { arrivals.try_recv().ok() };
        received.map(|outcome| outcome.unwrap_or_else(|panic| resume_unwind(panic))).transpose()
    }
}

impl Drop for Loader {
    fn drop(&mut self) {
        self.jobs = None;
        self.threads.drain(..).for_each(|thread| _ = thread.join());
    }
}

/// Loads tiles that must be there, on all cores, and returns when they are submitted. They are never wanted again.
pub fn load_now(
    gpu: &Gpu,
    library: &Library,
    uploader: &TileUploader,
    tiles: &[(TileId, Placement, u32)],
) -> Result<(), Error> {
    let _span = tracing::debug_span!("pin_mips").entered();
    let threads = thread_count();
    // Rounds bound the staging memory. Each waits for the one before it, which the GPU copied meanwhile.
    for round in tiles.chunks(threads * 4 * BATCH_TILES) {
        let upload = |tiles: &[(TileId, Placement, u32)]| {
            let (batch, failures) =
                library.upload(uploader, None, tiles.iter().map(|(id, placement, _)| (*id, placement)))?;
            failures.into_iter().flatten().next().map_or_else(|| Ok(batch.send()?), Err)
        };
        // Not rayon's threads: a repair holds a lock while it bakes on those.
        let sent = thread::scope(|scope| {
            let parts = round.chunks(round.len().div_ceil(threads).max(BATCH_TILES));
            let spawned: Vec<_> =
                parts.map(|part| thread::Builder::new().spawn_scoped(scope, move || upload(part))).collect();
            let join = |thread: thread::ScopedJoinHandle<_>| thread.join().unwrap_or_else(|panic| resume_unwind(panic));
            spawned.into_iter().map(|thread| join(thread.map_err(Error::Thread)?)).collect::<Result<Vec<_>, Error>>()
        })?;
        gpu.wait()?;
        uploader.submit(sent)?;
    }
    Ok(gpu.wait()?)
}
