//! The addresses in a backtrace of glibc, Open MPI, UCX, gfortran or Intel's compilers.

/// So many other lines may stand between two frames, as when several ranks print at once.
const LONGEST_GAP: usize = 4;

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Address {
    InMemory(u64),
    InFile(u64),
    /// So many bytes after a symbol.
    After(String, u64),
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct StackFrame {
    /// The program or library. gfortran does not name it.
    pub image: Option<String>,
    pub address: Address,
    /// The address is that of the instruction after a call, which may belong to the next line.
    pub is_return: bool,
}

/// The frames of the backtrace nearest to line `message`, innermost first, without those of the
/// signal's handler.
pub(super) fn nearest(lines: &[String], message: usize) -> Vec<StackFrame> {
    let numbered = lines.iter().enumerate().filter_map(|(at, line)| Some((at, frame(line)?)));
    let all: Vec<(usize, StackFrame)> = numbered.collect();
    let traces = all.chunk_by(|a, b| b.0 - a.0 <= LONGEST_GAP);
    let trace = traces.min_by_key(|it| it.iter().map(|(at, _)| at.abs_diff(message)).min());
    let mut frames: Vec<StackFrame> =
        trace.unwrap_or_default().iter().map(|it| it.1.clone()).collect();

    // The C library returns from a handler, and also calls `main`, at most three frames from the end.
    let is_c_library = |it: &StackFrame| {
        let name = it.image.as_deref().and_then(|it| it.rsplit('/').next()).unwrap_or_default();
        ["libc.so", "libc-", "libpthread"].iter().any(|start| name.starts_with(start))
    };
    if let Some(at) =
        frames.iter().position(is_c_library).filter(|at| at + 3 < frames.len() || *at == 0)
    {
        frames.drain(..=at);
        frames.iter_mut().take(1).for_each(|faulting| faulting.is_return = false);
    }
    frames
}

fn frame(line: &str) -> Option<StackFrame> {
    let hex = |text: &str| u64::from_str_radix(text.trim_start_matches("0x"), 16).ok();
    let in_image = |image: &str, address| {
        Some(StackFrame { image: Some(image.to_owned()), address, is_return: true })
    };
    let words: Vec<&str> = line.split_whitespace().collect();
    match words[..] {
        // `#3 0x4011b9 in ???`
        [number, address, ..] if number.starts_with('#') && address.starts_with("0x") => {
            Some(StackFrame {
                image: None,
                // The last frame, past the program's entry, is all ones.
                address: Address::InMemory(hex(address).filter(|it| *it != u64::MAX)?),
                is_return: false,
            })
        }
        // `model 0000000000C82023 Unknown Unknown Unknown`
        [image, address, _, _, _] if address.len() == 16 && !address.starts_with("0x") => {
            in_image(image, Address::InMemory(hex(address)?))
        }
        // `./model(solve+0x1a)[0x4011b9]`, `./model(+0x11b9) [0x55d0c0a011b9]`, `./model[0x4011b9]`
        _ => {
            let (before, address) = line.trim_end().strip_suffix(']')?.rsplit_once("[0x")?;
            let place = before.trim_end().rsplit([' ', ']']).next()?.trim_end_matches(')');
            let (image, within) = place.split_once('(').unwrap_or((place, ""));
            let address = match within.rsplit_once('+') {
                Some(("", offset)) => Address::InFile(hex(offset)?),
                Some((symbol, offset)) => Address::After(symbol.to_owned(), hex(offset)?),
                None => Address::InMemory(hex(address)?),
            };
            in_image(image, address)
        }
    }
}
