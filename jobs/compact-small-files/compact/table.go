package compact

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/rs/zerolog"

	"github.com/dualrun/dualrun/shared/base/fault"
	"github.com/dualrun/dualrun/shared/base/parallel"
	"github.com/dualrun/dualrun/shared/base/words"
	"github.com/dualrun/dualrun/shared/files/dataset"
	"github.com/dualrun/dualrun/shared/job"
	"github.com/dualrun/dualrun/shared/plan"
	"github.com/dualrun/dualrun/shared/storage"
)

const (
	// workFolder holds a receipt for each output that no manifest lists yet, and the tasks' marks.
	workFolder = "_compacting"
	// A request costs about as much time as this many bytes do.
	requestBytes = 64 << 10
	// The manifest has all the refusals; a result has only so many.
	listedRefusals = 100

	parallelRequests = 32
)

// tableDetails is what compaction adds to a table's result. Rows, there, is all of the table's.
type tableDetails struct {
	Manifest string            `json:"manifest,omitempty"`
	Inputs   int               `json:"inputs"`
	Outputs  int               `json:"outputs"`
	Added    int               `json:"added"`
	Replaced int               `json:"replaced"`
	Removed  int               `json:"removed"`
	Skipped  int               `json:"skipped"`
	Renamed  map[string]string `json:"renamed,omitempty"`
	Refused  int               `json:"refused"`
	Refusals []dataset.Refusal `json:"refusals,omitempty"`
	// Lines is about the inputs that this task read.
	Lines dataset.Account `json:"lines,omitzero"`
}

// table writes this task's share. The last task to do so sees to whatever is left, and commits.
func (c *compactor) table(ctx context.Context, folder dataset.Folder) (result job.TableResult, err error) {
	options, err := c.optionsOf(ctx, folder.Table)
	if err != nil {
		return result, err
	}
	source, err := dataset.Open(ctx, c.input, folder, options)
	if err != nil {
		return result, err
	}
	for _, file := range source.Files {
		if !utf8.ValidString(file.Name) { // a manifest would list it under another name, and a rerun add its rows again
			return result, fault.Refuse("the name %q is not UTF-8; rename the file", c.input.URI(file.Name))
		}
	}
	if c.Task.Count > 1 {
		w, err := c.begin(ctx, source, folder.FlatPath())
		if err != nil {
			return result, err
		}
		if last, err := w.writeShare(ctx); err != nil || !last {
			result = w.report(ctx, job.Done)
			result.Message = cmp.Or(result.Message, "the last task of this DUALRUN_RUN to finish writes the manifest")
			return result, err
		}
	}
	err = storage.Exclusively(ctx, leasesIn{c.output}, plan.Digest(folder.FlatPath()), func(ctx context.Context) error {
		w, err := c.begin(ctx, source, folder.FlatPath())
		if err == nil {
			result, err = w.finish(ctx)
		}
		return err
	})
	return result, err
}

// leasesIn keeps leases in the output, out of its readers' sight, since runs that share it may not share a state.
type leasesIn struct{ storage.Store }

func (l leasesIn) Lease(ctx context.Context, name string) (context.Context, func(), error) {
	return l.Store.Lease(ctx, "_"+name)
}

// writeShare works from the manifest alone, which is the same whenever a task starts.
func (w *work) writeShare(ctx context.Context) (last bool, err error) {
	_, all := w.divide(w.committed)
	if err := w.sample(ctx, all); err != nil {
		return false, err
	}
	var total, before int64
	for _, item := range all {
		total += item.Size + requestBytes
	}
	// A small table is not worth an output from every task, and tables begin at different tasks.
	tasks, first := min(int64(w.Task.Count), 1+4*total/(w.FileMB<<20)), int64(crc32.ChecksumIEEE([]byte(w.folder)))
	mine := map[string]bool{}
	for _, item := range all {
		mine[item.Name] = (first+before/(total/tasks+1))%int64(w.Task.Count) == int64(w.Task.Index)
		before += item.Size + requestBytes
	}
	if err := w.complete(ctx, func(item item) bool { return mine[item.Name] }); err != nil {
		return false, err
	}
	marks := w.folder + workFolder + "/run-" + plan.Digest(w.Run, w.Task.Count)
	if err := storage.Replace(ctx, w.output, fmt.Sprintf("%s/%d", marks, w.Task.Index), []byte("done\n")); err != nil {
		return false, err
	}
	done, err := storage.Names(ctx, w.output, marks)
	return len(done) == w.Task.Count, err
}

func (w *work) finish(ctx context.Context) (result job.TableResult, err error) {
	_, left := w.divide(w.candidates())
	if err := w.sample(ctx, left); err != nil {
		return result, err
	}
	if err := w.complete(ctx, func(item) bool { return true }); err != nil {
		return result, err
	}
	if err := w.checkNoneLeaves(); err != nil {
		return result, cmp.Or(w.sweep(ctx, w.listed), err)
	}
	manifest := dataset.Manifest{Version: dataset.ManifestVersion, Input: w.input.URI(""), Contents: dataset.Contents{Settings: w.digest, Table: w.columns}, Refused: w.refusals()}
	manifest.Outputs, _ = w.divide(w.candidates())
	slices.SortFunc(manifest.Outputs, func(a, b dataset.Output) int { return cmp.Compare(a.Inputs[0].Name, b.Inputs[0].Name) })
	for _, output := range manifest.Outputs {
		manifest.Rows += output.Rows
	}
	status, name := job.Unchanged, w.folder+dataset.ManifestName
	if !reflect.DeepEqual(&manifest, w.manifest) {
		status = job.Done
	}
	if marked := w.markGone(manifest.Outputs); marked || status == job.Done {
		if err := w.writeManifest(ctx, &manifest); errors.Is(err, storage.ErrConflict) {
			return result, fault.Interrupt("another run wrote %s meanwhile; run again", w.output.URI(name))
		} else if err != nil {
			return result, err
		}
	}
	w.counts.Manifest, w.counts.Outputs = w.output.URI(name), len(manifest.Outputs)
	result = w.report(ctx, status)
	result.Rows = &manifest.Rows
	result.Message = cmp.Or(result.Message, words.Plural(w.counts.Inputs, "file")+" in "+words.Plural(len(manifest.Outputs), "output"))
	if skipped := w.counts.Lines.Message(); skipped != "" {
		result.Message += "; " + skipped
	}
	return result, w.sweep(ctx, manifest.Outputs)
}

// checkNoneLeaves keeps the rows of an input that was compacted, and is refused only now that its output is
// written again. Once compacted, an input may be cleaned up at any time.
func (w *work) checkNoneLeaves() error {
	for _, output := range w.listed {
		for _, input := range output.Inputs {
			if at, present := w.source.Find(input.Name); w.refused[input.Name] != nil && present && w.source.Files[at].Version == input.Version && w.intact(output) {
				return fault.Refuse("%w (it was compacted before, so the table is left as it was)", w.refused[input.Name])
			}
		}
	}
	return nil
}

// sweep deletes our own files that the manifest does not list, so that a wildcard finds each row once.
func (w *work) sweep(ctx context.Context, listed []dataset.Output) error {
	for _, output := range listed {
		delete(w.present, output.Name)
	}
	err := parallel.Each(ctx, parallelRequests, slices.Collect(maps.Keys(w.present)), func(ctx context.Context, _ int, name string) error {
		return w.output.Delete(ctx, w.folder+name)
	})
	if err != nil {
		return err
	}
	return w.output.Remove(ctx, w.folder+workFolder)
}

func (w *work) refusals() (all []dataset.Refusal) {
	for _, name := range slices.Sorted(maps.Keys(w.refused)) {
		all = append(all, dataset.Refusal{Name: name, Message: strings.TrimPrefix(w.refused[name].Error(), w.input.URI(name)+": ")})
	}
	return all
}

func (w *work) report(ctx context.Context, status string) job.TableResult {
	result, counts, refusals := job.TableResult{Outcome: job.Outcome{Status: status}}, w.counts, w.refusals()
	counts.Refused, counts.Refusals = len(refusals), refusals[:min(len(refusals), listedRefusals)]
	for _, refusal := range counts.Refusals {
		zerolog.Ctx(ctx).Warn().Str("file", refusal.Name).Msg(refusal.Message)
	}
	if len(refusals) > 0 {
		result.Outcome = job.Failure(w.refused[refusals[0].Name])
		result.Message += fmt.Sprintf(" (%s of %s left out; the rest is done)", words.Count(int64(len(refusals))), words.Plural(counts.Inputs, "file"))
	}
	if w.columns != nil {
		counts.Renamed = map[string]string{}
		for i, field := range loadable(w.columns).Fields {
			if name := w.columns.Fields[i].Name; name != field.Name {
				counts.Renamed[name] = field.Name
			}
		}
	}
	result.Details = counts
	return result
}
