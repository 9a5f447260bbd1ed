package duckdb

import (
	"crypto/rand"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// DuckDB keeps no revision of a table. But only one process has the file open at a time, and any that
// writes changes the file or leaves a log. So a note beside it says how dualrun left it, under a name
// that lasts for as long as dualrun finds it so again. A table's revision is that name and its stamp.

func (t *Target) noteName() string { return t.path + ".dualrun" }

// condition tells one state of the file from any other. It must not open the file, since closing it would drop DuckDB's lock.
func (t *Target) condition() string {
	var file unix.Stat_t
	err := unix.Stat(t.path, &file)
	if log, logErr := os.Stat(t.path + ".wal"); err != nil || logErr == nil && log.Size() > 0 {
		return ""
	}
	return fmt.Sprint(file.Ino, file.Size, file.Ctim.Nano()) // no program can set that time back
}

// resume takes up the name in the note, or a new one if someone else has had the file.
func (t *Target) resume() {
	note, _ := os.ReadFile(t.noteName()) // without one, tables are hashed
	name, condition, _ := strings.Cut(string(note), " ")
	if t.tenure = name; condition == "" || condition != t.condition() {
		t.tenure = rand.Text()
	}
}

// leaveNote comes while the file is still ours. A failure only has the next run hash the tables.
func (t *Target) leaveNote() {
	defer t.needWorkers()()
	if _, err := t.db.Exec("CHECKPOINT"); err == nil {
		_ = os.WriteFile(t.noteName(), []byte(t.tenure+" "+t.condition()), 0o600)
	}
}

// revision is empty for a table that we have not written, since only a stamp counts our own writes.
func (t *Target) revision(found object) string {
	stamp := found.note().Stamp
	if stamp.Epoch == 0 {
		return ""
	}
	return fmt.Sprintf("%s-%s-%d", t.tenure, stamp.State, stamp.Epoch)
}
