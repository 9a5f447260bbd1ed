package scan

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// stringStops are the bytes that end a string, or that it cannot hold as they are.
var stringStops = StopAt('"', '\\', ' ')

// JSON finds the ends of scalars in a line that ends with a brace. No scalar but a string can take that in, so every
// step stays within the line. Each end is zero if no valid scalar starts there.
type JSON struct {
	// Escaped is set by a string that has an escape.
	Escaped  bool
	unquoted []byte
}

// EndOfScalar takes a string, a number, true, false or null.
func (j *JSON) EndOfScalar(line string, at int) int {
	switch rest := line[at:]; {
	case rest[0] == '"':
		return j.EndOfString(line, at)
	case rest[0] <= '9':
		return endOfNumber(line, at)
	case strings.HasPrefix(rest, "null"), strings.HasPrefix(rest, "true"):
		return at + len("true")
	case strings.HasPrefix(rest, "false"):
		return at + len("false")
	}
	return 0
}

// EndOfString does not check the UTF-8 of a string without escapes.
func (j *JSON) EndOfString(line string, start int) int {
	if line[start] != '"' {
		return 0
	}
	at, escaped := stringStops.From(line, start+1), false
	for at < len(line) && line[at] == '\\' {
		at, escaped = stringStops.From(line, at+2), true
	}
	if at >= len(line) || line[at] != '"' {
		return 0
	}
	if escaped {
		var err error
		if j.unquoted, err = jsontext.AppendUnquote(j.unquoted[:0], line[start:at+1]); err != nil {
			return 0
		}
		j.Escaped = true
	}
	return at + 1
}

func endOfNumber(line string, at int) int {
	if line[at] == '-' {
		at++
	}
	end := at + 1
	if line[at] != '0' {
		end = endOfDigits(line, at)
	}
	if end > 0 && line[end] == '.' {
		end = endOfDigits(line, end+1)
	}
	if end == 0 || line[end] != 'e' && line[end] != 'E' {
		return end
	}
	if line[end+1] == '+' || line[end+1] == '-' {
		end++
	}
	return endOfDigits(line, end+1)
}

func endOfDigits(line string, start int) int {
	at := start
	for line[at]-'0' <= 9 {
		at++
	}
	if at == start {
		return 0
	}
	return at
}
