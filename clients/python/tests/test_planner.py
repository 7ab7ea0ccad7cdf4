"""The planner against a simulated cluster, with no server."""

import random
import unittest

from zpage._options import call_of
from zpage._planner import cursor
from zpage._planner.order import Bound, Range
from zpage._planner.planner import Planner
from zpage._planner.slots import slot_of

KEYS = [b"a", b"b", b"c", b"{a}1", b"{a}2", b"d", b"e"]


class Cluster:
    """A writer and outages strike between any two requests. The writer's members end in a plus."""

    is_cluster = True
    decode = staticmethod(bytes)
    server_error = staticmethod(RuntimeError)

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.stable = sorted(
            {(self.random.randrange(4), b"%d" % n) for n in range(self.random.randrange(16))}
        )
        self.sets = {key: set() for key in KEYS}
        for entry in self.stable:
            for key in self.random.sample(KEYS, self.random.choice([1, 1, 2])):
                self.sets[key].add(entry)
        self.muted = {member for _, member in self.stable if self.random.random() < 0.3}

    def node_of(self, key):
        return str(slot_of(key) % 3)

    def encode(self, value):
        return value if isinstance(value, bytes) else str(value).encode()

    def run(self, plan):
        try:
            requests = next(plan)
            while True:
                requests = plan.send([self.answer(request) for request in requests])
        except StopIteration as end:
            return end.value

    def answer(self, request):
        churn = self.random.randrange(4), b"%d+" % self.random.randrange(4)
        self.sets[self.random.choice(KEYS)] ^= {churn}
        if self.random.random() < 0.002:
            return ConnectionError("down")
        if request.name == "TYPE":
            return b"set"
        if request.name == "SMISMEMBER":
            return [int(member in self.muted) for member in request.args[1:]]
        words = list(request.args)
        keys = [words.pop(0) for _ in range(1 if request.name == "ZPAGE" else int(words.pop(0)))]
        assert {slot_of(key) for key in keys} == {slot_of(request.key)}
        return self.page(keys, words)

    def page(self, keys, words):
        def option(name, otherwise=None):
            return words[words.index(name) + 1] if name in words else otherwise

        scores = Range(Bound.parse("", option(b"MIN", b"-inf")), Bound.parse("", option(b"MAX", b"inf")))
        descending = (b"REV" in words) != (b"BEFORE" in words)
        ahead = sorted(
            {it for key in keys for it in self.sets[key] if scores.holds(it[0])}, reverse=descending
        )
        if (start := option(b"CURSOR") or option(b"BEFORE", b"0")) != b"0":
            at = cursor.decode(start).entry
            ahead = [entry for entry in ahead if (entry < at if descending else entry > at)]
        excluded = words[words.index(b"EXCEPT") + 2 :] if b"EXCEPT" in words else []
        rows, edge = [], b"0"
        for examined, entry in enumerate(ahead, 1):
            rows += [[entry[1], entry[0]]] * (entry[1] not in excluded)
            if len(rows) == int(option(b"COUNT")) or examined == int(option(b"MAXSCAN", 0)):
                if examined < len(ahead):
                    edge = cursor.encode(cursor.Cursor((float(entry[0]), entry[1]), b"REV" in words))
                break
        return [edge, rows[::-1] if b"BEFORE" in words else rows]


class PlannerTest(unittest.TestCase):
    def test_a_walk_across_slots_gives_what_stayed_once_and_in_order(self):
        for seed in range(2000):
            with self.subTest(seed=seed):
                self.check_walk(Cluster(seed))

    def check_walk(self, cluster):
        choice, planner = cluster.random.choice, Planner(cluster, across_slots=True)
        rev, backward, max_scan = choice([False, True]), choice([False, True]), choice([None, None, 1, 2, 5])
        options = {
            "rev": rev,
            "before": "0" if backward else None,
            "count": choice([1, 3, 8]),
            "max_scan": max_scan,
        }
        options |= choice(
            [
                {"not_in": "muted"},
                {"except_": cluster.muted},
                {"keep": lambda item: item.member not in cluster.muted},
            ]
        )
        call, seen = call_of(planner, KEYS, options), []
        while call:
            try:
                page = cluster.run(planner.page(call))
            except ConnectionError:
                continue
            self.assertTrue(page.done or max_scan or len(page.items) == options["count"])
            seen += [item.member for item in page.items[:: -1 if backward else 1]]
            call = call.next(page.cursor)
            self.assertEqual(call is None, page.done)
        expected = [member for _, member in cluster.stable if member not in cluster.muted]
        self.assertEqual(
            [it for it in seen if not it.endswith(b"+")], expected[:: -1 if rev != backward else 1]
        )

    def test_a_host_may_refuse_a_command_in_its_own_words(self):
        for refusal in [
            "unknown command 'ZPAGE', with args beginning with: 'k'",
            "Command is not available: 'ZPAGE'. See the list of commands",
            "unsupported command 'ZPAGE'",
            "User app has no permissions to run the 'zpage' command",
        ]:
            planner, sent = Planner(Cluster(0)), []
            for _ in range(2):
                plan = planner.page(call_of(planner, "k", {"with_ranks": True}))
                with self.assertRaises(StopIteration):
                    (request,) = next(plan)
                    while True:
                        sent.append(request.name)
                        (request,) = plan.send(
                            [[b"0", []] if request.name == "EVALSHA" else RuntimeError(refusal)]
                        )
            self.assertEqual(sent, ["ZPAGE", "EVALSHA_RO", "EVALSHA", "EVALSHA"])
