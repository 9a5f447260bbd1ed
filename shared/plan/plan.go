// Package plan reads, checks and extends the plan: what moves where, and by which rules.
package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"

	"github.com/dualrun/dualrun/shared/value/schema"
)

// Version is the plan format that this program reads and writes.
const Version = 1

// Plan is one source's migration.
type Plan struct {
	Version  int               `yaml:"version"`
	Gate     GateSettings      `yaml:"gate" desc:"The proof that a table needs before its readers switch"`
	Calendar Calendar          `yaml:"calendar" desc:"When accounting periods end, and which days are business days"`
	Waves    map[int]Wave      `yaml:"waves" desc:"Each wave's order and gate, by its number"`
	Defaults Table             `yaml:"defaults" desc:"Keys for every entry that neither has them nor gets them from a rule"`
	Rules    []Rule            `yaml:"rules" desc:"Keys for the entries that a pattern matches; a later rule overrides an earlier one"`
	LeftOut  map[string]string `yaml:"left_out" desc:"Patterns of source tables that need no entry, each with the reason"`
	Tables   []Table           `yaml:"tables" desc:"One entry for each table or view"` // after Parse, the metrics too
	Metrics  []Metric          `yaml:"metrics" desc:"Pairs of queries that must give the same rows"`

	// Retired are the views that Parse has taken out of Tables.
	Retired  []Table `yaml:"-"`
	bySource map[schema.Name][]*Table
	origin   `yaml:"-"`
}

// Table is one entry of the plan. After Parse, it has what it inherits and its defaults; For adds what depends on its columns.
type Table struct {
	Source      schema.Name       `yaml:"source" desc:"The table or view to read, as schema.table"`
	Target      schema.Name       `yaml:"target" desc:"The table to write; in a default or a rule, * stands for the source's schema or table"`
	View        schema.Name       `yaml:"view" desc:"The name that readers query"`
	ViewReason  string            `yaml:"view_reason" desc:"Why a swap may replace a view that filters, masks, joins or computes"`
	Wave        int               `yaml:"wave" desc:"Tables of one wave switch together"`
	SizeMB      int64             `yaml:"size_mb" desc:"Balances the work between tasks"`
	Key         []string          `yaml:"key" desc:"The columns by which differing rows are paired"`
	Partition   string            `yaml:"partition" desc:"A date, timestamp or integer column to partition on"`
	PartitionBy string            `yaml:"partition_by"`
	Cluster     []string          `yaml:"cluster" desc:"Up to four clustering columns"`
	Load        Load              `yaml:"load" desc:"Where the history comes from"`
	Files       Files             `yaml:"files" desc:"How the table's files are read, and their control totals"`
	Merge       Merge             `yaml:"merge" desc:"How the table is kept up to date"`
	Live        bool              `yaml:"live" desc:"Compare at the boundary of the last merge"`
	MayBeEmpty  bool              `yaml:"may_be_empty" desc:"Lets a load or a merge remove all or most of the rows"`
	Columns     map[string]Column `yaml:"columns" desc:"Rules for columns, by their names in the source"`
	Types       map[string]Column `yaml:"types" desc:"Rules for columns, by their types in the source"`
	Comparison  `yaml:",inline"`
	Derivation  `yaml:",inline"`

	// Query is set on a metric.
	Query Sided `yaml:"-"`
	// Split is set by Share on a table that all tasks work on together.
	Split bool `yaml:"-"`

	// columnRules are kept if what they come to depends on the source's columns, and knowsTypes is set once For has had those.
	columnRules columnRules
	knowsTypes  bool
}

// What to do with a value that its column's type cannot hold. By default the table stops.
const (
	Clamp   = "clamp"
	SetNull = "set_null"
)

// Column overrides how one source column arrives. Fields that are not set stay out of the JSON, so
// that adding one here does not change the digest of any existing plan.
type Column struct {
	Type        schema.Type `yaml:"type" json:"type,omitzero" desc:"The type in the target, such as STRING or NUMERIC(p,s)"`
	Name        string      `yaml:"name" json:"name,omitempty" desc:"The name in the target"`
	Zone        string      `yaml:"zone" json:"zone,omitempty" desc:"The time zone of a timestamp that has none"`
	OutOfRange  string      `yaml:"out_of_range" json:"out_of_range,omitempty" desc:"What becomes of a value that the type cannot hold"`
	Round       bool        `yaml:"round" json:"round,omitempty" desc:"Rounds digits beyond the type's scale"`
	Trim        bool        `yaml:"trim" json:"trim,omitempty" desc:"Removes trailing spaces"`
	EmptyToNull bool        `yaml:"empty_to_null" json:"empty_to_null,omitempty" desc:"Turns '' into NULL"`
	NullToEmpty bool        `yaml:"null_to_empty" json:"null_to_empty,omitempty" desc:"Turns a NULL array into an empty one"`
	Exclude     string      `yaml:"exclude" json:"exclude,omitempty" desc:"The reason for leaving the column out"`
	Personal    bool        `yaml:"personal" json:"-" desc:"Masks the values wherever differences are shown"`

	CutToMicroseconds bool `yaml:"cut_to_microseconds" json:"cut_to_microseconds,omitempty" desc:"Drops a time's digits beyond the sixth"`
}

// Targets gives those of the tables.
func (p *Plan) Targets() (targets []schema.Name) {
	for _, table := range p.Tables {
		if !table.IsMetric() {
			targets = append(targets, table.Target)
		}
	}
	return targets
}

// CompareOnly reports a table that another pipeline builds, and that we never write to.
func (t Table) CompareOnly() bool { return t.Load == LoadNone && t.Merge.By == MergeByNone }

// RulesDigest changes when the entry changes what is compared with what.
func (t Table) RulesDigest() string {
	rules := map[string]any{}
	for name, column := range t.Columns {
		if column.changesValues() {
			rules["column "+name] = column
		}
	}
	for i, rule := range t.typeRules() { // no evidence has such a digest, since it is taken with the columns at hand
		if rule.values.changesValues() {
			rules[fmt.Sprint("type ", i, " ", rule.subject)] = rule.values
		}
	}
	for name, sql := range map[string]Sided{"where": t.Where, "query": t.Query} {
		if !sql.IsZero() {
			rules[name] = sql
		}
	}
	return Digest(t.Source, t.Target, rules)
}

// Digest is a short hash of values, which must be encodable as JSON. Digests are stored in the
// state, so what goes into one has to stay the same from version to version.
func Digest(values ...any) string {
	encoded, err := json.Marshal(values)
	if err != nil {
		panic(err)
	}
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:16])
}

// PartitionColumns has the partition column, if there is one. An empty name means none, though a JSON key can be empty.
func (t Table) PartitionColumns() []string {
	if t.Partition == "" {
		return nil
	}
	return []string{t.Partition}
}
