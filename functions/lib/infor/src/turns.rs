//! Lets tables take turns, so that a long first load holds up no other table.

use std::collections::VecDeque;

use erpipe_store::parallel;
use parking_lot::Mutex;

/// Bounds the threads and the memory, however many tables there are.
const LANES: usize = 4;
/// Enough for the quarter of an hour of a table that gets an object every five minutes.
const FIRST_TURN_FILES: usize = 4;
/// Bounds what is downloaded again after a kill.
const LONGEST_TURN_FILES: usize = 256;

/// What a turn leaves to do.
#[derive(Clone, Copy, PartialEq)]
pub enum Progress {
    Unfinished,
    Done,
}

/// Goes round until each table is done. `turn` is told how many files it may land, which doubles
/// with each round. The order is random, so that a cut does not always strike the same tables.
pub fn take_turns<T: Send>(tables: &mut [T], turn: impl Fn(&mut T, usize) -> Progress + Sync) {
    let lanes = vec![(); LANES.min(tables.len())];
    let mut order: Vec<_> = tables.iter_mut().map(|table| (table, FIRST_TURN_FILES)).collect();
    fastrand::shuffle(&mut order);
    let queue = Mutex::new(VecDeque::from(order));
    let next = || queue.lock().pop_front();
    parallel::map(&lanes, LANES, |_, ()| {
        while let Some((table, files)) = next() {
            if turn(table, files) == Progress::Unfinished {
                queue.lock().push_back((table, LONGEST_TURN_FILES.min(files * 2)));
            }
        }
    });
}
