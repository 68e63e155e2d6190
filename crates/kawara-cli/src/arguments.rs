//! The command line.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use clap::builder::{PossibleValue, PossibleValuesParser};
use clap::{Args, Parser, ValueEnum};
use kawara::Settings;
use kawara::glam::DVec3;
use kawara::scene::LoadOptions;

use crate::bench;
use crate::failure::Failure;

const EXAMPLES: &str = "\
Examples:
  kawara view scene.glb
  kawara render demo:courtyard -o courtyard.png
  kawara bench demo:lights --set demo.lights=65536 --json";

const VIEW_EXAMPLES: &str = "\
Examples:
  kawara view
  kawara view scene.glb --env studio.hdr --config kawara.toml

In the window, F1 lists the keys.";

const RENDER_EXAMPLES: &str = "\
Examples:
  kawara render demo:courtyard -o courtyard.png
  kawara render scene.glb -o scene.exr --eye 8,2,0 --target 0,3,0 --fov 60 --set mode=reference
  kawara render scene.glb -o 'walk-####.png' --animation Walk --frames 0..59 --skip-existing";

const BENCH_EXAMPLES: &str = "\
Examples:
  kawara bench demo:lights --set demo.lights=65536 --json
  kawara bench scene.glb --budget trace=4 --trace trace.json";

const COMPLETIONS_EXAMPLES: &str = "\
Examples:
  kawara completions bash > ~/.local/share/bash-completion/completions/kawara
  kawara completions fish > ~/.config/fish/completions/kawara.fish";

/// Draws glTF scenes with virtual textures, thousands of lights and ray-traced light.
#[derive(Parser)]
#[command(name = "kawara", version, after_help = EXAMPLES)]
pub enum Command {
    /// Fly through a scene in a window.
    #[command(after_help = VIEW_EXAMPLES)]
    View(View),
    /// Render a picture or a sequence, with no display.
    #[command(after_help = RENDER_EXAMPLES)]
    Render(Render),
    /// Compress a scene's textures into the cache ahead of time.
    Bake(Bake),
    /// Time frames, pass by pass.
    #[command(after_help = BENCH_EXAMPLES)]
    Bench(Bench),
    /// Describe the adapters, and the path that Kawara takes on each.
    Info(Info),
    /// Print a script that completes this program's arguments in a shell.
    #[command(after_help = COMPLETIONS_EXAMPLES)]
    Completions {
        /// The shell.
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
pub struct View {
    /// A .gltf or .glb file, demo:courtyard, demo:lights or demo:terrain.
    #[arg(default_value = "demo:courtyard")]
    pub scene: PathBuf,
    /// The window's size in pixels [default: 1280x720, times the display's scale].
    #[arg(long, value_name = "WxH", value_parser = parse_size)]
    pub size: Option<[u32; 2]>,
    /// Whether the window is drawn by the renderer's device.
    #[arg(long, value_name = "HOW", default_value = "auto")]
    pub window_device: WindowDevice,
    #[command(flatten)]
    pub shared: Shared,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum WindowDevice {
    /// Shared, unless the adapter is a software one or can't draw to the display.
    Auto,
    /// Pictures never leave the GPU.
    Shared,
    /// Pictures are copied through memory, and the panel stays quick however slow they are.
    Separate,
}

#[derive(Args)]
pub struct Render {
    /// A .gltf or .glb file, demo:courtyard, demo:lights or demo:terrain.
    pub scene: PathBuf,
    /// A .png file, or an .exr file of linear radiance. #### stands for the frame number.
    #[arg(short, long, value_name = "FILE")]
    pub output: PathBuf,
    /// The picture's size [default: 1920x1080, or 640x360 on a software adapter].
    #[arg(long, value_name = "WxH", value_parser = parse_size)]
    pub size: Option<[u32; 2]>,
    /// The moment of the animation to draw.
    #[arg(long, value_name = "SECONDS", value_parser = parse_number, conflicts_with = "frames", allow_negative_numbers = true)]
    pub time: Option<f64>,
    /// The frames of the animation to draw, both ends included.
    #[arg(long, value_name = "A..B", value_parser = parse_frames)]
    pub frames: Option<RangeInclusive<u32>>,
    /// Frames in a second.
    #[arg(long, default_value = "30", value_parser = parse_positive)]
    pub fps: f64,
    /// Leave the frames whose files are there already.
    #[arg(long)]
    pub skip_existing: bool,
    /// Leave the background out, and make alpha the coverage.
    #[arg(long)]
    pub transparent: bool,
    /// Write timings and memory use as JSON.
    #[arg(long, value_name = "FILE")]
    pub stats: Option<PathBuf>,
    #[command(flatten)]
    pub shared: Shared,
}

#[derive(Args)]
pub struct Bake {
    /// A .gltf or .glb file, demo:courtyard or demo:terrain.
    #[arg(required_unless_present = "clear")]
    pub scene: Option<PathBuf>,
    /// Delete every tile pack in the cache first.
    #[arg(long)]
    pub clear: bool,
    #[command(flatten)]
    pub loading: Loading,
    #[command(flatten)]
    pub settings: SettingsArguments,
}

#[derive(Args)]
pub struct Bench {
    /// A .gltf or .glb file, demo:courtyard, demo:lights or demo:terrain.
    pub scene: PathBuf,
    /// The picture's size [default: 1920x1080, or 640x360 on a software adapter].
    #[arg(long, value_name = "WxH", value_parser = parse_size)]
    pub size: Option<[u32; 2]>,
    /// How many frames to time.
    #[arg(long, value_name = "N", default_value = "200", value_parser = clap::value_parser!(u32).range(1..))]
    pub frames: u32,
    /// Print JSON.
    #[arg(long)]
    pub json: bool,
    /// Then jump to each later shot of a demo's camera path, and time how long textures take to sharpen.
    #[arg(long)]
    pub cuts: bool,
    /// The milliseconds that build, trace or shade may take before advice is given [default: 5, 10 and 8].
    #[arg(long, value_name = "PART=MS", value_parser = parse_budget)]
    pub budget: Vec<(String, f64)>,
    /// Write every frame's passes as a trace that ui.perfetto.dev opens.
    #[arg(long, value_name = "FILE")]
    pub trace: Option<PathBuf>,
    /// Save the last frame as a PNG file, as real time drew it.
    #[arg(long, value_name = "FILE")]
    pub last_frame: Option<PathBuf>,
    #[command(flatten)]
    pub shared: Shared,
}

#[derive(Args)]
pub struct Info {
    /// Print JSON.
    #[arg(long)]
    pub json: bool,
}

/// What every command that draws takes.
#[derive(Args, Clone)]
pub struct Shared {
    /// Part of an adapter's name, or its index in `kawara info`.
    #[arg(long, value_name = "NAME|INDEX")]
    pub adapter: Option<String>,
    #[command(flatten)]
    pub camera: CameraArguments,
    /// An .hdr or .exr panorama, `sky` or `none` [default: the sky if no light in the scene shines].
    #[arg(long, value_name = "FILE|sky|none", help_heading = "Scene")]
    pub env: Option<PathBuf>,
    /// Turns the environment about the vertical, anticlockwise from above.
    #[arg(long, value_name = "DEGREES", value_parser = parse_number, allow_negative_numbers = true, help_heading = "Scene")]
    pub env_rotation: Option<f64>,
    /// Multiplies the environment's light.
    #[arg(long, value_name = "FACTOR", value_parser = parse_number, help_heading = "Scene")]
    pub env_intensity: Option<f64>,
    /// The animation to play [default: the first].
    #[arg(long, value_name = "NAME|INDEX", help_heading = "Scene")]
    pub animation: Option<String>,
    /// The material variant to show.
    #[arg(long, value_name = "NAME|INDEX", help_heading = "Scene")]
    pub variant: Option<String>,
    #[command(flatten)]
    pub loading: Loading,
    /// What the picture shows.
    #[arg(long, value_name = "WHAT", value_parser = words_of("show"), help_heading = "Settings")]
    pub show: Option<String>,
    #[command(flatten)]
    pub settings: SettingsArguments,
}

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Camera")]
pub struct CameraArguments {
    /// One of the scene's cameras [default: the first, or one that frames the scene].
    #[arg(long = "camera", value_name = "NAME|INDEX", conflicts_with_all = ["eye", "target"])]
    pub name: Option<String>,
    /// Where the camera is.
    #[arg(long, value_name = "X,Y,Z", value_parser = parse_point, allow_hyphen_values = true)]
    pub eye: Option<DVec3>,
    /// What it looks at [default: the middle of the scene].
    #[arg(long, value_name = "X,Y,Z", value_parser = parse_point, allow_hyphen_values = true)]
    pub target: Option<DVec3>,
    /// Its field of view from top to bottom.
    #[arg(long, value_name = "DEGREES", value_parser = parse_fov)]
    pub fov: Option<f32>,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Scene")]
pub struct Loading {
    /// One of the file's scenes [default: the one that it names].
    #[arg(long = "scene", value_name = "NAME|INDEX")]
    pub gltf_scene: Option<String>,
    /// Draw without the textures that can't be found.
    #[arg(long)]
    pub allow_missing_textures: bool,
    /// Refuse a scene that refers to files outside this folder.
    #[arg(long, value_name = "FOLDER")]
    pub confine_to: Option<PathBuf>,
}

impl Loading {
    pub fn options(&self) -> LoadOptions {
        let (scene, confine_to) = (self.gltf_scene.clone(), self.confine_to.clone());
        LoadOptions { scene, allow_missing_textures: self.allow_missing_textures, confine_to }
    }
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Settings")]
pub struct SettingsArguments {
    /// A TOML file of settings.
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// One setting, such as effects.gi=false. It overrides the file, and may be repeated.
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_assignment)]
    pub set: Vec<(String, String)>,
    /// Where baked textures are kept [default: the user's cache folder].
    #[arg(long, value_name = "FOLDER")]
    pub cache_dir: Option<PathBuf>,
}

impl SettingsArguments {
    pub fn resolve(&self) -> Result<Settings, Failure> {
        let mut settings = self.config.as_ref().map_or_else(|| Ok(Settings::default()), Settings::load)?;
        for (key, value) in &self.set {
            set(&mut settings, key, value)?;
        }
        settings.textures.cache_dir = self.cache_dir.clone().or(settings.textures.cache_dir);
        Ok(settings)
    }
}

impl Shared {
    /// These arguments without those that name parts of the command line's scene, or places in it.
    pub fn for_another_scene(&self) -> Self {
        let loading = Loading { gltf_scene: None, ..self.loading.clone() };
        Self { camera: CameraArguments::default(), animation: None, variant: None, loading, ..self.clone() }
    }

    /// The settings, with the options that are short for one.
    pub fn resolve_settings(&self) -> Result<Settings, Failure> {
        let mut settings = self.settings.resolve()?;
        let short = [
            ("show", self.show.clone()),
            ("environment.rotation", self.env_rotation.map(|degrees| degrees.to_string())),
            ("environment.intensity", self.env_intensity.map(|factor| factor.to_string())),
        ];
        for (key, value) in short {
            value.map_or(Ok(()), |value| set(&mut settings, key, &value))?;
        }
        Ok(settings)
    }
}

fn set(settings: &mut Settings, key: &str, value: &str) -> Result<(), Failure> {
    settings.set(key, value).map_err(|error| Failure::Usage(error.to_string()))
}

fn words_of(key: &str) -> PossibleValuesParser {
    let words = Settings::describe().iter().filter(|setting| setting.key == key).flat_map(|setting| &setting.words);
    PossibleValuesParser::new(words.map(|word| PossibleValue::new(word.name.as_str()).help(&word.help)))
}

fn parse_budget(text: &str) -> Result<(String, f64), String> {
    let parts = bench::PARTS.map(|(name, ..)| name);
    let budget = text.split_once('=').filter(|(part, _)| parts.contains(part));
    budget
        .and_then(|(part, milliseconds)| Some((part.into(), parse_positive(milliseconds).ok()?)))
        .ok_or_else(|| format!("expected one of {} and milliseconds, such as trace=4", parts.join(", ")))
}

fn parse_number(text: &str) -> Result<f64, &'static str> {
    text.trim().parse().ok().filter(|number: &f64| number.is_finite()).ok_or("expected a number")
}

fn parse_positive(text: &str) -> Result<f64, &'static str> {
    parse_number(text).ok().filter(|&number| number > 0.0).ok_or("expected a number above 0")
}

fn parse_fov(text: &str) -> Result<f32, &'static str> {
    let degrees = parse_positive(text).ok().filter(|&degrees| degrees < 180.0);
    degrees.map(|degrees| degrees.to_radians() as f32).ok_or("expected degrees between 0 and 180")
}

fn parse_point(text: &str) -> Result<DVec3, &'static str> {
    let numbers = text.split(',').map(parse_number).collect::<Result<Vec<_>, _>>().ok();
    numbers
        .and_then(|numbers| <[f64; 3]>::try_from(numbers).ok())
        .map(DVec3::from)
        .ok_or("expected three numbers, such as 8,2,0")
}

fn parse_size(text: &str) -> Result<[u32; 2], &'static str> {
    let side = |text: &str| text.trim().parse().ok().filter(|&pixels| pixels > 0);
    let size = text.split_once(['x', 'X', '×']).and_then(|(width, height)| Some([side(width)?, side(height)?]));
    size.ok_or("expected a width and a height above 0, such as 1920x1080")
}

fn parse_frames(text: &str) -> Result<RangeInclusive<u32>, &'static str> {
    let (first, last) = text.split_once("..").unwrap_or((text, text));
    let range = first.trim().parse().ok().zip(last.trim().parse().ok()).map(|(first, last)| first..=last);
    range.filter(|range| !range.is_empty()).ok_or("expected a first and a last frame, such as 0..59")
}

fn parse_assignment(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(key, value)| (key.into(), value.into())).ok_or("expected KEY=VALUE")
}
