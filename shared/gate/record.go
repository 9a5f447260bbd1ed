package gate

import (
	"time"

	"github.com/dualrun/dualrun/shared/ledger"
	"github.com/dualrun/dualrun/shared/plan"
	"github.com/dualrun/dualrun/shared/schema"
)

// Record is all that judging needs of a table's ledger. Its size does not grow with the history.
type Record struct {
	Streak Streak
	// Latest is the last comparison, and Status its status by what the plan accepts now.
	Latest *ledger.Entry
	Status string
	// Failing is the number of a comparison that differed, with no clean one since.
	Failing int64

	LastWrite   int64
	Provisional bool
	Quarantined int64
	// Changed is when the target last changed. If only a comparison saw that it had, ChangeSeenBy is its run.
	Changed      time.Time
	ChangeSeenBy string
}

// RecordOf sums a history up.
func RecordOf(table plan.Table, rules plan.Gate, history []ledger.Entry) *Record {
	r := new(Record)
	for i := range history {
		r.Add(table, rules, history[i])
	}
	return r
}

// Add takes in the ledger's next entry.
func (r *Record) Add(table plan.Table, rules plan.Gate, entry ledger.Entry) {
	r.Provisional = entry.LeavesProvisional(r.Provisional)
	switch {
	case entry.Write != nil:
		r.LastWrite, r.Changed, r.ChangeSeenBy = entry.Number, entry.Time, ""
		if entry.Write.Load {
			r.Streak.restart("a reload")
		}
	case entry.Drift != nil:
		r.Streak.restart("a change to the target from outside")
	case entry.Quarantine != nil:
		r.Quarantined = entry.Quarantine.Events
	case entry.Check != nil:
		if entry.Check.Independent && (r.Latest == nil || r.Latest.Check.Target != entry.Check.Target) {
			r.Changed, r.ChangeSeenBy = entry.Time, entry.Run
		}
		r.Latest, r.Status = &entry, StatusOf(entry.Check, table)
		if r.Status == ledger.Different {
			r.Failing = entry.Number
			r.Streak.restart("a difference")
		} else if ledger.Clean(r.Status) {
			if r.Failing = 0; r.Quarantined == 0 && !outdated(&entry, rules) {
				r.Streak.add(&entry, rules)
			}
		}
	}
}

// Streak is the clean cycles that count at some point of a history.
type Streak struct {
	Count int
	// FirstEntry is the number of its first cycle, and Began that cycle's time.
	FirstEntry int64
	Began      time.Time
	// Counted and Boundary are of the last cycle that counted; the rest are of the last clean one.
	Counted, Boundary time.Time
	Clean             time.Time
	Basis, Rules      string
	// Through is the latest state of the source that its cycles have compared.
	Through time.Time
	Hashed  schema.Selection // what its cycles have covered between them
	Broken  string           // why the one before it ended
}

func (s *Streak) restart(reason string) {
	if s.Count > 0 {
		*s = Streak{Broken: reason}
	}
}

func (s *Streak) add(entry *ledger.Entry, rules plan.Gate) {
	check := entry.Check
	if s.Basis != check.Basis {
		s.restart("a change of source, target or value rules")
	}
	s.expire(entry.Time, rules)
	if s.Count == 0 {
		s.FirstEntry, s.Began = entry.Number, entry.Time
	}
	if s.Count == 0 || !s.Hashed.Complete() && s.Hashed.Axis != check.Hashed.Axis { // turns along two axes do not add up
		s.Hashed = check.Hashed
	}
	s.Hashed = s.Hashed.With(check.Hashed)
	// Comparing a live table again with the same merge proves nothing new about its source.
	repeated := check.Live && s.Boundary.Equal(check.Boundary.Time)
	if s.Count == 0 || entry.Time.Sub(s.Counted) >= rules.MinGap && !repeated {
		s.Count, s.Counted, s.Boundary = s.Count+1, entry.Time, check.Boundary.Time
	}
	s.Clean, s.Basis, s.Rules, s.Through = entry.Time, check.Basis, check.Rules, later(s.Through, comparedAt(entry))
}

func (s *Streak) expire(now time.Time, rules plan.Gate) {
	if now.Sub(s.Clean) > rules.MaxGap {
		s.restart("more than " + hours(rules.MaxGap) + " without a clean cycle")
	}
}

// shortOf says how far the streak is from so many cycles, and when it could have them.
func (s *Streak) shortOf(needed int, rules plan.Gate, now time.Time) (text string, earliest time.Time) {
	if rules.MinGap > 0 {
		text = ", at least " + hours(rules.MinGap) + " apart"
	}
	if s.Broken != "" {
		text += ", since " + s.Broken
	}
	return text, later(now, s.Counted.Add(rules.MinGap)).Add(time.Duration(needed-s.Count-1) * rules.MinGap)
}

// comparedAt is when the source was as a comparison saw it: at its cut-off, at the last merge, or then.
func comparedAt(entry *ledger.Entry) time.Time {
	at, check := entry.Time, entry.Check
	if !check.AsOf.IsZero() && check.AsOf.Before(at) {
		at = check.AsOf
	}
	if check.Live && check.Boundary.Time.Before(at) {
		at = check.Boundary.Time
	}
	return at
}

// outdated reports a comparison of the source as it was long before.
func outdated(entry *ledger.Entry, rules plan.Gate) bool {
	return entry.Time.Sub(comparedAt(entry)) > rules.MaxGap
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
