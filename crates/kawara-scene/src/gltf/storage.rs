//! Bytes that are either in memory or still in a file.

use std::{borrow::Cow, fs::File, io, io::Read, sync::Arc};

use crate::{
    error::{Result, ensure},
    file::Input,
};

/// A larger file is read a piece at a time, so that it is never in memory beside the meshes made from it. A smaller
/// one is read at once, so that a scene of thousands of buffers doesn't hold thousands of files open.
const LARGEST_READ_WHOLE: usize = 16 << 20;

pub(super) enum Storage {
    Memory(Vec<u8>),
    File { file: File, length: usize },
}

impl Storage {
    pub fn of_file(Input { file, length, .. }: Input) -> io::Result<Self> {
        if length > LARGEST_READ_WHOLE {
            return Ok(Self::File { file, length });
        }
        let mut bytes = Vec::with_capacity(length);
        file.take(length as u64).read_to_end(&mut bytes)?;
        Ok(Self::Memory(bytes))
    }
}

/// A range that is known to lie inside its storage.
#[derive(Clone)]
pub(super) struct Span {
    storage: Arc<Storage>,
    start: usize,
    length: usize,
}

impl From<Vec<u8>> for Span {
    fn from(bytes: Vec<u8>) -> Self {
        Self::whole(Arc::new(Storage::Memory(bytes)))
    }
}

impl Span {
    pub fn whole(storage: Arc<Storage>) -> Self {
        let length = match &*storage {
            Storage::Memory(bytes) => bytes.len(),
            Storage::File { length, .. } => *length,
        };
        Self { storage, start: 0, length }
    }

    pub fn len(&self) -> usize {
        self.length
    }

    pub fn slice(&self, offset: usize, length: usize) -> Result<Self> {
        let fits = offset.checked_add(length).is_some_and(|end| end <= self.length);
        ensure!(fits, "{length} bytes at offset {offset} don't fit in the {} bytes of its buffer", self.length);
        Ok(Self { storage: self.storage.clone(), start: self.start + offset, length })
    }

    pub fn read_all(&self) -> io::Result<Cow<'_, [u8]>> {
        match &*self.storage {
            Storage::Memory(bytes) => Ok(Cow::Borrowed(&bytes[self.start..][..self.length])),
            Storage::File { .. } => {
                let mut bytes = vec![0; self.length];
                self.read_into(&mut bytes)?;
                Ok(Cow::Owned(bytes))
            }
        }
    }

    /// Fills `destination`, which is as long as the span.
    pub fn read_into(&self, destination: &mut [u8]) -> io::Result<()> {
        match &*self.storage {
            Storage::Memory(bytes) => {
                destination.copy_from_slice(&bytes[self.start..][..self.length]);
                Ok(())
            }
            Storage::File { file, .. } => FileAt { file, offset: self.start as u64 }.read_exact(destination),
        }
    }
}

/// A reader with a position of its own, so that threads can share a file.
struct FileAt<'a> {
    file: &'a File,
    offset: u64,
}

impl Read for FileAt<'_> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        #[cfg(unix)]
        let count = std::os::unix::fs::FileExt::read_at(self.file, bytes, self.offset)?;
        #[cfg(windows)]
        let count = std::os::windows::fs::FileExt::seek_read(self.file, bytes, self.offset)?;
        self.offset += count as u64;
        Ok(count)
    }
}
