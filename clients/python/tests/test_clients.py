"""What a pager refuses as its client or in a call, before anything is sent."""

import unittest

import redis
import redis.asyncio
import valkey

import zpage
from zpage._driver import Driver
from zpage._options import call_of
from zpage._planner.planner import Planner


class ClientTest(unittest.TestCase):
    def test_a_pipeline_is_refused_and_left_empty(self):
        for kind, client in [(zpage.Pager, redis.Redis()), (zpage.AsyncPager, redis.asyncio.Redis())]:
            pipeline = client.pipeline()
            with self.assertRaisesRegex(TypeError, "batch"):
                kind(pipeline)
            self.assertEqual(len(pipeline), 0)

    def test_the_other_kind_of_client_is_refused(self):
        with self.assertRaisesRegex(TypeError, "AsyncPager"):
            zpage.Pager(redis.asyncio.Redis())
        with self.assertRaisesRegex(TypeError, "zpage.Pager"):
            zpage.AsyncPager(redis.Redis())


class ValueTest(unittest.TestCase):
    def setUp(self):
        self.planner = Planner(Driver(redis.Redis()))

    def test_a_bytearray_is_one_key(self):
        call = call_of(self.planner, bytearray(b"feed"), {"not_in": bytearray(b"seen")})
        self.assertEqual(call.for_module().args, (b"feed", b"NOTIN", b"seen"))

    def test_a_keep_that_does_not_answer_at_once_is_refused(self):
        class Later:
            def __await__(self):
                yield

        call = call_of(self.planner, "feed", {"keep": lambda _: Later()})
        with self.assertRaisesRegex(TypeError, "async"):
            call.keep(zpage.Item(b"a"))

    def test_a_poll_that_would_be_a_busy_loop_is_refused(self):
        for poll in (-1, float("nan")):
            with self.assertRaisesRegex(ValueError, "poll"):
                next(zpage.Pager(redis.Redis()).follow("feed", poll=poll))

    def test_a_mistake_is_caught_by_what_the_driver_raises_too(self):
        for library, client in [(redis, redis.Redis()), (valkey, valkey.Valkey())]:
            for kind in (zpage.InvalidCallError, library.ResponseError, ValueError):
                with self.assertRaises(kind):
                    zpage.Pager(client, way="native").page("feed", count=0)
