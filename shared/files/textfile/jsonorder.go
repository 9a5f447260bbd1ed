package textfile

import "github.com/dualrun/dualrun/shared/files/column"

// rowOrder is where the values of the last row went. Most rows have the same names, which then need not be looked at again.
type rowOrder struct {
	known          bool
	filled, absent []*slot
}

// row reads the object that is a whole row.
func (j jsonRows) row(o *objects, root *slot, order *rowOrder) {
	order.known = o.namesAsBefore && (order.known || order.learn(o.tokens, root))
	if !order.known {
		j.object(o, root, 0)
		return
	}
	for i, s := range order.filled {
		t := &o.tokens[i]
		t.usual = j.scalar(o, s, 0, t.value)
	}
	for _, s := range order.absent {
		j.Null(s.Node, 0)
	}
}

// learn takes names that a row has had without fault. It wants scalars only.
func (r *rowOrder) learn(tokens []token, root *slot) bool {
	r.filled, r.absent = r.filled[:0], r.absent[:0]
	for _, t := range tokens {
		target := root.members.known(t.name)
		if target.Form != column.Scalar {
			return false
		}
		r.filled = append(r.filled, target)
	}
	for _, s := range r.filled {
		s.filled = true
	}
	for _, s := range root.slots {
		if !s.filled {
			r.absent = append(r.absent, s)
		}
		s.filled = false
	}
	return true
}
