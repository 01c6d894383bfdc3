//! Writes the knowledge base as a MkDocs project.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use slurmdoc_index::template::Scope;

use crate::remedy::in_full;
use crate::render::mkdocs::{self, STAMP};
use crate::site::Site;

/// Returns the number of entries. Only files that an earlier export wrote are replaced or removed.
pub fn export(site: &Site, folder: &Path) -> Result<usize> {
    let entries = site.catalog.entries();
    let topics: Vec<_> = entries.chunk_by(|a, b| a.topic() == b.topic()).collect();
    let name = site.config.name.as_deref();
    let scope = Scope::default().with("site", &site.config.facts());

    let mut files = BTreeMap::from([
        (folder.join("mkdocs.yml"), mkdocs::config(name, &topics)),
        (folder.join("docs/index.md"), mkdocs::home(name, site.config.support.as_deref(), &topics)),
    ]);
    for topic in &topics {
        files.insert(folder.join("docs").join(mkdocs::topic_page(topic[0])), mkdocs::topic(topic));
    }
    for entry in &entries {
        let page = mkdocs::entry(entry, &in_full(entry, &scope, &site.catalog), &site.catalog);
        files.insert(folder.join("docs").join(mkdocs::entry_page(entry)), page);
    }

    if let Some(foreign) = files.keys().find(|path| path.exists() && !is_ours(path)) {
        bail!(
            "{} exists and is not from an earlier export; export to an empty folder",
            foreign.display()
        );
    }
    for (path, text) in &files {
        let written = fs::create_dir_all(path.parent().unwrap_or(folder))
            // Half a page has no stamp, and would stop the next export.
            .and_then(|()| fs::write(path, text).inspect_err(|_| drop(fs::remove_file(path))));
        written.with_context(|| format!("cannot write {}", path.display()))?;
    }
    let children = |folder: PathBuf| {
        fs::read_dir(folder).into_iter().flatten().flatten().map(|child| child.path())
    };
    for stale in
        children(folder.join("docs")).flat_map(|topic| children(topic.clone()).chain([topic]))
    {
        if !files.contains_key(&stale) && is_ours(&stale) {
            fs::remove_file(&stale)
                .with_context(|| format!("cannot remove {}", stale.display()))?;
        }
    }
    Ok(entries.len())
}

fn is_ours(path: &Path) -> bool {
    path.is_file()
        && fs::read_to_string(path)
            .is_ok_and(|text| text.lines().last().is_some_and(|last| last.contains(STAMP)))
}
