package compact

import (
	"context"
	"errors"
	"slices"

	"github.com/dualrun/dualrun/shared/files/dataset"
	"github.com/dualrun/dualrun/shared/storage"
	"github.com/dualrun/dualrun/shared/value/schema"
)

// listTables gives the input's tables, and those compacted from it that have no input left. It counts the markers that belong to none.
func (c *compactor) listTables(ctx context.Context) (folders []dataset.Folder, skipped int, err error) {
	folders, strays, err := dataset.Folders(ctx, c.input)
	if err != nil {
		return nil, 0, err
	}
	hasInputs, taken := map[string]bool{}, map[schema.Name]bool{}
	for _, folder := range folders {
		hasInputs[folder.FlatPath()], taken[folder.Table] = true, true
	}
	atRoot, written, err := c.output.List(ctx, "", false)
	if err != nil {
		return nil, 0, err
	}
	if slices.ContainsFunc(atRoot, func(object storage.Object) bool { return object.Name == dataset.ManifestName }) {
		written = append(written, "")
	}
	skipped = len(strays)
	for _, at := range written {
		if hasInputs[at] || dataset.FolderOf(at) != at { // as of a partition
			continue
		}
		data, _, err := c.output.Get(ctx, at+dataset.ManifestName)
		if err != nil && !errors.Is(err, storage.ErrNotFound) {
			return nil, 0, err
		}
		// One that is missing or damaged is refused by whoever reads the folder.
		if manifest, err := dataset.ParseManifest(data, ""); err != nil || !c.cameFrom(manifest, at) {
			continue
		}
		markers := slices.DeleteFunc(slices.Clone(strays), func(stray storage.Object) bool { return dataset.FolderOf(stray.Name) != at })
		name := dataset.TableAt(c.input, at, taken)
		folders, taken[name] = append(folders, dataset.Folder{Table: name, Path: at, Objects: markers}), true
		skipped -= len(markers)
	}
	return folders, skipped, nil
}

// cameFrom rules out a table of another input, and a copy that someone has made of an output folder.
func (c *compactor) cameFrom(manifest *dataset.Manifest, folder string) bool {
	return manifest.Input == c.input.URI("") && slices.ContainsFunc(manifest.Outputs, func(output dataset.Output) bool {
		return slices.ContainsFunc(output.Inputs, func(input dataset.Input) bool { return dataset.FolderOf(input.Name) == folder })
	})
}
