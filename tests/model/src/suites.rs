//! The properties that every subject must have. Each takes the seeds of the worlds to try it in.

use std::ops::Range;

use crate::answer::Case;
pub use crate::cursors::fixed_cursors_are_read_and_written;
use crate::query::{Position, Query, Start};
use crate::world::{FLAGS, World};
use crate::{Entry, Subject};

fn for_each_world(subject: &mut dyn Subject, seeds: Range<u64>, test: impl Fn(&mut World, u64)) {
    for (seed, keys) in seeds.flat_map(|seed| [(seed, 1), (seed, 4)]) {
        println!("seed {seed}, {keys} keys");
        test(&mut World::new(subject, seed, keys), seed);
    }
}

/// The options of which `combination` has the bits, with random values. `None` if they conflict.
pub(crate) fn query(
    world: &mut World<impl Subject + ?Sized>,
    start: usize,
    combination: u64,
) -> Option<Query> {
    let has = |bit: usize| combination >> bit & 1 == 1;
    let at = Some(world.any_position());
    let start = match start {
        0 => Start::Cursor(None),
        1 => Start::Cursor(at),
        2 => Start::Before(None),
        3 => Start::Before(at),
        _ if has(0) || has(1) => return None,
        _ => Start::Around(at?.entry.member),
    };
    let mut query = Query {
        start,
        until: has(0).then(|| world.any_position()),
        offset: has(1).then(|| world.random.choice([0, 1, 1, 5, 5, 40, i64::MAX]).unwrap()),
        min: has(2).then(|| world.any_bound()),
        max: has(3).then(|| world.any_bound()),
        flags: (4..)
            .zip(FLAGS)
            .filter(|&(bit, _)| has(bit))
            .map(|(_, flag)| flag)
            .chain(world.one_in(3).then_some("WITHKEYS"))
            .collect(),
        ..world.any_walk()
    };
    if query.merged.is_some() && world.one_in(4) {
        query.flags.push("DISJOINT");
    }
    if query.merged.is_some() && query.has("WITHINFO") && world.one_in(3) {
        query.budget = Some(40);
    }
    let needs_ranks = matches!(query.start, Start::Around(_)) || query.has("WITHRANKS");
    (query.merged.is_none() || !needs_ranks).then_some(query)
}

/// A world takes one set of flags, and goes through all the other options, so 64 seeds cover all.
fn every_combination(subject: &mut dyn Subject, seeds: Range<u64>, adapt: impl Fn(&mut World, &mut Query)) {
    for_each_world(subject, seeds, |world, seed| {
        for (start, valued) in (0..5).flat_map(|start| (0..16).map(move |valued| (start, valued))) {
            if let Some(mut query) = query(world, start, seed << 4 | valued) {
                adapt(world, &mut query);
                world.fit(&mut query);
                world.check(&query);
                let member = world.any_position().entry.member;
                world.disturb(member);
            }
        }
    });
}

fn make_follow(query: &mut Query) {
    query.flags.retain(|&flag| flag != "PIN");
    query.flags.push("FOLLOW");
    (query.until, query.offset) = (None, None);
}

pub fn every_combination_of_options_gives_the_models_reply(subject: &mut dyn Subject, seeds: Range<u64>) {
    every_combination(subject, seeds, |_, _| {});
}

pub fn so_does_every_combination_with_filters(subject: &mut dyn Subject, seeds: Range<u64>) {
    every_combination(subject, seeds, |world, query| world.add_filters(query));
}

pub fn so_does_every_combination_that_follows(subject: &mut dyn Subject, seeds: Range<u64>) {
    every_combination(subject, seeds, |world, query| {
        make_follow(query);
        query.flags.extend(world.one_in(4).then_some("INORDER"));
        query.go_on_from(query.position().cloned());
        query.is_from_now = query.position().is_none() && world.random.bool();
        if world.random.bool() {
            world.add_filters(query);
        }
    });
}

/// With or without filters and `FOLLOW`, and with any budget.
pub fn a_walk_under_writes_returns_what_stayed_put_once_and_in_order(
    subject: &mut dyn Subject,
    seeds: Range<u64>,
) {
    for_each_world(subject, seeds, |world, _| {
        let mut query = world.any_walk();
        if world.random.bool() {
            world.add_filters(&mut query);
        }
        if world.one_in(4) {
            make_follow(&mut query);
        }
        world.fit(&mut query);
        let mut stayed = Case::new(&query, &world.data, false).passing();
        let mut pages = Vec::new();
        loop {
            let answer = world.check(&query).unwrap();
            pages.push(answer.page);
            assert!(pages.len() < 5000, "the walk does not end");
            let Some(next) = answer.next.filter(|next| Some(next) != query.position()) else { break };
            let at_cursor = world.random.bool().then(|| next.entry.member.clone());
            for member in at_cursor.into_iter().chain([world.any_entry().member]) {
                stayed.retain(|entry| entry.member != member);
                world.disturb(member);
            }
            query.go_on_from(Some(next));
        }
        if query.is_backward() {
            pages.reverse();
        }
        let seen = pages.concat();
        assert!(seen.is_sorted_by(|a, b| a.order(b, query.has("REV")).is_lt()));
        assert!(stayed.iter().all(|entry| seen.contains(entry)));
    });
}

pub fn paging_forward_and_then_back_gives_the_same_pages(subject: &mut dyn Subject, seeds: Range<u64>) {
    for_each_world(subject, seeds, |world, _| {
        let mut query = Query { start: Start::Cursor(None), ..world.any_walk() };
        world.fit(&mut query);
        let mut pages: Vec<Vec<Entry>> = Vec::new();
        loop {
            let answer = world.check(&query).unwrap();
            pages.push(answer.page);
            let Some(next) = answer.next else { break };
            query.go_on_from(Some(next));
        }
        let last_page = pages.pop().unwrap();
        let mut at = last_page.into_iter().next().map(|entry| Position { entry, pin: None });
        while let Some(page) = pages.pop() {
            let answer = world.check(&Query { start: Start::Before(at), ..query.clone() }).unwrap();
            assert_eq!((answer.page, answer.next.is_some()), (page, !pages.is_empty()));
            at = answer.next;
        }
    });
}

/// Defines a test for each suite. `$run` takes the suite and its usual number of seeds.
#[macro_export]
macro_rules! test_every_suite {
    ($run:expr) => {
        $crate::test_every_suite!($run;
            every_combination_of_options_gives_the_models_reply: 64,
            so_does_every_combination_with_filters: 64,
            so_does_every_combination_that_follows: 32,
            a_walk_under_writes_returns_what_stayed_put_once_and_in_order: 80,
            paging_forward_and_then_back_gives_the_same_pages: 20,
            fixed_cursors_are_read_and_written: 1
        );
    };
    ($run:expr; $($suite:ident: $seeds:expr),*) => {
        $(#[test]
        fn $suite() {
            $run($crate::suites::$suite, $seeds);
        })*
    };
}

pub type Suite = fn(&mut dyn Subject, Range<u64>);
