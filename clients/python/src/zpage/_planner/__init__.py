"""All that a pager decides, with no I/O.

A plan is a generator. It yields a round of requests, is sent their replies, and in the end returns its
result. The sync and the asyncio pager run the same plans.
"""
