//! The real window, under Xvfb and driven by xdotool.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use image::RgbaImage;

use crate::scene;
use crate::workshop::{PLAIN, Running, Workshop, wait_for};

struct Desktop {
    viewer: Running,
    _server: Running,
    display: String,
    window: String,
    screenshots: u32,
    workshop: Workshop,
}

impl Desktop {
    /// The viewer on a display of its own, at its top left corner, with a picture in it.
    fn open(arguments: &str, scale: &str) -> Option<Self> {
        let workshop = Workshop::with_adapter()?;
        if [["Xvfb", "-help"], ["xdotool", "version"]]
            .iter()
            .any(|[tool, word]| Command::new(tool).arg(word).output().is_err())
        {
            kawara::gpu::testing::skip("Xvfb or xdotool is not installed");
            return None;
        }
        let mut server = Command::new("Xvfb");
        // With auto-repeat, which `-r` turns off, a key would count twice if xdotool were held up before letting it go.
        server.args(["-displayfd", "1", "-r", "-screen", "0", "800x600x24", "-nolisten", "tcp", "-noreset", "-fbdir"]);
        let mut server =
            Running(server.arg(workshop.path("")).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap());
        let number = BufReader::new(server.0.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        let display = format!(":{number}");

        let mut viewer = workshop.command(&format!("view {arguments} {PLAIN}"));
        viewer.env("DISPLAY", &display).env("WINIT_X11_SCALE_FACTOR", scale);
        let [out, errors] = ["stdout", "stderr"].map(|name| File::create(workshop.path(name)).unwrap());
        let viewer = Running(viewer.stdout(out).stderr(errors).spawn().unwrap());
        let mut desktop = Self { viewer, _server: server, display, window: String::new(), screenshots: 0, workshop };
        desktop.window = desktop.wait("the scene's name in the title", |desktop| {
            Some(desktop.xdotool("search --name gltf").trim().to_owned()).filter(|window| !window.is_empty())
        });
        desktop.xdotool(&format!("windowfocus --sync {} mousemove 40 40", desktop.window));
        Some(desktop)
    }

    fn xdotool(&self, words: &str) -> String {
        let output = Command::new("xdotool").args(words.split(' ')).env("DISPLAY", &self.display).output().unwrap();
        String::from_utf8(output.stdout).unwrap()
    }

    fn text(&self, stream: &str) -> String {
        String::from_utf8(self.workshop.read(stream)).unwrap()
    }

    #[track_caller]
    fn wait<T>(&mut self, what: &str, mut look: impl FnMut(&Self) -> Option<T>) -> T {
        wait_for(what, || {
            assert_eq!(self.viewer.0.try_wait().unwrap(), None, "waiting for {what}: {}", self.text("stderr"));
            look(self)
        })
    }

    fn screenshot(&mut self) -> RgbaImage {
        self.screenshots += 1;
        let name = format!("kawara-{:04}.png", self.screenshots);
        self.xdotool("key p");
        self.wait(&name, |desktop| desktop.text("stderr").contains(&name).then_some(()));
        self.workshop.png(&name)
    }

    /// The command for the present view.
    fn command(&mut self) -> String {
        let printed = self.text("stdout").len();
        self.xdotool("key c");
        self.wait("a command", |desktop| Some(desktop.text("stdout")[printed..].strip_suffix('\n')?.into()))
    }

    /// The pixels of the display, in Xvfb's dump: a header, a colour map, and then rows of blue, green, red and padding.
    fn pixels(&self) -> impl Fn(u32, u32) -> [u8; 3] + use<> {
        let dump = self.workshop.read("Xvfb_screen0");
        let word = |index: usize| u32::from_be_bytes(dump[4 * index..][..4].try_into().unwrap());
        let (start, pitch) = (word(0) + 12 * word(19), word(12));
        move |x, y| [2, 1, 0].map(|channel| dump[(start + y * pitch + 4 * x + channel) as usize])
    }

    /// Waits until the top of the display, where no notice comes, shows the picture.
    #[track_caller]
    fn assert_shows(&mut self, picture: &RgbaImage) {
        self.wait("the picture on the display", |desktop| {
            let shown = desktop.pixels();
            let mut top =
                picture.enumerate_pixels().filter(|&(_, y, pixel)| y < picture.height() / 2 && pixel[3] == 255);
            top.all(|(x, y, pixel)| (0..3).all(|channel| shown(x, y)[channel].abs_diff(pixel[channel]) <= 1))
                .then_some(())
        });
    }

    /// Presses the keys that put the cursor in a field of the panel, and types once it is there.
    fn fill_in(&mut self, keys: &str, text: &str) {
        self.xdotool(&format!("key {keys}"));
        self.pass_a_frame();
        self.xdotool(&format!("type {text}"));
        self.pass_a_frame();
    }

    /// Waits until the viewer has taken in all that was pressed, by saving the settings, which works in any field.
    fn pass_a_frame(&mut self) {
        let saves = |desktop: &Self| desktop.text("stderr").matches("Saved kawara.toml").count();
        let before = saves(self);
        self.xdotool("key ctrl+s");
        self.wait("the settings to be saved", |desktop| (saves(desktop) > before).then_some(()));
    }

    fn quit(mut self) {
        self.xdotool("key ctrl+q");
        let status = wait_for("the viewer to quit", || self.viewer.0.try_wait().unwrap());
        assert!(status.success(), "{status}: {}", self.text("stderr"));
    }
}

fn middle(picture: &RgbaImage) -> [u8; 4] {
    picture[(picture.width() / 2, picture.height() / 2)].0
}

/// But for a few pixels that an edge all but cuts.
#[track_caller]
fn assert_alike(one: &RgbaImage, other: &RgbaImage) {
    assert_eq!(one.dimensions(), other.dimensions());
    let pairs = one.pixels().zip(other.pixels());
    let unlike = pairs.filter(|(a, b)| (0..4).any(|channel| a[channel].abs_diff(b[channel]) > 4)).count();
    assert!(unlike <= 8, "{unlike} pixels differ");
}

#[test]
fn the_camera_moves_a_setting_changes_and_the_window_resizes() {
    let Some(mut desktop) = Desktop::open("room.gltf --size 560x300 --show albedo", "1") else { return };
    let first = desktop.screenshot();
    desktop.assert_shows(&first);
    assert_eq!(first[(0, 0)][3], 255);

    desktop.xdotool("mousemove 40 40 mousedown 1");
    desktop.pass_a_frame();
    for place in ["50 44", "60 48", "70 52"] {
        desktop.xdotool(&format!("mousemove {place}"));
        desktop.pass_a_frame();
    }
    desktop.xdotool("mouseup 1");
    // Dragging to the right and down takes the camera to the left and up.
    let command = desktop.command();
    assert!(command.contains("--eye=-") && !command.contains("--camera"), "{command}");
    assert!(desktop.screenshot() != first);

    desktop.fill_in("ctrl+f", "transparent");
    for key in ["Tab", "space", "Escape"] {
        desktop.xdotool(&format!("key {key}"));
        desktop.pass_a_frame();
    }
    desktop.pass_a_frame();
    assert!(kawara::Settings::load(desktop.workshop.path("kawara.toml")).unwrap().transparent);

    desktop.xdotool("key h");
    desktop.pass_a_frame();
    desktop.xdotool(&format!("windowsize --sync {} 320 240", desktop.window));
    let resized =
        wait_for("the new size", || Some(desktop.screenshot()).filter(|shot| shot.dimensions() == (320, 240)));
    assert_eq!((resized[(0, 0)][3], middle(&resized)[3]), (0, 255));

    // The printed command draws what the window shows.
    let command = desktop.command().replace("--set textures.cache_dir=cache", "");
    desktop.workshop.run(command.strip_prefix("kawara ").unwrap());
    assert_alike(&resized, &desktop.workshop.png("picture.png"));
    desktop.assert_shows(&resized);
    desktop.quit();
}

#[test]
fn the_earliest_screenshot_has_sharp_textures() {
    let Some(mut desktop) = Desktop::open("room.gltf --size 800x500 --show albedo", "1") else { return };
    let first = desktop.screenshot();
    let (width, height) = first.dimensions();
    desktop.workshop.run(&format!("render room.gltf -o a.png --size {width}x{height} --show albedo {PLAIN}"));
    assert_alike(&first, &desktop.workshop.png("a.png"));
    desktop.quit();
}

#[test]
fn a_bad_file_keeps_the_scene_and_a_changed_one_is_read_again() {
    let Some(mut desktop) = Desktop::open("card.gltf --size 720x400 --window-device shared", "2") else { return };
    let first = desktop.screenshot();
    assert!(middle(&first)[0] > 2 * middle(&first)[1], "{:?}", middle(&first));

    desktop.workshop.write("bad.glb", "no scene");
    desktop.fill_in("ctrl+o", "bad.glb");
    desktop.xdotool("key Return");
    desktop.wait("the error", |desktop| desktop.text("stderr").contains("error: bad.glb").then_some(()));
    assert!(desktop.screenshot() == first);

    // A window that was out of sight comes back whole.
    desktop.xdotool(&format!("windowunmap --sync {0} windowmap --sync {0} windowfocus --sync {0}", desktop.window));
    desktop.workshop.write("card.gltf", scene::card([0.0, 0.5, 0.0]).to_string());
    desktop.wait("the new colour", |desktop| {
        let [red, green, _] = desktop.pixels()(first.width() / 2, first.height() * 3 / 8);
        (green > 150 && red < 100).then_some(())
    });
    desktop.quit();
}
