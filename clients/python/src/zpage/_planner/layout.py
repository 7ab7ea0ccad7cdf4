"""Splits a call into lanes, and gives each all the work that lies in its own slot."""

from typing import NamedTuple

from .._errors import RefusalError
from .call import FLAG, Call, Filter
from .slots import slot_of, slot_of_pattern

_MAX_FILTERS = 16
_MAX_PATTERNS = 64


class Layout(NamedTuple):
    lanes: dict[object, tuple[bytes, ...]]
    """The keys of each lane, by its slot."""
    has_slots: bool
    """Without slots there is one lane, which is given everything."""

    @classmethod
    def of(cls, call: Call, has_slots: bool, lane_for_each_key: bool) -> "Layout":
        lanes: dict[object, tuple[bytes, ...]] = {}
        for key in dict.fromkeys(call.keys):
            slot = slot_of(key) if has_slots else None
            lane = key if has_slots and lane_for_each_key else slot
            lanes[lane] = (*lanes.get(lane, ()), key)
        return cls(lanes, has_slots)

    def lies_in(self, slot: object, condition: Filter) -> bool:
        return not self.has_slots or (
            (condition.key is None or slot_of(condition.key) == slot)
            and (condition.pattern is None or slot_of_pattern(condition.pattern) == slot)
        )

    def is_served(self, condition: Filter) -> bool:
        """Whether every lane can apply the filter."""
        return all(self.lies_in(slot, condition) for slot in self.lanes)

    def serves_values(self, call: Call) -> bool:
        """With several lanes, values are read after the merge, and only for the rows that it keeps."""
        slot, *others = self.lanes
        return not others and not (
            self.has_slots and any(slot_of_pattern(each) != slot for each in call.patterns)
        )

    def is_one_command(self, call: Call) -> bool:
        return self.serves_values(call) and all(map(self.is_served, call.filters))

    def lane_calls(self, call: Call) -> list[Call]:
        patterns = call.patterns if self.serves_values(call) else ()
        shared = {
            name: call.options[name]
            for name in ("REV", "WITHRANKS", "MATCH", "PREFIX")
            if name in call.options
        }
        counts_keys = bool(call.options.keys() & {"WITHKEYS", "WITHINFO"})
        calls = []
        for slot, keys in self.lanes.items():
            filters = tuple(each for each in call.filters if self.lies_in(slot, each))
            lane = Call(keys, shared, filters, patterns, on_primary=call.on_primary).changed(
                WITHSCORES=FLAG,
                WITHKEYS=FLAG if counts_keys and len(keys) > 1 else None,
                # The lanes' counts are added up, so each lane adds up those of its keys.
                DISJOINT=FLAG if "WITHINFO" in call.options and len(keys) > 1 else None,
                DISTINCT=call.options.get("DISTINCT") if len(keys) > 1 else None,
            )
            calls.append(lane.changed(MAXSCAN=call.options.get("MAXSCAN")) if lane.is_filtered else lane)
        return calls


def check_limits(call: Call) -> None:
    """No lane sees all of a call's filters and patterns, so none can count them."""
    if len(call.filters) + len(call.options.keys() & {"MATCH", "PREFIX", "DISTINCT"}) > _MAX_FILTERS:
        raise RefusalError(f"syntax error, a call can have at most {_MAX_FILTERS} filters")
    if len(call.patterns) > _MAX_PATTERNS:
        raise RefusalError(f"syntax error, GET can be given at most {_MAX_PATTERNS} times")
