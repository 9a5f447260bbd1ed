package soak

import (
	"fmt"
	"strings"

	"github.com/stretchr/testify/require"
)

const keyless = "CREATE TABLE keyless AS SELECT i % 50 AS id, date '2026-01-01' AS day, 1::numeric(12,2) AS amount, 'f' AS filler FROM generate_series(1, 200) i"

// byDiff mistreats the load, the default merge and reconcile.
func byDiff(s *site) func() {
	s.connect(keyed+keyless, keyedEntry, "source: public.keyless, target: raw.keyless")
	commands := []string{load, merge, reconcile}
	for _, command := range commands {
		s.succeeds(command)
	}
	return func() {
		before := map[string][]string{"keyed": s.inSource("keyed"), "keyless": s.inSource("keyless")}
		s.db.Exec(strings.Join(s.keyedChanges(), ";") + fmt.Sprintf(`; DELETE FROM keyless WHERE ctid = (SELECT min(ctid) FROM keyless);
			INSERT INTO keyless SELECT %d, '2026-01-02', 2, 'new' FROM generate_series(1, 2)`, s.random.IntN(100)))

		command := commands[s.random.IntN(len(commands))]
		claimed := s.mistreat(command)
		require.False(s, claimed && command == reconcile, "a false equal")
		for table := range before {
			s.requireWhole(before[table], s.inSource(table), s.inTarget(table), claimed)
		}

		if command == reconcile {
			s.undisturbed(reconcile).Expect(3, "different")
			command = merge
		}
		s.succeeds(command)
		for table := range before {
			s.requireSame(s.inSource(table), s.inTarget(table), "after the rerun")
		}
		s.requireProven()
	}
}
