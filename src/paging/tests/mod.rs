//! Each way to seek against a plain filter, and the work that it takes.

mod memory;

use super::search::{LAST_CANDIDATES, SPARE_PROBES, rank_of_absent};
use super::seek::MAX_STEPS;
use super::*;
use crate::cursor::Encoder;
use crate::limits::Limits;
use crate::order::Direction::{Ascending, Descending};
use crate::order::tests::entry;
use crate::order::{Direction, Entry, Span};
use crate::request::Command;
use memory::{MemorySet, Work};

const FORM: Form = Form::Entries;

fn after(at: Entry, travel: Direction, count: usize) -> Window {
    Window { span: Span::ALL.past(Cut::after(at, travel), travel), travel, skip: 0, count, display: travel }
}

fn members(len: u32) -> Vec<[u8; 4]> {
    (0..len).map(u32::to_be_bytes).collect()
}

/// All `members` in ties of `tie`. With `tie` one short of them, one large tie is not the whole set.
fn tied(members: &[[u8; 4]], tie: usize) -> Vec<Entry<'_>> {
    members.iter().enumerate().map(|(index, member)| entry((index / tie) as f64, member)).collect()
}

#[test]
fn every_cut_is_found_whether_or_not_its_member_is_there() {
    let members = members(200);
    for tie in [1, 5, 90, 190, 200] {
        let all = tied(&members, tie);
        let kept: Vec<Entry> = all.iter().copied().step_by(2).collect();
        let work = Work::default();
        for (at, travel) in all.iter().flat_map(|&at| [(at, Ascending), (at, Descending)]) {
            let mut expected: Vec<Entry> =
                kept.iter().copied().filter(|&entry| travel.pick(entry > at, entry < at)).collect();
            if travel == Descending {
                expected.reverse();
            }
            let cut = Cut::after(at, travel);
            let mut seeker = Seeker::new(MemorySet::new(&kept, &work));
            assert_eq!(seeker.index(cut, travel).unwrap(), kept.len() - expected.len());

            let run = after(at, travel, 3).read(&mut seeker, FORM).unwrap();
            assert_eq!(run.entries.iter().collect::<Vec<_>>(), expected[..expected.len().min(3)]);
            assert_eq!(run.more, expected.len() > 3);
        }
    }
}

#[test]
fn the_work_of_a_seek_is_logarithmic_in_its_tie() {
    const LEN: usize = 1 << 17;
    let members = members(LEN as u32);
    let probes = (LEN / LAST_CANDIDATES).ilog2() as usize;
    for (tie, is_gone, most_calls) in
        [(1, false, 0), (10, true, 0), (LEN, true, 0), (LEN - 1, false, 2), (LEN - 1, true, probes + 4)]
    {
        let mut set = tied(&members, tie);
        let at = if is_gone { set.remove(LEN / 3) } else { set[LEN / 3] };
        for travel in [Ascending, Descending] {
            let work = Work::default();
            let window = after(at, travel, 20);
            let run = window.read(&mut Seeker::new(MemorySet::new(&set, &work)), FORM).unwrap();
            assert_eq!(run.entries.len(), 20);
            assert!(work.calls.get() <= most_calls, "ties of {tie}: {} calls", work.calls.get());
            assert!(work.entries.get() <= 20 + MAX_STEPS + probes + LAST_CANDIDATES);
        }
    }
}

/// The most calls that it takes to place any of 100 absent members in one tie of the other `members`.
fn most_calls_to_search(members: impl Iterator<Item = String>) -> usize {
    let members: std::collections::BTreeSet<String> = members.collect();
    let all: Vec<Entry> = members.iter().map(|member| entry(0.0, member.as_bytes())).collect();
    let kept: Vec<Entry> = all.iter().copied().skip(1).step_by(2).collect();
    let calls = (0..=100).map(|n| {
        let (rank, work) = (n * (kept.len() - 1) / 100, Work::default());
        let absent = all[rank * 2];
        assert_eq!(rank_of_absent(&mut MemorySet::new(&kept, &work), absent.score, absent.member), Ok(rank));
        work.calls.get()
    });
    calls.max().unwrap()
}

#[test]
fn guessing_pays_on_random_ids_and_is_bounded_on_any_others() {
    const LEN: usize = 1 << 17;
    // Two counts, the probes, and the last candidates.
    let bisection = 2 + (LEN / 2 / LAST_CANDIDATES).ilog2() as usize + 1;
    let mut random = fastrand::Rng::with_seed(1);
    assert!(most_calls_to_search((0..LEN).map(|_| format!("{:032x}", random.u128(..)))) < bisection);

    let skewed = (0..LEN).map(|n| format!("{:0100}", (n as f64).powi(16)));
    let two_kinds = (0..LEN).map(|n| format!("{}{n}", if n % 100 == 0 { "z" } else { "account:" }));
    let nested = (0..2000).map(|n| "a".repeat(n));
    for calls in [most_calls_to_search(skewed), most_calls_to_search(two_kinds), most_calls_to_search(nested)]
    {
        assert!(calls <= bisection + SPARE_PROBES as usize, "{calls} calls");
    }
}

#[test]
fn no_option_costs_more_than_a_few_seeks_inside_a_huge_tie() {
    const LEN: usize = 1 << 16;
    let members: Vec<String> = (0..LEN).map(|n| format!("{n:06}")).collect();
    let set: Vec<Entry> =
        members.iter().enumerate().map(|(n, member)| entry(n.min(1) as f64, member.as_bytes())).collect();
    let limits = Limits::default();
    let encoder = Encoder { display: Ascending, pin: None, limits: &limits };
    let [near, far] = [b"020000+", b"040000+"].map(|gone| encoder.encode(entry(1.0, gone)).unwrap());

    for start in [
        format!("CURSOR {near} UNTIL {far} OFFSET 9000"),
        format!("BEFORE {far} UNTIL {near}"),
        "AROUND 030000".into(),
    ] {
        let line = format!("ZPAGE k {start} MIN 0 MAX 1 PIN WITHRANKS WITHINFO");
        let args: Vec<&str> = line.split(' ').collect();
        let (_, request) = Request::parse(Command::Zpage, &args, &limits).unwrap();
        let work = Work::default();
        let page = page(&mut [Seeker::new(MemorySet::new(&set, &work))], &request, FORM).unwrap();
        assert_eq!((page.ranks, page.info.unwrap().total), (vec![1; 20], LEN));
        assert!(work.calls.get() <= 40 && work.entries.get() <= 150, "{start}");
    }
}

#[test]
fn a_merge_reads_little_more_than_its_page() {
    const SETS: usize = 50;
    let members = members(100_000);
    for tie in [1, 1000, 99_000] {
        let all = tied(&members, tie);
        let sets: Vec<Vec<Entry>> =
            (0..SETS).map(|set| all[set..].iter().copied().step_by(SETS).collect()).collect();
        let work = Work::default();
        let mut seekers: Vec<_> = sets.iter().map(|set| Seeker::new(MemorySet::new(set, &work))).collect();
        let run = merge::read(&mut seekers, &after(all[50_900], Ascending, 500)).unwrap();
        assert_eq!(run.entries.iter().collect::<Vec<_>>(), all[50_901..51_401]);
        assert!(work.entries.get() <= 2 * 500 + SETS * 50, "ties of {tie}: {} entries", work.entries.get());
    }
}
