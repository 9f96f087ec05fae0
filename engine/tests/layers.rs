//! The engine's modules import one way, in the order that `docs/architecture.md` lists them.

use std::path::{Path, PathBuf};

/// The exceptions that the page explains.
const UPWARDS: [(&str, &str); 2] = [("workspace", "scan"), ("workspace", "index")];

fn sources(folder: &Path) -> Vec<PathBuf> {
    let children = std::fs::read_dir(folder).unwrap().map(|child| child.unwrap().path());
    children.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] }).collect()
}

#[test]
fn imports_run_one_way() {
    let engine = Path::new(env!("CARGO_MANIFEST_DIR"));
    let page = std::fs::read_to_string(engine.join("../docs/architecture.md")).unwrap();
    let rows = page.lines().filter_map(|row| row.strip_prefix("| `engine/src/")?.split('/').next());
    let layers: Vec<_> = rows.collect();
    let folders = std::fs::read_dir(engine.join("src")).unwrap().map(|child| child.unwrap().path());
    for folder in folders.filter(|path| path.is_dir()) {
        let name = folder.file_name().unwrap().to_str().unwrap();
        let row = layers
            .iter()
            .position(|layer| *layer == name)
            .unwrap_or_else(|| panic!("{name} has no row"));
        for path in sources(&folder) {
            let text = std::fs::read_to_string(&path).unwrap();
            for later in layers[row + 1..].iter().filter(|later| !UPWARDS.contains(&(name, later)))
            {
                assert!(
                    !text.contains(&format!("crate::{later}::")),
                    "{} uses {later}",
                    path.display()
                );
            }
        }
    }
}
