//! A report as a support ticket in Markdown, with what is private masked.

use slurmdoc_index::template::escape_markdown;

use super::mask::mask;
use super::{fenced, printable, text};
use crate::report::{Evidence, Finding, Report};

pub fn report(report: &Report) -> String {
    let title = report.cause.as_ref().map_or("no failure found", |cause| &cause.title);
    let mut out = format!("# {}: {}\n\n", plain(&report.source), plain(title));
    let id = report.cause.as_ref().map(|cause| cause.id.as_deref().unwrap_or("unrecognised"));
    let own = [id.map(|id| ("Diagnosis", id)), Some(("slurmdoc", env!("CARGO_PKG_VERSION")))];
    let particulars = report.particulars.iter().map(|(label, value)| (&**label, &**value));
    for (label, value) in particulars.chain(own.into_iter().flatten()) {
        out += &format!("- **{label}:** {}\n", plain(value));
    }
    if let Some(cause) = &report.cause {
        let blame = cause
            .blame
            .map_or_else(String::new, |blame| format!("**{}** ", text::blame_label(blame)));
        out += &format!("\n## Cause\n\n{blame}{}\n", mask(&cause.explanation));
        if let Some(frame) = &cause.frame {
            out += &format!("\nThe user's code: {}:{}\n", plain(&frame.file), frame.line);
        }
        if !cause.evidence.is_empty() {
            out += "\n## Evidence\n";
            out.extend(cause.evidence.iter().map(quote));
        }
        if !cause.observations.is_empty() {
            out += "\n## Found\n\n";
            out.extend(cause.observations.iter().map(|seen| format!("- {}\n", plain(seen))));
        }
        out += &format!("\n## Suggested fix\n\n{}\n", mask(&cause.remedy));
    }
    if let Some(good) = report.compared_with.as_ref().filter(|_| !report.changes.is_empty()) {
        out += &format!("\n## Changed since {}, which worked\n\n", plain(good));
        out.extend(report.changes.iter().map(|change| format!("- {}\n", plain(&change.text))));
    }
    out += &list("Consequences", &report.consequences);
    out += &list("Also seen", &report.notes);
    printable(&out)
}

fn plain(text: &str) -> String {
    escape_markdown(&mask(text).replace('\n', " "))
}

fn quote(evidence: &Evidence) -> String {
    format!(
        "\n{}, line {}:\n\n{}",
        plain(&evidence.file),
        evidence.line,
        fenced("text", &mask(&evidence.text))
    )
}

fn list(heading: &str, findings: &[Finding]) -> String {
    let row = |finding: &Finding| {
        let place = finding.evidence.first().map_or_else(String::new, |evidence| {
            format!("{}, line {}: ", plain(&evidence.file), evidence.line)
        });
        format!("- {place}{}{}\n", plain(&finding.title), text::repeats(finding))
    };
    if findings.is_empty() {
        String::new()
    } else {
        format!("\n## {heading}\n\n{}", findings.iter().map(row).collect::<String>())
    }
}
