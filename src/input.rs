//! Opens a file that the user named, without waiting for ever or reading without end.

use std::fs::{self, File};
use std::io::{self, IsTerminal, Read};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt, OpenOptionsExt};
use std::path::Path;

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, poll};

const WRITER_WAIT_MILLISECONDS: u16 = 2000;

/// A refusal has the kind [`io::ErrorKind::InvalidData`], and names the next step.
pub fn open(path: &Path) -> io::Result<File> {
    let metadata = fs::metadata(path)?;
    let kind = metadata.file_type();
    if kind.is_fifo() {
        return open_pipe(path);
    }
    let file = File::open(path)?;
    let is_null = || fs::metadata("/dev/null").is_ok_and(|null| null.rdev() == metadata.rdev());
    if (kind.is_char_device() || kind.is_block_device()) && !file.is_terminal() && !is_null() {
        return Err(refusal("it is a device; name a file"));
    }
    Ok(file)
}

/// A writer may take as long as it likes, but one must come.
fn open_pipe(path: &Path) -> io::Result<File> {
    let mut pipe = File::options().read(true).custom_flags(OFlag::O_NONBLOCK.bits()).open(path)?;
    let is_ready =
        poll(&mut [PollFd::new(pipe.as_fd(), PollFlags::POLLIN)], WRITER_WAIT_MILLISECONDS)? > 0;
    // An empty pipe would block if it has a writer, and is at its end if not.
    if !is_ready && pipe.read(&mut [0]).is_ok() {
        return Err(refusal("it is a pipe that nothing writes to; start its writer first"));
    }
    fcntl(&pipe, FcntlArg::F_SETFL(OFlag::empty()))?;
    Ok(pipe)
}

fn refusal(reason: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, reason)
}

pub fn own_uid() -> u32 {
    nix::unistd::geteuid().as_raw()
}

/// Opens a file that a job names, unless the job's `owner` could not: a link of theirs must not
/// lead root to a private file.
pub fn open_for(owner: Option<u32>, path: &Path) -> io::Result<File> {
    let file = open(path)?;
    let opened = file.metadata()?;
    let is_public = || {
        let Ok(real) = path.canonicalize() else { return false };
        let is_same =
            real.metadata().is_ok_and(|it| (it.dev(), it.ino()) == (opened.dev(), opened.ino()));
        let is_open = |folder: &Path| {
            folder.metadata().is_ok_and(|it| it.mode() & 0o001 != 0 || Some(it.uid()) == owner)
        };
        is_same && opened.mode() & 0o004 != 0 && real.ancestors().skip(1).all(is_open)
    };
    match owner {
        Some(owner) if ![0, own_uid(), opened.uid()].contains(&owner) && !is_public() => {
            Err(io::ErrorKind::PermissionDenied.into())
        }
        _ => Ok(file),
    }
}
