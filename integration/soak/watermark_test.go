package soak

import (
	"maps"
	"slices"
	"strings"
)

// byWatermark mistreats a merge that takes two steps: the recent rows, and then the deletes.
func byWatermark(s *site) func() {
	s.connect(keyed, keyedEntry+", merge: {by: watermark, column: changed, overlap: 1s}")
	s.db.Exec("UPDATE keyed SET changed = now() WHERE id = 5")
	s.succeeds(load)
	s.succeeds(merge)
	return func() {
		before := s.inSource("keyed")
		s.db.Exec(strings.Join(s.keyedChanges(), ";"))
		after := s.inSource("keyed")

		claimed := s.mistreat(merge)
		found := s.inTarget("keyed")
		if claimed || !slices.Equal(found, withoutDeletes(before, after)) {
			s.requireWhole(before, after, found, claimed)
		}
		s.mend(found, after)
	}
}

// withoutDeletes is the table between the two steps.
func withoutDeletes(before, after []string) []string {
	byID := map[string][]string{}
	for _, row := range slices.Concat(before, after) {
		id, _, _ := strings.Cut(row, " ")
		byID[id] = []string{row}
	}
	return lines(slices.Collect(maps.Values(byID)))
}
