//! Drives the real steps and commands over stores that fail, and checks the promise against a plain model.
//!
//! `ERPIPE_SCHEDULES=0..200000` runs other seeds than the usual ones.

#![allow(clippy::unwrap_used)]

mod chain;
mod fan_out;
mod faults;
mod model;
mod operator;
mod parts;
mod sender;
mod verdict;
mod warehouse;
mod world;

use std::ops::Range;

use erpipe_pipeline::operate::Converters;
use fastrand::Rng;
use faults::Fault;
use sender::Feed;
use world::World;

const SCHEDULES: Range<u64> = 0..4_000;
/// One in so many also has its current rows taken from the real views, in DuckDB.
const SQL_SAMPLE: u64 = 101;

fn on_all_cores(seeds: Range<u64>, work: impl Fn(u64) + Sync) {
    let cores = std::thread::available_parallelism().unwrap().get();
    std::thread::scope(|scope| {
        for core in 0..cores {
            let own = seeds.clone().skip(core).step_by(cores);
            scope.spawn(|| own.for_each(&work));
        }
    });
}

fn schedules() -> Range<u64> {
    let Ok(range) = std::env::var("ERPIPE_SCHEDULES") else { return SCHEDULES };
    let (first, end) = range.split_once("..").unwrap();
    first.parse().unwrap()..end.parse().unwrap()
}

fn follow_schedule(seed: u64) {
    let mut random = Rng::with_seed(seed);
    let feed =
        [Feed::Changes, Feed::Changes, Feed::Conflicts, Feed::Snapshots, Feed::Folders][random.usize(..5)];
    let world = World::new(seed, feed);
    for _ in 0..random.usize(4..30) {
        if random.u8(..3) > 0 {
            // An event takes about a dozen operations, and a rebuild hundreds.
            let reach = [14, 14, 14, 200][random.usize(..4)];
            world.plan_fault(random.usize(..reach), Fault::ALL[random.usize(..Fault::ALL.len())]);
        }
        world.act();
    }
    world.settle_and_check(seed.is_multiple_of(SQL_SAMPLE));
}

#[test]
fn random_schedules_keep_the_promise() {
    on_all_cores(schedules(), follow_schedule);
}

#[test]
fn rare_schedules_keep_the_promise() {
    // A rebuild meets a manifest that is committed and not published.
    follow_schedule(11_256);
    // A file grows from one that has grown and is not published.
    follow_schedule(84_419);
}

/// Lets each kind of fault strike at each operation of `script`. Nobody gives the command again.
fn at_every_operation(seed: u64, feed: Feed, before: impl Fn(&World) + Sync, script: impl Fn(&World) + Sync) {
    let start = || {
        let world = World::new(seed, feed);
        world.configure(true, true, false);
        before(&world);
        world
    };
    let clean = start();
    let first = clean.operations();
    script(&clean);
    let operations = clean.operations() - first;
    assert!(operations > 8, "the script does nothing");
    clean.settle_and_check(true);
    on_all_cores(0..operations as u64, |operation| {
        for fault in Fault::ALL {
            let world = start();
            world.plan_fault(operation as usize, fault);
            script(&world);
            world.settle_and_check(false);
        }
    });
}

/// Two files with different columns and scales, which take the longest way.
fn two_files(world: &World) {
    for _ in 0..2 {
        world.land_new();
        world.drain();
    }
}

#[test]
fn a_fault_at_every_operation_of_a_file_keeps_the_promise() {
    for seed in [1, 2] {
        at_every_operation(seed, Feed::Changes, |_| {}, two_files);
        at_every_operation(
            seed,
            Feed::Changes,
            |_| {},
            |world| {
                for _ in 0..2 {
                    world.land_new();
                    world.run();
                }
            },
        );
    }
    at_every_operation(3, Feed::Changes, two_files, |world| {
        world.grow();
        world.drain();
    });
    at_every_operation(4, Feed::Folders, two_files, |world| {
        world.land_folder();
        world.drain();
    });
}

#[test]
fn a_fault_at_every_operation_of_a_rebuild_keeps_the_promise() {
    for converters in [Converters::Local, Converters::Functions] {
        at_every_operation(5, Feed::Changes, two_files, |world| {
            world.rebuild(converters);
            world.land_new();
        });
    }
    let begun = |world: &World| {
        two_files(world);
        world.plan_fault(60, Fault::Killed);
        world.rebuild(Converters::Local);
        assert!(world.generations().building().is_some());
    };
    at_every_operation(6, Feed::Changes, begun, World::abort);
    let rebuilt = |world: &World| {
        two_files(world);
        assert_eq!(world.rebuild(Converters::Local), Some(Vec::new()));
    };
    at_every_operation(7, Feed::Changes, rebuilt, World::drop_old);
}

#[test]
fn a_fault_at_every_operation_of_a_retraction_or_a_reload_keeps_the_promise() {
    at_every_operation(8, Feed::Changes, two_files, World::retract);
    at_every_operation(9, Feed::Changes, two_files, World::reload);
}
