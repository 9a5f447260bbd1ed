package events

import (
	"errors"

	"github.com/valyala/fastjson"
)

// A rollback follows its transaction closely, so only this many of the latest rows are remembered.
const rememberedRows = 100_000

// ErrKeyless is the problem of an event by which Oracle undoes a change, and which has only the row's address.
var ErrKeyless = errors.New("it has no key, as when Oracle rolls a change back, and the change that it undoes is not among the same run's events; connect the source, which then repairs the table")

// rowKeys finds the key of a row that Oracle deletes to undo its insert.
type rowKeys struct {
	byAddress map[string][]byte
	parser    fastjson.Parser
}

// recoverKey remembers the key among the gathered values, or fills it in if it is lacking.
func (r *Rows) recoverKey(e *Event) error {
	key := []byte{'['}
	for i, value := range r.values {
		switch {
		case !r.columns[i].isKey:
		case value == nil || value.Type() == fastjson.TypeNull:
			return r.recall(e)
		default:
			key = append(value.MarshalTo(key), ',')
		}
	}
	if r.keys.byAddress == nil || len(r.keys.byAddress) == rememberedRows {
		r.keys.byAddress = map[string][]byte{}
	}
	r.keys.byAddress[e.rowAddress] = append(key, "0]"...)
	return nil
}

func (r *Rows) recall(e *Event) error {
	remembered, err := r.keys.parser.ParseBytes(r.keys.byAddress[e.rowAddress])
	if err != nil || e.Op != Delete {
		return ErrKeyless
	}
	values := remembered.GetArray()
	r.gathered = nil
	for i := range r.columns {
		if r.columns[i].isKey {
			r.values[i], values = values[0], values[1:]
		}
	}
	return nil
}
