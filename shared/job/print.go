package job

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/dustin/go-humanize"
)

// With more tables than this, a terminal shows only those that need attention.
const maxQuietTables = 40

// Count writes a number with thousands separators.
func Count(n int64) string { return humanize.Comma(n) }

// Plural writes "1 table" or "2 tables".
func Plural[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Count(int64(n)) + " " + noun
}

// Printable keeps users' text from steering a terminal.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// Print writes a result for a person.
func Print(w io.Writer, result Result) {
	shown := result.Tables
	if len(shown) > maxQuietTables && !result.ListAll {
		shown = slices.DeleteFunc(slices.Clone(shown), func(t TableResult) bool { return t.Exit == ExitOK })
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	statements, troubled := result.Statements, 0
	for _, t := range shown {
		rows := ""
		if t.Rows != nil {
			rows = Plural(*t.Rows, "row")
		}
		fmt.Fprintf(table, "  %s\t%s\t%s\t%s\n", Printable(t.Table), t.Status, rows, Printable(t.Message))
		if t.Exit != ExitOK {
			troubled++
		}
	}
	_ = table.Flush()
	for _, t := range result.Tables {
		statements = append(statements, t.Statements...)
	}
	for _, statement := range statements {
		for line := range strings.SplitSeq(strings.TrimSuffix(statement, ";")+";", "\n") {
			fmt.Fprintln(w, Printable(line))
		}
	}
	summary := result.Message
	if slices.ContainsFunc(shown, func(t TableResult) bool { return strings.HasPrefix(summary, t.Table+": ") }) {
		summary = fmt.Sprintf("%d of %s; see above", troubled, Plural(len(result.Tables), "table"))
	} else if summary == "" {
		summary = Plural(len(result.Tables), "table")
	}
	if result.DryRun {
		summary += " (a dry run: nothing was changed)"
	}
	fmt.Fprintf(w, "%s %s: %s\n", result.Stage, strings.ReplaceAll(result.Status, "_", " "), Printable(summary))
	if result.Report != "" {
		fmt.Fprintln(w, "Report:", Printable(result.Report))
	}
	if result.Next != "" {
		fmt.Fprintln(w, "Next:", Printable(result.Next))
	}
}
