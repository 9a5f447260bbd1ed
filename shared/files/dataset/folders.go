// Package dataset owns what a folder of files means: which files are a table, what its manifest, its
// schema file and its Hive folders say, and each file's format and compression. It has the format's
// package read a file into the blocks of package column. It knows no engine or plan.
package dataset

import (
	"context"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/dualrun/dualrun/shared/base/fault"
	"github.com/dualrun/dualrun/shared/storage"
	"github.com/dualrun/dualrun/shared/value/schema"
)

// DefaultSchema is that of a table whose folder's name has none.
const DefaultSchema = "files"

// Folder is the objects of one table.
type Folder struct {
	Table schema.Name
	// Path is empty for the files that are in no sub-folder, and else ends in a slash.
	Path    string
	Objects []storage.Object
}

// FlatPath is a Path directly beneath the root that gives a table the same name.
func (f Folder) FlatPath() string {
	if strings.Count(f.Path, "/") > 1 {
		return f.Table.String() + "/"
	}
	return f.Path
}

// FolderOf gives the FlatPath that an object lies in.
func FolderOf(name string) string {
	first, _, nested := strings.Cut(name, "/")
	if !nested || strings.Contains(first, "=") || isHidden(first) {
		return ""
	}
	return name[:len(first)+1]
}

// Folders lists a bucket. Each sub-folder is a table, and so are the files and the Hive partitions
// beside them, and each of DMS's schema/table folders. Strays are the markers that belong to no table.
func Folders(ctx context.Context, bucket storage.Bucket) (folders []Folder, strays []storage.Object, err error) {
	all, err := storage.List(ctx, bucket, "")
	if err != nil {
		return nil, nil, err
	} else if len(all) == 0 {
		return nil, nil, fault.Refuse("%s does not exist or holds no files; check its name", bucket.URI(""))
	}
	byPath := map[string][]storage.Object{}
	for len(all) > 0 {
		folder, count := FolderOf(all[0].Name), 1
		for count < len(all) && FolderOf(all[count].Name) == folder {
			count++
		}
		if byPath[folder] == nil { // a sub-folder's objects follow each other, so they need no copy
			byPath[folder] = all[:count:count]
		} else {
			byPath[folder] = append(byPath[folder], all[:count]...)
		}
		all = all[count:]
	}
	for at, objects := range maps.Clone(byPath) {
		if tables := dmsTables(objects); tables != nil {
			delete(byPath, at)
			maps.Copy(byPath, tables)
		}
	}
	taken := map[schema.Name]bool{}
	for _, at := range slices.Backward(slices.Sorted(maps.Keys(byPath))) { // so that a sub-folder keeps its name
		if !slices.ContainsFunc(byPath[at], func(o storage.Object) bool { return !isMarker(o) || isOurManifest(o) }) {
			strays = append(strays, byPath[at]...)
			continue
		}
		name := TableAt(bucket, at, taken)
		folders, taken[name] = append(folders, Folder{name, at, byPath[at]}), true
	}
	slices.Reverse(folders)
	return folders, strays, nil
}

// TableAt names the table in a folder, with a name that is not taken.
func TableAt(bucket storage.Bucket, folder string, taken map[schema.Name]bool) schema.Name {
	base := path.Base(bucket.URI(folder))
	name, err := schema.ParseName(base)
	if err != nil || name.Project != "" {
		name = schema.Name{Schema: DefaultSchema, Table: base}
	}
	if segments := strings.Split(folder, "/"); len(segments) > 2 {
		name = schema.Name{Schema: segments[len(segments)-3], Table: base}
	}
	for taken[name] {
		name.Table += "_"
	}
	return name
}

func isHidden(segment string) bool {
	return strings.HasPrefix(segment, ".") || strings.HasPrefix(segment, "_") && !strings.Contains(segment, "=")
}

var (
	markerEndings = []string{".crc", "_$folder$", "._COPYING_", ".inprogress", ".tmp"}
	notes         = regexp.MustCompile(`^(README|LICENSE|NOTICE)(\.txt|\.md)?$`)
)

// isMarker reports what Hadoop's readers leave out, empty files, and notes for people.
func isMarker(object storage.Object) bool {
	var last string
	for last = range strings.SplitSeq(object.Name, "/") {
		if isHidden(last) {
			return true
		}
	}
	return object.Size == 0 || slices.ContainsFunc(markerEndings, func(ending string) bool { return strings.HasSuffix(last, ending) }) ||
		last[0] >= 'L' && last[0] <= 'R' && notes.MatchString(last)
}
