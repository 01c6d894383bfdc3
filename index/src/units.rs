//! Sizes and times as Slurm writes them. Sizes are MiB and times are seconds.

const MINUTE: u64 = 60;
const HOUR: u64 = 60 * MINUTE;
const DAY: u64 = 24 * HOUR;

/// `16G`, `1.50G`, `512` or `128 GB`, rounded up. More forgiving than sbatch.
pub fn parse_size(text: &str) -> Option<u64> {
    let text = text.trim();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let factor = match unit.to_ascii_uppercase().as_str() {
        "B" => 1.0 / 1024.0 / 1024.0,
        "K" | "KB" | "KIB" => 1.0 / 1024.0,
        "" | "M" | "MB" | "MIB" => 1.0,
        "G" | "GB" | "GIB" => 1024.0,
        "T" | "TB" | "TIB" => 1024.0 * 1024.0,
        "PB" | "PIB" => 1024.0 * 1024.0 * 1024.0,
        "EB" | "EIB" => 1024.0 * 1024.0 * 1024.0 * 1024.0,
        _ => return None,
    };
    let number: f64 = number.trim().parse().ok()?;
    (number >= 0.0).then(|| (number * factor).ceil() as u64)
}

/// A size in a program's message: `242. GiB`, `7,5 Go`, `12 bytes`, or bytes as a bare number.
pub fn parse_printed_size(text: &str) -> Option<u64> {
    let text = text.trim_end_matches("bytes").trim();
    match text.ends_with(char::is_alphabetic) {
        true => parse_size(&text.replace(',', ".").replace('o', "B")),
        false => parse_size(&(text.replace(',', "") + "B")),
    }
}

/// `M`, `M:S`, `H:M:S`, `D-H`, `D-H:M` or `D-H:M:S`. Fractions of a second are dropped.
pub fn parse_time(text: &str) -> Option<u64> {
    let text = text.trim();
    let whole =
        text.split_once('.').filter(|_| text.contains(':')).map_or(text, |(whole, _)| whole);
    let (days, clock) =
        whole.split_once('-').map_or((None, whole), |(days, clock)| (Some(days), clock));
    let units: &[u64] = match (days, clock.split(':').count()) {
        (None, 1 | 2) => &[MINUTE, 1],
        (_, 1..=3) => &[HOUR, MINUTE, 1],
        _ => return None,
    };
    let mut parts = days.map(|days| (days, &DAY)).into_iter().chain(clock.split(':').zip(units));
    parts.try_fold(0u64, |sum, (digits, unit)| {
        sum.checked_add(digits.parse::<u64>().ok()?.checked_mul(*unit)?)
    })
}

/// In the largest unit that is exact, as sbatch takes no fractions.
pub fn format_size(mib: u64) -> String {
    match mib {
        0 => "0".to_owned(),
        _ if mib.is_multiple_of(1 << 20) => format!("{}T", mib >> 20),
        _ if mib.is_multiple_of(1 << 10) => format!("{}G", mib >> 10),
        _ => format!("{mib}M"),
    }
}

/// For reading, to about three digits: `36.4 TiB`.
pub fn format_rounded_size(mib: u64) -> String {
    let power = (mib.max(1).ilog2() / 10).min(4);
    let number = mib as f64 / (1u64 << (10 * power)) as f64;
    let digits = if number < 100.0 { format!("{number:.1}") } else { format!("{number:.0}") };
    let unit = ["MiB", "GiB", "TiB", "PiB", "EiB"][power as usize];
    format!("{} {unit}", digits.trim_end_matches(".0"))
}

/// As `--time` takes it.
pub fn format_walltime(seconds: u64) -> String {
    let clock = format!(
        "{:02}:{:02}:{:02}",
        seconds % DAY / HOUR,
        seconds % HOUR / MINUTE,
        seconds % MINUTE
    );
    if seconds < DAY { clock } else { format!("{}-{clock}", seconds / DAY) }
}

/// In words, to the two largest units.
pub fn format_duration(seconds: u64) -> String {
    let units = [(DAY, "day"), (HOUR, "hour"), (MINUTE, "minute"), (1, "second")];
    let count =
        |count: u64, name: &str| format!("{count} {name}{}", if count == 1 { "" } else { "s" });
    let largest = units.iter().position(|&(unit, _)| seconds >= unit).unwrap_or(units.len() - 1);
    let (unit, name) = units[largest];
    match units.get(largest + 1).map(|&(smaller, name)| (seconds % unit / smaller, name)) {
        Some((rest @ 1.., smaller)) => {
            format!("{} {}", count(seconds / unit, name), count(rest, smaller))
        }
        _ => count(seconds / unit, name),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes() {
        assert_eq!(
            ["16", "16G", "1.50G", "12616K", "x"].map(parse_size),
            [Some(16), Some(16384), Some(1536), Some(13), None]
        );
        assert_eq!([1536, 16384, 2 << 20].map(format_size), ["1536M", "16G", "2T"]);
        let printed = ["242. GiB", "7,5 Go", "2,147,483,648", "0 bytes"].map(parse_printed_size);
        assert_eq!(printed, [242 << 10, 7680, 2048, 0].map(Some));
        assert_eq!(
            [900, 1536, 242 << 10].map(format_rounded_size),
            ["900 MiB", "1.5 GiB", "242 GiB"]
        );
    }

    #[test]
    fn times() {
        let parsed = ["90", "1:30", "1:00:00", "2-0", "1-2:30", "00:03.384", "2h"].map(parse_time);
        assert_eq!(
            parsed,
            [Some(5400), Some(90), Some(3600), Some(2 * DAY), Some(DAY + 9000), Some(3), None]
        );
        assert_eq!([90, DAY + HOUR].map(format_walltime), ["00:01:30", "1-01:00:00"]);
        assert_eq!(
            [0, 60, 2 * HOUR + 70].map(format_duration),
            ["0 seconds", "1 minute", "2 hours 1 minute"]
        );
    }
}
