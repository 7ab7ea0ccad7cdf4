//! What the writes of the server in memory do to its keys, and the events that they raise.

use model::{Bytes, Entry, Stored};
use zpage_core::history::Departure;

use super::{Primary, Set};

impl Primary {
    /// Lets a key expire, which the server has yet to notice.
    pub fn expire(&mut self, key: &[u8]) {
        self.expired.0.extend(self.data.0.remove_entry(key));
    }

    /// Deletes those of the keys that have expired, as a primary does when a command looks them up.
    pub fn look_up(&mut self, keys: &[Bytes]) {
        if !self.is_replica && !self.is_paused {
            keys.iter().for_each(|key| self.delete_expired(key));
        }
    }

    pub fn delete_expired(&mut self, key: &[u8]) {
        if let Some(Stored::SortedSet(entries)) = self.expired.0.remove(key) {
            self.depart(key, &entries, Departure::Expiry);
        }
    }

    /// Runs a command with its events, and without showing it first.
    pub fn apply(&mut self, argv: &[Bytes]) {
        let word = |at: usize| String::from_utf8_lossy(&argv[at]).to_uppercase();
        let (name, key) = (word(0), &argv[1]);
        self.look_up(argv);
        let (from, to, len) = match &*name {
            "DEL" | "PEXPIREAT" => return self.remove(key, Departure::Other),
            // Another module's command, which rescores with no event.
            "BUMP" => {
                let mut entries = self.data.entries(key).to_vec();
                entries
                    .iter_mut()
                    .filter(|entry| entry.member == argv[2])
                    .for_each(|entry| entry.score += 1.0);
                self.tally.runs += 1;
                return self.data.put(&**key, Stored::SortedSet(entries));
            }
            // `ZADD` under another name.
            "PUT" => return self.edit(&[&["ZADD".into()], &argv[1..]].concat()),
            "RENAME" | "COPY" if !self.data.0.contains_key(key) || *key == argv[2] => return,
            "RENAME" | "COPY" => (key, &argv[2], usize::MAX),
            "ZRANGESTORE" => (&argv[2], key, 21),
            "ZUNIONSTORE" => (&argv[3], key, usize::MAX),
            "ZMPOP" => {
                return self.edit(&[format!("ZPOP{}", word(4)).into(), argv[3].clone(), argv[6].clone()]);
            }
            _ => return self.edit(argv),
        };
        let entries = Vec::from_iter(self.data.entries(from).iter().take(len).cloned());
        self.remove(to, Departure::Other);
        self.written.insert(to.clone());
        self.data.put(&**to, Stored::SortedSet(entries));
        match &*name {
            "RENAME" => self.remove(from, Departure::Other),
            "COPY" => {}
            _ if self.data.entries(to).is_empty() => {}
            _ => self.raise(to, &name.to_lowercase()),
        }
    }

    fn edit(&mut self, argv: &[Bytes]) {
        let (name, key) = (String::from_utf8_lossy(&argv[0]).to_lowercase(), &argv[1]);
        let number = |text: &[u8]| str::from_utf8(text).unwrap().parse::<f64>().unwrap();
        let (before, mut event) = (self.data.entries(key).to_vec(), name.as_str());
        let (mut set, len) = (before.clone(), before.len() as f64);
        let mut remove_ranks = |start: f64, stop: f64| {
            let [start, stop] = [start, stop].map(|rank| if rank < 0.0 { rank + len } else { rank });
            let mut ranks = 0..;
            set.retain(|_| !(start..=stop).contains(&f64::from(ranks.next().unwrap())));
        };
        match &*name {
            "zremrangebyrank" => remove_ranks(number(&argv[2]), number(&argv[3])),
            "zpopmin" => remove_ranks(0.0, number(&argv[2]) - 1.0),
            "zpopmax" => remove_ranks(-number(&argv[2]), -1.0),
            "zrem" => set.retain(|entry| !argv[2..].contains(&entry.member)),
            "zremrangebyscore" => {
                let [(min, above), (max, below)] = [2, 3].map(|at| {
                    (number(argv[at].strip_prefix(b"(").unwrap_or(&argv[at])), argv[at][0] == b'(')
                });
                set.retain(|&Entry { score, .. }| {
                    score < min || score > max || above && score == min || below && score == max
                });
            }
            "zremrangebylex" => set.retain(|Entry { member, .. }| {
                let is_at = |at: usize| argv[at][0] == b'(' && *member == argv[at][1..];
                member[..] < argv[2][1..] || member[..] > argv[3][1..] || is_at(2) || is_at(3)
            }),
            _ => {
                let flags = Vec::from_iter(
                    argv[2..]
                        .iter()
                        .map(|word| word.to_ascii_uppercase())
                        .take_while(|word| word[0].is_ascii_uppercase() && word != b"INF"),
                );
                let has = |flag: &str| flags.contains(&flag.into());
                event = if name == "zincrby" || has("INCR") { "zincr" } else { "zadd" };
                for pair in argv[2 + flags.len()..].chunks(2) {
                    let old = set.iter().find(|entry| entry.member == pair[1]).map(|entry| entry.score);
                    let new = number(&pair[0]) + old.filter(|_| event == "zincr").unwrap_or(-0.0);
                    let is_refused = |old: f64| {
                        has("NX") || old == new || has("GT") && new < old || has("LT") && new > old
                    };
                    if !old.map_or(has("XX"), is_refused) {
                        set.retain(|entry| entry.member != pair[1]);
                        set.push(Entry::new(new, pair[1].clone()));
                    }
                }
            }
        }
        if set == before {
            return;
        }
        // A pop raises its event after its first entry, and any other command when it is done.
        let is_pop = name.starts_with("zpop");
        if is_pop {
            let rest = if name == "zpopmin" { &before[1..] } else { &before[..before.len() - 1] };
            self.data.put(&**key, Stored::SortedSet(rest.into()));
            self.raise(key, event);
        }
        self.data.put(&**key, Stored::SortedSet(set));
        if self.data.entries(key).is_empty() {
            self.depart(key, &[], Departure::Other);
        }
        if !is_pop {
            self.raise(key, event);
        }
    }

    pub fn remove(&mut self, key: &[u8], departure: Departure) {
        if let Some(Stored::SortedSet(entries)) = self.data.0.remove(key) {
            self.depart(key, &entries, departure);
        }
    }

    fn depart(&self, key: &[u8], entries: &[Entry], departure: Departure) {
        self.history().on_departure(0, key, &mut Set::new(entries, &self.history_work), departure);
    }
}
