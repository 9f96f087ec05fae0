//! Packs by the names that users type: files, and the bundled ones.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use renym_engine::apply;
use renym_engine::pack::Pack;

use super::manifest;
use crate::text::count;

/// Enough for the engine to see that a file is past its limit.
const MAX_READ: u64 = 64 << 20;

pub(crate) fn bundled(name: &str) -> Option<&'static str> {
    Pack::bundled().find(|(bundled, _)| *bundled == name).map(|(_, text)| text)
}

pub(crate) fn no_such_pack(name: &str) -> String {
    let names: Vec<_> = Pack::bundled().map(|(name, _)| name).collect();
    format!("there is no pack `{name}`; the bundled ones are {}", names.join(" and "))
}

fn read(path: &Path) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(MAX_READ).read_to_end(&mut bytes).map(|_| bytes)
}

/// A bundled name wins over a file, which `./` before its name selects.
pub(crate) fn load(name: &str) -> Result<Pack> {
    let bytes = match bundled(name) {
        Some(text) => text.into(),
        None if !Path::new(name).exists() => anyhow::bail!(no_such_pack(name)),
        None => read(Path::new(name)).with_context(|| format!("cannot read the pack `{name}`"))?,
    };
    Pack::parse(name, &bytes).map_err(|error| manifest::fault(name, error.line, &error.message))
}

/// The project's own packs, which are at `paths` under `root`, and then the bundled ones.
pub(crate) fn known(root: &Path, paths: &[String]) -> Vec<(String, Pack)> {
    let own = paths.iter().filter_map(|it| Some((&**it, read(&root.join(it)).ok()?)));
    let all = own.chain(Pack::bundled().map(|(name, text)| (name, text.into())));
    all.filter_map(|(name, bytes)| Some((name.to_owned(), Pack::parse(name, &bytes).ok()?)))
        .collect()
}

/// Refuses a file that holds anything which `pack` does not.
pub(crate) fn require_replaceable(path: &Path, pack: &Pack) -> Result<()> {
    let is_covered =
        |old: Vec<u8>| old.is_empty() || Pack::parse("", &old).is_ok_and(|old| pack.covers(&old));
    ensure!(
        !path.exists() || read(path).is_ok_and(is_covered),
        "`{}` exists, and holds something that this pack does not; choose another name",
        path.display()
    );
    let folder = std::path::absolute(path).ok().and_then(|path| Some(path.parent()?.is_dir()));
    ensure!(folder == Some(true), "the folder of `{}` does not exist", path.display());
    Ok(())
}

pub(crate) fn save(path: &Path, pack: &Pack) -> Result<()> {
    apply::replace_file(path, pack.to_toml().as_bytes())
        .with_context(|| format!("cannot write the pack `{}`", path.display()))
}

/// As in `shop 1.2 to 1.3, with 2 renames, 1 move and 0 flags`.
pub(crate) fn describe(pack: &Pack) -> String {
    let (release, [renames, moves, flags]) = (pack.release(), pack.counts());
    let renamed =
        release.new_distribution.as_ref().map(|name| format!("{name} ")).unwrap_or_default();
    format!(
        "{} {} to {renamed}{}, with {}, {} and {}",
        release.distribution,
        release.from,
        release.to,
        count(renames, "rename"),
        count(moves, "move"),
        count(flags, "flag")
    )
}
