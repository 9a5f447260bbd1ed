package dataset

import (
	"cmp"
	"context"
	"io"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/dualrun/dualrun/shared/base/fault"
	"github.com/dualrun/dualrun/shared/base/parallel"
	"github.com/dualrun/dualrun/shared/files/textfile"
	"github.com/dualrun/dualrun/shared/storage"
)

// SchemaName is the file in a table's folder that gives its columns their types.
const SchemaName = "_schema.json"

// Unknown stands for rows that nobody has counted.
const Unknown = -1

// File is one of a table's data files.
type File struct {
	storage.Object
	// Rows and promised, a checksum, are what a manifest says of the file.
	Rows     int64
	promised string
}

// Table is the files that hold a table's rows, and how to read them.
type Table struct {
	Bucket  storage.Bucket
	Files   []File // by name
	Skipped int
	// Empty has the names of those of the Skipped that have no bytes.
	Empty map[string]bool
	// ChangeFiles are those of the Skipped that DMS wrote after its full load.
	ChangeFiles int
	Options     textfile.Options
	// Listed says that a manifest vouches for the files, even if there are none.
	Listed bool
	// MayGuess lets Survey give a large text file a Shape with a Guess.
	MayGuess bool

	mu        sync.Mutex
	witnesses []textfile.Opening
	// ending is what was skipped at the end of the file endedFile.
	ending    textfile.Ending
	endedFile string
}

// Open picks the data files among a folder's objects. Where there is a manifest, they are the ones
// that it lists, and all must be there. The options come from Options.
func Open(ctx context.Context, bucket storage.Bucket, folder Folder, options textfile.Options) (_ *Table, err error) {
	t := &Table{Bucket: bucket, Options: options, Empty: map[string]bool{}}
	if object, found := folder.find(folder.Path + SchemaName); found && options.Declared == nil {
		if t.Options.Declared, err = readSchema(storage.Fetch(ctx, bucket, object)); err != nil {
			return nil, err
		}
	}
	if err := t.checkNoneSuperseded(ctx, folder); err != nil {
		return nil, err
	}
	governed, err := t.readManifests(ctx, folder)
	if err != nil {
		return nil, err
	}
	t.Files = slices.Grow(t.Files, max(len(folder.Objects)-len(t.Files), 0))
	for _, object := range folder.Objects {
		if object.Size == 0 {
			t.Empty[object.Name] = true
		}
		if isMarker(object) || isBeneath(object.Name, governed) {
			continue
		} else if IsOutput(object.Name) {
			return nil, fault.Refuse("%s has no %s, so its compaction has not finished; run compact-small-files again", bucket.URI(object.Name), ManifestName)
		}
		t.Files = append(t.Files, File{Object: object, Rows: Unknown})
	}
	slices.SortFunc(t.Files, func(a, b File) int { return cmp.Compare(a.Name, b.Name) })
	for i := 1; i < len(t.Files); i++ {
		if t.Files[i].Name == t.Files[i-1].Name {
			return nil, fault.Refuse("%s is listed twice in the manifests; list it once", bucket.URI(t.Files[i].Name))
		}
	}
	if err := t.leaveOutChanges(); err != nil {
		return nil, err
	}
	t.Skipped = len(folder.Objects) - len(t.Files)
	return t, nil
}

// All points to each of the Files.
func (t *Table) All() []*File {
	all := make([]*File, len(t.Files))
	for i := range all {
		all[i] = &t.Files[i]
	}
	return all
}

// Find gives the position of a file among the Files.
func (t *Table) Find(name string) (int, bool) {
	return slices.BinarySearchFunc(t.Files, name, func(f File, name string) int { return cmp.Compare(f.Name, name) })
}

// readManifests adds the files that manifests list, and gives the folders that have one.
func (t *Table) readManifests(ctx context.Context, folder Folder) (map[string]bool, error) {
	governed := map[string]bool{}
	for _, object := range folder.Objects {
		at, base := path.Split(object.Name)
		read := t.readUnloadManifest
		switch {
		case isOurManifest(object):
			read = t.readManifest
		case !strings.HasSuffix(strings.TrimSuffix(base, ".json"), "manifest") || isMarker(object) || object.Size > maxUnloadManifestBytes:
			continue
		}
		if governed[at] {
			return nil, fault.Refuse("%s has more than one manifest; give each table a folder of its own", t.Bucket.URI(at))
		}
		data, err := storage.ReadFile(ctx, t.Bucket, object)
		if err == nil {
			governed[at], err = read(data, object.Name, folder)
			t.Listed = t.Listed || governed[at]
		}
		if err != nil {
			return nil, err
		}
	}
	return governed, nil
}

func isBeneath(name string, folders map[string]bool) bool {
	for len(folders) > 0 && name != "" {
		if name, _ = path.Split(strings.TrimSuffix(name, "/")); folders[name] {
			return true
		}
	}
	return false
}

func (f Folder) find(name string) (storage.Object, bool) {
	at, found := slices.BinarySearchFunc(f.Objects, name, func(o storage.Object, name string) int { return cmp.Compare(o.Name, name) })
	if !found {
		return storage.Object{}, false
	}
	return f.Objects[at], true
}

func isOurManifest(object storage.Object) bool {
	at, base := path.Split(object.Name)
	return base == ManifestName && !slices.ContainsFunc(strings.Split(at, "/"), isHidden)
}

func (t *Table) readManifest(data []byte, name string, folder Folder) (isManifest bool, err error) {
	manifest, err := ParseManifest(data, t.Bucket.URI(name))
	if err != nil {
		return false, err
	} else if refused := manifest.Refused; len(refused) > 0 {
		return false, fault.Refuse("%s lacks the rows of %d refused inputs, such as %s; mend them or move them away, and run compact-small-files again", t.Bucket.URI(name), len(refused), refused[0].Name)
	}
	for _, output := range manifest.Outputs {
		listed := path.Join(path.Dir(name), output.Name)
		object, found := folder.find(listed)
		if !found || object.Size != output.Bytes || object.Checksum != "" && object.Checksum != output.Checksum {
			return false, altered(t.Bucket.URI(listed))
		}
		t.Files = append(t.Files, File{object, output.Rows, output.Checksum})
	}
	return true, nil
}

// VerifyChecksums holds the files to their manifest's checksums, where the listing had none.
func (t *Table) VerifyChecksums(ctx context.Context, workers int) error {
	return parallel.Each(ctx, workers, t.Files, func(ctx context.Context, _ int, file File) error {
		if file.promised == "" || file.Checksum != "" {
			return nil
		}
		content, sum := storage.Fetch(ctx, t.Bucket, file.Object), storage.NewChecksum()
		defer content.Close()
		_, _ = io.Copy(sum, content.Reader()) // the content keeps the error
		if content.Err == nil && storage.Checksum(sum.Sum32()) != file.promised {
			return altered(content.URI())
		}
		return content.Err
	})
}

// altered is the refusal of a file that departs from its manifest.
func altered(uri string) error {
	return fault.Refuse("%s is missing, or is not the file that its manifest lists; restore it, or write the table's files again", uri)
}
