package plan

import (
	"bytes"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"github.com/dualrun/dualrun/shared/base/charset"
	"github.com/dualrun/dualrun/shared/base/fault"
	"github.com/dualrun/dualrun/shared/sql/sqlgen"
	"github.com/dualrun/dualrun/shared/value/schema"
)

// Blank is a plan with no tables yet.
const Blank = `# Edit this plan and keep it in git. inventory-dump only ever adds tables and views that are new in the source.
version: 1
gate: {clean_cycles: 5, min_gap: 20h, max_gap: 96h}
tables:
`

// Addition is a new entry, with a comment to stand above it.
type Addition struct {
	Table   Table
	Comment string
	// Overrides are whole lines, such as `key: []`, that cancel what it would inherit.
	Overrides []string
}

var (
	plainScalar = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_.]*$`)
	emptyList   = regexp.MustCompile(`:\s*\[\s*\]`)
)

func scalar(text string) string {
	if plainScalar.MatchString(text) && !token.IsNeedQuoted(text) {
		return text
	}
	return strconv.Quote(text)
}

func (a Addition) lines() []string {
	t := a.Table
	var lines []string
	if a.Comment != "" {
		lines = append(lines, "# "+strings.Join(strings.Fields(a.Comment), " "))
	}
	lines = append(lines, "- source: "+scalar(t.Source.String()))
	add := func(wanted bool, key, value string) {
		if wanted {
			lines = append(lines, strings.TrimRight("  "+key+": "+value, " "))
		}
	}
	add(!t.Target.IsZero(), "target", scalar(t.Target.String()))
	add(!t.View.IsZero(), "view", scalar(t.View.String()))
	add(t.IsView(), "kind", t.Kind)
	reads := make([]string, len(t.Reads))
	for i, name := range t.Reads {
		reads[i] = scalar(name.String())
	}
	add(len(reads) > 0, "reads", "["+strings.Join(reads, ", ")+"]")
	add(t.Wave > 0, "wave", strconv.Itoa(t.Wave))
	add(t.SizeMB > 0, "size_mb", strconv.FormatInt(t.SizeMB, 10))
	key := make([]string, len(t.Key))
	for i, column := range t.Key {
		key[i] = scalar(column)
	}
	add(len(key) > 0, "key", "["+strings.Join(key, ", ")+"]")
	add(t.Partition != "", "partition", scalar(t.Partition))
	add(t.PartitionBy != "", "partition_by", t.PartitionBy)
	add(len(t.Cluster) > 0, "cluster", "["+sqlgen.List(t.Cluster, scalar)+"]")
	add(t.CompareOnly(), "load", "none")
	add(t.CompareOnly(), "merge", "{by: none}")
	for _, line := range a.Overrides {
		lines = append(lines, "  "+line)
	}
	add(len(t.Columns) > 0, "columns", "")
	for _, name := range slices.Sorted(maps.Keys(t.Columns)) {
		var rules []string
		if renamed := t.Columns[name].Name; renamed != "" {
			rules = append(rules, "name: "+scalar(renamed))
		}
		if t.Columns[name].CutToMicroseconds {
			rules = append(rules, "cut_to_microseconds: true")
		}
		if t.Columns[name].Personal {
			rules = append(rules, "personal: true")
		}
		add(true, "  "+scalar(name), "{"+strings.Join(rules, ", ")+"}")
	}
	return lines
}

// Extend adds entries at the end of a plan's tables. It inserts lines and rewrites none, so people's
// edits, comments and layout stay as they are.
func (d *Document) Extend(additions []Addition) (*Document, error) {
	lines, newline := splitLines(d.Text)
	lines, at, indent := findEnd(lines)
	var added []string
	for _, addition := range additions {
		for _, line := range addition.lines() {
			added = append(added, strings.Repeat(" ", indent)+line)
		}
	}
	extended := []byte(strings.Join(slices.Insert(lines, at, added...), newline) + newline)

	after, err := Open(extended, d.Location)
	if err == nil && len(after.entries) == len(d.entries)+len(additions) {
		return after, nil
	}
	if _, _, malformed := readFragment(strings.Split(string(extended), newline)); err != nil && malformed == nil {
		return nil, fault.Refuse("no table is added, since the result would be refused: %w", err)
	}
	return nil, fault.Refuse("cannot add %d new tables to the plan %s without rewriting it; write `tables` as a list with each `- source:` on a line of its own", len(additions), d.Location)
}

func splitLines(data []byte) (lines []string, newline string) {
	text, _ := charset.Decode(data)
	newline = "\n"
	if bytes.Contains(text, []byte("\r\n")) {
		newline = "\r\n"
	}
	uniform := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))
	return strings.Split(strings.TrimSuffix(uniform, "\n"), "\n"), newline
}

var sourceLine = regexp.MustCompile(`^( *(?:- +)?)source: +(.+)$`)

// AddWaves gives a plan that has no waves a `wave` for each of these tables, and the waves' order. Like
// Extend, it only inserts lines.
func (d *Document) AddWaves(waveOf map[schema.Name]int, after map[int][]int) (*Document, error) {
	lines, newline := splitLines(d.Text)
	var result []string
	for _, line := range lines {
		var source schema.Name
		result = append(result, line)
		if match := sourceLine.FindStringSubmatch(line); match != nil && yaml.Unmarshal([]byte(match[2]), &source) == nil && waveOf[source] > 0 {
			result = append(result, strings.Repeat(" ", len(match[1]))+"wave: "+strconv.Itoa(waveOf[source]))
		}
	}
	if len(after) > 0 {
		result = append(result, "waves:")
	}
	for _, wave := range slices.Sorted(maps.Keys(after)) {
		result = append(result, fmt.Sprintf("  %d: {after: %s}", wave, strings.ReplaceAll(fmt.Sprint(after[wave]), " ", ", ")))
	}
	extended := []byte(strings.Join(result, newline) + newline)
	p, err := Open(extended, d.Location)
	if err != nil || slices.ContainsFunc(p.Tables, func(t Table) bool { return !t.IsDerived() && t.Wave != waveOf[t.Source] }) {
		return nil, fault.Refuse("cannot add waves to the plan %s without rewriting it; give each entry's `source:` a line of its own, and remove any empty `waves`", d.Location)
	}
	return p, nil
}

// findEnd gives the line before which new entries go, and their indentation. It opens an empty list.
func findEnd(lines []string) (opened []string, at, indent int) {
	file, err := parser.ParseBytes([]byte(strings.Join(lines, "\n")), 0)
	if err != nil {
		return lines, len(lines), 2
	}
	var keys []*ast.MappingValueNode
	for _, document := range file.Docs {
		if top, ok := document.Body.(*ast.MappingNode); ok {
			keys = top.Values
		}
	}
	i := slices.IndexFunc(keys, func(pair *ast.MappingValueNode) bool { return pair.Key.GetToken().Value == "tables" })
	if i < 0 {
		return append(lines, "tables:"), len(lines) + 1, 2
	}
	keyLine := keys[i].Key.GetToken().Position.Line - 1
	lines[keyLine] = emptyList.ReplaceAllString(lines[keyLine], ":")
	at, indent = len(lines), 2
	if list, ok := keys[i].Value.(*ast.SequenceNode); ok && !list.IsFlowStyle {
		indent = list.Start.Position.Column - 1
	}
	if i+1 < len(keys) { // the comments directly above the next key are that key's
		at = keys[i+1].Key.GetToken().Position.Line - 1
		for strings.HasPrefix(lines[at-1], "#") || strings.TrimSpace(lines[at-1]) == "" {
			at--
		}
	}
	return lines, at, indent
}
