//! Opening input files.

use std::{
    fs::File,
    io::{Read, Seek},
    path::Path,
};

use crate::error::{Result, ensure};

/// An open file that is known to hold content of its own.
pub(crate) struct Input {
    pub file: File,
    pub length: usize,
    /// The first bytes, which tell the format.
    pub head: Vec<u8>,
}

impl Input {
    pub fn open(path: &Path) -> Result<Self> {
        // Checked before opening, which blocks on a named pipe.
        let metadata = path.metadata()?;
        ensure!(!metadata.is_dir(), "this is a folder, not a file");
        ensure!(metadata.is_file(), "this is not a regular file");
        ensure!(metadata.len() > 0, "the file is empty");
        let mut file = File::open(path)?;
        let mut head = Vec::new();
        file.by_ref().take(64).read_to_end(&mut head)?;
        file.rewind()?;
        ensure!(
            !head.starts_with(b"version https://git-lfs"),
            "this is a Git LFS pointer, not the file itself; run `git lfs pull`"
        );
        Ok(Self { file, length: usize::try_from(metadata.len()).unwrap_or(usize::MAX), head })
    }
}
