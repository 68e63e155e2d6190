//! Why a scene can't be loaded or drawn.

use std::path::{Path, PathBuf};

/// Why a scene can't be loaded or drawn. Each displays as one complete message.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SceneError {
    /// A file is unreadable, broken, unsupported or past a limit.
    #[error("{}: {fault}", file.display())]
    File {
        /// The scene or environment that was asked for.
        file: PathBuf,
        /// What is wrong with it.
        fault: Fault,
    },
    /// Images that the scene's materials use were not found.
    #[error("{}: missing textures: {}", file.display(), quoted(missing))]
    MissingTextures {
        /// The scene.
        file: PathBuf,
        /// Every such image, as the scene spells it.
        missing: Vec<String>,
    },
    /// A scene or mesh breaks a rule of its type.
    #[error("invalid scene: {0}")]
    Invalid(Fault),
    /// A name or index selects nothing.
    #[error("there is no {kind} {wanted:?}; {}", choices(kind, available))]
    NotFound {
        /// What was looked for, such as "camera".
        kind: &'static str,
        /// The name or index that was given.
        wanted: String,
        /// The names that exist, by index.
        available: Vec<String>,
    },
}

/// Something wrong, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{place}{}{cause}", if place.is_empty() { "" } else { ": " })]
pub struct Fault {
    /// A path such as `meshes[2].primitives[0]`; empty for the whole.
    pub place: String,
    /// What is wrong there.
    pub cause: String,
}

pub(crate) type Result<T, E = Fault> = std::result::Result<T, E>;

impl Fault {
    pub(crate) fn new(cause: impl ToString) -> Self {
        Self { place: String::new(), cause: cause.to_string() }
    }

    pub(crate) fn in_file(self, file: &Path) -> SceneError {
        SceneError::File { file: file.to_owned(), fault: self }
    }
}

impl From<std::io::Error> for Fault {
    fn from(error: std::io::Error) -> Self {
        Self::new(error)
    }
}

/// Returns a formatted [`Fault`] unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($cause:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::error::Fault::new(format_args!($($cause)+)));
        }
    };
}
pub(crate) use ensure;

/// Builds a fault's place from the inside out as the fault travels up.
pub(crate) trait Locate: Sized {
    /// The fault lies in `outer`, or in something that `outer` refers to.
    fn at(self, outer: impl std::fmt::Display) -> Self;

    fn at_item(self, list: &str, index: usize) -> Self {
        self.at(format_args!("{list}[{index}]"))
    }
}

impl<T> Locate for Result<T> {
    fn at(self, outer: impl std::fmt::Display) -> Self {
        self.map_err(|Fault { place, cause }| {
            let place = if place.is_empty() { outer.to_string() } else { format!("{outer} > {place}") };
            Fault { place, cause }
        })
    }
}

/// Follows an index into the list called `name`.
pub(crate) fn item<'a, T>(list: &'a [T], name: &str, index: usize) -> Result<&'a T> {
    list.get(index).ok_or_else(|| Fault::new(format_args!("{name}[{index}] is out of range: there are {}", list.len())))
}

/// The position of `wanted` among `names`, or else `wanted` read as an index.
pub(crate) fn find<'a>(
    kind: &'static str,
    names: impl ExactSizeIterator<Item = &'a str> + Clone,
    wanted: &str,
) -> Result<usize, SceneError> {
    let by_name = names.clone().position(|name| name == wanted);
    by_name.or_else(|| wanted.parse().ok().filter(|&index| index < names.len())).ok_or_else(|| SceneError::NotFound {
        kind,
        wanted: wanted.to_owned(),
        available: names.map(str::to_owned).collect(),
    })
}

pub(crate) fn quoted(names: &[impl std::fmt::Debug]) -> String {
    names.iter().map(|name| format!("{name:?}")).collect::<Vec<_>>().join(", ")
}

fn choices(kind: &str, names: &[String]) -> String {
    let listed: Vec<_> = names
        .iter()
        .enumerate()
        .map(|(index, name)| if name.is_empty() { index.to_string() } else { format!("{index} {name:?}") })
        .collect();
    if listed.is_empty() { format!("the file has no {kind}s") } else { format!("choose from {}", listed.join(", ")) }
}
