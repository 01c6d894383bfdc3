//! Why a candidate was dropped, reweighed or chosen, in the words of `--debug`.

use std::fmt;

#[derive(Debug, Clone, PartialEq)]
pub enum Reason {
    // Whether a match counts.
    Quoted,
    Scattered,
    Vetoed,
    ConditionFails,
    RefinedBy(String),
    LostLineTo(String),
    EarlierRun,
    // What its message is.
    Ignored,
    InWarning,
    WarningInEarnest,
    Uncaught,
    SharesFatalText,
    PartOf(String),
    NamedByVagueError,
    // Whether the job survived it.
    WorkFollows,
    Outlived,
    ProgramStarted,
    InEveryRound,
    WorkElsewhere,
    OnlySignOffFollows,
    FailureFollows,
    StoppedLater(String),
    Teardown(String),
    JobCompleted,
    InGoodRun,
    Resumed,
    RepeatedUntilStopped,
    // Lines that no entry knows.
    CallsItselfAnError,
    Complains,
    OnlySoundsBad,
    Routine,
    KnownErrorSaysMore(String),
    LastLine,
    // The outcome.
    OddRankOut,
    First(&'static str),
    Outranked { by: String, on: &'static str },
    Explains(String),
    ExplainedBy(String),
    FaultInScript,
    ExitFollows,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let text = match self {
            Self::Quoted => "quoted: it stands in source code, a shell trace or advice",
            Self::Scattered => "scattered: its words stand far apart in a long line of data",
            Self::Vetoed => "vetoed: the entry's `unless` matches",
            Self::ConditionFails => "condition-fails: the entry's `when` does not hold",
            Self::RefinedBy(id) => &format!("refined: {id} is a special case of it"),
            Self::LostLineTo(id) => &format!("lost-line: {id} fits the same text better"),
            Self::EarlierRun => "earlier-run: a new run starts below it",
            Self::Ignored => "ignored: the program printed this exception and let it pass",
            Self::InWarning => "in-warning: the program calls it less than an error",
            Self::WarningInEarnest => "warning-in-earnest: a vague failure follows the warning",
            Self::Uncaught => "uncaught: it is the exception of a traceback",
            Self::SharesFatalText => "shares-fatal-text: a fatal entry matches the same text",
            Self::PartOf(id) => &format!("part-of: one message or chain with {id}"),
            Self::NamedByVagueError => "reason-of-error: a vaguer error gives it as its reason",
            Self::WorkFollows => "work-follows: the job did more work after it",
            Self::Outlived => "outlived: the program that printed it went on",
            Self::ProgramStarted => "program-started: Python warned, and so was running",
            Self::InEveryRound => "in-every-round: a loop ran into it in each round",
            Self::WorkElsewhere => "work-elsewhere: the job's other log has work, maybe later",
            Self::OnlySignOffFollows => "sign-off-follows: only a few one-off lines follow it",
            Self::FailureFollows => "failure-follows: the job failed, with no work after this",
            Self::StoppedLater(id) => &format!("stopped-later: the job still ran at {id}"),
            Self::Teardown(id) => &format!("teardown: printed while stopping, after {id}"),
            Self::JobCompleted => "job-completed: Slurm says that the job completed",
            Self::Resumed => "resumed: a long run of work goes on below it",
            Self::RepeatedUntilStopped => "repeated-until-stopped: it recurs up to a cancellation",
            Self::InGoodRun => "in-good-run: a run that worked printed it too",
            Self::CallsItselfAnError => "calls-itself-an-error: no entry knows the line",
            Self::Complains => "complains: a program signs it, and no entry knows the line",
            Self::OnlySoundsBad => "only-sounds-bad: nothing confirms a failure",
            Self::Routine => "routine: the job printed it and went on, again and again",
            Self::KnownErrorSaysMore(id) => &format!("known-error-says-more: {id}"),
            Self::LastLine => "last-line: the job failed, and nothing looks like an error",
            Self::OddRankOut => "odd-rank-out: the other ranks all say something else",
            Self::First(tier) => &format!("first-in-order: {tier}"),
            Self::Outranked { by, on } => &format!("outranked: {by} {on}"),
            Self::Explains(id) => &format!("explains: it leads to {id}"),
            Self::ExplainedBy(id) => &format!("explained: it follows from {id}"),
            Self::ExitFollows => "exit-follows: the user's code prints it, and exits with an error",
            Self::FaultInScript => "fault-in-script: a check of the script finds the exact cause",
        };
        f.write_str(text)
    }
}
