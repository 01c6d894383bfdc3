//! Which file system has no room, for bytes or for files, and what fills it.

mod quota;
mod usage;

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use nix::sys::statvfs::statvfs;
use nix::unistd::{AccessFlags, access};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::conventions::CONVENTIONS;
use super::file::{self, nearest};
use super::{Scene, Seen};
use usage::Amount;

/// With less than this free, and less than a twentieth of the whole, nothing much can be written.
const LITTLE: Amount = Amount { bytes: 1 << 30, files: 1000 };
/// A cache is worth clearing from a tenth of what is used, or from this size.
const LARGE: Amount = Amount { bytes: 2 << 30, files: 50_000 };

#[derive(Debug, Clone, PartialEq, Eq, Hash, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Query {
    path: Option<String>,
    /// The site's own command that prints a user's quotas.
    command: Option<String>,
    /// Nothing is looked at if this is false.
    only_if: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Resource {
    Bytes,
    Inodes,
}

#[derive(Debug, Default, Serialize, JsonSchema)]
pub(super) struct Storage {
    /// The home, or else the folder in which the job wrote.
    folder: Option<String>,
    full: Option<Resource>,
    /// The limit is the user's own, and not the file system's.
    is_quota: bool,
    is_home: bool,
    node_local: bool,
    /// A folder of the user's on another file system, which has room.
    roomy: Option<String>,
    /// The large ones, the largest first.
    caches: Vec<Cache>,
    /// The largest of the folders in `folder`.
    largest: Option<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
struct Cache {
    path: String,
    /// The command that empties it.
    clear: &'static str,
    /// Where in `roomy` it could be kept.
    destination: Option<String>,
}

/// How much is used of how much may be. A limit of 0 is none.
#[derive(Debug, Clone, Copy)]
struct Allowance {
    used: Amount,
    limit: Amount,
}

impl Allowance {
    fn of_file_system(folder: &Path) -> Option<Allowance> {
        let it = statvfs(folder).ok()?;
        let bytes = |blocks: u64| blocks.saturating_mul(it.fragment_size());
        let used = Amount {
            bytes: bytes(it.blocks().saturating_sub(it.blocks_free())),
            files: it.files().saturating_sub(it.files_free()),
        };
        let free = Amount { bytes: bytes(it.blocks_available()), files: it.files_available() };
        Some(Allowance { used, limit: used + free })
    }

    fn free(&self, resource: Resource) -> u64 {
        self.limit.of(resource).saturating_sub(self.used.of(resource))
    }

    fn exhausted(&self) -> Option<Resource> {
        let is_scarce = |it: &Resource| {
            self.limit.of(*it) > 0 && self.free(*it) <= LITTLE.of(*it).min(self.limit.of(*it) / 20)
        };
        [Resource::Bytes, Resource::Inodes].into_iter().find(is_scarce)
    }
}

pub(super) fn look(query: &Query, scene: &Scene) -> Option<Seen<Storage>> {
    query.only_if.as_ref().is_none_or(|it| it.eq_ignore_ascii_case("true")).then_some(())?;
    let named = file::path_in_message(query.path.as_deref(), scene);
    let place = &scene.job.place;
    if let Some(local) = named.as_ref().and_then(|it| CONVENTIONS.node_local_folder(it, scene)) {
        let observation =
            format!("{} is the compute node's own, and cannot be seen from here", local.display());
        let facts = Storage {
            node_local: true,
            roomy: roomy(None, scene).map(|it| scene.show_from_anywhere(&it)),
            ..Storage::default()
        };
        return Some(Seen { facts, observations: vec![observation] });
    }
    let usual = scene
        .directory()
        .into_iter()
        .chain([place.workdir.clone()])
        .chain(scene.home().map(Path::to_owned));
    let paths: Vec<PathBuf> = named.map_or_else(
        || file::paths_of_command(scene).into_iter().chain(usual).collect(),
        |it| vec![it],
    );
    let mut folders: Vec<&Path> = Vec::new();
    for path in paths.iter().filter(|it| {
        !file::is_foreign(it, scene)
            && CONVENTIONS.node_local_folder(it, scene).is_none()
            && !it.starts_with("/dev")
    }) {
        let folder = nearest(path).ancestors().find(|it| it.is_dir())?;
        if folders.iter().all(|it| device(it) != device(folder)) {
            folders.push(folder);
        }
    }
    folders.first()?;
    let mut quotas = quota::Quotas::new(scene);
    let exhausted = |folder, allowance: Option<Allowance>, is_quota| {
        Some(Shortage {
            folder,
            resource: allowance?.exhausted()?,
            allowance: allowance?,
            is_quota,
        })
    };
    let shortage = folders
        .iter()
        .find_map(|it| exhausted(it, Allowance::of_file_system(it), false))
        .or_else(|| {
            query.command.as_ref().and_then(|it| quotas.quote(it));
            folders.iter().find_map(|it| exhausted(it, quotas.of_user(it), true))
        });
    let mut seen = match shortage {
        Some(shortage) => shortage.examine(scene),
        None => with_room(&folders, scene),
    };
    quotas.observations.dedup();
    seen.observations.splice(1..1, quotas.observations);
    Some(seen)
}

fn device(path: &Path) -> Option<u64> {
    path.metadata().ok().map(|it| it.dev())
}

/// The home, if it is on the same file system as `folder`, and `folder` is not in another place there.
fn home_at<'a>(folder: &Path, scene: &'a Scene) -> Option<&'a Path> {
    scene.home().filter(|home| device(home) == device(folder) && folder.starts_with(home))
}

/// The user's scratch folder, or else the job's own, unless it is on the file system of `full`.
fn roomy(full: Option<&Path>, scene: &Scene) -> Option<PathBuf> {
    let place = &scene.job.place;
    let named = CONVENTIONS
        .scratch_variables
        .iter()
        .filter_map(|it| place.variables.get(it))
        .map(PathBuf::from);
    let own = Some(place.workdir.clone())
        .filter(|it| !scene.home().is_some_and(|home| it.starts_with(home)));
    named.chain(own).find(|it| {
        access(it, AccessFlags::W_OK).is_ok()
            && device(it) != full.and_then(device)
            && Allowance::of_file_system(it).is_some_and(|it| it.exhausted().is_none())
    })
}

/// No limit is seen to be reached. A quota that no command tells of may be, so caches still count.
fn with_room(folders: &[&Path], scene: &Scene) -> Seen<Storage> {
    let room = |folder: &&Path| {
        let free = usage::in_words(
            Allowance::of_file_system(folder)?.free(Resource::Bytes),
            Resource::Bytes,
        );
        Some(format!("{} has {free} free", scene.show_from_anywhere(folder)))
    };
    let rooms: Vec<String> = folders.iter().filter_map(room).collect();
    let mut observations = vec![format!("now the file system of {}", rooms.join(", and that of "))];
    let home = folders.iter().find_map(|it| home_at(it, scene));
    let mut facts = Storage {
        folder: Some(scene.show_from_anywhere(home.unwrap_or(folders[0]))),
        is_home: home.is_some(),
        ..Storage::default()
    };
    let roomy = roomy(home, scene);
    if let Some(home) = home {
        let seen = caches(home, Resource::Bytes, LARGE.bytes, roomy.as_deref(), scene);
        facts.caches = seen.facts;
        observations.extend(seen.observations);
    }
    facts.roomy = roomy.map(|it| scene.show_from_anywhere(&it));
    Seen { facts, observations }
}

struct Shortage<'a> {
    folder: &'a Path,
    resource: Resource,
    allowance: Allowance,
    is_quota: bool,
}

impl Shortage<'_> {
    fn examine(&self, scene: &Scene) -> Seen<Storage> {
        let Shortage { resource, allowance, is_quota, .. } = *self;
        let home = home_at(self.folder, scene);
        let folder = home.unwrap_or(self.folder);
        let shown = scene.show_from_anywhere(folder);
        let (used, limit) = (allowance.used.of(resource), allowance.limit.of(resource));
        let whose = if is_quota { "your quota for" } else { "the file system of" };
        let mut observations = vec![format!(
            "{whose} {shown} is full now: {} of {}",
            usage::in_words(used, resource),
            usage::in_words(limit, resource)
        )];
        let roomy = roomy(Some(folder), scene);
        let mut facts = Storage {
            folder: Some(shown),
            full: Some(resource),
            is_quota,
            is_home: home.is_some(),
            roomy: roomy.as_ref().map(|it| scene.show_from_anywhere(it)),
            ..Storage::default()
        };
        let large = LARGE.of(resource).min(used / 10).max(1);
        if let Some(seen) = home.map(|home| caches(home, resource, large, roomy.as_deref(), scene))
        {
            facts.caches = seen.facts;
            observations.extend(seen.observations);
        }
        // Only the folder that the job wrote to is measured, and never a whole home.
        if facts.caches.is_empty() && home != Some(self.folder) {
            let size = usage::measure(self.folder, usage::share_of_time(scene, 2));
            if size.amount.of(resource) >= large {
                facts.largest = Some(scene.show_from_anywhere(self.folder));
                observations.push(size.sentence(&scene.show_from_anywhere(self.folder), resource));
            }
        }
        Seen { facts, observations }
    }
}

/// The well-known caches in `home` that hold `large` or more.
fn caches(
    home: &Path,
    resource: Resource,
    large: u64,
    roomy: Option<&Path>,
    scene: &Scene,
) -> Seen<Vec<Cache>> {
    let is_here = |path: &Path| {
        path.symlink_metadata().is_ok_and(|it| it.is_dir() && Some(it.dev()) == device(home))
    };
    let present: Vec<_> =
        CONVENTIONS.caches.iter().filter(|it| is_here(&home.join(&it.path))).collect();
    let measure = |(at, it): (usize, &&'static super::conventions::KnownCache)| {
        let until = usage::share_of_time(scene, 1 + present.len() - at);
        (*it, usage::measure(&home.join(&it.path), until))
    };
    let mut sizes: Vec<_> = present.iter().enumerate().map(measure).collect();
    sizes.retain(|(_, size)| size.amount.of(resource) >= large);
    sizes.sort_by_key(|(_, size)| std::cmp::Reverse(size.amount.of(resource)));
    sizes.truncate(3);
    let (facts, observations) = sizes
        .into_iter()
        .map(|(known, size)| {
            let path = scene.show_from_anywhere(&home.join(&known.path));
            let destination = roomy.filter(|_| known.movable).map(|it| it.join(&known.path));
            let destination = destination
                .filter(|it| it.symlink_metadata().is_err())
                .map(|it| scene.show_from_anywhere(&it));
            let observation = size.sentence(&format!("the cache {path}"), resource);
            (Cache { path, clear: &known.clear, destination }, observation)
        })
        .unzip();
    Seen { facts, observations }
}
