//! Exit statuses, and the one message of each failure.

use crate::workshop::{PLAIN, Workshop};

#[test]
fn wrong_usage_is_status_2() {
    let workshop = Workshop::new();
    let cases: [(&str, &[&str]); _] = [
        ("paint card.gltf", &["paint"]),
        ("render card.gltf", &["--output"]),
        ("render card.gltf -o out/a.jpg", &["a.jpg", ".png or .exr"]),
        ("render card.gltf -o out/a.png --size 0x4", &["0x4"]),
        ("render card.gltf -o out/a.png --frames 0..3", &["a.png", "####"]),
        ("render card.gltf -o out/##.png --frames 3..1", &["3..1"]),
        ("render card.gltf -o out/a.png --stats out/a.png", &["a.png", "two outputs"]),
        ("render card.gltf -o out/a.png --eye 1,2,3 --target 1,2,3", &["same point"]),
        ("render card.gltf -o out/a.png --show albdo", &["albdo", "albedo"]),
        ("render card.gltf -o out/a.png --env-intensity=-1", &["environment.intensity", "from 0"]),
        ("render card.gltf -o out/a.png --set effects.shadow=false", &["effects.shadow`", "`effects.shadows`"]),
        ("render card.gltf -o out/a.png --set gi=false", &["`effects.gi`"]),
        ("render card.gltf -o out/a.png --set tonemap=filmic", &["filmic", "agx"]),
        ("render card.gltf -o out/a.png --set reference.samples=0", &["reference.samples", "from 1"]),
        ("bench card.gltf --budget light=3", &["light=3", "build, trace, shade"]),
        ("bench card.gltf --last-frame out/a.exr", &["a.exr", ".png"]),
        ("view --set tonmap=agx", &["`tonemap`"]),
    ];
    for (line, words) in cases {
        workshop.assert_fails(workshop.command(line), 2, words);
    }
}

#[test]
fn a_bad_input_is_named_with_its_cause() {
    let Some(workshop) = Workshop::with_adapter() else { return };
    workshop.write("out/a.png", "an earlier picture");
    workshop.write("cut.gltf", &workshop.read("card.gltf")[..200]);
    workshop.write("lost.gltf", String::from_utf8(workshop.read("card.gltf")).unwrap().replace("data.bin", "gone.bin"));
    workshop.write("pattern.png", &workshop.read("pattern.png")[..500]);
    workshop.write("sky.hdr", "no panorama");
    workshop.write("typo.toml", "[effects]\nreflection = false\n");
    let cases: [(&str, &[&str]); _] = [
        ("missing.glb", &["missing.glb", "o such file"]),
        ("cut.gltf", &["cut.gltf", "column"]),
        ("lost.gltf", &["lost.gltf", "gone.bin"]),
        ("room.gltf", &["pattern.png"]),
        ("demo:garden", &["demo:garden", "demo:courtyard"]),
        ("card.gltf --env sky.hdr", &["sky.hdr"]),
        ("card.gltf --config typo.toml", &["typo.toml", "`effects.reflections`"]),
        ("card.gltf --animation Walk", &["Walk", "Move"]),
        ("card.gltf --camera 7", &["camera", "7"]),
        ("card.gltf --adapter abacus", &["abacus"]),
        ("card.gltf --size 1000000x1", &["1000000x1"]),
    ];
    for (rest, words) in cases {
        let line = format!("render {rest} -o out/a.png --stats out/a.json {PLAIN}");
        workshop.assert_fails(workshop.command(&line), 1, words);
    }
    assert_eq!(workshop.read("out/a.png"), b"an earlier picture");
}

#[test]
fn an_output_that_cannot_be_written_is_found_before_the_scene_is_read() {
    let workshop = Workshop::new();
    std::fs::create_dir(workshop.path("out/folder.png")).unwrap();
    let cases: [(&str, &[&str]); _] = [
        ("render missing.glb -o nowhere/a.png", &["a.png", "folder doesn't exist"]),
        ("render missing.glb -o card.gltf/a.png", &["a.png", "folder doesn't exist"]),
        ("render missing.glb -o out/folder.png", &["folder.png", "is a folder"]),
        ("render missing.glb -o out/a.png --stats nowhere/a.json", &["a.json"]),
        ("bench missing.glb --trace nowhere/a.json", &["a.json"]),
    ];
    for (line, words) in cases {
        workshop.assert_fails(workshop.command(line), 1, words);
    }
}

#[test]
fn an_output_may_not_replace_an_input() {
    let workshop = Workshop::new();
    workshop.write("sky.exr", "a panorama");
    workshop.write("mine.toml", "bloom = 0.0");
    workshop.write("map07.png", workshop.read("pattern.png"));
    workshop.write("maps.gltf", String::from_utf8(workshop.read("room.gltf")).unwrap().replace("pattern", "map07"));
    let cases = [
        ("render card.gltf -o out/a.png --stats out/../card.gltf", "card.gltf"),
        ("render card.gltf --env sky.exr -o ./sky.exr", "sky.exr"),
        ("render card.gltf -o out/a.png --config mine.toml --stats mine.toml", "mine.toml"),
        ("render card.gltf -o out/a.png --stats data.bin", "data.bin"),
        ("render room.gltf -o pattern.png", "pattern.png"),
        ("render maps.gltf -o map##.png --frames 0..4000000000", "map07.png"),
        ("bench room.gltf --last-frame pattern.png", "pattern.png"),
        ("bench room.gltf --trace room.gltf", "room.gltf"),
    ];
    for (line, input) in cases {
        let before = workshop.read(input);
        workshop.assert_fails(workshop.command(line), 2, &[input, "is an input"]);
        assert!(workshop.read(input) == before && workshop.list("cache").is_empty(), "{line}");
    }
}

#[test]
fn a_frame_that_cannot_be_written_leaves_nothing_behind() {
    let workshop = Workshop::new();
    std::fs::create_dir(workshop.path("out/02.png")).unwrap();
    let line = format!("render card.gltf -o out/##.png --size 8x8 --frames 0..3 {PLAIN}");
    workshop.assert_fails(workshop.command(&line), 1, &["02.png"]);
}

#[test]
fn no_adapter_says_what_to_install() {
    let workshop = Workshop::new();
    for line in ["render card.gltf -o out/a.png", "bench card.gltf", "info --json"] {
        let mut command = workshop.command(line);
        // A back end that the program is built without.
        command.env("WGPU_BACKEND", "gl");
        workshop.assert_fails(command, 1, &["no graphics adapter", "driver"]);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn the_viewer_with_no_display_says_to_use_render() {
    let workshop = Workshop::new();
    workshop.assert_fails(workshop.command("view card.gltf"), 1, &["no display", "kawara render"]);
}
