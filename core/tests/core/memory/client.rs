//! A client that takes a reply in pieces.

use model::Reply;
use zpage_core::host;
use zpage_core::order::Score;

use super::set::List;

/// Builds a reply from its pieces.
pub struct Client {
    is_resp3: bool,
    is_old: bool,
    pub relayed: usize,
    /// Each with the number of parts that are to follow, if it has parts.
    pieces: Vec<(Reply, usize)>,
}

impl Client {
    pub fn new(is_resp3: bool, is_old: bool) -> Self {
        Self { is_resp3, is_old, relayed: 0, pieces: Vec::new() }
    }

    pub fn is_started(&self) -> bool {
        !self.pieces.is_empty()
    }

    pub fn finish(self) -> Reply {
        fn build(pieces: &mut impl Iterator<Item = (Reply, usize)>) -> Reply {
            let (mut reply, len) = pieces.next().expect("the reply is whole");
            if let Reply::List(parts) | Reply::Map(parts) = &mut reply {
                parts.extend((0..len).map(|_| build(pieces)));
            }
            reply
        }
        let mut pieces = self.pieces.into_iter();
        let reply = build(&mut pieces);
        assert!(pieces.next().is_none());
        reply
    }
}

impl host::Reply for Client {
    type Listing = List;

    fn is_resp3(&self) -> bool {
        self.is_resp3
    }

    fn can_relay_scores(&self) -> bool {
        !self.is_old
    }

    fn array(&mut self, len: usize) {
        self.pieces.push((Reply::List(Vec::new()), len));
    }

    fn map(&mut self, pairs: usize) {
        self.pieces
            .push((if self.is_resp3 { Reply::Map(Vec::new()) } else { Reply::List(Vec::new()) }, pairs * 2));
    }

    fn bytes(&mut self, bytes: &[u8]) {
        self.pieces.push((Reply::Bytes(bytes.into()), 0));
    }

    fn integer(&mut self, integer: usize) {
        self.pieces.push((Reply::Integer(integer as i64), 0));
    }

    fn nil(&mut self) {
        self.pieces.push((Reply::Nil, 0));
    }

    fn score(&mut self, score: Score) {
        self.pieces.push((Reply::Score(score.get()), 0));
    }

    fn relay(&mut self, listing: &List) {
        self.relayed += 1;
        let items =
            listing.0.iter().flat_map(|(member, score)| match (Reply::Bytes(member.clone()), score) {
                (member, None) => vec![member],
                (_, Some(_)) if self.is_old => panic!("these scores cannot be relayed"),
                (member, Some(score)) => {
                    let pair = vec![member, Reply::Score(score.parse().unwrap())];
                    if self.is_resp3 { vec![Reply::List(pair)] } else { pair }
                }
            });
        self.pieces.push((Reply::List(items.collect()), 0));
    }

    fn error(&mut self, text: &str) {
        panic!("{text}");
    }
}
