//! What is to be seen.

use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kawara::glam::DVec3;
use kawara::scene::{Bounds, Projection};
use kawara::settings::Mode;
use kawara::{Camera, Scene, Settings};

use super::navigation::Gaze;
use crate::arguments::Shared;
use crate::setup::Backdrop;
use crate::viewpoint::{Aim, Viewpoint};

/// Something large that never changes, and so is equal only to its own clones.
pub struct Handle<T>(Arc<T>);

impl<T> Handle<T> {
    pub fn new(value: T) -> Self {
        Self(Arc::new(value))
    }
}

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> PartialEq for Handle<T> {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl<T> Deref for Handle<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

/// A scene as it was read.
#[derive(Clone)]
pub struct Document {
    pub name: PathBuf,
    /// The arguments that it was opened with.
    pub arguments: Shared,
    pub scene: Scene,
    /// With some size, even if the scene is empty.
    pub bounds: Bounds,
    pub aim: Aim,
    /// The animation that they name, or else a demo's own.
    pub animation: Option<usize>,
    /// Whether it stands in, without textures, until those are baked.
    pub is_draft: bool,
}

/// All that decides the picture.
#[derive(Clone, PartialEq)]
pub struct Shot {
    pub document: Option<Handle<Document>>,
    pub backdrop: Option<Handle<Backdrop>>,
    pub variant: Option<String>,
    /// `None` is the rest pose.
    pub animation: Option<usize>,
    /// Into the animation and the camera's path; `None` if neither plays.
    pub seconds: Option<f64>,
    pub viewpoint: Viewpoint,
    /// In place of the viewpoint's own, in radians.
    pub fov: Option<f32>,
    pub settings: Settings,
    /// Whether the reference is drawn beside real time.
    pub compares: bool,
    /// Counts the camera's jumps, after each of which history is of no use.
    pub take: u32,
}

impl Shot {
    pub fn traces_reference(&self) -> bool {
        self.compares || self.settings.mode == Mode::Reference
    }

    /// Seconds after which all that moves starts over.
    pub fn duration(&self) -> Option<f64> {
        self.viewpoint.duration(&self.document.as_ref()?.scene, self.animation)
    }

    /// The `kawara render` command that draws this, quoted for a POSIX shell. A free camera's target is `distance`
    /// ahead.
    pub fn command(&self, [width, height]: [u32; 2], distance: f64) -> Option<String> {
        let document = self.document.as_ref()?;
        let text = |path: &Path| path.to_string_lossy().into_owned();
        // Alone, a name that starts with a dash would be an option.
        let is_dashed = text(&document.name).starts_with('-');
        let scene = text(&Path::new(if is_dashed { "." } else { "" }).join(&document.name));
        let mut options = vec![("--size", Some(format!("{width}x{height}")))];
        let mut fov = self.fov;
        match &self.viewpoint {
            Viewpoint::Scene(index) => {
                // A camera may be named as another is numbered.
                let choices = [document.scene.cameras[*index].name.clone(), index.to_string()];
                let finds_it =
                    |name: &String| !name.is_empty() && document.scene.find_camera(name).ok() == Some(*index);
                options.push(("--camera", choices.into_iter().find(finds_it)));
            }
            Viewpoint::Path => {}
            Viewpoint::Fixed(camera) => {
                let Gaze { eye, target, .. } = Gaze::of(camera, distance);
                options.extend([("--eye", Some(point(eye, distance))), ("--target", Some(point(target, distance)))]);
                if let Camera { projection: Projection::Perspective { vertical_fov }, .. } = camera {
                    fov = fov.or(Some(*vertical_fov));
                }
            }
        }
        let (arguments, loading) = (&document.arguments, &document.arguments.loading);
        options.extend([
            ("--fov", fov.map(|radians| rounded(radians.to_degrees().into(), 3))),
            ("--scene", loading.gltf_scene.clone()),
            ("--confine-to", loading.confine_to.as_deref().map(text)),
            ("--env", self.backdrop.as_ref().map(|backdrop| text(&backdrop.name))),
            ("--variant", self.variant.clone()),
            ("--animation", self.animation.map(|index| index.to_string())),
            ("--time", self.seconds.map(|seconds| rounded(seconds, 4))),
            ("--adapter", arguments.adapter.clone()),
        ]);
        let defaults = Settings::default().values();
        let changed = self.settings.values().into_iter().filter(|(key, value)| defaults.get(key) != Some(value));
        options.extend(changed.map(|(key, value)| ("--set", Some(format!("{key}={value}")))));

        let mut words = vec!["kawara render".into(), quoted(&scene), "-o picture.png".into()];
        for (option, value) in options {
            words.extend(
                value.map(|value| {
                    format!("{option}{}{}", if value.starts_with('-') { "=" } else { " " }, quoted(&value))
                }),
            );
        }
        words.extend(loading.allow_missing_textures.then(|| "--allow-missing-textures".into()));
        Some(words.join(" "))
    }
}

fn quoted(word: &str) -> String {
    // Words of numbers and settings mean nothing to a shell, and read better bare.
    if !word.is_empty() && word.chars().all(|letter| letter.is_ascii_alphanumeric() || "=,._-".contains(letter)) {
        return word.into();
    }
    // Names come from files, and a control character would act when the command is pasted.
    let printable = crate::failure::printable(word).replace('\n', " ");
    shlex::try_quote(&printable).unwrap_or_default().into_owned()
}

/// To a hundred-thousandth of `distance`, which is far below a pixel.
fn point(point: DVec3, distance: f64) -> String {
    let decimals = (5.0 - distance.log10()).ceil().clamp(0.0, 15.0) as i32;
    point.to_array().map(|coordinate| rounded(coordinate, decimals)).join(",")
}

fn rounded(number: f64, decimals: i32) -> String {
    let scale = 10f64.powi(decimals);
    // Adding zero drops the sign of -0.
    ((number * scale).round() / scale + 0.0).to_string()
}
