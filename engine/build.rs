//! Names this build by its sources, so that no other build's cache entries are taken for its own.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::{env, fs, io};

fn add(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    if path.is_file() {
        (path, fs::read(path)?).hash(hasher);
        return Ok(());
    }
    let mut children =
        fs::read_dir(path)?.map(|it| Ok(it?.path())).collect::<io::Result<Vec<_>>>()?;
    children.sort();
    children.iter().try_for_each(|child| add(child, hasher))
}

fn main() -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    env::var("TARGET").ok().hash(&mut hasher);
    let inputs = ["src", "libraries", "Cargo.toml", "../Cargo.lock"].map(Path::new);
    for input in inputs.into_iter().filter(|it| it.exists()) {
        println!("cargo::rerun-if-changed={}", input.display());
        add(input, &mut hasher)?;
    }
    println!("cargo::rustc-env=RENYM_BUILD={:016x}", hasher.finish());
    Ok(())
}
