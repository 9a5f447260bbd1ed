package events

import (
	"encoding/base64"
	"encoding/hex"
	"slices"

	"github.com/valyala/fastjson"
)

// Debezium writes this for a large value that an update did not touch, in whatever way the column's type allows.
const (
	placeholder = "__debezium_unavailable_value"
	// In an array of UUIDs it is the one that is made from that name.
	placeholderUUID = "b68a35a7-17ad-35b3-af2a-ae46edb4545a"
)

var placeholders = []string{
	placeholder, base64.StdEncoding.EncodeToString([]byte(placeholder)), hex.EncodeToString([]byte(placeholder)),
	`{"` + placeholder + `":"` + placeholder + `"}`, // an hstore
}

func isUnchanged(value *fastjson.Value) bool {
	switch value.Type() {
	case fastjson.TypeString:
		text := value.GetStringBytes()
		return len(text) >= len(placeholder) && slices.ContainsFunc(placeholders, func(known string) bool { return string(text) == known })
	case fastjson.TypeObject:
		return string(value.GetStringBytes(placeholder)) == placeholder
	case fastjson.TypeArray:
		elements := value.GetArray()
		if len(elements) == 1 {
			return isUnchanged(elements[0]) || string(elements[0].GetStringBytes()) == placeholderUUID
		}
		// An array of numbers has its bytes.
		return slices.EqualFunc(elements, []byte(placeholder), func(element *fastjson.Value, b byte) bool { return element.GetInt() == int(b) })
	}
	return false
}
