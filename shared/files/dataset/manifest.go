package dataset

import (
	"encoding/json"
	"path"
	"regexp"

	"github.com/dualrun/dualrun/shared/base/fault"
	"github.com/dualrun/dualrun/shared/files/column"
)

// What compact-small-files writes.
const (
	ManifestName    = "_manifest.json"
	ManifestVersion = 1
	LineageColumn   = "_source_file"
	OutputPrefix    = "compact-"
)

var outputName = regexp.MustCompile(`^` + OutputPrefix + `[a-z2-7]{26}\.parquet$`)

// IsOutput reports a name that only compact-small-files gives.
func IsOutput(name string) bool { return outputName.MatchString(path.Base(name)) }

// Manifest says which files beside it are a compacted table. No other is.
type Manifest struct {
	Version int    `json:"dualrun_manifest"`
	Input   string `json:"input"`
	Rows    int64  `json:"rows"`
	Contents
	// Refused are the inputs whose rows are not in the table.
	Refused []Refusal `json:"refused,omitempty"`
}

// Contents is some outputs, and how they were written.
type Contents struct {
	// Settings is a digest of all that decides how an input is read.
	Settings string        `json:"settings"`
	Table    *column.Field `json:"table"`
	Outputs  []Output      `json:"outputs"`
}

// Output is one compacted file. Its name is relative to the manifest.
type Output struct {
	Name     string  `json:"name"`
	Rows     int64   `json:"rows"`
	Bytes    int64   `json:"bytes"`
	Checksum string  `json:"checksum"`
	Inputs   []Input `json:"inputs"` // in the order of their rows
}

// Input is a file whose rows are all in one output. Its name is relative to the manifest's Input.
type Input struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	Bytes   int64  `json:"bytes"`
	Rows    int64  `json:"rows"`
	// Gone is set once a run has found it gone, and has kept its rows.
	Gone bool `json:"gone,omitempty"`
}

// Refusal is an input that could not be read.
type Refusal struct {
	Name    string `json:"name"`
	Message string `json:"message"`
}

// ParseManifest reads a manifest. The URI only serves in messages.
func ParseManifest(data []byte, uri string) (*Manifest, error) {
	m := new(Manifest)
	err := json.Unmarshal(data, m)
	if m.Version > ManifestVersion {
		return nil, fault.Refuse("%s was written by a newer dualrun; upgrade this one", uri)
	}
	var rows int64
	for _, output := range m.Outputs {
		rows += output.Rows
	}
	if err != nil || m.Version < 1 || rows != m.Rows || m.Table == nil && len(m.Outputs) > 0 {
		return nil, fault.Refuse("%s is damaged; restore it, or compact into a new DUALRUN_OUTPUT", uri)
	}
	return m, nil
}
