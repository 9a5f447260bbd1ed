package textfile

import (
	"bytes"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/dualrun/dualrun/shared/base/charset"
	"github.com/dualrun/dualrun/shared/value/spelling"
)

// Whole decodes a file that is in memory. If some of it is not in the encoding, the text comes with an error.
// It alone is safe for concurrent use.
func (r *Reader) Whole(data []byte) (string, error) {
	file := charset.NewReader(bytes.NewReader(data), r.encoding)
	decoded, err := io.ReadAll(file)
	text := string(decoded)
	if err != nil || utf8.ValidString(text) && !file.Damaged(text) && !strings.Contains(text, "\x00") {
		return text, err
	}
	at := strings.IndexFunc(text, func(c rune) bool { return c == utf8.RuneError || c == 0 })
	return text, r.encodingError(file, strings.Count(text[:at], "\n")+1)
}

// Row is one line under a header. It is valid during the call that it is given to.
type Row struct {
	Line    int
	style   *spelling.Style // the file's, as far as it is settled
	columns map[string]int
	cells   []cell
}

// Has reports whether the header has any of these names, which are in lower case and without punctuation.
func (r Row) Has(names ...string) bool {
	for _, name := range names {
		if _, ok := r.columns[name]; ok {
			return true
		}
	}
	return false
}

// Raw gives the first of the named cells that is not empty.
func (r Row) Raw(names ...string) string {
	for _, name := range names {
		if at, ok := r.columns[name]; ok && r.cells[at].text != "" {
			return strings.Clone(r.cells[at].text)
		}
	}
	return ""
}

// Get is Raw without the space around it.
func (r Row) Get(names ...string) string { return strings.TrimSpace(r.Raw(names...)) }

// EachRow reads a CSV or TSV file once, as text, for a caller that knows its columns by name.
func (r *Reader) EachRow(file io.Reader, visit func(Row) error) error {
	begun, err := r.begin(r.Text(file))
	if err != nil {
		return err
	}
	c, err := r.choose(begun)
	if err != nil {
		return err
	}
	l, err := r.findLayout(c, begun)
	if err != nil || len(l.names) == 0 {
		return err
	}
	l.titled = true // so that blank rows are skipped
	columns := map[string]int{}
	for i, name := range l.names {
		columns[strings.Map(func(c rune) rune {
			if unicode.IsLetter(c) || unicode.IsDigit(c) {
				return unicode.ToLower(c)
			}
			return -1
		}, name)] = i
	}
	style := r.style
	return r.eachRow(newRecords(l.dialect, begun), l, new(Account), func(row *record) error { return visit(Row{row.line, &style, columns, row.cells}) })
}
