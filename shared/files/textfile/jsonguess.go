package textfile

import (
	"cmp"
	"strings"

	"github.com/dualrun/dualrun/shared/files/column"
	"github.com/dualrun/dualrun/shared/value/schema"
)

// isTypical wants flat rows, whose tokens can be gone through twice.
func (s *seenObjects) isTypical(int) bool { return !s.decoded }

// expectation is what the start of a file has shown of one member of its rows.
type expectation struct {
	// kind is that of the usual values which need not be seen, or zero.
	kind byte
	seen *seenValue
}

func (s *seenObjects) readOn(r *Reader, w window, _ bool, shape *Shape, builder *column.Builder) (findings, error) {
	rows, later := &alikeRows{jsonRows: jsonRows{r, builder}, root: newSlot(builder.Root, shape)}, newSeenObjects(r)
	var expectations members[expectation]
	expectationOf := func(o *objects, written *name) *expectation {
		if expectations.known(written) == nil {
			name := strings.Clone(o.text(written.written))
			expectations.remember(written, &expectation{s.expectedKind(name, rows.root.members.known(written).Type), later.member(&later.root, name, 0)})
		}
		return expectations.known(written)
	}
	rows.parsed = func(member int, usual bool) {
		o, width := &rows.held, len(rows.filled)
		expected := expectationOf(o, o.tokens[member].name)
		for at := member; at < len(o.tokens); at += width {
			if kind := o.tokens[at].kind(); kind != 'n' && (!usual || kind != expected.kind) {
				o.taken = at
				later.value(o, expected.seen, 1)
			}
		}
	}
	w.beforeMoving = rows.parse
	_, err := r.eachObject(w, 1, &rows.root.members.names, func(o *objects) error {
		if o.tokens == nil {
			return errWrongGuess
		}
		if held, err := rows.add(o); held || err != nil {
			return err
		}
		for at, t := range o.tokens {
			o.taken = at
			later.value(o, expectationOf(o, t.name).seen, 1)
		}
		return nil
	})
	return later, cmp.Or(rows.parse(), err)
}

func (s *seenObjects) expectedKind(name string, t schema.Type) byte {
	switch seen := s.root.byFolded[strings.ToLower(name)]; {
	case seen == nil:
	case seen.kind == 't', seen.kind == '0' && seen.room.Expects(t), seen.kind == '"' && seen.evidence.Expects(t):
		return seen.kind
	}
	return 0
}
