//! The tile pack: one texture's tiles in one file. `docs/streaming.md` describes the format.

use crate::layout::{Encoding, Format, Layout};
use crate::{Error, image, lock};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// Goes up with any change to the format, or to what baking makes of a source.
pub const VERSION: u32 = 1;
pub const SUFFIX: &str = ".kawara-tiles";
pub const UNFINISHED_SUFFIX: &str = ".kawara-unfinished";

const MAGIC: u64 = u64::from_le_bytes(*b"KAWATILE");
const HEADER_WORDS: usize = 6;

/// Where a tile is in the file.
#[derive(Clone, Copy, Debug, Default)]
struct Entry {
    offset: u64,
    /// Less than the tile's own length if it is compressed.
    length: u64,
    checksum: u64,
}

/// A pack's index. Its file is opened for each batch of reads, since a scene may have more packs than a process may
/// have open files.
#[derive(Debug)]
pub struct Pack {
    pub path: PathBuf,
    pub layout: Layout,
    pub file_bytes: u64,
    entries: Vec<Entry>,
}

pub fn failure(path: &Path, cause: io::Error) -> Error {
    Error::Cache { path: path.to_owned(), cause }
}

fn damaged(what: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, what.into())
}

fn read_exactly(file: &mut File, bytes: &mut [u8]) -> io::Result<()> {
    file.read_exact(bytes).map_err(|error| match error.kind() {
        io::ErrorKind::UnexpectedEof => damaged("the pack is cut short"),
        _ => error,
    })
}

fn read_words(file: &mut File, count: usize) -> io::Result<Vec<u64>> {
    let mut words = vec![[0; 8]; count];
    read_exactly(file, words.as_flattened_mut())?;
    Ok(words.into_iter().map(u64::from_le_bytes).collect())
}

/// The header, the index, and a checksum of both.
fn head(layout: &Layout, entries: &[Entry]) -> Vec<u8> {
    let [width, height] = layout.size.map(u64::from);
    let header: [u64; HEADER_WORDS] =
        [MAGIC, VERSION.into(), width, height, layout.format.encoding as u64, layout.format.srgb.into()];
    let index = entries.iter().flat_map(|entry| [entry.offset, entry.length, entry.checksum]);
    let mut bytes: Vec<u8> = header.into_iter().chain(index).flat_map(u64::to_le_bytes).collect();
    bytes.extend(xxh3_64(&bytes).to_le_bytes());
    bytes
}

impl Pack {
    pub fn open(path: &Path) -> io::Result<Self> {
        let mut file = File::open(path)?;
        let file_bytes = file.metadata()?.len();
        let header = read_words(&mut file, HEADER_WORDS)?;
        let size = [header[2], header[3]];
        let encoding = Encoding::ALL.into_iter().find(|&encoding| encoding as u64 == header[4]);
        let is_sound = header[..2] == [MAGIC, VERSION.into()]
            && size.iter().all(|side| (1..=image::MAX_SIDE.into()).contains(side));
        let encoding = encoding.filter(|_| is_sound).ok_or_else(|| damaged("the pack's header is damaged"))?;
        let layout = Layout::new(size.map(|side| side as u32), Format { encoding, srgb: header[5] != 0 });

        let words = read_words(&mut file, 3 * layout.tile_count() as usize + 1)?;
        let (index, checksum) = words.as_chunks();
        let entries: Vec<_> =
            index.iter().map(|&[offset, length, checksum]| Entry { offset, length, checksum }).collect();
        let fits = (0..).zip(&entries).all(|(tile, entry)| entry.length <= layout.stored_bytes(tile) as u64);
        if !fits || !head(&layout, &entries).ends_with(&checksum[0].to_le_bytes()) {
            return Err(damaged("the pack's index is damaged"));
        }
        if entries.iter().any(|entry| entry.offset.saturating_add(entry.length) > file_bytes) {
            return Err(damaged("the pack is cut short"));
        }
        Ok(Self { path: path.to_owned(), layout, file_bytes, entries })
    }

    /// Tells a tile's contents from those that another baking might give it.
    pub fn checksum(&self, tile: u32) -> u64 {
        self.entries[tile as usize].checksum
    }

    /// Reads and verifies a tile from this pack's `file`, into `bytes` of the tile's own length. `scratch` only grows.
    pub fn read(&self, file: &mut File, tile: u32, bytes: &mut [u8], scratch: &mut Vec<u8>) -> io::Result<()> {
        let (entry, length) = (self.entries[tile as usize], bytes.len());
        let is_compressed = entry.length < length as u64;
        if is_compressed {
            scratch.resize(scratch.len().max(length), 0);
        }
        let stored = if is_compressed { &mut scratch[..entry.length as usize] } else { &mut *bytes };
        file.seek(SeekFrom::Start(entry.offset))?;
        read_exactly(file, stored)?;
        let mut is_sound = xxh3_64_with_seed(stored, tile.into()) == entry.checksum;
        if is_sound && is_compressed {
            is_sound = lz4_flex::block::decompress_into(&scratch[..entry.length as usize], bytes)
                .is_ok_and(|got| got == length);
        }
        if is_sound { Ok(()) } else { Err(damaged(format!("tile {tile} of the pack is damaged"))) }
    }
}

/// Takes tiles from many threads in any order. Dropped unfinished, it leaves nothing behind.
pub struct PackWriter {
    path: PathBuf,
    layout: Layout,
    lz4: bool,
    state: Mutex<Written>,
}

struct Written {
    file: tempfile::NamedTempFile,
    entries: Vec<Entry>,
    bytes: u64,
}

impl PackWriter {
    pub fn create(path: &Path, layout: Layout, lz4: bool) -> Result<Self, Error> {
        let entries = vec![Entry::default(); layout.tile_count() as usize];
        let bytes = head(&layout, &entries).len() as u64;
        // Made as any other file is, so that those who share the cache can read it.
        let create = |path: &Path| {
            let mut file = File::create_new(path)?;
            file.seek(SeekFrom::Start(bytes)).map(|_| file)
        };
        let file = crate::temporary::create(|| {
            tempfile::Builder::new().suffix(UNFINISHED_SUFFIX).make_in(path.parent().unwrap_or(path), create)
        });
        let state = Mutex::new(Written { file: file.map_err(|cause| failure(path, cause))?, entries, bytes });
        Ok(Self { path: path.to_owned(), layout, lz4, state })
    }

    pub fn write(&self, tile: u32, bytes: &[u8]) -> Result<(), Error> {
        let compressed = self.lz4.then(|| lz4_flex::block::compress(bytes));
        let stored = compressed.as_deref().filter(|compressed| compressed.len() < bytes.len()).unwrap_or(bytes);
        let (length, checksum) = (stored.len() as u64, xxh3_64_with_seed(stored, tile.into()));
        let state = &mut *lock(&self.state);
        state.entries[tile as usize] = Entry { offset: state.bytes, length, checksum };
        state.bytes += length;
        state.file.as_file_mut().write_all(stored).map_err(|cause| failure(&self.path, cause))
    }

    /// Nothing waits for the disk: after a power cut, the checksums tell what didn't reach it.
    pub fn finish(self) -> Result<Pack, Error> {
        let Self { path, layout, state, .. } = self;
        let Written { mut file, entries, bytes } = state.into_inner().unwrap_or_else(|poison| poison.into_inner());
        let written = file.rewind().and_then(|()| file.write_all(&head(&layout, &entries)));
        written.and_then(|()| replace(file.into_temp_path(), &path)).map_err(|cause| failure(&path, cause))?;
        Ok(Pack { path, layout, file_bytes: bytes, entries })
    }
}

/// Windows refuses to replace a file that is open. Readers keep a pack open for one batch, so they are waited for.
fn replace(mut finished: tempfile::TempPath, path: &Path) -> io::Result<()> {
    for _ in 0..100 {
        match finished.persist(path) {
            Err(refusal) if cfg!(windows) && refusal.error.kind() == io::ErrorKind::PermissionDenied => {
                finished = refusal.path
            }
            outcome => return Ok(outcome?),
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    Ok(finished.persist(path)?)
}
