//! Are packs reused, replaced and thrown out when they should be, and is damage ever shown?

use crate::rig::*;
use kawara_gpu::testing;
use kawara_stream::{Error, Options, Progress, Source, TextureDescription, bake, clear_cache};
use std::fs;
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Duration;

fn texture(key: &str) -> TextureDescription {
    generated(key, [600, 600], COLOR, patchwork)
}

fn baked(textures: &[TextureDescription], options: &Options) -> usize {
    bake(textures, options, &|_| {}).unwrap().baked
}

fn packs(options: &Options) -> Vec<PathBuf> {
    fs::read_dir(options.cache_dir.as_ref().unwrap()).unwrap().map(|entry| entry.unwrap().path()).collect()
}

fn edit(path: &PathBuf, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(path).unwrap();
    change(&mut bytes);
    fs::write(path, bytes).unwrap();
}

/// A PNG of one colour.
fn write_picture(path: &PathBuf, grey: u8) {
    image::RgbImage::from_pixel(300, 300, [grey; 3].into()).save(path).unwrap();
}

#[test]
fn a_pack_is_reused_until_its_source_changes() {
    let (folder, options) = scratch();
    let path = folder.path().join("wall.png");
    let textures = [describe("wall", Source::File(path.clone()), COLOR), texture("same"), texture("same")];
    write_picture(&path, 10);
    let reports = Mutex::new(Vec::<Progress>::new());
    assert_eq!(bake(&textures, &options, &|progress| reports.lock().unwrap().push(progress)).unwrap().baked, 2);
    let reports = reports.into_inner().unwrap();
    assert!(reports.is_sorted_by_key(|progress| progress.done) && reports[reports.len() - 1].done == reports[0].total);
    assert_eq!(baked(&textures, &options), 0);
    write_picture(&path, 11);
    assert_eq!(baked(&textures, &options), 1);
}

#[test]
fn a_large_source_keeps_its_pack_when_it_is_copied_and_loses_it_when_it_changes() {
    let (folder, options) = scratch();
    let [here, there] = ["here.png", "there.png"].map(|name| folder.path().join(name));
    let bakes = |path: &PathBuf| baked(&[describe("wall", Source::File(path.clone()), COLOR)], &options);
    write_picture(&here, 10);
    // Decoders stop at a PNG's last chunk.
    edit(&here, |bytes| bytes.resize(9 << 20, 0));
    fs::copy(&here, &there).unwrap();
    assert_eq!([&here, &here, &there].map(bakes), [1, 0, 0]);
    edit(&there, |bytes| bytes.push(1));
    assert_eq!(bakes(&there), 1);
    clear_cache(&options).unwrap();
    assert!(packs(&options).is_empty());
}

#[test]
fn a_source_that_changes_during_a_bake_leaves_no_pack_under_its_old_name() {
    let (folder, options) = scratch();
    let path = folder.path().join("wall.png");
    write_picture(&path, 10);
    let save_again = |progress: Progress| {
        if progress.done == 0 {
            write_picture(&path, 200);
        }
    };
    let error = bake(&[describe("wall", Source::File(path.clone()), COLOR)], &options, &save_again).unwrap_err();
    assert!(error.to_string().contains("changed") && packs(&options).is_empty(), "{error}");
}

#[test]
fn preparing_a_texture_spares_the_packs_in_use() {
    let Some(gpu) = testing::gpu() else { return };
    let (_folder, options) = scratch();
    let options = Options { cache_mib: 0, ..options };
    Rig::new(&gpu, &options, &[texture("wall")]).streamer.prepare(&[texture("door")], &|_| {}).unwrap();
    assert_eq!(packs(&options).len(), 2);
}

#[test]
fn a_file_in_use_is_read_again_if_it_looks_changed_or_is_prepared() {
    let Some(gpu) = testing::gpu() else { return };
    let (folder, options) = scratch();
    let path = folder.path().join("wall.png");
    let save = |grey, seconds| {
        write_picture(&path, grey);
        let file = fs::File::options().write(true).open(&path).unwrap();
        file.set_len(1 << 20).unwrap();
        file.set_modified(std::time::UNIX_EPOCH + Duration::from_secs(seconds)).unwrap();
    };
    save(0, 1000);
    let textures = [describe("wall", Source::File(path.clone()), COLOR)];
    let mut rig = Rig::new(&gpu, &options, &textures);
    for (grey, seconds, prepares, shown) in [(255, 2000, false, 1.0), (0, 2000, false, 1.0), (0, 2000, true, 0.0)] {
        save(grey, seconds);
        if prepares {
            rig.streamer.prepare(&textures, &|_| {}).unwrap();
        }
        rig.streamer.set_textures(&textures, &|_| {}).unwrap();
        assert_eq!(rig.settle(&[Pixel::default()])[0][0].round(), shown, "{grey}, {seconds}, {prepares}");
    }
    // Its pack serves on when it has gone, though it can't be taken into use anew.
    fs::remove_file(&path).unwrap();
    assert!(rig.streamer.prepare(&textures, &|_| {}).is_err());
    rig.streamer.set_textures(&textures, &|_| {}).unwrap();
}

#[test]
fn damage_anywhere_in_a_pack_is_repaired_and_never_shown() {
    let Some(gpu) = testing::gpu() else { return };
    let (_folder, options) = scratch();
    let (textures, pixels) = ([texture("wall")], grid(0, 8, [0.0, 1.0], 0.0));
    let expected = Rig::new(&gpu, &options, &textures).settle(&pixels);
    let pack = packs(&options).remove(0);
    let length = fs::metadata(&pack).unwrap().len() as usize;
    // The header's words, the index, and tiles that stream or are pinned.
    for place in [0, 8, 17, 23, 32, 40, 50, 57, 100, length / 2, length - 1] {
        edit(&pack, |bytes| bytes[place] ^= 1);
        assert!(worst(&Rig::new(&gpu, &options, &textures).settle(&pixels), &expected) < 0.01, "byte {place}");
    }
    for length in [0, 30, 200, length - 1] {
        edit(&pack, |bytes| bytes.truncate(length));
        assert_eq!(baked(&textures, &options), 1);
    }
}

#[test]
fn a_pack_that_is_cut_or_deleted_while_in_use_is_baked_again() {
    let Some(gpu) = testing::gpu() else { return };
    let (_folder, options) = scratch();
    let (textures, pixels) = ([texture("wall")], grid(0, 8, [0.0, 1.0], 0.0));
    let expected = Rig::new(&gpu, &options, &textures).settle(&pixels);
    let harms: [fn(&PathBuf); 2] =
        [|pack| edit(pack, |bytes| bytes.truncate(5000)), |pack| fs::remove_file(pack).unwrap()];
    for harm in harms {
        let mut rig = Rig::new(&gpu, &options, &textures);
        harm(&packs(&options)[0]);
        assert!(worst(&rig.settle(&pixels), &expected) < 0.01);
    }
}

#[test]
fn with_pack_and_source_both_gone_a_coarser_mip_stands_in() {
    let Some(gpu) = testing::gpu() else { return };
    for store in streaming_stores(&gpu) {
        let (folder, options) = scratch();
        let path = folder.path().join("wall.png");
        write_picture(&path, 255);
        let textures = [describe("wall", Source::File(path.clone()), COLOR)];
        let mut rig = Rig::new(&gpu, &Options { store, ..options.clone() }, &textures);
        clear_cache(&options).unwrap();
        fs::remove_file(path).unwrap();
        rig.play_until_settled(&grid(0, 8, [0.0, 1.0], 0.0), |_, picture| {
            assert!(worst(picture, &vec![[1.0; 4]; 512]) < 0.01)
        });
        assert!(rig.streamer.statistics().tiles_failed > 0);
        assert!(rig.streamer.flush().unwrap_err().to_string().contains("wall.png"));
    }
}

#[test]
fn several_bakers_at_once_leave_one_sound_pack() {
    let (_folder, options) = scratch();
    std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(|| baked(&[texture("wall")], &options))));
    assert_eq!((packs(&options).len(), baked(&[texture("wall")], &options)), (1, 0));
}

#[test]
fn a_full_cache_drops_the_pack_used_longest_ago_and_nothing_else() {
    let (_folder, options) = scratch();
    // Each pack is a little over half a MiB.
    let options = Options { cache_mib: 2, ..options };
    let keepsake = options.cache_dir.as_ref().unwrap().join("notes.txt");
    for key in ["first", "second", "third", "first", "fourth"] {
        baked(&[texture(key)], &options);
        fs::write(&keepsake, "mine").unwrap();
        // File times can be as coarse as seconds, so an hour passes.
        for path in packs(&options) {
            let file = fs::File::options().write(true).open(path).unwrap();
            file.set_modified(file.metadata().unwrap().modified().unwrap() - Duration::from_secs(3600)).unwrap();
        }
    }
    assert_eq!(baked(&["first", "third", "fourth"].map(texture), &options), 0);
    let all = ["first", "second", "third", "fourth"].map(texture);
    assert_eq!([baked(&all, &options), baked(&all, &options)], [1, 0]);
    assert!(clear_cache(&options).unwrap() > 2 << 20);
    assert_eq!(packs(&options), [keepsake]);
}

#[test]
fn a_cache_that_cannot_be_written_fails_a_bake_but_not_a_picture() {
    let Some(gpu) = testing::gpu() else { return };
    let (folder, options) = scratch();
    fs::write(folder.path().join("file"), "").unwrap();
    let blocked = Options { cache_dir: Some(folder.path().join("file/cache")), ..options.clone() };
    let (textures, pixels) = ([texture("wall")], grid(0, 8, [0.0, 1.0], 0.0));
    assert!(matches!(bake(&textures, &blocked, &|_| {}), Err(Error::Cache { .. })));
    assert_eq!(
        Rig::new(&gpu, &blocked, &textures).settle(&pixels),
        Rig::new(&gpu, &options, &textures).settle(&pixels)
    );
}

#[test]
fn lz4_shrinks_flat_tiles_and_changes_no_texel() {
    let Some(gpu) = testing::gpu() else { return };
    let (_folder, options) = scratch();
    let textures = [generated("half flat", [1024, 256], COLOR, |x, y| if x < 512 { [9; 4] } else { patchwork(x, y) })];
    let [(plain, plain_bytes), (packed, packed_bytes)] = [false, true].map(|lz4| {
        let options = Options { lz4, ..options.clone() };
        let bytes = bake(&textures, &options, &|_| {}).unwrap().bytes;
        (Rig::new(&gpu, &options, &textures).settle(&grid(0, 8, [0.0, 1.0], 0.0)), bytes)
    });
    assert!(packed == plain && packed_bytes < plain_bytes * 2 / 3);
}

#[test]
fn a_set_larger_than_the_disk_is_refused_before_it_fills_it() {
    let (_folder, options) = scratch();
    // 57 TB.
    let textures: Vec<_> = (0..10_000).map(|key| generated(&key.to_string(), [65536; 2], COLOR, patchwork)).collect();
    let message = bake(&textures, &options, &|_| panic!("baking began")).unwrap_err().to_string();
    assert!(message.contains("MiB free") && packs(&options).is_empty(), "{message}");
}
