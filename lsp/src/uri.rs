//! File URIs. One file has many spellings as a URI, so compare paths and never URIs.

use std::path::{Path, PathBuf};

use lsp_types::Uri;
use url::Url;

/// The URI of `path`, if that is absolute.
pub fn from_path(path: &Path) -> Option<Uri> {
    let mut text = String::from(Url::from_file_path(path).ok()?);
    // `url` follows the web's rules, which allow these in a path. `Uri` follows RFC 3986.
    for (character, escape) in [('[', "%5B"), (']', "%5D"), ('^', "%5E"), ('|', "%7C")] {
        text = text.replace(character, escape);
    }
    text.parse().ok()
}

/// The path of `uri`, if it names a local file.
pub fn to_path(uri: &Uri) -> Option<PathBuf> {
    Url::parse(uri.as_str()).ok().filter(|url| url.scheme() == "file")?.to_file_path().ok()
}

#[cfg(test)]
mod tests {
    #[test]
    fn awkward_names_survive_the_round_trip() {
        let path = std::env::temp_dir().join("[id] é^#%20{x}.py");
        assert_eq!(super::to_path(&super::from_path(&path).unwrap()), Some(path));
        assert_eq!(super::to_path(&"untitled:/a.py".parse().unwrap()), None);
    }
}
