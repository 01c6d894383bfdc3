//! Compiles `kb/` into the binary: the entries, the prefilter and the search index.

use std::path::{Path, PathBuf};
use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=kb");
    let loaded = slurmdoc_index::load_folder(Path::new("kb"));
    for problem in &loaded.problems {
        println!("cargo::error={problem}");
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or("cargo sets OUT_DIR")?);
    let synonyms = fs::read_to_string("kb/synonyms.txt")?;
    let pack = slurmdoc_index::pack_built_in(
        &loaded.entries,
        &fs::read_to_string("kb/healthy.txt")?,
        &synonyms,
        &fs::read_to_string("kb/translations.txt")?,
    )?;
    Ok(fs::write(out.join("kb.pack"), pack)?)
}
