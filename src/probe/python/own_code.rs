//! Where in the project a module of the user's own lies.

use std::path::{Path, PathBuf};

use slurmdoc_index::read_text;

use super::search_path::{Folder, Origin, top};
use super::{Case, imports};
use crate::probe::environments::Environment;
use crate::probe::near::names_in;

const MAX_DEPTH: usize = 3;
const MAX_FOLDERS: usize = 150;
/// A folder with more names holds data.
const MAX_NAMES: usize = 300;
/// What these hold is a copy.
const COPIES: [&str; 8] = ["build", "dist", "old", "backup", "bak", "archive", "copy", "trash"];

/// The folders that would supply `module` if they were on the path.
pub(super) fn folders_with(module: &str, case: &Case) -> Vec<PathBuf> {
    let scene = case.scene;
    let project = scene.project_folders();
    let above_program = case.run.own.iter().flat_map(|it| it.path.ancestors().take(MAX_DEPTH + 1));
    let above_program =
        above_program.take_while(|it| Some(*it) != scene.home()).map(Path::to_owned);
    let near: Vec<PathBuf> = above_program.chain(project.iter().cloned()).collect();
    // A library of one's own is often cloned beside the project, under its own name.
    let beside = project.iter().filter_map(|it| it.parent()).chain(scene.home());
    let clones = beside
        .flat_map(|it| [top(module), &top(module).replace('_', "-")].map(|name| it.join(name)));
    let clones: Vec<PathBuf> = clones.flat_map(|it| [it.join("src"), it]).collect();
    let searches: [&dyn Fn() -> Vec<PathBuf>; 3] =
        [&|| near.clone(), &|| below(&project, scene.home()), &|| clones.clone()];
    let supplying = |search: &&dyn Fn() -> Vec<PathBuf>| {
        let supplying = search().into_iter().filter(|it| supplies(it, module));
        let mut folders: Vec<PathBuf> = supplying.filter_map(|it| it.canonicalize().ok()).collect();
        folders.sort();
        folders.dedup();
        (!folders.is_empty()).then_some(folders)
    };
    searches.iter().find_map(supplying).unwrap_or_default()
}

/// The folders below the project's top that could be put on the path: not those inside a package.
fn below(project: &[PathBuf], home: Option<&Path>) -> Vec<PathBuf> {
    let marks = [".git", "pyproject.toml", "setup.py", "src"];
    let top = project.iter().find(|it| marks.iter().any(|mark| it.join(mark).exists()));
    let Some(top) = top.or(project.first()) else { return Vec::new() };
    let deepest = if Some(&**top) == home { 1 } else { MAX_DEPTH };
    let mut folders = vec![(top.clone(), 0)];
    let mut next = 0;
    while let Some((folder, depth)) =
        folders.get(next).cloned().filter(|_| folders.len() < MAX_FOLDERS)
    {
        next += 1;
        let names = if depth < deepest { names_in(&folder) } else { Vec::new() };
        let may_hold_code = |name: &&String| {
            let mut words = name.split(['-', '_']);
            names.len() < MAX_NAMES && !name.contains('.') && !words.any(|it| COPIES.contains(&it))
        };
        let children = names.iter().filter(may_hold_code).map(|name| folder.join(name));
        let open = children.filter(|it| {
            it.is_dir() && !it.join("__init__.py").exists() && Environment::at(it).is_none()
        });
        folders.extend(open.map(|it| (it, depth + 1)));
    }
    folders.into_iter().map(|(folder, _)| folder).collect()
}

fn supplies(folder: &Path, module: &str) -> bool {
    let Some(found) = Folder::new(folder.to_owned(), Origin::Program).find(module) else {
        return false;
    };
    if found.path.is_dir() {
        // The folder of a clone has the name of the package inside it.
        let is_clone = ["setup.py", "pyproject.toml", top(module)]
            .iter()
            .any(|it| found.path.join(it).exists());
        let has_source = || names_in(&found.path).iter().any(|it| it.ends_with(".py"));
        return found.path.join("__init__.py").exists() || !is_clone && has_source();
    }
    // A wrapper is often named after the library that it imports.
    let source = read_text(&found.path).unwrap_or_default();
    !imports::in_source(&source).iter().any(|it| top(&it.module) == module)
}
