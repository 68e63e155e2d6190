//! The folder of tile packs: which of them go when it is full.
//!
//! It has no lock and no index. A pack appears by a rename, whole, and two processes that bake the same one write
//! the same tiles.

use super::name::DIGEST_SUFFIX;
use crate::pack::{self, Pack};
use crate::{Error, Options};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::{Duration, SystemTime};

/// A bake writes all the time, so an unfinished pack this old is from one that was killed.
const ABANDONED_AFTER: Duration = Duration::from_secs(600);

#[derive(Debug)]
pub struct Cache {
    pub folder: PathBuf,
    limit_bytes: u64,
    /// Takes the place of a folder that can't be written, and goes with this cache. `None` forbids that.
    scratch: Option<OnceLock<tempfile::TempDir>>,
}

impl Cache {
    /// A cache whose packs outlast it, or fail to be made.
    pub fn lasting(options: &Options) -> Self {
        let default = || dirs::cache_dir().unwrap_or_else(|| ".cache".into()).join("kawara").join("tiles");
        let folder = options.cache_dir.clone().unwrap_or_else(default);
        Self { folder, limit_bytes: u64::from(options.cache_mib) << 20, scratch: None }
    }

    /// A cache that may be read-only.
    pub fn for_streaming(options: &Options) -> Self {
        Self { scratch: Some(OnceLock::new()), ..Self::lasting(options) }
    }

    /// The pack of that name, if it is there and sound.
    pub fn open(&self, name: &str) -> Option<Pack> {
        let in_scratch = self.scratch.as_ref().and_then(OnceLock::get).map(|folder| folder.path().join(name));
        let path = in_scratch.filter(|path| path.exists()).unwrap_or_else(|| self.folder.join(name));
        match Pack::open(&path) {
            Ok(pack) => {
                // The time of change orders eviction. A read-only cache evicts nothing.
                _ = File::options().write(true).open(&path).and_then(|file| file.set_modified(SystemTime::now()));
                Some(pack)
            }
            Err(cause) => {
                if path.exists() {
                    tracing::warn!("{}; baking it again", pack::failure(&path, cause));
                }
                None
            }
        }
    }

    pub fn writable_folder(&self) -> Result<&Path, Error> {
        let tried = fs::create_dir_all(&self.folder).and_then(|()| tempfile::tempfile_in(&self.folder));
        let Err(cause) = tried else { return Ok(&self.folder) };
        let error = pack::failure(&self.folder, cause);
        let Some(scratch) = &self.scratch else { return Err(error) };
        tracing::warn!("{error}; baking for this run only");
        let made = crate::temporary::create(|| tempfile::TempDir::with_prefix("kawara-")).map_err(|_| error)?;
        Ok(scratch.get_or_init(|| made).path())
    }

    /// Trims the cache for `bytes` more, and fails if the disk of `folder` can't take them: better now than when full.
    pub fn make_room(&self, folder: &Path, bytes: u64, in_use: impl Fn(&str) -> bool) -> Result<(), Error> {
        self.trim(bytes, in_use);
        // Some network file systems report no size.
        let disk = fs4::statvfs(folder).ok().filter(|disk| disk.total_space() > 0);
        let Some(free) = disk.map(|disk| disk.available_space()).filter(|&free| free < bytes) else { return Ok(()) };
        let cause = format!("the tiles need at least {} MiB, and the disk has {} MiB free", bytes >> 20, free >> 20);
        Err(pack::failure(folder, io::Error::new(io::ErrorKind::StorageFull, cause)))
    }

    /// Deletes the packs that were used longest ago until the rest, and `coming_bytes`, fit the limit.
    pub fn trim(&self, coming_bytes: u64, in_use: impl Fn(&str) -> bool) {
        let mut files = list(&self.folder).unwrap_or_default();
        files.sort_by_key(|file| file.changed);
        let mut bytes = coming_bytes + files.iter().map(|file| file.bytes).sum::<u64>();
        for file in files {
            let goes = match file.name.ends_with(pack::UNFINISHED_SUFFIX) {
                true => file.changed.elapsed().is_ok_and(|age| age > ABANDONED_AFTER),
                false => bytes > self.limit_bytes && !in_use(&file.name),
            };
            if goes && fs::remove_file(self.folder.join(&file.name)).is_ok() {
                bytes -= file.bytes;
            }
        }
    }
}

/// Deletes the tile packs in the cache, and returns how many bytes they took. Other files there are left alone.
pub fn clear_cache(options: &Options) -> Result<u64, Error> {
    let folder = Cache::lasting(options).folder;
    let delete = |file: &Listed| fs::remove_file(folder.join(&file.name)).map(|()| file.bytes);
    match list(&folder) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(0),
        files => files.and_then(|files| files.iter().map(delete).sum()).map_err(|cause| pack::failure(&folder, cause)),
    }
}

struct Listed {
    name: String,
    bytes: u64,
    changed: SystemTime,
}

fn list(folder: &Path) -> io::Result<Vec<Listed>> {
    let describe = |entry: fs::DirEntry| {
        let name = entry.file_name().into_string().ok();
        let suffixes = [pack::SUFFIX, pack::UNFINISHED_SUFFIX, DIGEST_SUFFIX];
        let name = name.filter(|name| suffixes.iter().any(|suffix| name.ends_with(suffix)))?;
        let metadata = entry.metadata().ok()?;
        Some(Listed { name, bytes: metadata.len(), changed: metadata.modified().ok()? })
    };
    Ok(fs::read_dir(folder)?.flatten().filter_map(describe).collect())
}
