//! The packs of a streamer's textures. One that turns out to be damaged or gone is baked again.

use crate::bake::{self, Cache, Names, Recipe};
use crate::catalog::{Catalog, MAX_TILES, TileId};
use crate::layout::MAX_STORED_BYTES;
use crate::pack::{self, Pack};
use crate::store::Placement;
use crate::system_cache::SystemCache;
use crate::{Error, Options, Progress, Store, TextureDescription, lock};
use kawara_gpu::{Gpu, GpuError, TileUploader, UploadBatch};
use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::sync::{Arc, Mutex};

/// A disk that spoils a pack this often will spoil the next one too.
const MAX_REPAIRS: u32 = 3;

#[derive(Debug)]
pub struct Library {
    pub catalog: Catalog,
    cache: Arc<Cache>,
    names: Arc<Names>,
    recipes: Vec<Recipe>,
    packs: Vec<Mutex<Arc<Pack>>>,
    /// How often each was baked again. The lock is held during a repair.
    repairs: Vec<Mutex<u32>>,
}

/// What a library is opened for.
#[derive(Clone, Copy, Debug)]
pub enum Purpose {
    /// To take the place of the live one, if there is one.
    Use,
    /// To read and bake images ahead of that.
    Preparation,
}

/// What a thread keeps between the reads of one batch.
#[derive(Default)]
struct Reader {
    open: Option<(Arc<Pack>, File)>,
    compressed: Vec<u8>,
}

impl Reader {
    fn read(&mut self, pack: &Arc<Pack>, tile: u32, bytes: &mut [u8]) -> io::Result<()> {
        let (_, file) = match &mut self.open {
            Some(open) if Arc::ptr_eq(&open.0, pack) => open,
            other => other.insert((pack.clone(), File::open(&pack.path)?)),
        };
        // Windows can't replace a file that is open, as a repair will.
        pack.read(file, tile, bytes, &mut self.compressed).inspect_err(|_| self.open = None)
    }
}

impl Library {
    /// Beside a `live` library it shares that one's cache and packs.
    pub fn open(
        gpu: &Gpu,
        options: &Options,
        live: Option<&Self>,
        purpose: Purpose,
        textures: &[TextureDescription],
        progress: &(dyn Fn(Progress) + Sync),
    ) -> Result<Self, Error> {
        let _span = tracing::debug_span!("find_packs").entered();
        let cache = live.map_or_else(|| Arc::new(Cache::for_streaming(options)), |live| live.cache.clone());
        let names = live.map_or_else(Arc::default, |live| live.names.clone());
        let open = live.iter().flat_map(|live| &live.packs).map(|pack| lock(pack).clone());
        let open = open.filter_map(|pack| Some((pack.path.file_name()?.into(), pack))).collect();
        let has_blocks = gpu.device.features().contains(wgpu::Features::TEXTURE_COMPRESSION_BC);
        let mut recipes = bake::recipes(textures, options, has_blocks);
        if options.store == Store::Reserved {
            // wgpu has no block-compressed texture whose size is not whole blocks.
            for recipe in &mut recipes {
                recipe.plain |= recipe.measure()?.iter().any(|side| !side.is_multiple_of(4));
            }
        }
        let named = match purpose {
            Purpose::Use => names.recall(&recipes, &cache.folder)?,
            Purpose::Preparation => names.learn(&recipes, &cache.folder)?,
        };
        let (packs, _) = bake::packs(&cache, &recipes, &named, &open, progress)?;
        let tiles: u64 = packs.iter().map(|pack| u64::from(pack.layout.tile_count())).sum();
        if tiles > MAX_TILES {
            return Err(Error::TooManyTiles { tiles, limit: MAX_TILES });
        }
        let catalog = Catalog::new(packs.iter().map(|pack| pack.layout.clone()).collect());
        let repairs = packs.iter().map(|_| Mutex::new(0)).collect();
        Ok(Self { catalog, cache, names, recipes, repairs, packs: packs.into_iter().map(Mutex::new).collect() })
    }

    pub fn description(&self, texture: usize) -> &TextureDescription {
        &self.recipes[texture].texture
    }

    pub fn name(&self, texture: usize) -> &str {
        &self.description(texture).name
    }

    /// The same for all textures with the same tiles, whichever library they are in.
    pub fn identity(&self, texture: usize) -> Option<OsString> {
        lock(&self.packs[texture]).path.file_name().map(OsString::from)
    }

    /// A batch of tiles for their places, from `kept` or else from disk, and why any of them, in order, could not be
    /// read.
    pub fn upload<'a>(
        &self,
        uploader: &TileUploader,
        kept: Option<&SystemCache>,
        tiles: impl Iterator<Item = (TileId, &'a Placement)>,
    ) -> Result<(UploadBatch, Vec<Option<Error>>), GpuError> {
        let (mut batch, mut reader, mut failures) = (uploader.batch(), Reader::default(), Vec::new());
        // Tiles are read into ordinary cached memory: a checksum over write-combined staging memory would crawl.
        let mut buffer = vec![0; MAX_STORED_BYTES];
        for (id, placement) in tiles {
            let (texture, index) = self.catalog.locate(id);
            let layout = &self.catalog.layouts[texture];
            let (tile, length) = (layout.tile(index), layout.stored_bytes(index));
            let checksum = lock(&self.packs[texture]).checksum(index);
            if let Some(slot) = kept.and_then(|kept| kept.get(id, checksum)) {
                placement.write(&mut batch, tile, layout.format.encoding, Some(&slot[..length]))?;
                failures.push(None);
                continue;
            }
            let mut slot = kept.and_then(|kept| kept.blank(id));
            let bytes = &mut slot.as_deref_mut().unwrap_or(&mut buffer)[..length];
            let read = self.read(&mut reader, texture, index, bytes);
            placement.write(&mut batch, tile, layout.format.encoding, read.is_ok().then_some(bytes))?;
            if let (Some(kept), Some(slot), Ok(checksum)) = (kept, slot, &read) {
                kept.insert(id, *checksum, slot);
            }
            failures.push(read.err());
        }
        Ok((batch, failures))
    }

    /// It returns the tile's checksum in the pack that it came from.
    fn read(&self, reader: &mut Reader, texture: usize, tile: u32, bytes: &mut [u8]) -> Result<u64, Error> {
        loop {
            let pack = lock(&self.packs[texture]).clone();
            let Err(cause) = reader.read(&pack, tile, bytes) else { return Ok(pack.checksum(tile)) };
            let mut repairs = lock(&self.repairs[texture]);
            if !Arc::ptr_eq(&lock(&self.packs[texture]), &pack) {
                continue;
            }
            let failure = pack::failure(&pack.path, cause);
            // Another process may have put an equal pack in its place, with the tiles in another order.
            let replacement = Pack::open(&pack.path).ok().filter(|found| found.layout == pack.layout).map(Arc::new);
            let repaired = match replacement.filter(|found| reader.read(found, tile, bytes).is_ok()) {
                Some(found) => found,
                None if *repairs == MAX_REPAIRS => return Err(failure),
                None => {
                    *repairs += 1;
                    tracing::warn!("{failure}; baking {} again", self.name(texture));
                    Arc::new(self.bake_again(texture, &pack)?)
                }
            };
            *lock(&self.packs[texture]) = repaired;
        }
    }

    fn bake_again(&self, texture: usize, damaged: &Pack) -> Result<Pack, Error> {
        let recipe = &self.recipes[texture];
        let changed =
            || recipe.failure("its tile pack is damaged or gone, and the image has changed since it was opened");
        let name = bake::file_name(recipe, &self.cache.folder)?;
        if !damaged.path.ends_with(&name) {
            return Err(changed());
        }
        let pack = recipe.bake(&self.cache.writable_folder()?.join(name), &|_| {})?;
        if pack.layout == damaged.layout { Ok(pack) } else { Err(changed()) }
    }
}
