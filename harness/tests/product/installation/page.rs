//! A release page on loopback, with the files that the release workflow would put there.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};

use super::{VERSION, small_program, write_program, yaml};
use crate::support::{Sandbox, files_below, finish, repository};

pub const NAME: &str = "tools/syncproof";

pub struct Page {
    files: Sandbox,
    pub server: String,
}

/// The platforms that the release workflow builds for, each with Rust's name for it.
pub fn platforms() -> Vec<(String, String)> {
    let workflow = yaml(&repository().join(".github/workflows/release.yaml"));
    let rows = workflow["jobs"]["program"]["strategy"]["matrix"]["include"].as_array().unwrap();
    rows.iter().map(|row| (row["platform"].as_str().unwrap().into(), row["target"].as_str().unwrap().into())).collect()
}

/// As GitHub does, it sends each download on to another address. A folder in place of a file is forbidden.
fn answer(folder: &Path, path: &str) -> (String, Vec<u8>) {
    if let Some(name) = path.strip_prefix(&format!("/{NAME}/releases/download/v{VERSION}/")) {
        return (format!("302 Found\r\nlocation: /assets/{name}"), Vec::new());
    }
    match path.strip_prefix("/assets/").map(|name| folder.join(name)).filter(|file| file.exists()).map(std::fs::read) {
        Some(Ok(bytes)) => ("200 OK".into(), bytes),
        Some(Err(_)) => ("403 Forbidden".into(), Vec::new()),
        None => ("404 Not Found".into(), Vec::new()),
    }
}

impl Page {
    pub fn new() -> Self {
        Self::with(|platform| Some(small_program(platform)))
    }

    /// `program` gives the script that is released for a platform, if one is.
    pub fn with(program: impl Fn(&str) -> Option<String>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let page = Self { files: Sandbox::new(), server: format!("http://{}", listener.local_addr().unwrap()) };
        for (platform, _) in platforms() {
            if let Some(script) = program(&platform) {
                write_program(&page.files.path(&format!("programs/{platform}/syncproof")), &script);
            }
        }
        let mut assemble = page.files.program("bash");
        finish(assemble.arg(repository().join("scripts/assemble-release")).args([&page.repository(), "programs", "dist"]))
            .expect(0, &[]);
        let folder = page.file("");
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let head: Vec<_> =
                    BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
                let (status, body) = answer(&folder, head[0].split(' ').nth(1).unwrap());
                write!(stream, "HTTP/1.1 {status}\r\ncontent-length: {}\r\nconnection: close\r\n\r\n", body.len()).unwrap();
                stream.write_all(&body).unwrap();
            }
        });
        page
    }

    pub fn repository(&self) -> String {
        format!("{}/{NAME}", self.server)
    }

    pub fn releases(&self) -> String {
        format!("{}/releases", self.repository())
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.files.path("dist").join(name)
    }

    pub fn archives(&self) -> Vec<PathBuf> {
        files_below(&self.file("")).into_iter().filter(|file| file.extension().is_some_and(|end| end == "gz")).collect()
    }

    /// Replaces each archive with one that works, so that only its checksum can give it away.
    pub fn with_other_archives(self) -> Self {
        let other = Self::with(|_| Some(small_program("elsewhere")));
        for archive in other.archives() {
            std::fs::copy(&archive, self.file("").join(archive.file_name().unwrap())).unwrap();
        }
        self
    }
}
