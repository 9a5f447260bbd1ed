package textfile

import (
	"io"
	"strings"
	"unicode/utf8"
)

// token is a member of a flat row.
type token struct {
	name  *name
	value string
}

// kind is the token's among kindNames, or n for null.
func (t *token) kind() byte {
	switch first := t.value[0]; {
	case first == 'f':
		return 't'
	case first > '9', first == '"':
		return first
	}
	return '0'
}

// eachFlatRow reads the leading lines that each hold one object of scalars, as nearly all exports
// have them, in about half the decoder's time in BenchmarkFlatRows. It gives the text from the first
// other line on, so that only the decoder ever refuses anything.
func (o *objects) eachFlatRow(w window, row func(*objects) error) (rest io.Reader) {
	var err error
	for o.err == nil {
		line, after, ended := strings.Cut(w.data, "\n")
		if !ended && w.from != nil && err == nil && len(w.data) < windowBytes/2 {
			err = w.extend()
			continue
		}
		if !ended && w.from != nil || !o.splitFlat(line) {
			break
		}
		o.taken = 0
		o.fail(row(o))
		w.data = after
		o.line++
	}
	o.tokens, o.namesAsBefore = nil, false
	rest = strings.NewReader(w.data)
	if err != nil {
		return io.MultiReader(rest, failing{err})
	} else if w.from != nil {
		return io.MultiReader(rest, w.from)
	}
	return rest
}

// failing repeats a failure to read, once the text before it has been used.
type failing struct{ err error }

func (f failing) Read([]byte) (int, error) { return 0, f.err }

// splitFlat takes the names and the values of a line for tokens, if it is one valid object of scalars.
func (o *objects) splitFlat(line string) bool {
	line = strings.TrimSuffix(line, "\r")
	last := len(line) - 1
	if last < 1 || line[0] != '{' || line[last] != '}' {
		return false
	}
	tokens, before, asBefore := o.tokens, len(o.tokens), true
	o.scanner.Escaped = false
	for count, at, name := 0, 1, &o.names.start; ; count++ {
		at = skipSpace(line, at)
		if next := name.follower; next != nil && strings.HasPrefix(line[at:], next.written) {
			name = next
		} else if end := o.scanner.EndOfString(line, at); end > 0 {
			name = o.names.after(name, line[at:end])
		} else {
			return false
		}
		at += len(name.written)
		if line[at] != ':' {
			return false
		}
		at = skipSpace(line, at+1)
		end := o.scanner.EndOfScalar(line, at)
		if end == 0 {
			return false
		}
		if count == len(tokens) || tokens[count].name != name {
			tokens, asBefore = append(tokens[:count], token{name: name}), false
		}
		tokens[count].value = line[at:end]
		if line[end] != ',' {
			o.tokens, o.namesAsBefore = tokens[:count+1], asBefore && count+1 == before
			return end == last && utf8.ValidString(line)
		}
		at = end + 1
	}
}

func skipSpace(line string, at int) int {
	if line[at] == ' ' {
		return at + 1
	}
	return at
}
