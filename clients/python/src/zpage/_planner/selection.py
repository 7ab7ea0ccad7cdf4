"""Picks the rows of a page: from a cursor, past an offset, around a member, or for a follower."""

from typing import NamedTuple

from .._errors import RefusalError
from .call import Call
from .gaps import before_tie, furthest
from .order import Entry
from .rounds import Plan
from .rows import Row, entry_of
from .scan import Scan, Source
from .window import Query, Window

# A lane that runs out of budget goes back to the start of a tie, and then moves on by half of its budget.
# After this many times it has come as far as one server would.
_STALLS_OF_A_JUMP = 4


class Selection(NamedTuple):
    rows: list[Row]
    """They are in the order of the walk."""
    resume: Entry | None
    """The page's cursor stands here."""
    end: Entry | None
    """The page ends here, even if it is empty."""
    may_have_behind: bool
    may_have_ahead: bool


class Selector(NamedTuple):
    call: Call
    query: Query
    source: Source

    def select(self, window: Window) -> Plan[Selection]:
        if "AROUND" in self.call.options:
            return self._around(window)
        return (
            self._following(window) if "FOLLOW" in self.call.options else self._ahead(window, self.query.size)
        )

    @property
    def _is_filtered(self) -> bool:
        return self.call.is_filtered or bool(self.source.tests)

    def _ahead(self, window: Window, size: int) -> Plan[Selection]:
        skip, most_skipped = self.query.offset, min(self.query.offset, self.query.max_scan)
        if skip > most_skipped and not self._is_filtered:
            raise self._over_budget("OFFSET")
        scan = Scan(self.source, window, _STALLS_OF_A_JUMP if skip else 1)
        yield from scan.find(most_skipped + size + 1)
        passed, rows = scan.found[: skip + size], scan.found[skip : skip + size]
        if skip and len(rows) < size and not scan.has_ended:
            raise self._over_budget("OFFSET")
        if len(passed) < skip and window.until and "WITHINFO" in self.call.options:
            # The info tells where the offset leads, even if that is past `until`.
            further = Scan(self.source, window._replace(until=None))
            yield from further.find(most_skipped)
            passed = further.found[:skip]
        end = entry_of(passed[-1]) if passed else window.start
        has_more = len(scan.found) > skip + size or not scan.has_ended
        resume = None if not has_more else end if len(rows) == size else (yield from scan.resume())
        return Selection(rows, resume, end, bool(window.start or skip), has_more or bool(window.until))

    def _around(self, window: Window) -> Plan[Selection]:
        """Each side is searched only as far as the page needs."""
        lanes, size = self.source.lanes, self.query.size
        call = window.applied_to(lanes.calls[0], 1).changed(AROUND=self.call.options["AROUND"])
        centre = (yield from lanes.serve(call)).items
        for row in centre:
            row.keys = call.keys
        for test in self.source.tests:
            centre = centre if centre and (yield from test(centre))[0] else []
        if not centre:
            return Selection([], None, None, may_have_behind=False, may_have_ahead=True)

        window = window._replace(start=entry_of(centre[0]))
        back = Scan(self.source, window._replace(descending=not window.descending), _STALLS_OF_A_JUMP)
        forth = Scan(self.source, window, _STALLS_OF_A_JUMP)
        is_known = yield from back.find((size - 1) // 2)
        wanted_after = size - 1 - min(len(back.found), (size - 1) // 2)
        yield from forth.find(wanted_after + 1)
        after = forth.found[:wanted_after]
        is_known = is_known and (len(after) == wanted_after or forth.has_ended)
        if not is_known or not (yield from back.find(size - 1 - len(after))):
            raise self._over_budget("AROUND")
        rows = back.found[: size - 1 - len(after)][::-1] + centre + after
        end, has_more = entry_of(rows[-1]), len(forth.found) > len(after) or not forth.has_ended
        has_behind = len(back.found) > size - 1 - len(after) or not back.has_ended
        return Selection(rows, end if has_more else None, end, has_behind, has_more)

    def _following(self, window: Window) -> Plan[Selection]:
        """A follower's page stops at what was the last entry before any lane was read.

        Otherwise a new entry in a lane that is read late would move the cursor past an earlier one that came
        just after its own lane was read.
        """
        descending = window.descending
        last = yield from self.source.lanes.first(Window(window.range, None, None, not descending))
        if last and self.call.is_from_now:
            window = window._replace(start=(yield from self._after_all_that_pass(window, last)))
        if not last or self.call.is_from_now or window.is_behind(last):
            return Selection([], window.start, window.start, bool(window.start), may_have_ahead=False)
        through_last = window._replace(range=window.range.starting_at(last[0], not descending))
        page = yield from self._ahead(through_last, self.query.size)
        caught_up = before_tie(last[0], descending) if self._is_filtered else last
        return page._replace(resume=page.resume or furthest(descending, page.end, caught_up))

    def _after_all_that_pass(self, window: Window, last: Entry) -> Plan[Entry | None]:
        """What `$` stands for. It lies in the last tie, so that new entries of that tie can come after it."""
        score, descending = last[0], window.descending
        if not self._is_filtered or not last[1]:
            return last
        tie = window.range.starting_at(score, descending)
        page = yield from self._ahead(Window(tie, before_tie(score, not descending), None, not descending), 1)
        inside = page.end if page.rows else page.resume
        return inside if inside and inside[0] == score else before_tie(score, descending)

    def _over_budget(self, option: str) -> RefusalError:
        cause = f"needs more than MAXSCAN ({self.query.max_scan}) allows, raise that or page with a cursor"
        return RefusalError(f"{option} {cause}")
