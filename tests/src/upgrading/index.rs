//! A package index in a folder, in the form that pip and uv read.

use std::fs;
use std::io::{Cursor, Write};
use std::path::PathBuf;

use sha2::{Digest, Sha256};

pub(super) struct Index {
    pub folder: PathBuf,
}

impl Index {
    pub(super) fn new(folder: PathBuf) -> Self {
        fs::create_dir_all(folder.join("files")).unwrap();
        Self { folder }
    }

    pub(super) fn url(&self) -> String {
        url::Url::from_directory_path(&self.folder).unwrap().into()
    }

    /// Publishes a wheel with one module, and returns the file's path.
    pub(super) fn wheel(&self, name: &str, version: &str, code: &str, needs: &[&str]) -> PathBuf {
        let needs: String = needs.iter().map(|it| format!("Requires-Dist: {it}\n")).collect();
        let info = format!("{name}-{version}.dist-info");
        let files = [
            (format!("{name}/__init__.py"), code.to_owned()),
            (
                format!("{info}/METADATA"),
                format!("Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}"),
            ),
            (
                format!("{info}/WHEEL"),
                "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n".to_owned(),
            ),
        ];
        let record: String = files.iter().map(|(path, _)| format!("{path},,\n")).collect();
        let record = (format!("{info}/RECORD"), format!("{record}{info}/RECORD,,\n"));
        let mut wheel = zip::ZipWriter::new(Cursor::new(Vec::new()));
        for (path, text) in files.into_iter().chain([record]) {
            wheel.start_file(path, zip::write::SimpleFileOptions::default()).unwrap();
            wheel.write_all(text.as_bytes()).unwrap();
        }
        let bytes = wheel.finish().unwrap().into_inner();
        self.publish(name, &format!("{name}-{version}-py3-none-any.whl"), &bytes)
    }

    /// Publishes a source distribution whose members have exactly these paths.
    pub(super) fn source(&self, name: &str, version: &str, members: &[(&str, &str)]) {
        let packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        let mut archive = tar::Builder::new(packer);
        for (path, text) in members {
            // The crate's own setter refuses a path that leaves the archive.
            let mut header = tar::Header::new_old();
            header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
            header.set_size(text.len() as u64);
            header.set_cksum();
            archive.append(&header, text.as_bytes()).unwrap();
        }
        let bytes = archive.into_inner().unwrap().finish().unwrap();
        self.publish(name, &format!("{name}-{version}.tar.gz"), &bytes);
    }

    pub(super) fn withdraw(&self, name: &str, version: &str, reason: &str) {
        let (page, link) = (self.page(name), format!("href=\"../files/{name}-{version}-"));
        let text = fs::read_to_string(&page).unwrap();
        fs::write(page, text.replace(&link, &format!("data-yanked=\"{reason}\" {link}"))).unwrap();
    }

    fn page(&self, name: &str) -> PathBuf {
        self.folder.join(name.to_lowercase()).join("index.html")
    }

    fn publish(&self, name: &str, file: &str, bytes: &[u8]) -> PathBuf {
        let (page, path) = (self.page(name), self.folder.join("files").join(file));
        let hash: String = Sha256::digest(bytes).iter().map(|it| format!("{it:02x}")).collect();
        let earlier = fs::read_to_string(&page).unwrap_or("<!DOCTYPE html>\n".to_owned());
        let others: String =
            earlier.lines().filter(|it| !it.contains(file)).map(|it| format!("{it}\n")).collect();
        fs::create_dir_all(page.parent().unwrap()).unwrap();
        fs::write(page, format!("{others}<a href=\"../files/{file}#sha256={hash}\">{file}</a>\n"))
            .unwrap();
        fs::write(&path, bytes).unwrap();
        path
    }
}
