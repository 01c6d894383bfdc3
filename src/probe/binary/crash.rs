//! The `crash` probe: a backtrace's addresses as a file and a line of the user's source.

mod backtrace;

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use addr2line::gimli::{Dwarf, EndianSlice, RunTimeEndian, SectionId};
use object::{Object, ObjectKind, ObjectSection, ObjectSymbol};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use slurmdoc_index::read_text;

use super::elf::{self, Elf};
use crate::probe::job_shell::JobShell;
use crate::probe::{Scene, Seen};
use backtrace::{Address, StackFrame};

/// Larger files take longer to read than probes have.
const MAX_BYTES: u64 = 512 << 20;
/// A program is loaded at a multiple of this.
const PAGE: u64 = 4096;

#[derive(Debug, Clone, PartialEq, Eq, Hash, Deserialize)]
#[serde(deny_unknown_fields)]
pub(in super::super) struct Query {}

#[derive(Debug, Default, Serialize, JsonSchema)]
pub(in super::super) struct Crash {
    /// The compiled program of the command that failed, and the words to run it with.
    program: Option<String>,
    command: Vec<String>,
    has_debug_information: Option<bool>,
    at: Option<SourcePlace>,
}

#[derive(Debug, Serialize, JsonSchema)]
struct SourcePlace {
    file: String,
    line: u32,
    function: Option<String>,
    code: Option<String>,
}

pub(in super::super) fn look(_: &Query, scene: &Scene) -> Option<Seen<Crash>> {
    let failure = scene.failure.as_ref()?;
    let frames = backtrace::nearest(&failure.lines, failure.message_start);
    let scene =
        &crashed_command(&frames, scene).map_or_else(|| scene.clone(), |it| scene.running(&it));
    let shell = JobShell::at_command(scene);
    let written = scene.command().and_then(|it| it.program());
    let program = written.as_ref().and_then(|it| shell.find(it, scene)).filter(|it| is_own(it));

    let mut facts = Crash::default();
    let mut observations = Vec::new();
    if let Some((file, written)) = program.as_ref().zip(written) {
        let words = scene.command()?.words.iter().map(|it| it.text.clone());
        facts.command = words.skip_while(|it| *it != written).collect();
        facts.program = Some(written);
        let data = elf::open(file)?;
        let object = object::File::parse(&data).ok()?;
        facts.has_debug_information = Some(object.has_debug_symbols());
    }
    let file_of = |frame: &StackFrame| match &frame.image {
        Some(image) if image.contains('/') => shell.find(image, scene),
        // Intel's backtraces cut a long name short.
        image => program.clone().filter(|it| {
            let name = it.file_name().unwrap_or_default().to_string_lossy();
            image.as_ref().is_none_or(|image| name.starts_with(image))
        }),
    };
    let files: Vec<Option<PathBuf>> = frames.iter().map(file_of).collect();
    let mut rest = frames.iter().zip(&files).collect::<Vec<_>>();
    rest.retain(|(_, file)| file.is_some());
    for run in rest.chunk_by(|a, b| a.1 == b.1) {
        let file = run[0].1.as_ref()?;
        let in_file: Vec<&StackFrame> = run.iter().map(|(frame, _)| *frame).collect();
        let Some(place) = locate(file, &in_file, scene) else { continue };
        if has_changed(file, scene) {
            observations.push(format!("{} has been rebuilt since the job ran", scene.show(file)));
            break;
        }
        let function = place.function.as_ref().map(|it| format!(", in {it}")).unwrap_or_default();
        let code = place.code.as_ref().map(|it| format!(": {it}")).unwrap_or_default();
        observations.push(format!("it crashed at {}:{}{function}{code}", place.file, place.line));
        facts.at = Some(place);
        break;
    }
    if let (Some(program), Some(false), None) =
        (&facts.program, facts.has_debug_information, &facts.at)
    {
        observations.push(format!("{program} has no debug information"));
    }
    Some(Seen { facts, observations })
}

/// The program that the backtrace names, or else the script's only compiled one of the user's own.
fn crashed_command(frames: &[StackFrame], scene: &Scene) -> Option<String> {
    let programs = || scene.job.commands.iter().filter_map(|it| Some((it.program()?, it)));
    let name = |path: &str| path.rsplit('/').next().map(str::to_owned);
    let is_named =
        |program: &str| frames.iter().flat_map(|it| &it.image).any(|it| name(it) == name(program));
    if let Some((program, _)) = programs().find(|(it, _)| is_named(it)) {
        return Some(program);
    }
    let mut own =
        programs().filter(|(it, command)| scene.locate(it, command).is_some_and(|it| is_own(&it)));
    let (first, _) = own.next().filter(|_| scene.command().is_none())?;
    own.all(|(it, _)| it == first).then_some(first)
}

/// A compiled program that the user can rebuild, and no environment's interpreter.
fn is_own(file: &Path) -> bool {
    file.metadata().is_ok_and(|it| it.uid() == crate::input::own_uid())
        && !file.ancestors().any(|it| crate::probe::environments::Environment::at(it).is_some())
        && Elf::read(file).is_some()
}

fn has_changed(file: &Path, scene: &Scene) -> bool {
    let modified = file.metadata().map(|it| it.mtime());
    scene.job.place.ended.zip(modified.ok()).is_some_and(|(ended, modified)| modified > ended)
}

/// The innermost of `frames` that lies in a source file which is here, and is not the system's.
fn locate(file: &Path, frames: &[&StackFrame], scene: &Scene) -> Option<SourcePlace> {
    file.metadata().ok().filter(|it| it.len() <= MAX_BYTES)?;
    let data = elf::open(file)?;
    let object = object::File::parse(&data).ok().filter(|it| it.has_debug_symbols())?;
    let endian = if object.is_little_endian() { RunTimeEndian::Little } else { RunTimeEndian::Big };
    let section = |id: SectionId| {
        let bytes = object.section_by_name(id.name()).and_then(|it| it.data().ok());
        Ok::<_, ()>(EndianSlice::new(bytes.unwrap_or_default(), endian))
    };
    let context = addr2line::Context::from_dwarf(Dwarf::load(section).ok()?).ok()?;

    // Where a relocatable program was loaded follows from its outermost frame, which is its entry.
    let base = match frames.last()?.address {
        Address::InMemory(outermost)
            if object.kind() == ObjectKind::Dynamic && outermost >> 32 != 0 =>
        {
            outermost
                .checked_sub(object.entry())
                .filter(|it| it % PAGE < 64)
                .map(|it| it / PAGE * PAGE)
        }
        _ => Some(0),
    };
    frames.iter().find_map(|frame| {
        let address = match &frame.address {
            Address::InMemory(address) => address.checked_sub(base?)?,
            Address::InFile(offset) => *offset,
            Address::After(name, offset) => {
                let symbol = object.dynamic_symbols().find(|it| it.name() == Ok(name))?;
                symbol.address().checked_add(*offset)?
            }
        };
        let address = address.checked_sub(u64::from(frame.is_return))?;
        let mut inlined = context.find_frames(address).skip_all_loads().ok()?;
        std::iter::from_fn(|| inlined.next().ok()?).find_map(|frame| {
            let location = frame.location?;
            let source = Some(Path::new(location.file?)).filter(|it| !it.starts_with("/usr"))?;
            let is_library_header = source.iter().any(|it| it == "c++");
            let is_here = !is_library_header && (source.is_file() || is_own(file));
            let line = location.line.filter(|it| *it > 0 && is_here)?;
            let function = frame.function.and_then(|it| Some(it.raw_name().ok()?.into_owned()));
            let text = read_text(source).ok().filter(|_| !is_newer(source, file));
            Some(SourcePlace {
                file: scene.show(source),
                line,
                // A C++ name is mangled.
                function: function.filter(|it| !it.starts_with("_Z")),
                code: text
                    .and_then(|it| Some(it.lines().nth(line as usize - 1)?.trim().to_owned())),
            })
        })
    })
}

fn is_newer(source: &Path, binary: &Path) -> bool {
    let modified = |file: &Path| file.metadata().and_then(|it| it.modified()).ok();
    modified(source) > modified(binary)
}
