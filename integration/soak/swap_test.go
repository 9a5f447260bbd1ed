package soak

import (
	"fmt"
	"strings"

	"github.com/stretchr/testify/require"
)

const (
	swap     = "swap-view --wave 1 --action swap"
	rollback = "swap-view --wave 1 --action rollback"
)

// What the readers of the three names see: one was free, one was a view, and one a table.
var seenAfter = map[string]string{swap: "new new new", rollback: "none old old"}

func (s *site) seenByReaders() string {
	free := "none"
	if stdout, _, exit := s.Start("dualrun", "sql", "SELECT v FROM mart.free").Output(); exit == 0 {
		free = strings.Trim(stdout, "{}\"v:\n")
	}
	return free + " " + strings.Join(s.SQL("SELECT a.v AS of_view, b.v AS of_table FROM mart.viewed AS a, mart.stored AS b")[0], " ")
}

// cutover mistreats swaps and rollbacks, each followed by either of the two.
func cutover(s *site) func() {
	var tables string
	var entries []string
	for _, name := range []string{"free", "viewed", "stored"} {
		tables += fmt.Sprintf("CREATE TABLE %s (id bigint PRIMARY KEY, v text); INSERT INTO %[1]s VALUES (1, 'new');", name)
		entries = append(entries, fmt.Sprintf("source: public.%s, target: raw.%[1]s, view: mart.%[1]s, wave: 1", name))
	}
	s.connect(tables, entries...)
	const oldRow = " AS SELECT CAST(1 AS BIGINT) AS id, 'old' AS v;"
	s.SQL("CREATE SCHEMA mart; CREATE SCHEMA legacy; CREATE TABLE legacy.viewed" + oldRow + "CREATE VIEW mart.viewed AS SELECT id, v FROM legacy.viewed; CREATE TABLE mart.stored" + oldRow)
	for _, command := range []string{load, reconcile, swap, rollback} {
		s.succeeds(command)
	}
	last, other := rollback, map[string]string{swap: rollback, rollback: swap}
	return func() {
		if last == rollback && s.random.IntN(5) == 0 {
			s.mistreatAClosedGate()
			return
		}
		if s.mistreat(other[last]) {
			require.Equal(s, seenAfter[other[last]], s.seenByReaders(), "after a run that claimed success")
		}
		if s.random.IntN(3) > 0 { // else someone has changed their mind
			last = other[last]
		}
		s.succeeds(last)
		require.Equal(s, seenAfter[last], s.seenByReaders(), "after "+last)
	}
}

func (s *site) mistreatAClosedGate() {
	s.db.Exec("UPDATE viewed SET v = 'other'")
	s.undisturbed(reconcile).Expect(3, "different")
	require.False(s, s.mistreat(swap), "a swap through a closed gate")
	require.Equal(s, seenAfter[rollback], s.seenByReaders())
	s.db.Exec("UPDATE viewed SET v = 'new'")
	s.succeeds(reconcile)
}
