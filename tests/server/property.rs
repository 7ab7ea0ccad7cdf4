//! The module and the script against the brute-force model.

use fastrand::Rng;
use harness::{Client, Cmd, Launch, Protocol, Server, Value, Way, model_reply};
use model::suites::Suite;
use model::{Bytes, Data, Reply, Subject};

use crate::exactness::use_small_encoding;

/// Each world picks a protocol and an encoding.
struct Remote {
    server: Server,
    client: Client,
    protocol: Protocol,
}

impl Subject for Remote {
    fn load(&mut self, data: &Data, random: &mut Rng) {
        self.protocol = match self.server.way() {
            Way::Module => *random.choice(self.server.protocols()).unwrap(),
            Way::Script => random.choice([Protocol::Resp2, Protocol::Resp3]).unwrap(),
        };
        self.client = self.server.client_in(self.protocol);
        self.client.run("FLUSHALL");
        use_small_encoding(&mut self.client, random.bool());
        data.0.iter().for_each(|(key, value)| self.write(&value.command(key)));
    }

    fn write(&mut self, argv: &[Bytes]) {
        self.client.send::<Value>(Cmd::new().arg(argv));
    }

    fn call(&mut self, _: &Data, argv: &[Bytes]) -> Result<Reply, String> {
        self.client.try_send(Cmd::new().arg(argv)).map(model_reply)
    }

    fn is_resp3(&self) -> bool {
        self.protocol == Protocol::Resp3 && self.server.way() == Way::Module
    }

    fn reads_other_keys(&self) -> bool {
        self.server.reads_other_keys()
    }
}

fn run(way: Way, suite: Suite, seeds: u64) {
    let server = Launch::by(way).start();
    suite(&mut Remote { client: server.client(), server, protocol: Protocol::Resp2 }, 0..seeds);
}

mod module {
    model::test_every_suite!(|suite, seeds| super::run(harness::Way::Module, suite, seeds));
}

mod script {
    model::test_every_suite!(|suite, seeds| super::run(harness::Way::Script, suite, seeds));
}
