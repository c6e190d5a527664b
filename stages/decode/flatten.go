package decode

import (
	"strconv"
	"strings"

	"shoal/internal/scalar"
)

// Flatten visits the single values of a JSON object in order, each with a path that leads to it.
// It goes into JSON that is inside a text, and names a list's entry by its key if it has one.
// It returns false, having visited nothing, if the object is not valid.
func Flatten(object []byte, visit func(path string, text []byte)) bool {
	if !isValid(scalar.Trim(object), '{') {
		return false
	}
	flatten(scalar.Trim(object), "", 0, visit)
	return true
}

func isValid(value []byte, opening byte) bool {
	return len(value) > 0 && value[0] == opening && skipValue(value, 0, 0) == len(value)
}

func flatten(value []byte, path string, depth int, visit func(path string, text []byte)) {
	switch value[0] {
	case 'n':
	case '{':
		eachMember(value, func(key string, member []byte) {
			flatten(member, strings.TrimPrefix(path+"."+key, "."), depth+1, visit)
		})
	case '[':
		if _, isTime := scalar.TimeParts(value); isTime && len(value) > 5 && value[5] == ',' {
			visit(path, value)
			return
		}
		index := 0
		eachItem(value, 0, func(start int) int {
			end := skipValue(value, start, 0)
			flatten(value[start:end], path+entryStep(value[start:end], index), depth+1, visit)
			index++
			return end
		})
	case '"':
		text := unescape(nil, value[1:len(value)-1])
		if depth < MaxDepth && isValid(text, '{') {
			flatten(text, path, depth+1, visit)
		} else {
			visit(path, text)
		}
	default:
		visit(path, value)
	}
}

func eachMember(object []byte, visit func(key string, value []byte)) {
	eachItem(object, 0, func(i int) int {
		key, _, start := scanKey(object, i)
		end := skipValue(object, start, 0)
		visit(string(unescape(nil, key)), object[start:end])
		return end
	})
}

// entryStep picks an entry such as {"key": "engaged", "value": 5} by its key, and any other by its index.
func entryStep(entry []byte, index int) string {
	var step string
	hasValue := false
	if entry[0] == '{' {
		eachMember(entry, func(key string, value []byte) {
			hasValue = hasValue || key == "value"
			if (key == "key" || key == "name") && value[0] == '"' && !strings.ContainsAny(string(value), `]\`) {
				step = "[" + key + "=" + string(value[1:len(value)-1]) + "]"
			}
		})
	}
	if step == "" || !hasValue {
		return "." + strconv.Itoa(index)
	}
	return step
}
