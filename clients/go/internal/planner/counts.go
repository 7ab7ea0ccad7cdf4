package planner

// counts are of the entries of the range that pass, for WITHINFO and AROUND.
type counts struct {
	// areKnown is false where the budget does not cover the range.
	areKnown bool
	// behind counts those that the walk has passed.
	total, behind int
	isAnyBehind   bool
	// centre is the index of the member of AROUND, or -1.
	centre int
}

func (a *assembly) count(w window) (counts, error) {
	infos, err := a.lanes.infos(a.send, w)
	ofLanes := counts{areKnown: true, centre: -1}
	for _, info := range infos {
		ofLanes.isAnyBehind = ofLanes.isAnyBehind || info.HasPrev
		if info.Total == nil || info.Offset == nil {
			ofLanes.areKnown = false
		} else {
			ofLanes.total, ofLanes.behind = ofLanes.total+int(*info.Total), ofLanes.behind+int(*info.Offset)
		}
	}
	if err != nil || !ofLanes.areKnown || len(a.tests) == 0 {
		return ofLanes, err
	}
	unknown := counts{isAnyBehind: ofLanes.isAnyBehind}
	if ofLanes.total > a.query.maxScan {
		return unknown, nil
	}

	tested, s := counts{areKnown: true, centre: -1}, a.scan(w.from(nil).withoutUntil(), 1)
	for s.canGoOn() {
		rows, err := s.step(a.send, a.lanes.mostRows)
		if err != nil {
			return unknown, err
		}
		for _, row := range rows {
			if row.Member == a.call.Options["AROUND"] {
				tested.centre = tested.total
			}
			if tested.total += a.copies(row); w.isBehind(row.Entry) {
				tested.behind, tested.isAnyBehind = tested.total, true
			}
		}
	}
	if !s.hasEnded {
		return unknown, nil
	}
	return tested, nil
}

func (a *assembly) copies(row Row) int {
	if a.call.Has("DISTINCT") {
		return 1
	}
	return len(row.Keys)
}

func (a *assembly) info(counted counts, taken cut) *Info {
	if !counted.areKnown && a.query.isBackward() {
		return &Info{HasPrev: taken.hasMore, HasNext: counted.isAnyBehind}
	} else if !counted.areKnown {
		return &Info{HasPrev: counted.isAnyBehind, HasNext: taken.hasMore}
	}
	var covered int64
	for _, row := range taken.rows {
		covered += int64(a.copies(row))
	}
	// Entries may have come since they were counted.
	offset := int64(counted.behind)
	total := max(int64(counted.total), offset+covered)
	if a.query.isBackward() {
		offset = total - offset - covered
	}
	return &Info{Total: &total, Offset: &offset, HasPrev: offset > 0, HasNext: offset+covered < total}
}
