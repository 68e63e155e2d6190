//! Baking: from source images to tile packs in the cache.

mod cache;
mod mips;
mod name;
mod texture;

pub use cache::{Cache, clear_cache};
pub use name::{Names, file_name};
pub use texture::Recipe;

use crate::layout::{area, mip_count, mip_size};
use crate::pack::Pack;
use crate::{Error, Options, TextureDescription, TileFormat, lock};
use rayon::prelude::*;
use std::collections::{BTreeMap, HashMap};
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

/// Decoding a file takes one core, so textures are baked side by side: as many as have this many texels for each
/// core, which is about 400 MiB.
const TEXELS_FOR_EACH_CORE: u64 = 1 << 26;

/// How far baking has come. It is reported only while there is something to bake, first with nothing done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    /// Texels that are baked.
    pub done: u64,
    /// Texels to bake in all.
    pub total: u64,
}

/// What [`bake`] did.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Baked {
    /// How many packs were made.
    pub baked: usize,
    /// How many were in the cache already.
    pub reused: usize,
    /// Their size on disk.
    pub bytes: u64,
    /// The folder that holds them.
    pub folder: PathBuf,
}

/// Makes the tile packs that the cache lacks, on all cores. [`Streamer::new`](crate::Streamer::new) does the same.
pub fn bake(
    textures: &[TextureDescription],
    options: &Options,
    progress: &(dyn Fn(Progress) + Sync),
) -> Result<Baked, Error> {
    let cache = Cache::lasting(options);
    let recipes = recipes(textures, options, true);
    let names = Names::default().learn(&recipes, &cache.folder)?;
    packs(&cache, &recipes, &names, &HashMap::new(), progress).map(|(_, baked)| baked)
}

pub fn recipes(textures: &[TextureDescription], options: &Options, has_blocks: bool) -> Vec<Recipe> {
    let plain = !has_blocks || options.format == TileFormat::Plain;
    let recipe = |texture: &TextureDescription| Recipe {
        texture: texture.clone(),
        plain: plain || texture.nearest,
        lz4: options.lz4,
    };
    textures.iter().map(recipe).collect()
}

/// The pack of each recipe, by its name: one that is `open`, from the cache, or newly baked. None of those makes way.
pub fn packs(
    cache: &Cache,
    recipes: &[Recipe],
    names: &[String],
    open: &HashMap<OsString, Arc<Pack>>,
    progress: &(dyn Fn(Progress) + Sync),
) -> Result<(Vec<Arc<Pack>>, Baked), Error> {
    let distinct: BTreeMap<_, _> = names.iter().zip(recipes).collect();
    let find = |name: &str| open.get(OsStr::new(name)).cloned().or_else(|| cache.open(name).map(Arc::new));
    let found = distinct.par_iter().filter_map(|(&name, _)| Some((name, find(name)?)));
    let mut packs: BTreeMap<_, _> = found.collect();
    let reused = packs.len();

    // Every header is checked before the first texel is decoded, so that a bad file fails at once.
    let missing = distinct.par_iter().filter(|(name, _)| !packs.contains_key(*name));
    let mut missing: Vec<_> =
        missing.map(|(&name, &recipe)| Ok((name, recipe, texels(recipe.measure()?)))).collect::<Result<_, Error>>()?;
    missing.sort_by_key(|&(_, _, texels)| std::cmp::Reverse(texels));
    if !missing.is_empty() {
        let state = Mutex::new(Progress { done: 0, total: missing.iter().map(|&(_, _, texels)| texels).sum() });
        let advance = |texels| {
            let mut state = lock(&state);
            state.done += texels;
            progress(*state);
        };
        let folder = cache.writable_folder()?;
        let in_use = |name: &str| distinct.contains_key(&name.to_owned()) || open.contains_key(OsStr::new(name));
        cache.make_room(folder, missing.iter().map(|&(_, recipe, texels)| recipe.least_bytes(texels)).sum(), in_use)?;
        advance(0);
        let at_once = TEXELS_FOR_EACH_CORE * rayon::current_num_threads() as u64;
        let mut rest = &missing[..];
        while let Some(&(_, _, largest)) = rest.first() {
            let group;
            (group, rest) = rest.split_at(((at_once / largest) as usize).clamp(1, rest.len()));
            let bake = |name: &str, recipe: &Recipe| {
                let pack = recipe.bake(&folder.join(name), &advance)?;
                // Its name would else stand for other texels for good.
                if !file_name(recipe, &cache.folder).is_ok_and(|now| now == name) {
                    _ = std::fs::remove_file(&pack.path);
                    return Err(recipe.failure("the image changed while it was being baked"));
                }
                Ok(Arc::new(pack))
            };
            let baked = group.par_iter().with_max_len(1).map(|&(name, recipe, _)| Ok((name, bake(name, recipe)?)));
            packs.extend(baked.collect::<Result<Vec<_>, Error>>()?);
        }
        cache.trim(0, in_use);
    }
    let bytes = packs.values().map(|pack| pack.file_bytes).sum();
    let baked = Baked { baked: missing.len(), reused, bytes, folder: cache.folder.clone() };
    Ok((names.iter().map(|name| packs[name].clone()).collect(), baked))
}

/// Of all mips.
fn texels(size: [u32; 2]) -> u64 {
    (0..mip_count(size)).map(|mip| area(mip_size(size, mip))).sum()
}
