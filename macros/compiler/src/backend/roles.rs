//! What the back end adds to a kernel with pipelines: its tensor maps, each role's registers, and its fences.

use crate::image::Target;
use crate::interface::Outline;
use crate::names::MAP_SYMBOL;

const REGISTERS_PER_MULTIPROCESSOR: u64 = 1 << 16;
const WARPGROUP: u64 = 128;
/// Registers change hands in multiples of this.
const UNIT: u64 = 8;
const MOST_REGISTERS: u64 = 248;
const PRODUCER_AT_LEAST: u64 = 32;

/// What the device crate writes in place of each role's count.
const PRODUCER_MARK: &str = "__warpfit_producer_registers";
const CONSUMER_MARK: &str = "__warpfit_consumer_registers";
/// What it writes where a thread loads from a tile or stores to one, and in place of a fence that only those need.
const USE_MARK: &str = "__warpfit_uses_a_tile";
const FENCE_MARK: &str = "__warpfit_tile_fence";

/// The registers of each thread at the launch, and after the producer has given up what it can spare.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct HandOver {
    pub at_launch: u64,
    producer: u64,
    consumer: u64,
}

impl HandOver {
    /// `None` where the target has no instruction for it, or the consumers would gain nothing.
    pub(super) fn of(outline: &Outline, target: Target) -> Option<Self> {
        let groups = outline.block.into_iter().fold(1, u64::saturating_mul) / WARPGROUP;
        (outline.has_roles && target.is_specific && (2..=8).contains(&groups)).then_some(())?;
        let room = REGISTERS_PER_MULTIPROCESSOR / (groups * WARPGROUP) / outline.min_blocks.max(1);
        let declared = if outline.max_registers == 0 { room } else { outline.max_registers };
        let at_launch = room.min(declared) / UNIT * UNIT;
        let spare = (at_launch * groups).saturating_sub(PRODUCER_AT_LEAST);
        let consumer = (spare / (groups - 1) / UNIT * UNIT).min(MOST_REGISTERS);
        let producer = at_launch * groups - consumer * (groups - 1);
        (consumer > at_launch).then_some(Self { at_launch, producer, consumer })
    }
}

/// The module of a kernel with roles, which has one entry.
pub(super) fn finish(ptx: &str, outline: &Outline, hand_over: Option<HandOver>) -> String {
    let (mut text, mut is_in_head) = (String::new(), false);
    let mut unneeded = vec![if ptx.contains(USE_MARK) { USE_MARK } else { FENCE_MARK }];
    if hand_over.is_none() {
        unneeded.extend([PRODUCER_MARK, CONSUMER_MARK]);
    }
    for line in ptx.lines() {
        is_in_head |= line.starts_with(".visible .entry ");
        if line == ")" && std::mem::take(&mut is_in_head) {
            // Rust has no parameter that is aligned so, and whose address can be taken.
            text.pop();
            for number in 0..outline.maps {
                text += &format!(",\n\t.param .align 64 .b8 {MAP_SYMBOL}{number}[128]");
            }
            text.push('\n');
        }
        if !unneeded.iter().any(|mark| line.contains(mark)) {
            text.extend([line, "\n"]);
        }
    }
    let text = text.replace(FENCE_MARK, "fence.proxy.async.shared::cta");
    let Some(HandOver { producer, consumer, .. }) = hand_over else { return text };
    text.replace(PRODUCER_MARK, &producer.to_string()).replace(CONSUMER_MARK, &consumer.to_string())
}

#[test]
fn the_roles_never_hold_more_registers_than_the_block_was_launched_with() {
    let hand_over = |threads, max_registers, min_blocks| {
        let facts = [threads, 1, 1, 0, max_registers, min_blocks, 0, 1, 0];
        HandOver::of(&Outline::of(&facts).unwrap(), Target::named("sm_90a").unwrap())
    };
    assert_eq!(
        hand_over(384, 0, 0),
        Some(HandOver { at_launch: 168, producer: 40, consumer: 232 })
    );
    assert_eq!(hand_over(256, 0, 0), None);
    for (groups, most, blocks) in
        (2..=8).flat_map(|groups| (0..256).map(move |n| (groups, n, n % 4)))
    {
        let Some(HandOver { at_launch, producer, consumer }) =
            hand_over(128 * groups, most, blocks)
        else {
            continue;
        };
        assert_eq!(producer + consumer * (groups - 1), at_launch * groups);
        assert!((24..at_launch).contains(&producer) && producer % 8 == 0 && consumer <= 256);
    }
}
