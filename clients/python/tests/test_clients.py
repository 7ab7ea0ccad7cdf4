"""What a pager refuses as its client, before anything is sent."""

import unittest

import redis
import redis.asyncio

import zpage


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
