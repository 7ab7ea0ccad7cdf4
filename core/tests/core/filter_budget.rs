//! Calls whose `MAXSCAN` is just enough, or just too small.

use crate::memory::words;
use crate::snapshots::{board, page};

#[test]
fn distinct_charges_an_entry_once_for_each_key_so_the_total_is_nil_until_that_fits() {
    let mut server = board(2, "");
    server.write("ZADD j 5 x 6 y");
    for max_scan in 2..=9 {
        let reply =
            server.call(&words(&format!("ZMPAGE 2 k j DISTINCT WITHINFO COUNT 1 MAXSCAN {max_scan}")));
        let info = format!("{:?}", reply.unwrap().parts()[2]);
        assert_eq!(info.contains("'total', 4"), max_scan >= 8, "{max_scan}: {info}");
    }
}

#[test]
fn around_is_not_charged_for_what_a_batch_reads_beyond_the_page() {
    let mut server = board(400, "");
    let call = "ZPAGE k AROUND p00200 COUNT 81";
    assert_eq!(page(&mut server, &format!("{call} MATCH p* MAXSCAN 85")), page(&mut server, call));
}
