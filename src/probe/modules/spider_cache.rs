//! Lmod's own list of modules, `spiderT.lua`, which saves reading thousands of files.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use memchr::{memchr, memmem, memrchr};
use slurmdoc_index::read_text;

use super::module::Module;
use crate::probe::Scene;
use crate::probe::near::names_in;

const TOP_LEVEL_KEY: &str = "  [";
const MAX_BYTES: u64 = 128 << 20;
/// After this Lmod itself rebuilds the cache that it keeps for a user.
const LIFE_OF_OWN_CACHE: Duration = Duration::from_secs(86_400);

/// The modules of each folder that a cache covers.
pub(super) fn read(scene: &Scene) -> HashMap<PathBuf, Vec<Module>> {
    let mut files = of_site(scene);
    if files.is_empty() {
        files.extend(of_user(scene));
    }
    let texts = files.into_iter().filter_map(|file| {
        let mut bytes = Vec::new();
        File::open(file).ok()?.take(MAX_BYTES).read_to_end(&mut bytes).ok()?;
        Some(bytes)
    });
    texts.flat_map(|bytes| parse(&String::from_utf8_lossy(&bytes), scene)).collect()
}

/// Those in the folders that an `lmodrc.lua` names.
fn of_site(scene: &Scene) -> Vec<PathBuf> {
    let below = |variable, name| scene.inherited_folders(variable).pop().map(|it| it.join(name));
    let settings = [
        below("LMOD_PKG", "init/lmodrc.lua"),
        below("LMOD_PKG", "../etc/lmodrc.lua"),
        below("LMOD_CONFIG_DIR", "lmodrc.lua"),
        Some("/etc/lmod/lmodrc.lua".into()),
        Some("/etc/lmodrc.lua".into()),
        below("HOME", ".lmodrc.lua"),
    ];
    let settings = settings.into_iter().flatten().chain(scene.inherited_folders("LMOD_RC"));
    let mut files = Vec::new();
    for text in settings.filter_map(|file| read_text(&file).ok()) {
        let folders = text.split(['"', '\'']).filter(|it| it.starts_with('/'));
        files.extend(folders.map(|it| Path::new(it).join("spiderT.lua")).filter(|it| it.is_file()));
    }
    files
}

fn of_user(scene: &Scene) -> Option<PathBuf> {
    let home = scene.home()?;
    let files = [".cache/lmod", ".lmod.d/.cache"].into_iter().flat_map(|folder| {
        let folder = home.join(folder);
        let names = names_in(&folder).into_iter();
        let caches = names.filter(|it| it.starts_with("spiderT") && it.ends_with(".lua"));
        caches.map(move |name| folder.join(name))
    });
    let age = |file: &Path| {
        file.metadata().ok().filter(|it| it.is_file())?.modified().ok()?.elapsed().ok()
    };
    let youngest = files.filter_map(|file| Some((age(&file)?, file))).min()?;
    (youngest.0 < LIFE_OF_OWN_CACHE).then_some(youngest.1)
}

/// Lmod writes one key to a line, in alphabetical order, so a module's `fn` precedes its folders.
fn parse(text: &str, scene: &Scene) -> Vec<(PathBuf, Vec<Module>)> {
    let start_of = |table: &str| memmem::find(text.as_bytes(), table.as_bytes());
    let (modules, openers) = text.split_at(start_of("\nmpathMapT = ").unwrap_or(text.len()));
    let mut roots: Vec<(PathBuf, Vec<Module>)> = Vec::new();
    let mut variable = None;
    for (above, key, path) in
        paths(modules.get(start_of("\nspiderT = ").unwrap_or(0)..).unwrap_or(""))
    {
        match (key, roots.last_mut()) {
            (TOP_LEVEL_KEY, _) => roots.push((path.into(), Vec::new())),
            (_, Some((root, modules))) if key.ends_with(" fn = ") => {
                let module = Module::at(root, path.into(), scene);
                modules.extend(module.map(|it| it.with_cached_folders()));
            }
            (_, Some((_, modules))) if key.ends_with('[') => {
                variable = match above.trim_ascii_start() {
                    "pathA = {" => Some("PATH"),
                    "lpathA = {" => Some("LD_LIBRARY_PATH"),
                    entry => variable.filter(|_| entry.ends_with(',')),
                };
                if let Some((module, variable)) = modules.last_mut().zip(variable) {
                    module.add_cached_folder(variable, path.into());
                }
            }
            _ => {}
        }
    }
    for (_, modules) in &mut roots {
        // A default is listed once more, before the rest and with no folders.
        modules.reverse();
        modules.sort_by(|a, b| a.name.cmp(&b.name));
        modules.dedup_by(|a, b| a.name == b.name);
    }
    let mut opened = "";
    for (_, key, path) in paths(openers) {
        let Some(name) = key.split('"').nth(1) else {
            opened = path;
            continue;
        };
        if let Some((_, modules)) = roots.iter_mut().find(|(root, _)| root.as_os_str() == path)
            && let Ok(at) = modules.binary_search_by(|it| it.name.as_str().cmp(name))
        {
            modules[at].add_cached_folder("MODULEPATH", opened.into());
        }
    }
    roots
}

/// Each quoted path, after the line above it and the start of its own. Most lines have none.
fn paths(text: &str) -> impl Iterator<Item = (&str, &str, &str)> {
    let bytes = text.as_bytes();
    let line_start = |at: usize| memrchr(b'\n', &bytes[..at]).map_or(0, |it| it + 1);
    memmem::find_iter(bytes, b"\"/").filter_map(move |quote| {
        let (start, length) = (line_start(quote), memchr(b'"', &bytes[quote + 1..])?);
        let end_above = start.checked_sub(1)?;
        Some((
            &text[line_start(end_above)..end_above],
            &text[start..quote],
            &text[quote + 1..][..length],
        ))
    })
}
