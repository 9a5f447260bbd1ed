// Package diagnose says which rows differ, in which column, and why. It writes to neither side.
//
// A few rows come straight from the sketches of the first pass. Otherwise both sides' differing chunks are read
// once more, as canonical text, and paired by key in flat memory.
package diagnose

import (
	"context"
	"crypto/rand"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/dualrun/dualrun/shared/base/meter"
	"github.com/dualrun/dualrun/shared/base/parallel"
	"github.com/dualrun/dualrun/shared/plan/convert"
	"github.com/dualrun/dualrun/shared/proof/ledger"
	"github.com/dualrun/dualrun/shared/sql/sqlgen"
	"github.com/dualrun/dualrun/shared/storage"
	"github.com/dualrun/dualrun/shared/transfer"
	"github.com/dualrun/dualrun/shared/value/fingerprint"
	"github.com/dualrun/dualrun/shared/value/schema"
)

// Request says where to look.
type Request struct {
	Selection schema.Selection
	Narrowing
	// Live is set where the source may have moved on since the fingerprints that the target is held to.
	Live *Live
	// MissingIsLate says that the target is known to hold all that the source had at the last merge.
	MissingIsLate bool
}

// Result is a diagnosis, and the fingerprints of the rows that it looked at.
type Result struct {
	ledger.Diagnosis
	// Target is derived from the rows that differ. If it lies as far from Source as the fingerprints did, none was overlooked.
	Source, Target fingerprint.Sum
	Changes        convert.Changes
	// Moved is set if a live table's source has changed in the selection since its boundary.
	Moved bool
	// HasValues is set if a metric's source has anything but NULLs outside the key.
	HasValues bool
	// Values are a metric's.
	Values *ledger.Values

	amounts amounts
}

// search is one diagnosis under way.
type search struct {
	transfer.Comparer
	Request
	target                     sqlgen.Summary
	sourceKey, targetKey       keying
	pile                       *pile
	sourceAnswer, targetAnswer *answer

	mu     sync.Mutex
	result Result
}

// Run diagnoses a selection, and saves examples in the state.
func Run(ctx context.Context, pair *transfer.Pair, request Request) (Result, error) {
	defer meter.From(ctx).Phase("diagnose")()
	s := &search{Comparer: pair.Comparer(), Request: request}
	s.target = s.TargetSummary(pair.Layout.Target().Names(), request.Selection)
	s.sourceKey = keyingOf(pair.Layout.Target(), pair.KeyPositions(), pair.Entry.IsDerived())
	s.targetKey = keyingOf(s.target.Columns, pair.KeyPositions(), pair.Entry.IsDerived())
	s.sourceAnswer, s.targetAnswer = newAnswer(pair, pair.Layout.Target()), newAnswer(pair, s.target.Columns)
	// The name is this attempt's own: other runs may be diagnosing the table too. None will want its files after a crash.
	folder := transfer.StagingRoot + "/diagnose/" + pair.Entry.Target.Key() + "/" + strings.ToLower(rand.Text())
	s.pile = &pile{state: storage.Unsynced(pair.State), folder: folder, limit: pileBytes}
	defer func() {
		if s.pile.spills > 0 {
			transfer.Tidy(ctx, "remove staged files", func(ctx context.Context) error { return pair.State.Remove(ctx, folder) })
		}
	}()
	if err := s.gather(ctx); err != nil {
		return Result{}, err
	}
	result := s.result
	result.Moved = request.Live != nil && result.Source != request.Live.Source

	t := newTally(pair, s.target.Columns, lateness(ctx, pair, request))
	t.moved = result.Moved
	if err := t.listing(ctx, func() error { return s.tallyAll(ctx, t) }); err != nil {
		return result, err
	}
	result.Target = result.Source.Minus(t.sourceOnly).Plus(t.targetOnly)
	t.Findings = t.findings()
	if result.Moved {
		t.settleLive(request.Live.Source.Minus(result.Target))
	}
	result.Diagnosis, result.amounts = t.masked(), t.allAmounts()
	var err error
	if result.Values, err = saveValues(ctx, s.sourceAnswer, s.targetAnswer); err != nil {
		return result, err
	}
	result.Examples, err = t.saveExamples(ctx)
	return result, err
}

// gather puts the rows that may differ on the pile.
func (s *search) gather(ctx context.Context) error {
	fromTarget := func(hash int64, text []byte) error {
		s.targetAnswer.note(text)
		return s.pile.add(ctx, record{key: s.targetKey.of(hash, text), hash: hash, surplus: -1, text: text})
	}
	if s.Rows == nil {
		group, ctx := parallel.NewGroup(ctx)
		group.Go(func() error { return s.readSource(ctx) })
		group.Go(func() error { return s.TargetTexts(ctx, s.target, s.Buckets, fromTarget) })
		return group.Wait()
	}
	for _, row := range s.Rows {
		add := s.fromSource(ctx, false)
		if row.InTarget {
			add = fromTarget
		}
		if err := add(row.Hash, row.Text); err != nil {
			return err
		}
	}
	return nil
}

func (s *search) readSource(ctx context.Context) (err error) {
	source := s.Snapshot.Can().Trace
	if s.Live == nil || source == nil {
		s.result.Changes, err = s.SourceTexts(ctx, s.Selection, s.Buckets, s.fromSource(ctx, false))
		return err
	}
	changed := source.ChangedSince(s.Live.Boundary)
	for condition, inFlight := range map[string]bool{"NOT (" + changed + ")": false, changed: true} {
		if err := source.Filter(ctx, condition, s.AsOf); err != nil {
			return err
		}
		if _, err := s.SourceTexts(ctx, s.Selection, s.Buckets, s.fromSource(ctx, inFlight)); err != nil {
			return err
		}
	}
	return nil
}

func (s *search) fromSource(ctx context.Context, inFlight bool) transfer.TextFunc {
	isMetric := s.Entry.IsMetric()
	return func(hash int64, text []byte) error {
		s.mu.Lock()
		s.result.Source = s.result.Source.Plus(fingerprint.SumOf(hash))
		s.result.HasValues = s.result.HasValues || isMetric && s.hasValues(text)
		s.mu.Unlock()
		s.sourceAnswer.note(text)
		return s.pile.add(ctx, record{key: s.sourceKey.of(hash, text), hash: hash, surplus: 1, inFlight: inFlight, text: text})
	}
}

// hasValues reports a column outside the key, or any if there is none outside it, that is not NULL.
func (s *search) hasValues(text []byte) bool {
	fields, _ := fingerprint.Fields(nil, asString(text), s.Layout.Target())
	for at, field := range fields {
		if !field.Null && (len(s.sourceKey.at) >= len(fields) || !slices.Contains(s.sourceKey.at, at)) {
			return true
		}
	}
	return false
}

// tallyAll ends the source's snapshot as soon as it can.
func (s *search) tallyAll(ctx context.Context, t *tally) error {
	shareOneKey := len(s.sourceKey.at) == 0 && s.sourceKey.pairAnyway
	// A narrowed pile lacks most of the rows that both sides have, so it cannot tell an extra row from a second copy.
	defersExtra := (s.Rows != nil || s.Buckets != nil) && !shareOneKey
	if !defersExtra {
		s.Close()
	}
	extra := map[uint64][]pairing{}
	into := func(t *tally) func([]record) error {
		return (&pairer{each: func(p pairing) error {
			if !defersExtra || p.keyInSource {
				p.keyInSource = p.keyInSource && !shareOneKey
				return t.add(p)
			}
			s.mu.Lock()
			defer s.mu.Unlock()
			extra[p.target.key] = append(extra[p.target.key], p)
			return nil
		}}).pair
	}
	var err error
	if s.pile.spills == 0 {
		err = s.pile.eachKey(ctx, into(t))
	} else {
		err = parallel.Sharing(ctx, s.Reading, make([]struct{}, len(s.pile.parts)), func(ctx context.Context, part int, _ struct{}) error {
			share := t.newShare()
			defer t.absorb(share)
			return s.pile.eachKeyIn(ctx, part, into(share))
		})
	}
	if err != nil {
		return err
	}
	return s.eachExtra(ctx, extra, t.add)
}

// lateness gives the test of whether a missing row, by its value on the axis, came after all that the target has.
func lateness(ctx context.Context, pair *transfer.Pair, request Request) func(onAxis fingerprint.Field) (bool, error) {
	newest := sync.OnceValues(func() (*int64, error) { return pair.Comparer().NewestInTarget(ctx, pair.Axis().Column) })
	return func(onAxis fingerprint.Field) (bool, error) {
		if request.MissingIsLate || onAxis.Null || pair.Entry.IsDerived() {
			return request.MissingIsLate, nil
		}
		greatest, err := newest()
		value, _ := strconv.ParseInt(onAxis.Text, 10, 64)
		return greatest != nil && value > *greatest, err
	}
}
