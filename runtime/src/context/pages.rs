//! Packs small blocks into pages, and plans how to empty the pages that they only partly fill.
//!
//! Invariant: a hole has no work in flight, and lies within one page.
//!
//! The driver would pack them too, but it does not say where a block is going to lie.

use super::BlockId;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

/// The size of the driver's pages.
pub(super) const PAGE: usize = 2 << 20;
/// A page with no more room than this is not worth emptying.
const NEARLY_FULL: usize = PAGE / 64;

#[derive(Clone, Default)]
pub(super) struct Pages {
    /// The unused bytes of each page that is in use, by its address.
    room: BTreeMap<u64, usize>,
    holes: BTreeMap<u64, usize>,
    holes_by_size: BTreeSet<(usize, u64)>,
    empty: Vec<u64>,
}

/// A block that lies in a page.
#[derive(Clone, Copy)]
pub(super) struct Resident {
    pub block: BlockId,
    pub address: u64,
    pub capacity: usize,
    pub is_movable: bool,
}

/// A block, and the hole that it is to be copied into.
pub(super) type Move = (Resident, u64);

impl Pages {
    /// The address of a new block: in the smallest hole that fits, or else in an empty page.
    /// `None` means that it needs [another page](Self::add).
    pub(super) fn take(&mut self, capacity: usize) -> Option<u64> {
        let can_open = self.empty.len() > spares_beside(self.room.len() + 1);
        let address =
            self.hole_for(capacity).or(self.empty.last().copied().filter(|_| can_open))?;
        self.claim(address, capacity);
        Some(address)
    }

    pub(super) fn add(&mut self, page: u64) {
        self.empty.push(page);
    }

    /// Takes the start of a hole, or of an empty page.
    pub(super) fn claim(&mut self, address: u64, capacity: usize) {
        let hole = self.remove_hole(address).unwrap_or_else(|| {
            self.empty.retain(|&page| page != address);
            self.room.insert(address, PAGE);
            PAGE
        });
        if hole > capacity {
            self.add_hole(address + capacity as u64, hole - capacity);
        }
        *self.page_of(address).1 -= capacity;
    }

    /// Makes a hole of a block that has no work in flight.
    pub(super) fn release(&mut self, address: u64, capacity: usize) {
        let (page, room) = self.page_of(address);
        *room += capacity;
        let (mut start, mut end) = (address, address + capacity as u64);
        if let Some((&before, &len)) = self.holes.range(page..start).next_back()
            && before + len as u64 == start
        {
            self.remove_hole(before);
            start = before;
        }
        if end < page + PAGE as u64 {
            end += self.remove_hole(end).unwrap_or(0) as u64;
        }
        match (end - start) as usize {
            PAGE => {
                self.room.remove(&page);
                self.empty.push(page);
            }
            len => self.add_hole(start, len),
        }
    }

    /// Gives up the empty pages that it does not need.
    pub(super) fn surplus(&mut self) -> Vec<u64> {
        self.empty.split_off(spares_beside(self.room.len()).min(self.empty.len()))
    }

    /// The moves that leave the fewest pages in use. Each list empties one page, and must have been
    /// carried out before the next starts.
    pub(super) fn plan(&self, residents: impl Iterator<Item = Resident>) -> Vec<Vec<Move>> {
        let (mut trial, mut contents) = (self.clone(), BTreeMap::<u64, Vec<Resident>>::new());
        for resident in residents {
            contents.entry(trial.page_of(resident.address).0).or_default().push(resident);
        }
        let mut emptiest_first = Vec::from_iter(self.room.keys().copied());
        emptiest_first.sort_by_key(|page| Reverse(self.room[page]));
        let (mut rounds, mut best) = (Vec::new(), (self.room.len(), 0));
        for page in emptiest_first {
            let is_movable = contents[&page].iter().all(|resident| resident.is_movable);
            if !is_movable || trial.room[&page] <= NEARLY_FULL {
                continue;
            }
            let leaving = contents.remove(&page).unwrap_or_default();
            let Some(moves) = trial.empty_out(page, leaving) else { break };
            for &(resident, address) in &moves {
                let page = trial.page_of(address).0;
                contents.entry(page).or_default().push(Resident { address, ..resident });
            }
            rounds.push(moves);
            best = best.min((trial.room.len(), rounds.len()));
        }
        rounds.truncate(best.1);
        rounds
    }

    fn empty_out(&mut self, page: u64, mut residents: Vec<Resident>) -> Option<Vec<Move>> {
        let own = self.holes.range(page..page + PAGE as u64).map(|(&hole, _)| hole);
        for hole in Vec::from_iter(own) {
            self.remove_hole(hole);
        }
        residents.sort_by_key(|resident| Reverse(resident.capacity));
        let place = |resident: Resident| {
            let address = self.hole_for(resident.capacity).or(self.empty.last().copied())?;
            self.claim(address, resident.capacity);
            Some((resident, address))
        };
        let moves = residents.into_iter().map(place).collect();
        self.room.remove(&page);
        self.empty.push(page);
        moves
    }

    fn hole_for(&self, capacity: usize) -> Option<u64> {
        self.holes_by_size.range((capacity, 0)..).next().map(|&(_, address)| address)
    }

    /// The address of a block's page, and its unused bytes.
    fn page_of(&mut self, address: u64) -> (u64, &mut usize) {
        let (&page, room) = self.room.range_mut(..=address).next_back().expect("it has a page");
        (page, room)
    }

    fn add_hole(&mut self, address: u64, len: usize) {
        self.holes.insert(address, len);
        self.holes_by_size.insert((len, address));
    }

    fn remove_hole(&mut self, address: u64) -> Option<usize> {
        self.holes.remove(&address).inspect(|&len| _ = self.holes_by_size.remove(&(len, address)))
    }
}

/// Beside several pages, one stays empty. Any page's blocks can then be moved, however full the GPU is.
fn spares_beside(in_use: usize) -> usize {
    usize::from(in_use > 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Fills 200 pages with blocks of these sizes, and frees every second block. Gives the bytes of those.
    fn half_freed(mut size: impl FnMut() -> usize) -> (Pages, Vec<Resident>, usize) {
        let mut pages = Pages::default();
        (1..=200).for_each(|page| pages.add(page * PAGE as u64));
        let next = |block| {
            let capacity = size();
            Some(Resident { block, address: pages.take(capacity)?, capacity, is_movable: true })
        };
        let (live, freed): (Vec<_>, Vec<_>) =
            (0..).map_while(next).partition(|resident| resident.block % 2 == 0);
        freed.iter().for_each(|it| pages.release(it.address, it.capacity));
        (pages, live, freed.iter().map(|it| it.capacity).sum())
    }

    /// Carries the plan out, and gives the bytes of the pages that can then be freed.
    fn compact(pages: &mut Pages, live: &[Resident]) -> usize {
        let mut places = BTreeMap::from_iter(live.iter().map(|it| (it.address, *it)));
        for moves in pages.plan(live.iter().copied()) {
            for &(resident, address) in &moves {
                let before = places.range(..address + resident.capacity as u64).next_back();
                assert!(before.is_none_or(|(start, it)| start + it.capacity as u64 <= address));
                places.insert(address, Resident { address, ..resident });
            }
            for (resident, address) in moves {
                let left = places.remove(&resident.address).unwrap();
                assert!(left.block == resident.block && left.is_movable);
                pages.claim(address, resident.capacity);
                pages.release(resident.address, resident.capacity);
            }
        }
        let used: usize = live.iter().map(|it| it.capacity).sum();
        assert_eq!(pages.holes.values().sum::<usize>() + used, pages.room.len() * PAGE);
        pages.surplus().len() * PAGE
    }

    #[test]
    fn nine_tenths_of_the_freed_bytes_come_back_as_whole_pages() {
        type Sizes = fn(&mut fastrand::Rng, usize) -> usize;
        let mixes: [Sizes; 4] = [
            |_, _| PAGE / 2,
            |_, number| PAGE >> [1, 2][number % 2],
            |random, _| 4096 * random.usize(1..=256),
            |random, _| 4096 * 2f64.powf(random.f64() * 8.0) as usize,
        ];
        for (seed, size) in (0..24).zip(mixes.iter().cycle()) {
            let (mut random, mut numbers) = (fastrand::Rng::with_seed(seed), 0..);
            let (mut pages, live, freed) =
                half_freed(|| size(&mut random, numbers.next().unwrap()));
            let gained = compact(&mut pages, &live);
            assert!(gained * 10 >= freed * 9, "seed {seed}: {gained} of {freed}");
        }
    }

    #[test]
    fn blocks_that_may_not_move_stay_and_the_others_fill_their_pages() {
        let (mut pages, mut live, freed) = half_freed(|| PAGE / 2);
        live.iter_mut().step_by(2).for_each(|resident| resident.is_movable = false);
        assert!(compact(&mut pages, &live) + PAGE >= freed);
    }

    #[test]
    fn nothing_is_moved_for_no_gain() {
        let mut pages = Pages::default();
        (1..=20).for_each(|page| pages.add(page * PAGE as u64));
        let capacity = 700 << 10;
        let next = |block| {
            Some(Resident { block, address: pages.take(capacity)?, capacity, is_movable: true })
        };
        let live = Vec::from_iter((0..).map_while(next));
        assert!(live.len() == 38 && pages.plan(live.into_iter()).is_empty());
    }
}
