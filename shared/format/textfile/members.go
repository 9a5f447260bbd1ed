package textfile

import "strings"

// members remembers what stands for each name of the objects at one path. Rows mostly have their
// names in one order, so the name that followed the last one before is tried first.
type members[T any] struct {
	byWritten map[string]*member[T]
	start     member[T]
}

type member[T any] struct {
	written  string // with its quotes
	target   T
	follower *member[T]
}

// after reads the name and the colon that follow a member, or the start. Find gives what stands for a
// new name. After a failure, there is no member.
func (m *members[T]) after(last *member[T], o *objects, find func(name string) T) *member[T] {
	o.peek()
	if next := last.follower; next != nil && strings.HasPrefix(o.data[o.at:], next.written) {
		o.at += len(next.written)
		o.colon()
		return next
	}
	start := o.at
	name := o.text()
	if o.err != nil {
		return nil
	}
	found := m.byWritten[o.data[start:o.at]]
	if found == nil {
		if found = (&member[T]{written: strings.Clone(o.data[start:o.at]), target: find(strings.Clone(name))}); m.byWritten == nil {
			m.byWritten = map[string]*member[T]{}
		}
		m.byWritten[found.written] = found
	}
	if o.colon(); o.err != nil {
		return nil
	}
	last.follower = found
	return found
}
