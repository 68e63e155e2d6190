//! Lists every WGSL file under `src`, so that a shader is embedded by being there.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn find_shaders(folder: &Path, found: &mut Vec<PathBuf>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            find_shaders(&path, found)?;
        } else if path.extension().is_some_and(|extension| extension == "wgsl") {
            found.push(path);
        }
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=src");
    let mut shaders = Vec::new();
    find_shaders(Path::new("src"), &mut shaders)?;
    shaders.sort();
    let mut table = String::new();
    for path in shaders {
        let path = path.with_extension("").to_string_lossy().replace('\\', "/");
        let name = path.trim_start_matches("src/");
        table += &format!("({name:?}, include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/{path}.wgsl\"))),\n");
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("shaders.rs"), format!("&[{table}]"))?)
}
