//! A report in the style of a compiler: one cause, its evidence and its fix, on one screen.

use annotate_snippets::{AnnotationKind, Group, Level as Label, Renderer, Snippet};
use slurmdoc_index::units::format_duration;
use slurmdoc_index::{Blame, Kind, Level};

use super::shorten::in_view;
use super::{BOLD, DIM, Layout, printable, prose};
use crate::facts::{Frame, ScriptLine, SourceLine};
use crate::log::own_report::{IN_DOUBT, LAST_LINE, NO_FAILURE};
use crate::report::{Change, Evidence, Finding, Fixed, JobSummary, Report, Verdict};

const UNRECOGNISED: &str = "log/unrecognised";
const MAX_LISTED: usize = 3;
const MAX_COMMAND_LINES: usize = 4;

pub fn report(report: &Report, layout: Layout) -> String {
    let mut blocks = vec![opening(report, layout.width)];
    blocks.extend(report.cause.iter().map(|cause| finding(cause, layout)));
    if report.fixed.is_none() && report.mend.is_ok() {
        blocks.push(format!("{DIM}Add --fix, and slurmdoc makes this change.{DIM:#}\n"));
    }
    blocks.extend(report.compared_with.iter().map(|good| changes(good, &report.changes, layout)));
    // Whoever asks about a log that did not fail has usually seen something in it.
    let chief_worry =
        report.notes.iter().find(|note| report.cause.is_none() && note.kind != Kind::Harmless);
    // A note with no line is about the log or the job as a whole, and its title would not be enough.
    let is_spelt_out = |note: &&Finding| {
        let stands_alone = report.verdict == Verdict::Clean || note.kind == Kind::Harmless;
        layout.verbose
            || (stands_alone && note.evidence.is_empty())
            || chief_worry.is_some_and(|worry| std::ptr::eq(worry, *note))
    };
    let (spelt_out, mut listed): (Vec<_>, Vec<_>) = report.notes.iter().partition(is_spelt_out);
    if let Some(at) = listed.iter().position(|note| note.is_second_fault) {
        let second = listed.remove(at);
        blocks.push(
            list("A second fault:", &[second], report, layout)
                + &prose::render("Fix:", &second.remedy, layout.width),
        );
    }
    let (harmless, others): (Vec<_>, Vec<_>) = listed
        .into_iter()
        .partition(|note| note.kind == Kind::Harmless && !note.evidence.is_empty());
    let follows = if report.verdict == Verdict::Diagnosed {
        "Caused by this, no action needed:"
    } else {
        "What followed:"
    };
    // The message for which a check gives the exact cause is already on show, as its evidence.
    // One with an edit is a limit that the job ran into, which the check's title does not tell.
    let is_on_show = |finding: &&Finding| {
        let place = |it: &Finding| it.evidence.first().map(|at| (at.file.clone(), at.line));
        let check = report.cause.as_ref().filter(|cause| cause.kind == Kind::Check);
        check.is_some_and(|check| place(check) == place(finding))
            && finding.steps.options.is_empty()
    };
    let lists = [
        (follows, report.consequences.iter().filter(|it| !is_on_show(it)).collect()),
        ("Also seen:", others),
        ("Harmless:", harmless),
    ];
    blocks.push(
        lists.iter().map(|(heading, findings)| list(heading, findings, report, layout)).collect(),
    );
    blocks.extend(spelt_out.into_iter().map(|note| finding(note, layout)));

    if !report.related.is_empty() {
        let rows = report.related.iter().map(|entry| {
            format!(
                "  {}\n",
                prose::clip(
                    &printable(&format!("{}: {}", entry.id, entry.title)),
                    layout.width - 2
                )
            )
        });
        blocks.push(format!(
            "{BOLD}Related reading, not a diagnosis{BOLD:#} (slurmdoc show ID):\n{}",
            rows.collect::<String>()
        ));
    }
    if let Some(Fixed { script, original }) = &report.fixed {
        blocks.push(format!(
            "{BOLD}changed {}{BOLD:#}; the original is {}\n",
            printable(script),
            printable(original)
        ));
    }
    let main = report.cause.as_ref().or(chief_worry).or(report.notes.first());
    let id = main.map(|it| it.id.as_deref().unwrap_or(UNRECOGNISED));
    blocks.extend(id.map(|id| format!("{DIM}{LAST_LINE}show {}{DIM:#}\n", printable(id))));
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n")
}

/// The job, and the verdict unless the cause's heading says it all.
fn opening(report: &Report, width: usize) -> String {
    let source = printable(&report.source);
    let verdict = match (&report.cause, report.is_in_doubt) {
        (_, true) => format!("{BOLD}errors were printed, and {IN_DOUBT}{BOLD:#}\n"),
        (None, false) => format!("{BOLD}{NO_FAILURE}{BOLD:#} in {source}\n"),
        (Some(_), false) => String::new(),
    };
    let job =
        report.job.as_ref().filter(|_| report.tasks.is_none()).map(|job| job_line(job, width));
    job.unwrap_or_default() + &verdict
}

fn changes(good: &str, changes: &[Change], layout: Layout) -> String {
    let is_job = good.starts_with(|c: char| c.is_ascii_digit()) && !good.contains('.');
    let good = printable(&if is_job { format!("job {good}") } else { good.to_owned() });
    if changes.is_empty() {
        return format!(
            "No change that could bear on this was found since {good}, which worked.\n"
        );
    }
    let shown = if layout.verbose { changes.len() } else { MAX_LISTED };
    let mut out = format!("{BOLD}Changed since {good}, which worked:{BOLD:#}\n");
    out.extend(changes.iter().take(shown).map(|it| prose::hanging("  -", &it.text, layout.width)));
    out + &rest(changes.len(), shown)
}

fn rest(count: usize, shown: usize) -> String {
    match count.saturating_sub(shown) {
        0 => String::new(),
        more => format!("  {DIM}and {more} more; -v shows all{DIM:#}\n"),
    }
}

fn job_line(job: &JobSummary, width: usize) -> String {
    let has_ended = !matches!(job.state.as_deref(), Some("RUNNING") | None);
    let elapsed = job.elapsed.filter(|_| job.state.as_deref() != Some("PENDING"));
    let parts = [
        Some(format!("job {}", job.id)),
        job.name.as_ref().map(|name| format!("({name})")),
        job.state.clone(),
        elapsed.map(|it| {
            format!("{} {}", if has_ended { "after" } else { "for" }, format_duration(it))
        }),
        job.nodes.as_ref().map(|nodes| format!("on {nodes}")),
    ];
    let line = printable(&parts.into_iter().flatten().collect::<Vec<_>>().join(" "));
    prose::clip(&line.replace('\n', " "), width) + "\n"
}

pub fn finding(finding: &Finding, layout: Layout) -> String {
    let mut out = heading(finding, layout);
    let shown = if layout.verbose { finding.evidence.len() } else { 1 };
    out.extend(
        finding
            .evidence
            .iter()
            .take(shown)
            .map(|evidence| snippet(evidence, finding, layout.width)),
    );
    let is_in_script =
        |it: &&Frame| finding.script_line.as_ref().is_some_and(|line| line.file == it.file);
    out.extend(
        finding.frame.iter().filter(|it| !is_in_script(it)).map(|it| frame(it, layout.width)),
    );
    out.extend(finding.script_line.iter().map(|it| script_line(it, layout.width)));
    out += if finding.evidence.is_empty() { "" } else { "\n" };
    let blame = finding.blame.filter(|_| finding.kind != Kind::Harmless).map_or("", blame_label);
    out += &prose::render(blame, &finding.explanation, layout.width);
    if !finding.observations.is_empty() {
        out += &observations(&finding.observations, layout.width);
    }
    if !finding.remedy.is_empty() {
        out += "\n";
        out += &prose::render(
            if finding.id.is_some() { "Fix:" } else { "Next:" },
            &finding.remedy,
            layout.width,
        );
    }
    if layout.verbose && !finding.more.is_empty() {
        out += &format!("\n{}", prose::render("", &finding.more, layout.width));
    }
    out
}

fn observations(observations: &[String], width: usize) -> String {
    let labels = std::iter::once("Found:").chain(std::iter::repeat("      "));
    let rows = labels.zip(observations).map(|(label, it)| prose::hanging(label, it, width));
    format!("\n{}", rows.collect::<String>())
}

pub(super) fn blame_label(blame: Blame) -> &'static str {
    match blame {
        Blame::Request => "In the request:",
        Blame::Environment => "In the environment:",
        Blame::Code => "In the code:",
        Blame::Data => "In the data:",
        Blame::Cluster => "On the cluster:",
    }
}

pub(super) fn heading(finding: &Finding, layout: Layout) -> String {
    let colour = match finding.level {
        Level::Error => anstyle::AnsiColor::BrightRed,
        Level::Warning => anstyle::AnsiColor::Yellow,
        Level::Note => anstyle::AnsiColor::BrightGreen,
    };
    let style = colour.on_default().bold();
    let label =
        printable(&finding.id.as_ref().map_or_else(
            || "unrecognised".to_owned(),
            |id| format!("{}[{id}]", finding.level.name()),
        ));
    let title =
        printable(&finding.title) + if finding.from_site { " (from this site)" } else { "" };
    let gap = if prose::columns(&label) + 2 + prose::columns(&title) > layout.width {
        "\n  "
    } else {
        " "
    };
    format!("{style}{label}{style:#}{BOLD}:{gap}{title}{BOLD:#}\n")
}

fn snippet(evidence: &Evidence, finding: &Finding, width: usize) -> String {
    let room = width.saturating_sub(evidence.end_line.to_string().len() + 3);
    let mut lines = evidence.text.lines();
    let (first, highlight) =
        in_view(lines.next().unwrap_or_default(), evidence.highlight.clone(), room);
    let rest = lines
        .take((evidence.end_line - evidence.line) as usize)
        .map(|line| prose::clip(&printable(line), room));
    let source = std::iter::once(first).chain(rest).collect::<Vec<_>>().join("\n");
    let snippet = Snippet::source(&source)
        .line_start(evidence.line as usize)
        .fold(false)
        .annotation(AnnotationKind::Primary.span(highlight));
    let label = if finding.level == Level::Error { Label::ERROR } else { Label::WARNING };
    let drawn = Renderer::styled()
        .term_width(2 * width)
        .render(&[Group::with_level(label).element(snippet)]);
    // annotate-snippets would add a column, which means nothing in a cleaned line.
    let arrow = anstyle::AnsiColor::BrightBlue.on_default().bold();
    let indent = " ".repeat(evidence.end_line.to_string().len());
    let body: String = drawn.lines().flat_map(|line| [line, "\n"]).collect();
    format!(
        "{indent}{arrow}-->{arrow:#} {}:{}{}\n{body}",
        printable(&evidence.file),
        evidence.line,
        repeats(finding)
    )
}

fn frame(frame: &Frame, width: usize) -> String {
    let file = if frame.is_in_batch_script() { "the job script" } else { &frame.file };
    let function = frame.function.as_ref().map_or_else(String::new, |name| format!(", in {name}"));
    let label = if frame.is_innermost { "Your code:" } else { "Called from your code:" };
    let code = match &frame.source[..] {
        [] => frame.code.iter().map(|code| code_line(code, width)).collect(),
        lines => listing(lines, frame.line, width),
    };
    format!(
        "{BOLD}{label}{BOLD:#} {}\n{code}",
        printable(&format!("{file}:{}{function}", frame.line))
    )
}

/// With their numbers, and without the indentation that they share.
fn listing(lines: &[SourceLine], marked: u64, width: usize) -> String {
    let indent = |text: &str| text.find(|c| c != ' ' && c != '\t');
    let shared = lines.iter().filter_map(|it| indent(&it.text)).min().unwrap_or(0);
    let digits = lines.last().map_or(0, |it| it.line.to_string().len());
    let row = |it: &SourceLine| {
        let mark = if it.line == marked { '>' } else { ' ' };
        let text = it.text.get(shared..).unwrap_or_default().replace('\t', "    ");
        let row = format!("  {mark} {:digits$} | {}", it.line, printable(&text));
        prose::clip(row.trim_end(), width) + "\n"
    };
    lines.iter().map(row).collect()
}

fn script_line(place: &ScriptLine, width: usize) -> String {
    let mut lines: Vec<&str> = place.code.lines().collect();
    if lines.len() > MAX_COMMAND_LINES {
        lines.splice(MAX_COMMAND_LINES - 1.., ["…"]);
    }
    let code: String = lines.iter().map(|line| code_line(line, width)).collect();
    format!("{BOLD}Your script:{BOLD:#} {}:{}\n{code}", printable(&place.file), place.line)
}

fn code_line(code: &str, width: usize) -> String {
    format!("    {}\n", prose::clip(&printable(code), width - 4))
}

pub(super) fn repeats(finding: &Finding) -> String {
    match (finding.ranks.as_slice(), finding.count) {
        ([_, _, ..], _) => format!(" ({} ranks)", finding.ranks.len()),
        ([rank], _) => format!(" (rank {rank})"),
        (_, count @ 2..) => {
            format!(" ({count}{} lines)", if finding.may_be_more { "+" } else { "" })
        }
        _ => String::new(),
    }
}

fn list(heading: &str, findings: &[&Finding], report: &Report, layout: Layout) -> String {
    if findings.is_empty() {
        return String::new();
    }
    let main_file = report
        .cause
        .iter()
        .flat_map(|cause| cause.evidence.first())
        .map(|evidence| &evidence.file)
        .next()
        .unwrap_or(&report.source);
    let shown = if layout.verbose { findings.len() } else { MAX_LISTED };
    let mut out = format!("{BOLD}{heading}{BOLD:#}\n");
    for finding in findings.iter().take(shown) {
        let place = finding.evidence.first().map_or_else(String::new, |evidence| {
            match evidence.file.rsplit('/').next() {
                Some(name) if evidence.file != *main_file => format!("{name}:{}  ", evidence.line),
                _ => format!("line {}  ", evidence.line),
            }
        });
        let count = repeats(finding);
        out += &format!(
            "  {}{count}\n",
            prose::clip(
                &printable(&format!("{place}{}", finding.title)),
                layout.width - 2 - count.len()
            )
        );
    }
    out + &rest(findings.len(), shown)
}
