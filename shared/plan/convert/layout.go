// Package convert decides how each source column arrives, and applies the plan's value rules.
// A value arrives exactly, is changed by a rule that the plan declares, or stops its table.
package convert

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/dualrun/dualrun/shared/base/fault"
	"github.com/dualrun/dualrun/shared/base/settings"
	"github.com/dualrun/dualrun/shared/plan"
	"github.com/dualrun/dualrun/shared/value/batch"
	"github.com/dualrun/dualrun/shared/value/schema"
)

// Column is one column on its way from the source to the target.
type Column struct {
	Source schema.Column // as the catalog has it
	ReadAs schema.Type
	Target schema.Column
	Rules  plan.Column

	zone *time.Location
}

// Layout is how one source table becomes its target.
type Layout struct {
	Columns  []Column
	Excluded []string // the target's names for what the plan leaves out
	Entry    plan.Table
}

// Resolve lays a source table out by its plan entry. A decimal without declared limits takes the
// type that it has among known, the target's columns so far; failing that, it is left for Profile.
func Resolve(table schema.Table, entry plan.Table, known schema.Columns, maxDigits int) (*Layout, error) {
	if len(table.Columns) == 0 {
		return nil, fault.Refuse("the table has no columns, which no warehouse allows; remove it from the plan")
	}
	for i, column := range table.Columns {
		if table.Columns.Index(column.Name) < i {
			return nil, fault.Refuse("the query has two columns named %q; give each a name of its own", column.Name)
		}
	}
	if err := checkNames(table.Columns, entry); err != nil {
		return nil, err
	}
	names, err := plan.ColumnNames(table.Columns, entry.Columns)
	if err != nil {
		return nil, fault.Refuse("%w in the plan, if case is ignored; rename one", err)
	}
	if entry.CompareOnly() {
		adoptNames(names, table.Columns, entry, known)
	}
	layout := &Layout{Entry: entry}
	for i, source := range table.Columns {
		c := Column{Source: source, Target: schema.Column{Name: names[i], Type: source.Type}, Rules: entry.Columns[source.Name]}
		c.Rules.Personal = entry.IsPersonal(source.Name)
		if c.Rules.Exclude != "" {
			layout.Excluded = append(layout.Excluded, c.Target.Name)
			continue
		}
		if err := cmp.Or(c.chooseType(known, maxDigits, entry), c.checkShape(entry, maxDigits)); err != nil {
			return nil, err
		}
		layout.Columns = append(layout.Columns, c)
	}
	for _, name := range slices.Sorted(maps.Keys(entry.Columns)) {
		if table.Columns.Index(name) < 0 {
			layout.Excluded = append(layout.Excluded, name)
		}
	}
	return layout, layout.checkPlacement()
}

// checkNames refuses a column that the source lacks, unless the plan excludes it: it may be the target's own.
func checkNames(columns schema.Columns, entry plan.Table) error {
	named := slices.Concat(entry.Key, entry.Cluster, entry.GroupBy, []string{entry.Partition, entry.Freshness.Column})
	for _, accept := range entry.Accept {
		named = append(named, accept.Column, accept.Along)
	}
	for _, name := range slices.Sorted(maps.Keys(entry.Columns)) {
		if entry.Columns[name].Exclude == "" || entry.Load != plan.LoadNone {
			named = append(named, name)
		}
	}
	for _, name := range named {
		if name != "" && columns.Index(name) < 0 {
			return fault.Refuse("the plan names the column %q, which the source does not have; did you mean %q?", name, settings.Nearest(name, columns.Names()))
		}
	}
	return nil
}

func (l *Layout) checkPlacement() error {
	if len(l.Columns) == 0 {
		return fault.Refuse("the plan excludes every column; remove the table from the plan instead")
	}
	for _, name := range append(l.Entry.PartitionColumns(), l.Entry.Cluster...) {
		if l.Entry.Columns[name].Exclude != "" {
			return fault.Refuse("the plan partitions or clusters by %q but also excludes it; choose one", name)
		}
	}
	switch partition, ok := l.column(l.Entry.Partition); {
	case !ok, l.Entry.Partition == "":
	case !partition.Target.Type.Kind.CanBeAxis():
		return fault.Refuse("`partition` needs a DATE, DATETIME, TIMESTAMP or INT64, but %q arrives as %s; name another column or none", l.Entry.Partition, partition.Target.Type)
	case partition.Target.Type.Kind == schema.Int64 && l.Entry.PartitionBy != "day": // which is the default
		return fault.Refuse("%q is an integer, whose ranges dualrun fits to the rows; remove `partition_by`", l.Entry.Partition)
	}
	return nil
}

func (c *Column) chooseType(known schema.Columns, maxDigits int, entry plan.Table) error {
	source, wanted := c.Source.Type, c.Rules.Type
	switch existing, exists := known.Find(c.Target.Name); {
	case wanted != schema.Type{}:
	case c.Rules.Zone != "":
		wanted = schema.Of(schema.Timestamp)
	case source.Unconstrained() && exists && canRetype(source, existing.Type):
		wanted = existing.Type
	// Someone else's table is compared by value. A GEOGRAPHY's text is rounded, so that has to be asked for.
	case entry.Load == plan.LoadNone && source.Kind == schema.String && existing.Type.Shape != "" && existing.Type.Shape != schema.Geography:
		wanted = existing.Type
	default:
		wanted = source
	}
	// A decimal too wide to store arrives as text, unless it is only compared with a number.
	if existing, _ := known.Find(c.Target.Name); wanted.Precision > maxDigits && (!entry.CompareOnly() || existing.Type.Kind == schema.String) {
		wanted = schema.Of(schema.String)
	}
	c.setType(wanted)

	kind, name := wanted.Kind, c.Source.Name
	switch rules := c.Rules; {
	case kind == schema.Unsupported:
		return fault.Refuse("column %q is %s, which can arrive only as text; ask for that with %s, or exclude it", name, c.Source.Native, plan.ColumnLine(name, "type: STRING"))
	case rules.Zone != "":
		if source.Kind != schema.DateTime || kind != schema.Timestamp {
			return fault.Refuse("column %q: `zone` turns a timestamp without zone into a TIMESTAMP, but this is %s into %s; remove it", name, c.Source.Native, wanted)
		}
		c.zone, _ = time.LoadLocation(rules.Zone) // the plan has checked it
	case source.Kind == schema.DateTime && kind == schema.Timestamp:
		return fault.Refuse("column %q has no time zone; to make it a TIMESTAMP, name the one it is in: %s", name, plan.ColumnLine(name, "zone: UTC"))
	case !canRetype(source, wanted):
		return fault.Refuse("column %q is %s, which cannot arrive as %s; use STRING or remove its `type`", name, c.Source.Native, wanted)
	}
	return c.checkRules()
}

func (c *Column) checkRules() error {
	kind, rules := c.Target.Type.Kind, c.Rules
	timed, numeric := kind.HasDays() || kind == schema.Time, kind.IsExactNumber()
	text := c.Target.Type == schema.Of(schema.String)
	var rule string
	switch {
	case rules.Round && !numeric:
		rule = "round"
	case rules.CutToMicroseconds && !hasClock(kind):
		rule = "cut_to_microseconds"
	case rules.Trim && !text:
		rule = "trim"
	case rules.EmptyToNull && !text:
		rule = "empty_to_null"
	case rules.OutOfRange == plan.Clamp && !timed, rules.OutOfRange == plan.SetNull && !timed && !numeric && kind != schema.Bool:
		rule = "out_of_range: " + rules.OutOfRange
	default:
		return nil
	}
	return fault.Refuse("column %q arrives as %s, to which `%s` does not apply; remove it", c.Source.Name, c.Target.Type, rule)
}

func canRetype(from, to schema.Type) bool {
	switch to.Kind {
	case from.Kind, schema.String:
		return true
	case schema.Decimal, schema.Int64, schema.Bool:
		return from.Kind.IsExactNumber() || from.Kind == schema.String
	}
	return to.Kind == schema.Bytes && from.Kind == schema.String
}

// setType also settles how to read the column. A number that changes its type is read as the
// engine's exact text, so that one parser serves every engine.
func (c *Column) setType(wanted schema.Type) {
	c.Target.Type, c.ReadAs = wanted, schema.Of(schema.String)
	switch source := c.Source.Type; {
	case wanted.Kind == schema.Bytes:
		c.ReadAs = wanted
	case wanted.Unconstrained(), wanted.Precision > batch.MaxNarrowDigits, c.Cuts():
	case wanted == source, c.Rules.Zone != "":
		c.ReadAs = source
	}
}

func (l *Layout) column(sourceName string) (Column, bool) {
	at := slices.IndexFunc(l.Columns, func(c Column) bool { return c.Source.Name == sourceName })
	if at < 0 {
		return Column{}, false
	}
	return l.Columns[at], true
}

// Shaped gives the first column that arrives as JSON, an array or the like.
func (l *Layout) Shaped() (Column, bool) {
	at := slices.IndexFunc(l.Columns, func(c Column) bool { return c.Target.Type.Shape != "" })
	if at < 0 {
		return Column{}, false
	}
	return l.Columns[at], true
}

// Read gives the columns to ask the source for.
func (l *Layout) Read() schema.Columns {
	columns := make(schema.Columns, len(l.Columns))
	for i, c := range l.Columns {
		columns[i] = schema.Column{Name: c.Source.Name, Type: c.ReadAs}
	}
	return columns
}

// Target gives the columns as they arrive.
func (l *Layout) Target() schema.Columns {
	columns := make(schema.Columns, len(l.Columns))
	for i, c := range l.Columns {
		columns[i] = c.Target
	}
	return columns
}

// TargetNames gives the target's names for source columns, leaving out any that do not arrive.
func (l *Layout) TargetNames(sourceNames ...string) (names []string) {
	for _, name := range sourceNames {
		if c, ok := l.column(name); ok {
			names = append(names, c.Target.Name)
		}
	}
	return names
}

// Digest changes whenever a loaded table would have to be made anew.
func (l *Layout) Digest() string {
	return l.digest(l.Entry.Partition, l.Entry.PartitionBy, strings.Join(l.Entry.Cluster, "\x00"))
}

// ValuesDigest is the Digest without partitioning and clustering, which changes only if the rows would.
func (l *Layout) ValuesDigest() string { return l.digest("", "", "") }

func (l *Layout) digest(parts ...any) string {
	for _, c := range l.Columns {
		rules := c.Rules
		rules.Name, rules.Type = c.Target.Name, c.Target.Type
		parts = append(parts, c.Source.Name, rules)
	}
	return plan.Digest(parts...)
}

// Axis picks the target's column to cut chunks along: the partition, else one of the key, else the
// first that can serve and is not personal. No rule may move its values, or a chunk would be other rows on each side.
func (l *Layout) Axis() schema.Axis {
	var unmoved schema.Columns
	var impersonal []string
	for _, c := range l.Columns {
		if c.Target.Type == c.Source.Type && c.Rules.OutOfRange != plan.SetNull && c.Source.Name != "" { // a selection without a name takes all rows
			unmoved = append(unmoved, c.Target)
		}
		if !c.Rules.Personal {
			impersonal = append(impersonal, c.Target.Name)
		}
	}
	return unmoved.FirstAxis(slices.Concat(l.TargetNames(l.Entry.PartitionColumns()...), l.TargetNames(l.Entry.Key...), impersonal))
}

// Only these are sure to have the same text in a cast as they have when they are read.
var plainText = regexp.MustCompile(`(?i)^(uuid|text|string|varchar|char|character)\b`)

// KeyAxes are the columns of the key that chunks could be cut along, as the target has them.
func (l *Layout) KeyAxes() (axes []schema.Axis) {
	for _, name := range l.Entry.Key {
		c, ok := l.column(name)
		if !ok || name == "" {
			continue
		}
		source, target := c.Source.Type, c.Target.Type
		_, unchanged := l.InSQL(c.Target.Name)
		number := target.Kind.IsExactNumber() && target.Precision <= batch.MaxNarrowDigits && source.Kind.IsExactNumber() && c.Source.Native != "money"
		text := source.Kind == schema.String && target == source && plainText.MatchString(c.Source.Native)
		if unchanged && (number || text || target == source && target.Kind.CanBeAxis()) {
			axes = append(axes, schema.Axis{Column: c.Target.Name, Kind: target.Kind})
		}
	}
	return axes
}

// IsPersonal reports whether a column of the target's is marked personal.
func (l *Layout) IsPersonal(targetName string) bool {
	return slices.ContainsFunc(l.Columns, func(c Column) bool { return c.Target.Name == targetName && c.Rules.Personal })
}

// AtSource renames a selection along Axis for the source.
func (l *Layout) AtSource(selection schema.Selection) schema.Selection {
	if !selection.All() {
		selection.Axis.Column = l.Columns[l.Target().Index(selection.Axis.Column)].Source.Name
	}
	return selection
}

// AxisInSQL is InSQL for a column that only places rows in chunks. Cutting a time moves it to no other day.
func (l *Layout) AxisInSQL(targetName string) (schema.Column, bool) {
	if c := l.Columns[l.Target().Index(targetName)]; c.Cuts() && c.Target.Type == c.Source.Type && c.Rules.OutOfRange == "" {
		return schema.Column{Name: c.Source.Name, Type: c.Source.Type}, true
	}
	return l.InSQL(targetName)
}

// InSQL gives the source's column for a target's, typed so that the source's own SQL gives the values
// as they arrive. There is none where a rule would have to be applied.
func (l *Layout) InSQL(targetName string) (schema.Column, bool) {
	c := l.Columns[l.Target().Index(targetName)]
	column := schema.Column{Name: c.Source.Name, Type: c.ReadAs}
	if c.Source.Type.Kind.IsExactNumber() && c.Target.Type.Kind.IsExactNumber() {
		column.Type = c.Source.Type
	} else if c.ReadAs != c.Target.Type {
		return column, false
	}
	return column, c.Rules.OutOfRange == "" && !c.Rules.Round && !c.Rules.Trim && !c.Rules.EmptyToNull
}
