//! What can go wrong.

use std::path::{Path, PathBuf};

/// What went wrong with a file.
pub type Cause = Box<dyn std::error::Error + Send + Sync>;

/// Why the renderer couldn't do something. Each displays as one complete message.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The adapter couldn't be opened, ran out of memory or was lost.
    #[error(transparent)]
    Gpu(#[from] kawara_gpu::GpuError),
    /// A scene or an environment is broken.
    #[error(transparent)]
    Scene(#[from] kawara_scene::SceneError),
    /// A texture couldn't be baked or streamed.
    #[error(transparent)]
    Textures(kawara_stream::Error),
    /// A settings file couldn't be read, or a picture couldn't be written.
    #[error("{}: {cause}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What went wrong with it.
        cause: Cause,
    },
    /// A setting's key or value is wrong.
    #[error("{0}")]
    Setting(String),
    /// An argument is wrong, such as a camera that isn't finite.
    #[error("{0}")]
    Argument(String),
    /// An index names nothing in the scene, or something that was removed.
    #[error("the scene has no {kind} {index}")]
    NotFound {
        /// What was looked for, such as "mesh".
        kind: &'static str,
        /// The index that was given.
        index: usize,
    },
    /// A mesh or material can't be removed while an instance has it, nor a texture while a material does.
    #[error("{kind} {index} can't be removed while it is in use")]
    InUse {
        /// What it is, such as "mesh".
        kind: &'static str,
        /// Its index.
        index: usize,
    },
    /// The adapter lacks what is named.
    #[error("the adapter doesn't support {0}")]
    Unsupported(String),
    /// Something needs more memory in one piece than the adapter can address.
    #[error("{what} needs {} MiB, and this adapter's limit is {} MiB", bytes >> 20, limit >> 20)]
    TooLarge {
        /// What does.
        what: String,
        /// Its size.
        bytes: u64,
        /// The most that it may take, in bytes.
        limit: u64,
    },
    /// The scene's instances have more triangles than ids can number.
    #[error("the scene has more than {limit} triangles with all its instances counted, which is this adapter's limit")]
    TooManyTriangles {
        /// The most that it may have.
        limit: u64,
    },
    /// One of the renderer's own shaders is wrong. This is a bug.
    #[error("the shader {file} is wrong: {cause}")]
    Shader {
        /// Its name.
        file: String,
        /// The compiler's message.
        cause: String,
    },
}

/// A host that looks for a lost device finds it in one place, whichever part noticed.
impl From<kawara_stream::Error> for Error {
    fn from(error: kawara_stream::Error) -> Self {
        match error {
            kawara_stream::Error::Gpu(error) => Self::Gpu(error),
            error => Self::Textures(error),
        }
    }
}

impl Error {
    pub(crate) fn shader(file: &str, cause: impl Into<String>) -> Self {
        Self::Shader { file: file.to_owned(), cause: cause.into() }
    }

    pub(crate) fn file(path: &Path, cause: impl Into<Cause>) -> Self {
        Self::File { path: path.to_owned(), cause: cause.into() }
    }
}
