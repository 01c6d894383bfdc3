//! What an ELF file asks of the loader, and offers it.

use std::fs::File;
use std::path::{Path, PathBuf};

use object::elf::{DT_NEEDED, DT_RPATH, DT_RUNPATH, FileHeader64};
use object::read::elf::FileHeader;
use object::{Endianness, ReadCache};

#[derive(Default)]
pub(super) struct Elf {
    pub needs: Vec<Need>,
    /// Searched before `LD_LIBRARY_PATH`, and for the libraries of its libraries too.
    pub rpath: Vec<PathBuf>,
    /// Searched after it.
    pub runpath: Vec<PathBuf>,
    /// The versions of symbols that it defines.
    versions: Vec<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Need {
    pub library: String,
    /// Such as `GLIBCXX_3.4.29`.
    pub versions: Vec<String>,
}

/// Opening a FIFO would wait for ever.
pub(super) fn open(path: &Path) -> Option<ReadCache<File>> {
    path.is_file().then(|| File::open(path).ok())?.map(ReadCache::new)
}

impl Elf {
    /// `None` for anything but a 64-bit ELF file.
    pub fn read(path: &Path) -> Option<Elf> {
        let data = &open(path)?;
        let header = FileHeader64::<Endianness>::parse(data).ok()?;
        let endian = header.endian().ok()?;
        let sections = header.sections(endian, data).ok()?;
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let origin = path.canonicalize().ok()?.parent()?.to_string_lossy().into_owned();
        let folders = |list: String| -> Vec<PathBuf> {
            let list = list.replace("${ORIGIN}", &origin).replace("$ORIGIN", &origin);
            list.split(':').filter(|it| it.starts_with('/')).map(PathBuf::from).collect()
        };

        let mut elf = Elf::default();
        let table = sections.dynamic_table(endian, data).ok()?;
        for entry in table.iter().filter(|it| it.is_string()) {
            let value = text(table.string(entry).ok()?);
            match entry.tag {
                DT_NEEDED => elf.needs.push(Need { library: value, versions: Vec::new() }),
                DT_RPATH => elf.rpath = folders(value),
                DT_RUNPATH => elf.runpath = folders(value),
                _ => {}
            }
        }
        if let Some((mut files, link)) = sections.gnu_verneed(endian, data).ok()? {
            let strings = sections.strings(endian, data, link).ok()?;
            while let Some((file, mut versions)) = files.next().ok()? {
                let library = text(file.file(endian, strings).ok()?);
                let Some(need) = elf.needs.iter_mut().find(|it| it.library == library) else {
                    continue;
                };
                while let Some(version) = versions.next().ok()? {
                    need.versions.push(text(version.name(endian, strings).ok()?));
                }
            }
        }
        if let Some((mut definitions, link)) = sections.gnu_verdef(endian, data).ok()? {
            let strings = sections.strings(endian, data, link).ok()?;
            while let Some((_, mut names)) = definitions.next().ok()? {
                elf.versions.push(text(names.next().ok()??.name(endian, strings).ok()?));
            }
        }
        Some(elf)
    }

    /// The loader only warns of a library that has no versions at all.
    pub fn satisfies(&self, need: &Need) -> bool {
        self.versions.is_empty() || need.versions.iter().all(|it| self.versions.contains(it))
    }
}

impl Need {
    pub fn is_met_in(&self, folder: &Path) -> bool {
        Elf::read(&folder.join(&self.library)).is_some_and(|it| it.satisfies(self))
    }
}
