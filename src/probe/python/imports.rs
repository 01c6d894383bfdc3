//! What a program imports, with the files of its own that it imports in turn.

use std::path::{Path, PathBuf};

use slurmdoc_index::read_text;

use super::search_path::{Folder, Origin, top};

const MAX_FILES: usize = 60;
/// With these, a program may import what the search path does not show.
const PATH_CHANGERS: [&str; 6] =
    ["sys.path", "sys.modules", "sys.meta_path", "addsitedir", "import pip", "setup_root"];

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Import {
    /// Dotted; with leading dots if it is relative.
    pub module: String,
    /// It stands in no function, branch or `try`, so it always runs.
    pub is_sure: bool,
    /// What follows `from module import`, which may be submodules.
    names: Vec<String>,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Imports {
    /// Those that are not the program's own files, each once.
    pub outside: Vec<Import>,
    pub may_change_path: bool,
}

impl Imports {
    /// `own` are the folders in which the program's own modules are found.
    pub fn of(program: &Path, own: &[Folder]) -> Option<Imports> {
        program.is_file().then_some(())?;
        let mut imports = Imports::default();
        let mut files: Vec<(PathBuf, bool)> = vec![(program.to_owned(), true)];
        let mut next = 0;
        while let Some((file, is_sure)) = files.get(next).filter(|_| next < MAX_FILES).cloned() {
            next += 1;
            let text = read_text(&file).unwrap_or_default();
            imports.may_change_path |= PATH_CHANGERS.iter().any(|it| text.contains(it))
                || text.contains("pip") && text.contains("install") && text.contains("subprocess");
            for mut import in in_source(&text) {
                import.is_sure &= is_sure;
                let Some(reached) = own_files(&import, &file, own) else {
                    imports.add(import);
                    continue;
                };
                let new = reached.into_iter().map(|file| (file, import.is_sure));
                let new: Vec<_> = new.filter(|it| !files.contains(it)).collect();
                files.extend(new);
            }
        }
        imports.may_change_path |= files.len() > MAX_FILES;
        Some(imports)
    }

    pub fn add(&mut self, import: Import) {
        match self.outside.iter_mut().find(|it| it.module == import.module) {
            Some(known) => known.is_sure |= import.is_sure,
            None => self.outside.push(import),
        }
    }

    pub fn sure(&self) -> impl Iterator<Item = &str> {
        self.outside.iter().filter(|it| it.is_sure).map(|it| it.module.as_str())
    }
}

/// The user's files that an import runs. `None` if it is not of the user's code.
fn own_files(import: &Import, importer: &Path, own: &[Folder]) -> Option<Vec<PathBuf>> {
    let module = import.module.trim_start_matches('.');
    let root = match import.module.len() - module.len() {
        0 => own.iter().find_map(|it| it.find(top(module)))?.root,
        dots => importer.ancestors().nth(dots).unwrap_or(importer).to_owned(),
    };
    let whole = root.join(module.replace('.', "/"));
    let packages = whole.ancestors().take_while(|it| *it != root).map(Path::to_owned);
    let stems = packages.chain(import.names.iter().map(|name| whole.join(name)));
    let files = stems.flat_map(|it| [it.join("__init__.py"), it.with_extension("py")]);
    let files: Vec<PathBuf> = files.filter(|it| it.is_file()).collect();
    // A folder of results may have a package's name.
    (!files.is_empty() || import.module.starts_with('.')).then_some(files)
}

/// The folders of the user's own code, given the program's and those of `PYTHONPATH`.
pub(super) fn own_folders(program: &Folder, pythonpath: &[PathBuf]) -> Vec<Folder> {
    let listed = pythonpath.iter().filter(|it| !it.ends_with("site-packages"));
    let listed = listed.map(|it| Folder::new(it.clone(), Origin::Pythonpath));
    std::iter::once(program.clone()).chain(listed).collect()
}

pub(super) fn in_source(text: &str) -> Vec<Import> {
    let mut imports = Vec::new();
    for line in statements(text) {
        let is_sure = !line.starts_with([' ', '\t']);
        let line = line.trim_start().split(';').next().unwrap_or_default();
        let names = |list: &str| -> Vec<String> {
            let items = list.split(',').map(|it| it.trim_matches(['(', ')', ' ', '\t']));
            items.filter_map(|it| it.split_whitespace().next()).map(str::to_owned).collect()
        };
        if let Some(list) = line.strip_prefix("import ") {
            let plain = |module| Import { module, is_sure, names: Vec::new() };
            imports.extend(names(list).into_iter().map(plain));
        } else if let Some(rest) = line.strip_prefix("from ")
            && let Some((module, list)) = rest.split_once(" import")
        {
            imports.push(Import { module: module.trim().to_owned(), is_sure, names: names(list) });
        }
    }
    imports.retain(|it| it.module.chars().all(|c| c.is_alphanumeric() || "_.".contains(c)));
    imports
}

/// The source's logical lines, without strings and comments. A full parser takes a hundred times
/// as long, and refuses source written for another Python.
fn statements(text: &str) -> Vec<String> {
    let mut lines = Vec::new();
    let mut line = String::new();
    let mut brackets = 0usize;
    let mut rest = text;
    while let Some(c) = rest.chars().next() {
        let mut taken = c.len_utf8();
        match c {
            '#' => taken = rest.find('\n').unwrap_or(rest.len()),
            '"' | '\'' => taken = string_length(rest),
            '\\' => taken += rest.find('\n').filter(|&at| at <= 2).unwrap_or(0),
            '\n' if brackets == 0 => lines.push(std::mem::take(&mut line)),
            '\n' | '\r' => line.push(' '),
            _ => line.push(c),
        }
        brackets += usize::from("([{".contains(c));
        brackets = brackets.saturating_sub(usize::from(")]}".contains(c)));
        rest = &rest[taken..];
    }
    lines.push(line);
    lines
}

/// Of the string literal with which `text` starts.
fn string_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let quote = if bytes.starts_with(&[bytes[0]; 3]) { &bytes[..3] } else { &bytes[..1] };
    let mut at = quote.len();
    while at < bytes.len() {
        match bytes[at] {
            b'\\' => at += 2,
            b'\n' if quote.len() == 1 => return at,
            _ if bytes[at..].starts_with(quote) => return at + quote.len(),
            _ => at += 1,
        }
    }
    bytes.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_real_statements_are_imports() {
        let source = "\"\"\"Usage:\nimport quoted\n\"\"\"\nimport a.b as c, \\\n  d  # import e\n\
                      from .f import (g,\n h)\ntry:\n    import i\nexcept ImportError:\n    x = 'é\\é'\n";
        let found: Vec<_> =
            in_source(source).into_iter().map(|it| (it.module, it.is_sure)).collect();
        let expected = [("a.b", true), ("d", true), (".f", true), ("i", false)];
        assert_eq!(found, expected.map(|(module, is_sure)| (module.to_owned(), is_sure)));
    }
}
