package compact

import (
	"context"
	"encoding/json"
	"errors"
	"path"
	"reflect"
	"slices"
	"strings"
	"sync"
	"unique"

	"github.com/dualrun/dualrun/shared/base/fault"
	"github.com/dualrun/dualrun/shared/base/parallel"
	"github.com/dualrun/dualrun/shared/files/column"
	"github.com/dualrun/dualrun/shared/files/dataset"
	"github.com/dualrun/dualrun/shared/storage"
)

// work is one table: the inputs that it is to hold, and the outputs that exist.
type work struct {
	*compactor
	source *dataset.Table
	folder string
	digest string
	counts tableDetails

	manifest        *dataset.Manifest
	manifestVersion storage.Version
	// committed has the manifest's contents, if there is one, and listed its outputs.
	committed []dataset.Contents
	listed    []dataset.Output
	// gone gives the version of each input that only an output still has, and that is to be kept.
	gone map[string]string
	// columns hold every input that was looked at. They only ever widen.
	columns *column.Field
	// large has the shapes of the inputs that are not fetched whole.
	large map[string]dataset.Shape

	mu       sync.Mutex // for what follows, during a pass
	receipts []dataset.Contents
	present  map[string]storage.Object // our files in the output, by the name that a manifest gives them
	// accounted has the inputs whose lines are counted, since one may be read again.
	accounted map[string]bool
	refused   map[string]error
	// refusedShare keeps the first of an input's faults as its refusal, whichever reader is quicker.
	refusedShare map[string]int
}

// item is something to read: an input, or an output from which to take the rows of gone inputs.
// There is one for every input, so it is small.
type item struct {
	*dataset.File
	partition string
	carried   *carried
}

// carried is all of an output's inputs, and which of them to take.
type carried struct {
	inputs  []dataset.Input
	lacking map[string]bool
}

func (c *compactor) begin(ctx context.Context, source *dataset.Table, folder string) (*work, error) {
	w := &work{
		compactor: c, source: source, folder: folder, digest: digestOf(source.Options),
		counts:    tableDetails{Inputs: len(source.Files), Added: len(source.Files), Skipped: source.Skipped, Lines: dataset.Account{ChangeFiles: source.ChangeFiles}},
		accounted: map[string]bool{},
		gone:      map[string]string{}, large: map[string]dataset.Shape{},
		present: map[string]storage.Object{}, refused: map[string]error{},
	}
	if err := w.readManifest(ctx); err != nil {
		return nil, err
	}
	if err := w.readLeftovers(ctx); err != nil {
		return nil, err
	}
	return w, w.inheritColumns()
}

func (w *work) readManifest(ctx context.Context) (err error) {
	name := w.folder + dataset.ManifestName
	var data []byte
	if data, w.manifestVersion, err = w.output.Get(ctx, name); errors.Is(err, storage.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	manifest, err := dataset.ParseManifest(data, w.output.URI(name))
	if err != nil {
		return err
	} else if manifest.Input != w.input.URI("") && w.Removed == "" && len(manifest.Outputs) > 0 {
		return fault.Refuse("%s was compacted from %s; name another DUALRUN_OUTPUT or, if those files have moved here, set DUALRUN_REMOVED=drop", w.output.URI(w.folder), manifest.Input)
	}
	if w.noteGone(manifest) {
		if err := w.writeManifest(ctx, manifest); err != nil && !errors.Is(err, storage.ErrConflict) {
			return err
		}
		return w.readManifest(ctx) // for its new version, or what another run has written
	}
	w.manifest, w.committed, w.listed = manifest, []dataset.Contents{manifest.Contents}, manifest.Outputs
	return w.compareInputs()
}

func (w *work) writeManifest(ctx context.Context, manifest *dataset.Manifest) error {
	data, err := json.Marshal(manifest)
	if err != nil {
		return err
	}
	return w.output.Put(ctx, w.folder+dataset.ManifestName, data, w.manifestVersion)
}

// readLeftovers finds our files in the output, and the receipts of other tasks and of killed runs.
func (w *work) readLeftovers(ctx context.Context) error {
	listed, err := storage.List(ctx, w.output, w.folder)
	if err != nil {
		return err
	}
	var receipts []string
	for _, object := range listed {
		partial := strings.HasPrefix(path.Base(object.Name), storage.PartialPrefix)
		if strings.HasPrefix(object.Name, w.folder+workFolder+"/receipts/") && !partial {
			receipts = append(receipts, object.Name)
		}
		unfinished := partial && !strings.Contains(object.Name, workFolder)
		if dataset.FolderOf(object.Name) == w.folder && (dataset.IsOutput(object.Name) || unfinished) {
			w.present[strings.TrimPrefix(object.Name, w.folder)] = object
		}
	}
	return parallel.Each(ctx, parallelRequests, receipts, func(ctx context.Context, _ int, name string) error {
		receipt, err := storage.GetRecord[dataset.Contents](ctx, w.output, name)
		if errors.Is(err, storage.ErrNotFound) || fault.IsRefusal(err) || err == nil && receipt.Table == nil { // its work is just done again
			return nil
		} else if err != nil {
			return err
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		w.receipts = append(w.receipts, receipt)
		return nil
	})
}

func (w *work) candidates() []dataset.Contents { return slices.Concat(w.committed, w.receipts) }

// inheritColumns starts from the columns of the outputs that stay, or that have to give up rows.
func (w *work) inheritColumns() (err error) {
	for i, contents := range w.candidates() {
		carries := i < len(w.committed) && len(w.gone) > 0
		if carries || contents.Settings == w.digest && slices.ContainsFunc(contents.Outputs, func(o dataset.Output) bool { return w.holdsWanted(o, nil) }) {
			// A receipt that conflicts is of no use, and its inputs will meet the conflict themselves.
			if widened, err := column.Unify(w.columns, column.Declare(contents.Table, w.source.Options.Declared), ""); err == nil {
				w.columns = widened
			}
		}
	}
	for _, output := range w.listed {
		if !w.intact(output) && slices.ContainsFunc(output.Inputs, func(input dataset.Input) bool { return w.isGone(input.Name) }) {
			return fault.Refuse("%s is missing or altered, and so are some of its inputs; restore either, or set DUALRUN_REMOVED=drop to give their rows up", w.output.URI(w.folder+output.Name))
		}
	}
	return nil
}

func (w *work) intact(output dataset.Output) bool {
	object, ok := w.present[output.Name]
	return ok && object.Size == output.Bytes && (object.Checksum == "" || object.Checksum == output.Checksum)
}

func (w *work) holdsWanted(output dataset.Output, taken map[string]bool) bool {
	return w.intact(output) && !slices.ContainsFunc(output.Inputs, func(input dataset.Input) bool {
		if at, present := w.source.Find(input.Name); present {
			return w.source.Files[at].Version != input.Version || taken[input.Name]
		}
		return w.gone[input.Name] != input.Version || taken[input.Name]
	})
}

// divide picks outputs that hold each wanted input at most once, as it is now and in today's
// columns, and gives what has to be read for the rest, by partition.
func (w *work) divide(candidates []dataset.Contents) (kept []dataset.Output, left []item) {
	taken := map[string]bool{}
	for _, contents := range candidates {
		if w.columns == nil || contents.Settings != w.digest || !reflect.DeepEqual(contents.Table.Settled(), w.columns.Settled()) {
			continue
		}
		for _, output := range contents.Outputs {
			if w.holdsWanted(output, taken) {
				kept = append(kept, output)
				for _, input := range output.Inputs {
					taken[input.Name] = true
				}
			}
		}
	}
	for _, output := range w.listed {
		lacking := map[string]bool{}
		for _, input := range output.Inputs {
			if w.isGone(input.Name) && !taken[input.Name] {
				lacking[input.Name] = true
			}
		}
		if len(lacking) > 0 {
			left = append(left, item{&dataset.File{Object: w.present[output.Name], Rows: output.Rows}, dataset.PartitionOf(output.Name), &carried{output.Inputs, lacking}})
		}
	}
	left = slices.Grow(left, max(len(w.source.Files)-len(taken), 0))
	for i, file := range w.source.Files {
		if !taken[file.Name] && w.refused[file.Name] == nil {
			left = append(left, item{File: &w.source.Files[i], partition: unique.Make(dataset.PartitionOf(file.Name)).Value()})
		}
	}
	slices.SortStableFunc(left, func(a, b item) int { return strings.Compare(a.partition, b.partition) })
	return kept, left
}
