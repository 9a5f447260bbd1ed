package soak

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
)

// asEvents has a statement give Debezium's event for each row that it changes.
const asEvents = `%s RETURNING json_build_object('op', '%s', '%s', json_build_object('id', id, 'day', day, 'amount', amount, 'filler', filler, 'changed', changed),
	'source', json_build_object('schema', 'public', 'table', 'keyed', 'txId', txid_current(), 'lsn', pg_current_wal_insert_lsn() - '0/0',
	'ts_ms', (extract(epoch FROM now()) * 1000)::bigint))::text`

func (s *site) eventsOf(statement string) []string {
	op, side := map[byte]string{'I': "c", 'U': "u", 'D': "d"}[statement[0]], "after"
	if op == "d" {
		side = "before"
	}
	rows, _ := s.db.Conn.Query(s.Context(), fmt.Sprintf(asEvents, statement, op, side))
	events, err := pgx.CollectRows(rows, pgx.RowTo[string])
	require.NoError(s, err)
	return events
}

// byChanges mistreats a merge of events, which come shuffled. Each run also gets half the events of the one before
// a second time, and some older ones that only the table's history can tell to be out of date.
func byChanges(s *site) func() {
	s.connect(keyed, keyedEntry+", merge: {by: changes, from: '"+s.files.URI("events")+"'}")
	s.put("events/_SUCCESS", "")
	s.succeeds(load)
	var late []string
	var delivered int
	change := func() {
		statements := s.keyedChanges()
		superseded := slices.Concat(s.eventsOf(statements[0]), s.eventsOf(strings.Replace(statements[1], "DELETE FROM keyed", "UPDATE keyed SET amount = 0", 1)))
		var fresh []string
		for _, statement := range statements {
			fresh = append(fresh, s.eventsOf(statement)...)
		}
		due := slices.Concat(fresh, late)
		s.random.Shuffle(len(due), func(i, j int) { due[i], due[j] = due[j], due[i] })
		for file := range slices.Chunk(due, 1+len(due)/4) {
			delivered++
			s.put(fmt.Sprintf("events/%d.json", delivered), strings.Join(file, "\n"))
		}
		late = slices.Concat(superseded, fresh[:len(fresh)/2])
	}
	change()
	s.succeeds(merge)
	return func() {
		before := s.inSource("keyed")
		change()
		after := s.inSource("keyed")

		claimed := s.mistreat(merge)
		found := s.inTarget("keyed")
		s.requireWhole(before, after, found, claimed)
		s.mend(found, after)
	}
}
