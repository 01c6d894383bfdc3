//! `slurmdoc kb`.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde_json::json;
use slurmdoc_index::template::shell_quote;

use super::Status;
use super::args::{Format, Global};
use super::output::Output;
use crate::explain::{self, Explainer};
use crate::gather::{Gatherer, Target};
use crate::kb::{self, Draft};
use crate::render::{self, printable};
use crate::report::Finding;
use crate::site::{self, Site};

pub(super) fn check(dir: Option<PathBuf>, global: &Global, output: &mut Output) -> Result<Status> {
    output.allow_formats(&[])?;
    let mut layers = site::layers(&global.site, global.no_config || dir.is_some())?;
    let folder = dir.map(site_folder).transpose()?;
    layers.extend(folder.clone());
    let kb::Checked { entries, examples, problems, warnings } =
        kb::check(&Site::load(&layers), folder.as_deref());
    let printed = if output.format == Format::Json {
        render::json_of(json!({ "problems": problems, "warnings": warnings }))
    } else {
        let warned =
            warnings.iter().map(|it| format!("{}:{}: warning: {}", it.file, it.line, it.reason));
        let rows = problems.iter().map(ToString::to_string).chain(warned);
        let rows: String = rows.map(|row| printable(&(row + "\n"))).collect();
        let warned = match warnings.len() {
            0 => String::new(),
            count => format!(", warnings: {count}"),
        };
        format!(
            "{rows}entries: {entries}, examples: {examples}, problems: {}{warned}\n",
            problems.len()
        )
    };
    output.print(&printed)?;
    Ok(if problems.is_empty() { Status::Fine } else { Status::Failure })
}

pub(super) fn new(
    id: Option<&str>,
    from: Option<&OsStr>,
    folder: &Path,
    global: &Global,
    site: &Site,
    output: &mut Output,
) -> Result<Status> {
    output.allow_formats(&[])?;
    let failure = from.map(|from| failure_in(from, site, !global.no_slurm)).transpose()?;
    let draft = Draft::new(id, failure.as_ref())?;
    let path = draft.save(folder)?;
    let (path, folder) = (path.to_string_lossy(), folder.to_string_lossy());
    output.print(&if output.format == Format::Json {
        render::json("entry", &json!({ "id": draft.id, "path": path }))
    } else {
        printable(&format!(
            "wrote {path}\nFill in its Cause and Fix, then run: slurmdoc kb check {}\n",
            shell_quote(&folder)
        ))
    })?;
    Ok(Status::Fine)
}

/// What `explain` would point at. In a log that it finds clean, that is the last line.
fn failure_in(target: &OsStr, site: &Site, may_run_slurm: bool) -> Result<Finding> {
    let mut first = None;
    explain::targets(
        &Explainer::new(Gatherer::new(site).with_slurm(may_run_slurm)),
        &[Target::parse(target)?],
        |report| {
            first.get_or_insert(report);
        },
    );
    let report = first.context("there is no log to draft from")??;
    let last_line =
        report.last_line.map(|line| Finding { evidence: vec![line], ..Finding::default() });
    let failure = report.cause.filter(|cause| !cause.evidence.is_empty()).or(last_line);
    failure.context("the log is empty; give the message itself: --from \"its text\"")
}

pub(super) fn export(dir: &Path, site: &Site, output: &mut Output) -> Result<Status> {
    output.allow_formats(&[])?;
    let entries = kb::export(site, dir)?;
    let config = dir.join("mkdocs.yml");
    let config = config.to_string_lossy();
    output.print(&if output.format == Format::Json {
        render::json("export", &serde_json::json!({ "entries": entries, "config": config }))
    } else {
        printable(&format!(
            "wrote {entries} entries\nBuild the site with: mkdocs build -f {}\n",
            shell_quote(&config)
        ))
    })?;
    Ok(Status::Fine)
}

/// People name the site's folder, or the `kb` inside it.
fn site_folder(dir: PathBuf) -> Result<PathBuf> {
    if dir.join("kb").is_dir() || dir.join("site.toml").is_file() {
        Ok(dir)
    } else if dir.is_dir() && dir.ends_with("kb") {
        Ok(dir.parent().map(PathBuf::from).unwrap_or_default())
    } else {
        bail!(
            "{} holds neither kb/ nor site.toml; entries go in kb/<topic>/<name>.md",
            dir.display()
        )
    }
}
