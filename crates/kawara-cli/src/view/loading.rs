//! Reads scenes and environments on threads of their own, and again whenever their files change.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak, mpsc};
use std::time::{Duration, SystemTime};

use kawara::glam::{DVec3, Vec3};
use kawara::scene::{Bounds, TextureSlot};
use kawara::{Progress, Settings};

use super::Waker;
use super::shot::{Document, Handle};
use crate::arguments::{Shared, View};
use crate::failure::Failure;
use crate::setup::Backdrop;
use crate::viewpoint::bounds_in_motion;

/// How often files are looked at. A changed one is read once it has stayed the same for as long.
const WATCH_INTERVAL: Duration = Duration::from_millis(300);

pub enum News<T> {
    /// Work goes on; `Some` is the share of baking that is done.
    Working(Option<f32>),
    /// What to show meanwhile.
    Draft(Handle<T>),
    Ready(Handle<T>),
    Failed(Failure),
}

/// The thread of one file, which ends soon after this is dropped.
struct Source<T> {
    news: mpsc::Receiver<News<T>>,
    _alive: Arc<()>,
}

/// The file that is shown, and the one that takes its place if it can be read.
pub struct Slot<T> {
    shown: Option<Source<T>>,
    coming: Option<Source<T>>,
    waker: Waker,
    /// The latest [`News::Working`], until the work ends.
    pub working: Option<Option<f32>>,
}

impl<T: Send + Sync + 'static> Slot<T> {
    fn new(waker: Waker) -> Self {
        Self { shown: None, coming: None, waker, working: None }
    }

    pub fn clear(&mut self) {
        (self.shown, self.coming, self.working) = (None, None, None);
    }

    /// Gives up on the file that is being read.
    pub fn abandon(&mut self) {
        (self.coming, self.working) = (None, None);
    }

    /// The next draft, result or failure.
    pub fn receive(&mut self) -> Option<News<T>> {
        loop {
            let news = self.coming.as_ref().or(self.shown.as_ref())?.news.try_recv().ok()?;
            match news {
                News::Working(share) => {
                    self.working = Some(share);
                    continue;
                }
                News::Draft(_) => {}
                News::Ready(_) => (self.shown, self.working) = (self.coming.take().or(self.shown.take()), None),
                News::Failed(_) => self.abandon(),
            }
            return Some(news);
        }
    }

    /// `read` may send news, and may name more files to watch.
    fn start(
        &mut self,
        path: PathBuf,
        read: impl Fn(&Path, &(dyn Fn(News<T>) + Sync), &mut Vec<Watched>) -> Result<T, Failure> + Send + 'static,
    ) {
        let ((sender, news), alive, waker) = (mpsc::channel(), Arc::new(()), self.waker.clone());
        let wanted = Arc::downgrade(&alive);
        (self.coming, self.working) = (Some(Source { news, _alive: alive }), Some(None));
        std::thread::spawn(move || {
            let send = |news| {
                _ = sender.send(news);
                waker();
            };
            loop {
                send(News::Working(None));
                let mut files = vec![Watched::new(&path)];
                send(read(&path, &send, &mut files).map_or_else(News::Failed, |read| News::Ready(Handle::new(read))));
                if !wait_for_change(files, &wanted) {
                    break;
                }
            }
        });
    }
}

/// The viewer's files.
pub struct Files {
    pub documents: Slot<Document>,
    pub backdrops: Slot<Backdrop>,
}

impl Files {
    /// Starts on those of the command line.
    pub fn open(view: &View, settings: &Settings, waker: &Waker) -> Self {
        let mut files = Self { documents: Slot::new(waker.clone()), backdrops: Slot::new(waker.clone()) };
        files.documents.open(view.scene.clone(), view.shared.clone(), settings.clone());
        view.shared.env.iter().for_each(|name| files.backdrops.open(name.clone()));
        files
    }
}

impl Slot<Backdrop> {
    pub fn open(&mut self, name: PathBuf) {
        self.start(name, |name, _, _| Backdrop::open(name));
    }
}

impl Slot<Document> {
    pub fn open(&mut self, name: PathBuf, arguments: Shared, settings: Settings) {
        self.start(name, move |name, send, files| {
            let document = read_document(name, &arguments, &settings)?;
            files.extend(document.scene.files.iter().map(|path| Watched::new(path)));
            bake(&document, &settings, send)?;
            Ok(document)
        });
    }
}

fn read_document(name: &Path, arguments: &Shared, settings: &Settings) -> Result<Document, Failure> {
    let scene = kawara::open_scene_with(name, &arguments.loading.options(), &settings.demo)?;
    let animation = arguments.choose_animation(&scene, false)?;
    let bounds = bounds_in_motion(&scene, animation).filter(|bounds| bounds.radius() > 0.0);
    Ok(Document {
        name: name.into(),
        arguments: arguments.clone(),
        bounds: bounds.unwrap_or(Bounds { min: DVec3::NEG_ONE, max: DVec3::ONE }),
        aim: arguments.camera.aim(&scene, animation)?,
        animation,
        is_draft: false,
        scene,
    })
}

/// Fills the cache, and sends a draft if that takes any work.
fn bake(document: &Document, settings: &Settings, send: &(dyn Fn(News<Document>) + Sync)) -> Result<(), Failure> {
    let last_percent = AtomicU64::new(u64::MAX);
    let report = |Progress { done, total, .. }| {
        let percent = 100 * done / total.max(1);
        let last = last_percent.swap(percent, Ordering::Relaxed);
        if last == u64::MAX {
            send(News::Draft(Handle::new(without_textures(document))));
        }
        if last != percent {
            send(News::Working(Some(percent as f32 / 100.0)));
        }
    };
    // In the common pool, the draft's upload would wait behind all the baking.
    let threads = rayon::ThreadPoolBuilder::new().build().map_err(Failure::window)?;
    match threads.install(|| kawara::bake(&document.scene, &settings.textures, report)) {
        // A renderer makes do with a cache that it can't write.
        Ok(_) | Err(kawara::Error::Textures(kawara::stream::Error::Cache { .. })) => Ok(()),
        Err(error) => Err(error.into()),
    }
}

/// Factors that only scale a texture are replaced by what textures usually hold: no metal, no glow, a middle grey.
fn without_textures(document: &Document) -> Document {
    let mut draft = Document { is_draft: true, ..document.clone() };
    draft.scene.textures.clear();
    for material in &mut draft.scene.materials {
        for slot in std::mem::take(&mut material.textures).into_keys() {
            match slot {
                TextureSlot::BaseColor => material.base_color *= Vec3::splat(0.4).extend(1.0),
                TextureSlot::MetallicRoughness => material.metallic = 0.0,
                TextureSlot::Emissive => material.emissive = Vec3::ZERO,
                _ => {}
            }
        }
    }
    draft
}

/// A file, with its length and time of change when it was last looked at.
struct Watched {
    path: PathBuf,
    stamp: Option<(u64, SystemTime)>,
}

impl Watched {
    fn new(path: &Path) -> Self {
        let stamp = path.metadata().and_then(|metadata| Ok((metadata.len(), metadata.modified()?))).ok();
        Self { path: path.into(), stamp }
    }

    fn has_changed(&mut self) -> bool {
        let now = Self::new(&self.path);
        std::mem::replace(self, now).stamp != self.stamp
    }
}

/// Waits until some file has changed and whoever writes it has finished. `false` if nobody cares any more.
fn wait_for_change(mut files: Vec<Watched>, wanted: &Weak<()>) -> bool {
    let mut was_changing = false;
    while wanted.strong_count() > 0 {
        std::thread::sleep(WATCH_INTERVAL);
        let is_changing = files.iter_mut().map(Watched::has_changed).filter(|&changed| changed).count() > 0;
        if was_changing && !is_changing {
            return wanted.strong_count() > 0;
        }
        was_changing = is_changing;
    }
    false
}
