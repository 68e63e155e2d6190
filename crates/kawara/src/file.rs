//! Files that are written whole or not at all.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use crate::{Cause, Error};

/// Writes beside `path` and renames, so that a failure leaves what was there before.
/// An earlier file's permissions stay.
pub fn write_whole(path: &Path, write: impl FnOnce(&mut BufWriter<&File>) -> Result<(), Cause>) -> Result<(), Error> {
    let attempt = || -> Result<(), Cause> {
        // A link stays, and what it leads to is replaced.
        let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        // Made as any new file is, and not for its owner's eyes alone as temporary files are.
        let temporary = tempfile::Builder::new().prefix(".kawara-").make_in(folder, |path| File::create_new(path))?;
        // Only where they differ, since some file systems have one set for all files and refuse any change.
        let usual = temporary.as_file().metadata()?.permissions();
        if let Some(kept) = path.metadata().ok().map(|old| old.permissions()).filter(|kept| *kept != usual) {
            temporary.as_file().set_permissions(kept)?;
        }
        let mut file = BufWriter::new(temporary.as_file());
        write(&mut file)?;
        file.flush()?;
        drop(file);
        temporary.persist(&path).map_err(|failure| failure.error)?;
        Ok(())
    };
    attempt().map_err(|cause| Error::file(path, cause))
}
