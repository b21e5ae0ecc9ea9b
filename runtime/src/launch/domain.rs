//! Finds a launch's domain, and checks every length against it. Kernels' safety rests on this.

use super::argument::Argument;
use crate::error::show::Sizes;
use crate::error::{Error, Result};
use crate::kernel::{Demand, Kernel, Offer, Parameter};
use crate::memory::check_same_shape;
use crate::plan::{Config, WARP, volume};

/// The domain: the one that is `declared`, else the first argument's that has one.
pub(super) fn resolve(
    kernel: &'static Kernel,
    declared: Option<[usize; 3]>,
    arguments: &[Argument],
) -> Result<[usize; 3]> {
    if let Some(domain) =
        declared.filter(|domain| domain[kernel.axes..].iter().any(|&len| len != 1))
    {
        let reason = format!(
            "kernel `{}` has a {}-D domain, and cannot be given {}",
            kernel.name,
            kernel.axes,
            Sizes(domain)
        );
        return Err(Error::Unsupported { reason });
    }
    let (mut known, mut tiles, mut first) = (declared.map(|domain| (domain, None)), None, None);
    for (parameter, offer) in offers(kernel, arguments) {
        if parameter.role.is_element() && kernel.axes == 1 {
            let (name, other) = first.get_or_insert((parameter.name, offer));
            let own = (parameter.name, &offer.layout, offer.axes);
            check_same_shape(kernel.name, own, (name, &other.layout, other.axes))?;
        }
        if offer.chunk_len == Some(0) {
            let reason = format!(
                "kernel `{}` cannot take `{}` in chunks of no elements",
                kernel.name, parameter.name
            );
            return Err(Error::BadView { reason });
        }
        let (items, is_flat, unit) = match parameter.role.demand(&offer, kernel.axes) {
            Demand::Items(items) => (items, false, ""),
            Demand::FlatItems(items) => (items, true, ""),
            Demand::Chunks(count) => ([count, 1, 1], false, ", counted in rows or chunks"),
            Demand::Tiles(count) => {
                tiles.get_or_insert(count);
                continue;
            }
            Demand::Warps(_) | Demand::Blocks(_) | Demand::Nothing => continue,
        };
        let (domain, source) = *known.get_or_insert((items, Some(parameter.name)));
        let expected = if is_flat { [volume(domain), 1, 1] } else { domain };
        if items != expected {
            let because = match source {
                Some(source) => format!("`{source}` has that many items{unit}"),
                None => format!("its domain is {}{unit}", Sizes(domain)),
            };
            return Err(mismatch(kernel, parameter, items, expected, because));
        }
    }
    let by_tiles = (tiles.zip(kernel.block))
        .map(|(tiles, block)| [0, 1, 2].map(|axis| tiles[axis].saturating_mul(block[axis])));
    // The macro refuses a kernel that has none of these.
    Ok(known.map(|known| known.0).or(by_tiles).unwrap_or([0; 3]))
}

/// Checks the arguments that have an element for each warp or block.
pub(super) fn check_against_grid(
    kernel: &'static Kernel,
    arguments: &[Argument],
    domain: [usize; 3],
    config: &Config,
) -> Result<()> {
    if !kernel.is_cooperative {
        return Ok(());
    }
    for (parameter, offer) in offers(kernel, arguments) {
        let (found, expected, unit) = match parameter.role.demand(&offer, kernel.axes) {
            Demand::Warps(found) => {
                (found, [domain[0].div_ceil(WARP), 1, 1], "an element for each warp")
            }
            Demand::Blocks(found) => {
                (found, [volume(config.grid), 1, 1], "an element for each block")
            }
            Demand::Tiles(found) => {
                (found, config.grid, "a tile for each block, and these lengths count tiles")
            }
            Demand::Items(_) | Demand::FlatItems(_) | Demand::Chunks(_) | Demand::Nothing => {
                continue;
            }
        };
        if found != expected && (volume(found), volume(expected)) != (0, 0) {
            let because = format!(
                "it has {unit}; the launch is {} items in blocks of {}",
                Sizes(domain),
                Sizes(config.block)
            );
            return Err(mismatch(kernel, parameter, found, expected, because));
        }
    }
    Ok(())
}

fn offers(
    kernel: &'static Kernel,
    arguments: &[Argument],
) -> impl Iterator<Item = (&'static Parameter, Offer)> {
    let pairs = kernel.parameters.iter().zip(arguments);
    pairs.filter_map(|(parameter, argument)| Some((parameter, argument.0.offer()?)))
}

#[cold]
fn mismatch(
    kernel: &'static Kernel,
    parameter: &Parameter,
    found: [usize; 3],
    expected: [usize; 3],
    because: String,
) -> Error {
    Error::LengthMismatch {
        operation: kernel.name,
        argument: parameter.name,
        found,
        expected,
        because,
    }
}
