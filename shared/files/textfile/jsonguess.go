package textfile

import (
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
	rows, root, later := jsonRows{r, builder}, newSlot(builder.Root, shape), newSeenObjects(r)
	var expectations members[expectation]
	var order rowOrder
	_, err := r.eachObject(w, 1, &root.members.names, func(o *objects) error {
		if o.tokens == nil {
			return errWrongGuess
		}
		if rows.row(o, root, &order); o.err != nil {
			return o.err
		}
		for i := range o.tokens {
			t := &o.tokens[i]
			expected := expectations.known(t.name)
			if expected == nil {
				name := strings.Clone(o.text(t.name.written))
				expected = &expectation{s.expectedKind(name, root.members.known(t.name).Type), later.member(&later.root, name, 0)}
				expectations.remember(t.name, expected)
			}
			if kind := t.kind(); kind != 'n' && (!t.usual || kind != expected.kind) {
				o.taken = i
				later.value(o, expected.seen, 1)
			}
		}
		return builder.EndRow()
	})
	return later, err
}

func (s *seenObjects) expectedKind(name string, t schema.Type) byte {
	switch seen := s.root.byFolded[strings.ToLower(name)]; {
	case seen == nil:
	case seen.kind == 't', seen.kind == '0' && seen.room.Expects(t), seen.kind == '"' && seen.evidence.Expects(t):
		return seen.kind
	}
	return 0
}
