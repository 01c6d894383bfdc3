//! Fills entries in for one run, and puts them together as a [`Report`]. Nothing here touches
//! files, processes or terminals.

mod brief;
pub mod change;
mod evidence;
mod finding;
mod other_cluster;
mod script_edits;
mod stand_ins;
mod text;

use std::collections::BTreeSet;

use slurmdoc_index::template::Scope;
use slurmdoc_index::{Catalog, Kind, Level};

pub use brief::brief;
pub use finding::{frame_of, scope_for};
pub use text::{alternatives, fill_in, in_full};

use crate::cause::{Candidate, Choice, Force, Origin, Role, Survival};
use crate::facts::{Frame, ScriptLine};
use crate::report::{
    Action, Checked, Evidence, Finding, JobSummary, Mend, Related, Report, Verdict,
};
use crate::run::Run;
use change::Change;

const RELATED_ENTRIES: usize = 3;

/// What was learnt about the cause after it was chosen.
#[derive(Default)]
pub struct Detail {
    /// The cause's scope with the answers of its probes, and what those saw.
    pub scope: Option<Scope>,
    pub observations: Vec<String>,
    /// The cause's frame, with the lines around it.
    pub frame: Option<Frame>,
    pub script_line: Option<ScriptLine>,
    /// The fault in the script, where that is the cause.
    pub check: Option<Checked>,
}

pub fn report(run: &Run, choice: &Choice, detail: Detail, catalog: &Catalog) -> Report {
    let mut report = Report { nodes: nodes(choice), ..outline(run) };
    let finding = |candidate: &Candidate| {
        finding::of(candidate, run, choice, &scope_for(candidate, run, choice), None, catalog)
    };
    let mut seen: BTreeSet<&str> = choice.cause().iter().map(|it| &*it.entry.id).collect();
    // An entry is reported once, in the most serious of its roles.
    for role in [Role::Consequence, Role::Doubt, Role::Note] {
        let own = choice.candidates.iter().filter(|it| it.role == role);
        for candidate in own.filter(|it| seen.insert(&it.entry.id)) {
            let mut finding = finding(candidate);
            if role == Role::Consequence {
                report.consequences.push(finding);
                continue;
            }
            if candidate.force != Force::Fatal || choice.cause().is_none() {
                finding.level = finding.level.max(Level::Warning);
            }
            finding.is_second_fault = choice.is_second_fault(candidate);
            report.is_in_doubt |= role == Role::Doubt;
            report.notes.push(finding);
        }
    }
    report.notes.sort_by_key(|note| note.level);
    let Some(cause) = choice.cause() else { return report };

    let (mut finding, new_text) = match detail.check {
        Some(Checked { mut finding, fixed, .. }) => {
            // The message is still what the user saw, and what decides.
            let effect = report.consequences.iter().min_by_key(|it| it.kind == Kind::Symptom);
            finding.evidence.splice(..0, effect.and_then(|it| it.evidence.first()).cloned());
            (finding.level, finding.count) = (Level::Error, 1);
            (finding, Ok(fixed))
        }
        None => {
            let scope = detail.scope.unwrap_or_else(|| scope_for(cause, run, choice));
            let mut finding = finding::of(cause, run, choice, &scope, run.script_as_run(), catalog);
            finding.observations = detail.observations;
            finding.frame = detail.frame.or(finding.frame);
            finding.script_line = detail.script_line;
            let new_text = Change::add_to_cause(&mut finding, run);
            (finding, new_text)
        }
    };
    report.mend = mend(run, new_text);
    match (&mut report.mend, &finding.action) {
        // Half of an action would not make the job run.
        (Err(_), Some(Action { diff: Some(_), .. })) => finding.action = None,
        (Err(reason), Some(_)) => {
            "the remedy is a command, which you must run yourself".clone_into(reason)
        }
        _ => {}
    }
    if cause.is_guess() {
        let line = finding.evidence.first().map_or("", |evidence| &evidence.text);
        report.related = related(line, catalog);
    }
    report.verdict = if cause.is_guess() { Verdict::Unrecognised } else { Verdict::Diagnosed };
    report.is_in_doubt = cause.survival == Survival::Unknown;
    Report { cause: Some(finding), ..report }
}

/// For a script that has not run: its worst fault is the cause. `fixed` has them all mended.
pub fn report_on_script(run: &Run, mut faults: Vec<Finding>, fixed: Option<String>) -> Report {
    let has_cause = faults.first().is_some_and(|worst| worst.level != Level::Note);
    Report {
        verdict: if has_cause { Verdict::Diagnosed } else { Verdict::Clean },
        cause: has_cause.then(|| faults.remove(0)),
        notes: faults,
        mend: mend(run, Ok(fixed)),
        ..outline(run)
    }
}

fn mend(run: &Run, new_text: Result<Option<String>, String>) -> Result<Mend, String> {
    let script =
        run.script.as_ref().ok_or("the job's script is not known; name it with --script")?;
    let (new_text, file) = (new_text?, script.file.clone()?);
    let text = new_text.ok_or("the remedy is not a change that can be made to the script")?;
    Ok(Mend { file, text })
}

/// A report with no findings yet.
fn outline(run: &Run) -> Report {
    let logs: Vec<String> = run.logs.iter().map(|log| log.name.clone()).collect();
    let mut particulars = run.particulars.clone();
    particulars.extend(logs.iter().map(|log| ("Log".to_owned(), log.clone())));
    let job = run.job().filter(|job| job.id.is_some()).map(|job| JobSummary {
        id: job.id.clone().unwrap_or_default(),
        name: job.name.clone(),
        state: job.state.clone(),
        elapsed: job.elapsed.filter(|_| job.started != Some(false)),
        nodes: job.nodelist.clone(),
        logs,
    });
    Report { job, particulars, last_line: last_line(run), ..Report::new(&run.source) }
}

fn last_line(run: &Run) -> Option<Evidence> {
    let mut logs = run.logs.iter().rev();
    logs.find_map(|log| Some(evidence::quote(log, log.lines.len().checked_sub(1)?, 0, "")))
}

fn nodes(choice: &Choice) -> Vec<String> {
    let shown = choice.candidates.iter().filter(|it| it.role != Role::Dropped);
    let captures = shown.flat_map(|it| match it.origin {
        Origin::Match(_, hit) => &hit.captures[..],
        _ => &[],
    });
    let nodes: BTreeSet<&String> =
        captures.filter(|(name, _)| name == "node").map(|(_, node)| node).collect();
    nodes.into_iter().cloned().collect()
}

fn related(text: &str, catalog: &Catalog) -> Vec<Related> {
    let found = catalog.search(text, 4 * RELATED_ENTRIES).into_iter();
    let helpful = found.filter(|entry| !matches!(entry.kind, Kind::Harmless | Kind::Check));
    let related = helpful.map(|entry| Related { id: entry.id.clone(), title: entry.title.clone() });
    related.take(RELATED_ENTRIES).collect()
}
