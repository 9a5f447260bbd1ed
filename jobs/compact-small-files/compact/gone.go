package compact

import (
	"slices"

	"github.com/dualrun/dualrun/shared/base/fault"
	"github.com/dualrun/dualrun/shared/base/words"
	"github.com/dualrun/dualrun/shared/files/dataset"
)

// What becomes of the rows of an input that is gone.
const keep, drop = "keep", "drop"

// compareInputs holds the table's files to those in the manifest, and refuses where rows could be lost or kept twice.
func (w *work) compareInputs() error {
	unchanged := make([]bool, len(w.source.Files))
	var gone, emptied, returned string
	for _, output := range w.listed {
		for _, input := range output.Inputs {
			at, present := w.source.Find(input.Name)
			switch {
			case !present:
				if w.counts.Removed++; w.Removed != drop {
					w.gone[input.Name], gone = input.Version, input.Name
				}
				if w.source.Empty[input.Name] && !input.Gone {
					emptied = input.Name
				}
				continue
			case w.source.Files[at].Version != input.Version:
				if w.counts.Replaced++; input.Gone {
					returned = input.Name
				}
			default:
				unchanged[at] = true
			}
			w.counts.Added--
		}
	}
	dropping := "DUALRUN_REMOVED=drop"
	if w.counts.Removed > 0 {
		dropping += ", which gives up the rows of " + words.Plural(w.counts.Removed, "gone input") + ","
	}
	// Rows can move between partitions, so any of the table's files may have taken them over.
	switch changed := slices.Index(unchanged, false); {
	case returned != "" && w.Removed != drop:
		return fault.Refuse("%s has the name of a gone input whose rows were kept; rename it if it holds other rows, or set %s if it replaces them", w.input.URI(returned), dropping)
	case w.Removed != "":
	case emptied != "":
		return fault.Refuse("%s has been emptied; set %s if inputs get overwritten, or keep if they get cleaned up", w.input.URI(emptied), dropping)
	case gone != "" && changed >= 0:
		return fault.Refuse("%s is gone and %s is new or replaced, so it may hold the same rows or others; set %s if inputs get overwritten, or keep if they get cleaned up",
			w.input.URI(gone), w.source.Files[changed].Name, dropping)
	}
	return nil
}

func (w *work) isGone(input string) bool {
	_, gone := w.gone[input]
	return gone
}

// noteGone marks the inputs that have gone since, so that later runs know of it even if this one fails. It reports whether there are any.
func (w *work) noteGone(manifest *dataset.Manifest) (changed bool) {
	for _, output := range manifest.Outputs {
		for i := range output.Inputs {
			input := &output.Inputs[i]
			if _, present := w.source.Find(input.Name); !present && !input.Gone && !w.source.Empty[input.Name] && w.Removed != drop {
				input.Gone, changed = true, true
			}
		}
	}
	return changed
}

// markGone notes in the next manifest's outputs which inputs are gone, and reports whether that is news.
func (w *work) markGone(outputs []dataset.Output) (changed bool) {
	for _, output := range outputs {
		for i := range output.Inputs {
			input := &output.Inputs[i]
			changed = changed || input.Gone != w.isGone(input.Name)
			input.Gone = w.isGone(input.Name)
		}
	}
	return changed
}
