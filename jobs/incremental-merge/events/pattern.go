package events

import (
	"strings"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/valyala/fastjson"

	"github.com/dualrun/dualrun/shared/files/scan"
)

// pattern is an event's text, and a document of its form. Another event that differs only in its scalars needs only those put in.
type pattern struct {
	text     string
	document *fastjson.Value
	// all has every slot, and varying those that have had more than one value.
	all, varying []stretch
	scanner      scan.JSON

	// lookups are those that the last event made, and looked is how many this one has made.
	lookups []lookup
	looked  int
}

// stretch is some of the pattern's text, and the slot that follows it. The last one has none.
type stretch struct {
	lead string
	slot *slot
}

// slot is the place of one scalar.
type slot struct {
	start, end int // in the pattern's text
	varies     bool

	value *fastjson.Value
	// holds is the value's own memory, if it is a number or a string without escapes. The next one of its kind and length overwrites that.
	holds  []byte
	quoted bool

	digits []byte
	arena  fastjson.Arena
	parser fastjson.Parser
}

// newPattern takes a text that the parser has accepted and that ends with a brace. It gives nil for an unusual one.
func newPattern(text string) *pattern {
	p := &pattern{text: text}
	slots, ok := p.findSlots()
	if !ok {
		return nil
	}
	p.all = p.stretchesTo(slots)
	leads := make([]string, len(p.all))
	for i, next := range p.all {
		leads[i] = next.lead
	}
	// A zero gets a value of its own, where the parser would share one null among all documents.
	skeleton := strings.Join(leads, "0")
	document, err := fastjson.Parse(skeleton)
	if err != nil || strings.Contains(skeleton, `\`) { // the parser rewrites such a name when it is first asked for it
		return nil
	}
	values := appendScalars(nil, document)
	if len(values) != len(slots) { // the parser takes 01 for one number
		return nil
	}
	for i, value := range values {
		slots[i].value = value
	}
	p.document, p.varying = document, p.stretchesTo(nil)
	if !p.fillAll(text) {
		return nil
	}
	return p
}

const jsonSpace = " \t\r\n"

func (p *pattern) findSlots() (slots []*slot, ok bool) {
	for at := 0; at < len(p.text); {
		if strings.IndexByte("{}[],:"+jsonSpace, p.text[at]) >= 0 {
			at++
			continue
		}
		end := p.scanner.EndOfScalar(p.text, at)
		if end == 0 {
			return nil, false
		}
		if isName := strings.HasPrefix(strings.TrimLeft(p.text[end:], jsonSpace), ":"); !isName {
			slots = append(slots, &slot{start: at, end: end})
		}
		at = end
	}
	return slots, true
}

func (p *pattern) stretchesTo(slots []*slot) (stretches []stretch) {
	done := 0
	for _, s := range slots {
		stretches, done = append(stretches, stretch{p.text[done:s.start], s}), s.end
	}
	return append(stretches, stretch{lead: p.text[done:]})
}

func appendScalars(scalars []*fastjson.Value, value *fastjson.Value) []*fastjson.Value {
	if value.Type() == fastjson.TypeNumber {
		return append(scalars, value)
	}
	for _, element := range value.GetArray() {
		scalars = appendScalars(scalars, element)
	}
	value.GetObject().Visit(func(_ []byte, member *fastjson.Value) { scalars = appendScalars(scalars, member) })
	return scalars
}

// fill makes the document that of a text which ends with a brace, if the text fits.
func (p *pattern) fill(text string) bool {
	p.looked = 0
	fits, _ := p.follow(p.varying, text)
	return fits || p.fillAll(text)
}

func (p *pattern) fillAll(text string) bool {
	fits, moreVary := p.follow(p.all, text)
	if moreVary {
		var slots []*slot
		for _, next := range p.all {
			if next.slot != nil && next.slot.varies {
				slots = append(slots, next.slot)
			}
		}
		p.varying = p.stretchesTo(slots)
	}
	return fits
}

func (p *pattern) follow(stretches []stretch, text string) (fits, moreVary bool) {
	at, last := 0, len(stretches)-1
	for _, next := range stretches[:last] {
		start, s := at+len(next.lead), next.slot
		if start >= len(text) || text[at:start] != next.lead {
			return false, moreVary
		}
		p.scanner.Escaped = false
		if at = p.scanner.EndOfScalar(text, start); at == 0 {
			return false, moreVary
		}
		// One with an escape has to be set each time, since reading it changes how the value is written.
		if !s.varies && (text[start:at] != p.text[s.start:s.end] || p.scanner.Escaped) {
			s.varies, moreVary = true, true
		}
		if !s.set(text[start:at], p.scanner.Escaped) {
			return false, moreVary
		}
	}
	return text[at:] == stretches[last].lead, moreVary
}

type lookup struct {
	object, member *fastjson.Value
	name           string
}

// get is object.Get. The objects of a pattern never change, and each event asks much the same of them. The pattern may be nil.
func (p *pattern) get(object *fastjson.Value, name string) *fastjson.Value {
	if p == nil {
		return object.Get(name)
	}
	if p.looked == len(p.lookups) {
		p.lookups = append(p.lookups, lookup{})
	}
	known := &p.lookups[p.looked]
	p.looked++
	if known.object != object || known.name != name {
		*known = lookup{object, object.Get(name), name}
	}
	return known.member
}

func (s *slot) set(scalar string, escaped bool) (ok bool) {
	quoted, content := scalar[0] == '"', scalar
	if quoted {
		content = scalar[1 : len(scalar)-1]
	}
	switch {
	case scalar[0] > '9':
		*s.value, s.holds = *wordValue(scalar), nil
	case escaped, content == "":
		parsed, err := s.parser.Parse(scalar)
		if err != nil {
			return false
		}
		*s.value, s.holds = *parsed, nil
	case len(content) == len(s.holds) && quoted == s.quoted:
		copy(s.holds, content)
	case quoted:
		s.arena.Reset()
		*s.value = *s.arena.NewString(content)
		s.holds, s.quoted = s.value.GetStringBytes(), true
	default:
		s.arena.Reset()
		s.digits = append(s.digits[:0], content...)
		*s.value = *s.arena.NewNumberString(unsafecast.String(s.digits))
		s.holds, s.quoted = s.digits, false
	}
	return true
}

var trueValue, falseValue = fastjson.MustParse("true"), fastjson.MustParse("false")

func wordValue(word string) *fastjson.Value {
	switch word[0] {
	case 't':
		return trueValue
	case 'f':
		return falseValue
	}
	return noValue
}
