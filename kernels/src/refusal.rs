//! The error for views whose shapes do not fit each other.

use warpfit::Error;

pub(crate) fn unfit(function: &str, rule: &str, views: &[(&str, [usize; 3])]) -> Error {
    let each = views.iter().map(|(name, [x, y, z])| format!("`{name}` is {x} x {y} x {z}"));
    let reason = format!(
        "`{function}` cannot take these views: {rule}\n  {}",
        Vec::from_iter(each).join(", ")
    );
    Error::unsupported(reason)
}
