//! One Python, as its files describe it.

use std::path::{Path, PathBuf};

use pep440_rs::Version;
use slurmdoc_index::read_text;

use crate::probe::environments::{Environment, Kind};
use crate::probe::near::names_in;

#[derive(Debug, Clone)]
pub(super) struct Interpreter {
    pub program: PathBuf,
    pub environment: Option<Environment>,
    /// Major and minor.
    pub version: Version,
    /// The installation, on which a venv is built.
    pub base: PathBuf,
    /// A venv that sees neither its installation's packages nor those of `pip install --user`.
    pub is_isolated: bool,
    pub is_from_uv: bool,
}

/// `python`, `python3` and `python3.12`, but not `python3-config`.
pub(super) fn is_python(name: &str) -> bool {
    let version = name.strip_prefix("python");
    version.is_some_and(|it| it.chars().all(|c| c.is_ascii_digit() || c == '.'))
}

impl Interpreter {
    pub fn of(environment: &Environment) -> Option<Interpreter> {
        Interpreter::at(&environment.bin().join("python"))
    }

    /// `None` for what only stands in for a Python, such as pyenv's shims.
    pub fn at(program: &Path) -> Option<Interpreter> {
        let environment = prefix_of(program).and_then(Environment::at);
        if let Some(venv) = environment.as_ref().filter(|it| it.kind == Kind::Venv) {
            return Interpreter::in_venv(program, venv);
        }
        let real = program.canonicalize().ok()?;
        let base = prefix_of(&real)?.to_owned();
        let named = real.file_name()?.to_str().and_then(version_in);
        let interpreter = Interpreter {
            program: program.to_owned(),
            environment: environment.or_else(|| Environment::at(&base)),
            version: named.or_else(|| version_below(&base))?,
            base,
            is_isolated: false,
            is_from_uv: false,
        };
        interpreter.standard_library().is_some().then_some(interpreter)
    }

    fn in_venv(program: &Path, venv: &Environment) -> Option<Interpreter> {
        let settings = read_text(&venv.prefix.join("pyvenv.cfg")).ok()?;
        let setting = |key: &str| {
            let mut pairs = settings.lines().filter_map(|line| line.split_once('='));
            pairs.find(|(name, _)| name.trim() == key).map(|(_, value)| value.trim())
        };
        program.exists().then_some(Interpreter {
            program: program.to_owned(),
            environment: Some(venv.clone()),
            version: version_below(&venv.prefix)?,
            base: Path::new(setting("home")?).parent()?.to_owned(),
            is_isolated: setting("include-system-site-packages") != Some("true"),
            is_from_uv: setting("uv").is_some(),
        })
    }

    pub fn is(&self, other: &Interpreter) -> bool {
        match (&self.environment, &other.environment) {
            (Some(ours), Some(theirs)) => ours.is(theirs),
            (None, None) => self.base == other.base && self.version == other.version,
            _ => false,
        }
    }

    pub fn standard_library(&self) -> Option<PathBuf> {
        self.libraries(&self.base).into_iter().find(|it| it.join("os.py").is_file())
    }

    /// Where its own packages are.
    pub fn sites(&self) -> Vec<PathBuf> {
        let own = self.environment.iter().map(|it| it.prefix.clone());
        let shared = [self.base.join("local"), self.base.clone()];
        let prefixes = own.chain(shared.into_iter().filter(|_| !self.is_isolated));
        let mut libraries: Vec<PathBuf> = prefixes.flat_map(|it| self.libraries(&it)).collect();
        if !self.is_isolated {
            libraries.push(self.base.join(format!("lib/python{}", self.version.release()[0])));
        }
        let both = |it: &PathBuf| [it.join("site-packages"), it.join("dist-packages")];
        let mut sites: Vec<PathBuf> = Vec::new();
        for site in libraries.iter().flat_map(both).filter_map(|it| it.canonicalize().ok()) {
            if !sites.contains(&site) {
                sites.push(site);
            }
        }
        sites
    }

    /// Where `pip install --user` puts packages, if this Python looks there.
    pub fn user_site(&self, home: &Path) -> Option<PathBuf> {
        let site = format!(".local/lib/python{}/site-packages", self.version);
        (!self.is_isolated).then(|| home.join(site))
    }

    fn libraries(&self, prefix: &Path) -> [PathBuf; 2] {
        ["lib", "lib64"].map(|lib| prefix.join(format!("{lib}/python{}", self.version)))
    }
}

fn prefix_of(program: &Path) -> Option<&Path> {
    program.parent()?.parent()
}

/// Of `python3.12`.
pub(super) fn version_in(name: &str) -> Option<Version> {
    let (major, minor) = name.strip_prefix("python")?.split_once('.')?;
    Some(Version::new([major.parse::<u64>().ok()?, minor.parse().ok()?]))
}

fn version_below(prefix: &Path) -> Option<Version> {
    names_in(&prefix.join("lib")).iter().filter_map(|name| version_in(name)).max()
}
