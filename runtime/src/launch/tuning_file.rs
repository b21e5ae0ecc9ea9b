//! The file in which tuned launches are remembered.
//!
//! Each line stands alone, and starts with its format's version. A block is `1 KEY ENTRY X Y Z CHECKSUM`,
//! and a variant `2 KEY NUMBER CHECKSUM`. Lines are appended in one write, and the last for a key holds.
//! One that is damaged, or of another version, is passed over and kept. No failure here stops a launch.

use crate::kernel::Kernel;
use std::io::Write;
use std::path::{Path, PathBuf};

const OF_BLOCK: &str = "1";
const OF_VARIANT: &str = "2";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Winner {
    pub is_wide: bool,
    pub block: [usize; 3],
}

pub(super) fn path() -> Option<PathBuf> {
    let variable =
        |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let data =
        || variable("XDG_DATA_HOME").or_else(|| Some(std::env::home_dir()?.join(".local/share")));
    variable("WARPFIT_TUNING_FILE").or_else(|| Some(data()?.join("warpfit/tuning")))
}

/// Stands for a kernel's code, a model of device, and a size class.
pub(super) fn key(kernel: &Kernel, device: &str, size_class: [u32; 3], can_go_wide: bool) -> u64 {
    let [x, y, z] = size_class;
    let class = format!("\n{device}\n{x} {y} {z} {can_go_wide}");
    fnv1a(
        [kernel.entry]
            .into_iter()
            .chain(kernel.images.iter().map(|image| image.ptx))
            .chain([&*class]),
    )
}

/// Stands for several variants, from the numbers and the keys of their launches.
pub(super) fn key_of_variants(keys: impl Iterator<Item = u64>) -> u64 {
    fnv1a([&*String::from_iter(keys.map(|key| format!("{key:016x}")))])
}

pub(super) fn find(path: &Path, key: u64) -> Option<Winner> {
    last_line(path, |line| parse(line, key))
}

pub(super) fn find_variant(path: &Path, key: u64) -> Option<usize> {
    last_line(path, |line| parse_variant(line, key))
}

fn last_line<T>(path: &Path, parse: impl Fn(&str) -> Option<T>) -> Option<T> {
    // Reading a pipe or a device might never end.
    let text = path.is_file().then(|| std::fs::read(path).ok())??;
    String::from_utf8_lossy(&text).lines().rev().find_map(parse)
}

pub(super) fn remember(path: &Path, key: u64, Winner { is_wide, block: [x, y, z] }: Winner) {
    let entry = if is_wide { "wide" } else { "scalar" };
    append(path, &format!("{OF_BLOCK} {key:016x} {entry} {x} {y} {z}"));
}

pub(super) fn remember_variant(path: &Path, key: u64, number: usize) {
    append(path, &format!("{OF_VARIANT} {key:016x} {number}"));
}

fn append(path: &Path, fields: &str) {
    // The line break ahead ends any line that an interrupted writer left open.
    let line = format!("\n{fields} {:016x}", fnv1a([fields]));
    if path.is_file() || !path.exists() {
        let _ = std::fs::create_dir_all(path.with_file_name(""));
        let _ = std::fs::File::options()
            .append(true)
            .create(true)
            .open(path)
            .and_then(|mut file| file.write_all(line.as_bytes()));
    }
}

fn parse(line: &str, key: u64) -> Option<Winner> {
    let [OF_BLOCK, _, entry, x, y, z] = fields(line, key)?[..] else { return None };
    let block = [x.parse().ok()?, y.parse().ok()?, z.parse().ok()?];
    Some(Winner { is_wide: entry == "wide", block })
}

fn parse_variant(line: &str, key: u64) -> Option<usize> {
    let [OF_VARIANT, _, number] = fields(line, key)?[..] else { return None };
    number.parse().ok()
}

/// Those ahead of the checksum, if the line is whole and has this key.
fn fields(line: &str, key: u64) -> Option<Vec<&str>> {
    let (text, checksum) =
        line.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}').rsplit_once(' ')?;
    let fields = Vec::from_iter(text.split(' '));
    let is_ours = u64::from_str_radix(fields.get(1)?, 16) == Ok(key)
        && u64::from_str_radix(checksum, 16) == Ok(fnv1a([text]));
    is_ours.then_some(fields)
}

/// A hash that is the same in every release, which the standard library's is not.
fn fnv1a<'a>(texts: impl IntoIterator<Item = &'a str>) -> u64 {
    let bytes = texts.into_iter().flat_map(str::bytes);
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const WINNER: Winner = Winner { is_wide: true, block: [128, 2, 1] };

    #[test]
    fn version_one_is_read() {
        assert_eq!(parse("1 000000000000002a wide 128 2 1 0ba99ce78b8c174c", 42), Some(WINNER));
    }

    #[test]
    fn version_two_is_read() {
        let line = "2 000000000000002a 3 dfdcc315b969fee7";
        assert_eq!((parse_variant(line, 42), parse(line, 42)), (Some(3), None));
    }

    #[test]
    fn damage_loses_only_its_own_line() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("new/tuning");
        remember(&path, 1, WINNER);
        let whole = std::fs::read(&path).unwrap();
        for at in 1..whole.len() {
            let mut flipped = whole.clone();
            flipped[at] ^= 0x81;
            for damaged in [&flipped[..], &whole[..at]] {
                std::fs::write(&path, damaged).unwrap();
                remember(&path, 2, WINNER);
                assert_eq!([find(&path, 1), find(&path, 2)], [None, Some(WINNER)]);
            }
        }
    }

    #[test]
    fn writers_at_the_same_time_lose_nothing() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::thread::scope(|scope| {
            for writer in 0..8 {
                let path = file.path();
                scope.spawn(move || {
                    (0..25).for_each(|line| remember(path, writer * 25 + line, WINNER))
                });
            }
        });
        assert!((0..200).all(|key| find(file.path(), key) == Some(WINNER)));
    }
}
