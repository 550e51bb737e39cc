package json

import (
	"cmp"
	"encoding/json/jsontext"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/formats/source"
	"github.com/genscore/genscore/internal/problem"
)

// Request is a JSON request body.
type Request struct {
	// Arrays and Tables are the inputs that were sent inline.
	Arrays map[string]*dataset.Matrix
	Tables map[string]*dataset.Table
	// Readings has an entry for each of those inputs that has DroppedColumns.
	Readings map[string]*source.Reading
	// Members are all other members, including dataset names, as strict JSON: NaN and infinities are quoted.
	Members map[string]jsontext.Value
}

// These bound the total size of Request.Members, and the number of all members.
const (
	maxMemberBytes = 1 << 20
	maxMemberCount = 1 << 10
)

// ReadRequest reads a JSON object. A member for which isInput holds may be a nested array, an array of records, a
// number, {"mu", "sigma"}, the name of a dataset, or null, which counts as absent.
func ReadRequest(stream *source.Stream, isInput func(name string) bool) (Request, error) {
	request := Request{
		Arrays: map[string]*dataset.Matrix{}, Tables: map[string]*dataset.Table{},
		Readings: map[string]*source.Reading{}, Members: map[string]jsontext.Value{},
	}
	s := scanner{Stream: stream}
	s.SkipPrefix(source.ByteOrderMark)
	if s.peekByte() != '{' {
		return request, s.newSyntaxError(`an object such as {"real": […], "generated": […]}`)
	}
	isSeen, remainingBytes := map[string]bool{}, maxMemberBytes
	err := s.forEachMember(1, func(name string) (err error) {
		if isSeen[name] {
			return problem.New(problem.Invalid, name, "is given twice; send it once")
		}
		isSeen[name] = true
		if remainingBytes -= len(name); remainingBytes < 0 || len(isSeen) > maxMemberCount {
			return source.TooLargef("the body has more than %d members, or more than %d bytes besides its inputs; "+
				"send fewer", maxMemberCount, maxMemberBytes)
		}
		if !isInput(name) || s.peekByte() == '"' {
			request.Members[name], err = s.readMember(remainingBytes)
			remainingBytes -= len(request.Members[name])
		} else if !s.SkipPrefix("null") {
			err = request.readInput(s, name)
		}
		return problem.In(name, err)
	})
	if err == nil && s.peekByte() != endOfInput {
		err = s.newSyntaxError("the end of the body")
	}
	return request, err
}

func (s scanner) readMember(maxBytes int) (value jsontext.Value, err error) {
	err = s.copyValue(2, func(fragment []byte) error {
		switch value = append(value, fragment...); {
		case len(value) <= maxBytes:
			return nil
		case value[0] == '[':
			return source.Invalidf("is a large array, but no input has that name; check its spelling")
		}
		return source.TooLargef("makes the members that are not inputs exceed %d bytes; shorten it", maxMemberBytes)
	})
	return value, err
}

func (r Request) readInput(s scanner, name string) (err error) {
	var input dataset.Dataset
	s.Reading = source.Reading{}
	switch s.peekByte() {
	case '[':
		input, err = s.readArray(2)
	case '{':
		input, err = s.readStatistics()
	case 't', 'f':
		_, err = s.readScalar()
		err = cmp.Or(err, source.Invalidf("is true or false; send an array or the name of a dataset"))
	default:
		input, err = s.readNumber()
	}
	switch input := input.(type) {
	case *dataset.Matrix:
		r.Arrays[name] = input
	case *dataset.Table:
		r.Tables[name] = input
	}
	if s.Reading.DroppedColumns != nil {
		r.Readings[name] = &source.Reading{Format: "json", DroppedColumns: s.Reading.DroppedColumns}
	}
	return err
}

func (s scanner) readStatistics() (dataset.Dataset, error) {
	const remedy = `send an array of rows or of records, or {"mu": […], "sigma": [[…]]}`
	arrays := map[string]dataset.Dataset{}
	err := s.forEachMember(2, func(name string) (err error) {
		switch {
		case name != "mu" && name != "sigma" || arrays[name] != nil:
			return source.Invalidf("is an object with the unexpected member %s; %s", source.QuoteExcerpt(name), remedy)
		case s.peekByte() == '[':
			arrays[name], err = s.readArray(3)
		default:
			arrays[name], err = s.readNumber()
		}
		return source.WrapArrayError(name, err)
	})
	if err != nil {
		return nil, err
	}
	if len(arrays) < 2 {
		return nil, source.Invalidf("is an object without both mu and sigma; %s", remedy)
	}
	return s.StackStatistics(arrays["mu"], arrays["sigma"])
}
