//! The temporary files of this process, for a program that ends before their owners can remove them.

use crate::lock;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{fs, io};

/// `None` once they have been removed.
static PATHS: Mutex<Option<Vec<PathBuf>>> = Mutex::new(Some(Vec::new()));

/// Makes a temporary file or folder, and notes its path.
pub fn create<T: AsRef<Path>>(make: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    let mut paths = lock(&PATHS);
    let paths = paths.as_mut().ok_or_else(|| io::Error::other("the program is ending"))?;
    paths.retain(|path| path.exists());
    make().inspect(|made| paths.push(made.as_ref().to_owned()))
}

/// Deletes the packs that this process is baking, and those that it baked for this run only. All baking fails from
/// then on, so call it just before the program ends, as on Ctrl-C.
pub fn remove_temporary_files() {
    for path in lock(&PATHS).take().into_iter().flatten() {
        _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
    }
}
