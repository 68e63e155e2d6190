//! The names of tile packs, which are the same on every machine.

use super::Recipe;
use crate::{Error, Source, Usage, lock, pack};
use rayon::prelude::*;
use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::path::Path;
use std::sync::Mutex;
use std::time::SystemTime;
use xxhash_rust::xxh3::{Xxh3Default, xxh3_128};

/// Reading all of a larger file at each start would take too long, so the cache remembers its hash.
const ALWAYS_HASHED_BYTES: u64 = 8 << 20;
/// It is remembered under the file's path, size, time of change and first bytes.
const STAMPED_BYTES: u64 = 1 << 20;
/// In one read. The default of 8 KiB spends more time in system calls than in hashing.
const READ_BYTES: usize = 96 << 10;
/// Of the files that hold such a hash.
pub const DIGEST_SUFFIX: &str = ".kawara-digest";

/// The names that have been worked out, by what tells at a glance that an image is the same.
#[derive(Debug, Default)]
pub struct Names(Mutex<HashMap<u128, Known>>);

#[derive(Clone, Debug)]
struct Known {
    name: String,
    /// Of a file.
    stamp: Option<Stamp>,
    /// While this is held, no other image can have its address.
    _source: Source,
}

/// A file's size and time of change, in nanoseconds.
type Stamp = [u128; 2];

impl Names {
    /// Reads the images, and adds their names to those that are known.
    pub fn learn(&self, recipes: &[Recipe], cache_folder: &Path) -> Result<Vec<String>, Error> {
        let (names, learnt) = look_up(recipes, &HashMap::new(), cache_folder)?;
        lock(&self.0).extend(learnt);
        Ok(names)
    }

    /// Reads only the images whose names aren't known, and forgets the names of all others than these.
    pub fn recall(&self, recipes: &[Recipe], cache_folder: &Path) -> Result<Vec<String>, Error> {
        let known = lock(&self.0).clone();
        let (names, kept) = look_up(recipes, &known, cache_folder)?;
        *lock(&self.0) = kept;
        Ok(names)
    }
}

fn look_up(
    recipes: &[Recipe],
    known: &HashMap<u128, Known>,
    cache_folder: &Path,
) -> Result<(Vec<String>, HashMap<u128, Known>), Error> {
    let find = |recipe: &Recipe| {
        let (glance, source) = (glance(recipe), recipe.texture.source.clone());
        let stamp = if let Source::File(path) = &source { stamp(path).ok() } else { None };
        // A file that has gone since leaves its pack as it was.
        let found = glance.and_then(|glance| known.get(&glance)).filter(|old| stamp.is_none() || old.stamp == stamp);
        let entry = match found {
            Some(old) => old.clone(),
            None => Known { name: file_name(recipe, cache_folder)?, stamp, _source: source },
        };
        Ok((entry.name.clone(), glance.map(|glance| (glance, entry))))
    };
    let (names, found): (_, Vec<_>) = recipes.par_iter().map(find).collect::<Result<_, Error>>()?;
    Ok((names, found.into_iter().flatten().collect()))
}

/// A hash of the settings with a file's path, or with the address of its contents.
fn glance(recipe: &Recipe) -> Option<u128> {
    let mut hash = hash_settings(recipe);
    match &recipe.texture.source {
        Source::File(path) => hash.update(path.as_os_str().as_encoded_bytes()),
        Source::Encoded(bytes) => hash.update(&bytes.as_ptr().addr().to_le_bytes()),
        Source::Generated { .. } => return None,
    }
    Some(hash.digest128())
}

fn stamp(path: &Path) -> io::Result<Stamp> {
    let metadata = fs::metadata(path)?;
    let changed = metadata.modified()?.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    Ok([metadata.len().into(), changed.as_nanos()])
}

fn hash_settings(recipe: &Recipe) -> Xxh3Default {
    let mut hash = Xxh3Default::new();
    let usage = match recipe.texture.usage {
        Usage::Color { alpha_cutoff: None } => [0, 0],
        Usage::Color { alpha_cutoff: Some(cutoff) } => [1, cutoff.to_bits()],
        Usage::Data => [2, 0],
        Usage::Normal => [3, 0],
        Usage::Channel(channel) => [4, channel.into()],
    };
    let settings = [pack::VERSION, usage[0], usage[1], recipe.plain.into(), recipe.lz4.into()];
    hash.update(settings.map(u32::to_le_bytes).as_flattened());
    hash
}

/// A hash of all that a pack's tiles depend on.
pub fn file_name(recipe: &Recipe, cache_folder: &Path) -> Result<String, Error> {
    let mut hash = hash_settings(recipe);
    match &recipe.texture.source {
        Source::File(path) => {
            let digest = digest(path, cache_folder);
            hash.update(&digest.map_err(|cause| recipe.failure(format!("{}: {cause}", path.display())))?);
        }
        Source::Encoded(bytes) => hash.update(&xxh3_128(bytes).to_le_bytes()),
        Source::Generated { key, size, .. } => {
            hash.update(size.map(u32::to_le_bytes).as_flattened());
            hash.update(key.as_bytes());
        }
    }
    Ok(format!("{:032x}{}", hash.digest128(), pack::SUFFIX))
}

/// The hash of a file's contents.
fn digest(path: &Path, cache_folder: &Path) -> io::Result<[u8; 16]> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(io::Error::other("not a file"));
    }
    let read_whole = || {
        let mut hash = Xxh3Default::new();
        io::copy(&mut BufReader::with_capacity(READ_BYTES, File::open(path)?), &mut hash)
            .map(|_| hash.digest128().to_le_bytes())
    };
    if metadata.len() <= ALWAYS_HASHED_BYTES {
        return read_whole();
    }
    let mut key = Xxh3Default::new();
    key.update(fs::canonicalize(path)?.as_os_str().as_encoded_bytes());
    key.update(stamp(path)?.map(u128::to_le_bytes).as_flattened());
    // Some tools keep a file's time when they change it.
    io::copy(&mut File::open(path)?.take(STAMPED_BYTES), &mut key)?;
    let note = cache_folder.join(format!("{:032x}{DIGEST_SUFFIX}", key.digest128()));
    if let Some(known) = fs::read(&note).ok().and_then(|bytes| bytes.try_into().ok()) {
        return Ok(known);
    }
    // A cache that can't be written remembers nothing.
    read_whole().inspect(|digest| _ = fs::create_dir_all(cache_folder).and_then(|()| fs::write(note, digest)))
}
