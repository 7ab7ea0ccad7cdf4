"""Splits a call into lanes, and gives each all the work that lies in its own slot."""

from typing import NamedTuple

from .._errors import RefusalError
from .call import FLAG, Call, Filter
from .slots import slot_of, slot_of_pattern
from .spec import LIMITS

_SHARED_OPTIONS = ("REV", "WITHRANKS", "MATCH", "PREFIX", "SNAPSHOT", "ASOF")


class Layout(NamedTuple):
    lanes: dict[object, tuple[bytes, ...]]
    """These are the keys of each lane, by its slot."""
    has_slots: bool
    """Without slots there is one lane, which is given everything."""
    is_native: bool
    """Classic reads can neither merge nor filter, so each key is a lane and is given nothing."""

    @classmethod
    def of(cls, call: Call, has_slots: bool, is_native: bool) -> "Layout":
        lanes: dict[object, tuple[bytes, ...]] = {}
        for key in dict.fromkeys(call.keys):
            lane = key if is_native else slot_of(key) if has_slots else None
            lanes[lane] = (*lanes.get(lane, ()), key)
        return cls(lanes, has_slots, is_native)

    def is_served(self, condition: Filter) -> bool:
        """Whether every lane can apply the filter."""
        return all(self._can_apply(slot, condition) for slot in self.lanes)

    def serves_values(self, call: Call) -> bool:
        """With several lanes, values are read after the merge, and only for the rows that it keeps."""
        return len(self.lanes) == 1 and all(self.is_served(Filter(each, "", ())) for each in call.patterns)

    def is_one_command(self, call: Call) -> bool:
        is_served = self.serves_values(call) and all(map(self.is_served, call.filters))
        return is_served and not call.keep and not self.is_native

    def lane_calls(self, call: Call) -> list[Call]:
        options = call.options
        shared = {name: options[name] for name in _SHARED_OPTIONS if name in options} | {"WITHSCORES": FLAG}
        calls = []
        for slot, keys in self.lanes.items():
            filters = tuple(each for each in call.filters if self._can_apply(slot, each))
            lane = Call(keys, shared, filters, call.patterns, on_primary=call.on_primary)
            if len(keys) > 1:
                needs_keys = "WITHKEYS" in options or "WITHINFO" in options
                lane = lane.changed(WITHKEYS=FLAG if needs_keys else None, DISTINCT=options.get("DISTINCT"))
            calls.append(lane.changed(MAXSCAN=options.get("MAXSCAN")) if lane.is_filtered else lane)
        return calls

    def _can_apply(self, slot: object, condition: Filter) -> bool:
        if self.is_native or not self.has_slots:
            return not self.is_native
        return (condition.key is None or slot_of(condition.key) == slot) and (
            condition.pattern is None or slot_of_pattern(condition.pattern) == slot
        )


def check_limits(call: Call) -> None:
    """No lane sees all of a call's filters and patterns, so none can count them."""
    if len(call.filters) + len(call.options.keys() & {"MATCH", "PREFIX", "DISTINCT"}) > LIMITS["maxFilters"]:
        raise RefusalError(f"syntax error, a call can have at most {LIMITS['maxFilters']} filters")
    if len(call.patterns) > LIMITS["maxPatterns"]:
        raise RefusalError(f"syntax error, GET can be given at most {LIMITS['maxPatterns']} times")
    if sum(len(each.operands) for each in call.filters if each.has_list) > LIMITS["maxScan"]:
        raise RefusalError(f"the length of the lists exceeds zpage.max-scan ({LIMITS['maxScan']})")
