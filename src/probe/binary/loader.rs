//! Follows a binary's libraries as the dynamic loader would, without running it.

use std::collections::{HashMap, VecDeque};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::elf::{Elf, Need};

const MAX_LIBRARIES: usize = 500;

pub(super) struct Loader {
    /// Where this machine's own libraries are.
    pub system: Vec<PathBuf>,
}

impl Loader {
    pub fn new() -> Loader {
        // The cache holds each library's path as a C string, whatever its format.
        let cache = std::fs::read("/etc/ld.so.cache").unwrap_or_default();
        let strings = cache.split(|byte| *byte == 0).filter_map(|it| str::from_utf8(it).ok());
        let files = strings.filter(|it| it.starts_with('/') && it.contains(".so"));
        let mut system: Vec<&Path> = files.filter_map(|it| Path::new(it).parent()).collect();
        system.sort();
        system.dedup();
        system.extend(["/lib64", "/usr/lib64", "/lib", "/usr/lib"].map(Path::new));
        Loader { system: system.into_iter().map(Path::to_owned).collect() }
    }

    /// What `binary` and its libraries need and do not get, with `path` for `LD_LIBRARY_PATH`.
    pub fn unmet(&self, binary: &Path, path: &[PathBuf]) -> Vec<Need> {
        let Some(top) = Elf::read(binary).map(Rc::new) else { return Vec::new() };
        let mut loaded: HashMap<String, Option<Rc<Elf>>> = HashMap::new();
        let mut waiting = VecDeque::from([(top, Vec::new())]);
        let mut unmet: Vec<Need> = Vec::new();
        while let Some((elf, above)) = waiting.pop_front().filter(|_| loaded.len() < MAX_LIBRARIES)
        {
            let rpath = [&elf.rpath[..], &above].concat();
            for need in &elf.needs {
                let library = loaded.entry(need.library.clone()).or_insert_with(|| {
                    let first = rpath.iter().filter(|_| elf.runpath.is_empty());
                    let mut folders = first.chain(path).chain(&elf.runpath).chain(&self.system);
                    let found = Rc::new(folders.find_map(|it| Elf::read(&it.join(&need.library)))?);
                    waiting.push_back((found.clone(), rpath.clone()));
                    Some(found)
                });
                if library.as_ref().is_some_and(|it| it.satisfies(need)) {
                    continue;
                }
                match unmet.iter_mut().find(|it| it.library == need.library) {
                    Some(known) => known.versions.extend_from_slice(&need.versions),
                    None => unmet.push(need.clone()),
                }
            }
        }
        unmet
    }
}
