//! Messages that real bash, coreutils and libc print in other languages.

use std::process::Command;

use crate::env::TestEnv;

const LANGUAGES: [&str; 11] = [
    "fr_FR", "de_DE", "es_ES", "pt_BR", "pt_PT", "it_IT", "ru_RU", "zh_CN", "zh_TW", "ja_JP",
    "ko_KR",
];

const FAULTS: [&str; 16] = [
    "solver --fast",
    "./solver",
    "/etc/passwd",
    "cd results",
    "cp 'my input.txt' out",
    "ls input.txt",
    "mkdir a/b",
    "echo x > /dev/full",
    "set -u; echo $SEED",
    "echo a(b)",
    "if true; then",
    "echo ${a.b}",
    "[ a -gt 1 ]",
    "sh -c 'kill -SEGV $$'; exit",
    "sh -c 'kill -KILL $$'; exit",
    "sh -c 'kill -ABRT $$'; exit",
];

/// gettext takes `LANGUAGE` only in a locale other than C, and any such locale will do.
fn with_locale() -> TestEnv {
    let env = TestEnv::new();
    let mut localedef = Command::new("localedef");
    localedef.args(["-i", "C", "-f", "UTF-8"]).arg(env.path("en_US.UTF-8"));
    assert!(localedef.status().unwrap().success());
    env
}

fn log_of(commands: &str, language: &str, env: &TestEnv) -> String {
    env.write("job.sh", format!("{commands}\n"));
    let mut bash = Command::new("bash");
    bash.arg("job.sh").current_dir(env.path("")).env("LOCPATH", env.path(""));
    let printed = bash.env("LC_ALL", "en_US.UTF-8").env("LANGUAGE", language).output().unwrap();
    String::from_utf8(printed.stderr).unwrap()
}

#[test]
fn a_fault_gets_the_same_answer_in_every_language_and_is_quoted_as_printed() {
    let env = with_locale();
    let mut wrong = Vec::new();
    for fault in FAULTS {
        let english = log_of(fault, "en", &env);
        let expected = env.explain(&english)["cause"].clone();
        assert!(expected["id"].is_string(), "{english}");
        let logs = LANGUAGES.map(|language| log_of(fault, language, &env));
        assert!(logs.iter().any(|log| *log != english), "no translations are installed");
        for log in logs {
            let cause = &env.explain(&log)["cause"];
            let letters = |text: &str| text.replace(|c: char| !c.is_alphanumeric(), "");
            let quoted = cause["evidence"][0]["text"].as_str().unwrap_or_default();
            let is_same = ["id", "remedy", "frame"].iter().all(|key| cause[key] == expected[key]);
            if !is_same || !letters(&log).contains(&letters(quoted)) {
                wrong.push(format!("{log}{}: {}", cause["id"], cause["remedy"]));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}

#[test]
fn a_message_is_found_in_the_middle_of_a_large_log() {
    let env = with_locale();
    let filler = "step 100 of 200, energy -1.25\n".repeat(20_000);
    for language in ["fr_FR", "it_IT", "zh_CN"] {
        let message = log_of("sh -c 'kill -KILL $$'; exit", language, &env);
        let report = env.explain(format!("{filler}{message}{filler}"));
        let findings = report["notes"].as_array().unwrap().iter().chain([&report["cause"]]);
        let found: Vec<_> = findings.filter(|it| it["id"] == "signal/killed").collect();
        assert_eq!(found[0]["evidence"][0]["line"], 20_001, "{language}");
    }
}

#[test]
fn everyday_words_are_no_failure() {
    let log = "Terminado\nÉpoca: 3 Terminado\nla salida es un directorio\n文件已存在，跳过\nProcessus arrêté\n";
    assert_eq!(TestEnv::new().explain(log)["verdict"], "clean");
}

#[test]
fn a_sites_signature_for_the_other_language_still_matches() {
    let env = TestEnv::new();
    let entry = "---\ntitle: no solver\nsignatures: ['solver: commande introuvable']\n\
                 refines: [shell/command-not-found]\n---\n## Fix\nLoad it.\n";
    env.write("site/kb/ours/solver.md", entry);
    env.write("job.err", "job.sh: ligne 1: solver: commande introuvable\n");
    let report = env.run(&["explain", "--site", "site", "--format", "json", "job.err"]).report();
    assert_eq!(report["cause"]["id"], "ours/solver");
}
