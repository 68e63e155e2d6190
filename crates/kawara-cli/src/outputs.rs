//! The names of the files that are to be written, checked before any time is spent on what goes in them.

use std::collections::{BTreeSet, HashMap};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use crate::failure::Failure;
use crate::files::uninterrupted;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Png,
    Exr,
}

impl Format {
    pub fn of(path: &Path) -> Option<Self> {
        let has = |wanted| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted));
        [("png", Self::Png), ("exr", Self::Exr)].into_iter().find(|&(name, _)| has(name)).map(|(_, format)| format)
    }
}

/// The outputs as the user named them, by the canonical paths that they lead to.
pub struct Outputs(HashMap<PathBuf, PathBuf>);

impl Outputs {
    /// Finds what would stop the files from being written.
    pub fn check(paths: impl IntoIterator<Item = PathBuf>) -> Result<Self, Failure> {
        let (mut outputs, mut tried_folder) = (HashMap::new(), None);
        for path in paths {
            let refuse = |cause: &str| kawara::Error::File { path: path.clone(), cause: cause.into() };
            // It would be replaced, and not written to.
            if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
                return Err(refuse(if path.is_dir() { "it is a folder" } else { "it is not an ordinary file" }).into());
            }
            let folder = folder_of(&path).canonicalize().ok().filter(|folder| folder.is_dir());
            let folder = folder.ok_or_else(|| refuse("its folder doesn't exist"))?;
            if tried_folder.replace(folder.clone()).as_ref() != Some(&folder) {
                uninterrupted(|| tempfile::tempfile_in(&folder).map(drop))
                    .map_err(|error| refuse(&format!("its folder can't be written to: {}", error.kind())))?;
            }
            let place = path.canonicalize().unwrap_or_else(|_| folder.join(path.file_name().unwrap_or_default()));
            if outputs.insert(place, path.clone()).is_some() {
                return Err(Failure::Usage(format!("{} is named for two outputs", path.display())));
            }
        }
        Ok(Self(outputs))
    }

    /// Refuses to go on if one of the outputs would replace one of `inputs`, under whatever name.
    pub fn spare<'a>(&self, inputs: impl IntoIterator<Item = &'a Path>) -> Result<(), Failure> {
        match inputs.into_iter().find_map(|input| self.0.get(&input.canonicalize().ok()?)) {
            Some(output) => Err(Failure::Usage(format!("{} is an input, and would be overwritten", output.display()))),
            None => Ok(()),
        }
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// What comes before and after the last run of two or more `#` in the file's name, and the run's length.
fn split(pattern: &Path) -> Option<(&str, &str, usize)> {
    let name = pattern.file_name()?.to_str()?;
    let end = name.rfind("##")? + 2;
    let before = name[..end].trim_end_matches('#');
    Some((before, &name[end..], end - before.len()))
}

/// The path with its `#`s replaced by the frame number, padded to their length.
pub fn numbered(pattern: &Path, frame: u32) -> PathBuf {
    let Some((before, after, width)) = split(pattern) else { return pattern.to_owned() };
    pattern.with_file_name(format!("{before}{frame:0width$}{after}"))
}

/// The first frame's file, and those of the others that are there already. A range may be too long to go through.
pub fn first_and_existing(pattern: &Path, frames: &RangeInclusive<u32>) -> Vec<PathBuf> {
    let number = |entry: std::fs::DirEntry| {
        let ((before, after, _), name) = (split(pattern)?, entry.file_name().into_string().ok()?);
        // Whatever the letters' case, which some file systems ignore.
        name.get(before.len()..name.len().checked_sub(after.len())?)?.parse().ok()
    };
    let listed = std::fs::read_dir(folder_of(pattern)).into_iter().flatten().flatten().filter_map(number);
    let existing = listed.filter(|frame| frames.contains(frame) && numbered(pattern, *frame).exists());
    let numbers: BTreeSet<u32> = existing.chain([*frames.start()]).collect();
    numbers.into_iter().map(|frame| numbered(pattern, frame)).collect()
}
