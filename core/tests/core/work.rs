//! The work that a call takes, counted in commands and entries.

use std::collections::BTreeSet;

use model::{Data, Entry, Stored};
use zpage_core::SeekKind;

use crate::memory::{Host, words};

/// Numbered members, in ties of `tie`.
pub fn tied(len: usize, tie: usize) -> Vec<Entry> {
    (0..len).map(|n| Entry::new((n / tie) as f64, format!("{n:06}"))).collect()
}

pub fn with_key(entries: Vec<Entry>) -> Data {
    let mut data = Data::default();
    data.put("k", Stored::SortedSet(entries));
    data
}

fn quoted(entries: &[Entry]) -> String {
    let members: Vec<String> =
        entries.iter().map(|entry| format!("'{}'", entry.member.escape_ascii())).collect();
    format!("[{}]", members.join(", "))
}

#[test]
fn the_work_of_a_seek_is_logarithmic_in_its_tie() {
    const LEN: usize = 1 << 16;
    for (tie, is_gone, most_calls, kind) in [
        (1, false, 0, SeekKind::Scan),
        (10, true, 0, SeekKind::Scan),
        (LEN, true, 0, SeekKind::Lex),
        (LEN - 1, false, 2, SeekKind::Rank),
        (LEN - 1, true, 16, SeekKind::Search),
    ] {
        let mut set = tied(LEN, tie);
        let at = if is_gone { set.remove(LEN / 3) } else { set[LEN / 3].clone() };
        let data = with_key(set);
        for rev in [false, true] {
            let mut host = Host::new(&data);
            host.ask(&format!("ZPAGE k {} CURSOR {}", if rev { "REV" } else { "" }, at.cursor(rev)));
            let (calls, entries) = (host.work.calls.get(), host.work.entries.get());
            assert_eq!((host.stats.page, host.stats.seeks[kind as usize]), (Some(20), 1));
            assert!(
                calls <= most_calls && entries <= 35 + 3 * calls,
                "ties of {tie}: {calls} calls, {entries} entries"
            );
        }
    }
}

/// The most and the mean calls that it takes to page from any of 40 absent members in a tie of the others.
fn calls_to_search(members: impl Iterator<Item = String>) -> (usize, f64) {
    let all: Vec<Entry> =
        members.collect::<BTreeSet<_>>().into_iter().map(|member| Entry::new(0.0, member)).collect();
    let data = with_key(all.iter().skip(1).step_by(2).cloned().chain([Entry::new(1.0, "last")]).collect());
    let calls: Vec<usize> = (0..40)
        .map(|n| {
            let (absent, mut host) = (n * (all.len() / 2 - 1) / 39 * 2, Host::new(&data));
            let reply = host.ask(&format!("ZPAGE k COUNT 1 CURSOR {}", all[absent].cursor(false)));
            assert!(reply.contains(&quoted(&all[absent + 1..absent + 2])));
            host.work.calls.get()
        })
        .collect();
    (*calls.iter().max().unwrap(), calls.iter().sum::<usize>() as f64 / 40.0)
}

#[test]
fn guessing_pays_on_even_ids_and_is_bounded_on_any_others() {
    const LEN: usize = 1 << 16;
    // Two counts, the probes, the last candidates, and the page.
    const BISECTION: usize = 2 + (LEN / 2 / 16).ilog2() as usize + 2;
    let mut random = fastrand::Rng::with_seed(1);
    let random_ids = calls_to_search((0..LEN).map(|_| format!("{:032x}", random.u128(..))));
    let numbered = calls_to_search((0..LEN).map(|n| format!("user:{n:08}")));
    assert!(random_ids.1 < 7.0 && numbered.1 < 6.0, "{random_ids:?} {numbered:?}");

    let skewed = (0..LEN).map(|n| format!("{:0100}", (n as f64).powi(16)));
    let two_kinds = (0..LEN).map(|n| format!("{}{n}", if n % 100 == 0 { "z" } else { "account:" }));
    let nested = (1..=2000).map(|n| "a".repeat(n));
    for (most, _) in [calls_to_search(skewed), calls_to_search(two_kinds), calls_to_search(nested)] {
        assert!(most <= BISECTION + 6, "{most} calls");
    }
}

#[test]
fn no_option_costs_more_than_a_few_seeks_inside_a_huge_tie() {
    let data = with_key(model::deep_tie(1 << 16));
    let [near, far] = ["20000+", "40000+"].map(|gone| Entry::new(1.0, gone).cursor(false));
    for start in [
        format!("CURSOR {near} UNTIL {far} OFFSET 9000"),
        format!("BEFORE {far} UNTIL {near}"),
        "AROUND 30000".into(),
    ] {
        let mut host = Host::new(&data);
        let reply = host.ask(&format!("ZPAGE k {start} MIN 0 MAX 1 PIN WITHRANKS WITHINFO"));
        assert!(reply.contains("'total', 65536") && host.stats.page == Some(20));
        assert!(host.work.calls.get() <= 40 && host.work.entries.get() <= 200, "{start}");
    }
}

#[test]
fn a_long_page_takes_few_listings_and_goes_back_to_the_scan_in_the_next_tie() {
    for (tie, most_calls) in [(100, 4), (9999, 9)] {
        let set = tied(10_000, tie);
        let data = with_key(set.clone());
        let mut host = Host::new(&data);
        let reply = host.ask(&format!("ZPAGE k COUNT 5000 CURSOR {}", set[150].cursor(false)));
        assert!(reply.contains(&quoted(&set[151..5151])));
        assert!(host.work.calls.get() <= most_calls, "{} calls", host.work.calls.get());
    }
}

#[test]
fn a_merge_reads_little_more_than_its_page() {
    const SETS: usize = 50;
    for tie in [1, 1000, 49_000] {
        let (all, mut data, mut keys) = (tied(50_000, tie), Data::default(), String::new());
        for set in 0..SETS {
            data.put(
                format!("k{set}"),
                Stored::SortedSet(all[set..].iter().step_by(SETS).cloned().collect()),
            );
            keys += &format!(" k{set}");
        }
        let mut host = Host::new(&data);
        let reply = host.ask(&format!("ZMPAGE {SETS}{keys} COUNT 500 CURSOR {}", all[20_900].cursor(false)));
        assert!(reply.contains(&quoted(&all[20_901..21_401])));
        assert!(
            host.work.entries.get() <= 2 * 500 + SETS * 60,
            "ties of {tie}: {} entries",
            host.work.entries.get()
        );
    }
}

#[test]
fn a_scan_soon_gives_up_on_a_member_that_is_far_off() {
    let set = tied(5000, 4999);
    let data = with_key(set.clone());
    let mut host = Host::new(&data);
    host.ask(&format!("ZPAGE k COUNT 1 CURSOR {}", set[2000].cursor(false)));
    // Four entries of the tie, both ends of the key, and the page.
    assert_eq!(host.work.entries.get(), 7);
}

#[test]
fn a_key_that_fills_a_merged_page_is_read_in_few_listings() {
    let set = tied(5000, 4999);
    let (mut data, mut keys) = (with_key(set.clone()), String::new());
    for key in 0..99 {
        data.put(format!("j{key}"), Stored::SortedSet(vec![Entry::new(9.0, "late")]));
        keys += &format!(" j{key}");
    }
    let mut host = Host::new(&data);
    let reply = host.ask(&format!("ZMPAGE 100 k{keys} COUNT 500 CURSOR {}", set[2000].cursor(false)));
    assert!(reply.contains(&quoted(&set[2001..2501])));
    assert!(host.work.calls.get() <= 10, "{} calls", host.work.calls.get());
}

#[test]
fn a_merge_looks_first_where_the_last_key_had_the_cursor() {
    const SETS: usize = 20;
    let skewed = |n: usize| Entry::new((n / 20_000) as f64, format!("{:070}", (n as f64).powi(14)));
    let (all, mut data, mut keys) =
        ((1..40_000).map(skewed).collect::<Vec<_>>(), Data::default(), String::new());
    for set in 0..SETS {
        data.put(format!("k{set}"), Stored::SortedSet(all[set..].iter().step_by(SETS).cloned().collect()));
        keys += &format!(" k{set}");
    }
    let mut host = Host::new(&data);
    let reply = host.ask(&format!("ZMPAGE {SETS}{keys} COUNT 1 CURSOR {}", all[27_000].cursor(false)));
    assert!(reply.contains(&quoted(&all[27_001..27_002])));
    // In each key two counts, a probe and a read.
    assert!(host.work.calls.get() <= SETS * 4 + 20, "{} calls", host.work.calls.get());
}

#[test]
fn a_filtered_call_takes_the_cheaper_plan_and_examines_what_it_needs() {
    let set = tied(5000, 1);
    let mut data = with_key(set.clone());
    for (key, members) in [
        ("half", set.iter().step_by(2).collect::<Vec<_>>()),
        ("friends", set.iter().step_by(100).collect()),
        ("late", set[4000..].iter().collect()),
    ] {
        data.put(key, Stored::Set(members.into_iter().map(|entry| entry.member.clone()).collect()));
    }
    for (options, examined, most_reads) in [
        ("IN half", 41..=60, 4),
        ("IN half COUNT 500", 1001..=1030, 8),
        ("IN half AROUND 002500", 41..=60, 7),
        ("IN half WITHINFO", 2500..=2500, 21),
        ("IN friends", 50..=50, 2),
        ("IN half IN friends WITHINFO", 50..=50, 5),
        ("IN friends MIN 95 MAX 104", 10..=10, 2),
        ("IN friends NOTIN half MAXSCAN 50", 50..=50, 5),
        // The walk looks cheaper and is not.
        ("IN late", 2000..=2000, 16),
        ("MATCH none MAXSCAN 700", 700..=700, 0),
    ] {
        let mut host = Host::new(&data);
        host.ask(&format!("ZPAGE k {options}"));
        assert!(examined.contains(&host.stats.examined), "{options}: {}", host.stats.examined);
        assert!(host.work.reads.get() <= most_reads, "{options}: {} reads", host.work.reads.get());
        assert_eq!(host.stats.shortage.is_some(), options.starts_with("MATCH"));
    }
}

#[test]
fn a_prefix_on_one_score_is_a_bound() {
    let set = tied(50_000, 50_000);
    let data = with_key(set.clone());
    let mut host = Host::new(&data);
    assert!(host.ask("ZPAGE k PREFIX 0314 MAXSCAN 1").contains(&quoted(&set[31_400..31_420])));
    assert_eq!((host.stats.examined, host.work.calls.get()), (0, 0));
    assert!(host.work.entries.get() <= 23);
}

#[test]
fn a_set_that_has_shrunk_is_listed_and_not_scanned_to_its_end() {
    let set = tied(50_000, 1);
    for (len, most_reads) in [(10, 2), (300, 3)] {
        let mut data = with_key(set.clone());
        data.put(
            "shrunk",
            Stored::Set(set.iter().step_by(100).take(len).map(|entry| entry.member.clone()).collect()),
        );
        let mut host = Host { scan_step: 1, ..Host::new(&data) };
        assert!(host.ask("ZPAGE k IN shrunk WITHINFO").contains(&format!("'total', {len},")));
        assert!(host.work.reads.get() <= most_reads, "{} reads", host.work.reads.get());
    }
}

#[test]
fn an_idle_poller_examines_only_the_last_tie_again() {
    let data = with_key(tied(9000, 1));
    let (mut host, mut cursor) = (Host::new(&data), "0".to_owned());
    let examined = [(); 3].map(|()| {
        let reply = host.call(&words(&format!("ZPAGE k FOLLOW MATCH zz* CURSOR {cursor}"))).unwrap();
        cursor = reply.parts()[0].text().to_owned();
        host.stats.examined
    });
    assert_eq!(examined, [9000, 1, 1]);
}

#[test]
fn a_page_that_is_found_by_rank_is_passed_on_as_listed() {
    let data = with_key(tied(5000, 4999));
    let cursor = data.entries(b"k")[2000].cursor(false);
    for (options, is_old, relayed) in [
        ("", false, 1),
        ("WITHSCORES", false, 1),
        ("COUNT 1024", false, 1),
        ("", true, 1),
        ("WITHSCORES", true, 0),
        ("WITHRANKS", false, 0),
        ("COUNT 1025", false, 0),
        ("COUNT 2000", false, 0),
    ] {
        let mut host = Host { is_old, ..Host::new(&data) };
        host.ask(&format!("ZPAGE k CURSOR {cursor} {options}"));
        assert_eq!(host.work.relayed.get(), relayed, "{options}");
    }
}

#[test]
fn a_page_lists_no_more_than_it_needs() {
    let data = with_key(tied(5000, 4999));
    let mut host = Host::new(&data);
    host.ask("ZPAGE k OFFSET 2000 COUNT 100 WITHCURSORS");
    assert_eq!(host.work.entries.get(), 100);

    // The ranks of the first two ties are counted, and the rest follow from those.
    let data = with_key(tied(100, 2));
    let mut host = Host::new(&data);
    host.ask("ZPAGE k WITHRANKS");
    assert_eq!(host.work.calls.get(), 2);
}

#[test]
fn a_merge_of_scans_reads_one_entry_ahead_in_each_key() {
    let mut data = Data::default();
    (0..3).for_each(|key| data.put(format!("k{key}"), Stored::SortedSet(tied(900, 1)[key * 300..].to_vec())));
    let mut host = Host::new(&data);
    host.ask("ZMPAGE 3 k0 k1 k2 COUNT 90");
    assert_eq!(host.work.entries.get(), 90 + 3);
}
